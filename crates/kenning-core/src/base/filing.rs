//! Indices, sorted by an address, that are filed once and looked up many times.

/// Invariant: it is sorted whenever it is read.
#[derive(Clone)]
pub(crate) struct Filing<K>(Vec<(K, u32)>);

impl<K> Default for Filing<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Copy> Filing<K> {
    pub fn add(&mut self, address: K, index: u32) {
        self.0.push((address, index));
    }

    pub fn sort(&mut self) {
        self.0.sort_unstable();
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> &[(K, u32)] {
        &self.0
    }

    #[inline]
    pub fn between(&self, low: K, high: K) -> impl Iterator<Item = u32> {
        self.entries_between(low, high).map(|&(_, index)| index)
    }

    #[inline]
    pub fn entries_between(&self, low: K, high: K) -> impl Iterator<Item = &(K, u32)> {
        let from = &self.0[self.0.partition_point(|&(address, _)| address < low)..];
        debug_assert!(from.iter().take(2).is_sorted());
        from.iter().take_while(move |&&(address, _)| address <= high)
    }

    #[inline]
    pub fn at(&self, address: K) -> impl Iterator<Item = u32> {
        self.between(address, address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_includes_both_its_ends() {
        let mut filing = Filing::default();
        (0..).zip([5, 3, 9, 5, 7]).for_each(|(index, address)| filing.add(address, index));
        filing.sort();
        assert_eq!(filing.between(5, 7).collect::<Vec<_>>(), [0, 3, 4]);
        assert_eq!(filing.at(4).count(), 0);
    }
}
