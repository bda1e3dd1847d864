//! The application, which keeps the true world apart from any server.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kenning::Message;
use kenning_core::{Admission, Entity, Greeting, Route, Server, ServerEvent, Session, Undelivered};
use kenning_mesh::{Departure, Worker};
use kenning_wire::value::{Aabb, Value};

use crate::player::Role;

pub const SIDE: f64 = 2048.0;
/// Where the shards meet. Residents swim within `POND` of it on each axis, and so never leave a watcher's Sphere.
pub const MIDDLE: f64 = SIDE / 2.0;
pub const POND: f64 = 60.0;
/// Townsfolk swim along the border far from any Sphere, and are held as a group.
pub const TOWN: u64 = 7;
const TOWN_WATERS: [f64; 2] = [MIDDLE, 200.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Resident,
    Townsfolk,
    /// Comes and goes, and jumps about.
    Rover,
    /// Of the player with this index.
    Avatar(usize),
    /// Positionless, in the group of this seller.
    Item(u64),
}

#[derive(Clone, Debug)]
pub struct Thing {
    pub kind: Kind,
    pub entity: Entity,
    pub at: [f64; 2],
    /// The uid of the thing that it rides, if it does. `at` is then its offset.
    pub parent: Option<u64>,
    pub hp: u64,
    pub gold: u64,
    pub born: u64,
    /// The worker that has it, or that had it last.
    pub home: usize,
    /// The tick in which it was handed over, until it is adopted.
    pub sent_at: Option<u64>,
    pub crossings: u32,
    step: [f64; 2],
    /// Whether the worker that handed it over has died, before it was adopted.
    pub has_lost_sender: bool,
    /// The payments that it has had, and the last bite from each worker.
    paid: BTreeSet<u64>,
    bitten: BTreeMap<usize, u32>,
}

#[derive(Message)]
struct Bite {
    /// Its place among all the game's.
    number: u32,
}

/// What became of a bite.
#[derive(Debug)]
pub struct Fate {
    pub uid: u64,
    pub sender: usize,
    pub has_lost_sender: bool,
    pub deliveries: u32,
    pub failure: Option<Undelivered>,
}

pub struct Game {
    /// By uid.
    pub things: BTreeMap<u64, Thing>,
    pub bites: Vec<Fate>,
    /// Each uid and thing that has been packed, as it was then. A payload is an index.
    luggage: Vec<(u64, Thing)>,
    pub is_still: bool,
    /// Whether it has stopped polling, as well as moving.
    pub is_stuck: bool,
    /// Whether each worker sends messages to things, wherever they are.
    pub has_bites: bool,
    /// Whether things ride each other.
    pub has_riders: bool,
    /// The uid of each session's avatar, by worker and session.
    avatars: BTreeMap<(usize, Session), u64>,
    /// The worker that has the town's own entity, or had it last.
    pub town_is_with: Option<usize>,
    last_uid: u64,
    tick: u64,
    rng: Rng,
}

fn number(value: u64) -> Value {
    Value::UInt(value)
}

/// One item of it changes with a thing's `hp`.
fn bag(hp: u64) -> (&'static str, Value) {
    ("bag", Value::List((0..8).map(|slot| number((hp + slot) / 8)).collect()))
}

pub fn spawn_on(server: &mut Server, uid: u64, kind: Kind, [x, y]: [f64; 2], [hp, gold]: [u64; 2]) -> Entity {
    let mut fields = vec![("uid", number(uid)), ("hp", number(hp))];
    if let Kind::Item(seller) = kind {
        fields.extend([("seller", number(seller)), ("stall", number(seller % 2))]);
        return server.spawn_values("Item", None, &fields).unwrap();
    }
    fields.extend([bag(hp), ("gold", number(gold)), ("town", number(if kind == Kind::Townsfolk { TOWN } else { 0 }))]);
    server.spawn_values("Fish", Some((server.realm("sea").unwrap(), [x, y, 0.0])), &fields).unwrap()
}

/// The middle of the square that a thing keeps to, and how far that reaches.
fn waters(kind: Kind) -> ([f64; 2], f64) {
    match kind {
        Kind::Townsfolk => (TOWN_WATERS, POND),
        Kind::Rover => ([MIDDLE; 2], 500.0),
        _ => ([MIDDLE; 2], POND),
    }
}

