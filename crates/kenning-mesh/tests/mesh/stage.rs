//! One client and an application that a test plays itself, on a single server or on a mesh.

use std::collections::VecDeque;
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause, RequestOutcome, Store};
use kenning_core::{Admission, Entity, Link, Schema, Server, ServerEvent, Session};
use kenning_mesh::{Declarations, Gateway, Identity, Layout, Shard, Worker};
use kenning_wire::codes::CloseReason;
use kenning_wire::value::Value;

use crate::broker::{Broker, Node, Weather};

const TICK: Duration = Duration::from_millis(50);
/// Long enough for a word to go round the mesh, and for the snapshot that it needs to come.
const TICKS_TO_SETTLE: u32 = 10;

const STORM: Weather = Weather { loss: 0.05, damage: 0.0, longest_delay: 3 };

const WORLD: &str = r#"
tick_hz = 20
max_groups_per_session = 2
realms.sea = { min = [0, 0], max = [2048, 2048], cell = 64 }
archetypes.Fish = { position = "moving", max_speed = 20, fields = { hp = "u16", shoal = "u32", mate = "ref" } }
groups.shoals = { members = { Fish = "shoal" }, explicit = { requests = "ask" } }
commands.Wave = { rate = 1000, roles = ["diver"] }
profiles.diver = { sphere = { radius = 100, max = 200 }, of = ["Fish"], groups = { shoals = {} } }
"#;

pub struct Mesh {
    pub workers: Vec<Worker>,
    pub gateway: Gateway,
    pub broker: Broker,
    /// The worker that adopted last, or else the first.
    pub home: usize,
    declarations: Declarations,
    starts: u64,
}

impl Mesh {
    /// Puts a new worker in the place of one, and gives its server, which has had no tick.
    pub fn replace_worker(&mut self, index: usize) -> &mut Server {
        self.starts += 1;
        let identity = Identity::new(index as u16, self.starts);
        self.workers[index] = Worker::new(&self.declarations, identity, self.starts).unwrap();
        self.workers[index].server_mut()
    }
}

enum Hosts {
    Single(Box<Server>),
    Mesh(Box<Mesh>),
}

pub struct Stage {
    pub client: Client,
    pub events: Vec<ClientEvent>,
    /// What the application has polled.
    pub news: Vec<ServerEvent>,
    pub is_polling: bool,
    /// While it is frozen the client sends nothing.
    pub is_frozen: bool,
    /// While it is deaf, what it is sent is lost.
    pub is_deaf: bool,
    /// How long what the client sends is on its way.
    pub ticks_up: usize,
    on_its_way: VecDeque<Vec<u8>>,
    hosts: Hosts,
    link: Option<Link>,
    tick: u32,
}

fn schema(more: &str) -> Schema {
    toml::from_str(&format!("{WORLD}{more}")).unwrap()
}

impl Stage {
    /// A single server, and then a mesh of one worker.
    pub fn both(more: &str) -> impl Iterator<Item = Self> {
        let single = Self::on(Hosts::Single(Server::new(schema(more)).unwrap().into()));
        let stages = [("single", single), ("mesh", Self::meshed(more, 1))];
        stages.into_iter().inspect(|(name, _)| println!("{name}")).map(|(_, stage)| stage)
    }

    /// A single server, a mesh of two workers, and some such meshes with loss and delay. `start` is what the game does
    /// on each server before its first tick.
    pub fn split(more: &str, start: fn(&mut Server)) -> impl Iterator<Item = Self> {
        let mut single = Server::new(schema(more)).unwrap();
        start(&mut single);
        let stormy = (1..=6).map(move |seed| {
            println!("storm {seed}");
            let mut stage = Self::started(more, 2, start);
            stage.mesh().broker = Broker::new(seed);
            stage.mesh().broker.weather = STORM;
            stage
        });
        let calm = [("single", Self::on(Hosts::Single(single.into()))), ("mesh", Self::started(more, 2, start))];
        calm.into_iter().inspect(|(name, _)| println!("{name}")).map(|(_, stage)| stage).chain(stormy)
    }

    /// The workers have equal strips of each realm, from west to east.
    pub fn meshed(more: &str, count: u16) -> Self {
        Self::started(more, count, |_| {})
    }

    pub fn started(more: &str, count: u16, start: fn(&mut Server)) -> Self {
        Self::laid_out(more, count, start, Layout::new())
    }

    pub fn laid_out(more: &str, count: u16, start: fn(&mut Server), layout: Layout) -> Self {
        let strip = |index: u16| [Shard::other_realms().slice(index.into(), count.into())];
        let layout = (0..count).fold(layout, |layout, index| layout.worker(format!("w{index}"), strip(index)));
        let declarations = Declarations::new(schema(more), layout).unwrap();
        let worker = |index| Worker::new(&declarations, Identity::new(index, 1), index.into()).unwrap();
        let mut workers: Vec<_> = (0..count).map(worker).collect();
        // No two nodes agree on a tick's number.
        for (worker, lead) in workers.iter_mut().zip((3..).step_by(4)) {
            start(worker.server_mut());
            (0..lead).for_each(|_| drop(worker.tick(Duration::ZERO, |_, _| Vec::new())));
        }
        let gateway = Gateway::new(&declarations, Identity::new(0, 1)).unwrap();
        let (broker, starts) = (Broker::new(0), count.into());
        Self::on(Hosts::Mesh(Mesh { workers, gateway, broker, home: 0, declarations, starts }.into()))
    }

