//! From the server's values to a mirror's, whose types may be older or newer.

use std::marker::PhantomData;

use kenning_wire::bridge::{convert_lossy, fields_of};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::field_type::{FieldType, is_container};
use kenning_wire::value::Value;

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
            value = value.and_then(|value| convert_lossy(value, &field.field_type, &own.field_type));
        }
        component.set_field(&field.name, value);
    }
}
