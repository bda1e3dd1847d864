//! Motion in datagrams: when they are used, what a loss costs, and what a client may send in one.

use std::time::Duration;

use kenning_wire::datagram::Receipt;

use crate::harness::*;

/// A session that controls a mover, on a link that has come to use datagrams.
fn playing(schema: Schema, size: usize) -> (Rig, Session, Entity) {
    let (mut rig, session) = Rig::watching(schema);
    let (hero, link) = (rig.mover(MIDDLE), rig[session].link.unwrap());
    rig.control(session, hero).unwrap();
    rig.set_datagram_size(link, size);
    rig.run_until(4, |rig| rig.uses_datagrams(session) && rig[session].client.uses_datagrams());
    rig.run(2);
    (rig, session, hero)
}

fn zigzag(rig: &mut Rig, movers: &[Entity]) {
    let tick = rig.last_tick() as f64;
    for (row, &mover) in movers.iter().enumerate() {
        rig.walk(mover, [MIDDLE[0] + tick / 4.0, MIDDLE[1] + row as f64 / 64.0 + tick % 3.0 / 4.0]);
    }
    rig.step();
}

#[test]
fn motion_and_owner_state_pass_a_stream_that_is_held_up() {
    let (mut rig, session, hero) = playing(schema(world()), 1200);
    rig[session].lag = Duration::from_millis(200);
    rig.write(hero, "hp", 7);
    rig.write(hero, "gold", 9);
    for _ in 0..3 {
        zigzag(&mut rig, &[hero]);
        let owned = &rig[session].store().owned()[0];
        assert_eq!((owned.position(), owned.value("gold")), (Some(rig.position(hero).unwrap().1), Some(9u32.into())));
        assert!(rig.error(session, hero) <= 0.05 && rig[session].hp(hero) == 0);
    }
    rig.run_until(3, |rig| rig[session].hp(hero) == 7);
}

#[test]
fn a_movers_last_change_is_made_up_for_and_then_the_link_is_quiet() {
    let (mut rig, session, hero) = playing(schema(world()), 1200);
    rig[session].loses_datagrams_from = Some(0);
    rig.teleport(hero, east(50.0)).unwrap();
    rig.write(hero, "gold", 9);
    rig.step();
    rig[session].loses_datagrams_from = None;
    assert!(rig.error(session, hero) > 49.0);
    rig.run(2);
    assert!(rig.error(session, hero) <= 0.05 && rig[session].store().owned()[0].value("gold") == Some(9u32.into()));
    let counters = rig.session_counters(session).unwrap();
    assert_eq!((counters.repairs, counters.resets, counters.skips), (1, 1, 0));

    rig.run(5);
    let sent = rig[session].datagrams.len();
    rig.run(100);
    assert!(rig[session].datagrams.len() == sent && rig.uses_datagrams(session));
}

#[test]
fn a_link_whose_datagrams_stop_goes_on_over_its_stream_and_tries_them_again() {
    let (mut rig, session, hero) = playing(schema(world()), 1200);
    rig[session].loses_datagrams_from = Some(0);
    (0..15).for_each(|_| zigzag(&mut rig, &[hero]));
    assert!(!rig.uses_datagrams(session) && !rig[session].client.uses_datagrams());
    for _ in 0..100 {
        zigzag(&mut rig, &[hero]);
        assert!(rig.error(session, hero) <= 0.05);
    }
    rig[session].loses_datagrams_from = None;
    rig.run_until(23, |rig| rig.uses_datagrams(session));
    assert_eq!(rig[session].resets(), 1);
}

#[test]
fn a_path_that_takes_only_short_datagrams_is_tried_less_and_less() {
    let (mut rig, session, _) = playing(schema(world()), 1200);
    let mover = rig.mover(MIDDLE);
    rig[session].loses_datagrams_from = Some(8);
    // It rests between jumps, so that beats get through and are answered.
    let is_off = |tick: u32| {
        if tick.is_multiple_of(4) {
            rig.teleport(mover, east(f64::from(tick % 8))).unwrap();
        }
        rig.step();
        rig.error(session, mover) > 0.05
    };
    let ticks_off: Vec<_> = (0..1600).map(is_off).collect();
    assert!(ticks_off[1000..].iter().filter(|&&is_off| is_off).count() <= 60);
}

#[test]
fn at_one_tick_a_second_a_loss_skips_nothing() {
    let (mut rig, session, hero) = playing(declared(1, "").realm("land", land()).profile("p", world()), 1200);
    rig[session].loses_datagrams_from = Some(0);
    zigzag(&mut rig, &[hero]);
    rig[session].loses_datagrams_from = None;
    rig.write(hero, "hp", 7);
    rig.step();
    assert_eq!((rig[session].hp(hero), rig.session_counters(session).unwrap().skips), (7, 0));
}

