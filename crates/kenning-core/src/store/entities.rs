//! The table behind entity handles. It is our own, since a handle must fit the wire's 53 bits and never come back.
//!
//! Invariants: a slot is in use, free, or spent because its generations have run out. The two maps of foreign entities
//! are each other's inverse, and have exactly the slots whose tenant is foreign.

use std::ops::Index;

use foldhash::HashMap;

use crate::base::memory::{prefetch_from, reserve};
use crate::base::{Entity, FieldRow, MoverRow, RealmKey, Slot};

/// How many values the origin of a handle can have. In a mesh it says which worker made the handle.
pub const ORIGINS: u32 = 1 << 14;
const GENERATIONS_OF_AN_ORIGIN: u32 = (Entity::LAST_GENERATION + 1) / ORIGINS;

pub(super) const WAS_PLACED: u8 = 1;
pub(super) const IS_CHILD: u8 = 2;
pub(super) const IS_COPY: u8 = 4;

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
    flags: u8,
    archetype: u16,
    pub(super) realm: Option<RealmKey>,
    /// Its place among its realm's residents.
    pub(super) resident: u32,
    field_row: FieldRow,
    /// Its place in the journal, if the write there is of its slot.
    pub(super) write: u32,
    mover_row: MoverRow,
}

impl Record {
    #[inline]
    pub fn archetype(&self) -> u16 {
        self.archetype
    }

    /// `None` for a positionless entity.
    #[inline]
    pub fn realm(&self) -> Option<RealmKey> {
        self.realm
    }

    #[inline]
    pub fn field_row(&self) -> FieldRow {
        self.field_row
    }

    /// The row that has its position, if it has moved lately.
    #[inline]
    pub fn mover_row(&self) -> Option<MoverRow> {
        self.mover_row.some()
    }

    /// Whether the game spawned or teleported it in the last tick.
    pub fn was_placed(&self) -> bool {
        self.flags & WAS_PLACED != 0
    }

    /// Whether it has a parent. What is kept as its position then stands for its offset.
    #[inline]
    pub fn is_child(&self) -> bool {
        self.flags & IS_CHILD != 0
    }

    /// Whether another node owns it, as all of a mirror's entities and a worker's ghosts are.
    #[inline]
    pub fn is_copy(&self) -> bool {
        self.flags & IS_COPY != 0
    }
}

#[derive(Default)]
pub(crate) struct Entities {
    records: Vec<Record>,
    /// Each one's x and y while it is no mover. They are apart, since most writes leave them alone.
    grounds: Vec<[f64; 2]>,
    /// Each one's z, up to the last that has had any.
    heights: Vec<f64>,
    free: Vec<Slot>,
    len: usize,
    /// 0 outside a mesh.
    origin: u32,
    foreign_slots: HashMap<Entity, Slot>,
    foreign_handles: HashMap<Slot, Entity>,
}

