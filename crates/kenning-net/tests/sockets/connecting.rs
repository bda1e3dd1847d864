//! A connection whose server is missing or is no Kenning server.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use kenning_client::{ClientConfig, ClientEvent, DisconnectCause, State};
use kenning_net::Connection;
use tokio::net::TcpSocket;

use crate::game::PATIENCE;

/// Holds a port without listening on it, so that connections to it are refused.
pub fn deaf_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn failure(event: Option<ClientEvent>) -> (String, Option<Duration>) {
    match event {
        Some(ClientEvent::Disconnected { cause: DisconnectCause::ConnectFailed(why), retry_at, .. }) => (why, retry_at),
        other => panic!("expected a failure to connect, and got {other:?}"),
    }
}

#[test]
fn a_bad_url_is_refused_with_its_fault() {
    let (_port, address) = deaf_port();
    for (url, fault) in [
        (String::new(), "expected a URL"),
        (format!("{address}"), "must start with tcp:// or ws://"),
        (format!("http://{address}"), "must start with tcp:// or ws://"),
        (format!("tcp://{address}/world"), "has no path"),
        ("tcp://127.0.0.1".into(), "needs a port"),
        ("tcp://127.0.0.1:0".into(), "needs a port"),
        ("tcp://127.0.0.1:65536".into(), "needs a port"),
        ("ws://:0".into(), "has no host"),
        ("tls://127.0.0.1".into(), "needs a port"),
        (format!("tls://{address}/world"), "has no path"),
        (format!("wss://{address}#sha256=abc"), "64 hex digits"),
        (format!("https://{address}#sha1={}", "a".repeat(64)), "64 hex digits"),
        (format!("ws://{address}#sha256={}", "a".repeat(64)), "not encrypted"),
    ] {
        let error = Connection::open(&url, ClientConfig::default()).unwrap_err().to_string();
        assert!(error.contains(fault) && error.contains(&url), "{url}: {error}");
    }
}

#[test]
fn it_tries_again_no_sooner_than_it_said() {
    let (_port, address) = deaf_port();
    let mut connection = Connection::open(&format!("tcp://{address}"), ClientConfig::default()).unwrap();
    let (why, retry_at) = failure(connection.wait(PATIENCE));
    assert!(why.contains("refused"), "{why}");
    failure(connection.wait(PATIENCE));
    assert!(connection.now() >= retry_at.unwrap());
}

#[tokio::test]
async fn without_reconnecting_the_events_end() {
    let (_port, address) = deaf_port();
    let mut connection =
        Connection::open(&format!("ws://{address}"), ClientConfig::default().reconnect(false)).unwrap();
    assert_eq!(failure(connection.next().await).1, None);
    assert_eq!(connection.next().await, None);
    assert_eq!(connection.client().state(), State::Stopped);
}

#[test]
fn a_web_server_that_will_not_upgrade_is_named_by_its_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}/game?shard=2", listener.local_addr().unwrap());
    let mut connection = Connection::open(&url, ClientConfig::default()).unwrap();
    let (mut stream, _) = listener.accept().unwrap();
    let mut request = [0; 18];
    stream.read_exact(&mut request).unwrap();
    assert_eq!(&request, b"GET /game?shard=2 ");
    stream.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n").unwrap();
    let (why, _) = failure(connection.wait(PATIENCE));
    assert!(why.contains("403"), "{why}");
}

#[test]
fn closing_gives_up_a_handshake_that_hangs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let mut connection = Connection::open(&url, ClientConfig::default()).unwrap();
    let (mut stream, _) = listener.accept().unwrap();
    assert_eq!(connection.wait(Duration::from_millis(20)), None);
    connection.close();
    assert!(matches!(connection.poll(), Some(ClientEvent::Disconnected { cause: DisconnectCause::Left, .. })));
    stream.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    stream.read_to_end(&mut Vec::new()).expect("the socket is closed");
}
