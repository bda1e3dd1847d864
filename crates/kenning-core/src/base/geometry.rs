//! A realm's coordinates: metres for the application, fine integers for every geometric test, and cells.

/// A position in fine units from the realm's min. In a planar realm z is 0.
pub(crate) type Fine = [i32; 3];
pub(crate) type Cell = [i32; 3];

/// Entities lie from 0 to here on each axis.
const FINE_BITS: u32 = 30;
/// How far outside that a viewpoint can be. It is at least 256 cells, so one that is clamped still sees nothing.
const OUTSKIRTS: i32 = 1 << 28;
/// Where an entity is before its birth and after its death. No shape reaches it, and no difference overflows.
pub(crate) const NOWHERE: Fine = [-2 * OUTSKIRTS; 3];
const FINEST_SHIFT: u32 = 20;
/// A cell's three coordinates pack into a `u64`.
pub(crate) const CELL_BITS: u32 = 21;

/// Whether a point is one that [`Metric::fine`] can give.
pub(crate) fn is_somewhere(at: Fine) -> bool {
    at.iter().all(|fine| (-OUTSKIRTS..=(1 << FINE_BITS) + OUTSKIRTS).contains(fine))
}

#[derive(Clone, Debug)]
pub(crate) struct Metric {
    pub min: [f64; 3],
    pub max: [f64; 3],
    /// The axes that travel.
    pub axes: u8,
    /// Whether tests use z.
    pub volumetric: bool,
    pub cell_side: f64,
    /// A cell's side is `2^cell_shift` fine units.
    pub cell_shift: u32,
    /// Fine units in a metre.
    pub scale: f64,
    pub last_cell: Cell,
    pub bits: u8,
    pub quantum: f64,
}

impl Metric {
    pub fn new(min: [f64; 3], max: [f64; 3], axes: u8, cell_side: f64, bits: u8) -> Self {
        let longest = (0..3).map(|axis| max[axis] - min[axis]).fold(0.0, f64::max);
        let cells = (longest / cell_side) as u32 + 1;
        let cell_shift = FINEST_SHIFT.min(FINE_BITS - cells.next_power_of_two().ilog2());
        let mut metric = Self {
            min,
            max,
            axes,
            volumetric: max[2] - min[2] > cell_side,
            cell_side,
            cell_shift,
            scale: f64::from(1u32 << cell_shift) / cell_side,
            last_cell: [0; 3],
            bits,
            quantum: longest / (1u64 << bits) as f64,
        };
        metric.last_cell = metric.cell_of(metric.fine(max));
        metric
    }

    /// The axes that tests use.
    pub fn dimensions(&self) -> usize {
        2 + usize::from(self.volumetric)
    }

    /// Whether an entity can stand at `point`. A realm of two axes ignores z, as long as it is a number.
    #[inline]
    pub fn contains(&self, point: [f64; 3]) -> bool {
        let within = |axis: usize| (point[axis] >= self.min[axis]) & (point[axis] <= self.max[axis]);
        within(0) & within(1) & if self.axes == 3 { within(2) } else { point[2].is_finite() }
    }

    /// The point of the realm that is nearest to `point`.
    #[inline]
    pub fn clamp(&self, point: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|axis| point[axis].clamp(self.min[axis], self.max[axis]))
    }

    /// The longest that an offset can be on any axis, which is half of the longest side.
    #[inline]
    pub fn longest_offset(&self) -> f64 {
        self.quantum * (1u64 << (self.bits - 1)) as f64
    }

    /// The point that travels as an offset does. So a child's motion is found and encoded as any other is.
    #[inline]
    pub fn point_for(&self, offset: [f64; 3]) -> [f64; 3] {
        self.confine(std::array::from_fn(|axis| self.min[axis] + (self.longest_offset() + offset[axis])))
    }

    /// The offset that such a point stands for.
    #[inline]
    pub fn offset_for(&self, point: [f64; 3]) -> [f64; 3] {
        let most = self.longest_offset();
        self.confine(std::array::from_fn(|axis| (point[axis] - self.min[axis] - most).clamp(-most, most)))
    }

    /// Drops the coordinate that the realm does not have.
    #[inline]
    pub fn confine(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [x, y, if self.axes == 3 { z } else { 0.0 }]
    }

    #[inline]
    pub fn fine_on(&self, axis: usize, metres: f64) -> i32 {
        (((metres - self.min[axis]) * self.scale) as i32).clamp(-OUTSKIRTS, (1 << FINE_BITS) + OUTSKIRTS)
    }

    #[inline]
    pub fn fine(&self, [x, y, z]: [f64; 3]) -> Fine {
        [self.fine_on(0, x), self.fine_on(1, y), if self.volumetric { self.fine_on(2, z) } else { 0 }]
    }

    pub fn metres(&self, at: Fine) -> [f64; 3] {
        std::array::from_fn(|axis| self.min[axis] + f64::from(at[axis]) / self.scale)
    }

    #[inline]
    pub fn cell_of(&self, at: Fine) -> Cell {
        at.map(|coordinate| coordinate >> self.cell_shift)
    }

    #[inline]
    pub fn half_cell(&self) -> i32 {
        1 << (self.cell_shift - 1)
    }

    /// The lowest and highest points of a cell.
    #[inline]
    pub fn cell_bounds(&self, cell: Cell) -> Bounds {
        let low = cell.map(|coordinate| coordinate << self.cell_shift);
        let across = (1 << self.cell_shift) - 1;
        Bounds { low, high: [low[0] + across, low[1] + across, if self.volumetric { low[2] + across } else { 0 }] }
    }

    /// The realm's cells that `bounds` touch.
    pub fn cells_in(&self, bounds: Bounds) -> Bounds {
        let (low, high) = (self.cell_of(bounds.low), self.cell_of(bounds.high));
        Bounds {
            low: low.map(|cell| cell.max(0)),
            high: std::array::from_fn(|axis| high[axis].min(self.last_cell[axis])),
        }
    }

    /// The square of the distance in metres, on the axes that tests use.
    #[inline]
    pub fn distance_squared(&self, a: [f64; 3], b: [f64; 3]) -> f64 {
        let square = |axis: usize| (a[axis] - b[axis]) * (a[axis] - b[axis]);
        square(0) + square(1) + if self.volumetric { square(2) } else { 0.0 }
    }

    /// Whether a centre can stay where it is, while what it follows is at `point`.
    #[inline]
    pub fn is_within_slack(&self, centre: [f64; 3], point: [f64; 3], slack: f64) -> bool {
        self.distance_squared(centre, point) <= self.safe_slack(slack).powi(2)
    }

    /// A slack in metres, less what rounding to fine units may add.
    #[inline]
    pub fn safe_slack(&self, slack: f64) -> f64 {
        (slack * 0.9999 - 2.0 / self.scale).max(0.0)
    }
}

