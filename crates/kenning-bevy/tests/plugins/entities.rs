//! Components on the server, and their mirrors on a client.

use bevy_ecs::prelude::*;
use glam::{Vec2, Vec3};
use kenning::Realm;
use kenning::bevy::{Controlled, ControlledBy, InRealm, PushFailed, Replicated, Tick};

use crate::game::{FAR, Game, Mood, NEAR, Stone, Wolf, all, wolf};

fn failures(game: &mut Game) -> Vec<(Entity, String)> {
    let mut failures = game.server.world_mut().resource_mut::<Messages<PushFailed>>();
    failures.drain().map(|failure| (failure.entity, failure.error.to_string())).collect()
}

#[test]
fn an_entity_appears_whole_with_only_what_this_client_may_know() {
    let mut game = Game::new();
    game.client.add_observer(|added: On<Add<Wolf>>, wolves: Query<&Wolf>| {
        assert_eq!(wolves.get(added.entity).unwrap().health, 7);
    });
    let public = Wolf { mood: Mood::Hungry, tint: Vec3::Y, title: "Ash".into(), ..wolf(NEAR, 7) };
    game.spawn(Wolf { gold: 1, secret: 2, local: 3, ..public.clone() });
    game.spawn(wolf(FAR, 8));
    game.spawn(Stone { at: [64.0, 128.0] });
    game.wait_for_healths(&[7]);

    let (_, seen) = game.wolves().remove(0);
    assert!(seen.at.distance(NEAR) <= 0.05, "{seen:?}");
    assert_eq!(Wolf { at: NEAR, ..seen }, public);
    let [x, y] = all::<Stone>(&mut game.client)[0].1.at;
    assert!((x - 64.0).hypot(y - 128.0) <= 0.05, "{x}, {y}");
}

#[test]
fn entities_change_in_place_and_leave_by_distance_despawn_or_losing_the_component() {
    let mut game = Game::new();
    let [hurt, leaver, dead, stripped] = [1, 2, 3, 4].map(|health| game.spawn(wolf(NEAR, health)));
    let comer = game.spawn(wolf(FAR, 5));
    game.wait_for_healths(&[1, 2, 3, 4]);
    let mirrors = game.wolves();
    game.client.world_mut().get_mut::<Wolf>(mirrors[0].0).unwrap().local = 42;

    game.edit(hurt).health = 9;
    (game.edit(leaver).at, game.edit(comer).at) = (FAR, NEAR);
    game.on_server(dead).despawn();
    game.on_server(stripped).remove::<Wolf>();
    game.wait_for_healths(&[5, 9]);
    let (entity, seen) = game.wolves().remove(1);
    assert_eq!((entity, seen.local), (mirrors[0].0, 42));
    assert!(mirrors[1..].iter().all(|(gone, _)| game.client.world().get_entity(*gone).is_err()));
    assert_eq!(game.host().counters().entities, 3);

    game.on_server(stripped).insert(wolf(NEAR, 6));
    game.wait_for_healths(&[5, 6, 9]);
}

#[test]
fn a_movers_position_follows_and_a_still_one_is_never_marked_changed() {
    let mut game = Game::new();
    game.spawn(wolf(NEAR, 1));
    let walker = game.spawn(wolf(NEAR, 2));
    game.wait_for_healths(&[1, 2]);
    let (still, goal) = (game.wolves()[0].0, NEAR + Vec2::X * 30.0);
    let changed_at = |game: &Game| game.client.world().entity(still).get_ref::<Wolf>().unwrap().last_changed();
    let before = changed_at(&game);

    game.server.add_systems(Tick, move |mut wolves: Query<&mut Wolf>| {
        let mut wolf = wolves.get_mut(walker).unwrap();
        wolf.at = wolf.at.move_towards(goal, 0.25);
    });
    game.run_until(|game| game.wolves()[1].1.at.distance(goal) <= 0.05);
    assert_eq!(changed_at(&game), before);
}

