//! From network ids to a script's names. It is all that a report takes from the server.

use std::collections::HashMap;

use kenning_client::{EntityRef, Store};
use kenning_core::{RealmId, Server};
use kenning_wire::value::Reference;

use crate::script::Application;

/// What network ids meant when a frame was sent.
pub enum Roll<'a> {
    /// For a frame that is read in the tick that sent it, by this server.
    Live(&'a Application, &'a Server, Option<RealmId>),
    /// For frames that are read later, when their entities may be gone and their ids used again. It has the index of the
    /// server, and each realm that the session was in, from which tick.
    Kept(&'a Histories, usize, &'a [(u64, Option<RealmId>)]),
}

impl Roll<'_> {
    fn name(&self, id: u32, tick: u64) -> Option<String> {
        match *self {
            Self::Live(application, server, realm) => {
                application.entity_name(server.entity_with_network_id(realm, id)?).map(str::to_owned)
            }
            Self::Kept(histories, front, realms) => {
                let history = histories.get(&(front, *as_of(realms, tick)?))?;
                as_of(history.names.get(&id)?, tick).cloned()
            }
        }
    }
}

fn as_of<T>(changes: &[(u64, T)], tick: u64) -> Option<&T> {
    changes[..changes.partition_point(|&(since, _)| since <= tick)].last().map(|(_, value)| value)
}

/// What the network ids of one realm on one server have meant. All its clients that read late share it.
#[derive(Default)]
pub struct History {
    /// Each name that an id has had, with the tick in which it was first seen.
    names: HashMap<u32, Vec<(u64, String)>>,
    last_tick: u64,
}

impl History {
    /// Notes the name of every entity that a session in the realm could be sent now.
    pub fn update(&mut self, application: &Application, server: &Server, realm: Option<RealmId>) {
        if std::mem::replace(&mut self.last_tick, server.last_tick()) == self.last_tick {
            return;
        }
        let entities = realm.into_iter().flat_map(|realm| server.entities_in(realm)).chain(application.positionless());
        for (id, name) in entities.filter_map(|it| Some((server.network_id(it)?, application.entity_name(it)?))) {
            let names = self.names.entry(id).or_insert_with(|| Vec::with_capacity(1));
            if names.last().is_none_or(|(_, last)| last != name) {
                names.push((self.last_tick, name.to_owned()));
            }
        }
    }
}

/// By the index of the server, and the realm.
pub type Histories = HashMap<(usize, Option<RealmId>), History>;

/// The names of the entities that a client holds, as they were when each entered.
#[derive(Default)]
pub struct HeldNames {
    names: HashMap<u32, String>,
    /// They outlast the store's by a frame, which puts those that leave in order.
    parents: HashMap<u32, u32>,
}

impl HeldNames {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn note_parent(&mut self, entity: EntityRef<'_>) {
        match entity.parent() {
            Some(parent) => self.parents.insert(entity.id(), parent.id()),
            None => self.parents.remove(&entity.id()),
        };
    }

    pub fn depth(&self, id: u32) -> usize {
        std::iter::successors(Some(&id), |id| self.parents.get(id)).count()
    }

    pub fn enter(&mut self, id: u32, tick: u64, roll: &Roll<'_>) -> String {
        self.names.extend(roll.name(id, tick).map(|name| (id, name)));
        self.of(id)
    }

    pub fn leave(&mut self, id: u32) -> String {
        self.parents.remove(&id);
        self.names.remove(&id).unwrap_or_else(|| self.of(id))
    }

    /// An id that the server knew nothing of is an engine's fault, and shows as `#id`.
    pub fn of(&self, id: u32) -> String {
        self.names.get(&id).cloned().unwrap_or_else(|| format!("#{id}"))
    }

    pub fn resolve(&self, store: &Store, reference: Reference) -> Option<String> {
        store.resolve(reference).map(|entity| self.of(entity.id()))
    }
}
