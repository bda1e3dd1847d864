//! Further centres of a session's Sphere.

use crate::harness::*;

#[test]
fn it_holds_the_union_once_and_never_resets() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let (rocks, land) = ([0.0, 45.0, 90.0, 500.0].map(|x| rig.rock(east(x))), rig.land());
    let [near, far] = [90.0, 500.0].map(|x| Viewpoint::at(land, east(x)));
    for (viewpoints, held, traffic) in [
        (&[][..], [true, true, false, false], (2, 0)),
        (&[near], [true, true, true, false], (3, 0)),
        (&[near, far, near], [true; 4], (4, 0)),
        (&[far], [true, true, false, true], (4, 1)),
        (&[], [true, true, false, false], (4, 2)),
    ] {
        rig.set_viewpoints(me, viewpoints).unwrap();
        rig.step();
        assert_eq!((rig[me].holds_each(rocks), rig[me].traffic()), (held, traffic));
        assert!(rig[me].resets() == 1 && rig[me].store().complete());
        assert_eq!(rig.why(me, rocks[3]).unwrap() == Why::Viewpoint, held[3]);
    }
}

#[test]
fn a_mover_stays_right_as_it_passes_through_them_all() {
    for profile in [sphere(50.0), sphere(50.0).band(4, 0.5), sphere(50.0).every(2)] {
        let (mut rig, me) = Rig::watching(schema(profile));
        let (mover, land) = (rig.mover(MIDDLE), rig.land());
        rig.set_viewpoints(me, &[80.0, 160.0].map(|x| Viewpoint::at(land, east(x)))).unwrap();
        for step in 1..=50 {
            for _ in 0..4 {
                let tick = rig.last_tick() as f64;
                rig.walk(mover, [MIDDLE[0] + tick, MIDDLE[1] + tick % 3.0]);
                rig.write(mover, "hp", step);
                rig.step();
            }
            assert!(rig.error(me, mover) <= 0.05 && rig[me].hp(mover) == step as u64, "{step}");
        }
        assert_eq!(rig[me].traffic(), (1, 0));
    }
}

#[test]
fn one_that_follows_sees_and_hears_for_as_long_as_its_entity_is_in_the_realm() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)).realm("cave", land()));
    let (drone, rock, land, cave) =
        (rig.mover(east(300.0)), rig.rock(east(520.0)), rig.land(), rig.realm("cave").unwrap());
    rig.set_viewpoints(me, &[Viewpoint::Follow(drone)]).unwrap();
    let steps: [&dyn Fn(&mut Rig); 5] = [
        &|_| {},
        &|rig| rig.teleport(drone, east(500.0)).unwrap(),
        &|rig| rig.move_to_realm(drone, cave, east(500.0)).unwrap(),
        &|rig| rig.move_to_realm(drone, land, east(500.0)).unwrap(),
        &|rig| rig.despawn(drone).unwrap(),
    ];
    for (index, step) in (0..).zip(steps) {
        step(&mut rig);
        rig.step();
        rig.tell(Route::near(land, east(520.0)), "Chat", index);
        rig.tell(Route::Holders(rock), "Chat", 10 + index);
        rig.step();
        assert_eq!(rig[me].holds(rock), index % 2 == 1);
    }
    assert_eq!((rig[me].heard(), rig[me].resets()), (vec![1, 11, 3, 13], 1));
}

#[test]
fn a_new_one_fills_within_the_budget_while_the_others_stay() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)).enter_budget(10));
    let ([gone, kept, new], land) = ([200.0, 400.0, 600.0], rig.land());
    let stays = rig.rock(east(kept));
    (0..25).for_each(|_| _ = rig.rock(east(new)));
    rig.set_viewpoints(me, &[gone, kept].map(|x| Viewpoint::at(land, east(x)))).unwrap();
    rig.step();
    rig.set_viewpoints(me, &[kept, new].map(|x| Viewpoint::at(land, east(x)))).unwrap();
    for count in [11, 21, 26] {
        rig.step();
        assert_eq!(
            (rig[me].store().len(), rig[me].store().complete(), rig[me].holds(stays)),
            (count, count == 26, true)
        );
    }
}

#[test]
fn a_list_that_cannot_work_is_refused() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)).profile("all", world()));
    let (item, land, everywhere) = (rig.item(1), rig.land(), rig.join("all"));
    let here = Viewpoint::at(land, MIDDLE);
    assert!(matches!(rig.set_viewpoints(me, &[here; 9]), Err(SessionError::TooMany { limit: 8, .. })));
    assert!(matches!(rig.set_viewpoints(me, &[Viewpoint::Follow(item)]), Err(SessionError::Positionless(_))));
    assert!(matches!(rig.set_viewpoints(me, &[Viewpoint::at(land, [f64::NAN; 2])]), Err(SessionError::NotFinite)));
    assert!(matches!(rig.set_viewpoints(everywhere, &[here]), Err(SessionError::NoSphere)));
}
