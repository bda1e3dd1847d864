//! TCP and WebSocket for both ends of a Kenning link. A client opens a [`Connection`].

mod connection;
mod endpoint;
mod error;
mod runtime;
mod socket;

pub use connection::Connection;
pub use error::NetError;
