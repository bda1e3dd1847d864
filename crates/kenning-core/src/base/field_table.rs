//! One archetype's field values, a row for each entity, kept as the wire encodes them.
//!
//! Invariants: a value has its column's width, or at most its longest. A row is in use or in the free list, never both.

use super::FieldRow;
use super::memory::{append, prefetch_from};

/// A value that can be longer than this lives on the heap.
const LONGEST_INLINE: usize = 64;

/// How long the values of a column are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    Exactly(usize),
    AtMost(usize),
}

#[derive(Clone, Copy, Debug)]
enum Column {
    Fixed {
        offset: usize,
        width: usize,
    },
    /// A byte of length, then room for the longest value.
    Inline {
        offset: usize,
    },
    Heap {
        index: usize,
    },
}

pub(crate) struct FieldTable {
    columns: Vec<Column>,
    stride: usize,
    rows: Vec<u8>,
    heap_columns: usize,
    heap: Vec<Vec<u8>>,
    row_count: usize,
    free: Vec<FieldRow>,
}

impl FieldTable {
    pub fn new(widths: impl Iterator<Item = Width>) -> Self {
        let (mut stride, mut heap_columns) = (0, 0);
        let claim = |counter: &mut usize, amount: usize| std::mem::replace(counter, *counter + amount);
        let column = |width| match width {
            Width::Exactly(width) => Column::Fixed { offset: claim(&mut stride, width), width },
            Width::AtMost(longest @ ..=LONGEST_INLINE) => Column::Inline { offset: claim(&mut stride, 1 + longest) },
            Width::AtMost(_) => Column::Heap { index: claim(&mut heap_columns, 1) },
        };
        let columns = widths.map(column).collect();
        Self { columns, stride, rows: Vec::new(), heap_columns, heap: Vec::new(), row_count: 0, free: Vec::new() }
    }

    /// A row with these values, one for each column.
    pub fn allocate<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) -> FieldRow {
        let row = self.free.pop().unwrap_or_else(|| {
            self.row_count += 1;
            self.rows.resize(self.row_count * self.stride, 0);
            self.heap.resize(self.row_count * self.heap_columns, Vec::new());
            FieldRow::at(self.row_count - 1)
        });
        values.enumerate().for_each(|(field, value)| self.set(row, field, value));
        row
    }

    pub fn release(&mut self, row: FieldRow) {
        debug_assert!(row.index() < self.row_count && self.free.last() != Some(&row));
        self.heap[row.index() * self.heap_columns..][..self.heap_columns].fill(Vec::new());
        self.free.push(row);
    }

    #[inline(always)]
    pub fn get(&self, row: FieldRow, field: usize) -> &[u8] {
        let start = row.index() * self.stride;
        match self.columns[field] {
            Column::Fixed { offset, width } => &self.rows[start + offset..][..width],
            Column::Inline { offset } => &self.rows[start + offset + 1..][..self.rows[start + offset].into()],
            Column::Heap { index } => &self.heap[row.index() * self.heap_columns + index],
        }
    }

    #[inline(always)]
    pub fn set(&mut self, row: FieldRow, field: usize, bytes: &[u8]) {
        let start = row.index() * self.stride;
        match self.columns[field] {
            Column::Fixed { offset, width: 1 } => self.rows[start + offset] = bytes[0],
            Column::Fixed { offset, width } => self.rows[start + offset..][..width].copy_from_slice(bytes),
            Column::Inline { offset } => {
                debug_assert!(bytes.len() <= LONGEST_INLINE);
                self.rows[start + offset] = bytes.len() as u8;
                self.rows[start + offset + 1..][..bytes.len()].copy_from_slice(bytes);
            }
            Column::Heap { index } => bytes.clone_into(&mut self.heap[row.index() * self.heap_columns + index]),
        }
    }

    #[inline(always)]
    pub fn put(&self, row: FieldRow, field: usize, out: &mut Vec<u8>) {
        append(self.get(row, field), out);
    }

    #[inline]
    pub fn prefetch(&self, row: FieldRow) {
        prefetch_from(&self.rows, row.index() * self.stride);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_keeps_its_own_values_in_every_kind_of_column() {
        let mut table =
            FieldTable::new([Width::Exactly(2), Width::AtMost(64), Width::AtMost(65), Width::Exactly(1)].into_iter());
        let values = |seed: u8| {
            [vec![seed; 2], vec![seed; 64 / usize::from(seed)], vec![seed; 65 / usize::from(seed)], vec![seed]]
        };
        let rows = [1, 2, 3].map(|seed| table.allocate(values(seed).iter().map(Vec::as_slice)));
        table.release(rows[1]);
        assert_eq!(table.allocate(values(70).iter().map(Vec::as_slice)), rows[1]);
        for (row, seed) in rows.into_iter().zip([1, 70, 3]) {
            assert_eq!([0, 1, 2, 3].map(|field| table.get(row, field).to_vec()), values(seed));
        }
    }
}
