//! What is remembered for a while.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// Each entry is kept until a tick that was given with it. Clients choose some keys, so it has the standard hasher.
pub struct Recent<K, V> {
    entries: HashMap<K, (V, u64)>,
    by_age: VecDeque<(K, u64)>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), by_age: VecDeque::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Clone> Recent<K, V> {
    /// `until` does not fall from one call to the next.
    pub fn insert(&mut self, key: K, value: V, until: u64) {
        if self.entries.insert(key, (value, until)).is_none() {
            self.by_age.push_back((key, until));
        }
    }

    /// What was given with a key, unless that has expired.
    pub fn get(&self, key: K) -> Option<V> {
        self.entries.get(&key).map(|(value, _)| value.clone())
    }

    /// How many entries it has.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Forgets those that were to be kept until before `tick`.
    pub fn expire(&mut self, tick: u64) {
        while let Some((key, _)) = self.by_age.pop_front_if(|&mut (_, until)| until < tick) {
            match self.entries[&key].1 {
                until if until < tick => _ = self.entries.remove(&key),
                until => self.by_age.push_back((key, until)),
            }
        }
    }
}
