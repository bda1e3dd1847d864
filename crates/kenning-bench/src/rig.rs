//! A server with a scene in it, driven through the public API as a game would, over links in memory.

use std::ops::Range;
use std::time::{Duration, Instant};

use kenning::client::{Client, ClientConfig, ClientEvent};
use kenning::{
    Aabb, Admission, Archetype, Entity, Group, Link, Profile, Realm, RealmId, Schema, Server, ServerEvent, Session,
};
use kenning_wire::message::{Ack, Applied, ClientMessage, Hello};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Failure;
use crate::figures::Sample;
use crate::game::{Game, point_in};
use crate::mail::Mail;
use crate::scene::{CAMERA_REACH, CELL, RADIUS, Scene, TOLERANCE};

const REAL_CLIENTS: usize = 8;
pub(crate) const TOWN_AREA: Range<f32> = 1_000.0..1_456.0;
pub(crate) const TOWN_BUILDINGS: usize = 2_000;
/// Untimed ticks, in which views fill and buffers find their size.
pub(crate) const WARM_UP_TICKS: u32 = 160;
/// Enough for the largest view to fill.
const FILL_TICKS: u32 = 50;

#[derive(Archetype)]
#[net(max_speed = 12, tolerance = TOLERANCE)]
pub(crate) struct Thing {
    #[net(position)]
    pub at: [f32; 3],
    pub byte: u8,
}

#[derive(Archetype)]
pub(crate) struct Building {
    #[net(position, fixed)]
    at: [f32; 2],
    town: u32,
}

#[derive(Archetype)]
struct Town {
    #[net(position, fixed)]
    at: [f32; 2],
    key: u32,
    extent: Aabb,
}

/// A scene, and whatever is added to it.
#[derive(Clone, Copy)]
pub(crate) struct Setup {
    pub scene: Scene,
    pub threads: usize,
    /// How many sessions have a real client. The others only acknowledge.
    pub real_clients: usize,
    /// Whether acknowledgements wait for the next tick and count as part of it, as in a game scene.
    pub is_receiving_timed: bool,
    /// Whether movers are written in an order that is neither that of their spawning nor that of their first moves.
    pub is_shuffled: bool,
    pub radius: f32,
    /// Entities that are never written, in a strip of the same realm beside the scene.
    pub quiet_entities: usize,
    pub idle_realms: usize,
    /// Whether there is a town of buildings, which the sessions stay in.
    pub has_town: bool,
    /// With a limit, the town is a group.
    pub group_limit: Option<usize>,
}

impl Setup {
    pub fn of(scene: Scene) -> Self {
        Self {
            scene,
            threads: 1,
            real_clients: REAL_CLIENTS,
            is_receiving_timed: false,
            is_shuffled: false,
            radius: RADIUS,
            quiet_entities: 0,
            idle_realms: 0,
            has_town: false,
            group_limit: None,
        }
    }

    pub fn schema(&self) -> Schema {
        let side = f64::from(self.scene.side);
        let realm = match (self.scene.is_volumetric, self.quiet_entities) {
            (true, _) => Realm::volume([0.0; 3], [side; 3]),
            (false, 0) => Realm::flat([0.0; 2], [side; 2]),
            (false, _) => Realm::flat([0.0; 2], [4.0 * side, side]),
        };
        let mut schema = Schema::new(self.scene.tick_hz).archetype::<Thing>();
        let mut profile = match self.scene.has_cameras {
            true => Profile::client_region(2.0 * f64::from(CAMERA_REACH[0])),
            false => Profile::sphere(self.radius.into()),
        };
        if self.has_town {
            (schema, profile) = (schema.archetype::<Building>().archetype::<Town>(), profile.of::<Building>());
        }
        if let Some(limit) = self.group_limit {
            let towns = Group::region(Town::KEY, Town::EXTENT).member(Building::TOWN).leave(30.0);
            (schema, profile) =
                (schema.max_groups_per_session(limit).group("towns", towns), profile.group_within("towns", 50.0));
        }
        schema.realm("scene", realm.cell(CELL.max(self.radius / 4.75).into())).profile("player", profile.of::<Thing>())
    }
}

fn order(len: usize, is_shuffled: bool) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    if is_shuffled {
        fastrand::Rng::with_seed(3).shuffle(&mut order);
    }
    order
}

pub(crate) struct Peer {
    link: Link,
    session: Session,
    pub client: Option<Box<Client>>,
    /// How much it was sent in the last tick.
    pub last_bytes: usize,
    frames: u64,
    /// The ticks that it waited for its first frame.
    pub waits: u64,
    applied: Applied,
}

pub(crate) struct Rig<const AXES: usize> {
    pub setup: Setup,
    pub server: Server,
    pub realm: RealmId,
    pub game: Game<AXES>,
    /// By the game's index.
    pub entities: Vec<Entity>,
    movers: Vec<Entity>,
    pub peers: Vec<Peer>,
    /// Of every byte that has been sent, in order.
    pub hash: u64,
    now: Duration,
    outbound: Mail<Link>,
    inbound: Mail<Link>,
    message: Vec<u8>,
}

