//! Kenning against the baseline. They take turns, so that a machine whose speed drifts treats both alike.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Failure;
use crate::baseline::Baseline;
use crate::rig::{Rig, Sample, Setup};
use crate::scene::Scene;

pub(crate) const BLOCKS: usize = 10;
pub(crate) const TICKS_PER_BLOCK: usize = 20;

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
    pub verified: bool,
}

/// Where a mean tick goes. `write` includes the application's calls.
#[derive(Clone, Debug, Serialize)]
pub struct Stages {
    write: f64,
    aim: f64,
    project: f64,
    index: f64,
    gather: f64,
}

pub(crate) fn mean_ms(samples: &[Sample], time: impl Fn(&Sample) -> Duration) -> f64 {
    1e3 * samples.iter().map(time).sum::<Duration>().as_secs_f64() / samples.len() as f64
}

pub(crate) fn bytes_per_session_s(samples: &[Sample], scene: &Scene) -> f64 {
    let bytes: usize = samples.iter().map(|sample| sample.bytes).sum();
    bytes as f64 * f64::from(scene.tick_hz) / (samples.len() * scene.sessions) as f64
}

/// Measures a scene with Kenning on `threads`, and the baseline on one.
pub fn race(scene: Scene, threads: usize) -> Result<Figures, Failure> {
    let setup = Setup { threads, ..Setup::of(scene) };
    if scene.is_volumetric { race_in::<3>(setup) } else { race_in::<2>(setup) }
}

fn race_in<const AXES: usize>(setup: Setup) -> Result<Figures, Failure> {
    let mut rig = Rig::<AXES>::warm(setup)?;
    let mut game = rig.game.clone();
    let mut baseline = Baseline::new(&game);
    baseline.tick(&game);

    let (before, mut ours, mut theirs) = (rig.server.counters().all_ticks, Vec::new(), Vec::new());
    for _ in 0..BLOCKS {
        for _ in 0..TICKS_PER_BLOCK {
            ours.push(rig.tick()?);
        }
        for _ in 0..TICKS_PER_BLOCK {
            game.step();
            let started = Instant::now();
            let bytes = baseline.tick(&game);
            theirs.push(Sample { time: started.elapsed(), bytes, copy_time: Duration::ZERO });
        }
    }
    rig.verify()?;
    baseline.verify(&game)?;

    let (after, ms_per_tick) = (rig.server.counters().all_ticks, mean_ms(&ours, |sample| sample.time));
    let stage_ms = |after: Duration, before: Duration| 1e3 * (after - before).as_secs_f64() / ours.len() as f64;
    let stages_ms = Stages {
        write: ms_per_tick - stage_ms(after.total() - after.write, before.total() - before.write),
        aim: stage_ms(after.aim, before.aim),
        project: stage_ms(after.project, before.project),
        index: stage_ms(after.index, before.index),
        gather: stage_ms(after.gather, before.gather),
    };
    ours.sort_by_key(|sample| sample.time);
    Ok(Figures {
        scene: setup.scene.name,
        threads: setup.threads,
        ms_per_tick,
        p99_ms: 1e3 * ours[(ours.len() * 99).div_ceil(100) - 1].time.as_secs_f64(),
        bytes_per_session_s: bytes_per_session_s(&ours, &setup.scene),
        baseline_ms_per_tick: mean_ms(&theirs, |sample| sample.time),
        baseline_bytes_per_session_s: bytes_per_session_s(&theirs, &setup.scene),
        copy_ms_per_tick: mean_ms(&ours, |sample| sample.copy_time),
        stages_ms,
        verified: true,
    })
}
