//! The shared log: what changed in each of the last ticks, and what it was before.

use std::collections::VecDeque;

use kenning_wire::motion::{Difference, Motion, Nudges, ShortMotion, VELOCITY_PARTS};

use super::stripe::STRIPE_IDS;
use super::{NetChange, Replica};
use crate::base::geometry::Fine;
use crate::base::memory::{AHEAD, prefetch_from, recycle};
use crate::base::{GroupKey, IdFilter, NetId, Tick};
use crate::delta::Witnesses;

pub(crate) mod flag {
    pub const BORN: u8 = 1;
    pub const DIED: u8 = 2;
    /// It has a new motion.
    pub const MOVED: u8 = 4;
    pub const TELEPORTED: u8 = 8;
    /// Its visibility, a key or its team changed.
    pub const MARKS_CHANGED: u8 = 16;
    /// Some sessions are to be shown a guarded field or a team field differently.
    pub const DISCLOSED: u8 = 32;
    /// Its new motion is too far from the old one for a [`Shift`](super::Shift), began before its tick, or has another parent.
    pub const FAR: u8 = 64;
    /// It may have been hidden until now, so a record must not tell how it moved before.
    pub const MASK_CHANGED: u8 = 128;
}

/// A change's tick and its place among its stripe's changes of that tick. The default is older than any tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ChangeRef(u64);

const INDEX_BITS: u32 = u16::BITS;

impl ChangeRef {
    #[inline]
    pub fn new(tick: Tick, index: usize) -> Self {
        Self(tick.0 << INDEX_BITS | index as u64)
    }

    #[inline]
    pub fn tick(self) -> Tick {
        Tick(self.0 >> INDEX_BITS)
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 % (1 << INDEX_BITS)) as usize
    }
}

/// All that happened to one entity in one tick. Three quarters of a cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// The same entity's change before this one: how many ticks before, as far as that fits, and its place then.
    pub previous_age: u16,
    pub previous_index: u16,
    /// The fields to send, a bit each.
    pub fields: u64,
    /// Its id, less the first of its stripe.
    pub place: u16,
    pub old_at: Fine,
    /// With `MARKS_CHANGED`, where its old marks start among the tick's.
    pub old_marks: u32,
    pub flags: u8,
    pub has_keys: bool,
    pub shift: Shift,
    /// The same, as it travels.
    pub short: ShortMotion,
}

impl Change {
    /// Gives its entity a motion that starts in its tick, whatever else has happened to it in that one.
    #[inline(always)]
    pub(super) fn set_motion(
        &mut self,
        replica: &mut Replica,
        motion: Motion,
        is_teleport: bool,
        tick: Tick,
        axes: u8,
    ) {
        let earlier = if self.flags & flag::MOVED == 0 { Shift::default() } else { self.shift };
        let shift = earlier.plus(&replica.motion, tick.low_bits().wrapping_sub(replica.start_tick), &motion);
        self.flags |=
            flag::MOVED | (flag::FAR * u8::from(shift.is_none())) | (flag::TELEPORTED * u8::from(is_teleport));
        let shift = shift.unwrap_or_default();
        let is_near = self.flags & (flag::FAR | flag::TELEPORTED) == 0;
        (self.shift, self.short) =
            (shift, if is_near { ShortMotion::nudge(shift.difference(), axes) } else { ShortMotion::NONE });
        (replica.motion, replica.start_tick) = (motion, tick.low_bits());
    }

    /// Has the motion that it has just given start earlier. Only a whole motion can say so.
    pub(super) fn backdate(&mut self, replica: &mut Replica, age: u32) {
        (self.flags, self.short) = (self.flags | flag::FAR, ShortMotion::NONE);
        replica.start_tick = replica.start_tick.wrapping_sub(age);
    }

    /// As `set_motion`, for an entity that goes from one point to another.
    #[inline(always)]
    pub(super) fn set_point(&mut self, replica: &mut Replica, point: [u32; 3], tick: Tick, axes: u8) {
        debug_assert!(!replica.motion.is_segment());
        let (from, short) = (replica.motion.start, ShortMotion::hop(replica.motion.start, point, axes));
        if short == ShortMotion::NONE || self.flags & flag::MOVED != 0 {
            return self.set_motion(replica, Motion { start: point, velocity: [0; 3] }, false, tick, axes);
        }
        let parts = |axis: usize| point[axis].wrapping_sub(from[axis]) as i16 * VELOCITY_PARTS as i16;
        (self.flags, self.shift.start, self.short) = (self.flags | flag::MOVED, [parts(0), parts(1), parts(2)], short);
        (replica.motion.start, replica.start_tick) = (point, tick.low_bits());
    }

