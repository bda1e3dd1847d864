//! Recorded motion, and a player who replays it.

mod table;

use std::f64::consts::TAU;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

use fastrand::Rng;

pub use self::table::TraceError;
use self::table::{Row, Table};
use super::TICKS;
use super::motion::Body;

/// A replay that goes this many metres from its start ends, which bounds the realm whatever the recording's extent.
const REACH: f64 = 2_000.0;

/// A recording of how a game's players moved.
pub struct Trace {
    pub(super) tick_hz: u32,
    pub(super) has_height: bool,
    pub(super) has_pitch: bool,
    /// All but a hundredth of its steps are slower, in metres a second.
    pub(super) high_speed: f32,
    /// By entity, and then by tick.
    rows: Vec<Row>,
    /// Where each track begins among the rows. A track is an entity's rows for ticks that follow one another.
    tracks: Vec<usize>,
    first_tick: i64,
    last_tick: i64,
}

impl Trace {
    /// Reads a CSV file, plain or gzipped, that was recorded at `tick_hz`.
    pub fn read(file: impl Read, tick_hz: u32) -> Result<Self, TraceError> {
        let Table { rows, has_z, has_pitch } = Table::read(file)?;
        let follows = |pair: &[Row]| pair[0].entity == pair[1].entity && pair[0].tick + 1 == pair[1].tick;
        let steps = rows.windows(2).filter(|pair| follows(pair));
        let mut strides: Vec<_> = steps.map(|pair| length(pair[1].offset_from(&pair[0]))).collect();
        if strides.is_empty() {
            return Err(TraceError::of_file(
                "no entity has rows for two ticks in a row. Number the ticks 0, 1, 2 and so on",
            ));
        }
        let high = strides.len() * 99 / 100;
        let high_speed = strides.select_nth_unstable_by(high, f64::total_cmp).1.min(REACH) as f32 * tick_hz as f32;
        let tracks = (0..rows.len()).filter(|&row| row == 0 || !follows(&rows[row - 1..=row])).collect();
        let (first_tick, last_tick) =
            rows.iter().fold((i64::MAX, i64::MIN), |(first, last), row| (first.min(row.tick), last.max(row.tick)));
        Ok(Self { tick_hz, has_height: has_z, has_pitch, high_speed, rows, tracks, first_tick, last_tick })
    }

    /// The row after this one, unless its entity goes. At an end of the recording the direction turns.
    fn next(&self, Cursor { row, is_backwards }: Cursor) -> Option<Cursor> {
        let (now, end) = (&self.rows[row], if is_backwards { self.first_tick } else { self.last_tick });
        let is_backwards = is_backwards != (now.tick == end);
        let step = if is_backwards { -1 } else { 1 };
        let row = row.checked_add_signed(step)?;
        let next = self.rows.get(row)?;
        (next.entity == now.entity && next.tick == now.tick + step as i64).then_some(Cursor { row, is_backwards })
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("rows", &self.rows.len()).finish_non_exhaustive()
    }
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|component| component * component).sum::<f64>().sqrt()
}

#[derive(Clone, Copy)]
struct Cursor {
    row: usize,
    is_backwards: bool,
}

/// A stretch of a track, turned about its start and moved into the scene's square.
#[derive(Clone)]
pub(super) struct Replay {
    trace: Arc<Trace>,
    start: usize,
    cursor: Cursor,
    angle: f64,
    shift: [f64; 3],
}

impl Replay {
    pub fn from_anywhere(trace: &Arc<Trace>, side: f32, rng: &mut Rng) -> Self {
        Self::new(trace.clone(), rng.usize(..trace.rows.len()), side, rng)
    }

    fn new(trace: Arc<Trace>, row: usize, side: f32, rng: &mut Rng) -> Self {
        let cursor = Cursor { row, is_backwards: false };
        let mut replay = Self { trace, start: row, cursor, angle: TAU * rng.f64(), shift: [0.0; 3] };
        let (mut low, mut high) = ([0.0f64; 3], [0.0f64; 3]);
        for cursor in std::iter::successors(Some(cursor), |&cursor| replay.next(cursor)).take(TICKS + 1) {
            let at = replay.position(cursor);
            (low, high) = ([0, 1, 2].map(|i| low[i].min(at[i])), [0, 1, 2].map(|i| high[i].max(at[i])));
        }
        // A stretch that is larger than the square covers it.
        let [x, y] = [0, 1].map(|axis| rng.f64() * (f64::from(side) - (high[axis] - low[axis])) - low[axis]);
        replay.shift = [x, y, -low[2]];
        replay
    }

    /// Plays a tick, and says whether the entity went, so that another has come from the start of some track.
    pub fn step(&mut self, body: &mut Body, side: f32, rng: &mut Rng) -> bool {
        let next = self.next(self.cursor);
        match next {
            Some(cursor) => self.cursor = cursor,
            None => {
                let row = self.trace.tracks[rng.usize(..self.trace.tracks.len())];
                *self = Self::new(self.trace.clone(), row, side, rng);
            }
        }
        *body = self.body();
        next.is_none()
    }

    pub fn body(&self) -> Body {
        let row = &self.trace.rows[self.cursor.row];
        let yaw = (f64::from(row.yaw) + self.angle).rem_euclid(TAU) as f32;
        Body { at: self.position(self.cursor).map(|it| it as f32), yaw, pitch: row.pitch, health: row.health as u8 }
    }

    fn next(&self, cursor: Cursor) -> Option<Cursor> {
        let rows = &self.trace.rows;
        self.trace.next(cursor).filter(|next| length(rows[next.row].offset_from(&rows[self.start])) <= REACH)
    }

    fn position(&self, cursor: Cursor) -> [f64; 3] {
        let ([x, y, z], (sin, cos)) =
            (self.trace.rows[cursor.row].offset_from(&self.trace.rows[self.start]), self.angle.sin_cos());
        [self.shift[0] + x * cos - y * sin, self.shift[1] + x * sin + y * cos, self.shift[2] + z]
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    #[test]
    fn a_replay_turns_back_where_the_recording_ends_and_respawns_where_an_entity_goes() {
        let mut file = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        file.write_all(b"tick,id,x,y,health\n0,a,0,0,1000\n1,a,1,0,500\n2,a,3,0,0\n1,b,7,7,200\n").unwrap();
        let trace = Arc::new(Trace::read(&file.finish().unwrap()[..], 30).unwrap());
        let rng = &mut Rng::with_seed(1);

        let mut stays = Replay::new(trace.clone(), 0, 300.0, rng);
        let (start, mut body) = (stays.body(), Body::default());
        for (metres, health) in [(1.0, 128), (3.0, 0), (1.0, 128), (0.0, 255), (1.0, 128)] {
            assert!(!stays.step(&mut body, 300.0, rng));
            // It faces along x in the recording, and is turned with its path.
            let expected = [start.at[0] + metres * body.yaw.cos(), start.at[1] + metres * body.yaw.sin()];
            assert!(
                (body.at[0] - expected[0]).hypot(body.at[1] - expected[1]) < 1e-3 && body.health == health,
                "{body:?}"
            );
        }
        assert!(Replay::new(trace, 3, 300.0, rng).step(&mut body, 300.0, rng));
    }
}
