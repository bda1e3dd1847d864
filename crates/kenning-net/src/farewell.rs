//! Seeing a client's link out, in a process that may be about to exit.

use std::sync::{Mutex, mpsc};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use futures_util::FutureExt;
use tokio::task::JoinHandle;

use crate::runtime::Runtime;
use crate::socket::{self, Socket};

/// From the close, and so the most that a dead link can cost.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// The task that sends a link's last bytes. It carries on when this is dropped.
pub struct Farewell {
    task: JoinHandle<()>,
    /// Its sender is dropped as the task ends. Unlike tokio's, it can be waited for in async code. The lock is for `Sync`.
    sending: Mutex<mpsc::Receiver<()>>,
    wait_until: Instant,
}

impl Farewell {
    pub fn start(runtime: &Runtime, socket: Box<dyn Socket>, last: Vec<BytesMut>) -> Self {
        let ((sender, sending), kept) = (mpsc::channel(), runtime.clone());
        let task = runtime.handle.spawn(async move {
            socket::finish(socket, last).await;
            drop((sender, kept));
        });
        // The caller's own runtime may need the very thread that would wait.
        let wait = if runtime.is_owned() { LONGEST_WAIT } else { Duration::ZERO };
        Self { task, sending: sending.into(), wait_until: Instant::now() + wait }
    }

    /// Ready once the peer has hung up too, or has had its time.
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.task.poll_unpin(cx).map(drop)
    }

    /// Blocks until the peer has hung up. An exit before that can reset the link, and a server on Windows then loses what it
    /// has yet to read. A server hangs up without its game, which may share this thread.
    pub fn wait_until_sent(&mut self) {
        if let Ok(sending) = self.sending.get_mut() {
            _ = sending.recv_timeout(self.wait_until.saturating_duration_since(Instant::now()));
        }
    }
}
