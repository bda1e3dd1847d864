//! What a worker's application tells the gateways, and what they tell it.

use serde::{Deserialize, Serialize};

use crate::handles::{Entity, Link, Session, SessionKey};
use crate::publish::Sighting;
use crate::server::{Admission, Server, Steer};

/// A call that the application made about a session. Realms are named by their space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Steer(Steer<u64>),
    Refuse {
        sequence: u64,
        code: u32,
    },
    /// The commands up to this one have been applied.
    Applied(u64),
    Close(Closing),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub reason: u32,
    pub code: u32,
    pub explanation: String,
}

#[derive(Debug)]
pub enum Relayed {
    Admitted(Link, Session, Admission),
    Rejected(Link, Closing),
    Order(Session, Order),
    /// With how many of the tick's events came before.
    Closed(Session, Closing, usize),
}

/// What a worker knows of a session, which goes along with the entity that it controls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub(super) profile: Option<u16>,
    pub(super) controlled: Option<Entity>,
    pub(super) followed: Option<Entity>,
    pub(super) realm: Option<u64>,
    pub(super) last_applied: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub(super) index: u32,
    pub sequence: u64,
    pub(super) applied_tick: u64,
    pub(super) drawn_tick: f64,
    pub(super) realm: Option<u64>,
    pub(super) fields: Vec<u8>,
}

/// An event's route, unless that is one session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Audience {
    Everyone,
    Realm(u64),
    Subtree(u64),
    /// A space, and a point in its fine units.
    Near(u64, [i32; 3]),
    /// With its last mask, and the entity when the event was emitted and at the end of the tick.
    Holders(Entity, u32, Box<[Option<Sighting<u64>>; 2]>),
    /// With its mask.
    Controller(Entity, u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Emission {
    pub(super) block: Vec<u8>,
    /// Those of the entities that it names, which a gateway may not have.
    pub(super) masks: Vec<(Entity, u32)>,
}

impl Server {
    /// On a worker, passes a call on to the session's gateway.
    #[inline]
    pub(in crate::server) fn relay(&mut self, session: SessionKey, order: impl FnOnce() -> Order) {
        if let Some(relayed) = &mut self.relayed {
            relayed.push(Relayed::Order(Session(session), order()));
        }
    }
}
