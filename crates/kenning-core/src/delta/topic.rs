//! The parts of a world that a replicator can ask for, when its authority is on other machines.

use serde::{Deserialize, Serialize};

use crate::base::Visibility;
use crate::base::geometry::{Bounds, Cell, Fine, Metric};
use crate::schema::Dialect;

/// A region is `2^REGION_SHIFT` cells a side.
const REGION_SHIFT: u32 = 2;

/// A block of cells. Regions of different spaces never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Region {
    /// A realm, or any other frame with regions of its own.
    pub space: u64,
    /// Its coordinates, in regions.
    pub at: [i32; 3],
}

/// Something that a gateway can subscribe to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topic {
    /// The entities in a region.
    Region(Region),
    /// The wide entities that reach a region with a viewpoint in it.
    Focus(Region),
    /// All the entities of a space.
    Space(u64),
    /// The members of a group, by the set's index and the key.
    Group(u8, u64),
    /// One entity, by the serial of its reference.
    Entity(u64),
    /// The exact position of an entity that a session controls, by its serial.
    Exact(u64),
    /// The entities of a space that give groups their extents. Positionless ones are in space 0.
    Directory(u64),
    /// The counts behind a space's aggregates.
    Counts(u64),
}

pub(crate) type Tile = [u32; 3];

/// One of the counts behind aggregates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CountKey {
    /// The realm that it is in.
    pub space: u64,
    pub(crate) layer: u16,
    pub(crate) tile: Tile,
    pub(crate) archetype: u16,
    pub(crate) visibility: Visibility,
}

impl CountKey {
    /// The same in our declarations, for one from a worker that has others.
    pub fn translated(self, dialect: &Dialect) -> Option<Self> {
        Some(Self { archetype: dialect.archetype(self.archetype)?, ..self })
    }
}

pub(crate) fn tile_of(at: Fine, side: f64, metric: &Metric) -> Tile {
    // The top of the fine unit, so that an entity on a tile's edge is not rounded out of it.
    at.map(|fine| ((f64::from(fine) + 0.999) / metric.scale / side) as u32)
}

pub(crate) fn region_of(cell: Cell) -> [i32; 3] {
    cell.map(|cell| cell >> REGION_SHIFT)
}

/// The lowest and highest points of a region, in metres. Where tests ignore z, it stands at every height.
pub(crate) fn region_extent(at: [i32; 3], metric: &Metric) -> [[f64; 3]; 2] {
    let side = metric.cell_side * f64::from(1 << REGION_SHIFT);
    [(0.0, f64::MIN), (1.0, f64::MAX)].map(|(end, far)| {
        let along = |axis: usize| metric.min[axis] + (f64::from(at[axis]) + end) * side;
        [along(0), along(1), if metric.volumetric { along(2) } else { far }]
    })
}

/// The regions that are within `margin` cells of `bounds`, or else the nearest one.
#[inline]
pub(crate) fn regions_around(metric: &Metric, bounds: Bounds, margin: i32) -> Bounds {
    let corner = |point, margin: i32| {
        let cell = metric.cell_of(point);
        region_of([0, 1, 2].map(|axis| (cell[axis] + margin).clamp(0, metric.last_cell[axis])))
    };
    Bounds { low: corner(bounds.low, -margin), high: corner(bounds.high, margin) }
}
