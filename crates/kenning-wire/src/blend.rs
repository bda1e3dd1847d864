//! Values that lie on a continuum: how far apart two are, and what is between them.

use std::f64::consts::{PI, TAU};

use crate::field_type::{FieldType, FloatType};
use crate::value::Value;

/// A value's numbers, with 0 for those that it lacks.
pub type Components = [f64; 4];

/// The way from one value to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blend {
    /// A straight line, for a number or a vector.
    Line,
    /// The shorter arc of a circle.
    Angle,
    /// The shorter arc between two orientations.
    Rotation,
}

impl Blend {
    /// `None` for a type with nothing between its values.
    pub fn of(field_type: &FieldType) -> Option<Self> {
        match field_type {
            FieldType::Float(_) | FieldType::Vec2(_) | FieldType::Vec3(_) => Some(Self::Line),
            FieldType::Angle { .. } => Some(Self::Angle),
            FieldType::Quat(_) | FieldType::Rotation(_) => Some(Self::Rotation),
            _ => None,
        }
    }

    /// In the value's own unit, which is radians for an angle or a rotation.
    #[inline(always)]
    pub fn distance(self, from: Components, to: Components) -> f64 {
        match self {
            Self::Line => length(self.difference(from, to)),
            Self::Angle => self.difference(from, to)[0].abs(),
            Self::Rotation => 2.0 * arc(self.settle(from), self.settle(to)),
        }
    }

    /// `to`, with the sign that brings it nearer to `from` if it is a rotation.
    #[inline]
    pub fn aligned(self, from: Components, to: Components) -> Components {
        if self == Self::Rotation && dot(from, to) < 0.0 { to.map(|component| -component) } else { to }
    }

    /// What to add to `from` to come to `to`, or to a value that means the same and is nearer.
    #[inline(always)]
    pub fn difference(self, from: Components, to: Components) -> Components {
        let to = self.aligned(from, to);
        let mut difference: Components = std::array::from_fn(|index| to[index] - from[index]);
        if self == Self::Angle {
            difference[0] -= TAU * whole_turns(difference[0] + PI);
        }
        difference
    }

    /// The value that is `share` of the way from one to another. Rotations must be of length 1.
    #[inline]
    pub fn between(self, from: Components, to: Components, share: f64) -> Components {
        if self == Self::Rotation
            && let arc @ 1e-6.. = arc(from, to)
        {
            let to = self.aligned(from, to);
            let [of_from, of_to] = [1.0 - share, share].map(|share| (share * arc).sin() / arc.sin());
            return std::array::from_fn(|index| of_from * from[index] + of_to * to[index]);
        }
        let difference = self.difference(from, to);
        // The weighted sum rounds more, but holds where the difference overflows.
        self.settle(std::array::from_fn(|index| {
            finite_or(from[index] + difference[index] * share, from[index] * (1.0 - share) + to[index] * share)
        }))
    }

    /// `value` and `share` of a difference, which is left out of a number that it would overflow.
    #[inline]
    pub fn offset(self, value: Components, difference: Components, share: f64) -> Components {
        self.settle(std::array::from_fn(|index| finite_or(value[index] + difference[index] * share, value[index])))
    }

    /// Brings an angle within one turn, and a rotation to length 1.
    #[inline]
    fn settle(self, mut value: Components) -> Components {
        match self {
            Self::Line => {}
            Self::Angle => value[0] -= TAU * whole_turns(value[0]),
            Self::Rotation => value = value.map(|component| component / length(value)),
        }
        value
    }
}

#[inline]
fn finite_or(number: f64, otherwise: f64) -> f64 {
    if number.is_finite() { number } else { otherwise }
}

/// Rounded down. Most angles need no call to `floor`.
#[inline]
fn whole_turns(radians: f64) -> f64 {
    if (-TAU..2.0 * TAU).contains(&radians) {
        f64::from(i8::from(radians >= TAU) - i8::from(radians < 0.0))
    } else {
        (radians / TAU).floor()
    }
}

#[inline]
fn dot(a: Components, b: Components) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
}

#[inline]
pub(crate) fn length(vector: Components) -> f64 {
    dot(vector, vector).sqrt()
}

/// The angle between two unit quaternions once the second has the sign that makes it least.
#[inline]
fn arc(from: Components, to: Components) -> f64 {
    dot(from, to).abs().clamp(0.0, 1.0).acos()
}

/// The numbers of a value that has a [`Blend`].
#[inline]
pub fn components(value: &Value) -> Components {
    match *value {
        Value::Float(x) => [x, 0.0, 0.0, 0.0],
        Value::UInt(x) => [x as f64, 0.0, 0.0, 0.0],
        Value::Int(x) => [x as f64, 0.0, 0.0, 0.0],
        Value::Vec2([x, y]) => [x, y, 0.0, 0.0],
        Value::Vec3([x, y, z]) => [x, y, z, 0.0],
        Value::Quat(components) => components,
        _ => [0.0; 4],
    }
}

/// The value of a type that has a [`Blend`].
#[inline]
pub fn to_value([x, y, z, w]: Components, field_type: &FieldType) -> Value {
    match field_type {
        FieldType::Vec2(_) => Value::Vec2([x, y]),
        FieldType::Vec3(_) => Value::Vec3([x, y, z]),
        FieldType::Quat(_) | FieldType::Rotation(_) => Value::Quat([x, y, z, w]),
        _ => Value::Float(x),
    }
}

/// The numbers of a value of an [`exact_type`].
#[inline]
pub fn read_exact(bytes: &[u8]) -> Components {
    let numbers = bytes.as_chunks().0;
    std::array::from_fn(|index| numbers.get(index).map_or(0.0, |&number| f64::from_le_bytes(number)))
}

/// The type that takes the same values as one that has a [`Blend`], and rounds none.
#[inline]
pub fn exact_type(field_type: &FieldType) -> FieldType {
    match field_type {
        FieldType::Vec2(_) => FieldType::Vec2(FloatType::F64),
        FieldType::Vec3(_) => FieldType::Vec3(FloatType::F64),
        FieldType::Quat(_) | FieldType::Rotation(_) => FieldType::Quat(FloatType::F64),
        _ => FieldType::Float(FloatType::F64),
    }
}
