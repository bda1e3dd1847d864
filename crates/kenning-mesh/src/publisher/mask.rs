//! A set of gateway slots.

use std::ops::{BitAnd, BitOr, Sub};

/// A set of gateway slots. A broker can route one message to all of the first 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mask([u64; 4]);

impl Mask {
    /// Just one slot.
    pub fn of(slot: u8) -> Self {
        let mut mask = Self::default();
        mask.0[usize::from(slot / 64)] = 1 << (slot % 64);
        mask
    }

    /// Whether it has no slot.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// Whether it has a slot.
    pub fn has(self, slot: u8) -> bool {
        !(self & Self::of(slot)).is_empty()
    }

    /// A bit for each of the first 64 slots.
    pub(crate) fn first_64(self) -> u64 {
        self.0[0]
    }

    /// Its slots, rising.
    pub fn slots(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let (first, word) = [0, 64, 128, 192].into_iter().zip(&mut self.0).find(|(_, word)| **word != 0)?;
            let slot = first + word.trailing_zeros() as u8;
            *word &= *word - 1;
            Some(slot)
        })
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $combine:expr;)*) => {$(
        impl $operator for Mask {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|word| $combine(self.0[word], other.0[word])))
            }
        }
    )*};
}

operators! {
    BitOr bitor u64::bitor;
    BitAnd bitand u64::bitand;
    Sub sub |ours: u64, theirs: u64| ours & !theirs;
}
