//! Encoding and decoding the messages of a link.

use std::time::Duration;

use fastrand::Rng;
use kenning_wire::codec::Reader;
use kenning_wire::codes::{CloseReason, Denial, Refusal};
use kenning_wire::message::{
    Ack, Applied, ClientMessage, CommandMessage, Hello, LinkQuality, RequestMessage, ServerMessage, Welcome,
};

use crate::random::{self, number, seeds};

fn body(put: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    put(&mut out);
    let mut reader = Reader::new(&out);
    let body = reader.bytes().unwrap().to_vec();
    assert!(reader.is_empty());
    body
}

fn maybe<const N: usize>(rng: &mut Rng) -> Option<[u8; N]> {
    rng.bool().then(|| std::array::from_fn(|_| rng.u8(..)))
}

fn time(rng: &mut Rng) -> Duration {
    Duration::from_micros(100 * number(rng, 32))
}

#[test]
fn a_time_is_rounded_down_and_stops_at_the_longest() {
    for (delay, micros) in [(Duration::from_nanos(299_999), 200), (Duration::MAX, 100 * u64::from(u32::MAX))] {
        let ack = |delay| ClientMessage::Ack(Ack { delay, ..Ack::default() });
        assert_eq!(ClientMessage::decode(&body(|out| ack(delay).put(out))), Ok(ack(Duration::from_micros(micros))));
    }
}

#[test]
fn a_clients_messages_come_back_the_same_and_not_when_cut_short() {
    for rng in &mut seeds(300).collect::<Vec<_>>() {
        let (kind, token) = (&random::text(rng, 64), &random::bytes(rng, 200));
        let (applied, sequence) = (Applied { epoch: rng.u8(..), tick: number(rng, 53) }, number(rng, 53));
        let (drawn_tick, drawn_fraction, command) = (number(rng, 53), rng.u8(..), rng.u32(..));
        let (catalog_hash, resume_token) = (maybe(rng), maybe(rng));
        let vertices = (0..rng.u8(..20)).map(|_| [random::real(rng), random::real(rng), 0.0]).collect();
        for message in [
            ClientMessage::Hello(Hello { kind, token, catalog_hash, resume_token, applied_tick: applied.tick }),
            ClientMessage::Ack(Ack { applied, holds_motion: rng.bool(), heard_later: sequence, delay: time(rng) }),
            ClientMessage::Command(CommandMessage {
                sequence,
                applied,
                drawn_tick,
                drawn_fraction,
                command,
                fields: &[],
            }),
            ClientMessage::Request(RequestMessage { sequence, subscribe: rng.bool(), set: command, key: rng.u64(..) }),
            ClientMessage::Footprint { applied, axes: rng.u8(2..=3), vertices },
            ClientMessage::Goodbye,
        ] {
            let body = body(|out| message.put(out));
            assert!(ClientMessage::decode(&body[..rng.usize(..body.len())]).is_err(), "{message:?}");
            if !matches!(message, ClientMessage::Command(_)) {
                assert_eq!(ClientMessage::decode(&[&body[..], b"later"].concat()).as_ref(), Ok(&message));
            }
            assert_eq!(ClientMessage::decode(&body), Ok(message));
        }
    }
}

#[test]
fn a_servers_messages_come_back_the_same() {
    for rng in &mut seeds(300).collect::<Vec<_>>() {
        let (bytes, explanation) = (&random::bytes(rng, 300), &random::text(rng, 100));
        let frame = [&[rng.u8(128..)], &bytes[..]].concat();
        let quality = LinkQuality::new(time(rng), time(rng), f64::from(rng.u8(..)) / 255.0);
        let welcome = Welcome {
            resumed: rng.bool(),
            moved: rng.bool(),
            tick: number(rng, 53),
            catalog_hash: rng.u64(..).to_le_bytes(),
            catalog: bytes,
            resume_token: maybe(rng),
            resume_grace_ms: rng.u32(..),
            max_client_body: rng.u32(..),
            max_frame: rng.u32(..),
            next_command: number(rng, 53),
            next_request: number(rng, 53),
        };
        for message in [
            ServerMessage::Welcome(welcome),
            ServerMessage::ForeignWelcome { version: rng.u32(3..) },
            ServerMessage::Ping {
                tick: number(rng, 53),
                after_hitch: rng.bool(),
                quality: rng.bool().then_some(quality),
            },
            ServerMessage::Heartbeat { ticks: number(rng, 53) },
            ServerMessage::Close { reason: CloseReason::from_code(rng.u32(..14)), code: rng.u32(..), explanation },
            ServerMessage::Part { last: rng.bool(), piece: bytes },
            ServerMessage::Frame(&frame),
            ServerMessage::Datagrams { base: number(rng, 53) },
            ServerMessage::Unknown(&[99, 1]),
        ] {
            assert_eq!(ServerMessage::decode(&body(|out| message.put(out))), Ok(message));
        }
    }
}

#[test]
fn a_greeting_has_limits_and_another_version_is_not_read() {
    let is_taken = |kind, token| {
        let hello = Hello { kind: &"k".repeat(kind), token: &vec![0; token], ..Hello::default() };
        ClientMessage::decode(&body(|out| ClientMessage::Hello(hello).put(out))).is_ok()
    };
    assert_eq!([is_taken(64, 4096), is_taken(65, 0), is_taken(0, 4097)], [true, false, false]);
    assert_eq!(ClientMessage::decode(b"\x01KENN\x03\xff"), Ok(ClientMessage::ForeignHello { version: 3 }));
}

#[test]
fn a_clients_malformed_message_says_why() {
    let infinite = [&[5, 0, 0, 2, 1][..], &[0; 8], &f64::INFINITY.to_le_bytes()].concat();
    for (body, words) in [
        (&b"\x01HTTP\x01"[..], "not Kenning's"),
        (b"\x01KENN\x02\0\0\0\x01h\0\0", "wrong length"),
        (b"\x01KENN\x02\0\x01\xff\0\0\0\0", "UTF-8"),
        (&[4, 1, 2, 0, 0], "neither subscribes"),
        (&[4, 1, 0x81, 0, 0, 0], "neither subscribes"),
        (&[5, 0, 0, 4, 0], "axes"),
        (&infinite, "infinite"),
        (&[99], "unknown type"),
    ] {
        let error = ClientMessage::decode(body).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn codes_keep_their_numbers() {
    for code in (0..200).chain([u32::MAX]) {
        let codes =
            [CloseReason::from_code(code).code(), Refusal::from_code(code).code(), Denial::from_code(code).code()];
        assert_eq!(codes, [code; 3]);
    }
    assert_eq!((Refusal::RealmChanged.code(), Denial::NotInProfile.code(), CloseReason::Kicked.code()), (3, 2, 7));
}
