//! Field values whose type is known only at run time, and their encoding.

pub(crate) mod containers;
mod error;
mod key;
pub(crate) mod walk;

use std::f64::consts::TAU;

pub use self::containers::is_present;
pub use self::error::ValueError;
pub(crate) use self::error::wrong_type;
use self::error::{Real, out_of_range};
pub(crate) use self::key::Key;
pub use self::key::{key_from_text, key_text};
pub use self::walk::for_each_reference;
use crate::blend;
use crate::codec::{Decoded, Put, Reader, require};
use crate::excerpt::excerpt;
use crate::field_type::{FieldType, FloatType, is_container};
use crate::quantized::Scale;

/// Names one entity for ever, in any realm, or none. It never comes to name another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Reference(u64);

impl Reference {
    /// Names no entity.
    pub const NONE: Self = Self(0);

    /// The reference with this serial number, where 0 is none.
    pub const fn from_serial(serial: u64) -> Self {
        Self(serial)
    }

    /// The serial number, below 2⁵³ for any real entity, and 0 for none.
    pub const fn serial(self) -> u64 {
        self.0
    }
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    /// The lowest corner.
    pub min: [f64; 3],
    /// The highest corner.
    pub max: [f64; 3],
    /// 2 or 3. With 2, z does not travel and reads as 0.
    pub axes: u8,
}

/// A disc or a ball.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ball {
    /// The middle.
    pub center: [f64; 3],
    /// The distance from the middle to the edge.
    pub radius: f64,
    /// 2 or 3. With 2, z does not travel and reads as 0.
    pub axes: u8,
}

/// Widens two or three coordinates to three `f64`, with z = 0 if there is none.
#[inline]
pub fn widen<T: Into<f64> + Copy, const N: usize>(point: impl Into<[T; N]>) -> [f64; 3] {
    const { assert!(N == 2 || N == 3, "a point has two or three coordinates") };
    let point = point.into();
    std::array::from_fn(|axis| point.get(axis).map_or(0.0, |&coordinate| coordinate.into()))
}

impl Aabb {
    /// The box between two corners, of two or three coordinates each.
    pub fn new<T: Into<f64> + Copy, const N: usize>(min: impl Into<[T; N]>, max: impl Into<[T; N]>) -> Self {
        Self { min: widen(min), max: widen(max), axes: N as u8 }
    }

    fn is_ordered(&self) -> bool {
        (0..self.axes.into()).all(|axis: usize| self.min[axis] <= self.max[axis])
    }
}

impl Ball {
    /// The disc or ball around a centre of two or three coordinates.
    pub fn new<T: Into<f64> + Copy, const N: usize>(center: impl Into<[T; N]>, radius: f64) -> Self {
        Self { center: widen(center), radius, axes: N as u8 }
    }
}

impl Default for Aabb {
    fn default() -> Self {
        Self::new([0.0; 2], [0.0; 2])
    }
}

impl Default for Ball {
    fn default() -> Self {
        Self::new([0.0; 2], 0.0)
    }
}

/// The value of a field of any type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A bool.
    Bool(bool),
    /// An unsigned integer. It can be written to any number field whose range holds it.
    UInt(u64),
    /// A signed integer. It can be written to any number field whose range holds it.
    Int(i64),
    /// A real number or an angle.
    Float(f64),
    /// A 2-vector.
    Vec2([f64; 2]),
    /// A 3-vector.
    Vec3([f64; 3]),
    /// A quaternion: x, y, z and w.
    Quat([f64; 4]),
    /// The index of one of an enum's names.
    Enum(u32),
    /// Text. It can be written to an enum field that has it as a name.
    String(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// A list or an array.
    List(Vec<Value>),
    /// An entity, or none.
    Reference(Reference),
    /// A box.
    Box(Aabb),
    /// A disc or a ball.
    Ball(Ball),
    /// A struct's members by name. They can be written in any order, and an optional one can be left out.
    Struct(Vec<(String, Value)>),
    /// An optional's value, or none. A bare value can be written to an optional too.
    Optional(Option<Box<Value>>),
    /// A map's keys and values. They read sorted by key. They can be written in any order, and of equal keys the last counts.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// The member of a struct that has this name.
    pub fn member(&self, name: &str) -> Option<&Self> {
        let Self::Struct(members) = self else { return None };
        members.iter().rfind(|(other, _)| other == name).map(|(_, value)| value)
    }
}

