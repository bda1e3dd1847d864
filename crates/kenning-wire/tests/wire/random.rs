//! Seeded types, values and damage.

use std::collections::BTreeMap;

use fastrand::Rng;
use kenning_wire::field_type::{self, FieldType, FloatType};
use kenning_wire::value::{Aabb, Ball, Reference, Value};

pub fn seeds(count: u64) -> impl Iterator<Item = Rng> {
    (0..count).map(Rng::with_seed)
}

/// Below `2^bits`, with every width as likely as any other.
pub fn number(rng: &mut Rng, bits: u8) -> u64 {
    rng.u64(..) >> rng.u8(64 - bits..64)
}

pub fn bytes(rng: &mut Rng, most: usize) -> Vec<u8> {
    (0..rng.usize(..=most)).map(|_| rng.u8(..)).collect()
}

pub fn text(rng: &mut Rng, most_bytes: usize) -> String {
    (0..rng.usize(..=most_bytes / 4)).map(|_| rng.char(..)).collect()
}

pub fn real(rng: &mut Rng) -> f64 {
    (rng.f64() - 0.5) * 10f64.powi(rng.i32(-3..5))
}

fn float_type(rng: &mut Rng) -> FloatType {
    let min = real(rng);
    let quantized = FloatType::Quantized { min, max: min + 0.01 + real(rng).abs(), bits: rng.u8(1..=32) };
    [FloatType::F16, FloatType::F32, FloatType::F64, quantized, quantized][rng.usize(..5)]
}

pub fn field_type(rng: &mut Rng) -> FieldType {
    if rng.u8(..4) == 0 { container(rng, 3) } else { plain_type(rng) }
}

/// At most `depth` deep.
pub fn container(rng: &mut Rng, depth: u8) -> FieldType {
    let inner = |rng: &mut Rng| if depth > 1 && rng.bool() { container(rng, depth - 1) } else { plain_type(rng) };
    match rng.u8(..5) {
        0 => FieldType::List { cap: rng.u32(..9), of: inner(rng).into() },
        1 => FieldType::Array { len: rng.u32(1..5), of: inner(rng).into() },
        2 => FieldType::Struct((0..rng.u8(1..10)).map(|index| (format!("m{index}"), inner(rng))).collect()),
        3 => FieldType::Optional(field_type::required(&inner(rng)).clone().into()),
        _ => {
            let is_key = |it: &_| matches!(it, FieldType::Int { .. } | FieldType::Enum(_) | FieldType::String { .. });
            let key = std::iter::repeat_with(|| plain_type(rng)).find(is_key).unwrap();
            FieldType::Map { cap: rng.u32(..9), key: key.into(), of: inner(rng).into() }
        }
    }
}

fn plain_type(rng: &mut Rng) -> FieldType {
    match rng.u8(..14) {
        0 => FieldType::Bool,
        1 | 2 => FieldType::Int { bits: 8 << rng.u8(..4), signed: rng.bool(), variable: rng.bool() },
        3 => FieldType::Float(float_type(rng)),
        4 => FieldType::Angle { bits: rng.u8(1..=32) },
        5 => FieldType::Vec2(float_type(rng)),
        6 => FieldType::Vec3(float_type(rng)),
        7 => FieldType::Quat(float_type(rng)),
        8 => FieldType::Enum((0..rng.u8(1..200)).map(|index| format!("v{index}")).collect()),
        9 => FieldType::String { cap: rng.u32(..300) },
        10 => FieldType::Bytes { cap: rng.u32(..300) },
        11 => FieldType::Reference,
        12 => FieldType::Box,
        _ => FieldType::Ball,
    }
}

fn floats<const N: usize>(rng: &mut Rng, float: FloatType) -> [f64; N] {
    std::array::from_fn(|_| match float {
        FloatType::Quantized { min, max, .. } => [min, max, min + (max - min) * rng.f64() * 0.999][rng.usize(..3)],
        _ => real(rng),
    })
}

pub fn value(rng: &mut Rng, field_type: &FieldType) -> Value {
    let [x, y, z] = floats(rng, FloatType::F64);
    match *field_type {
        FieldType::Bool => Value::Bool(rng.bool()),
        FieldType::Int { bits, signed: false, .. } => Value::UInt(number(rng, bits)),
        FieldType::Int { bits, .. } => Value::Int(number(rng, bits - 1) as i64 ^ -i64::from(rng.bool())),
        FieldType::Float(float) => Value::Float(floats::<1>(rng, float)[0]),
        FieldType::Angle { .. } => Value::Float(x),
        FieldType::Vec2(float) => Value::Vec2(floats(rng, float)),
        FieldType::Vec3(float) => Value::Vec3(floats(rng, float)),
        FieldType::Quat(float) => Value::Quat(floats(rng, float)),
        FieldType::Enum(ref names) => Value::Enum(rng.u32(..names.len() as u32)),
        FieldType::String { cap } => Value::String(text(rng, cap as usize)),
        FieldType::Bytes { cap } => Value::Bytes(bytes(rng, cap as usize)),
        FieldType::List { cap, ref of } => Value::List((0..rng.u32(..=cap)).map(|_| value(rng, of)).collect()),
        FieldType::Array { len, ref of } => Value::List((0..len).map(|_| value(rng, of)).collect()),
        FieldType::Optional(ref of) => Value::Optional((rng.u8(..4) != 0).then(|| value(rng, of).into())),
        FieldType::Struct(ref members) => {
            Value::Struct(members.iter().map(|(name, of)| (name.clone(), value(rng, of))).collect())
        }
        FieldType::Map { cap, ref key, ref of } => {
            sorted_map((0..rng.u32(..=cap)).map(|_| (value(rng, key), value(rng, of))).collect())
        }
        FieldType::Reference => Value::Reference(Reference::from_serial(number(rng, 53))),
        FieldType::Box if rng.bool() => Value::Box(Aabb::new([x, y], [x + 1.0, y])),
        FieldType::Box => Value::Box(Aabb::new([x, y, z], [x, y + 2.0, z + 3.0])),
        _ if rng.bool() => Value::Ball(Ball::new([x, y], z.abs())),
        _ => Value::Ball(Ball::new([x, y, z], 0.0)),
    }
}

/// Of equal keys the last counts.
pub fn sorted_map(entries: Vec<(Value, Value)>) -> Value {
    let rank = |key: &Value| match key {
        Value::UInt(number) => (i128::from(*number), String::new()),
        Value::Int(number) => (i128::from(*number), String::new()),
        Value::Enum(index) => (i128::from(*index), String::new()),
        Value::String(text) => (0, text.clone()),
        other => panic!("{other:?} is no key"),
    };
    let by_rank: BTreeMap<_, _> = entries.into_iter().map(|entry| (rank(&entry.0), entry)).collect();
    Value::Map(by_rank.into_values().collect())
}

pub fn damaged(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let at = rng.usize(..bytes.len());
    match rng.u8(..3) {
        0 => bytes[at] = rng.u8(..),
        1 => bytes.insert(at, rng.u8(..)),
        _ => bytes.truncate(at),
    }
    bytes
}
