//! Peers that break the protocol. Each loses its own link and no other.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use kenning::CloseReason;
use kenning::client::{Client, ClientConfig, ClientEvent, DisconnectCause};
use kenning_net::NetConfig;
use tungstenite::{self, Message, WebSocket};

use crate::game::{ANY_PORT, Game, Transport};
use crate::raw;

over_each_transport!(garbage_is_closed_as_malformed, silence_is_closed_as_late, an_old_client_is_told_of_the_mismatch);

pub fn websocket(address: SocketAddr) -> WebSocket<TcpStream> {
    tungstenite::client(format!("ws://{address}"), TcpStream::connect(address).unwrap()).unwrap().0
}

/// Sends `bytes`, reads until the server hangs up, and gives the reason that it gave.
fn reason_for(transport: Transport, address: SocketAddr, bytes: &[u8]) -> CloseReason {
    let answer = raw::exchange(transport, address, None, bytes).unwrap();
    let mut client = Client::new(ClientConfig::default());
    client.link_opened(Duration::ZERO);
    client.receive(&answer, Duration::ZERO);
    match client.poll(Duration::ZERO) {
        Some(ClientEvent::Disconnected { cause: DisconnectCause::Closed { reason, .. }, .. }) => reason,
        other => panic!("expected a Close, and got {other:?}"),
    }
}

fn garbage_is_closed_as_malformed(transport: Transport) {
    let mut game = Game::new(transport);
    let ((mut healthy, _), address) = (game.join(), game.address());
    for garbage in [vec![0], vec![0xFF; 200_000], b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(3)] {
        assert_eq!(game.run_during(move || reason_for(transport, address, &garbage)), CloseReason::Malformed);
    }
    game.wolf([100.0, 100.0], 4);
    game.run_until(|_| healthy.poll().healths() == [4]);
    assert_eq!((healthy.disconnection(), game.net.link_count()), (None, 1));
}

fn an_old_client_is_told_of_the_mismatch(transport: Transport) {
    const HELLO_OF_VERSION_1: &[u8] = b"\x0c\x01KENN\x01\0\0\0\0\0\0";
    let mut game = Game::new(transport);
    let address = game.address();
    let answer = game.run_during(move || raw::exchange(transport, address, None, HELLO_OF_VERSION_1).unwrap());
    // A Close for a version mismatch, as version 1 reads it.
    let words = b"the server speaks version 2, and the client 1";
    assert_eq!(answer, [&[words.len() as u8 + 4, 3, 1, 0, words.len() as u8][..], words].concat());
}

fn silence_is_closed_as_late(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default(), |limits| limits.greeting_ms = 50);
    let address = game.address();
    assert_eq!(game.run_during(move || reason_for(transport, address, &[])), CloseReason::HandshakeTimeout);
}

#[test]
fn a_tls_handshake_that_is_garbage_or_never_comes_gives_up_its_place() {
    let mut game = Game::with(Transport::Tls, NetConfig::default().max_connections(1), |_| {});
    let address = game.address();
    for bytes in [&b"GET / HTTP/1.1\r\n\r\n"[..], b""] {
        game.run_during(move || {
            let mut stream = TcpStream::connect(address).unwrap();
            stream.write_all(bytes).unwrap();
            stream.read_to_end(&mut Vec::new()).unwrap();
        });
    }
    game.join();
    assert_eq!(game.net.link_count(), 1);
}

#[test]
fn datagrams_that_are_not_quic_disturb_nobody() {
    let mut game = Game::new(Transport::WebTransport);
    let ((mut healthy, _), socket) = (game.join(), UdpSocket::bind(SocketAddr::from(ANY_PORT)).unwrap());
    for first in 0..=255 {
        let datagram = [&[first, 0, 0, 0, 1, 8][..], &[first; 1300]].concat();
        socket.send_to(&datagram[..[1, 40, 1306][first as usize % 3]], game.address()).unwrap();
    }
    game.wolf([100.0, 100.0], 4);
    game.run_until(|_| healthy.poll().healths() == [4]);
    assert_eq!((healthy.disconnection(), game.net.link_count()), (None, 1));
}

#[test]
fn a_websocket_message_that_cannot_be_taken_is_answered_with_a_close_frame() {
    let mut game = Game::with(Transport::WebSocket, NetConfig::default().max_inbound_bytes(16 << 10), |_| {});
    let address = game.address();
    for (message, code) in [(Message::text("hello"), 1003), (Message::binary(vec![1; (16 << 10) + 1]), 1008)] {
        let answer = game.run_during(move || {
            let mut socket = websocket(address);
            socket.send(message).unwrap();
            socket.read().unwrap()
        });
        assert!(matches!(&answer, Message::Close(Some(frame)) if u16::from(frame.code) == code), "{answer:?}");
        game.run_until(|game| game.net.link_count() == 0);
    }
}
