//! Finding the movers whose motion or visibility position no longer holds, a vector at a time.

use super::fit::{FitState, Fitter};
use super::measure::{Found, MoverTest, Rows};
use super::points::NextPoints;
use super::table::{Header, MoverTable, Track};
use crate::base::Tick;
use crate::base::geometry::Metric;
use crate::base::memory::{prefetch, prefetch_all_from};
use crate::base::simd::{LANES, Level, dispatch, ones};
use crate::delta::{Drift, Point, Run, Turn};

/// Rows are tested and then answered in batches that stay in the first cache.
const BATCH: usize = 256;
const CHUNK: usize = 8 * BATCH;
const VECTORS_AHEAD: usize = 6;
const FITS_AHEAD: usize = 8;
const WORD: usize = u64::BITS as usize;

/// Some rows of a batch.
#[derive(Clone, Copy)]
struct RowList {
    rows: [u8; BATCH],
    len: usize,
}

impl RowList {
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

    #[inline]
    fn rows_from(&self, first: usize) -> impl Iterator<Item = usize> {
        self.rows[..self.len].iter().map(move |&row| first + usize::from(row))
    }
}

/// What the test found in the rows from `first`. No row is in two of its lists.
#[derive(Clone, Copy)]
struct Batch<const AXES: usize> {
    first: usize,
    /// Those that are past their slack.
    drifted: RowList,
    /// Those that go from one bare point to another, within their slack.
    repointed: RowList,
    /// Any others whose motion no longer holds, and a bit for each row that is past its slack.
    strayed: RowList,
    past_slack: [u64; BATCH / WORD],
    /// How far each has come since the last tick.
    steps: [[[f32; LANES]; AXES]; BATCH / LANES],
    points: [[[u32; LANES]; AXES]; BATCH / LANES],
}

/// Some rows of a table, which a thread can test by itself.
pub(super) struct Chunk<'a> {
    fitter: &'a Fitter,
    fits: &'a mut [FitState],
    positions: &'a [f64],
    tracks: &'a mut [Track],
    headers: &'a mut [Header],
}

impl MoverTable {
    pub fn chunk_count(&self) -> usize {
        self.fits.len().div_ceil(CHUNK)
    }

    pub fn chunks(&mut self) -> impl Iterator<Item = Chunk<'_>> {
        let (axes, fitter) = (self.axes(), &self.fitter);
        let rows = self.fits.chunks_mut(CHUNK).zip(self.positions.chunks(CHUNK * axes));
        let vectors = self.tracks.chunks_mut(CHUNK / LANES * axes).zip(self.headers.chunks_mut(CHUNK / LANES));
        rows.zip(vectors).map(move |((fits, positions), (tracks, headers))| Chunk {
            fitter,
            fits,
            positions,
            tracks,
            headers,
        })
    }
}

