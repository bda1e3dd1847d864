//! Which web pages may connect.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use kenning_net::axum::http::StatusCode;
use kenning_net::{Net, NetConfig};

use crate::game::{ANY_PORT, Game, Transport};
use crate::raw;

const OF_BROWSERS: [Transport; 3] = [Transport::WebSocket, Transport::SecureWebSocket, Transport::WebTransport];

/// A link that opens is sent garbage, which gets it a Close.
fn refusal(game: &mut Game, origin: Option<&'static str>) -> Option<StatusCode> {
    let (transport, address) = (game.transport, game.address());
    game.run_during(move || raw::exchange(transport, address, origin, &[0])).err()
}

/// Whether a page that dials `host` gets a WebSocket, when it comes from `client` through a trusted proxy.
fn is_let_in(game: &Game, client: &str, host: &str, origin: &str) -> bool {
    let (mut stream, mut status) = (TcpStream::connect(game.address()).unwrap(), String::new());
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a";
    let from = format!("Host: {host}\r\nOrigin: {origin}\r\nX-Forwarded-For: {client}");
    write!(stream, "GET / HTTP/1.1\r\n{from}\r\n{upgrade}\r\n\r\n").unwrap();
    BufReader::new(stream).read_line(&mut status).unwrap();
    assert!(status.contains(" 101 ") || status.contains(" 403 "), "{status}");
    status.contains(" 101 ")
}

#[test]
fn by_default_a_server_on_loopback_takes_only_pages_from_loopback() {
    for transport in OF_BROWSERS {
        let mut game = Game::new(transport);
        for origin in ["http://localhost:5173", "https://game.localhost", "http://127.0.0.2", "http://[::1]:8080"] {
            assert_eq!(refusal(&mut game, Some(origin)), None, "{transport:?} {origin}");
        }
        for origin in
            ["https://other.example", "null", "file://", "http://localhost.example", "http://127.0.0.1.example"]
        {
            assert_eq!(refusal(&mut game, Some(origin)), Some(StatusCode::FORBIDDEN), "{transport:?} {origin}");
        }
    }
}

#[test]
fn a_site_whose_name_points_at_loopback_is_refused_and_told_what_would_allow_it() {
    let head = "GET / HTTP/1.1\r\nUpgrade: websocket\r\nHost: other.example:7420\r\nOrigin: http://other.example:7420";
    let answer = raw::http(Game::new(Transport::WebSocket).address(), head);
    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    assert!(answer.contains("`NetConfig::allow_origin` or `--allow-origin`"), "{answer}");
}

#[test]
fn from_elsewhere_only_the_servers_own_origin_may_connect() {
    let game = Game::with(Transport::WebSocket, NetConfig::default().trusted_proxy("127.0.0.1"), |_| {});
    let own_page = format!("http://game.example:{}", game.address().port());
    for (host, origin, expected) in [
        ("game.example", "https://game.example", true),
        ("Game.example:443", "https://game.example", true),
        ("192.0.2.200:7420", "http://192.0.2.200:7420", true),
        ("game.example:4433", &own_page, true),
        // A container's published port.
        ("localhost:7420", "http://localhost:5173", true),
        ("game.example", "https://game.example:444", false),
        ("game.example", "https://other.example", false),
        ("game.example", "http://localhost", false),
        ("game.example", "null", false),
    ] {
        assert_eq!(is_let_in(&game, "192.0.2.1", host, origin), expected, "{origin} at {host}");
    }
    assert!(!is_let_in(&game, "127.0.0.1", "game.example", "https://game.example"));
}

#[test]
fn a_star_lets_every_page_in() {
    let mut game = Game::with(Transport::WebSocket, NetConfig::default().allow_origin("*"), |_| {});
    assert_eq!(["https://other.example", "null"].map(|origin| refusal(&mut game, Some(origin))), [None; 2]);
}

#[test]
fn listed_pages_and_native_clients_may_connect_too() {
    for transport in OF_BROWSERS {
        let config =
            NetConfig::default().allow_origin("https://Game.example:443/").allow_origin("http://[2001:db8::1]:8080");
        let mut game = Game::with(transport, config, |_| {});
        for origin in [Some("https://game.example"), Some("http://[2001:db8::1]:8080"), Some("http://localhost"), None]
        {
            assert_eq!(refusal(&mut game, origin), None, "{transport:?} {origin:?}");
        }
        for origin in ["http://game.example", "https://game.example:444", "https://game.example.other.example", "null"]
        {
            assert_eq!(refusal(&mut game, Some(origin)), Some(StatusCode::FORBIDDEN), "{transport:?} {origin}");
        }
    }
}

#[test]
fn what_is_not_an_origin_is_refused_at_the_start() {
    let mistakes = [
        "",
        "null",
        "game.example",
        "https://*.example",
        "https://game.example/play",
        "https://me@game.example",
        "https://game.example:99999",
        "wss://game.example",
    ];
    for origin in mistakes {
        let error = Net::listen(NetConfig::default().websocket(ANY_PORT).allow_origin(origin)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{origin:?} is not a page's origin")), "{error}");
    }
}
