//! Both ends of a Kenning link. A server listens with a [`Net`], and a client opens a [`Connection`].
//!
//! | URL | Link | Feature |
//! |---|---|---|
//! | `tcp://HOST:PORT` | TCP | |
//! | `ws://HOST[:PORT][/PATH]` | WebSocket | |
//! | `tls://HOST:PORT` | TCP under TLS | `tls` |
//! | `wss://HOST[:PORT][/PATH]` | WebSocket under TLS | `tls` |
//! | `https://HOST[:PORT][/PATH]` | WebTransport over QUIC, with datagrams | `webtransport` |
//!
//! A client checks a server's certificate against the system's roots. If the URL ends in `#sha256=` and 64 hex digits, it
//! trusts the one certificate with that hash instead.

mod bare;
mod connection;
mod dialler;
mod endpoint;
mod error;
mod farewell;
mod race;
mod raw;
mod runtime;
mod server;
mod socket;
#[cfg(windows)]
mod timer_resolution;
#[cfg(feature = "tls")]
mod tls;
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

/// The version of axum that [`NetConfig::routes`] takes.
#[doc(no_inline)]
pub use axum;
#[doc(hidden)]
pub use bare::{BareLink, BareStage};
pub use connection::Connection;
pub use error::NetError;
#[doc(hidden)]
pub use raw::RawLink;
pub use server::{Closing, Net, NetConfig};
#[cfg(feature = "tls")]
pub use tls::Certificate;
