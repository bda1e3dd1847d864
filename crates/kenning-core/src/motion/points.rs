//! The next points of erratic movers, a vector at a time. It gives what [`Fitter::fit`] would, where that is a point.
//!
//! The loops have no branches, so that the compiler turns each into a few vector instructions.

use super::fit::{Fitter, PARTS, is_steady, nearest};
use super::measure::MoverTest;
use super::table::{Header, Track};
use crate::base::simd::{LANES, bitmask};

/// A vector of rows that has just been measured.
pub(super) struct NextPoints<'a, const AXES: usize> {
    pub positions: &'a [[f64; AXES]; LANES],
    pub steps: &'a [[f32; LANES]; AXES],
    pub tracks: &'a mut [Track; AXES],
    pub header: &'a mut Header,
    /// Gets the point that each would go to, in steps of the lattice.
    pub points: &'a mut [[u32; LANES]; AXES],
}

impl<const AXES: usize> NextPoints<'_, AXES> {
    /// Moves on the tracks of the erratic movers that have `strayed` and stay erratic, and gives a bit for each.
    #[inline(always)]
    pub fn take(self, strayed: u64, fitter: &Fitter, test: &MoverTest) -> u64 {
        let (mut speed_squared, mut turn_squared) = ([0.0; LANES], [0.0; LANES]);
        for (steps, track) in self.steps.iter().zip(&*self.tracks) {
            for lane in 0..LANES {
                let turn = steps[lane] - track.velocity[lane];
                speed_squared[lane] += steps[lane] * steps[lane];
                turn_squared[lane] += turn * turn;
            }
        }
        let (mut taken, top_step_squared) = ([0u32; LANES], fitter.teleports.top_step_squared);
        for lane in 0..LANES {
            let is_taken = (strayed as u32 & 1 << lane != 0)
                & (speed_squared[lane] <= top_step_squared)
                & !is_steady(turn_squared[lane], speed_squared[lane], fitter.noise);
            taken[lane] = if is_taken { u32::MAX } else { 0 };
            self.header.based[lane] = choose(taken[lane], test.tick, self.header.based[lane]);
        }
        for (axis, track) in self.tracks.iter_mut().enumerate() {
            #[expect(clippy::needless_range_loop, reason = "it indexes several arrays alike, as one vector each")]
            for lane in 0..LANES {
                let fine = (self.positions[lane][axis] - test.min[axis]) * test.scale;
                let parts = nearest(fine * fitter.parts_per_fine) as u64;
                let steps =
                    (parts.wrapping_add(PARTS as u64 / 2) >> PARTS.ilog2()).min(fitter.lattice.last.into()) as u32;
                let origin = f64::from(steps) * PARTS as f64 * fitter.fine_per_part - f64::from(track.base[lane]);
                let keep = |new: f32, old: f32| f32::from_bits(choose(taken[lane], new.to_bits(), old.to_bits()));
                self.points[axis][lane] = steps;
                track.origin[lane] = keep(origin as f32, track.origin[lane]);
                track.velocity[lane] = keep(self.steps[axis][lane], track.velocity[lane]);
            }
        }
        bitmask(taken.map(|lane| lane != 0))
    }
}

#[inline(always)]
fn choose(mask: u32, if_set: u32, otherwise: u32) -> u32 {
    if_set & mask | otherwise & !mask
}
