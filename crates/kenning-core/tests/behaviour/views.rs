//! Footprints, aggregates, visibility masks, wide entities and pins.

use crate::harness::*;

fn camera(profile: Profile) -> (Rig, Session) {
    let (mut rig, me) = Rig::watching(schema(of_all(profile)));
    rig.step();
    (rig, me)
}

fn look(rig: &mut Rig, session: Session, vertices: &[[f64; 2]]) {
    rig[session].client.set_footprint(vertices).unwrap();
    rig.run(6);
}

#[test]
fn a_footprint_shows_its_convex_hull_and_a_new_one_never_resets() {
    let (mut rig, me) = camera(Profile::client_region(200.0));
    let rocks = [[150.0, 140.0], [190.0, 190.0], [1500.0, 1500.0]].map(|at| rig.rock(at));
    look(&mut rig, me, &[[100.0, 100.0], [200.0, 100.0], [110.0, 110.0], [100.0, 200.0]]);
    assert_eq!(rig[me].holds_each(rocks), [true, false, false]);
    look(&mut rig, me, &square([1500.0; 2], 20.0));
    assert_eq!((rig[me].holds_each(rocks), rig[me].resets()), ([false, false, true], 1));
}

#[test]
fn a_footprint_too_large_shrinks_about_its_centroid() {
    let (mut rig, me) = camera(Profile::client_region(200.0));
    let rocks = [[1099.0, 1049.0], [1101.0, 1000.0], [1000.0, 1051.0], [901.0, 951.0]].map(|at| rig.rock(at));
    look(&mut rig, me, &[[200.0, 600.0], [1800.0, 600.0], [1800.0, 1400.0], [200.0, 1400.0]]);
    assert_eq!(rig[me].holds_each(rocks), [true, false, false, true]);
}

#[test]
fn a_degenerate_footprint_is_refused_and_counted_and_the_last_one_stays() {
    let (mut rig, me) = camera(Profile::client_region(200.0));
    let rock = rig.rock(MIDDLE);
    look(&mut rig, me, &square(MIDDLE, 20.0));
    look(&mut rig, me, &[[0.0, 0.0], [5.0, 5.0], [9.0, 9.0]]);
    look(&mut rig, me, &[[3.0, 3.0]; 4]);
    assert_eq!((rig[me].footprint_refusals(), rig[me].holds(rock)), (vec![Refusal::Degenerate; 2], true));
    assert_eq!((rig.session_counters(me).unwrap().refusals, rig.counters().totals.refusals), (2, 2));

    let (mut rig, me) = camera(Profile::world());
    look(&mut rig, me, &square(MIDDLE, 20.0));
    assert_eq!(rig[me].footprint_refusals(), [Refusal::Invalid]);
}

#[test]
fn a_volumetric_footprint_needs_a_volume() {
    let realm = Realm::volume([0.0; 3], [2048.0; 3]);
    let profile = of_all(Profile::client_region(200.0));
    let (mut rig, me) = Rig::watching(declared(20, "").realm("space", realm).profile("p", profile));
    let space = rig.land();
    let rocks = [10.0, 90.0].map(|z| rig.spawn_values("Rock", Some((space, [10.0, 10.0, z])), &[]).unwrap());
    rig.step();
    look(&mut rig, me, &square([50.0; 2], 50.0));
    assert_eq!(rig[me].footprint_refusals(), [Refusal::Degenerate]);
    rig[me].client.set_footprint(&[[0.0; 3], [99.0, 0.0, 0.0], [0.0, 99.0, 0.0], [0.0, 0.0, 99.0]]).unwrap();
    rig.run(6);
    assert_eq!(rig[me].holds_each(rocks), [true, false]);
}

