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
        let drawn = rig[me].entity(mover).drawn_position(rig.last_tick() as f64 - 0.5).unwrap();
        assert!((drawn[0] - 1500.0).abs() < 0.3, "{drawn:?}");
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
