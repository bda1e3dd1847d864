//! Addresses, routes beside the WebSocket, and what goes on the wire.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use kenning::ServerEvent;
use kenning::client::{Client, ClientConfig};
use kenning_net::axum::Router;
use kenning_net::axum::extract::{ConnectInfo, WebSocketUpgrade};
use kenning_net::axum::http::StatusCode;
use kenning_net::axum::routing::get;
use kenning_net::{Net, NetConfig, NetError};
use tungstenite::{self, Message};

use crate::bad_peers::websocket;
use crate::game::{ANY_PORT, Game, PATIENCE, Player, Say, Transport, Wolf};
use crate::raw;

over_each_transport!(past_the_limit_a_connection_is_closed_until_there_is_room, a_taken_port_is_an_error_that_says_so);

fn http(address: SocketAddr, request: &str) -> String {
    raw::http(address, &format!("{request}\r\nHost: localhost"))
}

fn a_taken_port_is_an_error_that_says_so(transport: Transport) {
    let game = Game::new(transport);
    let error = Net::listen(transport.listen(NetConfig::default(), game.address())).unwrap_err();
    let NetError::Listen { cause, .. } = &error else { panic!("{error}") };
    assert_eq!(cause.kind(), std::io::ErrorKind::AddrInUse);
    assert_eq!(error.to_string(), format!("cannot listen on {}: {cause}", game.address()));
}

#[test]
fn one_world_serves_every_transport_at_once() {
    let others = [Transport::WebSocket, Transport::Tls, Transport::SecureWebSocket, Transport::WebTransport];
    let config = others.iter().fold(NetConfig::default(), |config, other| other.listen(config, ANY_PORT.into()));
    let mut game = Game::with(Transport::Tcp, config, |_| {});
    game.wolf([100.0, 100.0], 3);
    let players = others.map(|other| game.join_at(&other.url(other.address(&game.net))).0);
    assert!(players.iter().all(|player| player.healths() == [3]));
    assert_eq!(game.net.link_count(), 4);
}

#[test]
fn the_routes_are_served_under_tls_too() {
    let routes = Router::new().route("/", get(async || "the viewer"));
    let game = Game::with(Transport::SecureWebSocket, NetConfig::default().routes(routes), |_| {});
    let (mut stream, mut response) = (raw::stream(game.transport, game.address()), Vec::new());
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    stream.read_to_end(&mut response).unwrap();
    assert!(response.ends_with(b"the viewer"));
}

#[test]
fn a_link_opens_at_any_path() {
    for transport in [Transport::WebSocket, Transport::SecureWebSocket, Transport::WebTransport] {
        let mut game = Game::new(transport);
        let address = game.address().to_string();
        for path in ["/?shard=2", "/game", "/eu/game/?shard=2"] {
            game.join_at(&game.url().replace(&address, &format!("{address}{path}")));
        }
        assert_eq!(game.sessions.len(), 3);
    }
}

#[test]
fn the_routes_keep_their_own_websockets_and_a_page_hides_no_link() {
    let chat = async |upgrade: WebSocketUpgrade| upgrade.on_upgrade(async |mut it| _ = it.send("hello".into()).await);
    let routes = Router::new()
        .route("/chat", get(chat))
        .route("/private", get(async || StatusCode::UNAUTHORIZED))
        .fallback(async || "the page");
    let mut game = Game::with(Transport::WebSocket, NetConfig::default().routes(routes), |_| {});
    let (address, url) = (game.address(), game.url());
    let (mut chat, _) = tungstenite::client(format!("{url}/chat"), TcpStream::connect(address).unwrap()).unwrap();
    assert_eq!(chat.read().unwrap(), Message::text("hello"));
    assert!(http(address, "GET /private HTTP/1.1\r\nUpgrade: websocket").starts_with("HTTP/1.1 401"));
    game.join_at(&format!("{url}/game"));
}

#[test]
fn the_admin_address_has_its_own_routes_and_no_links() {
    let routes = Router::new().route("/metrics", get(async || "figures"));
    let game = Game::with(Transport::WebSocket, NetConfig::default().admin(ANY_PORT, routes), |_| {});
    let admin = game.net.admin_address().unwrap();
    assert!(http(admin, "GET /metrics HTTP/1.1").ends_with("figures"));
    assert!(http(game.address(), "GET /metrics HTTP/1.1").starts_with("HTTP/1.1 404"));
    assert!(http(admin, "GET / HTTP/1.1\r\nUpgrade: websocket").starts_with("HTTP/1.1 404"));
    assert!(raw::http(admin, "GET /metrics HTTP/1.1\r\nHost: other.example").starts_with("HTTP/1.1 403"));
}

