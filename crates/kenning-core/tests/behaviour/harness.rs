//! A server and its clients, joined by links in memory that can lag, freeze and break.

mod player;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::time::Duration;

pub use kenning_client::{Client, ClientConfig, ClientEvent, CommandOutcome, RequestOutcome};
pub use kenning_core::*;
pub use kenning_wire::codes::{CloseReason, Denial, Refusal};
pub use kenning_wire::message::{Ack, Applied, ClientMessage, Hello, ServerMessage};
pub use kenning_wire::value::{Aabb, Ball, Reference, Value};
pub use player::Player;

pub const MIDDLE: [f64; 2] = [1000.0, 1000.0];

/// The declarations of `world.toml` and `more`, with no realm.
pub fn declared(tick_hz: u32, more: &str) -> Schema {
    toml::from_str(&format!("tick_hz = {tick_hz}\n{}\n{more}", include_str!("world.toml"))).unwrap()
}

pub fn land() -> Realm {
    Realm::flat([0.0, 0.0], [2048.0, 2048.0]).cell(32.0)
}

/// A world of 20 Hz with the one realm "land", and the profile "p".
pub fn schema(profile: Profile) -> Schema {
    declared(20, "").realm("land", land()).profile("p", profile)
}

/// The same with units, which have teams and see 20 m, and with fog in tiles of 4 m.
pub fn foggy(profile: Profile) -> Schema {
    const UNIT: &str = r#"
        [archetypes.Unit]
        position = "moving"
        team = "side"
        sight = 20
        fogged = true
        fields.hp = "u16"
        fields.target = "ref"
        fields.side = { type = "u32", to = "none" }
        fields.ammo = { type = "u8", to = "team" }
        fields.ward = { type = "ref", to = "team" }
    "#;
    declared(20, UNIT).realm("land", land().fog(4.0)).realm("clear", land()).profile("p", profile.of_named("Unit"))
}

pub fn of_all(profile: Profile) -> Profile {
    profile.of_named("Mover").of_named("Rock")
}

pub fn sphere(radius: f64) -> Profile {
    of_all(Profile::sphere(radius))
}

pub fn world() -> Profile {
    of_all(Profile::world())
}

pub fn square([x, y]: [f64; 2], half: f64) -> [[f64; 2]; 4] {
    [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]]
}

/// So far east of the middle.
pub fn east(metres: f64) -> [f64; 2] {
    [MIDDLE[0] + metres, MIDDLE[1]]
}

pub fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

pub fn encoded(message: &ClientMessage<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.put(&mut bytes);
    bytes
}

pub fn messages(stream: &[u8]) -> Vec<ServerMessage<'_>> {
    let mut reader = kenning_wire::codec::Reader::new(stream);
    std::iter::from_fn(|| (!reader.is_empty()).then(|| ServerMessage::decode(reader.bytes().unwrap()).unwrap()))
        .collect()
}

/// It stands for its server, and is indexed by session for that session's client.
pub struct Rig {
    pub server: Server,
    pub players: Vec<Player>,
    pub now: Duration,
    /// What the application has polled.
    pub news: Vec<ServerEvent>,
    pub is_polling: bool,
    links_opened: u128,
    /// What was written to links that have no player, and whether each was then closed.
    bare_links: BTreeMap<Link, (Vec<u8>, bool)>,
}

impl Rig {
    pub fn new(schema: Schema) -> Self {
        let server = Server::new(schema).unwrap_or_else(|error| panic!("{error}"));
        let (players, now, news, links_opened, bare_links) = Default::default();
        Self { server, players, now, news, is_polling: true, links_opened, bare_links }
    }

    /// A rig with one session of profile "p", placed in the middle of the land.
    pub fn watching(schema: Schema) -> (Self, Session) {
        let mut rig = Self::new(schema);
        let session = rig.join_at(MIDDLE);
        (rig, session)
    }

    /// [`watching`](Self::watching), after the first frame.
    pub fn started(schema: Schema) -> (Self, Session) {
        let (mut rig, session) = Self::watching(schema);
        rig.step();
        (rig, session)
    }

    pub fn land(&self) -> RealmId {
        self.first_realm().unwrap()
    }

    /// Connects a new client, and gives its index.
    pub fn dial(&mut self, player: Player) -> usize {
        self.players.push(player);
        self.redial(self.players.len() - 1);
        self.players.len() - 1
    }

    pub fn redial(&mut self, index: usize) {
        let link = self.bare_link(None);
        self.players[index].open(link, self.now);
        self.uplink();
    }

    /// Opens a link with no client on it.
    pub fn bare_link(&mut self, address: Option<IpAddr>) -> Link {
        self.links_opened += 1;
        self.server.open_link(address, self.links_opened.to_le_bytes())
    }

    /// Sends what no SDK would.
    pub fn forge(&mut self, link: Link, message: &ClientMessage<'_>) {
        self.server.receive(link, &encoded(message));
    }

    pub fn is_closed(&self, bare: Link) -> bool {
        self.bare_links.get(&bare).is_some_and(|(_, is_closed)| *is_closed)
    }

    /// The reason and explanation with which a bare link was closed.
    pub fn farewell(&self, link: Link) -> Option<(CloseReason, &str)> {
        let (bytes, _) = self.is_closed(link).then(|| &self.bare_links[&link])?;
        match messages(bytes).pop() {
            Some(ServerMessage::Close { reason, explanation, .. }) => Some((reason, explanation)),
            other => panic!("the link ended with {other:?}"),
        }
    }

