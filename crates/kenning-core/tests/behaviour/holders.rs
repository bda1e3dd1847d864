//! Who counts as a holder of an entity for its events, which is the same for every cadence, link and budget.

use crate::harness::*;

/// One session for each way of being behind, all in the middle, on profiles that `profile` gives for a cadence.
fn laggards(declare: impl Fn(Schema) -> Schema, profile: impl Fn() -> Profile) -> (Rig, [Session; 5]) {
    let mut rig = Rig::new(declare(schema(profile()).profile("slow", profile().every(4))));
    let sessions @ [_, _, skipped, resuming, thinned] = ["p", "slow", "p", "p", "p"].map(|profile| rig.join(profile));
    sessions.into_iter().for_each(|session| rig.put(session, MIDDLE));
    rig.set_byte_budget(thinned, 1).unwrap();
    rig.run(8);
    let link = rig[skipped].link.unwrap();
    rig.set_congested(link, true);
    rig.cut(resuming);
    (rig, sessions)
}

/// What each has heard, once all have caught up.
fn heard(mut rig: Rig, sessions @ [_, _, skipped, resuming, _]: [Session; 5]) -> [Vec<u64>; 5] {
    let link = rig[skipped].link.unwrap();
    rig.set_congested(link, false);
    rig.resume(resuming);
    rig.run(8);
    sessions.map(|session| rig[session].heard())
}

#[test]
fn all_hear_of_an_entity_that_has_just_spawned_or_that_lives_for_no_tick() {
    let (mut rig, sessions) = laggards(|schema| schema, || sphere(50.0));
    for n in 0..80 {
        let (near, far) = (rig.mover(east(40.0)), rig.mover(east(60.0)));
        rig.tell(Route::Holders(near), "Chat", n);
        rig.tell(Route::Holders(far), "Chat", 999);
        if n % 3 == 0 {
            rig.despawn(near).unwrap();
        }
        rig.step();
    }
    assert_eq!(heard(rig, sessions), [(); 5].map(|()| Vec::from_iter(0..80)));
}

#[test]
fn all_hear_of_an_entity_that_leaves_or_arrives_in_the_same_tick() {
    let (mut rig, sessions) = laggards(|schema| schema, || sphere(50.0));
    let (land, other) = (rig.land(), rig.add_realm("other", land()).unwrap());
    let hero = rig.mover(MIDDLE);
    rig.step();
    let hops =
        [(land, east(500.0)), (land, east(900.0)), (land, MIDDLE), (other, MIDDLE), (other, east(1.0)), (land, MIDDLE)];
    for (n, (realm, point)) in (0..).zip(hops) {
        rig.tell(Route::Holders(hero), "Chat", n);
        rig.move_to_realm(hero, realm, point).unwrap();
        rig.step();
    }
    assert_eq!(heard(rig, sessions), [(); 5].map(|()| vec![0, 2, 3, 5]));
}

#[test]
fn sessions_that_travel_together_hear_the_same_by_every_route_and_reason() {
    let towns = Group::region_named("Town", "key", "extent").member_named("Item", "key").leave(15.0);
    let declare = |schema: Schema| schema.group("towns", towns.clone()).max_groups_per_session(3);
    let (mut rig, sessions) = laggards(declare, || sphere(30.0).leave(40.0).group_within("towns", 10.0));
    let mut random = fastrand::Rng::with_seed(5);
    let mut somewhere = move || MIDDLE.map(|middle| middle + 200.0 * random.f64() - 100.0);
    let mut entities: Vec<_> = (0..30).map(|_| rig.mover(somewhere())).collect();
    entities[..5].iter().for_each(|&wide| rig.set_wide_radius(wide, 70.0).unwrap());
    for key in 1..=12 {
        rig.town(key, somewhere(), 10.0);
        entities.push(rig.item(key));
    }
    let (land, mut n) = (rig.land(), 0);
    for time in (0..150).map(|tick| f64::from(tick) / 10.0) {
        let point = [MIDDLE[0] + 80.0 * time.sin(), MIDDLE[1] + 80.0 * (0.7 * time).sin()];
        sessions.into_iter().for_each(|session| rig.put(session, point));
        for route in entities.iter().map(|&it| Route::Holders(it)).chain([Route::near(land, somewhere())]) {
            n += 1;
            rig.tell(route, "Chat", n);
        }
        rig.step();
    }
    let heard = heard(rig, sessions);
    assert!((300..n as usize / 2).contains(&heard[0].len()), "{} of {n}", heard[0].len());
    assert!(heard.iter().all(|theirs| *theirs == heard[0]));
}

