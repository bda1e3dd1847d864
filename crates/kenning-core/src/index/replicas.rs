//! What clients know of each entity, by network id, now and at any tick of the log.

use std::collections::{BTreeSet, VecDeque};

use kenning_wire::motion::Motion;
use serde::{Deserialize, Serialize};

use super::log::{Change, ChangeRef, Delta, Log, flag};
use crate::gather::is_visible;
use crate::memory::{AHEAD, prefetch, reserve};
use crate::metric::Fine;
use crate::rules::{ArchetypeRules, Rules};

/// The ids of positionless entities start here, above those of every realm.
pub(crate) const FIRST_UNPLACED_ID: u32 = 1 << 27;

/// An entity's marks are its mask, and then for each membership its key and the tick in which it last changed from
/// one key to another.
pub(crate) const MAX_MARK_WORDS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct GroupKey {
    pub set: u8,
    pub key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    /// Spawned since the last tick.
    Unborn,
    Alive,
    Dead,
}

/// One cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Replica {
    last_change: ChangeRef,
    /// The visibility position.
    pub at: Fine,
    pub motion: Motion,
    /// The low bits of the tick in which the motion starts.
    pub start_tick: u32,
    pub slot: u32,
    pub field_row: u32,
    pub grid_index: u32,
    pub archetype: u16,
    pub life: Life,
    mark_words: u8,
}

impl Replica {
    #[inline]
    pub fn has_changed_since(&self, tick: u64) -> bool {
        self.last_change.tick() > tick
    }
}

/// All that decides whether a session holds an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Presence<'a> {
    pub id: u32,
    pub archetype: u16,
    pub at: Fine,
    marks: &'a [u64],
}

impl<'a> Presence<'a> {
    #[inline]
    pub fn mask(&self) -> u32 {
        self.marks.first().map_or(0, |&mask| mask as u32)
    }

    #[inline]
    pub fn is_placed(&self) -> bool {
        self.id < FIRST_UNPLACED_ID
    }

    /// Its groups, each with the tick in which it came there from another.
    #[inline]
    pub fn groups(&self, rules: &'a Rules) -> impl Iterator<Item = (GroupKey, u64)> + use<'a> {
        groups_in(self.marks, rules.archetype(self.archetype))
    }
}

#[inline]
fn groups_in<'a>(marks: &'a [u64], archetype: &'a ArchetypeRules) -> impl Iterator<Item = (GroupKey, u64)> {
    let pairs = marks.get(1..).unwrap_or_default().as_chunks().0.iter().zip(&archetype.memberships);
    pairs.filter(|([key, _], _)| *key != 0).map(|(&[key, rekeyed], &(set, _))| (GroupKey { set, key }, rekeyed))
}

pub(crate) struct Replicas {
    first_id: u32,
    replicas: Vec<Replica>,
    /// `mark_stride` words for each replica, up to the last that has any.
    marks: Vec<u64>,
    mark_stride: usize,
    members: BTreeSet<(GroupKey, u32)>,
    /// Free ids, each with the tick of its death.
    resting: VecDeque<(u64, u32)>,
    /// Those whose entity has gone since the last tick.
    pub doomed: Vec<u32>,
    pub log: Log,
}

impl Replicas {
    pub fn new(first_id: u32, rules: &Rules) -> Self {
        Self {
            first_id,
            replicas: Vec::new(),
            marks: Vec::new(),
            mark_stride: rules.mark_words,
            members: BTreeSet::new(),
            resting: VecDeque::new(),
            doomed: Vec::new(),
            log: Log::new(rules.log_ticks),
        }
    }

    pub fn len(&self) -> usize {
        self.replicas.len() - self.resting.len()
    }

    /// One past the highest id.
    pub fn end_id(&self) -> u32 {
        self.first_id + self.replicas.len() as u32
    }

    pub fn ids(&self) -> std::ops::Range<u32> {
        self.first_id..self.end_id()
    }

    pub fn is_full(&self) -> bool {
        self.replicas.len() == FIRST_UNPLACED_ID as usize && !self.has_rested(self.resting.front())
    }

    /// Whether it has memory to give back, and nothing that anyone could still ask about.
    pub fn is_spent(&self) -> bool {
        self.len() == 0 && self.has_rested(self.resting.back())
    }

    fn has_rested(&self, free: Option<&(u64, u32)>) -> bool {
        free.is_some_and(|&(died, _)| self.log.tick > died + self.log.ticks())
    }

    pub fn reserve(&mut self, count: usize) {
        reserve(&mut self.replicas, count);
    }

    #[inline]
    pub fn get(&self, id: u32) -> &Replica {
        &self.replicas[(id - self.first_id) as usize]
    }

