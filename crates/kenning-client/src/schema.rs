//! Checking derived types against a catalog. Each check gives the item's index.

use kenning_wire::catalog::{Catalog, FieldInfo};
use kenning_wire::declare::{Audience, FieldDecls, in_catalog_order};
use kenning_wire::field_type::as_declared;
use kenning_wire::typed::{Archetype, Command, Event};

use crate::SchemaMismatch;

pub fn archetype<A: Archetype>(catalog: &Catalog) -> Result<usize, SchemaMismatch> {
    let found = catalog.archetypes.iter().enumerate().find(|(_, item)| item.name == A::NAME);
    verdict("archetype", A::NAME, found, |theirs| {
        let ours = A::declaration();
        let mut differences = missing_or_changed(&ours.fields, &theirs.fields);
        if ours.position != theirs.position {
            differences.push(format!("its position is {:?} here and {:?} there", ours.position, theirs.position));
        }
        differences
    })
}

pub fn command<C: Command>(catalog: &Catalog) -> Result<usize, SchemaMismatch> {
    let found = catalog.commands.iter().enumerate().find(|(_, item)| item.name == C::NAME);
    verdict("command", C::NAME, found, |theirs| {
        let ours = C::declaration();
        let mut differences = any_difference(&ours.fields, &theirs.fields);
        if ours.input != theirs.input {
            differences.push(format!("it is an input only {}", if ours.input { "here" } else { "there" }));
        }
        differences
    })
}

pub fn event<E: Event>(catalog: &Catalog) -> Result<usize, SchemaMismatch> {
    let found = catalog.events.iter().enumerate().find(|(_, item)| item.name == E::NAME);
    verdict("event", E::NAME, found, |theirs| any_difference(&E::declaration().fields, &theirs.fields))
}

fn verdict<T>(
    kind: &str,
    name: &str,
    found: Option<(usize, T)>,
    compare: impl FnOnce(T) -> Vec<String>,
) -> Result<usize, SchemaMismatch> {
    let differences = match found.map(|(index, item)| (index, compare(item))) {
        Some((index, differences)) if differences.is_empty() => return Ok(index),
        Some((_, differences)) => differences,
        None => vec![format!("the server has no {kind} of that name")],
    };
    Err(SchemaMismatch { item: format!("{kind} {name:?}"), differences })
}

fn missing_or_changed(ours: &FieldDecls, theirs: &[FieldInfo]) -> Vec<String> {
    let travelling = ours.iter().filter(|(_, field)| field.to != Audience::None);
    travelling
        .filter_map(|(name, ours)| match theirs.iter().find(|field| field.name == *name) {
            None => Some(format!("the server has no field {name:?}")),
            Some(theirs) if as_declared(&theirs.field_type) != ours.field_type => {
                Some(format!("field {name:?} is {:?} here and {:?} there", ours.field_type, theirs.field_type))
            }
            Some(theirs) if theirs.audience != ours.to => {
                Some(format!("field {name:?} goes to {:?} here and to {:?} there", ours.to, theirs.audience))
            }
            Some(_) => None,
        })
        .collect()
}

/// Commands and events are written and read by index, so their fields must be the very same.
fn any_difference(ours: &FieldDecls, theirs: &[FieldInfo]) -> Vec<String> {
    let mut differences = missing_or_changed(ours, theirs);
    let extra = theirs.iter().filter(|field| !ours.contains_key(&field.name));
    differences.extend(extra.map(|field| format!("the server also has a field {:?}", field.name)));
    let our_names = in_catalog_order(ours).into_iter().map(|(name, _)| name);
    if differences.is_empty() && !our_names.eq(theirs.iter().map(|field| &field.name)) {
        differences.push("the server has the fields in another order".to_owned());
    }
    differences
}
