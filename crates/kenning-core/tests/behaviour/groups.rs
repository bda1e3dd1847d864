//! Group sets: regions, fills, re-keying and positionless members.

use kenning_client::GroupChangeKind::{Complete, Released, Withdrawn};

use crate::harness::*;

const AFAR: [f64; 2] = [5.0, 5.0];

fn with_set(profile: Profile, set: Group, limit: usize) -> Schema {
    let set = set.member_named("Rock", "key").member_named("Item", "key");
    schema(profile).group("set", set).max_groups_per_session(limit)
}

fn towns(limit: usize) -> Schema {
    with_set(sphere(20.0).group_within("set", 50.0), Group::region_named("Town", "key", "extent").leave(10.0), limit)
}

pub fn explicit(set: Group, limit: usize) -> Schema {
    with_set(sphere(20.0).group("set"), set, limit)
}

fn listed(keys: &[u64], enter_budget: usize) -> (Rig, Session) {
    let (mut rig, me) = Rig::watching(explicit(Group::explicit_closed(), 8).enter_budget(enter_budget));
    rig.set_keys(me, "set", keys).unwrap();
    (rig, me)
}

#[test]
fn a_region_is_acquired_at_its_reach_and_released_past_its_margin_or_when_destroyed() {
    let (mut rig, me) = Rig::watching(towns(8));
    let (town, house) = (rig.town(7, east(100.0), 40.0), rig.member(7, AFAR));
    for (x, is_held) in [(9.0, false), (11.0, true), (1.0, true), (-1.0, false), (9.0, false), (11.0, true)] {
        rig.put(me, east(x));
        rig.step();
        assert_eq!((rig[me].holds(house), rig[me].complete_groups("set") == [7]), (is_held, is_held), "{x}");
    }
    rig.despawn(town).unwrap();
    rig.step();
    assert_eq!((&rig[me].last_frame().groups[..], rig[me].last_frame().left), (&[(Released, 7)][..], 1));
}

#[test]
fn a_positionless_region_belongs_to_the_first_realm() {
    let (mut rig, me) = Rig::watching(towns(8));
    let cave = rig.add_realm("cave", land()).unwrap();
    rig.town(7, MIDDLE, 1.0);
    for (realm, complete) in [(rig.land(), vec![7]), (cave, vec![])] {
        rig.place(me, realm, MIDDLE).unwrap();
        rig.step();
        assert_eq!(rig[me].complete_groups("set"), complete);
    }
}

#[test]
fn a_fill_shares_the_budget_and_completes_with_its_last_member_whatever_changes() {
    let (mut rig, me) = listed(&[7], 10);
    (0..6).for_each(|_| _ = rig.rock(MIDDLE));
    let mut members: Vec<_> = (0..40).map(|_| rig.member(0, AFAR)).collect();
    members[1..].iter().for_each(|&member| rig.write(member, "key", 7));
    rig.step();
    assert_eq!((rig[me].store().len(), rig[me].store().complete()), (10, true));
    rig.write(members[0], "key", 7);
    rig.despawn(members.remove(20)).unwrap();
    members.extend([rig.member(7, AFAR), rig.item(7)]);
    rig.run_until(9, |rig| rig[me].complete_groups("set") == [7]);
    assert!(members.iter().all(|&member| rig[me].holds(member)) && rig[me].last_frame().entered > 0);
    assert!(rig[me].frames.iter().all(|frame| frame.entered <= 10));
}

#[test]
fn an_empty_group_completes_and_a_reset_starts_groups_over() {
    let (mut rig, me) = listed(&[7, 8], 2);
    (0..3).for_each(|_| _ = rig.member(7, AFAR));
    for point in [MIDDLE, east(500.0)] {
        rig.put(me, point);
        rig.step();
        assert_eq!((rig[me].last_frame().reset, rig[me].complete_groups("set")), (true, vec![]));
        rig.step();
        assert_eq!((rig[me].store().len(), rig[me].complete_groups("set")), (3, vec![7, 8]));
    }
}

