//! A listening server's settings.

use std::net::SocketAddr;

use axum::Router;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListenerKind {
    Tcp,
    WebSocket,
    #[cfg(feature = "tls")]
    Tls,
    #[cfg(feature = "tls")]
    SecureWebSocket,
    #[cfg(feature = "webtransport")]
    WebTransport,
}

/// Where a [`Net`](crate::Net) listens, what it runs on, and how much it holds for each link.
///
/// The protocol's own limits, on sessions, handshakes and rates, are the server's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct NetConfig {
    pub(super) addresses: Vec<(ListenerKind, SocketAddr)>,
    #[cfg(feature = "tls")]
    pub(super) certificate: Option<crate::Certificate>,
    pub(super) origins: Vec<String>,
    pub(super) routes: Option<Router>,
    pub(super) runtime: Option<Handle>,
    pub(super) threads: usize,
    pub(super) max_connections: usize,
    pub(super) max_inbound_bytes: usize,
    pub(super) congested_bytes: usize,
    pub(super) max_outbound_bytes: usize,
}

impl Default for NetConfig {
    fn default() -> Self {
        Self {
            addresses: Vec::new(),
            #[cfg(feature = "tls")]
            certificate: None,
            origins: Vec::new(),
            routes: None,
            runtime: None,
            threads: 1,
            max_connections: 1 << 17,
            max_inbound_bytes: 1 << 20,
            congested_bytes: 64 << 10,
            max_outbound_bytes: 128 << 20,
        }
    }
}

impl NetConfig {
    /// Adds an address for TCP. With port 0 the system chooses one.
    pub fn tcp(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::Tcp, address.into())
    }

    /// Adds an address for WebSocket, which is served at the path `/`. With port 0 the system chooses one.
    pub fn websocket(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::WebSocket, address.into())
    }

    /// Adds an address for TCP under TLS, `tls://`. It needs a [`certificate`](Self::certificate).
    #[cfg(feature = "tls")]
    pub fn tls(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::Tls, address.into())
    }

    /// Adds an address for WebSocket and the [`routes`](Self::routes) under TLS, `wss://`. It needs a
    /// [`certificate`](Self::certificate).
    #[cfg(feature = "tls")]
    pub fn secure_websocket(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::SecureWebSocket, address.into())
    }

    /// Adds an address for WebTransport, `https://`, at the path `/`. It is a UDP port, so it may have the number of a TCP
    /// one. It needs a [`certificate`](Self::certificate).
    #[cfg(feature = "webtransport")]
    pub fn webtransport(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::WebTransport, address.into())
    }

    fn listen(mut self, kind: ListenerKind, address: SocketAddr) -> Self {
        self.addresses.push((kind, address));
        self
    }

    /// Sets the certificate of every encrypted address.
    #[cfg(feature = "tls")]
    pub fn certificate(self, certificate: crate::Certificate) -> Self {
        Self { certificate: Some(certificate), ..self }
    }

    /// Lets web pages of this origin, such as `https://game.example`, open links, and no others but those added likewise.
    /// By default every page may. Clients that are not browsers send no origin, and are never refused for it.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Sets what answers every other request on the WebSocket addresses, a plain `GET /` included. Handlers can extract
    /// `ConnectInfo<SocketAddr>`.
    pub fn routes(self, routes: Router) -> Self {
        Self { routes: Some(routes), ..self }
    }

    /// Runs on your tokio runtime, which must have I/O and time enabled, and not on one of its own.
    pub fn runtime(self, runtime: Handle) -> Self {
        Self { runtime: Some(runtime), ..self }
    }

    /// Sets how many threads its own runtime has: 1 by default, and at least that. They make all the system calls.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Sets how many connections may be open, HTTP and QUIC included: 131,072 by default. Past it a new one is closed at once.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: count.min(Semaphore::MAX_PERMITS), ..self }
    }

    /// Sets how much a link may bring between two calls of [`receive`](crate::Net::receive) before it is left unread until
    /// the next. It is also the largest WebSocket message taken. 1 MiB by default, and at least 16 KiB.
    pub fn max_inbound_bytes(self, bytes: usize) -> Self {
        Self { max_inbound_bytes: bytes.max(16 << 10), ..self }
    }

    /// Sets the backlog past which a link is congested, and so skipped: 64 KiB by default, on top of the system's buffer.
    pub fn congested_bytes(self, bytes: usize) -> Self {
        Self { congested_bytes: bytes, ..self }
    }

    /// Sets the backlog past which a link is dropped as lost, 128 MiB by default. Keep it above the largest frame.
    pub fn max_outbound_bytes(self, bytes: usize) -> Self {
        Self { max_outbound_bytes: bytes, ..self }
    }
}
