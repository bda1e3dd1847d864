//! Tables, their rows, and positions.

use kenning_client::{EntityRef, Store, Table};
use kenning_wire::declare::PositionKind;
use kenning_wire::value::Reference;

use crate::boundary::{Growing, Out, call, describe, fill, output, read};
use crate::client::KenningClient;
use crate::status::*;

/// The held entities of one archetype, a row each, and what the last frame did to them.
///
/// The arrays hold network ids and last until the store changes. An id names an entity until it leaves or there is a
/// reset. Read `left` before `entered`, since an id may be in both.
#[repr(C)]
pub struct KenningTable {
    /// Its sizeof.
    pub size: usize,
    /// How many rows it has.
    pub count: u32,
    /// The length of `entered`.
    pub entered_count: u32,
    /// The length of `updated`.
    pub updated_count: u32,
    /// The length of `left`.
    pub left_count: u32,
    /// Each row's id.
    pub ids: *const u32,
    /// Those that entered.
    pub entered: *const u32,
    /// Those that were held before and were updated.
    pub updated: *const u32,
    /// Those that were held before and left. A reset lists none.
    pub left: *const u32,
}

impl Growing for KenningTable {}

/// Where a held entity is, until the store changes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct KenningEntity {
    /// Its archetype.
    pub archetype: u32,
    /// Its row in that archetype's table.
    pub row: u32,
}

impl KenningEntity {
    pub(crate) fn of(entity: EntityRef<'_>) -> Self {
        Self { archetype: entity.table().index() as u32, row: entity.row() as u32 }
    }

    pub(crate) fn in_store(self, store: &Store) -> Outcome<EntityRef<'_>> {
        table_at(store, self.archetype)?.row(self.row as usize).ok_or_else(|| no_such("row", self.row))
    }
}

pub(crate) fn table_at(store: &Store, archetype: u32) -> Outcome<Table<'_>> {
    store.table(archetype as usize).ok_or_else(|| no_such("archetype", archetype))
}

pub(crate) fn positionless(table: Table<'_>) -> Failure {
    fail(KENNING_ERROR_ABSENT, format_args!("archetype {:?} has no position", table.name()))
}

fn read_vector(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    out: Out<'_, [f64; 3]>,
    vector: impl FnOnce(EntityRef<'_>) -> Option<[f64; 3]>,
) -> KenningStatus {
    read(client, out, |store| {
        let entity = entity.in_store(store)?;
        vector(entity).ok_or_else(|| positionless(entity.table()))
    })
}

/// Describes an archetype's table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_table(
    client: Option<&mut KenningClient>,
    archetype: u32,
    table: *mut KenningTable,
) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let table = table_at(client.driver.store(client.reads)?, archetype)?;
        let lists = [table.ids(), table.entered(), table.updated(), table.left()];
        let [count, entered_count, updated_count, left_count] = lists.map(|ids| ids.len() as u32);
        let [ids, entered, updated, left] = lists.map(<[u32]>::as_ptr);
        Ok(KenningTable { size: 0, count, entered_count, updated_count, left_count, ids, entered, updated, left })
    };
    unsafe { describe(client, table, make) }
}

/// Finds the held entity with a network id, or gives KENNING_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_find(
    client: Option<&mut KenningClient>,
    id: u32,
    entity: *mut KenningEntity,
) -> KenningStatus {
    let entity = unsafe { output(entity) };
    let missing = || fail(KENNING_ERROR_NOT_FOUND, format_args!("no held entity has id {id}"));
    read(client, entity, |store| store.entity(id).map(KenningEntity::of).ok_or_else(missing))
}

/// Finds the entity that a reference names, or gives KENNING_ERROR_NOT_FOUND while it is not held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_resolve(
    client: Option<&mut KenningClient>,
    serial: u64,
    entity: *mut KenningEntity,
) -> KenningStatus {
    let entity = unsafe { output(entity) };
    let missing = || fail(KENNING_ERROR_NOT_FOUND, format_args!("no held entity has serial {serial}"));
    read(client, entity, |store| {
        store.resolve(Reference::from_serial(serial)).map(KenningEntity::of).ok_or_else(missing)
    })
}

/// Gives what names an entity for ever, and in commands: 0 unless its archetype is referable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_serial(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    serial: *mut u64,
) -> KenningStatus {
    let serial = unsafe { output(serial) };
    read(client, serial, |store| Ok(entity.in_store(store)?.reference().unwrap_or_default().serial()))
}

/// Gives a bit for each field, by index, that the last frame brought a value for, or that is a team field which it
/// took away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_changed_fields(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    fields: *mut u64,
) -> KenningStatus {
    let fields = unsafe { output(fields) };
    read(client, fields, |store| Ok(field_bits(entity.in_store(store)?, |entity, field| entity.changed(field))))
}

/// Gives a bit for each field, by index, that kenning_value has a value for. An entity's team fields come and go
/// together, and it is then among its table's `updated`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_present_fields(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    fields: *mut u64,
) -> KenningStatus {
    let fields = unsafe { output(fields) };
    let is_present = |entity: EntityRef<'_>, field: usize| entity.field(field).is_some();
    read(client, fields, |store| Ok(field_bits(entity.in_store(store)?, is_present)))
}

fn field_bits(entity: EntityRef<'_>, is_set: impl Fn(EntityRef<'_>, usize) -> bool) -> u64 {
    (0..entity.table().info().fields.len()).map(|field| u64::from(is_set(entity, field)) << field).sum()
}

/// Gives where the server's latest word puts an entity at a tick, unblended. It is in the realm's coordinates, for a
/// child too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_position(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    position: *mut [f64; 3],
) -> KenningStatus {
    let position = unsafe { output(position) };
    read_vector(client, entity, position, |entity| entity.position(tick))
}

/// Gives where to draw an entity at a render tick: on the path that it took, which is kept for a second or the
/// render delay. Past what the client has heard, it goes on for 0.4 s and then stands. A child is drawn from where its
/// parent is drawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_position(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    tick: f64,
    position: *mut [f64; 3],
) -> KenningStatus {
    let position = unsafe { output(position) };
    read_vector(client, entity, position, |entity| entity.drawn_position(tick))
}

/// Gives kenning_drawn_position for every row of a table. `capacity` counts positions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_positions(
    client: Option<&mut KenningClient>,
    archetype: u32,
    tick: f64,
    positions: *mut [f64; 3],
    capacity: usize,
) -> KenningStatus {
    call(client, |client| {
        let table = table_at(client.driver.store(client.reads)?, archetype)?;
        if table.info().position == PositionKind::None {
            return Err(positionless(table));
        }
        let drawn = table.entities().map(|entity| entity.drawn_position(tick).unwrap_or_default());
        unsafe { fill(positions, capacity, drawn) }
    })
}

/// Gives the velocity at which an entity is extrapolated, in metres a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_velocity(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    velocity: *mut [f64; 3],
) -> KenningStatus {
    let velocity = unsafe { output(velocity) };
    read_vector(client, entity, velocity, |entity| entity.velocity())
}
