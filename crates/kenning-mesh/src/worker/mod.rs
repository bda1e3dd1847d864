//! A worker: an authority for some shards, whose tick deltas go on the bus and whose sessions are on gateways.

mod adoption;
mod counts;
mod dossiers;
mod drain;
mod entities;
mod event_log;
mod events;
mod ghosts;
mod grants;
mod guests;
mod handover;
mod links;
mod messages;
mod peers;
mod planning;
mod realms;
mod shown;
mod trial;
mod walls;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kenning_core::mesh::{ORIGINS, Relayed, TickExport, WorkerEngine};
use kenning_core::{RealmId, Server};
use kenning_wire::codec::{Decoded, Malformed};

use crate::clock::Clock;
use crate::control::{self, Control};
use crate::declarations::Dialects;
use crate::message::{Message, WorkerMessage};
use crate::post::{Post, Received, Sender};
use crate::publisher::{Demand, Mask, Publisher};
use crate::{Area, Declarations, Identity, Layout, MeshCounters, MeshError, Parcels, Plan, WorkerState};
use counts::Counts;
use drain::Drain;
use entities::OwnedEntities;
use event_log::EventLog;
use ghosts::Ghosts;
pub(crate) use grants::Grants;
use guests::Guests;
pub use handover::Departure;
use links::GatewayLink;
use messages::Messages;
use peers::Peer;
use planning::Planning;
use realms::Realms;

/// The part of a mesh that runs the application. It has no socket and no clock.
///
/// In each turn of the loop: [`receive`](Self::receive) what has come, run the game on [`server_mut`](Self::server_mut) as on
/// any other, and send what [`tick`](Self::tick) gives.
pub struct Worker {
    engine: WorkerEngine,
    identity: Identity,
    dialects: Dialects,
    plan: Arc<Plan>,
    post: Post,
    clock: Clock,
    /// How many ticks it has run. Their numbers can skip, so timers go by this.
    age: u64,
    export: TickExport,
    relayed: Vec<Relayed>,
    realms: Realms,
    entities: OwnedEntities,
    publisher: Publisher,
    counts: Counts,
    gateways: BTreeMap<u8, GatewayLink>,
    links_opened: u64,
    guests: Guests,
    log: EventLog,
    /// By index. Our own is never heard from.
    peers: Vec<Peer>,
    ghosts: Ghosts,
    messages: Messages,
    planning: Planning,
    drain: Drain,
}

impl Worker {
    /// One that the layout lists, for a mesh with no bus. `start` counts the starts of all the mesh's workers, and keeps their
    /// entities' handles apart.
    pub fn new(declarations: &Declarations, identity: Identity, start: u64) -> Result<Self, MeshError> {
        Self::with_plan(declarations, &Plan::new(declarations), identity, start)
    }

    /// [`new`](Self::new), under a later plan that has it.
    pub fn with_plan(
        declarations: &Declarations,
        plan: &Plan,
        identity: Identity,
        start: u64,
    ) -> Result<Self, MeshError> {
        declarations.check().and_then(|()| plan.check(declarations))?;
        if plan.state(identity.index) == WorkerState::Left {
            return Err(MeshError::Layout(format!("it has no worker with index {}", identity.index)));
        }
        let engine = WorkerEngine::new(&declarations.schema, (start % u64::from(ORIGINS - 1)) as u32 + 1)?;
        let (dialects, mut peers) =
            (Dialects::new(declarations), Vec::from_iter(plan.workers().map(|_| Peer::default())));
        peers[usize::from(identity.index)].epoch = identity.epoch;
        Ok(Self {
            identity,
            plan: plan.clone().into(),
            post: Post::new(Sender::Worker(identity.index), identity.epoch, dialects.own_hash),
            clock: Clock::new(engine.server().tick_period(), declarations.layout.grace_ms),
            age: 0,
            export: TickExport::default(),
            relayed: Vec::new(),
            realms: Realms::default(),
            entities: OwnedEntities::default(),
            publisher: Publisher::default(),
            counts: Counts::default(),
            gateways: BTreeMap::new(),
            links_opened: 0,
            guests: Guests::default(),
            log: EventLog::default(),
            ghosts: Ghosts::default(),
            messages: Messages::default(),
            planning: Planning::default(),
            drain: Drain::default(),
            peers,
            dialects,
            engine,
        })
    }

    /// The server to run the game on. Its links and its ticks are the worker's business.
    pub fn server_mut(&mut self) -> &mut Server {
        self.engine.server_mut()
    }

    /// [`server_mut`](Self::server_mut), to read.
    pub fn server(&self) -> &Server {
        self.engine.server()
    }

    /// Its index in the plan, which for one that the layout lists is its place there.
    pub fn index(&self) -> usize {
        self.identity.index.into()
    }

    /// Whether a point is in one of this worker's shards. On a border it is in only one worker's.
    pub fn owns(&self, realm: RealmId, point: [f64; 3]) -> bool {
        let spaces = self.engine.authority().spaces();
        let territory = spaces.space(realm).map(|space| self.layout().territory(spaces, space, &self.plan));
        territory.and_then(|it| it.near([point; 2], 0.0).next()) == Some(self.identity.index)
    }

