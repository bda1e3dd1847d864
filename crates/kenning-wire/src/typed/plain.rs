//! The Rust types that hold no other values.

use super::FieldValue;
use crate::declare::DEFAULT_CAP;
use crate::field_type::{FieldType, FloatType};
use crate::value::{self, Aabb, Ball, Reference, Value, ValueError};

macro_rules! field_value {
    ($type:ty, $field_type:expr, $variant:ident, $to:expr, { $($pattern:pat => $from:expr),* } $(, $extra:item)*) => {
        impl FieldValue for $type {
            fn field_type() -> FieldType {
                $field_type
            }

            #[inline]
            fn to_value(&self) -> Value {
                Value::$variant(($to)(self))
            }

            #[inline]
            fn from_value(value: Value) -> Option<Self> {
                match value {
                    $($pattern => $from,)*
                    _ => None,
                }
            }

            $($extra)*
        }

        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                value.to_value()
            }
        }
    };
}

macro_rules! integers {
    ($($variant:ident $type:ty $({ $extra:item })?),*) => {$(
        field_value!(
            $type,
            FieldType::Int { bits: <$type>::BITS as u8, signed: <$type>::MIN != 0, variable: false },
            $variant,
            |&value: &$type| value.into(),
            { Value::UInt(number) => number.try_into().ok(), Value::Int(number) => number.try_into().ok() },
            #[inline]
            fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
                value::encode_integer((*self).into(), field_type, out)
            }
            $(, $extra)?
        );
    )*};
}

integers!(
    UInt u8 { fn as_bytes(items: &[u8]) -> Option<&[u8]> { Some(items) } },
    UInt u16, UInt u32, UInt u64, Int i8, Int i16, Int i32, Int i64
);

macro_rules! floats {
    ($($type:ty => $float:expr),*) => {$(
        field_value!(
            $type,
            FieldType::Float($float),
            Float,
            |&value: &$type| value.into(),
            { Value::Float(number) => Some(number as $type).filter(|it| it.is_finite() == number.is_finite()) },
            const FLOAT: Option<FloatType> = Some($float);,
            #[inline(always)]
            fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
                value::encode_real((*self).into(), field_type, out)
            }
        );
    )*};
}

floats!(f32 => FloatType::F32, f64 => FloatType::F64);
field_value!(bool, FieldType::Bool, Bool, Clone::clone, { Value::Bool(it) => Some(it) });
field_value!(Reference, FieldType::Reference, Reference, Clone::clone, { Value::Reference(it) => Some(it) });
field_value!(Aabb, FieldType::Box, Box, Clone::clone, { Value::Box(it) => Some(it) });
field_value!(Ball, FieldType::Ball, Ball, Clone::clone, { Value::Ball(it) => Some(it) });
field_value!(
    String,
    FieldType::String { cap: DEFAULT_CAP },
    String,
    Clone::clone,
    { Value::String(it) => Some(it) },
    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        match field_type {
            FieldType::String { cap } => value::encode_capped(self.as_bytes(), *cap, out),
            _ => value::encode(&self.to_value(), field_type, out),
        }
    }
);

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}
