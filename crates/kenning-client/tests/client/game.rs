//! A real server and client, a link with delay and jitter between them, and a screen of 60 frames a second.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use kenning_client::{Client, ClientConfig, ClientEvent, State};
use kenning_core::{Admission, Entity, Link, Profile, Realm, Schema, Server, ServerEvent};
use kenning_wire::declare::{ArchetypeDecl, FieldDecl, PositionKind};
use kenning_wire::field_type::FieldType;

/// Time goes in steps, 600 to the second.
const STEP: Duration = Duration::from_nanos(1_666_667);
const STEPS_A_TICK: u32 = 30;
const STEPS_A_PICTURE: u32 = 10;

/// One direction of the link. Times are in seconds.
#[derive(Default)]
struct Pipe(VecDeque<(f64, Vec<u8>)>);

impl Pipe {
    fn arrived(&mut self, now: f64) -> Option<Vec<u8>> {
        self.0.pop_front_if(|(due, _)| *due <= now).map(|(_, bytes)| bytes)
    }
}

pub struct Game {
    pub server: Server,
    pub client: Client,
    /// Each way, in seconds. The jitter is the most that is added to it.
    pub latency: f64,
    pub jitter: f64,
    pub is_silent: bool,
    /// The server neither ticks nor reads.
    pub is_hitching: bool,
    link: Link,
    rng: Rng,
    up: Pipe,
    down: Pipe,
    steps: u32,
    steps_since_tick: u32,
}

impl Game {
    /// A tick is 50 ms, and a bird's tolerance 1 cm.
    pub fn new(config: ClientConfig, cadence: u32) -> Self {
        let heading = FieldDecl::from(FieldType::Angle { bits: 16 }).smooth();
        let bird = ArchetypeDecl::new(PositionKind::Moving).max_speed(200.0).tolerance(0.01).field("heading", heading);
        let schema = Schema::new(20)
            .realm("sky", Realm::flat([0.0; 2], [1024.0; 2]).cell(256.0))
            .archetype_named("Bird", bird)
            .profile("watcher", Profile::sphere(500.0).at("sky", [512.0; 2]).of_named("Bird").every(cadence));
        let (mut server, mut client) = (Server::new(schema).unwrap(), Client::new(config.seed(1)));
        let (link, rng) = (server.open_link(None, [7; 16]), Rng::with_seed(cadence.into()));
        client.link_opened(Duration::ZERO);
        let (jitter, is_silent, is_hitching, up, down, steps, steps_since_tick) = Default::default();
        Self {
            server,
            client,
            latency: 0.04,
            jitter,
            is_silent,
            is_hitching,
            link,
            rng,
            up,
            down,
            steps,
            steps_since_tick,
        }
    }

    pub fn now(&self) -> Duration {
        STEP * self.steps
    }

    pub fn spawn(&mut self, at: [f64; 2]) -> Entity {
        spawn(&mut self.server, at)
    }

    /// Runs until the next picture is due. `simulate` comes before each tick, and is given its number.
    pub fn advance(&mut self, mut simulate: impl FnMut(&mut Server, f64)) {
        for _ in 0..STEPS_A_PICTURE {
            (self.steps, self.steps_since_tick) = (self.steps + 1, self.steps_since_tick + 1);
            let (now, seconds) = (self.now(), self.now().as_secs_f64());
            let mut due = || seconds + self.latency + self.jitter * self.rng.f64();
            while !self.is_hitching
                && let Some(bytes) = self.up.arrived(seconds)
            {
                self.server.receive_timed(self.link, &bytes, STEP * self.steps_since_tick);
            }
            if !self.is_hitching && self.steps_since_tick >= STEPS_A_TICK {
                self.steps_since_tick = 0;
                while let Some(event) = self.server.poll_event() {
                    if let ServerEvent::Greeted(greeting) = event {
                        self.server.admit(&greeting, Admission::new().profile("watcher")).unwrap();
                    }
                }
                let tick = self.server.last_tick() as f64 + 1.0;
                simulate(&mut self.server, tick);
                let sent = self.server.tick(now).filter(|outgoing| outgoing.link() == self.link);
                self.down.0.extend(sent.map(|outgoing| (due(), outgoing.bytes().to_vec())));
            }
            if self.is_silent {
                continue;
            }
            while let Some(bytes) = self.down.arrived(seconds) {
                self.client.receive(&bytes, now);
            }
            while let Some(event) = self.client.poll(now) {
                assert_ne!(event, ClientEvent::SessionEnded);
            }
            if matches!(self.client.state(), State::Waiting { retry_at, .. } if retry_at <= now) {
                // What the client wrote to the link that it gives up still reaches the server.
                self.up.0.drain(..).for_each(|(_, bytes)| self.server.receive(self.link, &bytes));
                self.server.link_lost(self.link);
                self.down = Pipe::default();
                self.link = self.server.open_link(None, [8 + (self.steps / 600) as u8; 16]);
                self.client.link_opened(now);
            }
            let bytes = self.client.take_outgoing(now);
            self.up.0.extend((!bytes.is_empty()).then(|| (due(), bytes.to_vec())));
        }
    }
}

pub fn spawn(server: &mut Server, [x, y]: [f64; 2]) -> Entity {
    server.spawn_values("Bird", server.first_realm().zip(Some([x, y, 0.0])), &[]).unwrap()
}
