//! From network ids to a script's names. It is all that a report takes from the server.

use std::collections::HashMap;

use kenning_client::Store;
use kenning_core::{Entity, RealmId, Server};
use kenning_wire::value::Reference;

use crate::script::Application;

/// What network ids meant when a frame was sent.
pub enum Roll<'a> {
    /// For a frame that is read in the tick that sent it, by this server.
    Live(&'a Application, &'a Server, Option<RealmId>),
    /// For a frame that is read later, when its entities may be gone and their ids used again.
    Kept(&'a HashMap<u32, String>),
}

impl Roll<'_> {
    /// The name of every entity that a session in this realm could be sent now.
    pub fn keep(application: &Application, server: &Server, realm: Option<RealmId>) -> HashMap<u32, String> {
        let is_here = |&entity: &Entity| server.position(entity).is_none_or(|(home, _)| Some(home) == realm);
        let named = |entity| server.network_id(entity).zip(application.entity_name(entity));
        application.entities().filter(is_here).filter_map(named).collect()
    }

    fn name(&self, id: u32) -> Option<String> {
        match self {
            Self::Live(application, server, realm) => {
                application.entity_name(server.entity_with_network_id(*realm, id)?)
            }
            Self::Kept(names) => names.get(&id).cloned(),
        }
    }
}

/// The names of the entities that a client holds, as they were when each entered.
#[derive(Default)]
pub struct HeldNames(HashMap<u32, String>);

impl HeldNames {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn enter(&mut self, id: u32, roll: &Roll<'_>) -> String {
        self.0.extend(roll.name(id).map(|name| (id, name)));
        self.of(id)
    }

    pub fn leave(&mut self, id: u32) -> String {
        self.0.remove(&id).unwrap_or_else(|| self.of(id))
    }

    /// An id that the server knew nothing of is an engine's fault, and shows as `#id`.
    pub fn of(&self, id: u32) -> String {
        self.0.get(&id).cloned().unwrap_or_else(|| format!("#{id}"))
    }

    pub fn resolve(&self, store: &Store, reference: Reference) -> Option<String> {
        store.resolve(reference).map(|entity| self.of(entity.id()))
    }
}