/// The index that stands for an enum's value which this end does not know. It cannot be written.
#[doc(hidden)]
pub const UNKNOWN_VARIANT: u32 = u32::MAX;
/// Why a string or a container cannot be read.
pub const PAST_CAP: &str = "a value is past its cap";

/// What a field holds until it is written: zero or empty, or the nearest to zero that its range allows.
pub fn zero(field_type: &FieldType) -> Value {
    let nearest = |float: &FloatType| match float.as_declared() {
        FloatType::Quantized { min, max, .. } => 0f64.clamp(min, max),
        _ => 0.0,
    };
    match field_type {
        FieldType::Bool => Value::Bool(false),
        FieldType::Int { signed: false, .. } => Value::UInt(0),
        FieldType::Int { .. } => Value::Int(0),
        FieldType::Float(float) => Value::Float(nearest(float)),
        FieldType::Angle { .. } => Value::Float(0.0),
        FieldType::Vec2(float) => Value::Vec2([nearest(float); 2]),
        FieldType::Vec3(float) => Value::Vec3([nearest(float); 3]),
        FieldType::Quat(float) => Value::Quat([nearest(float); 4]),
        FieldType::Rotation(float) => Value::Quat(unpack_rotation([nearest(float); 3])),
        FieldType::Enum(_) => Value::Enum(0),
        FieldType::String { .. } => Value::String(String::new()),
        FieldType::Bytes { .. } => Value::Bytes(Vec::new()),
        FieldType::List { .. } => Value::List(Vec::new()),
        FieldType::Reference => Value::Reference(Reference::NONE),
        FieldType::Box => Value::Box(Aabb::default()),
        FieldType::Ball => Value::Ball(Ball::default()),
        FieldType::Struct(members) => {
            Value::Struct(members.iter().map(|(name, of)| (name.clone(), zero(of))).collect())
        }
        FieldType::Optional(_) => Value::Optional(None),
        FieldType::Array { len, of } => Value::List(vec![zero(of); *len as usize]),
        FieldType::Map { .. } => Value::Map(Vec::new()),
    }
}

/// Appends `value` as a value of `field_type`. After an error, `out` may end with a part of it.
pub fn encode(value: &Value, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    match (value, field_type) {
        (Value::Optional(None), FieldType::Optional(_)) => out.u8(0),
        (Value::Optional(Some(value)), _) => encode(value, field_type, out)?,
        (_, FieldType::Optional(of)) => {
            out.u8(1);
            encode(value, of, out)?;
        }
        (Value::Bool(value), FieldType::Bool) => out.u8((*value).into()),
        (Value::UInt(value), _) => encode_integer((*value).into(), field_type, out)?,
        (Value::Int(value), _) => encode_integer((*value).into(), field_type, out)?,
        (Value::Float(value), _) => encode_real(*value, field_type, out)?,
        (Value::Vec2(values), FieldType::Vec2(float)) => encode_floats(values, *float, out)?,
        (Value::Vec3(values), FieldType::Vec3(float)) => encode_floats(values, *float, out)?,
        (Value::Quat(values), FieldType::Quat(float)) => encode_floats(values, *float, out)?,
        (Value::Quat(values), FieldType::Rotation(float)) => encode_floats(&pack_rotation(*values)?, *float, out)?,
        (Value::Enum(index), FieldType::Enum(names)) if (*index as usize) < names.len() => out.var(*index),
        (Value::Enum(UNKNOWN_VARIANT), FieldType::Enum(_)) => {
            return Err(ValueError::unknown_variant());
        }
        (Value::Enum(index), FieldType::Enum(names)) => return Err(out_of_range(index, 0, names.len() - 1)),
        (Value::String(name), FieldType::Enum(names)) => {
            let index = names.iter().position(|other| other == name);
            out.size(index.ok_or_else(|| ValueError::UnknownVariant(excerpt(name)))?);
        }
        (Value::String(text), FieldType::String { cap }) => encode_capped(text.as_bytes(), *cap, out)?,
        (Value::Bytes(bytes), FieldType::Bytes { cap }) => encode_capped(bytes, *cap, out)?,
        (Value::List(items), _) => containers::encode_items(items, field_type, out, encode)?,
        // An array of two to four floats has a vector's dynamic form, even where it is declared as angles.
        (Value::Vec2(values), FieldType::Array { .. }) => encode_reals(values, field_type, out)?,
        (Value::Vec3(values), FieldType::Array { .. }) => encode_reals(values, field_type, out)?,
        (Value::Quat(values), FieldType::Array { .. }) => encode_reals(values, field_type, out)?,
        (Value::Struct(given), FieldType::Struct(members)) => containers::encode_members(given, members, out)?,
        (Value::Map(entries), _) => {
            containers::encode_entries(
                entries.iter().map(|(key, value)| (key, value)),
                field_type,
                out,
                encode,
                encode,
            )?;
        }
        (Value::Reference(target), FieldType::Reference) if target.0 >> 53 == 0 => out.var(target.0),
        (Value::Reference(_), FieldType::Reference) => return Err(ValueError::StaleReference),
        (Value::Box(aabb), FieldType::Box) => {
            all_finite([aabb.min, aabb.max].as_flattened())?;
            encode_axes(aabb.axes, || aabb.is_ordered(), out)?;
            out.point(aabb.min, aabb.axes);
            out.point(aabb.max, aabb.axes);
        }
        (Value::Ball(ball), FieldType::Ball) => {
            all_finite([ball.center, [ball.radius; 3]].as_flattened())?;
            encode_axes(ball.axes, || ball.radius >= 0.0, out)?;
            out.point(ball.center, ball.axes);
            out.f64(ball.radius);
        }
        _ => return Err(wrong_type(field_type)),
    }
    Ok(())
}

