//! Integers, lengths, and finding messages in a stream.

use kenning_wire::codec::{Put, Reader, with_length};
use kenning_wire::stream::Reassembly;

use crate::random::{self, seeds};

fn leb128(value: u64) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], leb128(value >> 7)].concat() }
}

#[test]
fn variable_integers_are_leb128_at_every_width() {
    let edges = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]);
    for value in edges.chain(seeds(2000).map(|mut rng| random::number(&mut rng, 64))) {
        let mut out = vec![9];
        out.var(value);
        assert_eq!(out[1..], leb128(value));
        let reader = || Reader::new(&out[1..]);
        assert_eq!(reader().var64(), Ok(value));
        assert_eq!(reader().var53().ok(), (value < 1 << 53).then_some(value));
        assert_eq!(reader().var32().ok(), u32::try_from(value).ok());
        assert!(Reader::new(&out[1..out.len() - 1]).var64().is_err());
    }
}

#[test]
fn signed_integers_zigzag() {
    for (value, folded) in [(0, 0), (-1, 1), (1, 2), (-2, 3), (1 << 31, 1 << 32), (i64::MIN, u64::MAX)] {
        let mut out = Vec::new();
        out.zig(value);
        assert_eq!(out, leb128(folded));
        assert_eq!(Reader::new(&out).zig64(), Ok(value));
        assert_eq!(Reader::new(&out).zig32().ok(), i32::try_from(value).ok());
    }
}

#[test]
fn a_length_goes_in_front_whatever_its_width() {
    for length in [0, 1, 127, 128, 129, 16_383, 16_384, 1 << 21] {
        let content: Vec<u8> = (0..length).map(|index| index as u8).collect();
        let mut out = vec![7, 7];
        with_length(&mut out, |out| out.raw(&content));
        assert!(out == [vec![7, 7], leb128(length), content].concat(), "{length}");
    }
}

#[test]
fn messages_come_whole_however_the_stream_is_cut() {
    for mut rng in seeds(300) {
        let bodies: Vec<_> = (0..8).map(|index| [vec![index], random::bytes(&mut rng, 299)].concat()).collect();
        let mut stream = Vec::new();
        bodies.iter().for_each(|body| stream.bytes(body));
        let (mut reassembly, mut found) = (Reassembly::default(), Vec::new());
        for mut chunk in stream.chunks(1 + random::number(&mut rng, 10) as usize) {
            while let Some(body) = reassembly.next(&mut chunk, 300).unwrap() {
                found.push(body.to_vec());
            }
        }
        assert_eq!(found, bodies);
    }
}

#[test]
fn a_bad_length_is_refused_on_its_last_byte() {
    for length in [leb128(0), leb128(301), leb128(1 << 32), vec![128; 10]] {
        let mut reassembly = Reassembly::default();
        let is_refused: Vec<_> = length.chunks(1).map(|mut byte| reassembly.next(&mut byte, 300).is_err()).collect();
        assert_eq!(is_refused.iter().position(|&refused| refused), Some(length.len() - 1));
    }
    assert_eq!(Reassembly::default().next(&mut &leb128(300)[..], 300), Ok(None));
}
