//! The engine: it takes an application's writes and its clients' bytes, and gives back each session's frames.
//!
//! Nothing here has a socket or draws random numbers, and the time is passed in, so any run can be replayed. Start at
//! [`Schema`] and [`Server`].
//!
//! ```text
//! game ─writes─▶ Authority ──TickDelta──▶ Replicator ─frames─▶ links
//!                store, motion            replica, interest, session
//! ```

mod authority;
mod base;
mod delta;
mod fog;
mod history;
mod interest;
mod motion;
mod replica;
mod schema;
mod server;
mod session;
mod store;

pub use authority::Edit;
pub use base::error::{
    BulkError, EmitError, MessageError, Mistake, PositionError, RealmError, SchemaError, SessionError, Subject,
    WriteError,
};
pub use base::{Entity, Link, RealmId, Session};
pub use delta::{Region, Topic};
pub use history::Hit;
pub use interest::{Viewpoint, Why};
pub use schema::{Aggregate, Group, Limits, Profile, Realm, Schema, Unobserved};
pub use server::{Census, Counters, GroupRoute, PendingEntity, Rewound, Route, Server, StageTimes, Writer};
#[doc(hidden)]
pub use session::customer_of;
pub use session::{
    Admission, Adopted, Channel, Ending, EntityMessage, Greeting, GroupRequest, Outbox, Outgoing, ReceivedCommand,
    ReceivedInput, ServerEvent, SessionCounters, Steer, Undelivered,
};

/// What a mesh is made of. A worker is a [`WorkerEngine`](mesh::WorkerEngine) and a bus, and a gateway is a bus and a
/// [`GatewayEngine`](mesh::GatewayEngine).
pub mod mesh {
    pub use crate::authority::{
        Authority, Change, Facts, Filing, Grant, HandoverState, Mirror, Place, Recipients, RelayedEvent, RelayedRoute,
        Spaces, State, TickExport, Update, Written, entity_with_serial,
    };
    pub use crate::base::memory::prefetch_all;
    pub use crate::base::{Recent, Slot, Visibility};
    pub use crate::delta::CountKey;
    pub use crate::fog::{WallChunk, WallLedger};
    pub use crate::motion::Course;
    pub use crate::schema::Dialect;
    pub use crate::server::{
        Claim, GatewayEngine, Order, Relayed, RelayedCommand, RelayedInput, RelayedQuality, Restoration, Sender,
        SessionTransfer, WorkerEngine,
    };
    pub use crate::session::{Closing, Decision, MessageKind};
    pub use crate::store::ORIGINS;
}
