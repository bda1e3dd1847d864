//! Worlds and Spheres: centres, radii, filling, bands and cadence.

use crate::harness::*;

#[test]
fn a_world_fills_within_the_budget_with_what_it_observes() {
    let mut rig = Rig::new(schema(Profile::world().of_named("Rock")));
    let mover = rig.mover(MIDDLE);
    (0..1200).for_each(|index| _ = rig.rock([index.into(), 2048.0]));
    let me = rig.join("p");
    rig.run(9);
    let frames: Vec<_> = rig[me].frames.iter().map(|frame| (frame.reset, frame.entered, frame.complete)).collect();
    assert_eq!(frames, [(true, 500, false), (false, 500, false), (false, 200, true)]);
    assert!(!rig[me].holds(mover));
}

#[test]
fn a_sphere_is_empty_until_it_has_a_centre_and_a_session_until_it_has_a_profile() {
    let mut rig = Rig::new(schema(sphere(50.0)));
    let rock = rig.rock([0.0, 0.0]);
    let (me, bare) = (rig.join("p"), rig.join_with(Player::default(), Admission::new()));
    rig.put(bare, [0.0, 0.0]);
    rig.run(2);
    assert!(!rig[me].holds(rock) && !rig[me].store().complete() && !rig[bare].holds(rock));
    rig.put(me, [0.0, 0.0]);
    rig.set_profile(bare, "p").unwrap();
    rig.step();
    assert!(rig[me].holds(rock) && rig[me].store().complete() && rig[bare].holds(rock));
    rig.clear_profile(bare).unwrap();
    rig.step();
    assert!(rig[bare].store().is_empty());
}

#[test]
fn every_kind_of_centre_is_where_it_is_after_the_ticks_writes() {
    let profiles = schema(sphere(50.0)).profile("fixed", sphere(50.0).at("land", east(20.0)));
    let (mut rig, placed) = Rig::watching(profiles.profile("own", sphere(50.0).around_controlled()));
    let (fixed, bound, owner) = (rig.join("fixed"), rig.join("p"), rig.join("own"));
    let (hero, ahead, behind) = (rig.mover(MIDDLE), rig.rock(east(65.0)), rig.rock(east(-35.0)));
    rig.follow(bound, hero).unwrap();
    rig.control(owner, hero).unwrap();
    rig.step();
    assert_eq!([placed, bound, owner].map(|it| rig[it].holds_each([ahead, behind])), [[false, true]; 3]);
    rig.walk(hero, east(20.0));
    rig.put(placed, east(20.0));
    rig.step();
    assert_eq!([placed, fixed, bound, owner].map(|it| rig[it].holds_each([ahead, behind])), [[true, false]; 4]);
}

#[test]
fn a_still_session_among_still_entities_is_sent_only_pings() {
    let (mut rig, me) = Rig::watching(schema(sphere(96.0)));
    (0..400).for_each(|index| _ = rig.rock(east(f64::from(index) / 4.0)));
    rig.step();
    let before = rig[me].received.len();
    for tick in 0..100 {
        rig.put(me, east(f64::from(tick % 2) * 1.9));
        rig.step();
    }
    let tick_of = |message| if let ServerMessage::Ping { tick, .. } = message { Some(tick) } else { None };
    assert!(messages(&rig[me].received[before..]).into_iter().map(tick_of).eq([20, 40, 60, 80, 100].map(Some)));
}

#[test]
fn the_two_radii_hold_by_true_distance_as_both_ends_wander() {
    let profile = sphere(192.0).leave(208.0);
    let (mut rig, me) = Rig::watching(declared(20, "").realm("land", land().cell(64.0)).profile("p", profile));
    let mut random = fastrand::Rng::with_seed(3);
    let mut movers: Vec<_> =
        (0..200).map(|index| east(180.0 + f64::from(index) / 5.0)).map(|at| (rig.mover(at), at)).collect();
    let mut centre = MIDDLE;
    for _ in 0..200 {
        let mut wander = |at: &mut [f64; 2]| at.iter_mut().for_each(|x| *x += 2.0 * random.f64() - 1.0);
        wander(&mut centre);
        movers.iter_mut().for_each(|(_, at)| wander(at));
        rig.put(me, centre);
        rig.set_positions(movers.iter().copied()).unwrap();
        rig.step();
        for &(mover, [x, y]) in &movers {
            let apart = (x - centre[0]).hypot(y - centre[1]);
            assert!(if rig[me].holds(mover) { apart <= 208.0 } else { apart > 192.0 }, "{apart}");
        }
    }
}