impl Entities {
    pub(super) fn new(origin: u32) -> Self {
        Self { origin: origin % ORIGINS, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn handles(&self) -> impl Iterator<Item = Entity> {
        self.slots().map(|slot| self.handle(slot))
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.records.len()).map(Slot::at).filter(|&slot| self[slot].tenant != Tenant::None)
    }

    pub fn tenant(&self, slot: Slot) -> Option<Entity> {
        (self.records.get(slot.index())?.tenant != Tenant::None).then(|| self.handle(slot))
    }

    pub(super) fn is_full(&self) -> bool {
        self.free.is_empty() && self.records.len() == Entity::MAX_SLOTS
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&Record> {
        self.find(entity).map(|(_, record)| record)
    }

    #[inline]
    pub fn find(&self, entity: Entity) -> Option<(Slot, &Record)> {
        let slot = entity.first_slot();
        let is_own = |it: &&Record| it.tenant == Tenant::Own && u64::from(it.generation) == entity.generation();
        match self.records.get(slot.index()).filter(is_own) {
            Some(record) => Some((slot, record)),
            None => self.find_foreign(entity),
        }
    }

    #[inline(never)]
    fn find_foreign(&self, entity: Entity) -> Option<(Slot, &Record)> {
        self.foreign_slots.get(&entity).map(|&slot| (slot, &self[slot]))
    }

    /// Where a live entity is.
    #[inline]
    pub fn slot(&self, entity: Entity) -> Slot {
        debug_assert!(self.get(entity).is_some());
        if self.foreign_slots.is_empty() { entity.first_slot() } else { self.find(entity).expect("it is alive").0 }
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        prefetch_from(&self.records, slot.index());
    }

    /// The position of an entity that is no mover.
    #[inline]
    pub fn standing(&self, slot: Slot) -> [f64; 3] {
        let [x, y] = self.grounds[slot.index()];
        [x, y, self.heights.get(slot.index()).copied().unwrap_or(0.0)]
    }

    #[inline]
    pub(super) fn stand(&mut self, slot: Slot, [x, y, z]: [f64; 3]) {
        self.grounds[slot.index()] = [x, y];
        if let Some(height) = self.heights.get_mut(slot.index()) {
            *height = z;
        } else if z.to_bits() != 0 {
            let more = slot.index() + 1 - self.heights.len();
            reserve(&mut self.heights, more);
            self.heights.resize(slot.index(), 0.0);
            self.heights.push(z);
        }
    }

    #[inline]
    pub fn handle(&self, slot: Slot) -> Entity {
        debug_assert_ne!(self[slot].tenant, Tenant::None);
        match self[slot].tenant {
            Tenant::Foreign => self.foreign_handles[&slot],
            _ => Entity::new(slot, self[slot].generation),
        }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: Slot) -> &mut Record {
        &mut self.records[slot.index()]
    }

    #[inline]
    pub(super) fn set_mover_row(&mut self, slot: Slot, row: MoverRow) {
        self.get_mut(slot).mover_row = row;
    }

    pub(super) fn set_flag(&mut self, slot: Slot, flag: u8, is_set: bool) {
        let flags = &mut self.get_mut(slot).flags;
        *flags = *flags & !flag | if is_set { flag } else { 0 };
    }

    /// `foreign` is the handle that another node gave it.
    pub(super) fn insert(&mut self, foreign: Option<Entity>, archetype: u16, field_row: FieldRow) -> Slot {
        let record = Record {
            generation: self.origin * GENERATIONS_OF_AN_ORIGIN + 1,
            tenant: if foreign.is_some() { Tenant::Foreign } else { Tenant::Own },
            flags: 0,
            archetype,
            realm: None,
            resident: 0,
            field_row,
            write: u32::MAX,
            mover_row: MoverRow::NONE,
        };
        self.len += 1;
        let slot = self.free.pop().unwrap_or(Slot::at(self.records.len()));
        match self.records.get_mut(slot.index()) {
            Some(old) => {
                debug_assert_eq!(old.tenant, Tenant::None);
                *old = Record { generation: old.generation + u32::from(foreign.is_none()), ..record };
            }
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
        debug_assert_eq!(self.foreign_slots.len(), self.foreign_handles.len());
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        debug_assert!(self[slot].tenant != Tenant::None && self[slot].mover_row().is_none());
        self.len -= 1;
        self.get_mut(slot).flags = 0;
        if std::mem::replace(&mut self.get_mut(slot).tenant, Tenant::None) == Tenant::Foreign {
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

impl Index<Slot> for Entities {
    type Output = Record;

    #[inline]
    fn index(&self, slot: Slot) -> &Record {
        &self.records[slot.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spawn(entities: &mut Entities, foreign: Option<Entity>) -> (Slot, Entity) {
        let slot = entities.insert(foreign, 0, FieldRow(0));
        (slot, entities.handle(slot))
    }

    #[test]
    fn a_handle_never_comes_back() {
        let (mut entities, mut seen) = (Entities::new(3), std::collections::BTreeSet::new());
        for _ in 0..2 * GENERATIONS_OF_AN_ORIGIN {
            let (slot, entity) = spawn(&mut entities, None);
            assert!(seen.insert(entity) && entity.generation() / u64::from(GENERATIONS_OF_AN_ORIGIN) == 3);
            entities.remove(slot);
            assert!(entities.get(entity).is_none());
        }
    }

    #[test]
    fn a_foreign_handle_is_found_wherever_it_says_it_is() {
        let (mut ours, mut theirs) = (Entities::new(1), Entities::new(2));
        let (own, foreign) = (spawn(&mut ours, None), spawn(&mut theirs, None).1);
        let adopted = spawn(&mut ours, Some(foreign));
        assert_eq!((adopted.1, foreign.first_slot()), (foreign, own.0));
        assert_eq!([own.1, foreign].map(|entity| ours.slot(entity)), [own.0, adopted.0]);
        ours.remove(adopted.0);
        assert_eq!(ours.handles().collect::<Vec<_>>(), [own.1]);
        assert!(ours.get(foreign).is_none());
    }
}
