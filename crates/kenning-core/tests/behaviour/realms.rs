//! Realms: isolation, switching, replication on demand and simulation.

use kenning_client::Observer;

use crate::harness::*;

fn two_realms(profile: Profile) -> (Rig, Session, RealmId) {
    let (mut rig, me) = Rig::watching(schema(profile));
    let cave = Realm::flat([900.0; 2], [1100.0; 2]).cell(20.0).position_bits(16).kind("indoors").tag(77);
    let cave = rig.add_realm("cave", cave).unwrap();
    rig.step();
    (rig, me, cave)
}

fn realm_seen(player: &Player) -> Option<u64> {
    player.store().realm().map(|realm| realm.id)
}

#[test]
fn a_session_begins_in_the_only_realm_and_otherwise_in_none() {
    let mut rig = Rig::new(schema(world()));
    let first = rig.join("p");
    rig.add_realm("cave", land()).unwrap();
    let second = rig.join("p");
    rig.step();
    assert_eq!([first, second].map(|it| realm_seen(&rig[it])), [Some(rig.land().to_bits()), None]);
    assert_eq!(rig.sessions_in(rig.land()).collect::<Vec<_>>(), [first]);
}

#[test]
fn a_switch_is_one_frame_that_describes_the_realm_and_nothing_leaks() {
    let (mut rig, me, cave) = two_realms(sphere(50.0));
    let (outside, inside) = (rig.rock(MIDDLE), rig.add_in(cave, "Rock", MIDDLE));
    rig.step();
    assert_eq!(rig[me].holds_each([outside, inside]), [true, false]);
    rig.place(me, cave, MIDDLE).unwrap();
    for route in [Route::near(rig.land(), MIDDLE), Route::Realm(rig.land()), Route::Holders(outside)] {
        rig.tell(route, "Chat", 1);
    }
    rig.step();
    assert_eq!((rig[me].holds_each([outside, inside]), rig[me].last_frame().reset), ([false, true], true));
    let realm = rig[me].store().realm().unwrap();
    assert_eq!((realm.min[0], realm.max[1], realm.cell, realm.bits), (900.0, 1100.0, 20.0, 16));
    assert_eq!((realm.id, realm.kind, realm.tag), (cave.to_bits(), Some(0), 77));
    assert!(rig.error(me, inside) < 0.004 && rig[me].heard().is_empty());
    rig.enter_realm(me, None).unwrap();
    rig.step();
    assert_eq!((realm_seen(&rig[me]), rig[me].store().len()), (None, 0));
}

#[test]
fn a_switch_stays_pending_while_the_session_is_skipped() {
    let (mut rig, me, cave) = two_realms(world());
    let link = rig[me].link.unwrap();
    rig.set_congested(link, true);
    rig.enter_realm(me, cave).unwrap();
    rig.run(100);
    assert_eq!((rig.realm_of(me), rig.sessions_in(cave).count()), (Some(rig.land()), 0));
    rig.set_congested(link, false);
    rig.step();
    assert_eq!((rig.realm_of(me), realm_seen(&rig[me])), (Some(cave), Some(cave.to_bits())));
}

#[test]
fn a_follower_switches_in_its_entitys_tick_and_old_holders_see_a_leave() {
    let (mut rig, owner, cave) = two_realms(sphere(50.0).around_controlled());
    let (follower, bystander, hero) = (rig.join("p"), rig.join_at(MIDDLE), rig.mover(MIDDLE));
    rig.control(owner, hero).unwrap();
    rig.follow(follower, hero).unwrap();
    rig.step();
    rig.move_to_realm(hero, cave, east(5.0)).unwrap();
    rig.write(hero, "hp", 3);
    rig.step();
    assert_eq!([owner, follower].map(|it| (rig.realm_of(it), rig[it].hp(hero))), [(Some(cave), 3); 2]);
    assert_eq!((rig[bystander].traffic(), rig[bystander].resets()), ((1, 1), 1));
    assert_eq!(rig[owner].store().owned()[0].id(), rig.network_id(hero));
}

#[test]
fn a_profile_has_a_variant_for_each_kind_or_shows_nothing() {
    let (mut rig, me, cave) = two_realms(sphere(10.0).in_kind("indoors", world()).not_in("void"));
    let void = rig.add_realm("void", land().kind("void")).unwrap();
    for (realm, observer, held) in
        [(cave, Observer::World, 2), (void, Observer::Nothing, 0), (rig.land(), Observer::Sphere, 1)]
    {
        [0.0, 90.0].into_iter().for_each(|x| _ = rig.add_in(realm, "Rock", east(x)));
        rig.place(me, realm, MIDDLE).unwrap();
        rig.step();
        assert_eq!((rig[me].store().view().observer, rig[me].store().len()), (observer, held));
    }
}

