//! The values of fields: one at a time, and as columns.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use kenning_client::Column;
use kenning_wire::catalog::ArchetypeInfo;
use kenning_wire::declare::Audience;
use kenning_wire::field_type::MAX_CAP;
use kenning_wire::value::{Aabb, Ball, Reference, Value};

use crate::boundary::{array, call, read, required};
use crate::client::KenningClient;
use crate::entity::{KenningEntity, cell_of, table_at};
use crate::status::*;
use crate::store::owned_at;

/// `number` is 0 or 1.
pub const KENNING_VALUE_BOOL: u32 = 1;
/// `number`. It can be sent in any number field whose range holds it.
pub const KENNING_VALUE_UNSIGNED: u32 = 2;
/// `signed_number`. It can be sent likewise.
pub const KENNING_VALUE_SIGNED: u32 = 3;
/// `count` of `reals`: 1 for a real number or an angle, 2 or 3 for a vector, 4 for a quaternion's x, y, z and w.
pub const KENNING_VALUE_REALS: u32 = 4;
/// `number` is the index of one of the enum's names.
pub const KENNING_VALUE_ENUM: u32 = 5;
/// `count` of `bytes`, which are UTF-8 with no NUL after them. It can be sent in an enum field that has it as a name.
pub const KENNING_VALUE_STRING: u32 = 6;
/// `count` of `bytes`.
pub const KENNING_VALUE_BYTES: u32 = 7;
/// `count` of `items`, none of them a list.
pub const KENNING_VALUE_LIST: u32 = 8;
/// `number` is a serial, or 0 for none.
pub const KENNING_VALUE_REFERENCE: u32 = 9;
/// 4 or 6 `reals`: the lowest corner, and then the highest.
pub const KENNING_VALUE_BOX: u32 = 10;
/// 3 or 4 `reals`: the centre, and then the radius.
pub const KENNING_VALUE_BALL: u32 = 11;

/// The value of a field of any type. Its kind says which members count.
#[repr(C)]
#[derive(Default)]
pub struct KenningValue {
    /// A KENNING_VALUE_ number.
    pub kind: u32,
    /// How many reals, bytes or items it has.
    pub count: u32,
    /// A bool, an unsigned integer, an enum's index or a serial.
    pub number: u64,
    /// A signed integer.
    pub signed_number: i64,
    /// Real numbers.
    pub reals: [f64; 6],
    /// Text or bytes. Those that you are given last until the store changes.
    pub bytes: *const u8,
    /// A list's items. Those that you are given last, with their bytes, until the store changes or you are given
    /// another list.
    pub items: *const KenningValue,
}

/// What the last list's pointers point to.
#[derive(Default)]
pub(crate) struct LastList {
    values: Vec<Value>,
    items: Vec<KenningValue>,
}

impl LastList {
    /// For a list, or a value that points to nothing.
    pub fn lend(&mut self, value: Option<Value>) -> KenningValue {
        let Some(Value::List(values)) = value else { return value.as_ref().map(KenningValue::of).unwrap_or_default() };
        self.values = values;
        self.items = self.values.iter().map(KenningValue::of).collect();
        KenningValue::of_list(&self.items)
    }

    pub fn cell(&mut self, column: Column<'_>, row: usize) -> KenningValue {
        match column {
            Column::String(cells) => KenningValue::of_bytes(KENNING_VALUE_STRING, cells[row].as_bytes()),
            Column::Bytes(cells) => KenningValue::of_bytes(KENNING_VALUE_BYTES, &cells[row]),
            _ => self.lend(column.value(row)),
        }
    }
}

/// A run of values in C's form, with all that they point to.
#[derive(Default)]
pub(crate) struct LentValues {
    values: Vec<Value>,
    lists: Vec<Vec<KenningValue>>,
    lent: Vec<KenningValue>,
}

impl LentValues {
    pub fn lend(&mut self, values: impl Iterator<Item = Value>) -> &[KenningValue] {
        self.lent.clear();
        self.lists.clear();
        self.values.clear();
        self.values.extend(values);
        self.lent.extend(self.values.iter().map(|value| {
            let Value::List(items) = value else { return KenningValue::of(value) };
            self.lists.push(items.iter().map(KenningValue::of).collect());
            KenningValue::of_list(&self.lists[self.lists.len() - 1])
        }));
        &self.lent
    }
}

