//! The next points of erratic movers, a vector at a time. It gives what [`Gauge::fit`] would, where that is a point.
//!
//! The loops have no branches, so that the compiler turns each into a few vector instructions.

use super::fit::{Gauge, PARTS, is_steady, nearest};
use super::measure::Yardstick;
use super::movers::{Common, Course};
use crate::simd::{LANES, bitmask};

/// A vector of rows that has just been measured.
pub(super) struct Hops<'a, const AXES: usize> {
    pub positions: &'a [[f64; AXES]; LANES],
    pub steps: &'a [[f32; LANES]; AXES],
    pub courses: &'a mut [Course; AXES],
    pub common: &'a mut Common,
    /// Gets the point that each would hop to, in steps of the lattice.
    pub points: &'a mut [[u32; LANES]; AXES],
}

impl<const AXES: usize> Hops<'_, AXES> {
    /// Moves on the courses of the erratic movers that have `strayed` and stay erratic, and gives a bit for each.
    #[inline(always)]
    pub fn take(self, strayed: u64, gauge: &Gauge, yardstick: &Yardstick) -> u64 {
        let (mut speed_squared, mut turn_squared) = ([0.0; LANES], [0.0; LANES]);
        for (steps, course) in self.steps.iter().zip(&*self.courses) {
            for lane in 0..LANES {
                let turn = steps[lane] - course.velocity[lane];
                speed_squared[lane] += steps[lane] * steps[lane];
                turn_squared[lane] += turn * turn;
            }
        }
        let mut hops = [0u32; LANES];
        for lane in 0..LANES {
            let is_hop = (strayed as u32 & 1 << lane != 0)
                & (speed_squared[lane] <= gauge.teleports.top_step_squared)
                & !is_steady(turn_squared[lane], speed_squared[lane], gauge.noise);
            hops[lane] = if is_hop { u32::MAX } else { 0 };
            self.common.based[lane] = choose(hops[lane], yardstick.tick, self.common.based[lane]);
        }
        for (axis, course) in self.courses.iter_mut().enumerate() {
            #[expect(clippy::needless_range_loop, reason = "it indexes several arrays alike, as one vector each")]
            for lane in 0..LANES {
                let fine = (self.positions[lane][axis] - yardstick.min[axis]) * yardstick.scale;
                let parts = nearest(fine * gauge.parts_per_fine) as u64;
                let steps = (parts.wrapping_add(PARTS as u64 / 2) >> PARTS.ilog2()).min(gauge.last_step.into()) as u32;
                let origin = f64::from(steps) * PARTS as f64 * gauge.fine_per_part - f64::from(course.base[lane]);
                let keep = |new: f32, old: f32| f32::from_bits(choose(hops[lane], new.to_bits(), old.to_bits()));
                self.points[axis][lane] = steps;
                course.origin[lane] = keep(origin as f32, course.origin[lane]);
                course.velocity[lane] = keep(self.steps[axis][lane], course.velocity[lane]);
            }
        }
        bitmask(hops.map(|hop| hop != 0))
    }
}

#[inline(always)]
fn choose(mask: u32, if_set: u32, otherwise: u32) -> u32 {
    if_set & mask | otherwise & !mask
}
