//! Random runs. `KENNING_SEEDS=100..400` tries other seeds.

use crate::broker::{Node, Weather};
use crate::player::Role;
use crate::run::Run;

pub fn seeds() -> impl Iterator<Item = u64> {
    let range = std::env::var("KENNING_SEEDS").unwrap_or("0..4".into());
    let (first, end) = range.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).inspect(|seed| println!("seed {seed}"))
}

pub fn play(run: &mut Run, ticks: u32, mut meddle: impl FnMut(&mut Run)) {
    for tick in 0..ticks {
        if tick % 12 == 0 && run.players.len() < 9 {
            run.join(Role::ALL[run.players.len() % 3]);
        }
        meddle(run);
        run.step();
    }
    run.settle();
}

pub fn assert_every_payment_arrived_once(run: &Run) {
    for (index, player) in run.players.iter().enumerate() {
        let all: Vec<_> = (0..player.payments).collect();
        assert_eq!((player.sessions, player.applied), (1, player.payments), "player {index}");
        assert_eq!(player.receipts, all, "player {index}");
        assert_eq!(all.is_empty(), player.role != Role::Walker);
    }
}

#[test]
fn handovers_are_unseen() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2 + seed as usize % 2, 2, 4);
        (run.game.has_bites, run.broker.weather.longest_delay) = (true, 2);
        play(&mut run, 200, |_| {});
        assert_every_payment_arrived_once(&run);
        assert!(run.game.bites.len() > 100 && run.game.things.values().any(|thing| thing.crossings > 5));
        assert!(run.gateways.iter().flatten().all(|gateway| gateway.counters().resyncs == 0));
    }
}

#[test]
fn loss_and_delay_are_unseen() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2 + seed as usize % 2, 2, 4);
        run.game.has_bites = true;
        run.broker.weather = Weather { loss: [0.002, 0.02][seed as usize / 2 % 2], longest_delay: 3, damage: 0.0 };
        play(&mut run, 250, |_| {});
        assert_every_payment_arrived_once(&run);
        assert!(run.gateways.iter().flatten().any(|gateway| gateway.counters().resyncs > 0));
    }
}

#[test]
fn riders_cross_with_what_they_ride() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2 + seed as usize % 2, 2, 4);
        (run.game.has_riders, run.game.has_bites) = (true, true);
        run.broker.weather = Weather { loss: [0.0, 0.02][seed as usize / 2 % 2], longest_delay: 2, damage: 0.0 };
        play(&mut run, 250, |_| {});
        assert_every_payment_arrived_once(&run);
        assert!(run.game.things.values().any(|thing| thing.parent.is_some() && thing.crossings > 3));
        assert!(run.players.iter().flat_map(|player| player.held.values()).any(|seen| seen.line.len() > 2));
    }
}

#[test]
fn a_damaged_message_is_counted_and_made_good() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2, 2, 4);
        run.broker.weather.damage = 0.02;
        play(&mut run, 150, |_| {});
        assert_every_payment_arrived_once(&run);
        let counters = run.gateways[0].as_ref().unwrap().counters();
        assert!(counters.malformed > 0 && counters.resyncs > 0, "{counters:?}");
    }
}

#[test]
fn clients_converge_after_kills() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2 + seed as usize % 2, 2, 4);
        run.broker.weather = Weather { loss: 0.002, longest_delay: 2, damage: 0.0 };
        (run.game.has_riders, run.game.has_bites) = (seed / 2 % 2 == 1, true);
        let (mut dead, mut kills): (Vec<(Node, u64)>, u32) = (Vec::new(), 0);
        play(&mut run, 350, |run| {
            if run.tick % 80 == 50 {
                let (nodes, pauses) = (run.nodes(), [1, 8, 30, 130]);
                let (node, pause) = (run.rng.choice(nodes).unwrap(), run.rng.choice(pauses).unwrap());
                run.kill(node);
                dead.push((node, run.tick + pause));
                kills += 1;
            }
            let now = run.tick;
            dead.extract_if(.., |(_, until)| *until <= now).for_each(|(node, _)| run.start(node));
        });
        assert_eq!(kills, 4);
    }
}

#[test]
fn seventy_gateways_each_get_their_share() {
    let mut run = Run::new(1, 2, 70, 2);
    run.broker.weather = Weather { loss: 0.002, longest_delay: 1, damage: 0.0 };
    (0..70).for_each(|index| run.join(Role::ALL[index % 3]));
    play(&mut run, 40, |_| {});
    assert_every_payment_arrived_once(&run);
    assert!(run.gateways.iter().flatten().all(|gateway| gateway.server().sessions().count() == 1));
}