#[test]
fn what_an_entity_did_while_it_was_hidden_is_in_no_later_record() {
    let sent = |is_busy: bool, size: usize| {
        let (mut rig, session) = Rig::started(schema(sphere(100.0).band(16, 0.2)));
        let (spy, link) = (rig.mover(east(60.0)), rig[session].link.unwrap());
        rig.set_datagram_size(link, size);
        rig.write(spy, "mask", 2u32);
        rig.run(17);
        for metres in [60.25, 60.0, 70.0, 70.25, 60.0] {
            rig.walk(spy, east(if is_busy { metres } else { 60.0 }));
            rig.step();
        }
        rig.run(4);
        rig.write(spy, "mask", 0u32);
        rig.step();
        rig.walk(spy, east(60.25));
        rig.run(20);
        (rig[session].received.clone(), rig[session].datagrams.clone())
    };
    assert_eq!([sent(true, 0), sent(true, 1200)], [sent(false, 0), sent(false, 1200)]);
}

#[test]
fn a_client_without_datagrams_or_a_narrow_path_has_all_on_the_stream() {
    for (config, size) in [(ClientConfig::default().without_datagrams(), 1200), (ClientConfig::default(), 511)] {
        let mut rig = Rig::new(schema(world()));
        let session = rig.join_with(Player::new(config), Admission::new().profile("p"));
        let (mover, link) = (rig.mover(MIDDLE), rig[session].link.unwrap());
        rig.set_datagram_size(link, size);
        for _ in 0..60 {
            zigzag(&mut rig, &[mover]);
            assert!(rig.error(session, mover) <= 0.05 && !rig.uses_datagrams(session));
        }
        assert!(rig[session].datagrams.iter().all(|probe| probe.len() < 4 && size > 511));
    }
}

#[test]
fn each_datagram_fits_and_a_tick_with_too_much_for_them_uses_the_stream() {
    for (count, fits) in [(1_000, true), (12_000, false)] {
        let (mut rig, session, _) = playing(schema(world()).enter_budget(20_000), 512);
        let movers: Vec<_> = (0..count).map(|_| rig.mover(MIDDLE)).collect();
        rig.run(3);
        rig[session].datagrams.clear();
        let before = rig[session].received.len();
        zigzag(&mut rig, &movers);
        let (datagrams, streamed) = (&rig[session].datagrams, rig[session].received.len() - before);
        assert!(datagrams.iter().all(|datagram| datagram.len() <= 512));
        assert_eq!((datagrams.len() > 4, streamed < 50), (fits, fits), "{} and {streamed} bytes", datagrams.len());
        assert!(movers.iter().all(|&mover| rig.error(session, mover) <= 0.05));
    }
}

#[test]
fn a_refusal_is_not_overtaken_by_the_news_of_a_later_command() {
    let (mut rig, session, _) = playing(schema(world()), 1200);
    ["Ban", "Slow"].into_iter().for_each(|command| _ = rig[session].client.send_values(command, &[]).unwrap());
    rig.uplink();
    rig[session].lag = Duration::from_millis(150);
    rig.run(6);
    let outcomes = rig[session].events.iter().filter_map(|event| match event {
        ClientEvent::CommandSettled { outcome, .. } => Some(*outcome),
        _ => None,
    });
    assert!(matches!(outcomes.collect::<Vec<_>>()[..], [CommandOutcome::Refused(_), CommandOutcome::Applied]));
}

#[test]
fn a_datagram_that_is_wrong_closes_its_link() {
    let receipt = |receipt| encoded(&ClientMessage::Receipt(receipt));
    let none = Receipt::default();
    for (datagram, cause) in [
        (vec![5, 7], "too soon"),
        (encoded(&ClientMessage::Goodbye), "belongs on the stream"),
        (receipt(Receipt { applied_tick: 99, ..none }), "claims a frame"),
        (receipt(Receipt { heard_tick: 99, ..none }), "claims a datagram"),
        (receipt(Receipt { next: 99, ..none }), "claims a datagram"),
        (receipt(Receipt { missing: 1, ..none }), "lost more"),
    ] {
        let (mut rig, session, _) = playing(schema(world()), 1200);
        let link = rig[session].link.unwrap();
        rig.receive_datagram(link, &datagram, Duration::ZERO);
        rig.step();
        let last = messages(&rig[session].received).pop();
        let is_closed = matches!(last, Some(ServerMessage::Close { reason: CloseReason::Malformed, explanation, .. }) if explanation.contains(cause));
        assert!(is_closed, "{cause}: {last:?}");
    }
}
