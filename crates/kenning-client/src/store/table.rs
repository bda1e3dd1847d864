//! Reading entities: by archetype, and one at a time.

use std::fmt;

use kenning_wire::blend;
use kenning_wire::catalog::ArchetypeInfo;
use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Reference, Value};

use super::{Column, Rows, Store, ValueRef};
use crate::NameOrIndex;
use crate::drawing::{PathKey, Paths};
use crate::lookup::typed_field;

/// The held entities of one archetype, a row each. A frame may move an entity to another row.
///
/// The last frame's lists name an id at most once each. Read [`left`](Self::left) before [`entered`](Self::entered),
/// since an id may be in both. Every id that entered or was updated is held.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub(super) store: &'a Store,
    pub(super) rows: &'a Rows,
    archetype: usize,
}

impl<'a> Table<'a> {
    pub(super) fn new(store: &'a Store, archetype: usize) -> Self {
        Self { store, rows: &store.tables[archetype], archetype }
    }

    /// The archetype's index in the catalog.
    pub fn index(self) -> usize {
        self.archetype
    }

    /// The archetype's entry in the catalog.
    pub fn info(self) -> &'a ArchetypeInfo {
        &self.store.catalog.archetypes[self.archetype]
    }

    /// The archetype's name.
    pub fn name(self) -> &'a str {
        &self.info().name
    }

    /// How many rows it has.
    pub fn len(self) -> usize {
        self.rows.ids.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(self) -> bool {
        self.rows.ids.is_empty()
    }

    /// The network id of each row.
    pub fn ids(self) -> &'a [u32] {
        &self.rows.ids
    }

    /// The ids that entered in the last frame, in order of arrival.
    pub fn entered(self) -> &'a [u32] {
        &self.rows.entered
    }

    /// The ids that were held before the last frame and were updated in it.
    pub fn updated(self) -> &'a [u32] {
        &self.rows.updated
    }

    /// The ids that were held before the last frame and left in it. A reset lists none.
    pub fn left(self) -> &'a [u32] {
        &self.rows.left
    }

    /// A field's values, a row each. A field that does not travel to every holder has no column, so read a team field
    /// from its entity.
    pub fn column<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<Column<'a>> {
        self.rows.fields.column(field.into().find_field(&self.info().fields)?)
    }

    /// A derived field's values, a row each. There are none if the field is absent or of another archetype or type,
    /// and they end at the first that `T` cannot hold.
    pub fn values<A: Archetype, T: FieldValue>(self, field: Field<A, T>) -> impl Iterator<Item = T> {
        let field = typed_field(self.info(), field);
        let found = field.and_then(|field| Some((self.column(field)?, &self.info().fields[field].field_type)));
        (0..).map_while(move |row| found.and_then(|(column, field_type)| T::read(column.value(row)?, field_type)))
    }

    /// The entity in a row.
    pub fn row(self, row: usize) -> Option<EntityRef<'a>> {
        (row < self.len()).then_some(EntityRef { table: self, row })
    }

    /// The entity in each row.
    pub fn entities(self) -> impl ExactSizeIterator<Item = EntityRef<'a>> {
        (0..self.len()).map(move |row| EntityRef { table: self, row })
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("archetype", &self.name()).field("len", &self.len()).finish_non_exhaustive()
    }
}

/// A held entity.
#[derive(Clone, Copy)]
pub struct EntityRef<'a> {
    table: Table<'a>,
    row: usize,
}

impl<'a> EntityRef<'a> {
    /// Its network id.
    pub fn id(self) -> u32 {
        self.table.rows.ids[self.row]
    }

