//! The entities of one archetype that have moved lately, in columns, and the vectorized test of whether each one's
//! motion and visibility position still hold.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::fit::{Gauge, Habit};
use crate::handles::Entity;
use crate::index::{Space, flag};
use crate::memory::prefetch;
use crate::metric::Metric;
use crate::simd::{LANES, Level, dispatch, lanes, ones};
use crate::write::{Entities, NONE, Record};

/// A row is given up after standing for at least this long, so that quiet entities cost nothing.
const STILL_TICKS: u32 = 32;
/// Rows are tested and then answered in batches that stay in the first cache.
const BATCH: usize = 128;

/// Offsets are in fine units from `base`, which keeps them small enough for `f32`.
#[derive(Default)]
struct Axis {
    /// The latest position, in metres.
    position: Vec<f64>,
    /// The visibility position.
    base: Vec<i32>,
    /// The offset at the last tick.
    last: Vec<f32>,
    /// The offset that clients had for it in the tick when it was based.
    origin: Vec<f32>,
    velocity: Vec<f32>,
}

/// A row whose motion no longer holds, or that has drifted past its slack.
#[derive(Clone, Copy, Default)]
struct Alarm {
    row: u32,
    has_strayed: bool,
    has_drifted: bool,
    step: [f32; 3],
}

/// The columns of `axes` and `based` are padded to whole vectors.
pub(crate) struct MoverTable {
    gauge: Gauge,
    entities: Vec<Entity>,
    ids: Vec<u32>,
    habits: Vec<Habit>,
    axes: Vec<Axis>,
    /// The low bits of the tick in which `base`, `origin` and `velocity` were set.
    based: Vec<u32>,
}

impl MoverTable {
    pub(super) fn new(gauge: Gauge) -> Self {
        let axes = (0..gauge.lattice.axes).map(|_| Axis::default()).collect();
        Self { gauge, entities: Vec::new(), ids: Vec::new(), habits: Vec::new(), axes, based: Vec::new() }
    }

