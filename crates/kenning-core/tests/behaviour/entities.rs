//! Fields, writes, references and detection.

use kenning_wire::value::Ball;

use crate::harness::*;

const EVERYTHING: &str = r#"
[archetypes.All]
position = "static"
[archetypes.All.fields]
flag = "bool"
small = "i8"
big = "u64"
varied = { type = "i64", variable = true }
half = "f16"
single = "f32"
double = "f64"
level = { type = "quantized", range = [0.0, 255.0], bits = 8 }
heading = { type = "angle", bits = 8 }
flat = "vec2"
deep = "vec3"
turn = "quat"
mood = { type = "enum", values = ["calm", "cross"] }
text = { type = "string", cap = 4 }
blob = { type = "bytes", cap = 4 }
list = { type = "list", of = "u16", cap = 2 }
friend = { type = "ref", targets = ["All"] }
area = "box"
range = "ball"

[archetypes.Bird]
position = "moving"
detection = "automatic"
fields.hp = "u16"
"#;

fn zoo() -> (Rig, Session, Entity) {
    let profile = world().of_named("All").of_named("Bird");
    let (mut rig, me) = Rig::watching(declared(20, EVERYTHING).realm("land", land()).profile("p", profile));
    let all = rig.add_in(rig.land(), "All", MIDDLE);
    rig.step();
    (rig, me, all)
}

#[test]
fn every_type_arrives_exactly_in_an_update_and_in_an_enter() {
    let (mut rig, me, all) = zoo();
    let values: [(&str, Value); _] = [
        ("flag", true.into()),
        ("small", i8::MIN.into()),
        ("big", u64::MAX.into()),
        ("varied", (i64::MIN + 1).into()),
        ("half", 1.5.into()),
        ("single", 0.1f32.into()),
        ("double", 0.1.into()),
        ("level", 255.0.into()),
        ("heading", std::f64::consts::PI.into()),
        ("flat", [1.0, -2.0].into()),
        ("deep", [1.0, 2.0, 3.0].into()),
        ("turn", [0.5, 0.5, -0.5, 0.5].into()),
        ("mood", Value::Enum(1)),
        ("text", "éé".into()),
        ("blob", vec![0u8, 255].into()),
        ("list", vec![7u16, 65_535].into()),
        ("friend", all.into()),
        ("area", Aabb::new([0.0, 1.0, 2.0], [3.0, 4.0, 5.0]).into()),
        ("range", Ball::new([1.0, 2.0], 3.0).into()),
    ];
    rig.set_values(all, &values).unwrap();
    let late = rig.join("p");
    rig.step();
    for (field, value) in values {
        for session in [me, late] {
            assert_eq!(rig[session].entity(all).value(field).as_ref(), Some(&value), "{field}");
        }
    }
}

#[test]
fn a_bad_value_names_the_entity_and_the_field_and_changes_nothing() {
    let (mut rig, me, all) = zoo();
    let (rock, gone) = (rig.rock(MIDDLE), rig.add_in(rig.land(), "All", MIDDLE));
    rig.despawn(gone).unwrap();
    rig.step();
    let bad: [(&str, Value, &str); _] = [
        ("double", f64::NAN.into(), "NaN"),
        ("single", f64::INFINITY.into(), "infinite"),
        ("single", 1e300.into(), "range"),
        ("half", 1e6.into(), "range"),
        ("heading", f64::NAN.into(), "NaN"),
        ("deep", [0.0, f64::NAN, 0.0].into(), "NaN"),
        ("level", 255.5.into(), "range"),
        ("small", 128.into(), "range"),
        ("big", (-1).into(), "range"),
        ("mood", Value::Enum(2), "2"),
        ("text", "ééé".into(), "cap"),
        ("blob", vec![0u8; 5].into(), "cap"),
        ("list", vec![0u16; 3].into(), "cap"),
        ("small", "one".into(), "it takes"),
        ("friend", gone.into(), "despawned"),
        ("friend", rock.into(), "Rock"),
        ("area", Aabb::new([1.0, 1.0], [0.0, 2.0]).into(), "min"),
        ("range", Ball::new([0.0, 0.0], -1.0).into(), "radius"),
        ("absent", 1.into(), "has no field"),
    ];
    for (field, value, cause) in bad {
        let before = rig.value(all, field);
        let message = rig.set_values(all, &[("flag", true.into()), (field, value.clone())]).unwrap_err().to_string();
        assert!([&format!("{all:?}"), field, cause].iter().all(|part| message.contains(part)), "{message}");
        assert_eq!((rig.value(all, field), rig.value(all, "flag")), (before, Some(false.into())));
        let place = Some((rig.land(), [1.0; 3]));
        assert!(rig.spawn_values("All", place, &[(field, value)]).is_err());
    }
    let frames = rig[me].frames.len();
    rig.step();
    assert_eq!((rig[me].frames.len(), rig.counters().entities), (frames, 2));
}