#[test]
fn all_of_ipv6_takes_ipv4_too_unless_that_has_its_own_listener() {
    for transport in [Transport::Tcp, Transport::WebTransport] {
        let both = transport.listen(NetConfig::default(), (Ipv6Addr::UNSPECIFIED, 0).into());
        let mut game = Game::with(Transport::Tls, both, |_| {});
        game.join_at(&transport.url((Ipv4Addr::LOCALHOST, transport.address(&game.net).port()).into()));

        // Another test may take the port between finding it and using it.
        let listen_twice = || {
            let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let config = transport.listen(NetConfig::default(), (Ipv6Addr::UNSPECIFIED, port).into());
            Net::listen(transport.listen(config, (Ipv4Addr::LOCALHOST, port).into()))
        };
        listen_twice().or_else(|_| listen_twice()).unwrap();
    }
}

#[test]
fn no_address_is_an_error() {
    assert!(matches!(Net::listen(NetConfig::default()), Err(NetError::NoAddress)));
}

#[test]
fn the_root_serves_a_page_unless_it_is_asked_to_upgrade() {
    let routes = Router::new()
        .route("/", get(async || "the viewer"))
        .route("/me", get(async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.ip().to_string()));
    let mut game = Game::with(Transport::WebSocket, NetConfig::default().routes(routes), |_| {});
    let address = game.address();
    assert!(http(address, "GET / HTTP/1.1").ends_with("the viewer"));
    assert!(http(address, "GET /me HTTP/1.1").ends_with("127.0.0.1"));
    assert!(http(address, "GET /other HTTP/1.1").starts_with("HTTP/1.1 404"));
    assert!(http(address, "GET / HTTP/1.1\r\nUpgrade: websocket").starts_with("HTTP/1.1 400"));
    assert!(http(address, "\u{1}\u{2}").starts_with("HTTP/1.1 400"));
    game.join();
    game.join_at(&format!("ws://{address}/?shard=2"));
    assert_eq!(game.sessions.len(), 2);
}

#[test]
fn with_no_routes_a_browser_is_told_what_this_is() {
    assert!(http(Game::new(Transport::WebSocket).address(), "GET / HTTP/1.1").contains("Open a WebSocket"));
}

fn past_the_limit_a_connection_is_closed_until_there_is_room(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default().max_connections(1), |_| {});
    let (first, _) = game.join();
    let mut second = Player::new(&game.url(), ClientConfig::default());
    game.run_until(|_| second.poll().disconnection().is_some());
    assert_eq!(game.sessions.len(), 1);
    drop(first);
    game.run_until(|_| second.poll().connection.store().complete());
}

/// A WebSocket keeps the bounds of each write, which TCP does not.
#[test]
fn a_tick_is_one_write_and_an_idle_tick_is_none() {
    let mut game = Game::new(Transport::WebSocket);
    let wolves = [1, 2, 3].map(|health| game.wolf([100.0, 100.0], health));
    let (mut socket, mut client) = (websocket(game.address()), Client::new(ClientConfig::default()));
    socket.get_ref().set_read_timeout(Some(PATIENCE)).unwrap();
    client.link_opened(Duration::ZERO);
    socket.send(Message::binary(client.take_outgoing(Duration::ZERO).to_vec())).unwrap();
    game.run_until(|game| !game.sessions.is_empty());

    // Time stands still, so that no tick is late.
    for health in 10..20 {
        client.receive(&socket.read().unwrap().into_data(), Duration::ZERO);
        while client.poll(Duration::ZERO).is_some() {}
        assert_eq!(client.store().tick(), game.server.last_tick());
        // Heartbeats would come until the frame is acknowledged. A command shows when that has arrived.
        let ack = client.take_outgoing(Duration::ZERO).to_vec();
        client.send(&Say::new(health)).unwrap();
        socket.send(Message::binary([&ack, client.take_outgoing(Duration::ZERO)].concat())).unwrap();
        let started = Instant::now();
        let command = loop {
            assert!(started.elapsed() < PATIENCE);
            game.net.receive(&mut game.server);
            match game.server.poll_event() {
                Some(ServerEvent::Command(command)) => break command,
                _ => std::thread::sleep(game.server.tick_period()),
            }
        };
        game.server.defer(&command).unwrap();
        (0..5).for_each(|_| game.net.send(game.server.tick(Duration::ZERO)));
        wolves.iter().for_each(|&wolf| game.server.set(wolf, Wolf::HEALTH, health).unwrap());
        game.net.send(game.server.tick(Duration::ZERO));
    }
}
