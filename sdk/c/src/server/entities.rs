//! Writing and reading entities, one at a time.

use std::ffi::c_char;

use kenning::{Entity, RealmId, Server, Value};
use kenning_wire::excerpt::excerpt;

use super::arguments::*;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{call, give, write};
use crate::boundary::{optional_output, output, text};
use crate::status::*;
use crate::value::KenningValue;

pub(crate) const POSITIONLESS: &str = "the entity's archetype has no position";

/// Gives a field of an entity, which `read` finds.
pub(crate) unsafe fn lend_field(
    Embedded { engine, catalog, lent, .. }: &mut Embedded,
    (entity, field): (KenningEntityId, *const c_char),
    read: impl FnOnce(&Server, Entity, &str) -> Outcome<Value>,
) -> Outcome<KenningValue> {
    let (entity, name) = (Entity::from_bits(entity), unsafe { text(field) }?);
    let missing = || fail(KENNING_ERROR_NOT_FOUND, format_args!("{entity:?} has no field {:?}", excerpt(name)));
    let field = entity_fields(engine, catalog, entity)?.iter().find(|field| field.name == name).ok_or_else(missing)?;
    Ok(lent.value.lend_all([read(engine, entity, name)?].into_iter(), [&field.field_type].into_iter())[0])
}

/// Spawns an entity at a point of a realm. For a positionless archetype the realm is 0.
///
/// `fields` has 2 × `count` values: each field's name as a string, and then its value. Those that are left out are zero or
/// empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_spawn(
    server: KenningServer,
    archetype: *const c_char,
    realm: KenningRealmId,
    point: KenningPoint,
    fields: *const KenningValue,
    count: usize,
    entity: *mut KenningEntityId,
) -> KenningStatus {
    let entity = unsafe { output(entity) };
    give(server, entity, |Embedded { engine, .. }| {
        let (archetype, place) =
            (unsafe { text(archetype) }?, optional_realm(realm).map(|realm| (realm, point.into())));
        let values = unsafe { field_values(archetype_fields(engine.catalog(), archetype)?, fields, count) }?;
        Ok(entity_id(engine.spawn_values(archetype, place, &values)?))
    })
}

/// Removes an entity. References to it are empty from then on. Its children stay where they are, detached.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_despawn(server: KenningServer, entity: KenningEntityId) -> KenningStatus {
    write(server, |engine| Ok(engine.despawn(Entity::from_bits(entity))?))
}

/// Writes some fields, which are given as for kenning_server_spawn. Only what differs is sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set(
    server: KenningServer,
    entity: KenningEntityId,
    fields: *const KenningValue,
    count: usize,
) -> KenningStatus {
    write(server, |engine| {
        let entity = Entity::from_bits(entity);
        let values = unsafe { field_values(entity_fields(engine, engine.catalog(), entity)?, fields, count) }?;
        Ok(engine.set_values(entity, &values)?)
    })
}

/// Writes a position. A mover that is not written in a tick is standing still, unless it has a velocity. For an attached
/// entity, this is its offset.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_position(
    server: KenningServer,
    entity: KenningEntityId,
    point: KenningPoint,
) -> KenningStatus {
    write(server, |engine| Ok(engine.set_position(Entity::from_bits(entity), point)?))
}

/// Writes a position that clients show at once, with no motion on the way.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_teleport(
    server: KenningServer,
    entity: KenningEntityId,
    point: KenningPoint,
) -> KenningStatus {
    write(server, |engine| Ok(engine.teleport(Entity::from_bits(entity), point)?))
}

/// Sets a mover going, in metres a second. It then moves in each tick with no write. That ends with a velocity of zero, or
/// with a tick in which its position is written and its velocity is not.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_velocity(
    server: KenningServer,
    entity: KenningEntityId,
    velocity: KenningPoint,
) -> KenningStatus {
    write(server, |engine| Ok(engine.set_velocity(Entity::from_bits(entity), velocity)?))
}

/// Moves an entity to a point of any realm. Its descendants go too, and so do the sessions that follow any of them.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_move_to_realm(
    server: KenningServer,
    entity: KenningEntityId,
    realm: KenningRealmId,
    point: KenningPoint,
) -> KenningStatus {
    write(server, |engine| Ok(engine.move_to_realm(Entity::from_bits(entity), RealmId::from_bits(realm), point)?))
}

/// Makes an entity wide, so that a Sphere or a ClientRegion holds it from this far away. 0 ends that.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_wide_radius(
    server: KenningServer,
    entity: KenningEntityId,
    radius: f64,
) -> KenningStatus {
    write(server, |engine| Ok(engine.set_wide_radius(Entity::from_bits(entity), (radius != 0.0).then_some(radius))?))
}

/// Says whether an entity has not been despawned. Here a stale handle is no error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_is_alive(
    server: KenningServer,
    entity: KenningEntityId,
    is_alive: *mut bool,
) -> KenningStatus {
    let is_alive = unsafe { output(is_alive) };
    give(server, is_alive, |embedded| Ok(embedded.engine.is_alive(Entity::from_bits(entity))))
}

/// Gives the name of an entity's archetype. It lasts until you ask for another archetype's name, a realm's, or why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_archetype_of(
    server: KenningServer,
    entity: KenningEntityId,
    name: *mut *const c_char,
) -> KenningStatus {
    let name = unsafe { output(name) };
    give(server, name, |Embedded { engine, lent, .. }| {
        Ok(lent.text(engine.archetype_of(live_entity(engine, entity)?).unwrap_or_default()))
    })
}

/// Gives an entity's exact position, and optionally its realm. A child's is in the realm's coordinates too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_position(
    server: KenningServer,
    entity: KenningEntityId,
    point: *mut KenningPoint,
    realm: *mut KenningRealmId,
) -> KenningStatus {
    let (point, realm) = unsafe { (output(point), optional_output(realm)) };
    call(server, |Embedded { engine, .. }| {
        let (found, at) = present(engine.position(live_entity(engine, entity)?), POSITIONLESS)?;
        let (point, realm) = (point?, realm?);
        point.write(at.into());
        realm.into_iter().for_each(|realm| _ = realm.write(found.to_bits()));
        Ok(())
    })
}

/// Gives a field of an entity, as clients decode it. What it points to lasts until you ask for another, rewound or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_value(
    server: KenningServer,
    entity: KenningEntityId,
    field: *const c_char,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    let read = |engine: &Server, entity, field: &str| present(engine.value(entity, field), "the field has no value");
    give(server, value, |embedded| unsafe { lend_field(embedded, (entity, field), read) })
}

/// Gives the id by which clients know an entity. It gives KENNING_ERROR_ABSENT while no client could hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_network_id(
    server: KenningServer,
    entity: KenningEntityId,
    id: *mut u32,
) -> KenningStatus {
    let id = unsafe { output(id) };
    give(server, id, |Embedded { engine, .. }| {
        present(engine.network_id(live_entity(engine, entity)?), "no client can hold the entity yet")
    })
}

/// Lists the live entities, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_entities(
    server: KenningServer,
    entities: *mut KenningEntityId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe { list((entities, capacity, count), engine.entities().map(entity_id)) })
}
