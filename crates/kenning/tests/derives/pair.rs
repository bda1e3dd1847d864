//! A real server and a real client of it.

use std::time::Duration;

use kenning::client::{Client, ClientConfig, ClientEvent, EntityRef};
use kenning::{Admission, Entity, ReceivedCommand, Schema, Server, ServerEvent, Session};

pub struct Pair {
    pub server: Server,
    pub client: Client,
    link: kenning::Link,
    pub session: Option<Session>,
    pub commands: Vec<ReceivedCommand>,
    pub events: Vec<ClientEvent>,
}

impl Pair {
    /// The schema needs a profile named "all".
    pub fn new(schema: Schema, config: ClientConfig) -> Self {
        let (mut server, mut client) = (Server::new(schema).unwrap(), Client::new(config));
        client.link_opened(Duration::ZERO);
        let link = server.open_link(None, [1; 16]);
        let mut pair = Self { server, client, link, session: None, commands: Vec::new(), events: Vec::new() };
        pair.tick();
        pair
    }

    pub fn tick(&mut self) {
        let now = self.server.tick_period() * self.server.last_tick() as u32;
        self.server.receive(self.link, self.client.take_outgoing(now));
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => {
                    self.session = self.server.admit(&greeting, Admission::new().role("beta").profile("all")).ok();
                }
                ServerEvent::Command(command) => self.commands.push(command),
                other => panic!("{other:?}"),
            }
        }
        self.server.tick(now).for_each(|outgoing| self.client.receive(outgoing.bytes(), now));
        self.events.extend(std::iter::from_fn(|| self.client.poll(now)));
    }

    pub fn spawn(&mut self, value: &impl kenning::Archetype) -> Entity {
        self.server.spawn(self.server.first_realm(), value).unwrap()
    }

    pub fn held(&self, entity: Entity) -> Option<EntityRef<'_>> {
        self.client.store().entity(self.server.network_id(entity)?)
    }

    #[track_caller]
    pub fn assert_at(&self, entity: Entity, expected: [f64; 3]) {
        let found = self.held(entity).unwrap().position(self.server.last_tick() as f64).unwrap();
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 0.1), "{found:?}");
    }
}