    #[inline]
    pub fn position(&self, row: u32) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.axes.get(axis).map_or(0.0, |axis| axis.position[row as usize]))
    }

    #[inline]
    pub fn prefetch(&self, row: u32) {
        self.axes.iter().for_each(|axis| prefetch(&axis.position[row as usize]));
    }

    #[inline]
    pub fn set_position(&mut self, row: u32, point: [f64; 3]) {
        self.axes.iter_mut().zip(point).for_each(|(axis, metres)| axis.position[row as usize] = metres);
    }

    #[inline]
    pub(super) fn write_from(
        &mut self,
        first: usize,
        metric: &Metric,
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        let [x, y, z @ ..] = &mut self.axes[..] else { unreachable!("a realm has two axes or three") };
        let rows = self.entities[first..].iter().zip(&mut x.position[first..]).zip(&mut y.position[first..]);
        for (row, ((&expected, x), y)) in (first..).zip(rows) {
            let (entity, point) = writes.next()?;
            if !((entity == expected) & metric.contains(point)) {
                return Some((entity, point));
            }
            (*x, *y) = (point[0], point[1]);
            if let [z] = z {
                z.position[row] = point[2];
            }
        }
        writes.next()
    }

    pub(super) fn adopt(&mut self, entity: Entity, record: &Record, space: &Space) -> u32 {
        let row = self.ids.len();
        self.entities.push(entity);
        self.ids.push(record.id);
        self.habits.push(Habit::default());
        let padded = self.ids.len().next_multiple_of(LANES);
        self.based.resize(padded, 0);
        self.based[row] = space.replicas.log.tick as u32;
        let (replica, metric) = (space.replicas.get(record.id), &space.metric);
        for (index, axis) in self.axes.iter_mut().enumerate() {
            axis.position.resize(padded, 0.0);
            axis.base.resize(padded, 0);
            [&mut axis.last, &mut axis.origin, &mut axis.velocity]
                .into_iter()
                .for_each(|column| column.resize(padded, 0.0));
            let metres = record.position[index];
            axis.base[row] =
                if index < metric.dimensions() { replica.at[index] } else { metric.fine_on(index, metres) };
            let base = f64::from(axis.base[row]);
            axis.last[row] = ((metres - metric.min[index]) * metric.scale - base) as f32;
            axis.origin[row] =
                (self.gauge.parts(&replica.motion, index, 0) as f64 * self.gauge.fine_per_part - base) as f32;
            axis.velocity[row] = 0.0;
        }
        row as u32
    }

    /// Gives a row's position back to its entity, and moves the last row into its place.
    pub fn retire(&mut self, row: u32, entities: &mut Entities) {
        let (index, last) = (row as usize, self.ids.len() - 1);
        entities[self.entities[last].slot()].mover_row = row;
        let record = &mut entities[self.entities[index].slot()];
        (record.position, record.mover_row) = (self.position(row), NONE);
        self.entities.swap_remove(index);
        self.ids.swap_remove(index);
        self.habits.swap_remove(index);
        self.based[index] = self.based[last];
        for axis in &mut self.axes {
            axis.position[index] = axis.position[last];
            axis.base[index] = axis.base[last];
            [&mut axis.last, &mut axis.origin, &mut axis.velocity]
                .into_iter()
                .for_each(|column| column[index] = column[last]);
        }
    }

    pub(super) fn retire_the_still(&mut self, tick: u64, entities: &mut Entities) {
        if !tick.is_multiple_of(STILL_TICKS.into()) {
            return;
        }
        for row in (0..self.ids.len()).rev() {
            let is_old = (tick as u32).wrapping_sub(self.based[row]) >= STILL_TICKS;
            if is_old && self.axes.iter().all(|axis| axis.velocity[row] == 0.0) {
                self.retire(row as u32, entities);
            }
        }
    }

    /// Logs a change for each mover whose motion or visibility position no longer holds.
    pub(super) fn track(&mut self, level: Level, space: &mut Space) {
        if self.axes.len() == 2 { self.track_on::<2>(level, space) } else { self.track_on::<3>(level, space) }
    }

    fn track_on<const AXES: usize>(&mut self, level: Level, space: &mut Space) {
        // An alarm is raised, then its replica arrives, then its place in the grid does, and only then is it answered.
        let mut batches = [([Alarm::default(); BATCH], 0); 3];
        for (turn, first) in (0..self.ids.len() + 2 * BATCH).step_by(BATCH).enumerate() {
            let (alarms, raised) = &mut batches[turn % 3];
            *raised = dispatch!(
                level,
                simd => self.test::<AXES>(first, space, alarms, #[inline(always)] |values, limit| {
                    f32x16::load_array(simd, values).simd_gt(limit).to_bitmask()
                }),
                self.test::<AXES>(first, space, alarms, |values, limit| {
                    values.iter().rev().fold(0, |bits, &value| bits << 1 | u64::from(value > limit))
                })
            );
            let [located, ready] =
                [2, 1].map(|lag| &batches[(turn + lag) % 3]).map(|(alarms, raised)| &alarms[..*raised]);
            for alarm in located.iter().filter(|alarm| alarm.has_drifted) {
                space.grid.prefetch(space.replicas.get(self.ids[alarm.row as usize]));
            }
            for alarm in ready {
                self.answer::<AXES>(alarm, space);
            }
        }
    }

    /// Tests a batch of rows, and gives how many alarms it raised. `above` gives a bit for each value over a limit.
    #[inline(always)]
    fn test<const AXES: usize>(
        &mut self,
        first: usize,
        space: &Space,
        alarms: &mut [Alarm; BATCH],
        above: impl Fn([f32; LANES], f32) -> u64,
    ) -> usize {
        let (metric, tick, mut raised) = (&space.metric, space.replicas.log.tick as u32, 0);
        for start in (first..self.ids.len().min(first + BATCH)).step_by(LANES) {
            let based = lanes(&self.based, start);
            let [mut error, mut drift, mut travel, mut speed] = [[0.0; LANES]; 4];
            let mut steps = [[0.0; LANES]; 3];
            for (index, axis) in self.axes[..AXES].iter_mut().enumerate() {
                let (position, base) = (lanes(&axis.position, start), lanes(&axis.base, start));
                let (origin, velocity) = (lanes(&axis.origin, start), lanes(&axis.velocity, start));
                let (mut last, min, scale) = (*lanes(&axis.last, start), metric.min[index], metric.scale);
                for lane in 0..LANES {
                    let offset = ((position[lane] - min) * scale - f64::from(base[lane])) as f32;
                    let age = tick.wrapping_sub(based[lane]) as i32 as f32;
                    let miss = offset - (origin[lane] + velocity[lane] * age);
                    steps[index][lane] = offset - std::mem::replace(&mut last[lane], offset);
                    error[lane] += miss * miss;
                    drift[lane] += offset * offset;
                    travel[lane] += steps[index][lane].abs();
                    speed[lane] += velocity[lane].abs();
                }
                axis.last[start..start + LANES].copy_from_slice(&last);
            }
            let stopped = above(speed, 0.0) & !above(travel, 0.0);
            let strayed = above(error, self.gauge.tolerance_squared) | stopped;
            let drifted = above(drift, self.gauge.slack_squared);
            ones(strayed).filter_map(|lane| self.habits.get(start + lane)).for_each(prefetch);
            for lane in ones((strayed | drifted) & ((1 << LANES.min(self.ids.len() - start)) - 1)) {
                let (has_strayed, has_drifted) = (strayed >> lane & 1 != 0, drifted >> lane & 1 != 0);
                let step = [steps[0][lane], steps[1][lane], steps[2][lane]];
                alarms[raised] = Alarm { row: (start + lane) as u32, has_strayed, has_drifted, step };
                raised += 1;
                prefetch(space.replicas.get(self.ids[start + lane]));
            }
        }
        raised
    }

    #[inline(always)]
    fn answer<const AXES: usize>(&mut self, alarm: &Alarm, space: &mut Space) {
        let (row, tick) = (alarm.row as usize, space.replicas.log.tick as u32);
        let (id, habit, axes) = (self.ids[row], &mut self.habits[row], &mut self.axes[..AXES]);
        let position: [f64; AXES] =
            std::array::from_fn(|axis| (axes[axis].position[row] - space.metric.min[axis]) * space.metric.scale);
        let replica = space.replicas.get(id);
        let (mut motion, mut age) = (replica.motion, tick.wrapping_sub(replica.start_tick));
        if alarm.has_strayed {
            let fit = self.gauge.fit(position, std::array::from_fn(|axis| alarm.step[axis]), &motion, age, habit);
            if fit.motion.is_segment() || fit.motion != motion {
                let change = space.replicas.change(id);
                change.flags |= flag::MOVED | if fit.is_teleport { flag::TELEPORTED } else { 0 };
                (change.jump, change.swerve) = (fit.jump, fit.swerve);
                let replica = space.replicas.get_mut(id);
                (replica.motion, replica.start_tick) = (fit.motion, tick);
                (motion, age) = (fit.motion, 0);
            }
        }
        if alarm.has_drifted {
            let mut at = [0; 3];
            for (index, axis) in axes.iter_mut().enumerate() {
                at[index] = position[index] as i32;
                axis.base[row] = at[index];
                axis.last[row] = (position[index] - f64::from(at[index])) as f32;
            }
            space.relocate(id, [at[0], at[1], if space.metric.volumetric { at[2] } else { 0 }]);
        }
        self.based[row] = tick;
        for (index, axis) in axes.iter_mut().enumerate() {
            let drawn = self.gauge.parts(&motion, index, age) as f64 * self.gauge.fine_per_part;
            axis.origin[row] = (drawn - f64::from(axis.base[row])) as f32;
            axis.velocity[row] = (f64::from(motion.velocity[index]) * self.gauge.fine_per_part) as f32;
        }
    }
}
