//! A worker: an authority for some shards, whose tick deltas go on the bus and whose sessions are on gateways.

mod counts;
mod entities;
mod guests;
mod handover;
mod links;
mod shown;
mod walls;

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use kenning_core::mesh::{ORIGINS, Relayed, TickExport, WorkerEngine};
use kenning_core::{RealmId, Server};
use kenning_wire::codec::{Decoded, Malformed};

use crate::clock::Clock;
use crate::layout::Territory;
use crate::message::{Message, Note, RealmListing};
use crate::post::{Post, Received, Sender};
use crate::publisher::{Demand, Mask, Publisher};
use crate::{Declarations, Identity, Layout, MeshCounters, MeshError, Parcels};
use counts::Counts;
use entities::OwnedEntities;
use guests::Guests;
pub use handover::Departure;
use handover::Peer;
use links::GatewayLink;

struct OpenRealm {
    listing: RealmListing,
    /// Parents come before their children in this order.
    order: u64,
    territory: Territory,
}

/// The part of a mesh that runs the application. It has no socket and no clock.
///
/// In each turn of the loop: [`receive`](Self::receive) what has come, run the game on [`server_mut`](Self::server_mut) as on
/// any other, and send what [`tick`](Self::tick) gives.
pub struct Worker {
    engine: WorkerEngine,
    identity: Identity,
    layout: Layout,
    post: Post,
    clock: Clock,
    export: TickExport,
    relayed: Vec<Relayed>,
    /// By space.
    realms: HashMap<u64, OpenRealm>,
    /// The handles of open realms and of some that have closed, since news may name one after it has.
    realm_handles: BTreeMap<u64, RealmId>,
    realms_opened: u64,
    entities: OwnedEntities,
    publisher: Publisher,
    counts: Counts,
    gateways: BTreeMap<u8, GatewayLink>,
    links_opened: u64,
    guests: Guests,
    /// By index. Our own is never heard from.
    peers: Vec<Peer>,
}

impl Worker {
    /// `start` counts the starts of all the mesh's workers, and keeps their entities' handles apart.
    pub fn new(declarations: &Declarations, identity: Identity, start: u64) -> Result<Self, MeshError> {
        let Declarations { schema, layout } = declarations;
        declarations.check()?;
        if usize::from(identity.index) >= declarations.workers().len() {
            return Err(MeshError::Layout(format!("it has no worker with index {}", identity.index)));
        }
        let engine = WorkerEngine::new(schema, (start % u64::from(ORIGINS - 1)) as u32 + 1)?;
        Ok(Self {
            identity,
            layout: layout.clone(),
            post: Post::new(Sender::Worker(identity.index), identity.epoch, declarations.hash()),
            clock: Clock::new(engine.server().tick_period(), layout.grace_ms),
            export: TickExport::default(),
            relayed: Vec::new(),
            realms: HashMap::default(),
            realm_handles: BTreeMap::new(),
            realms_opened: 0,
            entities: OwnedEntities::default(),
            publisher: Publisher::default(),
            counts: Counts::default(),
            gateways: BTreeMap::new(),
            links_opened: 0,
            guests: Guests::default(),
            peers: declarations.workers().map(|_| Peer::default()).collect(),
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

    /// Its index in the layout.
    pub fn index(&self) -> usize {
        self.identity.index.into()
    }

    /// Whether a point is in one of this worker's shards. On a border it is in only one worker's.
    pub fn owns(&self, realm: RealmId, point: [f64; 3]) -> bool {
        let spaces = self.engine.authority().spaces();
        let territory = spaces.space(realm).map(|space| self.layout.territory(spaces, space));
        territory.and_then(|it| it.near([point; 2], 0.0).next()) == Some(self.identity.index)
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
        let Some(Received { sender, epoch, message, .. }) = self.post.receive(message)? else { return Ok(()) };
        match (sender, message) {
            (Sender::Worker(_), Message::Echo) => self.clock.hear_echo(),
            (Sender::Worker(from), Message::Mail { to_epoch, wall_time, packet }) => {
                self.engine.authority_mut().walls_mut().hear_time(wall_time)?;
                self.take_mail(from, epoch, to_epoch, &packet)?
            }
            (Sender::Gateway(slot), Message::Uplink(uplink)) => self.take_uplink(slot, epoch, uplink)?,
            _ => return Err(Malformed("it is not for a worker")),
        }
        Ok(())
    }

    /// Runs a tick, and gives the messages to send.
    ///
    /// `pack` is called for each departure. The application stops simulating what is going, and returns whatever the
    /// next worker's will need. Writes to a departed entity still succeed for a second, and are passed on.
    pub fn tick(&mut self, now: Duration, pack: impl FnMut(&Server, Departure) -> Vec<u8>) -> Parcels<'_> {
        self.clock.advance(now);
        self.post.begin();
        self.drop_dead_gateways();
        let mut export = std::mem::take(&mut self.export);
        self.engine.tick(now, &mut export, &mut self.relayed);

        self.follow_realms(&mut export);
        self.follow_entities(&export);
        self.follow_subscriptions();
        self.send_walls();
        self.relay(&mut export);
        self.publish();
        self.hand_over(pack);
        self.send_markers();
        self.send_mail();
        self.export = export;
        self.post.parcels()
    }

    fn follow_realms(&mut self, export: &mut TickExport) {
        for (space, opened) in export.realms.drain(..) {
            let note = match opened {
                Some((name, realm)) => {
                    let declaration = serde_json::to_string(&realm).expect("a realm is plain data");
                    let listing = RealmListing { space, name, declaration };
                    let spaces = self.engine.authority().spaces();
                    let (order, territory) = (self.realms_opened, self.layout.territory(spaces, space));
                    self.realms_opened += 1;
                    self.realms.insert(space, OpenRealm { listing: listing.clone(), order, territory });
                    self.realm_handles.extend(spaces.realm(space).map(|realm| (space, realm)));
                    Note::RealmOpened(listing)
                }
                None => {
                    self.realms.remove(&space);
                    self.gateways.values_mut().for_each(|link| link.walls.forget(space));
                    Note::RealmClosed(space)
                }
            };
            self.tell(self.publisher.slots(), &note);
        }
        // Forgetting in batches keeps the cost of a closed realm constant.
        if self.realm_handles.len() > 2 * self.realms.len() + 1024 {
            self.realm_handles.retain(|space, _| self.realms.contains_key(space));
        }
    }

    fn is_due(&self, times_a_second: u32) -> bool {
        let server = self.engine.server();
        server.last_tick().is_multiple_of(server.catalog().tick_hz.div_ceil(times_a_second).into())
    }

    fn tell(&mut self, gateways: Mask, note: &Note) {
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
