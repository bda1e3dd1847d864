//! Reading what a node of a mesh writes when it has other declarations, as it does while a deploy rolls. All goes by name.

use kenning_wire::bridge;
use kenning_wire::codec::{Decoded, Malformed, Reader};
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Value};

use super::Schema;
use super::rules::{FieldRules, Rules};
use crate::base::error::SchemaError;

/// Another node's declarations, beside ours. One of the two only adds to the other.
pub struct Dialect {
    theirs: Rules,
    ours: Rules,
}

/// The encoding of a value as another type, if that can hold it.
fn recode(value: Value, from: &FieldType, to: &FieldType) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    value::encode(&bridge::convert(value, from, to).ok()?, to, &mut bytes).ok().map(|()| bytes)
}

/// Reads those of `theirs` that have a bit in `fields`. For each of `ours` it gives `None` if there was no such value, and
/// otherwise that value as far as our type can hold it.
fn read(
    [theirs, ours]: [&[FieldRules]; 2],
    fields: u64,
    reader: &mut Reader<'_>,
) -> Decoded<Vec<Option<Option<Vec<u8>>>>> {
    let mut values = vec![None; ours.len()];
    for (_, field) in theirs.iter().enumerate().filter(|(index, _)| fields >> index & 1 != 0) {
        let (rest, value) = (reader.rest(), value::decode(reader, &field.field_type)?);
        if let Some((our, place)) = ours.iter().zip(&mut values).find(|(our, _)| our.name == field.name) {
            *place = Some(match our.field_type == field.field_type {
                true => Some(reader.read_since(rest).to_vec()),
                false => recode(value, &field.field_type, &our.field_type),
            });
        }
    }
    Ok(values)
}

/// The same for all of a command's or an event's values. One that they lack is its default, or else its zero.
fn read_all(sides: [&[FieldRules]; 2], reader: &mut Reader<'_>) -> Decoded<Option<Vec<u8>>> {
    let fallback = |field: &FieldRules| match field.default.clone() {
        Some(value) => recode(value, &field.field_type, &field.field_type),
        None => Some(field.zero.clone()),
    };
    let values = read(sides, u64::MAX, reader)?.into_iter().zip(sides[1]);
    Ok(values
        .map(|(value, field)| value.unwrap_or_else(|| fallback(field)))
        .collect::<Option<Vec<_>>>()
        .map(|it| it.concat()))
}

impl Dialect {
    /// Fails only for a schema with mistakes.
    pub fn new(theirs: &Schema, ours: &Schema) -> Result<Self, SchemaError> {
        Ok(Self { theirs: Rules::compile(theirs)?, ours: Rules::compile(ours)? })
    }

