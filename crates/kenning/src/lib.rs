//! Kenning decides what each player of a multiplayer world sees, and keeps their client's copy exact.
//!
//! Both ends share the declarations, which are usually derived:
//!
//! ```
//! use kenning::{Archetype, Command, Event, FieldValue, Reference};
//!
//! #[derive(FieldValue)]
//! enum Mood { Calm, Hungry }
//!
//! #[derive(Archetype)]
//! #[net(max_speed = 12)]
//! struct Wolf {
//!     #[net(position)]
//!     at: [f32; 2],
//!     #[net(range = 0.0..=100.0, bits = 8)]
//!     health: f32,
//!     mood: Mood,
//! }
//!
//! #[derive(Command)]
//! #[net(rate = 5)]
//! struct Feed {
//!     #[net(targets = [Wolf])]
//!     wolf: Reference,
//! }
//!
//! #[derive(Event)]
//! struct Howl { loudness: u8 }
//!
//! assert_eq!(Wolf::HEALTH.name(), "health");
//! ```
//!
//! A server lists them in a [`Schema`] and runs a [`Server`]; a player has a [`client::Client`]. Neither does any I/O. The
//! `net` feature, on by default, puts them on TCP and WebSocket with `net::Net` and `net::Connection`. Without it there is
//! no tokio. `tls` adds `tls://` and `wss://`, `webtransport` adds WebTransport over QUIC, `mesh` adds workers and gateways
//! on NATS, and `bevy` adds plugins for Bevy. The [`emulator`] needs no feature, and puts a bad network between the two in tests.

#[doc(hidden)]
#[path = "derive_support.rs"]
pub mod __private;
pub mod emulator;
mod pace;

#[cfg(feature = "bevy")]
#[doc(inline)]
pub use kenning_bevy as bevy;
#[doc(inline)]
pub use kenning_client as client;
pub use kenning_core::{
    Admission, Adopted, Aggregate, BulkError, Census, Channel, Counters, EmitError, Ending, Entity, EntityMessage,
    Greeting, Group, GroupRequest, GroupRoute, Hit, Limits, Link, MessageError, Mistake, Outbox, Outgoing,
    PendingEntity, PositionError, Profile, Realm, RealmError, RealmId, ReceivedCommand, ReceivedInput, Rewound, Route,
    Schema, SchemaError, Server, ServerEvent, Session, SessionCounters, SessionError, StageTimes, Subject, Undelivered,
    Unobserved, Viewpoint, Why, WriteError, Writer,
};
pub use kenning_derive::{Archetype, Command, Event, FieldValue, Message};
#[cfg(feature = "mesh")]
#[doc(inline)]
pub use kenning_mesh as mesh;
#[cfg(feature = "net")]
#[doc(inline)]
pub use kenning_net as net;
pub use kenning_wire::VERSION as PROTOCOL_VERSION;
pub use kenning_wire::codes::{CloseReason, Denial, FIRST_APPLICATION_CODE, Refusal};
pub use kenning_wire::declare::{ArchetypeDecl, Audience, CommandDecl, Detection, EventDecl, FieldDecl, PositionKind};
pub use kenning_wire::field_type::{FieldType, FloatType};
pub use kenning_wire::message::LinkQuality;
pub use kenning_wire::pose::Pose;
pub use kenning_wire::typed::{Archetype, Command, Event, Field, FieldValue, Message};
pub use kenning_wire::value::{Aabb, Ball, Reference, Value, ValueError};
pub use pace::Pace;

/// The description of everything that a server declared, as its clients are sent it.
pub mod catalog {
    pub use kenning_wire::catalog::{ArchetypeInfo, Catalog, CommandInfo, EventInfo, FieldInfo, Selector, SetInfo};
}
