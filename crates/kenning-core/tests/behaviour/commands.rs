//! Commands and owner state.

use CommandOutcome::{Applied, Refused};

use crate::harness::*;

fn started(schema: Schema) -> (Rig, Session) {
    let (mut rig, me) = Rig::watching(schema);
    rig.step();
    (rig, me)
}

fn gold(player: &Player) -> Vec<Value> {
    player.store().owned().iter().map(|owned| owned.value("gold").unwrap()).collect()
}

#[test]
fn owner_state_is_exact_and_comes_though_the_entity_is_not_held() {
    let (mut rig, me) = started(schema(sphere(50.0)));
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
    let (mut rig, first) = started(schema(sphere(50.0)));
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
fn commands_arrive_once_in_order_with_their_session_realm_and_ticks() {
    let (mut rig, me) = started(schema(world()));
    rig.run(9);
    (1..=3).for_each(|n| _ = rig[me].act(n));
    rig.run(3);
    assert_eq!((rig.commands().len(), rig[me].outcomes()), (3, vec![Applied; 3]));
    for (n, command) in (1u64..).zip(rig.commands()) {
        assert_eq!((command.session(), command.realm(), command.name()), (me, Some(rig.land()), "Act"));
        assert_eq!((command.sequence(), command.values().next()), (n, Some(("n", &n.into()))));
        assert!(command.applied_tick() == 1 && (command.drawn_tick() - 9.0).abs() < 0.01);
    }
}

#[test]
fn every_refusal_is_acknowledged_with_its_reason() {
    let (mut rig, me) = started(schema(world()));
    for name in ["Slow", "Slow", "Slow", "Ban", "Act", "Act"] {
        rig[me].client.send_values(name, &[]).unwrap();
    }
    rig.uplink();
    let (fifth, sixth) = (rig.commands()[2].clone(), rig.commands()[3].clone());
    assert_eq!(rig.refuse(&fifth, 99), Err(SessionError::ReservedCode(99)));
    rig.refuse(&fifth, 123).unwrap();
    rig.step();
    let [rate, role, ours] = [Refusal::Rate, Refusal::Role, Refusal::from_code(123)].map(Refused);
    assert_eq!(rig[me].outcomes(), [Applied, Applied, rate, role, ours, Applied]);
    assert_eq!(rig.refuse(&sixth, 123), Err(SessionError::Acknowledged));

    let admin = rig.join_with(Player::default(), Admission::new().role("admin"));
    rig.run(10);
    rig[admin].client.send_values("Ban", &[]).unwrap();
    rig[me].client.send_values("Slow", &[]).unwrap();
    rig.step();
    assert_eq!((rig[admin].outcomes(), rig[me].outcomes()[6]), (vec![Applied], Applied));
}

#[test]
fn a_session_has_a_rate_for_all_commands_and_a_limit_on_those_that_wait() {
    let (mut rig, me) = started(schema(world()).limits(|limits| limits.commands_per_second = 2));
    (0..3).for_each(|n| _ = rig[me].act(n));
    rig.step();
    assert_eq!(rig[me].outcomes(), [Applied, Applied, Refused(Refusal::Rate)]);

    let (mut rig, me) = started(schema(world()).limits(|limits| limits.waiting_commands = 2));
    rig.is_polling = false;
    (0..3).for_each(|n| _ = rig[me].act(n));
    rig.step();
    assert_eq!(rig[me].outcomes(), [Refused(Refusal::Busy)]);
    rig.is_polling = true;
    rig.step();
    assert_eq!(rig[me].outcomes(), [Applied, Applied, Refused(Refusal::Busy)]);
}

#[test]
fn a_target_resolves_only_if_it_is_held_or_controlled() {
    let (mut rig, me) = started(schema(sphere(50.0)));
    let cave = rig.add_realm("cave", land()).unwrap();
    let [near, hidden, dead] = [(); 3].map(|()| rig.mover(MIDDLE));
    let [far, own, pinned] = [(); 3].map(|()| rig.mover([1.0; 2]));
    let elsewhere = rig.add_in(cave, "Mover", MIDDLE);
    rig.write(hidden, "mask", 1);
    rig.control(me, own).unwrap();
    rig.set_pins(me, &[pinned]).unwrap();
    rig.step();
    rig.despawn(dead).unwrap();
    let unsent = rig.mover(MIDDLE);
    let (allowed, denied) = ([near, own, pinned], [far, hidden, dead, elsewhere, unsent]);
    let invented = [1, (1 << 53) - 1].map(Reference::from_serial);
    for target in allowed.iter().chain(&denied).map(|entity| entity.reference()).chain(invented) {
        rig[me].client.send_values("Act", &[("target", target.into())]).unwrap();
    }
    rig.step();
    let targets: Vec<_> = rig.commands().iter().map(|command| command.values().nth(1).unwrap().1.clone()).collect();
    assert_eq!(targets[..3], allowed.map(Value::from));
    assert_eq!(targets[3..], vec![Value::from(Reference::NONE); 7]);
}

#[test]
fn a_command_that_races_a_realm_switch_is_refused_unless_it_suits_any_realm() {
    let (mut rig, me) = started(schema(world()));
    let (land, cave) = (rig.land(), rig.add_realm("cave", land()).unwrap());
    rig[me].lag = rig.tick_period() * 2;
    rig.enter_realm(me, cave).unwrap();
    rig[me].act(1);
    rig[me].client.send_values("Say", &[]).unwrap();
    rig.run(6);
    rig[me].act(3);
    rig.run(6);
    assert_eq!(rig[me].outcomes(), [Refused(Refusal::RealmChanged), Applied, Applied]);
    assert_eq!(
        rig.commands().iter().map(|it| (it.sequence(), it.realm())).collect::<Vec<_>>(),
        [(2, Some(cave)), (3, Some(cave))]
    );

    // This one arrives before the switch, and is polled after it.
    (rig[me].lag, rig.is_polling) = (std::time::Duration::ZERO, false);
    rig[me].act(4);
    rig.enter_realm(me, land).unwrap();
    rig.step();
    rig.is_polling = true;
    rig.step();
    assert_eq!((rig[me].outcomes()[3], rig.commands().len()), (Refused(Refusal::RealmChanged), 2));
}
