//! Finding the movers whose motion or visibility position no longer holds, a vector at a time, and logging them.

use super::fit::Gauge;
use super::measure::{Rows, Yardstick};
use super::movers::MoverTable;
use crate::index::{Encoder, Space, flag};
use crate::memory::{AHEAD, prefetch, prefetch_all};
use crate::metric::Metric;
use crate::simd::{LANES, Level, dispatch, ones};

/// Rows are tested and then answered in batches that stay in the first cache.
const BATCH: usize = 256;
const VECTORS_AHEAD: usize = 6;
const WORD: usize = u64::BITS as usize;

/// Some rows of a batch.
#[derive(Clone, Copy)]
struct Alarms {
    rows: [u8; BATCH],
    len: usize,
}

impl Alarms {
    #[inline(always)]
    fn fill(&mut self, words: [u64; BATCH / WORD]) {
        let mut len = 0;
        for (first, word) in (0..).step_by(WORD).zip(words) {
            for bit in ones(word) {
                self.rows[len % BATCH] = (first + bit) as u8;
                len += 1;
            }
        }
        self.len = len;
    }

    #[inline(always)]
    fn rows_from(&self, first: usize) -> impl Iterator<Item = usize> {
        self.rows[..self.len].iter().map(move |&row| first + usize::from(row))
    }
}

/// What the test found in the rows from `first`.
#[derive(Clone, Copy)]
struct Batch<const AXES: usize> {
    first: usize,
    /// Those whose motion no longer holds.
    strayed: Alarms,
    /// Those that are past their slack.
    drifted: Alarms,
    /// How far each has come since the last tick.
    steps: [[[f32; LANES]; AXES]; BATCH / LANES],
}

impl MoverTable {
    pub(super) fn track(&mut self, level: Level, space: &mut Space, encoder: &Encoder<'_>) {
        match self.axes() {
            2 => self.track_on::<2>(level, space, encoder),
            _ => self.track_on::<3>(level, space, encoder),
        }
    }

