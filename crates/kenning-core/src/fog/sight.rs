//! The tiles that one entity lights.
//!
//! A tile is lit if its middle is in range of the middle of the entity's, and the line between the two touches no
//! opaque tile on the way. That is the same from either end. A row is two words: the tiles up to the entity's column,
//! which is the top bit, and those from it on, which is the lowest.

use kenning_wire::block::FOG_CHUNK;

use super::realm::Surroundings;
use crate::base::memory::prefetch_from;
use crate::base::simd::ones;
use crate::schema::rules::{FARTHEST_SIGHT, FogGrid};

const CHUNK: i32 = FOG_CHUNK as i32;
const OWN_COLUMN: [u64; 2] = [1 << (u64::BITS - 1), 1];

fn mirrored(right: u64) -> [u64; 2] {
    [right.reverse_bits(), right]
}

/// What an opaque tile hides, for each place that it can have in a quadrant.
#[derive(Default)]
pub(super) struct Shadows {
    /// The rows and the columns of a quadrant.
    side: usize,
    /// For each half of a row: by the wall's row, its column, and the row that it shades.
    halves: [Vec<u64>; 2],
}

impl Shadows {
    pub fn extend_to(&mut self, reach: usize) {
        if reach < self.side {
            return;
        }
        *self = Self { side: reach + 1, ..Self::default() };
        let offsets = || 0..reach as i64 + 1;
        for (wall_y, wall_x) in offsets().flat_map(|y| offsets().map(move |x| (y, x))) {
            for y in offsets() {
                let is_behind = |x: i64| x >= wall_x && y >= wall_y && (x, y) != (wall_x, wall_y);
                let hidden = offsets().filter(|&x| is_behind(x) && 2 * (x * wall_y - y * wall_x).abs() <= x + y);
                let row = mirrored(if (wall_x, wall_y) == (0, 0) { 0 } else { hidden.map(|x| 1 << x).sum() });
                self.halves.iter_mut().zip(row).for_each(|(half, bits)| half.push(bits));
            }
        }
    }

    /// From the entity's own row on.
    #[inline]
    fn of(&self, half: usize, bit: usize, row: usize) -> &[u64] {
        let column = if half == 0 { u64::BITS as usize - 1 - bit } else { bit };
        &self.halves[half][(row * self.side + column) * self.side..]
    }
}

/// The tiles that are in range: for each half, a row for each step away.
pub(super) struct Range([Vec<u64>; 2]);

impl Range {
    pub fn new(tiles: f64) -> Self {
        let row = |y: u32| (0..u64::BITS).filter(|x| f64::from(x * x + y * y) <= tiles * tiles).map(|x| 1 << x).sum();
        Self([0, 1].map(|half| (0..=tiles as u32).map(|y| mirrored(row(y))[half]).collect()))
    }

    pub fn reach(&self) -> usize {
        self.0[0].len() - 1
    }
}

/// A square of chunks.
#[derive(Default)]
pub(super) struct Sight {
    /// The lowest, which may be outside the realm.
    corner: [i32; 2],
    side: usize,
    chunks: Vec<u64>,
}

impl Sight {
    /// Becomes what is lit from a tile.
    pub fn look(
        &mut self,
        tile: [u32; 2],
        range: &Range,
        grid: &FogGrid,
        Surroundings { walls, shadows }: Surroundings<'_>,
    ) {
        let (reach, [column, row]) = (range.reach(), tile.map(|tiles| tiles as i32));
        self.corner = [column, row].map(|tiles| (tiles - reach as i32).div_euclid(CHUNK));
        self.side = (2 * reach + FOG_CHUNK as usize).div_ceil(FOG_CHUNK as usize);
        self.chunks.clear();
        self.chunks.resize(self.side * self.side, 0);
        let (shift, mut hidden) =
            (OWN_COLUMN[0].ilog2() as i32 - (column - self.corner[0] * CHUNK), [[0; FARTHEST_SIGHT + 1]; 2]);
        for direction in [-1, 1] {
            let rows = (0..=reach).map(|steps| (steps, row + direction * steps as i32));
            for (steps, row) in rows.take_while(|&(_, row)| (0..grid.size[1] as i32).contains(&row)) {
                let opaque = walls.map_or([0; 2], |walls| walls.around(tile[0], row as u32));
                let [left, right] = [0, 1].map(|half| {
                    let (in_range, hidden) = (range.0[half][steps], &mut hidden[half][..=reach]);
                    for bit in ones(opaque[half] & in_range) {
                        hidden.iter_mut().zip(shadows.of(half, bit, steps)).for_each(|(row, shade)| *row |= shade);
                    }
                    u128::from(in_range & !hidden[steps])
                });
                self.add_row((row - self.corner[1] * CHUNK) as usize, (left | right << OWN_COLUMN[0].ilog2()) >> shift);
            }
            hidden.iter_mut().for_each(|half| half[..=reach].fill(0));
        }
    }

    #[inline]
    fn add_row(&mut self, row: usize, tiles: u128) {
        let (chunk_row, shift) = (row / FOG_CHUNK as usize, row as u32 % FOG_CHUNK * FOG_CHUNK);
        for (chunk, byte) in self.chunks[chunk_row * self.side..][..self.side].iter_mut().zip(tiles.to_le_bytes()) {
            *chunk |= u64::from(byte) << shift;
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        [0, self.chunks.len() / 2, self.chunks.len().saturating_sub(1)]
            .into_iter()
            .for_each(|at| prefetch_from(&self.chunks, at));
    }

    /// Visits each chunk of the realm that it reaches, by its index, with the tiles that it lights there.
    #[inline]
    pub fn visit(&self, grid: &FogGrid, mut visit: impl FnMut(usize, u64)) {
        let [columns, rows] = [0, 1].map(|axis| {
            self.corner[axis].max(0)..(self.corner[axis] + self.side as i32).min(grid.chunks()[axis] as i32)
        });
        for y in rows {
            let row = &self.chunks[(y - self.corner[1]) as usize * self.side..];
            columns
                .clone()
                .for_each(|x| visit((y * grid.chunks()[0] as i32 + x) as usize, row[(x - self.corner[0]) as usize]));
        }
    }
}
