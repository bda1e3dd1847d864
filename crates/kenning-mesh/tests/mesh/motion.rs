//! How movers look through a gateway, which passes on the segments that workers fit.

use kenning_client::ClientEvent;
use kenning_core::ServerEvent;

use crate::broker::Node;
use crate::stage::Stage;

#[test]
fn a_straight_mover_keeps_its_tolerance_and_its_few_segments_across_a_handover() {
    let mut stage = Stage::meshed("", 2);
    let (_, fish) = (stage.join(), stage.fish(-20.0));
    stage.settle();
    for tick in 1..=220 {
        let point = [1004.0 + 0.21 * f64::from(tick), 1024.0 + 0.07 * f64::from(tick)];
        stage.server().set_position(fish, point).unwrap();
        stage.step();
        let [x, y, _] = stage.store().resolve(fish.reference()).unwrap().position(stage.last_tick()).unwrap();
        assert!((x - point[0]).hypot(y - point[1]) <= 0.05, "at tick {tick} it is at {x}, {y} and not at {point:?}");
        if tick == 20 {
            stage.events.clear();
        }
    }
    let segments = stage.events.iter().filter(|event| matches!(event, ClientEvent::Frame(_))).count();
    assert!(segments <= 10 && stage.mesh().home == 1, "{segments} in 10 s");
    stage.step();
    assert_eq!(stage.store().resolve(fish.reference()).unwrap().velocity(), Some([0.0; 3]));
}

#[test]
fn the_worker_says_which_steps_are_teleports() {
    for (metres, is_teleport) in [(0.9, false), (1.1, true)] {
        for mut stage in Stage::both("") {
            let (_, fish) = (stage.join(), stage.fish(0.0));
            stage.settle();
            stage.server().set_position(fish, [1024.0 + metres, 1024.0]).unwrap();
            stage.step();
            let tick = stage.last_tick() - 0.5;
            let [x, ..] = stage.store().resolve(fish.reference()).unwrap().drawn_position(tick).unwrap();
            let wanted = if is_teleport { 1024.0 } else { 1024.0 + metres / 2.0 };
            assert!((x - wanted).abs() <= 0.05, "a step of {metres} m is drawn at {x}");
        }
    }
}

#[test]
fn what_crosses_into_a_silent_workers_shard_stays_until_that_is_heard() {
    let mut stage = Stage::meshed("", 2);
    let (_, fish) = (stage.join(), stage.fish(-20.0));
    stage.mesh().broker.cut_off = vec![Node::Worker(1)];
    stage.run(15);
    stage.server().set_position(fish, [1044.0, 1024.0]).unwrap();
    stage.run(30);
    assert!(stage.server().is_alive(fish) && stage.holds(fish));
    stage.mesh().broker.cut_off.clear();
    stage.settle();
    assert!(stage.mesh().home == 1 && stage.server().is_alive(fish) && stage.holds(fish));
}

#[test]
fn a_fast_projectile_a_velocity_and_a_called_teleport_come_through() {
    let more = "archetypes.Dart = { position = \"moving\" }\nprofiles.all = { world = {}, of = [\"Dart\"] }";
    for mut stage in Stage::both(more) {
        let (me, sea) = (stage.join(), stage.server().realm("sea").unwrap());
        stage.server().set_profile(me, "all").unwrap();
        stage.settle();
        let [aimed, plain] = [(); 2].map(|()| stage.server().spawn_values("Dart", Some((sea, [0.0; 3])), &[]).unwrap());
        stage.server().set_velocity(aimed, [150.0, 0.0]).unwrap();
        for tick in 0..10 {
            stage.server().set_positions([aimed, plain].map(|it| (it, [7.5 * f64::from(tick), 0.0]))).unwrap();
            stage.step();
            let speeds =
                [aimed, plain].map(|it| stage.store().resolve(it.reference()).unwrap().velocity().unwrap()[0].round());
            assert_eq!(speeds, [150.0, if tick == 0 { 0.0 } else { 150.0 }], "at tick {tick}");
        }
        stage.server().teleport(plain, [69.0, 0.0]).unwrap();
        stage.step();
        for (ago, wanted) in [(0.5, 67.5), (0.0, 69.0)] {
            let [x, ..] =
                stage.store().resolve(plain.reference()).unwrap().drawn_position(stage.last_tick() - ago).unwrap();
            assert!((x - wanted).abs() < 0.05, "{x}");
        }
    }
}

#[test]
fn what_a_session_controlled_stays_until_the_game_has_heard_of_its_end() {
    let mut stage = Stage::meshed("", 2);
    let (me, fish) = (stage.join(), stage.fish(-20.0));
    stage.server().control(me, fish).unwrap();
    stage.settle();
    stage.server().teleport(fish, [1500.0; 2]).unwrap();
    stage.server().kick(me, 100, "").unwrap();
    stage.step();
    assert!(matches!(stage.news.last(), Some(ServerEvent::Closed(..))) && !stage.worker(0).is_ghost(fish));
    stage.step();
    assert!(stage.worker(0).is_ghost(fish));
}

#[test]
fn a_straight_mover_costs_the_bus_nothing() {
    let mut stage = Stage::meshed("", 1);
    let (_, fish) = (stage.join(), stage.fish(0.0));
    let swim = |stage: &mut Stage, ticks: std::ops::Range<u32>| {
        for tick in ticks {
            stage.server().set_position(fish, [1024.0 + 0.25 * f64::from(tick), 1024.0]).unwrap();
            stage.step();
        }
        stage.mesh().workers[0].counters().record_bytes
    };
    assert_eq!(swim(&mut stage, 0..100), swim(&mut stage, 100..200));
    assert!(stage.holds(fish));
}
