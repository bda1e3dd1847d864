//! The client's side of a Kenning link: a state machine, the store that it fills, and a clock that follows the
//! server's.
//!
//! Nothing here has a socket, reads the time or draws random numbers. Start at [`Client`].

mod arrival_order;
mod backoff;
mod client;
mod commands;
mod config;
mod drawing;
mod error;
mod event;
mod footprint;
mod inbox;
mod inputs;
mod known_catalog;
mod lookup;
mod prediction;
mod recode;
mod requests;
mod schema;
mod session;
mod store;

#[doc(hidden)]
pub use arrival_order::ArrivalOrder;
pub use client::{Client, State};
pub use config::ClientConfig;
pub use error::{ClientError, SchemaMismatch, SendError};
pub use event::{ClientEvent, CommandOutcome, DisconnectCause, Frame, ReceivedEvent, RequestOutcome};
pub use inputs::PendingInput;
pub use kenning_wire::message::LinkQuality;
pub use kenning_wire::pose::Pose;
pub use lookup::NameOrIndex;
pub use prediction::Prediction;
pub use store::{
    Aggregate, Column, EntityRef, Fog, GroupChange, GroupChangeKind, Groups, List, Map, Members, Observer, Optional,
    Owned, RealmInfo, Store, Table, Tile, ValueRef, View,
};
