//! Keeping the mirror's entities and counts as the workers say.

use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;

use foldhash::HashMap;
use kenning_core::Entity;
use kenning_core::mesh::{CountKey, Facts, Recipients, RelayedEvent};
use kenning_wire::codec::{Decoded, require};
use smallvec::SmallVec;

use super::Gateway;
use crate::message::Tally;
use crate::record::Record;

const CHUNK: usize = 32;
/// An entity that comes back from a gap or a handover more than this many steps away has teleported.
const STEPS_OF_A_GAP: f32 = 4.0;
/// How long a forgotten entity's epoch is remembered, against an earlier owner's tick that is late.
const SECONDS_OF_TOMBSTONES: u64 = 10;

/// Whose word an entity is here on.
#[derive(Clone, Copy)]
struct Source {
    worker: u16,
    epoch: u64,
    /// The worker's snapshot that last had it.
    snapshot: u64,
}

/// An entity that its source has handed over. It stays as it is until its new owner has had a say.
#[derive(Clone, Copy)]
struct Transit {
    to: u16,
    handover: Tally,
    /// The subscription under which we were told.
    subscription: Option<u64>,
}

/// On whose word each thing is in the mirror.
#[derive(Default)]
pub(super) struct Provenance {
    sources: HashMap<Entity, Source>,
    transits: BTreeMap<Entity, Transit>,
    forgets: Vec<(Entity, u64)>,
    tombstones: HashMap<Entity, u64>,
    /// Each with its epoch, and the tick of its writing.
    tombstones_by_age: VecDeque<(Entity, u64, u64)>,
    /// By worker, with the snapshot that last had each.
    counts: BTreeMap<(u16, CountKey), (u32, u64)>,
}

impl Provenance {
    /// The worker that has an entity, unless it is on its way.
    pub fn owner(&self, entity: Entity) -> Option<u16> {
        Some(self.sources.get(&entity).filter(|_| !self.transits.contains_key(&entity))?.worker)
    }
}

impl Gateway {
    pub(super) fn apply_records(&mut self, worker: u16, batches: &[Vec<u8>]) -> Decoded<()> {
        let outcome = self.apply_batches(worker, batches);
        self.engine.mirror().link_families();
        outcome
    }

