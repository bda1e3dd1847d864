//! Keeping a node's copies as their workers say: a gateway's mirror, or a worker's ghosts.

use std::collections::BTreeMap;

use kenning_core::Entity;
use kenning_core::mesh::{Authority, CountKey, Dialect, Mirror, Recent, Slot, State};
use kenning_wire::codec::Decoded;
use smallvec::SmallVec;

use crate::message::Tally;
use crate::record::Record;

const CHUNK: usize = 32;
/// An entity that comes back from a gap or a handover more than this many steps away has teleported.
const STEPS_OF_A_GAP: f32 = 4.0;
/// How long a forgotten entity's epoch is remembered, against an earlier owner's tick that is late.
const SECONDS_OF_TOMBSTONES: u64 = 10;

/// Whose word some records are.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub worker: u16,
    pub dialect: Option<&'a Dialect>,
    /// The worker's snapshot that they build on.
    pub snapshot: u64,
    /// What a transit that they begin is marked with.
    pub stamp: Option<u64>,
    /// Whether they may be of realms that are not open here.
    pub has_other_realms: bool,
}

/// An entity that its source has handed over. It stays as it is until its new owner has had a say.
#[derive(Clone, Copy)]
pub(crate) struct Transit {
    pub to: u16,
    pub handover: Tally,
    pub stamp: Option<u64>,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    epoch: u64,
    /// Its worker's snapshot that last had it.
    snapshot: u64,
}

#[derive(Default)]
pub(crate) struct Provenance {
    /// By slot, for the copies.
    marks: Vec<Mark>,
    pub transits: BTreeMap<Entity, Transit>,
    forgets: Vec<(Entity, u64)>,
    tombstones: Recent<Entity, u64>,
}

impl Provenance {
    /// The worker that has an entity of which there is a copy here, unless it is on its way.
    pub fn owner(&self, entity: Entity, authority: &Authority) -> Option<u16> {
        authority.source_of(authority.slot(entity).filter(|_| !self.transits.contains_key(&entity))?)
    }

    /// What is forgotten stays until [`apply_forgets`](Self::apply_forgets).
    pub fn apply(
        &mut self,
        batches: &[Vec<u8>],
        origin: Origin<'_>,
        mirror: &mut Mirror<'_>,
        counts: &mut Vec<(CountKey, u32)>,
    ) -> Decoded<()> {
        let mut records = batches.iter().flat_map(|batch| Record::all(batch));
        let mut apply_all =
            || loop {
                let mut chunk = SmallVec::<[Record<'_>; CHUNK]>::new();
                records.by_ref().take(CHUNK).try_for_each(|record| record.map(|it| chunk.push(it)))?;
                mirror.prefetch(chunk.iter().filter_map(|it| {
                    if let Record::Update(entity, update) = it { Some((*entity, update)) } else { None }
                }));
                chunk.iter().try_for_each(|record| self.apply_one(record, origin, mirror, counts))?;
                if chunk.len() < CHUNK {
                    return Ok(());
                }
            };
        let outcome = apply_all();
        mirror.link_families();
        outcome
    }

    #[inline]
    fn apply_one(
        &mut self,
        record: &Record<'_>,
        origin: Origin<'_>,
        mirror: &mut Mirror<'_>,
        counts: &mut Vec<(CountKey, u32)>,
    ) -> Decoded<()> {
        let authority = mirror.authority();
        let theirs = |entity| authority.slot(entity).filter(|&slot| authority.source_of(slot) == Some(origin.worker));
        let current = |entity, epoch| theirs(entity).filter(|slot| self.marks[slot.index()].epoch == epoch);
        match *record {
            Record::Update(entity, ref update) => {
                theirs(entity).map_or(Ok(()), |slot| mirror.amend(slot, update, origin.dialect))?;
            }
            Record::State { ref state, epoch } => self.restate(state, epoch, origin, mirror)?,
            Record::Forget { entity, epoch } => self.forgets.extend(current(entity, epoch).map(|_| (entity, epoch))),
            Record::Handed { entity, epoch, to, to_epoch, number } => {
                if let Some(slot) = current(entity, epoch) {
                    mirror.halt(slot);
                    let handover = Tally { epoch: to_epoch, count: number };
                    self.transits.insert(entity, Transit { to, handover, stamp: origin.stamp });
                }
            }
            Record::Count { key, count } => {
                counts.extend(origin.dialect.map_or(Some(key), |it| key.translated(it)).map(|key| (key, count)));
            }
        }
        Ok(())
    }

    fn restate(&mut self, state: &State<'_>, epoch: u64, origin: Origin<'_>, mirror: &mut Mirror<'_>) -> Decoded<()> {
        let (entity, authority) = (state.facts.entity, mirror.authority());
        let slot = authority.slot(entity);
        let known = match slot {
            Some(slot) if authority.source_of(slot).is_none() => return Ok(()),
            Some(slot) => Some(self.marks[slot.index()].epoch),
            None => self.tombstones.get(entity),
        };
        if known > Some(epoch) {
            return Ok(());
        }
        if origin.has_other_realms && state.facts.place.is_some_and(|it| authority.spaces().realm(it.space).is_none()) {
            self.drop_entity(entity, mirror);
            return Ok(());
        }
        let is_teleport = state.is_teleport || slot.is_some_and(|slot| mirror.has_jumped(slot, state, STEPS_OF_A_GAP));
        let restated = mirror.restate(&State { is_teleport, ..*state }, origin.worker, origin.dialect);
        self.transits.remove(&entity);
        if let Some(slot) = restated.inspect_err(|_| self.drop_entity(entity, mirror))? {
            self.mark(slot, epoch, origin.snapshot);
        }
        Ok(())
    }

    /// For each entity that becomes a copy.
    pub fn mark(&mut self, slot: Slot, epoch: u64, snapshot: u64) {
        self.marks.resize(self.marks.len().max(slot.index() + 1), Mark::default());
        self.marks[slot.index()] = Mark { epoch, snapshot };
    }

    pub fn apply_forgets(&mut self, tick: u64, tick_hz: u64, mirror: &mut Mirror<'_>) {
        while let Some((entity, epoch)) = self.forgets.pop() {
            if mirror
                .authority()
                .slot(entity)
                .is_some_and(|slot| self.marks.get(slot.index()).is_some_and(|it| it.epoch == epoch))
            {
                self.drop_entity(entity, mirror);
                (epoch > 0).then(|| self.tombstones.insert(entity, epoch, tick + SECONDS_OF_TOMBSTONES * tick_hz));
            }
        }
        self.tombstones.expire(tick);
    }

    /// It does nothing to one that is no copy.
    pub fn drop_entity(&mut self, entity: Entity, mirror: &mut Mirror<'_>) {
        self.transits.remove(&entity);
        let slot = mirror.authority().slot(entity).filter(|&slot| mirror.authority().source_of(slot).is_some());
        slot.into_iter().for_each(|slot| mirror.forget(slot));
    }

    /// Drops all that is here on a worker's word, apart from what `is_kept`, given the snapshot that last had it.
    pub fn sweep(&mut self, worker: u16, mirror: &mut Mirror<'_>, is_kept: impl Fn(u64, Option<&Transit>) -> bool) {
        for slot in mirror.copies_from(worker) {
            let entity = mirror.authority().handle(slot);
            if !is_kept(self.marks[slot.index()].snapshot, self.transits.get(&entity)) {
                self.drop_entity(entity, mirror);
            }
        }
    }
}
