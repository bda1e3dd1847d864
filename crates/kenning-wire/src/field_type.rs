//! The types that a field can have, and how a catalog describes them.

mod words;

use crate::codec::{Decoded, Malformed, Put, Reader, require, with_length};
use crate::quantized::Scale;

/// The largest cap of a string, bytes, a list or a map.
pub const MAX_CAP: u32 = 1 << 20;
/// How deep containers may nest.
pub const MAX_NESTING: u8 = 8;
/// The most members of a struct.
pub const MAX_MEMBERS: usize = 64;
/// The most values that a type's zero may have, which arrays and structs multiply.
const MAX_SIZE: u64 = 1 << 16;
const TOO_DEEP: &str = "its lists, structs, optionals, arrays and maps must nest at most 8 deep";
const MEMBER_COUNT: &str = "a struct must have from 1 to 64 members";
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
        /// The items' type.
        of: Box<FieldType>,
    },
    /// An entity, or none.
    Reference,
    /// An axis-aligned box, in two or three axes.
    Box,
    /// A disc or a ball.
    Ball,
    /// From 1 to 64 named members. A catalog has them sorted by name.
    Struct(Vec<(String, FieldType)>),
    /// A value of any type but an optional, or none.
    Optional(Box<FieldType>),
    /// A fixed number of values of one type.
    Array {
        /// At least 1.
        len: u32,
        /// The items' type.
        of: Box<FieldType>,
    },
    /// Values of one type, by key.
    Map {
        /// The most entries.
        cap: u32,
        /// An integer, an enum or a string.
        key: Box<FieldType>,
        /// The values' type.
        of: Box<FieldType>,
    },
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
        Array { len, of } => Array { len: *len, of: as_declared(of).into() },
        Map { cap, key, of } => Map { cap: *cap, key: key.clone(), of: as_declared(of).into() },
        Optional(of) => Optional(as_declared(of).into()),
        Struct(members) => Struct(members.iter().map(|(name, of)| (name.clone(), as_declared(of))).collect()),
        other => other.clone(),
    }
}

/// Whether it holds other values, so that an update of it is a [change](crate::change).
#[inline]
pub fn is_container(field_type: &FieldType) -> bool {
    use FieldType::*;
    matches!(field_type, List { .. } | Struct(_) | Optional(_) | Array { .. } | Map { .. })
}

/// Whether it is a reference, or holds one at any depth.
pub fn has_references(field_type: &FieldType) -> bool {
    has_leaf(field_type, |leaf| matches!(leaf, FieldType::Reference))
}

pub(crate) fn has_leaf(field_type: &FieldType, is_sought: fn(&FieldType) -> bool) -> bool {
    use FieldType::*;
    match field_type {
        List { of, .. } | Optional(of) | Array { of, .. } | Map { of, .. } => has_leaf(of, is_sought),
        Struct(members) => members.iter().any(|(_, of)| has_leaf(of, is_sought)),
        leaf => is_sought(leaf),
    }
}

/// An optional's value's type, or else the type itself.
#[inline]
pub fn required(field_type: &FieldType) -> &FieldType {
    if let FieldType::Optional(of) = field_type { of } else { field_type }
}

/// Sorts the members of each struct by name.
pub(crate) fn sort_members(field_type: &mut FieldType) {
    use FieldType::*;
    match field_type {
        List { of, .. } | Optional(of) | Array { of, .. } | Map { of, .. } => sort_members(of),
        Struct(members) => {
            members.sort_by(|(a, _), (b, _)| a.cmp(b));
            members.iter_mut().for_each(|(_, of)| sort_members(of));
        }
        _ => {}
    }
}

pub(crate) fn check_bits(bits: u8) -> Decoded<()> {
    require((1..=32).contains(&bits), "its bits must be from 1 to 32")
}

/// Checks a declared type's parameters.
pub fn check(field_type: &FieldType) -> Decoded<()> {
    checked_size(field_type, 0, true).map(drop)
}

/// A client does not check a catalog's names.
fn checked_size(field_type: &FieldType, depth: u8, checks_names: bool) -> Decoded<u64> {
    use FieldType::*;
    require(depth < MAX_NESTING || !is_container(field_type), TOO_DEEP)?;
    check_parameters(field_type)?;
    let inner = |of| checked_size(of, depth + 1, checks_names);
    let size = match field_type {
        List { of, .. } | Optional(of) => inner(of).map(|_| 1)?,
        Map { key, of, .. } => inner(key).and(inner(of)).map(|_| 1)?,
        Array { len, of } => u64::from(*len) * inner(of)?,
        Struct(members) => {
            let is_sorted = members.is_sorted_by(|(a, _), (b, _)| a < b);
            require(is_sorted || !checks_names, "a struct's members must have different names, in order")?;
            members.iter().map(|(_, of)| inner(of)).sum::<Decoded<_>>()?
        }
        _ => 1,
    };
    require(size <= MAX_SIZE, "its arrays and structs must come to at most 65,536 values")?;
    Ok(size)
}

