//! C's arguments as the engine's, and its lists as C's.

use std::ffi::c_char;

use kenning::catalog::{Catalog, FieldInfo};
use kenning::{Entity, RealmError, RealmId, Server, Session, Value, WriteError};

use super::handles::*;
use crate::boundary::{Out, array, room, text};
use crate::status::*;
use crate::value::{KenningValue, Pair, Undeclared, named_values};

pub fn entity_id(entity: Entity) -> KenningEntityId {
    entity.reference().serial()
}

pub fn optional_entity(entity: KenningEntityId) -> Option<Entity> {
    (entity != 0).then(|| Entity::from_bits(entity))
}

pub fn optional_realm(realm: KenningRealmId) -> Option<RealmId> {
    (realm != 0).then(|| RealmId::from_bits(realm))
}

pub unsafe fn optional_text<'a>(pointer: *const c_char) -> Outcome<Option<&'a str>> {
    (!pointer.is_null()).then(|| unsafe { text(pointer) }).transpose()
}

pub unsafe fn entity_list(entities: *const KenningEntityId, count: usize) -> Outcome<Vec<Entity>> {
    Ok(unsafe { array(entities, count) }?.iter().copied().map(Entity::from_bits).collect())
}

// The engine answers a question about a stale handle with nothing, where C is promised an error.

pub fn live_entity(engine: &Server, entity: KenningEntityId) -> Outcome<Entity> {
    let entity = Entity::from_bits(entity);
    if engine.is_alive(entity) { Ok(entity) } else { Err(WriteError::Stale(entity).into()) }
}

pub fn known_session(engine: &mut Server, session: KenningSession) -> Outcome<Session> {
    let session = Session::from_bits(session);
    Ok(engine.steer(session, &[]).map(|()| session)?)
}

pub fn open_realm(engine: &Server, realm: KenningRealmId) -> Outcome<RealmId> {
    let realm = RealmId::from_bits(realm);
    Ok(engine.realm_name(realm).map(|_| realm).ok_or(RealmError::Closed(realm))?)
}

pub fn present<T>(found: Option<T>, otherwise: &str) -> Outcome<T> {
    found.ok_or_else(|| fail(KENNING_ERROR_ABSENT, otherwise))
}

pub fn archetype_fields<'a>(catalog: &'a Catalog, name: &str) -> Outcome<&'a [FieldInfo]> {
    let found = catalog.archetypes.iter().find(|archetype| archetype.name == name);
    Ok(&found.ok_or_else(|| WriteError::UnknownArchetype(name.to_owned()))?.fields)
}

pub fn entity_fields<'a>(engine: &Server, catalog: &'a Catalog, entity: Entity) -> Outcome<&'a [FieldInfo]> {
    archetype_fields(catalog, engine.archetype_of(entity).ok_or(WriteError::Stale(entity))?)
}

/// From `count` pairs of a name and a value.
pub unsafe fn field_values<'a>(
    declared: &[FieldInfo],
    pairs: *const KenningValue,
    count: usize,
) -> Outcome<Vec<(&'a str, Value)>> {
    let type_of = |name: &str| declared.iter().find(|field| field.name == name).map(|field| &field.field_type);
    unsafe { named_values(array(pairs.cast::<Pair>(), count)?, type_of, Undeclared::Refuse) }
}

/// Fills as much of the caller's array as it has room for, and says how many there are.
pub unsafe fn list<T>(
    (out, capacity, count): (*mut T, usize, Out<'_, usize>),
    items: impl IntoIterator<Item = T>,
) -> Outcome {
    let (count, out) = (count?, if capacity == 0 { &mut [] } else { unsafe { room(out, capacity) }? });
    let mut items = items.into_iter().fuse();
    let filled = out.iter_mut().zip(&mut items).map(|(slot, item)| slot.write(item)).count();
    count.write(filled + items.count());
    Ok(())
}
