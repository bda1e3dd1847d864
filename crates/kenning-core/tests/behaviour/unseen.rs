//! What a session may not see costs it no byte: it is sent the very same whether that is busy or still.

use crate::harness::*;

const TICKS: u32 = 40;

/// Those that the session holds, and one that it may not.
struct Cast {
    me: Session,
    friends: [Entity; 3],
    secret: Entity,
}

/// Plays a scene twice on each kind of profile and link. A witness must be sent more when it is busy, and `me` the same.
fn assert_unseen(set_up: impl Fn(&mut Rig, Session, [Entity; 3]) -> Entity, stir: impl Fn(&mut Rig, &Cast, u32)) {
    let counts = || Aggregate::new(16.0, 10.0).of_named("Unit").of_named("Mover");
    let profiles = [sphere(80.0), sphere(80.0).band(4, 0.1).fog(), sphere(80.0).every(2), world().aggregate(counts())];
    for (index, profile) in profiles.into_iter().enumerate() {
        for (has_datagrams, loses) in [(false, false), (true, false), (true, true)] {
            let [quiet, busy] = [false, true].map(|is_busy| {
                let mut rig = Rig::new(foggy(profile.clone()).profile("all", world().of_named("Unit")));
                let (me, witness, land) = (rig.join_as(1), rig.join("all"), rig.land());
                rig.enter_realm(witness, land).and(rig.set_mask(witness, u32::MAX)).unwrap();
                let (link, friends) = (rig[me].link.unwrap(), [0.0, 2.0, 30.0].map(|x| rig.unit(1, east(x))));
                has_datagrams.then(|| rig.set_datagram_size(link, 1200));
                let cast = Cast { me, friends, secret: set_up(&mut rig, me, friends) };
                rig.run(6);
                assert_eq!(rig.uses_datagrams(me), has_datagrams);
                for tick in 0..TICKS {
                    rig[me].loses_datagrams_from = (loses && tick % 5 == 3).then_some(0);
                    is_busy.then(|| stir(&mut rig, &cast, tick));
                    for (friend, x) in friends.into_iter().zip([0.0, 2.0, 30.0]) {
                        rig.walk(friend, [MIDDLE[0] + x, MIDDLE[1] + f64::from(tick * tick % 7) / 8.0]);
                    }
                    rig.step();
                }
                assert_eq!(rig[me].holds_each(friends), [true; 3]);
                let witnessed = rig[witness].received.len();
                ((std::mem::take(&mut rig[me].received), std::mem::take(&mut rig[me].datagrams)), witnessed)
            });
            assert!(quiet.1 < busy.1, "nothing happened");
            let case = format!("profile {index}, datagrams {has_datagrams}, loss {loses}");
            let [(quiet, quiet_datagrams), (busy, busy_datagrams)] = [quiet.0, busy.0];
            messages(&quiet).iter().zip(messages(&busy)).for_each(|(quiet, busy)| assert_eq!(*quiet, busy, "{case}"));
            quiet_datagrams.iter().zip(&busy_datagrams).for_each(|(quiet, busy)| assert_eq!(quiet, busy, "{case}"));
            assert_eq!((quiet.len(), quiet_datagrams.len()), (busy.len(), busy_datagrams.len()), "{case}");
        }
    }
}

/// It runs about within a few metres of a point, is hurt, is hunted and cries out, and at last it dies.
fn fidget(rig: &mut Rig, &Cast { friends, secret, .. }: &Cast, tick: u32, [x, y]: [f64; 2]) {
    if tick > TICKS - 5 {
        return;
    }
    rig.walk(secret, [x + f64::from(tick % 5) * 3.0, y + f64::from(tick % 3)]);
    rig.write(secret, "hp", tick + 1);
    rig.tell(Route::Holders(secret), "Chat", tick);
    for field in ["target", "ward"] {
        rig.write(friends[1], field, if tick.is_multiple_of(2) { secret.reference() } else { Reference::NONE });
    }
    (tick == TICKS - 5).then(|| rig.despawn(secret).unwrap());
}

#[test]
fn an_entity_on_its_hidden_list() {
    let set_up = |rig: &mut Rig, me, _| {
        let rogue = rig.mover(east(5.0));
        rig.set_hidden(me, &[rogue]).map(|()| rogue).unwrap()
    };
    assert_unseen(set_up, |rig, cast, tick| fidget(rig, cast, tick, east(5.0)));
}

#[test]
fn a_hidden_entity_of_the_archetype_that_it_holds() {
    let set_up = |rig: &mut Rig, me, _| {
        let rogue = rig.unit(2, east(5.0));
        rig.set_hidden(me, &[rogue]).map(|()| rogue).unwrap()
    };
    assert_unseen(set_up, |rig, &Cast { secret, .. }, tick| match tick {
        ..20 => rig.walk(secret, east(f64::from(tick % 3))),
        20 => rig.despawn(secret).unwrap(),
        _ => {}
    });
}

