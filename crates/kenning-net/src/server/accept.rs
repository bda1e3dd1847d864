//! Listening, and what the listeners and links share with the game loop.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kenning_core::customer_of;
use kenning_emulator::{Conditions, Duplex};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::NetConfig;
use super::doze::Doze;
use super::emulated::Emulated;
use super::handshakes::{Handshake, Handshakes};
use super::mailbox::{Arrival, Mailbox};
use super::origins::Origins;
use super::proxies::{self, Proxies};
use crate::NetError;
use crate::socket::{self, ByteStream, Socket};

/// For each handshake beneath Kenning's own, whose limit starts only once there is a link.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Accepting fails when the process is out of descriptors, and would otherwise spin until one is free.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub struct Acceptor {
    pub config: NetConfig,
    pub origins: Origins,
    pub proxies: Proxies,
    #[cfg(feature = "tls")]
    pub certificate: Arc<crate::tls::CurrentCertificate>,
    /// Ends the listeners and plain HTTP. Links are closed one by one, after their last bytes.
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
    /// One for each lane.
    pub mailboxes: Vec<Arc<Mailbox>>,
    pub doze: Arc<Doze>,
    places: Arc<Semaphore>,
    handshakes: Handshakes,
    /// Links are dealt to the lanes in turn.
    dealt: AtomicUsize,
}

/// The other end of an accepted socket, which holds its place under the limit on connections.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub place: Arc<OwnedSemaphorePermit>,
    /// A link does not keep it.
    pub _handshake: Option<Arc<Handshake>>,
}

impl Acceptor {
    pub fn new(config: NetConfig, lanes: usize, doze: Arc<Doze>) -> Result<Self, NetError> {
        config.conditions.iter().try_for_each(Conditions::check).map_err(NetError::Conditions)?;
        Ok(Self {
            origins: Origins::parse(&config.origins)?,
            proxies: Proxies::new(&config)?,
            #[cfg(feature = "tls")]
            certificate: Arc::new(crate::tls::CurrentCertificate::new(
                config.certificate.as_ref().map(crate::tls::Source::load).transpose()?,
                config.addresses.iter().any(|&(kind, _)| kind.is_udp() || kind == super::ListenerKind::SecureWebSocket),
            )),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            places: Arc::new(Semaphore::new(config.max_connections)),
            handshakes: Handshakes::default(),
            mailboxes: (0..lanes).map(|_| Arc::default()).collect(),
            doze,
            dealt: AtomicUsize::new(0),
            config,
        })
    }

    /// Gives each new socket a task of its own, for its handshakes.
    pub async fn accept<S, F>(self: Arc<Self>, listener: TcpListener, serve: S)
    where
        S: Fn(Arc<Self>, ByteStream, Peer) -> F + Clone + Send + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        while let Some(accepted) = self.stop.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, address)) => {
                    if let Some(peer) = self.admit(address)
                        && stream.set_nodelay(true).is_ok()
                    {
                        if self.proxies.speaks_proxy_protocol(peer.address) {
                            self.tasks.spawn(self.clone().serve_proxied(stream, peer, serve.clone()));
                        } else {
                            self.tasks.spawn(serve(self.clone(), ByteStream::Left(stream), peer));
                        }
                    }
                }
                // The caller gave up while it waited, which Windows and the BSDs report. Those behind it need not wait.
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted) => {}
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    async fn serve_proxied<F: Future<Output = ()>>(
        self: Arc<Self>,
        stream: TcpStream,
        mut peer: Peer,
        serve: impl FnOnce(Arc<Self>, ByteStream, Peer) -> F,
    ) {
        let Some((stream, client)) = self.handshake(&peer, proxies::read_header(stream)).await else { return };
        peer.address = client.unwrap_or(peer.address);
        serve(self, stream, peer).await;
    }

    /// Takes a place under the limits on connections, if there is one.
    pub fn admit(&self, address: SocketAddr) -> Option<Peer> {
        let address = proxies::canonical(address);
        let admit = || {
            let _handshake = match customer_of(address.ip()).filter(|_| !self.proxies.trusts(address)) {
                Some(customer) => Some(self.handshakes.begin(customer, self.config.handshakes_per_address)?.into()),
                None => None,
            };
            Some(Peer { address, place: self.places.clone().try_acquire_owned().ok()?.into(), _handshake })
        };
        admit().or_else(|| {
            tracing::debug!(%address, "a connection was turned away");
            None
        })
    }

    /// Runs a handshake until it is done, it is late, or the server stops.
    pub async fn handshake<T>(&self, peer: &Peer, handshake: impl Future<Output = io::Result<T>>) -> Option<T> {
        let timed = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake);
        let outcome = self.stop.run_until_cancelled(timed).await?.unwrap_or_else(|late| Err(late.into()));
        outcome.inspect_err(|error| tracing::debug!(address = %peer.address, %error, "a handshake failed")).ok()
    }

    /// Hands a socket that has been through its handshakes to a lane, or sees it out if the game loop has gone.
    pub async fn open_link(&self, mut socket: Box<dyn Socket>, peer: Peer) {
        let mut entropy = [0; 16];
        if let Err(error) = getrandom::fill(&mut entropy) {
            return tracing::error!(%error, "a link was refused for want of random numbers");
        }
        let number = self.dealt.fetch_add(1, Ordering::Relaxed);
        if let Some(Ok(link)) = self.config.conditions.map(|conditions| Duplex::new(conditions.fork(number as u64))) {
            socket = Box::new(Emulated::new(socket, link));
        }
        let mailbox = &self.mailboxes[number % self.mailboxes.len()];
        if let Some(late) = mailbox.admit(Arrival { socket, peer, entropy }) {
            socket::finish(late.socket, None).await;
        }
    }

    pub fn close(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.mailboxes.iter().for_each(|mailbox| mailbox.close());
    }
}

/// Nothing that runs under these locks is left half done by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_has_only_so_many_handshakes_at_once_unless_it_is_loopback_or_a_proxy() {
        let config = NetConfig::default().handshakes_per_address(2).trusted_proxy("192.0.2.9");
        let acceptor = Acceptor::new(config, 1, Arc::default()).unwrap();
        let admit = |address: &str| acceptor.admit(SocketAddr::new(address.parse().unwrap(), 1));
        for (addresses, admitted) in [
            (["192.0.2.1", "192.0.2.1", "::ffff:192.0.2.1"], 2),
            (["2001:db8::1", "2001:db8::2", "2001:db8::3"], 2),
            (["192.0.2.1", "192.0.2.1", "192.0.2.2"], 3),
            (["192.0.2.9"; 3], 3),
            (["127.0.0.1"; 3], 3),
        ] {
            assert_eq!(addresses.map(admit).iter().flatten().count(), admitted, "{addresses:?}");
        }
    }
}