    fn apply_batches(&mut self, worker: u16, batches: &[Vec<u8>]) -> Decoded<()> {
        let mut chunk = SmallVec::<[Record<'_>; CHUNK]>::new();
        for batch in batches {
            for record in Record::all(batch) {
                chunk.push(record?);
                if chunk.len() == CHUNK {
                    self.apply_chunk(worker, &chunk)?;
                    chunk.clear();
                }
            }
        }
        self.apply_chunk(worker, &chunk)
    }

    fn apply_chunk(&mut self, worker: u16, records: &[Record<'_>]) -> Decoded<()> {
        let feed = &self.feeds[usize::from(worker)];
        let (snapshot, subscription) = (feed.snapshot, feed.subscription);
        let updated = records.iter().filter_map(|record| match *record {
            Record::Update { entity, .. } => Some(entity),
            _ => None,
        });
        // Looking them all up first lets the cache misses overlap.
        black_box(updated.clone().filter(|entity| self.provenance.sources.contains_key(entity)).count());
        self.engine.mirror().prefetch(updated);
        for record in records {
            let sources = &self.provenance.sources;
            let is_theirs =
                |entity, epoch| sources.get(&entity).is_some_and(|it| (it.worker, it.epoch) == (worker, epoch));
            let is_source = |entity| sources.get(&entity).is_some_and(|it| it.worker == worker);
            match *record {
                Record::Update { entity, point, is_teleport, changed, fields } if is_source(entity) => {
                    self.engine.mirror().amend(entity, point, is_teleport, changed, fields)?;
                }
                Record::Velocity { entity, velocity } if is_source(entity) => {
                    self.engine.mirror().amend_velocity(entity, velocity);
                }
                Record::State { facts, epoch, is_teleport, fields } => {
                    self.restate(facts, fields, is_teleport, Source { worker, epoch, snapshot })?;
                }
                Record::Forget { entity, epoch } if is_theirs(entity, epoch) => {
                    self.provenance.forgets.push((entity, epoch))
                }
                Record::Handed { entity, epoch, to, to_epoch, number } if is_theirs(entity, epoch) => {
                    require(usize::from(to) < self.feeds.len(), "an entity is handed to no worker")?;
                    let handover = Tally { epoch: to_epoch, count: number };
                    self.provenance.transits.insert(entity, Transit { to, handover, subscription });
                }
                Record::Count { key, count } => self.set_count(worker, key, count, snapshot),
                Record::Update { .. } | Record::Velocity { .. } | Record::Forget { .. } | Record::Handed { .. } => {}
            }
        }
        Ok(())
    }

    fn restate(&mut self, facts: Facts, fields: &[u8], is_teleport: bool, source: Source) -> Decoded<()> {
        let (entity, provenance) = (facts.entity, &mut self.provenance);
        let known = provenance.sources.get(&entity).map(|known| known.epoch);
        if known.or_else(|| provenance.tombstones.get(&entity).copied()) > Some(source.epoch) {
            return Ok(());
        }
        let has_jumped = self.engine.mirror().has_jumped(facts, STEPS_OF_A_GAP);
        // Noted first, so that whatever a malformed record leaves behind is swept away.
        provenance.sources.insert(entity, source);
        provenance.transits.remove(&entity);
        self.engine.mirror().restate(facts, fields, is_teleport || has_jumped).inspect_err(|_| self.drop_entity(entity))
    }

    pub(super) fn emit(&mut self, worker: u16, recipients: Recipients, event: &RelayedEvent) -> Decoded<()> {
        // A worker keeps an old copy of what it has handed over.
        let is_anothers = |entity| self.provenance.owner(entity).is_some_and(|owner| owner != worker);
        self.engine.mirror().emit(recipients, event, is_anothers)
    }

    pub(super) fn apply_forgets(&mut self) {
        let tick = self.engine.server().last_tick();
        for (entity, epoch) in std::mem::take(&mut self.provenance.forgets) {
            if self.provenance.sources.get(&entity).is_some_and(|source| source.epoch == epoch) {
                self.drop_entity(entity);
                if epoch > 0 {
                    self.provenance.tombstones.insert(entity, epoch);
                    self.provenance.tombstones_by_age.push_back((entity, epoch, tick));
                }
            }
        }
        let (oldest, provenance) = (tick.saturating_sub(SECONDS_OF_TOMBSTONES * self.tick_hz()), &mut self.provenance);
        while let Some((entity, epoch, _)) =
            provenance.tombstones_by_age.pop_front_if(|&mut (.., since)| since < oldest)
        {
            if provenance.tombstones.get(&entity) == Some(&epoch) {
                provenance.tombstones.remove(&entity);
            }
        }
    }

    fn drop_entity(&mut self, entity: Entity) {
        self.provenance.sources.remove(&entity);
        self.provenance.transits.remove(&entity);
        self.engine.mirror().forget(entity);
    }

    fn set_count(&mut self, worker: u16, key: CountKey, count: u32, snapshot: u64) {
        let counts = &mut self.provenance.counts;
        let old =
            if count == 0 { counts.remove(&(worker, key)) } else { counts.insert((worker, key), (count, snapshot)) };
        match count.wrapping_sub(old.map_or(0, |(old, _)| old)) {
            0 => {}
            change => self.engine.add_count(key, change as i32),
        }
    }

    /// The engine drops a realm's counts when it closes.
    pub(super) fn forget_counts_in(&mut self, space: u64) {
        self.provenance.counts.retain(|(_, key), _| key.space != space);
    }

    pub(super) fn drop_entities_of(&mut self, worker: u16) {
        self.sweep(worker, None);
    }

    /// Drops all that is here on a worker's word, apart from what one snapshot had.
    fn sweep(&mut self, worker: u16, kept: Option<u64>) {
        let is_swept = |source: &Source| source.worker == worker && Some(source.snapshot) != kept;
        let mut entities: Vec<_> =
            self.provenance.sources.iter().filter(|(_, it)| is_swept(it)).map(|(&it, _)| it).collect();
        entities.sort_unstable();
        entities.into_iter().for_each(|entity| self.drop_entity(entity));
        let counts =
            self.provenance.counts.iter().filter(|((theirs, _), (_, at))| *theirs == worker && Some(*at) != kept);
        for key in counts.map(|(&(_, key), _)| key).collect::<Vec<_>>() {
            self.set_count(worker, key, 0, 0);
        }
    }

    /// Whether the worker that some handovers went to has published them, or never will.
    pub(super) fn is_adopted(&self, from: usize, to: usize, sent: Tally) -> bool {
        let (sender, receiver) = (&self.feeds[from], &self.feeds[to]);
        let has_them = |adopted: &Tally| adopted.epoch == sender.epoch && adopted.count >= sent.count;
        sent.count == 0
            || receiver.is_gone
            || receiver.epoch > sent.epoch
            || (receiver.epoch == sent.epoch && receiver.adopted.get(from).is_some_and(has_them))
    }

    /// Drops the entities that no worker has any more. An entity in transit is in no snapshot, so that waits until
    /// every snapshot has come, and all that was in transit then has been adopted.
    pub(super) fn settle_handovers(&mut self) {
        let is_accounted_for = |(from, feed): (usize, &super::Feed)| {
            let are_adopted = |sent: &[Tally]| (0..).zip(sent).all(|(to, &sent)| self.is_adopted(from, to, sent));
            !feed.is_stale
                || feed.is_silent
                || feed.cleared.is_some()
                || feed.debts.front().is_some_and(|(_, sent)| are_adopted(sent))
        };
        if !self.feeds.iter().enumerate().all(is_accounted_for) {
            return;
        }
        for worker in 0..self.feeds.len() {
            let feed = &mut self.feeds[worker];
            if feed.is_stale && feed.subscription.is_some() && !feed.is_silent {
                let snapshot = Some(feed.snapshot);
                (feed.is_stale, self.subscriptions.has_gained_ground) = (false, true);
                self.sweep(worker as u16, snapshot);
            }
        }
        let is_unwanted = |(entity, transit): &(&Entity, &Transit)| {
            let (from, receiver) =
                (self.provenance.sources[*entity].worker.into(), &self.feeds[usize::from(transit.to)]);
            let is_in_step = receiver.is_healthy() && receiver.subscription >= transit.subscription;
            (is_in_step || receiver.is_gone) && self.is_adopted(from, transit.to.into(), transit.handover)
        };
        for entity in self.provenance.transits.iter().filter(is_unwanted).map(|(&entity, _)| entity).collect::<Vec<_>>()
        {
            self.drop_entity(entity);
        }
    }
}
