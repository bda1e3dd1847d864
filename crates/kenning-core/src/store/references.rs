//! Guarded references: those that may name a hidden entity. A session is shown one only while it can see the target,
//! so each change to one has an audience, and so does each change to a target's lineage or life.
//!
//! Invariant: `referrers` has exactly the references in the guarded fields of live entities.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Reference};
use smallvec::SmallVec;

use super::Store;
use crate::base::simd::ones;
use crate::base::{Entity, Lineage, Slot, Visibility};
use crate::delta::{Disclosure, Fields, Witnesses, targets};
use crate::schema::rules::{FieldRules, Rules};

#[derive(Default)]
pub(super) struct References {
    /// Each target, with the slot and the field that name it.
    referrers: BTreeSet<(Entity, Slot, u8)>,
    /// What it took to see some targets when the tick began. Only that and the tick's end count, so that a session is told
    /// nothing of one that was hidden at both.
    before: IndexMap<Entity, Lineage, foldhash::fast::FixedState>,
    /// The fields that may look different, whatever became of their targets.
    changed: Vec<(Entity, u8, Change)>,
    /// Entities that this tick's events may name, and that are gone, each with its last parent.
    gone: HashMap<Entity, (Visibility, Option<Entity>)>,
}

#[derive(Clone, Copy)]
enum Change {
    /// It has come to be guarded.
    Guarded,
    /// A write changed more than its references. A later write of the same tick can undo this and the next two.
    Rewritten,
    Dropped(Entity),
    Named(Entity),
}

impl References {
    pub fn forget_the_gone(&mut self) {
        self.gone.clear();
    }
}

impl Store {
    /// Those of a live entity.
    fn visibility_and_parent(&self, entity: Entity) -> Option<(Visibility, Option<Entity>)> {
        let (slot, record) = self.entities.find(entity)?;
        let parent = record.is_child().then(|| self.attachments.parent(slot)).flatten();
        Some((self.fields(record).visibility(), parent.map(|(parent, _)| self.entities.handle(parent))))
    }

    /// That of a live entity.
    pub fn lineage(&self, entity: Entity) -> Option<Lineage> {
        Lineage::trace(entity, |it| self.visibility_and_parent(it))
    }

    /// Those of an entity that is alive, or that this tick's events may still name.
    pub fn last_visibility_and_parent(&self, entity: Entity) -> Option<(Visibility, Option<Entity>)> {
        self.visibility_and_parent(entity).or_else(|| self.references.gone.get(&entity).copied())
    }

    /// Each slot and guarded field that names `target`.
    pub fn referrers(&self, target: Entity) -> impl Iterator<Item = (Slot, u8)> {
        let all = self.references.referrers.range((target, Slot(0), 0)..=(target, Slot::NONE, u8::MAX));
        all.map(|&(_, slot, field)| (slot, field))
    }

