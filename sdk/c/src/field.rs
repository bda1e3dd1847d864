//! Reading one field of an entity or an event, or a part of one.

use kenning_client::{Store, ValueRef};
use kenning_wire::catalog::ArchetypeInfo;
use kenning_wire::declare::Audience;
use kenning_wire::field_type::{self, FieldType};
use kenning_wire::value::Value;

use crate::boundary::{Out, call, one, output};
use crate::client::KenningClient;
use crate::entity::KenningEntity;
use crate::status::*;
use crate::store::owned_at;
use crate::value::KenningValue;

pub(crate) fn present<T>(found: Option<T>, archetype: &ArchetypeInfo, field: u32) -> Outcome<T> {
    let field = archetype.fields.get(field as usize).ok_or_else(|| no_such("field", field))?;
    let cause = match field.audience {
        Audience::Team => "is a team field, which only kenning_value gives, and only for the session's own side",
        _ => "has another audience",
    };
    found.ok_or_else(|| fail(KENNING_ERROR_ABSENT, format_args!("field {:?} {cause}", field.name)))
}

/// For a field that is present.
pub(crate) fn other_column(archetype: &ArchetypeInfo, field: u32) -> Failure {
    let field = &archetype.fields[field as usize];
    let (name, declared) = (&field.name, &field.field_type);
    fail(KENNING_ERROR_VALUE, format_args!("field {name:?} is {declared:?}, not that column"))
}

pub(crate) fn held_field(store: &Store, entity: KenningEntity, field: u32) -> Outcome<ValueRef<'_>> {
    let entity = entity.in_store(store)?;
    present(entity.field(field as usize), entity.table().info(), field)
}

fn owned_field(store: &Store, index: u32, field: u32) -> Outcome<ValueRef<'_>> {
    let owned = owned_at(store, index)?;
    present(owned.field(field as usize), owned.info(), field)
}

fn lend(
    client: Option<&mut KenningClient>,
    out: Out<'_, KenningValue>,
    find: impl FnOnce(&Store) -> Outcome<ValueRef<'_>>,
) -> KenningStatus {
    call(client, |client| {
        out?.write(client.container.cell(find(client.driver.store(client.reads)?)?));
        Ok(())
    })
}

/// Gives a field of a held entity. A team field gives KENNING_ERROR_ABSENT unless the session is in the entity's team or
/// controls it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_value(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    field: u32,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    lend(client, value, |store| held_field(store, entity, field))
}

/// Gives an owner-only field of an owned entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_owned_value(
    client: Option<&mut KenningClient>,
    index: u32,
    field: u32,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    lend(client, value, |store| owned_field(store, index, field))
}

/// Gives a field of the KENNING_EVENT_EMITTED that the last poll gave, of the client or of its timeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_event_value(
    client: Option<&mut KenningClient>,
    field: u32,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    call(client, |client| {
        let (value, last, index) = (value?, &mut client.event, field as usize);
        let emitted =
            last.emitted.as_ref().ok_or_else(|| fail(KENNING_ERROR_STATE, "the last poll gave no emitted event"))?;
        let of = &emitted.info().fields.get(index).ok_or_else(|| no_such("field", field))?.field_type;
        let decode = || emitted.value(index).unwrap_or(Value::Optional(None));
        value.write(match field_type::is_container(field_type::required(of)) {
            true => client.container.lend(decode(), of),
            false => KenningValue::plain(last.values[index].get_or_insert_with(decode), of),
        });
        Ok(())
    })
}

unsafe fn item_of<'a>(container: ValueRef<'a>, key: Outcome<KenningValue>) -> Outcome<ValueRef<'a>> {
    let key = unsafe { key?.to_plain() }?;
    let index = match key {
        Value::UInt(index) => usize::try_from(index).ok(),
        Value::Int(index) => usize::try_from(index).ok(),
        _ => None,
    };
    let found = match (field_type::required(container.field_type()), &key, index) {
        (FieldType::Map { .. }, Value::UInt(_) | Value::Int(_) | Value::Enum(_) | Value::String(_), _) => {
            container.entry(key.clone())
        }
        (FieldType::Struct(_), Value::String(name), _) => container.member(name),
        (FieldType::List { .. } | FieldType::Array { .. }, _, Some(index)) => container.item(index),
        _ => return Err(fail(KENNING_ERROR_VALUE, "the field has no items with that kind of key")),
    };
    found.ok_or_else(|| fail(KENNING_ERROR_NOT_FOUND, "the field has no such item"))
}

/// Gives one item of a held entity's field, with no copy of the rest. `key` is an index of a list or an array, a map's
/// key, or a member's name as a string. If the field has no such item, or is none, it gives KENNING_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_item(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    field: u32,
    key: *const KenningValue,
    value: *mut KenningValue,
) -> KenningStatus {
    // A copy, since it may be among what was last lent.
    let (key, value) = unsafe { (one(key).copied(), output(value)) };
    lend(client, value, |store| unsafe { item_of(held_field(store, entity, field)?, key) })
}

/// The same for an owner-only field of an owned entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_owned_item(
    client: Option<&mut KenningClient>,
    index: u32,
    field: u32,
    key: *const KenningValue,
    value: *mut KenningValue,
) -> KenningStatus {
    let (key, value) = unsafe { (one(key).copied(), output(value)) };
    lend(client, value, |store| unsafe { item_of(owned_field(store, index, field)?, key) })
}

fn lend_keys(
    client: Option<&mut KenningClient>,
    out: Out<'_, KenningValue>,
    find: impl FnOnce(&Store) -> Outcome<(&FieldType, Vec<Value>)>,
) -> KenningStatus {
    call(client, |client| {
        let (out, (container, keys)) = (out?, find(client.driver.store(client.reads)?)?);
        // Only an enum needs its type, for its names.
        let of = if let FieldType::Map { key, .. } = field_type::required(container) { key } else { container };
        out.write(KenningValue::list(client.keys.lend_all(keys.into_iter(), std::iter::repeat(of))));
        Ok(())
    })
}

/// Gives a list of the items of a field that the last frame changed, in order, as keys for kenning_item. A key that a map
/// now lacks was removed, but a shorter list names no index that it has lost. For an entity that has just entered they
/// are all that it has. The list lasts until the store changes or you ask for changed items again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_changed_items(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    field: u32,
    keys: *mut KenningValue,
) -> KenningStatus {
    let keys = unsafe { output(keys) };
    lend_keys(client, keys, |store| {
        let container = held_field(store, entity, field)?.field_type();
        Ok((container, entity.in_store(store)?.changed_items(field as usize).collect()))
    })
}

/// The same for an owner-only field of an owned entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_owned_changed_items(
    client: Option<&mut KenningClient>,
    index: u32,
    field: u32,
    keys: *mut KenningValue,
) -> KenningStatus {
    let keys = unsafe { output(keys) };
    lend_keys(client, keys, |store| {
        let container = owned_field(store, index, field)?.field_type();
        Ok((container, owned_at(store, index)?.changed_items(field as usize).collect()))
    })
}
