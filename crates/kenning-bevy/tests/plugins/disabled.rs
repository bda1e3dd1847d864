//! Entities that Bevy's queries leave out.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use kenning::bevy::{ControlledBy, Host};

use crate::game::{self, Game, NEAR, Wolf, wolf};

#[derive(Component, Clone)]
struct Pooled;

fn game() -> Game {
    let mut server = App::new();
    server.world_mut().register_disabling_component::<Pooled>();
    Game::on(server)
}

fn leaves_and_comes_back_as_it_is<D: Component + Clone>(disabling: D) {
    let mut game = game();
    let [dead, stripped, resting, hurt, _] = [1, 2, 3, 4, 9].map(|health| game.spawn(wolf(NEAR, health)));
    let unborn = game.spawn((wolf(NEAR, 6), disabling.clone()));
    game.wait_for_healths(&[1, 2, 3, 4, 9]);

    for entity in [dead, stripped, resting, hurt] {
        game.on_server(entity).insert(disabling.clone());
    }
    game.on_server(dead).despawn();
    game.on_server(stripped).remove::<Wolf>();
    game.edit(hurt).health = 5;
    game.wait_for_healths(&[9]);
    assert_eq!(game.host().counters().entities, 1);

    for entity in [stripped, resting, hurt, unborn] {
        game.on_server(entity).remove::<D>();
    }
    game.wait_for_healths(&[3, 5, 6, 9]);
}

#[test]
fn a_disabled_entity_leaves_and_comes_back_as_it_is() {
    leaves_and_comes_back_as_it_is(Disabled);
}

#[test]
fn the_apps_own_disabling_component_does_the_same() {
    leaves_and_comes_back_as_it_is(Pooled);
}

#[test]
fn an_entity_that_is_disabled_twice_over_waits_for_both() {
    let mut game = game();
    let (twice, other) = (game.spawn((wolf(NEAR, 1), Disabled, Pooled)), game.spawn(wolf(NEAR, 2)));
    game.wait_for_healths(&[2]);
    game.on_server(twice).remove::<Disabled>();
    game.edit(other).health = 3;
    game.wait_for_healths(&[3]);
    game.on_server(twice).remove::<Pooled>();
    game.wait_for_healths(&[1, 3]);
}

#[test]
fn control_is_as_the_component_says_when_an_entity_is_enabled() {
    let mut game = game();
    let session = game.session();
    let (hero, heir) = (game.spawn((wolf(NEAR, 1), ControlledBy(session))), game.spawn(wolf(NEAR, 2)));
    let controlled = |game: &mut Game| {
        game.tick();
        let host = game.host();
        host.controlled(session).and_then(|handle| host.entity(handle.reference()))
    };
    assert_eq!(controlled(&mut game), Some(hero));
    game.on_server(hero).insert(Disabled);
    assert_eq!(controlled(&mut game), None);
    game.on_server(hero).remove::<Disabled>();
    assert_eq!(controlled(&mut game), Some(hero));

    game.on_server(hero).insert(Disabled).remove::<ControlledBy>().remove::<Disabled>();
    game.on_server(heir).insert((Disabled, ControlledBy(session)));
    assert_eq!(controlled(&mut game), None);
    game.on_server(heir).remove::<Disabled>();
    assert_eq!(controlled(&mut game), Some(heir));
}

#[test]
fn a_disabled_entity_carries_no_session_over_to_a_new_host() {
    let mut game = game();
    let session = game.session();
    let hero = game.spawn((wolf(NEAR, 1), ControlledBy(session)));
    let unborn = game.spawn((wolf(NEAR, 2), ControlledBy(session), Pooled));
    game.wait_for_healths(&[1]);
    game.on_server(hero).insert(Disabled);
    game.server.world_mut().remove_resource::<Host>();
    game.server.insert_resource(game::host());
    game.connect();
    game.run_until(|game| game.remote().store().complete());

    game.on_server(hero).remove::<Disabled>();
    game.on_server(unborn).remove::<Pooled>();
    game.wait_for_healths(&[1, 2]);
    let stranger = game.session();
    assert_eq!(game.host().controlled(stranger), None);
}

#[test]
fn a_disabled_mirror_is_kept_current_and_despawned() {
    let mut game = game();
    let original = game.spawn(wolf(NEAR, 1));
    game.wait_for_healths(&[1]);
    let mirror = game.wolves()[0].0;
    game.client.world_mut().entity_mut(mirror).insert(Disabled);
    game.edit(original).health = 2;
    game.run_until(|game| game.client.world().get::<Wolf>(mirror).unwrap().health == 2);
    game.on_server(original).despawn();
    game.run_until(|game| game.client.world().get_entity(mirror).is_err());
}
