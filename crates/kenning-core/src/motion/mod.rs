//! Where the entities of watched realms are, and the motions by which clients follow them.
//!
//! An entity that has moved lately has a row in its archetype's [`MoverTable`], and any other stands in the store. One that
//! another node of a mesh owns is among the `copies`, and never has a row. A worker watches each realm from its first move.
//! Invariant: a record has a mover row exactly when that row of its realm's table has its slot.

mod children;
mod coast;
mod copies;
mod courses;
mod detect;
mod fit;
mod glide;
mod measure;
mod mirrored;
mod points;
mod table;
mod teleport;

use foldhash::HashMap;
use indexmap::IndexMap;
use kenning_wire::declare::PositionKind;

use crate::base::error::{PositionError, WriteError};
use crate::base::memory::{Recycled, reserve};
use crate::base::simd::Level;
use crate::base::{DenseMap, Entity, MoverRow, RealmKey, Slot, ThreadPool, Tick};
use crate::delta::{Launch, MotionChanges, MoverHint, Placement, Resident, Run, Wide};
use crate::store::{Record, Store};
use coast::Coasts;
use copies::Copies;
pub use courses::Course;
pub(crate) use fit::WORKERS_SLACK;
use fit::{Fitter, lattice_point};
use table::MoverTable;
pub use teleport::{LastTick, TeleportTest};

/// One watched realm's movers.
struct RealmMovers {
    /// By archetype, for those that have had a mover.
    tables: Vec<Option<Box<MoverTable>>>,
    /// Where clients have each entity that gave up its row by standing still. It is near its true position, not at it.
    still: HashMap<Slot, Placement>,
    watched_since: Tick,
    /// In a mirror, the place of its run in this tick, and by archetype each slack that has been needed, in fine units.
    run: usize,
    slacks: Vec<Option<f32>>,
}

impl RealmMovers {
    fn new(watched_since: Tick, store: &Store) -> Self {
        let tables = store.rules().archetypes.iter().map(|_| None).collect();
        Self { tables, still: HashMap::default(), watched_since, run: 0, slacks: Vec::new() }
    }

    #[inline]
    fn table(&self, archetype: u16) -> &MoverTable {
        self.tables[usize::from(archetype)].as_ref().expect("a mover's archetype has a table")
    }

    #[inline]
    fn table_mut(&mut self, archetype: u16) -> &mut MoverTable {
        self.tables[usize::from(archetype)].as_mut().expect("a mover's archetype has a table")
    }
}

#[derive(Default)]
pub(crate) struct Movers {
    realms: DenseMap<RealmKey, RealmMovers>,
    /// By slot, the row that a bulk write last found its entity in. It is a fraction of the size of the records.
    row_hints: Vec<MoverRow>,
    /// Those that the game has given since the last tick, in metres a second.
    velocities: IndexMap<Entity, [f64; 3], foldhash::fast::RandomState>,
    coasts: Coasts,
    copies: Copies,
    /// The entities that were placed in the last tick.
    placed: Recycled<Slot>,
    changes: MotionChanges,
}

impl Movers {
    pub fn watched(&self) -> &[RealmKey] {
        self.realms.keys()
    }

    pub fn changes(&self) -> &MotionChanges {
        &self.changes
    }

    /// The one that it goes on by, if it does.
    pub fn coasting_velocity(&self, entity: Entity) -> Option<[f64; 3]> {
        self.coasts.velocity(entity)
    }

    /// The latest position of an entity that has one. A child's may be outside its realm.
    #[inline]
    pub fn position(&self, slot: Slot, store: &Store) -> [f64; 3] {
        match self.row_of(&store.entities()[slot]) {
            _ if store.entities()[slot].is_child() => self.pose(slot, store).position,
            Some((table, row)) => table.position(row),
            None if store.entities()[slot].is_copy() => self.point_of_copy(slot, store),
            None => store.entities().standing(slot),
        }
    }

    /// For each realm, where the entities of an archetype are that have moved lately, and have no parent.
    pub fn positions_of(
        &self,
        archetype: u16,
    ) -> impl Iterator<Item = (RealmKey, impl Iterator<Item = (Slot, [f64; 3])>)> {
        let tables =
            self.watched().iter().map(move |&realm| (realm, &self.realms[realm].tables[usize::from(archetype)]));
        tables.filter_map(|(realm, table)| Some((realm, table.as_ref()?.slots_and_positions())))
    }

