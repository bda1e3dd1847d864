//! The handshake, the catalog, admission, and the ways in which a session ends.

use crate::harness::*;

fn welcomed_catalog(player: &Player) -> &[u8] {
    let ServerMessage::Welcome(welcome) = messages(&player.received)[0] else { panic!("it was not welcomed") };
    welcome.catalog
}

#[test]
fn a_greeting_has_the_clients_kind_token_and_address_and_keeps_the_token_out_of_logs() {
    let mut rig = Rig::new(schema(world()));
    rig.dial(Player::new(ClientConfig::default().kind("scout").token("sesame")));
    let greeting = rig.greeting();
    assert_eq!((greeting.kind(), greeting.token(), greeting.address()), ("scout", &b"sesame"[..], None));
    assert!(!format!("{greeting:?}").contains("token"));

    let address = Some([192, 0, 2, 1].into());
    let link = rig.bare_link(address);
    for byte in encoded(&ClientMessage::Hello(Hello::default())) {
        rig.receive(link, &[byte]);
    }
    rig.uplink();
    assert_eq!(rig.greeting().address(), address);
}

#[test]
fn nobody_is_sent_a_byte_until_the_application_admits_them_however_much_later() {
    let mut rig = Rig::new(schema(world()));
    let (rock, index) = (rig.rock(MIDDLE), rig.dial(Player::default()));
    let greeting = rig.greeting();
    rig.run(150);
    assert_eq!((rig.players[index].received.len(), rig.sessions().count()), (0, 0));
    let unknown = rig.admit(&greeting, Admission::new().profile("q"));
    assert!(matches!(unknown, Err(SessionError::Unknown { what: "profile", name, .. }) if name == "q"));
    let me = rig.admit(&greeting, Admission::new().profile("p")).unwrap();
    assert_eq!(rig.admit(&greeting, Admission::new()), Err(SessionError::GreetingGone));
    assert_eq!(rig.reject(&greeting, 100, ""), Err(SessionError::GreetingGone));
    rig.step();
    assert!(rig.players[index].holds(rock) && rig.sessions().eq([me]));
}

#[test]
fn with_no_decision_the_link_is_closed_and_the_greeting_is_gone() {
    let mut rig = Rig::new(schema(world()));
    let index = rig.dial(Player::default());
    let greeting = rig.greeting();
    let ticks = rig.run_until(200, |rig| rig.players[index].close_reason() == Some(CloseReason::HandshakeTimeout));
    assert!((160..=166).contains(&ticks), "{ticks}");
    let me = rig.admit(&greeting, Admission::new()).unwrap();
    rig.step();
    assert_eq!((rig.ending(me), rig.sessions().count()), (Some(Ending::Left), 0));
}

#[test]
fn a_link_that_does_not_finish_its_greeting_in_5_seconds_is_closed() {
    let mut rig = Rig::new(schema(world()));
    let (silent, dripping) = (rig.bare_link(None), rig.bare_link(None));
    let hello = encoded(&ClientMessage::Hello(Hello { token: &[7; 200], ..Hello::default() }));
    for (tick, byte) in hello[..106].iter().enumerate() {
        assert!(tick > 100 || rig.farewell(silent).or(rig.farewell(dripping)).is_none(), "{tick}");
        rig.receive(dripping, &[*byte]);
        rig.step();
    }
    let late = Some((CloseReason::HandshakeTimeout, "no greeting came"));
    assert_eq!(([silent, dripping].map(|link| rig.farewell(link)), rig.news.len()), ([late; 2], 0));
}

#[test]
fn a_client_that_leaves_before_the_decision_is_admitted_as_a_session_that_has_closed() {
    let mut rig = Rig::new(schema(world()));
    let [first, second] = [(); 2].map(|()| rig.dial(Player::default()));
    let [rejected, admitted] = [(); 2].map(|()| rig.greeting());
    [first, second].into_iter().for_each(|index| rig.server.link_lost(rig.players[index].link.unwrap()));
    rig.reject(&rejected, 100, "").unwrap();
    let (me, hero) = (rig.admit(&admitted, Admission::new().profile("p")).unwrap(), rig.mover(MIDDLE));
    rig.control(me, hero).unwrap();
    rig.tell(Route::Session(me), "Chat", 1);
    rig.step();
    assert_eq!((rig.ending(me), rig.news.len(), rig.sessions().count()), (Some(Ending::Left), 1, 0));
    assert_eq!(rig.admit(&admitted, Admission::new()), Err(SessionError::GreetingGone));
}

