//! An id and its archetype's class in one word, as cells and digests list them.

/// The id is above this many bits of class.
pub(crate) const CLASS_BITS: u32 = 5;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member(pub u32);

impl Member {
    #[inline(always)]
    pub fn new(id: u32, class: u8) -> Self {
        Self(id << CLASS_BITS | u32::from(class))
    }

    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0 >> CLASS_BITS
    }

    #[inline(always)]
    pub fn is_among(self, classes: u32) -> bool {
        classes >> (self.0 % (1 << CLASS_BITS)) & 1 != 0
    }
}
