//! The engine's own numbers, each with a type, so that one cannot be taken for another.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

macro_rules! indices {
    ($($(#[$doc:meta])* $visibility:vis $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(transparent)]
        $visibility struct $name($visibility u32);

        #[allow(dead_code, reason = "not every kind of index needs all of these")]
        impl $name {
            /// In place of one, where an `Option` would make a table larger.
            pub(crate) const NONE: Self = Self(u32::MAX);

            #[inline]
            pub(crate) fn at(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                Self(index as u32)
            }

            /// As an index into a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            #[inline]
            pub(crate) fn some(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }
    )*};
}

indices! {
    /// Where an entity is in its authority's tables. Another entity can have it as soon as that one is gone.
    pub Slot;
    /// Where an entity's fields are in its archetype's table.
    pub(crate) FieldRow;
    /// Where a mover is in its archetype's columns. It changes when another mover leaves them.
    pub(crate) MoverRow;
    /// What clients know an entity by, in one realm.
    pub(crate) NetId;
}

impl NetId {
    /// Those of positionless entities start here, above those of every realm.
    pub const FIRST_POSITIONLESS: Self = Self(1 << 27);

    #[inline]
    pub fn is_positioned(self) -> bool {
        self < Self::FIRST_POSITIONLESS
    }

    /// From this one up to `end`, which is left out.
    pub fn until(self, end: Self) -> impl Iterator<Item = Self> {
        (self.0..end.0).map(Self)
    }
}

impl Add<u32> for NetId {
    type Output = Self;

    fn add(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// The number of a tick. The first is 1. Subtracting one from another gives a count of ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(pub u64);

impl Tick {
    /// The ticks after this one, up to and with `last`.
    #[inline]
    pub fn after_until(self, last: Self) -> impl Iterator<Item = Self> {
        (self.0 + 1..last.0 + 1).map(Self)
    }

    #[inline]
    pub fn saturating_sub(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }

    #[inline]
    pub fn is_multiple_of(self, period: u64) -> bool {
        self.0.is_multiple_of(period)
    }

    /// Enough to tell the age of a motion, in tables where a whole tick would not fit.
    #[inline]
    pub fn low_bits(self) -> u32 {
        self.0 as u32
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    #[inline]
    fn add(self, ticks: u64) -> Self {
        Self(self.0 + ticks)
    }
}

impl Sub<u64> for Tick {
    type Output = Self;

    #[inline]
    fn sub(self, ticks: u64) -> Self {
        Self(self.0 - ticks)
    }
}

impl Sub for Tick {
    type Output = u64;

    #[inline]
    fn sub(self, earlier: Self) -> u64 {
        self.0 - earlier.0
    }
}

/// One group: the index of its set, and its key there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct GroupKey {
    pub set: u8,
    pub key: u64,
}
