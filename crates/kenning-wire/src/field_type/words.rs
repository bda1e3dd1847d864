//! A type in a world file's words, for messages.

use std::fmt::{self, Display, Formatter};

use super::{FieldType, FloatType};

/// `f32`, or `quantized`. With `{:#}` the range and the bits follow.
impl Display for FloatType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.as_declared() {
            Self::F16 => f.write_str("f16"),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Quantized { min, max, bits } if f.alternate() => write!(f, "quantized ({min} to {max}, {bits} bits)"),
            Self::Quantized { .. } | Self::Scaled(_) => f.write_str("quantized"),
        }
    }
}

/// `u8`, or `list of string`. With `{:#}` it has caps, ranges and bits too. Members and an enum's values are left out.
impl Display for FieldType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, inner): (_, Option<&dyn Display>) = match self {
            Self::Int { bits, signed, variable } => {
                let length = if *variable && f.alternate() { " (variable)" } else { "" };
                return write!(f, "{}{bits}{length}", if *signed { 'i' } else { 'u' });
            }
            Self::Float(float) => return float.fmt(f),
            Self::Optional(of) => return f.write_str("optional ").and_then(|()| of.fmt(f)),
            Self::Array { len, of } => return write!(f, "array of {len} ").and_then(|()| of.fmt(f)),
            Self::Bool => ("bool", None),
            Self::Angle { .. } => ("angle", None),
            Self::Vec2(float) => ("vec2", Some(float)),
            Self::Vec3(float) => ("vec3", Some(float)),
            Self::Quat(float) | Self::Rotation(float) => ("quat", Some(float)),
            Self::Enum(_) => ("enum", None),
            Self::String { .. } => ("string", None),
            Self::Bytes { .. } => ("bytes", None),
            Self::List { of, .. } => ("list", Some(of)),
            Self::Map { key, .. } => ("map", Some(key)),
            Self::Struct(_) => ("struct", None),
            Self::Reference => ("ref", None),
            Self::Box => ("box", None),
            Self::Ball => ("ball", None),
        };
        f.write_str(name)?;
        match self {
            _ if !f.alternate() => {}
            Self::Angle { bits } => write!(f, " ({bits} bits)")?,
            Self::String { cap } | Self::Bytes { cap } | Self::List { cap, .. } | Self::Map { cap, .. } => {
                write!(f, " (cap {cap})")?;
            }
            _ => {}
        }
        if let Some(inner) = inner {
            f.write_str(" of ")?;
            inner.fmt(f)?;
        }
        if let Self::Map { of, .. } = self {
            f.write_str(" to ")?;
            of.fmt(f)?;
        }
        Ok(())
    }
}
