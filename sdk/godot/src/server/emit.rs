//! Emitting events, by each route.

use godot::builtin::AnyDictionary;
use godot::prelude::*;
use kenning::{EmitError, Route};

use super::KenningServer;
use super::world::World;
use crate::failure::{Outcome, narrow};
use crate::values;

impl KenningServer {
    fn emit(&self, event: GString, fields: AnyDictionary, route: impl FnOnce(&World) -> Outcome<Route>) -> Outcome {
        let (world, name) = (self.world()?, event.to_string());
        let (route, declared) = (route(&world)?, world.catalog.events.iter().find(|event| event.name == name));
        let declared = declared.ok_or_else(|| EmitError::UnknownEvent(name.clone()))?;
        let emit = |values: &[(&str, _)]| Ok(world.engine().emit_values(route, &name, values)?);
        values::with_fields(&fields, (&name, &declared.fields), &*world, emit)
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Sends an event to every session. Fields that are left out are zero or empty.
    #[func]
    fn emit_to_everyone(&self, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |_| Ok(Route::Everyone))
    }

    /// Sends an event to one session.
    #[func]
    fn emit_to_session(&self, session: i64, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |world| world.session(session).map(Route::Session))
    }

    /// Sends an event to the sessions that are shown an entity.
    #[func]
    fn emit_to_holders(&self, entity: Variant, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |world| world.entity(&entity).map(Route::Holders))
    }

    /// Sends an event to the session that controls an entity.
    #[func]
    fn emit_to_controller(&self, entity: Variant, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |world| world.entity(&entity).map(Route::Controller))
    }

    /// Sends an event to the sessions whose view covers a point. An empty `realm` is the first.
    #[func]
    fn emit_near(
        &self,
        point: Variant,
        event: GString,
        fields: AnyDictionary,
        #[opt(default = "")] realm: GString,
    ) -> Outcome {
        self.emit(event, fields, |world| Ok(Route::near(world.realm(&realm)?, world.space.point(&point)?)))
    }

    /// Sends an event to the sessions in a realm.
    #[func]
    fn emit_to_realm(&self, realm: GString, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |world| world.realm(&realm).map(Route::Realm))
    }

    /// Sends an event to the sessions in a realm, and in all below it.
    #[func]
    fn emit_to_subtree(&self, realm: GString, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |world| world.realm(&realm).map(Route::Subtree))
    }

    /// Sends an event to the sessions whose mask shares a bit with this one.
    #[func]
    fn emit_to_mask(&self, mask: i64, event: GString, fields: AnyDictionary) -> Outcome {
        self.emit(event, fields, |_| narrow(mask, "a mask of 32 bits").map(Route::Mask))
    }

    /// Sends an event to the sessions that hold a group. With a `realm`, it is only to those that are there.
    #[func]
    fn emit_to_group(
        &self,
        group_set: GString,
        key: i64,
        event: GString,
        fields: AnyDictionary,
        #[opt(default = "")] realm: GString,
    ) -> Outcome {
        self.emit(event, fields, |world| {
            let realm = (!realm.is_empty()).then(|| world.realm(&realm)).transpose()?;
            Ok(world.engine().group_route(&group_set.to_string(), key.cast_unsigned(), realm)?)
        })
    }
}
