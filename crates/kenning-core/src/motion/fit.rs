//! Choosing a mover's next motion, once its last one no longer holds.

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::teleport::{LastTick, TeleportTest, length_squared};
use crate::base::Tick;
use crate::base::geometry::Metric;
use crate::schema::rules::{Observer, RealmRules, Rules, USABLE_TOLERANCE};

/// The slack, in cells, of an archetype that no Sphere observes.
const DEFAULT_SLACK: f64 = 1.0 / 16.0;
/// Offsets up to the slack are kept as `f32`, which must resolve a small part of the tolerance.
const MOST_TOLERANCES_OF_SLACK: f64 = 65_536.0;
pub(super) const PARTS: i64 = VELOCITY_PARTS as i64;
const FASTEST: f32 = (1 << 30) as f32;

/// The point of a lattice that is nearest to `position`.
pub(super) fn lattice_point(position: [f64; 3], lattice: Lattice, metric: &Metric) -> [u32; 3] {
    let (steps_per_metre, last) = (1.0 / (metric.quantum * lattice.step()), last_step(lattice));
    [0, 1, 2]
        .map(|axis| (((position[axis] - metric.min[axis]) * steps_per_metre + 0.5) as u32).min(last) << lattice.shift)
}

fn last_step(lattice: Lattice) -> u32 {
    u32::MAX >> (32 - lattice.bits + lattice.shift)
}

/// One archetype's thresholds in one realm, in fine units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fitter {
    pub lattice: Lattice,
    pub tolerance_squared: f32,
    pub slack_squared: f32,
    /// `None` in a mirror. Two of a worker's ticks may come as one there, so the worker says which steps are teleports.
    pub teleports: Option<TeleportTest>,
    /// How much two equal steps can differ by when their ends are rounded to `f32`.
    pub noise: f32,
    /// The unit of a velocity: a 256th of a lattice step.
    pub fine_per_part: f64,
    pub parts_per_fine: f64,
    pub last_step: u32,
}

/// The motion that clients have for a mover, and what it remembers from one fit to the next. Half a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct FitState {
    pub motion: Motion,
    /// The low bits of the tick in which the motion starts.
    pub start_tick: u32,
    /// How many parts beyond its motion's start it truly was.
    rounding: [i8; 3],
    history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum History {
    /// The game spawned or teleported it just before its row began.
    Placed,
    Steady,
    /// Its last segment did not pay.
    Doubtful,
    /// Two in a row did not, so it travels as points.
    Erratic,
}

impl FitState {
    pub fn new(motion: Motion, tick: Tick, was_placed: bool) -> Self {
        let history = if was_placed { History::Placed } else { History::Steady };
        Self { motion, start_tick: tick.low_bits(), rounding: [0; 3], history }
    }

    /// `tick` is its low bits.
    #[inline]
    pub fn age(&self, tick: u32) -> u32 {
        tick.wrapping_sub(self.start_tick)
    }
}

pub(super) struct Fit {
    /// Whether it is more than the point that clients already have.
    pub is_news: bool,
    pub is_erratic: bool,
    pub is_teleport: bool,
}

