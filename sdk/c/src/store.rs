//! The store as a whole, its realm, and owned entities.

use kenning_client::{Observer, Owned, Store};
use kenning_wire::block::observer;

use crate::boundary::{Growing, describe};
use crate::client::KenningClient;
use crate::status::*;

/// In place of an index or a network id: there is none.
pub const KENNING_NONE: u32 = 0xffff_ffff;

fn or_none(index: Option<usize>) -> u32 {
    index.map_or(KENNING_NONE, |index| index as u32)
}

/// The client's copy of the world, as of the last frame. kenning_select_store says which copy.
#[repr(C)]
pub struct KenningStore {
    /// Its sizeof.
    pub size: usize,
    /// The greatest tick of any frame, or 0 before the first. The server sends none while nothing changes.
    pub tick: u64,
    /// The last command that the owned entities' state reflects, or 0. kenning_inputs has the last input.
    pub last_applied: u64,
    /// How many entities are held.
    pub entity_count: usize,
    /// How many entities the session controls, held or not.
    pub owned_count: u32,
    /// Whether the view is whole. It is not while it fills, or while the link is lost.
    pub complete: bool,
    /// The session's profile, or KENNING_NONE.
    pub profile: u32,
    /// What shows it entities by position: 0 nothing, 1 World, 2 Sphere, 3 ClientRegion.
    pub observer: u32,
    /// 0 for full detail, and more while a byte budget is thinning the view.
    pub detail: u32,
    /// A Sphere's radius, or a ClientRegion's maximum edge.
    pub radius: f64,
    /// A Sphere's leave radius.
    pub leave_radius: f64,
    /// How many counts the aggregate has, for kenning_tiles.
    pub tile_count: usize,
    /// The side of a tile, or 0 if no aggregate has come since the last reset.
    pub tile_side: f64,
    /// 2 or 3, or 0 likewise.
    pub tile_axes: u32,
    /// Whether the last frame brought counts or was a reset.
    pub tiles_changed: bool,
    /// The view's cadence: the ticks from one frame to the next, when there is anything to say. 0 before the first.
    pub every: u32,
    /// The held ids whose parent the last frame changed, rising. One that entered with a parent is among them. They last
    /// until the store changes.
    pub reparented: *const u32,
    /// How many those are.
    pub reparented_count: usize,
}

impl Growing for KenningStore {
    const EARLIER_SIZES: &[usize] = &[std::mem::offset_of!(Self, every), std::mem::offset_of!(Self, reparented)];
}

/// Describes the store.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_store(client: Option<&mut KenningClient>, store: *mut KenningStore) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let store = client.driver.store(client.reads)?;
        let (view, aggregate) = (store.view(), store.aggregate());
        let observer = match view.observer {
            Observer::World => observer::WORLD,
            Observer::Sphere => observer::SPHERE,
            Observer::ClientRegion => observer::REGION,
            Observer::Other { code, .. } => code,
            _ => observer::NOTHING,
        };
        Ok(KenningStore {
            size: 0,
            tick: store.tick(),
            last_applied: store.last_applied(),
            entity_count: store.len(),
            owned_count: store.owned().len() as u32,
            complete: store.complete(),
            profile: or_none(view.profile),
            observer: observer.into(),
            detail: view.detail.into(),
            radius: view.radius,
            leave_radius: view.leave_radius,
            tile_count: aggregate.tiles().len(),
            tile_side: aggregate.tile_side(),
            tile_axes: aggregate.axes().into(),
            tiles_changed: aggregate.changed(),
            every: view.every.into(),
            reparented: store.reparented().as_ptr(),
            reparented_count: store.reparented().len(),
        })
    };
    unsafe { describe(client, store, make) }
}

/// The realm that the session is in.
#[repr(C)]
#[derive(Default)]
pub struct KenningRealm {
    /// Its sizeof.
    pub size: usize,
    /// 2 or 3, or 0 outside any realm. With two axes, z is 0 in every position.
    pub axes: u32,
    /// Its kind, or KENNING_NONE.
    pub kind: u32,
    /// The server's name for it.
    pub id: u64,
    /// Whatever the application tagged it with, such as the map to load.
    pub tag: u64,
    /// Its lowest corner.
    pub min: [f64; 3],
    /// Its highest corner.
    pub max: [f64; 3],
    /// The side of a cell.
    pub cell: f64,
    /// The distance between neighbouring positions.
    pub quantum: f64,
    /// The width of a position on each axis.
    pub bits: u32,
}

impl Growing for KenningRealm {}

/// Describes the realm. It changes only in a frame that is a reset, and when the session ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_realm(client: Option<&mut KenningClient>, realm: *mut KenningRealm) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let nowhere = KenningRealm { kind: KENNING_NONE, ..KenningRealm::default() };
        Ok(client.driver.store(client.reads)?.realm().map_or(nowhere, |realm| KenningRealm {
            size: 0,
            axes: realm.axes.into(),
            kind: or_none(realm.kind),
            id: realm.id,
            tag: realm.tag,
            min: realm.min,
            max: realm.max,
            cell: realm.cell,
            quantum: realm.quantum,
            bits: realm.bits.into(),
        }))
    };
    unsafe { describe(client, realm, make) }
}

/// An entity that the session controls. kenning_owned_value has its owner-only fields.
#[repr(C)]
pub struct KenningOwned {
    /// Its sizeof.
    pub size: usize,
    /// What names it for ever, and in commands.
    pub serial: u64,
    /// Its archetype.
    pub archetype: u32,
    /// Its network id in the session's realm, or KENNING_NONE. It need not be held.
    pub id: u32,
    /// Whether it has a position in the session's realm.
    pub has_position: bool,
    /// That position, exact.
    pub position: [f64; 3],
    /// Its exact offset from its parent, which is what to predict of a passenger.
    pub offset: [f64; 3],
    /// The network id of the entity that it is attached to, or KENNING_NONE. That need not be held yet.
    pub parent: u32,
}

impl Growing for KenningOwned {
    const EARLIER_SIZES: &[usize] = &[std::mem::offset_of!(Self, offset)];
}

impl KenningOwned {
    pub(crate) fn of(owned: &Owned) -> Self {
        Self {
            size: size_of::<Self>(),
            serial: owned.reference().serial(),
            archetype: owned.archetype() as u32,
            id: owned.id().unwrap_or(KENNING_NONE),
            has_position: owned.position().is_some(),
            position: owned.position().unwrap_or_default(),
            offset: owned.offset().unwrap_or_default(),
            parent: owned.parent().unwrap_or(KENNING_NONE),
        }
    }
}

pub(crate) fn owned_at(store: &Store, index: u32) -> Outcome<&Owned> {
    store.owned().get(index as usize).ok_or_else(|| no_such("owned entity", index))
}

/// Describes an owned entity, by an index below the store's `owned_count`. A prediction is of the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_owned(
    client: Option<&mut KenningClient>,
    index: u32,
    owned: *mut KenningOwned,
) -> KenningStatus {
    let make = |client: &mut KenningClient| owned_at(client.driver.store(client.reads)?, index).map(KenningOwned::of);
    unsafe { describe(client, owned, make) }
}
