//! A small game, with its server and its clients updated in one loop.

use std::time::{Duration, Instant};

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use glam::{Vec2, Vec3};
use kenning::bevy::{ClientPlugin, FromServer, Host, HostEvent, Mirror, Remote, RemoteEvent, ServerPlugin, Tick};
use kenning::client::{ClientConfig, ClientEvent};
use kenning::net::{Net, NetConfig};
use kenning::{
    Admission, Archetype, Ending, FieldValue, Group, Profile, Realm, Reference, Schema, Server, ServerEvent, Session,
};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const NEAR: Vec2 = Vec2::splat(100.0);
pub const FAR: Vec2 = Vec2::splat(900.0);

#[derive(FieldValue, Clone, Copy, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Calm,
    Hungry,
}

#[derive(Component, Archetype, Mirror, Clone, Debug, Default, PartialEq)]
pub struct Wolf {
    #[net(position)]
    pub at: Vec2,
    #[net(name = "hp")]
    pub health: u32,
    pub mood: Mood,
    #[net(as = [f32; 3])]
    pub tint: Vec3,
    #[net(to = "enter", cap = 8)]
    pub title: String,
    #[net(targets = [Wolf])]
    pub leader: Reference,
    #[net(to = "owner")]
    pub gold: u32,
    #[net(to = "none")]
    pub secret: u32,
    #[net(skip)]
    pub local: u32,
}

pub fn wolf(at: Vec2, health: u32) -> Wolf {
    Wolf { at, health, ..Wolf::default() }
}

#[derive(Component, Archetype, Mirror, Clone, Default)]
pub struct Stone {
    #[net(position, fixed)]
    pub at: [f64; 2],
}

#[derive(Component, Archetype, Mirror, Clone, Default)]
pub struct Listing {
    pub seller: u64,
}

#[derive(Component, Archetype, Mirror, Clone, Debug, Default)]
pub struct Hawk {
    #[net(position)]
    pub at: [f32; 3],
    #[net(angle, smooth)]
    pub yaw: f32,
    #[net(smooth)]
    pub facing: [f32; 4],
    pub tilt: [f32; 4],
}

pub fn hawk(at: [f32; 3]) -> Hawk {
    Hawk { at, facing: [0.0, 0.0, 0.0, 1.0], ..Hawk::default() }
}

#[derive(Component, Archetype, Mirror, Clone, Default)]
#[net(written_every = 2)]
pub struct Snail {
    #[net(position)]
    pub at: Vec2,
}

#[derive(Component, Archetype, Mirror, Clone, Debug, Default)]
#[net(sight = 40, fogged)]
pub struct Scout {
    #[net(position)]
    pub at: Vec2,
    #[net(team)]
    pub side: u32,
    #[net(to = "team")]
    pub ammo: u8,
}

#[derive(kenning::Command)]
pub struct Feed {
    #[net(targets = [Wolf])]
    pub wolf: Reference,
}

#[derive(kenning::Command)]
pub struct Wave {}

#[derive(kenning::Event)]
#[net(reliable)]
pub struct Howl {
    pub loudness: u8,
}

/// What an app has been told.
#[derive(Resource, Default)]
pub struct Log {
    pub sessions: Vec<Session>,
    pub endings: Vec<Ending>,
    pub untyped_commands: Vec<String>,
    pub events: Vec<ClientEvent>,
    pub howls: Vec<u8>,
}

pub fn host() -> Host {
    host_on(NetConfig::default().tcp(([127, 0, 0, 1], 0)))
}

pub fn host_on(config: NetConfig) -> Host {
    let land = || Realm::flat([0.0, 0.0], [1024.0, 1024.0]);
    let sphere = || Profile::sphere(150.0).of::<Wolf>().of::<Stone>().of::<Hawk>().of::<Snail>();
    let schema = Schema::new(200)
        .realm("field", land())
        .realm("cave", land())
        .realm("sky", Realm::volume([0.0; 3], [1024.0; 3]))
        .realm("front", Realm::flat([-64.0, 0.0], [448.0, 256.0]).fog(4.0))
        .archetype::<Scout>()
        .archetype::<Wolf>()
        .archetype::<Hawk>()
        .archetype::<Snail>()
        .archetype::<Stone>()
        .archetype::<Listing>()
        .command::<Feed>()
        .command::<Wave>()
        .event::<Howl>()
        .group("shops", Group::explicit().member(Listing::SELLER))
        .max_groups_per_session(8)
        .profile("watcher", sphere().at("field", NEAR.to_array().map(f64::from)).group("shops"))
        .profile("flier", sphere().at("sky", [100.0; 3]))
        .profile("player", sphere().around_controlled())
        .profile("general", Profile::world().of::<Scout>().fog())
        // A busy machine must not close anyone.
        .limits(|limits| limits.stall_ms = 60_000);
    Host::new(Server::new(schema).unwrap(), Net::listen(config).unwrap())
}