    #[inline]
    fn row_of(&self, record: &Record) -> Option<(&MoverTable, MoverRow)> {
        let (row, realm) = (record.mover_row()?, record.realm()?);
        Some((self.realms[realm].table(record.archetype()), row))
    }

    #[inline]
    fn hinted(&self, hint: MoverHint) -> Option<(RealmKey, &MoverTable, MoverRow)> {
        let (realm, archetype, row) = hint.0?;
        Some((realm, self.realms.get(realm)?.tables[usize::from(archetype)].as_deref()?, row))
    }

    /// An entity's realm and position, with no look at its record if it is still where `hint` says.
    #[inline]
    pub fn follow(&self, entity: Entity, hint: &mut MoverHint, store: &Store) -> Option<(RealmKey, [f64; 3])> {
        if let Some((realm, table, row)) = self.hinted(*hint).filter(|&(_, table, row)| table.has(entity, row)) {
            return Some((realm, table.position(row)));
        }
        let (slot, record) = store.entities().find(entity)?;
        let realm = record.realm()?;
        hint.0 = record.mover_row().map(|row| (realm, record.archetype(), row));
        Some((realm, self.position(slot, store)))
    }

    #[inline]
    pub fn prefetch_hinted(&self, entity: Entity, hint: MoverHint, store: &Store) {
        match self.hinted(hint) {
            Some((_, table, row)) => table.prefetch(row),
            None => store.entities().prefetch(entity.first_slot()),
        }
    }

    /// `last_tick` is the one that ran before this write. Gives the row that took it, if one did and the rows after it can
    /// be written directly.
    #[inline]
    pub fn set_position(
        &mut self,
        entity: Entity,
        point: [f64; 3],
        last_tick: Tick,
        store: &mut Store,
    ) -> Result<MoverHint, WriteError> {
        let Some((slot, record)) = store.entities().find(entity) else { return Err(WriteError::Stale(entity)) };
        if record.is_copy() {
            return Err(WriteError::Ghost(entity));
        }
        if record.is_child() {
            return self.set_offset((entity, slot), point, last_tick, store).map(|()| MoverHint(None));
        }
        let (archetype, row) = (record.archetype(), record.mover_row());
        let checked = record.realm().ok_or(PositionError::Positionless).and_then(|realm| {
            let rules = &store.realms()[realm];
            rules.check(point).map(|()| (realm, rules.metric.confine(point)))
        });
        let (realm, point) = checked.map_err(|cause| store.position_error(Some(entity), archetype, cause))?;
        let row = row.or_else(|| self.set_off(entity, (slot, realm), point, last_tick, store));
        row.into_iter().for_each(|row| self.realms[realm].table_mut(archetype).set_position(row, point));
        if self.coasts.has_any(archetype) {
            self.coasts.note_write(entity);
            return Ok(MoverHint(None));
        }
        Ok(MoverHint(row.map(|row| (realm, archetype, row))))
    }

    /// For an entity with no row. Gives it one, unless it can go to `point` with no motion.
    #[inline(never)]
    fn set_off(
        &mut self,
        entity: Entity,
        (slot, realm): (Slot, RealmKey),
        point: [f64; 3],
        last_tick: Tick,
        store: &mut Store,
    ) -> Option<MoverRow> {
        if store.entities().standing(slot) == point {
            return None;
        }
        let is_static = store.rules().archetype(store.entities()[slot].archetype()).position == PositionKind::Static;
        if self.follows(realm, store) && !store.is_placed(slot) {
            match is_static {
                true => store.mark_placed(slot),
                false => return Some(self.adopt(entity, realm, last_tick, store)),
            }
        }
        store.stand(slot, point);
        None
    }

    /// Whether a realm is watched, now that something in it moves.
    fn follows(&mut self, realm: RealmKey, store: &Store) -> bool {
        if store.is_share() && !self.realms.contains_key(realm) {
            self.realms.insert(realm, RealmMovers::new(Tick(0), store));
        }
        self.realms.contains_key(realm)
    }

