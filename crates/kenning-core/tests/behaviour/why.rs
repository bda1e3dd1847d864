//! Why a session holds an entity, or does not.

use crate::groups::explicit;
use crate::harness::*;

/// The reason, which must agree with the client's store.
#[track_caller]
fn why(rig: &Rig, session: Session, entity: Entity) -> Why {
    let why = rig.why(session, entity).unwrap();
    assert_eq!(why.is_held(), rig[session].holds(entity), "{why}");
    why
}

fn filling(key: u64) -> Why {
    Why::GroupFilling { set: "set".into(), key }
}

#[test]
fn each_reason_to_hold_is_named_and_the_next_takes_over_when_it_ends() {
    let (mut rig, me) = Rig::watching(explicit(Group::explicit(), 8));
    let rock = rig.member(7, MIDDLE);
    rig.set_keys(me, "set", &[7]).unwrap();
    rig.set_pins(me, &[rock]).unwrap();
    rig.set_wide_radius(rock, 500.0).unwrap();
    let mut after = |change: &dyn Fn(&mut Rig)| {
        change(&mut rig);
        rig.run(6);
        why(&rig, me, rock).to_string()
    };
    assert_eq!(after(&|_| {}), "held: the observer covers it");
    assert_eq!(after(&|rig| rig.walk(rock, east(50.0))), "held: it is in group 7 of \"set\"");
    assert_eq!(after(&|rig| rig.set_keys(me, "set", &[]).unwrap()), "held: it is pinned");
    assert_eq!(after(&|rig| rig.set_pins(me, &[]).unwrap()), "held: it is wide, and in its own range");
    assert_eq!(after(&|rig| rig.set_wide_radius(rock, None).unwrap()), "not held: it is 30.0 m too far");
}

#[test]
fn each_reason_not_to_hold_is_named() {
    let rocks_only = Profile::sphere(50.0).of_named("Rock");
    let (mut rig, me) = Rig::watching(schema(rocks_only).profile("camera", of_all(Profile::client_region(99.0))));
    let (camera, adrift, blind) =
        (rig.join("camera"), rig.join("p"), rig.join_with(Player::default(), Admission::new()));
    let cave = rig.add_realm("cave", land()).unwrap();
    let (rock, hidden, mover, item) = (rig.rock(MIDDLE), rig.rock(MIDDLE), rig.mover(MIDDLE), rig.item(1));
    let elsewhere = rig.add_in(cave, "Rock", MIDDLE);
    rig.write(hidden, "mask", 1);
    assert_eq!(rig.why(me, rock), Ok(Why::NotDelivered));
    rig.step();
    let newcomer = rig.rock(MIDDLE);
    assert_eq!(
        [hidden, mover, item, elsewhere, newcomer].map(|entity| why(&rig, me, entity)),
        [Why::Hidden, Why::NotObserved, Why::NoGroupHeld, Why::OtherRealm(cave), Why::TooNew]
    );
    let reasons = [camera, adrift, blind].map(|session| why(&rig, session, rock));
    assert_eq!(reasons, [Why::NoViewpoint, Why::NoViewpoint, Why::NoProfile]);
    rig[camera].client.set_footprint(&square(east(30.0), 20.0)).unwrap();
    rig.step();
    assert_eq!(why(&rig, camera, rock), Why::OutsideFootprint);

    rig.despawn(rock).unwrap();
    rig.kick(blind, 100, "").unwrap();
    assert_eq!(rig.why(me, rock), Err(SessionError::Stale(rock)));
    rig.step();
    assert_eq!(rig.why(blind, mover), Err(SessionError::Closed(blind)));
}

#[test]
fn what_a_fill_has_not_reached_is_not_yet_delivered() {
    for profile in [sphere(100.0), world()] {
        let (mut rig, me) = Rig::watching(schema(profile).enter_budget(1));
        let rocks = [0.0, 0.0, 90.0].map(|x| rig.rock(east(x)));
        for held in 1..=3 {
            rig.step();
            let waiting = rocks.iter().filter(|&&rock| why(&rig, me, rock) == Why::NotDelivered);
            assert_eq!(waiting.count(), 3 - held);
        }
    }
}

#[test]
fn a_member_of_a_held_group_is_never_said_to_have_none() {
    let (mut rig, me) = Rig::watching(explicit(Group::explicit(), 8).enter_budget(1));
    let members = [rig.member(7, [1.0; 2]), rig.member(7, [1.0; 2]), rig.item(7)];
    rig.set_keys(me, "set", &[7]).unwrap();
    for _ in 0..5 {
        rig.step();
        for member in members.into_iter().filter(|&member| !rig[me].holds(member)) {
            assert_eq!(why(&rig, me, member), filling(7));
        }
    }
    let newcomer = rig.item(7);
    assert_eq!((rig[me].holds_each(members), why(&rig, me, newcomer)), ([true; 3], Why::TooNew));
}

#[test]
fn it_is_as_of_the_last_frame_while_a_session_is_skipped_or_switching() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let (cave, link) = (rig.add_realm("cave", land()).unwrap(), rig[me].link.unwrap());
    let (leaving, inside) = (rig.mover(MIDDLE), rig.add_in(cave, "Rock", MIDDLE));
    rig.step();
    rig.set_congested(link, true);
    rig.walk(leaving, east(500.0));
    rig.place(me, cave, MIDDLE).unwrap();
    rig.run(3);
    assert_eq!([leaving, inside].map(|it| why(&rig, me, it)), [Why::Geometry, Why::OtherRealm(cave)]);
    rig.set_congested(link, false);
    rig.step();
    assert_eq!([leaving, inside].map(|it| why(&rig, me, it)), [Why::OtherRealm(rig.land()), Why::Geometry]);
}