#[test]
fn an_entity_held_for_several_reasons_enters_once_and_leaves_with_the_last() {
    let drops: [fn(&mut Rig, Session, Entity); 4] = [
        |rig, _, rock| rig.walk(rock, east(100.0)),
        |rig, me, _| rig.set_keys(me, "set", &[]).unwrap(),
        |rig, me, _| rig.set_pins(me, &[]).unwrap(),
        |rig, _, rock| rig.set_wide_radius(rock, None).unwrap(),
    ];
    for first in 0..4 {
        let (mut rig, me) = listed(&[7], 500);
        let rock = rig.member(7, MIDDLE);
        rig.set_pins(me, &[rock]).unwrap();
        rig.set_wide_radius(rock, 200.0).unwrap();
        rig.step();
        for reason in first..first + 4 {
            assert_eq!(rig[me].traffic(), (1, 0));
            drops[reason % 4](&mut rig, me, rock);
            rig.run(6);
        }
        assert_eq!(rig[me].traffic(), (1, 1));
    }
}

#[test]
fn a_member_that_moves_between_held_groups_does_not_blink_and_one_that_leaves_them_goes() {
    let (mut rig, me) = listed(&[7, 8], 500);
    let members = [rig.member(7, AFAR), rig.item(7)];
    rig.run(2);
    for (key, traffic) in [(8, (2, 0)), (9, (2, 2)), (7, (4, 2)), (0, (4, 4))] {
        members.iter().for_each(|&member| rig.write(member, "key", key));
        rig.step();
        assert_eq!(rig[me].traffic(), traffic, "{key}");
    }
}

#[test]
fn groups_split_and_merge_in_one_tick_with_no_blink() {
    let (mut rig, me) = Rig::watching(towns(8).enter_budget(5));
    rig.town(7, MIDDLE, 1.0);
    let members: Vec<_> = (0..10).flat_map(|_| [rig.member(7, AFAR), rig.item(7)]).collect();
    rig.run(6);
    let offshoot = rig.town(8, MIDDLE, 1.0);
    members[..12].iter().for_each(|&member| rig.write(member, "key", 8));
    rig.run(3);
    assert_eq!(rig[me].complete_groups("set"), [7, 8]);
    rig.despawn(offshoot).unwrap();
    members[..12].iter().for_each(|&member| rig.write(member, "key", 7));
    rig.run(3);
    assert_eq!((rig[me].complete_groups("set"), rig[me].traffic()), (vec![7], (20, 0)));
}

#[test]
fn five_thousand_groups_met_or_released_at_once_spread_over_frames() {
    let (mut rig, me) = Rig::watching(towns(8192));
    for key in 1..=5000 {
        rig.town(key, east(55.0), 1.0);
        (key % 2 == 0).then(|| rig.member(key, AFAR));
    }
    rig.step();
    for (x, kind, held) in [(20.0, Complete, 2500), (-10.0, Released, 0)] {
        rig[me].frames.clear();
        rig.put(me, east(x));
        rig.run(12);
        assert_eq!(rig[me].frames.iter().map(|frame| frame.groups.len()).collect::<Vec<_>>(), [500; 10]);
        assert!(rig[me].frames.iter().all(|frame| frame.groups.iter().all(|change| change.0 == kind)));
        assert!(rig[me].frames.iter().all(|frame| frame.entered + frame.left <= 500));
        assert_eq!(rig[me].store().len(), held);
    }
}

#[test]
fn a_large_first_load_comes_a_budget_at_a_time_and_is_replicated_in_steps() {
    let (mut rig, me) = listed(&[7], 2000);
    for index in 0..30_000 {
        rig.item(7);
        (index % 3 == 0).then(|| rig.member(7, AFAR));
    }
    rig.run(2);
    assert!(rig.counters().replicated_entities < 30_000);
    rig.run_until(30, |rig| rig[me].complete_groups("set") == [7]);
    assert!(rig[me].store().len() == 40_000 && rig[me].frames.iter().all(|frame| frame.entered <= 2000));
}

