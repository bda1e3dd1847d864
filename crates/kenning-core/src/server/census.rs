//! Automatic detection: the application hands over all its entities, and the engine finds the differences.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use kenning_wire::declare::Detection;
use kenning_wire::typed::Archetype;
use kenning_wire::value::Value;

use super::Server;
use crate::error::WriteError;
use crate::handles::{Entity, RealmId, RealmKey};

#[derive(Default)]
struct Roster {
    /// By the application's key, with the last tick after which each was reported.
    entities: IndexMap<u64, (Entity, u64), foldhash::fast::RandomState>,
    /// The realms that have had a census since the last tick.
    counted: BTreeSet<Option<RealmKey>>,
}

/// By archetype.
#[derive(Default)]
pub(super) struct Rosters(BTreeMap<u16, Roster>);

impl Rosters {
    pub fn insert(&mut self, archetype: u16, key: u64, entity: Entity, tick: u64) {
        self.0.entry(archetype).or_default().entities.insert(key, (entity, tick));
    }

    /// Gives the key that the entity had.
    pub fn remove(&mut self, archetype: u16, entity: Entity) -> Option<u64> {
        let entities = &mut self.0.get_mut(&archetype)?.entities;
        let index = entities.values().position(|&(other, _)| other == entity)?;
        entities.swap_remove_index(index).map(|(key, _)| key)
    }
}

/// All the entities of one archetype in one realm, for this tick. Each has a key of the application's choosing.
///
/// A key that is new is spawned, and one that was in another realm moves. At the tick, the realm's entities whose keys
/// were reported nowhere are despawned. A realm that has no census in a tick stays as it is.
pub struct Census<'a> {
    server: &'a mut Server,
    archetype: u16,
    realm: Option<RealmId>,
    /// Keys tend to come in the same order on every tick, so this place in the roster is tried first.
    next: usize,
}

impl Server {
    /// Begins a census of an archetype with automatic detection. For a positionless one the realm is `None`.
    pub fn census<A: Archetype>(&mut self, realm: impl Into<Option<RealmId>>) -> Result<Census<'_>, WriteError> {
        self.census_named(A::NAME, realm)
    }

    /// [`census`](Self::census), by name.
    pub fn census_named(
        &mut self,
        archetype: &str,
        realm: impl Into<Option<RealmId>>,
    ) -> Result<Census<'_>, WriteError> {
        let (name, archetype, realm) = (archetype, self.world.archetype_named(archetype)?, realm.into());
        if self.rules.archetype(archetype).detection != Detection::Automatic {
            return Err(WriteError::NotAutomatic(name.to_owned()));
        }
        realm.map(|realm| self.world.realms.open(realm)).transpose()?;
        self.rosters.0.entry(archetype).or_default().counted.insert(realm.map(|realm| realm.0));
        Ok(Census { server: self, archetype, realm, next: 0 })
    }

    pub(super) fn despawn_the_uncounted(&mut self) {
        for Roster { entities, counted } in self.rosters.0.values_mut().filter(|roster| !roster.counted.is_empty()) {
            entities.retain(|_, &mut (entity, reported)| {
                if reported == self.world.tick {
                    return true;
                }
                let Some(record) = self.world.entities.get(entity) else { return false };
                let is_missing = counted.contains(&record.realm);
                if is_missing {
                    self.world.despawn(self.world.entities.slot(entity));
                }
                !is_missing
            });
            counted.clear();
        }
    }
}

impl Census<'_> {
    /// Reports one entity. After an error it stays as it was.
    pub fn report<A: Archetype>(&mut self, key: u64, value: &A) -> Result<Entity, WriteError> {
        let (known, world) = (self.mark_present(key), &mut self.server.world);
        if world.archetype_of::<A>()? != self.archetype {
            let subject = world.subject(known, self.archetype);
            return Err(WriteError::WrongType { subject, rust_type: std::any::type_name::<A>() });
        }
        world.stage_struct(known, self.archetype, value)?;
        self.apply(key, known, value.position())
    }

    /// [`report`](Self::report), by name. Fields that are left out stay as they are.
    pub fn report_values(
        &mut self,
        key: u64,
        point: Option<[f64; 3]>,
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        let known = self.mark_present(key);
        self.server.world.stage_values(known, self.archetype, values)?;
        self.apply(key, known, point)
    }

    /// The live entity that has this key, if there is one.
    fn mark_present(&mut self, key: u64) -> Option<Entity> {
        let entities = &mut self.server.rosters.0.get_mut(&self.archetype)?.entities;
        let is_next = entities.get_index(self.next).is_some_and(|(&next, _)| next == key);
        let index = if is_next { self.next } else { entities.get_index_of(&key)? };
        self.next = index + 1;
        entities[index].1 = self.server.world.tick;
        Some(entities[index].0).filter(|&entity| self.server.world.entities.get(entity).is_some())
    }

    /// Writes the place and the staged fields.
    fn apply(&mut self, key: u64, known: Option<Entity>, point: Option<[f64; 3]>) -> Result<Entity, WriteError> {
        let server = &mut *self.server;
        let place = server.place_of(known, self.archetype, self.realm, point)?;
        let Some(entity) = known else {
            let entity = server.world.spawn(self.archetype, place)?;
            server.rosters.insert(self.archetype, key, entity, server.world.tick);
            return Ok(entity);
        };
        place.map_or(Ok(()), |(realm, point)| server.move_to_realm(entity, realm, point))?;
        server.world.commit(server.world.entities.slot(entity));
        Ok(entity)
    }
}
