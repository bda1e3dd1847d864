//! Teleports, first velocities, and movers that are not written in each tick.

use bevy_ecs::prelude::*;
use glam::Vec2;
use kenning::bevy::{Host, InitialVelocity, PushFailed, Remote, Replicated, Teleport, Tick};
use kenning::client::ClientEvent;

use crate::game::{Game, NEAR, PATIENCE, Snail, Stone, Wolf, all, delayed, mirrors, wolf};

/// The wolf's east and its speed that way, in the first frame that moves it from `east`. The test reads the connection
/// itself, since an update can bring several frames.
fn first_step_from(game: &mut Game, east: f64) -> (f64, f64) {
    let mut remote = game.client.world_mut().remove_resource::<Remote>().unwrap();
    loop {
        game.tick();
        while !matches!(remote.wait(PATIENCE).unwrap(), ClientEvent::Frame(_)) {}
        let store = remote.newest();
        if let Some(wolf) = store.entities().next()
            && let [x, ..] = wolf.position(store.tick() as f64).unwrap()
            && (x - east).abs() > 0.01
        {
            return (x, wolf.velocity().unwrap()[0]);
        }
    }
}

/// Moves a standing wolf by a step that is too short to be taken for a teleport, and then on at that pace.
fn step_with(extra: impl Bundle) -> (f64, f64) {
    let mut game = Game::new();
    let walker = game.spawn(wolf(NEAR, 1));
    game.wait_for_healths(&[1]);
    let east = game.wolves()[0].1.at.x.into();
    game.on_server(walker).insert(extra);
    game.server.add_systems(Tick, |mut wolf: Single<&mut Wolf>| wolf.at.x += 0.1);
    let step = first_step_from(&mut game, east);
    assert!(!game.on_server(walker).contains::<Teleport>() && !game.on_server(walker).contains::<InitialVelocity>());
    step
}

#[test]
fn a_short_step_is_motion_unless_it_is_a_teleport() {
    let (_, speed) = step_with(());
    assert!((speed - 20.0).abs() < 1.0, "{speed}");
    let (east, speed) = step_with(Teleport);
    assert!((east - 100.1).abs() <= 0.05 && speed == 0.0, "{east}, {speed}");
    let (_, speed) = step_with((Teleport, InitialVelocity::new([-7.0, 0.0])));
    assert!((speed + 7.0).abs() < 1.0, "{speed}");
}

#[test]
fn a_mover_enters_with_its_initial_velocity() {
    let mut game = Game::new();
    game.spawn((wolf(NEAR, 1), InitialVelocity::new(Vec2::X * 150.0)));
    let (east, speed) = first_step_from(&mut game, 0.0);
    assert!((east - 100.0).abs() <= 0.05 && (speed - 150.0).abs() < 1.0, "{east}, {speed}");
}

/// Where the server has an entity, some ticks from now.
fn later_east(game: &mut Game, entity: Entity) -> f64 {
    (0..6).for_each(|_| game.tick());
    let handle = game.on_server(entity).get::<Replicated>().unwrap().handle();
    game.host().position(handle).unwrap().1[0]
}

#[test]
fn a_launched_mover_stops_where_its_component_does() {
    let mut game = Game::with(mirrors(), delayed());
    let launch = InitialVelocity::new(Vec2::X * 50.0);
    let [dud, bullet] = [1, 2].map(|health| game.spawn((wolf(NEAR, health), launch)));
    let snail = game.spawn((Snail { at: NEAR }, launch));
    game.tick();
    game.server.add_systems(Tick, move |mut wolves: Query<&mut Wolf>| {
        if wolves.get(bullet).unwrap().at.x < 102.0 {
            wolves.get_mut(bullet).unwrap().at.x += 0.25;
        }
    });
    game.run_until(|game| game.on_server(bullet).get::<Wolf>().unwrap().at.x == 102.0);
    assert_eq!([dud, bullet, snail].map(|entity| later_east(&mut game, entity)), [100.0, 102.0, 100.0]);

    // A second launch, and a teleport during it, go by the component too.
    game.on_server(snail).insert(launch);
    game.tick();
    game.on_server(snail).insert(Teleport);
    assert_eq!(later_east(&mut game, snail), 100.0);

    game.draw_next_tick();
    let wolves = game.wolves();
    let drawn = [wolves[0].1.at.x, wolves[1].1.at.x - 2.0, all::<Snail>(&mut game.client)[0].1.at.x];
    assert!(drawn.iter().all(|east| (east - 100.0).abs() <= 0.05), "{drawn:?}");
}

#[test]
fn a_mover_that_steps_on_every_second_tick_glides() {
    for is_launched in [false, true] {
        let mut game = Game::with(mirrors(), delayed());
        let (snail, first) = (game.spawn(Snail { at: NEAR }), game.host().last_tick() + 1);
        if is_launched {
            game.on_server(snail).insert(InitialVelocity::new(Vec2::X * 80.0));
        }
        game.server.add_systems(Tick, move |mut snail: Single<&mut Snail>, host: Res<Host>| {
            let age = host.last_tick() + 1 - first;
            if age.is_multiple_of(2) && age <= 300 {
                snail.at.x = 100.0 + 0.4 * age as f32;
            }
        });
        let mut samples = 0;
        game.run_until(|game| {
            let age = game.remote().render_tick() - first as f64;
            if (4.0..300.0).contains(&age) {
                // A glide arrives just before the next write, so it is a tick behind. Steps would be 0.2 m off that.
                let east = f64::from(all::<Snail>(&mut game.client)[0].1.at.x);
                assert!((east - 100.0 - 0.4 * (age - 1.0)).abs() <= 0.06, "at {age} it is at {east}");
                samples += 1;
            }
            age >= 300.0
        });
        assert!(samples > 0);
    }
}

#[test]
fn a_velocity_for_what_cannot_move_is_reported() {
    let mut game = Game::new();
    let stone = game.spawn((Stone { at: [64.0, 64.0] }, InitialVelocity::new([1.0, 0.0])));
    game.tick();
    let mut failures = game.server.world_mut().resource_mut::<Messages<PushFailed>>();
    assert_eq!(failures.drain().map(|failure| failure.entity).collect::<Vec<_>>(), [stone]);
}
