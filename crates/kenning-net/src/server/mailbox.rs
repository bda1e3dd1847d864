//! What passes between the game loop and a lane: one batch of bytes each way, for all the lane's links.

use std::mem;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

use tokio::sync::OwnedSemaphorePermit;

use super::accept::{Peer, lock};
use crate::socket::Socket;

/// A batch that a burst has grown past these, for each link, is cut back.
const KEPT_INBOUND_BYTES: usize = 4 << 10;
const KEPT_OUTBOUND_BYTES: usize = 64 << 10;
const KEPT_ITEMS: usize = 4;

slotmap::new_key_type! {
    /// A link, within its lane.
    pub struct Key;
}

/// Items, and the bytes that they have ranges of.
pub struct Batch<Item> {
    pub items: Vec<Item>,
    pub bytes: Vec<u8>,
}

impl<Item> Default for Batch<Item> {
    fn default() -> Self {
        Self { items: Vec::new(), bytes: Vec::new() }
    }
}

impl<Item> Batch<Item> {
    pub fn push(&mut self, bytes: &[u8], item: impl FnOnce(Range<usize>) -> Item) {
        self.items.push(item(self.bytes.len()..self.bytes.len() + bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    fn recycle(&mut self, links: usize, kept_bytes: usize) {
        self.items.clear();
        self.bytes.clear();
        self.items.shrink_to(links * KEPT_ITEMS);
        self.bytes.shrink_to(links.saturating_mul(kept_bytes));
    }
}

/// What the game loop asks of one link.
pub enum Order {
    Write(Range<usize>),
    Datagram(Range<usize>),
    /// The server is done with it, once all that was ordered has gone.
    Close,
    /// Its backlog passed the limit, and is not to be sent.
    Abandon,
}

pub type Orders = Batch<(Key, Order)>;

/// What has become of one link.
pub enum LinkEvent {
    Opened(Arc<LinkShared>),
    /// The server measures round trips by the time.
    Read(Range<usize>, Instant),
    Datagram(Range<usize>, Instant),
    /// The most that a datagram to it can hold has changed.
    DatagramSize(usize),
    /// Its datagrams have begun to wait for the path, or no longer do.
    Jammed(bool),
    /// It has brought all that it may, and is left unread until it is woken.
    Paused(Arc<LinkShared>),
    Ended,
}

pub type News = Batch<(Key, LinkEvent)>;

/// A link that has been through its handshakes.
pub struct Arrival {
    pub socket: Box<dyn Socket>,
    pub peer: Peer,
    pub entropy: [u8; 16],
}

/// What both sides know of one link. It is also the waker of its socket.
pub struct LinkShared {
    pub key: Key,
    pub address: IpAddr,
    pub entropy: [u8; 16],
    /// All the bytes that the socket has taken.
    pub written: AtomicU64,
    /// Whether it is in its lane's list of those to look at.
    pub is_woken: AtomicBool,
    pub mailbox: Arc<Mailbox>,
    pub _place: Arc<OwnedSemaphorePermit>,
}

impl Wake for LinkShared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_woken.swap(true, Ordering::AcqRel) {
            self.mailbox.give(|work| work.woken.push(self.key));
        }
    }
}

#[derive(Default)]
pub struct Mailbox {
    work: Mutex<(Work, Option<Waker>)>,
    pub inbound: Mutex<Inbound>,
}

/// What waits for the lane. The limits on connections and on each link's backlog bound it.
#[derive(Default)]
pub struct Work {
    pub arrivals: Vec<Arrival>,
    pub orders: Orders,
    woken: Vec<Key>,
    /// The game loop has gone, and these orders are its last.
    pub is_over: bool,
}

/// What waits for the game loop.
#[derive(Default)]
pub struct Inbound {
    pub news: News,
    /// How many times the news has been taken.
    pub round: u64,
}

impl Mailbox {
    fn give<T>(&self, change: impl FnOnce(&mut Work) -> T) -> T {
        let mut guard = lock(&self.work);
        let (outcome, lane) = (change(&mut guard.0), guard.1.take());
        drop(guard);
        lane.into_iter().for_each(Waker::wake);
        outcome
    }

    /// Gives it back if the game loop has gone.
    pub fn admit(&self, arrival: Arrival) -> Option<Arrival> {
        self.give(|work| {
            if work.is_over {
                return Some(arrival);
            }
            work.arrivals.push(arrival);
            None
        })
    }
}

/// The game loop's side.
impl Mailbox {
    /// Swaps news that has been read for what has come since.
    pub fn swap_news(&self, news: &mut News) {
        let inbound = &mut *lock(&self.inbound);
        mem::swap(&mut inbound.news, news);
        inbound.round += 1;
    }

    /// Empties news that has been read, for `links` to use again.
    pub fn recycle_news(news: &mut News, links: usize) {
        news.recycle(links, KEPT_INBOUND_BYTES);
    }

    /// The batch to add a tick's orders to. It has any that the lane has not yet started on.
    pub fn open_orders(&self, links: usize) -> Orders {
        let mut orders = mem::take(&mut lock(&self.work).0.orders);
        if orders.items.is_empty() {
            orders.recycle(links, KEPT_OUTBOUND_BYTES);
        }
        orders
    }

    pub fn post_orders(&self, orders: Orders) {
        match orders.items.is_empty() {
            true => lock(&self.work).0.orders = orders,
            false => self.give(|work| work.orders = orders),
        }
    }

    pub fn close(&self) {
        self.give(|work| work.is_over = true);
    }
}

/// The lane's side.
impl Mailbox {
    /// Is ready when there is work, and gives all of it but the links that were woken.
    pub fn poll_work(&self, cx: &Context<'_>) -> Poll<Work> {
        let (work, lane) = &mut *lock(&self.work);
        let has_orders = !work.orders.items.is_empty();
        if !has_orders && work.woken.is_empty() && work.arrivals.is_empty() && !work.is_over {
            *lane = Some(cx.waker().clone());
            return Poll::Pending;
        }
        let orders = if has_orders { mem::take(&mut work.orders) } else { Orders::default() };
        Poll::Ready(Work { arrivals: mem::take(&mut work.arrivals), orders, woken: Vec::new(), is_over: work.is_over })
    }

    pub fn tell(&self, key: Key, event: LinkEvent) {
        lock(&self.inbound).news.items.push((key, event));
    }

    pub fn swap_woken(&self, empty: &mut Vec<Key>) {
        mem::swap(&mut lock(&self.work).0.woken, empty);
    }

    /// Lets the next tick use the memory of orders that have been carried out.
    pub fn return_orders(&self, mut orders: Orders, links: usize) {
        orders.recycle(links, KEPT_OUTBOUND_BYTES);
        let waiting = &mut lock(&self.work).0.orders;
        if waiting.items.is_empty() {
            mem::swap(waiting, &mut orders);
        }
    }
}
