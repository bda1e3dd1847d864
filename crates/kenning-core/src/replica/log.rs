//! The shared log: what changed in each of the last ticks, and what it was before.

use kenning_wire::motion::{Difference, Motion, Nudges, Spread, VELOCITY_PARTS};

use crate::base::geometry::Fine;
use crate::base::memory::recycle;
use crate::base::{GroupKey, NetId, Tick};

pub(crate) mod flag {
    pub const BORN: u8 = 1;
    pub const DIED: u8 = 2;
    /// It has a new motion.
    pub const MOVED: u8 = 4;
    pub const TELEPORTED: u8 = 8;
    /// Its mask or a key changed.
    pub const MARKS_CHANGED: u8 = 16;
    /// Some sessions are to be shown a guarded field differently.
    pub const DISCLOSED: u8 = 32;
    /// Its new motion is too far from the old one for a [`Shift`](super::Shift).
    pub const FAR: u8 = 64;
}

/// A change's tick and its place among that tick's changes. The default is older than any tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ChangeRef(u64);

const INDEX_BITS: u32 = 27;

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
    pub previous_index: u32,
    /// The fields to send, a bit each.
    pub fields: u64,
    pub id: NetId,
    pub old_at: Fine,
    /// With `MARKS_CHANGED`, where its old marks start among the tick's.
    pub old_marks: u32,
    pub flags: u8,
    pub shift: Shift,
    pub has_keys: bool,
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

/// The union of an entity's changes over some ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NetChange {
    pub fields: u64,
    pub flags: u8,
    /// How far the newest motion is from any that a client had in those ticks, and the way from each to the next.
    pub spread: Spread,
    pub nudges: Nudges,
}

impl NetChange {
    #[inline(always)]
    pub fn of_one_tick(fields: u64, flags: u8, shift: Shift, axes: u8) -> Self {
        let mut net = Self { fields, flags, ..Self::default() };
        net.spread.add(shift.difference());
        net.nudges.prepend_change(shift.difference(), axes, false);
        net
    }
}

#[derive(Default)]
pub(crate) struct Page {
    pub changes: Vec<Change>,
    pub old_marks: Vec<u64>,
    /// The old and new keys of each change that matters to a group, with its id, sorted.
    pub keyed: Vec<(GroupKey, NetId)>,
    /// The id, field and mask of each disclosure, sorted.
    pub disclosures: Vec<(NetId, u8, u32)>,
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
        let last = self.current();
        let (changes, keyed) = (last.changes.len(), last.keyed.len());
        self.tick = tick;
        let page = self.pages.turn_to(tick, floor);
        recycle(&mut page.changes, changes);
        recycle(&mut page.keyed, keyed);
        page.old_marks.clear();
        page.disclosures.clear();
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
/// Invariant: `floor` is below `newest`, by no more than the number of pages.
pub(super) struct Ring<T> {
    pages: Box<[T]>,
    spare: Vec<T>,
    /// It has the pages after this tick, up to `newest`. The others are blank.
    floor: Tick,
    newest: Tick,
}

impl<T: Default> Ring<T> {
    /// `ticks` is a power of two.
    pub fn new(ticks: u64) -> Self {
        Self { pages: (0..ticks).map(|_| T::default()).collect(), spare: Vec::new(), floor: Tick(0), newest: Tick(0) }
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
        for retired in self.floor.after_until(floor.min(self.newest)) {
            let page = std::mem::take(self.get_mut(retired));
            self.spare.push(page);
        }
        (self.floor, self.newest) = (floor, tick);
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
    fn a_ring_keeps_the_pages_after_its_floor_and_no_more_than_it_has() {
        let mut ring = Ring::<u64>::new(4);
        (1..=6).for_each(|tick| *ring.turn_to(Tick(tick), Tick(0)) = tick);
        assert_eq!((ring.floor(), [3, 4, 5, 6].map(|tick| *ring.get(Tick(tick)))), (Tick(2), [3, 4, 5, 6]));
        assert_eq!(*ring.turn_to(Tick(7), Tick(7)), 6, "the newest page is used again, while it is in the cache");
        assert_eq!(ring.floor(), Tick(6));
    }
}
