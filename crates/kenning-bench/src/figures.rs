//! What a race measures, and what it reports.

use std::time::Duration;

use kenning::{Server, StageTimes};
use serde::Serialize;

use crate::games::Habits;

/// One scene's result. A run whose clients ended up wrong has none.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "docs/performance.md describes each")]
pub struct Figures {
    pub scene: &'static str,
    pub threads: usize,
    pub ms_per_tick: f64,
    pub p99_ms: f64,
    pub bytes_per_session_s: f64,
    pub baseline_ms_per_tick: f64,
    pub baseline_bytes_per_session_s: f64,
    pub copy_ms_per_tick: f64,
    pub stages_ms: Stages,
    pub record_share: f64,
    pub bytes_per_record: f64,
    pub bytes_per_mover_tick: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub players: Option<Habits>,
    pub hash: String,
    pub verified: bool,
}

/// Where a mean tick goes. `receive` and `write` include the application's calls, and only games time the first.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "docs/architecture.md describes each")]
pub struct Stages {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receive: Option<f64>,
    pub write: f64,
    pub aim: f64,
    pub project: f64,
    pub index: f64,
    pub gather: f64,
}

/// What one tick cost.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sample {
    /// From the first byte received, or else the first write, to the last finished frame.
    pub time: Duration,
    /// The part of that before the first write.
    pub receive_time: Duration,
    pub bytes: usize,
    /// How long it takes to copy each session's bytes once.
    pub copy_time: Duration,
}

/// What real clients were sent, summed over them and over ticks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Records {
    /// Movers held.
    pub mover_ticks: usize,
    /// Movers updated.
    pub updates: usize,
    /// All bytes, of any kind.
    pub bytes: usize,
}

/// The engine's own times, from some moment on.
pub(crate) struct StageClock(StageTimes);

impl StageClock {
    pub fn start(server: &Server) -> Self {
        Self(server.counters().all_ticks)
    }

    /// `samples` are the ticks since the start.
    pub fn stop(self, server: &Server, samples: &[Sample]) -> Stages {
        let (before, after) = (self.0, server.counters().all_ticks);
        let stage_ms = |after: Duration, before: Duration| 1e3 * (after - before).as_secs_f64() / samples.len() as f64;
        let after_writes = stage_ms(after.total() - after.write, before.total() - before.write);
        Stages {
            receive: Some(mean_ms(samples, |sample| sample.receive_time)).filter(|&ms| ms > 0.0),
            write: mean_ms(samples, |sample| sample.time - sample.receive_time) - after_writes,
            aim: stage_ms(after.aim, before.aim),
            project: stage_ms(after.project + after.fog, before.project + before.fog),
            index: stage_ms(after.index, before.index),
            gather: stage_ms(after.gather, before.gather),
        }
    }
}

/// A race that has been run and checked.
pub(crate) struct Run {
    pub scene: &'static str,
    pub threads: usize,
    pub tick_hz: u32,
    pub sessions: usize,
    /// Kenning's, and the baseline's.
    pub samples: [Vec<Sample>; 2],
    pub stages: Stages,
    pub records: Records,
    pub players: Option<Habits>,
    pub hash: u64,
}

impl From<Run> for Figures {
    fn from(run: Run) -> Self {
        let ([mut ours, theirs], records) = (run.samples, run.records);
        let per = |amount: usize, count: usize| if count == 0 { 0.0 } else { amount as f64 / count as f64 };
        ours.sort_by_key(|sample| sample.time);
        Self {
            scene: run.scene,
            threads: run.threads,
            ms_per_tick: mean_ms(&ours, |sample| sample.time),
            p99_ms: 1e3 * ours[(ours.len() * 99).div_ceil(100) - 1].time.as_secs_f64(),
            bytes_per_session_s: bytes_per_session_s(&ours, run.tick_hz, run.sessions),
            baseline_ms_per_tick: mean_ms(&theirs, |sample| sample.time),
            baseline_bytes_per_session_s: bytes_per_session_s(&theirs, run.tick_hz, run.sessions),
            copy_ms_per_tick: mean_ms(&ours, |sample| sample.copy_time),
            stages_ms: run.stages,
            record_share: per(records.updates, records.mover_ticks),
            bytes_per_record: per(records.bytes, records.updates),
            bytes_per_mover_tick: per(records.bytes, records.mover_ticks),
            players: run.players,
            hash: format!("{:016x}", run.hash),
            verified: true,
        }
    }
}

pub(crate) fn mean_ms(samples: &[Sample], time: impl Fn(&Sample) -> Duration) -> f64 {
    1e3 * samples.iter().map(time).sum::<Duration>().as_secs_f64() / samples.len() as f64
}

pub(crate) fn bytes_per_session_s(samples: &[Sample], tick_hz: u32, sessions: usize) -> f64 {
    let bytes: usize = samples.iter().map(|sample| sample.bytes).sum();
    bytes as f64 * f64::from(tick_hz) / (samples.len() * sessions) as f64
}
