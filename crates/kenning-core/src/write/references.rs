//! Guarded references: those that may name a hidden entity. A session is shown one only while it can see the target,
//! so each change to one has an audience, and so does each change to a target's mask or life.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use kenning_wire::codec::{Put, Reader};
use kenning_wire::field_type::FieldType;
use kenning_wire::value::Reference;

use super::{Entities, FieldStore, Record, World};
use crate::gather::is_visible;
use crate::handles::Entity;
use crate::rules::{FieldRules, Rules};
use crate::simd::ones;

/// A guarded field looks different to the sessions that can see an entity with this mask.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Disclosure {
    pub referrer: Entity,
    pub field: u8,
    pub mask: u32,
    /// Whether the field itself was written, which a later write of the same tick can undo.
    pub is_write: bool,
}

#[derive(Default)]
pub(crate) struct References {
    /// Each target, with the slot and the field that name it.
    referrers: BTreeSet<(Entity, u32, u8)>,
    /// Since the last tick.
    pub disclosures: Vec<Disclosure>,
    /// The masks of entities that this tick's events may name, and that are gone or on another node.
    pub last_masks: HashMap<Entity, u32>,
}

/// Where each reference is in an encoded reference or list of them, and what it names. Empty ones are left out.
pub(crate) fn targets<'a>(
    field: &FieldRules,
    bytes: &'a [u8],
) -> impl Iterator<Item = (Range<usize>, Entity)> + use<'a> {
    let mut reader = Reader::new(bytes);
    let numbers = std::iter::from_fn(move || {
        let start = bytes.len() - reader.rest().len();
        let serial = reader.var64().ok()?;
        Some((start..bytes.len() - reader.rest().len(), serial))
    });
    let serials = numbers.skip(usize::from(field.field_type != FieldType::Reference));
    serials
        .filter(|&(_, serial)| serial != 0)
        .map(|(at, serial)| (at, Entity::named_by(Reference::from_serial(serial))))
}

/// Appends `bytes` with an empty reference in each of the `hidden` places, which rise.
pub(crate) fn put_without(bytes: &[u8], hidden: impl Iterator<Item = Range<usize>>, out: &mut Vec<u8>) {
    let mut copied = 0;
    for place in hidden {
        out.raw(&bytes[copied..place.start]);
        out.u8(0);
        copied = place.end;
    }
    out.raw(&bytes[copied..]);
}

pub(crate) fn mask_of(record: &Record, rules: &Rules, stores: &[FieldStore]) -> u32 {
    let (archetype, store) = (rules.archetype(record.archetype), &stores[usize::from(record.archetype)]);
    archetype.mask_field.map_or(0, |field| store.integer(record.field_row, field, &archetype.fields) as u32)
}

/// Appends a guarded value as a session with `mask` is shown it.
pub(crate) fn put_guarded(
    (field, bytes): (&FieldRules, &[u8]),
    mask: u32,
    (rules, entities, stores): (&Rules, &Entities, &[FieldStore]),
    out: &mut Vec<u8>,
) {
    let is_shown = |target| entities.get(target).is_some_and(|it| is_visible(mask_of(it, rules, stores), mask));
    put_without(bytes, targets(field, bytes).filter(|&(_, target)| !is_shown(target)).map(|(place, _)| place), out);
}

impl World {
    /// The mask of an entity that is alive, or that this tick's events may still name.
    pub fn last_mask(&self, entity: Entity) -> Option<u32> {
        let alive = self.entities.get(entity).map(|record| self.mask(record));
        alive.or_else(|| self.references.last_masks.get(&entity).copied())
    }

    /// Adds the targets of some guarded `fields` to the index of referrers, or takes them out.
    pub(super) fn index_referrer(&mut self, slot: u32, fields: u64, is_listed: bool) {
        let record = &self.entities[slot];
        let (archetype, store) = (self.rules.archetype(record.archetype), &self.stores[usize::from(record.archetype)]);
        for field in ones(fields & archetype.guarded_fields) {
            for (_, target) in targets(&archetype.fields[field], store.get(record.field_row, field)) {
                let (entry, referrers) = ((target, slot, field as u8), &mut self.references.referrers);
                _ = if is_listed { referrers.insert(entry) } else { referrers.remove(&entry) };
            }
        }
    }

    /// Notes who will see a difference when the staged values replace some guarded `fields`.
    pub(super) fn disclose_writes(&mut self, slot: u32, fields: u64) {
        let (record, referrer) = (&self.entities[slot], self.entities.handle(slot));
        let (archetype, store) = (self.rules.archetype(record.archetype), &self.stores[usize::from(record.archetype)]);
        let guarded = self.staged.values().filter(|(field, _)| (fields & archetype.guarded_fields) >> field & 1 != 0);
        for (index, new) in guarded {
            let (field, old) = (&archetype.fields[index], store.get(record.field_row, index));
            let mut disclose = |mask| {
                self.references.disclosures.push(Disclosure { referrer, field: index as u8, mask, is_write: true });
            };
            let (old, new) = (&mut Reader::new(old), &mut Reader::new(new));
            if field.field_type != FieldType::Reference && old.var64() != new.var64() {
                disclose(0);
                continue;
            }
            while let (Ok(old), Ok(new)) = (old.var64(), new.var64()) {
                let changed = [old, new].into_iter().filter(|_| old != new);
                let named = changed.filter_map(|it| self.entities.get(Entity::named_by(Reference::from_serial(it))));
                named.for_each(|target| disclose(mask_of(target, &self.rules, &self.stores)));
            }
        }
    }

    /// Notes that those who can see an entity as it now is may come to be shown the references to it, or cease to be.
    pub(super) fn disclose_target(&mut self, slot: u32) {
        if self.references.referrers.is_empty() {
            return;
        }
        let (target, mask) = (self.entities.handle(slot), self.mask(&self.entities[slot]));
        for &(_, slot, field) in self.references.referrers.range((target, 0, 0)..=(target, u32::MAX, u8::MAX)) {
            let referrer = self.entities.handle(slot);
            self.references.disclosures.push(Disclosure { referrer, field, mask, is_write: false });
        }
    }
}
