//! Writing and reading entities. A write that fails changes nothing.

use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Reference, Value, widen};
use smallvec::SmallVec;

use super::Server;
use crate::authority::Edit;
use crate::base::error::{BulkError, WriteError};
use crate::base::memory::Stage;
use crate::base::{Entity, NetId, RealmId};
use crate::delta::Lookups;

/// How many writes have their memory fetched together.
const BATCH: usize = 64;

impl Server {
    /// Spawns an entity in a realm. For a positionless archetype the realm is `None`.
    pub fn spawn<A: Archetype>(&mut self, realm: impl Into<Option<RealmId>>, value: &A) -> Result<Entity, WriteError> {
        self.authority.spawn(realm.into(), value)
    }

    /// [`spawn`](Self::spawn), by name. `place` is `None` for a positionless archetype, and z is ignored in a realm of
    /// two axes. Fields that are left out are zero or empty.
    pub fn spawn_values(
        &mut self,
        archetype: &str,
        place: Option<(RealmId, [f64; 3])>,
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        self.authority.spawn_values(archetype, place, values)
    }

    /// Removes an entity. Its holders see it leave, and references to it are empty from then on. Its children stay where
    /// they are, detached.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), WriteError> {
        self.authority.despawn(entity)
    }

    /// Writes one field.
    #[inline]
    pub fn set<A: Archetype, T: FieldValue>(
        &mut self,
        entity: Entity,
        field: Field<A, T>,
        value: T,
    ) -> Result<(), WriteError> {
        self.authority.set(entity, field, value)
    }

    /// Writes one field of many entities, which is faster than one at a time when they are scattered over a large world.
    /// The writes that can be made are, whatever becomes of the others.
    pub fn set_many<A: Archetype, T: FieldValue>(
        &mut self,
        field: Field<A, T>,
        writes: impl IntoIterator<Item = (Entity, T)>,
    ) -> Result<(), BulkError> {
        self.write_in_batches(writes, |server, entity, value| server.set(entity, field, value))
    }

    /// [`set_many`](Self::set_many), by name. The entities may be of any archetypes that have the field.
    pub fn set_many_values(
        &mut self,
        field: &str,
        writes: impl IntoIterator<Item = (Entity, Value)>,
    ) -> Result<(), BulkError> {
        self.write_in_batches(writes, |server, entity, value| server.set_values(entity, &[(field, value)]))
    }

    #[inline]
    fn write_in_batches<T>(
        &mut self,
        writes: impl IntoIterator<Item = (Entity, T)>,
        write: impl Fn(&mut Self, Entity, T) -> Result<(), WriteError>,
    ) -> Result<(), BulkError> {
        let (mut writes, mut errors) = (writes.into_iter(), Vec::new());
        let mut batch = SmallVec::<[(Entity, T); BATCH]>::new();
        loop {
            batch.extend(writes.by_ref().take(BATCH));
            let is_last = batch.len() < BATCH;
            for stage in [Stage::Directory, Stage::Contents] {
                batch.iter().for_each(|&(entity, _)| self.store().prefetch(entity, stage));
            }
            for (entity, value) in batch.drain(..) {
                if let Err(error) = write(self, entity, value) {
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
        self.authority.set_values(entity, values)
    }

    /// Writes an entity's position and all its fields. Only what differs is sent.
    pub fn update<A: Archetype>(&mut self, entity: Entity, value: &A) -> Result<(), WriteError> {
        self.authority.update(entity, value)
    }

    /// Writes a position, as two or three `f32` or `f64`. A mover that is not written in a tick is standing still,
    /// unless it has a [velocity](Self::set_velocity). For an [attached](Self::attach) entity, this is its offset.
    #[inline]
    pub fn set_position<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.authority.set_position(entity, widen(point))
    }

    /// Writes a position that clients show at once, with no motion on the way, however short the step.
    pub fn teleport<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.edit(entity, Edit { point: Some(widen(point)), is_teleport: true, ..Edit::default() })
    }

    /// Sets a mover going from where it is in this tick, in metres a second. It then moves in each tick with no
    /// write, and [`position`](Self::position) follows it. That ends with a velocity of zero, or with a tick in which its
    /// position is written and its velocity is not.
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
        let parents_realm = || self.store().entities().get(edit.parent??)?.realm().map(RealmId);
        edit.realm.or_else(parents_realm).map(|realm| self.check_followers(entity, realm)).transpose()?;
        self.authority.edit(entity, edit)
    }

    /// Writes many positions. It is fastest when the movers come one realm and archetype at a time. The writes that can
    /// be made are, whatever becomes of the others.
    #[inline]
    pub fn set_positions<T: Into<f64> + Copy, const N: usize, P: Into<[T; N]>>(
        &mut self,
        writes: impl IntoIterator<Item = (Entity, P)>,
    ) -> Result<(), BulkError> {
        BulkError::unless_empty(
            self.authority.set_positions(writes.into_iter().map(|(entity, point)| (entity, widen(point)))),
        )
    }

    /// Moves an entity to a point of any realm. Its descendants go too, and sessions that follow any of them switch in the same tick.
    pub fn move_to_realm<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        entity: Entity,
        realm: RealmId,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.check_followers(entity, realm)?;
        self.authority.move_to(entity, realm, widen(point))
    }

    /// Makes an entity wide, so that a Sphere or ClientRegion holds it from this far away. `None` ends that.
    pub fn set_wide_radius(&mut self, entity: Entity, radius: impl Into<Option<f64>>) -> Result<(), WriteError> {
        self.edit(entity, Edit { wide_radius: Some(radius.into()), ..Edit::default() })
    }

    /// The live entities, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.store().entities().handles()
    }

    /// Whether an entity has not been despawned.
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.store().entities().get(entity).is_some()
    }

    /// The entity that a reference names, if it is alive.
    pub fn resolve(&self, reference: Reference) -> Option<Entity> {
        Some(Entity::named_by(reference)).filter(|&entity| self.is_alive(entity))
    }

    /// The name of a live entity's archetype.
    pub fn archetype_of(&self, entity: Entity) -> Option<&str> {
        Some(&self.rules.archetype(self.store().entities().get(entity)?.archetype()).name)
    }

    /// The realm and the exact position of a live entity that has them. A child's is in the realm's coordinates too, and
    /// may be outside its bounds.
    pub fn position(&self, entity: Entity) -> Option<(RealmId, [f64; 3])> {
        let (slot, record) = self.store().entities().find(entity)?;
        Some((RealmId(record.realm()?), self.authority.position(slot)))
    }

    /// A field of a live entity, as clients decode it.
    pub fn get<A: Archetype, T: FieldValue>(&self, entity: Entity, field: Field<A, T>) -> Option<T> {
        T::from_value(self.value(entity, field.name()).filter(|_| self.archetype_of(entity) == Some(A::NAME))?)
    }

    /// [`get`](Self::get), by name.
    pub fn value(&self, entity: Entity, field: &str) -> Option<Value> {
        let fields = self.store().fields(self.store().entities().get(entity)?);
        Some(fields.value(fields.archetype.field_named(field)?))
    }

    /// The id by which clients know an entity, while any could hold it. It gets one at its first tick in a realm.
    pub fn network_id(&self, entity: Entity) -> Option<u32> {
        Some(self.clients.replicator()?.network_id(entity, self.authority.source())?.0)
    }

    /// The live entity that has a network id in a realm. The ids of positionless entities need no realm.
    pub fn entity_with_network_id(&self, realm: impl Into<Option<RealmId>>, id: u32) -> Option<Entity> {
        self.clients.replicator()?.entity_with(NetId(id), realm.into().map(|realm| realm.0), self.authority.source())
    }

    /// Refuses to take an entity that a session follows into a realm where no session can be.
    fn check_followers(&self, entity: Entity, realm: RealmId) -> Result<(), WriteError> {
        let is_arriving = self.store().record(entity)?.realm() != Some(realm.0);
        let leader = |key| self.clients.get().steering(key)?.leader(self.authority.source());
        let goes_too = |it| std::iter::successors(Some(it), |&it| self.parent(it)).any(|it| it == entity);
        let is_followed = || self.clients.get().roster().keys().any(|key| leader(key).is_some_and(goes_too));
        if self.store().realms().open(realm)?.simulation_only && is_arriving && is_followed() {
            self.store().realms().habitable(realm)?;
        }
        Ok(())
    }
}