fn encode_reals(values: &[f64], array: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    containers::encode_items(values, array, out, |&value, of, out| encode_real(value, of, out))
}

#[inline(always)]
pub(crate) fn encode_real(value: f64, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    match *field_type {
        FieldType::Float(FloatType::F64) => all_finite(&[value]).map(|()| out.f64(value)),
        FieldType::Float(float) => encode_floats(&[value], float, out),
        FieldType::Angle { bits } => {
            all_finite(&[value])?;
            // As `rem_euclid` and `round` would, which are calls.
            let within = if value.abs() < TAU { value + TAU * f64::from(value < 0.0) } else { value.rem_euclid(TAU) };
            let (directions, halves) = (1i64 << bits, (within / TAU * (2i64 << bits) as f64) as i64);
            out.uint(((halves + 1) >> 1 & (directions - 1)) as u64, bits.div_ceil(8).into());
            Ok(())
        }
        _ => Err(wrong_type(field_type)),
    }
}

pub(crate) fn integer_range(bits: u8, signed: bool) -> (i128, i128) {
    if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

#[inline]
pub(crate) fn encode_integer(value: i128, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    let (bits, signed, variable) = match *field_type {
        FieldType::Int { bits, signed, variable } => (bits, signed, variable),
        FieldType::Float(_) | FieldType::Angle { .. } => return encode_real(value as f64, field_type, out),
        _ => return Err(wrong_type(field_type)),
    };
    let (min, max) = integer_range(bits, signed);
    match (variable, signed) {
        _ if value < min || value > max => return Err(out_of_range(value, min, max)),
        (false, _) => out.uint(value as u64, usize::from(bits / 8)),
        (true, false) => out.var(value as u64),
        (true, true) => out.zig(value as i64),
    }
    Ok(())
}

/// Modified Rodrigues parameters, which lie from -1 to 1 and have no point near which they lose precision.
fn pack_rotation(quaternion @ [x, y, z, w]: [f64; 4]) -> Result<[f64; 3], ValueError> {
    all_finite(&quaternion)?;
    let length = Some(blend::length(quaternion)).filter(|it| it.is_normal()).ok_or(ValueError::NoOrientation)?;
    Ok([x, y, z].map(|component| component / (length + w.abs()).copysign(w) + 0.0))
}

fn unpack_rotation([x, y, z]: [f64; 3]) -> [f64; 4] {
    let squared = x * x + y * y + z * z;
    [2.0 * x, 2.0 * y, 2.0 * z, 1.0 - squared].map(|component| component / (1.0 + squared))
}

#[inline]
fn all_finite(values: &[f64]) -> Result<(), ValueError> {
    if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(ValueError::NotFinite) }
}

