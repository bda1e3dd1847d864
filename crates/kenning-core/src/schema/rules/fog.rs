//! A realm's fog tiles.

use kenning_wire::block::{FOG_CHUNK, MAX_FOG_TILES};

use super::realms::round_up;
use super::{ArchetypeRules, Blame};
use crate::base::geometry::Metric;

/// The farthest that anything sees, in tiles. A row of what it lights then fits one word on each side of it.
pub(crate) const FARTHEST_SIGHT: usize = 56;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FogGrid {
    pub side: f64,
    /// Columns and rows.
    pub size: [u32; 2],
    pub min: [f64; 2],
}

impl FogGrid {
    pub(super) fn new(side: f64, metric: &Metric, archetypes: &[ArchetypeRules], blame: &mut Blame<'_>) -> Self {
        let (min, extent) =
            ([0, 1].map(|axis| metric.min[axis]), [0, 1].map(|axis| metric.max[axis] - metric.min[axis]));
        let size = extent.map(|metres| ((metres / side).ceil() as u32).max(1));
        blame.require_positive("tile", side);
        if side > 0.0 {
            let least = round_up(extent[0].max(extent[1]) / f64::from(MAX_FOG_TILES));
            let problem = format!("its fog is over 4,096 tiles across: make `tile` at least {least}");
            blame.require(size.iter().all(|&tiles| tiles <= MAX_FOG_TILES), problem);
            for (name, sight) in archetypes.iter().filter_map(|it| Some((&it.name, it.sight?))) {
                let least = round_up(sight / FARTHEST_SIGHT as f64);
                let problem = format!("{name:?} sees over {FARTHEST_SIGHT} fog tiles: make `tile` at least {least}");
                blame.require(sight / side < (FARTHEST_SIGHT + 1) as f64, problem);
            }
        }
        Self { side, size, min }
    }

    /// The realm's far edges are in its last tiles.
    #[inline]
    pub fn tile_of(&self, point: [f64; 3]) -> [u32; 2] {
        [0, 1].map(|axis| (((point[axis] - self.min[axis]) / self.side) as u32).min(self.size[axis] - 1))
    }

    /// How many chunks it has on each axis.
    #[inline]
    pub fn chunks(&self) -> [u32; 2] {
        self.size.map(|tiles| tiles.div_ceil(FOG_CHUNK))
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks().into_iter().product::<u32>() as usize
    }

    /// The index of a tile's chunk, and its bit there.
    #[inline]
    pub fn locate(&self, [column, row]: [u32; 2]) -> (usize, u32) {
        let chunk = row / FOG_CHUNK * self.chunks()[0] + column / FOG_CHUNK;
        (chunk as usize, row % FOG_CHUNK * FOG_CHUNK + column % FOG_CHUNK)
    }
}
