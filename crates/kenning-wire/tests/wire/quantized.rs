//! Zero and the ends of a quantized range.

use kenning_wire::field_type::{FieldType, FloatType};
use kenning_wire::typed::FieldValue;
use kenning_wire::value::{Value, ValueError};

use crate::random::{self, seeds};
use crate::values::{decode, encode};

fn range(min: f64, max: f64, bits: u8) -> FieldType {
    FieldType::Float(FloatType::Quantized { min, max, bits })
}

fn round_trip<T: FieldValue>(value: T, field_type: &FieldType) -> T {
    T::from_value(decode(&encode(&value.to_value(), field_type).unwrap(), field_type)).unwrap()
}

#[test]
fn zero_and_both_ends_come_back_exact_as_f64_and_as_f32() {
    let chosen = [[-1.0, 1.0], [-0.3, 0.9], [0.3, 0.9], [-0.9, -0.3], [-0.7, 0.0], [-1e-9, 1e9], [-1e9, 1e-9]];
    let drawn = seeds(500).map(|mut rng| [random::real(&mut rng), random::real(&mut rng)]);
    for [a, b] in chosen.into_iter().chain(drawn) {
        let (min, max) = (a.min(b), a.max(b));
        for bits in 1..=32 {
            let field_type = range(min, max, bits);
            let zero = (bits > 1).then_some(0f64.clamp(min, max));
            for value in [min, max].into_iter().chain(zero) {
                assert_eq!(round_trip(value, &field_type).to_bits(), value.to_bits(), "{value} in {field_type:?}");
                assert_eq!(round_trip(value as f32, &field_type), value as f32, "{field_type:?}");
            }
        }
    }
}

#[test]
fn a_client_that_ignores_the_zero_is_at_most_a_step_off() {
    for mut rng in seeds(5000) {
        let (min, max, bits) = (-random::real(&mut rng).abs(), random::real(&mut rng).abs(), rng.u8(2..=8));
        let top = u8::MAX >> (8 - bits);
        let (q, step) = (rng.u8(..=top), (max - min) / f64::from(top));
        let value = f64::from_value(decode(&[q], &range(min, max, bits))).unwrap();
        assert!((value - (min + step * f64::from(q))).abs() <= step * 1.000001, "{q} of {top}, {min} to {max}");
    }
}

#[test]
fn rounding_past_an_end_gives_that_end() {
    let above_one = 1f32.next_up();
    for bits in [2, 10, 16, 32] {
        let unit = FloatType::Quantized { min: -1.0, max: 1.0, bits };
        let turns = FieldType::List { cap: 2, of: FieldType::Quat(unit).into() };
        let sent = vec![[0.0, 0.0, 0.0, above_one], [-above_one.next_up(), 0.0, 0.0, 0.0]];
        assert_eq!(round_trip(sent, &turns), [[0.0, 0.0, 0.0, 1.0], [-1.0, 0.0, 0.0, 0.0]]);
        assert_eq!(round_trip(0.7, &range(0.0, 0.7f32.into(), bits)), f64::from(0.7f32));
        assert_eq!(round_trip(0.3 - 0.1 - 0.2, &range(0.0, 1.0, bits)), 0.0);
    }
}

#[test]
fn more_than_rounding_is_out_of_range() {
    let cases = [(-1.0, 1.0, 1.00001), (0.0, 100.0, -0.001), (1e9, 1e9 + 10.0, 1e9 + 11.0), (0.0, 1e100, 2e100)];
    for (min, max, value) in cases {
        let outcome = encode(&Value::Float(value), &range(min, max, 8));
        assert!(matches!(outcome, Err(ValueError::OutOfRange { .. })), "{value} gave {outcome:?}");
    }
}
