//! Teleports and first velocities.

use bevy_ecs::prelude::*;
use glam::Vec2;
use kenning::bevy::{InitialVelocity, PushFailed, Remote, Teleport, Tick};
use kenning::client::ClientEvent;

use crate::game::{Game, NEAR, PATIENCE, Stone, Wolf, wolf};

/// The wolf's east and its speed that way, in the first frame that moves it from `east`. The test reads the connection
/// itself, since an update can bring several frames.
fn first_step_from(game: &mut Game, east: f64) -> (f64, f64) {
    let mut remote = game.client.world_mut().remove_resource::<Remote>().unwrap();
    loop {
        game.tick();
        while !matches!(remote.wait(PATIENCE).unwrap(), ClientEvent::Frame(_)) {}
        let store = remote.store();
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

#[test]
fn a_velocity_for_what_cannot_move_is_reported() {
    let mut game = Game::new();
    let stone = game.spawn((Stone { at: [64.0, 64.0] }, InitialVelocity::new([1.0, 0.0])));
    game.tick();
    let mut failures = game.server.world_mut().resource_mut::<Messages<PushFailed>>();
    assert_eq!(failures.drain().map(|failure| failure.entity).collect::<Vec<_>>(), [stone]);
}
