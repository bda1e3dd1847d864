//! One link: the bytes waiting in each direction between the game loop and the task that has the socket.

use std::future::poll_fn;
use std::mem;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use futures_util::task::AtomicWaker;
use kenning_core::Link;
use tokio::sync::OwnedSemaphorePermit;

use super::NetConfig;
use super::accept::{Door, Peer, lock};
use crate::socket::{self, Ended, Socket};

/// A buffer that a burst has grown past these is let go, and not kept for the life of the link.
const KEPT_INBOUND_BYTES: usize = 4 << 10;
const KEPT_OUTBOUND_BYTES: usize = 64 << 10;

pub struct Pipe {
    /// Set when the game loop first sees it.
    pub link: OnceLock<Link>,
    pub address: IpAddr,
    pub entropy: [u8; 16],
    state: Mutex<State>,
    task: AtomicWaker,
    _place: Arc<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Fate {
    #[default]
    Open,
    /// The server is done with it, once what is queued has gone.
    Closed,
    /// The peer has gone, or its backlog passed the limit.
    Lost,
}

/// What has arrived and when, by which the server measures round trips.
#[derive(Default)]
pub struct Inbound {
    bytes: Vec<u8>,
    /// Where each read starts, and its time.
    reads: Vec<(usize, Instant)>,
}

impl Inbound {
    /// Any more in one tick count as part of the last.
    const MOST_READS: usize = 16;

    fn push(&mut self, bytes: &[u8]) {
        if self.reads.len() < Self::MOST_READS {
            self.reads.push((self.bytes.len(), Instant::now()));
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub fn reads(&self) -> impl Iterator<Item = (&[u8], Instant)> {
        let ends = self.reads.iter().skip(1).map(|&(start, _)| start).chain([self.bytes.len()]);
        self.reads.iter().zip(ends).map(|(&(start, arrived), end)| (&self.bytes[start..end], arrived))
    }
}

#[derive(Default)]
struct State {
    fate: Fate,
    inbound: Inbound,
    /// Whether reading has stopped until the game loop takes `inbound`.
    is_paused: bool,
    is_announced: bool,
    outbound: BytesMut,
    /// The size of the batch that the task has taken and not finished writing.
    writing: usize,
    is_congested: bool,
}

impl State {
    fn backlog(&self) -> usize {
        self.outbound.len() + self.writing
    }
}

/// The game loop's side.
impl Pipe {
    /// Puts what has arrived in `inbound`, and says whether the link was lost after it.
    pub fn swap_inbound(&self, inbound: &mut Inbound) -> bool {
        inbound.bytes.clear();
        inbound.bytes.shrink_to(KEPT_INBOUND_BYTES);
        inbound.reads.clear();
        let mut state = lock(&self.state);
        mem::swap(&mut state.inbound, inbound);
        state.is_announced = false;
        if mem::take(&mut state.is_paused) {
            self.task.wake();
        }
        state.fate == Fate::Lost
    }

    /// Adds to the backlog without waking the task, and says whether that made the link congested.
    pub fn queue(&self, bytes: &[u8], config: &NetConfig) -> bool {
        let mut state = lock(&self.state);
        if state.fate == Fate::Open && state.backlog() + bytes.len() > config.max_outbound_bytes {
            tracing::warn!(address = %self.address, "a link was dropped: its backlog would pass `max_outbound_bytes`");
            (state.fate, state.outbound) = (Fate::Lost, BytesMut::new());
        }
        if state.fate != Fate::Open {
            return false;
        }
        state.outbound.extend_from_slice(bytes);
        state.backlog() > config.congested_bytes && !mem::replace(&mut state.is_congested, true)
    }

    pub fn wake(&self) {
        self.task.wake();
    }

    pub fn stays_congested(&self, congested_bytes: usize) -> bool {
        let mut state = lock(&self.state);
        state.is_congested = state.backlog() > congested_bytes;
        state.is_congested
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        if state.fate == Fate::Open {
            state.fate = Fate::Closed;
        }
        drop(state);
        self.task.wake();
    }
}

/// The task's side.
impl Pipe {
    fn tell(self: &Arc<Self>, door: &Door, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        if !mem::replace(&mut state.is_announced, true) {
            drop(state);
            door.announce(self);
        }
    }

    /// Writes until there is nothing to write or no room for it.
    fn write(&self, cx: &mut Context<'_>, socket: &mut dyn Socket, batch: &mut Bytes) {
        while socket.poll_write(cx, batch).is_ready() {
            // Letting go of the written bytes lets `outbound` use their memory again.
            *batch = Bytes::new();
            let mut state = lock(&self.state);
            state.writing = state.outbound.len();
            *batch = match state.writing {
                0 => return,
                1..=KEPT_OUTBOUND_BYTES => state.outbound.split().freeze(),
                _ => mem::take(&mut state.outbound).freeze(),
            };
        }
    }

    /// Reads for as long as there is input and room for it, and is ready when the link is over.
    fn poll_read(self: &Arc<Self>, cx: &mut Context<'_>, socket: &mut dyn Socket, door: &Door) -> Poll<()> {
        loop {
            let mut state = lock(&self.state);
            state.is_paused = state.inbound.bytes.len() >= door.config.max_inbound_bytes;
            match state.fate {
                Fate::Open if state.is_paused => return Poll::Pending,
                Fate::Open => drop(state),
                Fate::Closed | Fate::Lost => return Poll::Ready(()),
            }
            let mut take = |bytes: &[u8]| self.tell(door, |state| state.inbound.push(bytes));
            if let Err(Ended) = std::task::ready!(socket.poll_read(cx, &mut take)) {
                return Poll::Ready(());
            }
        }
    }
}

/// Carries one link from its first byte to its last.
pub async fn serve(door: &Door, mut socket: Box<dyn Socket>, peer: Peer) {
    let mut entropy = [0; 16];
    if let Err(error) = getrandom::fill(&mut entropy) {
        return tracing::error!(%error, "a link was refused for want of random numbers");
    }
    let (link, state, task) = Default::default();
    let address = peer.address.ip();
    let pipe = Arc::new(Pipe { link, address, entropy, state, task, _place: peer.place });
    pipe.tell(door, |_| {});

    let mut batch = Bytes::new();
    poll_fn(|cx| {
        pipe.task.register(cx.waker());
        pipe.write(cx, &mut *socket, &mut batch);
        pipe.poll_read(cx, &mut *socket, door)
    })
    .await;

    let mut last = None;
    pipe.tell(door, |state| {
        let (batch, rest) = (batch, mem::take(&mut state.outbound).freeze());
        last = (mem::replace(&mut state.fate, Fate::Lost) == Fate::Closed).then_some([batch, rest]);
    });
    socket::finish(socket, last.into_iter().flatten()).await;
}
