//! The writes that touch both the store and the movers. One that fails changes nothing.

use kenning_wire::declare::PositionKind;
use kenning_wire::value::Value;

use super::Authority;
use super::attachments::Destination;
use crate::base::error::{PositionError, RealmError, WriteError};
use crate::base::{Entity, RealmId, Slot};
use crate::schema::Realm;

/// Several writes to one entity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edit<'a> {
    /// With `point`, as for [`Server::move_to_realm`](crate::Server::move_to_realm).
    pub realm: Option<RealmId>,
    /// As for [`Server::set_position`](crate::Server::set_position).
    pub point: Option<[f64; 3]>,
    /// As for [`Server::attach`](crate::Server::attach), with `point` as the offset, or for
    /// [`Server::detach`](crate::Server::detach). With no `point` the entity stays where it is.
    pub parent: Option<Option<Entity>>,
    /// Whether the step to `point` is a [teleport](crate::Server::teleport).
    pub is_teleport: bool,
    /// As for [`Server::set_velocity`](crate::Server::set_velocity).
    pub velocity: Option<[f64; 3]>,
    /// As for [`Server::set_values`](crate::Server::set_values).
    pub values: &'a [(&'a str, Value)],
    /// As for [`Server::set_wide_radius`](crate::Server::set_wide_radius).
    pub wide_radius: Option<Option<f64>>,
}

impl Authority {
    pub(crate) fn despawn(&mut self, entity: Entity) -> Result<(), WriteError> {
        self.store.own_record(entity)?;
        self.destroy(self.store.entities().slot(entity));
        Ok(())
    }

    pub(super) fn destroy(&mut self, slot: Slot) {
        if !self.store.attachments().is_empty() {
            self.detach_children(slot);
        }
        self.movers.release(slot, &mut self.store);
        self.store.despawn(slot);
    }

    #[inline]
    pub(crate) fn set_position(&mut self, entity: Entity, point: [f64; 3]) -> Result<(), WriteError> {
        self.movers.set_position(entity, point, self.tick, &mut self.store).map(drop)
    }

    #[inline]
    pub(crate) fn set_positions(&mut self, writes: impl Iterator<Item = (Entity, [f64; 3])>) -> Vec<WriteError> {
        self.movers.set_positions(writes, self.tick, &mut self.store)
    }

    /// Moves an entity to a point of any realm, its own included.
    #[inline]
    pub(crate) fn move_to(&mut self, entity: Entity, realm: RealmId, point: [f64; 3]) -> Result<(), WriteError> {
        let record = *self.store.own_record(entity)?;
        if record.realm().is_none_or(|from| from == realm.0) {
            return self.set_position(entity, point);
        }
        self.check_edit(entity, Edit { realm: Some(realm), point: Some(point), ..Edit::default() })?;
        self.change_realm(self.store.entities().slot(entity), realm.0, point);
        Ok(())
    }

    /// Makes whatever steps a live entity takes until the tick a teleport, however short.
    pub(super) fn begin_teleport(&mut self, entity: Entity) {
        let slot = self.store.entities().slot(entity);
        self.movers.release(slot, &mut self.store);
        self.store.mark_placed(slot);
    }

    pub(crate) fn edit(&mut self, entity: Entity, edit: Edit<'_>) -> Result<(), WriteError> {
        let destination = self.check_edit(entity, edit)?;
        let slot = self.store.entities().slot(entity);
        self.store.stage_values(Some(entity), self.store.entities()[slot].archetype(), edit.values)?;
        self.store.commit(slot);
        if edit.wide_radius == Some(None) {
            self.store.set_wide_radius(slot, None);
        }
        if let Some(destination) = destination {
            self.go_to(slot, destination, edit.is_teleport)?;
        }
        edit.wide_radius.flatten().into_iter().for_each(|radius| self.store.set_wide_radius(slot, Some(radius)));
        edit.velocity.into_iter().for_each(|velocity| self.movers.set_velocity(entity, velocity));
        Ok(())
    }

    /// Checks all but its values, and gives where it moves the entity.
    fn check_edit(&self, entity: Entity, edit: Edit<'_>) -> Result<Option<Destination>, WriteError> {
        let (store, record) = (&self.store, self.store.own_record(entity)?);
        let is_moved = edit.point.is_some() || edit.realm.is_some() || edit.parent.is_some();
        let place = if is_moved { self.destination(entity, edit)? } else { None };
        let (archetype, realm) = (record.archetype(), place.map(|it| it.realm).or(record.realm()).map(RealmId));
        let radius = edit.wide_radius.unwrap_or(store.wide_radius(store.entities().slot(entity)));
        if edit.wide_radius.is_some() || radius.is_some() {
            store.check_wide_radius(entity, realm, radius)?;
        }
        let cause = match (edit.velocity, store.rules().archetype(archetype).position) {
            (None, _) => return Ok(place),
            (Some(velocity), PositionKind::Moving) if velocity.iter().all(|it| it.is_finite()) => return Ok(place),
            (_, PositionKind::Moving) => PositionError::NotFinite,
            (_, PositionKind::Static) => PositionError::Static,
            _ => PositionError::Positionless,
        };
        Err(store.position_error(Some(entity), archetype, cause))
    }

    /// Joins a realm and a point, which an archetype takes both of or neither.
    pub(crate) fn place_of(
        &self,
        entity: Option<Entity>,
        archetype: u16,
        realm: Option<RealmId>,
        point: Option<[f64; 3]>,
    ) -> Result<Option<(RealmId, [f64; 3])>, WriteError> {
        let is_positioned = self.store.rules().archetype(archetype).is_positioned();
        match (realm.is_some() || point.is_some(), realm.zip(point), is_positioned) {
            (true, _, false) => Err(self.store.position_error(entity, archetype, PositionError::Positionless)),
            (_, None, true) => Err(self.store.position_error(entity, archetype, PositionError::Missing)),
            (_, place, _) => Ok(place),
        }
    }

    pub(crate) fn add_realm(&mut self, name: &str, realm: Realm) -> Result<RealmId, RealmError> {
        self.store.add_realm(name, realm, self.tick)
    }

    pub(crate) fn set_walls(
        &mut self,
        realm: RealmId,
        corners: [[f64; 2]; 2],
        is_opaque: bool,
    ) -> Result<(), RealmError> {
        self.fog.set_walls(realm, corners, is_opaque, &self.store)
    }

    /// For an open realm.
    pub(crate) fn remove_realm(&mut self, realm: RealmId) {
        self.movers.unwatch(realm.0, &mut self.store);
        let is_copy = |slot: &Slot| self.store.entities()[*slot].is_copy();
        let copies: Vec<_> = self.store.realms().residents(realm.0).iter().copied().filter(is_copy).collect();
        copies.into_iter().for_each(|slot| self.movers.halt(slot, &mut self.store));
        self.fog.forget_realm(realm.0, &self.store);
        self.store.remove_realm(realm.0);
    }
}
