//! The world as a session drew it.

use godot::prelude::*;
use kenning::Hit;

use super::KenningServer;
use super::world::World;
use crate::failure::Outcome;
use crate::values::{self, dictionary};

fn describe(world: &World, hits: &[Hit]) -> Array<VarDictionary> {
    let describe = |hit: &Hit| {
        dictionary([
            ("entity", world.entity_handle(hit.entity).to_variant()),
            ("node", world.replicas.node(hit.entity).to_variant()),
            ("position", world.space.vector(hit.position)),
            ("distance", (hit.distance * world.space.units_per_metre()).to_variant()),
        ])
    };
    hits.iter().map(describe).collect()
}

#[godot_api(secondary)]
impl KenningServer {
    /// Where an entity was at an input's or a command's `drawn_tick`. It is null if the entity was not in the session's
    /// realm, or its archetype lacks `rewind`.
    #[func]
    fn rewind_position(&self, session: i64, tick: f64, entity: Variant) -> Outcome<Variant> {
        self.about(session, |world, session| {
            let entity = world.entity(&entity)?;
            let point = world.engine().rewind(session, tick).position(entity);
            Ok(point.map(|point| world.space.vector(point)).unwrap_or_default())
        })
    }

    /// What a smooth field was then, or null.
    #[func]
    fn rewind_value(&self, session: i64, tick: f64, entity: Variant, field: GString) -> Outcome<Variant> {
        self.about(session, |world, session| {
            let entity = world.entity(&entity)?;
            let field = values::find(&world.archetype_of(entity)?.fields, &field.to_string())?;
            let value = world.engine().rewind(session, tick).value(entity, &field.name);
            Ok(value.map(|value| values::to_variant(&value, &field.field_type, world)).unwrap_or_default())
        })
    }

    /// Those that were within `radius` of a point, nearest first, but for the session's own. Each has an `entity`, its
    /// `node`, its `position` and its `distance`.
    #[func]
    fn rewind_near(&self, session: i64, tick: f64, point: Variant, radius: f64) -> Outcome<Array<VarDictionary>> {
        self.about(session, |world, session| {
            let (point, radius) = (world.space.point(&point)?, world.space.metres(radius));
            Ok(describe(world, &world.engine().rewind(session, tick).near(point, radius)))
        })
    }

    /// Those that a ray met within `length`, taking each for a ball of `radius`. They are as for [method rewind_near].
    #[func]
    fn rewind_along_ray(
        &self,
        session: i64,
        tick: f64,
        origin: Variant,
        direction: Variant,
        length: f64,
        radius: f64,
    ) -> Outcome<Array<VarDictionary>> {
        self.about(session, |world, session| {
            let (origin, direction) = (world.space.point(&origin)?, world.space.point(&direction)?);
            let [length, radius] = [length, radius].map(|it| world.space.metres(it));
            Ok(describe(world, &world.engine().rewind(session, tick).along_ray(origin, direction, length, radius)))
        })
    }
}