#[test]
fn footprints_take_effect_five_times_a_second_and_the_latest_wins() {
    let (mut rig, me) = camera(Profile::client_region(200.0));
    let rocks: Vec<_> = (0..40).map(|index| rig.rock(east(20.0 * f64::from(index)))).collect();
    let link = rig[me].link.unwrap();
    for index in 0..40 {
        let vertices = square(east(20.0 * f64::from(index)), 5.0).map(|[x, y]| [x, y, 0.0]).into();
        rig.forge(link, &ClientMessage::Footprint { applied: Applied::default(), axes: 2, vertices });
        rig.step();
    }
    rig.run(4);
    assert!((10..=13).contains(&rig[me].traffic().0) && rig[me].holds(rocks[39]));
}

#[test]
fn a_near_budget_drops_outer_cells_with_a_deadband_and_keeps_the_middle() {
    let (mut rig, me) = camera(Profile::client_region(400.0).near_budget(20));
    let mut middle: Vec<_> = (0..10).map(|_| rig.rock(MIDDLE)).collect();
    let outer: Vec<_> = (0..10).map(|_| rig.rock(east(150.0))).collect();
    look(&mut rig, me, &square(MIDDLE, 200.0));
    assert_eq!(rig[me].store().len(), 20);
    for _ in 0..3 {
        let extra = rig.rock(MIDDLE);
        rig.run(6);
        rig.despawn(extra).unwrap();
        rig.run(6);
        assert!(!rig[me].holds(outer[0]));
    }
    assert_eq!(rig.why(me, outer[0]), Ok(Why::BeyondNearBudget));
    middle.drain(..5).for_each(|rock| rig.despawn(rock).unwrap());
    rig.run(6);
    assert!(rig[me].holds(outer[0]));
    (0..50).for_each(|_| _ = rig.rock(MIDDLE));
    rig.run(6);
    assert_eq!(rig[me].store().len(), 55);
}

fn tiles(player: &Player) -> Vec<([u32; 2], &str, u32)> {
    let store = player.store();
    let name = |archetype: usize| store.table(archetype).unwrap().name();
    store.aggregate().tiles().map(|it| ([it.tile[0], it.tile[1]], name(it.archetype), it.count)).collect()
}

fn counting() -> Aggregate {
    Aggregate::new(100.0, 2.0).of_named("Mover").of_named("Rock")
}

#[test]
fn an_aggregate_counts_by_tile_at_its_rate_and_clears_a_tile_that_empties() {
    let (mut rig, me) = Rig::watching(schema(sphere(10.0).aggregate(counting())));
    let mover = rig.mover([150.0, 50.0]);
    (0..2).for_each(|_| _ = rig.rock([150.0, 50.0]));
    rig.step();
    assert_eq!(tiles(&rig[me]), [([1, 0], "Mover", 1), ([1, 0], "Rock", 2)]);
    for tick in 1..=40 {
        rig.walk(mover, [50.0, 50.0 + 50.0 * f64::from(tick.min(38))]);
        rig.step();
    }
    assert_eq!(tiles(&rig[me]), [([0, 19], "Mover", 1), ([1, 0], "Rock", 2)]);
    assert_eq!((rig[me].frames.len(), rig[me].traffic()), (5, (0, 0)));
}

#[test]
fn an_aggregate_with_a_radius_follows_the_viewpoint() {
    let (mut rig, me) = Rig::watching(schema(sphere(10.0).aggregate(counting().within(150.0))));
    [-150.0, 250.0].into_iter().for_each(|x| _ = rig.rock(east(x)));
    rig.step();
    assert_eq!(tiles(&rig[me]), [([8, 10], "Rock", 1)]);
    for tick in 1..=10 {
        rig.put(me, east(10.0 * f64::from(tick)));
        rig.step();
    }
    assert_eq!(tiles(&rig[me]), [([12, 10], "Rock", 1)]);
}