/// The town's own entity is far from its extent, and from its members.
pub fn spawn_town(server: &mut Server) {
    let extent = Value::Box(Aabb::new([MIDDLE - 100.0; 2], [MIDDLE + 100.0; 2]));
    let place = (server.realm("sea").unwrap(), [10.0, 10.0, 0.0]);
    server.spawn_values("Town", Some(place), &[("key", number(TOWN)), ("extent", extent)]).unwrap();
}

/// Admits a client that needs no avatar, or one that has been given this.
pub fn seat(server: &mut Server, greeting: &Greeting, role: Role, avatar: Option<Entity>) -> Session {
    let session = server.admit(greeting, Admission::new().profile(role.profile())).unwrap();
    server.place(session, server.realm("sea").unwrap(), [MIDDLE; 2]).unwrap();
    server.control(session, avatar).unwrap();
    if role == Role::Watcher {
        server.set_keys(session, "seller", &[2]).unwrap();
    }
    session
}

impl Thing {
    fn hurt(&mut self, server: &mut Server) {
        self.hp += 1;
        server.set_values(self.entity, &[("hp", number(self.hp))]).unwrap();
        if !matches!(self.kind, Kind::Item(_)) {
            server.set_values(self.entity, &[bag(self.hp)]).unwrap();
        }
    }
}

impl Game {
    pub fn new(seed: u64) -> Self {
        let (things, bites, luggage, avatars, is_still, is_stuck, has_bites, has_riders, last_uid, tick) =
            Default::default();
        let rng = Rng::with_seed(seed);
        Self {
            things,
            bites,
            luggage,
            is_still,
            is_stuck,
            has_bites,
            has_riders,
            avatars,
            town_is_with: None,
            last_uid,
            tick,
            rng,
        }
    }

    /// What a worker spawns as it starts. Most of it is in other workers' shards, and is handed over at once.
    pub fn populate(&mut self, worker: &mut Worker, each: u64) {
        if self.town_is_with.is_none() {
            self.town_is_with = Some(worker.index());
            spawn_town(worker.server_mut());
        }
        for seller in 1..=each {
            for kind in [Kind::Resident, Kind::Townsfolk, Kind::Rover, Kind::Rover, Kind::Item(seller % 4)] {
                self.spawn(worker, kind);
            }
        }
    }

    fn spawn(&mut self, worker: &mut Worker, kind: Kind) -> u64 {
        let (middle, reach) = waters(kind);
        let at = middle.map(|middle| middle + (self.rng.f64() * 2.0 - 1.0) * reach);
        let step = [(); 2].map(|()| self.rng.f64() * 12.0 - 6.0);
        self.last_uid += 1;
        let (entity, home, born) =
            (spawn_on(worker.server_mut(), self.last_uid, kind, at, [0; 2]), worker.index(), self.tick);
        let (parent, hp, gold, sent_at, crossings, has_lost_sender, paid, bitten) = Default::default();
        let thing = Thing {
            kind,
            entity,
            at,
            parent,
            hp,
            gold,
            born,
            home,
            sent_at,
            crossings,
            step,
            has_lost_sender,
            paid,
            bitten,
        };
        self.things.insert(self.last_uid, thing);
        self.last_uid
    }

    /// All that one worker's application does before its tick.
    pub fn step(&mut self, worker: &mut Worker, tick: u64) {
        self.tick = tick;
        if self.is_stuck {
            return;
        }
        while let Some(event) = worker.server_mut().poll_event() {
            self.heed(worker, event);
        }
        self.note_orphans(worker);
        if self.is_still {
            return;
        }
        if self.rng.f64() < 0.2 {
            let seller = self.rng.u64(..4);
            let kind = self.rng.choice([Kind::Rover, Kind::Item(seller)]).unwrap();
            self.spawn(worker, kind);
        }
        let (home, server) = (worker.index(), worker.server_mut());
        self.has_bites.then(|| self.bite(server, home));
        let ours = self.things.iter().filter(|(_, thing)| thing.home == home).map(|(&uid, _)| uid).collect::<Vec<_>>();
        for uid in ours {
            (self.has_riders && self.rng.f64() < 0.02).then(|| self.mount(server, uid));
            self.live(server, uid);
            self.has_riders.then(|| self.note_orphans_on(server, home));
        }
    }

    fn bite(&mut self, server: &mut Server, sender: usize) {
        let Some((&uid, thing)) = self.things.iter().nth(self.rng.usize(..=self.things.len())) else { return };
        for _ in 0..self.rng.u32(1..4) {
            server.send(thing.entity, &Bite { number: self.bites.len() as u32 }).unwrap();
            self.bites.push(Fate { uid, sender, has_lost_sender: false, deliveries: 0, failure: None });
        }
    }

