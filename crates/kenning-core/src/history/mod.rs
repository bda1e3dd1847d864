//! The recent past of the archetypes that ask for it: their positions and smooth fields, as clients draw them.
//!
//! Only changes are kept, so a still entity costs a tick nothing. Invariant: `rows` has exactly the entities with a track,
//! which are those of the realms whose changes are journalled.

mod index;
mod legs;
mod segment;
mod table;

use foldhash::HashMap;
use kenning_wire::blend;
use kenning_wire::value::Value;
use serde::{Deserialize, Serialize};

use crate::base::geometry::Metric;
use crate::base::{Entity, FieldRow, RealmKey, Slot, Tick};
use crate::delta::LifeChange;
use crate::motion::{Movers, TeleportTest};
use crate::schema::rules::Rules;
use crate::store::Store;
use legs::{Leg, Log};
pub use segment::Hit;
pub(crate) use segment::Segment;
use table::{Recording, Step, Table, Track};

/// An entity's history, on its way to another worker. It has a chain for each value, with ticks that count from the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Past(Vec<Vec<Leg>>);

/// A past tick, as one client drew it.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub tick: f64,
    /// By worker, how many ticks later than the client's gateway we took in what that one sent.
    pub lags: &'a [f64],
    pub movers: &'a Movers,
}

impl Moment<'_> {
    #[inline]
    fn for_track(&self, track: &Track) -> f64 {
        let lag = || self.lags.get(usize::from(self.movers.source_of(track.slot))).copied().unwrap_or(0.0);
        if self.tick > track.ghost_since { self.tick + lag() } else { self.tick }
    }
}

impl Past {
    /// Leaves out the fields', for a worker that has other fields.
    pub(crate) fn keep_only_position(&mut self) {
        self.0.truncate(1);
    }
}

pub(crate) struct History {
    /// By archetype, for those that are rewound.
    tables: Vec<Option<Table>>,
    rows: HashMap<Slot, (u16, FieldRow)>,
    log: Log,
    /// What has been handed over since the last tick.
    inherited: Vec<(Entity, Past)>,
    /// In ticks, rounded up.
    window: u64,
}

impl History {
    /// `None` if no archetype asks for one.
    pub fn new(rules: &Rules) -> Option<Box<Self>> {
        let tables: Vec<_> = rules.archetypes.iter().map(|it| it.is_rewound.then(|| Table::new(it))).collect();
        let ((rows, log, inherited), window) =
            (Default::default(), rules.ticks_in(rules.limits.rewind_ms).ceil() as u64);
        tables.iter().any(Option::is_some).then(|| Self { tables, rows, log, inherited, window }.into())
    }

    /// Takes in a tick's changes, once they have all been found.
    pub fn record(&mut self, tick: Tick, store: &Store, movers: &Movers) {
        self.log.begin_tick(self.window as usize + 1);
        self.recording(tick, |history, recording| {
            history.follow_lives(store, movers, recording);
            history.follow_positions(store, movers, recording);
            history.follow_fields(store, recording);
        });
    }

