//! Parents, offsets and rotations.

use kenning_client::{EntityRef, Pose};

use crate::boundary::{Out, call, fill, one, output, read};
use crate::client::KenningClient;
use crate::entity::{KenningEntity, positionless};
use crate::status::*;

/// Where an entity is in the realm, and which way it faces there.
#[repr(C)]
pub struct KenningPose {
    /// In metres.
    pub position: [f64; 3],
    /// A quaternion of length 1, as x, y, z and w: its facing, turned by those of its ancestors.
    pub rotation: [f64; 4],
}

fn read_pose(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    out: Out<'_, KenningPose>,
    pose: impl FnOnce(EntityRef<'_>) -> Option<Pose>,
) -> KenningStatus {
    read(client, out, |store| {
        let entity = entity.in_store(store)?;
        let Pose { position, rotation } = pose(entity).ok_or_else(|| positionless(entity.table()))?;
        Ok(KenningPose { position, rotation })
    })
}

fn read_of_child<T>(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    out: Out<'_, T>,
    find: impl FnOnce(EntityRef<'_>) -> Option<T>,
) -> KenningStatus {
    read(client, out, |store| {
        let entity = entity.in_store(store)?;
        find(entity).ok_or_else(|| fail(KENNING_ERROR_ABSENT, format_args!("{entity:?} has no parent")))
    })
}

/// Finds the entity that one is attached to, which is always held. With no parent it gives KENNING_ERROR_ABSENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_parent(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    parent: *mut KenningEntity,
) -> KenningStatus {
    let parent = unsafe { output(parent) };
    read_of_child(client, entity, parent, |entity| entity.parent().map(KenningEntity::of))
}

/// Gives how many held entities are attached to one. Unless the optional `children` is null it gives them too, in no set
/// order. `capacity` counts entities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_children(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    children: *mut KenningEntity,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    call(client, |client| {
        let (count, entity) = (count?, entity.in_store(client.driver.store(client.reads)?)?);
        let (total, mut found) = (entity.children().count(), entity.children());
        if !children.is_null() {
            let each = (0..total).map(|_| KenningEntity::of(found.next().unwrap_or(entity)));
            unsafe { fill(children, capacity, each) }?;
        }
        count.write(total);
        Ok(())
    })
}

/// Gives where the server's latest word puts a child at a tick, in its parent's space. With no parent it gives
/// KENNING_ERROR_ABSENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_offset(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    offset: *mut [f64; 3],
) -> KenningStatus {
    let offset = unsafe { output(offset) };
    read_of_child(client, entity, offset, |entity| entity.offset(tick))
}

/// Gives a child's kenning_drawn_position, in the space of its parent's kenning_drawn_pose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_offset(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    offset: *mut [f64; 3],
) -> KenningStatus {
    let offset = unsafe { output(offset) };
    read_of_child(client, entity, offset, |entity| entity.drawn_offset(tick))
}

/// Gives kenning_position, with the entity's rotation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_pose(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    pose: *mut KenningPose,
) -> KenningStatus {
    let pose = unsafe { output(pose) };
    read_pose(client, entity, pose, |entity| entity.pose(tick))
}

/// Gives kenning_drawn_position, with the rotation to draw the entity with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_pose(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    pose: *mut KenningPose,
) -> KenningStatus {
    let pose = unsafe { output(pose) };
    read_pose(client, entity, pose, |entity| entity.drawn_pose(tick))
}

/// Gives where in the realm to draw what is at an `offset` of three doubles from an entity. The two arrays may be one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_place(
    client: Option<&mut KenningClient>,
    parent: KenningEntity,
    tick: f64,
    offset: *const f64,
    position: *mut [f64; 3],
) -> KenningStatus {
    call(client, |client| {
        let store = client.driver.store(client.reads)?;
        let (parent, offset) = (parent.in_store(store)?, *unsafe { one(offset.cast::<[f64; 3]>()) }?);
        let (pose, realm) = parent.drawn_pose(tick).zip(store.realm()).ok_or_else(|| positionless(parent.table()))?;
        let placed = pose.carry(Pose { position: offset, rotation: Pose::UNTURNED }, realm.axes);
        unsafe { fill(position, 1, [placed.position].into_iter()) }
    })
}