impl<const AXES: usize> Rig<AXES> {
    /// With its sessions joined and their views full.
    pub fn warm(setup: Setup) -> Result<Self, Failure> {
        let mut rig = Self::empty(setup)?;
        rig.populate()?;
        (0..setup.scene.sessions).try_for_each(|_| rig.join())?;
        rig.settle()?;
        Ok(rig)
    }

    pub fn empty(setup: Setup) -> Result<Self, Failure> {
        let mut server = Server::new(setup.schema())?;
        server.set_threads(setup.threads)?;
        let game = if setup.has_town { Game::with_sessions_in(setup.scene, TOWN_AREA) } else { Game::new(setup.scene) };
        Ok(Self {
            setup,
            realm: server.realm("scene")?,
            server,
            entities: Vec::with_capacity(game.positions.len()),
            movers: Vec::with_capacity(game.movers.len()),
            peers: Vec::with_capacity(setup.scene.sessions),
            game,
            hash: 0,
            now: Duration::ZERO,
            outbound: Mail::with_room_for(setup.scene.sessions),
            inbound: Mail::with_room_for(setup.scene.sessions),
            message: Vec::new(),
        })
    }

    pub fn populate(&mut self) -> Result<(), Failure> {
        let (server, setup, rng) = (&mut self.server, &self.setup, &mut fastrand::Rng::with_seed(2));
        let mut spawned = Vec::new();
        for index in order(self.game.positions.len(), setup.is_shuffled) {
            let at = std::array::from_fn(|axis| self.game.positions[index].get(axis).copied().unwrap_or(0.0));
            spawned.push((index, server.spawn(self.realm, &Thing { at, byte: 0 })?));
        }
        spawned.sort_unstable_by_key(|&(index, _)| index);
        self.entities.extend(spawned.into_iter().map(|(_, entity)| entity));
        self.movers.extend(self.game.movers.iter().map(|mover| self.entities[mover.entity]));
        for _ in 0..setup.quiet_entities {
            let [x, y] = point_in(&(0.0..setup.scene.side), rng);
            server.spawn(self.realm, &Thing { at: [1.25 * setup.scene.side + 2.75 * x, y, 0.0], byte: 0 })?;
        }
        if setup.has_town {
            let (low, high) = ([TOWN_AREA.start; 2], [TOWN_AREA.end; 2]);
            server.spawn(self.realm, &Town { at: low, key: 1, extent: Aabb::new(low, high) })?;
            for _ in 0..TOWN_BUILDINGS {
                server.spawn(self.realm, &Building { at: point_in(&TOWN_AREA, rng), town: 1 })?;
            }
        }
        for index in 0..setup.idle_realms {
            let room = server.add_realm(&format!("room {index}"), Realm::flat([0.0; 2], [64.0; 2]))?;
            server.spawn(room, &Thing { at: [0.0; 3], byte: 0 })?;
        }
        Ok(())
    }

    /// Adds the next session.
    pub fn join(&mut self) -> Result<(), Failure> {
        let index = self.peers.len();
        let link = self.server.open_link(None, (index as u128).to_le_bytes());
        let mut client = (index < self.setup.real_clients).then(|| Box::new(Client::new(ClientConfig::default())));
        match &mut client {
            Some(client) => {
                client.link_opened(self.now);
                self.server.receive(link, client.take_outgoing(self.now));
            }
            None => self.send(link, &ClientMessage::Hello(Hello::default())),
        }
        let Some(ServerEvent::Greeted(greeting)) = self.server.poll_event() else {
            return Err("a client was not greeted".into());
        };
        let session = self.server.admit(&greeting, Admission::new().profile("player"))?;
        match self.movers.get(index * self.game.stride) {
            Some(&mover) => self.server.follow(session, mover)?,
            None => self.server.place(session, self.realm, [self.setup.scene.side / 2.0; 2])?,
        }
        self.peers.push(Peer {
            link,
            session,
            client,
            last_bytes: 0,
            frames: 0,
            waits: 0,
            applied: Applied::default(),
        });
        Ok(())
    }

    /// Has every real client lose its link and come back on another. Gives the server's time.
    pub fn resume_all(&mut self) -> Result<Duration, Failure> {
        let mut time = Duration::ZERO;
        for (index, peer) in self.peers.iter_mut().enumerate() {
            let Some(client) = &mut peer.client else { continue };
            client.link_lost();
            while client.poll(self.now).is_some() {}
            client.link_opened(self.now);
            let (hello, started) = (client.take_outgoing(self.now), Instant::now());
            self.server.link_lost(peer.link);
            peer.link = self.server.open_link(None, (!(index as u128)).to_le_bytes());
            self.server.receive(peer.link, hello);
            let last = std::iter::from_fn(|| self.server.poll_event()).last();
            time += started.elapsed();
            if !matches!(last, Some(ServerEvent::Resumed(_))) {
                return Err("a client was not resumed".into());
            }
        }
        Ok(time)
    }