    /// What follows from the declarations, differs, and must not, since it goes on the bus as it is.
    pub fn obstacle(&self) -> Option<&'static str> {
        let finest = |rules: &Rules| rules.archetypes.iter().map(|it| it.tolerance).fold(f64::INFINITY, f64::min);
        let tiles = |rules: &Rules, kind: Option<&String>| -> Vec<f64> {
            let kind = kind.and_then(|kind| rules.catalog.realm_kinds.iter().position(|it| it == kind));
            rules.tilings(kind.map(|kind| kind as u16)).iter().map(|tiling| tiling.side).collect()
        };
        let counts = |[one, other]: [&Rules; 2], kind: Option<&String>| -> Vec<bool> {
            let kind = kind.and_then(|kind| one.catalog.realm_kinds.iter().position(|it| it == kind));
            let shared =
                || (0..one.archetypes.len()).filter(|&it| other.archetype_named(&one.archetypes[it].name).is_some());
            one.tilings(kind.map(|kind| kind as u16))
                .iter()
                .flat_map(|tiling| shared().map(|it| tiling.counted[it]))
                .collect()
        };
        let (theirs, ours) = (&self.theirs, &self.ours);
        let kinds = ours.catalog.realm_kinds.iter().filter(|kind| theirs.catalog.realm_kinds.contains(kind));
        let counts_alike = |kind| {
            tiles(theirs, kind) == tiles(ours, kind) && counts([theirs, ours], kind) == counts([ours, theirs], kind)
        };
        // A node that has an entity and its key, and does not take it for a member, would answer for a group without it.
        let joins_a_set = |[one, other]: [&Rules; 2]| {
            one.archetypes.iter().any(|archetype| {
                let twin = other.archetype_named(&archetype.name).map(|index| other.archetype(index));
                archetype.memberships.iter().any(|&(set, key)| {
                    let twin = twin.and_then(|twin| Some((twin, twin.field_named(&archetype.fields[key].name)?)));
                    twin.is_some_and(|(twin, key)| !twin.memberships.contains(&(set, key)))
                })
            })
        };
        if joins_a_set([theirs, ours]) || joins_a_set([ours, theirs]) {
            Some("an archetype joins a group set by a field that it already had: give it a new field for the key")
        } else if finest(theirs) != finest(ours) {
            Some("a new archetype's tolerance is finer than any before, which can change how positions travel")
        } else if !kinds.map(Some).chain([None]).all(counts_alike) {
            Some("aggregates count other archetypes, or in other tiles")
        } else {
            None
        }
    }

    /// Our index for one of their archetypes.
    pub fn archetype(&self, theirs: u16) -> Option<u16> {
        self.ours.archetype_named(&self.theirs.archetypes.get(usize::from(theirs))?.name)
    }

    pub(crate) fn profile(&self, theirs: u16) -> Option<u16> {
        self.ours.profile_named(self.theirs.catalog.profiles.get(usize::from(theirs))?)
    }

    /// Reads their values of the fields that have a bit in `fields`, for one of our archetypes. It gives those that we can hold.
    pub(crate) fn fields(&self, archetype: u16, fields: u64, reader: &mut Reader<'_>) -> Decoded<(u64, Vec<u8>)> {
        let ours = self.ours.archetype(archetype);
        let theirs = self.theirs.archetype_named(&ours.name).ok_or(Malformed("an entity has an unknown archetype"))?;
        let values = read([&self.theirs.archetype(theirs).fields, &ours.fields], fields, reader)?;
        let held = values.into_iter().enumerate().filter_map(|(index, value)| Some((index, value??)));
        Ok(held.fold((0, Vec::new()), |(fields, all), (index, bytes)| (fields | 1 << index, [all, bytes].concat())))
    }

    /// Our index and values for one of their events, if we can hold it.
    pub(crate) fn event(&self, index: usize, reader: &mut Reader<'_>) -> Decoded<Option<(usize, Vec<u8>)>> {
        let theirs = self.theirs.events.get(index).ok_or(Malformed("an unknown event"))?;
        let Some(index) = self.ours.events.iter().position(|it| it.name == theirs.name) else { return Ok(None) };
        Ok(read_all([&theirs.fields, &self.ours.events[index].fields], reader)?.map(|bytes| (index, bytes)))
    }

    /// The same for a command.
    pub(crate) fn command(&self, index: usize, reader: &mut Reader<'_>) -> Decoded<Option<(usize, Vec<u8>)>> {
        let theirs = self.theirs.commands.get(index).ok_or(Malformed("an unknown command"))?;
        let Some(index) = self.ours.commands.iter().position(|it| it.name == theirs.name) else { return Ok(None) };
        Ok(read_all([&theirs.fields, &self.ours.commands[index].fields], reader)?.map(|bytes| (index, bytes)))
    }

    /// Whether they have one of our profiles.
    pub(crate) fn has_profile(&self, ours: u16) -> bool {
        self.theirs.profile_named(&self.ours.catalog.profiles[usize::from(ours)]).is_some()
    }

    /// Whether they have one of our kinds of realm.
    pub(crate) fn has_kind(&self, ours: u16) -> bool {
        self.theirs.catalog.realm_kinds.contains(&self.ours.catalog.realm_kinds[usize::from(ours)])
    }

    /// Whether one of our entities would come back from them as it is.
    pub(crate) fn can_hold<'a>(&self, archetype: u16, bytes_of: impl Fn(usize) -> &'a [u8]) -> bool {
        let ours = self.ours.archetype(archetype);
        let Some(theirs) = self.theirs.archetype_named(&ours.name).map(|it| self.theirs.archetype(it)) else {
            return false;
        };
        let returned = |field: &FieldRules, bytes: &[u8]| {
            let Some(their) = theirs.fields.iter().find(|it| it.name == field.name) else {
                return Some(field.zero.clone());
            };
            let carry = |bytes: &[u8], [from, to]: [&FieldType; 2]| match from == to {
                true => Some(bytes.to_vec()),
                false => recode(value::decode(&mut Reader::new(bytes), from).ok()?, from, to),
            };
            carry(&carry(bytes, [&field.field_type, &their.field_type])?, [&their.field_type, &field.field_type])
        };
        ours.fields
            .iter()
            .enumerate()
            .all(|(index, field)| returned(field, bytes_of(index)).is_some_and(|it| it == bytes_of(index)))
    }
}

impl std::fmt::Debug for Dialect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dialect").finish_non_exhaustive()
    }
}
