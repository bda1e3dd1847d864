//! The writes that give an entity its fields. Values are staged first, so one that fails changes nothing.

use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::Value;

use super::Authority;
use crate::base::error::WriteError;
use crate::base::{Entity, RealmId};

impl Authority {
    pub(crate) fn spawn<A: Archetype>(&mut self, realm: Option<RealmId>, value: &A) -> Result<Entity, WriteError> {
        let archetype = self.store.archetype_of::<A>()?;
        self.store.stage_struct(None, archetype, value)?;
        let place = self.place_of(None, archetype, realm, value.position())?;
        self.store.spawn(None, archetype, place)
    }

    pub(crate) fn spawn_values(
        &mut self,
        archetype: &str,
        place: Option<(RealmId, [f64; 3])>,
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        let archetype = self.store.archetype_named(archetype)?;
        self.store.stage_values(None, archetype, values)?;
        self.store.spawn(None, archetype, place)
    }

    pub(crate) fn spawn_child<A: Archetype>(&mut self, parent: Entity, value: &A) -> Result<Entity, WriteError> {
        let archetype = self.store.archetype_of::<A>()?;
        self.store.stage_struct(None, archetype, value)?;
        self.spawn_staged_child(archetype, parent, value.position())
    }

    pub(crate) fn spawn_child_values(
        &mut self,
        archetype: &str,
        (parent, offset): (Entity, [f64; 3]),
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        let archetype = self.store.archetype_named(archetype)?;
        self.store.stage_values(None, archetype, values)?;
        self.spawn_staged_child(archetype, parent, Some(offset))
    }

    #[inline(always)]
    pub(crate) fn set<A: Archetype, T: FieldValue>(
        &mut self,
        entity: Entity,
        field: Field<A, T>,
        value: T,
    ) -> Result<(), WriteError> {
        self.store.set_field::<A>(entity, field.index(), &value)
    }

    pub(crate) fn set_values(&mut self, entity: Entity, values: &[(&str, Value)]) -> Result<(), WriteError> {
        let archetype = self.store.own_record(entity)?.archetype();
        self.store.stage_values(Some(entity), archetype, values)?;
        self.commit(entity);
        Ok(())
    }

    #[inline]
    pub(crate) fn update<A: Archetype>(&mut self, entity: Entity, value: &A) -> Result<(), WriteError> {
        let archetype = self.store.require_type::<A>(entity)?;
        self.store.stage_struct(Some(entity), archetype, value)?;
        value.position().map_or(Ok(()), |point| self.set_position(entity, point))?;
        self.commit(entity);
        Ok(())
    }

    /// Writes what is staged to a live entity.
    #[inline]
    pub(crate) fn commit(&mut self, entity: Entity) {
        self.store.commit(self.store.entities().slot(entity));
    }
}