    #[inline]
    pub fn get_mut(&mut self, id: u32) -> &mut Replica {
        &mut self.replicas[(id - self.first_id) as usize]
    }

    #[inline]
    fn mark_range(&self, id: u32) -> std::ops::Range<usize> {
        let words = usize::from(self.get(id).mark_words);
        let start = if words == 0 { 0 } else { (id - self.first_id) as usize * self.mark_stride };
        start..start + words
    }

    /// Gives an entity an id. Nobody can hold it until it is brought to life.
    pub fn allocate(&mut self, slot: u32, field_row: u32, archetype: u16, rules: &Rules) -> u32 {
        let mark_words = rules.archetype(archetype).mark_words() as u8;
        let replica = Replica {
            last_change: ChangeRef::default(),
            at: [0; 3],
            motion: Motion::default(),
            start_tick: 0,
            slot,
            field_row,
            grid_index: 0,
            archetype,
            life: Life::Unborn,
            mark_words,
        };
        let rested = self.has_rested(self.resting.front()).then(|| self.resting.pop_front()).flatten();
        let id = rested.map_or(self.end_id(), |(_, id)| id);
        match rested {
            Some(_) => *self.get_mut(id) = replica,
            None => {
                self.reserve(1);
                self.replicas.push(replica);
            }
        }
        let marks = self.mark_range(id);
        self.marks.resize(self.marks.len().max(marks.end), 0);
        self.marks[marks].fill(0);
        id
    }

    /// Makes an unborn entity holdable. With no `announce` it has always been there, which suits a new space.
    pub fn bring_to_life(&mut self, id: u32, marks: &[u64], announce: bool, rules: &Rules) {
        if announce {
            self.change(id).flags |= flag::BORN;
        }
        self.get_mut(id).life = Life::Alive;
        let range = self.mark_range(id);
        self.marks[range.clone()].copy_from_slice(&marks[..range.len()]);
        self.index_keys(id, rules);
    }

    /// Takes the mask and keys from `marks`.
    pub fn remark(&mut self, id: u32, marks: &[u64], rules: &Rules) {
        let range = self.mark_range(id);
        let old = &self.marks[range.clone()];
        if range.is_empty() || old[0] == marks[0] && (1..old.len()).step_by(2).all(|key| old[key] == marks[key]) {
            return;
        }
        let page = self.log.current();
        let old_marks = page.old_marks.len() as u32;
        page.old_marks.extend_from_slice(old);
        let change = self.change(id);
        change.flags |= flag::REMARKED;
        change.old_marks = old_marks;

        self.unindex_keys(id, rules);
        let ours = &mut self.marks[range];
        ours[0] = marks[0];
        for key in (1..ours.len()).step_by(2) {
            if ours[key] != marks[key] {
                ours[key + 1] = if ours[key] == 0 { 0 } else { self.log.tick };
                ours[key] = marks[key];
            }
        }
        self.index_keys(id, rules);
    }

    pub fn kill(&mut self, id: u32, rules: &Rules) {
        if self.get(id).life == Life::Alive {
            self.change(id).flags |= flag::DIED;
            self.unindex_keys(id, rules);
        }
        self.get_mut(id).life = Life::Dead;
        self.resting.push_back((self.log.tick, id));
    }

    fn index_keys(&mut self, id: u32, rules: &Rules) {
        let groups = groups_in(&self.marks[self.mark_range(id)], rules.archetype(self.get(id).archetype));
        self.members.extend(groups.map(|(group, _)| (group, id)));
    }

    fn unindex_keys(&mut self, id: u32, rules: &Rules) {
        for (group, _) in groups_in(&self.marks[self.mark_range(id)], rules.archetype(self.get(id).archetype)) {
            self.members.remove(&(group, id));
        }
    }

    /// The ids of a group's members, rising from `first`.
    pub fn members(&self, group: GroupKey, first: u32) -> impl Iterator<Item = u32> {
        self.members.range((group, first)..=(group, u32::MAX)).map(|&(_, id)| id)
    }

    /// The entity's change in this tick. Ask for it before changing the replica.
    #[inline(always)]
    pub fn change(&mut self, id: u32) -> &mut Change {
        self.change_replica(id).0
    }

    #[inline(always)]
    pub fn change_replica(&mut self, id: u32) -> (&mut Change, &mut Replica) {
        if self.get(id).last_change.tick() != self.log.tick {
            self.log_first_change(id, 0, 0, 0);
        }
        let replica = &mut self.replicas[(id - self.first_id) as usize];
        (&mut self.log.current().changes[replica.last_change.index()], replica)
    }

