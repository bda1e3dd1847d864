//! Who may see what: teams, fog, hiding, viewpoints and squads.

use bevy_app::Update;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use glam::Vec2;
use kenning::SessionError;
use kenning::bevy::{
    ControlledBy, FogOfWar, HasTeamFields, HiddenFrom, Host, InRealm, Opaque, Remote, SteerFailed, ViewpointAt,
    ViewpointOf,
};

use crate::game::{self, FAR, Game, NEAR, Scout, Stone, Wolf, all, wolf};

/// The client is the general of side 1. That has a scout, 24 m from one of side 2, which is given back.
fn at_the_front() -> (Game, InRealm, Entity) {
    let mut game = Game::new();
    let (session, front) = (game.session(), InRealm(game.host().realm("front").unwrap()));
    game.host().set_profile(session, "general").unwrap();
    game.host().enter_realm(session, front.0).unwrap();
    game.host().set_mask(session, 1).unwrap();
    game.spawn((Scout { at: Vec2::new(102.0, 102.0), side: 1, ammo: 3 }, front));
    let enemy = game.spawn((Scout { at: Vec2::new(126.0, 102.0), side: 2, ammo: 4 }, front));
    wait_for_scouts(&mut game, &[(1, 3, true), (2, 0, false)]);
    (game, front, enemy)
}

/// Each one's side and ammunition, and whether it has its team fields.
#[track_caller]
fn wait_for_scouts(game: &mut Game, expected: &[(u32, u8, bool)]) {
    game.run_until(|game| {
        let mut query = game.client.world_mut().query::<(&Scout, Has<HasTeamFields>)>();
        let mut scouts: Vec<_> = query.iter(game.client.world()).map(|(it, has)| (it.side, it.ammo, has)).collect();
        scouts.sort();
        scouts == expected
    });
}

fn fog(game: &Game) -> &FogOfWar {
    game.client.world().resource()
}

#[derive(Resource, Default)]
struct Count(usize);

#[test]
fn team_fields_arrive_and_are_cleared_on_the_same_mirror() {
    let (mut game, _, enemy) = at_the_front();
    let mirrors = |game: &mut Game| {
        let mut mirrors: Vec<_> = all::<Scout>(&mut game.client).into_iter().map(|(entity, _)| entity).collect();
        mirrors.sort();
        mirrors
    };
    let (session, before) = (game.session(), mirrors(&mut game));
    game.host().set_mask(session, 3).unwrap();
    wait_for_scouts(&mut game, &[(1, 3, true), (2, 4, true)]);
    game.on_server(enemy).get_mut::<Scout>().unwrap().ammo = 0;
    wait_for_scouts(&mut game, &[(1, 3, true), (2, 0, true)]);
    game.host().set_mask(session, 2).unwrap();
    wait_for_scouts(&mut game, &[(1, 0, false), (2, 0, true)]);
    assert_eq!(mirrors(&mut game), before);
}

#[test]
fn a_wall_stands_while_any_entity_has_it() {
    let (mut game, front, _) = at_the_front();
    let wall = game.spawn((Opaque::new([113.0, 0.0], [115.0, 256.0]), front));
    let door = game.spawn((Opaque::new(Vec2::new(113.0, 50.0), Vec2::new(115.0, 150.0)), front));
    wait_for_scouts(&mut game, &[(1, 3, true)]);
    game.on_server(wall).despawn();
    game.tick();
    game.draw_next_tick();
    assert_eq!(all::<Scout>(&mut game.client).len(), 1);
    game.on_server(door).insert(Disabled);
    wait_for_scouts(&mut game, &[(1, 3, true), (2, 0, false)]);
}

#[test]
fn the_fog_changes_only_when_there_is_news_and_goes_with_the_connection() {
    let (mut game, front, enemy) = at_the_front();
    game.run_until(|game| fog(game).is_lit([47, 25]));
    assert_eq!((fog(&game).size(), fog(&game).tile_side(), fog(&game).origin()), ([128, 64], 4.0, [-64.0, 0.0]));
    let mut texels = vec![7; 3];
    fog(&game).write_texture(&mut texels);
    assert_eq!((texels.len(), texels[0], texels[25 * 128 + 47]), (128 * 64, 0, 255));
    assert_eq!(texels.iter().filter(|&&texel| texel != 0).count(), fog(&game).lit().count());

    let count = (|mut count: ResMut<Count>| count.0 += 1).run_if(resource_changed::<FogOfWar>);
    game.client.init_resource::<Count>().add_systems(Update, count).update();
    game.on_server(enemy).get_mut::<Scout>().unwrap().side = 4;
    wait_for_scouts(&mut game, &[(1, 3, true), (4, 0, false)]);
    assert_eq!(game.client.world().resource::<Count>().0, 1);
    game.spawn((Opaque::new([113.0, 0.0], [115.0, 256.0]), front));
    game.run_until(|game| !fog(game).is_lit([47, 25]));
    assert_eq!((game.client.world().resource::<Count>().0, fog(&game).is_lit([41, 25])), (2, true));

    game.client.world_mut().remove_resource::<Remote>();
    game.client.update();
    assert_eq!((fog(&game).size(), fog(&game).lit().count()), ([0, 0], 0));
}

