//! Guarded references: those that may name a hidden entity. A session is shown one only while it can see the target,
//! so each change to one has an audience, and so does each change to a target's visibility or life.
//!
//! Invariant: `referrers` has exactly the references in the guarded fields of live entities.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Reference};
use smallvec::SmallVec;

use super::{Entities, Journal, Store};
use crate::base::simd::ones;
use crate::base::{Entity, Slot, Visibility};
use crate::delta::{Disclosure, Fields, Witnesses, targets};
use crate::schema::rules::Rules;

#[derive(Default)]
pub(super) struct References {
    /// Each target, with the slot and the field that name it.
    referrers: BTreeSet<(Entity, Slot, u8)>,
    /// Each with whether the field itself was written, which a later write of the same tick can undo.
    pending: Vec<(Disclosure, bool)>,
    /// Entities that this tick's events may name, and that are gone or on another node.
    gone: HashMap<Entity, Visibility>,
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

    pub fn forget_the_gone(&mut self) {
        self.gone.clear();
    }

    #[inline]
    pub fn has_any(&self) -> bool {
        !self.referrers.is_empty()
    }
}

impl Store {
    /// That of an entity that is alive, or that this tick's events may still name.
    pub fn last_visibility(&self, entity: Entity) -> Option<Visibility> {
        let alive = self.entities.get(entity).map(|record| self.fields(record).visibility());
        alive.or_else(|| self.references.gone.get(&entity).copied())
    }

    /// Notes, for this tick's events, that of an entity that is not here.
    pub fn note_visibility(&mut self, entity: Entity, visibility: Visibility) {
        self.references.gone.insert(entity, visibility);
    }

    /// Each slot and guarded field that names `target`.
    pub fn referrers(&self, target: Entity) -> impl Iterator<Item = (Slot, u8)> {
        let all = self.references.referrers.range((target, Slot(0), 0)..=(target, Slot::NONE, u8::MAX));
        all.map(|&(_, slot, field)| (slot, field))
    }

    /// Changes to rules that guard more fields. All of those are disclosed, in place of their shared changes.
    pub fn guard_more(&mut self, rules: Arc<Rules>) {
        let old = std::mem::replace(&mut self.rules, rules);
        for referrer in self.entities.handles().collect::<Vec<_>>() {
            let slot = self.entities.slot(referrer);
            let archetype = self.entities[slot].archetype();
            let fields = self.rules.archetype(archetype).guarded_fields & !old.archetype(archetype).guarded_fields;
            self.index_referrer(slot, fields, true);
            let disclose = |field| (Disclosure { referrer, field: field as u8, witnesses: Witnesses::ALL }, false);
            self.references.pending.extend(ones(fields).map(disclose));
        }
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
            let (declared, pending) = (&values.archetype.fields[field], &mut self.references.pending);
            let mut disclose = |witnesses| pending.push((Disclosure { referrer, field: field as u8, witnesses }, true));
            let [old, new] = [values.bytes(field), new].map(|bytes| references_in(&declared.field_type, bytes));
            if old.len() != new.len() || old.iter().zip(&new).any(|(old, new)| old.0 != new.0) {
                disclose(Witnesses::ALL);
                continue;
            }
            for ((_, old), (_, new)) in old.into_iter().zip(new).filter(|(old, new)| old.1 != new.1) {
                for target in [old, new].into_iter().filter(|&it| it != Reference::NONE).map(Entity::named_by) {
                    let shown_to = declared.shown_to(|| Some(of(self.entities.get(target)?).visibility()));
                    disclose(Witnesses { about: Some(target), sides: [Visibility::NOBODY, shown_to] });
                }
            }
        }
    }

    /// Notes who comes to be shown the references to an entity, or ceases to be, as its visibility changes.
    pub(super) fn disclose_target(&mut self, slot: Slot, sides: [Visibility; 2]) {
        if !self.references.has_any() || sides[0] == sides[1] {
            return;
        }
        let (target, mut pending) = (self.entities.handle(slot), std::mem::take(&mut self.references.pending));
        for (slot, field) in self.referrers(target) {
            if self.rules.archetype(self.entities[slot].archetype()).fields[usize::from(field)].may_name_masked {
                let witnesses = Witnesses { about: Some(target), sides };
                pending.push((Disclosure { referrer: self.entities.handle(slot), field, witnesses }, false));
            }
        }
        self.references.pending = pending;
    }
}

/// Each reference in a value, after the bytes that lead up to it, and then an empty one after the rest.
fn references_in<'a>(field_type: &FieldType, bytes: &'a [u8]) -> SmallVec<[(&'a [u8], Reference); 8]> {
    let (mut pieces, mut start) = (SmallVec::new(), 0);
    value::for_each_reference(field_type, bytes, |at, reference| {
        pieces.push((&bytes[std::mem::replace(&mut start, at.end)..at.start], reference));
    });
    pieces.push((&bytes[start..], Reference::NONE));
    pieces
}
