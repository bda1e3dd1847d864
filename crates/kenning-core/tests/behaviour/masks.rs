//! A session's mask, which changes with no reset.

use kenning_client::GroupChangeKind::{Complete, Withdrawn};

use crate::groups::explicit;
use crate::harness::*;

fn tagged(rig: &mut Rig, mask: u32, point: [f64; 2]) -> Entity {
    let rock = rig.member(7, point);
    rig.write(rock, "mask", mask);
    rock
}

#[test]
fn it_shows_what_shares_a_bit_and_a_change_sends_only_the_difference() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0)));
    let rocks = [0, 1, 6].map(|mask| tagged(&mut rig, mask, MIDDLE));
    for (mask, held, traffic) in
        [(0, [true, false, false], (1, 0)), (2, [true, false, true], (2, 0)), (1, [true, true, false], (3, 1))]
    {
        rig.set_mask(me, mask).unwrap();
        rig.step();
        assert_eq!((rig[me].holds_each(rocks), rig[me].traffic()), (held, traffic));
        assert!(rig[me].resets() == 1 && rig[me].store().complete());
    }
}

#[test]
fn what_it_hides_leaves_at_once_and_what_it_shows_fills_in_within_the_budget() {
    for profile in [sphere(50.0), world()] {
        let (mut rig, me) = Rig::watching(schema(profile).enter_budget(10));
        let sides = [1, 2].map(|mask| Vec::from_iter((0..35).map(|_| tagged(&mut rig, mask, MIDDLE))));
        rig.set_mask(me, 1).unwrap();
        rig.run_until(4, |rig| rig[me].store().len() == 35);
        rig.set_mask(me, 2).unwrap();
        for count in [10, 20, 30, 35] {
            rig.step();
            assert_eq!((rig[me].store().len(), rig[me].store().complete()), (count, count == 35));
            assert!(!sides[0].iter().any(|&rock| rig[me].holds(rock)));
            assert_eq!(rig.why(me, sides[1][34]).unwrap(), if count < 35 { Why::Revealing } else { Why::Geometry });
        }
        assert_eq!(rig[me].resets(), 1);
    }
}

#[test]
fn a_mask_that_changes_in_every_tick_still_comes_right() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)).enter_budget(2));
    let rocks = Vec::from_iter((0..60).map(|index| tagged(&mut rig, 1 << (index % 20), MIDDLE)));
    for bits in 1..=20 {
        rig.set_mask(me, (1 << bits) - 1).unwrap();
        rig.step();
    }
    rig.run_until(30, |rig| rig[me].store().complete());
    assert!(rocks.iter().all(|&rock| rig[me].holds(rock)));
    assert_eq!((rig[me].traffic(), rig[me].resets()), ((60, 0), 1));
}

#[test]
fn a_group_is_not_complete_while_its_members_are_being_revealed() {
    let (mut rig, me) = Rig::watching(explicit(Group::explicit_closed(), 8).enter_budget(2));
    (0..3).for_each(|_| _ = tagged(&mut rig, 1, [5.0, 5.0]));
    rig.set_keys(me, "set", &[7]).unwrap();
    rig.step();
    rig.set_mask(me, 1).unwrap();
    for (held, change) in [(2, Withdrawn), (3, Complete)] {
        rig.step();
        assert_eq!((rig[me].store().len(), &rig[me].last_frame().groups[..]), (held, &[(change, 7)][..]));
    }
}

#[test]
fn an_event_goes_to_those_that_share_a_bit_or_hold_a_group() {
    let mut rig = Rig::new(explicit(Group::explicit_closed(), 8).realm("cave", land()));
    let (sessions @ [red, both, _], cave) = ([1, 3, 0].map(|mask| rig.join_as(mask)), rig.realm("cave").unwrap());
    rig.set_keys(red, "set", &[7]).and(rig.set_keys(both, "set", &[7, 8])).unwrap();
    rig.enter_realm(both, cave).unwrap();
    let to_group = |key, realm: Option<RealmId>| rig.group_route("set", key, realm).unwrap();
    let routes =
        [Route::Mask(3), Route::Mask(2), Route::Mask(0), to_group(7, None), to_group(8, None), to_group(7, Some(cave))];
    (1..).zip(routes).for_each(|(n, route)| rig.tell(route, "Chat", n));
    rig.step();
    assert_eq!(sessions.map(|it| rig[it].heard()), [vec![1, 4], vec![1, 2, 4, 5, 6], vec![]]);
    assert!(matches!(rig.group_route("set", 0, None), Err(SessionError::KeyZero)));
    assert!(matches!(rig.group_route("sets", 7, None), Err(SessionError::Unknown { .. })));
}