#[test]
fn nothing_that_a_hidden_entity_does_sends_an_outsider_a_byte() {
    let received = |has_spies: bool, mask: u32| {
        let shared = Group::shared(1).member_named("Rock", "key").member_named("Secret", "key");
        let profile = sphere(50.0).aggregate(counting()).group("all");
        let (mut rig, me) = Rig::watching(schema(profile).group("all", shared).max_groups_per_session(1));
        rig.set_mask(me, mask).unwrap();
        rig.run(3);
        let secret = |rig: &mut Rig| rig.spawn_values("Secret", None, &[("key", 1u32.into())]).unwrap();
        let spies = if has_spies { vec![rig.mover(MIDDLE), rig.member(1, [5.0; 2]), secret(&mut rig)] } else { vec![] };
        spies.iter().for_each(|&spy| rig.write(spy, "mask", 2));
        if has_spies {
            rig.set_pins(me, &spies[..2]).unwrap();
            rig.set_wide_radius(spies[1], 5000.0).unwrap();
        }
        for tick in 0..30 {
            for &spy in &spies {
                rig.write(spy, "hp", tick);
                _ = rig.set_position(spy, east(tick.into()));
                rig.tell(Route::Holders(spy), "Chat", tick);
            }
            rig.step();
        }
        spies.iter().for_each(|&spy| rig.despawn(spy).unwrap());
        rig.run(30);
        std::mem::take(&mut rig[me].received)
    };
    assert_eq!(received(true, 1), received(false, 1));
    assert_ne!(received(true, 2), received(false, 2));
}

#[test]
fn an_entity_hidden_and_shown_in_one_tick_is_not_orphaned() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let rock = rig.rock(MIDDLE);
    rig.step();
    rig.write(rock, "mask", 1);
    rig.write(rock, "hp", 4);
    rig.write(rock, "mask", 0);
    rig.step();
    assert_eq!((rig[me].hp(rock), rig[me].traffic()), (4, (1, 0)));
    rig.despawn(rock).unwrap();
    rig.step();
    assert_eq!(rig[me].traffic(), (1, 1));
}

#[test]
fn a_client_never_hears_of_the_death_of_what_it_never_saw() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let (far, hidden) = (rig.mover(east(90.0)), rig.mover(MIDDLE));
    rig.write(hidden, "mask", 1);
    rig.step();
    let brief = rig.mover(MIDDLE);
    rig.walk(far, MIDDLE);
    rig.write(hidden, "mask", 0);
    for entity in [far, hidden, brief] {
        rig.despawn(entity).unwrap();
    }
    rig.run(2);
    assert_eq!(rig[me].frames.len(), 1);
}

#[test]
fn a_boss_is_held_from_its_own_radius_with_hysteresis() {
    for profile in [Profile::sphere(50.0), Profile::client_region(50.0)] {
        let (mut rig, me) = camera(profile.clone());
        let boss = rig.mover(east(400.0));
        rig.set_wide_radius(boss, 300.0).unwrap();
        look(&mut rig, me, &square(MIDDLE, 10.0));
        for (x, is_held) in [(305.0, false), (295.0, true), (305.0, true), (340.0, false), (200.0, true)] {
            rig.walk(boss, east(x));
            rig.run(5);
            assert_eq!(rig[me].holds(boss), is_held, "{x}");
        }
        rig.write(boss, "hp", 9);
        rig.step();
        assert_eq!(rig[me].hp(boss), 9);
        rig.set_wide_radius(boss, None).unwrap();
        rig.run(5);
        assert!(!rig[me].holds(boss));
    }
}

#[test]
fn a_pin_is_held_anywhere_in_the_realm_and_both_lists_are_capped() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)).limits(|it| (it.pins, it.wide_entities) = (1, 1)));
    let (friend, other, cave) = (rig.mover([1.0; 2]), rig.mover([1.0; 2]), rig.add_realm("cave", land()).unwrap());
    rig.set_pins(me, &[friend]).unwrap();
    assert!(matches!(rig.set_pins(me, &[other, friend]), Err(SessionError::TooMany { limit: 1, .. })));
    rig.set_wide_radius(other, 1.0).unwrap();
    assert!(matches!(rig.set_wide_radius(friend, 1.0), Err(WriteError::Full { limit: 1, .. })));
    for (realm, x) in [(rig.land(), 2.0), (rig.land(), 3.0), (cave, 3.0), (rig.land(), 2000.0)] {
        rig.move_to_realm(friend, realm, [x, 1.0]).unwrap();
        rig.step();
        assert!(if realm == cave { rig[me].store().is_empty() } else { rig.error(me, friend) <= 0.05 });
    }
}

