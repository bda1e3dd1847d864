//! Encoding and decoding the values of fields.

use std::f64::consts::{PI, TAU};

use kenning_wire::codec::Reader;
use kenning_wire::field_type::{self, FieldType, FloatType};
use kenning_wire::typed::FieldValue;
use kenning_wire::value::{self, Aabb, Ball, Reference, Value, ValueError};

use crate::random::{self, seeds};

const F16: FieldType = FieldType::Float(FloatType::F16);

pub fn encode(value: &Value, field_type: &FieldType) -> Result<Vec<u8>, ValueError> {
    let mut out = Vec::new();
    value::encode(value, field_type, &mut out).map(|()| out)
}

pub fn decode(bytes: &[u8], field_type: &FieldType) -> Value {
    let mut reader = Reader::new(bytes);
    let value = value::decode(&mut reader, field_type).unwrap();
    assert!(reader.is_empty());
    value
}

fn is_within_rounding(sent: &Value, got: &Value, field_type: &FieldType) -> bool {
    let near = |sent: &[f64], got: &[f64], float: &FloatType| {
        sent.iter().zip(got).all(|(sent, got)| {
            let half_step = match *float {
                FloatType::F16 => (sent.abs() / 2048.0).max(2f64.powi(-25)),
                FloatType::F32 => sent.abs() / 2f64.powi(24),
                FloatType::Quantized { min, max, bits } => {
                    // A side of zero that gets one step, and is due almost one and a half, has the longest.
                    let stretch = if min < 0.0 && max > 0.0 { 1.5 } else { 1.0 };
                    stretch * (max - min) / (2f64.powi(bits.into()) - 1.0) / 2.0 + 1e-11
                }
                _ => 0.0,
            };
            (sent - got).abs() <= half_step
        })
    };
    match (sent, got, field_type) {
        (Value::Float(a), Value::Float(b), FieldType::Float(float)) => near(&[*a], &[*b], float),
        (Value::Vec2(a), Value::Vec2(b), FieldType::Vec2(float)) => near(a, b, float),
        (Value::Vec3(a), Value::Vec3(b), FieldType::Vec3(float)) => near(a, b, float),
        (Value::Quat(a), Value::Quat(b), FieldType::Quat(float)) => near(a, b, float),
        (Value::Float(a), Value::Float(b), FieldType::Angle { bits }) => {
            ((a - b + PI).rem_euclid(TAU) - PI).abs() <= PI / 2f64.powi((*bits).into()) + 1e-11
        }
        (Value::List(a), Value::List(b), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_within_rounding(a, b, of))
        }
        (Value::Optional(Some(a)), Value::Optional(Some(b)), FieldType::Optional(of)) => is_within_rounding(a, b, of),
        (Value::Map(a), Value::Map(b), FieldType::Map { of, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_within_rounding(&a.1, &b.1, of))
        }
        (Value::Struct(_), Value::Struct(_), FieldType::Struct(members)) => members
            .iter()
            .all(|(name, of)| is_within_rounding(sent.member(name).unwrap(), got.member(name).unwrap(), of)),
        _ => sent == got,
    }
}

#[test]
fn a_value_comes_back_within_half_a_step_and_can_be_sent_on_unchanged() {
    for mut rng in seeds(20_000) {
        let field_type = random::field_type(&mut rng);
        let sent = random::value(&mut rng, &field_type);
        let bytes = encode(&sent, &field_type).unwrap();
        let got = decode(&bytes, &field_type);
        assert!(is_within_rounding(&sent, &got, &field_type), "{sent:?} became {got:?} in {field_type:?}");
        assert_eq!(encode(&got, &field_type).as_ref(), Ok(&bytes), "{got:?} in {field_type:?}");
        assert!(bytes.len() <= field_type::max_width(&field_type));
        assert!(field_type::fixed_width(&field_type).is_none_or(|width| width == bytes.len()));
        assert!(encode(&value::zero(&field_type), &field_type).is_ok());
    }
}

