//! A game that stops polling, on real sockets, comes back as the same session.
#![cfg(feature = "net")]

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use kenning::client::{ClientConfig, ClientEvent, CommandOutcome};
use kenning::net::{Connection, Net, NetConfig};
use kenning::{
    Admission, Archetype, Command, Event, Group, Profile, Realm, Route, Schema, Server, ServerEvent, Session,
};

const SELLER: u64 = 7;
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Archetype)]
struct Listing {
    seller: u64,
}

#[derive(Command)]
struct Say {
    number: u32,
}

#[derive(Event)]
#[net(reliable)]
struct News {
    number: u32,
}

struct Game {
    server: Server,
    net: Net,
    started: Instant,
    sessions: Vec<Session>,
    said: Vec<u32>,
    detachments: usize,
    connection: Connection,
    events: Vec<ClientEvent>,
}

impl Game {
    fn new(url: fn(&Net) -> String) -> Self {
        let schema = Schema::new(100)
            .realm("field", Realm::flat([0.0; 2], [256.0; 2]))
            .archetype::<Listing>()
            .command::<Say>()
            .event::<News>()
            .group("shops", Group::explicit().member(Listing::SELLER))
            .max_groups_per_session(1)
            .profile("player", Profile::world().group("shops"))
            .limits(|limits| limits.stall_ms = 500);
        let mut server = Server::new(schema).unwrap();
        server.spawn(None, &Listing { seller: SELLER }).unwrap();
        let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
        let net = Net::listen(NetConfig::default().tcp(any_port).websocket(any_port)).unwrap();
        let connection = Connection::open(&url(&net), ClientConfig::default()).unwrap();
        let (started, sessions, said, events) = (Instant::now(), Vec::new(), Vec::new(), Vec::new());
        Self { server, net, started, sessions, said, detachments: 0, connection, events }
    }

    fn tick(&mut self) {
        assert!(self.started.elapsed() < PATIENCE, "the client has had {:?}", self.events);
        std::thread::sleep(self.server.tick_period());
        self.net.receive(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => {
                    self.sessions.push(self.server.admit(&greeting, Admission::new().profile("player")).unwrap());
                }
                ServerEvent::GroupRequest(request) => request.allow(),
                ServerEvent::Command(command) => self.said.push(command.get::<Say>().unwrap().number),
                ServerEvent::Detached(_) => self.detachments += 1,
                ServerEvent::Closed(_, ending) => panic!("the session ended: {ending:?}"),
                _ => {}
            }
        }
        self.net.send(self.server.tick(self.started.elapsed()));
    }

    fn play_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            self.tick();
            self.events.extend(std::iter::from_fn(|| self.connection.poll()));
        }
    }

    fn has_the_shop(&self) -> bool {
        let store = self.connection.store();
        store.groups("shops").is_some_and(|shops| shops.is_complete(SELLER)) && store.len() == 1
    }

    fn news(&self) -> Vec<u32> {
        let number = |event: &ClientEvent| match event {
            ClientEvent::Event(event) => event.get::<News>().map(|news| news.number),
            _ => None,
        };
        self.events.iter().filter_map(number).collect()
    }
}

fn pause(url: fn(&Net) -> String) {
    let mut game = Game::new(url);
    game.play_until(|game| game.connection.client().has_session());
    game.connection.client_mut().subscribe("shops", SELLER).unwrap();
    game.play_until(Game::has_the_shop);

    game.connection.client_mut().send(&Say { number: 1 }).unwrap();
    game.connection.flush();
    // The news goes on until the server has dropped the link, and for a while after.
    let (before, mut emitted) = (game.detachments, 0);
    while game.detachments == before || emitted < 100 {
        emitted += 1;
        game.server.emit(Route::Session(game.sessions[0]), &News { number: emitted }).unwrap();
        game.tick();
    }
    let last = game.connection.client_mut().send(&Say { number: 2 }).unwrap();

    game.play_until(|game| game.connection.store().last_applied() == last && game.has_the_shop());
    game.play_until(|game| game.news().last() == Some(&emitted));
    assert_eq!((game.sessions.len(), &game.said[..], game.news()), (1, &[1, 2][..], (1..=emitted).collect()));
    let is_applied = |event: &&_| matches!(event, ClientEvent::CommandSettled { outcome: CommandOutcome::Applied, .. });
    assert_eq!(game.events.iter().filter(is_applied).count(), 2);
}

#[test]
fn over_tcp_the_session_keeps_its_keys_commands_and_reliable_events() {
    pause(|net| format!("tcp://{}", net.tcp_addresses()[0]));
}

#[test]
fn over_websocket_the_session_keeps_its_keys_commands_and_reliable_events() {
    pause(|net| format!("ws://{}", net.websocket_addresses()[0]));
}