impl KenningValue {
    fn of(value: &Value) -> Self {
        let number = |kind, number| Self { kind, number, ..Self::default() };
        match value {
            Value::Bool(value) => number(KENNING_VALUE_BOOL, (*value).into()),
            Value::UInt(value) => number(KENNING_VALUE_UNSIGNED, *value),
            Value::Int(value) => Self { signed_number: *value, ..number(KENNING_VALUE_SIGNED, 0) },
            Value::Enum(index) => number(KENNING_VALUE_ENUM, (*index).into()),
            Value::Reference(reference) => number(KENNING_VALUE_REFERENCE, reference.serial()),
            Value::Float(real) => Self::of_reals(KENNING_VALUE_REALS, &[*real], &[]),
            Value::Vec2(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Vec3(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Quat(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Box(it) => Self::of_reals(KENNING_VALUE_BOX, &it.min[..it.axes.into()], &it.max[..it.axes.into()]),
            Value::Ball(it) => Self::of_reals(KENNING_VALUE_BALL, &it.center[..it.axes.into()], &[it.radius]),
            Value::String(text) => Self::of_bytes(KENNING_VALUE_STRING, text.as_bytes()),
            Value::Bytes(bytes) => Self::of_bytes(KENNING_VALUE_BYTES, bytes),
            _ => Self::default(),
        }
    }

    fn of_reals(kind: u32, first: &[f64], second: &[f64]) -> Self {
        let mut value = Self { kind, count: (first.len() + second.len()) as u32, ..Self::default() };
        value.reals.iter_mut().zip(first.iter().chain(second)).for_each(|(slot, real)| *slot = *real);
        value
    }

    fn of_list(items: &[Self]) -> Self {
        Self { kind: KENNING_VALUE_LIST, count: items.len() as u32, items: items.as_ptr(), ..Self::default() }
    }

    fn of_bytes(kind: u32, bytes: &[u8]) -> Self {
        Self { kind, count: bytes.len() as u32, bytes: bytes.as_ptr(), ..Self::default() }
    }

    pub(crate) unsafe fn to_value(&self, is_item: bool) -> Outcome<Value> {
        let Self { kind, count, number, reals: [a, b, c, d, e, f], .. } = *self;
        let bytes = || unsafe { array(self.bytes, count as usize) };
        Ok(match (kind, count) {
            (KENNING_VALUE_BOOL, _) => Value::Bool(number != 0),
            (KENNING_VALUE_UNSIGNED, _) => Value::UInt(number),
            (KENNING_VALUE_SIGNED, _) => Value::Int(self.signed_number),
            (KENNING_VALUE_ENUM, _) => Value::Enum(number.try_into().unwrap_or(u32::MAX)),
            (KENNING_VALUE_REFERENCE, _) => Value::Reference(Reference::from_serial(number)),
            (KENNING_VALUE_REALS, 1) => Value::Float(a),
            (KENNING_VALUE_REALS, 2) => Value::Vec2([a, b]),
            (KENNING_VALUE_REALS, 3) => Value::Vec3([a, b, c]),
            (KENNING_VALUE_REALS, 4) => Value::Quat([a, b, c, d]),
            (KENNING_VALUE_BOX, 4) => Value::Box(Aabb::new([a, b], [c, d])),
            (KENNING_VALUE_BOX, 6) => Value::Box(Aabb::new([a, b, c], [d, e, f])),
            (KENNING_VALUE_BALL, 3) => Value::Ball(Ball::new([a, b], c)),
            (KENNING_VALUE_BALL, 4) => Value::Ball(Ball::new([a, b, c], d)),
            (KENNING_VALUE_BYTES, ..=MAX_CAP) => Value::Bytes(bytes()?.to_vec()),
            (KENNING_VALUE_STRING, ..=MAX_CAP) => {
                str::from_utf8(bytes()?).map_err(|_| fail(KENNING_ERROR_VALUE, "a string is not UTF-8"))?.into()
            }
            (KENNING_VALUE_LIST, _) if is_item => return Err(fail(KENNING_ERROR_VALUE, "a list cannot hold lists")),
            (KENNING_VALUE_LIST, ..=MAX_CAP) => {
                let items = unsafe { array(self.items, count as usize) }?;
                Value::List(items.iter().map(|item| unsafe { item.to_value(true) }).collect::<Outcome<_>>()?)
            }
            _ => return Err(fail(KENNING_ERROR_VALUE, format_args!("no value has kind {kind} and count {count}"))),
        })
    }
}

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

/// Gives a field of a held entity. A team field gives KENNING_ERROR_ABSENT unless the session is in the entity's team or
/// controls it.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_value(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    field: u32,
    value: Option<&mut MaybeUninit<KenningValue>>,
) -> KenningStatus {
    call(client, |client| {
        let (value, entity) = (required(value)?, entity.in_store(client.driver.store(client.reads)?)?);
        let (column, row) = present(cell_of(entity, field as usize), entity.table().info(), field)?;
        value.write(client.list.cell(column, row));
        Ok(())
    })
}

/// Gives an owner-only field of an owned entity.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_owned_value(
    client: Option<&mut KenningClient>,
    index: u32,
    field: u32,
    value: Option<&mut MaybeUninit<KenningValue>>,
) -> KenningStatus {
    call(client, |client| {
        let (value, owned) = (required(value)?, owned_at(client.driver.store(client.reads)?, index)?);
        value.write(client.list.cell(present(owned.column(field as usize), owned.info(), field)?, 0));
        Ok(())
    })
}

/// Gives a field of the KENNING_EVENT_EMITTED that the last poll gave, of the client or of its timeline.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_event_value(
    client: Option<&mut KenningClient>,
    field: u32,
    value: Option<&mut MaybeUninit<KenningValue>>,
) -> KenningStatus {
    call(client, |client| {
        let (value, last) = (required(value)?, &client.event);
        let emitted =
            last.emitted.as_ref().ok_or_else(|| fail(KENNING_ERROR_STATE, "the last poll gave no emitted event"))?;
        value.write(match last.values.get(field as usize).ok_or_else(|| no_such("field", field))? {
            Some(kept) => KenningValue::of(kept),
            None => client.list.lend(emitted.value(field as usize)),
        });
        Ok(())
    })
}

