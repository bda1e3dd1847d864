//! Choosing a mover's next motion, once its last one no longer holds.

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::teleport::{LastTick, TeleportTest, length_squared};
use crate::base::Tick;
use crate::base::geometry::Metric;
use crate::schema::rules::{Observer, RealmRules, Rules, USABLE_TOLERANCE};

/// The slack, in cells, of an archetype that no Sphere observes.
const DEFAULT_SLACK: f64 = 1.0 / 16.0;
/// That of every archetype on a worker, where it only decides how soon a mover is filed under another region.
pub(crate) const WORKERS_SLACK: f64 = 1.0 / 8.0;
/// Offsets up to the slack are kept as `f32`, which must resolve a small part of the tolerance.
const MOST_TOLERANCES_OF_SLACK: f64 = 65_536.0;
pub(super) const PARTS: i64 = VELOCITY_PARTS as i64;
pub(super) const FASTEST: f32 = (1 << 30) as f32;
/// A motion that may last fewer ticks than this is only nudged, which takes a few bits.
const NUDGED_BELOW: f32 = 7.0;
/// One that may last fewer than this changes its velocity by multiples of `COARSE_PARTS`.
const COARSE_BELOW: f32 = 16.0;
const COARSE_PARTS: i32 = 16;

/// The point of a lattice that is nearest to `position`, in steps.
pub(super) fn lattice_point(position: [f64; 3], lattice: Lattice, metric: &Metric) -> [u32; 3] {
    let steps_per_metre = 1.0 / (metric.quantum * f64::from(lattice.step));
    [0, 1, 2].map(|axis| (((position[axis] - metric.min[axis]) * steps_per_metre + 0.5) as u32).min(lattice.last))
}

/// One archetype's thresholds in one realm, in fine units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fitter {
    pub lattice: Lattice,
    pub tolerance_squared: f32,
    pub slack_squared: f32,
    pub teleports: TeleportTest,
    /// How much two equal steps can differ by when their ends are rounded to `f32`.
    pub noise: f32,
    /// The unit of a velocity: a 256th of a lattice step.
    pub fine_per_part: f64,
    pub parts_per_fine: f64,
}

/// The motion that clients have for a mover, and what it remembers from one fit to the next. Half a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct FitState {
    pub motion: Motion,
    /// The low bits of the tick in which the motion starts.
    pub start_tick: u32,
    /// After a nudge, how far its true step was from the velocity, in `COARSE_PARTS`. Otherwise, how many parts beyond
    /// its motion's start it truly was.
    residue: [i8; 3],
    history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum History {
    /// The game spawned or teleported it just before its row began.
    Placed,
    Steady,
    Nudged,
    /// Nudged, and standing still would have foretold its step as well.
    Doubtful,
    /// That was so twice in a row, so it travels as points.
    Erratic,
}

impl FitState {
    pub fn new(motion: Motion, tick: Tick, was_placed: bool) -> Self {
        let history = if was_placed { History::Placed } else { History::Steady };
        Self { motion, start_tick: tick.low_bits(), residue: [0; 3], history }
    }