#[test]
fn those_who_lose_a_key_a_pin_or_a_town_in_that_tick_still_hear() {
    let towns = Group::region_named("Town", "key", "extent").member_named("Rock", "key");
    let lists = Group::explicit().member_named("Item", "key");
    let declare = |it: Schema| it.group("towns", towns.clone()).group("lists", lists.clone()).max_groups_per_session(3);
    let (mut rig, sessions) = laggards(declare, || sphere(30.0).group_within("towns", 10.0).group("lists"));
    let (town, subjects) =
        (rig.town(1, MIDDLE, 10.0), [rig.member(1, east(300.0)), rig.item(7), rig.rock(east(400.0))]);
    for (n, (keys, pins)) in [(0, (&[7][..], &subjects[2..])), (3, (&[], &[])), (6, (&[], &[]))] {
        (n..).zip(subjects).for_each(|(n, subject)| rig.tell(Route::Holders(subject), "Chat", n));
        for session in sessions {
            rig.set_keys(session, "lists", keys).and(rig.set_pins(session, pins)).unwrap();
        }
        if n == 3 {
            rig.despawn(town).unwrap();
        }
        rig.step();
    }
    assert_eq!(heard(rig, sessions), [(); 5].map(|()| Vec::from_iter(0..6)));
}

#[test]
fn what_a_tick_hides_is_hidden_from_its_events() {
    let (mut rig, me) = Rig::started(schema(world()));
    let [sneak, victim] = [(); 2].map(|()| rig.mover(MIDDLE));
    rig.step();
    for entity in [sneak, victim] {
        rig.tell(Route::Holders(entity), "Chat", 1);
        rig.write(entity, "mask", 2u32);
    }
    rig.despawn(victim).unwrap();
    rig.step();
    assert_eq!(rig[me].heard(), []);
}

#[test]
fn what_was_emitted_before_a_kick_or_a_shutdown_arrives_before_it() {
    for (reason, warm_ticks) in [(CloseReason::Kicked, 0), (CloseReason::Kicked, 5), (CloseReason::Shutdown, 5)] {
        let (mut rig, me) = Rig::watching(schema(sphere(50.0).every(4)));
        let (rock, land, link) = (rig.rock(MIDDLE), rig.land(), rig[me].link.unwrap());
        rig.run(warm_ticks);
        rig.set_congested(link, true);
        let routes = [Route::Session(me), Route::Holders(rock), Route::near(land, MIDDLE), Route::Subtree(land)];
        (0..).zip(routes).for_each(|(n, route)| rig.tell(route, if n == 2 { "Spark" } else { "Chat" }, n));
        if reason == CloseReason::Kicked {
            rig.kick(me, 100, "").unwrap()
        } else {
            rig.shut_down()
        }
        rig.tell(Route::Everyone, "Chat", 9);
        rig.remove_realm(land).unwrap();
        rig.step();
        assert_eq!((rig[me].heard(), rig[me].close_reason()), (vec![0, 1, 2, 3], Some(reason)));
        assert_eq!(rig[me].traffic().0, usize::from(warm_ticks > 0), "the last frame shows nothing of the world");
    }
}

#[test]
fn a_subtree_stays_whole_when_a_realm_in_the_middle_of_a_long_chain_is_removed() {
    let mut rig = Rig::new(schema(world()));
    let (me, top) = (rig.join("p"), rig.land());
    let mut chain = vec![top];
    for depth in 1..=20_000 {
        let parent = rig.realm_name(chain[depth - 1]).unwrap().to_owned();
        chain.push(rig.add_realm(&depth.to_string(), land().parent(parent)).unwrap());
    }
    rig.enter_realm(me, chain[20_000]).unwrap();
    rig.tell(Route::Subtree(chain[7]), "Chat", 0);
    chain[1..15_000].iter().for_each(|&realm| rig.remove_realm(realm).unwrap());
    rig.step();
    rig.tell(Route::Subtree(top), "Chat", 1);
    rig.step();
    assert_eq!(rig[me].heard(), [0, 1]);
}

#[test]
fn all_hear_of_the_family_of_a_child_that_they_control_far_from_its_root() {
    let (mut rig, sessions) = laggards(|schema| schema, || sphere(50.0));
    let ship = rig.mover(east(60.0));
    let mate = rig.spawn_child_values("Mover", ship, [0.0; 3], &[]).unwrap();
    for session in sessions {
        let avatar = rig.spawn_child_values("Mover", ship, [-55.0, 0.0, 0.0], &[]).unwrap();
        rig.control(session, avatar).unwrap();
    }
    rig.step();
    rig.tell(Route::Holders(ship), "Chat", 1);
    rig.tell(Route::Holders(mate), "Chat", 2);
    rig.step();
    assert_eq!(heard(rig, sessions), [(); 5].map(|()| vec![1, 2]));
}
