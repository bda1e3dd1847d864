//! Counts of entities by tile.

use std::collections::BTreeMap;

use kenning_wire::block::FORGET_ALL;
use kenning_wire::codec::{Reader, require};

use super::apply::NO_SUCH_ARCHETYPE;
use crate::ClientError;

/// How many entities of one archetype stand in one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// Which tile, counted from the realm's `min`. With two axes the third is 0.
    pub tile: [u32; 3],
    /// The archetype's index in the catalog.
    pub archetype: usize,
    /// How many, never 0.
    pub count: u32,
}

/// How many entities of each archetype stand in each tile of the realm.
#[derive(Clone, Debug, Default)]
pub struct Aggregate {
    tile_side: f64,
    axes: u8,
    counts: BTreeMap<([u32; 3], u32), u32>,
    changed: bool,
}

impl Aggregate {
    /// The side of a tile, or 0 if no aggregate has come since the last reset.
    pub fn tile_side(&self) -> f64 {
        self.tile_side
    }

    /// 2 or 3, or 0 if no aggregate has come since the last reset.
    pub fn axes(&self) -> u8 {
        self.axes
    }

    /// Whether the last frame brought counts or was a reset.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// The counts that are not 0, sorted by tile and then by archetype.
    pub fn tiles(&self) -> impl ExactSizeIterator<Item = Tile> {
        self.counts.iter().map(|(&(tile, archetype), &count)| Tile { tile, archetype: archetype as usize, count })
    }

    /// How many entities of an archetype, by its index in the catalog, stand in a tile.
    pub fn count(&self, tile: [u32; 3], archetype: usize) -> u32 {
        u32::try_from(archetype).ok().and_then(|archetype| self.counts.get(&(tile, archetype))).copied().unwrap_or(0)
    }

    pub(super) fn after_reset() -> Self {
        Self { changed: true, ..Self::default() }
    }

    pub(super) fn begin_frame(&mut self) {
        self.changed = false;
    }

    pub(super) fn apply(
        &mut self,
        reader: &mut Reader<'_>,
        archetypes: usize,
        limit: usize,
    ) -> Result<(), ClientError> {
        if reader.u8()? & FORGET_ALL != 0 {
            self.counts.clear();
        }
        (self.tile_side, self.axes, self.changed) = (reader.f64()?, reader.axes()?, true);
        require(self.tile_side > 0.0, "a tile's side is not above 0")?;
        while !reader.is_empty() {
            let mut tile = [0; 3];
            for coordinate in &mut tile[..self.axes.into()] {
                *coordinate = reader.var32()?;
            }
            let key = (tile, reader.index(archetypes, NO_SUCH_ARCHETYPE)? as u32);
            match reader.var32()? {
                0 => self.counts.remove(&key),
                count => self.counts.insert(key, count),
            };
            ClientError::check_limit(self.counts.len(), limit, "tiles")?;
        }
        Ok(())
    }
}
