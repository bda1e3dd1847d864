//! How many of a worker's entities stand in each tile. Each count is published as if it were an entity.

use foldhash::HashMap;
use kenning_core::Topic;
use kenning_core::mesh::CountKey;

use crate::publisher::{Batch, Notice, Publisher};
use crate::record;

#[derive(Default)]
pub(super) struct Counts {
    pub publisher: Publisher,
    index: HashMap<CountKey, u32>,
    rows: Vec<(CountKey, u32)>,
    free: Vec<u32>,
    emptied: Vec<u32>,
}

impl Counts {
    pub fn key(&self, row: u32) -> CountKey {
        self.rows[row as usize].0
    }

    /// Counts one more entity, and gives the row.
    pub fn add(&mut self, key: CountKey) -> u32 {
        let row = *self.index.entry(key).or_insert_with(|| self.free.pop().unwrap_or(self.rows.len() as u32));
        match self.rows.get_mut(row as usize) {
            Some(known) => *known = (key, known.1 + 1),
            None => self.rows.push((key, 1)),
        }
        self.publisher.write(row, row.into(), &[Topic::Counts(key.space)], None);
        row
    }

    pub fn subtract(&mut self, row: u32) {
        let (key, count) = &mut self.rows[row as usize];
        *count -= 1;
        self.emptied.extend((*count == 0).then_some(row));
        self.publisher.write(row, row.into(), &[Topic::Counts(key.space)], None);
    }

    pub fn flush(&mut self) -> &[Batch] {
        for row in self.emptied.drain(..) {
            let (key, count) = self.rows[row as usize];
            if count == 0 && self.index.remove(&key).is_some() {
                self.publisher.remove(row);
                self.free.push(row);
            }
        }
        let encode = |notice, out: &mut Vec<u8>| {
            let (row, is_wanted) = match notice {
                Notice::Spawn(row) | Notice::Update(row) => (row as usize, true),
                Notice::Forget(row) => (row as usize, false),
                Notice::Remove(row) => (row as usize, false),
            };
            record::put_count(self.rows[row].0, if is_wanted { self.rows[row].1 } else { 0 }, out);
        };
        self.publisher.flush(|_| None, encode)
    }
}
