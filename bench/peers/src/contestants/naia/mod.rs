//! naia, on a simulated clock. Every session has a real client, since the handshake and acknowledgements need one.

mod transport;
mod world;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kenning_bench::contest::{SCENE, Truth};
use naia_client::{Client, ClientConfig, JitterBufferType};
use naia_server::{ConnectEvent, DisconnectEvent, ErrorEvent, Server, ServerConfig, UserKey};
use naia_shared::{Instant as Now, Protocol, TestClock};

use self::transport::Network;
use self::world::{Entity, Thing, World};
use super::library::Library;
use crate::check::Held;
use crate::grid::ViewChange;
use crate::heap::freed_by_dropping;

const TICK_MS: u64 = 1_000 / SCENE.tick_hz as u64;
const HANDSHAKE_TICKS: usize = 400;
/// naia holds an entity's updates back until its spawn is acknowledged, so clients need a few still ticks to catch up.
const SETTLING_TICKS: usize = 20;

pub struct Naia {
    server: Server<Entity>,
    world: World,
    /// By the game's index.
    entities: Vec<Entity>,
    /// By session.
    users: Vec<UserKey>,
    clients: Vec<(Client<Entity>, World)>,
    network: Network,
}

impl Library for Naia {
    fn start(game: &Truth) -> Result<Self> {
        TestClock::init(0);
        let (network, socket) = Network::new();
        let mut server = Server::new(ServerConfig { require_auth: false, ..ServerConfig::default() }, protocol());
        server.listen(socket);
        let world = World::default();
        let mut naia = Self { server, world, entities: Vec::new(), users: Vec::new(), clients: Vec::new(), network };
        naia.connect_clients()?;
        // An entity must be in a room, and one with no users leaves each user's scope to `include` and `exclude`.
        let room = naia.server.create_room().key();
        for (&position, &byte) in game.positions().iter().zip(game.bytes()) {
            let mut entity = naia.server.spawn_entity(&mut naia.world);
            naia.entities.push(entity.insert_component(Thing::new_complete(position, byte)).enter_room(&room).id());
        }
        Ok(naia)
    }

    fn tick(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<(Duration, usize)> {
        let started = Instant::now();
        self.write(game, changes)?;
        self.server.send_all_packets(&self.world);
        Ok((started.elapsed(), self.exchange()?))
    }

    fn views(&mut self) -> Result<Vec<Vec<Held>>> {
        (0..SETTLING_TICKS).try_for_each(|_| self.still_tick())?;
        let held = |thing: &Thing| Held { position: *thing.position, byte: *thing.byte };
        Ok(self.clients.iter().map(|(_, world)| world.things().map(held).collect()).collect())
    }

    fn weigh(self) -> Result<Option<usize>> {
        Ok(freed_by_dropping((self.server, self.world)))
    }
}

impl Naia {
    fn connect_clients(&mut self) -> Result<()> {
        for _ in 0..SCENE.sessions {
            let config = ClientConfig { jitter_buffer: JitterBufferType::Bypass, ..ClientConfig::default() };
            let mut client = Client::new(config, protocol());
            client.connect(self.network.add_client());
            self.clients.push((client, World::default()));
        }
        for _ in 0..HANDSHAKE_TICKS {
            self.still_tick()?;
            let are_connected = self.clients.iter().all(|(client, _)| client.connection_status().is_connected());
            if are_connected && self.users.len() == SCENE.sessions {
                self.users.sort_by_key(|user| Network::session_at(self.server.user(user).address()));
                return Ok(());
            }
        }
        bail!("only {} clients connected", self.users.len())
    }

    fn write(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<()> {
        for (entity, position) in game.moves() {
            *self.world.thing_mut(self.entities[entity]).context("a mover is gone")?.position = position;
        }
        for (entity, byte) in game.byte_changes() {
            *self.world.thing_mut(self.entities[entity]).context("an entity is gone")?.byte = byte;
        }
        for (user, change) in self.users.iter().zip(changes) {
            let mut scope = self.server.user_scope_mut(user);
            for &entity in &change.entered {
                scope.include(&self.entities[entity]);
            }
            for &entity in &change.left {
                scope.exclude(&self.entities[entity]);
            }
        }
        Ok(())
    }

    fn still_tick(&mut self) -> Result<()> {
        self.server.send_all_packets(&self.world);
        self.exchange().map(drop)
    }

    /// Has the clients decode their packets and the server read their answers, and gives the bytes sent.
    fn exchange(&mut self) -> Result<usize> {
        let bytes = self.network.deliver()?;
        let now = Now::now();
        for (client, world) in &mut self.clients {
            client.receive_all_packets();
            // This is what takes packets out of the jitter buffer, so it comes before they are processed.
            client.take_tick_events(&now);
            client.process_all_packets(&mut *world, &now);
            client.take_world_events();
            client.send_all_packets(&*world);
        }
        TestClock::advance(TICK_MS);
        let now = Now::now();
        self.server.receive_all_packets();
        self.server.process_all_packets(&mut self.world, &now);
        let mut events = self.server.take_world_events();
        self.server.take_tick_events(&now);
        self.users.extend(events.read::<ConnectEvent>());
        ensure!(!events.has::<DisconnectEvent>(), "the server dropped a session");
        match events.read::<ErrorEvent>().next() {
            Some(error) => bail!("the server failed: {error}"),
            None => Ok(bytes),
        }
    }
}

fn protocol() -> Protocol {
    Protocol::builder().tick_interval(Duration::from_millis(TICK_MS)).add_component::<Thing>().build()
}
