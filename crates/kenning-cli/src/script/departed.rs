//! The names of entities that are gone.

use std::hash::{DefaultHasher, Hash, Hasher};

const WORDS: usize = 1 << 14;

/// A bit for each name's hash, since a server that runs for ever cannot keep the names. It never forgets one, and takes
/// more strangers for them as it fills.
#[derive(Default)]
pub struct Departed(Vec<u64>);

impl Departed {
    pub fn add(&mut self, name: &str) {
        let (word, bit) = locate(name);
        self.0.resize(WORDS, 0);
        self.0[word] |= bit;
    }

    pub fn may_have(&self, name: &str) -> bool {
        let (word, bit) = locate(name);
        self.0.get(word).is_some_and(|bits| bits & bit != 0)
    }
}

fn locate(name: &str) -> (usize, u64) {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let hash = hasher.finish();
    ((hash / 64) as usize % WORDS, 1 << (hash % 64))
}
