//! Choosing a mover's next motion, once its last one no longer holds.

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::teleport::{LastTick, TeleportTest, length_squared};
use crate::index::{Space, Turn, USABLE_TOLERANCE};
use crate::metric::Metric;
use crate::rules::{Observer, Rules};

/// The slack, in cells, of an archetype that no Sphere observes.
const DEFAULT_SLACK: f64 = 1.0 / 16.0;
/// Offsets up to the slack are kept as `f32`, which must resolve a small part of the tolerance.
const MOST_TOLERANCES_OF_SLACK: f64 = 65_536.0;
/// After this many segments in a row that did not pay, a mover travels as points.
const ERRATIC: u8 = 2;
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
pub(super) struct Gauge {
    pub lattice: Lattice,
    pub tolerance_squared: f32,
    pub slack_squared: f32,
    pub teleports: TeleportTest,
    /// How much two equal steps can differ by when their ends are rounded to `f32`.
    pub noise: f32,
    /// The unit of a velocity: a 256th of a lattice step.
    pub fine_per_part: f64,
    pub parts_per_fine: f64,
    pub last_step: u32,
}

/// What a mover remembers from one fit to the next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Habit {
    /// How many parts beyond its motion's start it truly was.
    rounding: [i8; 3],
    failures: u8,
    /// Whether the game spawned or teleported it just before its row began.
    was_placed: bool,
}

impl Habit {
    pub fn new(was_placed: bool) -> Self {
        Self { was_placed, ..Self::default() }
    }
}

pub(super) struct Fit {
    pub turn: Turn,
    /// Whether it is more than the point that clients already have.
    pub is_news: bool,
    pub is_erratic: bool,
}

impl Gauge {
    pub fn new(archetype: u16, kind: Option<u16>, space: &Space, rules: &Rules) -> Self {
        let (metric, lattice) = (&space.metric, space.lattices[usize::from(archetype)]);
        let declared = rules.archetype(archetype);
        let step = metric.quantum * lattice.step();
        let tolerance = (USABLE_TOLERANCE * declared.tolerance).max(0.55 * step * f64::from(metric.axes).sqrt());
        let observers = rules.variants_in(kind).filter(|variant| variant.observes[usize::from(archetype)]);
        let slacks = observers.filter_map(|variant| match variant.observer {
            Observer::Sphere { slack, .. } => Some(slack),
            Observer::Region { .. } => Some(DEFAULT_SLACK * metric.cell_side),
            Observer::World | Observer::Nothing => None,
        });
        let slack = slacks.reduce(f64::min).unwrap_or(DEFAULT_SLACK * metric.cell_side);
        let slack = metric.safe_slack(slack).min(MOST_TOLERANCES_OF_SLACK * tolerance);
        let farthest = metric.min.iter().chain(&metric.max).fold(0.0, |farthest, bound| bound.abs().max(farthest));
        let noise = (2.0 * f64::from(f32::EPSILON) * farthest).min(tolerance / 4.0);
        let squared = |metres: f64| (metres * metric.scale).powi(2) as f32;
        Self {
            lattice,
            tolerance_squared: squared(tolerance),
            slack_squared: squared(slack),
            teleports: TeleportTest::new(declared, rules.tick_hz, noise, metric.cell_side, metric.scale),
            noise: (noise * metric.scale) as f32,
            fine_per_part: step * metric.scale / VELOCITY_PARTS,
            parts_per_fine: VELOCITY_PARTS / (step * metric.scale),
            last_step: last_step(lattice),
        }
    }

    /// Where a motion is on one axis after `age` ticks, in parts.
    #[inline(always)]
    fn parts(&self, motion: &Motion, axis: usize, age: u32) -> i64 {
        i64::from(motion.start[axis] >> self.lattice.shift) * PARTS + i64::from(motion.velocity[axis]) * i64::from(age)
    }

    /// The same, in fine units from `base`.
    #[inline(always)]
    pub fn offset(&self, motion: &Motion, axis: usize, age: u32, base: i32) -> f32 {
        (self.parts(motion, axis, age) as f64 * self.fine_per_part - f64::from(base)) as f32
    }

