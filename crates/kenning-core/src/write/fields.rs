//! One archetype's field values, kept as the wire encodes them.

use std::ops::Range;

use kenning_wire::codec::{Put, Reader};
use kenning_wire::field_type::{fixed_width, max_width};
use kenning_wire::value::{self, Value};

use crate::memory::{append, prefetch};
use crate::rules::FieldRules;
use crate::simd::ones;

/// A value that can be longer than this lives on the heap.
const LONGEST_INLINE: usize = 64;

#[derive(Clone, Copy, Debug)]
enum Place {
    Fixed {
        offset: usize,
        width: usize,
    },
    /// A byte of length, then room for the longest value.
    Inline {
        offset: usize,
    },
    Heap {
        column: usize,
    },
}

pub(crate) struct FieldStore {
    places: Vec<Place>,
    stride: usize,
    rows: Vec<u8>,
    heap_columns: usize,
    heap: Vec<Vec<u8>>,
    row_count: u32,
    free: Vec<u32>,
}

impl FieldStore {
    pub fn new(fields: &[FieldRules]) -> Self {
        let (mut stride, mut heap_columns) = (0, 0);
        let claim = |counter: &mut usize, amount: usize| std::mem::replace(counter, *counter + amount);
        let place = |field: &FieldRules| match (fixed_width(&field.field_type), max_width(&field.field_type)) {
            (Some(width), _) => Place::Fixed { offset: claim(&mut stride, width), width },
            (None, longest @ ..=LONGEST_INLINE) => Place::Inline { offset: claim(&mut stride, 1 + longest) },
            (None, _) => Place::Heap { column: claim(&mut heap_columns, 1) },
        };
        let places = fields.iter().map(place).collect();
        Self { places, stride, rows: Vec::new(), heap_columns, heap: Vec::new(), row_count: 0, free: Vec::new() }
    }

    /// A row with every field at its zero.
    pub fn allocate(&mut self, fields: &[FieldRules]) -> u32 {
        let row = self.free.pop().unwrap_or_else(|| {
            self.row_count += 1;
            self.rows.resize(self.row_count as usize * self.stride, 0);
            self.heap.resize(self.row_count as usize * self.heap_columns, Vec::new());
            self.row_count - 1
        });
        fields.iter().enumerate().for_each(|(index, field)| self.set(row, index, &field.zero));
        row
    }

    pub fn release(&mut self, row: u32) {
        self.heap[row as usize * self.heap_columns..][..self.heap_columns].fill(Vec::new());
        self.free.push(row);
    }

    #[inline(always)]
    pub fn get(&self, row: u32, field: usize) -> &[u8] {
        let start = row as usize * self.stride;
        match self.places[field] {
            Place::Fixed { offset, width } => &self.rows[start + offset..][..width],
            Place::Inline { offset } => &self.rows[start + offset + 1..][..self.rows[start + offset].into()],
            Place::Heap { column } => &self.heap[row as usize * self.heap_columns + column],
        }
    }

    #[inline(always)]
    pub fn set(&mut self, row: u32, field: usize, bytes: &[u8]) {
        let start = row as usize * self.stride;
        match self.places[field] {
            Place::Fixed { offset, width: 1 } => self.rows[start + offset] = bytes[0],
            Place::Fixed { offset, width } => self.rows[start + offset..][..width].copy_from_slice(bytes),
            Place::Inline { offset } => {
                self.rows[start + offset] = bytes.len() as u8;
                self.rows[start + offset + 1..][..bytes.len()].copy_from_slice(bytes);
            }
            Place::Heap { column } => bytes.clone_into(&mut self.heap[row as usize * self.heap_columns + column]),
        }
    }

    pub fn value(&self, row: u32, field: usize, fields: &[FieldRules]) -> Value {
        value::decode(&mut Reader::new(self.get(row, field)), &fields[field].field_type).expect("we encoded it")
    }

    /// A mask or a key, as 64 bits.
    pub fn integer(&self, row: u32, field: usize, fields: &[FieldRules]) -> u64 {
        match self.value(row, field, fields) {
            Value::UInt(bits) => bits,
            Value::Int(signed) => signed as u64,
            _ => unreachable!("masks and keys are checked to be integers"),
        }
    }

    #[inline]
    pub fn put(&self, row: u32, field: usize, out: &mut Vec<u8>) {
        append(self.get(row, field), out);
    }

    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        self.rows.get(row as usize * self.stride).into_iter().for_each(prefetch);
    }

    /// Appends the mask and values of the `changed` fields of one audience, whose first field is bit 0.
    #[inline]
    pub fn put_changed(&self, row: u32, audience: Range<usize>, changed: u64, out: &mut Vec<u8>) {
        out.uint(changed, audience.len().div_ceil(8));
        ones(changed).for_each(|field| self.put(row, audience.start + field, out));
    }
}
