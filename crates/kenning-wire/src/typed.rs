//! The traits that let Rust structs stand for archetypes, commands and events. The derives implement them.

mod containers;
mod plain;
pub mod reading;

use std::marker::PhantomData;

use crate::bridge;
use crate::catalog::FieldInfo;
use crate::declare::{ArchetypeDecl, CommandDecl, EventDecl};
use crate::field_type::{FieldType, FloatType, is_container};
use crate::value::{self, Value, ValueError};

/// A Rust type that a field can have.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot travel",
    note = "derive `FieldValue` if it is a struct or a plain enum, convert it with `#[net(as = ..)]`, or leave it out with `#[net(skip)]`"
)]
pub trait FieldValue: Sized {
    /// An array of two to four floats is a vector where any other is an array, and the item type is the only place to say so.
    #[doc(hidden)]
    const FLOAT: Option<FloatType> = None;

    /// It is made of that of each type that this one holds. So a struct that holds itself, whose declaration would have no
    /// end, does not compile.
    #[doc(hidden)]
    const DOES_NOT_HOLD_ITSELF: bool = true;

    /// How it travels unless its declaration says otherwise.
    fn field_type() -> FieldType;

    /// The archetypes that its references may name; empty means any.
    #[doc(hidden)]
    fn targets() -> Vec<String> {
        Vec::new()
    }

    /// Its dynamic form.
    fn to_value(&self) -> Value;

    /// The typed form of `value`, if that is of this type.
    fn from_value(value: Value) -> Option<Self>;

    /// The typed form of a value of the server's type `from`, which may differ from [`field_type`](Self::field_type). It is
    /// `None` if this type cannot hold the value.
    #[inline]
    fn read(value: Value, from: &FieldType) -> Option<Self> {
        match is_container(from) || matches!(from, FieldType::Enum(_)) {
            true => Self::from_value(bridge::convert(value, from, &Self::field_type()).ok()?),
            false => Self::from_value(value),
        }
    }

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

    /// The struct from the values of a server's fields, which may differ from its own. It takes those that it uses.
    fn read_fields(fields: &[FieldInfo], values: &mut [Value]) -> Option<Self>;

    /// The dynamic form of one field.
    fn field_value(&self, index: usize) -> Option<Value>;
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

/// A struct that a game sends to one of its entities. Derive it.
pub trait Message: FromValues {
    /// Its fields, which are declared as an event's are.
    #[doc(hidden)]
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
