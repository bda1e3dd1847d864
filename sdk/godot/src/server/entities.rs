//! Writing and reading entities.

use godot::builtin::AnyDictionary;
use godot::prelude::*;
use kenning::{Entity, Server, WriteError};

use super::world::World;
use super::{KenningServer, replica};
use crate::failure::{Outcome, missing};
use crate::values;

const MOVE_IT: &str = "move the node";

impl KenningServer {
    /// Answers a question about an entity.
    pub(super) fn ask<T>(&self, entity: &Variant, ask: impl FnOnce(&World, Entity) -> Outcome<T>) -> Outcome<T> {
        let world = self.world()?;
        ask(&world, world.entity(entity)?)
    }

    /// Sends an entity to a point, and its node too.
    pub(super) fn send_to(
        world: &World,
        (entity, point): (&Variant, &Variant),
        send: impl FnOnce(&mut Server, Entity, [f64; 3]) -> Result<(), WriteError>,
    ) -> Outcome {
        let (entity, point) = (world.entity(entity)?, world.space.point(point)?);
        send(&mut world.engine(), entity, point)?;
        replica::follow(world, entity, point);
        Ok(())
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Spawns an entity that has no node, and gives its handle. `point` is null if its archetype has no position.
    /// Fields that are left out are zero or empty. An empty `realm` is the first.
    #[func]
    fn spawn(
        &self,
        archetype: GString,
        point: Variant,
        fields: AnyDictionary,
        #[opt(default = "")] realm: GString,
    ) -> Outcome<i64> {
        let world = self.world()?;
        let info = world.archetype(&archetype.to_string())?;
        let place = if point.is_nil() { None } else { Some((world.realm(&realm)?, world.space.point(&point)?)) };
        values::with_fields(&fields, (&info.name, &info.fields), &*world, |values| {
            Ok(world.entity_handle(world.engine().spawn_values(&info.name, place, values)?))
        })
    }

    /// Removes an entity that has no node.
    #[func]
    fn despawn(&self, entity: Variant) -> Outcome {
        let world = self.world()?;
        let entity = world.plain_entity(&entity, "free the node")?;
        Ok(world.engine().despawn(entity)?)
    }

    /// Writes some fields, by name. For a node, set those that it has as properties on the node itself.
    #[func]
    fn set_values(&self, entity: Variant, fields: AnyDictionary) -> Outcome {
        self.ask(&entity, |world, entity| {
            let info = world.archetype_of(entity)?;
            values::with_fields(&fields, (&info.name, &info.fields), world, |values| {
                replica::require_unbound(world, entity, values)?;
                Ok(world.engine().set_values(entity, values)?)
            })
        })
    }

    /// A field, as clients decode it. A node's property is read only in a tick.
    #[func]
    fn get_value(&self, entity: Variant, field: GString) -> Outcome<Variant> {
        self.ask(&entity, |world, entity| {
            let field = values::find(&world.archetype_of(entity)?.fields, &field.to_string())?;
            let value = world.engine().value(entity, &field.name);
            Ok(value.map(|value| values::to_variant(&value, &field.field_type, world)).unwrap_or_default())
        })
    }

    /// Moves an entity that has no node. For an attached one, this is its offset.
    #[func]
    fn set_position(&self, entity: Variant, point: Variant) -> Outcome {
        let world = self.world()?;
        let (entity, point) = (world.plain_entity(&entity, MOVE_IT)?, world.space.point(&point)?);
        Ok(world.engine().set_position(entity, point)?)
    }

    /// Sets an entity that has no node going. It then moves in each tick by itself.
    #[func]
    fn set_velocity(&self, entity: Variant, velocity: Variant) -> Outcome {
        let world = self.world()?;
        let (entity, velocity) = (world.plain_entity(&entity, MOVE_IT)?, world.space.point(&velocity)?);
        Ok(world.engine().set_velocity(entity, velocity)?)
    }

    /// Moves an entity and its node, and clients show no motion on the way. For an attached one, this is its offset.
    #[func(gd_self)]
    fn teleport(this: Gd<Self>, entity: Variant, point: Variant) -> Outcome {
        let world = this.bind().world()?;
        Self::send_to(&world, (&entity, &point), |engine, entity, point| engine.teleport(entity, point))
    }

    /// Where in its realm an entity is, or null if it has no position.
    #[func]
    fn get_position(&self, entity: Variant) -> Outcome<Variant> {
        self.ask(&entity, |world, entity| {
            Ok(world.engine().position(entity).map(|(_, point)| world.space.vector(point)).unwrap_or_default())
        })
    }

    /// Has a sphere or a camera hold an entity from this far away. 0 ends that.
    #[func]
    fn set_wide_radius(&self, entity: Variant, radius: f64) -> Outcome {
        self.ask(&entity, |world, entity| {
            Ok(world.engine().set_wide_radius(entity, (radius != 0.0).then(|| world.space.metres(radius)))?)
        })
    }

    /// Whether a handle or a node names an entity. It prints no error.
    #[func]
    fn is_alive(&self, entity: Variant) -> bool {
        self.world().is_ok_and(|world| match entity.try_to::<Gd<Node>>() {
            Ok(node) => replica::is_replicated(&world, &node),
            Err(_) => world.entity(&entity).is_ok(),
        })
    }

    /// The handle of a replicated node.
    #[func]
    fn entity_of(&self, node: Option<Gd<Node>>) -> Outcome<i64> {
        let node = node.ok_or_else(|| missing("the node is null"))?;
        self.ask(&node.to_variant(), |world, entity| Ok(world.entity_handle(entity)))
    }

    /// The node of an entity. It is null for one that has none, and for the handle 0.
    #[func]
    fn node_of(&self, entity: i64) -> Outcome<Option<Gd<Node>>> {
        let world = self.world()?;
        Ok(world.optional_entity(&entity.to_variant())?.and_then(|entity| world.replicas.node(entity)))
    }

    /// The name of an entity's archetype.
    #[func]
    fn archetype_of(&self, entity: Variant) -> Outcome<GString> {
        self.ask(&entity, |world, entity| Ok(values::text(&world.archetype_of(entity)?.name)))
    }

    /// The handle of every entity, in no order.
    #[func]
    fn get_entities(&self) -> Outcome<PackedInt64Array> {
        let world = self.world()?;
        Ok(world.entity_handles(world.engine().entities()))
    }
}
