//! What can go wrong.

use std::io;
use std::net::SocketAddr;

/// Why listening or connecting could not begin. What goes wrong with a link later is an event, and no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// The URL is neither `tcp://HOST:PORT` nor `ws://HOST[:PORT][/PATH]`.
    #[error("cannot connect to {url:?}: {problem}")]
    #[non_exhaustive]
    Url {
        /// What was given.
        url: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// An address could not be listened on.
    #[error("cannot listen on {address}: {error}")]
    #[non_exhaustive]
    Listen {
        /// What was asked for.
        address: SocketAddr,
        /// What the system said.
        error: io::Error,
    },
    /// A server was given no address.
    #[error("there is nothing to listen on: give a TCP or a WebSocket address")]
    NoAddress,
    /// The system gave no thread or no random numbers.
    #[error("cannot start the network: {0}")]
    System(io::Error),
}
