//! Owner state: what only the session that controls an entity is told.

use crate::harness::*;

fn gold(player: &Player) -> Vec<Value> {
    player.store().owned().iter().map(|owned| owned.value("gold").unwrap()).collect()
}

#[test]
fn owner_state_is_exact_and_comes_though_the_entity_is_not_held() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let hero = rig.mover([0.1, 0.2]);
    rig.control(me, hero).unwrap();
    for step in 1..4u32 {
        let (x, sequence) = (0.1 + 1e-7 * f64::from(step), rig[me].act(step));
        rig.walk(hero, [x, 0.2]);
        rig.write(hero, "gold", step);
        rig.step();
        let store = rig[me].store();
        assert_eq!((store.owned()[0].position(), store.last_applied()), (Some([x, 0.2, 0.0]), sequence));
        assert_eq!((gold(&rig[me]), store.len()), (vec![step.into()], 0));
    }
    rig.despawn(hero).unwrap();
    rig.step();
    assert_eq!(gold(&rig[me]), []);
}

#[test]
fn a_new_owner_gets_the_private_fields_and_the_old_one_loses_them() {
    let (mut rig, first) = Rig::started(schema(sphere(50.0)));
    let (second, hero) = (rig.join_at(MIDDLE), rig.mover(MIDDLE));
    rig.write(hero, "gold", 5);
    for (owner, other) in [(first, second), (second, first), (first, second)] {
        rig.control(owner, hero).unwrap();
        rig.step();
        assert_eq!((gold(&rig[owner]), gold(&rig[other]), rig.controlled(other)), (vec![5u32.into()], vec![], None));
    }

    let link = rig[first].link.unwrap();
    rig.set_congested(link, true);
    rig.control(second, hero).unwrap();
    rig.write(hero, "gold", 6);
    rig.step();
    rig.control(first, hero).unwrap();
    rig.set_congested(link, false);
    rig.step();
    assert_eq!(gold(&rig[first]), [6u32.into()]);
}

#[test]
fn the_owner_is_told_of_an_entity_that_is_hidden_or_in_a_realm_with_no_replication() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let cave = rig.add_realm("cave", land()).unwrap();
    let (hidden, elsewhere) = (rig.mover(MIDDLE), rig.add_in(cave, "Mover", MIDDLE));
    rig.write(hidden, "mask", 1);
    for (hero, position) in [(hidden, Some([1000.0, 1000.0, 0.0])), (elsewhere, None)] {
        rig.control(me, hero).unwrap();
        for coins in 1..=3u32 {
            rig.write(hero, "gold", coins);
            rig.step();
            let owned = &rig[me].store().owned()[0];
            assert_eq!((owned.reference(), owned.position()), (hero.reference(), position));
            assert_eq!((gold(&rig[me]), rig[me].store().len()), (vec![coins.into()], 0));
        }
    }
}

#[test]
fn a_session_with_no_profile_or_realm_can_own_a_positionless_entity() {
    let purse = "[archetypes.Purse]\nposition = 'none'\nfields.gold = { type = 'u32', to = 'owner' }";
    let mut rig = Rig::new(declared(20, purse));
    let (me, purse) =
        (rig.join_with(Player::default(), Admission::new()), rig.spawn_values("Purse", None, &[]).unwrap());
    rig.control(me, purse).unwrap();
    for coins in 1..=3u32 {
        rig.write(purse, "gold", coins);
        rig.step();
        assert_eq!(gold(&rig[me]), [coins.into()]);
    }
    rig.control(me, None).unwrap();
    rig.step();
    assert_eq!(gold(&rig[me]), []);
}

#[test]
fn a_private_change_sends_other_holders_nothing_and_a_still_owner_is_sent_nothing_more() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let (other, hero) = (rig.join_at(MIDDLE), rig.mover(MIDDLE));
    rig.control(me, hero).unwrap();
    rig.step();
    let before = [me, other].map(|session| rig[session].frames.len());
    rig.write(hero, "gold", 9);
    rig.run(10);
    assert_eq!([me, other].map(|session| rig[session].frames.len()), [before[0] + 1, before[1]]);
}

#[test]
fn the_whole_of_it_comes_again_with_a_reset() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let hero = rig.mover(MIDDLE);
    rig.write(hero, "gold", 5);
    rig.control(me, hero).unwrap();
    rig[me].act(1);
    rig.step();
    rig.put(me, east(500.0));
    rig.step();
    assert_eq!((rig[me].resets(), gold(&rig[me]), rig[me].store().last_applied()), (2, vec![5u32.into()], 1));
}

#[test]
fn whatever_is_spawned_after_the_controlled_entity_dies_is_not_owned() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let (other, hero) = (rig.join_at(MIDDLE), rig.mover(MIDDLE));
    rig.control(me, hero).unwrap();
    rig.step();
    rig.despawn(hero).unwrap();
    rig.step();
    let heir = rig.mover(MIDDLE);
    rig.control(other, heir).unwrap();
    rig.step();
    rig.control(me, None).unwrap();
    rig.write(heir, "gold", 7);
    rig.step();
    assert_eq!((gold(&rig[me]), gold(&rig[other])), (vec![], vec![7u32.into()]));
}

#[test]
fn each_of_several_has_its_state_and_the_profile_goes_with_the_first() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0).around_controlled()));
    let (rival, [hero, pet, far]) = (rig.join("p"), [0.0, 10.0, 500.0].map(|x| rig.mover(east(x))));
    rig.control_all(me, &[hero, far, pet, far]).unwrap();
    for (gold, &entity) in (1..).zip(&[hero, far, pet]) {
        rig.write(entity, "gold", gold);
        rig.walk(far, east(500.0 + f64::from(gold)));
        rig.step();
    }
    let owned = |player: &Player| Vec::from_iter(player.store().owned().iter().map(|it| it.reference()));
    assert_eq!(
        (gold(&rig[me]), rig[me].holds_each([hero, far, pet])),
        ([1u32, 2, 3].map(Value::from).into(), [true, false, true])
    );
    assert_eq!(rig[me].store().owned()[1].position(), Some([1503.0, 1000.0, 0.0]));
    rig.tell(Route::Controller(far), "Chat", 7);
    rig.step();
    assert_eq!(rig[me].heard(), [7]);

    rig.control(rival, hero).unwrap();
    rig.step();
    assert_eq!([me, rival].map(|it| owned(&rig[it])), [vec![far.reference(), pet.reference()], vec![hero.reference()]]);
    assert_eq!((rig.controlled(me), rig.all_controlled(me).count(), rig[me].holds(far)), (Some(far), 2, true));

    let herd = Vec::from_iter((0..65).map(|_| rig.mover(MIDDLE)));
    assert!(matches!(rig.control_all(me, &herd), Err(SessionError::TooMany { count: 65, limit: 64, .. })));
    rig.control_all(me, &herd[..64]).unwrap();
    rig.step();
    assert_eq!(owned(&rig[me]).len(), 64);
}
