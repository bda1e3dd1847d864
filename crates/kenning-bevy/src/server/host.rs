//! The server and its listeners, as a resource.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use bevy_ecs::prelude::{Entity, Resource};
use foldhash::HashMap;
use kenning_core::{RealmId, Server};
use kenning_net::Net;
use kenning_wire::value::Reference;

use super::InRealm;
use super::motion::Launch;

/// A running server. It dereferences to its [`Server`], for admitting and steering sessions and emitting events.
#[derive(Resource)]
pub struct Host {
    server: Server,
    net: Net,
    /// The Bevy entity that each of the server's stands for.
    pub(super) entities: HashMap<Reference, Entity>,
    /// The movers that the server is carrying on by an `InitialVelocity`, since their components have not changed yet.
    pub(super) launches: HashMap<kenning_core::Entity, Launch>,
    /// Until its first tick, the world may still have the handles of an earlier host.
    pub(super) is_new: bool,
    started: Instant,
    /// When the next tick is due, once there has been one.
    due: Option<Duration>,
}

impl Host {
    /// Insert it to start serving, at any time.
    pub fn new(server: Server, net: Net) -> Self {
        Self {
            server,
            net,
            entities: HashMap::default(),
            launches: HashMap::default(),
            is_new: true,
            started: Instant::now(),
            due: None,
        }
    }

    /// The entity that a reference names, as in a command, if it is still replicated.
    pub fn entity(&self, reference: Reference) -> Option<Entity> {
        self.server.resolve(reference).and(self.entities.get(&reference).copied())
    }

    /// The listeners, for their addresses.
    pub fn net(&self) -> &Net {
        &self.net
    }

    /// The listeners, to renew their certificate. Leave receiving and sending to the plugin.
    pub fn net_mut(&mut self) -> &mut Net {
        &mut self.net
    }

    /// Tells every client that the server is shutting down, and blocks for up to three seconds until they have heard.
    ///
    /// # Panics
    ///
    /// In tokio's async code, like any blocking call of tokio's.
    pub fn shut_down(mut self) {
        self.net.shut_down(&mut self.server, self.started.elapsed()).wait();
    }

    /// The realm that an entity names, or else the first, unless it has been removed.
    pub(super) fn open_realm(&self, named: Option<&InRealm>) -> Option<RealmId> {
        named.map(|realm| realm.0).or_else(|| self.first_realm()).filter(|&realm| self.realm_name(realm).is_some())
    }

    pub(super) fn take_due_ticks(&mut self, most: usize) -> usize {
        let now = self.started.elapsed();
        ticks_due(self.due.get_or_insert(now), now, self.server.tick_period()).min(most)
    }

    pub(super) fn receive(&mut self) {
        self.net.receive(&mut self.server);
    }

    pub(super) fn send(&mut self) {
        self.net.send(self.server.tick(self.started.elapsed()));
    }
}

/// Counts the ticks that are due by `now`, and moves `due` past them along a fixed grid, so that lateness does not add up.
fn ticks_due(due: &mut Duration, now: Duration, period: Duration) -> usize {
    let Some(late) = now.checked_sub(*due) else { return 0 };
    let count = (late.as_nanos() / period.as_nanos()) as u32 + 1;
    *due += period * count;
    count as usize
}

impl Deref for Host {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for Host {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("net", &self.net).field("entities", &self.entities.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_keep_the_schemas_rate_whatever_the_apps() {
        let (mut due, period) = (Duration::ZERO, Duration::from_millis(50));
        let counts =
            [0, 16, 49, 66, 99, 100, 260, 299].map(|now| ticks_due(&mut due, Duration::from_millis(now), period));
        assert_eq!(counts, [1, 0, 0, 1, 0, 1, 3, 0]);
    }
}
