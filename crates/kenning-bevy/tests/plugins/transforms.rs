//! Mirrors that have a `Transform`.

use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use kenning::bevy::{Axes, ClientPlugin, InRealm, Tick, TransformMapping};
use kenning::client::ClientConfig;

use crate::game::{Game, Hawk, NEAR, Wolf, all, hawk, wolf};

const YAW: f32 = 0.5;

fn game(pose: TransformMapping<Hawk>) -> Game {
    Game::with(ClientPlugin::default().mirror::<Wolf>().mirror_with_transform(pose), ClientConfig::default())
}

/// A hawk's transform in the update that spawns it. The app gives it one of its own, and the rest of that must stay.
#[track_caller]
fn expect(pose: TransformMapping<Hawk>, realm: &str, translation: [f32; 3], rotation: Quat) {
    let mut game = game(pose);
    game.client.add_observer(|added: On<Add<Hawk>>, transforms: Query<&Transform>, mut commands: Commands| {
        assert!((transforms.get(added.entity).unwrap().translation.x - 110.0).abs() <= 0.05);
        let own = Transform::from_translation(Vec3::splat(7.0)).with_rotation(Quat::from_rotation_x(1.0));
        commands.entity(added.entity).insert(own.with_scale(Vec3::splat(2.0)));
    });
    let (session, id) = (game.session(), game.host().realm(realm).unwrap());
    game.host().set_profile(session, if realm == "sky" { "flier" } else { "watcher" }).unwrap();
    let at = [110.0, 120.0, if realm == "sky" { 130.0 } else { 0.0 }];
    game.spawn((Hawk { yaw: YAW, facing: Quat::from_rotation_z(YAW).to_array(), ..hawk(at) }, InRealm(id)));
    game.run_until(|game| !all::<Hawk>(&mut game.client).is_empty());
    let (_, seen) = all::<Transform>(&mut game.client)[0];
    assert!(seen.translation.distance(translation.into()) <= 0.05, "{seen:?}");
    assert!(seen.rotation.angle_between(rotation) < 0.01 && seen.scale == Vec3::splat(2.0), "{seen:?}");
}

#[test]
fn a_flat_realm_is_the_screen_or_the_ground() {
    let pose = |axes| TransformMapping::default().rotation(Hawk::YAW).axes(axes);
    expect(TransformMapping::default().rotation(Hawk::YAW), "field", [110.0, 120.0, 7.0], Quat::from_rotation_z(YAW));
    expect(pose(Axes::Ground), "field", [110.0, 7.0, 120.0], Quat::from_rotation_y(YAW));
    expect(pose(Axes::ZUp), "field", [110.0, 7.0, -120.0], Quat::from_rotation_y(YAW));
}

#[test]
fn a_volume_has_y_up_or_z() {
    let (turned, facing) =
        (TransformMapping::default().rotation(Hawk::YAW), TransformMapping::default().rotation(Hawk::FACING));
    expect(turned.clone(), "sky", [110.0, 120.0, 130.0], Quat::from_rotation_y(YAW));
    expect(turned.axes(Axes::Ground), "sky", [110.0, 120.0, 130.0], Quat::from_rotation_y(YAW));
    expect(facing.clone(), "sky", [110.0, 120.0, 130.0], Quat::from_rotation_z(YAW));
    expect(facing.axes(Axes::ZUp), "sky", [110.0, 130.0, -120.0], Quat::from_rotation_y(YAW));
}

#[test]
fn the_rotation_is_the_apps_unless_a_field_gives_one() {
    expect(TransformMapping::default(), "field", [110.0, 120.0, 7.0], Quat::from_rotation_x(1.0));
    // It is all zeros.
    expect(TransformMapping::default().rotation(Hawk::TILT), "field", [110.0, 120.0, 7.0], Quat::from_rotation_x(1.0));
}

#[test]
fn a_transform_follows_its_component_and_a_still_one_is_never_marked_changed() {
    let mut game = game(TransformMapping::default().rotation(Hawk::YAW));
    game.spawn(wolf(NEAR, 1));
    game.spawn(Hawk { yaw: YAW, ..hawk([90.0, 90.0, 0.0]) });
    game.run_until(|game| !all::<Hawk>(&mut game.client).is_empty());
    let [(still, _)] = all::<Transform>(&mut game.client)[..] else { panic!("only the hawk has a transform") };
    let changed_at = |game: &Game| game.client.world().entity(still).get_ref::<Transform>().unwrap().last_changed();
    let before = changed_at(&game);

    let flier = game.spawn(hawk([100.0, 100.0, 0.0]));
    game.server.add_systems(Tick, move |mut hawks: Query<&mut Hawk>| {
        let mut hawk = hawks.get_mut(flier).unwrap();
        (hawk.at[0], hawk.yaw) = ((hawk.at[0] + 0.25).min(120.0), (hawk.yaw + 0.025).min(2.0));
    });
    game.run_until(|game| {
        all::<Hawk>(&mut game.client).into_iter().any(|(entity, hawk)| {
            let transform = game.client.world().get::<Transform>(entity).unwrap();
            assert_eq!((transform.translation, transform.rotation), (hawk.at.into(), Quat::from_rotation_z(hawk.yaw)));
            hawk.at[0] > 119.9 && hawk.yaw > 1.99
        })
    });
    assert_eq!(changed_at(&game), before);
}