#[test]
fn a_client_that_gets_many_frames_in_one_update_misses_nothing() {
    let mut game = Game::new();
    let [changed, replaced] = [1, 2].map(|health| game.spawn(wolf(NEAR, health)));
    game.wait_for_healths(&[1, 2]);
    game.edit(changed).mood = Mood::Hungry;
    game.on_server(replaced).despawn();
    let brief = game.spawn(wolf(NEAR, 3));
    game.tick();
    game.edit(changed).health = 4;
    game.on_server(brief).despawn();
    game.tick();
    game.spawn(wolf(NEAR, 5));
    game.tick();
    game.wait_for_healths(&[4, 5]);
    assert_eq!(game.wolves()[0].1.mood, Mood::Hungry);
}

#[test]
fn a_mirror_that_the_app_despawned_stays_away_and_harms_nothing() {
    let mut game = Game::new();
    let [hidden, other] = [1, 2].map(|health| game.spawn(wolf(NEAR, health)));
    game.wait_for_healths(&[1, 2]);
    let mirror = game.wolves()[0].0;
    game.client.world_mut().despawn(mirror);
    (game.edit(hidden).health, game.edit(other).health) = (3, 4);
    game.wait_for_healths(&[4]);
    game.on_server(hidden).despawn();
    game.edit(other).health = 5;
    game.wait_for_healths(&[5]);
}

#[test]
fn control_brings_the_owners_fields_and_takes_them_away() {
    let mut game = Game::new();
    let session = game.session();
    let hero = game.spawn((Wolf { gold: 10, ..wolf(NEAR, 1) }, ControlledBy(session)));
    let other = game.spawn(Wolf { gold: 20, ..wolf(NEAR, 2) });
    let expect = |game: &mut Game, expected: [(u32, bool); 2]| {
        game.run_until(|game| {
            let wolves = game.wolves().into_iter();
            wolves
                .map(|(entity, wolf)| (wolf.gold, game.client.world().get::<Controlled>(entity).is_some()))
                .eq(expected)
        });
    };
    expect(&mut game, [(10, true), (0, false)]);
    game.edit(hero).gold = 11;
    expect(&mut game, [(11, true), (0, false)]);
    game.on_server(other).insert(ControlledBy(session));
    expect(&mut game, [(11, true), (20, true)]);
    game.on_server(hero).remove::<ControlledBy>();
    expect(&mut game, [(0, false), (20, true)]);
    game.on_server(other).remove::<ControlledBy>();
    expect(&mut game, [(0, false), (0, false)]);
}

#[test]
fn a_player_follows_its_entity_between_realms_and_out_of_one_that_was_removed() {
    let mut game = Game::new();
    let (session, field) = (game.session(), game.host().realm("field").unwrap());
    let room = game.host().add_realm("room", Realm::flat([0.0, 0.0], [1024.0, 1024.0])).unwrap();
    game.host().set_profile(session, "player").unwrap();
    let hero = game.spawn((wolf(NEAR, 1), ControlledBy(session)));
    game.spawn(wolf(NEAR, 2));
    game.spawn((wolf(NEAR, 3), InRealm(room)));
    game.wait_for_healths(&[1, 2]);
    game.on_server(hero).insert(InRealm(room));
    game.wait_for_healths(&[1, 3]);

    game.host().remove_realm(room).unwrap();
    game.wait_for_healths(&[]);
    game.on_server(hero).insert(InRealm(field));
    game.wait_for_healths(&[1, 2]);
}

#[test]
fn a_reference_names_the_matching_entity_at_each_end() {
    let mut game = Game::new();
    let leader = game.spawn(wolf(NEAR, 1));
    game.tick();
    let reference = game.on_server(leader).get::<Replicated>().unwrap().reference();
    game.spawn(Wolf { leader: reference, ..wolf(NEAR, 2) });
    game.wait_for_healths(&[1, 2]);
    let wolves = game.wolves();
    assert_eq!(game.remote().entity(wolves[1].1.leader), Some(wolves[0].0));
    assert_eq!(game.host().entity(reference), Some(leader));

    game.on_server(leader).despawn();
    game.wait_for_healths(&[2]);
    assert_eq!((game.remote().entity(reference), game.host().entity(reference)), (None, None));
}

