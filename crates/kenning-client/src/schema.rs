//! Binding a client's own declarations to a server's catalog, by name.

use kenning_wire::bridge::{self, Change, Difference, Effect, Side};
use kenning_wire::catalog::{Catalog, FieldInfo};
use kenning_wire::excerpt::excerpt;
use kenning_wire::field_type::{FieldType, as_declared};
use kenning_wire::typed::{Archetype, Command, Event};
use kenning_wire::value::{self, ValueError};

use crate::{SchemaMismatch, SendError};

/// The most that one mismatch lists.
const MOST_DIFFERENCES: usize = 64;

pub fn archetype<A: Archetype>(catalog: &Catalog) -> Result<(), SchemaMismatch> {
    let found = catalog.archetypes.iter().find(|item| item.name == A::NAME);
    found.map_or(Ok(()), |theirs| verdict(&bridge::compare_archetype(&A::declaration(), theirs)))
}

pub fn command<C: Command>(catalog: &Catalog) -> Result<(), SchemaMismatch> {
    let found = catalog.commands.iter().find(|item| item.name == C::NAME);
    found.map_or(Ok(()), |theirs| verdict(&bridge::compare_command(&C::declaration(), theirs)))
}

pub fn event<E: Event>(catalog: &Catalog) -> Result<(), SchemaMismatch> {
    let found = catalog.events.iter().find(|item| item.name == E::NAME);
    found.map_or(Ok(()), |theirs| verdict(&bridge::compare_event(&E::declaration(), theirs)))
}

pub fn whole(ours: &Catalog, theirs: &Catalog) -> Result<(), SchemaMismatch> {
    verdict(&bridge::compare(ours, theirs))
}

/// Fails with what breaks in the first declaration where anything does. The client is the first side.
fn verdict(differences: &[Difference]) -> Result<(), SchemaMismatch> {
    let breaking = || differences.iter().filter(|it| matches!(it.effect(Side::First), Effect::Breaks(_)));
    let Some(first) = breaking().next() else { return Ok(()) };
    let together = breaking().filter(|it| (it.kind, &it.name) == (first.kind, &first.name));
    Err(SchemaMismatch {
        item: format!("{} {:?}", first.kind.name(), first.name),
        differences: together.take(MOST_DIFFERENCES).map(describe).collect(),
    })
}

fn describe(difference: &Difference) -> String {
    let path = excerpt(difference.path.as_deref().unwrap_or_default());
    match &difference.change {
        Change::Unbridged(types) => {
            let [ours, theirs] = bridge::unbridged_words(types);
            format!("field {path:?} is {ours} here and {theirs} there")
        }
        Change::Field { field_type, .. } => {
            format!("the server needs a field {path:?} ({field_type}), which has no default and is no optional")
        }
        Change::Setting { key, values: [ours, theirs], .. } => format!("its `{key}` is {ours} here and {theirs} there"),
        _ => format!("field {path:?} differs"),
    }
}

/// How a derived command fills the server's.
pub struct BoundCommand {
    /// In the catalog.
    pub index: usize,
    /// For each of the server's fields.
    sources: Vec<Source>,
}

enum Source {
    /// The struct's field of this index, which has the server's type.
    Same(usize),
    /// One that has this other type.
    Converted(usize, FieldType),
    Fallback,
}

impl BoundCommand {
    pub fn new<C: Command>(catalog: &Catalog) -> Result<Self, SendError> {
        let index = catalog.commands.iter().position(|item| item.name == C::NAME);
        let index = index.ok_or_else(|| SendError::Unknown(format!("command {:?}", C::NAME)))?;
        command::<C>(catalog)?;
        let ours = bridge::fields_of(&C::declaration().fields);
        let source = |theirs: &FieldInfo| match ours.iter().position(|field| field.name == theirs.name) {
            Some(index) if ours[index].field_type == as_declared(&theirs.field_type) => Source::Same(index),
            Some(index) => Source::Converted(index, ours[index].field_type.clone()),
            None => Source::Fallback,
        };
        Ok(Self { index, sources: catalog.commands[index].fields.iter().map(source).collect() })
    }

    /// Appends the server's field of this index.
    #[inline]
    pub fn encode<C: Command>(
        &self,
        command: &C,
        index: usize,
        field: &FieldInfo,
        out: &mut Vec<u8>,
    ) -> Result<(), ValueError> {
        match &self.sources[index] {
            Source::Same(ours) => command.encode_field(*ours, &field.field_type, out),
            Source::Converted(ours, from) => {
                let value = command.field_value(*ours).expect("it declared the field");
                value::encode(&bridge::convert(value, from, &field.field_type)?, &field.field_type, out)
            }
            Source::Fallback => value::encode(bridge::fallback(field).expect("it was bound"), &field.field_type, out),
        }
    }
}
