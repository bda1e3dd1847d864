//! Addresses, routes beside the WebSocket, and what goes on the wire.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use kenning::client::{Client, ClientConfig};
use kenning_net::axum::Router;
use kenning_net::axum::extract::ConnectInfo;
use kenning_net::axum::routing::get;
use kenning_net::{Net, NetConfig, NetError};
use tokio_tungstenite::tungstenite::Message;

use crate::bad_peers::websocket;
use crate::game::{ANY_PORT, Game, PATIENCE, Player, Transport, Wolf};
use crate::raw;

over_each_transport!(past_the_limit_a_connection_is_closed_until_there_is_room, a_taken_port_is_an_error_that_says_so);

fn http(address: SocketAddr, request: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{request}\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn a_taken_port_is_an_error_that_says_so(transport: Transport) {
    let game = Game::new(transport);
    let error = Net::listen(transport.listen(NetConfig::default(), game.address())).unwrap_err().to_string();
    assert!(error.contains(&game.address().to_string()) && error.contains("in use"), "{error}");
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
fn webtransport_is_at_the_root_alone() {
    let mut game = Game::new(Transport::WebTransport);
    game.join_at(&game.url().replace('#', "/?shard=2#"));
    let mut lost = Player::new(&game.url().replace('#', "/other#"), ClientConfig::default());
    game.run_until(|_| lost.poll().disconnection().is_some());
    assert!(lost.failure().contains("404 Not Found"), "{}", lost.failure());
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

    // Time stands still, so that the server does not miss the acknowledgements.
    for health in 10..20 {
        client.receive(&socket.read().unwrap().into_data(), Duration::ZERO);
        while client.poll(Duration::ZERO).is_some() {}
        assert_eq!(client.store().tick(), game.server.last_tick());
        (0..5).for_each(|_| game.net.send(game.server.tick(Duration::ZERO)));
        wolves.iter().for_each(|&wolf| game.server.set(wolf, Wolf::HEALTH, health).unwrap());
        game.net.send(game.server.tick(Duration::ZERO));
    }
}
