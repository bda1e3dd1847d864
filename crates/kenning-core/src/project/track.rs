//! Finding the movers whose motion or visibility position no longer holds, a vector at a time, and logging them.

use super::fit::Gauge;
use super::hop::Hops;
use super::measure::{Found, Rows, Yardstick};
use super::movers::{ERRATIC_BIT, MoverTable};
use crate::index::{Encoder, Space, Tracker};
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

/// What the test found in the rows from `first`. No row has two kinds of alarm.
#[derive(Clone, Copy)]
struct Batch<const AXES: usize> {
    first: usize,
    /// Those that are past their slack.
    drifted: Alarms,
    /// Those that go from one point to another, within their slack.
    hopped: Alarms,
    /// Any others whose motion no longer holds, and a bit for each row that is past its slack.
    strayed: Alarms,
    past_slack: [u64; BATCH / WORD],
    /// How far each has come since the last tick.
    steps: [[[f32; LANES]; AXES]; BATCH / LANES],
    points: [[[u32; LANES]; AXES]; BATCH / LANES],
}

impl MoverTable {
    pub(super) fn track(&mut self, archetype: u16, level: Level, space: &mut Space, encoder: &Encoder<'_>) {
        let tracker = &mut Tracker::new(archetype, space, encoder);
        match self.axes() {
            2 => self.track_on::<2>(level, tracker),
            _ => self.track_on::<3>(level, tracker),
        }
    }

