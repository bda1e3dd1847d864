//! What clients know of each entity, by network id, now and at any tick of the log.
//!
//! Invariants: an id is dead exactly while it is in `resting`, which it leaves only once the log has forgotten its death.
//! `members` has exactly the keys of the living. A replica has one change in a tick at most.

use std::collections::{BTreeSet, VecDeque};

use kenning_wire::motion::{Difference, Motion};

use super::log::{Change, ChangeRef, Log, NetChange, Shift, flag};
use crate::base::geometry::Fine;
use crate::base::memory::{AHEAD, prefetch, prefetch_from, reserve};
use crate::base::{FieldRow, GroupKey, NetId, Slot, Tick, is_visible};
use crate::delta::Fields;
use crate::schema::rules::{ArchetypeRules, Rules};

/// An entity's marks are its mask, and then for each membership its key and the tick in which it last changed from
/// one key to another.
type Marks = [u64; 9];

/// With no ticks in them.
fn marks_of(fields: Fields<'_>) -> Marks {
    let mut marks = Marks::default();
    marks[0] = fields.archetype.mask_field.map_or(0, |field| fields.integer(field));
    for (index, &(_, key)) in fields.archetype.memberships.iter().enumerate() {
        marks[1 + 2 * index] = fields.integer(key);
    }
    marks
}

/// Those of a change that brings a motion.
#[inline(always)]
pub(super) fn motion_flags(shift: Option<Shift>, is_teleport: bool) -> u8 {
    flag::MOVED | if shift.is_none() { flag::FAR } else { 0 } | if is_teleport { flag::TELEPORTED } else { 0 }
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
    pub slot: Slot,
    pub field_row: FieldRow,
    pub grid_index: u32,
    pub archetype: u16,
    pub life: Life,
    mark_words: u8,
}

impl Replica {
    #[inline]
    pub fn has_changed_since(&self, tick: Tick) -> bool {
        self.last_change.tick() > tick
    }
}

/// All that decides whether a session holds an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Presence<'a> {
    pub id: NetId,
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
    pub fn is_positioned(&self) -> bool {
        self.id.is_positioned()
    }

    /// Its groups, each with the tick in which it came there from another.
    #[inline]
    pub fn groups(&self, rules: &'a Rules) -> impl Iterator<Item = (GroupKey, Tick)> + use<'a> {
        groups_in(self.marks, rules.archetype(self.archetype))
    }
}

#[inline]
fn groups_in<'a>(marks: &'a [u64], archetype: &'a ArchetypeRules) -> impl Iterator<Item = (GroupKey, Tick)> {
    let pairs = marks.get(1..).unwrap_or_default().as_chunks().0.iter().zip(&archetype.memberships);
    pairs.filter(|([key, _], _)| *key != 0).map(|(&[key, rekeyed], &(set, _))| (GroupKey { set, key }, Tick(rekeyed)))
}

pub(crate) struct Replicas {
    first_id: NetId,
    replicas: Vec<Replica>,
    /// `mark_stride` words for each replica, up to the last that has any.
    marks: Vec<u64>,
    mark_stride: usize,
    members: BTreeSet<(GroupKey, NetId)>,
    /// Free ids, each with the tick of its death.
    resting: VecDeque<(Tick, NetId)>,
    /// Those whose entity has gone since the last tick.
    doomed: Vec<NetId>,
    pub(super) log: Log,
}

impl Replicas {
    pub(super) fn new(first_id: NetId, tick: Tick, rules: &Rules) -> Self {
        Self {
            first_id,
            replicas: Vec::new(),
            marks: Vec::new(),
            mark_stride: rules.mark_words,
            members: BTreeSet::new(),
            resting: VecDeque::new(),
            doomed: Vec::new(),
            log: Log::new(rules.log_ticks, tick),
        }
    }

    pub fn len(&self) -> usize {
        self.replicas.len() - self.resting.len()
    }

    /// One past the highest id.
    pub fn end_id(&self) -> NetId {
        self.first_id + self.replicas.len() as u32
    }

