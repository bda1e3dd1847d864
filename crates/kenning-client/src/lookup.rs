//! Naming an item of the catalog.

use kenning_wire::catalog::{ArchetypeInfo, FieldInfo};
use kenning_wire::excerpt::excerpt;
use kenning_wire::typed::{Archetype, Field};

/// An archetype, field, command or group set, by name or by its index in the catalog. Pass a `&str` or a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameOrIndex<'a> {
    /// Its name, which takes a search.
    Name(&'a str),
    /// Its index, which is good for one catalog.
    Index(usize),
}

impl NameOrIndex<'_> {
    pub(crate) fn find<T>(self, items: &[T], name_of: impl Fn(&T) -> &String) -> Option<usize> {
        match self {
            Self::Name(name) => items.iter().position(|item| name_of(item) == name),
            Self::Index(index) => (index < items.len()).then_some(index),
        }
    }

    pub(crate) fn find_field(self, fields: &[FieldInfo]) -> Option<usize> {
        self.find(fields, |field| &field.name)
    }

    pub(crate) fn describe(self) -> String {
        match self {
            Self::Name(name) => format!("{:?}", excerpt(name)),
            Self::Index(index) => format!("number {index}"),
        }
    }
}

impl<'a> From<&'a str> for NameOrIndex<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl<'a> From<&'a String> for NameOrIndex<'a> {
    fn from(name: &'a String) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for NameOrIndex<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Where a derived field is in `archetype`. A newer server may have added fields, so its own index is only a first
/// guess.
pub(crate) fn typed_field<A: Archetype, T>(archetype: &ArchetypeInfo, field: Field<A, T>) -> Option<usize> {
    match archetype.fields.get(field.index()) {
        _ if archetype.name != A::NAME => None,
        Some(found) if found.name == field.name() => Some(field.index()),
        _ => NameOrIndex::Name(field.name()).find_field(&archetype.fields),
    }
}
