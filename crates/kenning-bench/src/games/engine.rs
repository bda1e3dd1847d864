//! Kenning in a game scene, driven through the public API as a game would, over links in memory.

use std::time::{Duration, Instant};

use fastrand::Rng;
use foldhash::{HashMap, HashMapExt};
use kenning::client::{Client, EntityRef};
use kenning::emulator::{Conditions, Kind};
use kenning::{
    Admission, Archetype, Channel, Entity, Event, Link, Profile, RealmId, Reference, Route, Schema, Server,
    ServerEvent, Session, Value,
};
use kenning_wire::message::ClientMessage;
use kenning_wire::typed::Record;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::check::{Held, Seen};
use super::motion::Body;
use super::peer::Peer;
use super::sight::{Sight, Teammate, team_of};
use super::world::{Input, World};
use super::{ANGLE_TOLERANCE, BANDS, Contestant, LEAVE_RADIUS, WIDE_RADIUS, has_real_client, time_of};
use crate::Failure;
use crate::figures::{Records, Sample};
use crate::mail::Mail;
use crate::scene::{RADIUS, TOLERANCE};
use crate::verify::require;

#[derive(Archetype)]
pub(super) struct Prop {
    #[net(position, fixed)]
    at: [f32; 3],
    health: u8,
}

/// A creature, or a player with no pitch.
#[derive(Archetype)]
struct Walker {
    #[net(position)]
    at: [f32; 3],
    #[net(angle, bits = 8, smooth, tolerance = ANGLE_TOLERANCE)]
    yaw: f32,
    health: u8,
}

#[derive(Archetype)]
struct Soldier {
    #[net(position)]
    at: [f32; 3],
    #[net(angle, bits = 8, smooth, tolerance = ANGLE_TOLERANCE)]
    yaw: f32,
    #[net(range = -1.6..=1.6, bits = 8, smooth, tolerance = ANGLE_TOLERANCE)]
    pitch: f32,
    health: u8,
}

#[derive(Event)]
pub(super) struct Hit {
    #[net(targets = [Walker])]
    subject: Reference,
    damage: u8,
}

pub(crate) struct Engine {
    pub server: Server,
    /// What the real clients have been sent.
    pub records: Records,
    realm: RealmId,
    real_clients: usize,
    /// By the world's index. The first `soldiers` have a pitch.
    pub(super) entities: Vec<Entity>,
    soldiers: usize,
    /// By player.
    links: Vec<Option<Link>>,
    sessions: Vec<Option<Session>>,
    inputs: Vec<Option<Input>>,
    peers: Vec<Peer>,
    /// Of all that each one's sessions have been sent.
    hashes: Vec<u64>,
    /// What each link is like after its greeting. Without it, bytes take no time.
    conditions: Option<Conditions>,
    players_by_session: HashMap<Session, usize>,
    players_by_link: HashMap<Link, usize>,
    /// Each stretch is a player's, and has no kind if it is the first on a new link.
    pub(super) inbound: Mail<(usize, Option<Kind>)>,
    pub(super) outbound: Mail<(Link, Channel)>,
}

pub(super) fn schema(world: &World) -> Schema {
    let scene = &world.scene;
    let sphere = Profile::sphere(RADIUS.into()).leave(LEAVE_RADIUS.into()).around_controlled();
    let profile =
        BANDS.into_iter().fold(sphere, |profile, (period, beyond)| profile.band(period.into(), beyond.into()));
    let mut schema = Schema::new(scene.tick_hz).command::<Input>();
    let walker = if scene.sight == Some(Sight::TeamField) { Teammate::declaration() } else { Walker::declaration() };
    for (name, mut declaration) in [(Walker::NAME, walker), (Soldier::NAME, Soldier::declaration())] {
        (declaration.tolerance, declaration.max_speed) = (Some(TOLERANCE), Some(world.top_speed.into()));
        declaration.rewind = scene.rewinds;
        schema = schema.archetype_named(name, declaration);
    }
    // A reference to a Walker makes each one's enter longer.
    if scene.events_per_tick > 0 {
        schema = schema.event::<Hit>();
    }
    let profile = profile.of::<Prop>().of::<Walker>().of::<Soldier>();
    schema.archetype::<Prop>().realm("scene", world.realm()).profile("player", profile)
}

