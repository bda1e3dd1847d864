//! A listening server's settings.

use std::net::SocketAddr;

use axum::Router;
use axum::http::HeaderName;
use kenning_emulator::Conditions;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

#[cfg(feature = "tls")]
use crate::tls::Source;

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
    Admin,
}

impl ListenerKind {
    pub fn is_udp(self) -> bool {
        match self {
            #[cfg(feature = "webtransport")]
            Self::WebTransport => true,
            _ => false,
        }
    }

    /// Whether it serves the application's routes.
    pub fn has_pages(self) -> bool {
        match self {
            #[cfg(feature = "tls")]
            Self::SecureWebSocket => true,
            kind => kind == Self::WebSocket,
        }
    }
}

/// Where a [`Net`](crate::Net) listens, what it runs on, and how much it holds for each link.
///
/// The protocol's own limits, on sessions, handshakes and rates, are the server's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct NetConfig {
    pub(super) addresses: Vec<(ListenerKind, SocketAddr)>,
    #[cfg(feature = "tls")]
    pub(super) certificate: Option<Source>,
    pub(super) origins: Vec<String>,
    pub(super) proxies: Vec<String>,
    pub(super) forwarded_header: HeaderName,
    pub(super) has_proxy_protocol: bool,
    pub(super) routes: Option<Router>,
    pub(super) admin_routes: Option<Router>,
    pub(super) runtime: Option<Handle>,
    pub(super) threads: usize,
    pub(super) max_connections: usize,
    pub(super) handshakes_per_address: usize,
    pub(super) max_inbound_bytes: usize,
    pub(super) congested_bytes: usize,
    pub(super) max_outbound_bytes: usize,
    pub(super) conditions: Option<Conditions>,
}

impl Default for NetConfig {
    fn default() -> Self {
        Self {
            addresses: Vec::new(),
            #[cfg(feature = "tls")]
            certificate: None,
            origins: Vec::new(),
            proxies: Vec::new(),
            forwarded_header: HeaderName::from_static("x-forwarded-for"),
            has_proxy_protocol: false,
            routes: None,
            admin_routes: None,
            runtime: None,
            threads: 1,
            max_connections: 1 << 17,
            handshakes_per_address: 256,
            max_inbound_bytes: 1 << 20,
            congested_bytes: 64 << 10,
            max_outbound_bytes: 128 << 20,
            conditions: None,
        }
    }
}

impl NetConfig {
    /// Adds an address for TCP. With port 0 the system chooses one.
    pub fn tcp(self, address: impl Into<SocketAddr>) -> Self {
        self.listen(ListenerKind::Tcp, address.into())
    }

    /// Adds an address for WebSocket, which is served at any path. With port 0 the system chooses one.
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

    /// Adds an address for WebTransport, `https://`, at any path. It is a UDP port, so it may have the number of a TCP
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
        Self { certificate: Some(Source::Fixed(certificate)), ..self }
    }

    /// Takes that certificate from [PEM files](crate::Certificate::from_pem_files), and reads them again every two seconds.
    /// New links get a renewed one, and open ones carry on. Files that have become unusable are logged and ignored.
    #[cfg(feature = "tls")]
    pub fn certificate_files(self, chain: impl Into<std::path::PathBuf>, key: impl Into<std::path::PathBuf>) -> Self {
        Self { certificate: Some(Source::Files { chain: chain.into(), key: key.into() }), ..self }
    }

    /// Lets web pages of this origin, such as `https://game.example`, open links. `*` lets every page.
    ///
    /// With no listing, a browser that comes over loopback may connect from loopback origins, and any other from the
    /// server's own origin. Clients that are not browsers send no origin, and are never refused for it.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Believes what the proxies at this address or network, such as `10.0.0.0/8`, say of a client's address. That is then
    /// the address in greetings, in limits and in the routes' `ConnectInfo`.
    ///
    /// Each must write the [`forwarded_header`](Self::forwarded_header), or send the
    /// [`proxy_protocol`](Self::proxy_protocol).
    pub fn trusted_proxy(mut self, network: impl Into<String>) -> Self {
        self.proxies.push(network.into());
        self
    }

    /// Sets the one header in which trusted proxies name the client: `X-Forwarded-For` by default, `Forwarded`, or another
    /// that holds an address, such as `X-Real-IP`.
    pub fn forwarded_header(self, name: HeaderName) -> Self {
        Self { forwarded_header: name, ..self }
    }

    /// Sets whether trusted proxies start their TCP connections with the PROXY protocol, version 1 or 2. Off by default.
    pub fn proxy_protocol(self, is_on: bool) -> Self {
        Self { has_proxy_protocol: is_on, ..self }
    }

    /// Sets what answers every other request on the WebSocket addresses, a plain `GET /` included. Players can reach these.
    /// Handlers can extract `ConnectInfo<SocketAddr>`, and have WebSockets of their own at any path but `/`.
    pub fn routes(self, routes: Router) -> Self {
        Self { routes: Some(routes), ..self }
    }

    /// Sets an address for plain HTTP that is not for players, such as metrics, and what answers there. It takes no links.
    pub fn admin(mut self, address: impl Into<SocketAddr>, routes: Router) -> Self {
        self.addresses.retain(|&(kind, _)| kind != ListenerKind::Admin);
        Self { admin_routes: Some(routes), ..self }.listen(ListenerKind::Admin, address.into())
    }

    /// Runs on your tokio runtime, which must have I/O and time enabled, and not on one of its own. The links are
    /// shared among one task for each of its threads.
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

    /// Sets how many connections of one address may be in a TLS, QUIC or HTTP exchange at once: 256 by default. Past it a
    /// new one is closed at once. Open links do not count, and loopback and [trusted proxies](Self::trusted_proxy) have no limit.
    pub fn handshakes_per_address(self, count: usize) -> Self {
        Self { handshakes_per_address: count, ..self }
    }

    /// Sets how much a link may bring between two calls of [`receive`](crate::Net::receive) before it is left unread until
    /// the next. It is also the largest WebSocket message taken. 1 MiB by default, and at least 16 KiB.
    ///
    /// Each read and each datagram counts for some 50 bytes more than it brought.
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

    /// Puts every link behind an emulated one, to try a game on a bad network. The conditions apply in each direction, and
    /// each link has its own luck.
    ///
    /// On a stream, a lost packet holds up those behind it. On WebTransport, datagrams are lost for good. The emulator is
    /// above TCP and QUIC, so their handshakes, their congestion control and plain HTTP do not feel it.
    pub fn emulate(self, conditions: Conditions) -> Self {
        Self { conditions: Some(conditions), ..self }
    }
}
