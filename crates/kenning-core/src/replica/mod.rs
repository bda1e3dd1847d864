//! What clients can be told of the world: network ids, the log of changes, and the indexes that find them. It follows
//! an authority's tick deltas, and all sessions read it.
//!
//! Invariant: `ids[slot]` is the id of the entity that had that slot at the last tick, if it has a replica. For an
//! entity of a realm with no zone it means nothing.

mod buckets;
mod encode;
mod families;
mod grid;
mod history;
mod log;
mod marks;
mod pool;
mod positionless;
mod readers;
mod readiness;
mod regions;
mod replicas;
mod sorted;
mod sorter;
mod stripe;
mod tiles;
mod versions;
mod world;
mod zone;

use crate::base::memory::{AHEAD, prefetch_from, reserve};
use crate::base::simd::Level;
use crate::base::{DenseMap, GroupKey, NetId, RealmKey, Slot, ThreadPool, Tick};
use crate::delta::{Disclosure, GroupEntry, GroupRole, LifeChange, Source, TickDelta, Write};
use crate::schema::rules::{RealmRules, Rules};
pub(crate) use encode::{ChangedFields, Encoder, RecordFormat};
pub(crate) use grid::{Grid, PATCH_BITS, place_shift};
pub(crate) use history::{History, NetChange};
use log::flag;
pub(crate) use marks::Presence;
pub(crate) use pool::{Block, CLASS_BITS, Member, PLACE_BITS};
pub(crate) use positionless::Positionless;
pub(crate) use readers::Reading;
pub(crate) use readiness::Readiness;
pub(crate) use regions::{GroupExtent, Regions};
pub(crate) use replicas::{Life, Replica, Replicas};
pub(crate) use sorted::{COPY_WIDTH, Records, SortedChanges, SortedLog, is_near};
pub(crate) use tiles::{Counts, Tiles};
use versions::Versions;
pub(crate) use world::World;
pub(crate) use zone::{WideReplica, Zone};

/// The replication state of every realm that has any, and of positionless entities.
pub(crate) struct Zones {
    zones: DenseMap<RealmKey, Zone>,
    /// By slot.
    ids: Vec<NetId>,
    positionless: Positionless,
    regions: Regions,
    versions: Versions,
    has_families: bool,
    /// Only where the authority is a mirror, which may lack part of the world.
    readiness: Option<Box<Readiness>>,
}

impl Zones {
    pub fn new(rules: &Rules, is_mirrored: bool) -> Self {
        let (zones, ids, regions) = Default::default();
        let readiness = is_mirrored.then(Box::default);
        let (positionless, versions) = (Positionless::new(rules), Versions::new(rules.log_ticks));
        Self { zones, ids, positionless, regions, versions, has_families: false, readiness }
    }

    pub fn replica_count(&self) -> usize {
        self.zones.values().map(|zone| zone.replicas.len()).sum::<usize>() + self.positionless.replicas().len()
    }

    pub fn is_mirrored(&self) -> bool {
        self.readiness.is_some()
    }

    pub fn readiness_mut(&mut self) -> Option<&mut Readiness> {
        self.readiness.as_deref_mut()
    }

    /// Notes what a session will read of a realm's changes.
    #[inline]
    pub fn expect_reader(&mut self, realm: RealmKey, reading: Reading) {
        self.zones.get_mut(realm).into_iter().for_each(|zone| zone.sorted.expect_reader(reading));
    }

    /// Notes that one more session holds a group, or one fewer.
    pub fn change_need(&mut self, group: GroupKey, is_held: bool, rules: &Rules) {
        self.readiness.iter_mut().for_each(|readiness| readiness.note_need(group, is_held));
        if rules.sets[usize::from(group.set)].has_positionless_members {
            self.positionless.change_need(group, is_held);
        }
    }

    /// Logs what changes an index, hands the rest of a tick to the stripes, and forgets what happened up to tick `floor`.
    pub fn apply(&mut self, delta: &TickDelta<'_>, floor: Tick) {
        let (tick, source) = (delta.tick, delta.source);
        delta.entities.lives.iter().for_each(|&change| self.follow_life(change, source.rules));
        delta.entities.group_entries.iter().for_each(|entry| self.follow_group_entry(entry));
        self.follow_realms(delta);
        if source.rules.has_containers {
            self.versions.follow(delta.entities, tick, floor);
        }
        self.positionless.begin_tick(tick, floor, source.rules);
        self.zones.values_mut().for_each(|zone| zone.begin_tick(tick, floor, source.rules));

        delta.entities.disclosures.iter().for_each(|disclosure| self.disclose(disclosure.clone(), source));
        self.log_writes(delta);
        self.positionless.follow_needs(&mut self.ids, source);
        self.log_motion(delta);
    }

    /// Logs and encodes the tick's changes, and sorts them by key and by place.
    pub fn index(&mut self, delta: &TickDelta<'_>, level: Level, pool: &ThreadPool) {
        let encoder = &Encoder::new(delta.source, &self.versions, delta.tick);
        self.positionless.sort_changes(delta.source.rules);
        // What one thread encodes need not be joined up.
        let stripes = if pool.threads() == 1 { usize::MAX } else { 1 };
        pool.share(self.zones.values_mut().flat_map(|zone| zone.encoding_jobs(stripes, encoder)), |job| job.run(level));
        self.has_families = false;
        for zone in self.zones.values_mut().filter(|zone| zone.replicas.has_families()) {
            zone.encode_children(encoder);
            self.has_families = true;
        }
        pool.share(self.zones.values_mut().flat_map(Zone::sorting_jobs), |job| job.run(delta.source.rules));
        self.readiness.iter_mut().for_each(|readiness| readiness.end_tick(delta.tick));
    }

