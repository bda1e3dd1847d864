//! The engine: it takes an application's writes and its clients' bytes, and gives back each session's frames.
//!
//! Nothing here has a socket or draws random numbers, and the time is passed in, so any run can be replayed. Start at
//! [`Schema`] and [`Server`].

mod bucket;
mod crew;
mod error;
mod gather;
mod handles;
mod index;
mod memory;
mod mesh;
mod metric;
mod project;
mod publish;
mod rules;
mod schema;
mod server;
mod session;
mod simd;
mod write;

pub use error::{
    BulkError, EmitError, Mistake, PositionError, RealmError, SchemaError, SessionError, Subject, WriteError,
};
pub use handles::{Entity, Link, RealmId, Session};
pub use mesh::{Region, Topic};
pub use publish::{Channel, Outbox, Outgoing};
pub use schema::{Aggregate, Group, Limits, Profile, Realm, Schema, Unobserved};
#[doc(hidden)]
pub use server::node;
pub use server::{
    Admission, Adopted, Census, Counters, Edit, Ending, Greeting, GroupRequest, PendingEntity, ReceivedCommand, Route,
    Server, ServerEvent, StageTimes, Steer, Why, Writer,
};
pub use session::SessionCounters;
