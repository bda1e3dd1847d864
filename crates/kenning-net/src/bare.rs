//! A link with no client on it, for a caller that has no runtime.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use std::{io, mem};

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use crate::NetError;
use crate::endpoint::Endpoint;
use crate::farewell::Farewell;
use crate::runtime::Runtime;
use crate::socket::{self, Ended, Kind, Socket};

/// So that a flood of what is not for the caller cannot keep a read from returning.
const MAX_TRIES_A_READ: usize = 256;

/// Where a [`BareLink`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BareStage {
    /// It is not open yet.
    Connecting,
    /// It can be read and written.
    Open,
    /// It was closed, and is sending what is left.
    Closing,
    /// It could not be opened, was closed, or has been read to its end, as this says.
    Ended(String),
}

enum Link {
    Connecting(AbortOnDropHandle<io::Result<Box<dyn Socket + Sync>>>),
    Open { socket: Box<dyn Socket + Sync>, unsent: BytesMut, unread: BytesMut },
    Closing(Farewell),
    Ended(String),
}

/// Set when there may be something to do, until a wait has seen that.
#[derive(Default)]
struct Signal {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        *lock(&self.is_set) = true;
        self.changed.notify_all();
    }
}

/// The stream and datagrams of one link, for a client in another language. Only [`wait`](Self::wait) blocks, and other
/// threads can use the link meanwhile. Dropping it closes it.
pub struct BareLink {
    link: Mutex<Link>,
    signal: Arc<Signal>,
    waker: Waker,
    runtime: Runtime,
}

impl BareLink {
    /// Starts connecting, on the thread that watches the sockets of all connections.
    pub fn open(url: &str) -> Result<Self, NetError> {
        let (endpoint, runtime, signal) = (Endpoint::parse(url)?, Runtime::shared()?, Arc::<Signal>::default());
        let link = Link::Connecting(AbortOnDropHandle::new(runtime.handle.spawn(endpoint.connect())));
        Ok(Self { link: Mutex::new(link), waker: signal.clone().into(), signal, runtime })
    }

    /// Where it is now.
    pub fn stage(&self) -> BareStage {
        match &*self.current() {
            Link::Connecting(_) => BareStage::Connecting,
            Link::Open { .. } => BareStage::Open,
            Link::Closing(_) => BareStage::Closing,
            Link::Ended(why) => BareStage::Ended(why.clone()),
        }
    }

    /// How much was written that the system has yet to take. The caller must bound it.
    pub fn unsent_bytes(&self) -> usize {
        if let Link::Open { unsent, .. } = &*self.current() { unsent.len() } else { 0 }
    }

    /// Gives `take` up to `most` bytes of the stream, or a datagram and `true`, if either is waiting. A datagram of over
    /// `most` is lost.
    pub fn read(&self, most: usize, mut take: impl FnMut(&[u8], bool)) {
        let mut link = self.current();
        let Link::Open { socket, unread, .. } = &mut *link else { return };
        for _ in 0..MAX_TRIES_A_READ {
            if !unread.is_empty() {
                let count = unread.len().min(most);
                take(&unread[..count], false);
                return unread.advance(count);
            }
            let mut has_taken = false;
            let outcome = socket.poll_read(&mut self.context(), &mut |kind, bytes| match kind {
                Kind::Stream => unread.extend_from_slice(bytes),
                Kind::Datagram if (1..=most).contains(&bytes.len()) => {
                    take(bytes, true);
                    has_taken = true;
                }
                Kind::Datagram => {}
            });
            match outcome {
                _ if has_taken => return,
                _ if !unread.is_empty() => {}
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(Ended)) => {
                    *link = Link::Ended("the server hung up, or the network failed".to_owned());
                    break;
                }
                Poll::Pending => return,
            }
        }
        self.waker.wake_by_ref();
    }

    /// Writes to the stream, if it is open. What the system has no room for goes out during later calls.
    pub fn write(&self, bytes: &[u8]) {
        if let Link::Open { socket, unsent, .. } = &mut *self.current() {
            unsent.extend_from_slice(bytes);
            _ = socket::poll_drain(&mut **socket, &mut self.context(), unsent);
        }
    }

    /// Sends a datagram, if it is open and has them.
    pub fn write_datagram(&self, bytes: &[u8]) {
        if let Link::Open { socket, .. } = &mut *self.current() {
            socket.send_datagram(&mut self.context(), bytes);
        }
    }

    /// After a read that gave nothing: waits for input, for room to send, or for the stage to change.
    pub fn wait(&self, timeout: Duration) {
        if !matches!(*self.current(), Link::Ended(_)) {
            let waited = self.signal.changed.wait_timeout_while(lock(&self.signal.is_set), timeout, |is_set| !*is_set);
            *waited.unwrap_or_else(PoisonError::into_inner).0 = false;
        }
    }

    /// Sends what is left, and gives the server three seconds to hang up.
    pub fn close(&self) {
        let mut link = lock(&self.link);
        *link = match mem::replace(&mut *link, Link::Ended(String::new())) {
            Link::Connecting(_) => Link::closed(),
            Link::Open { socket, unsent, .. } => Link::Closing(Farewell::start(&self.runtime, socket, vec![unsent])),
            over => over,
        };
        self.waker.wake_by_ref();
    }

    /// The link, once it has done what it can without waiting.
    fn current(&self) -> MutexGuard<'_, Link> {
        let (mut link, cx) = (lock(&self.link), &mut self.context());
        let next = match &mut *link {
            Link::Connecting(task) => task.poll_unpin(cx).map(|outcome| match outcome.map_err(io::Error::from) {
                Ok(Ok(socket)) => Link::Open { socket, unsent: BytesMut::new(), unread: BytesMut::new() },
                Ok(Err(error)) | Err(error) => Link::Ended(error.to_string()),
            }),
            Link::Open { socket, unsent, .. } => {
                _ = socket::poll_drain(&mut **socket, cx, unsent);
                Poll::Pending
            }
            Link::Closing(farewell) => farewell.poll(cx).map(|()| Link::closed()),
            Link::Ended(_) => Poll::Pending,
        };
        if let Poll::Ready(next) = next {
            *link = next;
            self.waker.wake_by_ref();
        }
        link
    }

    fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }
}

impl Link {
    fn closed() -> Self {
        Self::Ended("it was closed".to_owned())
    }
}

impl Drop for BareLink {
    fn drop(&mut self) {
        self.close();
        if let Link::Closing(farewell) = &mut *lock(&self.link) {
            farewell.wait_until_sent();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
