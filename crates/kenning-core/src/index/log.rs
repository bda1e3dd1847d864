//! The shared log: what changed in each of the last ticks, and what it was before.

use super::GroupKey;
use super::ring::Ring;
use crate::memory::recycle;
use crate::metric::Fine;

pub(crate) mod flag {
    pub const BORN: u8 = 1;
    pub const DIED: u8 = 2;
    /// It has a new motion.
    pub const MOVED: u8 = 4;
    pub const TELEPORTED: u8 = 8;
    /// Its mask or a key changed.
    pub const REMARKED: u8 = 16;
    /// Some sessions are to be shown a guarded field differently.
    pub const DISCLOSED: u8 = 32;
}

/// A change's tick and its place among that tick's changes. The default is older than any tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ChangeRef(u64);

const INDEX_BITS: u32 = 27;

impl ChangeRef {
    #[inline]
    pub fn new(tick: u64, index: usize) -> Self {
        Self(tick << INDEX_BITS | index as u64)
    }

    #[inline]
    pub fn tick(self) -> u64 {
        self.0 >> INDEX_BITS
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
    pub id: u32,
    pub old_at: Fine,
    /// With `REMARKED`, where its old marks start among the tick's.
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
pub(crate) struct Delta {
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
    pub keyed: Vec<(GroupKey, u32)>,
    /// The id, field and mask of each disclosure, sorted.
    pub disclosures: Vec<(u32, u8, u32)>,
}

pub(crate) struct Log {
    pages: Ring<Page>,
    pub tick: u64,
}

impl Log {
    pub fn new(ticks: u64) -> Self {
        Self { pages: Ring::new(ticks), tick: 0 }
    }

    /// The most ticks that it can cover.
    pub fn ticks(&self) -> u64 {
        self.pages.ticks()
    }

    /// It has every change after this tick.
    pub fn floor(&self) -> u64 {
        self.pages.floor()
    }

    /// Starts on `tick`, and forgets the changes up to `floor`.
    pub fn turn_to(&mut self, tick: u64, floor: u64) {
        let last = self.current();
        let (changes, keyed) = (last.changes.len(), last.keyed.len());
        self.tick = tick;
        let page = self.pages.turn_to(tick, floor);
        recycle(&mut page.changes, changes);
        recycle(&mut page.keyed, keyed);
        page.old_marks.clear();
        page.disclosures.clear();
    }

    #[inline(always)]
    pub fn page(&self, tick: u64) -> &Page {
        self.pages.get(tick)
    }

    #[inline(always)]
    pub fn current(&mut self) -> &mut Page {
        self.pages.get_mut(self.tick)
    }
}