impl Engine {
    /// Casts a player's ray into the past of `ticks_ago`, and gives how many it met.
    pub(super) fn shoot(&self, world: &World, player: usize, ticks_ago: f64) -> Option<usize> {
        let (body, past) = (&world.bodies[player], self.server.last_tick() as f64 - ticks_ago);
        let direction = [body.yaw.cos(), body.yaw.sin(), body.pitch.tan()];
        Some(self.server.rewind(self.sessions[player]?, past).along_ray(body.at, direction, RADIUS.into(), 0.5).len())
    }

    pub(super) fn new(world: &World, threads: usize, real_clients: usize) -> Result<Self, Failure> {
        let (mut server, scene) = (Server::new(schema(world))?, &world.scene);
        server.set_threads(threads)?;
        let mut engine = Self {
            realm: server.realm("scene")?,
            server,
            records: Records::default(),
            real_clients,
            entities: Vec::new(),
            soldiers: if scene.has_pitch() { scene.players } else { 0 },
            links: vec![None; scene.players],
            sessions: vec![None; scene.players],
            inputs: vec![None; scene.players],
            peers: (0..scene.players).map(|_| Peer::default()).collect(),
            hashes: vec![0; scene.players],
            conditions: scene.conditions,
            players_by_session: HashMap::new(),
            players_by_link: HashMap::new(),
            inbound: Mail::with_room_for(scene.players),
            outbound: Mail::with_room_for(scene.players),
        };
        // As in `big`, movers are scattered among the rest, and are written in the order of their spawning.
        let mut is_mover: Vec<_> = (0..world.bodies.len()).map(|index| index < scene.movers()).collect();
        Rng::with_seed(2).shuffle(&mut is_mover);
        let (mut props, mut movers) = (Vec::new(), Vec::new());
        for is_mover in is_mover {
            let (kind, first) = if is_mover { (&mut movers, 0) } else { (&mut props, scene.movers()) };
            kind.push(engine.spawn(world, first + kind.len())?);
        }
        engine.entities = [movers, props].concat();
        for wide in world.wide() {
            engine.server.set_wide_radius(engine.entities[wide], f64::from(WIDE_RADIUS))?;
        }
        Ok(engine)
    }

    /// Of every byte that has been sent. The order of links within a tick does not count.
    pub fn hash(&self) -> u64 {
        self.hashes.iter().fold(0, |all, hash| xxh3_64_with_seed(&hash.to_le_bytes(), all))
    }

    /// From now on, links lose nothing and take no time.
    pub(super) fn mend_links(&mut self, world: &World) -> Result<(), Failure> {
        self.conditions = None;
        self.peers.iter_mut().try_for_each(|peer| peer.set_conditions(Conditions::new(), time_of(world)))
    }

    pub(super) fn real_clients(&mut self) -> impl Iterator<Item = (usize, &mut Client)> {
        self.peers.iter_mut().enumerate().filter_map(|(player, peer)| Some((player, &mut **peer.client.as_mut()?)))
    }

    pub(super) fn network_id(&self, index: usize) -> Option<u32> {
        self.server.network_id(self.entities[index])
    }

    pub(super) fn sessions_on_datagrams(&self) -> usize {
        self.sessions.iter().flatten().filter(|&&session| self.server.uses_datagrams(session)).count()
    }

    fn spawn(&mut self, world: &World, index: usize) -> Result<Entity, Failure> {
        let Body { at, yaw, pitch, health } = world.bodies[index];
        Ok(if index < self.soldiers {
            self.server.spawn(self.realm, &Soldier { at, yaw, pitch, health })?
        } else if index < world.scene.movers() && world.scene.sight == Some(Sight::TeamField) {
            self.server.spawn(self.realm, &Teammate { at, yaw, health, side: team_of(index), ammo: health })?
        } else if index < world.scene.movers() {
            self.server.spawn(self.realm, &Walker { at, yaw, health })?
        } else {
            self.server.spawn(self.realm, &Prop { at, health })?
        })
    }

    /// Has each client acknowledge and send its input, or say goodbye and make way for one that greets.
    fn speak(&mut self, world: &World) -> Result<(), Failure> {
        let now = time_of(world);
        self.inbound.clear();
        self.inputs.fill(None);
        for &player in &world.changes.left {
            self.inbound.post((player as usize, Some(Kind::Stream)), |out| ClientMessage::Goodbye.put(out));
        }
        for (player, peer) in self.peers.iter_mut().enumerate() {
            if let Some(input) = world.input(player) {
                let post = &mut |kind, bytes: &[u8]| self.inbound.post((player, Some(kind)), |out| out.extend(bytes));
                peer.listen(now, &mut self.records)?;
                peer.speak(((world.tick - world.joined[player]).into(), input), now, post)?;
            } else {
                let is_real = has_real_client(player, self.real_clients, &world.scene);
                self.inbound.post((player, None), |out| *peer = Peer::greeting(player, is_real, now, out));
            }
        }
        Ok(())
    }