    fn on(hosts: Hosts) -> Self {
        let (events, news, is_frozen, is_deaf, ticks_up, on_its_way, link, tick) = Default::default();
        let client = Client::new(ClientConfig::default());
        let mut stage = Self {
            client,
            events,
            news,
            is_polling: true,
            is_frozen,
            is_deaf,
            ticks_up,
            on_its_way,
            hosts,
            link,
            tick,
        };
        stage.settle();
        stage
    }

    pub fn mesh(&mut self) -> &mut Mesh {
        let Hosts::Mesh(mesh) = &mut self.hosts else { panic!("this is a single server") };
        mesh
    }

    /// The one that the application runs on.
    pub fn server(&mut self) -> &mut Server {
        match &mut self.hosts {
            Hosts::Single(server) => server,
            Hosts::Mesh(mesh) => mesh.workers[mesh.home].server_mut(),
        }
    }

    /// That of one worker, or the single one.
    pub fn worker(&mut self, index: usize) -> &mut Server {
        match &mut self.hosts {
            Hosts::Single(server) => server,
            Hosts::Mesh(mesh) => mesh.workers[index].server_mut(),
        }
    }

    /// Puts a new gateway in the place of the old, and a new client.
    pub fn replace_gateway(&mut self) {
        self.client = Client::new(ClientConfig::default());
        self.restart_gateway();
    }

    /// The same, with a client that has lost its link.
    pub fn restart_gateway(&mut self) {
        let mesh = self.mesh();
        mesh.starts += 1;
        mesh.gateway = Gateway::new(&mesh.declarations, Identity::new(0, mesh.starts)).unwrap();
        self.link = None;
        self.client.link_lost();
        self.run(15);
    }

    /// The one that the client's link goes to.
    pub fn front(&mut self) -> &mut Server {
        match &mut self.hosts {
            Hosts::Single(server) => server,
            Hosts::Mesh(mesh) => mesh.gateway.server_mut(),
        }
    }

    pub fn store(&self) -> &Store {
        self.client.store()
    }

    /// As the client counts them.
    pub fn last_tick(&self) -> f64 {
        match &self.hosts {
            Hosts::Single(server) => server.last_tick() as f64,
            Hosts::Mesh(mesh) => mesh.gateway.server().last_tick() as f64,
        }
    }

    pub fn now(&self) -> Duration {
        TICK * self.tick
    }

    /// Whether the application has moved to another worker, or is on a single server and cannot.
    pub fn has_handed_over(&self) -> bool {
        !matches!(&self.hosts, Hosts::Mesh(mesh) if mesh.home == 0)
    }

    pub fn dial(&mut self) {
        let entropy = u128::from(self.tick).to_le_bytes();
        self.link = Some(self.front().open_link(None, entropy));
        self.client.link_opened(TICK * self.tick);
        self.settle();
    }

    pub fn cut(&mut self) {
        let link = self.link.take().unwrap();
        self.front().link_lost(link);
        self.client.link_lost();
        self.on_its_way.clear();
        self.settle();
    }

    /// Admits the client as a diver, in the middle of the sea.
    pub fn join(&mut self) -> Session {
        self.dial();
        let Some(ServerEvent::Greeted(greeting)) = self.news.pop() else { panic!("nobody greeted") };
        let server = self.server();
        let session = server.admit(&greeting, Admission::new().role("diver").profile("diver")).unwrap();
        server.place(session, server.realm("sea").unwrap(), [1024.0; 2]).unwrap();
        self.settle();
        assert!(self.store().complete());
        session
    }

    /// Admits the client on the first worker, at a point of a realm. No tick has passed since.
    pub fn seat(&mut self, profile: &str, mask: u32, realm: &str, point: [f64; 2]) -> Session {
        self.dial();
        let Some(ServerEvent::Greeted(greeting)) = self.news.pop() else { panic!("nobody greeted") };
        let server = self.worker(0);
        let session = server.admit(&greeting, Admission::new().profile(profile)).unwrap();
        server.place(session, server.realm(realm).unwrap(), point).and(server.set_mask(session, mask)).unwrap();
        session
    }

    /// On the worker that has that half of a realm of 2,048 m.
    pub fn spawn(&mut self, archetype: &str, realm: &str, [x, y]: [f64; 2], values: &[(&str, Value)]) -> Entity {
        let server = self.worker(usize::from(x > 1024.0));
        server.spawn_values(archetype, Some((server.realm(realm).unwrap(), [x, y, 0.0])), values).unwrap()
    }