    /// After each write that finds a row, its table takes those that follow for as long as they are its own.
    #[inline]
    pub fn set_positions(
        &mut self,
        mut writes: impl Iterator<Item = (Entity, [f64; 3])>,
        last_tick: Tick,
        store: &mut Store,
    ) -> Vec<WriteError> {
        let mut errors = Vec::new();
        let mut next = writes.next();
        while let Some((entity, point)) = next {
            next = match self.set_position(entity, point, last_tick, store).map_err(|error| errors.push(error)) {
                Ok(MoverHint(Some((realm, archetype, row)))) => {
                    let (slot, hints) = (store.entities().slot(entity).index(), &mut self.row_hints);
                    reserve(hints, (slot + 1).saturating_sub(hints.len()));
                    hints.resize(hints.len().max(slot + 1), MoverRow::NONE);
                    hints[slot] = row;
                    self.realms[realm].table_mut(archetype).write_after(
                        row,
                        &store.realms()[realm].metric,
                        hints,
                        &mut writes,
                    )
                }
                Ok(MoverHint(None)) | Err(()) => writes.next(),
            };
        }
        errors
    }

    /// Starts a row for an entity that has been standing still.
    #[inline(never)]
    fn adopt(&mut self, entity: Entity, realm: RealmKey, last_tick: Tick, store: &mut Store) -> MoverRow {
        let (slot, movers, rules) = (store.entities().slot(entity), &mut self.realms[realm], &store.realms()[realm]);
        let (record, position) = (store.entities()[slot], store.entities().standing(slot));
        let archetype = store.rules().archetype(record.archetype());
        let told = movers.still.remove(&slot).unwrap_or_else(|| placement(slot, store));
        let fitter = || Fitter::new(record.archetype(), rules, store.rules(), store.is_share());
        let new = || Box::new(MoverTable::new(fitter(), archetype.written_every));
        let was_placed = record.was_placed() || movers.watched_since == last_tick;
        let table = movers.tables[usize::from(record.archetype())].get_or_insert_with(new);
        let handle = if record.is_child() { Entity::NONE } else { entity };
        let row = table.adopt((handle, slot), position, told, was_placed, last_tick, &rules.metric);
        store.set_mover_row(slot, row);
        row
    }

    /// Gives an entity's position back to the store, before it is teleported, changes realm or is despawned.
    pub fn release(&mut self, slot: Slot, store: &mut Store) {
        if self.coasts.has_any(store.entities()[slot].archetype()) {
            self.coasts.note_write(store.entities().handle(slot));
        }
        self.give_up_row(slot, store);
    }

    /// The same, for one whose position the game has not written.
    pub fn give_up_row(&mut self, slot: Slot, store: &mut Store) {
        let record = store.entities()[slot];
        if record.is_copy() {
            return self.halt(slot, store);
        }
        let Some(movers) = record.realm().and_then(|realm| self.realms.get_mut(realm)) else { return };
        match record.mover_row() {
            Some(row) => _ = movers.table_mut(record.archetype()).retire(row, store),
            None => _ = movers.still.remove(&slot),
        }
    }

    /// For a velocity that has been checked.
    pub fn set_velocity(&mut self, entity: Entity, velocity: [f64; 3]) {
        self.velocities.insert(entity, velocity);
    }

    /// Starts following a realm. Its entities go into the delta as they stand.
    pub fn watch(&mut self, realm: RealmKey, tick: Tick, store: &mut Store) {
        self.realms.insert(realm, RealmMovers::new(tick, store));
        store.set_watched(realm, true);
        let resident = |&slot: &Slot| {
            let (record, placement) = (&store.entities()[slot], self.place(slot, store));
            Resident { slot, row: record.field_row(), archetype: record.archetype(), placement }
        };
        let mut residents: Vec<_> = store.realms().residents(realm).iter().map(resident).collect();
        residents.sort_unstable_by_key(|resident| resident.slot);
        self.changes.watched.push((realm, residents));
    }

    pub fn unwatch(&mut self, realm: RealmKey, store: &mut Store) {
        let Some(movers) = self.realms.remove(realm) else { return };
        movers.tables.into_iter().flatten().for_each(|table| table.retire_all(store));
        store.set_watched(realm, false);
        self.changes.unwatched.push(realm);
    }

