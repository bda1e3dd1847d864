//! WebTransport on a path that loses packets or changes.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use kenning::Route;
use kenning::client::ClientEvent;
use tokio::net::UdpSocket;

use crate::game::{ANY_PORT, Game, News, Say, Transport, Wolf};

/// Passes datagrams between `server` and one client. Once `packets` is not zero, it counts them and drops every fifth.
async fn lossy_path(socket: UdpSocket, server: SocketAddr, packets: Arc<AtomicU32>) {
    let (mut client, mut datagram) = (server, [0; 2048]);
    while let Ok((length, from)) = socket.recv_from(&mut datagram).await {
        client = if from == server { client } else { from };
        if packets.load(Ordering::Relaxed) == 0 || !packets.fetch_add(1, Ordering::Relaxed).is_multiple_of(5) {
            socket.send_to(&datagram[..length], if from == server { client } else { server }).await.unwrap();
        }
    }
}

#[test]
fn lost_packets_lose_nothing_and_cost_no_link() {
    let mut game = Game::new(Transport::WebTransport);
    let wolf = game.wolf([100.0, 100.0], 0);
    let (runtime, packets) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(AtomicU32::new(0)));
    let socket = runtime.block_on(UdpSocket::bind(SocketAddr::from(ANY_PORT))).unwrap();
    let url = game.transport.url(socket.local_addr().unwrap());
    runtime.spawn(lossy_path(socket, game.address(), packets.clone()));
    let (mut player, session) = game.join_at(&url);

    packets.store(1, Ordering::Relaxed);
    for number in 1..=25 {
        game.server.set(wolf, Wolf::HEALTH, number).unwrap();
        game.server.emit(Route::Session(session), &News { number }).unwrap();
        player.connection.client_mut().send(&Say::new(number)).unwrap();
        game.run_until(|game| player.poll().healths() == [number] && game.said().last() == Some(&number));
    }

    let news = player.events.iter().filter_map(|event| match event {
        ClientEvent::Event(event) => event.get::<News>().map(|news| news.number),
        _ => None,
    });
    let all: Vec<_> = (1..=25).collect();
    assert_eq!((news.collect::<Vec<_>>(), game.said()), (all.clone(), all));
    assert_eq!((player.disconnection(), player.welcomes()), (None, vec![false]));
    assert!(packets.load(Ordering::Relaxed) > 50, "fewer than ten were dropped");
}

/// Like a NAT, it passes on a client's datagrams from a port of its own, which changes when `port` does.
async fn nat(inside: UdpSocket, server: SocketAddr, port: Arc<AtomicU32>) {
    let bind = async || UdpSocket::bind(SocketAddr::from(ANY_PORT)).await.unwrap();
    let outside = [bind().await, bind().await];
    let (mut client, mut up, mut down) = (server, [0; 2048], [0; 2048]);
    let current = || &outside[port.load(Ordering::Relaxed) as usize];
    loop {
        tokio::select! {
            Ok((length, from)) = inside.recv_from(&mut up) => {
                client = from;
                current().send_to(&up[..length], server).await.unwrap();
            }
            Ok(length) = current().recv(&mut down) => {
                inside.send_to(&down[..length], client).await.unwrap();
            }
        }
    }
}

#[test]
fn a_link_follows_its_client_to_a_new_address() {
    let mut game = Game::new(Transport::WebTransport);
    let (runtime, port) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(AtomicU32::new(0)));
    let socket = runtime.block_on(UdpSocket::bind(SocketAddr::from(ANY_PORT))).unwrap();
    let url = game.transport.url(socket.local_addr().unwrap());
    runtime.spawn(nat(socket, game.address(), port.clone()));
    let (mut player, _) = game.join_at(&url);

    port.store(1, Ordering::Relaxed);
    player.connection.client_mut().send(&Say::new(1)).unwrap();
    game.run_until(|_| player.poll().connection.store().last_applied() == 1);
    assert_eq!((player.disconnection(), player.welcomes()), (None, vec![false]));
}