#[test]
fn replication_comes_with_the_first_session_and_goes_after_the_last_with_nothing_lost() {
    let (mut rig, me, cave) = two_realms(world());
    let (mover, land) = (rig.add_in(cave, "Mover", MIDDLE), rig.land());
    let replicated = |rig: &Rig| (rig.counters().replicated_realms, rig.counters().replicated_entities);
    for visit in 1..=2 {
        rig.run(70);
        assert_eq!(replicated(&rig), (1, 0));
        rig.enter_realm(me, cave).unwrap();
        rig.step();
        assert!(replicated(&rig) == (2, 1) && rig.error(me, mover) <= 0.05);
        rig.walk(mover, east(visit.into()));
        rig.step();
        rig.enter_realm(me, land).unwrap();
    }
    rig.run(70);
    assert_eq!(rig.position(mover), Some((cave, [1002.0, 1000.0, 0.0])));
}

#[test]
fn removing_a_realm_takes_its_sessions_out_and_reports_each() {
    let (mut rig, me, cave) = two_realms(world());
    let (skipped, rock) = (rig.join("p"), rig.add_in(cave, "Rock", MIDDLE));
    [me, skipped].into_iter().for_each(|session| rig.enter_realm(session, cave).unwrap());
    rig.step();
    let link = rig[skipped].link.unwrap();
    rig.set_congested(link, true);
    rig.remove_realm(cave).unwrap();
    let again = rig.add_realm("cave", land()).unwrap();
    rig.run(2);
    rig.set_congested(link, false);
    rig.step();
    assert!(matches!(rig.news[..], [ServerEvent::RealmClosed(a, x), ServerEvent::RealmClosed(b, y)]
        if [a, b] == [me, skipped] && [x, y] == [cave; 2]));
    assert_eq!([me, skipped].map(|it| (realm_seen(&rig[it]), rig[it].store().len())), [(None, 0); 2]);
    assert!(!rig.is_alive(rock) && again != cave);
    assert_eq!(rig.place(me, cave, MIDDLE), Err(RealmError::Closed(cave).into()));
}

#[test]
fn a_session_that_moves_between_two_removals_is_taken_out_of_the_realm_that_it_came_to() {
    let (mut rig, me, cave) = two_realms(world());
    let [inn, hut] = ["inn", "hut"].map(|name| rig.add_realm(name, land()).unwrap());
    let passer = rig.join("p");
    rig.step();
    rig.remove_realm(hut).unwrap();
    [me, passer].into_iter().for_each(|session| rig.enter_realm(session, cave).unwrap());
    rig.place(passer, inn, MIDDLE).unwrap();
    rig.remove_realm(cave).unwrap();
    rig.step();
    assert!(matches!(rig.news[..], [ServerEvent::RealmClosed(who, realm)] if (who, realm) == (me, cave)));
    assert_eq!([me, passer].map(|session| rig.realm_of(session)), [None, Some(inn)]);
}

