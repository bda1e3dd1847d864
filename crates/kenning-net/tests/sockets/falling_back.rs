//! A connection that is given several URLs.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use kenning::client::ClientConfig;
use kenning_net::{Connection, NetConfig};

use crate::connecting::deaf_port;
use crate::game::{ANY_PORT, Game, Player, Transport};
use crate::relay::Relay;
use crate::udp_relay::UdpRelay;

fn player(urls: &[String]) -> Player {
    Player { connection: Connection::open_any(urls, ClientConfig::default()).unwrap(), events: Vec::new() }
}

#[test]
fn with_all_udp_dropped_it_takes_a_websocket_and_resumes_on_that() {
    let mut game = Game::with(Transport::WebTransport, NetConfig::default().websocket(ANY_PORT), |_| {});
    let udp = UdpRelay::to(game.address(), 1.0);
    let mut tcp = Relay::to(Transport::WebSocket, game.net.websocket_addresses()[0]);
    let urls = [Transport::WebTransport.url(udp.address), Transport::WebSocket.url(tcp.address())];
    let mut blocked = player(&urls);
    game.run_until(|_| blocked.poll().connection.store().complete());
    assert_eq!((blocked.connection.url(), blocked.disconnection()), (Some(&*urls[1]), None));
    assert!(udp.dropped() > 0);

    udp.set_loss(0.0);
    tcp.cut();
    tcp.mend();
    let mut newcomer = player(&urls);
    game.run_until(|_| newcomer.poll().welcomes() == [false] && blocked.poll().welcomes() == [false, true]);
    assert_eq!([newcomer.connection.url(), blocked.connection.url()], [Some(&*urls[0]), Some(&*urls[1])]);
}

#[test]
fn a_url_that_is_refused_is_passed_over_with_no_event() {
    let (mut game, (_port, deaf)) = (Game::new(Transport::Tcp), deaf_port());
    let mut player = player(&[format!("ws://{deaf}"), game.url(), format!("tcp://{deaf}")]);
    game.run_until(|_| player.poll().connection.store().complete());
    assert_eq!((player.connection.url(), player.disconnection()), (Some(&*game.url()), None));
}

#[test]
fn a_url_that_opens_and_says_nothing_is_not_tried_first_again() {
    let (mut game, mute) = (Game::new(Transport::Tcp), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut player = player(&[format!("tcp://{}", mute.local_addr().unwrap()), game.url()]);
    drop(mute.accept().unwrap());
    game.run_until(|_| player.poll().connection.store().complete());
    assert_eq!(player.connection.url(), Some(&*game.url()));
}

#[test]
fn a_url_that_is_draining_hands_the_session_on_past_a_dead_one() {
    const FULL: u8 = 8;
    const SHUTTING_DOWN: u8 = 9;
    for reason in [FULL, SHUTTING_DOWN] {
        let (mut game, (_port, deaf)) = (Game::new(Transport::Tcp), deaf_port());
        let draining = TcpListener::bind("127.0.0.1:0").unwrap();
        let urls = [format!("tcp://{}", draining.local_addr().unwrap()), format!("tcp://{deaf}"), game.url()];
        let mut player = player(&urls);
        let (near, far) = (draining.accept().unwrap().0, TcpStream::connect(game.address()).unwrap());
        for (from, to) in [(&near, &far), (&far, &near)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
        game.run_until(|_| player.poll().connection.store().complete());

        [near, far].iter().for_each(|link| link.shutdown(Shutdown::Both).unwrap());
        draining.set_nonblocking(true).unwrap();
        let mut turned_away = Vec::new();
        game.run_until(|_| {
            if let Ok((mut link, _)) = draining.accept() {
                link.write_all(&[4, 3, reason, 0, 0]).unwrap();
                turned_away.push(link);
            }
            player.poll().welcomes().len() == 2
        });
        assert_eq!((player.welcomes(), turned_away.len()), (vec![false, true], 1));
        assert_eq!(player.connection.url(), Some(&*urls[2]));
    }
}

#[test]
fn when_none_works_each_is_named_without_its_path() {
    let (mut game, (_port, deaf)) = (Game::new(Transport::Tcp), deaf_port());
    let mut player = player(&[format!("ws://{deaf}/play?key=secret"), format!("tcp://{deaf}")]);
    game.run_until(|_| player.poll().disconnection().is_some());
    let why = player.failure();
    assert!(why.starts_with(&format!("ws://{deaf}: ")) && why.contains(&format!("; tcp://{deaf}: ")), "{why}");
    assert_eq!(player.connection.url(), None);
}

#[test]
fn a_bad_list_is_refused() {
    let (_port, deaf) = deaf_port();
    let url = format!("tcp://{deaf}");
    for (urls, fault) in [(vec![], "no URL"), (vec![&*url; 9], "at most 8"), (vec![&url, "nowhere"], "\"nowhere\"")] {
        let error = Connection::open_any(urls, ClientConfig::default()).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}