fn admit(mut events: MessageReader<HostEvent>, mut host: ResMut<Host>, mut log: ResMut<Log>) {
    for HostEvent(event) in events.read() {
        match event {
            ServerEvent::Greeted(greeting) => {
                log.sessions.push(host.admit(greeting, Admission::new().profile("watcher")).unwrap());
            }
            ServerEvent::Closed(_, ending) => log.endings.push(*ending),
            ServerEvent::Command(command) => log.untyped_commands.push(command.name().to_owned()),
            _ => {}
        }
    }
}

fn note(mut events: MessageReader<RemoteEvent>, mut howls: MessageReader<FromServer<Howl>>, mut log: ResMut<Log>) {
    log.events.extend(events.read().map(|event| event.0.clone()));
    log.howls.extend(howls.read().map(|howl| howl.0.loudness));
}

pub fn mirrors() -> ClientPlugin {
    let plugin = ClientPlugin::default().mirror::<Wolf>().mirror::<Stone>().mirror::<Listing>();
    plugin.mirror::<Hawk>().mirror::<Snail>().mirror::<Scout>()
}

/// Long enough that even a busy machine has each frame before it is due.
pub fn delayed() -> ClientConfig {
    ClientConfig::default().render_delay(100.0)
}

pub fn client(plugin: ClientPlugin) -> App {
    let mut app = App::new();
    app.add_plugins(plugin.event::<Howl>()).init_resource::<Log>().add_systems(Update, note);
    app
}

pub fn log(app: &App) -> &Log {
    app.world().resource()
}

pub fn all<C: Component + Clone>(app: &mut App) -> Vec<(Entity, C)> {
    let mut query = app.world_mut().query::<(Entity, &C)>();
    query.iter(app.world()).map(|(entity, component)| (entity, component.clone())).collect()
}

/// Runs at least one tick.
pub fn tick(server: &mut App) {
    let last_tick = |server: &App| server.world().resource::<Host>().last_tick();
    let before = last_tick(server);
    while last_tick(server) == before {
        server.update();
        std::thread::yield_now();
    }
}

pub struct Game {
    pub server: App,
    pub client: App,
}

impl Game {
    /// A server, and a client whose view is complete.
    pub fn new() -> Self {
        Self::on(App::new())
    }

    /// The same, with a server app that the test has begun.
    pub fn on(server: App) -> Self {
        Self::start(server, mirrors(), ClientConfig::default())
    }

    /// The same, with the test's client.
    pub fn with(plugin: ClientPlugin, config: ClientConfig) -> Self {
        Self::start(App::new(), plugin, config)
    }

    fn start(mut server: App, mirrors: ClientPlugin, config: ClientConfig) -> Self {
        let plugin = ServerPlugin::default().replicate::<Wolf>().replicate::<Stone>().replicate::<Listing>();
        let plugin = plugin.replicate::<Hawk>().replicate::<Snail>().replicate::<Scout>();
        server.add_plugins(plugin.command::<Feed>()).insert_resource(host());
        server.init_resource::<Log>().add_systems(Tick, admit);
        let mut game = Self { server, client: client(mirrors) };
        game.connect_with(config);
        game.run_until(|game| game.remote().store().complete());
        game
    }

    pub fn connect(&mut self) {
        self.connect_with(ClientConfig::default());
    }

    fn connect_with(&mut self, config: ClientConfig) {
        let url = format!("tcp://{}", self.host().net().tcp_addresses()[0]);
        Remote::connect(self.client.world_mut(), &url, config).unwrap();
    }

    pub fn host(&mut self) -> Mut<'_, Host> {
        self.server.world_mut().resource_mut()
    }

    pub fn remote(&mut self) -> Mut<'_, Remote> {
        self.client.world_mut().resource_mut()
    }

    pub fn session(&self) -> Session {
        *log(&self.server).sessions.last().unwrap()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.server.world_mut().spawn(bundle).id()
    }

    pub fn on_server(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.server.world_mut().entity_mut(entity)
    }

    pub fn edit(&mut self, entity: Entity) -> Mut<'_, Wolf> {
        self.server.world_mut().get_mut(entity).unwrap()
    }

    /// The client's wolves, by health.
    pub fn wolves(&mut self) -> Vec<(Entity, Wolf)> {
        let mut wolves = all::<Wolf>(&mut self.client);
        wolves.sort_by_key(|(_, wolf)| wolf.health);
        wolves
    }

    #[track_caller]
    pub fn wait_for_healths(&mut self, healths: &[u32]) {
        self.run_until(|game| game.wolves().iter().map(|(_, wolf)| &wolf.health).eq(healths));
    }

    /// Runs at least one tick of the server, and leaves the client alone.
    pub fn tick(&mut self) {
        tick(&mut self.server);
    }

    /// Runs until the client has drawn past the server's next tick, and gives that tick.
    #[track_caller]
    pub fn draw_next_tick(&mut self) -> u64 {
        let next = self.host().last_tick() + 1;
        self.run_until(|game| game.remote().render_tick() > next as f64 + 1.0);
        next
    }

    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < PATIENCE, "it never happened; the client has {:?}", self.wolves());
            self.server.update();
            self.client.update();
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
