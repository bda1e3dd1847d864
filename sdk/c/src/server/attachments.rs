//! Attaching entities to others.

use std::ffi::c_char;

use kenning::Entity;

use super::arguments::*;
use super::entities::POSITIONLESS;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{give, write};
use crate::boundary::{output, text};
use crate::pose::KenningPose;
use crate::status::*;
use crate::value::KenningValue;

/// Attaches an entity to a parent, at an offset that the parent's facing turns. It goes to the parent's realm. From then on,
/// its position, its velocity and its facing are written relative to the parent.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_attach(
    server: KenningServer,
    child: KenningEntityId,
    parent: KenningEntityId,
    offset: KenningPoint,
) -> KenningStatus {
    write(server, |engine| Ok(engine.attach(Entity::from_bits(child), Entity::from_bits(parent), offset)?))
}

/// Attaches an entity at the offset that leaves it where it is. The two must be in one realm.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_attach_in_place(
    server: KenningServer,
    child: KenningEntityId,
    parent: KenningEntityId,
) -> KenningStatus {
    write(server, |engine| Ok(engine.attach_in_place(Entity::from_bits(child), Entity::from_bits(parent))?))
}

/// Leaves an entity where it is, with no parent.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_detach(server: KenningServer, child: KenningEntityId) -> KenningStatus {
    write(server, |engine| Ok(engine.detach(Entity::from_bits(child))?))
}

/// Spawns an entity that is attached to a parent. The rest is as for kenning_server_spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_spawn_child(
    server: KenningServer,
    archetype: *const c_char,
    parent: KenningEntityId,
    offset: KenningPoint,
    fields: *const KenningValue,
    count: usize,
    entity: *mut KenningEntityId,
) -> KenningStatus {
    let entity = unsafe { output(entity) };
    give(server, entity, |Embedded { engine, .. }| {
        let archetype = unsafe { text(archetype) }?;
        let values = unsafe { field_values(archetype_fields(engine.catalog(), archetype)?, fields, count) }?;
        Ok(entity_id(engine.spawn_child_values(archetype, Entity::from_bits(parent), offset.into(), &values)?))
    })
}

/// Gives the entity that one is attached to, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_parent(
    server: KenningServer,
    child: KenningEntityId,
    parent: *mut KenningEntityId,
) -> KenningStatus {
    let parent = unsafe { output(parent) };
    give(server, parent, |Embedded { engine, .. }| Ok(engine.parent(live_entity(engine, child)?).map_or(0, entity_id)))
}

/// Lists the entities that are attached to one directly, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_children(
    server: KenningServer,
    parent: KenningEntityId,
    children: *mut KenningEntityId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe {
        list((children, capacity, count), engine.children(live_entity(engine, parent)?).map(entity_id))
    })
}

/// Gives an entity's exact offset from its parent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_offset(
    server: KenningServer,
    child: KenningEntityId,
    offset: *mut KenningPoint,
) -> KenningStatus {
    let offset = unsafe { output(offset) };
    give(server, offset, |Embedded { engine, .. }| {
        present(engine.offset(live_entity(engine, child)?), "the entity has no parent").map(Into::into)
    })
}

/// Gives an entity's position, and its facing as its ancestors turn it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_pose(
    server: KenningServer,
    entity: KenningEntityId,
    pose: *mut KenningPose,
) -> KenningStatus {
    let pose = unsafe { output(pose) };
    give(server, pose, |Embedded { engine, .. }| {
        let pose = present(engine.pose(live_entity(engine, entity)?), POSITIONLESS)?;
        Ok(KenningPose { position: pose.position, rotation: pose.rotation })
    })
}