#[test]
fn pacing_by_less_than_the_slack_never_flaps() {
    let profile = sphere(192.0).leave(208.0);
    let (mut rig, me) = Rig::watching(declared(20, "").realm("land", land().cell(64.0)).profile("p", profile));
    let pacers: Vec<_> =
        (0..160).map(|index| 190.0 + f64::from(index) / 8.0).map(|x| (rig.mover(east(x)), x)).collect();
    for tick in 0..100 {
        let phase = f64::from((tick % 12 - 6_i32).abs()) / 6.0;
        rig.set_positions(pacers.iter().map(|&(mover, x)| (mover, east(x + 3.9 * phase)))).unwrap();
        rig.put(me, east(-3.9 * phase));
        rig.step();
    }
    assert!(rig[me].frames[0].entered > 0);
    assert_eq!(rig[me].traffic(), (rig[me].frames[0].entered, 0));
}

#[test]
fn a_fill_goes_outwards_within_the_budget_even_through_a_crowded_cell() {
    let (mut rig, me) = Rig::watching(schema(sphere(96.0)).enter_budget(100));
    let far: Vec<_> = (0..100).map(|_| rig.rock(east(90.0))).collect();
    (0..250).for_each(|_| _ = rig.rock(MIDDLE));
    rig.run(2);
    assert!(!far.iter().any(|&rock| rig[me].holds(rock)));
    rig.run(3);
    let frames: Vec<_> = rig[me].frames.iter().map(|frame| (frame.entered, frame.complete)).collect();
    assert_eq!(frames, [(100, false), (100, false), (100, false), (50, true)]);
}

#[test]
fn spawns_in_delivered_ground_go_first_and_only_they_exceed_the_budget() {
    let (mut rig, me) = Rig::watching(schema(sphere(96.0)).enter_budget(10));
    (0..50).for_each(|_| _ = rig.rock(east(90.0)));
    rig.step();
    for (spawned, entered) in [(4, 10), (25, 25)] {
        let rocks: Vec<_> = (0..spawned).map(|_| rig.rock(MIDDLE)).collect();
        rig.step();
        assert!(rocks.iter().all(|&rock| rig[me].holds(rock)));
        assert_eq!(rig[me].last_frame().entered, entered);
    }
}

#[test]
fn a_jump_past_a_cell_side_resets_and_the_reset_has_the_first_budget() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)).enter_budget(10));
    (0..15).for_each(|_| _ = rig.rock(east(100.0)));
    rig.step();
    rig.put(me, east(31.0));
    rig.step();
    assert_eq!(rig[me].resets(), 1);
    rig.put(me, east(64.0));
    rig.step();
    let frame = rig[me].last_frame();
    assert_eq!((frame.reset, frame.entered, frame.complete), (true, 10, false));
}

#[test]
fn the_radius_changes_with_no_reset_keeps_its_margin_and_drops_completeness_while_it_fills() {
    let (mut rig, me) = Rig::watching(schema(sphere(40.0).leave(50.0).max_radius(120.0)).enter_budget(10));
    (0..25).for_each(|_| _ = rig.rock(east(99.0)));
    let beyond = rig.rock(east(111.0));
    rig.step();
    rig.set_radius(me, 100.0).unwrap();
    rig.run(4);
    let frames: Vec<_> = rig[me].frames.iter().map(|frame| (frame.entered, frame.complete)).collect();
    assert_eq!(frames, [(0, true), (10, false), (10, false), (5, true)]);
    let view = rig[me].store().view();
    assert_eq!((view.radius, view.leave_radius, rig[me].holds(beyond)), (100.0, 110.0, false));
    for bad in [121.0, 0.0, f64::NAN] {
        assert!(matches!(rig.set_radius(me, bad), Err(SessionError::Radius { max: 120.0, .. })));
    }
    rig.set_radius(me, 20.0).unwrap();
    rig.step();
    assert_eq!((rig[me].last_frame().left, rig[me].resets()), (25, 1));
}

