//! A gateway: a replicator, fed from a mirror of what its sessions need.

mod feed;
mod guests;
mod mirror;
mod readiness;
mod realms;
mod resumes;
mod subscriptions;
mod walls;

use std::time::Duration;

use kenning_core::mesh::GatewayEngine;
use kenning_core::{Outbox, ReceivedCommand, Server};
use kenning_wire::codec::{Decoded, Malformed};

use crate::clock::Clock;
use crate::control::{self, Control};
use crate::declarations::Dialects;
use crate::message::{GatewayMessage, Message, Uplink, WorkerMessage};
use crate::post::{Post, Received, Sender};
use crate::provenance::Provenance;
use crate::{Address, Declarations, Identity, Layout, MeshCounters, MeshError, Parcels, Plan, WorkerState};
use feed::{Feed, WorkerTick};
use guests::Guests;
use mirror::Counts;
use realms::Realms;
use resumes::Resumes;
use subscriptions::Subscriptions;
use walls::Walls;

/// A snapshot takes the place of more of a worker's ticks than this, or than a second has if that is more.
const LONGEST_BACKLOG: u64 = 20;
/// The low bits of the epoch that workers know it by count the times that it has taken up newer declarations.
const RENEWAL_BITS: u32 = 16;
const LAGS_A_SECOND: u64 = 4;
/// More than are on their way to a worker at once.
const ROUTINGS_KEPT: usize = 64;

/// The part of a mesh that holds the clients. It needs no code of the application's, and has no socket and no clock.
///
/// In each turn of the loop: [`receive`](Self::receive) what has come from the mesh, pass what has come from clients
/// to [`server_mut`](Self::server_mut), send them what [`tick`](Self::tick) gives, and send the mesh what
/// [`post`](Self::post) gives.
pub struct Gateway {
    engine: GatewayEngine,
    identity: Identity,
    epoch: u64,
    dialects: Dialects,
    plan: Plan,
    post: Post,
    clock: Clock,
    /// By worker.
    feeds: Vec<Feed>,
    realms: Realms,
    provenance: Provenance,
    counts: Counts,
    subscriptions: Subscriptions,
    guests: Guests,
    resumes: Resumes,
    walls: Walls,
    is_draining: bool,
}

impl Gateway {
    /// A gateway with no sessions, that has heard from no worker.
    pub fn new(declarations: &Declarations, identity: Identity) -> Result<Self, MeshError> {
        Self::with_plan(declarations, &Plan::new(declarations), identity)
    }

    /// [`new`](Self::new), under a later plan.
    pub fn with_plan(declarations: &Declarations, plan: &Plan, identity: Identity) -> Result<Self, MeshError> {
        declarations.check().and_then(|()| plan.check(declarations))?;
        let engine = GatewayEngine::new(&declarations.schema)?;
        Self::assemble(engine, Dialects::new(declarations), plan.clone(), identity, identity.epoch << RENEWAL_BITS)
    }

    fn assemble(
        engine: GatewayEngine,
        dialects: Dialects,
        plan: Plan,
        identity: Identity,
        epoch: u64,
    ) -> Result<Self, MeshError> {
        let (slot, layout) = (u8::try_from(identity.index).map_err(|_| MeshError::NoSlot(256))?, &dialects.own.layout);
        let (provenance, counts, subscriptions, guests, resumes, walls, is_draining) = Default::default();
        Ok(Self {
            post: Post::new(Sender::Gateway(slot), epoch, dialects.own_hash),
            clock: Clock::new(engine.server().tick_period(), layout.grace_ms),
            feeds: plan.workers().map(|_| Feed::new()).collect(),
            realms: Realms::new(&engine, layout, &plan),
            engine,
            identity,
            epoch,
            dialects,
            plan,
            provenance,
            counts,
            subscriptions,
            guests,
            resumes,
            walls,
            is_draining,
        })
    }

    /// Lets it serve workers with other declarations, if one of the two only adds to the other. A bus calls it.
    ///
    /// Newer ones become its own. It then drops every link, and its clients resume with the new catalog.
    pub fn learn(&mut self, declarations: &Declarations) -> Result<(), MeshError> {
        if self.dialects.learn(declarations)? {
            tracing::info!("taking up newer declarations");
            let (dialects, engine) = (self.dialects.renewed(declarations)?, GatewayEngine::new(&declarations.schema)?);
            let new = Self::assemble(engine, dialects, self.plan.clone(), self.identity, self.epoch + 1)?;
            let old = std::mem::replace(self, new);
            // The workers may have yet to hear which events its clients have had.
            for (feed, before) in self.feeds.iter_mut().zip(&old.feeds) {
                let last = (old.engine.server().last_tick(), before.events);
                for &(tick, events) in before.routed.iter().rev().chain([&last]) {
                    feed.channel.push(&GatewayMessage::Routed { epoch: old.epoch, tick, events });
                }
            }
            self.engine.succeed(old.engine);
            (self.post.counters, self.is_draining) = (old.post.counters, old.is_draining);
        }
        Ok(())
    }

