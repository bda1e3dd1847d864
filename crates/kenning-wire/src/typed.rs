//! The traits that let Rust structs stand for archetypes, commands and events. The derives implement them.

use std::marker::PhantomData;

use crate::declare::{ArchetypeDecl, CommandDecl, DEFAULT_CAP, EventDecl};
use crate::field_type::{FieldType, FloatType};
use crate::value::{self, Aabb, Ball, Reference, Value, ValueError};

/// A Rust type that a field can have.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot travel",
    note = "derive `FieldValue` if it is a plain enum, convert it with `#[net(as = ..)]`, or leave it out with `#[net(skip)]`"
)]
pub trait FieldValue: Sized {
    /// How it travels unless its declaration says otherwise.
    fn field_type() -> FieldType;

    /// Its dynamic form.
    fn to_value(&self) -> Value;

    /// The typed form of `value`, if that is of this type.
    fn from_value(value: Value) -> Option<Self>;

    /// Appends its encoding. Overridden where the dynamic form would cost time or an allocation.
    #[doc(hidden)]
    #[inline]
    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        value::encode(&self.to_value(), field_type, out)
    }

    /// `Vec<u8>` is bytes where any other `Vec` is a list, and the item type is the only place to say so.
    #[doc(hidden)]
    fn as_bytes(_items: &[Self]) -> Option<&[u8]> {
        None
    }
}

/// A struct whose fields travel. Indices are in catalog order: by audience, then by name.
#[doc(hidden)]
pub trait Record: Sized + 'static {
    /// Its name in the catalog.
    const NAME: &'static str;

    /// Appends the encoding of one field.
    fn encode_field(&self, index: usize, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError>;
}

/// A struct that stands for an archetype. Derive it.
pub trait Archetype: Record {
    /// Its declaration.
    fn declaration() -> ArchetypeDecl;

    /// Its position, if the archetype has one.
    #[doc(hidden)]
    fn position(&self) -> Option<[f64; 3]>;
}

/// A struct that can be rebuilt from its fields' values.
#[doc(hidden)]
pub trait FromValues: Record {
    /// The struct with these values, if they are of its types.
    fn from_values(values: &[Value]) -> Option<Self>;
}

/// A struct that stands for a command. Derive it.
pub trait Command: FromValues {
    /// Its declaration.
    fn declaration() -> CommandDecl;
}

/// A struct that stands for an event. Derive it.
pub trait Event: FromValues {
    /// Its declaration.
    fn declaration() -> EventDecl;
}

/// One field of archetype `A`, whose values are `T`. The derive makes a constant for each, such as `Wolf::HEALTH`.
pub struct Field<A, T> {
    name: &'static str,
    index: usize,
    types: PhantomData<fn() -> (A, T)>,
}

impl<A, T> Field<A, T> {
    #[doc(hidden)]
    pub const fn new(name: &'static str, index: usize) -> Self {
        Self { name, index, types: PhantomData }
    }

    /// Its name in the catalog.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// Its index among the archetype's fields in the catalog.
    pub const fn index(self) -> usize {
        self.index
    }
}

impl<A, T> Clone for Field<A, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, T> Copy for Field<A, T> {}

impl<A, T> std::fmt::Debug for Field<A, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Field").field(&self.name).finish()
    }
}

macro_rules! field_value {
    ($type:ty, $field_type:expr, $variant:ident, $to:expr, $from:expr $(, $extra:item)*) => {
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
                if let Value::$variant(value) = value { ($from)(value) } else { None }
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
            |value| <$type>::try_from(value).ok(),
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
            |value| Some(value as $type),
            #[inline(always)]
            fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
                value::encode_real((*self).into(), field_type, out)
            }
        );
        floats!(@vector $type, $float, Vec2 2, Vec3 3, Quat 4);
    )*};
    (@vector $type:ty, $float:expr, $($variant:ident $length:literal),*) => {$(
        field_value!(
            [$type; $length],
            FieldType::$variant($float),
            $variant,
            |values: &[$type; $length]| values.map(f64::from),
            |values: [f64; $length]| Some(values.map(|value| value as $type))
        );
    )*};
}

floats!(f32 => FloatType::F32, f64 => FloatType::F64);
field_value!(bool, FieldType::Bool, Bool, Clone::clone, Some);
field_value!(Reference, FieldType::Reference, Reference, Clone::clone, Some);
field_value!(Aabb, FieldType::Box, Box, Clone::clone, Some);
field_value!(Ball, FieldType::Ball, Ball, Clone::clone, Some);
field_value!(
    String,
    FieldType::String { cap: DEFAULT_CAP },
    String,
    Clone::clone,
    Some,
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

impl<T: FieldValue> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.to_value()
    }
}

impl<T: FieldValue> FieldValue for Vec<T> {
    fn field_type() -> FieldType {
        match T::as_bytes(&[]) {
            Some(_) => FieldType::Bytes { cap: DEFAULT_CAP },
            None => FieldType::List { cap: DEFAULT_CAP, of: T::field_type().into() },
        }
    }

    fn to_value(&self) -> Value {
        match T::as_bytes(self) {
            Some(bytes) => Value::Bytes(bytes.to_owned()),
            None => Value::List(self.iter().map(T::to_value).collect()),
        }
    }

    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Bytes(bytes) => bytes.into_iter().map(|byte| T::from_value(byte.into())).collect(),
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            _ => None,
        }
    }

    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        match (field_type, T::as_bytes(self)) {
            (FieldType::Bytes { cap }, Some(bytes)) => value::encode_capped(bytes, *cap, out),
            (FieldType::List { cap, of }, _) => {
                value::encode_length(self.len(), *cap, out)?;
                self.iter().try_for_each(|item| item.encode(of, out))
            }
            _ => Err(value::wrong_type(field_type)),
        }
    }
}
