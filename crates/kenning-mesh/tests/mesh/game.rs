//! The application, which keeps the true world apart from any server.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kenning_core::{Admission, Entity, Greeting, Route, Server, ServerEvent, Session};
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
    /// Two workers' writes have no order, so after one from its last owner it is not written again.
    has_late_write: bool,
}

pub struct Game {
    /// By uid.
    pub things: BTreeMap<u64, Thing>,
    /// Each command that was applied, as its player and its number.
    pub paid: BTreeSet<(usize, u64)>,
    pub is_still: bool,
    /// Whether it has stopped polling, as well as moving.
    pub is_stuck: bool,
    /// Whether it writes to entities that have just been handed over.
    pub writes_late: bool,
    pub late_writes: u32,
    /// Whether things ride each other.
    pub has_riders: bool,
    /// The uid of each session's avatar, by worker and session.
    avatars: BTreeMap<(usize, Session), u64>,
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

impl Game {
    pub fn new(seed: u64) -> Self {
        let (things, paid, avatars, is_still, is_stuck, writes_late, late_writes, last_uid, tick) = Default::default();
        Self {
            things,
            paid,
            is_still,
            is_stuck,
            writes_late,
            late_writes,
            has_riders: false,
            avatars,
            last_uid,
            tick,
            rng: Rng::with_seed(seed),
        }
    }

    /// What a worker spawns as it starts. Most of it is in other workers' shards, and is handed over at once.
    pub fn populate(&mut self, worker: &mut Worker, each: u64) {
        if worker.index() == 0 {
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
        let (parent, hp, gold, sent_at, crossings, has_late_write) = Default::default();
        let thing = Thing { kind, entity, at, parent, hp, gold, born, home, sent_at, crossings, step, has_late_write };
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
        let ours = self.things.iter().filter(|(_, thing)| thing.home == home).map(|(&uid, _)| uid).collect::<Vec<_>>();
        for uid in ours {
            (self.has_riders && self.rng.f64() < 0.02).then(|| self.mount(server, uid));
            self.live(server, uid);
            self.has_riders.then(|| self.note_orphans_on(server, home));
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
        let is_late = thing.sent_at.is_some();
        if is_late && !(self.writes_late && thing.sent_at == Some(self.tick - 1)) {
            return;
        }
        let chance = if is_late { 10.0 } else { 1.0 };
        let may_die = !(is_late && server.children(thing.entity).next().is_some());
        if matches!(thing.kind, Kind::Rover | Kind::Item(_)) && may_die && rng.f64() < 0.01 * chance {
            self.late_writes += u32::from(is_late);
            server.despawn(thing.entity).unwrap();
            self.things.remove(&uid);
            return;
        }
        if !thing.has_late_write && rng.f64() < 0.01 * chance {
            (thing.hp, thing.has_late_write) = (thing.hp + 1, is_late);
            self.late_writes += u32::from(is_late);
            server.set_values(thing.entity, &[("hp", number(thing.hp))]).unwrap();
            if !matches!(thing.kind, Kind::Item(_)) {
                server.set_values(thing.entity, &[bag(thing.hp)]).unwrap();
            }
        }
        if is_late || matches!(thing.kind, Kind::Item(_)) {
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
                let uid = u64::from_le_bytes(adopted.payload.try_into().unwrap());
                self.avatars.extend(adopted.session.map(|session| ((home, session), uid)));
                if let Some(thing) = self.things.get_mut(&uid) {
                    assert!(thing.sent_at.take().is_some(), "{thing:?} was adopted twice");
                    assert_eq!(Some(thing.entity), adopted.entity);
                    (thing.home, thing.crossings) = (home, thing.crossings + 1);
                }
            }
            ServerEvent::Command(command) => {
                let avatar = self.things.get_mut(&self.avatars[&(home, command.session())]).unwrap();
                let (Kind::Avatar(player), Some((_, &Value::UInt(n)))) = (avatar.kind, command.values().next()) else {
                    panic!("{command:?} is no player's payment");
                };
                assert!(self.paid.insert((player, n)), "payment {n} of player {player} was applied twice");
                avatar.gold += 1;
                let server = worker.server_mut();
                server.set_values(avatar.entity, &[("gold", number(avatar.gold))]).unwrap();
                server.emit_values(Route::Session(command.session()), "Receipt", &[("n", number(n))]).unwrap();
            }
            _ => {}
        }
    }

    pub fn pack(&mut self, server: &Server, home: usize, Departure { entity, session, .. }: Departure) -> Vec<u8> {
        let entity = entity.expect("no session is given a far entity");
        let Some(Value::UInt(uid)) = server.value(entity, "uid") else { panic!("{entity:?} has no uid") };
        session.and_then(|session| self.avatars.remove(&(home, session)));
        self.things.entry(uid).and_modify(|thing| thing.sent_at = Some(self.tick));
        uid.to_le_bytes().into()
    }

    /// What a worker had dies with it. What it had sent may yet be adopted.
    pub fn bury(&mut self, worker: usize) {
        self.things.retain(|_, thing| thing.home != worker || thing.sent_at.is_some());
        self.avatars.retain(|&(home, _), _| home != worker);
    }
}
