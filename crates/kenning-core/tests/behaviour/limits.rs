//! Inbound limits, and garbage from a peer.

use std::net::IpAddr;

use kenning_wire::message::{CommandMessage, RequestMessage};

use crate::groups::explicit;
use crate::harness::*;

fn limited(change: impl FnOnce(&mut Limits)) -> (Rig, Session) {
    Rig::started(schema(world()).limits(change))
}

fn is_turned_away(rig: &mut Rig, address: Option<IpAddr>) -> bool {
    let link = rig.bare_link(address);
    rig.step();
    rig.farewell(link).is_some_and(|(reason, _)| reason == CloseReason::Full)
}

/// The commands are numbered Act, Ban, Say and Slow.
fn command(sequence: u64, command: u32, fields: &[u8]) -> Vec<u8> {
    let applied = Applied::default();
    encoded(&ClientMessage::Command(CommandMessage {
        sequence,
        applied,
        drawn_tick: 0,
        drawn_fraction: 0,
        command,
        fields,
    }))
}

fn say(rig: &mut Rig, session: Session, bytes: usize) -> bool {
    rig[session].client.send_values("Say", &[("text", vec![0u8; bytes].into())]).is_ok()
}

#[test]
fn past_the_session_limit_a_client_is_told_that_the_server_is_full_but_a_resume_gets_in() {
    let (mut rig, me) = limited(|limits| limits.sessions = 2);
    let [_, second] = [(); 2].map(|()| rig.dial(Player::default()));
    let [later, earlier] = [(); 2].map(|()| rig.greeting());
    let other = rig.admit(&earlier, Admission::new()).unwrap();
    let one_too_many = rig.admit(&later, Admission::new()).unwrap();
    assert!(
        matches!(rig.poll_event(), Some(ServerEvent::Closed(it, Ending::Closed(CloseReason::Full))) if it == one_too_many)
    );
    rig.cut(me);
    let third = rig.dial(Player::default());
    rig.resume(me);
    rig.step();
    assert_eq!([second, third].map(|index| rig.players[index].close_reason()), [Some(CloseReason::Full); 2]);
    assert!(matches!(rig.news[..], [ServerEvent::Detached(_), ServerEvent::Resumed(_)]));
    rig.kick(other, 100, "").unwrap();
    rig.join("p");
}

#[test]
fn unfinished_handshakes_are_limited_and_each_that_ends_frees_its_place() {
    let (mut rig, _) = limited(|limits| limits.handshakes = 2);
    let lost = rig.bare_link(None);
    rig.dial(Player::default());
    assert!(is_turned_away(&mut rig, None));
    let greeting = rig.greeting();
    rig.admit(&greeting, Admission::new()).unwrap();
    rig.link_lost(lost);
    assert_eq!([(); 3].map(|()| is_turned_away(&mut rig, None)), [false, false, true]);
    rig.run(110);
    assert!(!is_turned_away(&mut rig, None));
}

#[test]
fn an_address_may_connect_only_so_often_and_an_ipv6_network_counts_as_one() {
    let (mut rig, _) = limited(|limits| limits.connections_per_address_per_second = 1);
    let connect = |rig: &mut Rig, address: &str| is_turned_away(rig, Some(address.parse().unwrap()));
    for (busy, same, other) in
        [("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1")]
    {
        assert_eq!([(); 5].map(|()| connect(&mut rig, busy)), [false; 5]);
        assert_eq!([busy, same, other].map(|address| connect(&mut rig, address)), [true, true, false]);
        rig.run(20);
        assert_eq!([(); 2].map(|()| connect(&mut rig, busy)), [false, true]);
    }
    assert_eq!([(); 9].map(|()| connect(&mut rig, "127.0.0.1")), [false; 9]);
}

#[test]
fn a_message_over_the_limit_is_refused_by_the_sdk_and_by_the_server_on_its_length() {
    let (mut rig, me) = limited(|limits| limits.message_bytes = 2000);
    assert!(say(&mut rig, me, 1980) && !say(&mut rig, me, 2000));
    rig.step();
    let (link, stranger) = (rig[me].link.unwrap(), rig.bare_link(None));
    rig.receive(link, &command(2, 2, &[0; 2000])[..2]);
    rig.receive(stranger, &command(1, 2, &[0; 8192])[..2]);
    rig.step();
    assert_eq!(rig[me].outcomes(), [CommandOutcome::Applied]);
    assert_eq!(rig[me].closed(), Some((CloseReason::Malformed, 0, "a message is over the size limit")));
    assert_eq!(rig.farewell(stranger), Some((CloseReason::Malformed, "a message is over the size limit")));
}

