//! What clients know of each entity, by network id, now and at any tick of the log.
//!
//! Invariants: an id is dead exactly while it is in `resting`, which it leaves only once the log has forgotten its death.
//! `members` has exactly the keys of the living. A replica has one change in a tick at most.

use std::collections::{BTreeSet, VecDeque};

use kenning_wire::motion::Motion;

use super::families::{Families, parent_in};
use super::log::{Change, ChangeLog, ChangeRef, Log, flag};
use super::marks::{Marks, groups_in, marks_of};
use super::stripe::{Inbox, STRIPE_IDS, Stripe, Stripes};
use super::{History, Presence};
use crate::base::geometry::Fine;
use crate::base::memory::{AHEAD, prefetch_from, reserve};
use crate::base::{FieldRow, GroupKey, IdFilter, NetId, Slot, Tick, Viewer};
use crate::delta::{Fields, Witnesses};
use crate::schema::rules::Rules;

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
    pub(super) last_change: ChangeRef,
    /// The visibility position, or for a child what [names its parent](super::families).
    pub at: Fine,
    pub motion: Motion,
    /// The low bits of the tick in which the motion starts.
    pub start_tick: u32,
    pub slot: Slot,
    pub field_row: FieldRow,
    pub grid_index: u32,
    pub archetype: u16,
    pub life: Life,
    pub(super) mark_words: u8,
}

impl Replica {
    #[inline(always)]
    pub fn parent(&self) -> Option<NetId> {
        parent_in(self.at)
    }

    #[inline]
    pub fn has_changed_since(&self, tick: Tick) -> bool {
        self.last_change.tick() > tick
    }
}

pub(crate) struct Replicas {
    first_id: NetId,
    replicas: Vec<Replica>,
    stripes: Vec<Stripe>,
    /// For each stripe, the last tick in which it had a change. They are apart, so that quiet stripes are not read.
    last_changes: Vec<Tick>,
    marks: Marks,
    members: BTreeSet<(GroupKey, NetId)>,
    /// Free ids, each with the tick of its death.
    resting: VecDeque<(Tick, NetId)>,
    /// Those whose entity has gone since the last tick.
    doomed: Vec<NetId>,
    pub(super) families: Families,
    pub(super) log: Log,
}

impl Replicas {
    pub(super) fn new(first_id: NetId, tick: Tick, rules: &Rules) -> Self {
        Self {
            first_id,
            replicas: Vec::new(),
            stripes: Vec::new(),
            last_changes: Vec::new(),
            marks: Marks::new(first_id, rules),
            members: BTreeSet::new(),
            resting: VecDeque::new(),
            doomed: Vec::new(),
            families: Families::default(),
            log: Log::new(rules.log_ticks, tick),
        }
    }

    pub fn len(&self) -> usize {
        self.replicas.len() - self.resting.len()
    }

