//! The table behind entity handles.

use std::ops::{Index, IndexMut};

use crate::handles::{Entity, RealmKey};
use crate::memory::{prefetch, reserve};

/// In place of an index.
pub(crate) const NONE: u32 = u32::MAX;

/// The position comes last, since most writes and all movers leave it alone.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Record {
    generation: u32,
    is_alive: bool,
    pub is_controlled: bool,
    pub archetype: u16,
    /// `None` for a positionless entity.
    pub realm: Option<RealmKey>,
    /// Its network id while it has a replica. In a realm with no replication state, its place among the residents.
    pub id: u32,
    pub field_row: u32,
    /// Its place in the journal.
    pub touch: u32,
    /// Its row in its archetype's table of movers, which has its position while there is one.
    pub mover_row: u32,
    pub position: [f64; 3],
}

/// A table of our own, since a handle must fit the wire's 53 bits and never come back.
#[derive(Default)]
pub(crate) struct Entities {
    records: Vec<Record>,
    free: Vec<u32>,
    len: usize,
}

impl Entities {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_full(&self) -> bool {
        self.free.is_empty() && self.records.len() == Entity::MAX_SLOTS
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&Record> {
        let record = self.records.get(entity.slot() as usize)?;
        (record.is_alive && u64::from(record.generation) == entity.generation()).then_some(record)
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        if let Some(record) = self.records.get(slot as usize) {
            prefetch(record);
            prefetch(&record.mover_row);
        }
    }

    #[inline]
    pub fn handle(&self, slot: u32) -> Entity {
        Entity::new(slot, self[slot].generation)
    }

    pub fn insert(&mut self, archetype: u16, field_row: u32) -> u32 {
        let record = Record {
            generation: 1,
            is_alive: true,
            is_controlled: false,
            archetype,
            realm: None,
            id: NONE,
            field_row,
            touch: NONE,
            mover_row: NONE,
            position: [0.0; 3],
        };
        self.len += 1;
        let Some(slot) = self.free.pop() else {
            reserve(&mut self.records, 1);
            self.records.push(record);
            return self.records.len() as u32 - 1;
        };
        self[slot] = Record { generation: self[slot].generation + 1, ..record };
        slot
    }

    pub fn remove(&mut self, slot: u32) {
        self.len -= 1;
        self[slot].is_alive = false;
        if self[slot].generation < Entity::LAST_GENERATION {
            self.free.push(slot);
        }
    }
}

impl Index<u32> for Entities {
    type Output = Record;

    #[inline]
    fn index(&self, slot: u32) -> &Record {
        &self.records[slot as usize]
    }
}

impl IndexMut<u32> for Entities {
    #[inline]
    fn index_mut(&mut self, slot: u32) -> &mut Record {
        &mut self.records[slot as usize]
    }
}
