//! How movers travel, and how exactly.

use crate::harness::*;

fn watching(tick_hz: u32, realm: Realm, start: [f64; 2]) -> (Rig, Session, Entity) {
    let mut rig = Rig::new(declared(tick_hz, "").realm("land", realm).profile("p", world()));
    let (me, mover) = (rig.join("p"), rig.mover(start));
    rig.step();
    (rig, me, mover)
}

#[test]
fn a_straight_mover_needs_at_most_one_segment_a_second() {
    for (tick_hz, is_f32, origin) in [20, 50]
        .into_iter()
        .flat_map(|hz| [(hz, false, 0.0), (hz, true, 0.0), (hz, false, 1e7), (hz, true, 16_000.0)].into_iter())
    {
        for [vx, vy] in [[0.11, 0.0], [1.4, 0.3], [-3.7, 5.9], [31.0, -17.3], [-70.1, 70.1]] {
            let realm = Realm::flat([origin; 2], [origin + 4096.0; 2]);
            let (mut rig, me, mover) = watching(tick_hz, realm, [origin + 2000.0; 2]);
            for tick in 1..=11 * tick_hz {
                let point = [vx, vy].map(|v| origin + 2000.0 + v * f64::from(tick) / f64::from(tick_hz));
                if is_f32 {
                    rig.set_position(mover, point.map(|x| x as f32)).unwrap();
                } else {
                    rig.walk(mover, point);
                }
                rig.step();
                assert!(rig.error(me, mover) <= 0.05);
            }
            let segments = rig[me].frames.iter().filter(|frame| frame.tick > tick_hz.into()).count();
            assert!(segments <= 10, "{segments} in 10 s at {tick_hz} Hz, f32 {is_f32}, from {origin}, at {vx} m/s");
        }
    }
}

#[test]
fn an_erratic_mover_travels_as_points_within_the_tolerance() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    let (mut random, mut points) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        rig.walk(mover, MIDDLE.map(|x| x + random.f64()));
        rig.step();
        assert!(rig.error(me, mover) <= 0.05);
        points += usize::from(rig[me].entity(mover).velocity() == Some([0.0; 3]));
    }
    assert!(points > 180, "{points}");
}

#[test]
fn a_mover_that_is_not_written_is_seen_to_stop() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    for tick in 1..=10 {
        rig.walk(mover, east(0.25 * f64::from(tick)));
        rig.step();
    }
    assert!((rig[me].entity(mover).velocity().unwrap()[0] - 5.0).abs() < 0.1);
    rig.step();
    assert_eq!(rig[me].entity(mover).velocity(), Some([0.0; 3]));
    let frames = rig[me].frames.len();
    rig.run(100);
    assert!(rig.error(me, mover) <= 0.05 && rig[me].frames.len() == frames);
}

#[test]
fn a_teleport_does_not_slide_even_if_its_frame_was_skipped() {
    for is_skipped in [false, true] {
        let (mut rig, me, mover) = watching(20, land(), MIDDLE);
        let link = rig[me].link.unwrap();
        rig.walk(mover, east(500.0));
        if is_skipped {
            rig.set_congested(link, true);
            rig.step();
            rig.walk(mover, east(500.2));
            rig.set_congested(link, false);
        }
        rig.step();
        for tenths in 0..30 {
            let drawn = drawn_ago(&rig, me, mover, f64::from(tenths) / 10.0);
            assert!(drawn.abs() < 0.05 || (drawn - 500.1).abs() < 0.15, "{drawn}");
        }
    }
}

#[test]
fn a_huge_realm_and_a_tiny_room_hold_their_precision() {
    for (side, bits, cell) in [(1e7, 32, 256.0), (16.0, 12, 4.0)] {
        let realm = Realm::flat([0.0; 2], [side, side / 2.0]).cell(cell).position_bits(bits);
        let (mut rig, me, mover) = watching(20, realm, [side - 8.0, side / 2.0 - 4.0]);
        let quantum = side / (1u64 << bits) as f64;
        assert_eq!(rig[me].store().realm().unwrap().quantum, quantum);
        let (mut random, corner) = (fastrand::Rng::with_seed(2), rig.rock([side, side / 2.0]));
        for tick in 0..200 {
            let (rock, turn) = (rig.rock([side * random.f64(), side * random.f64() / 2.0]), f64::from(tick) / 20.0);
            rig.walk(mover, [side - 8.0 + 8.0 * turn.sin(), side / 2.0 - 4.0 + 4.0 * turn.cos()]);
            rig.step();
            assert!(rig.error(me, rock) <= quantum * 0.7072 && rig.error(me, mover) <= 0.05);
        }
        assert!(rig.error(me, corner) <= quantum);
    }
}

