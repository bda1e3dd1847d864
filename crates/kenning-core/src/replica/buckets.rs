//! Where sorted changes file a place.

use crate::base::geometry::{Fine, Metric};
use crate::base::simd::LANES;

/// Buckets are this many halvings narrower than they are tall.
const NARROWING: u32 = 2;
/// So few entries are quicker to test than to look up.
pub(super) const UNSORTED: usize = 2 * LANES;

/// A table that wraps around, so that its size follows the number of changes and not the realm's extent.
#[derive(Clone, Copy, Default)]
pub(super) struct Buckets {
    /// A bucket's side on each axis is `2^shift` fine units.
    shifts: [u32; 3],
    /// There are `2^order` buckets along each axis.
    pub orders: [u32; 3],
}

impl Buckets {
    pub fn new(grain: u32, entries: usize, metric: &Metric) -> Self {
        let shifts = [grain - NARROWING, grain, grain];
        let top = metric.fine(metric.max);
        let mut orders =
            [0, 1, 2].map(|axis| (((top[axis] - 1).max(0) as u32 >> shifts[axis]) + 1).next_power_of_two().ilog2());
        let most = if entries <= UNSORTED { 0 } else { (2 * entries).next_power_of_two().ilog2() };
        while orders.iter().sum::<u32>() > most {
            let widest = (0..3).filter(|&axis| orders[axis] > 0).max_by_key(|&axis| orders[axis] + shifts[axis]);
            orders[widest.expect("some order is above 0")] -= 1;
        }
        Self { shifts, orders }
    }

    pub fn len(&self) -> usize {
        1 << self.orders.iter().sum::<u32>()
    }

    #[inline(always)]
    pub fn index(&self, bucket: [usize; 3]) -> usize {
        let wrapped = |axis: usize| bucket[axis] & ((1 << self.orders[axis]) - 1);
        wrapped(0) | (wrapped(1) | wrapped(2) << self.orders[1]) << self.orders[0]
    }

    #[inline(always)]
    pub fn of(&self, at: Fine) -> usize {
        let bucket = |axis: usize| at[axis] as usize >> self.shifts[axis];
        self.index([bucket(0), bucket(1), bucket(2)])
    }

    /// The first bucket from `low` to `high` on an axis, and how many there are.
    #[inline(always)]
    pub fn span(&self, axis: usize, low: i32, high: i32) -> (usize, usize) {
        let (first, last) = (low.max(0) >> self.shifts[axis], high >> self.shifts[axis]);
        let size = 1 << self.orders[axis];
        (first as usize & (size - 1), ((last - first + 1).max(0) as usize).min(size))
    }
}

/// Thin rows give a crowd long runs, and tall ones give a sparse world few lookups.
pub(super) fn next_grain(grain: u32, crowding: f64, metric: &Metric) -> u32 {
    let (sparse, crowded) = if metric.volumetric { (0.4, 4.0) } else { (0.55, 2.75) };
    let next = grain + u32::from(crowding < sparse) - u32::from(crowding > crowded);
    next.clamp(metric.cell_shift - 3, metric.cell_shift + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_follows_the_number_of_entries_and_a_span_covers_its_points() {
        let metric = Metric::new([0.0; 3], [1e5, 1e5, 0.0], 2, 64.0, 24);
        let buckets = Buckets::new(metric.cell_shift, 1000, &metric);
        assert!(buckets.len() <= 2048 && Buckets::new(metric.cell_shift, UNSORTED, &metric).len() == 1);
        let [low, high] = [5000.0, 5300.0].map(|x| metric.fine_on(0, x));
        let (first, count) = buckets.span(0, low, high);
        let spanned: Vec<_> = (first..first + count).map(|x| buckets.index([x, 0, 0])).collect();
        assert!((low..=high).step_by(1000).all(|x| spanned.contains(&buckets.of([x, 0, 0]))));
    }
}
