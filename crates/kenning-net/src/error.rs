//! What can go wrong.

use std::io;
use std::net::SocketAddr;

/// Why listening or connecting could not begin. What goes wrong with a link later is an event, and no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// The URL is none of those that the [crate] lists, or needs a feature that is off.
    #[error("cannot connect to {url:?}: {problem}")]
    #[non_exhaustive]
    Url {
        /// What was given.
        url: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A server was given a URL that names no address of a kind that it serves.
    #[error("cannot listen on {url:?}: {fix}")]
    #[non_exhaustive]
    ListenUrl {
        /// What was given.
        url: String,
        /// What to give.
        fix: String,
    },
    /// An address could not be listened on.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// What was asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A server was given no address.
    #[error("there is nothing to listen on: give a TCP or a WebSocket address")]
    NoAddress,
    /// What was given to [`allow_origin`](crate::NetConfig::allow_origin) is no origin.
    #[error(
        "{origin:?} is not a page's origin, such as https://game.example or http://localhost:8080, with no path or wildcard"
    )]
    #[non_exhaustive]
    Origin {
        /// What was given.
        origin: String,
    },
    /// What was given to [`trusted_proxy`](crate::NetConfig::trusted_proxy) is no address or network.
    #[error("{proxy:?} is not a proxy's address or network, such as 127.0.0.1 or 10.0.0.0/8")]
    #[non_exhaustive]
    Proxy {
        /// What was given.
        proxy: String,
    },
    /// The PROXY protocol was asked for, and no proxy is listed.
    #[error("the PROXY protocol is taken only from proxies: list them with `NetConfig::trusted_proxy`")]
    NoProxy,
    /// A certificate or its key is missing or cannot be used.
    #[error("no usable certificate: {problem}")]
    #[non_exhaustive]
    Certificate {
        /// What is wrong, and in which file.
        problem: String,
    },
    /// What was given to [`emulate`](crate::NetConfig::emulate) has a value that is out of range.
    #[error("cannot emulate that link: {0}")]
    Conditions(kenning_emulator::ConditionsError),
    /// The system gave no thread or no random numbers.
    #[error("cannot start the network: {0}")]
    System(io::Error),
}