    /// The handle that a session has now, which is new after a handover.
    pub fn latest(&self, session: Session) -> Session {
        let adopted = |event: &ServerEvent| if let ServerEvent::Adopted(it) = event { it.session } else { None };
        self.news.iter().rev().find_map(adopted).unwrap_or(session)
    }

    pub fn value(&self, entity: Entity, field: &str) -> Option<Value> {
        self.store().resolve(entity.reference()).expect("it is held").value(field)
    }

    /// One field of each event that the client has had.
    pub fn heard(&self, field: &str) -> Vec<Value> {
        let value = |it: &ClientEvent| if let ClientEvent::Event(event) = it { event.value(field) } else { None };
        self.events.iter().filter_map(value).collect()
    }

    pub fn resets(&self) -> usize {
        self.events.iter().filter(|it| matches!(it, ClientEvent::Frame(frame) if frame.reset)).count()
    }

    /// So far east of the middle.
    pub fn fish(&mut self, metres: f64) -> Entity {
        let server = self.server();
        server.spawn_values("Fish", Some((server.realm("sea").unwrap(), [1024.0 + metres, 1024.0, 0.0])), &[]).unwrap()
    }

    pub fn holds(&self, entity: Entity) -> bool {
        self.store().resolve(entity.reference()).is_some()
    }

    pub fn answers(&self) -> Vec<RequestOutcome> {
        let outcome = |event: &ClientEvent| match *event {
            ClientEvent::RequestSettled { outcome, .. } => Some(outcome),
            _ => None,
        };
        self.events.iter().filter_map(outcome).collect()
    }

    /// The reason, code and explanation of the last Close.
    pub fn closed(&self) -> Option<(CloseReason, u32, &str)> {
        self.events.iter().rev().find_map(|event| match event {
            ClientEvent::Disconnected { cause: DisconnectCause::Closed { reason, code, explanation, .. }, .. } => {
                Some((*reason, *code, explanation.as_str()))
            }
            _ => None,
        })
    }

    pub fn is_stormy(&self) -> bool {
        matches!(&self.hosts, Hosts::Mesh(mesh) if mesh.broker.weather.loss > 0.0)
    }

    pub fn settle(&mut self) {
        self.settle_while(|_| true);
    }

    /// What `is_so` must be so after each tick. In a storm it takes longer, and ends in a lull.
    #[track_caller]
    pub fn settle_while(&mut self, is_so: impl Fn(&Self) -> bool) {
        let is_stormy = self.is_stormy();
        let spells = [(STORM, 3), (Weather::default(), 2)].map(|(weather, length)| (Some(weather), length));
        for &(weather, length) in if is_stormy { &spells[..] } else { &[(None, 1)] } {
            weather.into_iter().for_each(|weather| self.mesh().broker.weather = weather);
            for _ in 0..length * TICKS_TO_SETTLE {
                self.step();
                assert!(is_so(self), "it is not so after tick {}", self.tick);
            }
        }
        is_stormy.then(|| self.mesh().broker.weather = STORM);
    }

    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        if let Some(link) = self.link.filter(|_| !self.is_frozen) {
            self.on_its_way.push_back(self.client.take_outgoing(TICK * self.tick).to_vec());
            if self.on_its_way.len() > self.ticks_up {
                let bytes = self.on_its_way.pop_front().unwrap();
                self.front().receive(link, &bytes);
            }
        }
        self.tick += 1;
        let (tick, now) = (self.tick.into(), TICK * self.tick);
        let outbox = match &mut self.hosts {
            Hosts::Single(server) => server.tick(now),
            Hosts::Mesh(mesh) => {
                for (index, worker) in mesh.workers.iter_mut().enumerate() {
                    mesh.broker.send(Node::Worker(index), worker.tick(now, |_, _| Vec::new()), tick);
                }
                mesh.broker.deliver(Node::Gateway(0), tick, |message| mesh.gateway.receive(message));
                mesh.gateway.tick(now)
            }
        };
        for outgoing in outbox.filter(|outgoing| Some(outgoing.link()) == self.link && !self.is_deaf) {
            self.client.receive(outgoing.bytes(), now);
            if outgoing.is_last() {
                self.client.link_lost();
            }
        }
        self.events.extend(std::iter::from_fn(|| self.client.poll(now)));
        self.poll_application();
    }

    fn poll_application(&mut self) {
        let mut poll = |server: &mut Server| {
            let first = self.news.len();
            self.news.extend(std::iter::from_fn(|| self.is_polling.then(|| server.poll_event()).flatten()));
            self.news[first..].iter().any(|event| matches!(event, ServerEvent::Adopted(_)))
        };
        match &mut self.hosts {
            Hosts::Single(server) => _ = poll(server),
            Hosts::Mesh(mesh) => {
                mesh.broker.send(Node::Gateway(0), mesh.gateway.post(), self.tick.into());
                for (index, worker) in mesh.workers.iter_mut().enumerate() {
                    mesh.broker.deliver(Node::Worker(index), self.tick.into(), |message| worker.receive(message));
                    if poll(worker.server_mut()) {
                        mesh.home = index;
                    }
                }
            }
        }
    }
}
