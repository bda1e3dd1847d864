//! Borders that move, and workers that come and go while the game runs.

use kenning_core::{Realm, Route};
use kenning_mesh::{MeshError, WorkerState};

use crate::broker::{Node, Weather};
use crate::player::Role;
use crate::run::{Run, balanced, schema};
use crate::seeded::{assert_every_payment_arrived_once, play, seeds};
use crate::stage::Stage;

fn lively(seed: u64, workers: usize, loss: f64) -> Run {
    let mut run = Run::of(seed, balanced(schema(), workers), 2, 4);
    (run.game.has_bites, run.game.has_riders) = (true, seed / 2 % 2 == 1);
    run.broker.weather = Weather { loss, longest_delay: 2, damage: 0.0 };
    run
}

#[test]
fn moving_borders_are_unseen() {
    for seed in seeds() {
        let mut run = lively(seed, 4, [0.0, 0.02][seed as usize % 2]);
        play(&mut run, 250, |_| {});
        assert_every_payment_arrived_once(&run);
        assert!(run.plan.version() > 5, "{:?}", run.plan);
    }
}

#[test]
fn workers_join_and_are_drained_with_no_reset_and_nothing_lost() {
    for seed in seeds() {
        let mut run = lively(seed, 2, [0.0, 0.02][seed as usize % 2]);
        play(&mut run, 330, |run| match run.tick {
            40 | 120 => run.add_worker(),
            119 => run.players.iter_mut().for_each(|player| player.resets = 0),
            140 => run.workers[0].as_mut().unwrap().drain().unwrap(),
            180 => run.plan = run.plan.draining("w2").unwrap(),
            _ => {}
        });
        assert_every_payment_arrived_once(&run);
        // A view is reset when its walker jumps, as when it gets on something far away or its worker's word is lost.
        let may_jump = run.game.has_riders || seed % 2 == 1;
        assert!(run.players.iter().all(|player| player.resets == 0 || may_jump && player.role == Role::Walker));
        assert!(run.game.things.values().all(|thing| [1, 3].contains(&thing.home)));
        assert!(run.game.things.values().any(|thing| thing.home == 3));
    }
}

#[test]
fn a_drained_worker_leaves_and_can_come_back() {
    let mut run = Run::new(1, 2, 1, 4);
    Role::ALL.into_iter().for_each(|role| run.join(role));
    run.ticks(40);
    run.workers[0].as_mut().unwrap().drain().unwrap();
    run.ticks(20);
    assert!(matches!(run.workers[1].as_mut().unwrap().drain(), Err(MeshError::Undrainable(_))));
    run.game.is_still = true;
    run.ticks(1500);
    assert!(
        run.workers[0].is_none() && run.plan.workers().eq([("w0", WorkerState::Left), ("w1", WorkerState::Active)])
    );

    (run.each, run.game.is_still) = (0, false);
    run.start(Node::Worker(0));
    run.ticks(60);
    run.settle();
    assert!(run.game.things.values().any(|thing| thing.home == 0));
    assert_every_payment_arrived_once(&run);
    assert!(run.players.iter().all(|player| player.resets == 1));
}

#[test]
fn with_kills_and_partitions_nothing_is_in_two_places_or_lost_in_transit() {
    for seed in seeds() {
        let mut run = lively(seed, 3 + seed as usize % 2, 0.01);
        run.broker.is_split = seed % 2 == 1;
        let mut troubles: Vec<(Node, u64)> = Vec::new();
        play(&mut run, 400, |run| {
            if run.tick % 70 == 40 {
                let node = Node::Worker(run.rng.usize(..run.workers.len()));
                if run.rng.f64() < 0.3 {
                    run.has_lost_worker = true;
                    run.broker.cut_off.push(node);
                } else {
                    run.kill(node);
                }
                troubles.push((node, run.tick + run.rng.choice([1, 8, 30, 130]).unwrap()));
            }
            let now = run.tick;
            for (node, _) in troubles.extract_if(.., |(_, until)| *until <= now) {
                run.broker.cut_off.retain(|&it| it != node);
                run.start(node);
            }
        });
    }
}

#[test]
fn what_was_on_its_way_to_a_worker_that_died_is_taken_back() {
    for pause in [1, 300] {
        let mut run = Run::new(2, 2, 1, 20);
        Role::ALL.into_iter().for_each(|role| run.join(role));
        run.ticks(40);
        run.kill(Node::Worker(1));
        run.ticks(pause.min(8));
        let on_their_way = Vec::from_iter(
            run.game.things.iter().filter(|(_, it)| it.sent_at.is_some() && it.home == 0).map(|it| *it.0),
        );
        assert!(pause == 1 || on_their_way.len() > 3);
        run.game.is_still = true;
        run.ticks(pause);
        run.settle();
        assert!(on_their_way.iter().all(|uid| run.game.things.contains_key(uid)));
    }
}

#[test]
fn a_split_broker_leaves_nothing_in_two_places() {
    for seed in seeds() {
        let mut run = Run::new(seed, 2, 1, 20);
        run.broker.weather.longest_delay = 2;
        run.ticks(40);
        (run.broker.cut_off, run.broker.is_split, run.has_lost_worker) = (vec![Node::Worker(1)], true, true);
        run.ticks(150);
        run.settle();
    }
}

#[test]
fn a_drain_ends_although_the_game_and_its_clients_keep_the_worker_talking() {
    let mut run = Run::new(1, 2, 1, 4);
    run.join(Role::Watcher);
    run.game.is_still = true;
    run.ticks(20);
    run.cut(0);
    run.ticks(40);
    run.workers[0].as_mut().unwrap().drain().unwrap();
    for _ in 0..400 {
        let Some(worker) = &mut run.workers[0] else { return };
        worker.server_mut().emit_values(Route::Mask(1), "Receipt", &[("n", 0u32.into())]).unwrap();
        let server = run.gateways[0].as_mut().unwrap().server_mut();
        let link = server.open_link(None, run.rng.u128(..).to_le_bytes());
        server.receive(link, &run.players[0].hello);
        run.step();
    }
    panic!("it is still draining");
}

#[test]
fn an_entity_that_the_next_worker_cannot_have_stays() {
    let mut stage = Stage::meshed("limits.wide_entities = 1", 2);
    stage.join();
    let [ours, theirs] = [1000.0, 1100.0].map(|x| stage.spawn("Fish", "sea", [x, 1024.0], &[]));
    stage.worker(0).set_wide_radius(ours, 300.0).and(stage.worker(1).set_wide_radius(theirs, 300.0)).unwrap();
    stage.worker(0).teleport(ours, [1500.0, 1024.0]).unwrap();

    let caves = [512.0, 1024.0].map(|side| Realm::flat([0.0; 2], [side; 2]));
    let [cave, _] = [0, 1].map(|index| stage.worker(index).add_realm("cave", caves[index].clone()).unwrap());
    let bat = stage.worker(0).spawn_values("Fish", Some((cave, [500.0, 9.0, 0.0])), &[]).unwrap();
    stage.run(40);
    for entity in [ours, bat] {
        assert!(
            stage.worker(0).is_alive(entity) && !stage.worker(0).is_ghost(entity) && !stage.worker(1).is_alive(entity)
        );
    }
}
