//! A session that is resumed on another server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use kenning::bevy::Remote;
use kenning::client::{ClientConfig, ClientEvent};

use crate::game::{Game, NEAR, client, log, mirrors, wolf};

/// Joins the next caller to a server, whose Welcome gets these flags. It gives the caller's link.
fn relay(door: &TcpListener, server: SocketAddr, flags: u8) -> thread::JoinHandle<TcpStream> {
    let door = door.try_clone().unwrap();
    thread::spawn(move || {
        let (near, far) = (door.accept().unwrap().0, TcpStream::connect(server).unwrap());
        let [mut from_near, mut to_near, mut to_far, mut from_far] =
            [&near, &near, &far, &far].map(|link| link.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from_near, &mut to_far));
        thread::spawn(move || {
            let mut head = [0; 6];
            from_far.read_exact(&mut head)?;
            // After a length of one or two bytes, the type, the version and the capabilities.
            head[4 + usize::from(head[0] >> 7)] = flags;
            to_near.write_all(&head)?;
            io::copy(&mut from_far, &mut to_near)
        });
        near
    })
}

#[test]
fn the_mirrors_of_the_server_before_are_despawned_and_the_session_goes_on() {
    for plugin in [mirrors(), mirrors().without_timeline()] {
        let (mut first, mut second) = (Game::new(), Game::new());
        first.spawn(wolf(NEAR, 1));
        second.spawn(wolf(NEAR, 2));
        let door = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = relay(&door, first.host().net().tcp_addresses()[0], 0);
        first.client = client(plugin);
        let url = format!("tcp://{}", door.local_addr().unwrap());
        Remote::connect(first.client.world_mut(), &url, ClientConfig::default()).unwrap();
        first.wait_for_healths(&[1]);
        let old = first.wolves()[0].0;

        link.join().unwrap().shutdown(Shutdown::Both).unwrap();
        relay(&door, second.host().net().tcp_addresses()[0], 3);
        second.client = first.client;
        let has_moved = |event: &ClientEvent| matches!(event, ClientEvent::Welcomed { moved: true, .. });
        second.run_until(|game| log(&game.client).events.iter().any(has_moved));
        assert!(second.client.world().get_entity(old).is_err());
        second.wait_for_healths(&[2]);
        assert!(!log(&second.client).events.contains(&ClientEvent::SessionEnded));
    }
}