#[test]
fn positionless_members_have_replicas_only_while_needed_and_64_ticks_more() {
    let (mut rig, me) = listed(&[], 500);
    (0..30).for_each(|index| _ = rig.item(index % 3));
    for _ in 0..2 {
        rig.run(2);
        assert_eq!(rig.counters().replicated_entities, 0);
        rig.set_keys(me, "set", &[1]).unwrap();
        rig.run(2);
        assert_eq!((rig.counters().replicated_entities, rig[me].store().len()), (10, 10));
        rig.set_keys(me, "set", &[]).unwrap();
        rig.step();
        assert_eq!(rig.run_until(99, |rig| rig.counters().replicated_entities == 0), 64);
    }
    rig.set_keys(me, "set", &[2]).unwrap();
    rig.run(2);
    rig.kick(me, 100, "").unwrap();
    assert_eq!(rig.run_until(99, |rig| rig.counters().replicated_entities == 0), 64);
}

#[test]
fn a_group_of_hidden_positionless_members_completes_when_an_empty_one_would() {
    for is_by_name in [false, true] {
        let [empty, hidden] = [0, 30].map(|count| {
            let (set, archetype) = match is_by_name {
                true => (Group::explicit_closed(), "Item"),
                false => (Group::explicit_closed().member_named("Secret", "key"), "Secret"),
            };
            let (mut rig, me) = Rig::watching(explicit(set, 8));
            let mut members = vec![rig.rock(AFAR)];
            members.extend((0..count).map(|_| rig.spawn_values(archetype, None, &[("key", 7u32.into())]).unwrap()));
            if is_by_name {
                rig.set_hidden(me, &members).unwrap();
            } else {
                members.iter().for_each(|&member| rig.write(member, "mask", 2u32));
                rig.set_mask(me, 1).unwrap();
            }
            rig.run(2);
            rig.set_keys(me, "set", &[7]).unwrap();
            (rig.run_until(9, |rig| rig[me].complete_groups("set") == [7]), rig[me].store().len())
        });
        assert_eq!([empty, hidden], [(2, 0); 2], "{is_by_name}");
    }
}

#[test]
fn positionless_members_come_from_any_realm_or_none_and_positioned_ones_from_their_own() {
    for observer in [Profile::sphere(20.0), Profile::world(), Profile::client_region(50.0)] {
        let mut rig = Rig::new(with_set(observer.group("set"), Group::shared(7), 1));
        let cave = rig.add_realm("cave", land()).unwrap();
        let (me, members) = (rig.join("p"), [rig.item(7), rig.member(7, AFAR), rig.add_in(cave, "Rock", AFAR)]);
        rig.write(members[2], "key", 7);
        for (realm, held) in
            [(None, [true, false, false]), (Some(rig.land()), [true, true, false]), (Some(cave), [true, false, true])]
        {
            rig.enter_realm(me, realm).unwrap();
            rig.run(2);
            assert_eq!((rig[me].holds_each(members), rig[me].complete_groups("set")), (held, vec![7]));
        }
    }
}

#[test]
fn past_the_limit_held_regions_stay_the_nearest_come_next_and_the_rest_are_counted() {
    let (mut rig, me) = Rig::watching(towns(2));
    let check = |rig: &mut Rig, complete: &[u64], left_out: u64| {
        rig.step();
        assert_eq!(rig[me].complete_groups("set"), complete);
        assert_eq!(rig[me].store().groups("set").unwrap().left_out(), left_out);
    };
    let first = rig.town(1, east(45.0), 1.0);
    check(&mut rig, &[1], 0);
    let others = [(2, 30.0), (3, 20.0), (4, 10.0)].map(|(key, x)| rig.town(key, east(x), 1.0));
    check(&mut rig, &[1, 4], 2);
    rig.set_mask(me, 1).unwrap();
    check(&mut rig, &[1, 4], 2);
    rig.put(me, east(33.0));
    check(&mut rig, &[1, 2], 2);
    [first, others[2]].into_iter().for_each(|town| rig.despawn(town).unwrap());
    check(&mut rig, &[2, 3], 0);
}