#[test]
fn completeness_can_be_withdrawn_and_restored_with_no_reset() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let rock = rig.rock(MIDDLE);
    for is_withheld in [false, true, false] {
        rig.withhold_view(me, is_withheld).unwrap();
        rig.step();
        assert_eq!((rig[me].store().complete(), rig[me].holds(rock), rig[me].resets()), (!is_withheld, true, 1));
    }
}

fn banded() -> (Rig, Session) {
    Rig::watching(schema(sphere(100.0).band(2, 0.5).band(4, 0.75)))
}

#[test]
fn bands_thin_far_updates_but_not_enters_or_leaves() {
    let (mut rig, me) = banded();
    let rocks = [10.0, 60.0, 90.0].map(|x| rig.rock(east(x)));
    rig.run(4);
    let (mut fresh, mut visitor) = ([0; 3], rig.rock(east(95.0)));
    for hp in 1..=40 {
        rocks.iter().for_each(|&rock| rig.write(rock, "hp", hp));
        let last = std::mem::replace(&mut visitor, rig.rock(east(95.0)));
        rig.despawn(last).unwrap();
        rig.step();
        assert_eq!(rig[me].holds_each([last, visitor]), [false, true]);
        (0..3).for_each(|ring| fresh[ring] += u32::from(rig[me].hp(rocks[ring]) == hp));
    }
    assert_eq!(fresh, [40, 20, 10]);
}

#[test]
fn a_deferred_change_survives_a_change_of_band() {
    for (phase, from, to) in (0..4).flat_map(|phase| [(phase, 90.0, 10.0), (phase, 90.0, 60.0), (phase, 60.0, 90.0)]) {
        let (mut rig, me) = banded();
        let mover = rig.mover(east(from));
        rig.run(4 + phase);
        rig.write(mover, "hp", 7);
        rig.step();
        rig.walk(mover, east(to));
        rig.run(4);
        assert!(rig[me].hp(mover) == 7 && rig.error(me, mover) <= 0.05);
    }
}

#[test]
fn a_cadence_sends_the_union_of_the_ticks_between() {
    for every in [2, 4] {
        let (mut rig, me) = Rig::watching(schema(sphere(50.0).every(every)));
        let rocks = [(); 4].map(|()| rig.rock(MIDDLE));
        rig.run(4);
        let brief = rig.rock(MIDDLE);
        for rock in rocks {
            rig.write(rock, "hp", 5);
            rig.step();
            _ = rig.despawn(brief);
        }
        assert_eq!((rocks.map(|rock| rig[me].hp(rock)), rig[me].traffic()), ([5; 4], (4, 0)));
        assert!(rig[me].frames[1..].iter().all(|frame| frame.updated == every as usize));
    }
}

#[test]
fn a_realm_one_cell_tall_is_planar_and_a_taller_one_is_not() {
    for (height, is_held) in [(64.0, true), (65.0, false)] {
        let realm = Realm::volume([0.0; 3], [2048.0, 2048.0, height]);
        let (mut rig, me) = Rig::watching(declared(20, "").realm("land", realm).profile("p", sphere(50.0)));
        let (low, place) = (rig.rock(east(45.0)), Some((rig.land(), [1000.0, 1000.0, 60.0])));
        let high = rig.spawn_values("Rock", place, &[]).unwrap();
        rig.step();
        assert_eq!(rig[me].holds_each([low, high]), [true, is_held]);
    }
}

#[test]
fn an_archetype_takes_the_smallest_slack_that_its_observers_need() {
    // Alone, the wider Sphere would let movers trail by 3 m, and the other's radius by 1 m.
    let (mut rig, me) = Rig::watching(schema(sphere(48.0).leave(48.4)).profile("wider", sphere(144.0)));
    let mover = rig.mover(east(47.95));
    for _ in 0..3 {
        for (x, is_held) in [(47.95, true), (48.45, false)] {
            rig.walk(mover, east(x));
            rig.step();
            assert_eq!(rig[me].holds(mover), is_held);
        }
    }
}