#[test]
fn a_realm_that_cannot_be_used_is_named_and_the_session_stays_where_it_was() {
    let (mut rig, me, _) = two_realms(sphere(50.0).around_controlled());
    let dream = rig.add_realm("dream", land().cell(1.0).simulation_only()).unwrap();
    let (hero, dreamer) = (rig.mover(MIDDLE), rig.add_in(dream, "Mover", MIDDLE));
    rig.control(me, hero).unwrap();
    let refusal = RealmError::SimulationOnly("dream".into());
    for result in [rig.place(me, dream, MIDDLE), rig.follow(me, dreamer), rig.control(me, dreamer)] {
        assert_eq!(result, Err(refusal.clone().into()));
    }
    assert_eq!(rig.move_to_realm(hero, dream, MIDDLE), Err(refusal.clone().into()));
    let (newcomer, other) = (rig.join("p"), rig.mover(MIDDLE));
    rig.control(newcomer, other).unwrap();
    assert_eq!(rig.move_to_realm(other, dream, MIDDLE), Err(refusal.into()));

    let onlooker = rig.join_with(Player::default(), Admission::new());
    rig.control(onlooker, dreamer).unwrap();
    assert_eq!(rig.set_profile(onlooker, "p"), Err(RealmError::SimulationOnly("dream".into()).into()));
    let follower = rig.join("p");
    rig.follow(follower, hero).unwrap();
    rig.control(follower, dreamer).unwrap();
    assert_eq!(rig.follow(follower, None), Err(RealmError::SimulationOnly("dream".into()).into()));

    for (name, realm, cause) in [
        ("fine", land().cell(9.0), "at least 10,"),
        ("odd", land().kind("odd"), "no realm kind \"odd\""),
        ("orphan", land().parent("nobody"), "\"nobody\""),
        ("land", land(), "has this name"),
    ] {
        let message = rig.add_realm(name, realm).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    rig.step();
    assert_eq!((rig.realm_of(me), rig[me].resets(), rig.realms().count()), (Some(rig.land()), 1, 3));
}

#[test]
fn unobserved_realms_are_stepped_as_they_declare() {
    let mut rig = Rig::new(declared(20, "").profile("p", world()));
    let policies = [("run", Unobserved::Run), ("slow", Unobserved::Every(4)), ("nap", Unobserved::SleepAfter(5))];
    let realms = policies.map(|(name, policy)| rig.add_realm(name, land().unobserved(policy)).unwrap());
    let steps = |rig: &mut Rig| {
        let mut steps = [0; 3];
        for _ in 0..20 {
            rig.step();
            rig.realms_to_step().for_each(|due| steps[realms.iter().position(|&it| it == due).unwrap()] += 1);
        }
        steps
    };
    assert_eq!([steps(&mut rig), steps(&mut rig)], [[20, 5, 5], [20, 5, 0]]);
    let sessions = realms.map(|realm| {
        let session = rig.join("p");
        rig.enter_realm(session, realm).unwrap();
        session
    });
    assert_eq!(steps(&mut rig), [20; 3]);
    sessions.into_iter().for_each(|session| rig.kick(session, 100, "").unwrap());
    assert_eq!(steps(&mut rig), [20, 5, 5]);
}

#[test]
fn a_fixed_anchor_may_be_in_any_realm_and_waits_while_that_is_closed() {
    let mut rig = Rig::new(schema(sphere(50.0).at("cave", MIDDLE)).realm("cave", land()));
    let (me, cave) = (rig.join("p"), rig.realm("cave").unwrap());
    let rocks = [rig.rock(MIDDLE), rig.add_in(cave, "Rock", MIDDLE), rig.add_in(cave, "Rock", east(60.0))];
    rig.step();
    assert_eq!(rig[me].holds_each(rocks), [false, true, false]);
    rig.remove_realm(cave).unwrap();
    rig.step();
    assert_eq!(realm_seen(&rig[me]), None);
    let again = rig.add_realm("cave", land()).unwrap();
    rig.step();
    assert_eq!(realm_seen(&rig[me]), Some(again.to_bits()));
}

#[test]
fn a_footprint_stays_behind_in_its_realm_and_one_that_races_the_switch_is_refused() {
    let (mut rig, me, cave) = two_realms(of_all(Profile::client_region(200.0)));
    let rock = rig.add_in(cave, "Rock", MIDDLE);
    let look = |rig: &mut Rig| {
        rig[me].client.set_footprint(&square(MIDDLE, 20.0)).unwrap();
        rig.run(8);
    };
    look(&mut rig);
    rig[me].lag = rig.tick_period();
    rig.enter_realm(me, cave).unwrap();
    look(&mut rig);
    assert_eq!((rig[me].footprint_refusals(), rig[me].holds(rock)), (vec![Refusal::RealmChanged], false));
    look(&mut rig);
    assert!(rig[me].holds(rock));
}

#[test]
fn a_session_does_not_begin_in_an_only_realm_that_is_for_simulation() {
    let mut rig = Rig::new(declared(20, "").realm("land", land().simulation_only()).profile("p", world()));
    let me = rig.join("p");
    rig.step();
    assert_eq!(rig.realm_of(me), None);
}

#[test]
fn a_realm_lists_its_own_entities_with_or_without_sessions() {
    let (mut rig, _) = Rig::started(schema(world()));
    let (land, room) = (rig.land(), rig.add_realm("room", land()).unwrap());
    let [stays, dies, leaves, returns] = [(); 4].map(|()| rig.mover(MIDDLE));
    rig.step();
    rig.despawn(dies).unwrap();
    let heir = rig.mover(MIDDLE);
    for (entity, realm) in [(leaves, room), (returns, room), (returns, land)] {
        rig.move_to_realm(entity, realm, MIDDLE).unwrap();
    }
    let sorted = |mut entities: Vec<Entity>| {
        entities.sort();
        entities
    };
    assert_eq!(sorted(rig.entities_in(land).collect()), sorted(vec![stays, returns, heir]));
    assert!(rig.entities_in(room).eq([leaves]));
}
