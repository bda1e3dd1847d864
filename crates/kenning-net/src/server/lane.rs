//! A lane: the one task that reads and writes the sockets of many links. There is one for each thread.
//!
//! A tick wakes it once, and it writes each link's bytes straight from the tick's batch. Only what a socket has no room
//! for is copied, into that link's backlog.

use std::future::poll_fn;
use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use futures_util::FutureExt;
use slotmap::SlotMap;

use super::accept::{Acceptor, lock};
use super::mailbox::{Arrival, Key, LinkEvent, LinkShared, Mailbox, Order, Orders, Work};
use crate::socket::{self, Ended, Kind, Socket};

/// How many links are served before the thread's other tasks have a turn.
const LINKS_A_TURN: u32 = 256;
/// So that a flood on one link does not hold up the others.
const READS_A_TURN: usize = 4;
/// With fewer links than this, waking for each that speaks costs too little to be worth a doze.
const LINKS_TO_DOZE: usize = 128;
/// How often a link is looked at until its datagrams have gone. QUIC tells nobody when they have.
const WATCH_PERIOD: Duration = Duration::from_millis(2);

/// One link.
struct Carried {
    socket: Box<dyn Socket>,
    waker: Waker,
    shared: Arc<LinkShared>,
    backlog: BytesMut,
    /// Whether the socket is waiting for room. It may be for bytes of its own, with no backlog here.
    is_full: bool,
    written: u64,
    /// What it has added to the news of `round`.
    brought: usize,
    round: u64,
    /// Whether it is in its lane's list of those whose datagrams may not have gone.
    is_watched: bool,
    /// These two are as the game loop was last told.
    is_jammed: bool,
    datagram_size: usize,
}

impl Carried {
    fn write(&mut self, mut bytes: &[u8]) {
        if !self.is_full {
            let length = bytes.len();
            self.is_full = self.socket.poll_write(&mut Context::from_waker(&self.waker), &mut bytes).is_pending();
            self.note_written(length - bytes.len());
        }
        self.backlog.extend_from_slice(bytes);
    }

    fn send_datagram(&mut self, bytes: &[u8]) {
        self.socket.send_datagram(&mut Context::from_waker(&self.waker), bytes);
        self.note_written(bytes.len());
    }

    /// Tells the game loop what has changed about the link's datagrams.
    fn review_datagrams(&mut self, mailbox: &Mailbox) {
        let (size, is_jammed) = (self.socket.datagram_size(), self.socket.is_jammed());
        if mem::replace(&mut self.datagram_size, size) != size {
            mailbox.tell(self.shared.key, LinkEvent::DatagramSize(size));
        }
        if mem::replace(&mut self.is_jammed, is_jammed) != is_jammed {
            mailbox.tell(self.shared.key, LinkEvent::Jammed(is_jammed));
        }
    }

    fn write_backlog(&mut self) {
        let (length, cx) = (self.backlog.len(), &mut Context::from_waker(&self.waker));
        self.is_full = socket::poll_drain(&mut *self.socket, cx, &mut self.backlog).is_pending();
        self.note_written(length - self.backlog.len());
        if !self.is_full {
            self.backlog = BytesMut::new();
        }
    }

    fn note_written(&mut self, bytes: usize) {
        self.written += bytes as u64;
        self.shared.written.store(self.written, Ordering::Relaxed);
    }

    /// Reads for as long as there is input and room for it.
    fn read(&mut self, mailbox: &Mailbox, limit: usize, now: Instant) -> Result<(), Ended> {
        let Self { socket, waker, shared, brought, round, .. } = self;
        for _ in 0..READS_A_TURN {
            if *brought >= limit && *round == lock(&mailbox.inbound).round {
                return Ok(());
            }
            let mut take = |kind, bytes: &[u8]| {
                let inbound = &mut *lock(&mailbox.inbound);
                if mem::replace(round, inbound.round) != inbound.round {
                    *brought = 0;
                }
                let event = if kind == Kind::Stream { LinkEvent::Read } else { LinkEvent::Datagram };
                inbound.news.push(bytes, |range| (shared.key, event(range, now)));
                // The item counts too, or a trickle of single bytes could take many times the limit.
                *brought += bytes.len() + size_of::<(Key, LinkEvent)>();
                if *brought >= limit {
                    inbound.news.items.push((shared.key, LinkEvent::Paused(shared.clone())));
                }
            };
            match socket.poll_read(&mut Context::from_waker(waker), &mut take) {
                Poll::Ready(outcome) => outcome?,
                Poll::Pending => return Ok(()),
            }
        }
        waker.wake_by_ref();
        Ok(())
    }
}

struct Lane {
    acceptor: Arc<Acceptor>,
    mailbox: Arc<Mailbox>,
    links: SlotMap<Key, Carried>,
    watched: Vec<Key>,
    served: u32,
}