fn encode_floats(values: &[f64], float: FloatType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    all_finite(values)?;
    for &value in values {
        match float {
            FloatType::F16 => match nearest_f16(value) {
                half if half.is_finite() => out.uint(half.to_bits().into(), 2),
                _ => return Err(out_of_range(Real(value), half::f16::MIN, half::f16::MAX)),
            },
            FloatType::F32 if (value as f32).is_finite() => out.uint((value as f32).to_bits().into(), 4),
            FloatType::F32 => return Err(out_of_range(Real(value), "-3.4e38", "3.4e38")),
            FloatType::F64 => out.f64(value),
            FloatType::Quantized { min, max, bits } => encode_step(value, Scale::declared(min, max, bits), out)?,
            FloatType::Scaled(scale) => encode_step(value, scale, out)?,
        }
    }
    Ok(())
}

#[inline]
fn encode_step(value: f64, scale: Scale, out: &mut Vec<u8>) -> Result<(), ValueError> {
    let (min, max, bits) = scale.range();
    let step = scale.step(value).ok_or_else(|| out_of_range(Real(value), Real(min), Real(max)))?;
    out.uint(step.into(), bits.div_ceil(8).into());
    Ok(())
}

/// `f16::from_f64` rounds twice, and in different ways on different processors. Folding the bits that an `f32` lacks
/// into its last one leaves only one rounding.
fn nearest_f16(value: f64) -> half::f16 {
    const LOST: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = value.to_bits();
    half::f16::from_f32(f64::from_bits((bits | ((bits & LOST) + LOST)) & !LOST) as f32)
}

pub(crate) fn encode_capped(bytes: &[u8], cap: u32, out: &mut Vec<u8>) -> Result<(), ValueError> {
    if bytes.len() > cap as usize {
        return Err(ValueError::PastCap { length: bytes.len(), cap });
    }
    out.bytes(bytes);
    Ok(())
}

fn encode_axes(axes: u8, is_sound: impl FnOnce() -> bool, out: &mut Vec<u8>) -> Result<(), ValueError> {
    if !matches!(axes, 2 | 3) || !is_sound() {
        return Err(ValueError::BadExtent);
    }
    out.u8(axes);
    Ok(())
}

