//! A realm's opaque tiles.

use kenning_wire::block::FOG_CHUNK;

use crate::base::error::RealmError;
use crate::schema::rules::FogGrid;

const WORD: usize = u64::BITS as usize;

/// Some columns and rows, with both corners included.
#[derive(Clone, Copy, Debug)]
pub(super) struct TileRect {
    pub low: [u32; 2],
    pub high: [u32; 2],
}

impl TileRect {
    /// The tiles that a rectangle in metres covers part of. One that ends on a tile's edge stays out of that tile.
    pub fn overlapping([min, max]: [[f64; 2]; 2], grid: &FogGrid) -> Result<Option<Self>, RealmError> {
        /// Arithmetic on an edge may miss it by this share of a tile.
        const ROUNDING: f64 = 1e-6;
        if !(min[0] <= max[0] && min[1] <= max[1]) {
            return Err(RealmError::NoRectangle);
        }
        let [across, down] = [0, 1].map(|axis| {
            let tiles = |metres: f64| (metres - grid.min[axis]) / grid.side;
            let low = (tiles(min[axis]) + ROUNDING).floor();
            let high = ((tiles(max[axis]) - ROUNDING).ceil() - 1.0).max(low);
            let last = f64::from(grid.size[axis] - 1);
            (high >= 0.0 && low <= last).then_some((low as u32, high.min(last) as u32))
        });
        Ok(across.zip(down).map(|(x, y)| Self { low: [x.0, y.0], high: [x.1, y.1] }))
    }

    pub fn whole(grid: &FogGrid) -> Self {
        Self { low: [0; 2], high: grid.size.map(|tiles| tiles - 1) }
    }

    /// The tiles of a chunk that are in the realm, if it has that chunk.
    pub fn of_chunk(index: u32, grid: &FogGrid) -> Option<Self> {
        let across = grid.chunks()[0];
        let low = [index % across, index / across].map(|chunks| chunks.saturating_mul(FOG_CHUNK));
        let high = || [0, 1].map(|axis| (low[axis] + FOG_CHUNK).min(grid.size[axis]) - 1);
        (low[1] < grid.size[1]).then(|| Self { low, high: high() })
    }

    /// The index of each chunk that it covers part of, with those tiles.
    pub fn chunks(self, grid: &FogGrid) -> impl Iterator<Item = (u32, u64)> {
        let spans = move |axis: usize| {
            (self.low[axis] / FOG_CHUNK..=self.high[axis] / FOG_CHUNK).map(move |chunk| {
                let first = chunk * FOG_CHUNK;
                (chunk, self.low[axis].saturating_sub(first)..=(self.high[axis] - first).min(FOG_CHUNK - 1))
            })
        };
        let across = grid.chunks()[0];
        spans(1).flat_map(move |(y, rows)| {
            let first_column: u64 = rows.map(|row| 1 << (row * FOG_CHUNK)).sum();
            spans(0).map(move |(x, columns)| (y * across + x, columns.map(|column| first_column << column).sum()))
        })
    }
}

/// A bit for each tile, row by row. Each row has a blank word on either side.
pub(super) struct Walls {
    words: Vec<u64>,
    stride: usize,
}

impl Walls {
    pub fn new(grid: &FogGrid) -> Self {
        let stride = (grid.size[0] as usize).div_ceil(WORD) + 2;
        Self { words: vec![0; stride * grid.size[1] as usize], stride }
    }

    /// Says whether that changed any.
    pub fn set(&mut self, TileRect { low, high }: TileRect, is_opaque: bool) -> bool {
        let (first, last, mut has_changed) = (low[0] as usize, high[0] as usize, false);
        for row in low[1]..=high[1] {
            for index in first / WORD..=last / WORD {
                let (from, to) = (first.max(index * WORD) % WORD, last.min(index * WORD + WORD - 1) % WORD);
                let bits = u64::MAX << from & u64::MAX >> (WORD - 1 - to);
                let word = &mut self.words[row as usize * self.stride + 1 + index];
                let new = if is_opaque { *word | bits } else { *word & !bits };
                has_changed |= std::mem::replace(word, new) != new;
            }
        }
        has_changed
    }

    /// Replaces the tiles of one chunk, and says whether that changed any.
    pub fn set_chunk(&mut self, TileRect { low, high }: TileRect, opaque: u64) -> bool {
        let (index, shift, mut has_changed) = (low[0] as usize / WORD, low[0] as usize % WORD, false);
        for (row, bits) in (low[1]..=high[1]).zip(opaque.to_le_bytes()) {
            let word = &mut self.words[row as usize * self.stride + 1 + index];
            let new = *word & !(u64::from(u8::MAX) << shift) | u64::from(bits) << shift;
            has_changed |= std::mem::replace(word, new) != new;
        }
        has_changed
    }

    /// The tiles of a row that end with `column`, and those that start with it.
    #[inline]
    pub fn around(&self, column: u32, row: u32) -> [u64; 2] {
        let words = &self.words[row as usize * self.stride..];
        [column as usize + 1, column as usize + WORD].map(|first| {
            let pair = u128::from(words[first / WORD]) | u128::from(words[first / WORD + 1]) << WORD;
            (pair >> (first % WORD)) as u64
        })
    }
}
