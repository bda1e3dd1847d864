//! Orientations in three numbers, and the way from one smooth value to another.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use kenning_wire::blend::{Blend, components};
use kenning_wire::field_type::{FieldType, FloatType, fixed_width};
use kenning_wire::value::{Value, ValueError};

use crate::random::seeds;
use crate::values::{decode, encode};

fn dot(a: [f64; 4], b: [f64; 4]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Many lie on an axis, or have a w of 0.
fn orientation(rng: &mut Rng) -> [f64; 4] {
    let mut parts = [(); 4].map(|()| if rng.u8(..3) == 0 { 0.0 } else { rng.f64() - 0.5 });
    parts[rng.usize(..4)] = if rng.bool() { 0.5 } else { -0.5 };
    parts.map(|part| part / dot(parts, parts).sqrt())
}

/// In radians.
fn turn(a: [f64; 4], b: [f64; 4]) -> f64 {
    let apart: [f64; 4] = std::array::from_fn(|part| a[part] - b[part] * 1f64.copysign(dot(a, b)));
    4.0 * (dot(apart, apart).sqrt() / 2.0).asin()
}

#[test]
fn a_rotation_comes_back_as_the_same_orientation_whatever_its_sign_and_length() {
    let quantized = |bits| FloatType::Quantized { min: -1.0, max: 1.0, bits };
    // Half a step of each of three numbers, each of which turns it by at most four times as much.
    let floats = [(FloatType::F64, 1e-14), (FloatType::F32, 3e-7), (FloatType::F16, 2e-3), (quantized(8), 0.028)];
    for (rng, (float, most)) in seeds(8000).collect::<Vec<_>>().iter_mut().zip(floats.into_iter().cycle()) {
        let (sent, scale, rotation) = (orientation(rng), 10f64.powi(rng.i32(-9..9)), FieldType::Rotation(float));
        let bytes = encode(&Value::Quat(sent.map(|part| part * scale)), &rotation).unwrap();
        let got = components(&decode(&bytes, &rotation));
        assert!((dot(got, got) - 1.0).abs() < 1e-12 && turn(sent, got) <= most, "{sent:?} became {got:?} in {float:?}");
        assert_eq!(Some(bytes.len()), fixed_width(&FieldType::Vec3(float)));
    }
}

#[test]
fn a_quaternion_that_is_no_orientation_is_refused() {
    let refusal = |parts| encode(&Value::Quat(parts), &FieldType::Rotation(FloatType::F32)).unwrap_err();
    assert!([[0.0; 4], [1e-200; 4], [1e200; 4]].map(refusal).iter().all(|error| *error == ValueError::NoOrientation));
    assert_eq!(refusal([0.0, f64::NAN, 0.0, 1.0]), ValueError::NotFinite);
}

#[test]
fn angles_and_rotations_go_by_the_shorter_arc_at_an_even_pace() {
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let (from, to, share) = (orientation(rng), orientation(rng), rng.f64());
        let (between, whole) = (Blend::Rotation.between(from, to, share), turn(from, to));
        assert!((Blend::Rotation.distance(from, to) - whole).abs() < 1e-6);
        assert!((turn(from, between) - share * whole).abs() < 1e-6);
        assert!((turn(between, to) - (1.0 - share) * whole).abs() < 1e-6);

        let (from, arc) = (rng.f64() * TAU, (rng.f64() - 0.5) * 1.99 * PI);
        let [angle, ..] =
            Blend::Angle.between([from, 0.0, 0.0, 0.0], [(from + arc).rem_euclid(TAU), 0.0, 0.0, 0.0], share);
        assert!((angle - (from + share * arc).rem_euclid(TAU)).abs() < 1e-9);
    }
}