    fn receive(&mut self, world: &World) -> Result<(), Failure> {
        for ((player, kind), bytes) in self.inbound.iter() {
            if kind.is_none() {
                let link = self.server.open_link(None, (u128::from(world.tick) << 64 | player as u128).to_le_bytes());
                self.conditions.iter().for_each(|it| self.server.set_datagram_size(link, it.largest_datagram()));
                self.links[player] = Some(link);
            }
            let link = self.links[player].ok_or("a player has no link")?;
            match kind {
                Some(Kind::Datagram) => self.server.receive_datagram(link, bytes, Duration::ZERO),
                _ => self.server.receive(link, bytes),
            }
        }
        for &(player, is_congested) in &world.changes.congestion {
            self.server.set_congested(self.links[player as usize].ok_or("a player has no link")?, is_congested);
        }
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Command(command) => {
                    self.inputs[self.players_by_session[&command.session()]] = command.get::<Input>();
                }
                ServerEvent::Greeted(greeting) => {
                    let player = usize::from_le_bytes(greeting.token().try_into()?);
                    let budget = world.scene.byte_budget.into_iter();
                    let admission = budget.fold(Admission::new().profile("player"), Admission::byte_budget);
                    let session = self.server.admit(&greeting, admission)?;
                    self.players_by_session.insert(session, player);
                    self.sessions[player] = Some(session);
                }
                ServerEvent::Closed(session, kenning::Ending::Left) => _ = self.players_by_session.remove(&session),
                event => return Err(format!("the server reported {event:?}").into()),
            }
        }
        Ok(())
    }

    fn write(&mut self, world: &World) -> Result<(), Failure> {
        let changes = &world.changes;
        for &player in &changes.reborn {
            self.server.despawn(self.entities[player as usize])?;
            self.entities[player as usize] = self.spawn(world, player as usize)?;
        }
        let (server, entities, soldiers) = (&mut self.server, &self.entities[..], self.soldiers);
        let newcomers = changes.joined.iter().filter(|player| !changes.reborn.contains(player));
        for player in newcomers.chain(&changes.reborn).map(|&player| player as usize) {
            let session = |player: usize| self.sessions[player].ok_or("a player has no session");
            server.control(session(player)?, entities[player])?;
            for mate in world.pins(player).chain([player]) {
                server.set_pins(session(mate)?, &Vec::from_iter(world.pins(mate).map(|pin| entities[pin])))?;
            }
        }

        world.sights.steer(server, (&self.sessions, entities), world)?;

        let row = |&index: &u32| (entities[index as usize], &world.bodies[index as usize]);
        server.set_positions(changes.moved.iter().map(row).map(|(entity, body)| (entity, body.at)))?;
        let turned = changes.turned.split_at(changes.turned.partition_point(|&index| (index as usize) < soldiers));
        server.set_many(Soldier::YAW, turned.0.iter().map(row).map(|(entity, body)| (entity, body.yaw)))?;
        server.set_many(Soldier::PITCH, changes.pitched.iter().map(row).map(|(entity, body)| (entity, body.pitch)))?;
        let hurt = |kind: std::ops::Range<usize>| {
            let of_kind = changes.hurt.iter().filter(move |&&index| kind.contains(&(index as usize)));
            of_kind.map(row).map(|(entity, body)| (entity, body.health))
        };
        server.set_many(Soldier::HEALTH, hurt(0..soldiers))?;
        let (yaws, walkers) =
            (turned.1.iter().map(row).map(|(it, body)| (it, body.yaw)), soldiers..world.scene.movers());
        if world.scene.sight == Some(Sight::TeamField) {
            server.set_many(Teammate::YAW, yaws)?;
            server.set_many(Teammate::HEALTH, hurt(walkers.clone()))?;
            server.set_many(Teammate::AMMO, hurt(walkers))?;
        } else {
            server.set_many(Walker::YAW, yaws)?;
            server.set_many(Walker::HEALTH, hurt(walkers))?;
        }
        server.set_many(Prop::HEALTH, hurt(world.scene.movers()..entities.len()))?;
        for &(subject, damage) in &changes.hits {
            let subject = entities[subject as usize];
            server.emit(Route::Holders(subject), &Hit { subject: subject.reference(), damage })?;
        }
        Ok(())
    }

    /// Has the real clients decode their bytes, and the others note what to acknowledge.
    fn listen(&mut self, world: &World, now: Duration) -> Result<(), Failure> {
        for &player in &world.changes.joined {
            self.players_by_link.extend(self.links[player as usize].map(|link| (link, player as usize)));
        }
        self.peers.iter_mut().for_each(|peer| peer.hits.clear());
        for ((link, channel), bytes) in self.outbound.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            let player = self.players_by_link[&link];
            self.hashes[player] = xxh3_64_with_seed(bytes, self.hashes[player]);
            if self.links[player] == Some(link) {
                let counters = self.sessions[player].and_then(|session| self.server.session_counters(session));
                let kind = if channel == Channel::Datagram { Kind::Datagram } else { Kind::Stream };
                let (counters, time) = (counters.ok_or("the server closed a session")?, (self.server.last_tick(), now));
                self.peers[player].take((kind, bytes), time, &counters, &mut self.records)?;
            }
        }
        for (player, peer) in (0..).zip(&mut self.peers) {
            if let (None, Some(conditions)) = (&peer.line, self.conditions) {
                peer.set_conditions(conditions.fork(u64::from(world.tick) << 32 | player), now)?;
            }
            peer.listen(now, &mut self.records)?;
        }
        let tables = self.peers.iter().flat_map(|peer| &peer.client).flat_map(|client| client.store().tables());
        self.records.mover_ticks += tables.filter(|table| table.name() != Prop::NAME).map(|it| it.len()).sum::<usize>();
        Ok(())
    }

    fn held(&self, held: EntityRef<'_>, indices: &HashMap<Entity, usize>) -> Option<Held> {
        let tick = self.server.last_tick() as f64;
        let angle =
            |field: &str| if let Some(Value::Float(radians)) = held.value(field) { radians as f32 } else { 0.0 };
        let Value::UInt(health) = held.value("health")? else { return None };
        Some(Held {
            entity: *indices.get(&self.server.entity_with_network_id(self.realm, held.id())?)?,
            at: held.position(tick)?,
            step: held.velocity()?.map(|speed| speed * self.server.tick_period().as_secs_f64()),
            yaw: angle("yaw"),
            pitch: angle("pitch"),
            health: health as u8,
            ammo: held.get(Teammate::AMMO),
        })
    }
}

