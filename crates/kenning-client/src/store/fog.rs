//! The tiles that the session's team lights.

use std::collections::BTreeMap;

use kenning_wire::block::{FOG_CHUNK, FORGET_ALL, MAX_FOG_TILES};
use kenning_wire::codec::{Decoded, Reader, require};

/// Which tiles of the realm are lit for the session, if its profile asks for fog.
///
/// Tiles count from the realm's `min`, along x and then y.
#[derive(Clone, Debug, Default)]
pub struct Fog {
    tile_side: f64,
    size: [u32; 2],
    /// Those with any lit tile, by index.
    chunks: BTreeMap<u32, u64>,
    changed: bool,
}

impl Fog {
    /// The side of a tile, or 0 if no fog has come since the last reset.
    pub fn tile_side(&self) -> f64 {
        self.tile_side
    }

    /// How many columns and rows of tiles the realm has. Both are 0 if no fog has come since the last reset.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Whether the last frame brought fog or was a reset.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// Whether the tile at this column and row is lit. One beyond the realm is not.
    pub fn is_lit(&self, [column, row]: [u32; 2]) -> bool {
        let chunk = || self.chunks.get(&(row / FOG_CHUNK * self.chunks_across() + column / FOG_CHUNK));
        let bit = row % FOG_CHUNK * FOG_CHUNK + column % FOG_CHUNK;
        self.contains([column, row]) && chunk().is_some_and(|bits| bits >> bit & 1 != 0)
    }

    /// The column and row of each lit tile, in no set order.
    pub fn lit(&self) -> impl Iterator<Item = [u32; 2]> {
        let tiles = self.chunks.iter().flat_map(|(&index, &bits)| {
            let [left, top] = [index % self.chunks_across(), index / self.chunks_across()].map(|it| it * FOG_CHUNK);
            let set = (0..u64::BITS).filter(move |bit| bits >> bit & 1 != 0);
            set.map(move |bit| [left + bit % FOG_CHUNK, top + bit / FOG_CHUNK])
        });
        tiles.filter(|&tile| self.contains(tile))
    }

    /// Writes an entry for each tile, row after row with no padding, as for a texture. Any more are left alone.
    ///
    /// # Panics
    ///
    /// If `out` has fewer entries than the [`size`](Self::size) has tiles.
    pub fn fill<T: Copy>(&self, out: &mut [T], lit: T, dark: T) {
        let [columns, rows] = self.size;
        out[..(columns * rows) as usize].fill(dark);
        self.lit().for_each(|[column, row]| out[(row * columns + column) as usize] = lit);
    }

    fn contains(&self, [column, row]: [u32; 2]) -> bool {
        column < self.size[0] && row < self.size[1]
    }

    fn chunks_across(&self) -> u32 {
        self.size[0].div_ceil(FOG_CHUNK)
    }

    pub(super) fn after_reset() -> Self {
        Self { changed: true, ..Self::default() }
    }

    pub(super) fn begin_frame(&mut self) {
        self.changed = false;
    }

    pub(super) fn apply(&mut self, reader: &mut Reader<'_>) -> Decoded<()> {
        self.changed = true;
        if reader.u8()? & FORGET_ALL != 0 {
            self.chunks.clear();
            (self.tile_side, self.size) = (reader.f64()?, [reader.var32()?, reader.var32()?]);
            require(self.tile_side > 0.0, "a tile's side is not above 0")?;
            let fits = self.size.iter().all(|tiles| (1..=MAX_FOG_TILES).contains(tiles));
            require(fits, "fog is not from 1 to 4,096 tiles a side")?;
        }
        let (count, mut next) = (self.chunks_across() * self.size[1].div_ceil(FOG_CHUNK), 0);
        while !reader.is_empty() {
            let index = next + reader.index((count - next) as usize, "a chunk of fog is beyond the realm")? as u32;
            match reader.uint(8)? {
                0 => self.chunks.remove(&index),
                bits => self.chunks.insert(index, bits),
            };
            next = index + 1;
        }
        Ok(())
    }
}