    pub fn set_congested(&mut self, is_congested: bool) {
        self.peers.iter().for_each(|peer| self.server.set_congested(peer.link, is_congested));
    }

    /// Runs the warm-up, and for longer if the last session of a rush would still be filling.
    pub fn settle(&mut self) -> Result<(), Failure> {
        let mut ticks_left = WARM_UP_TICKS;
        while ticks_left > 0 {
            self.tick()?;
            let is_waiting = self.peers.iter().any(|peer| peer.frames == 0);
            ticks_left = (ticks_left - 1).max(if is_waiting { FILL_TICKS } else { 0 });
        }
        Ok(())
    }

    pub fn tick(&mut self) -> Result<Sample, Failure> {
        self.step_game();
        let sample = self.serve()?;
        self.deliver()?;
        Ok(sample)
    }

    pub fn step_game(&mut self) {
        self.game.step();
        self.now += self.server.tick_period();
        for index in 0..self.peers.len() {
            if self.game.has_moved_camera(index) {
                let corner = |[x, y]: [f32; 2]| {
                    let eye = self.game.viewpoints[index];
                    [eye[0] + x * CAMERA_REACH[0], eye[1] + y * CAMERA_REACH[1], 0.0].map(f64::from)
                };
                let vertices = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner).into();
                self.send(
                    self.peers[index].link,
                    &ClientMessage::Footprint { applied: self.peers[index].applied, axes: 2, vertices },
                );
            }
        }
    }

    pub fn write(&mut self) -> Result<(), Failure> {
        if self.setup.is_shuffled && self.server.last_tick() < FILL_TICKS.into() {
            let write = |index: usize| (self.movers[index], self.game.movers[index].position);
            self.server.set_positions(order(self.movers.len(), true).into_iter().map(write))?;
        }
        self.server.set_positions(
            self.movers.iter().zip(&self.game.movers).map(|(&entity, mover)| (entity, mover.position)),
        )?;
        self.server.set_many(
            Thing::BYTE,
            self.game.changed.iter().map(|&index| (self.entities[index], self.game.bytes[index])),
        )?;
        Ok(())
    }

    /// The part that is timed.
    pub fn serve(&mut self) -> Result<Sample, Failure> {
        let (started, mut receive_time) = (Instant::now(), Duration::ZERO);
        if self.setup.is_receiving_timed {
            self.receive();
            receive_time = started.elapsed();
        }
        self.write()?;
        let outbox = self.server.tick(self.now);
        let finished = Instant::now();
        self.outbound.clear();
        outbox.for_each(|outgoing| self.outbound.post(outgoing.link(), |out| out.extend_from_slice(outgoing.bytes())));
        Ok(Sample {
            time: finished - started,
            receive_time,
            bytes: self.outbound.bytes.len(),
            copy_time: finished.elapsed(),
        })
    }

    /// Has the real clients decode their bytes, and everyone acknowledge.
    pub fn deliver(&mut self) -> Result<(), Failure> {
        self.hash = xxh3_64_with_seed(&self.outbound.bytes, self.hash);
        self.peers.iter_mut().take(self.setup.real_clients).for_each(|peer| peer.last_bytes = 0);
        let mut peers = self.peers.iter_mut();
        for (link, bytes) in self.outbound.iter() {
            let peer = peers.find(|peer| peer.link == link).ok_or("the server closed a link")?;
            let counters = self.server.session_counters(peer.session).ok_or("the server closed a session")?;
            if peer.frames == 0 {
                peer.waits = counters.skips;
            }
            if std::mem::replace(&mut peer.frames, counters.frames) != counters.frames {
                peer.applied = Applied { epoch: 1, tick: self.server.last_tick() };
            }
            peer.last_bytes = bytes.len();
            let Some(client) = &mut peer.client else {
                let ack = Ack { applied: peer.applied, holds_motion: true, ..Ack::default() };
                self.inbound.post(link, |out| ClientMessage::Ack(ack).put(out));
                continue;
            };
            client.receive(bytes, self.now);
            while let Some(event) = client.poll(self.now) {
                if let ClientEvent::Disconnected { cause, .. } = event {
                    return Err(format!("a client was disconnected: {cause}").into());
                }
            }
            self.inbound.post(link, |out| out.extend_from_slice(client.take_outgoing(self.now)));
        }
        if !self.setup.is_receiving_timed {
            self.receive();
        }
        Ok(())
    }

    fn receive(&mut self) {
        self.inbound.iter().for_each(|(link, bytes)| self.server.receive(link, bytes));
        self.inbound.clear();
    }

    fn send(&mut self, link: Link, message: &ClientMessage<'_>) {
        self.message.clear();
        message.put(&mut self.message);
        self.server.receive(link, &self.message);
    }
}
