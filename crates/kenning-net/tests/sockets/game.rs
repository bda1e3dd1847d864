//! A small game, with its server and its players in one loop.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use kenning::client::{ClientConfig, ClientEvent, DisconnectCause, Frame};
use kenning::{
    Admission, Archetype, CloseReason, Command, Entity, Event, Group, Limits, Profile, Realm, Schema, Server,
    ServerEvent, Session,
};
use kenning_net::{Connection, Net, NetConfig};

pub use crate::transport::Transport;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const ANY_PORT: ([u8; 4], u16) = ([127, 0, 0, 1], 0);
pub const TICK_HZ: u32 = 200;
pub const BANNED: u32 = 403;

#[derive(Archetype)]
pub struct Wolf {
    #[net(position)]
    pub at: [f32; 2],
    pub health: u32,
}

#[derive(Archetype)]
pub struct Mural {
    #[net(position, fixed)]
    pub at: [f32; 2],
    #[net(cap = 1 << 20)]
    pub pixels: Vec<u8>,
}

#[derive(Archetype)]
pub struct Listing {
    pub seller: u64,
}

#[derive(Command)]
#[net(rate = 1000)]
pub struct Say {
    pub number: u32,
    pub padding: Vec<u8>,
}

impl Say {
    pub fn new(number: u32) -> Self {
        Self { number, padding: Vec::new() }
    }
}

#[derive(Event)]
#[net(reliable)]
pub struct News {
    pub number: u32,
}

pub struct Player {
    pub connection: Connection,
    pub events: Vec<ClientEvent>,
}

impl Player {
    pub fn new(url: &str, config: ClientConfig) -> Self {
        Self { connection: Connection::open(url, config).unwrap(), events: Vec::new() }
    }

    pub fn poll(&mut self) -> &mut Self {
        self.events.extend(std::iter::from_fn(|| self.connection.poll()));
        self
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.events.iter().filter_map(|event| if let ClientEvent::Frame(frame) = event { Some(frame) } else { None })
    }

    pub fn healths(&self) -> Vec<u32> {
        let wolves = self.connection.store().table_of::<Wolf>();
        let mut healths: Vec<_> = wolves.iter().flat_map(|wolves| wolves.values(Wolf::HEALTH)).collect();
        healths.sort_unstable();
        healths
    }

    pub fn murals(&self) -> Vec<Vec<u8>> {
        let murals = self.connection.store().table_of::<Mural>();
        let mut pixels: Vec<_> = murals.iter().flat_map(|murals| murals.values(Mural::PIXELS)).collect();
        pixels.sort_unstable();
        pixels
    }

    /// Why it was first disconnected, and whether it meant to try again.
    pub fn disconnection(&self) -> Option<(&DisconnectCause, bool)> {
        self.events.iter().find_map(|event| match event {
            ClientEvent::Disconnected { cause, retry_at, .. } => Some((cause, retry_at.is_some())),
            _ => None,
        })
    }

    /// The reason, code and words of the server's Close, and whether it meant to try again.
    pub fn close(&self) -> (CloseReason, u32, &str, bool) {
        match self.disconnection() {
            Some((DisconnectCause::Closed { reason, code, explanation, .. }, retries)) => {
                (*reason, *code, explanation, retries)
            }
            other => panic!("expected a Close, and got {other:?}"),
        }
    }

    /// Why it first failed to connect.
    pub fn failure(&self) -> &str {
        match self.disconnection() {
            Some((DisconnectCause::ConnectFailed(why), _)) => why,
            other => panic!("expected a failure to connect, and got {other:?}"),
        }
    }

    /// For each welcome, whether it was a resume.
    pub fn welcomes(&self) -> Vec<bool> {
        let resumed = |event: &ClientEvent| match event {
            ClientEvent::Welcomed { resumed, .. } => Some(*resumed),
            _ => None,
        };
        self.events.iter().filter_map(resumed).collect()
    }
}

pub struct Game {
    pub server: Server,
    pub net: Net,
    pub transport: Transport,
    pub sessions: Vec<Session>,
    /// All but greetings.
    pub events: Vec<ServerEvent>,
    pub started: Instant,
}