    /// Gets off, or gets on something that is here or has only just gone. Those that a watcher always holds stay in the pond.
    fn mount(&mut self, server: &mut Server, uid: u64) {
        let thing = &self.things[&uid];
        let suits = |other: &Thing| match (thing.kind, other.kind) {
            (Kind::Resident | Kind::Avatar(_), Kind::Resident) | (Kind::Townsfolk, Kind::Townsfolk) => true,
            (Kind::Townsfolk | Kind::Rover, Kind::Rover) => other.sent_at.is_none(),
            _ => false,
        };
        // A worker writes to nothing once it has gone, or is on something that has.
        let line = |uid| std::iter::successors(Some(uid), |uid| self.things.get(uid)?.parent);
        let is_going = line(uid).any(|uid| self.things.get(&uid).is_none_or(|it| it.sent_at.is_some()));
        let is_here = |it: &Thing| it.home == thing.home && it.sent_at.is_none_or(|tick| tick + 1 == self.tick);
        let others = self.things.iter().filter(|(_, it)| is_here(it) && suits(it)).map(|(&uid, it)| (uid, it.entity));
        match (self.rng.choice(Vec::from_iter(others)), [(); 2].map(|()| self.rng.f64() * 6.0 - 3.0)) {
            _ if is_going => {}
            _ if thing.parent.is_some() && self.rng.bool() => server.detach(thing.entity).unwrap(),
            (Some((parent, entity)), offset) if server.attach(thing.entity, entity, offset).is_ok() => {
                self.things.entry(uid).and_modify(|it| (it.parent, it.at) = (Some(parent), offset));
            }
            _ => {}
        }
        self.note_orphans_on(server, self.things[&uid].home);
    }

    fn note_orphans(&mut self, worker: &Worker) {
        self.note_orphans_on(worker.server(), worker.index());
    }

    fn note_orphans_on(&mut self, server: &Server, home: usize) {
        let is_ours = |it: &&mut Thing| it.parent.is_some() && it.home == home && it.sent_at.is_none();
        for thing in self.things.values_mut().filter(is_ours).filter(|it| server.parent(it.entity).is_none()) {
            let (_, [x, y, _]) = server.position(thing.entity).unwrap();
            (thing.parent, thing.at) = (None, [x, y]);
        }
    }

    /// Where the root of a thing's family is.
    pub fn root_at(&self, thing: &Thing) -> [f64; 2] {
        thing.parent.map_or(thing.at, |parent| self.root_at(&self.things[&parent]))
    }

    pub fn position(&self, thing: &Thing) -> [f64; 2] {
        let origin = thing.parent.map_or([0.0; 2], |parent| self.position(&self.things[&parent]));
        [origin[0] + thing.at[0], origin[1] + thing.at[1]]
    }

    fn live(&mut self, server: &mut Server, uid: u64) {
        let (thing, rng) = (self.things.get_mut(&uid).unwrap(), &mut self.rng);
        if thing.sent_at.is_some() {
            return;
        }
        if matches!(thing.kind, Kind::Rover | Kind::Item(_)) && rng.f64() < 0.01 {
            server.despawn(thing.entity).unwrap();
            self.things.remove(&uid);
            return;
        }
        (rng.f64() < 0.01).then(|| thing.hurt(server));
        if matches!(thing.kind, Kind::Item(_)) {
            return;
        }
        if thing.parent.is_some() {
            thing.at[0] = (thing.at[0] + f64::from(rng.i8(-1..=1)) / 4.0).clamp(-3.0, 3.0);
            return server.set_position(thing.entity, thing.at).unwrap();
        }
        let (middle, reach) = waters(thing.kind);
        for ((at, step), middle) in thing.at.iter_mut().zip(&mut thing.step).zip(middle) {
            if (*at + *step - middle).abs() > reach || rng.f64() < 0.03 {
                *step = if *at > middle { -step.abs() } else { step.abs() };
            }
            *at += *step;
        }
        if thing.kind == Kind::Rover && rng.f64() < 0.02 {
            thing.at = middle.map(|middle| middle + (rng.f64() * 2.0 - 1.0) * reach);
        }
        server.set_position(thing.entity, thing.at).unwrap();
    }

