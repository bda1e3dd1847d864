//! How a mesh gets at a server's parts. None of it is for applications.

use serde::{Deserialize, Serialize};

use super::{Clients, Relay, Server};
use crate::authority::Authority;
use crate::base::Session;
use crate::base::error::{RealmError, SchemaError, SessionError};
use crate::delta::{CountKey, Topic};
use crate::schema::Schema;
use crate::session::{Closing, Replicator, Steer};
use crate::store::Scope;

/// A call that a worker's application made about a session, for its gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// With realms named by their space.
    Steer(Steer<u64>),
    /// A command was not applied.
    Refuse {
        /// The command's.
        sequence: u64,
        /// The reason.
        code: u32,
    },
    /// The commands up to this one have their outcome.
    Settled(u64),
    /// The session has ended.
    Close(Closing),
}

#[doc(hidden)]
impl Server {
    /// An authority and a relay. `origin` is from 1 to below `ORIGINS`, and no other worker with live entities has had it.
    pub fn for_worker(schema: &Schema, origin: u32) -> Result<Self, SchemaError> {
        Self::assemble(schema, Scope::Share(origin))
    }

    /// A replicator, and a mirror for the bus to write.
    pub fn for_gateway(schema: &Schema) -> Result<Self, SchemaError> {
        Self::assemble(schema, Scope::Mirror)
    }

    #[inline]
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    #[inline]
    pub fn authority_mut(&mut self) -> &mut Authority {
        &mut self.authority
    }

    /// A worker's.
    pub fn relay(&self) -> &Relay {
        let Clients::Elsewhere(relay) = &self.clients else { panic!("only a worker has a relay") };
        relay
    }

    /// With the authority that its methods ask for.
    pub fn relay_mut(&mut self) -> (&mut Relay, &Authority) {
        let Clients::Elsewhere(relay) = &mut self.clients else { panic!("only a worker has a relay") };
        (relay, &self.authority)
    }

    /// A gateway's.
    pub fn replicator(&self) -> &Replicator {
        self.clients.replicator().expect("a worker has no replicator")
    }

    /// A gateway's.
    pub fn replicator_mut(&mut self) -> &mut Replicator {
        self.clients.replicator_mut().expect("a worker has no replicator")
    }

    /// Visits what a gateway's session needs now or may soon, apart from its groups.
    pub fn visit_wants(&self, session: Session, visit: impl FnMut(Topic)) {
        if let Some(replicator) = self.clients.replicator() {
            replicator.visit_wants(session, self.authority.source(), visit);
        }
    }

    /// Changes one worker's share of a gateway's count.
    pub fn add_count(&mut self, key: CountKey, change: i32) {
        if let Some((replicator, realm)) = self.clients.replicator_mut().zip(self.authority.realm(key.space)) {
            replicator.add_count(realm.0, key, change, self.authority.source());
        }
    }

    /// Makes a call on a gateway that the application made on its worker.
    pub fn obey(&mut self, session: Session, order: Order) -> Result<(), SessionError> {
        match order {
            Order::Steer(steer) => {
                let steer = steer.rename_realm(|space| self.authority.realm(space));
                self.steer(session, &[steer.ok_or(RealmError::Unknown("a worker's".to_owned()))?])
            }
            Order::Refuse { sequence, code } => self.refuse_with(session, sequence, code),
            Order::Settled(sequence) => {
                self.session(session).map(drop).map(|()| self.replicator_mut().settle_up_to(session, sequence))
            }
            Order::Close(closing) => self.session(session).map(drop).map(|()| self.dismiss(session, closing)),
        }
    }
}
