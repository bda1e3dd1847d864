//! Groups and aggregates.

use kenning_client::{GroupChangeKind, Groups, Store};

use crate::boundary::{Growing, call, describe, fill, output, read};
use crate::client::KenningClient;
use crate::status::*;

/// Every member is held.
pub const KENNING_GROUP_COMPLETE: u32 = 0;
/// It is no longer known to be whole, though its members stay.
pub const KENNING_GROUP_WITHDRAWN: u32 = 1;
/// It is no longer delivered.
pub const KENNING_GROUP_RELEASED: u32 = 2;

/// The groups of one set.
#[repr(C)]
pub struct KenningGroups {
    /// Its sizeof.
    pub size: usize,
    /// How many are complete. None is after a reset, or while the link is lost.
    pub complete_count: usize,
    /// How many changes the last frame brought.
    pub change_count: usize,
    /// How many regions in reach the server's group limit keeps out.
    pub left_out: u64,
    /// How often in this session a complete group was completed again, which is harmless.
    pub repeated_completions: u64,
}

impl Growing for KenningGroups {}

/// A change to one group.
#[repr(C)]
pub struct KenningGroupChange {
    /// The group's key.
    pub key: u64,
    /// KENNING_GROUP_COMPLETE, KENNING_GROUP_WITHDRAWN or KENNING_GROUP_RELEASED.
    pub kind: u32,
}

/// How many entities of one archetype stand in one tile.
#[repr(C)]
pub struct KenningTile {
    /// Which tile, counted from the realm's `min`. With two axes the third is 0.
    pub tile: [u32; 3],
    /// The archetype.
    pub archetype: u32,
    /// How many, never 0.
    pub count: u32,
}

fn groups_at(store: &Store, set: u32) -> Outcome<&Groups> {
    store.groups(set as usize).ok_or_else(|| no_such("group set", set))
}

/// Describes a set's groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_groups(
    client: Option<&mut KenningClient>,
    set: u32,
    groups: *mut KenningGroups,
) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let groups = groups_at(client.driver.store(client.reads)?, set)?;
        Ok(KenningGroups {
            size: 0,
            complete_count: groups.complete().len(),
            change_count: groups.changes().len(),
            left_out: groups.left_out(),
            repeated_completions: groups.repeated_completions(),
        })
    };
    unsafe { describe(client, groups, make) }
}

/// Gives whether every member of a group is held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_group_is_complete(
    client: Option<&mut KenningClient>,
    set: u32,
    key: u64,
    complete: *mut bool,
) -> KenningStatus {
    let complete = unsafe { output(complete) };
    read(client, complete, |store| Ok(groups_at(store, set)?.is_complete(key)))
}

/// Copies the keys of a set's complete groups, rising. `capacity` must be at least its `complete_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_complete_groups(
    client: Option<&mut KenningClient>,
    set: u32,
    keys: *mut u64,
    capacity: usize,
) -> KenningStatus {
    call(client, |client| unsafe {
        fill(keys, capacity, groups_at(client.driver.store(client.reads)?, set)?.complete())
    })
}

/// Copies the last frame's changes to a set, in order. `capacity` must be at least its `change_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_group_changes(
    client: Option<&mut KenningClient>,
    set: u32,
    changes: *mut KenningGroupChange,
    capacity: usize,
) -> KenningStatus {
    call(client, |client| {
        let all =
            groups_at(client.driver.store(client.reads)?, set)?.changes().iter().map(|change| KenningGroupChange {
                key: change.key,
                kind: match change.kind {
                    GroupChangeKind::Complete => KENNING_GROUP_COMPLETE,
                    GroupChangeKind::Withdrawn => KENNING_GROUP_WITHDRAWN,
                    _ => KENNING_GROUP_RELEASED,
                },
            });
        unsafe { fill(changes, capacity, all) }
    })
}

/// Copies the aggregate, sorted by tile and then by archetype. `capacity` must be at least the store's `tile_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_tiles(
    client: Option<&mut KenningClient>,
    tiles: *mut KenningTile,
    capacity: usize,
) -> KenningStatus {
    call(client, |client| {
        let all = client.driver.store(client.reads)?.aggregate().tiles();
        let all = all.map(|it| KenningTile { tile: it.tile, archetype: it.archetype as u32, count: it.count });
        unsafe { fill(tiles, capacity, all) }
    })
}
