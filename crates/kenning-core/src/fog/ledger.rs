//! What one worker of a mesh says of walls, in a form that any gateway can join with the other workers' words.
//!
//! Each tile has a version, which is odd if the tile is opaque, and the highest of any worker's holds. Until a realm's
//! first tick a version counts the tile's changes, so the same map from many workers is that map, and a worker that goes
//! on to open or shut a door there outranks the rest. Later writes are ranked above all those, by a logical clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kenning_wire::block::{FOG_CHUNK, MAX_FOG_TILES};
use kenning_wire::codec::{Decoded, require};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The lowest version of a write after its realm's first tick.
const LATER: u64 = 1 << 32;
const END_OF_TIME: u64 = 1 << 62;
const MOST_CHUNKS: u32 = (MAX_FOG_TILES / FOG_CHUNK).pow(2);

/// The tiles of a chunk that have one version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Layer {
    version: u64,
    tiles: u64,
}

/// One worker's word on a chunk of fog tiles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WallChunk(SmallVec<[Layer; 1]>);

impl WallChunk {
    /// Checks one that has come off the bus with this index.
    pub fn check(&self, index: u32) -> Decoded<()> {
        require(index < MOST_CHUNKS, "a wall is beyond any realm")?;
        let add = |seen: u64, it: &Layer| (it.tiles != 0 && it.tiles & seen == 0).then_some(seen | it.tiles);
        require(self.0.iter().try_fold(0, add).is_some(), "a wall has no tiles, or one of them twice")
    }

    /// How many versions its tiles have, which its size goes by.
    pub fn versions(&self) -> usize {
        self.0.len()
    }

    /// Whether any of it was written after its realm's first tick.
    pub fn has_later_writes(&self) -> bool {
        self.0.iter().any(|layer| layer.version >= LATER)
    }

    /// The opaque tiles of a chunk, given every worker's word on it.
    pub fn join<'a>(words: impl Iterator<Item = &'a Self>) -> u64 {
        let mut layers: SmallVec<[Layer; 8]> = words.flat_map(|word| &word.0).copied().collect();
        layers.sort_unstable_by_key(|layer| layer.version);
        layers.iter().fold(0, |opaque, it| if it.version % 2 == 1 { opaque | it.tiles } else { opaque & !it.tiles })
    }

    /// Gives each of some tiles the version that follows from its old one. Says whether that changed any.
    fn rewrite(&mut self, tiles: u64, next: impl Fn(u64) -> u64) -> bool {
        let old = std::mem::take(self);
        let unwritten = Layer { version: 0, tiles: old.0.iter().fold(u64::MAX, |rest, layer| rest & !layer.tiles) };
        for layer in old.0.iter().chain([&unwritten]) {
            self.add(layer.version, layer.tiles & !tiles);
            self.add(next(layer.version), layer.tiles & tiles);
        }
        self.0.sort_unstable_by_key(|layer| Reverse(layer.version));
        *self != old
    }

    fn add(&mut self, version: u64, tiles: u64) {
        match self.0.iter_mut().find(|layer| layer.version == version) {
            Some(layer) => layer.tiles |= tiles,
            None => self.0.extend((version != 0 && tiles != 0).then_some(Layer { version, tiles })),
        }
    }
}

/// The walls that a worker's game has set. A chunk goes by its realm's space and its index there.
#[derive(Default)]
pub struct WallLedger {
    chunks: BTreeMap<(u64, u32), WallChunk>,
    changed: BTreeSet<(u64, u32)>,
    /// Later than every write that has been given out or heard of.
    time: u64,
}

impl WallLedger {
    pub(super) fn write(&mut self, key: (u64, u32), tiles: u64, is_opaque: bool, is_before_first_tick: bool) {
        let (parity, time) = (u64::from(is_opaque), self.time);
        // A later write counts even if it changes nothing here, since another worker may have changed those tiles.
        self.rewrite(key, tiles, |old| match is_before_first_tick {
            true => old + u64::from(old % 2 != parity),
            false => LATER + 2 * time + parity,
        });
    }

    fn rewrite(&mut self, key: (u64, u32), tiles: u64, next: impl Fn(u64) -> u64) {
        let chunk = self.chunks.entry(key).or_default();
        if chunk.rewrite(tiles, next) {
            self.changed.insert(key);
        }
        if chunk.0.is_empty() {
            self.chunks.remove(&key);
        }
    }

    pub(super) fn forget(&mut self, space: u64) {
        let all = (space, 0)..=(space, u32::MAX);
        self.chunks.extract_if(all.clone(), |_, _| true).for_each(drop);
        self.changed.extract_if(all, |_| true).for_each(drop);
    }

    /// The chunks of a space that it has a word on.
    pub fn indices(&self, space: u64) -> impl Iterator<Item = u32> {
        self.chunks.range((space, 0)..=(space, u32::MAX)).map(|(&(_, index), _)| index)
    }

    /// Its word on a chunk, which may be empty.
    pub fn chunk(&self, space: u64, index: u32) -> WallChunk {
        self.chunks.get(&(space, index)).cloned().unwrap_or_default()
    }

    /// The chunks that have changed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<(u64, u32)> {
        self.time += u64::from(!self.changed.is_empty());
        std::mem::take(&mut self.changed)
    }

    /// Its logical clock, for other workers to [hear](Self::hear_time).
    pub fn time(&self) -> u64 {
        self.time
    }

    /// Has its next writes outrank all that another worker had made by its `time`.
    pub fn hear_time(&mut self, time: u64) -> Decoded<()> {
        require(time < END_OF_TIME, "a worker's clock is out of range")?;
        self.time = self.time.max(time);
        Ok(())
    }

    /// Takes the word of a worker that is leaving for its own, where that outranks it.
    pub fn inherit(&mut self, space: u64, index: u32, theirs: &WallChunk) {
        theirs.0.iter().for_each(|layer| self.rewrite((space, index), layer.tiles, |ours| ours.max(layer.version)));
    }

    /// Gives up the writes that another worker has since undone, so that they do not come back if it dies.
    pub fn give_way(&mut self, space: u64, index: u32, theirs: &WallChunk) {
        for &Layer { version, tiles } in &theirs.0 {
            let is_undone = |ours: u64| (LATER..version).contains(&ours) && ours % 2 != version % 2;
            self.rewrite((space, index), tiles, |ours| if is_undone(ours) { version % 2 } else { ours });
        }
    }
}
