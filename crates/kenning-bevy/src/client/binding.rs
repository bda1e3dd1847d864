//! From the server's values to a mirror's, whose types may be older or newer.

use std::marker::PhantomData;

use kenning_wire::bridge::fields_of;
use kenning_wire::catalog::FieldInfo;
use kenning_wire::field_type::{FieldType, is_container, required};
use kenning_wire::value::{self, UNKNOWN_VARIANT, Value};

use super::mirror::Mirror;

/// An archetype's fields, as this app declares them.
pub struct Binding<A>(Vec<FieldInfo>, PhantomData<A>);

impl<A: Mirror> Default for Binding<A> {
    fn default() -> Self {
        Self(fields_of(&A::declaration().fields), PhantomData)
    }
}

impl<A: Mirror> Binding<A> {
    /// Writes one of the server's fields. With no value, or one that the component cannot hold, it gets its default.
    #[inline]
    pub fn set(&self, component: &mut A, field: &FieldInfo, mut value: Option<Value>) {
        if is_container(&field.field_type) || matches!(field.field_type, FieldType::Enum(_)) {
            let Some(own) = self.0.iter().find(|own| own.name == field.name) else { return };
            value = value.map(|value| bind(value, &field.field_type, &own.field_type));
        }
        component.set_field(&field.name, value);
    }
}

/// Matches enums' values and members by name. What has an optional's value needs no wrapping.
fn bind(value: Value, from: &FieldType, to: &FieldType) -> Value {
    use FieldType::{Array, Enum, List, Map, Struct};
    match (value, required(from), required(to)) {
        (Value::Optional(Some(value)), from, to) => bind(*value, from, to),
        (Value::Enum(index), Enum(from), Enum(to)) => {
            let own = to.iter().position(|name| Some(name) == from.get(index as usize));
            Value::Enum(own.map_or(UNKNOWN_VARIANT, |index| index as u32))
        }
        (Value::List(items), List { of: from, .. } | Array { of: from, .. }, List { of, .. } | Array { of, .. }) => {
            Value::List(items.into_iter().map(|item| bind(item, from, of)).collect())
        }
        (Value::Map(entries), Map { key: from_key, of: from, .. }, Map { key: to_key, of, .. }) => {
            Value::Map(entries.into_iter().map(|(key, it)| (bind(key, from_key, to_key), bind(it, from, of))).collect())
        }
        (Value::Struct(mut values), Struct(from), Struct(to)) => {
            let member = |(name, of): &(String, FieldType)| {
                let sent = values.iter_mut().zip(from).find(|(_, (other, _))| other == name);
                let sent =
                    sent.map(|((_, it), (_, from))| bind(std::mem::replace(it, Value::Optional(None)), from, of));
                (name.clone(), sent.unwrap_or_else(|| value::zero(of)))
            };
            Value::Struct(to.iter().map(member).collect())
        }
        (value, ..) => value,
    }
}