impl Chunk<'_> {
    pub fn detect(mut self, tick: Tick, metric: &Metric, level: Level, out: &mut Run) {
        let Fitter { tolerance_squared, slack_squared, .. } = *self.fitter;
        let test = &MoverTest {
            min: metric.min,
            scale: metric.scale,
            tick: tick.low_bits(),
            tolerance_squared,
            slack_squared,
        };
        match self.fitter.lattice.axes {
            2 => self.detect_on::<2>(test, level, out),
            _ => self.detect_on::<3>(test, level, out),
        }
    }

    /// A batch is answered after the next is tested, by when its motions have arrived in the cache.
    fn detect_on<const AXES: usize>(&mut self, test: &MoverTest, level: Level, out: &mut Run) {
        let none = RowList { rows: [0; BATCH], len: 0 };
        let (steps, points, past_slack) = ([[[0.0; _]; _]; _], [[[0; _]; _]; _], [0; _]);
        let empty =
            Batch::<AXES> { first: 0, drifted: none, repointed: none, strayed: none, past_slack, steps, points };
        let [mut fresh, mut ready] = [&mut { empty }, &mut { empty }];
        for first in (0..self.fits.len() + BATCH).step_by(BATCH) {
            fresh.first = first;
            dispatch!(
                level,
                simd => self.test(fresh, test, #[inline(always)] |rows| test.vector(simd, rows)),
                self.test(fresh, test, |rows| test.scalar(rows))
            );
            fresh.drifted.rows_from(first).take(2 * LANES).for_each(|row| prefetch(&self.fits[row]));
            fresh.strayed.rows_from(first).take(FITS_AHEAD).for_each(|row| prefetch(&self.fits[row]));
            if ready.drifted.len + ready.repointed.len + ready.strayed.len > 0 {
                self.answer_drifted(ready, test, &mut out.drifts);
                self.answer_repointed(ready, test, &mut out.points);
                self.answer_strayed(ready, test, &mut out.turns);
            }
            std::mem::swap(&mut fresh, &mut ready);
        }
    }

    #[inline(always)]
    fn test<const AXES: usize>(
        &mut self,
        batch: &mut Batch<AXES>,
        test: &MoverTest,
        measure: impl Fn(Rows<'_, AXES>) -> Found,
    ) {
        let (positions, tracks) = (self.positions.as_chunks().0.as_chunks().0, self.tracks.as_chunks_mut().0);
        let [mut drifted, mut repointed, mut strayed] = [[0; BATCH / WORD]; 3];
        let outputs = batch.steps.iter_mut().zip(&mut batch.points);
        for (vector, (steps, points)) in (batch.first / LANES..self.headers.len()).zip(outputs) {
            prefetch_all_from(positions, vector + VECTORS_AHEAD);
            prefetch_all_from(tracks, vector + VECTORS_AHEAD);
            prefetch_all_from(self.headers, vector + VECTORS_AHEAD);
            let (positions, tracks, header) = (&positions[vector], &mut tracks[vector], &mut self.headers[vector]);
            let found = measure(Rows { positions, tracks, header, steps });
            let (start, valid) = (vector * LANES % BATCH, (1 << LANES.min(self.fits.len() - vector * LANES)) - 1);
            let mut taken = found.strayed & found.erratic & !found.drifted & valid;
            if taken != 0 {
                taken = NextPoints { positions, steps, tracks, header, points }.take(taken, self.fitter, test);
            }
            drifted[start / WORD] |= (found.drifted & valid) << (start % WORD);
            repointed[start / WORD] |= taken << (start % WORD);
            strayed[start / WORD] |= (found.strayed & valid) << (start % WORD);
        }
        batch.past_slack = drifted;
        batch.drifted.fill(std::array::from_fn(|word| drifted[word] & !strayed[word]));
        batch.repointed.fill(repointed);
        batch.strayed.fill(std::array::from_fn(|word| strayed[word] & !repointed[word]));
    }

    #[inline(never)]
    fn answer_drifted<const AXES: usize>(&mut self, batch: &Batch<AXES>, test: &MoverTest, out: &mut Vec<Drift>) {
        let (positions, tracks) = (self.positions.as_chunks::<AXES>().0, self.tracks.as_chunks_mut::<AXES>().0);
        out.extend(batch.drifted.rows_from(batch.first).map(|row| {
            let (header, tracks, lane) = (&mut self.headers[row / LANES], &mut tracks[row / LANES], row % LANES);
            let (fit, position) = (&self.fits[row], test.in_fine_units(positions[row]));
            let mut at = [0; 3];
            for (axis, track) in tracks.iter_mut().enumerate() {
                at[axis] = track.rebase(lane, position[axis]);
                track.origin[lane] = self.fitter.offset(&fit.motion, axis, fit.age(test.tick), at[axis]);
            }
            header.based[lane] = test.tick;
            Drift { slot: header.slot(lane), at }
        }));
    }

    #[inline(never)]
    fn answer_repointed<const AXES: usize>(&mut self, batch: &Batch<AXES>, test: &MoverTest, out: &mut Vec<Point>) {
        out.extend(batch.repointed.rows_from(batch.first).map(|row| {
            let (points, fit, mut steps) = (&batch.points[row % BATCH / LANES], &mut self.fits[row], [0; 3]);
            (0..AXES).for_each(|axis| steps[axis] = points[axis][row % LANES]);
            (fit.motion.start, fit.start_tick) = (steps, test.tick);
            Point { slot: self.headers[row / LANES].slot(row % LANES), steps }
        }));
    }

    #[inline(never)]
    fn answer_strayed<const AXES: usize>(&mut self, batch: &Batch<AXES>, test: &MoverTest, out: &mut Vec<Turn>) {
        let (positions, tracks) = (self.positions.as_chunks::<AXES>().0, self.tracks.as_chunks_mut::<AXES>().0);
        let fitter = self.fitter;
        let mut ahead = batch.strayed.rows_from(batch.first).skip(FITS_AHEAD);
        out.extend(batch.strayed.rows_from(batch.first).map(|row| {
            ahead.next().into_iter().for_each(|row| prefetch(&self.fits[row]));
            let (header, tracks, lane) = (&mut self.headers[row / LANES], &mut tracks[row / LANES], row % LANES);
            let (state, position) = (&mut self.fits[row], test.in_fine_units(positions[row]));
            let step = std::array::from_fn(|axis| batch.steps[row % BATCH / LANES][axis][lane]);
            let pace = std::array::from_fn(|axis| tracks[axis].velocity[lane]);
            let fit = fitter.fit(position, [pace, step], test.tick, state);
            let has_drifted = batch.past_slack[row % BATCH / WORD] >> (row % WORD) & 1 != 0;
            let mut at = [0; 3];
            for (axis, track) in tracks.iter_mut().enumerate() {
                at[axis] = if has_drifted { track.rebase(lane, position[axis]) } else { track.base[lane] };
                track.origin[lane] = fitter.offset(&state.motion, axis, 0, at[axis]);
                track.velocity[lane] = if fit.is_erratic { step[axis] } else { fitter.pace(&state.motion, axis) };
            }
            header.based[lane] = test.tick;
            header.set_erratic(lane, fit.is_erratic);
            Turn {
                slot: header.slot(lane),
                at,
                motion: fit.is_news.then_some(state.motion),
                is_teleport: fit.is_teleport,
            }
        }));
    }
}
