//! One entity as the log has it: as it is, as it was at a tick, and what has happened to it since.

use kenning_wire::motion::{Difference, Nudges, ShortMotion, Spread};

use super::families::parent_in;
use super::log::{Change, ChangeLog, ChangeRef, Log, flag};
use super::{Life, Presence, Replica};
use crate::base::geometry::Fine;
use crate::base::memory::{prefetch, prefetch_from};
use crate::base::{NetId, Tick, Visibility};

#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub id: NetId,
    pub replica: &'a Replica,
    pub(super) marks: &'a [u64],
    /// Its stripe's.
    pub(super) changes: &'a ChangeLog,
    pub(super) log: &'a Log,
    /// The flag that keeps a record from telling how it moved before, or 0 for those who have seen it all along.
    pub(super) veil: u8,
}

/// The union of an entity's changes after some tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NetChange {
    pub since: Tick,
    pub fields: u64,
    pub flags: u8,
    pub old_at: Fine,
    /// Its motion's record, if that covers one tick and is short.
    pub short: ShortMotion,
    pub nudges: Nudges,
}

impl NetChange {
    #[inline(always)]
    pub fn without_motion(self) -> Self {
        Self { flags: 0, short: ShortMotion::UNCHANGED, ..self }
    }
}

impl<'a> History<'a> {
    /// The entity as it is, if it is alive.
    #[inline(always)]
    pub fn now(&self) -> Option<Presence<'a>> {
        (self.replica.life == Life::Alive).then(|| Presence::of(self.id, self.replica, self.marks))
    }

    /// The entity as it was at the end of a tick that the log reaches, if it was alive.
    #[inline(always)]
    pub fn at(&self, tick: Tick) -> Option<Presence<'a>> {
        let (mut presence, mut existed) =
            (Presence::of(self.id, self.replica, self.marks), self.replica.life == Life::Alive);
        for (when, change) in self.changes_after(tick) {
            presence.at = change.old_at;
            if change.flags & flag::MARKS_CHANGED != 0 {
                presence.marks = &self.log.page(when).old_marks[change.old_marks as usize..][..self.marks.len()];
            }
            existed = change.flags & flag::BORN == 0;
        }
        existed.then_some(presence)
    }

    /// Masks that it has been visible with at every tick from `since` on.
    #[inline]
    pub fn seen_since(&self, since: Tick) -> Visibility {
        let Some(&now) = self.marks.first() else { return Visibility::ALL };
        let changes = self.changes_after(since).filter(|(_, change)| change.flags & flag::MASK_CHANGED != 0);
        let earlier = changes.map(|(when, change)| self.log.page(when).old_marks[change.old_marks as usize]);
        earlier.map(Visibility::from_bits).fold(Visibility::from_bits(now), Visibility::common)
    }

    /// For records that must not show that others have come to see it, or ceased to.
    #[inline(always)]
    pub(super) fn unveiled(self) -> Self {
        Self { veil: 0, ..self }
    }

    /// For records that must not tell how it moved before, since an ancestor may have been hidden.
    #[inline]
    pub(super) fn veiled(self) -> Self {
        Self { veil: flag::MOVED, ..self }
    }

    /// The last tick after `since` in which it changed its parent.
    #[inline]
    pub fn last_reparenting(&self, since: Tick) -> Option<Tick> {
        let parent = self.replica.parent();
        let is_reparenting = |change: &Change| change.flags & flag::BORN == 0 && parent_in(change.old_at) != parent;
        self.changes_after(since).find(|(_, change)| is_reparenting(change)).map(|(tick, _)| tick)
    }

    /// Starts loading its marks, and its last change if that is after tick `since`.
    #[inline(always)]
    pub fn prefetch(&self, since: Tick) {
        self.marks.first().into_iter().for_each(prefetch);
        let last = self.replica.last_change;
        prefetch_from(self.changes.of_tick(last.tick()), last.index() * usize::from(last.tick() > since));
    }

    /// Its changes after tick `since`, each with its tick, from the last back.
    #[inline(always)]
    fn changes_after(&self, since: Tick) -> impl Iterator<Item = (Tick, &'a Change)> + use<'a> {
        let (mut next, changes) = (self.replica.last_change, self.changes);
        std::iter::from_fn(move || {
            let tick = Some(next.tick()).filter(|&tick| tick > since)?;
            let change = &changes.of_tick(tick)[next.index()];
            next = ChangeRef::new(tick - u64::from(change.previous_age), change.previous_index.into());
            Some((tick, change))
        })
    }

    #[inline(always)]
    pub fn net_change(&self, since: Tick) -> NetChange {
        let (old_at, short, nudges, mut later) =
            (self.replica.at, ShortMotion::NONE, Nudges::default(), self.log.tick + 1);
        let mut net = NetChange { since, fields: 0, flags: 0, old_at, short, nudges };
        if since + 1 == self.log.tick {
            return self.changes_after(since).next().map_or(net, |(_, change)| change.alone(since));
        }
        for (tick, change) in self.changes_after(since) {
            (net.fields, net.flags, net.old_at) = (net.fields | change.fields, net.flags | change.flags, change.old_at);
            net.nudges.prepend_quiet(std::mem::replace(&mut later, tick) - tick - 1);
            net.nudges.prepend(change.short);
        }
        net.nudges.prepend_quiet(later - since - 1);
        net
    }

    /// The tick of the last teleport in `net`, unless it may have been hidden since.
    #[inline(always)]
    pub fn last_teleport(&self, net: NetChange) -> Option<Tick> {
        if net.flags & flag::TELEPORTED == 0 {
            return None;
        }
        let is_last = |(_, change): &(Tick, &Change)| change.flags & (flag::TELEPORTED | self.veil) != 0;
        let (tick, change) = self.changes_after(net.since).find(is_last)?;
        (change.flags & flag::TELEPORTED != 0).then_some(tick)
    }

    /// How far its motion is from any that it has had since tick `since`.
    #[inline(always)]
    pub fn spread(&self, since: Tick) -> Spread {
        /// Far short of this, only a full motion will do.
        const FARTHEST: i32 = 1 << 28;
        // A point's age does not travel, so it starts in the frame that carries it.
        let start_tick =
            if self.replica.motion.is_segment() { self.replica.start_tick } else { self.log.tick.low_bits() };
        let (mut spread, mut total) = (Spread::default(), Difference::default());
        for (tick, change) in self.changes_after(since) {
            let (shift, ticks) = (change.shift.difference(), start_tick.wrapping_sub(tick.low_bits()) as i32);
            for axis in 0..3 {
                let start = total.start[axis] + shift.start[axis] + shift.velocity[axis] * ticks;
                total.start[axis] = start.clamp(-FARTHEST, FARTHEST);
                total.velocity[axis] += shift.velocity[axis];
            }
            spread.add(total);
        }
        spread
    }
}