/// Carries links from their first byte to their last, until the game loop has gone.
pub fn run(acceptor: Arc<Acceptor>, mailbox: Arc<Mailbox>) -> impl Future<Output = ()> {
    // Out of tokio's budget, every socket would seem to be full. The lane takes turns by itself.
    let (links, watched, served) = Default::default();
    tokio::task::coop::unconstrained(Lane { acceptor, mailbox, links, watched, served }.run())
}

impl Lane {
    async fn run(mut self) {
        let (mut woken, mut watch) = (Vec::new(), pin!(tokio::time::sleep(Duration::ZERO)));
        loop {
            let Work { arrivals, orders, is_over, .. } = poll_fn(|cx| {
                while !self.watched.is_empty() && watch.poll_unpin(cx).is_ready() {
                    self.review_watched();
                    watch.as_mut().reset((Instant::now() + WATCH_PERIOD).into());
                }
                self.mailbox.poll_work(cx)
            })
            .await;
            arrivals.into_iter().for_each(|arrival| self.open(arrival));
            if !orders.items.is_empty() {
                let was_watching = !self.watched.is_empty();
                self.obey(&orders).await;
                if !was_watching && !self.watched.is_empty() {
                    watch.as_mut().reset((Instant::now() + WATCH_PERIOD).into());
                }
                self.mailbox.return_orders(orders, self.links.len());
            }
            if is_over {
                break;
            }
            self.mailbox.swap_woken(&mut woken);
            if !woken.is_empty() && self.links.len() >= LINKS_TO_DOZE {
                self.acceptor.doze.allow();
            }
            let now = Instant::now();
            for key in woken.drain(..) {
                self.attend(key, now);
                self.take_turns().await;
            }
        }
        self.links.keys().collect::<Vec<_>>().into_iter().for_each(|key| self.end(key, true));
    }

    async fn obey(&mut self, orders: &Orders) {
        for (key, order) in &orders.items {
            match (order, self.links.get_mut(*key)) {
                (Order::Write(range), Some(link)) => link.write(&orders.bytes[range.clone()]),
                (Order::Datagram(range), Some(link)) => {
                    link.send_datagram(&orders.bytes[range.clone()]);
                    self.watched.extend((!mem::replace(&mut link.is_watched, true)).then_some(*key));
                }
                (Order::Write(_) | Order::Datagram(_), None) => {}
                (Order::Close, _) => self.end(*key, true),
                (Order::Abandon, _) => self.end(*key, false),
            }
            self.take_turns().await;
        }
    }

    fn review_watched(&mut self) {
        self.watched.retain(|&key| {
            let Some(link) = self.links.get_mut(key) else { return false };
            link.review_datagrams(&self.mailbox);
            link.is_watched = link.is_jammed;
            link.is_watched
        });
    }

    async fn take_turns(&mut self) {
        self.served = (self.served + 1) % LINKS_A_TURN;
        if self.served == 0 {
            tokio::task::yield_now().await;
        }
    }

    fn open(&mut self, Arrival { socket, peer, entropy }: Arrival) {
        let key = self.links.insert_with_key(|key| {
            let (address, mailbox, (written, is_woken)) = (peer.address.ip(), self.mailbox.clone(), Default::default());
            let shared = Arc::new(LinkShared { key, address, entropy, written, is_woken, mailbox, _place: peer.place });
            let (waker, backlog) = (shared.clone().into(), BytesMut::new());
            let (is_full, written, brought, round, is_watched, is_jammed, datagram_size) = Default::default();
            Carried {
                socket,
                waker,
                shared,
                backlog,
                is_full,
                written,
                brought,
                round,
                is_watched,
                is_jammed,
                datagram_size,
            }
        });
        let link = &mut self.links[key];
        self.mailbox.tell(key, LinkEvent::Opened(link.shared.clone()));
        link.review_datagrams(&self.mailbox);
        link.waker.wake_by_ref();
    }

    /// Looks at a link that has input, or room for output.
    fn attend(&mut self, key: Key, now: Instant) {
        let Some(link) = self.links.get_mut(key) else { return };
        link.shared.is_woken.swap(false, Ordering::AcqRel);
        if link.is_full {
            link.write_backlog();
        }
        if let Err(Ended) = link.read(&self.mailbox, self.acceptor.config.max_inbound_bytes, now) {
            self.end(key, false);
        }
    }

    /// Gives a link a task of its own, to see it out.
    fn end(&mut self, key: Key, sends_backlog: bool) {
        let Some(Carried { socket, backlog, shared, .. }) = self.links.remove(key) else { return };
        self.mailbox.tell(key, LinkEvent::Ended);
        let last = sends_backlog.then_some(backlog);
        self.acceptor.tasks.spawn(async move {
            socket::finish(socket, last).await;
            drop(shared);
        });
    }
}

impl Drop for Lane {
    // The news has links' shared states, and they have the mailbox.
    fn drop(&mut self) {
        let unread = mem::take(&mut lock(&self.mailbox.inbound).news);
        drop(unread);
    }
}
