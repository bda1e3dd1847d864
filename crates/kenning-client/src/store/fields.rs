//! The columns of an archetype's fields.

use std::sync::Arc;

use kenning_wire::blend::{self, Components};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::codec::{Decoded, Malformed, Reader};
use kenning_wire::declare::Audience;

use super::changes::Form;
use super::column::{Cells, Column};
use super::items::ItemLog;
use super::shape::Shape;

/// The columns of those fields of an archetype that travel to some audiences. An empty one is cheap to clone.
#[derive(Clone, Debug)]
pub struct Fields {
    /// By field index, with `None` for one that is absent.
    columns: Vec<Option<Cells>>,
    shapes: Arc<[Shape]>,
    /// The field that each bit of a changed-fields mask stands for.
    masked: Vec<u8>,
}

impl Fields {
    /// Columns for the audience that is sent `changes`, and for one that is sent its fields only `once`.
    pub fn new(fields: &[FieldInfo], shapes: &Arc<[Shape]>, changes: Audience, once: Option<Audience>) -> Self {
        let is_present = |field: &FieldInfo| field.audience == changes || Some(field.audience) == once;
        let columns =
            fields.iter().zip(&**shapes).map(|(field, shape)| is_present(field).then(|| Cells::unfolded(shape)));
        Self {
            columns: columns.collect(),
            shapes: shapes.clone(),
            masked: (0..).zip(fields).filter(|(_, field)| field.audience == changes).map(|(index, _)| index).collect(),
        }
    }

    pub fn column(&self, field: usize) -> Option<Column<'_>> {
        self.columns.get(field)?.as_ref().map(Cells::column)
    }

    pub fn changeable(&self) -> usize {
        self.masked.len()
    }

    pub fn read_all(&mut self, row: usize, reader: &mut Reader<'_>) -> Decoded<()> {
        for (cells, shape) in self.columns.iter_mut().zip(&*self.shapes) {
            if let Some(cells) = cells {
                cells.read(row, reader, (shape, Form::Value), None)?;
            }
        }
        Ok(())
    }

    /// For columns of one row, which `is_held` if it has values. Reads a mask and the changes that it marks, and returns a
    /// bit for each of those by field index.
    pub fn read_changed(&mut self, is_held: bool, reader: &mut Reader<'_>, log: (&mut ItemLog, u32)) -> Decoded<u64> {
        let mut mask = reader.uint(self.masked.len().div_ceil(8))?;
        let mut changed = 0;
        while mask != 0 {
            let field = self.masked.get(mask.trailing_zeros() as usize);
            let field = usize::from(*field.ok_or(Malformed("a mask marks a field that there is not"))?);
            changed |= 1 << field;
            mask &= mask - 1;
        }
        let form = if is_held { Form::Change } else { Form::FirstChange };
        self.read_marked(changed, (0, form), reader, log).map(|()| changed)
    }

    /// Reads the changes of the fields that have a bit in `marked`, and logs their items under the entity's id.
    pub fn read_marked(
        &mut self,
        mut marked: u64,
        (row, form): (usize, Form),
        reader: &mut Reader<'_>,
        (log, id): (&mut ItemLog, u32),
    ) -> Decoded<()> {
        while marked != 0 {
            let field = marked.trailing_zeros() as usize;
            match (&mut self.columns[field], &self.shapes[field]) {
                (Some(cells), Shape::Plain(field_type)) => cells.read_plain(row, reader, field_type)?,
                (Some(cells), shape) => cells.read(row, reader, (shape, form), Some(log.about(id, field)))?,
                (None, _) => {}
            }
            marked &= marked - 1;
        }
        Ok(())
    }

    /// The numbers of a smooth field's value.
    pub fn components(&self, field: usize, row: usize) -> Components {
        self.column(field).and_then(|column| column.value(row)).as_ref().map_or([0.0; 4], blend::components)
    }

    pub fn swap_remove(&mut self, row: usize) {
        self.columns.iter_mut().flatten().for_each(|cells| cells.swap_remove(row));
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().flatten().for_each(|cells| cells.truncate(0));
    }
}
