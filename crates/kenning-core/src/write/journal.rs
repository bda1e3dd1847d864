//! The entities that were written since the last tick.

use indexmap::IndexMap;

use super::{Entities, FieldStore, NONE, Record};
use crate::handles::Entity;
use crate::memory::{append, are_equal, recycle};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    /// `NONE` once the entity is gone.
    pub slot: u32,
    /// The fields that were written, a bit each.
    pub fields: u64,
    /// Whether it was moved outside the table of movers, which clients see as a teleport.
    pub moved: bool,
}

#[derive(Default)]
pub(crate) struct Journal {
    pub touches: Vec<Touch>,
    /// Those that the game has given, in metres a second.
    pub velocities: IndexMap<Entity, [f64; 3], foldhash::fast::RandomState>,
    /// The touch, field and old length of each field's first write, so that a write that is undone sends nothing.
    firsts: Vec<(u32, u32, u32)>,
    old_values: Vec<u8>,
    /// Whether any field has changed twice, without which none can be back where it was.
    has_rewrites: bool,
}

impl Journal {
    #[inline]
    pub fn touch(&mut self, slot: u32, record: &mut Record) -> &mut Touch {
        if record.touch == NONE {
            record.touch = self.touches.len() as u32;
            self.touches.push(Touch { slot, fields: 0, moved: false });
        }
        &mut self.touches[record.touch as usize]
    }

    /// Notes that a field is about to stop being `old`.
    #[inline(always)]
    pub fn overwrite(&mut self, slot: u32, record: &mut Record, field: usize, old: &[u8]) {
        let touch = self.touch(slot, record);
        if touch.fields >> field & 1 == 0 {
            touch.fields |= 1 << field;
            self.firsts.push((record.touch, field as u32, old.len() as u32));
            append(old, &mut self.old_values);
        } else {
            self.has_rewrites = true;
        }
    }

    #[inline]
    pub fn has_moved(&self, record: &Record) -> bool {
        self.touches.get(record.touch as usize).is_some_and(|touch| touch.moved)
    }

    pub fn has_written(&self, record: &Record, field: usize) -> bool {
        self.touches.get(record.touch as usize).is_some_and(|touch| touch.fields >> field & 1 != 0)
    }

    pub fn forget(&mut self, record: &Record) {
        if record.touch != NONE {
            self.touches[record.touch as usize].slot = NONE;
        }
    }

    /// Unmarks the fields that are back at their old values.
    pub fn drop_undone(&mut self, entities: &Entities, stores: &[FieldStore]) {
        let mut rest = &self.old_values[..];
        for &(touch, field, len) in self.firsts.iter().take_while(|_| self.has_rewrites) {
            let (touch, old) = (&mut self.touches[touch as usize], &rest[..len as usize]);
            rest = &rest[old.len()..];
            if touch.slot != NONE {
                let record = &entities[touch.slot];
                if are_equal(stores[usize::from(record.archetype)].get(record.field_row, field as usize), old) {
                    touch.fields &= !(1 << field);
                }
            }
        }
    }

    pub fn clear(&mut self) {
        self.has_rewrites = false;
        let lengths = (self.touches.len(), self.firsts.len(), self.old_values.len());
        recycle(&mut self.touches, lengths.0);
        recycle(&mut self.firsts, lengths.1);
        recycle(&mut self.old_values, lengths.2);
    }
}
