//! The shared log: what changed in each of the last ticks, and what it was before.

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

/// All that happened to one entity in one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// The same entity's change before this one.
    pub previous: ChangeRef,
    /// The fields to send, a bit each.
    pub fields: u64,
    pub id: NetId,
    pub old_at: Fine,
    /// With `MARKS_CHANGED`, where its old marks start among the tick's.
    pub old_marks: u32,
    pub flags: u8,
    /// How many steps, at most, the new motion starts from where the old one had it.
    pub jump: u8,
    /// How many steps a tick, at most, the two velocities differ by.
    pub swerve: u8,
    pub has_keys: bool,
}

/// The union of an entity's changes over some ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NetChange {
    pub fields: u64,
    pub flags: u8,
    /// How many steps, at most, the newest start is from any motion that a client had in those ticks.
    pub drift: u32,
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
