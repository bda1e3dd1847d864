//! Every golden stream with its server's bytes damaged. `KENNING_DAMAGE_ROUNDS` asks for a longer run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use kenning_client::{State, Store};

use crate::replay::Replay;
use crate::replay::spelling::{hex, unhex};
use crate::vectors;

fn damage(rng: &mut Rng, line: &str) -> String {
    let (step, bytes) = line.split_once(' ').unwrap();
    let mut bytes = unhex(bytes);
    for _ in 0..rng.u8(1..=3) {
        let at = rng.usize(..bytes.len());
        let byte = [rng.u8(..), rng.u8(..4), 0x7f, 0x80, 0xff, bytes[at] ^ 1 << rng.u8(..8)][rng.usize(..6)];
        // Most damage keeps the length, or it would stop at the outermost check.
        match rng.u8(..8) {
            0 => bytes.insert(at, byte),
            1 => bytes[at..].rotate_left(1),
            2 => bytes[at..].iter_mut().take(9).for_each(|other| *other = byte),
            _ => bytes[at] = byte,
        }
    }
    format!("{step} {}", hex(bytes))
}

fn assert_coherent(store: &Store) {
    assert_eq!(store.entities().count(), store.len());
    assert!(store.entities().all(|it| store.entity(it.id()).is_some_and(|found| found.row() == it.row())));
    let mut listed = store.tables().flat_map(|table| table.entered().iter().chain(table.updated()));
    assert!(listed.all(|&id| store.entity(id).is_some()));
}

/// Runs the steps, reading and drawing all that can be after each frame. Says whether the client survived.
fn run(rng: &mut Rng, steps: &[String]) -> bool {
    let mut replay = Replay::new(usize::MAX);
    replay.step("option items");
    if rng.u8(..4) != 0 {
        replay.step("option timeline");
    }
    for step in steps {
        let output = replay.step(step);
        if output.iter().any(|line| line.starts_with("frame ") || line == "ended") {
            let near = replay.client.store().tick() as f64 + 30.0 * (rng.f64() - 0.5);
            let tick = [near, near, near, 103.5, -1.0, 1e300, f64::INFINITY, f64::NAN][rng.usize(..8)];
            for step in ["dump", "clock", &format!("draw {tick}"), &format!("draw-timeline {tick}")] {
                replay.step(step);
            }
            if rng.bool() {
                replay.step("timeline");
                replay.step(&format!("draw-timeline {tick}"));
            }
            assert_coherent(replay.client.store());
            assert_coherent(replay.client.timeline());
        }
        if replay.client.state() == State::Stopped {
            assert!(replay.client.store().is_empty() && !replay.client.has_session());
            replay.step("timeline");
            assert!(replay.client.timeline().is_empty());
            return false;
        }
    }
    true
}

#[test]
fn damage_never_panics_and_leaves_the_store_coherent_or_empty() {
    let rounds = std::env::var("KENNING_DAMAGE_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let mut outcomes = [0; 2];
    for (file, text) in vectors::files() {
        for case in text.split("\ncase ").skip(1) {
            let is_step = |line: &&str| !line.is_empty() && !line.starts_with(['#', '=']);
            let steps: Vec<_> = case.lines().skip(1).filter(is_step).map(str::to_owned).collect();
            let is_read =
                |step: &str| (step.starts_with("recv ") || step.starts_with("datagram ")) && !step.ends_with('x');
            let reads: Vec<_> = (0..steps.len()).filter(|&step| is_read(&steps[step])).collect();
            for seed in 0..if reads.is_empty() { 0 } else { rounds } {
                let (mut rng, mut steps) = (Rng::with_seed(seed + case.len() as u64 * 1_000_003), steps.clone());
                let read = reads[rng.usize(..reads.len())];
                steps[read] = damage(&mut rng, &steps[read]);
                let survived = catch_unwind(AssertUnwindSafe(|| run(&mut rng, &steps)));
                outcomes[usize::from(
                    survived.unwrap_or_else(|_| panic!("from {file}, in round {seed}:\n{}", steps.join("\n"))),
                )] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 10 * rounds), "refused and survived: {outcomes:?}");
}
