//! The input is a byte of settings, and then the packets that a client sends, one a tick. The server must not panic, must send that client only
//! what a client can read, and must leave a healthy session alone.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause, State};
use kenning_core::{Admission, Channel, Schema, Server, ServerEvent};
use kenning_fuzz::{greeting_client, packets};
use kenning_wire::codec::Reader;
use kenning_wire::datagram::Header;
use kenning_wire::value::Value;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| toml::from_str(include_str!("world.toml")).unwrap());

const GREETS_PROPERLY: u8 = 1;
const IN_A_VOLUME: u8 = 2;
const HAS_DATAGRAMS: u8 = 4;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&settings, stream)) = input.split_first() else { return };
    let mut server = Server::new(SCHEMA.clone()).unwrap();
    let realm = server.realm(if settings & IN_A_VOLUME == 0 { "flat" } else { "deep" }).unwrap();
    for n in 0..32 {
        let point = [n * 31, n * 97 % 1024, n * 57 % 1024].map(|coordinate| coordinate as f64);
        server.spawn_values("Rock", Some((realm, point)), &[("key", Value::UInt(n % 8))]).unwrap();
    }
    let pose = |turn: f64| [("heading", turn.into()), ("pose", Value::Quat([turn.sin(), 0.0, 0.0, turn.cos()]))];
    let bird = server.spawn_values("Bird", Some((realm, [50.0, 50.0, 0.0])), &pose(0.0)).unwrap();
    let (mut healthy, healthy_link) = (greeting_client(), server.open_link(None, [1; 16]));
    let (mut reader, link) = (Client::new(ClientConfig::default()), server.open_link(None, [0x5a; 16]));
    server.set_datagram_size(link, if settings & HAS_DATAGRAMS == 0 { 0 } else { 512 });
    reader.link_opened(Duration::ZERO);
    let greets_properly = settings & GREETS_PROPERLY != 0;
    let greeting = if greets_properly { reader.take_outgoing(Duration::ZERO).to_vec() } else { Vec::new() };

    // The empty pieces are the ticks in which the last footprint and requests take effect.
    let pieces = [(false, &greeting[..])].into_iter().chain(packets(stream).take(64)).chain([(false, &[][..]); 5]);
    for (turn, (is_datagram, piece)) in (0..).zip(pieces) {
        let now = server.tick_period() * turn;
        // It swerves and then flies straight, so that there are frames and then heartbeats.
        let swerve = f64::from(turn.min(8));
        server.set_position(bird, [50.0 + f64::from(turn), 50.0 + swerve.sin()]).unwrap();
        server.set_values(bird, &pose(swerve)).unwrap();
        server.receive(healthy_link, healthy.take_outgoing(now));
        if is_datagram {
            server.receive_datagram(link, piece, Duration::ZERO)
        } else {
            server.receive(link, piece)
        }
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => {
                    if let Ok(session) = server.admit(&greeting, Admission::new().profile("camera")) {
                        server.enter_realm(session, realm).unwrap();
                    }
                }
                ServerEvent::GroupRequest(request) if request.key() % 2 == 0 => request.allow(),
                ServerEvent::Command(command) if command.sequence() % 2 == 0 => _ = server.refuse(&command, 100),
                _ => {}
            }
        }
        while let Some(input) = server.poll_input() {
            let Some((_, &Value::Vec2(toward))) = input.values().last() else { panic!("{input:?}") };
            let past = server.rewind(input.session(), input.drawn_tick());
            assert!(past.along_ray([0.0; 2], toward, f64::INFINITY, 9.0).len() <= 1);
        }
        for outgoing in server.tick(now) {
            if outgoing.link() == healthy_link {
                healthy.receive(outgoing.bytes(), now);
            } else if greets_properly && outgoing.channel() == Channel::Datagram {
                // The input may have acknowledged what was never applied, so the motions need not fit what is held.
                Header::read(&mut Reader::new(outgoing.bytes())).unwrap();
            } else if greets_properly {
                reader.receive(outgoing.bytes(), now);
            }
        }
        while let Some(event) = healthy.poll(now) {
            // The input may have guessed the healthy session's resume token, which only here is no secret.
            if matches!(event, ClientEvent::Disconnected { .. }) {
                return assert!(!greets_properly && stream.windows(16).any(|bytes| bytes == [1; 16]), "{event:?}");
            }
        }
        while let Some(event) = reader.poll(now) {
            let has_failed = matches!(event, ClientEvent::Disconnected { cause: DisconnectCause::Failed(_), .. });
            assert!(!has_failed || settings & HAS_DATAGRAMS != 0, "{event:?}");
        }
    }
    assert_eq!(healthy.state(), State::Open);
});
