//! Commands: their order, refusals and targets.

use CommandOutcome::{Applied, Refused};

use crate::harness::*;

#[test]
fn commands_arrive_once_in_order_with_their_session_realm_and_ticks() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig.run(39);
    (1..=3).for_each(|n| _ = rig[me].act(n));
    rig.run(3);
    assert_eq!((rig.commands().len(), rig[me].outcomes()), (3, vec![Applied; 3]));
    for (n, command) in (1u64..).zip(rig.commands()) {
        assert_eq!((command.session(), command.realm(), command.name()), (me, Some(rig.land()), "Act"));
        assert_eq!((command.sequence(), command.values().next()), (n, Some(("n", &n.into()))));
        assert!(command.applied_tick() == 1 && (command.drawn_tick() - 38.75).abs() < 0.01);
    }
}

#[test]
fn every_refusal_is_acknowledged_with_its_reason() {
    let (mut rig, me) = Rig::started(schema(world()));
    for name in ["Slow", "Slow", "Slow", "Ban"] {
        rig[me].client.send_values(name, &[]).unwrap();
    }
    (5..=6).for_each(|n| _ = rig[me].act(n));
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
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.commands_per_second = 2));
    (0..3).for_each(|n| _ = rig[me].act(n));
    rig.step();
    assert_eq!(rig[me].outcomes(), [Applied, Applied, Refused(Refusal::Rate)]);

    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.waiting_commands = 2));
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
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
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
        rig[me].act_on(0, target);
    }
    rig.step();
    let targets: Vec<_> = rig.commands().iter().map(|command| command.values().nth(1).unwrap().1.clone()).collect();
    assert_eq!(targets[..3], allowed.map(Value::from));
    assert_eq!(targets[3..], vec![Value::from(Reference::NONE); 7]);
}

#[test]
fn a_command_that_races_a_realm_switch_is_refused_unless_it_suits_any_realm() {
    let (mut rig, me) = Rig::started(schema(world()));
    let (land, cave) = (rig.land(), rig.add_realm("cave", land()).unwrap());
    rig[me].lag = rig.tick_period() * 2;
    rig.enter_realm(me, cave).unwrap();
    rig[me].act(1);
    rig[me].client.send_values("Say", &[("text", vec![0u8].into())]).unwrap();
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

#[test]
fn a_command_that_races_a_switch_is_withheld_even_if_its_session_then_ends() {
    let (mut rig, me) = Rig::started(schema(world()));
    let cave = rig.add_realm("cave", land()).unwrap();
    rig[me].act(1);
    rig[me].is_frozen = true;
    rig.enter_realm(me, cave).unwrap();
    rig.step();
    rig[me].client.close();
    rig[me].is_frozen = false;
    rig.uplink();
    assert_eq!((rig.commands().len(), rig.ending(me)), (0, Some(Ending::Left)));
}

#[test]
fn a_command_refused_for_the_sessions_rate_does_not_use_up_its_own() {
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.commands_per_second = 20));
    (0..20).for_each(|n| _ = rig[me].act(n));
    (0..2).for_each(|_| _ = rig[me].client.send_values("Slow", &[]));
    rig.step();
    rig[me].client.send_values("Slow", &[]).unwrap();
    rig.step();
    assert_eq!(rig[me].outcomes()[20..], [Refused(Refusal::Rate), Refused(Refusal::Rate), Applied]);
}

#[test]
fn each_entity_in_a_list_resolves_only_if_it_is_held() {
    let herd = "[commands.Herd]\nfields.pets = { type = 'list', of = 'ref', cap = 2 }";
    let (mut rig, me) = Rig::started(declared(20, herd).realm("land", land()).profile("p", sphere(50.0)));
    let [near, far] = [MIDDLE, [1.0; 2]].map(|at| rig.mover(at));
    rig.step();
    rig[me].client.send_values("Herd", &[("pets", Value::List(vec![near.into(), far.into()]))]).unwrap();
    rig.step();
    let kept = Value::List(vec![near.into(), Reference::NONE.into()]);
    assert!(rig.commands()[0].values().eq([("pets", &kept)]));
}

#[test]
fn a_deferred_command_has_no_outcome_until_it_is_settled_and_counts_as_waiting() {
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.waiting_commands = 3));
    (1..=3).for_each(|n| _ = rig[me].act(n));
    rig.uplink();
    let commands: Vec<_> = rig.commands().into_iter().cloned().collect();
    commands.iter().for_each(|command| rig.defer(command).unwrap());
    rig[me].act(4);
    rig.run(5);
    let busy = CommandOutcome::Refused(Refusal::Busy);
    assert_eq!(rig[me].outcomes(), [busy]);
    rig.confirm(&commands[0]).and(rig.confirm(&commands[2])).unwrap();
    rig.step();
    assert_eq!(rig[me].outcomes(), [CommandOutcome::Applied, busy]);
    rig.refuse_as_busy(&commands[1]).unwrap();
    rig.step();
    assert_eq!(rig[me].outcomes(), [CommandOutcome::Applied, busy, CommandOutcome::Applied, busy]);
    assert_eq!(rig.defer(&commands[2]), Err(SessionError::Acknowledged));
}