    fn heed(&mut self, worker: &mut Worker, event: ServerEvent) {
        let home = worker.index();
        match event {
            ServerEvent::Greeted(greeting) => {
                let (role, player) = (Role::of(greeting.kind()), greeting.token()[0].into());
                let uid = (role == Role::Walker).then(|| self.spawn(worker, Kind::Avatar(player)));
                let session = seat(worker.server_mut(), &greeting, role, uid.map(|uid| self.things[&uid].entity));
                self.avatars.extend(uid.map(|uid| ((home, session), uid)));
            }
            ServerEvent::Closed(session, _) => {
                let avatar = self.avatars.remove(&(home, session)).and_then(|uid| self.things.remove(&uid));
                avatar.into_iter().for_each(|avatar| worker.server_mut().despawn(avatar.entity).unwrap());
            }
            ServerEvent::Adopted(adopted) => {
                let Ok(index) = adopted.payload.try_into().map(usize::from_le_bytes) else {
                    return adopted.entity.into_iter().for_each(|_| self.town_is_with = Some(home));
                };
                let (uid, packed) = self.luggage[index].clone();
                self.avatars.extend(adopted.session.map(|session| ((home, session), uid)));
                assert_eq!(Some(packed.entity), adopted.entity);
                // One that is missing has been taken back from a worker that was lost.
                let born = self.things.get(&uid).map_or(self.tick, |thing| {
                    assert!(thing.sent_at.is_some(), "{thing:?} was adopted twice");
                    if thing.home == home && thing.sent_at < self.tick.checked_sub(20) { self.tick } else { thing.born }
                });
                self.things.insert(uid, Thing { home, born, crossings: packed.crossings + 1, ..packed });
            }
            ServerEvent::Message(message) => {
                let Bite { number } = message.get().unwrap();
                let fate = &mut self.bites[number as usize];
                let thing = self.things.get_mut(&fate.uid).unwrap();
                assert_eq!((message.to(), thing.home, thing.sent_at), (thing.entity, home, None));
                let last = thing.bitten.insert(fate.sender, number);
                assert!(
                    last < Some(number) || fate.has_lost_sender && last != Some(number),
                    "bite {number} came after {last:?}"
                );
                fate.deliveries += 1;
                thing.hurt(worker.server_mut());
            }
            ServerEvent::Undelivered(message, why) => {
                let fate = &mut self.bites[message.get::<Bite>().unwrap().number as usize];
                assert_eq!((fate.sender, fate.failure.replace(why)), (home, None));
            }
            ServerEvent::Command(command) => {
                let avatar = self.things.get_mut(&self.avatars[&(home, command.session())]).unwrap();
                let (Kind::Avatar(player), Some((_, &Value::UInt(n)))) =
                    (avatar.kind, command.values().find(|it| it.0 == "n"))
                else {
                    panic!("{command:?} is no player's payment");
                };
                assert!(avatar.paid.insert(n), "payment {n} of player {player} was applied twice");
                avatar.gold += 1;
                let server = worker.server_mut();
                server.set_values(avatar.entity, &[("gold", number(avatar.gold))]).unwrap();
                server.emit_values(Route::Session(command.session()), "Receipt", &[("n", number(n))]).unwrap();
            }
            ServerEvent::GroupRequest(request) => request.allow(),
            _ => {}
        }
    }

    pub fn pack(&mut self, server: &Server, home: usize, Departure { entity, session, .. }: Departure) -> Vec<u8> {
        let uid = entity.map(|entity| server.value(entity, "uid"));
        let Some(Some(Value::UInt(uid @ 1..))) = uid else { return Vec::new() };
        session.and_then(|session| self.avatars.remove(&(home, session)));
        let thing = self.things.get_mut(&uid).unwrap();
        assert_eq!((thing.home, thing.sent_at), (home, None), "{thing:?} is in two places");
        self.luggage.push((uid, thing.clone()));
        thing.sent_at = Some(self.tick);
        (self.luggage.len() - 1).to_le_bytes().into()
    }

    /// What a worker had dies with it. What it had sent may yet be adopted.
    pub fn bury(&mut self, worker: usize) {
        self.things.retain(|_, thing| thing.home != worker || thing.sent_at.is_some());
        self.things.values_mut().for_each(|thing| thing.has_lost_sender |= thing.home == worker);
        self.bites.iter_mut().for_each(|fate| fate.has_lost_sender |= fate.sender == worker);
        self.avatars.retain(|&(home, _), _| home != worker);
        self.town_is_with.take_if(|it| *it == worker);
    }
}
