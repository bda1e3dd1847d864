//! Guarded references: those that may name a hidden entity. A session is shown one only while it can see the target,
//! so each change to one has an audience, and so does each change to a target's mask or life.
//!
//! Invariant: `referrers` has exactly the references in the guarded fields of live entities.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kenning_wire::codec::Reader;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::Reference;

use super::{Entities, Journal, Store};
use crate::base::simd::ones;
use crate::base::{Entity, Slot};
use crate::delta::{Disclosure, Fields, targets};

#[derive(Default)]
pub(super) struct References {
    /// Each target, with the slot and the field that name it.
    referrers: BTreeSet<(Entity, Slot, u8)>,
    /// Each with whether the field itself was written, which a later write of the same tick can undo.
    pending: Vec<(Disclosure, bool)>,
    /// The masks of entities that this tick's events may name, and that are gone or on another node.
    last_masks: HashMap<Entity, u32>,
}

impl References {
    /// Journals the disclosures that still stand.
    pub fn settle(&mut self, entities: &Entities, journal: &mut Journal) {
        for (disclosure, is_write) in self.pending.drain(..) {
            let Some((slot, record)) = entities.find(disclosure.referrer) else { continue };
            if !is_write || journal.find(slot, record).is_some_and(|write| write.fields >> disclosure.field & 1 != 0) {
                journal.changes_mut().disclosures.push(disclosure);
            }
        }
    }

    pub fn forget_last_masks(&mut self) {
        self.last_masks.clear();
    }
}

impl Store {
    /// The mask of an entity that is alive, or that this tick's events may still name.
    pub fn last_mask(&self, entity: Entity) -> Option<u32> {
        let alive = self.entities.get(entity).map(|record| self.fields(record).mask());
        alive.or_else(|| self.references.last_masks.get(&entity).copied())
    }

    /// Notes, for this tick's events, the mask of an entity that is not here.
    pub fn note_mask(&mut self, entity: Entity, mask: u32) {
        self.references.last_masks.insert(entity, mask);
    }

    /// Adds the targets of some guarded `fields` to the index of referrers, or takes them out.
    pub(super) fn index_referrer(&mut self, slot: Slot, fields: u64, is_listed: bool) {
        let record = &self.entities[slot];
        let values = Fields::of(&self.rules, &self.tables, record.archetype(), record.field_row());
        for field in ones(fields & values.archetype.guarded_fields) {
            for (_, target) in targets(&values.archetype.fields[field], values.bytes(field)) {
                let (entry, referrers) = ((target, slot, field as u8), &mut self.references.referrers);
                _ = if is_listed { referrers.insert(entry) } else { referrers.remove(&entry) };
            }
        }
    }

    /// Notes who will see a difference when the staged values replace some guarded `fields`.
    pub(super) fn disclose_writes(&mut self, slot: Slot, fields: u64) {
        let of = |record: &super::Record| Fields::of(&self.rules, &self.tables, record.archetype(), record.field_row());
        let (values, referrer) = (of(&self.entities[slot]), self.entities.handle(slot));
        for (field, new) in self.staged.values().filter(|(field, _)| fields >> field & 1 != 0) {
            let mut disclose =
                |mask| self.references.pending.push((Disclosure { referrer, field: field as u8, mask }, true));
            let (old, new) = (&mut Reader::new(values.bytes(field)), &mut Reader::new(new));
            if values.archetype.fields[field].field_type != FieldType::Reference && old.var64() != new.var64() {
                disclose(0);
                continue;
            }
            while let (Ok(old), Ok(new)) = (old.var64(), new.var64()) {
                let changed = [old, new].into_iter().filter(|_| old != new);
                let named = changed.filter_map(|it| self.entities.get(Entity::named_by(Reference::from_serial(it))));
                named.for_each(|target| disclose(of(target).mask()));
            }
        }
    }

    /// Notes that those who can see an entity as it now is may come to be shown the references to it, or cease to be.
    pub(super) fn disclose_target(&mut self, slot: Slot) {
        if self.references.referrers.is_empty() {
            return;
        }
        let (target, mask) = (self.entities.handle(slot), self.fields(&self.entities[slot]).mask());
        for &(_, slot, field) in self.references.referrers.range((target, Slot(0), 0)..=(target, Slot::NONE, u8::MAX)) {
            self.references.pending.push((Disclosure { referrer: self.entities.handle(slot), field, mask }, false));
        }
    }
}