    /// Changes to rules that guard more fields, or guard them more closely. All of those are disclosed, in place of their shared changes.
    pub fn guard_more(&mut self, rules: Arc<Rules>) {
        let old = mem::replace(&mut self.rules, rules);
        for referrer in self.entities.handles().collect::<Vec<_>>() {
            let slot = self.entities.slot(referrer);
            let archetype = self.entities[slot].archetype();
            let (was, is) = (&old.archetype(archetype).fields, &self.rules.archetype(archetype).fields);
            let guard = |field: &FieldRules| (field.is_guarded, field.is_guarded && field.may_name_masked);
            let fields = (0..is.len()).filter(|&it| guard(&was[it]) != guard(&is[it])).map(|it| 1 << it).sum();
            self.index_referrer(slot, fields, true);
            self.references.changed.extend(ones(fields).map(|field| (referrer, field as u8, Change::Guarded)));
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

    /// Comes before the staged values replace some guarded `fields`.
    pub(super) fn note_writes(&mut self, slot: Slot, fields: u64) {
        let (record, mut old_targets) = (&self.entities[slot], SmallVec::<[Entity; 8]>::new());
        let values = Fields::of(&self.rules, &self.tables, record.archetype(), record.field_row());
        for (field, new) in self.staged.values().filter(|(field, _)| fields >> field & 1 != 0) {
            let (declared, referrer) = (&values.archetype.fields[field], self.entities.handle(slot));
            let mut note = |change| self.references.changed.push((referrer, field as u8, change));
            let target = |it| (it != Reference::NONE).then(|| Entity::named_by(it));
            let [old, new] = [values.bytes(field), new].map(|bytes| references_in(&declared.field_type, bytes));
            old_targets.extend(old.iter().filter_map(|it| target(it.1)).filter(|_| declared.may_name_masked));
            if old.len() != new.len() || old.iter().zip(&new).any(|(old, new)| old.0 != new.0) {
                note(Change::Rewritten);
                continue;
            }
            for ((_, old), (_, new)) in old.into_iter().zip(new).filter(|(old, new)| old.1 != new.1) {
                target(old).map(Change::Dropped).into_iter().chain(target(new).map(Change::Named)).for_each(&mut note);
            }
        }
        old_targets.into_iter().for_each(|target| self.note_lineage(target));
    }

    /// Comes before a change to an entity's visibility or parent, or its despawn.
    #[inline]
    pub(super) fn note_exposure(&mut self, slot: Slot) {
        let descendants = if self.rules.guards_lineages { self.attachments.descendants(slot) } else { Vec::new() };
        descendants.iter().for_each(|&descendant| self.relist_regions(descendant));
        if !self.references.referrers.is_empty() {
            descendants.into_iter().chain([slot]).for_each(|slot| self.note_if_named(self.entities.handle(slot)));
        }
    }

    /// Also comes before an entity that another node has made is spawned here.
    pub(super) fn note_if_named(&mut self, entity: Entity) {
        if self.referrers(entity).next().is_some() {
            self.note_lineage(entity);
        }
    }

    /// Keeps what this tick's events need of an entity that is about to go.
    pub(super) fn note_gone(&mut self, entity: Entity) {
        let last = self.visibility_and_parent(entity);
        self.references.gone.extend(last.map(|last| (entity, last)));
    }

    fn note_lineage(&mut self, target: Entity) {
        if !self.references.before.contains_key(&target) {
            self.references.before.insert(target, self.lineage_or_none(target));
        }
    }

    fn lineage_or_none(&self, target: Entity) -> Lineage {
        self.lineage(target).unwrap_or_else(|| Lineage::of(target, Visibility::NOBODY))
    }

    /// Journals who will see a difference in each guarded field, now that the tick's writes are in.
    pub(super) fn settle_references(&mut self) {
        let (mut before, mut changed) =
            (mem::take(&mut self.references.before), mem::take(&mut self.references.changed));
        let mut disclosures = mem::take(&mut self.journal.changes_mut().disclosures);
        let declared =
            |slot: Slot, field: u8| &self.rules.archetype(self.entities[slot].archetype()).fields[usize::from(field)];
        for (referrer, field, change) in changed.drain(..) {
            let Some((slot, record)) = self.entities.find(referrer) else { continue };
            let stands = || self.journal.find(slot, record).is_some_and(|write| write.fields >> field & 1 != 0);
            let witnesses = match change {
                Change::Guarded => Witnesses::All,
                _ if !stands() => continue,
                Change::Rewritten => Witnesses::All,
                Change::Dropped(it) => Witnesses::Of(declared(slot, field).shown_to(it, || before.get(&it).cloned())),
                Change::Named(it) => Witnesses::Of(declared(slot, field).shown_to(it, || self.lineage(it))),
            };
            disclosures.push(Disclosure { referrer, field, witnesses });
        }
        for (target, before) in before.drain(..) {
            let Some(after) = Some(self.lineage_or_none(target)).filter(|after| *after != before) else { continue };
            for (slot, field) in self.referrers(target).filter(|&(slot, field)| declared(slot, field).may_name_masked) {
                let witnesses = Witnesses::Between(before.clone(), after.clone());
                disclosures.push(Disclosure { referrer: self.entities.handle(slot), field, witnesses });
            }
        }
        (self.references.before, self.references.changed) = (before, changed);
        self.journal.changes_mut().disclosures = disclosures;
    }
}

/// Each reference in a value, after the bytes that lead up to it, and then an empty one after the rest.
fn references_in<'a>(field_type: &FieldType, bytes: &'a [u8]) -> SmallVec<[(&'a [u8], Reference); 8]> {
    let (mut pieces, mut start) = (SmallVec::new(), 0);
    value::for_each_reference(field_type, bytes, |at, reference| {
        pieces.push((&bytes[mem::replace(&mut start, at.end)..at.start], reference));
    });
    pieces.push((&bytes[start..], Reference::NONE));
    pieces
}
