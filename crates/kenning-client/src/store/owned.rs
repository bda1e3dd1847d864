//! What only the session that controls an entity is told about it.

use std::fmt;
use std::sync::Arc;

use kenning_wire::block::{ID_LIMIT, MAX_OWNED};
use kenning_wire::catalog::{ArchetypeInfo, Catalog};
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::exact::ExactPosition;
use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Reference, Value};

use super::apply::NO_SUCH_ARCHETYPE;
use super::fields::Fields;
use super::items::ItemLog;
use super::{Column, RealmInfo, Rows, ValueRef};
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
    /// Its parent's id, and its offset.
    attachment: Option<(u32, ExactPosition)>,
    fields: Fields,
    items: ItemLog,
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

    /// The network id of the entity that it is attached to, while it is held. Owner state can be newer than the last frame,
    /// so that entity need not be held yet.
    pub fn parent(&self) -> Option<u32> {
        self.attachment.map(|(parent, _)| parent)
    }

    /// Its exact offset from its [`parent`](Self::parent), which is what to [predict](crate::Prediction) of a passenger.
    pub fn offset(&self) -> Option<[f64; 3]> {
        self.attachment.map(|(_, offset)| offset.coordinates())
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
        self.field(typed_field(self.info(), field)?)?.get()
    }

    /// An owner-only field, to read a part of.
    pub fn field<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> Option<ValueRef<'_>> {
        let field = field.into().find_field(&self.info().fields)?;
        ValueRef::new(self.fields.column(field)?, 0, &self.info().fields[field].field_type)
    }

    /// The items of an owner-only field that the last frame changed, as [`EntityRef::changed_items`] gives them.
    ///
    /// [`EntityRef::changed_items`]: crate::EntityRef::changed_items
    pub fn changed_items<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> impl Iterator<Item = Value> {
        let found = field.into().find_field(&self.info().fields).and_then(|field| Some((field, self.field(field)?)));
        found.into_iter().flat_map(|(field, value)| self.items.items((0, field), value, false))
    }

    pub(super) fn begin_frame(&mut self) {
        self.items.begin_frame();
    }

    pub(super) fn end_frame(&mut self) {
        self.items.end_frame();
    }

    /// Reads a record from its position on, and gives how many fields it brings.
    fn read_state(&mut self, is_held: bool, reader: &mut Reader<'_>, realm: Option<&RealmInfo>) -> Decoded<usize> {
        let axes = realm.map(|realm| realm.axes);
        let (position, is_attached) = ExactPosition::read_own(reader, axes)?;
        (self.position, self.attachment) = (position, None);
        if is_attached {
            let parent = reader.var32()?;
            require(parent < ID_LIMIT, "a network id is over 29 bits")?;
            let offset = ExactPosition::read(reader, axes)?.ok_or(Malformed("an owned child has no offset"))?;
            self.attachment = Some((parent, offset));
        }
        Ok(self.fields.read_changed(is_held, reader, (&mut self.items, 0))?.count_ones() as usize)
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
    (catalog, tables): (&Arc<Catalog>, &[Rows]),
    realm: Option<&RealmInfo>,
) -> Decoded<()> {
    let count = reader.index(MAX_OWNED + 1, "a session owns over 64 entities")?;
    for listed in 0..count {
        let reference = Reference::from_serial(reader.var53()?);
        let archetype = reader.index(catalog.archetypes.len(), NO_SUCH_ARCHETYPE)?;
        let known = owned.iter().position(|entity| entity.reference == reference);
        let index = known.unwrap_or(owned.len());
        if known.is_none() {
            let (catalog, fields) = (catalog.clone(), tables[archetype].owner_fields.clone());
            let (id, position, attachment, items) = Default::default();
            owned.push(Owned { catalog, reference, archetype, id, position, attachment, fields, items });
        }
        require(index >= listed, "an owned entity is listed twice")?;
        owned.swap(listed, index);

        let entity = &mut owned[listed];
        require(entity.archetype == archetype, "an owned entity changes archetype")?;
        entity.id = reader.var32()?.checked_sub(1);
        require(entity.id.is_none_or(|id| id < ID_LIMIT), "a network id is over 29 bits")?;
        let changed = entity.read_state(known.is_some(), reader, realm)?;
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
    for Owned { position, attachment, .. } in owned {
        let offset = attachment.as_mut().map(|(_, offset)| offset);
        position.iter_mut().chain(offset).try_for_each(|exact| exact.read_step(reader))?;
    }
    Ok(())
}

/// Gives the owned entities what an Owner state block has for each.
pub fn restate(owned: &mut [Owned], reader: &mut Reader<'_>, realm: Option<&RealmInfo>) -> Decoded<()> {
    owned.iter_mut().try_for_each(|entity| entity.read_state(true, reader, realm).map(drop))
}
