//! What only the session that controls an entity is told about it.

use std::fmt;
use std::sync::Arc;

use kenning_wire::block::{ID_LIMIT, MAX_OWNED};
use kenning_wire::catalog::{ArchetypeInfo, Catalog};
use kenning_wire::codec::{Decoded, Reader, require};
use kenning_wire::declare::Audience;
use kenning_wire::exact::ExactPosition;
use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Reference, Value};

use super::RealmInfo;
use super::apply::NO_SUCH_ARCHETYPE;
use super::column::{Column, Fields};
use crate::NameOrIndex;
use crate::lookup::typed_field;

/// An entity that the session controls. Its other fields are in its table, while it is held.
#[derive(Clone)]
pub struct Owned {
    catalog: Arc<Catalog>,
    reference: Reference,
    archetype: usize,
    id: Option<u32>,
    position: Option<ExactPosition>,
    fields: Fields,
}

impl Owned {
    /// What names it for ever, and in commands.
    pub fn reference(&self) -> Reference {
        self.reference
    }

    /// Its archetype's index in the catalog.
    pub fn archetype(&self) -> usize {
        self.archetype
    }

    /// Its archetype's entry in the catalog.
    pub fn info(&self) -> &ArchetypeInfo {
        &self.catalog.archetypes[self.archetype]
    }

    /// Its network id, if it has one in the session's realm. It need not be held.
    pub fn id(&self) -> Option<u32> {
        self.id
    }

    /// Its exact position, if it has one in the session's realm. With two axes z is 0.
    pub fn position(&self) -> Option<[f64; 3]> {
        self.position.map(ExactPosition::coordinates)
    }

    /// An owner-only field, as a column of one row.
    pub fn column<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> Option<Column<'_>> {
        self.fields.column(field.into().find_field(&self.info().fields)?)
    }

    /// An owner-only field's value. Any other field is absent here.
    pub fn value<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> Option<Value> {
        self.column(field)?.value(0)
    }

    /// A derived owner-only field's value.
    pub fn get<A: Archetype, T: FieldValue>(&self, field: Field<A, T>) -> Option<T> {
        T::from_value(self.value(typed_field(self.info(), field)?)?)
    }
}

impl fmt::Debug for Owned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut owned = f.debug_struct("Owned");
        owned.field("archetype", &self.info().name).field("reference", &self.reference).field("id", &self.id);
        owned.field("position", &self.position()).finish_non_exhaustive()
    }
}

/// Makes `owned` what the records of an Owner block list, in their order.
pub fn apply(
    owned: &mut Vec<Owned>,
    reader: &mut Reader<'_>,
    catalog: &Arc<Catalog>,
    realm: Option<&RealmInfo>,
) -> Decoded<()> {
    let count = reader.index(MAX_OWNED + 1, "a session owns over 64 entities")?;
    for listed in 0..count {
        let reference = Reference::from_serial(reader.var53()?);
        let archetype = reader.index(catalog.archetypes.len(), NO_SUCH_ARCHETYPE)?;
        let fields = &catalog.archetypes[archetype].fields;
        let known = owned.iter().position(|entity| entity.reference == reference);
        let index = known.unwrap_or(owned.len());
        if known.is_none() {
            let fields = Fields::new(fields, Audience::Owner, None);
            owned.push(Owned { catalog: catalog.clone(), reference, archetype, id: None, position: None, fields });
        }
        require(index >= listed, "an owned entity is listed twice")?;
        owned.swap(listed, index);

        let entity = &mut owned[listed];
        require(entity.archetype == archetype, "an owned entity changes archetype")?;
        entity.id = reader.var32()?.checked_sub(1);
        require(entity.id.is_none_or(|id| id < ID_LIMIT), "a network id is over 29 bits")?;
        entity.position = ExactPosition::read(reader, realm.map(|realm| realm.axes))?;
        let changed = entity.fields.read_changed(0, reader, fields)?.count_ones() as usize;
        require(known.is_some() || changed == entity.fields.changeable(), "a newly owned entity lacks some fields")?;
    }
    owned.truncate(count);
    Ok(())
}

/// Moves the owned entities as an Owner step block says, if it has more than its count of commands.
pub fn step(owned: &mut [Owned], reader: &mut Reader<'_>) -> Decoded<()> {
    if reader.is_empty() {
        return Ok(());
    }
    owned.iter_mut().flat_map(|entity| &mut entity.position).try_for_each(|position| position.read_step(reader))
}

/// Gives the owned entities what an Owner state block has for each.
pub fn restate(owned: &mut [Owned], reader: &mut Reader<'_>, realm: Option<&RealmInfo>) -> Decoded<()> {
    for Owned { catalog, archetype, position, fields, .. } in owned {
        *position = ExactPosition::read(reader, realm.map(|realm| realm.axes))?;
        fields.read_changed(0, reader, &catalog.archetypes[*archetype].fields)?;
    }
    Ok(())
}
