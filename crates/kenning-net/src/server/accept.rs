//! Listening, and what the listeners and links share with the game loop.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::NetConfig;
use super::origins::Origins;
use super::pipe::Pipe;
use super::proxies::{self, Proxies};
use crate::NetError;
use crate::socket::ByteStream;

/// For each handshake beneath Kenning's own, whose limit starts only once there is a link.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Accepting fails when the process is out of descriptors, and would otherwise spin until one is free.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub struct Door {
    pub config: NetConfig,
    pub origins: Origins,
    pub proxies: Proxies,
    #[cfg(feature = "tls")]
    pub certificate: Arc<crate::tls::CurrentCertificate>,
    /// Ends the listeners and plain HTTP. Links are closed one by one, after their last bytes.
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
    places: Arc<Semaphore>,
    /// The pipes that have something to tell the game loop, each once. `None` when that has gone.
    news: Mutex<Option<Vec<Arc<Pipe>>>>,
}

/// The other end of an accepted socket, which holds its place under the limit on connections.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub place: Arc<OwnedSemaphorePermit>,
}

impl Door {
    pub fn new(config: NetConfig) -> Result<Self, NetError> {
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
            news: Mutex::new(Some(Vec::new())),
            config,
        })
    }

    /// Gives each new socket a task of its own.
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
                            self.tasks.spawn(serve(self.clone(), Box::new(stream), peer));
                        }
                    }
                }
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

    /// Takes a place under the limit on connections, if there is one.
    pub fn admit(&self, address: SocketAddr) -> Option<Peer> {
        let place = self.places.clone().try_acquire_owned();
        let place = place.inspect_err(|_| tracing::debug!(%address, "a connection was turned away")).ok()?;
        Some(Peer { address: proxies::canonical(address), place: Arc::new(place) })
    }

    /// Runs a handshake until it is done, it is late, or the server stops.
    pub async fn handshake<T>(&self, peer: &Peer, handshake: impl Future<Output = io::Result<T>>) -> Option<T> {
        // Boxed, so that a link's task does not keep room for it for life.
        let timed = Box::pin(tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake));
        let outcome = self.stop.run_until_cancelled(timed).await?.unwrap_or_else(|late| Err(late.into()));
        outcome.inspect_err(|error| tracing::debug!(address = %peer.address, %error, "a handshake failed")).ok()
    }

    /// Lists a pipe for the game loop's next visit, or closes it if there will be none.
    pub fn announce(&self, pipe: &Arc<Pipe>) {
        match &mut *lock(&self.news) {
            Some(news) => news.push(pipe.clone()),
            None => pipe.close(),
        }
    }

    pub fn swap_news(&self, empty: &mut Vec<Arc<Pipe>>) {
        if let Some(news) = &mut *lock(&self.news) {
            mem::swap(news, empty);
        }
    }

    pub fn close(&self) {
        self.stop.cancel();
        self.tasks.close();
        let unseen = lock(&self.news).take();
        unseen.iter().flatten().for_each(|pipe| pipe.close());
    }
}

/// Nothing that runs under these locks is left half done by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
