//! Smooth fields and their tolerances.

use std::f64::consts::{PI, TAU};

use crate::harness::*;

const TURRET: &str = r#"
[archetypes.Turret]
position = "moving"
max_speed = 20
fields.yaw = { type = "angle", bits = 8, smooth = true, tolerance = 0.05 }
fields.turn = { type = "quat", of = { type = "quantized", range = [-1, 1], bits = 16 }, smooth = true }
fields.aim = { type = "vec2", smooth = true, tolerance = 0.5 }
fields.heat = { type = "f32", tolerance = 1.0 }
"#;

fn turret() -> (Rig, Session, Entity) {
    let profile = Profile::world().of_named("Turret");
    let mut rig = Rig::new(declared(20, TURRET).realm("land", land()).profile("p", profile));
    let (me, turret) = (rig.join("p"), rig.add_in(rig.land(), "Turret", MIDDLE));
    rig.step();
    (rig, me, turret)
}

fn drawn(rig: &Rig, me: Session, turret: Entity, field: &str, ago: f64) -> Vec<f64> {
    match rig[me].entity(turret).drawn_value(field, rig.last_tick() as f64 - ago).unwrap() {
        Value::Float(number) => vec![number],
        Value::Vec2(numbers) => numbers.into(),
        Value::Quat(numbers) => numbers.into(),
        other => panic!("{other:?}"),
    }
}

fn arc(from: f64, to: f64) -> f64 {
    ((to - from + PI).rem_euclid(TAU) - PI).abs()
}

fn about_z(radians: f64) -> [f64; 4] {
    [0.0, 0.0, (radians / 2.0).sin(), (radians / 2.0).cos()]
}

#[test]
fn an_angle_is_drawn_within_its_tolerance_and_sent_only_when_it_would_not_be() {
    let (mut rig, me, turret) = turret();
    for tick in 1..=200 {
        rig.write(turret, "yaw", -0.011 * f64::from(tick));
        rig.step();
        for ago in [0.0, 0.5, 7.25_f64].map(|ago| ago.min(tick.into())) {
            assert!(arc(drawn(&rig, me, turret, "yaw", ago)[0], -0.011 * (f64::from(tick) - ago)) <= 0.05);
        }
    }
    assert!((30..=60).contains(&rig[me].frames.len()), "{}", rig[me].frames.len());
}

#[test]
fn a_tolerance_is_a_distance_and_needs_no_smoothing() {
    let (mut rig, me, turret) = turret();
    rig.set_values(turret, &[("aim", [0.3, 0.3].into()), ("heat", 0.9.into())]).unwrap();
    rig.step();
    assert_eq!(rig[me].frames.len(), 1);
    rig.set_values(turret, &[("aim", [0.5, 0.25].into()), ("heat", 1.5.into())]).unwrap();
    rig.step();
    assert_eq!(
        (drawn(&rig, me, turret, "aim", 0.5), drawn(&rig, me, turret, "heat", 0.5)),
        (vec![0.25, 0.125], vec![1.5])
    );
}

#[test]
fn a_quaternion_costs_three_components_and_turns_evenly_by_the_shorter_arc() {
    let (mut rig, me, turret) = turret();
    assert_eq!(drawn(&rig, me, turret, "turn", 0.0), [0.0, 0.0, 0.0, 1.0]);
    for tick in 1..=12 {
        let scale = if tick % 3 == 0 { -2.0 } else { 1.0 };
        rig.write(turret, "turn", about_z(2.0 * f64::from(tick)).map(|component| component * scale));
        rig.step();
        let (shown, truth) = (drawn(&rig, me, turret, "turn", 0.25), about_z(2.0 * (f64::from(tick) - 0.25)));
        let cosine: f64 = shown.iter().zip(truth).map(|(a, b)| a * b).sum();
        assert!((cosine.abs() - 1.0).abs() < 1e-7, "{shown:?} for {truth:?}");
        assert_eq!(rig[me].last_frame().bytes, 2 + 2 + 3 * 2, "a header, a record's head and three numbers");
    }
    let error = rig.set_values(turret, &[("turn", [0.0; 4].into())]).unwrap_err().to_string();
    assert!(error.contains("turn") && error.contains("length 1"), "{error}");
}

#[test]
fn a_teleport_does_not_smooth_a_field() {
    let (mut rig, me, turret) = turret();
    rig.write(turret, "yaw", PI / 2.0);
    rig.walk(turret, east(30.0));
    rig.step();
    assert_eq!([0.1, 0.0].map(|ago| drawn(&rig, me, turret, "yaw", ago)[0]), [0.0, PI / 2.0]);
}

#[test]
fn what_cannot_be_smooth_is_refused_with_its_fix() {
    for (declaration, problem) in [
        (r#"archetypes.A = { position = "none", fields.f = { type = "u8", smooth = true } }"#, "are for a real number"),
        (
            r#"archetypes.A = { position = "none", fields.f = { type = "f32", smooth = true, to = "owner" } }"#,
            "goes to all",
        ),
        (r#"archetypes.A = { position = "none", fields.f = { type = "f32", tolerance = -1.0 } }"#, "0 or more"),
        (r#"events.E.fields.f = { type = "f32", smooth = true }"#, "only for archetypes"),
        (r#"archetypes.A = { position = "static", written_every = 2 }"#, "only for a moving"),
        (r#"archetypes.A = { position = "moving", written_every = 0 }"#, "above 0"),
        (r#"archetypes.A = { position = "moving", written_every = 21 }"#, "at most 20"),
        (
            r#"archetypes.A = { position = "none", fields.f = { type = "quat", of = { type = "quantized", range = [0, 1] }, smooth = true } }"#,
            "from -1 to 1",
        ),
    ] {
        let error = Server::new(toml::from_str(&format!("tick_hz = 20\n{declaration}")).unwrap()).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}