#[test]
fn a_bad_position_or_handle_is_an_error_and_the_old_position_stays() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let (mover, other, item, land) = (rig.mover(MIDDLE), rig.mover(MIDDLE), rig.item(0), rig.land());
    rig.step();
    let bad = [(f64::NAN, "NaN"), (f64::INFINITY, "infinite"), (-0.001, "outside realm \"land\""), (2049.0, "outside")];
    for (tick, (x, cause)) in (1..).zip(bad) {
        let message = rig.set_position(mover, [x, 0.0]).unwrap_err().to_string();
        assert!(message.contains(&format!("{mover:?}")) && message.contains(cause), "{message}");
        assert!(rig.move_to_realm(mover, land, [x, 0.0]).is_err());
        let bulk = rig.set_positions([(other, east(0.5)), (mover, [x, 0.0]), (other, east(tick.into()))]).unwrap_err();
        assert_eq!(bulk.errors().len(), 1);
        rig.step();
        assert_eq!(rig.position(mover).unwrap().1, [1000.0, 1000.0, 0.0]);
        assert_eq!(rig.position(other).unwrap().1[0], east(tick.into())[0]);
        assert!(rig.error(me, mover) <= 0.05);
    }
    assert!(matches!(rig.set_position(item, MIDDLE), Err(WriteError::Position { .. })));
    assert!(matches!(rig.spawn_values("Rock", None, &[]), Err(WriteError::Position { .. })));
    assert!(matches!(rig.spawn_values("Item", Some((land, [0.0; 3])), &[]), Err(WriteError::Position { .. })));
    assert!(matches!(rig.set_wide_radius(mover, f64::NAN), Err(WriteError::Position { .. })));
    assert_eq!(rig.spawn_values("Elf", None, &[]), Err(WriteError::UnknownArchetype("Elf".into())));

    rig.despawn(mover).unwrap();
    let heir = rig.mover(MIDDLE);
    let stale = Err(WriteError::Stale(mover));
    assert_eq!(rig.set_position(mover, east(1.0)), stale);
    assert_eq!(rig.set_values(mover, &[("hp", 1.into())]), stale);
    assert_eq!(rig.despawn(mover), stale);
    assert_eq!(rig.value(heir, "hp"), Some(Value::UInt(0)));
}

#[test]
fn each_field_goes_to_its_audience_and_an_update_has_only_what_changed() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let mover = rig.mover(MIDDLE);
    rig.write(mover, "name", "first");
    rig.step();
    rig.write(mover, "name", "second");
    rig.write(mover, "gold", 9);
    rig.step();
    assert_eq!(rig[me].frames.len(), 1);
    rig.write(mover, "hp", 3);
    rig.step();
    let seen = rig[me].entity(mover);
    assert_eq!(["name", "gold", "mask"].map(|field| seen.value(field)), [Some("first".into()), None, None]);
    assert_eq!((seen.changed("hp"), seen.changed("target"), seen.moved()), (true, false, false));
}

#[test]
fn a_write_that_leaves_the_encoded_value_as_it_was_sends_nothing() {
    let (mut rig, me, all) = zoo();
    rig.write(all, "level", 0.2);
    rig.write(all, "small", 1);
    rig.write(all, "small", 0);
    rig.walk(all, MIDDLE);
    rig.step();
    assert_eq!(rig[me].frames.len(), 1);
}

