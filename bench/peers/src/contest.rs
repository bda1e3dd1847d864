//! The contestants take turns, so that a machine whose speed drifts treats all alike.

use std::time::Duration;

use anyhow::Result;
use kenning_bench::contest::{SCENE, TICKS_PER_BLOCK, Truth, WARM_UP_TICKS};
use serde::Serialize;

use crate::contestants::{Contestant, Cost, Name};

pub struct Outcome {
    pub name: Name,
    pub figures: Result<Figures>,
}

#[derive(Serialize)]
pub struct Figures {
    pub ms_per_tick: f64,
    /// The part of `ms_per_tick` that is the grid pass, for those that are given one.
    pub grid_ms_per_tick: Option<f64>,
    pub bytes_per_session_s: f64,
    pub heap_bytes: Option<usize>,
}

struct Run {
    contestant: Box<dyn Contestant>,
    costs: Vec<Cost>,
}

/// A contestant that fails drops out, and the others go on.
pub fn run(names: &[Name], blocks: usize) -> Vec<Outcome> {
    let start = |name: &Name| {
        eprintln!("warming up {}", name.label());
        Ok(Run { contestant: name.warm()?, costs: Vec::new() })
    };
    let mut runs: Vec<Result<Run>> = names.iter().map(start).collect();
    for block in 1..=blocks {
        eprintln!("timing block {block} of {blocks}");
        runs = runs.into_iter().map(|run| run?.play_block()).collect();
    }
    // No contestant has touched this copy, so one that played other ticks fails its check.
    let mut truth = Truth::default();
    (0..WARM_UP_TICKS + blocks * TICKS_PER_BLOCK).for_each(|_| truth.step());
    names
        .iter()
        .zip(runs)
        .map(|(&name, run)| Outcome { name, figures: run.and_then(|run| run.finish(&truth)) })
        .collect()
}

impl Run {
    fn play_block(mut self) -> Result<Self> {
        for _ in 0..TICKS_PER_BLOCK {
            self.costs.push(self.contestant.tick()?);
        }
        Ok(self)
    }

    fn finish(self, truth: &Truth) -> Result<Figures> {
        let Self { mut contestant, costs } = self;
        contestant.check(truth)?;
        let ticks = costs.len() as f64;
        let mean_ms = |total: Duration| 1e3 * total.as_secs_f64() / ticks;
        let bytes: usize = costs.iter().map(|cost| cost.bytes).sum();
        Ok(Figures {
            ms_per_tick: mean_ms(costs.iter().map(|cost| cost.time + cost.grid_time.unwrap_or_default()).sum()),
            grid_ms_per_tick: costs.iter().map(|cost| cost.grid_time).sum::<Option<Duration>>().map(mean_ms),
            bytes_per_session_s: bytes as f64 * f64::from(SCENE.tick_hz) / (ticks * SCENE.sessions as f64),
            heap_bytes: contestant.weigh()?,
        })
    }
}