    #[inline]
    pub fn tick(&self) -> Tick {
        self.log.tick
    }

    /// The log has every change after this tick.
    pub fn floor(&self) -> Tick {
        self.log.floor()
    }

    /// The old and new keys of each change of one tick that matters to a group, sorted.
    #[inline]
    pub fn keyed(&self, tick: Tick) -> &[(GroupKey, NetId)] {
        &self.log.page(tick).keyed
    }

    /// Any number may be asked about.
    pub fn slot_of(&self, id: NetId) -> Option<Slot> {
        let replica = self.replicas.get(id.index().checked_sub(self.first_id.index())?)?;
        (replica.life == Life::Alive).then_some(replica.slot)
    }

    #[inline]
    pub fn prefetch(&self, id: NetId) {
        prefetch_from(&self.replicas, id.index().wrapping_sub(self.first_id.index()));
    }

    /// Notes that an entity has gone. It dies when the tick begins.
    pub(super) fn doom(&mut self, id: NetId) {
        self.doomed.push(id);
    }

    /// Forgets the changes up to `floor`, and kills the doomed. `on_death` is first given each that was alive.
    pub(super) fn begin_tick(
        &mut self,
        tick: Tick,
        floor: Tick,
        rules: &Rules,
        mut on_death: impl FnMut(NetId, &mut Self),
    ) {
        self.log.turn_to(tick, floor);
        while let Some(id) = self.doomed.pop() {
            if self.get(id).life == Life::Alive {
                on_death(id, self);
            }
            self.kill(id, rules);
        }
    }

    /// Whether it has memory to give back, and nothing that anyone could still ask about.
    pub(super) fn is_spent(&self) -> bool {
        self.len() == 0 && self.has_rested(self.resting.back())
    }

    fn has_rested(&self, free: Option<&(Tick, NetId)>) -> bool {
        free.is_some_and(|&(died, _)| self.log.tick > died + self.log.ticks())
    }

    pub(super) fn reserve(&mut self, count: usize) {
        reserve(&mut self.replicas, count);
    }

    #[inline]
    pub fn get(&self, id: NetId) -> &Replica {
        &self.replicas[(id.0 - self.first_id.0) as usize]
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: NetId) -> &mut Replica {
        &mut self.replicas[(id.0 - self.first_id.0) as usize]
    }

    #[inline]
    fn mark_range(&self, id: NetId) -> std::ops::Range<usize> {
        let words = usize::from(self.get(id).mark_words);
        let start = if words == 0 { 0 } else { (id.0 - self.first_id.0) as usize * self.mark_stride };
        start..start + words
    }