    pub fn greeting(&mut self) -> Greeting {
        match self.news.pop() {
            Some(ServerEvent::Greeted(greeting)) => greeting,
            other => panic!("{other:?} is no greeting"),
        }
    }

    pub fn join_with(&mut self, player: Player, admission: Admission) -> Session {
        let index = self.dial(player);
        let greeting = self.greeting();
        *self.players[index].session.insert(self.server.admit(&greeting, admission).unwrap())
    }

    pub fn join(&mut self, profile: &str) -> Session {
        self.join_with(Player::default(), Admission::new().profile(profile))
    }

    pub fn join_at(&mut self, point: [f64; 2]) -> Session {
        let session = self.join("p");
        self.put(session, point);
        session
    }

    pub fn put(&mut self, session: Session, point: [f64; 2]) {
        self.server.place(session, self.land(), point).unwrap();
    }

    /// Breaks a link at both ends, losing whatever is on it.
    pub fn cut(&mut self, session: Session) {
        let (now, link) = (self.now, self[session].link.unwrap());
        self[session].lose_link(now);
        self.link_lost(link);
    }

    pub fn resume(&mut self, session: Session) {
        self.redial(self.index_of(session));
    }

    /// Carries what clients have sent to the server, and polls it.
    pub fn uplink(&mut self) {
        self.players.iter_mut().for_each(|player| player.send(&mut self.server, self.now));
        while self.is_polling
            && let Some(event) = self.server.poll_event()
        {
            self.news.push(event);
        }
    }

    pub fn step(&mut self) {
        self.uplink();
        self.now += self.tick_period();
        for outgoing in self.server.tick(self.now) {
            if let Some(player) = self.players.iter_mut().find(|player| player.link == Some(outgoing.link())) {
                player.queue(outgoing, self.now);
            } else {
                let (bytes, is_closed) = self.bare_links.entry(outgoing.link()).or_default();
                bytes.extend(outgoing.bytes());
                *is_closed = outgoing.is_last();
            }
        }
        self.players.iter_mut().for_each(|player| player.receive(self.now));
    }

    pub fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.step());
    }

    /// Steps until `is_done`, and gives how many ticks that took.
    #[track_caller]
    pub fn run_until(&mut self, most: usize, is_done: impl Fn(&Self) -> bool) -> usize {
        for ticks in 0..=most {
            if is_done(self) {
                return ticks;
            }
            self.step();
        }
        panic!("it had not happened after {most} ticks");
    }

    pub fn add_in(&mut self, realm: RealmId, archetype: &str, [x, y]: [f64; 2]) -> Entity {
        self.spawn_values(archetype, Some((realm, [x, y, 0.0])), &[]).unwrap()
    }

    pub fn mover(&mut self, point: [f64; 2]) -> Entity {
        self.add_in(self.land(), "Mover", point)
    }

    pub fn rock(&mut self, point: [f64; 2]) -> Entity {
        self.add_in(self.land(), "Rock", point)
    }

    pub fn unit(&mut self, side: u32, [x, y]: [f64; 2]) -> Entity {
        let place = Some((self.land(), [x, y, 0.0]));
        self.spawn_values("Unit", place, &[("side", side.into())]).unwrap()
    }

    /// A session in the middle, with a mask.
    pub fn join_as(&mut self, mask: u32) -> Session {
        let session = self.join_at(MIDDLE);
        self.set_mask(session, mask).unwrap();
        session
    }

    pub fn member(&mut self, key: u32, point: [f64; 2]) -> Entity {
        let rock = self.rock(point);
        self.write(rock, "key", key);
        rock
    }

    pub fn item(&mut self, key: u32) -> Entity {
        self.spawn_values("Item", None, &[("key", key.into())]).unwrap()
    }

    pub fn town(&mut self, key: u32, centre: [f64; 2], half: f64) -> Entity {
        let [min, _, max, _] = square(centre, half);
        self.spawn_values("Town", None, &[("key", key.into()), ("extent", Aabb::new(min, max).into())]).unwrap()
    }

    pub fn write(&mut self, entity: Entity, field: &str, value: impl Into<Value>) {
        self.set_values(entity, &[(field, value.into())]).unwrap();
    }

    pub fn walk(&mut self, entity: Entity, point: [f64; 2]) {
        self.set_position(entity, point).unwrap();
    }

    pub fn tell(&mut self, route: Route, event: &str, n: u32) {
        self.emit_values(route, event, &[("n", n.into())]).unwrap();
    }

    /// How far a client's idea of an entity is from the truth.
    pub fn error(&self, session: Session, entity: Entity) -> f64 {
        let shown = self[session].entity(entity).position(self.last_tick() as f64).unwrap();
        distance(shown, self.position(entity).unwrap().1)
    }

    pub fn commands(&self) -> Vec<&ReceivedCommand> {
        self.news
            .iter()
            .filter_map(|event| if let ServerEvent::Command(it) = event { Some(it) } else { None })
            .collect()
    }

    pub fn ending(&self, session: Session) -> Option<Ending> {
        self.news.iter().find_map(|event| match event {
            ServerEvent::Closed(closed, ending) if *closed == session => Some(*ending),
            _ => None,
        })
    }

    fn index_of(&self, session: Session) -> usize {
        self.players.iter().position(|player| player.session == Some(session)).unwrap()
    }
}

impl Deref for Rig {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

impl Index<Session> for Rig {
    type Output = Player;

    fn index(&self, session: Session) -> &Player {
        &self.players[self.index_of(session)]
    }
}

impl IndexMut<Session> for Rig {
    fn index_mut(&mut self, session: Session) -> &mut Player {
        let index = self.index_of(session);
        &mut self.players[index]
    }
}
