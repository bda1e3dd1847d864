//! Movers that go on by a velocity, with no write, from one worker's shard to another's.

use kenning_client::ClientEvent;
use kenning_core::{Entity, WriteError};

use crate::stage::Stage;

/// Half a metre a tick.
const EAST: [f64; 2] = [10.0, 0.0];

fn coasting_fish() -> (Stage, Entity) {
    let mut stage = Stage::meshed("", 2);
    let (_, fish) = (stage.join(), stage.fish(-10.0));
    stage.server().set_velocity(fish, EAST).unwrap();
    stage.settle();
    (stage, fish)
}

fn cross(stage: &mut Stage) {
    let home = stage.mesh().home;
    assert!((0..200).any(|_| {
        stage.step();
        stage.mesh().home != home
    }));
}

fn seen_x(stage: &Stage, entity: Entity) -> f64 {
    stage.store().resolve(entity.reference()).unwrap().position(stage.last_tick()).unwrap()[0]
}

/// Its speed along x, once the client and the worker have been found to agree on it for two seconds.
fn steady_speed(stage: &mut Stage, entity: Entity) -> f64 {
    let true_x = |stage: &mut Stage| stage.server().position(entity).unwrap().1[0];
    let start = true_x(stage);
    stage.run(40);
    assert!((seen_x(stage, entity) - true_x(stage)).abs() <= 0.05);
    (true_x(stage) - start) / 2.0
}

#[test]
fn it_loses_no_step_in_a_handover_and_heartbeats_keep_it_drawn() {
    let (mut stage, fish) = coasting_fish();
    stage.events.clear();
    let start = stage.server().position(fish).unwrap().1[0];
    for tick in 1..=100 {
        stage.step();
        let (x, now) = (start + 0.5 * f64::from(tick), stage.now());
        assert!((seen_x(&stage, fish) - x).abs() <= 0.05, "at tick {tick} it is at {}", seen_x(&stage, fish));
        let render_tick = stage.client.render_tick(now);
        let [drawn, ..] = stage.store().resolve(fish.reference()).unwrap().drawn_position(render_tick).unwrap();
        let delay = stage.last_tick() - render_tick;
        assert!(
            delay < 2.0 && (drawn - (x - 0.5 * delay)).abs() <= 0.05,
            "{delay} ticks before {tick} it is at {drawn}"
        );
    }
    let frames = stage.events.iter().filter(|event| matches!(event, ClientEvent::Frame(_))).count();
    assert!(frames <= 2 && stage.mesh().home == 1, "{frames} frames");
    assert_eq!(stage.server().position(fish).unwrap().1[0], start + 50.0);
}

#[test]
fn it_goes_on_there_and_back_over_a_bad_bus() {
    let (mut stage, fish) = coasting_fish();
    for speed in [10.0, -10.0, 10.0] {
        stage.server().set_velocity(fish, [speed, 0.0]).unwrap();
        (stage.mesh().broker.weather.loss, stage.mesh().broker.weather.longest_delay) = (0.2, 2);
        cross(&mut stage);
        stage.mesh().broker.weather = Default::default();
        stage.run(80);
        let start = stage.server().position(fish).unwrap().1[0];
        stage.run(4);
        assert_eq!(stage.server().position(fish).unwrap().1[0] - start, speed / 5.0);
        // The gateway may keep a tick or two in hand.
        assert!((seen_x(&stage, fish) - start).abs() <= 2.05);
    }
}

#[test]
fn its_last_worker_can_read_it_for_a_second_and_not_write_it() {
    let (mut stage, fish) = coasting_fish();
    cross(&mut stage);
    let old = stage.worker(0);
    assert!(old.is_ghost(fish) && old.position(fish).is_some());
    assert!(matches!(old.set_velocity(fish, [4.0, 0.0]), Err(WriteError::Ghost(it)) if it == fish));
    assert!(matches!(old.despawn(fish), Err(WriteError::Ghost(_))));
    assert!((steady_speed(&mut stage, fish) - EAST[0]).abs() < 1e-9);
    assert!(!stage.worker(0).is_alive(fish));
}

#[test]
fn a_position_that_its_new_worker_writes_at_once_stops_it() {
    let (mut stage, fish) = coasting_fish();
    cross(&mut stage);
    let (_, point) = stage.server().position(fish).unwrap();
    stage.server().set_position(fish, point).unwrap();
    assert_eq!(steady_speed(&mut stage, fish), 0.0);
}

#[test]
fn one_that_crosses_a_cell_in_each_tick_is_never_taken_for_a_teleport() {
    let more = "archetypes.Dart = { position = \"moving\" }\nprofiles.all = { world = {}, of = [\"Dart\"] }";
    let mut stage = Stage::meshed(more, 2);
    let (me, sea) = (stage.join(), stage.server().realm("sea").unwrap());
    stage.server().set_profile(me, "all").unwrap();
    stage.settle();
    let dart = stage.server().spawn_values("Dart", Some((sea, [0.0; 3])), &[]).unwrap();
    stage.server().set_velocity(dart, [2000.0, 0.0]).unwrap();
    stage.step();
    for tick in 1..18 {
        stage.step();
        let [x, ..] = stage.store().resolve(dart.reference()).unwrap().drawn_position(stage.last_tick() - 0.5).unwrap();
        assert!((x - (100.0 * f64::from(tick) - 50.0)).abs() <= 0.05, "at tick {tick} it is drawn at {x}");
    }
    assert_eq!(stage.mesh().home, 1);
}