    /// Whether they are too many for the nearer caches.
    #[inline]
    pub fn is_large(&self) -> bool {
        self.replicas.len() > STRIPE_IDS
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

    /// Whether any of these may have died after tick `since`.
    #[inline]
    pub fn may_have_died(&self, ids: &IdFilter, since: Tick) -> bool {
        since.after_until(self.log.tick).any(|tick| self.log.page(tick).deaths.may_meet(ids))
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
        self.families.forget_up_to(tick.saturating_sub(self.log.ticks() + 1));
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
        if self.replicas.len() > self.stripes.len() * STRIPE_IDS {
            self.stripes.push(Stripe { changes: ChangeLog::new(self.log.ticks()), inbox: Inbox::default() });
            self.last_changes.push(Tick(0));
        }
        self.marks.of_mut(id, &replica).fill(0);
        id
    }

    /// Makes an unborn entity holdable. With no `announce` it has always been there, which suits a new zone.
    pub(super) fn bring_to_life(&mut self, id: NetId, fields: Fields<'_>, announce: bool, rules: &Rules) {
        debug_assert_eq!(self.get(id).life, Life::Unborn);
        if announce {
            self.change(id).flags |= flag::BORN;
        }
        self.get_mut(id).life = Life::Alive;
        let marks = self.marks.of_mut(id, &self.replicas[id.index() - self.first_id.index()]);
        marks.copy_from_slice(&marks_of(fields)[..marks.len()]);
        self.index_keys(id, rules);
    }

    /// Logs that some of a live entity's fields have `changed`.
    #[inline]
    pub(super) fn log_fields(&mut self, id: NetId, fields: Fields<'_>, changed: u64, rules: &Rules) {
        if let shared @ 1.. = changed & fields.archetype.shared_fields() {
            self.change(id).fields |= shared;
        }
        if let team_fields @ 1.. = changed & fields.archetype.team_fields & !fields.archetype.guarded_fields {
            self.disclose(id, team_fields, Witnesses::All);
        }
        if changed & fields.archetype.deciding_fields != 0 {
            self.set_marks(id, &marks_of(fields), rules);
        }
    }

    /// Takes the visibility, the keys and the team from `marks`.
    fn set_marks(&mut self, id: NetId, marks: &[u64], rules: &Rules) {
        let replica = *self.get(id);
        let (old, keys) = (self.marks.of(id, &replica), 2 * rules.archetype(replica.archetype).memberships.len());
        let differs = |word: usize| old.get(word).is_some_and(|&old| old != marks[word]);
        let is_rekeyed = (1..keys).step_by(2).any(differs);
        let flags = (flag::MASK_CHANGED * u8::from(differs(0))) | (flag::DISCLOSED * u8::from(differs(1 + keys)));
        if flags == 0 && !is_rekeyed {
            return;
        }
        let old_marks = self.log.current().old_marks.len() as u32;
        self.log.current().old_marks.extend_from_slice(old);
        let change = self.change(id);
        (change.flags, change.old_marks) = (change.flags | flag::MARKS_CHANGED | flags, old_marks);
        is_rekeyed.then(|| self.unindex_keys(id, rules));
        let ours = self.marks.of_mut(id, &replica);
        ours[0] = marks[0];
        ours.get_mut(1 + keys).into_iter().for_each(|team| *team = marks[1 + keys]);
        for key in (1..keys).step_by(2) {
            if ours[key] != marks[key] {
                ours[key + 1] = if ours[key] == 0 { 0 } else { self.log.tick.0 };
                ours[key] = marks[key];
            }
        }
        is_rekeyed.then(|| self.index_keys(id, rules));
    }

    pub(super) fn kill(&mut self, id: NetId, rules: &Rules) {
        debug_assert_ne!(self.get(id).life, Life::Dead);
        if self.get(id).life == Life::Alive {
            self.change(id).flags |= flag::DIED;
            self.log.current().deaths.add(id.index());
            self.unindex_keys(id, rules);
            self.get(id).parent().into_iter().for_each(|parent| self.families.unlink((parent, id), self.log.tick));
        }
        self.get_mut(id).life = Life::Dead;
        self.resting.push_back((self.log.tick, id));
    }

    fn index_keys(&mut self, id: NetId, rules: &Rules) {
        let groups = groups_in(self.marks.of(id, self.get(id)), rules.archetype(self.get(id).archetype));
        self.members.extend(groups.map(|(group, _)| (group, id)));
    }

    fn unindex_keys(&mut self, id: NetId, rules: &Rules) {
        for (group, _) in groups_in(self.marks.of(id, self.get(id)), rules.archetype(self.get(id).archetype)) {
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

    pub(super) fn change_replica(&mut self, id: NetId) -> (&mut Change, &mut Replica) {
        let (index, stripe) = (id.index() - self.first_id.index(), self.wake_stripe(id));
        let replica = &mut self.replicas[index];
        (self.stripes[stripe].changes.open(self.log.tick).of(id, replica), replica)
    }

    /// Where to leave news of an entity, which is logged when its stripe is [lent](Self::lend_stripes).
    #[inline(always)]
    pub(super) fn inbox(&mut self, id: NetId) -> &mut Inbox {
        let stripe = self.wake_stripe(id);
        &mut self.stripes[stripe].inbox
    }

    /// Gives the index of an id's stripe, whose log is then turned to this tick.
    #[inline(always)]
    fn wake_stripe(&mut self, id: NetId) -> usize {
        let stripe = (id.index() - self.first_id.index()) / STRIPE_IDS;
        if self.last_changes[stripe] != self.log.tick {
            self.last_changes[stripe] = self.log.tick;
            self.stripes[stripe].changes.turn_to(self.log.tick, self.log.floor());
        }
        stripe
    }

    /// The stripes, in runs of up to `len`. Runs with no change after tick `since` are left out.
    pub(super) fn lend_stripes(&mut self, len: usize, since: Tick) -> impl Iterator<Item = Stripes<'_>> {
        let (len, marks, log) = (len.min(self.stripes.len()).max(1), &self.marks, &self.log);
        let runs = self.stripes.chunks_mut(len).zip(self.last_changes.chunks(len));
        let runs =
            (self.first_id.0..).step_by(len * STRIPE_IDS).zip(runs.zip(self.replicas.chunks_mut(len * STRIPE_IDS)));
        runs.map(move |(first, ((stripes, last_changes), replicas))| Stripes {
            first: NetId(first),
            stripes,
            last_changes,
            replicas,
            marks,
            log,
        })
        .filter(move |run| run.last_changes.iter().any(|&tick| tick > since))
    }

    /// This tick's changes, a stripe's at a time, with its first id.
    fn changes(&self) -> impl Iterator<Item = (NetId, &[Change])> {
        let stripes = (self.first_id.0..).step_by(STRIPE_IDS).zip(&self.stripes).zip(&self.last_changes);
        let busy = stripes.filter(|(_, tick)| **tick == self.log.tick);
        busy.map(|((first, stripe), _)| (NetId(first), stripe.changes.of_tick(self.log.tick)))
    }

    /// Logs that some sessions are to be shown some guarded fields or team fields anew.
    pub(super) fn disclose(&mut self, id: NetId, fields: u64, witnesses: Witnesses) {
        self.change(id).flags |= flag::DISCLOSED;
        self.history(id).prefetch(self.log.tick);
        self.log.current().disclosures.push((id, fields, witnesses));
    }

    /// The guarded fields and team fields that look different to a viewer than they did after tick `since`, a bit each.
    pub fn disclosed_since(&self, id: NetId, since: Tick, viewer: Viewer<'_>) -> u64 {
        let of_entity = since.after_until(self.log.tick).flat_map(|tick| {
            let all = &self.log.page(tick).disclosures;
            all[all.partition_point(|&(other, ..)| other < id)..].iter().take_while(move |&&(other, ..)| other == id)
        });
        of_entity.filter(|(.., witnesses)| witnesses.include(viewer)).fold(0, |all, &(_, fields, _)| all | fields)
    }

    /// Takes the fields that have come to be guarded out of the shared changes.
    pub(super) fn guard_more(&mut self, rules: &Rules) {
        for (stripe, replicas) in self.stripes.iter_mut().zip(self.replicas.chunks(STRIPE_IDS)) {
            for change in stripe.changes.all_mut() {
                change.fields &= rules.archetype(replicas[usize::from(change.place)].archetype).shared_fields();
            }
        }
    }

    /// Sorts the tick's disclosures, and its changes by key.
    pub(super) fn sort_changes(&mut self, rules: &Rules) {
        self.log.current().disclosures.sort_unstable_by_key(|&(id, ..)| id);
        if rules.sets.is_empty() {
            return;
        }
        let mut keyed = std::mem::take(&mut self.log.current().keyed);
        let tick = self.log.tick;
        for (id, change) in
            self.changes().flat_map(|(first, all)| all.iter().map(move |it| (first + it.place.into(), it)))
        {
            if change.has_keys && (change.flags != 0 || change.fields != 0) {
                let before = self.presence_at(id, tick - 1).filter(|_| change.flags & !flag::MOVED != 0);
                let groups = before.into_iter().chain(self.now(id)).flat_map(|presence| presence.groups(rules));
                keyed.extend(groups.map(|(group, _)| (group, id)));
            }
        }
        if self.families.has_keys {
            self.add_family_keys(&mut keyed, rules);
        }
        keyed.sort_unstable();
        self.log.current().keyed = keyed;
    }

    #[inline(always)]
    pub fn history(&self, id: NetId) -> History<'_> {
        let index = id.index() - self.first_id.index();
        let (replica, changes) = (&self.replicas[index], &self.stripes[index / STRIPE_IDS].changes);
        History { id, replica, marks: self.marks.of(id, replica), changes, log: &self.log, veil: flag::MASK_CHANGED }
    }

    /// The entity as it is, if it is alive.
    #[inline]
    pub fn now(&self, id: NetId) -> Option<Presence<'_>> {
        self.history(id).now()
    }

    /// The entity as it was at the end of a tick that the log reaches, if it was alive.
    #[inline]
    pub fn presence_at(&self, id: NetId, tick: Tick) -> Option<Presence<'_>> {
        self.history(id).at(tick)
    }

    /// Calls `visit` with each entity that has changed in this tick.
    #[inline]
    pub fn for_each_changed(&self, mut visit: impl FnMut(History<'_>)) {
        for (first, changes) in self.changes() {
            for (index, change) in changes.iter().enumerate() {
                changes.get(index + AHEAD).into_iter().for_each(|ahead| self.prefetch(first + ahead.place.into()));
                visit(self.history(first + change.place.into()));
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
        let masks =
            [0, 1, 2, 3, 4].map(|tick| rig.1.presence_at(id, Tick(tick)).map(|presence| presence.visibility().tags));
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
