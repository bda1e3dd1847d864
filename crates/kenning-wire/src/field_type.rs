//! The types that a field can have, and how a catalog describes them.

use crate::codec::{Decoded, Malformed, Put, Reader, require, with_length};
use crate::quantized::Scale;

/// The largest cap of a string, bytes or a list.
pub const MAX_CAP: u32 = 1 << 20;
const MAX_VARIANTS: usize = 1 << 16;
const FIRST_IGNORABLE_CODE: u32 = 128;

/// How a real number travels.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FloatType {
    /// Half precision.
    F16,
    /// Single precision.
    F32,
    /// Double precision.
    F64,
    /// One of `2^bits` values across a range. Both ends are exact, and from two bits up so is a zero between them.
    Quantized {
        /// The lowest value.
        min: f64,
        /// The highest value.
        max: f64,
        /// From 1 to 32.
        bits: u8,
    },
    /// A range that a catalog, such as a recording's, divides otherwise than `Quantized` would. It is never declared.
    #[doc(hidden)]
    Scaled(Scale),
}

/// How a field's value travels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldType {
    /// True or false.
    Bool,
    /// An integer.
    Int {
        /// 8, 16, 32 or 64.
        bits: u8,
        /// Whether it can be negative.
        signed: bool,
        /// Whether small values take fewer bytes.
        variable: bool,
    },
    /// A real number.
    Float(FloatType),
    /// Radians, wrapped to one turn and rounded to one of `2^bits` directions.
    Angle {
        /// From 1 to 32.
        bits: u8,
    },
    /// Two real numbers.
    Vec2(FloatType),
    /// Three real numbers.
    Vec3(FloatType),
    /// Four real numbers: x, y, z and w.
    Quat(FloatType),
    /// What a smooth quaternion travels as: an orientation, in three real numbers. It reads as a quaternion of length 1.
    /// It is never declared.
    Rotation(FloatType),
    /// One of these names.
    Enum(Vec<String>),
    /// Text.
    String {
        /// The most bytes of UTF-8.
        cap: u32,
    },
    /// Bytes.
    Bytes {
        /// The most bytes.
        cap: u32,
    },
    /// Values of one type.
    List {
        /// The most items.
        cap: u32,
        /// Any type but a list.
        of: Box<FieldType>,
    },
    /// An entity, or none.
    Reference,
    /// An axis-aligned box, in two or three axes.
    Box,
    /// A disc or a ball.
    Ball,
}

impl FloatType {
    fn width(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Quantized { bits, .. } => bits.div_ceil(8).into(),
            Self::Scaled(scale) => scale.range().2.div_ceil(8).into(),
        }
    }

    fn of_scale(scale: Scale) -> Self {
        let (min, max, bits) = scale.range();
        if scale == Scale::declared(min, max, bits) { Self::Quantized { min, max, bits } } else { Self::Scaled(scale) }
    }

    pub(crate) fn as_declared(self) -> Self {
        let Self::Scaled(scale) = self else { return self };
        let (min, max, bits) = scale.range();
        Self::Quantized { min, max, bits }
    }
}

/// The declaration that a catalog's type came from, which does not say how a range is divided or a rotation packed.
pub fn as_declared(field_type: &FieldType) -> FieldType {
    use FieldType::*;
    match field_type {
        Float(float) => Float(float.as_declared()),
        Vec2(float) => Vec2(float.as_declared()),
        Vec3(float) => Vec3(float.as_declared()),
        Quat(float) | Rotation(float) => Quat(float.as_declared()),
        List { cap, of } => List { cap: *cap, of: as_declared(of).into() },
        other => other.clone(),
    }
}

pub(crate) fn check_bits(bits: u8) -> Decoded<()> {
    require((1..=32).contains(&bits), "its bits must be from 1 to 32")
}

/// Checks a type's parameters.
pub fn check(field_type: &FieldType) -> Decoded<()> {
    use FieldType::*;
    match field_type {
        Int { bits, .. } => require(matches!(bits, 8 | 16 | 32 | 64), "its bits must be 8, 16, 32 or 64"),
        Float(float) | Vec2(float) | Vec3(float) | Quat(float) | Rotation(float) => match *float {
            FloatType::Quantized { min, max, bits } => Scale::check_range(min, max, bits),
            _ => Ok(()),
        },
        Angle { bits } => check_bits(*bits),
        Enum(names) => require((1..=MAX_VARIANTS).contains(&names.len()), "it must have from 1 to 65,536 values"),
        String { cap } | Bytes { cap } | List { cap, .. } if *cap > MAX_CAP => {
            Err(Malformed("its cap must be at most 1,048,576"))
        }
        List { of, .. } if matches!(**of, List { .. }) => Err(Malformed("a list cannot hold lists")),
        List { of, .. } => check(of),
        Bool | String { .. } | Bytes { .. } | Reference | Box | Ball => Ok(()),
    }
}

