//! Telling a client why it holds an entity, or why not. It runs where the sessions are: in a mesh, on the gateways.
//!
//! That tells of entities that the client does not hold, so a game would keep it to a role such as "admin".

use std::collections::BTreeMap;

use anyhow::Result;
use glam::Vec2;
use kenning::{Entity, RealmId, ReceivedCommand, Route, Server, Session, SessionError};

use super::schema::{Inspect, InspectNear, Inspection, NO_SUCH_TARGET, StopInspecting};

const TICKS_AN_INSPECTION: u64 = 2;

#[derive(Default)]
pub struct Inspector(BTreeMap<Session, Entity>);

impl Inspector {
    /// Ignores commands that are not about inspection.
    pub fn obey(&mut self, server: &mut Server, command: &ReceivedCommand) {
        let entity = if let Some(Inspect { id }) = command.get() {
            server.entity_with_network_id(command.realm(), id)
        } else if let Some(InspectNear { point }) = command.get() {
            command.realm().and_then(|realm| nearest_creature(server, realm, point.into()))
        } else {
            command.get::<StopInspecting>().and_then(|_| self.0.remove(&command.session()));
            return;
        };
        match entity {
            Some(entity) => _ = self.0.insert(command.session(), entity),
            // It fails only if the session has just ended.
            None => _ = server.refuse(command, NO_SUCH_TARGET),
        }
    }

    /// Call it before each tick.
    pub fn step(&mut self, server: &mut Server) {
        if server.last_tick().is_multiple_of(TICKS_AN_INSPECTION) {
            // A report fails once its session has ended.
            self.0.retain(|&session, &mut entity| report(server, session, entity).is_ok());
        }
    }
}

/// Seen from above.
fn nearest_creature(server: &Server, realm: RealmId, point: Vec2) -> Option<Entity> {
    let distance = |entity| {
        let (home, [x, y, _]) = server.position(entity).filter(|_| server.archetype_of(entity) == Some("Creature"))?;
        (home == realm).then(|| (entity, point.distance_squared(Vec2::new(x as f32, y as f32))))
    };
    server.entities().filter_map(distance).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(entity, _)| entity)
}

fn report(server: &mut Server, session: Session, entity: Entity) -> Result<()> {
    let (held, why) = match server.why(session, entity) {
        Err(SessionError::Stale(_)) => (false, "not held: this server no longer has it".to_owned()),
        why => why.map(|why| (why.is_held(), why.to_string()))?,
    };
    let place = server.position(entity).filter(|&(realm, _)| Some(realm) == server.realm_of(session));
    let inspection = Inspection {
        archetype: server.archetype_of(entity).unwrap_or_default().to_owned(),
        id: server.network_id(entity).unwrap_or_default(),
        held,
        why,
        place: place.into_iter().flat_map(|(_, point)| point).map(|coordinate| coordinate as f32).collect(),
    };
    Ok(server.emit(Route::Session(session), &inspection)?)
}
