//! The replicas of positionless entities, which exist only while some session holds one of their keys.
//!
//! Invariant: once a need has no `next_slot`, every member of its group has a replica.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Replicas;
use crate::base::{Entity, GroupKey, NetId, Slot, Tick};
use crate::delta::{Fields, Source, Write};
use crate::schema::rules::Rules;

/// How long replicas outlast the need for them.
const LINGER_TICKS: u64 = 64;
/// How many members a tick visits to make replicas, and again to free them, so that a huge group cannot block it.
const VISITS_PER_TICK: usize = 8192;

struct Need {
    sessions: u32,
    /// When it last fell to no sessions.
    ended: Tick,
    /// The next slot to make a replica for, until all have one.
    next_slot: Option<Slot>,
}

pub(crate) struct Positionless {
    replicas: Replicas,
    /// All of them, with a replica or not.
    members: BTreeSet<(GroupKey, Slot)>,
    needs: BTreeMap<GroupKey, Need>,
    loading: VecDeque<GroupKey>,
    /// Needs that ended, each with its tick.
    ended: VecDeque<(Tick, GroupKey)>,
    /// Groups whose replicas are being freed, each with the next id to visit.
    unloading: VecDeque<(GroupKey, NetId)>,
    /// Entities that were given keys that nobody needs, each with its tick.
    orphans: VecDeque<(Tick, Entity)>,
}

impl Positionless {
    pub(super) fn new(rules: &Rules) -> Self {
        let (members, needs, loading, ended, unloading, orphans) = Default::default();
        let replicas = Replicas::new(NetId::FIRST_POSITIONLESS, Tick(0), rules);
        Self { replicas, members, needs, loading, ended, unloading, orphans }
    }

    #[inline]
    pub fn replicas(&self) -> &Replicas {
        &self.replicas
    }

    pub(super) fn replicas_mut(&mut self) -> &mut Replicas {
        &mut self.replicas
    }

    /// Whether every positionless member of a group has its replica.
    pub fn is_loaded(&self, group: GroupKey, rules: &Rules) -> bool {
        // An empty group then waits its turn too, or a client could probe keys for hidden members.
        let set = &rules.sets[usize::from(group.set)];
        let may_be_secret = set.has_masked_positionless || set.has_positionless_members && rules.guards_all;
        self.needs.get(&group).is_some_and(|need| need.next_slot.is_none())
            || !may_be_secret && self.members.range((group, Slot(0))..=(group, Slot::NONE)).next().is_none()
    }

    pub(super) fn set_entry(&mut self, group: GroupKey, slot: Slot, is_listed: bool) {
        let has_changed =
            if is_listed { self.members.insert((group, slot)) } else { self.members.remove(&(group, slot)) };
        debug_assert!(has_changed);
    }

    /// For an entity that has gone, which may have had no replica.
    pub(super) fn doom(&mut self, id: NetId) {
        id.some().into_iter().for_each(|id| self.replicas.doom(id));
    }

    /// Notes that one more session holds a group, or one fewer.
    pub(super) fn change_need(&mut self, group: GroupKey, is_held: bool) {
        let need = self.needs.entry(group).or_insert_with(|| {
            self.loading.push_back(group);
            Need { sessions: 0, ended: Tick(0), next_slot: Some(Slot(0)) }
        });
        need.sessions = if is_held { need.sessions + 1 } else { need.sessions - 1 };
        if need.sessions == 0 {
            need.ended = self.replicas.tick();
            self.ended.push_back((need.ended, group));
        }
    }

    pub(super) fn begin_tick(&mut self, tick: Tick, floor: Tick, rules: &Rules) {
        if self.needs.is_empty() && self.replicas.is_spent() {
            *self = Self { members: std::mem::take(&mut self.members), ..Self::new(rules) };
        }
        self.replicas.begin_tick(tick, floor, rules, |_, _| {});
    }

    pub(super) fn sort_changes(&mut self, rules: &Rules) {
        self.replicas.sort_changes(rules);
    }

