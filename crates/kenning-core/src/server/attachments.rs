//! Attaching entities to others.

use kenning_wire::pose::Pose;
use kenning_wire::typed::Archetype;
use kenning_wire::value::{Value, widen};

use super::Server;
use crate::authority::Edit;
use crate::base::Entity;
use crate::base::error::WriteError;
use crate::delta::Lookups;

impl Server {
    /// Attaches an entity to a parent, at an offset that the parent's facing turns. It goes to the parent's realm.
    ///
    /// From then on, each position and velocity that is written for it is relative to the parent. Its own facing is too.
    pub fn attach<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        child: Entity,
        parent: Entity,
        offset: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        self.edit(child, Edit { parent: Some(Some(parent)), point: Some(widen(offset)), ..Edit::default() })
    }

    /// [`attach`](Self::attach), at the offset that leaves it where it is. The two must be in one realm.
    pub fn attach_in_place(&mut self, child: Entity, parent: Entity) -> Result<(), WriteError> {
        self.edit(child, Edit { parent: Some(Some(parent)), ..Edit::default() })
    }

    /// Leaves an entity where it is, with no parent. If that is outside the realm, it goes to the nearest point inside.
    pub fn detach(&mut self, child: Entity) -> Result<(), WriteError> {
        if self.store().record(child)?.is_child() {
            self.edit(child, Edit { parent: Some(None), ..Edit::default() })
        } else {
            Ok(())
        }
    }

    /// Spawns an entity that is [attached](Self::attach) to a parent. Its position is its offset.
    pub fn spawn_child<A: Archetype>(&mut self, parent: Entity, value: &A) -> Result<Entity, WriteError> {
        self.authority.spawn_child(parent, value)
    }

    /// [`spawn_child`](Self::spawn_child), by name.
    pub fn spawn_child_values(
        &mut self,
        archetype: &str,
        parent: Entity,
        offset: [f64; 3],
        values: &[(&str, Value)],
    ) -> Result<Entity, WriteError> {
        self.authority.spawn_child_values(archetype, (parent, offset), values)
    }

    /// The entity that a live one is attached to.
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        Some(self.authority.parent_of(self.authority.slot(entity)?)?.0)
    }

    /// The entities that are attached to one directly, in no order.
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let children = self.authority.slot(entity).map_or(&[][..], |slot| self.store().attachments().children(slot));
        children.iter().map(|&child| self.store().entities().handle(child))
    }

    /// The exact offset of a live entity from its parent.
    pub fn offset(&self, entity: Entity) -> Option<[f64; 3]> {
        self.authority.offset(self.authority.slot(entity)?)
    }

    /// The [`position`](Self::position) of a live entity, and its facing as its ancestors turn it.
    pub fn pose(&self, entity: Entity) -> Option<Pose> {
        let (slot, record) = self.store().entities().find(entity)?;
        record.realm().map(|_| self.authority.pose(slot))
    }
}
