//! Asking about sessions, and about the server.

use godot::prelude::*;
use kenning::Session;

use super::KenningServer;
use super::world::World;
use crate::failure::Outcome;
use crate::values::{self, dictionary};

impl KenningServer {
    pub(super) fn about<T>(&self, session: i64, ask: impl FnOnce(&World, Session) -> Outcome<T>) -> Outcome<T> {
        let world = self.world()?;
        ask(&world, world.session(session)?)
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Every session, with those that wait for a resume.
    #[func]
    fn get_sessions(&self) -> Outcome<PackedInt64Array> {
        let world = self.world()?;
        Ok(world.session_handles(world.engine().sessions()))
    }

    /// The first entity that a session controls, or 0.
    #[func]
    fn controlled(&self, session: i64) -> Outcome<i64> {
        self.about(session, |world, it| Ok(world.engine().controlled(it).map_or(0, |it| world.entity_handle(it))))
    }

    /// Every entity that a session controls.
    #[func]
    fn all_controlled(&self, session: i64) -> Outcome<PackedInt64Array> {
        self.about(session, |world, session| Ok(world.entity_handles(world.engine().all_controlled(session))))
    }

    /// The name of the realm that a session was last told it is in. It is empty for none.
    #[func]
    fn realm_of(&self, session: i64) -> Outcome<GString> {
        self.about(session, |world, session| {
            let realm = world.engine().realm_of(session);
            Ok(world.realm_name(realm))
        })
    }

    /// Says in words why a session holds or lacks an entity, or one of its fields.
    #[func]
    fn why(&self, session: i64, entity: Variant, #[opt(default = "")] field: GString) -> Outcome<GString> {
        self.about(session, |world, session| {
            let entity = world.entity(&entity)?;
            let why = match field.is_empty() {
                true => world.engine().why(session, entity),
                false => world.engine().why_field(session, entity, &field.to_string()),
            };
            Ok(values::text(&why?.to_string()))
        })
    }

    /// A session's `round_trip` and `jitter` in seconds, and its `loss`. It is empty in the session's first second.
    #[func]
    fn get_link_quality(&self, session: i64) -> Outcome<VarDictionary> {
        self.about(session, |world, session| Ok(values::link_quality(world.engine().link_quality(session))))
    }

    /// The `last_tick`, its `last_tick_seconds`, the `bytes` sent, and how many `sessions`, `entities` and `realms`.
    #[func]
    fn get_counters(&self) -> Outcome<VarDictionary> {
        let world = self.world()?;
        let (engine, count) = (world.engine(), |count: u64| count.cast_signed().to_variant());
        let counters = engine.counters();
        Ok(dictionary([
            ("last_tick", count(engine.last_tick())),
            ("last_tick_seconds", counters.last_tick.total().as_secs_f64().to_variant()),
            ("bytes", count(counters.totals.bytes)),
            ("sessions", count(counters.sessions as u64)),
            ("entities", count(counters.entities as u64)),
            ("realms", count(counters.realms as u64)),
        ]))
    }
}