#[test]
fn a_census_finds_what_came_changed_and_went() {
    let (mut rig, me, _) = zoo();
    let count = |rig: &mut Rig, birds: &[(u64, u16)]| {
        let land = rig.land();
        let mut census = rig.census_named("Bird", land).unwrap();
        let report = |&(key, hp): &(u64, u16)| census.report_values(key, Some([5.0; 3]), &[("hp", hp.into())]).unwrap();
        let entities: Vec<_> = birds.iter().map(report).collect();
        rig.step();
        entities
    };
    let first = count(&mut rig, &[(1, 10), (2, 20), (3, 30)]);
    count(&mut rig, &[(3, 30), (1, 10), (2, 20)]);
    assert_eq!((rig[me].frames.len(), rig[me].last_frame().entered), (2, 3));
    let second = count(&mut rig, &[(4, 40), (3, 31), (1, 10)]);
    let frame = rig[me].last_frame();
    assert_eq!((frame.entered, frame.updated, frame.left), (1, 1, 1));
    assert_eq!((second[1], rig[me].hp(first[2]), rig.is_alive(first[1])), (first[2], 31, false));
    assert!(matches!(rig.census_named("Mover", None), Err(WriteError::NotAutomatic(_))));
}

#[test]
fn a_reference_follows_its_target_out_of_view_through_another_realm_and_back() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let (land, cave) = (rig.land(), rig.add_realm("cave", land()).unwrap());
    let (hunter, prey) = (rig.mover(MIDDLE), rig.mover(east(10.0)));
    rig.write(hunter, "target", prey);
    for (realm, metres, is_held) in
        [(land, 10.0, true), (land, 99.0, false), (land, 5.0, true), (cave, 5.0, false), (land, 5.0, true)]
    {
        rig.move_to_realm(prey, realm, east(metres)).unwrap();
        rig.step();
        let target = rig[me].entity(hunter).follow("target").and_then(|it| it.reference());
        assert_eq!(target, is_held.then_some(prey.reference()));
    }
}

#[test]
fn an_id_rests_longer_than_the_log_and_no_reference_follows_it_to_its_next_user() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let (hunter, prey) = (rig.mover(MIDDLE), rig.mover(MIDDLE));
    rig.write(hunter, "target", prey);
    rig.step();
    let id = rig.network_id(prey);
    rig.despawn(prey).unwrap();
    let reused_after = (0..200).position(|_| {
        let heir = rig.mover(MIDDLE);
        rig.step();
        assert!(rig[me].entity(hunter).follow("target").is_none());
        rig.network_id(heir) == id
    });
    assert!(reused_after.unwrap() >= 32, "the log is 32 ticks long at 20 Hz");
}

#[test]
fn other_threads_writes_apply_at_the_next_tick_in_order_and_failures_are_reported() {
    let (mut rig, me) = Rig::watching(schema(world()).limits(|limits| limits.queued_writes = 2001));
    let rocks = [(); 4].map(|()| rig.rock(MIDDLE));
    let writer = rig.writer();
    std::thread::scope(|scope| {
        for rock in rocks {
            let writer = writer.clone();
            scope.spawn(move || {
                for hp in 0..500u64 {
                    let write = move |server: &mut Server| {
                        assert_eq!(server.value(rock, "hp"), Some(hp.into()));
                        server.set_values(rock, &[("hp", (hp + 1).into())])
                    };
                    writer.write(write).unwrap();
                }
            });
        }
    });
    writer.set_value(rocks[0], "hp", -1).unwrap();
    assert!(matches!(writer.despawn(rocks[0]), Err(WriteError::Full { limit: 2001, .. })));
    assert_eq!(rig.value(rocks[0], "hp"), Some(Value::UInt(0)));
    rig.run(2);
    assert_eq!(rocks.map(|rock| rig[me].hp(rock)), [500; 4]);
    assert!(matches!(rig.news[..], [ServerEvent::WriteFailed(WriteError::Value { .. })]));
    drop(rig);
    assert_eq!(writer.despawn(rocks[0]), Err(WriteError::ServerGone));
}

#[test]
fn the_live_entities_can_be_listed() {
    let (mut rig, _, first) = zoo();
    let [gone, kept] = [(); 2].map(|()| rig.add_in(rig.land(), "All", MIDDLE));
    rig.server.despawn(gone).unwrap();
    assert_eq!(rig.server.entities().collect::<Vec<_>>(), [first, kept]);
}
