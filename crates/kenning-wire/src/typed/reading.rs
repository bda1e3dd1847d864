//! Reading derived types by name, from a server whose types may differ. The derives call these.

use super::FieldValue;
use crate::catalog::FieldInfo;
use crate::field_type::{FieldType, required};
use crate::value::{self, Value};

/// Looks through an optional, and gives `None` for none.
#[inline]
pub(super) fn present(value: Value) -> Option<Value> {
    if let Value::Optional(value) = value { value.map(|value| *value) } else { Some(value) }
}

/// The name of an enum's value.
#[inline]
pub fn variant(value: Value, from: &FieldType) -> Option<&str> {
    let (Value::Enum(index), FieldType::Enum(names)) = (present(value)?, required(from)) else { return None };
    names.get(index as usize).map(String::as_str)
}

/// Where a name is. With an unchanged schema that is where it was `declared`.
#[inline]
fn find<T>(items: &[T], declared: usize, name: &str, name_of: impl Fn(&T) -> &String) -> Option<usize> {
    let is_named = |item: &T| name_of(item) == name;
    if items.get(declared).is_some_and(is_named) { Some(declared) } else { items.iter().position(is_named) }
}

#[inline]
fn take(value: &mut Value) -> Value {
    std::mem::replace(value, Value::Optional(None))
}

/// What stands for a field or a member that the server lacks.
#[cold]
fn zero<T: FieldValue>() -> Option<T> {
    T::from_value(value::zero(&T::field_type()))
}

/// Takes one field of a command or an event.
#[inline]
pub fn field<T: FieldValue>(fields: &[FieldInfo], values: &mut [Value], declared: usize, name: &str) -> Option<T> {
    let Some(index) = find(fields, declared, name, |field| &field.name) else { return zero() };
    T::read(take(values.get_mut(index)?), &fields[index].field_type)
}

/// A struct's value, whose members are taken one by one.
pub struct Members<'a> {
    values: Vec<(String, Value)>,
    /// The server's, or `None` if they are the struct's own.
    types: Option<&'a [(String, FieldType)]>,
}

impl<'a> Members<'a> {
    /// `from` is the server's type, if that may differ.
    pub fn new(value: Value, from: Option<&'a FieldType>) -> Option<Self> {
        let Value::Struct(values) = present(value)? else { return None };
        match from.map(required) {
            None => Some(Self { values, types: None }),
            Some(FieldType::Struct(types)) => Some(Self { values, types: Some(types) }),
            Some(_) => None,
        }
    }

    /// Takes one member.
    pub fn take<T: FieldValue>(&mut self, declared: usize, name: &str) -> Option<T> {
        let value = find(&self.values, declared, name, |(name, _)| name).map(|index| take(&mut self.values[index].1));
        match (value, self.types) {
            (value, None) => T::from_value(value.unwrap_or(Value::Optional(None))),
            (Some(value), Some(types)) => T::read(value, &types[find(types, declared, name, |(name, _)| name)?].1),
            (None, Some(_)) => zero(),
        }
    }
}
