//! The replicas of positionless entities, which exist only while some session holds one of their keys.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Source;
use crate::handles::Entity;
use crate::index::{FIRST_UNPLACED_ID, GroupKey, Replicas};
use crate::rules::Rules;
use crate::write::{Entities, NONE, Record};

/// How long replicas outlast the need for them.
const LINGER_TICKS: u64 = 64;
/// How many members a tick visits to make replicas, and again to free them, so that a huge group cannot block it.
const VISITS_PER_TICK: usize = 8192;

struct Need {
    sessions: u32,
    /// When it last fell to no sessions.
    ended: u64,
    /// The next slot to make a replica for, until all have one.
    next_slot: Option<u32>,
}

pub(crate) struct Unplaced {
    pub replicas: Replicas,
    needs: BTreeMap<GroupKey, Need>,
    loading: VecDeque<GroupKey>,
    /// Needs that ended, each with its tick.
    ended: VecDeque<(u64, GroupKey)>,
    /// Groups whose replicas are being freed, each with the next id to visit.
    unloading: VecDeque<(GroupKey, u32)>,
    /// Entities that were given keys that nobody needs, each with its tick.
    orphans: VecDeque<(u64, Entity)>,
    rekeyed: Vec<u32>,
}

impl Unplaced {
    pub fn new(rules: &Rules) -> Self {
        Self {
            replicas: Replicas::new(FIRST_UNPLACED_ID, rules),
            needs: BTreeMap::new(),
            loading: VecDeque::new(),
            ended: VecDeque::new(),
            unloading: VecDeque::new(),
            orphans: VecDeque::new(),
            rekeyed: Vec::new(),
        }
    }

    pub fn is_in_use(&self) -> bool {
        !self.needs.is_empty()
    }

    /// Whether every positionless member of a group has its replica.
    pub fn is_ready(&self, group: GroupKey, members: &BTreeSet<(GroupKey, u32)>) -> bool {
        self.needs.get(&group).is_some_and(|need| need.next_slot.is_none())
            || members.range((group, 0)..=(group, u32::MAX)).next().is_none()
    }

    /// Notes that one more session holds a group, or one fewer.
    pub fn change_need(&mut self, group: GroupKey, is_held: bool) {
        let need = self.needs.entry(group).or_insert_with(|| {
            self.loading.push_back(group);
            Need { sessions: 0, ended: 0, next_slot: Some(0) }
        });
        need.sessions = if is_held { need.sessions + 1 } else { need.sessions - 1 };
        if need.sessions == 0 {
            need.ended = self.replicas.log.tick;
            self.ended.push_back((need.ended, group));
        }
    }

    pub(super) fn begin_tick(&mut self, tick: u64, floor: u64, rules: &Rules) {
        if self.needs.is_empty() && self.replicas.is_spent() {
            *self = Self::new(rules);
        }
        self.replicas.log.turn_to(tick, floor);
        while let Some(id) = self.replicas.doomed.pop() {
            self.replicas.kill(id, rules);
        }
    }

    /// Logs what was written to one entity.
    pub(super) fn absorb(&mut self, slot: u32, record: &mut Record, fields: u64, source: Source<'_>) {
        if record.id != NONE {
            source.log_fields(record, fields, &mut self.replicas);
            if fields != 0 && !self.is_needed(record, source) {
                self.rekeyed.push(slot);
            }
        } else if self.is_needed(record, source) {
            self.load(slot, record, source);
        }
    }

    fn is_needed(&self, record: &Record, source: Source<'_>) -> bool {
        let (archetype, store) =
            (source.rules.archetype(record.archetype), &source.stores[usize::from(record.archetype)]);
        let key = |field: usize| store.integer(record.field_row, field, &archetype.fields);
        self.is_in_use()
            && archetype
                .memberships
                .iter()
                .any(|&(set, field)| self.needs.contains_key(&GroupKey { set, key: key(field) }))
    }

    fn load(&mut self, slot: u32, record: &mut Record, source: Source<'_>) {
        record.id = self.replicas.allocate(slot, record.field_row, record.archetype, source.rules);
        self.replicas.bring_to_life(record.id, &source.marks(record), true, source.rules);
    }

    fn unload_if_unneeded(&mut self, record: &mut Record, source: Source<'_>) {
        if record.id != NONE && !self.is_needed(record, source) {
            self.replicas.kill(std::mem::replace(&mut record.id, NONE), source.rules);
        }
    }

    /// Makes replicas for the groups that sessions have come to hold, and frees those that have lingered enough.
    pub(super) fn follow_needs(
        &mut self,
        members: &BTreeSet<(GroupKey, u32)>,
        entities: &mut Entities,
        source: Source<'_>,
    ) {
        let tick = self.replicas.log.tick;
        self.orphans.extend(self.rekeyed.drain(..).map(|slot| (tick, entities.handle(slot))));
        while let Some((_, entity)) = self.orphans.pop_front_if(|(since, _)| *since + LINGER_TICKS <= tick) {
            if entities.get(entity).is_some() {
                let slot = entities.slot(entity);
                self.unload_if_unneeded(&mut entities[slot], source);
            }
        }
        while let Some((ended, group)) = self.ended.pop_front_if(|(since, _)| *since + LINGER_TICKS <= tick) {
            if self.needs.get(&group).is_some_and(|need| need.sessions == 0 && need.ended == ended) {
                self.needs.remove(&group);
                self.unloading.push_back((group, FIRST_UNPLACED_ID));
            }
        }
        self.load_some(members, entities, source);
        self.unload_some(entities, source);
    }

    /// A group that is cut short goes to the back, so that a huge one does not hold up the others.
    fn load_some(&mut self, members: &BTreeSet<(GroupKey, u32)>, entities: &mut Entities, source: Source<'_>) {
        let mut visits = VISITS_PER_TICK;
        while visits > 0
            && let Some(group) = self.loading.pop_front()
        {
            let Some(first) = self.needs.get(&group).and_then(|need| need.next_slot) else { continue };
            let mut slots = members.range((group, first)..=(group, u32::MAX)).map(|&(_, slot)| slot);
            for slot in slots.by_ref().take(visits) {
                visits -= 1;
                if entities[slot].id == NONE {
                    self.load(slot, &mut entities[slot], source);
                }
            }
            let next_slot = slots.next();
            self.needs.entry(group).and_modify(|need| need.next_slot = next_slot);
            self.loading.extend(next_slot.map(|_| group));
        }
    }

    fn unload_some(&mut self, entities: &mut Entities, source: Source<'_>) {
        for _ in 0..VISITS_PER_TICK {
            let Some((group, first)) = self.unloading.pop_front() else { return };
            let next = self.replicas.members(group, first).next();
            if let Some(id) = next {
                self.unload_if_unneeded(&mut entities[self.replicas.get(id).slot], source);
                self.unloading.push_front((group, id + 1));
            }
        }
    }
}