    /// The table of its archetype.
    pub fn table(self) -> Table<'a> {
        self.table
    }

    /// Its row in that table.
    pub fn row(self) -> usize {
        self.row
    }

    /// Whether it is of a derived archetype.
    pub fn is<A: Archetype>(self) -> bool {
        self.table.name() == A::NAME
    }

    /// What names it for ever, and in commands. It has none if no declared reference can name its archetype.
    pub fn reference(self) -> Option<Reference> {
        self.table.rows.references.get(self.row).copied()
    }

    /// A field's value, or `None` if the field is unknown or absent, which is not the same as zero.
    pub fn value<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<Value> {
        self.cell(field).and_then(|(column, row)| column.value(row))
    }

    /// A team field, as a column of one row. `None` while it is absent, and for any other field.
    pub fn team_column<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<Column<'a>> {
        self.table.rows.team.column(self.row, field.into().find_field(&self.table.info().fields)?)
    }

    /// The column that has a field's value, and its row there.
    #[inline]
    fn cell<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<(Column<'a>, usize)> {
        let (rows, field) = (self.table.rows, field.into().find_field(&self.table.info().fields)?);
        let shared = rows.fields.column(field).map(|column| (column, self.row));
        shared.or_else(|| Some((rows.team.column(self.row, field)?, 0)))
    }

    /// A derived field's value, or `None` if the field is absent or of another archetype or type.
    pub fn get<A: Archetype, T: FieldValue>(self, field: Field<A, T>) -> Option<T> {
        self.field(typed_field(self.table.info(), field)?)?.get()
    }

    /// A field, to read a part of. `None` if it is unknown or absent.
    #[inline]
    pub fn field<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<ValueRef<'a>> {
        let fields = &self.table.info().fields;
        let field = field.into().find_field(fields)?;
        self.cell(field).and_then(|(column, row)| ValueRef::new(column, row, &fields[field].field_type))
    }

    /// The name of an enum field's value.
    pub fn enum_name<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<&'a str> {
        self.field(field)?.enum_name()
    }

    /// The entity that a reference field names, while that is held.
    pub fn follow<'n>(self, field: impl Into<NameOrIndex<'n>>) -> Option<EntityRef<'a>> {
        match self.field(field)?.some().map(|value| (value.column(), value.row()))? {
            (Column::Reference(references), row) => self.table.store.resolve(references[row]),
            _ => None,
        }
    }

    /// Whether the last frame brought a value for this field, or took a team field away.
    pub fn changed<'n>(self, field: impl Into<NameOrIndex<'n>>) -> bool {
        let Table { rows, store, .. } = self.table;
        field.into().find_field(&self.table.info().fields).is_some_and(|field| {
            let travels = rows.fields.column(field).is_some() || rows.team.all >> field & 1 != 0;
            travels && rows.changed_fields(self.row, store.frame) >> field & 1 != 0
        })
    }

    /// Which items of a container the last frame changed, in order: a list's or an array's indices as `UInt`, a map's
    /// keys, or a struct's members as `String`. A key that the map now lacks was removed, but a shorter list names no index
    /// that it has lost. For an entity that has just entered they are all that it has.
    ///
    /// The server may name more than differs, as when it sends a short list whole.
    pub fn changed_items<'n>(self, field: impl Into<NameOrIndex<'n>>) -> impl Iterator<Item = Value> {
        let found =
            field.into().find_field(&self.table.info().fields).and_then(|field| Some((field, self.field(field)?)));
        let (log, is_new) = (&self.table.rows.items, self.has_entered());
        found.into_iter().flat_map(move |(field, value)| log.items((self.id(), field), value, is_new))
    }

    fn path(self) -> Option<(&'a Paths, PathKey)> {
        self.table.store.paths.as_deref().zip(self.table.rows.paths.get(self.row).copied())
    }

    /// A field's value to draw at a render tick. A smooth one is between the values that it had, by the shorter arc,
    /// and any other is its [`value`](Self::value).
    pub fn drawn_value<'n>(self, field: impl Into<NameOrIndex<'n>>, tick: f64) -> Option<Value> {
        let (rows, fields) = (self.table.rows, &self.table.info().fields);
        let field = field.into().find_field(fields)?;
        let Some(((paths, path), place)) = self.path().zip(rows.smooth.iter().position(|smooth| smooth.0 == field))
        else {
            return self.value(field);
        };
        let components = paths.field(path, (place, rows.smooth[place].1), tick);
        Some(blend::to_value(components, &fields[field].field_type))
    }

    /// [`drawn_value`](Self::drawn_value), for a derived field.
    pub fn drawn<A: Archetype, T: FieldValue>(self, field: Field<A, T>, tick: f64) -> Option<T> {
        let field = typed_field(self.table.info(), field)?;
        T::read(self.drawn_value(field, tick)?, &self.table.info().fields[field].field_type)
    }

    pub(super) fn has_entered(self) -> bool {
        self.table.rows.has_entered(self.row, self.table.store.frame)
    }
}

impl fmt::Debug for EntityRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.table.name(), self.id())
    }
}
