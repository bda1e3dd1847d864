//! A set of numbers that may answer yes for one that it lacks.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter<const WORDS: usize>([u64; WORDS]);

/// For some dozens of network ids.
pub(crate) type IdFilter = Filter<8>;

impl<const WORDS: usize> Default for Filter<WORDS> {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

impl<const WORDS: usize> Filter<WORDS> {
    #[inline]
    pub fn add(&mut self, number: usize) {
        self.0[number / 64 % WORDS] |= 1 << (number % 64);
    }

    #[inline]
    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }

    #[inline]
    pub fn may_have(&self, number: usize) -> bool {
        self.0[number / 64 % WORDS] >> (number % 64) & 1 != 0
    }

    #[inline]
    pub fn may_meet(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |shared, (ours, theirs)| shared | ours & theirs) != 0
    }
}