    /// An alarm is raised, then its replica arrives, then its place in the grid does, and only then is it answered.
    fn track_on<const AXES: usize>(&mut self, level: Level, space: &mut Space, encoder: &Encoder<'_>) {
        let (Metric { min, scale, .. }, Gauge { tolerance_squared, slack_squared, .. }) = (&space.metric, self.gauge);
        let yardstick =
            Yardstick { min: *min, scale: *scale, tick: encoder.tick as u32, tolerance_squared, slack_squared };
        let none = Alarms { rows: [0; BATCH], len: 0 };
        let mut batches = [Batch::<AXES> { first: 0, strayed: none, drifted: none, steps: [[[0.0; _]; _]; _] }; 3];
        for (turn, first) in (0..self.entities.len() + 2 * BATCH).step_by(BATCH).enumerate() {
            let fresh = &mut batches[turn % 3];
            fresh.first = first;
            dispatch!(
                level,
                simd => self.test(fresh, #[inline(always)] |rows| yardstick.vector(simd, rows)),
                self.test(fresh, |rows| yardstick.scalar(rows))
            );
            let [fresh, located, ready] = [0, 2, 1].map(|lag| &batches[(turn + lag) % 3]);
            for row in fresh.strayed.rows_from(first).take(AHEAD) {
                prefetch(&self.habits[row]);
                prefetch(space.replicas.get(self.id(row)));
            }
            fresh.drifted.rows_from(first).for_each(|row| prefetch(space.replicas.get(self.id(row))));
            self.refit(ready, located, space);
            self.rebase(ready, space);
            space.draft_tracked(encoder);
        }
    }

    #[inline(always)]
    fn id(&self, row: usize) -> u32 {
        self.commons[row / LANES].ids[row % LANES]
    }

    #[inline(always)]
    fn test<const AXES: usize>(&mut self, batch: &mut Batch<AXES>, measure: impl Fn(Rows<'_, AXES>) -> [u64; 2]) {
        let (positions, courses) = (self.positions.as_chunks().0.as_chunks().0, self.courses.as_chunks_mut().0);
        let [mut strayed, mut drifted] = [[0; BATCH / WORD]; 2];
        for (vector, steps) in (batch.first / LANES..self.commons.len()).zip(&mut batch.steps) {
            let ahead = (vector + VECTORS_AHEAD).min(self.commons.len() - 1);
            prefetch_all(&positions[ahead]);
            prefetch_all(&courses[ahead]);
            prefetch_all(&self.commons[ahead]);
            let (positions, courses, common) = (&positions[vector], &mut courses[vector], &self.commons[vector]);
            let found = measure(Rows { positions, courses, common, steps });
            let (start, valid) = (vector * LANES % BATCH, (1 << LANES.min(self.entities.len() - vector * LANES)) - 1);
            strayed[start / WORD] |= (found[0] & valid) << (start % WORD);
            drifted[start / WORD] |= (found[1] & valid) << (start % WORD);
        }
        batch.strayed.fill(strayed);
        batch.drifted.fill(drifted);
    }

    /// Gives each mover that has strayed a new motion.
    #[inline(never)]
    fn refit<const AXES: usize>(&mut self, batch: &Batch<AXES>, next: &Batch<AXES>, space: &mut Space) {
        let (gauge, tick) = (&self.gauge, space.replicas.log.tick as u32);
        let (positions, courses) = (self.positions.as_chunks::<AXES>().0, self.courses.as_chunks_mut::<AXES>().0);
        let mut upcoming = next.strayed.rows_from(next.first);
        for row in batch.strayed.rows_from(batch.first) {
            // The processor drops most of a long burst of prefetches, so the rest go at the pace of the work.
            if let Some(row) = upcoming.next() {
                prefetch(space.replicas.get(self.commons[row / LANES].ids[row % LANES]));
            }
            let (common, courses, lane) = (&mut self.commons[row / LANES], &mut courses[row / LANES], row % LANES);
            let (id, position) = (common.ids[lane], in_fine_units(positions[row], &space.metric));
            let step = std::array::from_fn(|axis| batch.steps[row % BATCH / LANES][axis][lane]);
            let replica = space.replicas.get(id);
            let age = tick.wrapping_sub(replica.start_tick);
            let fit = gauge.fit(position, step, &replica.motion, age, &mut self.habits[row]);
            if fit.is_news {
                let (change, replica) = space.replicas.change_replica(id);
                change.flags |= flag::MOVED | if fit.is_teleport { flag::TELEPORTED } else { 0 };
                (change.jump, change.swerve) = (fit.jump, fit.swerve);
                (replica.motion, replica.start_tick) = (fit.motion, tick);
            }
            common.based[lane] = tick;
            for (axis, course) in courses.iter_mut().enumerate() {
                course.origin[lane] = gauge.offset(&fit.motion, axis, 0, course.base[lane]);
                course.velocity[lane] = (f64::from(fit.motion.velocity[axis]) * gauge.fine_per_part) as f32;
            }
        }
    }

    /// Moves the visibility position of each mover that has drifted to where it is.
    #[inline(never)]
    fn rebase<const AXES: usize>(&mut self, batch: &Batch<AXES>, space: &mut Space) {
        let tick = space.replicas.log.tick as u32;
        let (positions, courses) = (self.positions.as_chunks::<AXES>().0, self.courses.as_chunks_mut::<AXES>().0);
        for row in batch.drifted.rows_from(batch.first) {
            let (common, courses, lane) = (&mut self.commons[row / LANES], &mut courses[row / LANES], row % LANES);
            let (id, position) = (common.ids[lane], in_fine_units(positions[row], &space.metric));
            let replica = space.replicas.get(id);
            let mut at = [0; 3];
            for (axis, course) in courses.iter_mut().enumerate() {
                at[axis] = position[axis] as i32;
                course.base[lane] = at[axis];
                course.last[lane] = (position[axis] - f64::from(at[axis])) as f32;
                course.origin[lane] =
                    self.gauge.offset(&replica.motion, axis, tick.wrapping_sub(replica.start_tick), at[axis]);
            }
            common.based[lane] = tick;
            space.relocate(id, [at[0], at[1], if space.metric.volumetric { at[2] } else { 0 }]);
        }
    }
}

#[inline(always)]
fn in_fine_units<const AXES: usize>(metres: [f64; AXES], metric: &Metric) -> [f64; AXES] {
    std::array::from_fn(|axis| (metres[axis] - metric.min[axis]) * metric.scale)
}
