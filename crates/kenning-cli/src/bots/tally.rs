//! What all the bots have seen.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::text::printable;

/// A server can word each close differently.
const MOST_CAUSES: usize = 32;
const LONGEST_LATENCY_MICROS: u64 = 3_600_000_000;
const WINDOW_SECONDS: f64 = 2.0;

pub struct Tally {
    began: Instant,
    counts: Mutex<Counts>,
}

struct Counts {
    report: Report,
    schedule: Schedule,
    frame_micros: Histogram<u64>,
    command_micros: Histogram<u64>,
}

/// A latency is `None` if there was nothing to measure.
#[derive(Clone, Default, Serialize)]
pub struct Report {
    connected: u64,
    pub closed: u64,
    pub errors: u64,
    seconds: f64,
    frames: u64,
    bytes: u64,
    resets: u64,
    p50_ms: Option<f64>,
    p90_ms: Option<f64>,
    p99_ms: Option<f64>,
    max_ms: Option<f64>,
    commands: u64,
    command_p50_ms: Option<f64>,
    command_p99_ms: Option<f64>,
    causes: BTreeMap<String, u64>,
}

impl Tally {
    pub fn new() -> Self {
        let histogram = || Histogram::new_with_max(LONGEST_LATENCY_MICROS, 3).expect("these bounds are valid");
        let (report, schedule) = (Report::default(), Schedule::new());
        let counts = Counts { report, schedule, frame_micros: histogram(), command_micros: histogram() };
        Self { began: Instant::now(), counts: Mutex::new(counts) }
    }

    pub fn note_welcome(&self) {
        self.counts().report.connected += 1;
    }

    pub fn note_frame(&self, tick: u64, bytes: usize, is_reset: bool, tick_hz: u32) {
        let counts = &mut *self.counts();
        counts.report.frames += 1;
        counts.report.bytes += bytes as u64;
        counts.report.resets += u64::from(is_reset);
        let late = counts.schedule.lateness(tick as f64 / f64::from(tick_hz), self.began.elapsed().as_secs_f64());
        counts.frame_micros.saturating_record((late * 1e6) as u64);
    }

    pub fn note_command(&self, round_trip: Duration) {
        self.counts().command_micros.saturating_record(round_trip.as_micros() as u64);
    }

    pub fn note_close(&self, cause: &str) {
        let report = &mut self.counts().report;
        report.closed += 1;
        report.note_cause(cause);
    }

    pub fn note_error(&self, cause: &str) {
        let report = &mut self.counts().report;
        report.errors += 1;
        report.note_cause(cause);
    }

    pub fn progress(&self) -> String {
        let Report { connected, closed, errors, frames, .. } = self.counts().report;
        format!("{connected} connected, {closed} closed, {errors} errors, {frames} frames")
    }

    pub fn report(&self, elapsed: Duration) -> Report {
        let Counts { report, frame_micros, command_micros, .. } = &*self.counts();
        let millis = |micros: &Histogram<u64>, quantile| {
            (!micros.is_empty()).then(|| micros.value_at_quantile(quantile) as f64 / 1000.0)
        };
        Report {
            seconds: elapsed.as_millis() as f64 / 1000.0,
            p50_ms: millis(frame_micros, 0.5),
            p90_ms: millis(frame_micros, 0.9),
            p99_ms: millis(frame_micros, 0.99),
            max_ms: millis(frame_micros, 1.0),
            commands: command_micros.len(),
            command_p50_ms: millis(command_micros, 0.5),
            command_p99_ms: millis(command_micros, 0.99),
            ..report.clone()
        }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Report {
    fn note_cause(&mut self, cause: &str) {
        let has_room = self.causes.len() < MOST_CAUSES || self.causes.contains_key(cause);
        *self.causes.entry(if has_room { cause } else { "other causes" }.to_owned()).or_default() += 1;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connected, closed, errors, seconds, frames, bytes, resets, commands, .. } = self;
        writeln!(f, "bots      {connected} connected, {closed} closed, {errors} errors, in {seconds:.1} s")?;
        write!(f, "frames    {frames}, with {resets} resets, in {bytes} bytes")?;
        if let (Some(p50), Some(p90), Some(p99), Some(max)) = (self.p50_ms, self.p90_ms, self.p99_ms, self.max_ms) {
            write!(f, "\nlatency   p50 {p50:.1} ms, p90 {p90:.1} ms, p99 {p99:.1} ms, max {max:.1} ms")?;
        }
        if let (Some(p50), Some(p99)) = (self.command_p50_ms, self.command_p99_ms) {
            write!(f, "\ncommands  {commands}, with a round trip of p50 {p50:.1} ms, p99 {p99:.1} ms")?;
        }
        self.causes.iter().try_for_each(|(cause, count)| write!(f, "\n{count:>8}  {}", printable(cause)))
    }
}

/// When the server's ticks are due here, going by the promptest frame that any bot has had lately.
///
/// It forgets, because clocks drift and a missed tick moves all those after it. Times are in seconds.
struct Schedule {
    window_began: f64,
    /// The least offset of an arrival from its tick, in this window and in the one before.
    least_offsets: [f64; 2],
}

impl Schedule {
    fn new() -> Self {
        Self { window_began: 0.0, least_offsets: [f64::INFINITY; 2] }
    }

    fn lateness(&mut self, tick_time: f64, arrived: f64) -> f64 {
        if arrived - self.window_began >= WINDOW_SECONDS {
            (self.window_began, self.least_offsets) = (arrived, [f64::INFINITY, self.least_offsets[0]]);
        }
        let offset = arrived - tick_time;
        self.least_offsets[0] = self.least_offsets[0].min(offset);
        offset - self.least_offsets[0].min(self.least_offsets[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lateness_is_against_the_promptest_frame_and_a_lasting_shift_is_forgotten() {
        let mut schedule = Schedule::new();
        let frames = [(100.0, 0.25), (100.0, 0.5), (101.0, 1.25), (102.0, 2.75), (103.0, 3.75), (105.0, 5.75)];
        assert_eq!(frames.map(|(tick, arrived)| schedule.lateness(tick, arrived)), [0.0, 0.25, 0.0, 0.5, 0.5, 0.0]);
    }
}
