//! The team fields of one archetype's entities, which only some rows have.

use std::sync::Arc;

use kenning_wire::catalog::FieldInfo;
use kenning_wire::codec::{Decoded, Reader, require};
use kenning_wire::declare::Audience;

use super::column::Column;
use super::fields::Fields;
use super::items::ItemLog;
use super::shape::Shape;

pub struct TeamFields {
    /// A bit for each, by field index.
    pub all: u64,
    /// Empty unless the archetype has any.
    rows: Vec<Option<Fields>>,
    /// Kept for their memory.
    spare: Vec<Fields>,
    empty: Fields,
}

impl TeamFields {
    pub fn new(fields: &[FieldInfo], shapes: &Arc<[Shape]>) -> Self {
        let ours = (0..u64::BITS).zip(fields).filter(|(_, field)| field.audience == Audience::Team);
        let empty = Fields::new(fields, shapes, Audience::Team, None);
        Self { all: ours.map(|(index, _)| 1 << index).sum(), rows: Vec::new(), spare: Vec::new(), empty }
    }

    /// It has one row.
    pub fn column(&self, row: usize, field: usize) -> Option<Column<'_>> {
        self.rows.get(row)?.as_ref()?.column(field)
    }

    pub fn push(&mut self) {
        self.rows.extend((self.all != 0).then_some(None));
    }

    /// Reads a team record after its id, and gives the fields that it brings or clears.
    pub fn read(&mut self, row: usize, reader: &mut Reader<'_>, log: (&mut ItemLog, u32)) -> Decoded<u64> {
        require(self.all != 0, "an entity with no team fields has a team record")?;
        let held = self.rows[row].take();
        let is_first = held.is_none();
        let mut values = held.or_else(|| self.spare.pop()).unwrap_or_else(|| self.empty.clone());
        let changed = values.read_changed(!is_first, reader, log)?;
        if changed == 0 {
            self.spare.push(values);
            return Ok(if is_first { 0 } else { self.all });
        }
        self.rows[row] = Some(values);
        require(!is_first || changed == self.all, "an entity's first team record lacks some fields").map(|()| changed)
    }

    pub fn swap_remove(&mut self, row: usize) {
        if self.all != 0 {
            self.spare.extend(self.rows.swap_remove(row));
        }
    }

    pub fn clear(&mut self) {
        self.spare.extend(self.rows.drain(..).flatten());
    }
}
