//! TCP and WebSocket for both ends of a Kenning link. A server listens with a [`Net`], and a client opens a [`Connection`].

mod connection;
mod endpoint;
mod error;
mod runtime;
mod server;
mod socket;

/// The version of axum that [`NetConfig::routes`] takes.
#[doc(no_inline)]
pub use axum;
pub use connection::Connection;
pub use error::NetError;
pub use server::{Closing, Net, NetConfig};