#[test]
fn a_declared_tolerance_holds_in_three_axes() {
    let more = "[archetypes.Dart]\nposition = \"moving\"\ntolerance = 0.005";
    let realm = Realm::volume([-500.0; 3], [500.0; 3]);
    let mut rig = Rig::new(declared(50, more).realm("space", realm).profile("p", Profile::world().of_named("Dart")));
    let (me, dart) = (rig.join("p"), rig.add_in(rig.land(), "Dart", [0.0; 2]));
    for time in (0..300).map(|tick| f64::from(tick) / 50.0) {
        rig.set_position(dart, [3.0 * time.sin(), 2.0 * time, -time * time]).unwrap();
        rig.step();
        assert!(rig.error(me, dart) <= 0.005);
    }
}

/// How far east of the middle it is drawn, some ticks ago.
fn drawn_ago(rig: &Rig, me: Session, mover: Entity, ticks: f64) -> f64 {
    rig[me].entity(mover).drawn_position(rig.last_tick() as f64 - ticks).unwrap()[0] - MIDDLE[0]
}

#[track_caller]
fn assert_jumps(rig: &Rig, me: Session, mover: Entity, [from, to]: [f64; 2]) {
    let drawn = [0.9, 0.1, 0.0].map(|ticks| drawn_ago(rig, me, mover, ticks));
    assert!(drawn.into_iter().zip([from, from, to]).all(|(drawn, truth)| (drawn - truth).abs() < 0.05), "{drawn:?}");
}

#[test]
fn steady_motion_at_any_speed_is_motion_from_its_second_step_and_from_its_first_after_a_spawn() {
    for (step, still_ticks) in [(7.5, 0), (30.0, 0), (7.5, 5), (90.0, 0)] {
        let (mut rig, me, bullet) = watching(20, land(), MIDDLE);
        rig.run(still_ticks);
        let first_known = if still_ticks == 0 && step < 32.0 { 1 } else { 2 };
        for tick in 1..=10 {
            rig.walk(bullet, east(step * f64::from(tick)));
            rig.step();
            let speed = rig[me].entity(bullet).velocity().unwrap()[0];
            assert!(tick < first_known || (speed - 20.0 * step).abs() < 0.1, "{speed} at tick {tick} for {step}");
            assert!(tick <= 3 || (drawn_ago(&rig, me, bullet, 0.5) - step * (f64::from(tick) - 0.5)).abs() < 0.1);
        }
    }
}

#[test]
fn sudden_jumps_are_teleports_even_there_and_back_or_twice_the_same() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    for (still_ticks, metres) in [(3, 10.0), (0, 0.0), (0, 400.0), (2, 800.0), (0, 820.0)] {
        rig.run(still_ticks);
        let from = rig.position(mover).unwrap().1[0] - MIDDLE[0];
        rig.walk(mover, east(metres));
        rig.step();
        assert_jumps(&rig, me, mover, [from, metres]);
    }
}

#[test]
fn the_game_can_call_a_short_step_a_teleport() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    for tick in 1..=5 {
        rig.walk(mover, east(0.5 * f64::from(tick)));
        rig.step();
    }
    rig.teleport(mover, east(4.0)).unwrap();
    rig.step();
    assert_jumps(&rig, me, mover, [2.5, 4.0]);
}

#[test]
fn a_mover_with_a_velocity_enters_moving_and_needs_no_other_record() {
    for is_watched in [false, true] {
        let mut rig = Rig::new(schema(world()));
        let me = rig.join("p");
        rig.run(is_watched.into());
        let bullet = rig.mover(MIDDLE);
        rig.set_velocity(bullet, [900.0, 0.0]).unwrap();
        rig.step();
        assert!((rig[me].entity(bullet).velocity().unwrap()[0] - 900.0).abs() < 0.01);
        let frames = rig[me].frames.len();
        for tick in 1..=10 {
            rig.walk(bullet, east(45.0 * f64::from(tick)));
            rig.step();
            assert!(rig.error(me, bullet) <= 0.05 && rig[me].frames.len() == frames);
        }
        rig.step();
        assert!(rig.error(me, bullet) <= 0.05 && rig[me].entity(bullet).velocity() == Some([0.0; 3]));
    }
}