    pub(super) fn log_write(&mut self, write: &Write, ids: &mut [NetId], source: Source<'_>) {
        let fields = source.fields(write.archetype, write.row);
        if let Some(id) = ids[write.slot.index()].some() {
            self.replicas.log_fields(id, fields, write.fields, source.rules);
            if write.fields != 0 && !self.is_needed(fields) {
                self.orphans.extend(source.lookups.entity(write.slot).map(|entity| (self.replicas.tick(), entity)));
            }
        } else if self.is_needed(fields) {
            self.load(write.slot, ids, source);
        }
    }

    fn is_needed(&self, fields: Fields<'_>) -> bool {
        !self.needs.is_empty() && fields.groups().any(|group| self.needs.contains_key(&group))
    }

    fn load(&mut self, slot: Slot, ids: &mut [NetId], source: Source<'_>) {
        let found = source.lookups.entity(slot).and_then(|it| source.lookups.find(it)).expect("a member is alive");
        ids[slot.index()] = self.replicas.allocate(slot, found.row, found.archetype, source.rules);
        self.replicas.bring_to_life(ids[slot.index()], source.fields(found.archetype, found.row), true, source.rules);
    }

    fn unload_if_unneeded(&mut self, entity: Entity, ids: &mut [NetId], source: Source<'_>) {
        if let Some(found) = source.lookups.find(entity)
            && ids[found.slot.index()] != NetId::NONE
            && !self.is_needed(source.fields(found.archetype, found.row))
        {
            self.replicas.kill(std::mem::replace(&mut ids[found.slot.index()], NetId::NONE), source.rules);
        }
    }

    /// Makes replicas for the groups that sessions have come to hold, and frees those that have lingered enough.
    pub(super) fn follow_needs(&mut self, ids: &mut [NetId], source: Source<'_>) {
        let tick = self.replicas.tick();
        while let Some((_, entity)) = self.orphans.pop_front_if(|(since, _)| *since + LINGER_TICKS <= tick) {
            self.unload_if_unneeded(entity, ids, source);
        }
        while let Some((ended, group)) = self.ended.pop_front_if(|(since, _)| *since + LINGER_TICKS <= tick) {
            if self.needs.get(&group).is_some_and(|need| need.sessions == 0 && need.ended == ended) {
                self.needs.remove(&group);
                self.unloading.push_back((group, NetId::FIRST_POSITIONLESS));
            }
        }
        self.load_some(ids, source);
        self.unload_some(ids, source);
    }

    /// A group that is cut short goes to the back, so that a huge one does not hold up the others.
    fn load_some(&mut self, ids: &mut [NetId], source: Source<'_>) {
        let (mut visits, members) = (VISITS_PER_TICK, std::mem::take(&mut self.members));
        while visits > 0
            && let Some(group) = self.loading.pop_front()
        {
            let Some(first) = self.needs.get(&group).and_then(|need| need.next_slot) else { continue };
            let mut slots = members.range((group, first)..=(group, Slot::NONE)).map(|&(_, slot)| slot);
            for slot in slots.by_ref().take(visits) {
                visits -= 1;
                if ids[slot.index()] == NetId::NONE {
                    self.load(slot, ids, source);
                }
            }
            let next_slot = slots.next();
            self.needs.entry(group).and_modify(|need| need.next_slot = next_slot);
            self.loading.extend(next_slot.map(|_| group));
        }
        self.members = members;
    }

    fn unload_some(&mut self, ids: &mut [NetId], source: Source<'_>) {
        for _ in 0..VISITS_PER_TICK {
            let Some((group, first)) = self.unloading.pop_front() else { return };
            let next = self.replicas.members(group, first).next();
            if let Some(id) = next {
                let member = source.lookups.entity(self.replicas.get(id).slot).expect("a member is alive");
                self.unload_if_unneeded(member, ids, source);
                self.unloading.push_front((group, id + 1));
            }
        }
    }
}