#[test]
fn a_completion_can_be_withdrawn_and_restored_while_the_members_stay() {
    let (mut rig, me) = listed(&[7], 500);
    rig.member(7, AFAR);
    rig.step();
    for (is_withheld, kind) in [(true, Withdrawn), (false, Complete)] {
        rig.withhold_group(me, "set", 7, is_withheld).unwrap();
        rig.step();
        assert_eq!(rig[me].last_frame().groups, [(kind, 7)]);
    }
    assert_eq!((rig[me].traffic(), rig[me].resets()), ((1, 0), 1));
}

#[test]
fn a_bad_list_of_keys_changes_nothing() {
    let (mut rig, me) = listed(&[7], 500);
    let nine: Vec<u64> = (1..=9).collect();
    assert!(matches!(rig.set_keys(me, "set", &nine), Err(SessionError::TooMany { count: 9, limit: 8, .. })));
    assert_eq!(rig.set_keys(me, "set", &[1, 0]), Err(SessionError::KeyZero));
    assert!(matches!(rig.set_keys(me, "other", &[1]), Err(SessionError::Unknown { .. })));
    rig.step();
    assert_eq!(rig[me].complete_groups("set"), [7]);
}

#[test]
fn explicit_and_shared_sets_work_with_every_observer_even_one_that_lists_no_archetype() {
    for observer in [Profile::world(), Profile::sphere(20.0), Profile::client_region(20.0)] {
        let bazaar = Group::shared(2).member_named("Rock", "key").member_named("Item", "key");
        let schema = with_set(observer.group("set").group("bazaar"), Group::explicit(), 1).group("bazaar", bazaar);
        let (mut rig, me) = Rig::watching(schema);
        let entities = [rig.member(1, AFAR), rig.item(1), rig.member(2, AFAR), rig.item(2), rig.member(3, MIDDLE)];
        rig.set_keys(me, "set", &[1]).unwrap();
        rig.run(3);
        assert_eq!(rig[me].holds_each(entities), [true, true, true, true, false]);
        assert_eq!(["set", "bazaar"].map(|set| rig[me].complete_groups(set)), [[1], [2]]);
    }
}

#[test]
fn a_positioned_region_belongs_to_its_realm_and_a_ball_or_a_box_may_have_three_axes() {
    let extents = [Ball::new([1000.0, 1000.0, 200.0], 100.0).into(), Aabb::new([0.0, 0.0, 100.0], [2000.0; 3]).into()];
    for (kind, extent) in ["ball", "box"].into_iter().zip::<[Value; 2]>(extents) {
        let station = format!("[archetypes.Station]\nposition = 'static'\nfields = {{ key = 'u32', hull = '{kind}' }}");
        let set = Group::region_named("Station", "key", "hull").member_named("Item", "key");
        let schema = declared(20, &station).group("set", set).max_groups_per_session(1);
        let mut rig = Rig::new(schema.profile("p", sphere(20.0).group_within("set", 50.0)));
        let [first, second] = ["a", "b"].map(|name| rig.add_realm(name, Realm::volume([0.0; 3], [2048.0; 3])).unwrap());
        rig.spawn_values("Station", Some((second, [0.0; 3])), &[("key", 7.into()), ("hull", extent)]).unwrap();
        let (me, part) = (rig.join("p"), rig.item(7));
        for (realm, z, is_held) in
            [(first, 99.0, false), (second, 49.0, false), (second, 51.0, true), (first, 99.0, false)]
        {
            rig.place(me, realm, [1000.0, 1000.0, z]).unwrap();
            rig.run(3);
            assert_eq!(rig[me].holds(part), is_held, "a {kind} from {z}");
        }
    }
}

#[test]
fn a_key_keeps_its_sign_and_all_its_bits() {
    for (kind, key, bits) in [("i8", Value::Int(-3), -3i64 as u64), ("u64", Value::UInt(u64::MAX - 1), u64::MAX - 1)] {
        let coin = format!("[archetypes.Coin]\nposition = 'none'\nfields.key = '{kind}'");
        let schema = declared(20, &coin).group("set", Group::explicit_open().member_named("Coin", "key"));
        let mut rig = Rig::new(schema.max_groups_per_session(1).profile("p", world().group("set")));
        let (me, coin) = (rig.join("p"), rig.spawn_values("Coin", None, &[("key", key)]).unwrap());
        rig.step();
        rig[me].client.subscribe("set", bits).unwrap();
        rig.run(3);
        assert_eq!((rig[me].holds(coin), rig[me].complete_groups("set")), (true, vec![bits]));
    }
}

