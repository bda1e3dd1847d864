//! The table behind entity handles.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use crate::handles::{Entity, RealmKey};
use crate::memory::{prefetch_from, reserve};

/// In place of an index.
pub(crate) const NONE: u32 = u32::MAX;

/// In a mesh, the high bits of a generation say which worker made the handle.
pub(crate) const ORIGINS: u32 = 1 << 14;
const GENERATIONS_OF_AN_ORIGIN: u32 = (Entity::LAST_GENERATION + 1) / ORIGINS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tenant {
    None,
    Own,
    /// Another node spawned it, so its handle does not say where it is here.
    Foreign,
}

/// Half a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(crate) struct Record {
    generation: u32,
    tenant: Tenant,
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
}

/// A table of our own, since a handle must fit the wire's 53 bits and never come back.
#[derive(Default)]
pub(crate) struct Entities {
    records: Vec<Record>,
    /// Each one's x and y while it is no mover. They are apart, since most writes leave them alone.
    grounds: Vec<[f64; 2]>,
    /// Each one's z, up to the last that has had any.
    heights: Vec<f64>,
    free: Vec<u32>,
    len: usize,
    /// 0 outside a mesh.
    origin: u32,
    foreign_slots: HashMap<Entity, u32>,
    foreign_handles: HashMap<u32, Entity>,
}

impl Entities {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn handles(&self) -> impl Iterator<Item = Entity> {
        (0..).zip(&self.records).filter(|(_, record)| record.tenant != Tenant::None).map(|(slot, _)| self.handle(slot))
    }

    pub fn is_full(&self) -> bool {
        self.free.is_empty() && self.records.len() == Entity::MAX_SLOTS
    }

    pub fn set_origin(&mut self, origin: u32) {
        self.origin = origin % ORIGINS;
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&Record> {
        self.own(entity).or_else(|| self.foreign_slot(entity).map(|slot| &self[slot]))
    }

    /// Where a live entity is.
    #[inline]
    pub fn slot(&self, entity: Entity) -> u32 {
        if self.foreign_slots.is_empty() || self.own(entity).is_some() {
            return entity.first_slot();
        }
        self.foreign_slot(entity).expect("the entity is alive")
    }

    #[inline(always)]
    fn own(&self, entity: Entity) -> Option<&Record> {
        let record = self.records.get(entity.first_slot() as usize)?;
        (record.tenant == Tenant::Own && u64::from(record.generation) == entity.generation()).then_some(record)
    }

    #[inline(never)]
    fn foreign_slot(&self, entity: Entity) -> Option<u32> {
        self.foreign_slots.get(&entity).copied()
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        prefetch_from(&self.records, slot as usize);
    }

    /// The position of an entity that is no mover.
    #[inline]
    pub fn standing(&self, slot: u32) -> [f64; 3] {
        let [x, y] = self.grounds[slot as usize];
        [x, y, self.heights.get(slot as usize).copied().unwrap_or(0.0)]
    }

    #[inline]
    pub fn stand(&mut self, slot: u32, [x, y, z]: [f64; 3]) {
        self.grounds[slot as usize] = [x, y];
        if let Some(height) = self.heights.get_mut(slot as usize) {
            *height = z;
        } else if z.to_bits() != 0 {
            let more = slot as usize + 1 - self.heights.len();
            reserve(&mut self.heights, more);
            self.heights.resize(slot as usize, 0.0);
            self.heights.push(z);
        }
    }

    #[inline]
    pub fn handle(&self, slot: u32) -> Entity {
        match self[slot].tenant {
            Tenant::Foreign => self.foreign_handles[&slot],
            _ => Entity::new(slot, self[slot].generation),
        }
    }

    /// `foreign` is the handle that another node gave it.
    pub fn insert(&mut self, foreign: Option<Entity>, archetype: u16, field_row: u32) -> u32 {
        let record = Record {
            generation: self.origin * GENERATIONS_OF_AN_ORIGIN + 1,
            tenant: if foreign.is_some() { Tenant::Foreign } else { Tenant::Own },
            is_controlled: false,
            archetype,
            realm: None,
            id: NONE,
            field_row,
            touch: NONE,
            mover_row: NONE,
        };
        self.len += 1;
        let slot = self.free.pop().unwrap_or(self.records.len() as u32);
        match self.records.get_mut(slot as usize) {
            Some(old) => *old = Record { generation: old.generation + u32::from(foreign.is_none()), ..record },
            None => {
                reserve(&mut self.records, 1);
                self.records.push(record);
                reserve(&mut self.grounds, 1);
                self.grounds.push([0.0; 2]);
            }
        }
        if let Some(entity) = foreign {
            self.foreign_slots.insert(entity, slot);
            self.foreign_handles.insert(slot, entity);
        }
        slot
    }

    pub fn remove(&mut self, slot: u32) {
        self.len -= 1;
        if std::mem::replace(&mut self[slot].tenant, Tenant::None) == Tenant::Foreign {
            self.foreign_handles.remove(&slot).and_then(|entity| self.foreign_slots.remove(&entity));
        }
        let last = match self.origin {
            0 => Entity::LAST_GENERATION,
            origin => (origin + 1) * GENERATIONS_OF_AN_ORIGIN - 1,
        };
        if self[slot].generation < last {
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