#[test]
fn a_damaged_value_is_refused_or_is_a_sound_one() {
    let mut refused = 0;
    for mut rng in seeds(10_000) {
        let field_type = random::field_type(&mut rng);
        let bytes = encode(&random::value(&mut rng, &field_type), &field_type).unwrap();
        match value::decode(&mut Reader::new(&random::damaged(&mut rng, &bytes)), &field_type) {
            Ok(value) => assert!(encode(&value, &field_type).is_ok(), "{value:?} in {field_type:?}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 3000);
}

#[test]
fn half_precision_rounds_once_so_every_machine_and_sdk_agrees() {
    let real = |bits: u16| f64::from_value(decode(&bits.to_le_bytes(), &F16)).unwrap();
    for below in (0..0x7bff).step_by(13).flat_map(|bits| [bits, bits | 0x8000]) {
        let tie = (real(below) + real(below + 1)) / 2.0;
        let [inside, outside] = [tie.to_bits() - 1, tie.to_bits() + 1].map(f64::from_bits);
        for (value, nearest) in [(inside, below), (tie, below + below % 2), (outside, below + 1)] {
            assert_eq!(encode(&value.into(), &F16).unwrap(), nearest.to_le_bytes(), "{value}");
        }
    }
    assert_eq!(encode(&65520f64.next_down().into(), &F16).unwrap(), [0xff, 0x7b]);
    assert_eq!(encode(&1e-300.into(), &F16).unwrap(), [0, 0]);
}

#[test]
fn integers_fit_up_to_their_ends_and_no_further() {
    for (bits, signed, variable) in (0..16).map(|n| (8 << (n % 4), n & 4 != 0, n & 8 != 0)) {
        let field_type = FieldType::Int { bits, signed, variable };
        let (min, max) = if signed { (-(1i128 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        for number in [min - 1, min, max, max + 1] {
            let forms = [u64::try_from(number).ok().map(Value::UInt), i64::try_from(number).ok().map(Value::Int)];
            for value in forms.into_iter().flatten() {
                assert_eq!(encode(&value, &field_type).is_ok(), (min..=max).contains(&number), "{value:?} {bits}");
            }
        }
    }
}

#[test]
fn a_value_that_does_not_fit_says_why() {
    let tenth = FieldType::Float(FloatType::Quantized { min: 0.0, max: 0.1, bits: 8 });
    let colours = FieldType::Enum(vec!["red".into(), "blue".into()]);
    let cases: [(Value, &FieldType, &str); 17] = [
        (256u16.into(), &u8::field_type(), "256 is outside its range, 0 to 255"),
        (1.0.into(), &u8::field_type(), "it takes an integer"),
        (0.11.into(), &tenth, "0.11 is outside its range, 0 to 0.1"),
        (65520.0.into(), &F16, "65520 is outside"),
        (1e39.into(), &F16, "is outside"),
        (1e39.into(), &f32::field_type(), "1e39 is outside"),
        ([0.0, f64::NAN].into(), &FieldType::Vec2(FloatType::F64), "NaN"),
        (f64::INFINITY.into(), &FieldType::Angle { bits: 8 }, "infinite"),
        ("éé".into(), &FieldType::String { cap: 3 }, "4 bytes are past its cap of 3 bytes"),
        (vec![true; 256].into(), &Vec::<bool>::field_type(), "256 items are past its cap of 255 items"),
        ("green".into(), &colours, "\"green\" is not one of its values"),
        ("é".repeat(1 << 20).into(), &colours, "éé…\" is not one of its values"),
        (1e300.into(), &tenth, "1e300 is outside"),
        (Value::Enum(2), &colours, "0 to 1"),
        (Aabb::new([1.0, 0.0], [0.0, 0.0]).into(), &FieldType::Box, "min no more than max"),
        (Ball { axes: 9, ..Ball::default() }.into(), &FieldType::Ball, "two or three axes"),
        (Reference::from_serial(1 << 53).into(), &FieldType::Reference, "refers to"),
    ];
    for (value, field_type, words) in cases {
        let error = encode(&value, field_type).unwrap_err().to_string();
        assert!(error.contains(words) && error.len() < 100, "{error}");
    }
    assert_eq!(encode(&0.1f32.into(), &tenth), Ok(vec![255]));
    assert_eq!(encode(&"blue".into(), &colours), Ok(vec![1]));
    assert_eq!(encode(&2u8.into(), &F16), Ok(vec![0, 0x40]));
}

#[test]
fn typed_values_encode_as_their_dynamic_forms_do() {
    fn check<T: FieldValue + PartialEq + std::fmt::Debug>(typed: T) {
        let mut bytes = Vec::new();
        typed.encode(&T::field_type(), &mut bytes).unwrap();
        assert_eq!(Ok(&bytes), encode(&typed.to_value(), &T::field_type()).as_ref());
        assert_eq!(T::from_value(decode(&bytes, &T::field_type())), Some(typed));
    }
    check(i8::MIN);
    check(u64::MAX);
    check(0.1f32);
    check([0.1, 0.2, 0.3f64]);
    check("é".to_owned());
    check(vec![1u8, 255]);
    check(vec![vec![1u8], vec![]]);
    check(vec![-1i16, 300]);
    check(Ball::new([1.0, 2.0], 3.0));
    assert_eq!(u8::from_value(Value::UInt(256)), None);
}
