//! WebTransport's datagrams, on a path that drops packets.

use kenning::Session;
use kenning::client::{Client, ClientConfig};
use kenning_net::NetConfig;
use quinn::ConnectionError;

use crate::game::{Game, Player, Transport};
use crate::pack::Pack;
use crate::raw::WebTransportSession;
use crate::udp_relay::UdpRelay;

const TRANSPORT: Transport = Transport::WebTransport;

fn both_use_datagrams(game: &Game, player: &Player, session: Session) -> bool {
    player.connection.client().uses_datagrams() && game.server.uses_datagrams(session)
}

#[test]
fn a_client_that_loses_a_tenth_of_its_packets_uses_datagrams_and_ends_exact() {
    let mut game = Game::new(TRANSPORT);
    let (mut pack, relay) = (Pack::new(&mut game, 30), UdpRelay::to(game.address(), 0.1));
    let (mut player, session) = game.join_at(&TRANSPORT.url(relay.address));
    game.run_until(|game| {
        pack.swerve(game);
        if game.server.last_tick().is_multiple_of(16) {
            pack.heal(game);
        }
        both_use_datagrams(game, player.poll(), session) && relay.dropped() >= 60
    });
    game.run_until(|game| pack.is_held_by(player.poll(), game));
    assert_eq!(player.disconnection(), None);
}

#[test]
fn a_tick_of_many_datagrams_fits_the_path() {
    let mut game = Game::new(TRANSPORT);
    let mut pack = Pack::new(&mut game, 1500);
    let (mut player, _) = game.join();
    game.run_until(|game| {
        pack.swerve(game);
        player.events.clear();
        let full_pieces = player.poll().frames().filter(|frame| (1000..1500).contains(&frame.bytes));
        let ticks = Vec::from_iter(full_pieces.map(|frame| frame.tick));
        player.connection.client().uses_datagrams() && ticks.windows(2).any(|pair| pair[0] == pair[1])
    });
    game.run_until(|game| pack.is_held_by(player.poll(), game));
}

#[test]
fn datagrams_that_wait_for_the_path_alone_get_a_client_skipped_and_it_catches_up() {
    let mut game = Game::with(TRANSPORT, NetConfig::default(), |limits| {
        (limits.in_flight_ms, limits.in_flight_bytes) = (u32::MAX, u32::MAX);
    });
    let (mut pack, relay) = (Pack::new(&mut game, 300), UdpRelay::to(game.address(), 0.0));
    let (mut player, session) = game.join_at(&TRANSPORT.url(relay.address));
    game.run_until(|game| {
        pack.swerve(game);
        both_use_datagrams(game, player.poll(), session)
    });
    relay.set_loss(1.0);
    let skips = |game: &Game| game.server.session_counters(session).unwrap().skips;
    let before = skips(&game);
    game.run_until(|game| {
        pack.swerve(game);
        skips(game) >= before + 20
    });
    assert!(game.server.uses_datagrams(session));
    relay.set_loss(0.0);
    game.run_until(|game| pack.is_held_by(player.poll(), game));
    assert_eq!(player.disconnection(), None);
}

#[test]
fn a_client_that_ignores_datagrams_is_served_on_its_stream() {
    let mut game = Game::new(TRANSPORT);
    let mut pack = Pack::new(&mut game, 3);
    let mut player = Player::new(&game.url(), ClientConfig::default().without_datagrams());
    game.run_until(|game| {
        pack.swerve(game);
        player.poll().frames().count() > 30
    });
    game.run_until(|game| pack.is_held_by(player.poll(), game));
    assert!(!game.server.uses_datagrams(game.sessions[0]));
}

#[test]
fn datagrams_are_framed_as_http_3_says() {
    let mut game = Game::new(TRANSPORT);
    let address = game.address();
    let talk = async move {
        let mut session = WebTransportSession::open(address, None).await.unwrap();
        let mut client = Client::new(ClientConfig::default());
        client.link_opened(Default::default());
        session.send.write_all(client.take_outgoing(Default::default())).await.unwrap();
        let connection = &session.connection;
        // Of another session, so what it holds does not matter.
        connection.send_datagram(vec![1, 0xff, 0xff].into()).unwrap();
        for _ in 0..3 {
            // The session is that of stream 0, and a probe starts with a base of 0.
            assert_eq!(connection.read_datagram().await.unwrap()[..2], [0, 0]);
        }
        connection.send_datagram(Vec::new().into()).unwrap();
        connection.closed().await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ending = game.run_during(move || runtime.block_on(talk));
    assert!(matches!(&ending, ConnectionError::ApplicationClosed(it) if it.error_code == 0x33u8.into()), "{ending}");
    game.run_until(|game| game.net.link_count() == 0);
}
