//! What an action game gets: how often its player is corrected, how many shots hit, and what history costs.

use std::hint::black_box;
use std::time::{Duration, Instant};

use kenning::emulator::Conditions;
use serde::Serialize;

use super::duel::{self, Tally};
use super::{GameScene, Match, REAL_CLIENTS};
use crate::Failure;
use crate::figures::mean_ms;
use crate::race::{BLOCKS, TICKS_PER_BLOCK};

const SEEDS: u64 = 10;
const SECONDS: u32 = 60;
/// A ray is cast into the past of this many seconds ago.
const REWOUND: f64 = 0.25;

/// A round trip of 150 ms, and up to 20 ms more each way.
const STEADY: Conditions = Conditions::new().delay(Duration::from_millis(75)).jitter(Duration::from_millis(20));
const LINKS: [(&str, Conditions); 5] = [
    ("perfect", Conditions::new()),
    ("steady", STEADY),
    ("5% loss", STEADY.loss(0.05)),
    ("5% loss, stream", STEADY.loss(0.05).datagram_size(0)),
    ("20% loss", STEADY.loss(0.2)),
];

/// One line of results.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[allow(missing_docs, reason = "docs/performance.md describes each")]
pub enum ActionResult {
    Duel { link: &'static str, corrected: f64, hit: f64, hit_without_rewinding: f64, input_latency_ms: f64 },
    History { ms_per_tick: f64, ms_per_tick_without: f64, us_per_ray: f64 },
}

/// Measures duels against a scene's players, and then the scene with history and without.
pub fn in_action(
    scene: &GameScene,
    mut report: impl FnMut(ActionResult) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for (link, conditions) in LINKS {
        let tallies =
            (0..SEEDS).map(|seed| duel::play(scene, conditions, seed, SECONDS)).collect::<Result<Vec<_>, _>>()?;
        let sum = |part: fn(&Tally) -> f64| tallies.iter().map(part).sum::<f64>();
        let shots = sum(|it| it.shots.into());
        report(ActionResult::Duel {
            link,
            corrected: sum(|it| it.corrections as f64) / sum(|it| it.ticks.into()),
            hit: sum(|it| it.hits[0].into()) / shots,
            hit_without_rewinding: sum(|it| it.hits[1].into()) / shots,
            input_latency_ms: 1e3 * sum(|it| it.latency.as_secs_f64()) / shots,
        })?;
    }
    report(history(scene)?)
}

fn history(scene: &GameScene) -> Result<ActionResult, Failure> {
    let [with, without] =
        [true, false].map(|rewinds| Match::kenning(&GameScene { rewinds, ..scene.clone() }, 1, REAL_CLIENTS));
    let mut runs = [(with?, Vec::new()), (without?, Vec::new())];
    for _ in 0..BLOCKS {
        for (game, samples) in &mut runs {
            (0..TICKS_PER_BLOCK).try_for_each(|_| game.tick().map(|sample| samples.push(sample)))?;
        }
    }
    let [ms_per_tick, ms_per_tick_without] = runs.each_ref().map(|(_, samples)| mean_ms(samples, |sample| sample.time));
    let (Match { world, contestant }, started) = (&runs[0].0, Instant::now());
    (0..scene.players)
        .for_each(|player| _ = black_box(contestant.shoot(world, player, REWOUND * f64::from(scene.tick_hz))));
    let us_per_ray = 1e6 * started.elapsed().as_secs_f64() / scene.players as f64;
    runs.iter_mut().try_for_each(|(game, _)| game.verify())?;
    Ok(ActionResult::History { ms_per_tick, ms_per_tick_without, us_per_ray })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::SIEGE;

    #[test]
    fn a_player_is_never_corrected_on_a_steady_link() {
        for (link, seed) in [Conditions::new(), STEADY, STEADY.datagram_size(0)]
            .into_iter()
            .flat_map(|it| (0..4).map(move |seed| (it, seed)))
        {
            let tally = duel::play(&SIEGE, link, seed, 30).unwrap();
            assert!(tally.ticks > 850 && tally.corrections == 0, "seed {seed} on {link:?}: {tally:?}");
        }
    }

    #[test]
    fn on_a_bad_link_corrections_are_rare_and_shots_hit_only_by_rewinding() {
        for seed in 0..6 {
            let tally @ Tally { ticks, corrections, shots, hits, .. } =
                duel::play(&SIEGE, STEADY.loss(0.05), seed, 60).unwrap();
            assert!(shots > 1_700 && corrections * 100 < ticks.into(), "seed {seed}: {tally:?}");
            assert!(hits[0] * 100 >= shots * 99 && hits[1] * 2 < shots, "seed {seed}: {tally:?}");
        }
    }

    #[test]
    fn inputs_wait_no_longer_than_the_link_needs() {
        let wait_ms = |link: Conditions, delay_ms: f64| {
            let tally = duel::play(&SIEGE, link, 1, 30).unwrap();
            1e3 * tally.latency.as_secs_f64() / f64::from(tally.shots) - delay_ms
        };
        // The client's frames alone make 18 ms of jitter.
        let [perfect, steady] = [wait_ms(Conditions::new(), 0.0), wait_ms(STEADY, 85.0)];
        assert!(perfect < 25.0 && (perfect..40.0).contains(&steady), "{perfect} and {steady}");
    }
}
