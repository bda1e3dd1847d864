//! One world over several machines. [`Worker`]s simulate it, [`Gateway`]s hold its clients, and a [`Bus`] carries
//! their messages over NATS.
//!
//! Only the bus has a socket or a clock, so a whole mesh can run in one process and be replayed from a seed.

mod channel;
mod clock;
mod control;
mod declarations;
mod error;
mod gateway;
mod layout;
mod message;
mod nats;
mod plan;
mod post;
mod provenance;
pub mod publisher;
mod record;
mod worker;

pub use control::Vitals;
pub use declarations::Declarations;
pub use error::MeshError;
pub use gateway::Gateway;
pub use layout::{Area, Layout, Shard};
pub use nats::{Bus, BusConfig, Console, GatewayStatus, MeshStatus, WorkerStatus};
pub use plan::{Plan, WorkerState};
pub use post::{Address, Identity, MeshCounters, Parcels};
pub use worker::{Departure, Worker};
