//! The writes that change an entity's parent or its realm. Its descendants go with it.

use kenning_wire::pose::Pose;

use super::{Authority, Edit};
use crate::base::error::{PositionError, WriteError};
use crate::base::{Entity, RealmId, RealmKey, Slot};
use crate::delta::Lookups;

/// Where a write puts an entity, once it has been checked.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub realm: RealmKey,
    pub parent: Option<Slot>,
    /// With a parent, its offset.
    pub point: [f64; 3],
}

impl Authority {
    pub(crate) fn pose(&self, slot: Slot) -> Pose {
        self.movers.pose(slot, &self.store)
    }

    /// With the offset from it.
    #[inline]
    pub(crate) fn parent_of(&self, slot: Slot) -> Option<(Entity, [f64; 3])> {
        let (parent, _) = self.store.entities()[slot].is_child().then(|| self.store.attachments().parent(slot))??;
        Some((self.store.entities().handle(parent), self.offset(slot)?))
    }

    /// Spawns an entity with the fields that are staged.
    pub(super) fn spawn_staged_child(
        &mut self,
        archetype: u16,
        parent: Entity,
        offset: Option<[f64; 3]>,
    ) -> Result<Entity, WriteError> {
        let (store, realm) = (&self.store, self.store.record(parent)?.realm());
        let parent = store.entities().slot(parent);
        store.check_parent((None, archetype), parent)?;
        let (realm, point) = self.place_of(None, archetype, realm.map(RealmId), offset)?.expect("a parent has a realm");
        let rules = store.check_room(realm)?;
        rules.check_offset(point).map_err(|cause| store.position_error(None, archetype, cause))?;
        let entity = self.store.spawn(None, archetype, Some((realm, rules.metric.min)))?;
        self.go_to(
            self.store.entities().slot(entity),
            Destination { realm: realm.0, parent: Some(parent), point },
            true,
        )?;
        Ok(entity)
    }

    /// Checks an edit's realm, parent and point. It gives `None` if it only detaches a positionless entity.
    pub(super) fn destination(&self, entity: Entity, edit: Edit<'_>) -> Result<Option<Destination>, WriteError> {
        let (store, slot) = (&self.store, self.store.entities().slot(entity));
        let (archetype, old_parent) = (store.entities()[slot].archetype(), store.attachments().parent(slot));
        let refusal = |cause| store.position_error(Some(entity), archetype, cause);
        let Some(from) = store.entities()[slot].realm() else {
            let is_idle = (edit.realm, edit.point, edit.parent) == (None, None, Some(None));
            return if is_idle { Ok(None) } else { Err(refusal(PositionError::Positionless)) };
        };
        let parent = match edit.parent {
            Some(Some(parent)) => Some(store.record(parent).map(|_| store.entities().slot(parent))?),
            Some(None) => None,
            None => old_parent.map(|(parent, _)| parent),
        };
        let kept = old_parent.filter(|&(old, _)| Some(old) == parent).map(|(_, offset)| offset);
        if let Some(parent) = parent.filter(|_| kept.is_none()) {
            store.check_parent((Some(slot), archetype), parent)?;
        }
        let parents_realm = parent.and_then(|parent| store.entities()[parent].realm());
        let realm = edit.realm.map(|realm| realm.0).or(parents_realm).unwrap_or(from);
        let rules = store.check_room(RealmId(realm))?;
        if parents_realm.is_some_and(|theirs| theirs != realm) {
            return Err(refusal(PositionError::Attached));
        }
        let staying = || match parent {
            Some(parent) => kept.unwrap_or_else(|| self.pose(parent).offset_of(self.position(slot))),
            None => rules.metric.clamp(self.position(slot)),
        };
        let point = edit.point.or_else(|| (realm == from && edit.parent.is_some()).then(staying));
        let point = point.ok_or_else(|| refusal(PositionError::Missing))?;
        (if parent.is_some() { rules.check_offset(point) } else { rules.check(point) }).map_err(refusal)?;
        if realm != from {
            self.check_descendants(slot, realm)?;
        }
        Ok(Some(Destination { realm, parent, point }))
    }

    /// Whether they can follow an entity into another realm.
    fn check_descendants(&self, slot: Slot, realm: RealmKey) -> Result<(), WriteError> {
        let (store, limit) = (&self.store, self.store.rules().limits.wide_entities as usize);
        let mut wide = store.realms().wide(realm).len() + usize::from(store.wide_radius(slot).is_some());
        for child in store.attachments().descendants(slot) {
            let (entity, archetype) = (store.entities().handle(child), store.entities()[child].archetype());
            let checked = self.offset(child).map_or(Ok(()), |offset| store.realms()[realm].check_offset(offset));
            checked.map_err(|cause| store.position_error(Some(entity), archetype, cause))?;
            wide += usize::from(store.wide_radius(child).is_some());
            if store.wide_radius(child).is_some() && wide > limit {
                return Err(WriteError::Full { what: "wide entities in a realm", limit });
            }
        }
        Ok(())
    }

    pub(super) fn go_to(&mut self, slot: Slot, to: Destination, is_teleport: bool) -> Result<(), WriteError> {
        let (entity, is_leaving) =
            (self.store.entities().handle(slot), self.store.entities()[slot].realm() != Some(to.realm));
        if to.parent != self.store.attachments().parent(slot).map(|(parent, _)| parent) {
            let is_far = is_leaving || self.is_far(slot, to);
            self.movers.release(slot, &mut self.store);
            self.store.set_parent(slot, to.parent, is_teleport || is_far);
        } else if is_teleport {
            self.begin_teleport(entity);
        }
        if is_leaving {
            self.change_realm(slot, to.realm, to.point);
        }
        if self.store.entities()[slot].is_copy() {
            self.movers.stand_copy(slot, to.point, &mut self.store);
            return Ok(());
        }
        self.set_position(entity, to.point)
    }

    /// Whether a change of parent takes an entity further than a cell's side, which makes it a teleport.
    fn is_far(&self, slot: Slot, to: Destination) -> bool {
        let (metric, from) = (&self.store.realms()[to.realm].metric, self.position(slot));
        let point = metric.confine(to.parent.map_or(to.point, |parent| self.pose(parent).place(to.point)));
        (0..3).map(|axis| (point[axis] - from[axis]).powi(2)).sum::<f64>() > metric.cell_side.powi(2)
    }

    /// For a move that has been checked.
    pub(super) fn change_realm(&mut self, slot: Slot, realm: RealmKey, point: [f64; 3]) {
        self.movers.release(slot, &mut self.store);
        self.store.move_to_realm(slot, realm, point);
        for child in self.store.attachments().descendants(slot) {
            let (metric, offset) = (&self.store.realms()[realm].metric, self.offset(child).expect("it is a child"));
            let (offset, point) = (metric.confine(offset), metric.point_for(offset));
            // It may be coasting on its parent, and goes on doing so.
            self.movers.give_up_row(child, &mut self.store);
            self.store.move_to_realm(child, realm, point);
            self.store.set_offset(child, offset);
            self.store.entities()[child].is_copy().then(|| self.movers.stand_copy(child, offset, &mut self.store));
        }
    }

    /// Leaves them where they are.
    pub(super) fn detach_children(&mut self, slot: Slot) {
        while let Some(&child) = self.store.attachments().children(slot).last() {
            let realm = self.store.entities()[child].realm().expect("a child has a realm");
            let point = self.store.realms()[realm].metric.clamp(self.position(child));
            self.go_to(child, Destination { realm, parent: None, point }, false).expect("it is within its realm");
        }
    }
}
