//! Listening, and what the listeners and links share with the game loop.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem};

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::NetConfig;
use super::origins::Origins;
use super::pipe::Pipe;
use crate::NetError;
use crate::socket::ByteStream;

/// Deep enough for everyone to come back at once after a restart. The usual default is 128.
pub const LISTEN_BACKLOG: u32 = 4096;
/// For each handshake beneath Kenning's own, whose limit starts only once there is a link.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Accepting fails when the process is out of descriptors, and would otherwise spin until one is free.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub struct Door {
    pub config: NetConfig,
    pub origins: Origins,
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

pub fn bind(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // It lets a restarted server have its port back. On Windows it would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket.listen(LISTEN_BACKLOG)?, bound))
}

impl Door {
    pub fn new(config: NetConfig) -> Result<Self, NetError> {
        Ok(Self {
            origins: Origins::parse(&config.origins)?,
            #[cfg(feature = "tls")]
            certificate: Arc::new(crate::tls::CurrentCertificate::new(config.certificate.clone())),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            places: Arc::new(Semaphore::new(config.max_connections)),
            news: Mutex::new(Some(Vec::new())),
            config,
        })
    }

    /// Gives each new socket a task of its own.
    pub async fn accept<F>(self: Arc<Self>, listener: TcpListener, serve: impl Fn(Arc<Self>, ByteStream, Peer) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        while let Some(accepted) = self.stop.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, address)) => {
                    if let Some(peer) = self.admit(address)
                        && stream.set_nodelay(true).is_ok()
                    {
                        self.tasks.spawn(serve(self.clone(), Box::new(stream), peer));
                    }
                }
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Takes a place under the limit on connections, if there is one.
    pub fn admit(&self, address: SocketAddr) -> Option<Peer> {
        let place = self.places.clone().try_acquire_owned();
        let place = place.inspect_err(|_| tracing::debug!(%address, "a connection was turned away")).ok()?;
        Some(Peer { address, place: Arc::new(place) })
    }

    /// Runs a handshake until it is done, it is late, or the server stops.
    #[cfg(feature = "tls")]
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
