//! Bits, and what frames pack tightly: ids, marks, headers and exact positions.

use fastrand::Rng;
use kenning_wire::bits::{BitReader, BitWriter};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::codec::{Decoded, Reader};
use kenning_wire::declare::Audience;
use kenning_wire::exact::ExactPosition;
use kenning_wire::field_type::FieldType;
use kenning_wire::frame::{FrameFormat, FrameHeader};
use kenning_wire::update::{Marks, put_id, read_id};

use crate::random::{self, number, seeds};

pub fn packed(put: impl FnOnce(&mut BitWriter<'_>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = BitWriter::new(&mut bytes);
    put(&mut writer);
    writer.finish();
    bytes
}

/// `read` must take every byte.
#[track_caller]
pub fn unpacked<T>(bytes: &[u8], read: impl FnOnce(&mut BitReader<'_, '_>) -> Decoded<T>) -> T {
    let mut reader = Reader::new(bytes);
    let value = read(&mut BitReader::new(&mut reader)).unwrap();
    assert!(reader.is_empty());
    value
}

#[test]
fn bits_go_lowest_first_and_are_padded_with_zeros() {
    for rng in &mut seeds(2000).collect::<Vec<_>>() {
        let widths: Vec<_> = (0..rng.u8(..12)).map(|_| rng.u32(..64)).collect();
        let numbers: Vec<_> = widths.into_iter().map(|width| (rng.u64(..1 << width), width)).collect();
        let bytes = packed(|out| numbers.iter().for_each(|&(value, width)| out.wide_bits(value, width)));
        let bits: Vec<_> =
            numbers.iter().flat_map(|&(value, width)| (0..width).map(move |bit| value >> bit & 1)).collect();
        assert!(bytes.iter().map(|&byte| u64::from(byte)).eq(bits.chunks(8).map(as_number)));
        unpacked(&bytes, |reader| {
            let mut rest = &bits[..];
            while let Some(piece) =
                rest.split_off(..rng.usize(..=32).min(rest.len())).filter(|it| it.len() + rest.len() > 0)
            {
                assert_eq!(u64::from(reader.bits(piece.len() as u32)?), as_number(piece));
            }
            Ok(())
        });
    }
}

fn as_number(bits: &[u64]) -> u64 {
    bits.iter().rfold(0, |high, bit| 2 * high + bit)
}

#[test]
fn a_gamma_comes_back_the_same_and_has_31_zeros_at_most() {
    assert_eq!([0, 1, 2].map(|value| packed(|out| out.gamma(value))), [[0b1], [0b010], [0b110]]);
    let edges = (1..32).flat_map(|bit| [(1 << bit) - 2, (1 << bit) - 1]).chain([u32::MAX - 1]);
    for value in edges.chain(seeds(2000).map(|mut rng| number(&mut rng, 31) as u32)) {
        let bytes = packed(|out| out.gamma(value));
        assert_eq!(bytes.len() as u32, (2 * (value + 1).ilog2() + 1).div_ceil(8));
        assert_eq!(unpacked(&bytes, |bits| bits.gamma()), value);
        let signed = if value % 2 == 0 { i64::from(value / 2) } else { -i64::from(value / 2) - 1 };
        assert_eq!(i64::from(unpacked(&bytes, |bits| bits.signed_gamma())), signed);
    }
    assert!(BitReader::new(&mut Reader::new(&[0, 0, 0, 0, 1, 0, 0, 0, 0])).gamma().is_err());
}

#[test]
fn an_id_comes_back_at_every_width_and_is_escaped_only_if_it_must_be() {
    for (width, rng) in (0..=29).cycle().zip(&mut seeds(600).collect::<Vec<_>>()) {
        let top = (1u32 << width) - 1;
        for id in [0, top.saturating_sub(1), top, (1 << 29) - 1, number(rng, 29) as u32] {
            let bytes = packed(|out| put_id(id, width, out));
            assert_eq!(bytes.len() as u32, (if id < top { width } else { width + 29 }).div_ceil(8));
            assert_eq!(unpacked(&bytes, |bits| read_id(width, bits)), id);
        }
    }
}

#[test]
fn marks_name_the_changed_fields_that_travel_in_updates() {
    for rng in &mut seeds(5000).collect::<Vec<_>>() {
        let count = (number(rng, 7) as usize).min(64);
        let kinds: Vec<_> = (0..count).map(|_| rng.usize(..4)).collect();
        let to = [Audience::All, Audience::All, Audience::Enter, Audience::Owner];
        let fields: Vec<_> =
            kinds.iter().map(|&kind| FieldInfo::new("f", to[kind], FieldType::Angle { bits: 8 }, kind == 0)).collect();
        let [smooth, others]: [u64; 2] =
            [0, 1].map(|kind| (0..count).map(|at| u64::from(kinds[at] == kind) << at).sum());
        let (marks, changed) =
            (Marks::new(&fields), rng.u64(..) & [u64::MAX, smooth, 1 << rng.u8(..64)][rng.usize(..3)]);
        let bytes = packed(|out| marks.put(changed, out));
        assert_eq!(unpacked(&bytes, |bits| marks.read(bits)), changed & (smooth | others));
        let own_flags = if changed & others != 0 && others.count_ones() > 1 { others.count_ones() } else { 0 };
        assert_eq!(bytes.len() as u32, (smooth.count_ones() + u32::from(others != 0) + own_flags).div_ceil(8));
    }
}

#[test]
fn a_header_comes_back_the_same_and_is_one_byte_if_it_says_nothing_new() {
    let ticks = |rng: &mut Rng| number(rng, 32).max(1) as u32;
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let [old, new] = [(); 2].map(|()| FrameFormat { span: ticks(rng), id_bits: rng.u8(..=29) });
        let format = if rng.bool() { old } else { new };
        let step = if rng.bool() { format.span } else { ticks(rng) };
        let (reset, records) = (rng.bool().then(|| rng.u8(..)), rng.bool().then(|| number(rng, 32) as usize));
        let (header, mut bytes) = (FrameHeader { reset, complete: rng.bool(), step, format, records }, Vec::new());
        header.put(old, &mut bytes);
        let mut reader = Reader::new(&bytes);
        assert_eq!(FrameHeader::read(&mut reader, old), Ok(header));
        assert!(reader.is_empty() && bytes.len() <= FrameHeader::LONGEST);
        assert_eq!(bytes.len() == 1, (reset, records, format, step) == (None, None, old, old.span));
        assert!(FrameHeader::read(&mut Reader::new(&bytes[..rng.usize(..bytes.len())]), old).is_err());
    }
}