/// A box of fine points or of cells, with both corners included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub low: [i32; 3],
    pub high: [i32; 3],
}

impl Bounds {
    pub const EMPTY: Self = Self { low: [1 << FINE_BITS; 3], high: [-1; 3] };
    pub const EVERYWHERE: Self = Self { low: [0; 3], high: [1 << FINE_BITS; 3] };

    #[inline]
    pub fn around(centre: [i32; 3], reach: i32) -> Self {
        Self { low: centre.map(|middle| middle - reach), high: centre.map(|middle| middle + reach) }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    #[inline]
    pub fn contains(&self, point: [i32; 3]) -> bool {
        (0..3).all(|axis| (self.low[axis]..=self.high[axis]).contains(&point[axis]))
    }

    #[inline]
    pub fn meets(&self, other: Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    /// The point of the box that is nearest to `point`.
    #[inline]
    pub fn nearest(&self, point: [i32; 3]) -> [i32; 3] {
        std::array::from_fn(|axis| point[axis].max(self.low[axis]).min(self.high[axis]))
    }

    /// The corner that is farthest from `point`.
    #[inline]
    pub fn farthest(&self, point: [i32; 3]) -> [i32; 3] {
        let is_low = |axis: usize| point[axis] - self.low[axis] > self.high[axis] - point[axis];
        std::array::from_fn(|axis| if is_low(axis) { self.low[axis] } else { self.high[axis] })
    }

    fn side(&self, axis: usize) -> usize {
        (self.high[axis] - self.low[axis] + 1).max(0) as usize
    }

    pub fn volume(&self) -> usize {
        self.side(0) * self.side(1) * self.side(2)
    }

    /// Where `point` comes among the box's points, if it is one.
    pub fn index_of(&self, point: [i32; 3]) -> Option<usize> {
        let offset = |axis: usize| (point[axis] - self.low[axis]) as usize;
        self.contains(point).then(|| offset(0) + self.side(0) * (offset(1) + self.side(1) * offset(2)))
    }

    #[inline]
    pub fn points(self) -> impl Iterator<Item = [i32; 3]> {
        let along = move |axis: usize| self.low[axis]..self.high[axis] + 1;
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_of_a_realm_is_in_one_of_its_cells() {
        for (side, cell) in [(1.0, 64.0), (1000.0, 64.0), (1024.0, 64.0), (1e7, 5.0)] {
            let metric = Metric::new([-side; 3], [0.0; 3], 3, cell, 24);
            let cells = Bounds { low: [0; 3], high: metric.last_cell };
            for at in [metric.min, metric.max, [-side / 3.0; 3]].map(|point| metric.fine(point)) {
                assert!(cells.contains(metric.cell_of(at)) && metric.cell_bounds(metric.cell_of(at)).contains(at));
            }
            assert!([f64::MIN, f64::MAX].iter().all(|&far| is_somewhere(metric.fine([far; 3]))));
        }
        assert!(!is_somewhere(NOWHERE));
    }

    #[test]
    fn points_come_in_the_order_of_their_indices() {
        let bounds = Bounds { low: [-1, 4, 0], high: [1, 5, 1] };
        assert!(bounds.points().map(|point| bounds.index_of(point)).eq((0..12).map(Some)));
        assert_eq!((Bounds::EMPTY.points().count(), Bounds::EMPTY.volume()), (0, 0));
    }
}