#[test]
fn bytes_within_the_rate_pass_for_ever_and_more_close_the_link() {
    let (mut rig, me) = limited(|limits| (limits.inbound_bytes_per_second, limits.message_bytes) = (20_000, 4000));
    for (bytes, ticks, closed) in [(950, 400, None), (3000, 30, None), (3000, 15, Some(CloseReason::Abuse))] {
        for _ in 0..ticks {
            say(&mut rig, me, bytes);
            rig.step();
        }
        assert_eq!(rig[me].close_reason(), closed);
    }
    assert_eq!(rig.ending(me), Some(Ending::Closed(CloseReason::Abuse)));
}

#[test]
fn a_message_of_the_largest_size_is_no_abuse_however_low_the_rate() {
    let (mut rig, me) = limited(|limits| limits.inbound_bytes_per_second = 4096);
    assert!(say(&mut rig, me, 60_000));
    rig.step();
    assert_eq!(rig[me].outcomes(), [CommandOutcome::Applied]);
}

#[test]
fn a_burst_of_refusals_is_forgiven_and_a_stream_of_them_is_abuse() {
    let (mut rig, me) = limited(|_| {});
    for (ticks, closed) in [(5, None), (30, Some(CloseReason::Abuse))] {
        for _ in 0..ticks {
            (0..500).for_each(|_| _ = rig[me].client.send_values("Ban", &[]));
            rig.step();
        }
        assert_eq!(rig[me].close_reason(), closed);
    }
    assert_eq!(rig[me].closed().unwrap().2, "too many refused messages");
}

#[test]
fn an_application_that_does_not_poll_is_handed_no_more_than_the_limit() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit(), 8).limits(|limits| limits.waiting_events = 2));
    let early = rig.bare_link(None);
    rig.is_polling = false;
    (0..3).for_each(|n| _ = rig[me].act(n));
    rig[me].client.subscribe("set", 1).unwrap();
    rig.step();
    rig.forge(early, &ClientMessage::Hello(Hello::default()));
    assert!(is_turned_away(&mut rig, None) && rig.farewell(early).is_some());
    assert_eq!(rig[me].outcomes(), [CommandOutcome::Refused(Refusal::Busy)]);
    assert_eq!(rig[me].answers(), [RequestOutcome::Rejected(Refusal::Busy)]);
    assert_eq!(std::iter::from_fn(|| rig.poll_event()).count(), 2);
}

#[test]
fn the_default_limits_are_above_honest_use() {
    let (mut rig, me) = Rig::started(schema(of_all(Profile::client_region(200.0))));
    rig[me].lag = std::time::Duration::from_millis(150);
    for tick in 0..400 {
        (0..5).for_each(|n| _ = rig[me].act(n));
        rig[me].client.set_footprint(&square(east(tick.into()), 50.0)).unwrap();
        assert!(say(&mut rig, me, 1000));
        rig.step();
    }
    rig.run(8);
    assert_eq!((rig[me].outcomes(), rig.counters().totals.refusals), (vec![CommandOutcome::Applied; 2400], 0));
}