impl Contestant for Engine {
    const NAME: &str = "Kenning";

    fn tick(&mut self, world: &World) -> Result<Sample, Failure> {
        let now = time_of(world);
        self.speak(world)?;

        let started = Instant::now();
        self.receive(world)?;
        let receive_time = started.elapsed();
        self.write(world)?;
        let outbox = self.server.tick(now);
        let finished = Instant::now();

        self.outbound.clear();
        outbox.for_each(|outgoing| {
            self.outbound.post((outgoing.link(), outgoing.channel()), |out| out.extend_from_slice(outgoing.bytes()))
        });
        let (bytes, copy_time) = (self.outbound.bytes.len(), finished.elapsed());
        let has_inputs = self.inputs.iter().enumerate().all(|(player, &input)| input == world.input(player));
        require(has_inputs || world.scene.conditions.is_some(), || "the game did not get every input".into())?;
        self.listen(world, now)?;
        Ok(Sample { time: finished - started, receive_time, bytes, copy_time })
    }

    fn seen(&self, world: &World) -> Result<Vec<Seen>, Failure> {
        let indices: HashMap<_, _> = self.entities.iter().copied().zip(0..).collect();
        let index_of = |reference| self.server.resolve(reference).map_or(u32::MAX, |entity| indices[&entity] as u32);
        let real =
            self.peers.iter().enumerate().filter_map(|(player, peer)| Some((player, peer, peer.client.as_ref()?)));
        real.filter(|&(player, ..)| !world.is_behind(player))
            .map(|(player, peer, client)| {
                let store = client.store();
                let owned = store.owned().iter().find(|owned| index_of(owned.reference()) == player as u32);
                let held = store.entities().map(|held| self.held(held, &indices)).collect::<Option<_>>();
                Ok(Seen {
                    player,
                    held: held.ok_or_else(|| format!("session {player} holds an entity that is gone"))?,
                    is_complete: store.complete(),
                    owner: owned.and_then(|owned| Some((owned.position()?.map(|it| it as f32), store.last_applied()))),
                    hits: peer.hits.iter().map(|hit| (index_of(hit.subject), hit.damage)).collect(),
                })
            })
            .collect()
    }
}