#[test]
fn a_bad_component_is_reported_once_and_travels_when_it_is_mended() {
    let mut game = Game::new();
    let good = game.spawn(wolf(NEAR, 1));
    let wordy = game.spawn(Wolf { title: "much too long".into(), ..wolf(NEAR, 2) });
    game.tick();
    assert!(matches!(&failures(&mut game)[..], [(entity, why)] if *entity == wordy && why.contains("title")));
    *game.edit(good) = wolf(Vec2::NAN, 3);
    game.tick();
    assert!(matches!(&failures(&mut game)[..], [(entity, why)] if *entity == good && why.contains("position")));
    game.wait_for_healths(&[1]);
    game.tick();
    assert_eq!(failures(&mut game), []);

    game.edit(good).at = NEAR;
    game.edit(wordy).title.clear();
    game.wait_for_healths(&[2, 3]);
}

#[test]
fn among_many_that_only_move_one_that_is_refused_or_has_lost_its_realm_is_told_apart() {
    let mut game = Game::new();
    let room = game.host().add_realm("room", Realm::flat([0.0, 0.0], [1024.0, 1024.0])).unwrap();
    let (pack, lodger) =
        (Vec::from_iter((0..600).map(|_| game.spawn(wolf(FAR, 1)))), game.spawn((wolf(FAR, 2), InRealm(room))));
    let step = |game: &mut Game, at: Vec2, lost: Option<Entity>| {
        pack.iter().chain([&lodger]).for_each(|&it| game.edit(it).at = if Some(it) == lost { Vec2::NAN } else { at });
        game.tick();
        for &entity in pack.iter().filter(|&&it| Some(it) != lost) {
            let handle = game.on_server(entity).get::<Replicated>().unwrap().handle();
            assert_eq!(game.host().position(handle).unwrap().1, [at.x.into(), at.y.into(), 0.0]);
        }
        Vec::from_iter(failures(game).into_iter().map(|(entity, _)| entity))
    };
    (0..3).for_each(|x| assert_eq!(step(&mut game, NEAR + Vec2::X * x as f32, None), []));
    assert_eq!(step(&mut game, NEAR, Some(pack[100])), [pack[100]]);
    game.host().remove_realm(room).unwrap();
    assert_eq!(step(&mut game, NEAR + Vec2::Y, None), [lodger]);

    // A bad field holds its position back too, for as long as it is bad.
    game.edit(pack[0]).title = "much too long".into();
    for at in [FAR, FAR + Vec2::X] {
        game.edit(pack[0]).at = at;
        game.tick();
        assert!(matches!(&failures(&mut game)[..], [(entity, why)] if *entity == pack[0] && why.contains("title")));
    }
    let handle = game.on_server(pack[0]).get::<Replicated>().unwrap().handle();
    assert_eq!(game.host().position(handle).unwrap().1[0], f64::from(NEAR.x));
}

#[test]
fn a_movers_fields_are_written_in_the_tick_that_changes_them_however_often_that_is() {
    let mut game = Game::new();
    let mover = game.spawn(wolf(NEAR, 0));
    game.tick();
    let handle = game.on_server(mover).get::<Replicated>().unwrap().handle();
    // Runs of changes and of rest, of growing lengths, between two values.
    let changes = (1..8).flat_map(|run| (0..3 * run).map(move |tick| tick < run));
    for (step, is_changed) in changes.enumerate() {
        game.edit(mover).at.x = step as f32;
        game.edit(mover).health ^= u32::from(is_changed);
        game.tick();
        let health = game.edit(mover).health;
        let host = game.host();
        assert_eq!((host.get(handle, Wolf::HEALTH), host.position(handle).unwrap().1[0]), (Some(health), step as f64));
    }
}

#[test]
fn a_second_archetype_on_one_entity_is_reported_and_leaves_no_ghost() {
    let mut game = Game::new();
    let both = game.spawn((wolf(NEAR, 1), Stone { at: [100.0, 100.0] }));
    game.tick();
    assert!(matches!(&failures(&mut game)[..], [(entity, why)] if *entity == both && why.contains("not declared as")));
    assert_eq!(game.host().counters().entities, 1);
    game.on_server(both).despawn();
    assert_eq!(game.host().counters().entities, 0);
}
