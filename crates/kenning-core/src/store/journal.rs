//! What has been written since the last tick.
//!
//! Invariant: an entity has one write at most. A record points at its write, and the write back at its slot, so a
//! pointer from an earlier tick shows as such and none has to be reset.

use super::{Entities, Record};
use crate::base::memory::{Recycled, append, are_equal};
use crate::base::{FieldTable, Slot};
use crate::delta::{EntityChanges, Write};
use crate::schema::rules::Rules;

#[derive(Default)]
pub(super) struct Journal {
    changes: EntityChanges,
    /// The write, field and old length of each field's first change, so that one that is undone sends nothing.
    firsts: Recycled<(u32, u32, u32)>,
    /// Whether any field has changed twice, without which none can be back where it was.
    has_rewrites: bool,
}

impl Journal {
    #[inline]
    pub fn changes(&self) -> &EntityChanges {
        &self.changes
    }

    /// For all but the writes.
    pub fn changes_mut(&mut self) -> &mut EntityChanges {
        &mut self.changes
    }

    #[inline]
    pub fn find(&self, slot: Slot, record: &Record) -> Option<&Write> {
        self.changes.writes.get(record.write as usize).filter(|write| write.slot == slot)
    }

    pub fn find_mut(&mut self, slot: Slot, record: &Record) -> Option<&mut Write> {
        self.changes.writes.get_mut(record.write as usize).filter(|write| write.slot == slot)
    }

    /// An entity's write, which begins empty.
    #[inline(always)]
    pub fn write(&mut self, slot: Slot, entities: &mut Entities) -> &mut Write {
        let record = entities.get_mut(slot);
        if self.find(slot, record).is_none() {
            record.write = self.changes.writes.len() as u32;
            let (row, realm, archetype) = (record.field_row(), record.realm(), record.archetype());
            self.changes.writes.push(Write {
                slot,
                row,
                realm,
                fields: 0,
                archetype,
                is_new: false,
                is_fetched: false,
                is_placed: false,
                is_smooth: false,
                needs_state: false,
            });
        }
        &mut self.changes.writes[record.write as usize]
    }

    /// Notes that a field is about to stop being `old`.
    #[inline(always)]
    pub fn overwrite(&mut self, slot: Slot, entities: &mut Entities, field: usize, old: &[u8]) {
        let write = self.write(slot, entities);
        if write.fields >> field & 1 == 0 {
            write.fields |= 1 << field;
            self.firsts.push((entities[slot].write, field as u32, old.len() as u32));
            append(old, &mut self.changes.old_values);
        } else {
            self.has_rewrites = true;
        }
    }

    /// Unmarks the fields that are back at their old values.
    pub fn drop_undone(&mut self, tables: &[FieldTable]) {
        let mut rest = &self.changes.old_values[..];
        for &(write, field, len) in self.firsts.iter().take_while(|_| self.has_rewrites) {
            let (write, old) = (&mut self.changes.writes[write as usize], &rest[..len as usize]);
            rest = &rest[old.len()..];
            if write.slot != Slot::NONE
                && are_equal(tables[usize::from(write.archetype)].get(write.row, field as usize), old)
            {
                write.fields &= !(1 << field);
            }
        }
    }

    /// Lists the old values of the containers that have changed.
    pub fn list_replaced(&mut self, rules: &Rules) {
        let mut end = 0;
        for &(write, field, len) in self.firsts.iter() {
            let (Write { slot, archetype, row, fields, .. }, start) = (self.changes.writes[write as usize], end);
            end += len as usize;
            if slot != Slot::NONE && (fields & rules.archetype(archetype).container_fields) >> field & 1 != 0 {
                self.changes.replaced.push(((archetype, row, field as u8), start..end));
            }
        }
    }

    pub fn clear(&mut self) {
        self.has_rewrites = false;
        self.changes.clear();
        self.firsts.recycle();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Width;

    #[test]
    fn an_entity_has_one_write_with_what_still_differs() {
        let (mut journal, mut entities) = (Journal::default(), Entities::new(0));
        let mut table = FieldTable::new([Width::Exactly(1); 2].into_iter());
        let row = table.allocate([&[0][..]; 2].into_iter());
        let slots = [entities.insert(None, 0, row), entities.insert(None, 0, row)];
        for (field, value) in [(0, 1), (1, 1), (0, 0)] {
            journal.overwrite(slots[0], &mut entities, field, table.get(row, field));
            table.set(row, field, &[value]);
        }
        journal.drop_undone(&[table]);
        assert_eq!(journal.changes().writes.iter().map(|write| write.fields).collect::<Vec<_>>(), [0b10]);

        journal.clear();
        journal.write(slots[1], &mut entities);
        assert!(journal.find(slots[0], &entities[slots[0]]).is_none(), "the last tick's place is another's now");
    }
}
