//! Each end of a WebSocket, against another implementation of the other end.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use kenning::CloseReason;
use kenning::client::{Client, ClientConfig, ClientEvent};
use kenning_net::NetConfig;
use tungstenite::protocol::Role;
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};
use tungstenite::{Error, Message, WebSocket};

use crate::bad_peers::websocket;
use crate::game::{ANY_PORT, Game, PATIENCE, Player, Say, Transport};

fn greeting_client() -> (Client, Vec<u8>) {
    let mut client = Client::new(ClientConfig::default());
    client.link_opened(Duration::ZERO);
    let hello = client.take_outgoing(Duration::ZERO).to_vec();
    (client, hello)
}

#[test]
fn a_server_joins_fragments_and_answers_a_ping_and_a_close() {
    let mut game = Game::new(Transport::WebSocket);
    let address = game.address();
    game.run_during(move || {
        let (mut socket, (mut client, hello)) = (websocket(address), greeting_client());
        let part = |bytes: &[u8], data, is_last| Frame::message(bytes.to_vec(), OpCode::Data(data), is_last);
        socket.send(Message::Frame(part(&hello[..3], Data::Binary, false))).unwrap();
        socket.send(Message::Ping("there?".into())).unwrap();
        assert_eq!(socket.read().unwrap(), Message::Pong("there?".into()));
        socket.send(Message::Frame(part(&hello[3..], Data::Continue, true))).unwrap();
        client.receive(&socket.read().unwrap().into_data(), Duration::ZERO);
        assert!(matches!(client.poll(Duration::ZERO), Some(ClientEvent::Welcomed { .. })));

        socket.close(None).unwrap();
        while !socket.read().unwrap().is_close() {}
        assert!(matches!(socket.read(), Err(Error::ConnectionClosed)));
    });
    game.run_until(|game| game.net.link_count() == 0);
}

#[test]
fn a_server_takes_a_message_that_comes_with_the_upgrade() {
    let mut game = Game::new(Transport::WebSocket);
    let request = "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    let hello = greeting_client().1;
    let mut stream = TcpStream::connect(game.address()).unwrap();
    stream.write_all(&[request.as_bytes(), &[0x82, 0x80 | hello.len() as u8, 0, 0, 0, 0], &hello].concat()).unwrap();
    game.run_until(|game| game.sessions.len() == 1);
}

#[test]
fn a_client_takes_frames_that_come_with_the_upgrade_and_answers_a_ping() {
    let listener = TcpListener::bind(SocketAddr::from(ANY_PORT)).unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, mut request) = (listener.accept().unwrap().0, Vec::new());
        while !request.ends_with(b"\r\n\r\n") {
            stream.read_exact(std::slice::from_mut(request.push_mut(0))).unwrap();
        }
        let request = String::from_utf8(request).unwrap();
        let key = request.lines().find_map(|line| line.strip_prefix("Sec-WebSocket-Key: ")).unwrap();
        let proof = tungstenite::handshake::derive_accept_key(key.as_bytes());
        let answer = format!("HTTP/1.1 101 Go on\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {proof}\r\n\r\n");
        stream.write_all(&[answer.as_bytes(), b"\x89\x02hi"].concat()).unwrap();

        let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
        let heard = [(); 2].map(|()| socket.read().unwrap());
        assert!(heard.contains(&Message::Pong("hi".into())) && heard.contains(&Message::binary(greeting_client().1)));
        socket.send(Message::binary(vec![4, 3, CloseReason::Full.code() as u8, 0, 0])).unwrap();
        assert!(socket.read().unwrap().is_close());
    });
    let mut player = Player::new(&url, ClientConfig::default().reconnect(false));
    while player.disconnection().is_none() {
        player.events.push(player.connection.wait(PATIENCE).unwrap());
    }
    assert_eq!(player.close().0, CloseReason::Full);
    drop(player);
    server.join().unwrap();
}

#[test]
fn a_client_cuts_a_burst_into_messages_that_the_strictest_server_takes() {
    let mut game = Game::with(Transport::WebSocket, NetConfig::default().max_inbound_bytes(0), |_| {});
    let (mut player, _) = game.join();
    for number in 0..200 {
        player.connection.client_mut().send(&Say { number, padding: vec![0; 200] }).unwrap();
    }
    game.run_until(|game| player.poll().disconnection().is_some() || game.said().len() == 200);
    assert_eq!((player.disconnection(), game.said()), (None, Vec::from_iter(0..200)));
}
