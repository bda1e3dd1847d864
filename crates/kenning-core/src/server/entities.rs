//! Writing and reading entities. A write that fails changes nothing.

use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Reference, Value, widen};
use smallvec::SmallVec;

use super::Server;
use crate::error::{BulkError, PositionError, WriteError};
use crate::handles::{Entity, RealmId};

/// How many writes have their memory fetched together.
const BATCH: usize = 64;

/// Several writes to one entity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edit<'a> {
    /// With `point`, as for [`Server::move_to_realm`].
    pub realm: Option<RealmId>,
    /// As for [`Server::set_position`].
    pub point: Option<[f64; 3]>,
    /// Whether the step to `point` is a [teleport](Server::teleport).
    pub is_teleport: bool,
    /// As for [`Server::set_velocity`].
    pub velocity: Option<[f64; 3]>,
    /// As for [`Server::set_values`].
    pub values: &'a [(&'a str, Value)],
    /// As for [`Server::set_wide_radius`].
    pub wide_radius: Option<Option<f64>>,
}

impl Server {
    /// Spawns an entity in a realm. For a positionless archetype the realm is `None`.
    pub fn spawn<A: Archetype>(&mut self, realm: impl Into<Option<RealmId>>, value: &A) -> Result<Entity, WriteError> {
        let archetype = self.world.archetype_of::<A>()?;
        self.world.stage_struct(None, archetype, value)?;
        self.world.spawn(archetype, self.place_of(None, archetype, realm.into(), value.position())?)
    }

    /// [`spawn`](Self::spawn), by name. `place` is `None` for a positionless archetype, and z is ignored in a realm of
    /// two axes. Fields that are left out are zero or empty.
    pub fn spawn_values(
        &mut self,
        archetype: &str,
        place: Option<(RealmId, [f64; 3])>,
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        let archetype = self.world.archetype_named(archetype)?;
        self.world.stage_values(None, archetype, values)?;
        self.world.spawn(archetype, place)
    }

