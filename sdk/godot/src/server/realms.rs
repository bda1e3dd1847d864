//! Adding, removing and asking about realms.

use godot::global::Error;
use godot::prelude::*;
use kenning::RealmId;

use super::KenningServer;
use super::world::World;
use crate::failure::{Outcome, fail};

fn names(world: &World, realms: Vec<RealmId>) -> PackedStringArray {
    realms.into_iter().map(|realm| world.realm_name(Some(realm))).collect()
}

#[godot_api(secondary)]
impl KenningServer {
    /// Opens a realm. `keys` is the TOML that would stand under its heading in a world file.
    #[func]
    fn add_realm(&self, name: GString, keys: GString) -> Outcome {
        let (world, name) = (self.world()?, name.to_string());
        let declared = kenning_world::realm(&name, keys.to_string().as_bytes());
        let declared = declared.map_err(|mistakes| fail(Error::ERR_PARSE_ERROR, mistakes.join("\n")))?;
        Ok(world.engine().add_realm(&name, declared).map(drop)?)
    }

    /// Closes a realm and despawns its entities. Free their nodes too, or move them.
    #[func]
    fn remove_realm(&self, name: GString) -> Outcome {
        let world = self.world()?;
        let realm = world.engine().realm(&name.to_string())?;
        Ok(world.engine().remove_realm(realm)?)
    }

    /// Moves an entity and its node to a point of any realm. Sessions that follow it switch in the same tick.
    #[func(gd_self)]
    fn move_to_realm(this: Gd<Self>, entity: Variant, realm: GString, point: Variant) -> Outcome {
        let world = this.bind().world()?;
        let realm = world.realm(&realm)?;
        Self::send_to(&world, (&entity, &point), |engine, entity, point| engine.move_to_realm(entity, realm, point))
    }

    /// Makes the fog tiles between two corners opaque, or clear again. An empty `realm` is the first.
    #[func]
    fn set_walls(&self, from: Variant, to: Variant, is_opaque: bool, #[opt(default = "")] realm: GString) -> Outcome {
        let world = self.world()?;
        let (realm, from, to) = (world.realm(&realm)?, world.space.point(&from)?, world.space.point(&to)?);
        // A NaN is left for the engine to refuse.
        let [x, y] = [0, 1].map(|axis| if from[axis] > to[axis] { [to, from] } else { [from, to] }.map(|it| it[axis]));
        Ok(world.engine().set_walls(realm, [x[0], y[0]], [x[1], y[1]], is_opaque)?)
    }

    /// The names of the open realms.
    #[func]
    fn get_realms(&self) -> Outcome<PackedStringArray> {
        let world = self.world()?;
        let realms = world.engine().realms().collect();
        Ok(names(&world, realms))
    }

    /// The realms to simulate in this tick: those with a session, and the others as their `unobserved` says.
    #[func]
    fn realms_to_step(&self) -> Outcome<PackedStringArray> {
        let world = self.world()?;
        let realms = world.engine().realms_to_step().collect();
        Ok(names(&world, realms))
    }

    /// The entities of a realm, in no order.
    #[func]
    fn entities_in(&self, realm: GString) -> Outcome<PackedInt64Array> {
        let world = self.world()?;
        let realm = world.realm(&realm)?;
        Ok(world.entity_handles(world.engine().entities_in(realm)))
    }

    /// The sessions in a realm.
    #[func]
    fn sessions_in(&self, realm: GString) -> Outcome<PackedInt64Array> {
        let world = self.world()?;
        let realm = world.realm(&realm)?;
        Ok(world.session_handles(world.engine().sessions_in(realm)))
    }
}
