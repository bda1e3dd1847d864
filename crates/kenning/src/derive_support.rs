//! All that the derives' output refers to. It is no part of the stable API.

use std::marker::PhantomData;
pub use std::option::Option;
pub use std::result::Result;
pub use std::vec::Vec;

#[cfg(feature = "bevy")]
pub use kenning_bevy::{Mirror, narrow};
pub use kenning_wire::declare::{ArchetypeDecl, Audience, CommandDecl, Detection, EventDecl, FieldDecl, PositionKind};
pub use kenning_wire::field_type::{FieldType, FloatType};
pub use kenning_wire::typed::{Archetype, Command, Event, Field, FieldValue, FromValues, Record};
pub use kenning_wire::value::{Reference, Value, ValueError, widen};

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
        Self(T::field_type().into(), PhantomData)
    }

    pub fn finish(self) -> FieldDecl {
        self.0
    }

    /// Changes the type of a list's items, or else the field's own.
    fn with_item(mut self, change: impl FnOnce(&mut FieldType)) -> Self {
        match &mut self.0.field_type {
            FieldType::List { of, .. } => change(of),
            own => change(own),
        }
        self
    }

    fn with_float(self, float: FloatType) -> Self {
        self.with_item(|item| {
            if let FieldType::Float(old) | FieldType::Vec2(old) | FieldType::Vec3(old) | FieldType::Quat(old) = item {
                *old = float;
            }
        })
    }
}

/// A function for each option of a field, whose bound lists the types that the option suits.
pub mod option {
    use super::{FieldBuilder, FieldType, FloatType, Reference};

    macro_rules! suits {
        ($name:ident, $message:literal: $($type:ty),* $(; and lists of $($item:ty),*)?) => {
            #[diagnostic::on_unimplemented(message = $message, label = "not for `{Self}`")]
            pub trait $name {}
            $(#[diagnostic::do_not_recommend] impl $name for $type {})*
            $($(suits!(@both $name, $item);)*)?
        };
        (@both $name:ident, $item:ty) => {
            #[diagnostic::do_not_recommend]
            impl $name for $item {}
            #[diagnostic::do_not_recommend]
            impl $name for Vec<$item> {}
        };
    }

    suits!(Integers, "`variable` is for integers": u8; and lists of u16, u32, u64, i8, i16, i32, i64);
    suits!(Angles, "`angle` is for `f32` and `f64`": ; and lists of f32, f64);
    suits!(Reals, "`range` and `f16` are for `f32`, `f64` and arrays of 2 to 4 of them": ;
        and lists of f32, [f32; 2], [f32; 3], [f32; 4], f64, [f64; 2], [f64; 3], [f64; 4]);
    suits!(Continuous, "`smooth` and `tolerance` are for `f32`, `f64` and arrays of 2 to 4 of them":
        f32, [f32; 2], [f32; 3], [f32; 4], f64, [f64; 2], [f64; 3], [f64; 4]);
    suits!(References, "`targets` is for a `Reference`": ; and lists of Reference);
    suits!(Mask, "`visibility` and `team` are for a `u32`": u32);
    suits!(CappedItems, "`item_cap` is for a `Vec<String>` or a `Vec<Vec<u8>>`": Vec<String>, Vec<Vec<u8>>);
    suits!(Capped, "`cap` is for a `String` or a `Vec`": String);
    #[diagnostic::do_not_recommend]
    impl<T> Capped for Vec<T> {}

    pub fn variable<T: Integers>(field: FieldBuilder<T>) -> FieldBuilder<T> {
        field.with_item(|item| {
            if let FieldType::Int { variable, .. } = item {
                *variable = true;
            }
        })
    }

    pub fn angle<T: Angles>(field: FieldBuilder<T>, bits: u8) -> FieldBuilder<T> {
        field.with_item(|item| *item = FieldType::Angle { bits })
    }

    pub fn f16<T: Reals>(field: FieldBuilder<T>) -> FieldBuilder<T> {
        field.with_float(FloatType::F16)
    }

    pub fn range<T: Reals>(
        field: FieldBuilder<T>,
        min: impl Into<f64>,
        max: impl Into<f64>,
        bits: u8,
    ) -> FieldBuilder<T> {
        field.with_float(FloatType::Quantized { min: min.into(), max: max.into(), bits })
    }

    pub fn smooth<T: Continuous>(field: FieldBuilder<T>) -> FieldBuilder<T> {
        FieldBuilder(field.0.smooth(), field.1)
    }

    pub fn tolerance<T: Continuous>(field: FieldBuilder<T>, tolerance: impl Into<f64>) -> FieldBuilder<T> {
        FieldBuilder(field.0.tolerance(tolerance.into()), field.1)
    }

    pub fn targets<T: References>(mut field: FieldBuilder<T>, archetype: &str) -> FieldBuilder<T> {
        field.0.targets.push(archetype.to_owned());
        field
    }

    pub fn visibility<T: Mask>(field: FieldBuilder<T>) -> FieldBuilder<T> {
        field
    }

    pub fn team<T: Mask>(field: FieldBuilder<T>) -> FieldBuilder<T> {
        field
    }

    pub fn cap<T: Capped>(mut field: FieldBuilder<T>, cap: u32) -> FieldBuilder<T> {
        set_cap(&mut field.0.field_type, cap);
        field
    }

    pub fn item_cap<T: CappedItems>(field: FieldBuilder<T>, cap: u32) -> FieldBuilder<T> {
        field.with_item(|item| set_cap(item, cap))
    }

    fn set_cap(field_type: &mut FieldType, new: u32) {
        if let FieldType::String { cap } | FieldType::Bytes { cap } | FieldType::List { cap, .. } = field_type {
            *cap = new;
        }
    }
}
