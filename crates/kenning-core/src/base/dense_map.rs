//! Values under the keys of another table, side by side, so that a pass costs only what it holds and threads can share
//! them out.

use std::ops::{Index, IndexMut};

use slotmap::{Key, SecondaryMap};

/// Invariant: `places[keys[n]]` is `n`.
pub(crate) struct DenseMap<K: Key, V> {
    keys: Vec<K>,
    values: Vec<V>,
    places: SecondaryMap<K, u32>,
}

impl<K: Key, V> Default for DenseMap<K, V> {
    fn default() -> Self {
        Self { keys: Vec::new(), values: Vec::new(), places: SecondaryMap::new() }
    }
}

impl<K: Key, V> DenseMap<K, V> {
    /// For a key that it lacks.
    pub fn insert(&mut self, key: K, value: V) {
        let old = self.places.insert(key, self.keys.len() as u32);
        debug_assert!(old.is_none());
        self.keys.push(key);
        self.values.push(value);
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        let place = self.places.remove(key)?;
        let removed = self.keys.swap_remove(place as usize);
        debug_assert_eq!(removed, key);
        self.keys.get(place as usize).into_iter().for_each(|&moved| self.places[moved] = place);
        Some(self.values.swap_remove(place as usize))
    }

    #[inline]
    pub fn contains_key(&self, key: K) -> bool {
        self.places.contains_key(key)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.values[*self.places.get(key)? as usize])
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        Some(&mut self.values[*self.places.get(key)? as usize])
    }

    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.values.iter()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.values.iter_mut()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.keys.iter().copied().zip(&mut self.values)
    }

    pub fn as_mut_slices(&mut self) -> (&[K], &mut [V]) {
        (&self.keys, &mut self.values)
    }
}

impl<K: Key, V> Index<K> for DenseMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.values[self.places[key] as usize]
    }
}

impl<K: Key, V> IndexMut<K> for DenseMap<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.values[self.places[key] as usize]
    }
}