#[test]
fn a_mover_goes_on_by_its_velocity_with_no_writes_and_no_frames() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    rig.set_velocity(mover, [6.0, 0.0]).unwrap();
    rig.step();
    let frames = rig[me].frames.len();
    for tick in 1..=20 {
        rig.step();
        assert!((rig.position(mover).unwrap().1[0] - east(0.3 * f64::from(tick))[0]).abs() < 1e-9);
        assert!(rig.error(me, mover) <= 0.05 && rig[me].frames.len() == frames);
    }
    assert!((drawn_ago(&rig, me, mover, 0.5) - 5.85).abs() < 0.05, "heartbeats keep it drawn");
    rig.set_velocity(mover, [0.0, -2.0]).unwrap();
    rig.run(10);
    assert!(distance(rig.position(mover).unwrap().1, [1006.0, 999.0, 0.0]) < 1e-9 && rig.error(me, mover) <= 0.05);
}

#[test]
fn a_velocity_ends_with_zero_or_with_any_write_of_a_position_alone() {
    let endings: [fn(&mut Rig, Entity, [f64; 3]); 5] = [
        |rig, mover, _| rig.set_velocity(mover, [0.0; 2]).unwrap(),
        |rig, mover, here| rig.set_position(mover, here).unwrap(),
        |rig, mover, here| rig.teleport(mover, here).unwrap(),
        |rig, _, here| {
            let writes = Vec::from_iter(rig.entities().map(|entity| (entity, here)));
            rig.set_positions(writes).unwrap();
        },
        |rig, mover, here| {
            let elsewhere = rig.add_realm("elsewhere", land()).unwrap();
            rig.move_to_realm(mover, elsewhere, here).unwrap();
        },
    ];
    for end in endings {
        let (mut rig, _, leader) = watching(20, land(), MIDDLE);
        rig.walk(leader, east(0.1));
        let mover = rig.mover(MIDDLE);
        rig.set_velocity(mover, [6.0, 0.0]).unwrap();
        rig.run(5);
        let here = rig.position(mover).unwrap().1;
        end(&mut rig, mover, here);
        rig.run(5);
        assert_eq!((rig.position(mover).unwrap().1, here[0] > 1001.0), (here, true));
    }
}

#[test]
fn a_mover_that_is_written_with_its_velocity_now_and_then_goes_on_between() {
    let (mut rig, me, mover) = watching(20, land(), MIDDLE);
    for tick in 0..40 {
        if tick % 5 == 0 {
            rig.walk(mover, east(0.3 * f64::from(tick)));
            rig.set_velocity(mover, [6.0, 0.0]).unwrap();
        }
        rig.step();
        assert!(tick == 0 || (drawn_ago(&rig, me, mover, 0.5) - 0.3 * (f64::from(tick) - 0.5)).abs() < 0.05);
    }
    assert!(rig[me].frames.len() <= 3);
}

#[test]
fn a_velocity_stops_at_the_edge_of_the_realm_watched_or_not() {
    for is_watched in [false, true] {
        let mut rig = Rig::new(schema(world()));
        let (me, mover) = (is_watched.then(|| rig.join("p")), rig.mover([2040.0, 2047.0]));
        rig.set_velocity(mover, [20.0, 20.0]).unwrap();
        rig.run(20);
        assert_eq!(rig.position(mover).unwrap().1, [2048.0, 2048.0, 0.0]);
        assert!(me.is_none_or(|me| rig.error(me, mover) <= 0.05));
    }
}

#[test]
fn a_mover_that_is_written_every_few_ticks_glides_and_never_passes_its_last_point() {
    for every in [2, 5] {
        let cart = format!("[archetypes.Cart]\nposition = \"moving\"\nmax_speed = 16\nwritten_every = {every}");
        let profile = Profile::world().of_named("Cart");
        let mut rig = Rig::new(declared(20, &cart).realm("land", land()).profile("p", profile));
        let (me, cart) = (rig.join("p"), rig.add_in(rig.land(), "Cart", MIDDLE));
        rig.step();
        for tick in 1..=60 {
            let written = east(0.75 * f64::from((tick as u32).next_multiple_of(every).min(40)));
            if tick <= 40 && (tick - 1) % every as i32 == 0 {
                rig.walk(cart, written);
            }
            rig.step();
            assert_eq!(rig.position(cart).unwrap().1[0], written[0]);
            let drawn = drawn_ago(&rig, me, cart, 0.5);
            assert!((drawn - 0.75 * (f64::from(tick) - 0.5).min(40.0)).abs() <= 0.05, "{drawn} at {tick}");
        }
        rig.walk(cart, east(50.0));
        rig.step();
        assert_jumps(&rig, me, cart, [30.0, 50.0]);
    }
}

