//! A function for each option of a field, whose bound lists the types that the option suits.

use std::collections::{BTreeMap, HashMap};

use super::{FieldBuilder, FieldType, FloatType, Reference};

macro_rules! suits {
    ($name:ident, $message:literal: $($type:ty),*) => {
        #[diagnostic::on_unimplemented(message = $message, label = "not for `{Self}`")]
        pub trait $name {}
        also!($name: $([] $type),*);
    };
}

macro_rules! also {
    ($name:ident: $([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name for $type {}
    )*};
}

/// An option that suits a type suits any container of it.
macro_rules! reaches_inside {
    ($($name:ident $(+ $in_list:ident)?),*) => {$(
        also!($name: [T: $name] Option<T>, [T: $name $(+ $in_list)?] Vec<T>, [T: $name, const N: usize] [T; N]);
        also!($name: [K, T: $name] BTreeMap<K, T>, [K, T: $name, S] HashMap<K, T, S>);
    )*};
}

suits!(Integers, "`variable` is for integers": u8, u16, u32, u64, i8, i16, i32, i64);
suits!(Angles, "`angle` is for `f32` and `f64`": f32, f64);
suits!(Reals, "`range` and `f16` are for `f32`, `f64` and arrays of them": f32, f64);
suits!(References, "`targets` is for a `Reference`": Reference);
reaches_inside!(Integers + NoByte, Angles, Reals, References);

// A `Vec<u8>` is bytes, and has no items to refine.
suits!(NoByte, "`variable` is not for bytes": u16, u32, u64, i8, i16, i32, i64);
also!(NoByte: [T] Option<T>, [T] Vec<T>, [T, const N: usize] [T; N], [K, T] BTreeMap<K, T>, [K, T, S] HashMap<K, T, S>);

suits!(Continuous, "`smooth` and `tolerance` are for `f32`, `f64` and arrays of 2 to 4 of them":
    f32, [f32; 2], [f32; 3], [f32; 4], f64, [f64; 2], [f64; 3], [f64; 4]);
suits!(Facing, "`facing` is for an angle or a quaternion": f32, f64, [f32; 4], [f64; 4]);
suits!(Mask, "`visibility` and `team` are for a `u32`": u32);

suits!(Capped, "`cap` is for a `String`, a `Vec` or a map": String);
also!(Capped: [T: Capped] Option<T>, [T] Vec<T>, [K, T] BTreeMap<K, T>, [K, T, S] HashMap<K, T, S>);
suits!(CappedItems, "`item_cap` is for a `Vec`, an array or a map whose items take a `cap`":);
also!(CappedItems: [T: CappedItems] Option<T>, [T: Capped] Vec<T>, [T: Capped, const N: usize] [T; N]);
also!(CappedItems: [K, T: Capped] BTreeMap<K, T>, [K, T: Capped, S] HashMap<K, T, S>);
suits!(CappedKeys, "`key_cap` is for a map with `String` keys":);
also!(CappedKeys: [T: CappedKeys] Option<T>, [T] BTreeMap<String, T>, [T, S] HashMap<String, T, S>);

/// Looks through an optional.
fn required(field_type: &mut FieldType) -> &mut FieldType {
    if let FieldType::Optional(of) = field_type { of } else { field_type }
}

/// What a container holds, or else the type itself.
fn item(field_type: &mut FieldType) -> &mut FieldType {
    match required(field_type) {
        FieldType::List { of, .. } | FieldType::Array { of, .. } | FieldType::Map { of, .. } => required(of),
        own => own,
    }
}

/// The type inside all of its containers.
fn innermost(field_type: &mut FieldType) -> &mut FieldType {
    match field_type {
        FieldType::List { of, .. }
        | FieldType::Array { of, .. }
        | FieldType::Map { of, .. }
        | FieldType::Optional(of) => innermost(of),
        own => own,
    }
}

fn with_float<T>(mut field: FieldBuilder<T>, float: FloatType) -> FieldBuilder<T> {
    if let FieldType::Float(old) | FieldType::Vec2(old) | FieldType::Vec3(old) | FieldType::Quat(old) =
        innermost(&mut field.0.field_type)
    {
        *old = float;
    }
    field
}

fn set_cap(field_type: &mut FieldType, new: u32) {
    if let FieldType::String { cap }
    | FieldType::Bytes { cap }
    | FieldType::List { cap, .. }
    | FieldType::Map { cap, .. } = field_type
    {
        *cap = new;
    }
}

pub fn variable<T: Integers>(mut field: FieldBuilder<T>) -> FieldBuilder<T> {
    if let FieldType::Int { variable, .. } = innermost(&mut field.0.field_type) {
        *variable = true;
    }
    field
}

/// What would be a vector is an array of angles.
pub fn angle<T: Angles>(mut field: FieldBuilder<T>, bits: u8) -> FieldBuilder<T> {
    let (inner, angle) = (innermost(&mut field.0.field_type), FieldType::Angle { bits });
    *inner = match inner {
        FieldType::Vec2(_) => FieldType::Array { len: 2, of: angle.into() },
        FieldType::Vec3(_) => FieldType::Array { len: 3, of: angle.into() },
        FieldType::Quat(_) => FieldType::Array { len: 4, of: angle.into() },
        _ => angle,
    };
    field
}

pub fn f16<T: Reals>(field: FieldBuilder<T>) -> FieldBuilder<T> {
    with_float(field, FloatType::F16)
}

pub fn range<T: Reals>(field: FieldBuilder<T>, min: impl Into<f64>, max: impl Into<f64>, bits: u8) -> FieldBuilder<T> {
    with_float(field, FloatType::Quantized { min: min.into(), max: max.into(), bits })
}

pub fn smooth<T: Continuous>(field: FieldBuilder<T>) -> FieldBuilder<T> {
    FieldBuilder(field.0.smooth(), field.1)
}

pub fn tolerance<T: Continuous>(field: FieldBuilder<T>, tolerance: impl Into<f64>) -> FieldBuilder<T> {
    FieldBuilder(field.0.tolerance(tolerance.into()), field.1)
}

pub fn targets<T: References>(field: FieldBuilder<T>, archetype: &str) -> FieldBuilder<T> {
    FieldBuilder(field.0.target(archetype), field.1)
}

pub fn visibility<T: Mask>(field: FieldBuilder<T>) -> FieldBuilder<T> {
    field
}

pub fn team<T: Mask>(field: FieldBuilder<T>) -> FieldBuilder<T> {
    field
}

pub fn facing<T: Facing>(field: FieldBuilder<T>) -> FieldBuilder<T> {
    field
}

pub fn cap<T: Capped>(mut field: FieldBuilder<T>, cap: u32) -> FieldBuilder<T> {
    set_cap(required(&mut field.0.field_type), cap);
    field
}

pub fn item_cap<T: CappedItems>(mut field: FieldBuilder<T>, cap: u32) -> FieldBuilder<T> {
    set_cap(item(&mut field.0.field_type), cap);
    field
}

pub fn key_cap<T: CappedKeys>(mut field: FieldBuilder<T>, cap: u32) -> FieldBuilder<T> {
    if let FieldType::Map { key, .. } = required(&mut field.0.field_type) {
        set_cap(key, cap);
    }
    field
}
