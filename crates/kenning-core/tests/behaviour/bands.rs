//! Bands of any period, and by archetype.

use crate::harness::*;

/// The most ticks by which each entity's `hp` is ever behind, when that is the tick.
fn staleness<const N: usize>(rig: &mut Rig, me: Session, entities: [Entity; N]) -> [u64; N] {
    let mut stalest = [0; N];
    for _ in 0..100 {
        let tick = rig.last_tick() + 1;
        entities.into_iter().for_each(|entity| rig.write(entity, "hp", tick));
        rig.step();
        stalest = std::array::from_fn(|index| stalest[index].max(tick - rig[me].hp(entities[index])));
    }
    stalest
}

#[test]
fn a_band_may_have_any_period_up_to_a_second() {
    let (mut rig, me) = Rig::watching(schema(sphere(100.0).band(3, 0.2).band(7, 0.5).band(20, 0.8)));
    let rocks = [10.0, 30.0, 60.0, 90.0].map(|metres| rig.rock(east(metres)));
    assert_eq!(staleness(&mut rig, me, rocks), [0, 2, 6, 19]);
}

#[test]
fn an_archetype_with_its_own_bands_has_no_others() {
    for (every, expected) in [(1, [0, 0, 9, 9]), (2, [0, 1, 9, 9])] {
        let (mut rig, me) = Rig::watching(schema(sphere(100.0).band(10, 0.1).band_of_named("Mover", every, 0.6)));
        let entities = [rig.mover(east(40.0)), rig.mover(east(90.0)), rig.rock(east(40.0)), rig.rock(east(90.0))];
        assert_eq!(staleness(&mut rig, me, entities), expected);
    }
}

#[test]
fn what_a_fast_viewpoint_comes_near_is_fresh_however_slow_its_band_was() {
    let (mut rig, me) = Rig::watching(schema(sphere(100.0).band(20, 0.3)));
    let rock = rig.rock(east(95.0));
    for tick in 1..=38u32 {
        rig.put(me, east(2.5 * f64::from(tick)));
        rig.write(rock, "hp", tick);
        rig.step();
        assert!(95.0 - 2.5 * f64::from(tick) > 10.0 || rig[me].hp(rock) == tick.into());
    }
}

#[test]
fn a_far_mover_is_drawn_between_the_ticks_that_came() {
    let (mut rig, me) = Rig::watching(schema(sphere(100.0).band(5, 0.2)));
    let path = |tick: f64| east(50.0 + 3.0 * (tick / 8.0).sin());
    let mover = rig.mover(path(0.0));
    for tick in 1..=100 {
        rig.walk(mover, path(tick.into()));
        rig.step();
        let at = f64::from(tick) - 5.5;
        // The sag of a chord of five ticks, and the tolerance.
        assert!(at < 5.0 || (rig[me].entity(mover).drawn_position(at).unwrap()[0] - path(at)[0]).abs() < 0.2);
    }
}

#[test]
fn bands_that_cannot_be_are_refused_with_their_fix() {
    for (profile, problem) in [
        (sphere(50.0).band(21, 0.5), "from 1 to 20"),
        (sphere(50.0).band_of_named("Item", 2, 0.5), "add it to `of`"),
        (sphere(50.0).band_of_named("Rock", 4, 0.2).band_of_named("Rock", 2, 0.5), "make periods rise"),
        ((0..33).fold(sphere(50.0), |profile, _| profile.band(2, 0.5)), "at most 32"),
    ] {
        let error = Server::new(schema(profile)).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn no_band_delays_what_a_session_controls_or_the_family_that_it_rides_with() {
    let (mut rig, me) = Rig::watching(schema(sphere(100.0).band(10, 0.3)));
    let [ship, pet, stranger] = [50.0, -50.0, 60.0].map(|metres| rig.mover(east(metres)));
    let [avatar, mate] = [-50.0, -49.0].map(|x| rig.spawn_child_values("Mover", ship, [x, 0.0, 0.0], &[]).unwrap());
    rig.control_all(me, &[avatar, pet]).unwrap();
    assert_eq!(staleness(&mut rig, me, [avatar, ship, mate, pet, stranger]), [0, 0, 0, 0, 9]);
}