    /// A mirror has only part of a realm, so its counts come from the workers. It has the whole of one with fog.
    fn counts_tiles(&self, realm: &RealmRules) -> bool {
        !self.is_mirrored() || realm.fog.is_some()
    }

    /// Between ticks, for rules that guard more fields.
    pub fn guard_more(&mut self, rules: &Rules) {
        self.zones.values_mut().for_each(|zone| zone.replicas.guard_more(rules));
        self.positionless.replicas_mut().guard_more(rules);
    }

    fn set_id(ids: &mut Vec<NetId>, slot: Slot, id: NetId) {
        if let more @ 1.. = (slot.index() + 1).saturating_sub(ids.len()) {
            reserve(ids, more);
            ids.resize(slot.index() + 1, NetId::NONE);
        }
        ids[slot.index()] = id;
    }

    fn follow_life(&mut self, change: LifeChange, rules: &Rules) {
        match change {
            LifeChange::Arrived { slot, realm: None, .. } => Self::set_id(&mut self.ids, slot, NetId::NONE),
            LifeChange::Arrived { slot, realm: Some(realm), archetype, row } => {
                let id = self.zones[realm].replicas.allocate(slot, row, archetype, rules);
                Self::set_id(&mut self.ids, slot, id);
            }
            LifeChange::Left { slot, realm: None, .. } => self.positionless.doom(self.ids[slot.index()]),
            LifeChange::Left { slot, realm: Some(realm), .. } => {
                self.zones[realm].replicas.doom(self.ids[slot.index()])
            }
        }
    }

    fn follow_group_entry(&mut self, &GroupEntry { slot, group, is_listed, role }: &GroupEntry) {
        match role {
            GroupRole::Member => self.positionless.set_entry(group, slot, is_listed),
            GroupRole::Region { realm, visibility, extent } => {
                self.regions.set_entry(
                    (realm, group.set),
                    GroupExtent { slot, key: group.key, visibility, extent },
                    is_listed,
                );
            }
        }
    }

    fn follow_realms(&mut self, delta: &TickDelta<'_>) {
        for &realm in &delta.motion.unwatched {
            self.zones.remove(realm);
        }
        for change in delta.entities.realms.iter().filter(|change| change.opened.is_none()) {
            self.regions.forget_realm(change.realm, delta.source.rules.sets.len());
            self.readiness.iter_mut().for_each(|readiness| readiness.forget_realm(change.realm));
        }
        for (realm, residents) in &delta.motion.watched {
            let mut zone = Zone::new(*realm, self.counts_tiles(&delta.source.realms[*realm]), delta.tick, delta.source);
            zone.add_residents(residents, &mut self.ids, delta.source);
            self.zones.insert(*realm, zone);
        }
    }

    fn disclose(&mut self, Disclosure { referrer, field, witnesses }: Disclosure, source: Source<'_>) {
        let Some(found) = source.lookups.find(referrer) else { return };
        let replicas = match found.realm {
            Some(realm) => self.zones.get_mut(realm).map(|zone| &mut zone.replicas),
            None => Some(self.positionless.replicas_mut()),
        };
        if let Some((replicas, id)) = replicas.zip(self.ids.get(found.slot.index()).and_then(|id| id.some()))
            && replicas.get(id).life == Life::Alive
            && source.rules.archetype(found.archetype).updated_fields() >> field & 1 != 0
        {
            replicas.disclose(id, 1 << field, witnesses);
        }
    }

    fn log_writes(&mut self, delta: &TickDelta<'_>) {
        let (mut placements, writes) = (delta.motion.placements.iter(), &delta.entities.writes[..]);
        for (index, write) in writes.iter().enumerate() {
            writes.get(index + 2 * AHEAD).into_iter().for_each(|far| prefetch_from(&self.ids, far.slot.index()));
            if let Some(&Write { slot, realm: Some(realm), is_placed: true, .. }) = writes.get(index + AHEAD)
                && let Some((zone, &id)) = self.zones.get(realm).zip(self.ids.get(slot.index()))
            {
                zone.replicas.prefetch(id);
            }
            match write.realm.map(|realm| self.zones.get_mut(realm)) {
                _ if write.slot == Slot::NONE => {}
                Some(Some(zone)) => {
                    let placement =
                        write.is_placed.then(|| *placements.next().expect("a placed write has a placement"));
                    zone.log_write(write, placement, &self.ids, delta.source);
                }
                Some(None) => {}
                None => self.positionless.log_write(write, &mut self.ids, delta.source),
            }
        }
        debug_assert!(placements.next().is_none());
    }

    fn log_motion(&mut self, delta: &TickDelta<'_>) {
        let motion = delta.motion;
        motion.runs.iter().for_each(|run| self.zones[run.realm].post(run, &self.ids));
        for (launch, motion) in motion.launches.iter().filter_map(|launch| Some((launch, launch.motion?))) {
            let id = self.ids[launch.slot.index()];
            self.zones[launch.realm].replicas.inbox(id).launches.push((id, (motion, launch.age)));
        }
        for wide in &motion.wide {
            let (id, position, radius) = (self.ids[wide.slot.index()], wide.position, wide.radius);
            self.zones[wide.realm].wide.push(WideReplica { id, position, radius });
        }
    }
}
