//! The game loop's side of its links: which lane has each, and how far behind its socket is.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Wake;
use std::time::Instant;

use kenning_core::{Channel, Link, Outbox, Server};
use slotmap::SecondaryMap;

use super::NetConfig;
use super::mailbox::{Key, LinkEvent, LinkShared, Mailbox, News, Order, Orders};

/// Where a link's bytes go.
struct Route {
    lane: usize,
    key: Key,
    shared: Arc<LinkShared>,
    /// All the bytes that it has been given.
    ordered: u64,
    /// What `shared` said when last asked. Another thread writes that, so it is asked only when the answer could matter.
    written: u64,
    is_congested: bool,
    /// Whether its datagrams are waiting for the path.
    is_jammed: bool,
    is_abandoned: bool,
}

impl Route {
    fn has_backlog_over(&mut self, bytes: usize) -> bool {
        self.ordered - self.written > bytes as u64 && {
            self.written = self.shared.written.load(Ordering::Relaxed);
            self.ordered - self.written > bytes as u64
        }
    }
}

struct LaneEnd {
    mailbox: Arc<Mailbox>,
    links: SecondaryMap<Key, Link>,
    /// Empty between calls.
    news: News,
    orders: Orders,
}

pub struct Links {
    lanes: Vec<LaneEnd>,
    routes: HashMap<Link, Route, foldhash::fast::RandomState>,
    /// The links that were jammed, or whose backlog was over the mark, when last looked at.
    congested: Vec<Link>,
    /// When the last tick's output was handed over.
    sent_at: Instant,
}

impl Links {
    pub fn new(mailboxes: &[Arc<Mailbox>]) -> Self {
        let end = |mailbox: &Arc<Mailbox>| {
            let (links, news, orders) = Default::default();
            LaneEnd { mailbox: mailbox.clone(), links, news, orders }
        };
        let (routes, congested) = Default::default();
        Self { lanes: mailboxes.iter().map(end).collect(), routes, congested, sent_at: Instant::now() }
    }

    pub fn len(&self) -> usize {
        self.routes.len()
    }

    pub fn receive(&mut self, server: &mut Server, config: &NetConfig) {
        server.note_read(self.sent_at.elapsed());
        (0..self.lanes.len()).for_each(|lane| self.take_news(lane, server));
        self.congested.retain(|&link| {
            let Some(route) = self.routes.get_mut(&link) else { return false };
            route.is_congested = route.is_jammed || route.has_backlog_over(config.congested_bytes);
            server.set_congested(link, route.is_congested);
            route.is_congested
        });
    }

    fn take_news(&mut self, lane: usize, server: &mut Server) {
        let LaneEnd { mailbox, links, news, .. } = &mut self.lanes[lane];
        mailbox.swap_news(news);
        for (key, event) in news.items.drain(..) {
            match (event, links.get(key)) {
                (LinkEvent::Opened(shared), _) => {
                    let link = server.open_link(Some(shared.address), shared.entropy);
                    let (ordered, written, is_congested, is_jammed, is_abandoned) = Default::default();
                    self.routes.insert(
                        link,
                        Route { lane, key, shared, ordered, written, is_congested, is_jammed, is_abandoned },
                    );
                    links.insert(key, link);
                }
                (LinkEvent::Read(range, arrived), Some(&link)) => {
                    server.receive_timed(link, &news.bytes[range], arrived.saturating_duration_since(self.sent_at));
                }
                (LinkEvent::Datagram(range, arrived), Some(&link)) => {
                    server.receive_datagram(link, &news.bytes[range], arrived.saturating_duration_since(self.sent_at));
                }
                (LinkEvent::DatagramSize(bytes), Some(&link)) => server.set_datagram_size(link, bytes),
                (LinkEvent::Jammed(is_jammed), Some(&link)) => {
                    let Some(route) = self.routes.get_mut(&link) else { continue };
                    route.is_jammed = is_jammed;
                    // The next look at the congested ones settles it.
                    self.congested.extend((!mem::replace(&mut route.is_congested, true)).then_some(link));
                }
                (LinkEvent::Paused(shared), _) => shared.wake(),
                (LinkEvent::Ended, Some(&link)) => {
                    links.remove(key);
                    self.routes.remove(&link);
                    server.link_lost(link);
                }
                // The server closed it first.
                (_, None) => {}
            }
        }
        Mailbox::recycle_news(news, links.len());
    }

    pub fn send(&mut self, outbox: Outbox<'_>, config: &NetConfig) {
        self.sent_at = Instant::now();
        self.lanes.iter_mut().for_each(|lane| lane.orders = lane.mailbox.open_orders(lane.links.len()));
        for outgoing in outbox {
            let link = outgoing.link();
            let Some(route) = self.routes.get_mut(&link) else { continue };
            let (key, LaneEnd { orders, links, .. }) = (route.key, &mut self.lanes[route.lane]);
            route.ordered += outgoing.bytes().len() as u64;
            if !route.is_abandoned && route.has_backlog_over(config.max_outbound_bytes) {
                let address = route.shared.address;
                tracing::warn!(%address, "a link was dropped: its backlog would pass `max_outbound_bytes`");
                route.is_abandoned = true;
                orders.items.push((key, Order::Abandon));
            }
            if !route.is_abandoned {
                let order = if outgoing.channel() == Channel::Datagram { Order::Datagram } else { Order::Write };
                orders.push(outgoing.bytes(), |range| (key, order(range)));
            }
            if outgoing.is_last() {
                orders.items.push((key, Order::Close));
                links.remove(key);
                self.routes.remove(&link);
            } else if !route.is_congested && route.has_backlog_over(config.congested_bytes) {
                route.is_congested = true;
                self.congested.push(link);
            }
        }
        self.lanes.iter_mut().for_each(|lane| lane.mailbox.post_orders(mem::take(&mut lane.orders)));
    }
}