#[test]
fn fast_glides_with_no_top_speed_are_motion_from_the_second_write() {
    let (cart, profile) =
        ("[archetypes.Cart]\nposition = \"moving\"\nwritten_every = 4", Profile::world().of_named("Cart"));
    let mut rig = Rig::new(declared(20, cart).realm("land", land()).profile("p", profile));
    let (me, cart) = (rig.join("p"), rig.add_in(rig.land(), "Cart", MIDDLE));
    rig.run(10);
    for tick in 0..20 {
        rig.walk(cart, east(40.0 * f64::from(tick / 4 + 1)));
        rig.step();
        assert!(
            tick < 4 || (drawn_ago(&rig, me, cart, 0.5) - (10.0 * f64::from(tick) + 5.0)).abs() < 0.05,
            "at {tick}"
        );
    }
}

#[test]
fn a_velocity_is_not_slowed_by_a_glide() {
    let (cart, profile) =
        ("[archetypes.Cart]\nposition = \"moving\"\nwritten_every = 10", Profile::world().of_named("Cart"));
    let mut rig = Rig::new(declared(20, cart).realm("land", land()).profile("p", profile));
    let me = rig.join("p");
    rig.step();
    let cart = rig.add_in(rig.land(), "Cart", MIDDLE);
    rig.set_velocity(cart, [300.0, 0.0]).unwrap();
    rig.step();
    for tick in 1..12 {
        rig.step();
        let drawn = drawn_ago(&rig, me, cart, 0.0);
        assert!((drawn - 15.0 * f64::from(tick)).abs() < 0.05, "{drawn} at {tick}");
    }
}

#[test]
fn an_edit_with_one_bad_part_changes_nothing() {
    let (mut rig, _, mover) = watching(20, land(), MIDDLE);
    let (rock, values) = (rig.rock(MIDDLE), [("hp", 7.into())]);
    let good = Edit { point: Some([5.0; 3]), values: &values, ..Edit::default() };
    for (entity, bad) in [
        (mover, Edit { wide_radius: Some(Some(-1.0)), ..good }),
        (mover, Edit { velocity: Some([f64::NAN; 3]), ..good }),
        (mover, Edit { point: Some([-1.0; 3]), ..good }),
        (mover, Edit { values: &[("hp", 7.into()), ("gold", (-1).into())], ..good }),
        (rock, Edit { velocity: Some([1.0; 3]), ..good }),
    ] {
        assert!(rig.edit(entity, bad).is_err());
        assert_eq!((rig.position(entity).unwrap().1[0], rig.value(entity, "hp")), (1000.0, Some(Value::UInt(0))));
    }
}

#[test]
fn the_default_width_keeps_the_tolerance_or_start_fails_and_a_given_one_stands() {
    let realm = |side: f64| Realm::flat([-side / 2.0; 2], [side / 2.0; 2]).cell(4096.0);
    for (realm, bits) in [(realm(1e5), 24), (realm(1e7), 29), (realm(1e7).position_bits(24), 24)] {
        let (mut rig, me, mover) = watching(20, realm, MIDDLE);
        assert_eq!(rig[me].store().realm().unwrap().bits, bits);
        for tick in 0..60 {
            rig.walk(mover, [1000.0 + 0.07 * f64::from(tick), 1000.0 + (f64::from(tick) / 9.0).sin()]);
            rig.step();
            assert!(rig.error(me, mover) <= 0.05 || rig[me].store().realm().unwrap().quantum > 0.5);
        }
    }
    let error = Server::new(declared(20, "").realm("sky", realm(1e9))).unwrap_err().to_string();
    assert!(
        error.contains("too large to keep \"Mover\" within 0.05 m: make that `tolerance` at least 0.34"),
        "{error}"
    );
    assert!(Server::new(declared(20, "").realm("sky", realm(1e9).position_bits(32))).is_ok());
}