    /// Takes up a later version of the layout. Workers tell it of each, and so does a bus.
    pub fn follow(&mut self, plan: &Plan) -> Result<(), MeshError> {
        if plan.version() > self.plan.version() {
            plan.check(&self.dialects.own)?;
            self.plan = plan.clone();
            self.feeds.resize_with(self.feeds.len().max(plan.workers().len()), Feed::new);
            self.follow_borders();
        }
        Ok(())
    }

    /// Has it turn clients away, and drop its links over two seconds. Their sessions resume on any other gateway. Go on
    /// ticking until it [is drained](Self::is_drained).
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Whether it has been told to [drain](Self::drain).
    pub fn is_draining(&self) -> bool {
        self.is_draining
    }

    /// Whether it has no session left, and the workers that it can hear know so.
    pub fn is_drained(&self) -> bool {
        self.is_draining
            && self.resumes.is_empty()
            && self.guests.are_passed_on(|it| self.feeds[usize::from(it)].is_silent)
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
        if Control::is_one(message) {
            return self.obey(Control::read(message)?);
        }
        let Some(Received { sender, epoch, declarations, message, rest }) = self.post.receive(message)? else {
            return Ok(());
        };
        self.dialects.of(declarations)?;
        let feed = match sender {
            Sender::Worker(index) => self.feeds.get_mut(usize::from(index)),
            Sender::Gateway(_) => None,
        };
        match (feed, message) {
            (None, Message::Echo) => self.clock.hear_echo(),
            (Some(feed), Message::Batch(tick)) => feed.take_batch((epoch, tick), rest),
            (Some(feed), Message::Marker(marker)) => {
                feed.take_marker([epoch, declarations], marker, self.epoch, &self.clock)
            }
            _ => return Err(Malformed("it is not for a gateway")),
        }
        Ok(())
    }

    fn obey(&mut self, control: Control) -> Decoded<()> {
        match control {
            Control::Plan(plan) => self.take_plan(&plan)?,
            Control::Declarations(json) => control::learn(&json, |declarations| self.learn(declarations))?,
            Control::Busy(_) => {}
            Control::Drain => self.drain(),
        }
        Ok(())
    }

    fn take_plan(&mut self, plan: &Plan) -> Decoded<()> {
        self.follow(plan).map_err(|_| Malformed("a plan is for other declarations"))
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
        self.restore_sessions();
        self.is_draining.then(|| self.shed_guests());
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
        let mut notes: Vec<WorkerMessage> = feed.channel.accept(&tick.marker.notes)?;
        if feed.channel.received() == tick.marker.all_notes {
            feed.events = feed.events.max(tick.marker.events);
        }
        let mut outcome = self.take_realm_notes(worker, &mut notes);
        if self.verify(worker, &tick) {
            outcome = outcome.and(self.apply_records(worker, &tick));
        }
        for note in notes {
            outcome = outcome.and(self.take_note(worker, note));
        }
        let (tick, tick_hz) = (self.engine.server().last_tick(), self.tick_hz());
        self.provenance.apply_forgets(tick, tick_hz, &mut self.engine.mirror());
        self.close_unlisted_realms();
        outcome
    }

    /// Gives the messages for the workers: what clients have said, and the changes in what their sessions need.
    pub fn post(&mut self) -> Parcels<'_> {
        self.post.begin();
        self.write_letters(|_, _| {});
        self.review_guests();
        let journal = self.renew_subscriptions();
        let (mut qualities, tick) = (self.measure_guests().into_iter(), self.engine.server().last_tick());
        let has_lags =
            self.layout().ghost_margin.is_some() && tick.is_multiple_of(self.tick_hz().div_ceil(LAGS_A_SECOND));
        let all_shown: Vec<_> = self.feeds.iter().take_while(|_| has_lags).map(|feed| feed.tick).collect();
        for (worker, feed) in (0..).zip(&mut self.feeds) {
            let qualities = qualities.next().unwrap_or_default();
            if feed.is_silent && self.plan.state(worker) == WorkerState::Left {
                continue;
            }
            if feed.routed.front().map_or(0, |&(_, events)| events) != feed.events {
                feed.routed.truncate(ROUTINGS_KEPT - 1);
                feed.routed.push_front((tick, feed.events));
                feed.channel.push(&GatewayMessage::Routed { epoch: self.epoch, tick, events: feed.events });
            }
            let change = if feed.take_wish_for_whole_subscription() {
                Some(self.subscriptions.whole())
            } else {
                journal.clone()
            };
            let uplink = Uplink {
                link: (feed.epoch, feed.link),
                shown: feed.tick.map(|theirs| [tick, theirs]),
                all_shown: all_shown.clone(),
                plan: self.plan.version(),
                snapshot: feed.snapshot,
                subscription: self.subscriptions.fingerprint,
                change,
                letters: feed.channel.packet(),
                qualities,
            };
            self.post.send(Address::Worker(worker), &Message::Uplink(uplink), &[]);
        }
        let (entities, vitals) = (self.engine.authority().count(), &mut self.post.bulletin.vitals);
        (vitals.tick, vitals.entities, vitals.sessions) = (tick, entities, self.guests.len());
        (vitals.is_draining, vitals.declarations) = (self.is_draining, self.dialects.own_hash);
        self.post.parcels()
    }

    fn layout(&self) -> &Layout {
        &self.dialects.own.layout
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
