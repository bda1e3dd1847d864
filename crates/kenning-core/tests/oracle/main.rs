//! Random worlds, with real clients on unreliable links, compared with a brute-force model on every tick.
//!
//! `KENNING_SEEDS=17` runs one seed, and `KENNING_SEEDS=100..400` many. With `--nocapture` it prints a hash of each
//! seed's bytes, by which two builds can be shown to send the same.

mod bags;
mod dice;
mod families;
mod features;
mod fog;
mod judge;
mod kinds;
mod lens;
mod link;
mod mail;
mod plan;
mod player;
mod reach;
mod run;
mod sabotage;
mod seat;
mod space;
mod steer;
mod verdict;
mod weather;
mod world;
mod writes;

use std::ops::Range;

use run::{Setup, run};
use sabotage::Sabotage;
use verdict::Tally;

const PLAIN: Setup = Setup { is_vectorized: true, threads: 1, sabotage: None };

/// What the default seeds must come across, so that they cannot pass idly.
const SITUATIONS: &str = "aggregates, changes of owner, closes, commands that raced a switch, crowded views,
    datagrams given up, datagrams lost, datagrams repeated, datagrams that overtook a frame, enters brought up to date,
    ids reused under loss, owner state in datagrams, repairs, switches under loss, turns on a mended link,
    deaths by census, degenerate footprints, dropped by a near budget, events lost, events near a point,
    events of the dead, events of the newborn, events of those that went elsewhere, events to a controller,
    events to a realm, events to a session, events to a subtree, events to everyone, events to holders,
    explicit groups completed, fields deferred by a band, frames at the enter budget, group fills over several frames,
    groups released, held by a 3D Sphere, held by a 3D footprint, held by a Sphere one cell tall, held by a World,
    held by a flat Sphere, held by a group, held by a pin, held by a planar footprint, held for being wide,
    held with no position, hidden, merges, movers given a velocity, network ids reused, off-thread key writes,
    owned and held, owned and not held, positions deferred by a band, quiet ticks, realms closed on a session,
    references empty, references resolved, references withheld, regions completed, regions left out,
    replication dropped, resets for size, resets past the log, resumes, seeds with over 32 archetypes,
    shared groups completed, short stalls, splits, steps drawn, turns drawn, subscriptions applied,
    switches during a fill, switches during a stall, switches in a cadence gap, targets emptied, targets resolved,
    teleports seen, turns at low detail, turns with a radius cut by the budget, turns with a run-time radius,
    waits in a rush, masks changed with no reset, masks filling in, masks changed while filling,
    groups withdrawn for a mask, team fields by team, team fields by control, team fields absent,
    team fields under a band, team fields with no position, team fields gained or lost, team references withheld,
    hidden by name, pins hidden, controlled and hidden, hiding begun with no masks, references hidden by name,
    references hidden by an ancestor,
    references to the dead kept, owners' references withheld, events with a reference withheld, regions unseen, fogged,
    lit by a team, lit tiles sent, fog of an odd size, fog no longer watched, walls changed in sight,
    sights under a tile, sights of 56 tiles, held by a viewpoint, viewpoints that overlap, viewpoints elsewhere,
    events near a viewpoint, several owned, several owned in datagrams, some of several taken, events to a group,
    events to a mask, fields explained, lists with a reference withheld, held by a parent, held for a descendant,
    children of the unheld, children of the unseen, children 4 deep, parents changed in view, families that changed realm,
    children orphaned, attachments refused, children deferred by a band, offsets drawn, owned and attached,
    events of children, items changed, owners' items changed, teams' items changed, parents changed under loss";

fn chosen_seeds() -> Option<Range<u64>> {
    let chosen = std::env::var("KENNING_SEEDS").ok()?;
    let number = |text: &str| text.parse::<u64>().expect("KENNING_SEEDS is a number, or a range such as 0..100");
    Some(
        chosen
            .split_once("..")
            .map_or_else(|| number(&chosen)..number(&chosen) + 1, |(from, to)| number(from)..number(to)),
    )
}

#[test]
fn every_store_matches_brute_force() {
    let (mut tally, mut failures) = (Tally::default(), 0);
    for seed in chosen_seeds().unwrap_or(0..48) {
        match run(seed, PLAIN) {
            Ok(outcome) => {
                let hash = outcome.digests.iter().fold(0, |all: u64, tick| all.rotate_left(1) ^ tick);
                println!("seed {seed} sent bytes with the hash {hash:016x}");
                outcome.tally.0.into_iter().for_each(|(what, count)| tally.add(what, count));
            }
            Err(fault) => {
                eprintln!("{fault}\n");
                failures += 1;
            }
        }
    }
    println!("{tally:#?}");
    assert_eq!(failures, 0, "seeds failed: run one again with KENNING_SEEDS");
    if chosen_seeds().is_none() {
        let missed: Vec<_> = SITUATIONS.split(',').map(str::trim).filter(|what| !tally.0.contains_key(what)).collect();
        assert!(missed.is_empty(), "no seed came across {missed:?}");
    }
}

#[test]
fn the_bytes_are_the_same_scalar_or_simd_on_one_thread_or_two() {
    for seed in chosen_seeds().unwrap_or(0..4) {
        let digests = |setup| run(seed, setup).unwrap_or_else(|fault| panic!("{setup:?}, {fault}")).digests;
        let plain = digests(PLAIN);
        for (is_vectorized, threads) in [(false, 1), (true, 2), (false, 2)] {
            let setup = Setup { is_vectorized, threads, ..PLAIN };
            let differs = plain.iter().zip(digests(setup)).position(|(&plain, other)| plain != other);
            assert_eq!(differs.map(|index| index + 1), None, "seed {seed} differs at this tick with {setup:?}");
        }
    }
}

#[test]
fn a_single_planted_fault_is_caught() {
    for (sabotage, symptom) in [
        (Sabotage::WithheldField, "has Name ="),
        (Sabotage::WithheldMove, "is off by"),
        (Sabotage::WithheldDeath, "is dead, and held"),
        (Sabotage::WithheldEvent, "an event never came"),
        (Sabotage::WithheldTeamField, "has Ammo ="),
        (Sabotage::WithheldHiding, "out of bounds to the session"),
        (Sabotage::WithheldWall, "lit"),
        (Sabotage::WithheldViewpoints, "viewpoint: Must"),
        (Sabotage::DroppedFrame, "as of tick"),
        (Sabotage::FlippedBit, "player"),
        (Sabotage::HollowDatagram, "once its link is mended"),
    ] {
        // A later write or a reset can mend the fault before any client could have seen it.
        let mut faults = [2, 3, 6, 7, 11, 14, 10, 15, 5, 8, 0, 1]
            .into_iter()
            .filter_map(|seed| run(seed, Setup { sabotage: Some(sabotage), ..PLAIN }).err());
        assert!(faults.any(|fault| fault.contains(symptom)), "{sabotage:?} went unnoticed");
    }
}