    /// Removes an entity. Its holders see it leave, and references to it are empty from then on.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), WriteError> {
        self.world.record(entity)?;
        self.world.despawn(self.world.entities.slot(entity));
        Ok(())
    }

    /// Writes one field.
    #[inline]
    pub fn set<A: Archetype, T: FieldValue>(
        &mut self,
        entity: Entity,
        field: Field<A, T>,
        value: T,
    ) -> Result<(), WriteError> {
        self.world.require_type::<A>(entity)?;
        self.world.set_field(entity, field.index(), |field_type, out| value.encode(field_type, out))
    }

    /// Writes one field of many entities, which is faster than one at a time when they are scattered over a large world.
    /// The writes that can be made are, whatever becomes of the others.
    pub fn set_many<A: Archetype, T: FieldValue>(
        &mut self,
        field: Field<A, T>,
        writes: impl IntoIterator<Item = (Entity, T)>,
    ) -> Result<(), BulkError> {
        let (mut writes, mut errors) = (writes.into_iter(), Vec::new());
        let mut batch = SmallVec::<[(Entity, T); BATCH]>::new();
        loop {
            batch.extend(writes.by_ref().take(BATCH));
            let is_last = batch.len() < BATCH;
            self.world.prefetch(batch.iter().map(|&(entity, _)| entity));
            for (entity, value) in batch.drain(..) {
                if let Err(error) = self.set(entity, field, value) {
                    errors.push(error);
                }
            }
            if is_last {
                break;
            }
        }
        BulkError::unless_empty(errors)
    }

    /// Writes some fields by name.
    pub fn set_values(&mut self, entity: Entity, values: &[(&str, Value)]) -> Result<(), WriteError> {
        self.world.stage_values(Some(entity), self.world.record(entity)?.archetype, values)?;
        self.world.commit(self.world.entities.slot(entity));
        Ok(())
    }

    /// Writes an entity's position and all its fields. Only what differs is sent.
    pub fn update<A: Archetype>(&mut self, entity: Entity, value: &A) -> Result<(), WriteError> {
        let archetype = self.world.require_type::<A>(entity)?;
        self.world.stage_struct(Some(entity), archetype, value)?;
        value.position().map_or(Ok(()), |point| self.world.set_position(entity, point))?;
        self.world.commit(self.world.entities.slot(entity));
        Ok(())
    }

    /// Writes a position, as two or three `f32` or `f64`. A mover that is not written in a tick is standing still.
    #[inline]
    pub fn set_position<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.world.set_position(entity, widen(point))
    }

    /// Writes a position that clients show at once, with no motion on the way, however short the step.
    pub fn teleport<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.edit(entity, Edit { point: Some(widen(point)), is_teleport: true, ..Edit::default() })
    }

    /// Says how fast a mover is going in this tick, in metres a second, so that clients draw it moving from its spawn
    /// or its teleport on. Later ticks go by its positions, so it stops unless they are written.
    pub fn set_velocity<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        velocity: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.edit(entity, Edit { velocity: Some(widen(velocity)), ..Edit::default() })
    }

    /// Makes all these writes, or none.
    #[doc(hidden)]
    pub fn edit(&mut self, entity: Entity, edit: Edit<'_>) -> Result<(), WriteError> {
        let (record, slot) = (*self.world.record(entity)?, self.world.entities.slot(entity));
        let realm = edit.realm.or(record.realm.map(RealmId));
        let is_moved = edit.point.is_some() || edit.realm.is_some();
        let place = if is_moved { self.place_of(Some(entity), record.archetype, realm, edit.point)? } else { None };
        if let Some((realm, point)) = place {
            self.check_followers(entity, realm)?;
            self.world.check_arrival(Some(entity), record.archetype, realm, point)?;
        }
        let kept_radius = record.realm.and_then(|realm| self.world.realms[realm].wide.get(&slot).copied());
        let radius = edit.wide_radius.unwrap_or(kept_radius);
        if edit.wide_radius.is_some() || radius.is_some() {
            self.world.check_wide_radius(entity, realm, radius)?;
        }
        edit.velocity.map(|velocity| self.world.check_velocity(entity, velocity)).transpose()?;
        self.world.stage_values(Some(entity), record.archetype, edit.values)?;

        self.world.commit(slot);
        if edit.wide_radius == Some(None) {
            self.world.set_wide_radius(entity, None)?;
        }
        if let Some((realm, point)) = place {
            self.world.prepare_step(entity, edit.is_teleport);
            self.world.move_to_realm(entity, realm, point)?;
        }
        edit.wide_radius.flatten().map(|radius| self.world.set_wide_radius(entity, Some(radius))).transpose()?;
        edit.velocity.into_iter().for_each(|velocity| self.world.set_velocity(entity, velocity));
        Ok(())
    }

    /// Writes many positions. It is fastest when the movers come in the same order on every tick. The writes that can
    /// be made are, whatever becomes of the others.
    #[inline]
    pub fn set_positions<T: Into<f64> + Copy, const N: usize, P: Into<[T; N]>>(
        &mut self,
        writes: impl IntoIterator<Item = (Entity, P)>,
    ) -> Result<(), BulkError> {
        BulkError::unless_empty(
            self.world.set_positions(writes.into_iter().map(|(entity, point)| (entity, widen(point)))),
        )
    }

    /// Moves an entity to a point of any realm. Sessions that follow it switch in the same tick.
    pub fn move_to_realm<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        realm: RealmId,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.check_followers(entity, realm)?;
        self.world.move_to_realm(entity, realm, widen(point))
    }

    /// Makes an entity wide, so that a Sphere or ClientRegion holds it from this far away. `None` ends that.
    pub fn set_wide_radius(&mut self, entity: Entity, radius: impl Into<Option<f64>>) -> Result<(), WriteError> {
        self.world.set_wide_radius(entity, radius.into())
    }

    /// The live entities, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.world.entities.handles()
    }

    /// Whether an entity has not been despawned.
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.world.entities.get(entity).is_some()
    }

    /// The entity that a reference names, if it is alive.
    pub fn resolve(&self, reference: Reference) -> Option<Entity> {
        Some(Entity::named_by(reference)).filter(|&entity| self.is_alive(entity))
    }

    /// The name of a live entity's archetype.
    pub fn archetype_of(&self, entity: Entity) -> Option<&str> {
        Some(&self.rules.archetype(self.world.entities.get(entity)?.archetype).name)
    }

    /// The realm and the exact position of a live entity that has them.
    pub fn position(&self, entity: Entity) -> Option<(RealmId, [f64; 3])> {
        let record = self.world.entities.get(entity)?;
        Some((RealmId(record.realm?), self.world.position_of(entity)))
    }

    /// A field of a live entity, as clients decode it.
    pub fn get<A: Archetype, T: FieldValue>(&self, entity: Entity, field: Field<A, T>) -> Option<T> {
        T::from_value(self.value(entity, field.name()).filter(|_| self.archetype_of(entity) == Some(A::NAME))?)
    }

    /// [`get`](Self::get), by name.
    pub fn value(&self, entity: Entity, field: &str) -> Option<Value> {
        let record = self.world.entities.get(entity)?;
        let archetype = self.rules.archetype(record.archetype);
        Some(self.world.stores[usize::from(record.archetype)].value(
            record.field_row,
            archetype.field_named(field)?,
            &archetype.fields,
        ))
    }

    /// The id by which clients know an entity, while any could hold it.
    pub fn network_id(&self, entity: Entity) -> Option<u32> {
        let record = self.world.entities.get(entity)?;
        self.world.replicas_of(record).map(|_| record.id)
    }

    /// The live entity that has a network id in a realm. The ids of positionless entities need no realm.
    pub fn entity_with_network_id(&self, realm: impl Into<Option<RealmId>>, id: u32) -> Option<Entity> {
        let realm = realm.into().map(|realm| realm.0);
        let home = self.world.home(id, realm.and_then(|realm| self.world.realms.space(realm)));
        let entity = self.world.entities.handle(home.ids().contains(&id).then(|| home.get(id).slot)?);
        let record = self.world.entities.get(entity)?;
        (record.id == id && (record.realm.is_none() || record.realm == realm)).then_some(entity)
    }

    pub(super) fn place_of(
        &self,
        entity: Option<Entity>,
        archetype: u16,
        realm: Option<RealmId>,
        point: Option<[f64; 3]>,
    ) -> Result<Option<(RealmId, [f64; 3])>, WriteError> {
        match (realm.is_some() || point.is_some(), realm.zip(point), self.rules.archetype(archetype).is_positioned()) {
            (true, _, false) => Err(self.world.position_error(entity, archetype, PositionError::Positionless)),
            (_, None, true) => Err(self.world.position_error(entity, archetype, PositionError::Missing)),
            (_, place, _) => Ok(place),
        }
    }

    /// Refuses to take an entity that a session follows into a realm where no session can be.
    fn check_followers(&self, entity: Entity, realm: RealmId) -> Result<(), WriteError> {
        let is_arriving = self.world.record(entity)?.realm != Some(realm.0);
        let is_followed = || self.sessions.values().any(|it| it.steering.leader(&self.world) == Some(entity));
        if self.world.realms.open(realm)?.simulation_only && is_arriving && is_followed() {
            self.world.realms.habitable(realm)?;
        }
        Ok(())
    }
}