    /// The motion for a mover that is at `position` after a `step`, where clients have had `old` for `age` ticks.
    /// `pace` is the velocity in its course.
    #[inline(always)]
    pub fn fit<const AXES: usize>(
        &self,
        position: [f64; AXES],
        [pace, step]: [[f32; AXES]; 2],
        old: &Motion,
        age: u32,
        habit: &mut Habit,
    ) -> Fit {
        let parts = position.map(|fine| fine * self.parts_per_fine);
        let speed_squared = length_squared(step);
        let last_tick = match (std::mem::take(&mut habit.was_placed), age) {
            (true, 1) => LastTick::Placed,
            _ => LastTick::Stepped(if age == 1 || old.is_segment() { pace } else { [0.0; AXES] }),
        };
        let is_teleport = self.teleports.is_teleport(step, last_tick);
        let mut motion = Motion::default();
        let is_predictable = self.is_predictable([pace, step], old, age, habit);
        if is_predictable && !is_teleport && speed_squared > 0.0 {
            let velocity = self.velocity(parts, step, old, age, habit);
            if length_squared(velocity) < FASTEST * FASTEST {
                (0..AXES).for_each(|axis| motion.velocity[axis] = nearest(velocity[axis].into()) as i32);
            }
        }
        let (mut jump, mut swerve) = (0, 0);
        for (axis, &parts) in parts.iter().enumerate() {
            let exact = nearest(parts);
            let steps = ((exact + PARTS / 2) >> PARTS.ilog2()).min(self.last_step.into());
            motion.start[axis] = (steps as u32) << self.lattice.shift;
            habit.rounding[axis] = (exact - steps * PARTS).min(i8::MAX.into()) as i8;
            jump = jump.max((steps * PARTS).abs_diff(self.parts(old, axis, age)));
            swerve = swerve.max(motion.velocity[axis].abs_diff(old.velocity[axis]).into());
        }
        let whole_steps = |parts: u64| parts.div_ceil(PARTS as u64).min(u8::MAX.into()) as u8;
        let is_news = motion.is_segment() | (jump | swerve != 0);
        let turn = Turn { motion, is_teleport, jump: whole_steps(jump), swerve: whole_steps(swerve) };
        // An erratic mover's course keeps its step, by which the next one can show that this was motion after all.
        let is_in_doubt = is_teleport && !self.teleports.is_declared;
        Fit { turn, is_news, is_erratic: !motion.is_segment() && (habit.failures == ERRATIC || is_in_doubt) }
    }

    /// A velocity in fine units a tick, in the unit of a motion.
    pub fn velocity_parts(&self, fine: f64) -> i32 {
        (fine * self.parts_per_fine).clamp((-FASTEST / 2.0).into(), (FASTEST / 2.0).into()).round() as i32
    }

    /// A segment is about twice the size of a point, so it pays if it carried the mover as far as two points would.
    #[inline(always)]
    fn is_predictable<const AXES: usize>(
        &self,
        [pace, step]: [[f32; AXES]; 2],
        old: &Motion,
        age: u32,
        habit: &mut Habit,
    ) -> bool {
        if old.is_segment() {
            let travel_squared = length_squared(pace) * (age as f32).powi(2);
            let paid = age >= 2 && travel_squared > 4.0 * self.tolerance_squared;
            habit.failures = if paid { 0 } else { ERRATIC.min(habit.failures + 1) };
            return habit.failures < ERRATIC;
        }
        let turn_squared = length_squared::<AXES>(std::array::from_fn(|axis| step[axis] - pace[axis]));
        habit.failures < ERRATIC || is_steady(turn_squared, length_squared(step), self.noise)
    }

    /// The last step, unless it only differs by noise from the whole segment's chord, which is far more exact.
    #[inline(always)]
    fn velocity<const AXES: usize>(
        &self,
        parts: [f64; AXES],
        step: [f32; AXES],
        old: &Motion,
        age: u32,
        habit: &Habit,
    ) -> [f32; AXES] {
        let step = step.map(|fine| fine * self.parts_per_fine as f32);
        if !old.is_segment() {
            return step;
        }
        let start = |axis: usize| (self.parts(old, axis, 0) + i64::from(habit.rounding[axis])) as f64;
        let chord: [f32; AXES] = std::array::from_fn(|axis| (parts[axis] - start(axis)) as f32 / age as f32);
        let noise = self.noise * self.parts_per_fine as f32;
        if (0..AXES).all(|axis| (chord[axis] - step[axis]).abs() <= noise) { chord } else { step }
    }
}

/// Whether an erratic mover's step is so like its last that a segment is worth another try.
#[inline(always)]
pub(super) fn is_steady(turn_squared: f32, speed_squared: f32, noise: f32) -> bool {
    turn_squared <= speed_squared / 256.0 + noise * noise
}

/// Rounds a value below 2⁵¹ with one addition, where a cast would also check its range.
#[inline(always)]
pub(super) fn nearest(value: f64) -> i64 {
    const SHIFTER: f64 = (3u64 << 51) as f64;
    (value + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()) as i64
}
