//! Automatic detection: the application hands over all its entities, and the engine finds the differences.

use kenning_wire::declare::Detection;
use kenning_wire::typed::Archetype;
use kenning_wire::value::Value;

use super::Server;
use crate::base::error::WriteError;
use crate::base::{Entity, RealmId};

/// All the entities of one archetype in one realm, for this tick. Each has a key of the application's choosing.
///
/// A key that is new is spawned, and one that was in another realm moves. At the tick, the realm's entities whose keys
/// were reported nowhere are despawned. A realm that has no census in a tick stays as it is.
pub struct Census<'a> {
    server: &'a mut Server,
    archetype: u16,
    realm: Option<RealmId>,
    /// Keys tend to come in the same order on every tick, so this place among them is tried first.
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
        let (name, archetype, realm) = (archetype, self.store().archetype_named(archetype)?, realm.into());
        if self.rules.archetype(archetype).detection != Detection::Automatic {
            return Err(WriteError::NotAutomatic(name.to_owned()));
        }
        realm.map(|realm| self.store().realms().open(realm)).transpose()?;
        self.authority.begin_census(archetype, realm.map(|realm| realm.0));
        Ok(Census { server: self, archetype, realm, next: 0 })
    }
}

impl Census<'_> {
    /// Reports one entity. After an error it stays as it was.
    pub fn report<A: Archetype>(&mut self, key: u64, value: &A) -> Result<Entity, WriteError> {
        let known = self.mark_present(key);
        self.server.authority.stage_report(known, self.archetype, value)?;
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
        self.server.authority.stage_reported_values(known, self.archetype, values)?;
        self.apply(key, known, point)
    }

    /// The live entity that has this key, if there is one.
    fn mark_present(&mut self, key: u64) -> Option<Entity> {
        self.server.authority.mark_present(self.archetype, key, &mut self.next)
    }

    /// Writes the place and the staged fields.
    fn apply(&mut self, key: u64, known: Option<Entity>, point: Option<[f64; 3]>) -> Result<Entity, WriteError> {
        let server = &mut *self.server;
        let place = server.authority.place_of(known, self.archetype, self.realm, point)?;
        let Some(entity) = known else { return server.authority.spawn_reported(self.archetype, key, place) };
        place.map_or(Ok(()), |(realm, point)| server.move_to_realm(entity, realm, point))?;
        server.authority.commit(entity);
        Ok(entity)
    }
}
