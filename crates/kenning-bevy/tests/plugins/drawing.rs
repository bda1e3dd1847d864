//! Smooth fields, and what a client knows of its clock and its link.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
use kenning::bevy::{Host, Tick};

use crate::game::{Game, Hawk, all, delayed, hawk, mirrors};

#[test]
fn smooth_fields_are_drawn_between_ticks_by_the_shorter_arc_and_then_left_alone() {
    const TICKS: f32 = 200.0;
    let angle = |age: f32| 0.1 * age.clamp(0.0, TICKS);
    let mut game = Game::with(mirrors(), delayed());
    game.spawn(hawk([100.0, 100.0, 0.0]));
    game.draw_next_tick();
    let first = game.host().last_tick();
    game.server.add_systems(Tick, move |mut hawk: Single<&mut Hawk>, host: Res<Host>| {
        let angle = angle((host.last_tick() + 1 - first) as f32);
        (hawk.yaw, hawk.facing) = (angle % TAU, [0.0, 0.0, (angle / 2.0).sin(), (angle / 2.0).cos()]);
    });
    let mut between_ticks = 0;
    game.run_until(|game| {
        let (age, (_, seen)) = ((game.remote().render_tick() - first as f64) as f32, &all::<Hawk>(&mut game.client)[0]);
        for drawn in [seen.yaw, 2.0 * seen.facing[2].atan2(seen.facing[3])] {
            let error = (drawn - angle(age) + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
            assert!(error.abs() < 0.005, "at {age} it is {seen:?}");
        }
        between_ticks += u32::from(age < TICKS && (0.2..0.8).contains(&age.fract()));
        age > TICKS + 1.0
    });
    assert!(between_ticks > 0);

    let mirror = all::<Hawk>(&mut game.client)[0].0;
    let changed_at = |game: &Game| game.client.world().entity(mirror).get_ref::<Hawk>().unwrap().last_changed();
    let before = changed_at(&game);
    game.draw_next_tick();
    assert_eq!(changed_at(&game), before);
}

#[test]
fn both_ends_read_the_link_and_the_delay_adapts_unless_it_is_fixed() {
    let mut game = Game::new();
    game.run_until(|game| game.remote().link_quality().is_some());
    let session = game.session();
    assert!(game.host().link_quality(session).is_some());
    assert!((1.25..100.0).contains(&game.remote().render_delay()));
    assert!(game.remote().render_tick() > 0.0);
    assert_eq!(Game::with(mirrors(), delayed()).remote().render_delay(), 100.0);
}