#[test]
fn an_exact_position_and_a_step_to_it_lose_nothing() {
    let mut stepped = 0;
    for rng in &mut seeds(5000).collect::<Vec<_>>() {
        let axes = rng.u8(2..=3);
        let [from, to] = [(); 2].map(|()| {
            let is_single = rng.bool();
            let mut point = [(); 3].map(|()| [random::real(rng), -0.0][usize::from(rng.u8(..9) == 0)]);
            point[usize::from(axes)..].fill(0.0);
            point.map(|coordinate| if is_single { f64::from(coordinate as f32) } else { coordinate })
        });
        let ([old, new], mut bytes) = ([from, to].map(|point| ExactPosition::new(point, axes)), Vec::new());
        ExactPosition::put(Some(old), &mut bytes);
        let is_single = from.iter().all(|&coordinate| f64::from(coordinate as f32) == coordinate);
        assert_eq!(bytes.len(), 1 + usize::from(axes) * if is_single { 4 } else { 8 });
        if new.can_step_from(old) {
            new.put_step(old, &mut bytes);
        }
        let mut reader = Reader::new(&bytes);
        let mut held = ExactPosition::read(&mut reader, Some(axes)).unwrap().unwrap();
        assert_eq!(held.coordinates().map(f64::to_bits), from.map(f64::to_bits));
        if new.can_step_from(old) {
            held.read_step(&mut reader).unwrap();
            assert_eq!(held.coordinates().map(f64::to_bits), to.map(f64::to_bits));
            stepped += 1;
        }
        assert!(reader.is_empty());
    }
    assert!(stepped > 2000);
}