impl Game {
    pub fn new(transport: Transport) -> Self {
        Self::with(transport, NetConfig::default(), |_| {})
    }

    pub fn with(transport: Transport, config: NetConfig, limits: impl FnOnce(&mut Limits)) -> Self {
        let schema = Schema::new(TICK_HZ)
            .realm("field", Realm::flat([0.0, 0.0], [1024.0, 1024.0]))
            .archetype::<Wolf>()
            .archetype::<Mural>()
            .archetype::<Listing>()
            .command::<Say>()
            .event::<News>()
            .group("shops", Group::explicit().member(Listing::SELLER))
            .group("secrets", Group::explicit_closed().member(Listing::SELLER))
            .max_groups_per_session(1024)
            .profile(
                "player",
                Profile::sphere(150.0).at("field", [100.0, 100.0]).of::<Wolf>().of::<Mural>().group("shops"),
            )
            // A busy machine must not close anyone.
            .limits(|limits| (limits.stall_ms, limits.silence_ms) = (60_000, 60_000))
            .limits(limits);
        let net = Net::listen(transport.listen(config, ANY_PORT.into())).unwrap();
        let server = Server::new(schema).unwrap();
        Self { server, net, transport, sessions: Vec::new(), events: Vec::new(), started: Instant::now() }
    }

    pub fn address(&self) -> SocketAddr {
        self.transport.address(&self.net)
    }

    pub fn url(&self) -> String {
        self.transport.url(self.address())
    }

    pub fn tick(&mut self) {
        self.net.receive(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) if greeting.token() == b"banned" => {
                    self.server.reject(&greeting, BANNED, "not you").unwrap();
                }
                ServerEvent::Greeted(greeting) => {
                    assert_eq!(greeting.address(), Some(self.address().ip()));
                    self.sessions.push(self.server.admit(&greeting, Admission::new().profile("player")).unwrap());
                }
                other => self.events.push(other),
            }
        }
        self.net.send(self.server.tick(self.started.elapsed()));
    }

    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < PATIENCE, "it never happened; the server has seen {:?}", self.events);
            self.tick();
            // A crowd's ticks are slower, or Wine, whose every socket call goes through one process, could not keep up.
            std::thread::sleep(self.server.tick_period() * (1 + self.net.link_count() as u32 / 4));
        }
    }

    /// Runs the game while another thread does `work`.
    #[track_caller]
    pub fn run_during<T: Send + 'static>(&mut self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let thread = std::thread::spawn(work);
        self.run_until(|_| thread.is_finished());
        thread.join().unwrap()
    }

    /// A player whose view is complete.
    pub fn join(&mut self) -> (Player, Session) {
        self.join_at(&self.url())
    }

    pub fn join_at(&mut self, url: &str) -> (Player, Session) {
        let mut player = Player::new(url, ClientConfig::default());
        self.run_until(|_| player.poll().connection.store().complete());
        (player, *self.sessions.last().unwrap())
    }

    pub fn wolf(&mut self, at: [f32; 2], health: u32) -> Entity {
        self.server.spawn(self.server.first_realm(), &Wolf { at, health }).unwrap()
    }

    pub fn mural(&mut self, pixels: Vec<u8>) -> Entity {
        self.server.spawn(self.server.first_realm(), &Mural { at: [100.0, 100.0], pixels }).unwrap()
    }

    pub fn said(&self) -> Vec<u32> {
        let number = |event: &ServerEvent| match event {
            ServerEvent::Command(command) => command.get::<Say>().map(|say| say.number),
            _ => None,
        };
        self.events.iter().filter_map(number).collect()
    }

    pub fn ending(&self, session: Session) -> Option<kenning::Ending> {
        self.events.iter().find_map(|event| match event {
            ServerEvent::Closed(closed, ending) if *closed == session => Some(*ending),
            _ => None,
        })
    }
}

/// Half a megabyte that starts with `seed`, and in which a lost or repeated stretch would show.
pub fn picture(seed: u8) -> Vec<u8> {
    (0..1u32 << 19).map(|index| seed.wrapping_add((index.wrapping_mul(0x9E37_79B9) >> 24) as u8)).collect()
}