    fn recording(&mut self, tick: Tick, record: impl FnOnce(&mut Self, &mut Recording<'_>)) {
        let (mut log, oldest) = (std::mem::take(&mut self.log), tick.0 as f64 - self.window as f64);
        record(self, &mut Recording { log: &mut log, tick, oldest });
        self.log = log;
    }

    fn follow_fields(&mut self, store: &Store, recording: &mut Recording<'_>) {
        for write in store.changes().writes.iter().filter(|write| write.fields != 0 && write.slot != Slot::NONE) {
            if let Some(table) = &mut self.tables[usize::from(write.archetype)]
                && table.track(write.row).is_some()
                && !write.is_new
            {
                table.swing(write.row, write.fields, store.fields(&store.entities()[write.slot]), recording);
            }
        }
    }

    fn follow_lives(&mut self, store: &Store, movers: &Movers, recording: &mut Recording<'_>) {
        for &realm in &movers.changes().unwatched {
            let slots = self.tables.iter_mut().flatten().flat_map(|table| table.remove_realm(realm));
            slots.for_each(|slot| _ = self.rows.remove(&slot));
        }
        for change in store.changes().lives.iter() {
            if let &LifeChange::Left { slot, .. } = change {
                self.forget(slot);
            }
        }
        let residents = movers.changes().watched.iter().flat_map(|(_, residents)| residents).map(|it| it.slot);
        let arrivals = store.changes().writes.iter().filter(|it| it.is_new && it.slot != Slot::NONE).map(|it| it.slot);
        residents.chain(arrivals).for_each(|slot| self.enrol(slot, &[], store, movers, recording));
        for (entity, Past(chains)) in std::mem::take(&mut self.inherited) {
            let slot = store.entities().find(entity).map(|(slot, _)| slot).filter(|&slot| !store.is_teleported(slot));
            slot.into_iter().for_each(|slot| self.enrol(slot, &chains, store, movers, recording));
        }
    }

    fn enrol(&mut self, slot: Slot, past: &[Vec<Leg>], store: &Store, movers: &Movers, recording: &mut Recording<'_>) {
        let record = &store.entities()[slot];
        let (archetype, row) = (record.archetype(), record.field_row());
        let is_kept = self.tables[usize::from(archetype)].is_some() && store.journals_lives(record.realm());
        let Some(realm) = record.realm().filter(|_| is_kept) else { return };
        self.forget(slot);
        self.rows.insert(slot, (archetype, row));
        let ghost_since = if record.is_copy() { f64::NEG_INFINITY } else { f64::INFINITY };
        let track = Track { entity: store.entities().handle(slot), slot, realm, until: f64::INFINITY, ghost_since };
        let present = (movers.position(slot, store), store.fields(record), &store.realms()[realm].metric);
        self.tables[usize::from(archetype)].iter_mut().for_each(|it| it.insert((row, track), present, past, recording));
    }

    fn forget(&mut self, slot: Slot) {
        if let Some((archetype, row)) = self.rows.remove(&slot) {
            self.tables[usize::from(archetype)].iter_mut().for_each(|table| table.remove(row));
        }
    }

    /// The journal has teleports, and the movers' rows and the copies have the rest.
    fn follow_positions(&mut self, store: &Store, movers: &Movers, recording: &mut Recording<'_>) {
        let (rules, is_coasting) = (store.rules(), |entity| movers.coasting_velocity(entity).is_some());
        let step = |archetype, realm: RealmKey, is_placed: bool| {
            let (archetype, metric) = (rules.archetype(archetype), &store.realms()[realm].metric);
            let test = || TeleportTest::in_metres(archetype, rules.tick_hz, metric.cell_side);
            Step { metric, teleports: (!is_placed && archetype.is_moving()).then(test) }
        };
        let carried = |realm: RealmKey, is_teleport: bool| {
            let metric = &store.realms()[realm].metric;
            Step { metric, teleports: (!is_teleport).then(|| TeleportTest::of_children(metric.cell_side)) }
        };
        for (slot, realm, position) in movers.tracked_children(store) {
            let record = &store.entities()[slot];
            if let Some(table) = &mut self.tables[usize::from(record.archetype())] {
                let step = carried(realm, store.attachments().line(slot).any(|it| store.is_teleported(it)));
                table.go(realm, step, std::iter::once((record.field_row(), position)), |_| false, recording);
            }
        }
        for write in store.changes().writes.iter().filter(|write| write.is_placed && write.slot != Slot::NONE) {
            if let Some(table) = &mut self.tables[usize::from(write.archetype)]
                && let Some(&Track { realm, .. }) = table.track(write.row)
            {
                let position = std::iter::once((write.row, movers.position(write.slot, store)));
                let step = if write.is_smooth { carried(realm, false) } else { step(write.archetype, realm, true) };
                table.go(realm, step, position, is_coasting, recording);
            }
        }
        for (slot, realm) in movers.travelling_copies(store) {
            let record = &store.entities()[slot];
            if let Some(table) =
                self.tables[usize::from(record.archetype())].as_mut().filter(|_| self.rows.contains_key(&slot))
            {
                // Its worker has told its teleports from its steps, and made those as even as clients draw them.
                let position = std::iter::once((record.field_row(), movers.position(slot, store)));
                table.go(realm, step(record.archetype(), realm, false), position, |_| true, recording);
            }
        }
        for (archetype, table) in (0..).zip(&mut self.tables).filter_map(|(it, table)| Some((it, table.as_mut()?))) {
            for (realm, positions) in movers.positions_of(archetype) {
                let positions = positions.map(|(slot, position)| (store.entities()[slot].field_row(), position));
                table.go(realm, step(archetype, realm, false), positions, is_coasting, recording);
            }
        }
    }

    /// The table and row of a live entity that has had a track since the last tick.
    fn locate(&self, entity: Entity, store: &Store) -> Option<(&Table, FieldRow)> {
        let record = store.entities().get(entity)?;
        let (table, row) = (self.tables[usize::from(record.archetype())].as_ref()?, record.field_row());
        table.track(row).filter(|it| it.entity == entity && Some(it.realm) == record.realm()).map(|_| (table, row))
    }

    pub fn position(&self, entity: Entity, realm: RealmKey, moment: Moment<'_>, store: &Store) -> Option<[f64; 3]> {
        let (table, row) = self.locate(entity, store)?;
        table.at(row, None, realm, moment, &self.log).map(|[x, y, z, _]| [x, y, z])
    }

    pub fn value(
        &self,
        entity: Entity,
        field: &str,
        realm: RealmKey,
        moment: Moment<'_>,
        store: &Store,
    ) -> Option<Value> {
        let (table, row) = self.locate(entity, store)?;
        let archetype = store.rules().archetype(store.entities().get(entity)?.archetype());
        let field = archetype.field_named(field)?;
        Some(blend::to_value(
            table.at(row, Some(field), realm, moment, &self.log)?,
            &archetype.fields[field].field_type,
        ))
    }

    /// By rising distance.
    pub fn find(&self, segment: &Segment, radius: f64, realm: (RealmKey, &Metric), moment: Moment<'_>) -> Vec<Hit> {
        let mut hits = Vec::new();
        self.tables.iter().flatten().for_each(|it| it.find((segment, radius), realm, (moment, &self.log), &mut hits));
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.entity.cmp(&b.entity)));
        hits.dedup_by_key(|hit| hit.entity);
        hits
    }

    /// Ends the track of an entity that another worker has from `last_tick` on, and gives what that will need.
    pub fn bequeath(&mut self, slot: Slot, last_tick: Tick) -> Past {
        let found = self.rows.get(&slot).and_then(|&(it, row)| Some((self.tables[usize::from(it)].as_mut()?, row)));
        let Some((table, row)) = found else { return Past::default() };
        let end = last_tick.0 as f64;
        table.track_mut(row).into_iter().for_each(|track| (track.until, track.ghost_since) = (end, end));
        let mut chains: Vec<Vec<_>> = table.legs(row).iter().map(|it| self.log.chain(it).copied().collect()).collect();
        chains.iter_mut().for_each(|chain| chain.reverse());
        chains.iter_mut().flatten().for_each(|leg| leg.start -= last_tick.0 as f64);
        Past(chains)
    }

    /// Has a track that was bequeathed go on, now that its new worker sends it as a ghost.
    pub fn revive(&mut self, slot: Slot) {
        let track = self.rows.get(&slot).and_then(|&(it, row)| self.tables[usize::from(it)].as_mut()?.track_mut(row));
        track.into_iter().for_each(|track| track.until = f64::INFINITY);
    }

    /// For an entity that has just been adopted. The two workers' last ticks are taken to be the same moment.
    pub fn inherit(&mut self, entity: Entity, Past(mut chains): Past, last_tick: Tick, store: &Store, movers: &Movers) {
        let Some((slot, _)) = store.entities().find(entity) else { return };
        chains.iter_mut().flatten().for_each(|leg| leg.start = leg.start.min(0.0) + last_tick.0 as f64);
        // The game may look at it before the tick, which then enrols it again in its turn.
        self.recording(last_tick + 1, |history, recording| history.enrol(slot, &chains, store, movers, recording));
        self.inherited.push((entity, Past(chains)));
    }
}