/// The size of every value of a type, if they all have the same.
pub fn fixed_width(field_type: &FieldType) -> Option<usize> {
    use FieldType::*;
    match field_type {
        Bool => Some(1),
        Int { bits, variable: false, .. } | Angle { bits } => Some(bits.div_ceil(8).into()),
        Float(float) => Some(float.width()),
        Vec2(float) => Some(2 * float.width()),
        Vec3(float) | Rotation(float) => Some(3 * float.width()),
        Quat(float) => Some(4 * float.width()),
        _ => None,
    }
}

/// The size of a type's largest value.
pub fn max_width(field_type: &FieldType) -> usize {
    use FieldType::*;
    const LONGEST_COUNT: usize = 3;
    fixed_width(field_type).unwrap_or_else(|| match field_type {
        Int { bits, .. } => bits.div_ceil(7).into(),
        String { cap } | Bytes { cap } => LONGEST_COUNT + *cap as usize,
        List { cap, of } => max_width(of).saturating_mul(*cap as usize).saturating_add(LONGEST_COUNT),
        Reference => 8,
        Box => 1 + 6 * 8,
        Ball => 1 + 4 * 8,
        _ => LONGEST_COUNT,
    })
}

/// A type's code in a catalog.
pub fn code(field_type: &FieldType) -> u8 {
    use FieldType::*;
    match field_type {
        Bool => 1,
        Int { signed, variable: true, .. } => 10 + u8::from(*signed),
        Int { bits, signed, .. } => 2 + 4 * u8::from(*signed) + (bits / 8).ilog2() as u8,
        Float(FloatType::F16) => 12,
        Float(FloatType::F32) => 13,
        Float(FloatType::F64) => 14,
        Float(FloatType::Quantized { .. } | FloatType::Scaled(_)) => 15,
        Angle { .. } => 16,
        Vec2(_) => 17,
        Vec3(_) => 18,
        Quat(_) => 19,
        Enum(_) => 20,
        String { .. } => 21,
        Bytes { .. } => 22,
        List { .. } => 23,
        Reference => 24,
        Box => 25,
        Ball => 26,
        Rotation(_) => 27,
    }
}

/// Appends a type as a catalog holds it.
pub(crate) fn put(field_type: &FieldType, out: &mut Vec<u8>) {
    use FieldType::*;
    out.u8(code(field_type));
    with_length(out, |out| match field_type {
        Int { bits, variable: true, .. } | Angle { bits } => out.u8(*bits),
        Float(FloatType::Quantized { min, max, bits }) => Scale::declared(*min, *max, *bits).put(out),
        Float(FloatType::Scaled(scale)) => scale.put(out),
        Vec2(float) | Vec3(float) | Quat(float) | Rotation(float) => put(&Float(*float), out),
        Enum(names) => {
            out.size(names.len());
            names.iter().for_each(|name| out.bytes(name));
        }
        String { cap } | Bytes { cap } => out.var(*cap),
        List { cap, of } => {
            out.var(*cap);
            put(of, out);
        }
        _ => {}
    });
}

/// Reads a type from a catalog. An ignorable extension reads as bytes.
pub(crate) fn read(reader: &mut Reader<'_>) -> Decoded<FieldType> {
    let field_type = read_nested(reader, 0)?;
    check(&field_type)?;
    Ok(field_type)
}

fn read_nested(reader: &mut Reader<'_>, depth: u8) -> Decoded<FieldType> {
    use FieldType::*;
    require(depth <= 2, "a field's type is nested too deeply")?;
    let code = reader.var32()?;
    let mut parameters = Reader::new(reader.bytes()?);
    let mut component = || match read_nested(&mut parameters, depth + 1)? {
        Float(float) => Ok(float),
        _ => Err(Malformed("a vector's components are not real numbers")),
    };
    Ok(match code {
        1 => Bool,
        2..=9 => Int { bits: 8 << ((code - 2) % 4), signed: code >= 6, variable: false },
        10 | 11 => Int { bits: parameters.u8()?, signed: code == 11, variable: true },
        12 => Float(FloatType::F16),
        13 => Float(FloatType::F32),
        14 => Float(FloatType::F64),
        15 => Float(FloatType::of_scale(Scale::read(&mut parameters)?)),
        16 => Angle { bits: parameters.u8()? },
        17 => Vec2(component()?),
        18 => Vec3(component()?),
        19 => Quat(component()?),
        20 => {
            let count = parameters.index(MAX_VARIANTS + 1, "an enum has too many values")?;
            Enum((0..count).map(|_| parameters.string().map(str::to_owned)).collect::<Decoded<_>>()?)
        }
        21 => String { cap: parameters.var32()? },
        22 => Bytes { cap: parameters.var32()? },
        23 => List { cap: parameters.var32()?, of: read_nested(&mut parameters, depth + 1)?.into() },
        24 => Reference,
        25 => Box,
        26 => Ball,
        27 => Rotation(component()?),
        FIRST_IGNORABLE_CODE.. => Bytes { cap: MAX_CAP },
        _ => return Err(Malformed("the catalog needs a field type that this client does not know")),
    })
}