#[test]
fn a_rider_on_an_entity_that_is_hidden() {
    for is_named in [true, false] {
        let set_up = |rig: &mut Rig, me, _| {
            let horse = rig.mover(east(5.0));
            if is_named {
                rig.set_hidden(me, &[horse]).unwrap()
            } else {
                rig.write(horse, "mask", 4)
            }
            let rider = rig.spawn_child_values("Unit", horse, [0.0; 3], &[("side", 2u32.into())]).unwrap();
            rig.set_pins(me, &[rider]).map(|()| rider).unwrap()
        };
        assert_unseen(set_up, |rig, cast, tick| fidget(rig, cast, tick, [0.0; 2]));
    }
}

#[test]
fn a_hidden_rider_that_mounts_what_it_holds_and_what_it_does_not() {
    let set_up = |rig: &mut Rig, me, _| {
        let rogue = rig.mover(east(5.0));
        rig.add_in(rig.land(), "Mover", east(500.0));
        rig.set_hidden(me, &[rogue]).and(rig.set_pins(me, &[rogue])).map(|()| rogue).unwrap()
    };
    assert_unseen(set_up, |rig, &Cast { friends, secret, .. }, tick| {
        let far = rig.entities().find(|&it| it != secret && rig.archetype_of(it) == Some("Mover")).unwrap();
        rig.attach(secret, [friends[0], friends[2], far][tick as usize / 3 % 3], [f64::from(tick % 2), 0.0]).unwrap();
        tick.is_multiple_of(8).then(|| rig.spawn_child_values("Unit", secret, [0.0; 3], &[]).unwrap());
    });
}

#[test]
fn an_entity_that_its_new_mask_hides() {
    let set_up = |rig: &mut Rig, me, _| {
        let ghost = rig.mover(east(5.0));
        rig.write(ghost, "mask", 4);
        rig.set_mask(me, 5).map(|()| rig.run(4)).and(rig.set_mask(me, 1)).map(|()| ghost).unwrap()
    };
    assert_unseen(set_up, |rig, cast, tick| fidget(rig, cast, tick, east(5.0)));
}

#[test]
fn an_enemy_in_the_fog() {
    assert_unseen(|rig, _, _| rig.unit(2, east(60.0)), |rig, cast, tick| fidget(rig, cast, tick, east(60.0)));
}

#[test]
fn an_enemy_behind_a_wall() {
    let set_up = |rig: &mut Rig, _, _| {
        let land = rig.land();
        rig.set_walls(land, [900.0, 1004.0], [1100.0, 1008.0], true).unwrap();
        rig.unit(2, [1000.0, 1010.0])
    };
    assert_unseen(set_up, |rig, cast, tick| fidget(rig, cast, tick, [1000.0, 1010.0]));
}

/// Being seen must not show either, although it changes who can see the session's own units.
#[test]
fn a_hidden_scout_that_keeps_lighting_its_units() {
    let set_up = |rig: &mut Rig, me, friends: [Entity; 3]| {
        let scout = rig.unit(2, east(60.0));
        rig.write(friends[0], "target", friends[2]);
        rig.set_hidden(me, &[scout]).map(|()| scout).unwrap()
    };
    assert_unseen(set_up, |rig, cast, tick| rig.walk(cast.secret, east(60.0 - f64::from(tick % 3) * 22.0)));
}

#[test]
fn the_team_fields_of_an_enemy_that_it_holds() {
    assert_unseen(
        |rig, _, _| rig.unit(2, east(5.0)),
        |rig, &Cast { me, friends, secret }, tick| {
            assert!(rig[me].holds(secret));
            rig.write(secret, "ammo", tick + 1);
            rig.write(secret, "ward", friends[tick as usize % 3]);
            rig.write(secret, "side", 2 << (tick % 2));
        },
    );
}

#[test]
fn an_entity_that_only_a_removed_viewpoint_covered() {
    let [quiet, busy] = [false, true].map(|is_busy| {
        let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
        let (mover, land) = (rig.mover(east(300.0)), rig.land());
        for viewpoints in [&[200.0, 300.0][..], &[200.0]] {
            rig.set_viewpoints(me, &Vec::from_iter(viewpoints.iter().map(|&x| Viewpoint::at(land, east(x))))).unwrap();
            rig.step();
        }
        assert_eq!(rig[me].traffic(), (1, 1));
        for tick in 1..TICKS {
            is_busy.then(|| rig.walk(mover, east(300.0 + f64::from(tick % 7))));
            rig.step();
        }
        std::mem::take(&mut rig[me].received)
    });
    assert_eq!(quiet, busy);
}