    /// Takes a point for one that the game placed in `tick`, unless its mover is erratic.
    pub fn allow_any_speed(&mut self, tick: Tick) {
        if self.history != History::Erratic {
            *self = Self::new(self.motion, tick, true);
        }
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
    pub fn new(archetype: u16, realm: &RealmRules, rules: &Rules, is_on_worker: bool) -> Self {
        let (metric, kind, lattice) = (&realm.metric, realm.kind, realm.lattice(rules.archetype(archetype)));
        let declared = rules.archetype(archetype);
        let step = metric.quantum * f64::from(lattice.step);
        let tolerance = (USABLE_TOLERANCE * declared.tolerance).max(0.55 * step * f64::from(metric.axes).sqrt());
        let observers = rules.variants_in(kind).filter(|variant| variant.observes[usize::from(archetype)]);
        let slacks = observers.filter_map(|variant| match variant.observer {
            Observer::Sphere { slack, .. } => Some(slack),
            Observer::Footprint { .. } => Some(DEFAULT_SLACK * metric.cell_side),
            Observer::World | Observer::Nothing => None,
        });
        let slack = slacks.reduce(f64::min).unwrap_or(DEFAULT_SLACK * metric.cell_side);
        let slack = if is_on_worker { WORKERS_SLACK * metric.cell_side } else { slack };
        let slack = metric.safe_slack(slack).min(MOST_TOLERANCES_OF_SLACK * tolerance);
        let farthest = metric.min.iter().chain(&metric.max).fold(0.0, |farthest, bound| bound.abs().max(farthest));
        let noise = (2.0 * f64::from(f32::EPSILON) * farthest).min(tolerance / 4.0);
        let squared = |metres: f64| (metres * metric.scale).powi(2) as f32;
        let teleports = TeleportTest::new(declared, f64::from(rules.tick_hz), noise, metric.cell_side, metric.scale);
        Self {
            lattice,
            tolerance_squared: squared(tolerance),
            slack_squared: squared(slack),
            teleports,
            noise: (noise * metric.scale) as f32,
            fine_per_part: step * metric.scale / VELOCITY_PARTS,
            parts_per_fine: VELOCITY_PARTS / (step * metric.scale),
        }
    }

    /// Where a motion is on one axis after `age` ticks, in parts.
    #[inline]
    fn parts(&self, motion: &Motion, axis: usize, age: u32) -> i64 {
        i64::from(motion.start[axis]) * PARTS + i64::from(motion.velocity[axis]) * i64::from(age)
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
        let is_teleport = self.teleports.is_teleport(step, last_tick);
        let steps = parts.map(|parts| ((nearest(parts) + PARTS / 2) >> PARTS.ilog2()).min(self.lattice.last.into()));
        let (mut motion, mut residue) = (Motion::default(), [0; 3]);
        for axis in 0..AXES {
            motion.start[axis] = steps[axis] as u32;
            residue[axis] = (nearest(parts[axis]) - steps[axis] * PARTS).min(i8::MAX.into()) as i8;
        }
        let step_parts = step.map(|fine| fine * self.parts_per_fine as f32);
        let (history, turn_squared) = self.judge([pace, step], age, state);
        let is_moving = (f32::MIN_POSITIVE..FASTEST * FASTEST).contains(&length_squared(step_parts));
        let mut is_nudged = false;
        if history != History::Erratic && !is_teleport && is_moving {
            // Turning as it has since its last fit, it would stray from a perfect segment after this long.
            let lasts = |ticks: f32| {
                let age = age as f32;
                age >= ticks || turn_squared * ticks.powi(4) <= 4.0 * self.tolerance_squared * age * age
            };
            is_nudged =
                old.is_segment() && !lasts(NUDGED_BELOW) && self.nudge(parts, step_parts, age, &old, &mut motion);
            let velocity = if is_nudged { step_parts } else { self.velocity(parts, step_parts, age, state) };
            let is_coarse = old.is_segment() && !lasts(COARSE_BELOW);
            for axis in 0..AXES {
                let coarse = |from: i32| nearest(f64::from(velocity[axis] - from as f32) / f64::from(COARSE_PARTS));
                if is_nudged {
                    residue[axis] = coarse(motion.velocity[axis]).clamp(i8::MIN.into(), i8::MAX.into()) as i8;
                } else if is_coarse && step[axis] != 0.0 {
                    let change = coarse(old.velocity[axis]) * i64::from(COARSE_PARTS);
                    motion.velocity[axis] = (i64::from(old.velocity[axis]) + change) as i32;
                } else {
                    motion.velocity[axis] = nearest(velocity[axis].into()) as i32;
                }
            }
        }
        let history = match history {
            History::Steady if is_nudged => History::Nudged,
            History::Doubtful if !is_nudged => History::Steady,
            history => history,
        };
        *state = FitState { motion, start_tick: tick, residue, history };
        // An erratic mover's tracks keep its step, by which the next one can show that this was motion after all.
        let is_in_doubt = is_teleport && !self.teleports.is_declared;
        let is_erratic = !motion.is_segment() && (state.history == History::Erratic || is_in_doubt);
        Fit { is_news: motion.is_segment() | (motion != old), is_erratic, is_teleport }
    }

    /// A velocity in fine units a tick, in the unit of a motion.
    pub fn velocity_parts(&self, fine: f64) -> i32 {
        (fine * self.parts_per_fine).clamp((-FASTEST / 2.0).into(), (FASTEST / 2.0).into()).round() as i32
    }

    /// What a step makes of a mover, and the square of how far it is from the step at its last fit.
    #[inline]
    fn judge<const AXES: usize>(&self, [pace, step]: [[f32; AXES]; 2], age: u32, state: &FitState) -> (History, f32) {
        let was_nudged = matches!(state.history, History::Nudged | History::Doubtful);
        let unit = if was_nudged { COARSE_PARTS as f32 * self.fine_per_part as f32 } else { 0.0 };
        let turn = std::array::from_fn(|axis| step[axis] - pace[axis] - f32::from(state.residue[axis]) * unit);
        let (turn_squared, speed_squared) = (length_squared::<AXES>(turn), length_squared(step));
        let was_brief = age == 1 || length_squared(pace) * (age as f32).powi(2) <= 4.0 * self.tolerance_squared;
        let history = match state.history {
            History::Erratic if is_steady(turn_squared, speed_squared, self.noise) => History::Doubtful,
            History::Erratic => History::Erratic,
            _ if !was_brief || turn_squared <= speed_squared || speed_squared == 0.0 => History::Steady,
            History::Doubtful => History::Erratic,
            History::Placed | History::Steady | History::Nudged => History::Doubtful,
        };
        (history, turn_squared)
    }

    /// Moves the start and the velocity of `old` by the same whole steps, unless it is too fast for that. `motion` comes
    /// with the nearest start. Another that is within tolerance is taken if that puts the next tick nearer.
    #[inline]
    fn nudge<const AXES: usize>(
        &self,
        parts: [f64; AXES],
        step: [f32; AXES],
        age: u32,
        old: &Motion,
        motion: &mut Motion,
    ) -> bool {
        const PART_BITS: u32 = PARTS.ilog2();
        let near: [i64; AXES] = std::array::from_fn(|axis| (self.parts(old, axis, age) + PARTS / 2) >> PART_BITS);
        let leading: [i64; AXES] = std::array::from_fn(|axis| {
            let (here, below) = (nearest(parts[axis]), nearest(parts[axis]) >> PART_BITS);
            let twice = here + nearest(step[axis].into()) + near[axis] * PARTS - i64::from(old.velocity[axis]);
            ((twice + PARTS) >> (PART_BITS + 1)).clamp(below, below + 1).min(self.lattice.last.into())
        });
        let miss =
            std::array::from_fn(|axis| (((leading[axis] * PARTS) as f64 - parts[axis]) * self.fine_per_part) as f32);
        let is_within = length_squared::<AXES>(miss) <= self.tolerance_squared;
        let start = |axis: usize| if is_within { leading[axis] } else { motion.start[axis].into() };
        let nudged: [(i64, i64); AXES] = std::array::from_fn(|axis| {
            (start(axis), i64::from(old.velocity[axis]) + (start(axis) - near[axis]) * PARTS)
        });
        let fits = nudged.iter().all(|(_, velocity)| velocity.abs() < FASTEST as i64);
        for (axis, &(start, velocity)) in nudged.iter().enumerate().filter(|_| fits) {
            (motion.start[axis], motion.velocity[axis]) = (start as u32, velocity as i32);
        }
        fits
    }

    /// The last step, unless it only differs by noise from the whole segment's chord, which is far more exact.
    #[inline]
    fn velocity<const AXES: usize>(
        &self,
        parts: [f64; AXES],
        step: [f32; AXES],
        age: u32,
        state: &FitState,
    ) -> [f32; AXES] {
        if !state.motion.is_segment() || state.history != History::Steady {
            return step;
        }
        let start = |axis: usize| (self.parts(&state.motion, axis, 0) + i64::from(state.residue[axis])) as f64;
        let chord: [f32; AXES] = std::array::from_fn(|axis| (parts[axis] - start(axis)) as f32 / age as f32);
        let noise = self.noise * self.parts_per_fine as f32;
        if (0..AXES).all(|axis| (chord[axis] - step[axis]).abs() <= noise) { chord } else { step }
    }
}

/// Whether an erratic mover's step is so like its last that a segment is worth another try.
#[inline]
pub(super) fn is_steady(turn_squared: f32, speed_squared: f32, noise: f32) -> bool {
    turn_squared <= speed_squared / 128.0 + noise * noise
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