impl Fitter {
    pub fn new(archetype: u16, realm: &RealmRules, rules: &Rules, is_mirror: bool) -> Self {
        let (metric, kind, lattice) = (&realm.metric, realm.kind, realm.lattice(rules.archetype(archetype)));
        let declared = rules.archetype(archetype);
        let step = metric.quantum * lattice.step();
        let tolerance = (USABLE_TOLERANCE * declared.tolerance).max(0.55 * step * f64::from(metric.axes).sqrt());
        let observers = rules.variants_in(kind).filter(|variant| variant.observes[usize::from(archetype)]);
        let slacks = observers.filter_map(|variant| match variant.observer {
            Observer::Sphere { slack, .. } => Some(slack),
            Observer::Footprint { .. } => Some(DEFAULT_SLACK * metric.cell_side),
            Observer::World | Observer::Nothing => None,
        });
        let slack = slacks.reduce(f64::min).unwrap_or(DEFAULT_SLACK * metric.cell_side);
        let slack = metric.safe_slack(slack).min(MOST_TOLERANCES_OF_SLACK * tolerance);
        let farthest = metric.min.iter().chain(&metric.max).fold(0.0, |farthest, bound| bound.abs().max(farthest));
        let noise = (2.0 * f64::from(f32::EPSILON) * farthest).min(tolerance / 4.0);
        let squared = |metres: f64| (metres * metric.scale).powi(2) as f32;
        let teleports = TeleportTest::new(declared, rules.tick_hz, noise, metric.cell_side, metric.scale);
        Self {
            lattice,
            tolerance_squared: squared(tolerance),
            slack_squared: squared(slack),
            teleports: (!is_mirror).then_some(teleports),
            noise: (noise * metric.scale) as f32,
            fine_per_part: step * metric.scale / VELOCITY_PARTS,
            parts_per_fine: VELOCITY_PARTS / (step * metric.scale),
            last_step: last_step(lattice),
        }
    }

    /// Where a motion is on one axis after `age` ticks, in parts.
    #[inline]
    fn parts(&self, motion: &Motion, axis: usize, age: u32) -> i64 {
        i64::from(motion.start[axis] >> self.lattice.shift) * PARTS + i64::from(motion.velocity[axis]) * i64::from(age)
    }

    /// The same, in fine units from `base`.
    #[inline]
    pub fn offset(&self, motion: &Motion, axis: usize, age: u32, base: i32) -> f32 {
        (self.parts(motion, axis, age) as f64 * self.fine_per_part - f64::from(base)) as f32
    }

    /// A motion's velocity on one axis, in fine units a tick.
    #[inline]
    pub fn pace(&self, motion: &Motion, axis: usize) -> f32 {
        (f64::from(motion.velocity[axis]) * self.fine_per_part) as f32
    }

    /// Gives a new motion to a mover that is at `position` after a `step`. `pace` is the velocity in its tracks.
    #[inline(always)]
    pub fn fit<const AXES: usize>(
        &self,
        position: [f64; AXES],
        [pace, step]: [[f32; AXES]; 2],
        tick: u32,
        state: &mut FitState,
    ) -> Fit {
        let (old, age) = (state.motion, state.age(tick));
        let parts = position.map(|fine| fine * self.parts_per_fine);
        let last_tick = match (state.history, age) {
            (History::Placed, 1) => LastTick::Placed,
            _ => LastTick::Stepped(if age == 1 || old.is_segment() { pace } else { [0.0; AXES] }),
        };
        let is_teleport = self.teleports.is_some_and(|test| test.is_teleport(step, last_tick));
        let mut motion = Motion::default();
        if self.is_predictable([pace, step], age, state) && !is_teleport && length_squared(step) > 0.0 {
            let velocity = self.velocity(parts, step, age, state);
            if length_squared(velocity) < FASTEST * FASTEST {
                (0..AXES).for_each(|axis| motion.velocity[axis] = nearest(velocity[axis].into()) as i32);
            }
        }
        for (axis, &parts) in parts.iter().enumerate() {
            let exact = nearest(parts);
            let steps = ((exact + PARTS / 2) >> PARTS.ilog2()).min(self.last_step.into());
            motion.start[axis] = (steps as u32) << self.lattice.shift;
            state.rounding[axis] = (exact - steps * PARTS).min(i8::MAX.into()) as i8;
        }
        (state.motion, state.start_tick) = (motion, tick);
        // An erratic mover's tracks keep its step, by which the next one can show that this was motion after all.
        let is_in_doubt = is_teleport && self.teleports.is_some_and(|test| !test.is_declared);
        let is_erratic = !motion.is_segment() && (state.history == History::Erratic || is_in_doubt);
        Fit { is_news: motion.is_segment() | (motion != old), is_erratic, is_teleport }
    }