#[test]
fn a_fill_goes_by_rising_network_id() {
    let (mut rig, me) = listed(&[], 1);
    let mut members = [(); 6].map(|()| rig.member(0, AFAR));
    rig.step();
    [3, 0, 5, 1, 4, 2].into_iter().for_each(|index| rig.write(members[index], "key", 7));
    rig.step();
    members.sort_by_key(|&member| rig.network_id(member).unwrap());
    rig.set_keys(me, "set", &[7]).unwrap();
    for held in 1..=6 {
        rig.step();
        assert_eq!(rig[me].holds_each(members), std::array::from_fn(|index| index < held));
    }
}

#[test]
fn a_group_that_waits_for_its_release_is_still_held_and_kept_fresh() {
    let (mut rig, me) = listed(&[1, 2, 3], 1);
    let members = [1, 2, 3].map(|key| rig.member(key, AFAR));
    rig.run(4);
    rig.set_keys(me, "set", &[]).unwrap();
    for waiting in [2, 1, 0] {
        members.iter().for_each(|&member| rig.write(member, "hp", waiting));
        rig.step();
        let held = members.iter().filter(|&&member| rig[me].holds(member));
        assert!(held.map(|&member| rig[me].hp(member)).eq(vec![waiting; waiting as usize]));
        assert_eq!(rig[me].complete_groups("set").len() as u64, waiting);
    }
}

#[test]
fn a_hidden_region_selects_no_group() {
    let fort = "[archetypes.Fort]\nposition = 'none'\nvisibility = 'mask'\n\
                fields = { key = 'u32', extent = 'box', mask = 'u32' }";
    let set = Group::region_named("Fort", "key", "extent").member_named("Item", "key");
    let schema = declared(20, fort).realm("land", land()).group("set", set).max_groups_per_session(1);
    let (mut rig, me) = Rig::started(schema.profile("p", sphere(20.0).group_within("set", 50.0)));
    let fields = [("key", 7.into()), ("extent", Aabb::new([990.0; 2], MIDDLE).into())];
    let fort = rig.spawn_values("Fort", None, &fields).unwrap();
    for (mask, complete) in [(1, vec![]), (0, vec![7]), (1, vec![])] {
        rig.write(fort, "mask", mask);
        rig.run(3);
        assert_eq!(rig[me].complete_groups("set"), complete);
    }
}

#[test]
fn a_region_on_a_hidden_parent_selects_nothing() {
    let deck = r#"
        [archetypes.Deck]
        position = "static"
        fields = { key = "u32", extent = "box" }
    "#;
    let set = Group::region_named("Deck", "key", "extent").member_named("Item", "key");
    let schema = declared(20, deck).realm("land", land()).profile("p", sphere(20.0).group_within("set", 50.0));
    let (mut rig, me) = Rig::watching(schema.group("set", set).max_groups_per_session(8));
    let (ship, cargo) = (rig.mover(MIDDLE), rig.item(7));
    let values = [("key", 7u32.into()), ("extent", Aabb::new(east(-5.0), east(5.0)).into())];
    let deck = rig.spawn_child_values("Deck", ship, [0.0; 3], &values).unwrap();
    let assert_held = |rig: &mut Rig, is_held: bool| {
        rig.run(4);
        assert_eq!((rig[me].holds(cargo), rig[me].complete_groups("set") == [7]), (is_held, is_held));
    };
    assert_held(&mut rig, true);
    rig.write(ship, "mask", 2u32);
    assert_held(&mut rig, false);
    rig.write(ship, "mask", 0u32);
    assert_held(&mut rig, true);
    rig.set_hidden(me, &[ship]).unwrap();
    assert_held(&mut rig, false);
    rig.detach(deck).unwrap();
    assert_held(&mut rig, true);
}