fn check_parameters(field_type: &FieldType) -> Decoded<()> {
    use FieldType::*;
    match field_type {
        Int { bits, .. } => require(matches!(bits, 8 | 16 | 32 | 64), "its bits must be 8, 16, 32 or 64"),
        Float(float) | Vec2(float) | Vec3(float) | Quat(float) | Rotation(float) => match *float {
            FloatType::Quantized { min, max, bits } => Scale::check_range(min, max, bits),
            _ => Ok(()),
        },
        Angle { bits } => check_bits(*bits),
        Enum(names) => require((1..=MAX_VARIANTS).contains(&names.len()), "it must have from 1 to 65,536 values"),
        String { cap } | Bytes { cap } | List { cap, .. } | Map { cap, .. } if *cap > MAX_CAP => {
            Err(Malformed("its cap must be at most 1,048,576"))
        }
        Struct(members) => require((1..=MAX_MEMBERS).contains(&members.len()), MEMBER_COUNT),
        Optional(of) => require(!matches!(**of, Optional(_)), "an optional cannot hold an optional"),
        Array { len, .. } => require(*len != 0, "an array's length must be at least 1"),
        Map { key, .. } => require(
            matches!(**key, Int { .. } | Enum(_) | String { .. }),
            "a map's key must be an integer, an enum or a string",
        ),
        Bool | String { .. } | Bytes { .. } | List { .. } | Reference | Box | Ball => Ok(()),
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
        Array { len, of } => Some(fixed_width(of)?.saturating_mul(*len as usize)),
        Struct(members) => members.iter().try_fold(0, |sum, (_, of)| Some(fixed_width(of)?.saturating_add(sum))),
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
        Map { cap, key, of } => {
            max_width(of).saturating_add(max_width(key)).saturating_mul(*cap as usize).saturating_add(LONGEST_COUNT)
        }
        Array { len, of } => max_width(of).saturating_mul(*len as usize),
        Struct(members) => members.iter().fold(0, |sum, (_, of)| max_width(of).saturating_add(sum)),
        Optional(of) => max_width(of).saturating_add(1),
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
        Struct(_) => 28,
        Optional(_) => 29,
        Array { .. } => 30,
        Map { .. } => 31,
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
        List { cap: count, of } | Array { len: count, of } => {
            out.var(*count);
            put(of, out);
        }
        Struct(members) => {
            out.size(members.len());
            for (name, of) in members {
                out.bytes(name);
                put(of, out);
            }
        }
        Optional(of) => put(of, out),
        Map { cap, key, of } => {
            out.var(*cap);
            put(key, out);
            put(of, out);
        }
        _ => {}
    });
}

/// Reads a type from a catalog. An ignorable extension reads as bytes.
pub(crate) fn read(reader: &mut Reader<'_>) -> Decoded<FieldType> {
    let field_type = read_nested(reader, 0)?;
    checked_size(&field_type, 0, false)?;
    Ok(field_type)
}

fn read_nested(reader: &mut Reader<'_>, depth: u8) -> Decoded<FieldType> {
    use FieldType::*;
    // One more, for a vector's components.
    require(depth <= MAX_NESTING + 1, "a field's type is nested too deeply")?;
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
        28 => {
            let count = parameters.index(MAX_MEMBERS + 1, MEMBER_COUNT)?;
            let member = |_| Ok((parameters.string()?.to_owned(), read_nested(&mut parameters, depth + 1)?));
            Struct((0..count).map(member).collect::<Decoded<_>>()?)
        }
        29 => Optional(read_nested(&mut parameters, depth + 1)?.into()),
        30 => Array { len: parameters.var32()?, of: read_nested(&mut parameters, depth + 1)?.into() },
        31 => Map {
            cap: parameters.var32()?,
            key: read_nested(&mut parameters, depth + 1)?.into(),
            of: read_nested(&mut parameters, depth + 1)?.into(),
        },
        FIRST_IGNORABLE_CODE.. => Bytes { cap: MAX_CAP },
        _ => return Err(Malformed("the catalog needs a field type that this client does not know")),
    })
}