    /// A velocity in fine units a tick, in the unit of a motion.
    pub fn velocity_parts(&self, fine: f64) -> i32 {
        (fine * self.parts_per_fine).clamp((-FASTEST / 2.0).into(), (FASTEST / 2.0).into()).round() as i32
    }

    /// A segment is about twice the size of a point, so it pays if it carried the mover as far as two points would.
    #[inline]
    fn is_predictable<const AXES: usize>(
        &self,
        [pace, step]: [[f32; AXES]; 2],
        age: u32,
        state: &mut FitState,
    ) -> bool {
        if state.motion.is_segment() {
            let travel_squared = length_squared(pace) * (age as f32).powi(2);
            state.history = match state.history {
                _ if age >= 2 && travel_squared > 4.0 * self.tolerance_squared => History::Steady,
                History::Placed | History::Steady => History::Doubtful,
                History::Doubtful | History::Erratic => History::Erratic,
            };
            return state.history != History::Erratic;
        }
        if state.history == History::Placed {
            state.history = History::Steady;
        }
        let turn_squared = length_squared::<AXES>(std::array::from_fn(|axis| step[axis] - pace[axis]));
        state.history != History::Erratic || is_steady(turn_squared, length_squared(step), self.noise)
    }

    /// The last step, unless it only differs by noise from the whole segment's chord, which is far more exact.
    #[inline]
    fn velocity<const AXES: usize>(
        &self,
        parts: [f64; AXES],
        step: [f32; AXES],
        age: u32,
        FitState { motion: old, rounding, .. }: &FitState,
    ) -> [f32; AXES] {
        let step = step.map(|fine| fine * self.parts_per_fine as f32);
        if !old.is_segment() {
            return step;
        }
        let start = |axis: usize| (self.parts(old, axis, 0) + i64::from(rounding[axis])) as f64;
        let chord: [f32; AXES] = std::array::from_fn(|axis| (parts[axis] - start(axis)) as f32 / age as f32);
        let noise = self.noise * self.parts_per_fine as f32;
        if (0..AXES).all(|axis| (chord[axis] - step[axis]).abs() <= noise) { chord } else { step }
    }
}

/// Whether an erratic mover's step is so like its last that a segment is worth another try.
#[inline]
pub(super) fn is_steady(turn_squared: f32, speed_squared: f32, noise: f32) -> bool {
    turn_squared <= speed_squared / 256.0 + noise * noise
}

/// Rounds a value below 2⁵¹ with one addition, where a cast would also check its range.
#[inline]
pub(super) fn nearest(value: f64) -> i64 {
    const SHIFTER: f64 = (3u64 << 51) as f64;
    (value + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each of these steps along x gives a segment.
    fn segments(steps: &[f32]) -> Vec<bool> {
        let rules = Rules::example();
        let realm = rules.example_realm();
        let (fitter, mut state) =
            (Fitter::new(0, &realm, &rules, false), FitState::new(Motion::default(), Tick(0), false));
        let (mut x, mut pace) = (500.0 * realm.metric.scale, 0.0);
        let fit = |(tick, metres): (u32, &f32)| {
            let step = metres * realm.metric.scale as f32;
            x += f64::from(step);
            let fit = fitter.fit([x, 0.0], [[pace, 0.0], [step, 0.0]], tick, &mut state);
            assert!(fitter.offset(&state.motion, 0, 0, x as i32).powi(2) <= fitter.tolerance_squared);
            pace = if fit.is_erratic { step } else { fitter.pace(&state.motion, 0) };
            state.motion.is_segment()
        };
        (1..).zip(steps).map(fit).collect()
    }

    #[test]
    fn a_mover_whose_segments_do_not_pay_travels_as_points_until_it_steadies() {
        assert_eq!(segments(&[0.3, -0.3, 0.3, -0.3, 0.3, 0.3]), [true, true, false, false, false, true]);
    }

    #[test]
    fn a_state_is_half_a_cache_line() {
        assert_eq!(size_of::<FitState>(), 32);
    }
}