/// Reads past a value of `field_type`, and checks it.
#[inline]
pub fn skip(reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<()> {
    match *field_type {
        FieldType::Int { bits, variable: false, .. } => reader.take(usize::from(bits / 8)).map(drop),
        FieldType::String { cap } => require(reader.string()?.len() <= cap as usize, PAST_CAP),
        FieldType::Bytes { cap } => require(reader.bytes()?.len() <= cap as usize, PAST_CAP),
        _ if is_container(field_type) => containers::skip(reader, field_type),
        _ => decode(reader, field_type).map(drop),
    }
}

/// Reads a value of `field_type`.
pub fn decode(reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<Value> {
    Ok(match field_type {
        FieldType::Bool => {
            let byte = reader.u8()?;
            require(byte <= 1, "a bool is neither 0 nor 1")?;
            Value::Bool(byte == 1)
        }
        &FieldType::Int { bits, signed, variable } => {
            let value: i128 = match (variable, signed) {
                (false, false) => reader.uint(usize::from(bits / 8))?.into(),
                (false, true) => ((reader.uint(usize::from(bits / 8))? as i64) << (64 - bits) >> (64 - bits)).into(),
                (true, false) => reader.var64()?.into(),
                (true, true) => reader.zig64()?.into(),
            };
            let (min, max) = integer_range(bits, signed);
            require((min..=max).contains(&value), "an integer is wider than its declared bits")?;
            if signed { Value::Int(value as i64) } else { Value::UInt(value as u64) }
        }
        FieldType::Float(float) => Value::Float(decode_floats::<1>(reader, *float)?[0]),
        FieldType::Angle { bits } => Value::Float(decode_angle(reader, *bits)?),
        FieldType::Vec2(float) => Value::Vec2(decode_floats(reader, *float)?),
        FieldType::Vec3(float) => Value::Vec3(decode_floats(reader, *float)?),
        FieldType::Quat(float) => Value::Quat(decode_floats(reader, *float)?),
        FieldType::Rotation(float) => {
            let quaternion = unpack_rotation(decode_floats(reader, *float)?);
            require(all_finite(&quaternion).is_ok(), "a rotation is too large")?;
            Value::Quat(quaternion)
        }
        FieldType::Enum(names) => Value::Enum(reader.index(names.len(), "an enum has no such value")? as u32),
        FieldType::String { cap } => {
            let text = reader.string()?;
            require(text.len() <= *cap as usize, PAST_CAP)?;
            Value::String(text.to_owned())
        }
        FieldType::Bytes { cap } => {
            let bytes = reader.bytes()?;
            require(bytes.len() <= *cap as usize, PAST_CAP)?;
            Value::Bytes(bytes.to_owned())
        }
        FieldType::List { cap, of } => {
            let count = reader.index(*cap as usize + 1, PAST_CAP)?;
            Value::List((0..count).map(|_| decode(reader, of)).collect::<Decoded<_>>()?)
        }
        FieldType::Array { len, of } => Value::List((0..*len).map(|_| decode(reader, of)).collect::<Decoded<_>>()?),
        FieldType::Struct(members) => Value::Struct(
            members.iter().map(|(name, of)| Ok((name.clone(), decode(reader, of)?))).collect::<Decoded<_>>()?,
        ),
        FieldType::Optional(of) => {
            Value::Optional(containers::is_present(reader)?.then(|| decode(reader, of).map(Box::new)).transpose()?)
        }
        FieldType::Map { cap, key, of } => {
            let count = reader.index(*cap as usize + 1, PAST_CAP)?;
            let entries = (0..count).map(|_| Ok((decode(reader, key)?, decode(reader, of)?)));
            let mut entries = entries.collect::<Decoded<Vec<_>>>()?;
            containers::sort_keeping_last(&mut entries, |(a, _), (b, _)| Key::of(a).cmp(&Key::of(b)));
            Value::Map(entries)
        }
        FieldType::Reference => Value::Reference(Reference(reader.var53()?)),
        FieldType::Box => {
            let axes = reader.axes()?;
            let aabb = Aabb { min: reader.point(axes)?, max: reader.point(axes)?, axes };
            require(aabb.is_ordered(), "a box is inside out")?;
            Value::Box(aabb)
        }
        FieldType::Ball => {
            let axes = reader.axes()?;
            let ball = Ball { center: reader.point(axes)?, radius: reader.f64()?, axes };
            require(ball.radius >= 0.0, "a ball has a negative radius")?;
            Value::Ball(ball)
        }
    })
}

/// The numbers of an encoded value whose type has a [`Blend`](blend::Blend).
#[inline(always)]
pub fn decode_components(bytes: &[u8], field_type: &FieldType) -> Option<blend::Components> {
    let reader = &mut Reader::new(bytes);
    match *field_type {
        FieldType::Angle { bits } => Some([decode_angle(reader, bits).ok()?, 0.0, 0.0, 0.0]),
        FieldType::Float(float) => Some([decode_floats::<1>(reader, float).ok()?[0], 0.0, 0.0, 0.0]),
        _ => decode(reader, field_type).ok().as_ref().map(blend::components),
    }
}

#[inline]
fn decode_angle(reader: &mut Reader<'_>, bits: u8) -> Decoded<f64> {
    const STEP: f64 = 1.0 / (1u64 << 32) as f64;
    Ok(TAU * (f64::from(reader.bits(bits)? << (32 - bits)) * STEP))
}

fn decode_floats<const N: usize>(reader: &mut Reader<'_>, float: FloatType) -> Decoded<[f64; N]> {
    let mut values = [0.0; N];
    for value in &mut values {
        *value = match float {
            FloatType::F16 => reader.f16()?,
            FloatType::F32 => reader.f32()?,
            FloatType::F64 => reader.f64()?,
            FloatType::Quantized { min, max, bits } => Scale::declared(min, max, bits).value(reader.bits(bits)?),
            FloatType::Scaled(scale) => scale.value(reader.bits(scale.range().2)?),
        };
    }
    Ok(values)
}