#[test]
fn the_sender_of_a_command_can_be_answered_though_it_has_left_since() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig[me].act(1);
    rig.is_polling = false;
    rig.uplink();
    rig[me].client.close();
    rig.run(3);
    let Some(ServerEvent::Command(command)) = rig.poll_event() else { panic!("no command came") };
    rig.put(command.session(), MIDDLE);
    rig.tell(Route::Session(command.session()), "Chat", 1);
    rig.refuse(&command, 100).unwrap();
    assert!(matches!(rig.poll_event(), Some(ServerEvent::Closed(it, Ending::Left)) if it == me));
}

#[test]
fn the_greetings_of_clients_that_have_gone_do_not_pile_up() {
    let mut rig = Rig::new(schema(world()).limits(|limits| limits.waiting_events = 200));
    rig.is_polling = false;
    for _ in 0..1000 {
        let link = rig.bare_link(None);
        rig.forge(link, &ClientMessage::Hello(Hello::default()));
        rig.link_lost(link);
    }
    rig.dial(Player::new(ClientConfig::default().kind("last")));
    assert!(matches!(rig.poll_event(), Some(ServerEvent::Greeted(greeting)) if greeting.kind() == "last"));
    assert!(rig.poll_event().is_none());
}

#[test]
fn several_steers_are_made_together_or_not_at_all() {
    let mut rig = Rig::new(schema(sphere(50.0)).profile("all", world()));
    let (index, secret) = (rig.dial(Player::default()), rig.rock([1.0; 2]));
    let (greeting, all) = (rig.greeting(), Steer::Profile(Some("all".into())));
    let bad = [all.clone(), Steer::Radius(10.0)];
    assert!(matches!(rig.admit_steered(&greeting, Admission::new(), &bad), Err(SessionError::Radius { .. })));
    let good = [Steer::Profile(Some("p".into())), Steer::Radius(10.0), Steer::Place(rig.land(), [1000.0; 3])];
    let me = rig.admit_steered(&greeting, Admission::new(), &good).unwrap();
    assert!(rig.steer(me, &bad).is_err());
    rig.step();
    assert_eq!((rig.players[index].holds(secret), rig.players[index].store().view().radius), (false, 10.0));
}

#[test]
fn a_rejected_client_is_told_the_code_and_as_much_of_the_explanation_as_fits() {
    let mut rig = Rig::new(schema(world()));
    let index = rig.dial(Player::default());
    let greeting = rig.greeting();
    assert_eq!(rig.reject(&greeting, 99, ""), Err(SessionError::ReservedCode(99)));
    rig.reject(&greeting, 401, &"€".repeat(400)).unwrap();
    rig.step();
    assert_eq!(rig.players[index].closed(), Some((CloseReason::Rejected, 401, &*"€".repeat(341))));
    assert_eq!((rig.players[index].link, rig.sessions().count(), rig.news.len()), (None, 0, 0));
}

#[test]
fn another_version_is_told_both_versions() {
    let mut rig = Rig::new(schema(world()));
    let link = rig.bare_link(None);
    rig.forge(link, &ClientMessage::ForeignHello { version: 7 });
    rig.step();
    assert_eq!(rig.farewell(link), Some((CloseReason::Version, "the server speaks version 2, and the client 7")));
    assert!(rig.news.is_empty());
}