#[test]
fn a_hidden_entity_is_never_sent_until_it_is_shown() {
    let mut game = Game::new();
    let session = game.session();
    game.client.init_resource::<Count>().add_observer(|_: On<Add<Wolf>>, mut count: ResMut<Count>| count.0 += 1);
    let thief = game.spawn((wolf(NEAR, 1), HiddenFrom(vec![session])));
    let guard = game.spawn(wolf(NEAR, 2));
    game.wait_for_healths(&[2]);
    game.on_server(thief).insert(Disabled);
    game.tick();
    game.on_server(thief).remove::<Disabled>();
    game.edit(guard).health = 3;
    game.wait_for_healths(&[3]);
    assert_eq!(game.client.world().resource::<Count>().0, 1);

    game.on_server(thief).get_mut::<HiddenFrom>().unwrap().0.clear();
    game.on_server(guard).insert(HiddenFrom(vec![session]));
    game.wait_for_healths(&[1]);
    game.on_server(guard).remove::<HiddenFrom>();
    game.wait_for_healths(&[1, 3]);
}

#[test]
fn viewpoints_follow_an_entity_or_stand_at_a_point() {
    let mut game = Game::new();
    let (session, corner) = (game.session(), Vec2::new(900.0, 100.0));
    game.spawn(wolf(NEAR, 1));
    game.spawn(wolf(FAR, 2));
    game.spawn(wolf(corner, 3));
    let drone = game.spawn((wolf(FAR, 4), ViewpointOf(vec![session])));
    game.wait_for_healths(&[1, 2, 4]);
    let camera = game.spawn((ViewpointAt::new(corner), ViewpointOf(vec![session])));
    game.wait_for_healths(&[1, 2, 3, 4]);
    game.on_server(drone).despawn();
    game.wait_for_healths(&[1, 3]);
    game.on_server(camera).insert(ViewpointAt::new(FAR));
    game.wait_for_healths(&[1, 2]);
    game.on_server(camera).despawn();
    game.wait_for_healths(&[1]);
}

#[test]
fn a_refused_list_is_reported_once_and_taken_when_it_can_be() {
    let mut game = Game::new();
    let session = game.session();
    let count = |mut failures: MessageReader<SteerFailed>, mut count: ResMut<Count>| {
        count.0 += failures.read().filter(|failure| failure.error == SessionError::NoSphere).count();
    };
    game.server.init_resource::<Count>().add_systems(Update, count);
    game.host().set_profile(session, "general").unwrap();
    game.spawn((wolf(FAR, 1), ViewpointOf(vec![session])));
    (0..3).for_each(|_| game.tick());
    assert_eq!(game.server.world().resource::<Count>().0, 1);
    game.host().set_profile(session, "watcher").unwrap();
    game.wait_for_healths(&[1]);
}

#[test]
fn a_squad_keeps_the_order_in_which_it_was_given() {
    let mut game = Game::new();
    let control = ControlledBy(game.session());
    let squad = |game: &mut Game| -> Vec<Entity> {
        game.tick();
        let host = game.host();
        let all: Vec<_> = host.all_controlled(control.0).collect();
        assert_eq!(host.controlled(control.0), all.first().copied());
        all.iter().map(|handle| host.entity(handle.reference()).unwrap()).collect()
    };
    let (first, second) = (game.spawn((wolf(NEAR, 1), control)), game.spawn((Stone::default(), control)));
    let third = game.spawn((wolf(NEAR, 2), control));
    assert_eq!(squad(&mut game), [first, second, third]);
    game.on_server(first).insert(control);
    assert_eq!(squad(&mut game), [first, second, third]);
    game.on_server(first).insert(Disabled);
    assert_eq!(squad(&mut game), [second, third]);
    game.on_server(first).remove::<Disabled>();
    assert_eq!(squad(&mut game), [first, second, third]);
    game.on_server(second).remove::<ControlledBy>().insert(control);
    assert_eq!(squad(&mut game), [first, third, second]);
    game.on_server(first).despawn();
    assert_eq!(squad(&mut game), [third, second]);
}

#[test]
fn a_new_host_gets_the_walls_and_none_of_the_old_sessions() {
    let (mut game, front, _) = at_the_front();
    let session = game.session();
    game.spawn((wolf(NEAR, 1), HiddenFrom(vec![session])));
    game.spawn((wolf(FAR, 2), ViewpointOf(vec![session])));
    game.spawn((Opaque::new([113.0, 0.0], [115.0, 256.0]), front));
    game.tick();
    game.server.world_mut().remove_resource::<Host>();
    game.server.insert_resource(game::host());
    game.connect();
    game.wait_for_healths(&[1]);

    let stranger = game.session();
    game.host().set_profile(stranger, "general").unwrap();
    game.host().enter_realm(stranger, front.0).unwrap();
    game.host().set_mask(stranger, 1).unwrap();
    game.run_until(|game| fog(game).is_lit([41, 25]));
    assert!(!fog(&game).is_lit([47, 25]));
}
