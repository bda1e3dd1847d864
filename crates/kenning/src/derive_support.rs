//! All that the derives' output refers to. It is no part of the stable API.

#[path = "derive_support/option.rs"]
pub mod option;

use std::marker::PhantomData;
pub use std::option::Option;
pub use std::result::Result;
pub use std::string::String;
pub use std::vec::Vec;

#[cfg(feature = "bevy")]
pub use kenning_bevy::{Mirror, narrow};
pub use kenning_wire::catalog::FieldInfo;
pub use kenning_wire::declare::{ArchetypeDecl, Audience, CommandDecl, Detection, EventDecl, FieldDecl, PositionKind};
pub use kenning_wire::field_type::{FieldType, FloatType};
pub use kenning_wire::typed::{Archetype, Command, Event, Field, FieldValue, FromValues, Message, Record, reading};
pub use kenning_wire::value::{Reference, UNKNOWN_VARIANT, Value, ValueError, widen};

pub fn real(number: impl Into<f64>) -> f64 {
    number.into()
}

#[inline]
pub fn convert<T: Clone + Into<U>, U>(value: &T) -> U {
    value.clone().into()
}

pub fn archetype_name<A: Archetype>() -> &'static str {
    A::NAME
}

pub fn enum_type(names: &[&str]) -> FieldType {
    FieldType::Enum(names.iter().map(|&name| name.to_owned()).collect())
}

pub fn default_value<T: Into<U>, U: FieldValue>(value: T) -> Value {
    value.into().to_value()
}

/// A struct that holds itself does not compile.
///
/// ```compile_fail,E0391
/// #[derive(kenning::FieldValue)]
/// struct Branch { twigs: Vec<Branch> }
/// ```
pub fn struct_of<const N: usize>(members: [(&str, FieldDecl); N]) -> FieldDecl {
    FieldDecl::of_members(members.map(|(name, member)| (name.to_owned(), member)).into())
}

pub fn struct_value<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Struct(members.map(|(name, value)| (name.to_owned(), value)).into())
}

#[inline]
pub fn members_of<const N: usize>(field_type: &FieldType) -> Result<&[(String, FieldType); N], ValueError> {
    let members = if let FieldType::Struct(members) = field_type { members.as_array() } else { None };
    members.ok_or(ValueError::WrongType { expected: "another type than this Rust struct" })
}

pub fn no_such_field() -> Result<(), ValueError> {
    Err(ValueError::WrongType { expected: "a value that the Rust struct has no field for" })
}

/// The declaration of a field of type `T`, while options refine it.
pub struct FieldBuilder<T>(FieldDecl, PhantomData<T>);

impl<T> FieldBuilder<T> {
    pub fn start() -> Self
    where
        T: FieldValue,
    {
        let mut field = FieldDecl::from(T::field_type());
        field.targets = T::targets();
        Self(field, PhantomData)
    }

    pub fn finish(self) -> FieldDecl {
        self.0
    }
}
