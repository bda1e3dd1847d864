//! `ChildOf` on the server.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use glam::Vec2;
use kenning::bevy::{Host, InRealm, Replicated};

use crate::game::{Game, NEAR, Stone, tick, wolf};

/// An entity's parent and its position in the realm, after a tick.
fn place(game: &mut Game, entity: Entity) -> Option<(Option<Entity>, [f64; 2])> {
    tick(&mut game.server);
    let (handle, host) =
        (game.server.world().get::<Replicated>(entity)?.handle(), game.server.world().resource::<Host>());
    let (_, [x, y, _]) = host.position(handle)?;
    Some((host.parent(handle).and_then(|parent| host.entity(parent.reference())), [x, y]))
}

#[test]
fn a_tree_that_is_spawned_at_once_is_attached_in_its_first_tick() {
    let mut game = Game::new();
    let scene = game.spawn(());
    let raft = game.spawn((Stone { at: [100.0; 2] }, ChildOf(scene)));
    let mother = game.spawn((wolf(Vec2::new(-2.0, 0.0), 1), ChildOf(raft)));
    let cub = game.spawn((wolf(Vec2::new(0.0, -1.0), 2), ChildOf(mother)));
    assert_eq!(place(&mut game, cub), Some((Some(mother), [98.0, 99.0])));
    assert_eq!(place(&mut game, raft), Some((None, [100.0; 2])));
    game.edit(mother).at.x = 5.0;
    assert_eq!(place(&mut game, cub), Some((Some(mother), [105.0, 99.0])));

    let cave = game.host().realm("cave").unwrap();
    game.wait_for_healths(&[1, 2]);
    game.on_server(raft).insert(InRealm(cave));
    game.wait_for_healths(&[]);
    game.on_server(raft).despawn();
    assert_eq!((place(&mut game, cub), game.host().counters().entities), (None, 0));
}

#[test]
fn the_position_is_an_offset_for_exactly_as_long_as_there_is_a_parent() {
    let mut game = Game::new();
    let [one, other] = [game.spawn(wolf(NEAR, 1)), game.spawn(wolf(Vec2::ONE, 2))];
    assert_eq!(place(&mut game, other), Some((None, [1.0; 2])));
    game.on_server(other).insert(ChildOf(one));
    assert_eq!(place(&mut game, other), Some((Some(one), [101.0; 2])));

    game.on_server(other).remove::<ChildOf>();
    game.on_server(one).insert(ChildOf(other));
    assert_eq!(place(&mut game, one), Some((Some(other), [101.0; 2])));

    let (handle, newcomer) =
        (game.server.world().get::<Replicated>(one).unwrap().handle(), game.spawn(Stone { at: [7.0; 2] }));
    game.on_server(one).insert(ChildOf(newcomer));
    assert_eq!(place(&mut game, one), Some((Some(newcomer), [107.0; 2])));
    game.on_server(newcomer).remove::<Stone>();
    assert_eq!(place(&mut game, one), Some((None, [100.0; 2])));
    assert!(game.host().is_alive(handle));
}

#[test]
fn the_descendants_of_a_disabled_entity_leave_and_return_with_it() {
    let mut game = Game::new();
    let raft = game.spawn(wolf(NEAR, 1));
    let mother = game.spawn((wolf(Vec2::ONE, 2), ChildOf(raft)));
    let cub = game.spawn((wolf(Vec2::ONE, 3), ChildOf(mother)));
    game.wait_for_healths(&[1, 2, 3]);
    game.on_server(raft).insert(Disabled);
    assert_eq!((place(&mut game, cub), game.host().counters().entities), (None, 0));
    game.on_server(raft).remove::<Disabled>();
    assert_eq!(place(&mut game, cub), Some((Some(mother), [102.0; 2])));
}
