//! Listening, and what the listeners and links share with the game loop.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::NetConfig;
use super::pipe::{self, Pipe};

/// Deep enough for everyone to come back at once after a restart. The usual default is 128.
const LISTEN_BACKLOG: u32 = 4096;
/// Accepting fails when the process is out of descriptors, and would otherwise spin until one is free.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub struct Door {
    pub config: NetConfig,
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

pub async fn serve_tcp(door: Arc<Door>, stream: TcpStream, peer: Peer) {
    pipe::serve(&door, Box::new(stream), peer).await;
}

impl Door {
    pub fn new(config: NetConfig) -> Self {
        Self {
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            places: Arc::new(Semaphore::new(config.max_connections)),
            news: Mutex::new(Some(Vec::new())),
            config,
        }
    }

    /// Starts a task that gives each new socket a task of its own.
    pub fn accept<F>(self: &Arc<Self>, listener: TcpListener, serve: fn(Arc<Self>, TcpStream, Peer) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let door = self.clone();
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, address)) => match door.places.clone().try_acquire_owned() {
                        Ok(place) if stream.set_nodelay(true).is_ok() => {
                            door.tasks.spawn(serve(door.clone(), stream, Peer { address, place: Arc::new(place) }));
                        }
                        _ => tracing::debug!(%address, "a connection was turned away"),
                    },
                    Err(error) => {
                        tracing::warn!(%error, "a connection could not be accepted");
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                }
            }
        }));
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
