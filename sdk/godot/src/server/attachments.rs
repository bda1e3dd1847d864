//! Attaching entities to others. Those that have nodes are attached as their nodes are nested.

use godot::builtin::AnyDictionary;
use godot::prelude::*;

use super::KenningServer;
use crate::failure::Outcome;
use crate::values;

const REPARENT_IT: &str = "reparent the node";

#[godot_api(secondary)]
impl KenningServer {
    /// Spawns an entity that has no node, attached at an offset that the parent's facing turns.
    #[func]
    fn spawn_child(&self, archetype: GString, parent: Variant, offset: Variant, fields: AnyDictionary) -> Outcome<i64> {
        self.ask(&parent, |world, parent| {
            let (info, offset) = (world.archetype(&archetype.to_string())?, world.space.point(&offset)?);
            values::with_fields(&fields, (&info.name, &info.fields), world, |values| {
                Ok(world.entity_handle(world.engine().spawn_child_values(&info.name, parent, offset, values)?))
            })
        })
    }

    /// Attaches an entity that has no node. It goes to the parent's realm.
    #[func]
    fn attach(&self, child: Variant, parent: Variant, offset: Variant) -> Outcome {
        self.ask(&parent, |world, parent| {
            let (child, offset) = (world.plain_entity(&child, REPARENT_IT)?, world.space.point(&offset)?);
            Ok(world.engine().attach(child, parent, offset)?)
        })
    }

    /// Attaches an entity that has no node, at the offset that leaves it where it is.
    #[func]
    fn attach_in_place(&self, child: Variant, parent: Variant) -> Outcome {
        self.ask(&parent, |world, parent| {
            let child = world.plain_entity(&child, REPARENT_IT)?;
            Ok(world.engine().attach_in_place(child, parent)?)
        })
    }

    /// Leaves an entity that has no node where it is, with no parent.
    #[func]
    fn detach(&self, child: Variant) -> Outcome {
        let world = self.world()?;
        let child = world.plain_entity(&child, REPARENT_IT)?;
        Ok(world.engine().detach(child)?)
    }

    /// The entity that one is attached to, or 0.
    #[func]
    fn parent_of(&self, entity: Variant) -> Outcome<i64> {
        self.ask(&entity, |world, entity| Ok(world.engine().parent(entity).map_or(0, |it| world.entity_handle(it))))
    }

    /// The entities that are attached to one directly.
    #[func]
    fn children_of(&self, entity: Variant) -> Outcome<PackedInt64Array> {
        self.ask(&entity, |world, entity| Ok(world.entity_handles(world.engine().children(entity))))
    }

    /// An entity's offset from its parent, or null if it has none.
    #[func]
    fn get_offset(&self, entity: Variant) -> Outcome<Variant> {
        self.ask(&entity, |world, it| {
            Ok(world.engine().offset(it).map(|it| world.space.vector(it)).unwrap_or_default())
        })
    }

    /// An entity's position and facing in its realm, as a transform, or null if it has no position.
    #[func]
    fn get_pose(&self, entity: Variant) -> Outcome<Variant> {
        self.ask(&entity, |world, it| {
            Ok(world.engine().pose(it).map(|it| world.space.transform(it)).unwrap_or_default())
        })
    }
}
