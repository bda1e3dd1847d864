//! A gateway: a replicator, fed from a mirror of what its sessions need.

mod feed;
mod guests;
mod mirror;
mod readiness;
mod realms;
mod subscriptions;
mod walls;

use std::time::Duration;

use kenning_core::mesh::GatewayEngine;
use kenning_core::{Outbox, ReceivedCommand, Server};
use kenning_wire::codec::{Decoded, Malformed};

use crate::clock::Clock;
use crate::message::{Message, Note, Uplink};
use crate::post::{Post, Received, Sender};
use crate::{Address, Declarations, Identity, Layout, MeshCounters, MeshError, Parcels};
use feed::{Feed, WorkerTick};
use guests::Guests;
use mirror::Provenance;
use realms::Realms;
use subscriptions::Subscriptions;
use walls::Walls;

/// A snapshot takes the place of more of a worker's ticks than this, or than a second has if that is more.
const LONGEST_BACKLOG: u64 = 20;

/// The part of a mesh that holds the clients. It needs no code of the application's, and has no socket and no clock.
///
/// In each turn of the loop: [`receive`](Self::receive) what has come from the mesh, pass what has come from clients
/// to [`server_mut`](Self::server_mut), send them what [`tick`](Self::tick) gives, and send the mesh what
/// [`post`](Self::post) gives.
pub struct Gateway {
    engine: GatewayEngine,
    identity: Identity,
    layout: Layout,
    post: Post,
    clock: Clock,
    /// By worker.
    feeds: Vec<Feed>,
    realms: Realms,
    provenance: Provenance,
    subscriptions: Subscriptions,
    guests: Guests,
    walls: Walls,
}

impl Gateway {
    /// A gateway with no sessions, that has heard from no worker.
    pub fn new(declarations: &Declarations, identity: Identity) -> Result<Self, MeshError> {
        declarations.check()?;
        let slot = u8::try_from(identity.index).map_err(|_| MeshError::NoSlot(256))?;
        let (engine, layout) = (GatewayEngine::new(&declarations.schema)?, declarations.layout.clone());
        Ok(Self {
            identity,
            post: Post::new(Sender::Gateway(slot), identity.epoch, declarations.hash()),
            clock: Clock::new(engine.server().tick_period(), layout.grace_ms),
            feeds: declarations.workers().map(|_| Feed::new()).collect(),
            realms: Realms::new(&engine, &layout, declarations.workers().len()),
            provenance: Provenance::default(),
            subscriptions: Subscriptions::default(),
            guests: Guests::default(),
            walls: Walls::default(),
            layout,
            engine,
        })
    }

    /// The server that clients' links go to. Its events, its entities and its ticks are the gateway's business.
    pub fn server_mut(&mut self) -> &mut Server {
        self.engine.server_mut()
    }

    /// [`server_mut`](Self::server_mut), to read.
    pub fn server(&self) -> &Server {
        self.engine.server()
    }

    /// Its place among the mesh's gateways.
    pub fn slot(&self) -> usize {
        self.identity.index.into()
    }

    /// Its traffic so far.
    pub fn counters(&self) -> MeshCounters {
        self.post.counters
    }

    /// How many workers it is in step with: those that are neither silent nor being snapshotted.
    pub fn workers_in_step(&self) -> usize {
        self.feeds.iter().filter(|feed| feed.is_healthy()).count()
    }

    /// Takes a message. One that cannot be read is counted, and causes a resync if it was part of a worker's tick.
    pub fn receive(&mut self, message: &[u8]) {
        if let Err(cause) = self.take(message) {
            self.post.count_malformed(cause);
        }
    }

    fn take(&mut self, message: &[u8]) -> Decoded<()> {
        let Some(Received { sender, epoch, message, rest }) = self.post.receive(message)? else { return Ok(()) };
        let feed = match sender {
            Sender::Worker(index) => self.feeds.get_mut(usize::from(index)),
            Sender::Gateway(_) => None,
        };
        match (feed, message) {
            (None, Message::Echo) => self.clock.hear_echo(),
            (Some(feed), Message::Batch) => feed.take_batch(epoch, rest),
            (Some(feed), Message::Marker(marker)) => feed.take_marker(epoch, marker, self.identity.epoch, &self.clock),
            _ => return Err(Malformed("it is not for a gateway")),
        }
        Ok(())
    }

    /// Shows `watch` each command that has come since the last tick, on its way to a worker. It is for tools that need
    /// what only a gateway knows, such as [`Server::why`], and can answer with an event.
    pub fn watch_commands(&mut self, watch: impl FnMut(&mut Server, &ReceivedCommand)) {
        self.write_letters(watch);
    }

    /// Applies the workers' ticks that are due, runs one of its own, and gives the bytes for each client's link.
    pub fn tick(&mut self, now: Duration) -> Outbox<'_> {
        self.clock.advance(now);
        self.write_letters(|_, _| {});
        for worker in 0..self.feeds.len() as u16 {
            let due = self.feeds[usize::from(worker)].ticks_due();
            // Working through a long backlog would make this tick later still, and the next backlog longer.
            if due as u64 > self.tick_hz().max(LONGEST_BACKLOG) {
                self.ask_for_snapshot(worker);
            }
            for _ in 0..due {
                let tick = self.feeds[usize::from(worker)].next_tick();
                if let Some(Err(cause)) = tick.map(|tick| self.apply(worker, tick)) {
                    self.post.count_malformed(cause);
                    self.ask_for_snapshot(worker);
                }
            }
        }
        self.watch_workers();
        self.settle_handovers();
        self.update_walls();
        self.update_readiness();
        self.engine.server_mut().tick(now)
    }

    /// Realms open before the records that name them. Events find the entities that are about to go still there.
    fn apply(&mut self, worker: u16, tick: WorkerTick) -> Decoded<()> {
        if !self.follow_link(worker, &tick) {
            return Ok(());
        }
        let feed = &mut self.feeds[usize::from(worker)];
        let mut notes: Vec<Note> = feed.channel.accept(&tick.marker.notes)?;
        let mut outcome = self.take_realm_notes(worker, &mut notes);
        let batches = if self.verify(worker, &tick) { &tick.batches[..] } else { &[] };
        outcome = outcome.and(self.apply_records(worker, batches));
        for note in notes {
            outcome = outcome.and(self.take_note(worker, note));
        }
        self.apply_forgets();
        self.close_unlisted_realms();
        outcome
    }

    /// Gives the messages for the workers: what clients have said, and the changes in what their sessions need.
    pub fn post(&mut self) -> Parcels<'_> {
        self.post.begin();
        self.write_letters(|_, _| {});
        self.review_guests();
        let journal = self.renew_subscriptions();
        let mut qualities = self.measure_guests().into_iter();
        for (worker, feed) in (0..).zip(&mut self.feeds) {
            let change = if feed.take_wish_for_whole_subscription() {
                Some(self.subscriptions.whole())
            } else {
                journal.clone()
            };
            let uplink = Uplink {
                link: (feed.epoch, feed.link),
                shown: feed.tick.map(|theirs| [self.engine.server().last_tick(), theirs]),
                snapshot: feed.snapshot,
                subscription: self.subscriptions.fingerprint,
                change,
                letters: feed.channel.packet(),
                qualities: qualities.next().unwrap_or_default(),
            };
            self.post.send(Address::Worker(worker), &Message::Uplink(uplink), &[]);
        }
        self.post.parcels()
    }

    fn tick_hz(&self) -> u64 {
        self.engine.server().catalog().tick_hz.into()
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").field("identity", &self.identity).finish_non_exhaustive()
    }
}