    /// A batch is answered after the next is tested, by when its replicas have arrived.
    fn track_on<const AXES: usize>(&mut self, level: Level, tracker: &mut Tracker<'_>) {
        let (&Metric { min, scale, .. }, Gauge { tolerance_squared, slack_squared, .. }) = (tracker.metric, self.gauge);
        let yardstick = &Yardstick { min, scale, tick: tracker.tick(), tolerance_squared, slack_squared };
        let none = Alarms { rows: [0; BATCH], len: 0 };
        let (steps, points, past_slack) = ([[[0.0; _]; _]; _], [[[0; _]; _]; _], [0; _]);
        let empty = Batch::<AXES> { first: 0, drifted: none, hopped: none, strayed: none, past_slack, steps, points };
        let [mut fresh, mut ready] = [&mut { empty }, &mut { empty }];
        for first in (0..self.entities.len() + BATCH).step_by(BATCH) {
            fresh.first = first;
            dispatch!(
                level,
                simd => self.test(fresh, yardstick, #[inline(always)] |rows| yardstick.vector(simd, rows)),
                self.test(fresh, yardstick, |rows| yardstick.scalar(rows))
            );
            fresh.drifted.rows_from(first).for_each(|row| tracker.prefetch(self.id(row)));
            for row in fresh.strayed.rows_from(first).take(2 * AHEAD) {
                prefetch(&self.habits[row]);
                tracker.prefetch(self.id(row));
            }
            self.answer_drifted(ready, tracker);
            self.answer_hopped(ready, fresh, tracker);
            self.answer_strayed(ready, fresh, tracker);
            std::mem::swap(&mut fresh, &mut ready);
        }
    }

    #[inline(always)]
    fn id(&self, row: usize) -> u32 {
        self.commons[row / LANES].id(row % LANES)
    }

    #[inline(always)]
    fn test<const AXES: usize>(
        &mut self,
        batch: &mut Batch<AXES>,
        yardstick: &Yardstick,
        measure: impl Fn(Rows<'_, AXES>) -> Found,
    ) {
        let (positions, courses) = (self.positions.as_chunks().0.as_chunks().0, self.courses.as_chunks_mut().0);
        let [mut drifted, mut hopped, mut strayed] = [[0; BATCH / WORD]; 3];
        let outputs = batch.steps.iter_mut().zip(&mut batch.points);
        for (vector, (steps, points)) in (batch.first / LANES..self.commons.len()).zip(outputs) {
            let ahead = (vector + VECTORS_AHEAD).min(self.commons.len() - 1);
            prefetch_all(&positions[ahead]);
            prefetch_all(&courses[ahead]);
            prefetch_all(&self.commons[ahead]);
            let (positions, courses, common) = (&positions[vector], &mut courses[vector], &mut self.commons[vector]);
            let found = measure(Rows { positions, courses, common, steps });
            let (start, valid) = (vector * LANES % BATCH, (1 << LANES.min(self.entities.len() - vector * LANES)) - 1);
            let mut hops = found.strayed & found.erratic & !found.drifted & valid;
            if hops != 0 {
                hops = Hops { positions, steps, courses, common, points }.take(hops, &self.gauge, yardstick);
            }
            drifted[start / WORD] |= (found.drifted & valid) << (start % WORD);
            hopped[start / WORD] |= hops << (start % WORD);
            strayed[start / WORD] |= (found.strayed & valid) << (start % WORD);
        }
        batch.past_slack = drifted;
        batch.drifted.fill(std::array::from_fn(|word| drifted[word] & !strayed[word]));
        batch.hopped.fill(hopped);
        batch.strayed.fill(std::array::from_fn(|word| strayed[word] & !hopped[word]));
    }

    #[inline(never)]
    fn answer_drifted<const AXES: usize>(&mut self, batch: &Batch<AXES>, tracker: &mut Tracker<'_>) {
        let (positions, courses) = (self.positions.as_chunks::<AXES>().0, self.courses.as_chunks_mut::<AXES>().0);
        for row in batch.drifted.rows_from(batch.first) {
            let (common, courses, lane) = (&mut self.commons[row / LANES], &mut courses[row / LANES], row % LANES);
            let (id, position) = (common.id(lane), in_fine_units(positions[row], tracker.metric));
            let (motion, age) = tracker.motion(id);
            let mut at = [0; 3];
            for (axis, course) in courses.iter_mut().enumerate() {
                at[axis] = course.rebase(lane, position[axis]);
                course.origin[lane] = self.gauge.offset(motion, axis, age, at[axis]);
            }
            common.based[lane] = tracker.tick();
            tracker.drift(id, at);
        }
    }

    #[inline(never)]
    fn answer_hopped<const AXES: usize>(&mut self, batch: &Batch<AXES>, next: &Batch<AXES>, tracker: &mut Tracker<'_>) {
        let mut upcoming = next.hopped.rows_from(next.first);
        for row in batch.hopped.rows_from(batch.first) {
            // The processor drops most of a long burst of prefetches, so these go at the pace of the work.
            upcoming.next().into_iter().for_each(|row| tracker.prefetch(self.id(row)));
            let points = &batch.points[row % BATCH / LANES];
            tracker.hop::<AXES>(self.id(row), std::array::from_fn(|axis| points[axis][row % LANES]));
        }
    }

    #[inline(never)]
    fn answer_strayed<const AXES: usize>(
        &mut self,
        batch: &Batch<AXES>,
        next: &Batch<AXES>,
        tracker: &mut Tracker<'_>,
    ) {
        let (positions, courses) = (self.positions.as_chunks::<AXES>().0, self.courses.as_chunks_mut::<AXES>().0);
        let (gauge, mut upcoming) = (&self.gauge, next.strayed.rows_from(next.first).skip(2 * AHEAD));
        for row in batch.strayed.rows_from(batch.first) {
            if let Some(row) = upcoming.next() {
                tracker.prefetch(self.commons[row / LANES].id(row % LANES));
            }
            let (common, courses, lane) = (&mut self.commons[row / LANES], &mut courses[row / LANES], row % LANES);
            let (id, position) = (common.id(lane), in_fine_units(positions[row], tracker.metric));
            let step = std::array::from_fn(|axis| batch.steps[row % BATCH / LANES][axis][lane]);
            let pace = std::array::from_fn(|axis| courses[axis].velocity[lane]);
            let (old, age) = tracker.motion(id);
            let fit = gauge.fit(position, [pace, step], old, age, &mut self.habits[row]);
            let has_drifted = batch.past_slack[row % BATCH / WORD] >> (row % WORD) & 1 != 0;
            let mut at = [0; 3];
            for (axis, course) in courses.iter_mut().enumerate() {
                at[axis] = if has_drifted { course.rebase(lane, position[axis]) } else { course.base[lane] };
                course.origin[lane] = gauge.offset(&fit.turn.motion, axis, 0, at[axis]);
                let velocity = (f64::from(fit.turn.motion.velocity[axis]) * gauge.fine_per_part) as f32;
                course.velocity[lane] = if fit.is_erratic { step[axis] } else { velocity };
            }
            common.based[lane] = tracker.tick();
            common.ids[lane] = id | if fit.is_erratic { ERRATIC_BIT } else { 0 };
            tracker.turn(id, fit.is_news.then_some(fit.turn), at);
        }
    }
}

#[inline(always)]
fn in_fine_units<const AXES: usize>(metres: [f64; AXES], metric: &Metric) -> [f64; AXES] {
    std::array::from_fn(|axis| (metres[axis] - metric.min[axis]) * metric.scale)
}