    /// How a realm is shared out now: each rectangle, with its worker's name.
    pub fn borders(&self, realm: RealmId) -> Vec<(&str, Area)> {
        let spaces = self.engine.authority().spaces();
        let territory = spaces.space(realm).map(|space| self.layout().territory(spaces, space, &self.plan));
        territory.into_iter().flat_map(|it| it.0).map(|(worker, area)| (self.plan.name(worker), area)).collect()
    }

    /// Lets it work beside nodes with other declarations, if one of the two only adds to the other. A bus calls it.
    pub fn learn(&mut self, declarations: &Declarations) -> Result<(), MeshError> {
        self.dialects.learn(declarations).map(drop)
    }

    /// Its traffic so far.
    pub fn counters(&self) -> MeshCounters {
        self.post.counters
    }

    /// How many of its entities the gateways want.
    pub fn demand(&self) -> Demand {
        self.publisher.demand()
    }

    /// Takes a message. One that cannot be read is counted, and what it would have said is sent again.
    pub fn receive(&mut self, message: &[u8]) {
        if let Err(cause) = self.take(message) {
            self.post.count_malformed(cause);
        }
    }

    fn take(&mut self, message: &[u8]) -> Decoded<()> {
        if Control::is_one(message) {
            return self.obey(Control::read(message)?);
        }
        let Some(Received { sender, epoch, declarations, message, .. }) = self.post.receive(message)? else {
            return Ok(());
        };
        self.dialects.of(declarations)?;
        match (sender, message) {
            (Sender::Worker(_), Message::Echo) => self.clock.hear_echo(),
            (Sender::Worker(from), Message::Envelope(envelope)) => self.open(from, [epoch, declarations], envelope)?,
            (Sender::Gateway(slot), Message::Uplink(uplink)) => {
                self.take_uplink(slot, [epoch, declarations], uplink)?
            }
            _ => return Err(Malformed("it is not for a worker")),
        }
        Ok(())
    }

    fn obey(&mut self, control: Control) -> Decoded<()> {
        match control {
            Control::Plan(plan) => self.take_plan(&plan)?,
            Control::Declarations(json) => control::learn(&json, |declarations| self.learn(declarations))?,
            Control::Busy(time) => self.note_tick_time(time),
            Control::Drain => _ = self.drain(),
        }
        Ok(())
    }

    /// Runs a tick, and gives the messages to send.
    ///
    /// `pack` is called for each departure. The application stops simulating what is going, and returns whatever the next
    /// worker's will need. An entity is a [ghost](Server::is_ghost) from then on.
    pub fn tick(&mut self, now: Duration, mut pack: impl FnMut(&Server, Departure) -> Vec<u8>) -> Parcels<'_> {
        self.clock.advance(now);
        self.age += 1;
        self.post.begin();
        self.drop_dead_gateways();
        self.review_dossiers();
        let mut export = std::mem::take(&mut self.export);
        self.engine.tick(now, &mut export, &mut self.relayed);

        self.follow_realms(&mut export);
        self.follow_entities(&export);
        self.follow_subscriptions();
        self.feed_ghosts();
        self.send_walls();
        self.relay(&mut export);
        self.publish();
        self.suspend_doubtful(&mut pack);
        self.hand_over(&mut pack);
        self.route_messages();
        self.steer_plan();
        self.send_markers();
        self.send_mail();
        self.export = export;

        self.give_up_silent_peers();
        self.expire_ghosts();
        self.keep_up_with_peers();
        self.write_bulletin();
        self.post.parcels()
    }

    fn write_bulletin(&mut self) {
        let (is_draining, is_drained) = (self.is_draining(), self.is_drained());
        let (server, bulletin) = (self.engine.server(), &mut self.post.bulletin);
        let vitals = &mut bulletin.vitals;
        (vitals.tick, vitals.sessions, vitals.entities) = (server.last_tick(), self.guests.len(), self.entities.len());
        (vitals.ghosts, vitals.is_draining) =
            (self.engine.authority().count().saturating_sub(vitals.entities), is_draining);
        (vitals.declarations, bulletin.plan, bulletin.is_drained) =
            (self.dialects.own_hash, Some(self.plan.clone()), is_drained);
    }

    #[inline]
    fn layout(&self) -> &Layout {
        &self.dialects.own.layout
    }

    #[inline]
    fn last_tick(&self) -> u64 {
        self.engine.server().last_tick()
    }

    fn tick_hz(&self) -> u64 {
        self.engine.server().catalog().tick_hz.into()
    }

    /// How long a session waits for a resume.
    fn resume_ticks(&self) -> u64 {
        (u64::from(self.engine.authority().limits().resume_ms) * self.tick_hz()).div_ceil(1000)
    }

    fn is_due(&self, times_a_second: u32) -> bool {
        self.last_tick().is_multiple_of(self.tick_hz().div_ceil(times_a_second.into()))
    }

    fn tell(&mut self, gateways: Mask, note: &WorkerMessage) {
        for slot in gateways.slots() {
            self.gateways.entry(slot).and_modify(|link| link.channel.push(note));
        }
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("identity", &self.identity).finish_non_exhaustive()
    }
}