    /// Whether it is a short motion and no more.
    #[inline(always)]
    pub(super) fn is_only_short(&self, replica: &Replica) -> bool {
        self.fields == 0 && self.flags == flag::MOVED && self.short != ShortMotion::NONE && self.old_at == replica.at
    }

    /// As all that has happened to its entity since the tick before its own.
    #[inline(always)]
    pub(super) fn alone(&self, since: Tick) -> NetChange {
        let Self { fields, flags, old_at, short, .. } = *self;
        NetChange { since, fields, flags, old_at, short, nudges: Nudges::NONE }
    }
}

/// A new motion less the old one, at the tick of the change, in 256ths of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shift {
    pub start: [i16; 3],
    pub velocity: [i16; 3],
}

impl Shift {
    #[inline(always)]
    pub fn difference(self) -> Difference {
        let widen = |[x, y, z]: [i16; 3]| [x.into(), y.into(), z.into()];
        Difference { start: widen(self.start), velocity: widen(self.velocity) }
    }

    /// With the way from `old`, which is `age` ticks old, to `new` added. `None` if that is too far.
    #[inline(always)]
    pub fn plus(mut self, old: &Motion, age: u32, new: &Motion) -> Option<Self> {
        let mut fits = true;
        for axis in 0..3 {
            let steps = i64::from(new.start[axis]) - i64::from(old.start[axis]);
            let start = steps * VELOCITY_PARTS as i64 - i64::from(old.velocity[axis]) * i64::from(age);
            let velocity = i64::from(new.velocity[axis]) - i64::from(old.velocity[axis]);
            for (sum, more) in [(&mut self.start[axis], start), (&mut self.velocity[axis], velocity)] {
                let exact = i64::from(*sum) + more;
                *sum = exact as i16;
                fits &= i64::from(*sum) == exact;
            }
        }
        fits.then_some(self)
    }
}

/// One stripe's changes, for each tick in which it had any.
pub(super) struct ChangeLog(Ring<Vec<Change>>);

impl ChangeLog {
    pub fn new(ticks: u64) -> Self {
        Self(Ring::new(ticks))
    }

    /// Starts on `tick`, and forgets the changes up to `floor`.
    pub fn turn_to(&mut self, tick: Tick, floor: Tick) {
        let last = self.0.turned.back().map_or(0, |&last| self.0.get(last).len());
        recycle(self.0.turn_to(tick, floor), last);
    }

    /// It means nothing for a tick that it has not been turned to, or has forgotten.
    #[inline(always)]
    pub fn of_tick(&self, tick: Tick) -> &[Change] {
        self.0.get(tick)
    }

    pub fn after(&self, since: Tick) -> impl Iterator<Item = &[Change]> {
        self.0.turned.iter().rev().take_while(move |&&tick| tick > since).map(|&tick| self.of_tick(tick))
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Change> {
        self.0.pages.iter_mut().flatten()
    }

    /// For the tick that it is turned to.
    #[inline(always)]
    pub fn open(&mut self, tick: Tick) -> OpenChanges<'_> {
        OpenChanges { changes: self.0.get_mut(tick), tick }
    }
}

/// One stripe's changes of the tick that is being logged.
pub(super) struct OpenChanges<'a> {
    changes: &'a mut Vec<Change>,
    tick: Tick,
}

impl<'a> OpenChanges<'a> {
    /// An entity's change. Ask for it before changing the replica.
    #[inline(always)]
    pub fn of(self, id: NetId, replica: &mut Replica) -> &'a mut Change {
        let (Self { changes, tick }, previous) = (self, replica.last_change);
        if previous.tick() == tick {
            return &mut changes[previous.index()];
        }
        replica.last_change = ChangeRef::new(tick, changes.len());
        prefetch_from(changes, changes.len() + AHEAD);
        changes.push_mut(Change {
            previous_age: (tick - previous.tick()).min(u16::MAX.into()) as u16,
            previous_index: previous.index() as u16,
            fields: 0,
            place: (id.index() % STRIPE_IDS) as u16,
            old_at: replica.at,
            old_marks: 0,
            flags: 0,
            shift: Shift::default(),
            short: ShortMotion::UNCHANGED,
            has_keys: replica.mark_words > 2,
        })
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> OpenChanges<'_> {
        OpenChanges { changes: self.changes, tick: self.tick }
    }
}

