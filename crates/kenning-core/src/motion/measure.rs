//! Whether each of a vector of movers has strayed from its motion or drifted past its slack. The scalar and vector
//! forms do the same arithmetic in the same order, so they agree to the bit.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, i32x16, u32x16};

use super::table::{ERRATIC_BIT, Header, Track};
use crate::base::simd::LANES;

/// What is the same for all rows of a table in one tick.
#[derive(Clone, Copy)]
pub(super) struct MoverTest {
    pub min: [f64; 3],
    pub scale: f64,
    pub tick: u32,
    pub tolerance_squared: f32,
    pub slack_squared: f32,
}

/// A vector of rows. Measuring moves their tracks on to this tick, and leaves how far each came in `steps`.
pub(super) struct Rows<'a, const AXES: usize> {
    pub positions: &'a [[f64; AXES]; LANES],
    pub tracks: &'a mut [Track; AXES],
    pub header: &'a Header,
    pub steps: &'a mut [[f32; LANES]; AXES],
}

/// A bit for each row.
#[derive(Default)]
pub(super) struct Found {
    pub strayed: u64,
    pub drifted: u64,
    pub erratic: u64,
}

impl MoverTest {
    #[inline]
    pub fn in_fine_units<const AXES: usize>(&self, metres: [f64; AXES]) -> [f64; AXES] {
        std::array::from_fn(|axis| (metres[axis] - self.min[axis]) * self.scale)
    }

    pub fn scalar<const AXES: usize>(&self, rows: Rows<'_, AXES>) -> Found {
        let mut found = Found::default();
        for (lane, position) in rows.positions.iter().enumerate() {
            let is_erratic = rows.header.slots[lane] & ERRATIC_BIT != 0;
            let age = if is_erratic { 0.0 } else { self.tick.wrapping_sub(rows.header.based[lane]) as i32 as f32 };
            let (mut error, mut drift, mut has_travelled, mut has_speed) = (0.0, 0.0, false, false);
            for (axis, track) in rows.tracks.iter_mut().enumerate() {
                let offset = ((position[axis] - self.min[axis]) * self.scale - f64::from(track.base[lane])) as f32;
                let miss = offset - (track.origin[lane] + track.velocity[lane] * age);
                rows.steps[axis][lane] = offset - std::mem::replace(&mut track.last[lane], offset);
                error += miss * miss;
                drift += offset * offset;
                has_travelled |= rows.steps[axis][lane] != 0.0;
                has_speed |= track.velocity[lane] != 0.0;
            }
            let has_stopped = has_speed && !has_travelled && !is_erratic;
            found.strayed |= u64::from(error > self.tolerance_squared || has_stopped) << lane;
            found.erratic |= u64::from(is_erratic) << lane;
            found.drifted |= u64::from(drift > self.slack_squared) << lane;
        }
        found
    }

    #[inline(always)]
    pub fn vector<S: Simd, const AXES: usize>(&self, simd: S, rows: Rows<'_, AXES>) -> Found {
        let age = u32x16::splat(simd, self.tick) - u32x16::load_array_ref(simd, &rows.header.based);
        let is_steady = u32x16::load_array_ref(simd, &rows.header.slots).simd_lt(ERRATIC_BIT);
        let age: f32x16<S> = is_steady.select(age, u32x16::splat(simd, 0)).bitcast::<i32x16<S>>().to_float();
        let [mut error, mut drift, mut travel, mut speed] = [f32x16::splat(simd, 0.0); 4];
        for (axis, track) in rows.tracks.iter_mut().enumerate() {
            let offset = simd.narrow_f64x8(
                self.offsets(simd, rows.positions, track, axis, 0),
                self.offsets(simd, rows.positions, track, axis, LANES / 2),
            );
            let velocity = f32x16::load_array_ref(simd, &track.velocity);
            let miss = offset - (f32x16::load_array_ref(simd, &track.origin) + velocity * age);
            let step = offset - f32x16::load_array_ref(simd, &track.last);
            offset.store_array(&mut track.last);
            step.store_array(&mut rows.steps[axis]);
            error += miss * miss;
            drift += offset * offset;
            travel += step.abs();
            speed += velocity.abs();
        }
        let strayed = error.simd_gt(self.tolerance_squared) | (speed.simd_gt(0.0) & travel.simd_eq(0.0) & is_steady);
        let drifted = drift.simd_gt(self.slack_squared).to_bitmask();
        Found { strayed: strayed.to_bitmask(), drifted, erratic: !is_steady.to_bitmask() }
    }

    /// For half of the rows, from `first`.
    #[inline(always)]
    fn offsets<S: Simd, const AXES: usize>(
        &self,
        simd: S,
        positions: &[[f64; AXES]; LANES],
        track: &Track,
        axis: usize,
        first: usize,
    ) -> f64x8<S> {
        let (mut metres, mut base) = ([0.0; LANES / 2], [0.0; LANES / 2]);
        for lane in 0..LANES / 2 {
            (metres[lane], base[lane]) = (positions[first + lane][axis], track.base[first + lane].into());
        }
        (f64x8::load_array(simd, metres) - self.min[axis]) * self.scale - f64x8::load_array(simd, base)
    }
}
