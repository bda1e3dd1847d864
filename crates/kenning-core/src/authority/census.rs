//! Automatic detection: the entities that the application reports in each tick, by keys of its own.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use indexmap::IndexMap;
use kenning_wire::typed::Archetype;
use kenning_wire::value::Value;

use super::Authority;
use crate::base::error::WriteError;
use crate::base::{Entity, RealmId, RealmKey, Slot, Tick};

#[derive(Default)]
struct Reported {
    /// By the application's key, with the last tick after which each was reported.
    entities: IndexMap<u64, (Entity, Tick), foldhash::fast::RandomState>,
    /// On a worker, the inverse.
    keys: HashMap<Entity, u64>,
    /// The realms that have had a census since the last tick.
    counted: BTreeSet<Option<RealmKey>>,
}

/// By archetype.
#[derive(Default)]
pub(super) struct Censuses(BTreeMap<u16, Reported>);

impl Authority {
    pub(crate) fn begin_census(&mut self, archetype: u16, realm: Option<RealmKey>) {
        self.censuses.0.entry(archetype).or_default().counted.insert(realm);
    }

    /// Gives the live entity that has this key, if there is one. Keys tend to come in the same order on every tick, so
    /// the place `next` is tried first, and moved on.
    #[inline]
    pub(crate) fn mark_present(&mut self, archetype: u16, key: u64, next: &mut usize) -> Option<Entity> {
        let entities = &mut self.censuses.0.get_mut(&archetype)?.entities;
        let is_next = entities.get_index(*next).is_some_and(|(&next, _)| next == key);
        let index = if is_next { *next } else { entities.get_index_of(&key)? };
        *next = index + 1;
        entities[index].1 = self.tick;
        Some(entities[index].0).filter(|&entity| self.store.entities().get(entity).is_some())
    }

    /// Stages the fields that are reported for an entity, or for a new one. `commit` or `spawn_reported` writes them.
    #[inline]
    pub(crate) fn stage_report<A: Archetype>(
        &mut self,
        known: Option<Entity>,
        archetype: u16,
        value: &A,
    ) -> Result<(), WriteError> {
        if self.store.archetype_of::<A>()? != archetype {
            let subject = self.store.subject(known, archetype);
            return Err(WriteError::WrongType { subject, rust_type: std::any::type_name::<A>() });
        }
        self.store.stage_struct(known, archetype, value)
    }

    pub(crate) fn stage_reported_values(
        &mut self,
        known: Option<Entity>,
        archetype: u16,
        values: &[(&str, Value)],
    ) -> Result<(), WriteError> {
        self.store.stage_values(known, archetype, values)
    }

    pub(crate) fn spawn_reported(
        &mut self,
        archetype: u16,
        key: u64,
        place: Option<(RealmId, [f64; 3])>,
    ) -> Result<Entity, WriteError> {
        let entity = self.store.spawn(None, archetype, place)?;
        self.enrol(self.store.entities().slot(entity), key);
        Ok(entity)
    }

    /// Puts an entity on its archetype's census.
    pub(super) fn enrol(&mut self, slot: Slot, key: u64) {
        let (archetype, entry) =
            (self.store.entities()[slot].archetype(), (self.store.entities().handle(slot), self.tick));
        let Reported { entities, keys, .. } = self.censuses.0.entry(archetype).or_default();
        entities.insert(key, entry).and_then(|(old, _)| keys.remove(&old));
        self.store.is_share().then(|| keys.insert(entry.0, key));
    }

    /// Takes an entity off its archetype's census, and gives its key there.
    pub(super) fn strike_off(&mut self, slot: Slot) -> Option<u64> {
        let Reported { entities, keys, .. } = self.censuses.0.get_mut(&self.store.entities()[slot].archetype())?;
        keys.remove(&self.store.entities().handle(slot)).inspect(|key| _ = entities.swap_remove(key))
    }

    pub(super) fn despawn_the_uncounted(&mut self) {
        let mut censuses = std::mem::take(&mut self.censuses);
        for Reported { entities, keys, counted } in censuses.0.values_mut().filter(|it| !it.counted.is_empty()) {
            entities.retain(|_, &mut (entity, reported)| {
                let is_counted = |realm| counted.contains(&realm);
                let stays = reported == self.tick
                    || match self.store.entities().get(entity).map(|record| is_counted(record.realm())) {
                        Some(true) => self.despawn(entity).is_err(),
                        is_counted => is_counted.is_some(),
                    };
                (!stays).then(|| keys.remove(&entity));
                stays
            });
            counted.clear();
        }
        self.censuses = censuses;
    }
}