/// The rest of what happened in one tick.
#[derive(Default)]
pub(crate) struct Page {
    pub old_marks: Vec<u64>,
    pub deaths: IdFilter,
    /// The old and new keys of each change that matters to a group, with its id, sorted.
    pub keyed: Vec<(GroupKey, NetId)>,
    /// The id and fields of each disclosure, sorted by id.
    pub disclosures: Vec<(NetId, u64, Witnesses)>,
    /// Each child that changed, after its old root and after its new one, sorted.
    pub children: Vec<(NetId, NetId)>,
    /// Whether any of those has a record that the sorted changes lack.
    pub has_unsorted_children: bool,
}

pub(crate) struct Log {
    pages: Ring<Page>,
    pub tick: Tick,
}

impl Log {
    pub fn new(ticks: u64, tick: Tick) -> Self {
        Self { pages: Ring::new(ticks), tick }
    }

    /// The most ticks that it can cover.
    pub fn ticks(&self) -> u64 {
        self.pages.ticks()
    }

    /// It has every change after this tick.
    pub fn floor(&self) -> Tick {
        self.pages.floor()
    }

    /// Starts on `tick`, and forgets the changes up to `floor`.
    pub fn turn_to(&mut self, tick: Tick, floor: Tick) {
        let keyed = self.current().keyed.len();
        self.tick = tick;
        let page = self.pages.turn_to(tick, floor);
        recycle(&mut page.keyed, keyed);
        page.old_marks.clear();
        page.deaths = IdFilter::default();
        page.disclosures.clear();
        page.children.clear();
        page.has_unsorted_children = false;
    }

    #[inline]
    pub fn page(&self, tick: Tick) -> &Page {
        self.pages.get(tick)
    }

    #[inline]
    pub fn current(&mut self) -> &mut Page {
        self.pages.get_mut(self.tick)
    }
}

/// A page for each of the last ticks that some session still needs.
///
/// Pages that nobody needs are used again at once, while they are in the cache. So when every client keeps up, a ring
/// is a single page.
///
/// Invariant: `floor` is below the newest tick, by no more than the number of pages.
pub(super) struct Ring<T> {
    pages: Box<[T]>,
    spare: Vec<T>,
    floor: Tick,
    /// The ticks after `floor` that it has been turned to, rising. The other pages are blank.
    turned: VecDeque<Tick>,
}

impl<T: Default> Ring<T> {
    /// `ticks` is a power of two.
    pub fn new(ticks: u64) -> Self {
        let (spare, floor, turned) = Default::default();
        Self { pages: (0..ticks).map(|_| T::default()).collect(), spare, floor, turned }
    }

    pub fn ticks(&self) -> u64 {
        self.pages.len() as u64
    }

    pub fn floor(&self) -> Tick {
        self.floor
    }

    /// Keeps the pages after tick `floor`, and gives the one for `tick`, holding whatever it held.
    pub fn turn_to(&mut self, tick: Tick, floor: Tick) -> &mut T {
        let floor = floor.clamp(tick.saturating_sub(self.ticks()).max(self.floor), tick - 1);
        while let Some(retired) = self.turned.pop_front_if(|turned| *turned <= floor) {
            let page = std::mem::take(self.get_mut(retired));
            self.spare.push(page);
        }
        self.floor = floor;
        self.turned.push_back(tick);
        debug_assert!((1..=self.ticks()).contains(&(tick - floor)));
        *self.get_mut(tick) = self.spare.pop().unwrap_or_default();
        self.get_mut(tick)
    }

    #[inline]
    pub fn get(&self, tick: Tick) -> &T {
        &self.pages[tick.0 as usize & (self.pages.len() - 1)]
    }

    #[inline]
    pub fn get_mut(&mut self, tick: Tick) -> &mut T {
        &mut self.pages[tick.0 as usize & (self.pages.len() - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_three_quarters_of_a_cache_line() {
        assert_eq!(size_of::<Change>(), 48);
    }

    #[test]
    fn a_ring_keeps_the_pages_after_its_floor_and_no_more_than_it_has() {
        let mut ring = Ring::<u64>::new(4);
        (1..=6).for_each(|tick| *ring.turn_to(Tick(tick), Tick(0)) = tick);
        assert_eq!((ring.floor(), [3, 4, 5, 6].map(|tick| *ring.get(Tick(tick)))), (Tick(2), [3, 4, 5, 6]));
        assert_eq!(*ring.turn_to(Tick(7), Tick(7)), 6, "the newest page is used again, while it is in the cache");
        assert_eq!(ring.floor(), Tick(6));
    }
}