#[test]
fn the_catalog_travels_unless_the_client_names_its_hash() {
    let (first, me) = Rig::started(schema(world()));
    let (hash, catalog) = first[me].client.cached_catalog().unwrap();
    let (sent, _checksum) = catalog.split_last_chunk::<8>().unwrap();
    assert_eq!((welcomed_catalog(&first[me]), first[me].store().catalog()), (sent, first.catalog()));
    for (schema, is_same) in [(schema(world()), true), (schema(world()).profile("more", world()), false)] {
        let mut rig = Rig::new(schema);
        let returning = Player::new(ClientConfig::default().cached_catalog(hash, catalog));
        let (me, rock) = (rig.join_with(returning, Admission::new().profile("p")), rig.rock(MIDDLE));
        rig.step();
        assert_eq!(welcomed_catalog(&rig[me]).is_empty(), is_same);
        assert_eq!(rig[me].client.cached_catalog().unwrap().0 == hash, is_same);
        assert!(rig[me].holds(rock) && rig[me].store().catalog() == rig.catalog());
    }
}

#[test]
fn the_order_of_declarations_does_not_change_the_catalog_and_sets_are_numbered_alphabetically() {
    let [forwards, backwards] = [["b", "c", "a"], ["a", "c", "b"]].map(|names| {
        let declare = |schema: Schema, name| {
            schema.group(name, Group::shared(1).member_named("Item", "key")).profile(name, world()).realm_kind(name)
        };
        let (rig, me) = Rig::started(names.into_iter().fold(schema(world()).max_groups_per_session(1), declare));
        assert!(rig[me].store().catalog().sets.iter().map(|set| &set.name).eq(["a", "b", "c"]));
        rig[me].client.cached_catalog().unwrap().0
    });
    assert_eq!(forwards, backwards);
}

#[test]
fn a_kicked_client_is_told_why_and_its_session_can_be_steered_no_more() {
    let (mut rig, me) = Rig::started(schema(world()));
    let (other, hero) = (rig.join("p"), rig.mover(MIDDLE));
    rig.control(me, hero).unwrap();
    assert_eq!(rig.kick(me, 7, ""), Err(SessionError::ReservedCode(7)));
    rig.kick(me, 403, "be kind").unwrap();
    let heir = rig.join("p");
    rig.control(heir, hero).unwrap();
    let idle = [rig.kick(me, 404, ""), rig.set_mask(me, 1), rig.control(me, hero)];
    assert_eq!((idle, rig.controlled(heir), rig.controlled(me)), ([Ok(()), Ok(()), Ok(())], Some(hero), None));
    rig.step();
    assert_eq!(rig.set_mask(me, 1), Err(SessionError::Closed(me)));
    assert_eq!(rig[me].closed(), Some((CloseReason::Kicked, 403, "be kind")));
    assert_eq!((rig.ending(me), rig.news.len()), (Some(Ending::Closed(CloseReason::Kicked)), 1));
    assert!(rig[me].store().is_empty() && rig[me].link.is_none() && rig[other].holds(hero));
}

#[test]
fn a_client_kicked_as_it_is_admitted_is_welcomed_and_then_told() {
    let (mut rig, me) = Rig::watching(schema(world()));
    rig.kick(me, 100, "").unwrap();
    rig.step();
    assert!(matches!(messages(&rig[me].received)[..], [ServerMessage::Welcome(_), ServerMessage::Close { .. }]));
}

#[test]
fn a_goodbye_ends_the_session_behind_its_last_commands() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig[me].act(1);
    rig[me].client.close();
    rig.step();
    assert!(matches!(rig.news[..], [ServerEvent::Command(_), ServerEvent::Closed(it, Ending::Left)] if it == me));
    assert_eq!((rig[me].link, rig.sessions().count()), (None, 0));
}

#[test]
fn a_shutdown_closes_sessions_handshakes_and_whoever_comes_later() {
    let (mut rig, me) = Rig::started(schema(world()));
    let (away, early) = (rig.join("p"), rig.bare_link(None));
    rig.cut(away);
    rig.shut_down();
    let late = rig.bare_link(None);
    rig.step();
    let reason = Some(CloseReason::Shutdown);
    assert_eq!([early, late].map(|link| rig.farewell(link).map(|(reason, _)| reason)), [reason; 2]);
    assert_eq!(
        (rig[me].close_reason(), [me, away].map(|it| rig.ending(it))),
        (reason, [reason.map(Ending::Closed); 2])
    );
}