    /// Finds all that clients must be told of where entities went.
    pub fn detect(&mut self, tick: Tick, level: Level, pool: &ThreadPool, store: &mut Store) {
        self.note_placements(store);
        if store.is_mirror() {
            self.pass_courses_on(tick, store)
        } else {
            self.fit_rows(tick, level, pool, store)
        }
        for &realm in self.realms.keys() {
            for (&slot, &radius) in store.realms().wide(realm) {
                self.changes.wide.push(Wide { realm, slot, position: self.position(slot, store), radius });
            }
        }
        for index in 0..self.velocities.len() {
            let (&entity, &velocity) = self.velocities.get_index(index).expect("it is within the length");
            self.launch(entity, velocity, tick, store);
        }
    }

    fn fit_rows(&mut self, tick: Tick, level: Level, pool: &ThreadPool, store: &mut Store) {
        let mut chunks = 0;
        for (realm, table) in tables(&mut self.realms) {
            table.show_glides(tick, &store.realms()[realm].metric);
            chunks += table.chunk_count();
        }
        self.changes.runs.resize_with(chunks, Run::default);
        let chunks =
            tables(&mut self.realms).flat_map(|(realm, table)| table.chunks().map(move |chunk| (realm, chunk)));
        let realms = store.realms().all();
        pool.share(chunks.zip(&mut self.changes.runs), |((realm, chunk), run)| {
            run.realm = realm;
            chunk.detect(tick, &realms[realm].metric, level, run);
        });
        for RealmMovers { tables, still, .. } in self.realms.values_mut() {
            for table in tables.iter_mut().flatten() {
                table.hide_glides();
                table.retire_the_still(tick, store, still);
            }
        }
    }

    /// Where clients are to be told that an entity with no row stands.
    #[inline]
    fn place(&mut self, slot: Slot, store: &Store) -> Placement {
        if store.entities()[slot].is_copy() { self.place_copy(slot, store) } else { placement(slot, store) }
    }

    fn note_placements(&mut self, store: &mut Store) {
        self.placed.iter().for_each(|&slot| store.set_was_placed(slot, false));
        self.placed.recycle();
        for write in store.changes().writes.iter().filter(|write| write.is_placed && write.slot != Slot::NONE) {
            if write.realm.is_some_and(|realm| store.is_share() || self.realms.contains_key(realm)) {
                let placement = (!store.is_share()).then(|| self.place(write.slot, store));
                self.changes.placements.extend(placement);
                self.placed.extend(store.rules().archetype(write.archetype).is_moving().then_some(write.slot));
            }
        }
        self.placed.iter().for_each(|&slot| store.set_was_placed(slot, true));
    }

    /// Gives a mover the velocity that the game gave, in place of the one that its positions showed.
    fn launch(&mut self, entity: Entity, velocity: [f64; 3], tick: Tick, store: &mut Store) {
        let Some((slot, &record)) = store.entities().find(entity) else { return };
        let Some(realm) = record.realm().filter(|&realm| self.follows(realm, store)) else { return };
        let row = record.mover_row().unwrap_or_else(|| self.adopt(entity, realm, tick, store));
        let (table, metric) = (self.realms[realm].table_mut(record.archetype()), &store.realms()[realm].metric);
        let fine_per_tick = metric.confine(velocity).map(|it| it * metric.scale / f64::from(store.rules().tick_hz));
        let motion = table.launch(row, fine_per_tick, tick, metric);
        self.changes.launches.push(Launch { realm, slot, motion, age: 0 });
    }

    pub fn forget_changes(&mut self) {
        self.changes.clear();
        self.velocities.clear();
        self.copies.forget_news();
    }
}

fn tables(realms: &mut DenseMap<RealmKey, RealmMovers>) -> impl Iterator<Item = (RealmKey, &mut MoverTable)> {
    realms
        .iter_mut()
        .flat_map(|(realm, movers)| movers.tables.iter_mut().flatten().map(move |table| (realm, &mut **table)))
}

/// For a positioned entity with no row.
#[inline]
fn placement(slot: Slot, store: &Store) -> Placement {
    let (record, position) = (&store.entities()[slot], store.entities().standing(slot));
    let realm = &store.realms()[record.realm().expect("it is positioned")];
    let parent = record.is_child().then(|| store.attachments().parent(slot)).flatten();
    Placement {
        at: realm.metric.fine(position),
        point: lattice_point(position, realm.lattice(store.rules().archetype(record.archetype())), &realm.metric),
        parent: parent.map_or(Slot::NONE, |(parent, _)| parent),
    }
}
