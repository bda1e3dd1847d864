//! Events: their routes, and what a slow client makes of them.

use crate::harness::*;

#[test]
fn each_route_reaches_its_sessions_and_no_others() {
    let (mut rig, near) = Rig::watching(schema(sphere(50.0)));
    let (far, pinning) = (rig.join_at([1.0; 2]), rig.join_at([1.0; 2]));
    let (planet, house) = (rig.land(), rig.add_realm("house", land().parent("land")).unwrap());
    let cellar = rig.add_realm("cellar", land().parent("house")).unwrap();
    let (below, nowhere, hero) = (rig.join("p"), rig.join("p"), rig.mover(MIDDLE));
    rig.place(below, cellar, MIDDLE).unwrap();
    rig.control(far, hero).unwrap();
    rig.set_pins(pinning, &[hero]).unwrap();
    let routes = [
        Route::near(planet, east(45.0)),
        Route::near(planet, east(55.0)),
        Route::Holders(hero),
        Route::Controller(hero),
        Route::Session(nowhere),
        Route::Realm(planet),
        Route::Subtree(planet),
        Route::Subtree(house),
        Route::Everyone,
    ];
    (0..).zip(routes).for_each(|(n, route)| rig.tell(route, "Spark", n));
    rig.run(2);
    let heard = [near, far, pinning, below, nowhere].map(|session| rig[session].heard());
    assert_eq!(heard, [vec![0, 2, 5, 6, 8], vec![3, 5, 6, 8], vec![2, 5, 6, 8], vec![6, 7, 8], vec![4, 8]]);
}

#[test]
fn holders_by_any_reason_hear_an_entity_and_its_last_words() {
    for every in [1, 4] {
        let shared = Group::shared(1).member_named("Rock", "key").member_named("Item", "key");
        let profile = sphere(50.0).group("all").every(every);
        let (mut rig, me) = Rig::watching(schema(profile).group("all", shared).max_groups_per_session(1));
        let held = [rig.rock(MIDDLE), rig.member(1, [1.0; 2]), rig.item(1), rig.rock([1.0; 2])];
        let stranger = rig.item(2);
        rig.set_wide_radius(held[3], 5000.0).unwrap();
        rig.run(8);
        for is_dying in [false, true] {
            for (n, entity) in (0..).zip(held.into_iter().chain([stranger])) {
                rig.tell(Route::Holders(entity), "Chat", n);
                if is_dying {
                    rig.despawn(entity).unwrap();
                }
            }
            rig.run(4);
        }
        assert_eq!(rig[me].heard(), [0, 1, 2, 3, 0, 1, 2, 3]);
    }
}

#[test]
fn a_skipped_client_is_told_how_many_it_lost_and_gets_the_reliable_ones_in_order() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let link = rig[me].link.unwrap();
    for tick in 0..60 {
        rig.set_congested(link, (5..55).contains(&tick));
        rig.tell(Route::Everyone, "Chat", tick);
        rig.tell(Route::Everyone, "Spark", 100 + tick);
        rig.step();
    }
    let (reliable, sparks): (Vec<u64>, Vec<u64>) = rig[me].heard().into_iter().partition(|&n| n < 100);
    assert_eq!((reliable, sparks.len(), rig[me].events_lost()), ((0..60).collect(), 10, 50));
    assert_eq!(rig.session_counters(me).unwrap().events_lost, 50);
}

#[test]
fn a_client_owed_too_many_reliable_events_is_closed() {
    let (mut rig, me) = Rig::watching(schema(world()).limits(|limits| limits.owed_bytes = 4096));
    rig.step();
    rig[me].is_frozen = true;
    for _ in 0..6 {
        rig.emit_values(Route::Everyone, "Chat", &[("text", vec![0u8; 1000].into())]).unwrap();
        rig.step();
    }
    rig[me].is_frozen = false;
    rig.step();
    assert_eq!((rig[me].heard().len(), rig[me].close_reason()), (4, Some(CloseReason::Overflow)));
}

#[test]
fn best_effort_events_give_way_to_a_reliable_one() {
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.owed_bytes = 4096));
    for event in ["Spark", "Spark", "Spark", "Spark", "Chat"] {
        rig.emit_values(
            Route::Everyone,
            event,
            &[("n", (event.len() as u32).into()), ("text", vec![0u8; 1000].into())],
        )
        .unwrap();
    }
    rig.step();
    assert_eq!((rig[me].heard(), rig[me].events_lost(), rig[me].close_reason()), (vec![4], 4, None));
    assert_eq!(rig.counters().totals.events_lost, 4);
}

#[test]
fn a_bad_event_is_an_error_and_leaves_the_others_whole() {
    let (mut rig, me) = Rig::watching(schema(world()).limits(|limits| limits.event_bytes_per_tick = 1024));
    let (gone, land) = (rig.rock(MIDDLE), rig.land());
    rig.despawn(gone).unwrap();
    rig.tell(Route::Everyone, "Chat", 1);
    let mut emit = |route, event, field, value: Value| rig.emit_values(route, event, &[(field, value)]).unwrap_err();
    assert!(matches!(emit(Route::Everyone, "Boom", "n", 1.into()), EmitError::UnknownEvent(_)));
    assert!(matches!(emit(Route::Everyone, "Chat", "m", 1.into()), EmitError::UnknownField { .. }));
    assert!(matches!(emit(Route::Everyone, "Chat", "n", (-1).into()), EmitError::Value { .. }));
    assert_eq!(emit(Route::Everyone, "Chat", "text", vec![0u8; 1024].into()), EmitError::Full(1024));
    assert_eq!(emit(Route::Holders(gone), "Chat", "n", 1.into()), SessionError::Stale(gone).into());
    assert_eq!(emit(Route::near(land, [f64::NAN; 2]), "Chat", "n", 1.into()), SessionError::NotFinite.into());
    rig.tell(Route::Everyone, "Chat", 2);
    rig.step();
    assert_eq!(rig[me].heard(), [1, 2]);
}