    /// Gives an entity an id. Nobody can hold it until it is brought to life.
    pub(super) fn allocate(&mut self, slot: Slot, field_row: FieldRow, archetype: u16, rules: &Rules) -> NetId {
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

    /// Makes an unborn entity holdable. With no `announce` it has always been there, which suits a new zone.
    pub(super) fn bring_to_life(&mut self, id: NetId, fields: Fields<'_>, announce: bool, rules: &Rules) {
        debug_assert_eq!(self.get(id).life, Life::Unborn);
        if announce {
            self.change(id).flags |= flag::BORN;
        }
        self.get_mut(id).life = Life::Alive;
        let range = self.mark_range(id);
        self.marks[range.clone()].copy_from_slice(&marks_of(fields)[..range.len()]);
        self.index_keys(id, rules);
    }

    /// Logs that some of a live entity's fields have `changed`.
    #[inline]
    pub(super) fn log_fields(&mut self, id: NetId, fields: Fields<'_>, changed: u64, rules: &Rules) {
        if let shared @ 1.. = changed & fields.archetype.shared_fields() {
            self.change(id).fields |= shared;
        }
        if changed & fields.archetype.deciding_fields != 0 {
            self.set_marks(id, &marks_of(fields), rules);
        }
    }

    /// Takes the mask and keys from `marks`.
    fn set_marks(&mut self, id: NetId, marks: &Marks, rules: &Rules) {
        let range = self.mark_range(id);
        let old = &self.marks[range.clone()];
        if range.is_empty() || old[0] == marks[0] && (1..old.len()).step_by(2).all(|key| old[key] == marks[key]) {
            return;
        }
        let page = self.log.current();
        let old_marks = page.old_marks.len() as u32;
        page.old_marks.extend_from_slice(old);
        let change = self.change(id);
        change.flags |= flag::MARKS_CHANGED;
        change.old_marks = old_marks;

        self.unindex_keys(id, rules);
        let ours = &mut self.marks[range];
        ours[0] = marks[0];
        for key in (1..ours.len()).step_by(2) {
            if ours[key] != marks[key] {
                ours[key + 1] = if ours[key] == 0 { 0 } else { self.log.tick.0 };
                ours[key] = marks[key];
            }
        }
        self.index_keys(id, rules);
    }

    pub(super) fn kill(&mut self, id: NetId, rules: &Rules) {
        debug_assert_ne!(self.get(id).life, Life::Dead);
        if self.get(id).life == Life::Alive {
            self.change(id).flags |= flag::DIED;
            self.unindex_keys(id, rules);
        }
        self.get_mut(id).life = Life::Dead;
        self.resting.push_back((self.log.tick, id));
    }

    fn index_keys(&mut self, id: NetId, rules: &Rules) {
        let groups = groups_in(&self.marks[self.mark_range(id)], rules.archetype(self.get(id).archetype));
        self.members.extend(groups.map(|(group, _)| (group, id)));
    }

    fn unindex_keys(&mut self, id: NetId, rules: &Rules) {
        for (group, _) in groups_in(&self.marks[self.mark_range(id)], rules.archetype(self.get(id).archetype)) {
            self.members.remove(&(group, id));
        }
    }

    /// The ids of a group's members, rising from `first`.
    pub fn members(&self, group: GroupKey, first: NetId) -> impl Iterator<Item = NetId> {
        self.members.range((group, first)..=(group, NetId::NONE)).map(|&(_, id)| id)
    }

    /// The entity's change in this tick. Ask for it before changing the replica.
    #[inline]
    pub(super) fn change(&mut self, id: NetId) -> &mut Change {
        self.change_replica(id).0
    }

    #[inline(always)]
    pub(super) fn change_replica(&mut self, id: NetId) -> (&mut Change, &mut Replica) {
        if self.get(id).last_change.tick() != self.log.tick {
            self.log_first_change(id, 0, Shift::default());
        }
        let replica = &mut self.replicas[(id.0 - self.first_id.0) as usize];
        (&mut self.log.current().changes[replica.last_change.index()], replica)
    }

    /// For an entity that has no change in this tick yet.
    #[inline(always)]
    pub(super) fn log_first_change(&mut self, id: NetId, flags: u8, shift: Shift) -> &mut Replica {
        let (replica, tick) = (&mut self.replicas[(id.0 - self.first_id.0) as usize], self.log.tick);
        debug_assert!(replica.last_change.tick() < tick);
        let changes = &mut self.log.current().changes;
        let previous = std::mem::replace(&mut replica.last_change, ChangeRef::new(tick, changes.len()));
        let (old_at, has_keys) = (replica.at, replica.mark_words > 1);
        let (previous_age, previous_index) =
            ((tick - previous.tick()).min(u16::MAX.into()) as u16, previous.index() as u32);
        changes.push(Change {
            previous_age,
            previous_index,
            fields: 0,
            id,
            old_at,
            old_marks: 0,
            flags,
            shift,
            has_keys,
        });
        replica
    }

    /// Gives an entity a motion that starts in this tick, whatever else has happened to it in this one.
    pub(super) fn set_motion(&mut self, id: NetId, motion: Motion, is_teleport: bool) {
        let tick = self.log.tick.low_bits();
        let (change, replica) = self.change_replica(id);
        let shift = change.shift.plus(&replica.motion, tick.wrapping_sub(replica.start_tick), &motion);
        (change.flags, change.shift) = (change.flags | motion_flags(shift, is_teleport), shift.unwrap_or_default());
        (replica.motion, replica.start_tick) = (motion, tick);
    }

    /// Logs that the sessions that can see `mask` are to be shown a guarded field anew.
    pub(super) fn disclose(&mut self, id: NetId, field: u8, mask: u32) {
        self.change(id).flags |= flag::DISCLOSED;
        self.log.current().disclosures.push((id, field, mask));
    }

    /// The guarded fields that look different to a session with `mask` than they did after tick `since`, a bit each.
    pub fn disclosed_since(&self, id: NetId, since: Tick, mask: u32) -> u64 {
        let of_entity = since.after_until(self.log.tick).flat_map(|tick| {
            let all = &self.log.page(tick).disclosures;
            all[all.partition_point(|&(other, ..)| other < id)..].iter().take_while(move |&&(other, ..)| other == id)
        });
        of_entity
            .filter(|&&(.., theirs)| is_visible(theirs, mask))
            .fold(0, |fields, &(_, field, _)| fields | 1 << field)
    }

    /// Sorts the tick's disclosures, and its changes by key.
    pub(super) fn sort_changes(&mut self, rules: &Rules) {
        self.log.current().disclosures.sort_unstable();
        if rules.sets.is_empty() {
            return;
        }
        let mut keyed = std::mem::take(&mut self.log.current().keyed);
        let tick = self.log.tick;
        for change in &self.log.page(tick).changes {
            if change.has_keys && (change.flags != 0 || change.fields != 0) {
                let before = self.presence_at(change.id, tick - 1).filter(|_| change.flags & !flag::MOVED != 0);
                let groups = before.into_iter().chain(self.now(change.id)).flat_map(|presence| presence.groups(rules));
                keyed.extend(groups.map(|(group, _)| (group, change.id)));
            }
        }
        keyed.sort_unstable();
        self.log.current().keyed = keyed;
    }

    /// The entity as it is, if it is alive.
    #[inline]
    pub fn now(&self, id: NetId) -> Option<Presence<'_>> {
        (self.get(id).life == Life::Alive).then(|| self.latest(id))
    }