#[test]
fn malformed_input_closes_that_link_alone_and_names_the_cause() {
    let unsent = Applied { epoch: 1, tick: 99 };
    let footprint = |applied, axes, x| encoded(&ClientMessage::Footprint { applied, axes, vertices: vec![[x; 3]; 3] });
    for (bytes, cause) in [
        (vec![0], "empty"),
        (vec![0xff; 10], "integer"),
        (vec![1, 99], "unknown type"),
        (vec![1, 2], "ends"),
        (encoded(&ClientMessage::Hello(Hello::default())), "second Hello"),
        (encoded(&ClientMessage::Ack(Ack { applied: unsent, ..Ack::default() })), "not sent"),
        (footprint(unsent, 2, 0.0), "not sent"),
        (footprint(Applied::default(), 2, f64::NAN), "NaN"),
        (command(2, 1, &[]), "gap"),
        (command(1, 4, &[]), "unknown command"),
        (command(1, 0, &[1, 2]), "ends"),
        (command(1, 2, &[[0xe1, 0xd4, 0x03].as_slice(), &[0; 60_001]].concat()), "past its cap"),
        (
            encoded(&ClientMessage::Request(RequestMessage { sequence: 1, subscribe: true, set: 0, key: 1 })),
            "unknown group",
        ),
    ] {
        let (mut rig, me) = limited(|_| {});
        let (other, rock, link) = (rig.join("p"), rig.rock(MIDDLE), rig[me].link.unwrap());
        rig.receive(link, &[bytes, command(1, 0, &[0; 5])].concat());
        rig.step();
        let (reason, _, explanation) = rig[me].closed().unwrap_or_else(|| panic!("{cause} was let by"));
        assert!(reason == CloseReason::Malformed && explanation.contains(cause), "{explanation} for {cause}");
        assert_eq!((rig.ending(me), rig.news.len()), (Some(Ending::Closed(CloseReason::Malformed)), 1));
        assert!(rig[other].holds(rock));
    }
}

#[test]
fn before_the_welcome_only_one_sound_hello_is_taken() {
    let hello = |token| encoded(&ClientMessage::Hello(Hello { token, ..Hello::default() }));
    for (bytes, cause) in [
        (b"\x05\x01HTTP".to_vec(), "not Kenning's"),
        (hello(&[0; 4097]), "token"),
        (command(1, 0, &[0; 5]), "one Hello"),
        ([hello(&[]), hello(&[])].concat(), "one Hello"),
        ([hello(&[]), command(1, 0, &[0; 5])].concat(), "one Hello"),
    ] {
        let mut rig = Rig::new(schema(world()));
        let link = rig.bare_link(None);
        rig.receive(link, &bytes);
        rig.step();
        let (reason, explanation) = rig.farewell(link).unwrap();
        assert!(reason == CloseReason::Malformed && explanation.contains(cause), "{explanation} for {cause}");
        assert!(rig.commands().is_empty());
    }
}

#[test]
fn a_repeated_command_is_ignored() {
    let (mut rig, me) = limited(|_| {});
    let link = rig[me].link.unwrap();
    rig.receive(link, &[1, 1, 2, 1].map(|sequence| command(sequence, 0, &[0; 5])).concat());
    rig.step();
    assert!(rig.commands().iter().map(|command| command.sequence()).eq([1, 2]) && rig.ending(me).is_none());
}

#[test]
fn damaged_traffic_never_panics_or_disturbs_another_session() {
    let members = Group::explicit_open().member_named("Rock", "key");
    let camera = of_all(Profile::client_region(200.0).near_budget(5).group("set"));
    let mut rig = Rig::new(schema(camera).profile("all", world()).group("set", members).max_groups_per_session(8));
    let (witness, model, rock) = (rig.join("all"), rig.join("p"), rig.member(3, MIDDLE));
    let greeting_bytes = rig[model].sent.len();
    rig.step();
    rig[model].act_on(0, rock.reference());
    rig[model].client.subscribe("set", 3).unwrap();
    rig[model].client.unsubscribe("set", 4).unwrap();
    rig[model].client.set_footprint(&square(MIDDLE, 20.0)).unwrap();
    rig.step();

    let (honest, mut random, mut closed) = (rig[model].sent.clone(), fastrand::Rng::with_seed(1), 0);
    for round in 0..3000 {
        let mut bytes = honest.clone();
        for _ in 0..random.u8(1..=3) {
            let at = random.usize(..bytes.len());
            bytes[at] = [random.u8(..), random.u8(..4), 0x7f, 0xff, bytes[at] ^ 1 << random.u8(..8)][random.usize(..5)];
        }
        let link = rig.bare_link(None);
        rig.receive(link, &bytes[..greeting_bytes]);
        if let Some(ServerEvent::Greeted(greeting)) = rig.poll_event() {
            _ = rig.admit(&greeting, Admission::new().profile("p"));
        }
        rig.receive(link, &bytes[greeting_bytes..]);
        rig.write(rock, "hp", round);
        rig.step();
        assert_eq!(rig[witness].hp(rock), round);
        closed += usize::from(rig.is_closed(link));
        rig.forge(link, &ClientMessage::Goodbye);
        rig.link_lost(link);
        rig.uplink();
    }
    assert!((300..2700).contains(&closed), "{closed}");
}
