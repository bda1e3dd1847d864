//! Why a value does not fit a field.

use std::fmt;

use crate::field_type::FieldType;

/// Why a value does not fit a field.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ValueError {
    /// The value is of another type.
    #[error("it takes {expected}")]
    WrongType {
        /// What the field takes, in words.
        expected: &'static str,
    },
    /// A number is NaN or infinite.
    #[error("the value is NaN or infinite")]
    NotFinite,
    /// A number is outside the field's range.
    #[error("{value} is outside its range, {range}")]
    OutOfRange {
        /// The number.
        value: String,
        /// The range, in words.
        range: String,
    },
    /// A string or bytes are too long.
    #[error("{length} bytes are past its cap of {cap} bytes")]
    PastCap {
        /// The value's length in bytes, of UTF-8 for a string.
        length: usize,
        /// The declared cap.
        cap: u32,
    },
    /// A list or a map is too long.
    #[error("{count} items are past its cap of {cap} items")]
    TooManyItems {
        /// How many items it has.
        count: usize,
        /// The declared cap.
        cap: u32,
    },
    /// A name, of which this is the first 64 bytes, is not one of an enum's.
    #[error("{0:?} is not one of its values")]
    UnknownVariant(String),
    /// A box is inside out, a ball has a negative radius, or either has neither two nor three axes.
    #[error("it needs two or three axes, with min no more than max and no negative radius")]
    BadExtent,
    /// A smooth quaternion is too near 0, or too large, to be an orientation.
    #[error("it takes a quaternion that can be scaled to length 1, such as 0, 0, 0, 1")]
    NoOrientation,
    /// A reference names an entity that is gone.
    #[error("the entity that it refers to has been despawned")]
    StaleReference,
    /// A reference names an entity of an archetype that the field does not refer to.
    #[error("it cannot refer to an entity of archetype {0:?}")]
    WrongTarget(String),
    /// An array has another length.
    #[error("it takes {len} items, and not {count}")]
    WrongLength {
        /// How many items were given.
        count: usize,
        /// The declared length.
        len: u32,
    },
    /// A struct lacks this member, which is no optional.
    #[error("its member {0:?} needs a value")]
    MissingMember(String),
    /// A name, of which this is the first 64 bytes, is not one of a struct's members.
    #[error("it has no member {0:?}")]
    UnknownMember(String),
    /// An item or a member does not fit.
    #[error("{path}: {cause}")]
    Inside {
        /// The way to it, such as `bag[70].count`.
        path: String,
        /// What is wrong with it. It is never `Inside`.
        cause: Box<ValueError>,
    },
}

impl ValueError {
    /// What is wrong, without the way to the item or member that it is wrong with.
    pub fn cause(&self) -> &Self {
        if let Self::Inside { cause, .. } = self { cause } else { self }
    }

    pub(crate) fn unknown_variant() -> Self {
        Self::UnknownVariant("(unknown)".into())
    }

    /// Begins its path, if it has one, with the name of the field.
    #[doc(hidden)]
    #[cold]
    pub fn in_field(self, name: &str) -> Self {
        if matches!(self, Self::Inside { .. }) { self.under(format_args!("{name}")) } else { self }
    }

    #[doc(hidden)]
    #[cold]
    pub fn in_member(self, name: &str) -> Self {
        self.under(format_args!(".{name}"))
    }

    #[doc(hidden)]
    #[cold]
    pub fn in_item(self, index_or_key: impl fmt::Display) -> Self {
        self.under(format_args!("[{index_or_key}]"))
    }

    fn under(self, step: fmt::Arguments<'_>) -> Self {
        match self {
            Self::Inside { path, cause } => Self::Inside { path: format!("{step}{path}"), cause },
            cause => Self::Inside { path: step.to_string(), cause: cause.into() },
        }
    }
}

pub(super) fn out_of_range(value: impl ToString, min: impl ToString, max: impl ToString) -> ValueError {
    ValueError::OutOfRange { value: value.to_string(), range: format!("{} to {}", min.to_string(), max.to_string()) }
}

/// Shows a number with an exponent where it would otherwise run to hundreds of digits.
pub(super) struct Real(pub f64);

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 || (1e-6..1e16).contains(&self.0.abs()) { self.0.fmt(f) } else { write!(f, "{:e}", self.0) }
    }
}

/// The error for a value that is not of `field_type`.
pub(crate) fn wrong_type(field_type: &FieldType) -> ValueError {
    let expected = match field_type {
        FieldType::Bool => "true or false",
        FieldType::Int { .. } => "an integer",
        FieldType::Float(_) | FieldType::Angle { .. } => "a number",
        FieldType::Vec2(_) => "two numbers",
        FieldType::Vec3(_) => "three numbers",
        FieldType::Quat(_) | FieldType::Rotation(_) => "four numbers",
        FieldType::Enum(_) => "one of an enum's names",
        FieldType::String { .. } => "a string",
        FieldType::Bytes { .. } => "bytes",
        FieldType::List { .. } | FieldType::Array { .. } => "a list",
        FieldType::Struct(_) => "a struct",
        FieldType::Map { .. } => "a map",
        FieldType::Optional(of) => return wrong_type(of),
        FieldType::Reference => "a reference",
        FieldType::Box => "a box",
        FieldType::Ball => "a ball",
    };
    ValueError::WrongType { expected }
}