    #[inline]
    pub(super) fn latest(&self, id: NetId) -> Presence<'_> {
        let replica = self.get(id);
        Presence { id, archetype: replica.archetype, at: replica.at, marks: &self.marks[self.mark_range(id)] }
    }

    /// The entity as it was at the end of a tick that the log reaches, if it was alive.
    #[inline(always)]
    pub fn presence_at(&self, id: NetId, tick: Tick) -> Option<Presence<'_>> {
        let (mut presence, mut existed) = (self.latest(id), self.get(id).life == Life::Alive);
        for (when, change) in self.changes_after(id, tick) {
            presence.at = change.old_at;
            if change.flags & flag::MARKS_CHANGED != 0 {
                presence.marks = &self.log.page(when).old_marks[change.old_marks as usize..][..presence.marks.len()];
            }
            existed = change.flags & flag::BORN == 0;
        }
        existed.then_some(presence)
    }

    /// An entity's changes after tick `since`, each with its tick, from the last back.
    #[inline(always)]
    fn changes_after(&self, id: NetId, since: Tick) -> impl Iterator<Item = (Tick, &Change)> {
        let mut next = self.get(id).last_change;
        std::iter::from_fn(move || {
            let tick = Some(next.tick()).filter(|&tick| tick > since)?;
            let change = &self.log.page(tick).changes[next.index()];
            next = ChangeRef::new(tick - u64::from(change.previous_age), change.previous_index as usize);
            Some((tick, change))
        })
    }

    /// What has happened to an entity after tick `since`, in a realm of this many `axes`.
    #[inline(always)]
    pub fn net_change(&self, id: NetId, since: Tick, axes: u8) -> NetChange {
        /// Far short of this, only a full motion will do.
        const FARTHEST: i32 = 1 << 28;
        let (replica, has_flags) = (self.get(id), self.log.tick - since > 1);
        // A point's age does not travel, so it starts in the frame that carries it.
        let start_tick = if replica.motion.is_segment() { replica.start_tick } else { self.log.tick.low_bits() };
        let (mut net, mut total, mut last_nudge) = (NetChange::default(), Difference::default(), self.log.tick + 1);
        for (tick, change) in self.changes_after(id, since) {
            net.fields |= change.fields;
            net.flags |= change.flags;
            if change.flags & flag::MOVED != 0 {
                let (shift, ticks) = (change.shift.difference(), start_tick.wrapping_sub(tick.low_bits()) as i32);
                for axis in 0..3 {
                    let start = total.start[axis] + shift.start[axis] + shift.velocity[axis] * ticks;
                    total.start[axis] = start.clamp(-FARTHEST, FARTHEST);
                    total.velocity[axis] += shift.velocity[axis];
                }
                net.spread.add(total);
                net.nudges.prepend_quiet(std::mem::replace(&mut last_nudge, tick) - tick - 1);
                net.nudges.prepend_change(shift, axes, has_flags);
            }
        }
        net.nudges.prepend_quiet(last_nudge - since - 1);
        net
    }

    #[inline]
    pub fn has_changed_since(&self, id: NetId, since: Tick) -> bool {
        self.get(id).has_changed_since(since)
    }

    #[inline]
    pub fn mask(&self, id: NetId, rules: &Rules) -> u32 {
        if rules.has_masks { self.latest(id).mask() } else { 0 }
    }

    /// Calls `visit` once with each id that has changed after tick `since`.
    #[inline]
    pub fn for_each_changed(&self, since: Tick, mut visit: impl FnMut(NetId)) {
        for tick in since.after_until(self.log.tick) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{FieldTable, Width};

    struct Rig(Rules, Replicas);

    impl Rig {
        fn new() -> Self {
            let rules = Rules::example();
            let replicas = Replicas::new(NetId(0), Tick(0), &rules);
            Self(rules, replicas)
        }

        fn tick(&mut self) {
            self.1.begin_tick(self.1.tick() + 1, Tick(0), &self.0, |_, _| {});
        }

        fn with_mask(&mut self, mask: u32, write: impl FnOnce(&mut Replicas, Fields<'_>, &Rules)) {
            let mut table = FieldTable::new([Width::Exactly(4)].into_iter());
            let row = table.allocate([&mask.to_le_bytes()[..]].into_iter());
            write(&mut self.1, Fields::of(&self.0, &[table], 0, row), &self.0);
        }

        fn spawn(&mut self, mask: u32) -> NetId {
            let id = self.1.allocate(Slot(0), FieldRow(0), 0, &self.0);
            self.with_mask(mask, |replicas, fields, rules| replicas.bring_to_life(id, fields, true, rules));
            id
        }
    }

    #[test]
    fn the_log_gives_an_entity_as_it_was_at_each_tick() {
        let mut rig = Rig::new();
        rig.tick();
        let id = rig.spawn(1);
        rig.tick();
        rig.with_mask(2, |replicas, fields, rules| replicas.log_fields(id, fields, 1, rules));
        rig.tick();
        rig.1.doom(id);
        rig.tick();
        let masks = [0, 1, 2, 3, 4].map(|tick| rig.1.presence_at(id, Tick(tick)).map(|presence| presence.mask()));
        assert_eq!(masks, [None, Some(1), Some(2), Some(2), None]);
    }

    #[test]
    fn an_id_rests_until_the_log_has_forgotten_its_death() {
        let mut rig = Rig::new();
        rig.tick();
        let first = rig.spawn(0);
        rig.1.doom(first);
        let is_reused = |_: &u64| {
            rig.tick();
            rig.spawn(0) == first
        };
        assert_eq!((0..1000).find(is_reused), Some(rig.0.log_ticks + 1));
    }
}
