//! A server on the network.

mod accept;
mod bind;
mod config;
mod doze;
mod emulated;
mod handshakes;
mod http;
mod lane;
mod links;
mod listeners;
mod mailbox;
mod origins;
mod proxies;
#[cfg(feature = "webtransport")]
mod quic;
mod urls;

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use kenning_core::{Outbox, Server};
use tokio_util::task::TaskTracker;

use self::accept::Acceptor;
use self::config::ListenerKind;
pub use self::config::NetConfig;
use self::doze::Doze;
use self::links::Links;
use crate::NetError;
use crate::runtime::Runtime;

/// The listeners and links of one [`Server`]. Its calls never wait for a socket, so they suit any loop, async or not.
///
/// ```no_run
/// # use std::time::{Duration, Instant};
/// # use kenning_net::{Net, NetConfig};
/// # fn run(mut server: kenning_core::Server, is_running: impl Fn() -> bool) -> Result<(), kenning_net::NetError> {
/// let mut net = Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 4000)).websocket(([127, 0, 0, 1], 4001)))?;
/// let started = Instant::now();
/// while is_running() {
///     net.receive(&mut server);
///     while let Some(event) = server.poll_event() { /* admit players and read their commands */ }
///     net.send(server.tick(started.elapsed()));
///     std::thread::sleep(Duration::from_millis(50));
/// }
/// net.shut_down(&mut server, started.elapsed()).wait();
/// # Ok(()) }
/// ```
///
/// Dropping it ends every link with no reason given, which clients take for a lost link.
pub struct Net {
    acceptor: Arc<Acceptor>,
    addresses: BTreeMap<ListenerKind, Vec<SocketAddr>>,
    links: Links,
    runtime: Runtime,
}

impl Net {
    /// Binds every address in `config` and starts accepting.
    pub fn listen(mut config: NetConfig) -> Result<Self, NetError> {
        if config.addresses.iter().all(|&(kind, _)| kind == ListenerKind::Admin) {
            return Err(NetError::NoAddress);
        }
        let doze = Arc::<Doze>::default();
        let dozer = doze.clone();
        let runtime = match config.runtime.take() {
            Some(handle) => Runtime::borrowed(handle),
            None => Runtime::owned(config.threads, move || dozer.take())?,
        };
        let context = runtime.handle.enter();
        let acceptor = Arc::new(Acceptor::new(config, runtime.handle.metrics().num_workers(), doze)?);
        let (mut addresses, mut listeners) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for &(kind, address) in &acceptor.config.addresses {
            let (listener, bound) = listeners::bind(&acceptor, kind, address)?;
            addresses.entry(kind).or_default().push(bound);
            listeners.push(listener);
        }
        let pages = addresses.iter().filter(|(kind, _)| kind.has_pages()).flat_map(|(_, bound)| bound);
        acceptor.origins.own_ports.get_or_init(|| pages.map(SocketAddr::port).collect());
        // None starts until all are bound, so that a failure leaves nothing running.
        listeners.into_iter().for_each(|listener| drop(acceptor.tasks.spawn(listener)));
        acceptor
            .mailboxes
            .iter()
            .for_each(|mailbox| drop(acceptor.tasks.spawn(lane::run(acceptor.clone(), mailbox.clone()))));
        #[cfg(feature = "tls")]
        if let Some(source) = acceptor.config.certificate.clone().filter(crate::tls::Source::is_renewable) {
            acceptor
                .tasks
                .spawn(acceptor.stop.clone().run_until_cancelled_owned(source.follow(acceptor.certificate.clone())));
        }
        drop(context);
        Ok(Self { links: Links::new(&acceptor.mailboxes), acceptor, addresses, runtime })
    }

    /// The TCP addresses that it listens on, in the order given, with the ports that the system chose for 0.
    pub fn tcp_addresses(&self) -> &[SocketAddr] {
        self.addresses(ListenerKind::Tcp)
    }

    /// Likewise for WebSocket. A client's URL is `ws://` and one of these.
    pub fn websocket_addresses(&self) -> &[SocketAddr] {
        self.addresses(ListenerKind::WebSocket)
    }

    /// Likewise for `tls://`.
    #[cfg(feature = "tls")]
    pub fn tls_addresses(&self) -> &[SocketAddr] {
        self.addresses(ListenerKind::Tls)
    }

    /// Likewise for `wss://`.
    #[cfg(feature = "tls")]
    pub fn secure_websocket_addresses(&self) -> &[SocketAddr] {
        self.addresses(ListenerKind::SecureWebSocket)
    }

    /// Likewise for WebTransport, `https://`.
    #[cfg(feature = "webtransport")]
    pub fn webtransport_addresses(&self) -> &[SocketAddr] {
        self.addresses(ListenerKind::WebTransport)
    }

    /// The address of [`NetConfig::admin`], with the port that the system chose for 0.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.addresses(ListenerKind::Admin).first().copied()
    }

    fn addresses(&self, kind: ListenerKind) -> &[SocketAddr] {
        self.addresses.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// Shows new links a renewed certificate. Those that are open carry on.
    #[cfg(feature = "tls")]
    pub fn set_certificate(&mut self, certificate: crate::Certificate) {
        self.acceptor.certificate.set(certificate);
    }

    /// How many links the server knows of, greeted or not.
    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    /// Tells the server of new links, what has arrived, lost links and congestion. Call it before each tick.
    pub fn receive(&mut self, server: &mut Server) {
        self.links.receive(server, &self.acceptor.config);
    }

    /// Hands a tick's output to the threads that have the sockets. Each link gets one write and its datagrams, and an idle one is left alone.
    pub fn send(&mut self, outbox: Outbox<'_>) {
        self.links.send(outbox, &self.acceptor.config);
        self.acceptor.doze.rouse();
    }

    /// Stops listening, shuts the server down and runs its last tick, which tells every client why.
    pub fn shut_down(mut self, server: &mut Server, now: Duration) -> Closing {
        self.acceptor.stop.cancel();
        self.receive(server);
        server.shut_down();
        self.send(server.tick(now));
        Closing { tasks: self.acceptor.tasks.clone(), runtime: self.runtime.clone() }
    }
}

impl Drop for Net {
    fn drop(&mut self) {
        self.acceptor.close();
        // Only a running task can tell a QUIC peer that its link is over.
        let closing = Closing { tasks: self.acceptor.tasks.clone(), runtime: self.runtime.clone() };
        self.runtime.handle.spawn(closing.into_future());
    }
}

impl fmt::Debug for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut net = f.debug_struct("Net");
        net.field("addresses", &self.addresses).field("links", &self.links.len());
        net.finish_non_exhaustive()
    }
}

/// A shutdown under way. It is over when every client has its last bytes and has hung up, or after three seconds.
///
/// Await it in async code, and otherwise [`wait`](Self::wait).
#[must_use = "clients may not be told why they were closed unless this is waited for"]
pub struct Closing {
    tasks: TaskTracker,
    runtime: Runtime,
}

impl Closing {
    /// Blocks until it is over.
    ///
    /// # Panics
    ///
    /// In async code, like any blocking call of tokio's.
    pub fn wait(self) {
        self.runtime.handle.block_on(self.tasks.wait());
    }
}

impl IntoFuture for Closing {
    type Output = ();
    type IntoFuture = BoxFuture<'static, ()>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.tasks.wait().await;
            drop(self.runtime);
        })
    }
}

impl fmt::Debug for Closing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closing").field("tasks", &self.tasks.len()).finish_non_exhaustive()
    }
}