/// A column of bool.
pub const KENNING_COLUMN_BOOL: u32 = 1;
/// Of uint8_t.
pub const KENNING_COLUMN_U8: u32 = 2;
/// Of uint16_t.
pub const KENNING_COLUMN_U16: u32 = 3;
/// Of uint32_t, as enums are too.
pub const KENNING_COLUMN_U32: u32 = 4;
/// Of uint64_t, as references are too.
pub const KENNING_COLUMN_U64: u32 = 5;
/// Of int8_t.
pub const KENNING_COLUMN_I8: u32 = 6;
/// Of int16_t.
pub const KENNING_COLUMN_I16: u32 = 7;
/// Of int32_t.
pub const KENNING_COLUMN_I32: u32 = 8;
/// Of int64_t.
pub const KENNING_COLUMN_I64: u32 = 9;
/// Of double, for real numbers and angles however they travel.
pub const KENNING_COLUMN_REAL: u32 = 10;
/// Of double[2].
pub const KENNING_COLUMN_VEC2: u32 = 11;
/// Of double[3].
pub const KENNING_COLUMN_VEC3: u32 = 12;
/// Of double[4].
pub const KENNING_COLUMN_QUAT: u32 = 13;

/// Gives a field of a whole table as an array, a row each, if it is of the KENNING_COLUMN_ type `expected`. Nothing is
/// copied, and it lasts until the store changes. Strings, bytes, lists, boxes, balls and team fields have none: use
/// kenning_value.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_column(
    client: Option<&mut KenningClient>,
    archetype: u32,
    field: u32,
    expected: u32,
    column: Option<&mut MaybeUninit<*const c_void>>,
) -> KenningStatus {
    read(client, column, |store| {
        let table = table_at(store, archetype)?;
        Ok(match (present(table.column(field as usize), table.info(), field)?, expected) {
            (Column::Bool(cells), KENNING_COLUMN_BOOL) => cells.as_ptr().cast(),
            (Column::U8(cells), KENNING_COLUMN_U8) => cells.as_ptr().cast(),
            (Column::U16(cells), KENNING_COLUMN_U16) => cells.as_ptr().cast(),
            (Column::U32(cells) | Column::Enum(cells), KENNING_COLUMN_U32) => cells.as_ptr().cast(),
            (Column::U64(cells), KENNING_COLUMN_U64) => cells.as_ptr().cast(),
            (Column::Reference(cells), KENNING_COLUMN_U64) => cells.as_ptr().cast(),
            (Column::I8(cells), KENNING_COLUMN_I8) => cells.as_ptr().cast(),
            (Column::I16(cells), KENNING_COLUMN_I16) => cells.as_ptr().cast(),
            (Column::I32(cells), KENNING_COLUMN_I32) => cells.as_ptr().cast(),
            (Column::I64(cells), KENNING_COLUMN_I64) => cells.as_ptr().cast(),
            (Column::Float(cells), KENNING_COLUMN_REAL) => cells.as_ptr().cast(),
            (Column::Vec2(cells), KENNING_COLUMN_VEC2) => cells.as_ptr().cast(),
            (Column::Vec3(cells), KENNING_COLUMN_VEC3) => cells.as_ptr().cast(),
            (Column::Quat(cells), KENNING_COLUMN_QUAT) => cells.as_ptr().cast(),
            _ => return Err(other_column(table.info(), field)),
        })
    })
}