    /// For an entity that has no change in this tick yet.
    #[inline(always)]
    pub fn log_first_change(&mut self, id: u32, flags: u8, jump: u8, swerve: u8) -> &mut Replica {
        let (replica, tick) = (&mut self.replicas[(id - self.first_id) as usize], self.log.tick);
        let changes = &mut self.log.current().changes;
        let previous = std::mem::replace(&mut replica.last_change, ChangeRef::new(tick, changes.len()));
        let (old_at, has_keys) = (replica.at, replica.mark_words > 1);
        changes.push(Change { previous, fields: 0, id, old_at, old_marks: 0, flags, jump, swerve, has_keys });
        replica
    }

    /// Logs that the sessions that can see `mask` are to be shown a guarded field anew.
    pub fn disclose(&mut self, id: u32, field: u8, mask: u32) {
        self.change(id).flags |= flag::DISCLOSED;
        self.log.current().disclosures.push((id, field, mask));
    }

    /// The guarded fields that look different to a session with `mask` than they did after tick `since`, a bit each.
    pub fn disclosed_since(&self, id: u32, since: u64, mask: u32) -> u64 {
        let of_entity = (since + 1..=self.log.tick).flat_map(|tick| {
            let all = &self.log.page(tick).disclosures;
            all[all.partition_point(|&(other, ..)| other < id)..].iter().take_while(move |&&(other, ..)| other == id)
        });
        of_entity
            .filter(|&&(.., theirs)| is_visible(theirs, mask))
            .fold(0, |fields, &(_, field, _)| fields | 1 << field)
    }

    /// Sorts the tick's disclosures, and its changes by key.
    pub fn sort_changes(&mut self, rules: &Rules) {
        self.log.current().disclosures.sort_unstable();
        if rules.sets.is_empty() {
            return;
        }
        let mut keyed = std::mem::take(&mut self.log.current().keyed);
        let tick = self.log.tick;
        for change in &self.log.page(tick).changes {
            if change.has_keys && (change.flags != 0 || change.fields != 0) {
                let before = self.history(change.id, tick - 1).0.filter(|_| change.flags & !flag::MOVED != 0);
                let groups = before.into_iter().chain(self.now(change.id)).flat_map(|presence| presence.groups(rules));
                keyed.extend(groups.map(|(group, _)| (group, change.id)));
            }
        }
        keyed.sort_unstable();
        self.log.current().keyed = keyed;
    }

    /// The entity as it is, if it is alive.
    #[inline]
    pub fn now(&self, id: u32) -> Option<Presence<'_>> {
        (self.get(id).life == Life::Alive).then(|| self.latest(id))
    }

    #[inline]
    pub(super) fn latest(&self, id: u32) -> Presence<'_> {
        let replica = self.get(id);
        Presence { id, archetype: replica.archetype, at: replica.at, marks: &self.marks[self.mark_range(id)] }
    }

    /// The entity as it was at the end of tick `since`, which the log must reach, and what has happened to it since.
    #[inline(always)]
    pub fn history(&self, id: u32, since: u64) -> (Option<Presence<'_>>, Delta) {
        let replica = self.get(id);
        // A point's age does not travel, so it starts in the frame that carries it.
        let start_tick = if replica.motion.is_segment() { replica.start_tick } else { self.log.tick as u32 };
        let (mut presence, mut existed) = (self.latest(id), replica.life == Life::Alive);
        let mut delta = Delta::default();
        let mut next = replica.last_change;
        while next.tick() > since {
            let page = self.log.page(next.tick());
            let change = &page.changes[next.index()];
            presence.at = change.old_at;
            if change.flags & flag::REMARKED != 0 {
                presence.marks = &page.old_marks[change.old_marks as usize..][..presence.marks.len()];
            }
            existed = change.flags & flag::BORN == 0;
            delta.fields |= change.fields;
            delta.flags |= change.flags;
            let diverging = u32::from(change.swerve).wrapping_mul(start_tick.wrapping_sub(next.tick() as u32));
            delta.drift += u32::from(change.jump) + diverging;
            next = change.previous;
        }
        (existed.then_some(presence), delta)
    }

    #[inline]
    pub fn has_changed_since(&self, id: u32, since: u64) -> bool {
        self.get(id).has_changed_since(since)
    }

    #[inline(always)]
    pub fn mask(&self, id: u32, rules: &Rules) -> u32 {
        if rules.has_masks { self.latest(id).mask() } else { 0 }
    }

    /// Calls `visit` once with each id that has changed after tick `since`.
    #[inline(always)]
    pub fn for_each_changed(&self, since: u64, mut visit: impl FnMut(u32)) {
        for tick in since + 1..=self.log.tick {
            let changes = &self.log.page(tick).changes;
            for (index, change) in changes.iter().enumerate() {
                changes.get(index + AHEAD).into_iter().for_each(|ahead| prefetch(self.get(ahead.id)));
                if self.get(change.id).last_change.tick() == tick {
                    visit(change.id);
                }
            }
        }
    }
}