#[test]
fn wide_entities_are_matched_four_times_a_second_and_only_if_their_archetype_is_observed() {
    let (mut rig, me) = Rig::watching(schema(Profile::sphere(50.0).of_named("Mover")));
    let (boss, tower) = (rig.mover(east(400.0)), rig.rock(east(400.0)));
    rig.set_wide_radius(tower, 900.0).unwrap();
    for tick in 0..40 {
        rig.set_wide_radius(boss, if tick % 2 == 0 { 900.0 } else { 100.0 }).unwrap();
        rig.step();
        assert!(!rig[me].holds(tower));
    }
    assert_eq!(rig[me].traffic(), (4, 4));
}

#[test]
fn a_near_budget_counts_only_what_the_session_can_see() {
    let (mut rig, me) = Rig::started(schema(Profile::client_region(400.0).near_budget(20).of_named("Rock")));
    for _ in 0..30 {
        let (hidden, _unobserved) = (rig.rock(MIDDLE), rig.mover(MIDDLE));
        rig.write(hidden, "mask", 1);
    }
    let outer = rig.rock(east(150.0));
    look(&mut rig, me, &square(MIDDLE, 200.0));
    assert!(rig[me].holds(outer));
    rig.set_mask(me, 1).unwrap();
    rig.run(6);
    assert_eq!((rig[me].holds(outer), rig[me].store().len()), (false, 30));
}

#[test]
fn an_aggregate_in_a_volume_has_tiles_on_three_axes() {
    let schema = declared(20, "").realm("space", Realm::volume([0.0; 3], [2048.0; 3]));
    let (mut rig, me) = Rig::watching(schema.profile("p", sphere(10.0).aggregate(counting())));
    let space = rig.land();
    for z in [50.0, 250.0, 299.0] {
        rig.spawn_values("Rock", Some((space, [150.0, 50.0, z])), &[]).unwrap();
    }
    rig.step();
    let tiles = rig[me].store().aggregate().tiles().map(|it| (it.tile, it.count));
    assert_eq!(tiles.collect::<Vec<_>>(), [([1, 0, 0], 1), ([1, 0, 2], 2)]);
}

#[test]
fn a_footprint_shrinks_about_the_centroid_of_its_hull() {
    let (mut rig, me) = camera(Profile::client_region(300.0));
    let rocks = [[902.0, 902.0], [898.0, 902.0], [1190.0, 905.0], [1000.0, 898.0]].map(|at| rig.rock(at));
    look(&mut rig, me, &[[700.0, 700.0], [1150.0, 700.0], [1600.0, 700.0], [700.0, 1600.0]]);
    assert_eq!(rig[me].holds_each(rocks), [true, false, true, false]);
}

#[test]
fn the_server_takes_a_footprint_of_16_vertices_and_refuses_one_of_17() {
    for (count, refusals) in [(16, 0), (17, 1)] {
        let (mut rig, me) = camera(Profile::client_region(200.0));
        let (link, rock) = (rig[me].link.unwrap(), rig.rock([1000.0; 2]));
        let vertices = (0..count).map(f64::from).map(|a| [1000.0 + 50.0 * a.cos(), 1000.0 + 50.0 * a.sin(), 0.0]);
        let applied = Applied { epoch: 1, tick: rig[me].store().tick() };
        rig.forge(link, &ClientMessage::Footprint { applied, axes: 2, vertices: vertices.collect() });
        rig.run(3);
        assert_eq!((rig.counters().totals.refusals, rig[me].holds(rock)), (refusals, refusals == 0));
    }
}
