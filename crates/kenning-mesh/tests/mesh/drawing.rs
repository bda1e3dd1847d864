//! Smooth fields, their tolerances, and movers that are not written in each tick, through a gateway and a handover.

use std::f64::consts::{PI, TAU};

use kenning_client::EntityRef;
use kenning_core::Entity;
use kenning_wire::value::Value;

use crate::stage::Stage;

const WORLD: &str = r#"
profiles.all = { world = {}, of = ["Ray", "Tug", "Jet"] }
archetypes.Tug = { position = "moving", max_speed = 10, written_every = 4 }
archetypes.Jet = { position = "moving", written_every = 4 }
[archetypes.Ray]
position = "moving"
fields.yaw = { type = "angle", smooth = true }
fields.pose = { type = "quat", smooth = true }
fields.heat = { type = "f32", tolerance = 1.0 }
"#;

/// On a single server, and then on two workers whose border is at x = 1024.
fn stages(archetype: &str, x: f64) -> impl Iterator<Item = (Stage, Entity)> {
    Stage::both(WORLD).take(1).chain([Stage::meshed(WORLD, 2)]).map(move |mut stage| {
        let (me, sea) = (stage.join(), stage.server().realm("sea").unwrap());
        stage.server().set_profile(me, "all").unwrap();
        let entity = stage.server().spawn_values(archetype, Some((sea, [x, 0.0, 0.0])), &[]).unwrap();
        stage.settle();
        (stage, entity)
    })
}

fn held(stage: &Stage, entity: Entity) -> EntityRef<'_> {
    stage.store().resolve(entity.reference()).unwrap()
}

#[test]
fn smooth_fields_are_drawn_between_ticks_by_the_shorter_arc() {
    let pose = |yaw: f64| [0.0, 0.0, (yaw / 2.0).sin(), (yaw / 2.0).cos()];
    for (mut stage, ray) in stages("Ray", 1020.0) {
        for tick in 1..=40 {
            let yaw = 0.5 * f64::from(tick);
            stage.server().set_position(ray, [1020.0 + yaw, 0.0]).unwrap();
            stage.server().set_values(ray, &[("yaw", Value::Float(yaw)), ("pose", Value::Quat(pose(yaw)))]).unwrap();
            stage.step();
            let drawn = ["yaw", "pose"].map(|field| held(&stage, ray).drawn_value(field, stage.last_tick() - 0.5));
            let [Some(Value::Float(angle)), Some(Value::Quat(turn))] = drawn else { panic!("{drawn:?}") };
            let alike: f64 = turn.iter().zip(pose(yaw - 0.25)).map(|(drawn, wanted)| drawn * wanted).sum();
            let miss = (angle - (yaw - 0.25) + PI).rem_euclid(TAU) - PI;
            assert!(miss.abs() < 1e-3 && alike.abs() > 1.0 - 1e-6, "at tick {tick} it has {drawn:?}");
        }
        assert!(stage.has_handed_over());
    }
}

#[test]
fn a_field_is_sent_only_when_it_would_be_off_by_more_than_its_tolerance() {
    for (mut stage, ray) in stages("Ray", 1020.0) {
        for tick in 1..=40 {
            stage.server().set_position(ray, [1020.0 + 0.5 * f64::from(tick), 0.0]).unwrap();
            stage.server().set_values(ray, &[("heat", Value::Float(0.375 * f64::from(tick)))]).unwrap();
            stage.step();
            let sent = 0.375 * f64::from(tick / 3 * 3);
            assert_eq!(held(&stage, ray).value("heat"), Some(Value::Float(sent)), "at tick {tick}");
        }
        assert!(stage.has_handed_over());
    }
}

#[test]
fn a_mover_that_is_written_every_fourth_tick_is_drawn_at_an_even_pace() {
    // The tug is near its top speed. The jet has none, and is so fast that only its evenness tells it from a teleport.
    for (archetype, metres_a_tick) in [("Tug", 0.45), ("Jet", 10.0)] {
        let start = 1024.0 - 20.0 * metres_a_tick;
        for (mut stage, mover) in stages(archetype, start) {
            let mut drawn = Vec::new();
            for tick in 0..60 {
                if tick % 4 == 0 {
                    stage.server().set_position(mover, [start + metres_a_tick * f64::from(tick + 4), 0.0]).unwrap();
                }
                stage.step();
                let at = |ago: f64| held(&stage, mover).drawn_position(stage.last_tick() - ago).unwrap()[0];
                drawn.extend([at(0.5), at(0.0)]);
            }
            // With nothing before it, the jet's start is sudden.
            for (half_ticks, x) in (1..).zip(drawn).skip(16) {
                let wanted = start + metres_a_tick * f64::from(half_ticks) / 2.0;
                assert!(
                    (x - wanted).abs() <= 0.05,
                    "after {half_ticks} half ticks, {archetype} is at {x}, not {wanted}"
                );
            }
            assert!(stage.has_handed_over());
        }
    }
}

#[test]
fn its_step_is_a_teleport_only_if_it_is_too_long_for_all_four() {
    for (metres, is_teleport) in [(1.9, false), (2.1, true)] {
        for (mut stage, tug) in stages("Tug", 500.0) {
            stage.server().set_position(tug, [500.0 + metres, 0.0]).unwrap();
            stage.step();
            let [x, ..] = held(&stage, tug).drawn_position(stage.last_tick()).unwrap();
            let wanted = 500.0 + if is_teleport { metres } else { metres / 4.0 };
            assert!((x - wanted).abs() <= 0.05, "a step of {metres} m is drawn at {x}");
        }
    }
}
