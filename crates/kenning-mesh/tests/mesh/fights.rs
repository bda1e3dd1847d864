//! One small game, on a single server and on four workers. Its fighters hit whatever is near, across borders too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use kenning::{Archetype, Entity, Message, MessageError, Realm, Reference, Schema, Server, ServerEvent, Undelivered};
use kenning_mesh::{Declarations, Identity, Layout, Plan, Worker};

use crate::broker::{Broker, Node, Weather};
use crate::seeded::seeds;

const SIDE: f32 = 400.0;
const REACH: f32 = 6.0;
const MARGIN: f64 = 10.0;
/// In metres a tick.
const PACE: f32 = 0.25;
const TICK: Duration = Duration::from_millis(50);

#[derive(Archetype)]
struct Fighter {
    #[net(position)]
    at: [f32; 2],
    health: u8,
    kills: u32,
}

#[derive(Message)]
struct Hit {
    by: Reference,
    number: u32,
}

#[derive(Message)]
struct Bounty {
    number: u32,
}

fn schema() -> Schema {
    Schema::new(20).archetype::<Fighter>().realm("field", Realm::flat([0.0; 2], [f64::from(SIDE); 2]))
}

/// What became of each message, as the whole game has it.
#[derive(Default)]
struct Ledger {
    /// By number: its entity, and whether it was delivered, once it is known.
    messages: Vec<(Reference, Option<bool>)>,
    /// The last to come from each server to each entity.
    last: BTreeMap<(usize, Entity), u32>,
    senders: Vec<usize>,
    to_ghosts: u32,
    dead: BTreeSet<Entity>,
}

impl Ledger {
    fn open(&mut self, sender: usize, to: Reference) -> u32 {
        self.messages.push((to, None));
        self.senders.push(sender);
        self.messages.len() as u32 - 1
    }

    fn close(&mut self, message: &kenning::EntityMessage, is_delivered: bool) {
        let number = message.get::<Hit>().map_or_else(|| message.get::<Bounty>().unwrap().number, |hit| hit.number);
        let entry = std::mem::replace(&mut self.messages[number as usize], (message.to().into(), Some(is_delivered)));
        assert_eq!(entry, (message.to().into(), None), "message {number}");
        assert_eq!(self.dead.contains(&message.to()), !is_delivered, "message {number}");
        assert!(
            !is_delivered || self.last.insert((self.senders[number as usize], message.to()), number) < Some(number)
        );
    }
}

/// It keeps no state of its own, and does not know whether it is in a mesh.
struct Game {
    rng: Rng,
    /// Where everyone is going.
    goal: Option<[f32; 2]>,
    is_fighting: bool,
}

impl Game {
    fn step(&mut self, server: &mut Server, index: usize, ledger: &mut Ledger) {
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Message(message) => {
                    ledger.close(&message, true);
                    let me = message.to();
                    match (message.get::<Hit>(), server.get(me, Fighter::HEALTH).unwrap()) {
                        (None, _) => {
                            server.set(me, Fighter::KILLS, server.get(me, Fighter::KILLS).unwrap() + 1).unwrap()
                        }
                        (Some(_), health @ 2..) => server.set(me, Fighter::HEALTH, health - 1).unwrap(),
                        (Some(Hit { by, .. }), _) => {
                            server.despawn(me).unwrap();
                            ledger.dead.insert(me);
                            server.send(by, &Bounty { number: ledger.open(index, by) }).unwrap();
                        }
                    }
                }
                ServerEvent::Undelivered(message, why) => {
                    assert_eq!(why, Undelivered::Gone);
                    ledger.close(&message, false);
                }
                _ => {}
            }
        }
        let all: Vec<_> = server.entities().map(|it| (it, point(server, it))).collect();
        for &(me, at) in all.iter().filter(|(it, _)| !server.is_ghost(*it)).collect::<Vec<_>>() {
            if self.is_fighting && self.rng.f32() < 0.2 {
                let foe = all.iter().find(|(it, there)| *it != me && distance(at, *there) < REACH);
                if let Some(&(foe, _)) = foe {
                    ledger.to_ghosts += u32::from(server.is_ghost(foe));
                    server.send(foe, &Hit { by: me.into(), number: ledger.open(index, foe.into()) }).unwrap();
                }
            }
            if let Some(goal) = self.goal {
                let jitter = if self.is_fighting { 8.0 } else { 0.0 };
                let stride = goal.map(|it| (it + (self.rng.f32() - 0.5) * jitter).clamp(-1.0, 1.0) * PACE);
                server.set_position(me, [0, 1].map(|axis| (at[axis] + stride[axis]).clamp(0.0, SIDE))).unwrap();
            }
        }
    }
}

fn point(server: &Server, entity: Entity) -> [f32; 2] {
    let (_, [x, y, _]) = server.position(entity).unwrap();
    [x as f32, y as f32]
}

fn distance(one: [f32; 2], other: [f32; 2]) -> f32 {
    (one[0] - other[0]).hypot(one[1] - other[1])
}

fn muster(server: &mut Server, count: u32, middle: [f32; 2], reach: f32, rng: &mut Rng) {
    for _ in 0..count {
        let at = middle.map(|it| it + (rng.f32() + rng.f32() - 1.0) * reach);
        server.spawn(server.first_realm(), &Fighter { at, health: 40, kills: 0 }).unwrap();
    }
}

fn own(server: &Server) -> impl Iterator<Item = Entity> {
    server.entities().filter(|&it| !server.is_ghost(it))
}

struct Mesh {
    workers: Vec<Worker>,
    plan: Plan,
    broker: Broker,
    tick: u64,
    is_balancing: bool,
    rng: Rng,
}

impl Mesh {
    fn new(seed: u64) -> Self {
        let layout = Layout::new().balance("field").ghost_margin(MARGIN).hysteresis(1.0);
        let layout = ["a", "b", "c", "d"].into_iter().fold(layout, |layout, name| layout.worker(name, []));
        let declarations = Declarations::new(schema(), layout).unwrap();
        let workers = (0..4).map(|index| Worker::new(&declarations, Identity::new(index, 1), index.into()).unwrap());
        let (plan, rng) = (Plan::new(&declarations), Rng::with_seed(seed));
        Self { workers: workers.collect(), plan, broker: Broker::new(seed), tick: 0, is_balancing: true, rng }
    }

    /// In microseconds. A tick has a cost of its own, and a ghost is cheaper than a fighter.
    fn loads(&self) -> Vec<f64> {
        let load = |it: &Server| 100.0 + 8.0 * own(it).count() as f64 + 2.0 * it.entities().count() as f64;
        self.workers.iter().map(|worker| load(worker.server())).collect()
    }

    fn step(&mut self, game: &mut Game, ledger: &mut Ledger) {
        self.tick += 1;
        let loads = self.loads();
        for (index, worker) in self.workers.iter_mut().enumerate() {
            self.broker.deliver(Node::Worker(index), self.tick, |message| worker.receive(message));
            game.step(worker.server_mut(), index, ledger);
            let time = Duration::from_secs_f64(loads[index] * (0.9 + 0.2 * self.rng.f64()) / 1e6);
            self.is_balancing.then(|| worker.note_tick_time(time));
            let parcels = worker.tick(TICK * self.tick as u32, |_, _| Vec::new());
            let proposal = parcels.proposal().filter(|it| it.version() > self.plan.version()).cloned();
            self.broker.send(Node::Worker(index), parcels, self.tick);
            if let Some(plan) = proposal {
                worker.follow(&plan).unwrap();
                self.plan = plan;
            }
        }
    }

    fn servers(&self) -> impl Iterator<Item = &Server> {
        self.workers.iter().map(Worker::server)
    }
}

fn assert_all_is_settled<'a>(ledger: &Ledger, servers: impl Iterator<Item = &'a Server>, mustered: usize) {
    assert!(ledger.messages.iter().all(|(_, fate)| fate.is_some()));
    assert!(ledger.dead.len() > 20 && ledger.messages.iter().any(|(_, fate)| *fate == Some(false)));
    let alive: Vec<_> = servers.flat_map(own).collect();
    assert_eq!((alive.len() + ledger.dead.len(), BTreeSet::from_iter(&alive).len()), (mustered, alive.len()));
}

#[test]
fn every_message_is_applied_once_on_one_server_and_on_four_workers() {
    let script = |game: &mut Game, tick| {
        (game.is_fighting, game.goal) = (tick < 250, (tick < 250).then_some([0.3, 0.1]));
    };
    for seed in seeds() {
        let mut game = Game { rng: Rng::with_seed(seed), goal: None, is_fighting: false };
        let (mut server, mut ledger) = (Server::new(schema()).unwrap(), Ledger::default());
        muster(&mut server, 200, [190.0; 2], 50.0, &mut game.rng);
        for tick in 1..260 {
            script(&mut game, tick);
            game.step(&mut server, 0, &mut ledger);
            drop(server.tick(TICK * tick));
        }
        assert_all_is_settled(&ledger, [&server].into_iter(), 200);

        let (mut mesh, mut ledger) = (Mesh::new(seed), Ledger::default());
        mesh.broker.weather =
            Weather { loss: [0.0, 0.05][seed as usize % 2], longest_delay: seed / 2 % 4, damage: 0.0 };
        muster(mesh.workers[0].server_mut(), 200, [190.0; 2], 50.0, &mut game.rng);
        for tick in 1..350 {
            script(&mut game, tick);
            mesh.is_balancing = game.is_fighting;
            mesh.step(&mut game, &mut ledger);
        }
        assert_all_is_settled(&ledger, mesh.servers(), 200);
        assert!(ledger.to_ghosts > 100 && mesh.plan.version() > 3);
    }
}

#[test]
fn a_worker_has_a_ghost_of_all_within_the_margin_and_of_nothing_far_off() {
    for seed in seeds() {
        let mut game = Game { rng: Rng::with_seed(seed), goal: Some([0.0; 2]), is_fighting: true };
        let (mut mesh, mut ledger) = (Mesh::new(seed), Ledger::default());
        mesh.broker.weather = Weather { loss: 0.05, longest_delay: 2, damage: 0.0 };
        muster(mesh.workers[0].server_mut(), 400, [200.0; 2], 200.0, &mut game.rng);
        (0..100).for_each(|_| mesh.step(&mut game, &mut ledger));
        (game.goal, game.is_fighting) = (None, false);
        (0..400).for_each(|_| mesh.step(&mut game, &mut ledger));

        let mut ghosts = 0;
        for (worker, name) in mesh.workers.iter().zip(["a", "b", "c", "d"]) {
            let (server, borders) = (worker.server(), worker.borders(worker.server().first_realm().unwrap()));
            let (_, [min, max]) = borders.into_iter().find(|(it, _)| *it == name).unwrap();
            for (owner, entity) in
                mesh.servers().filter(|it| !std::ptr::eq(*it, server)).flat_map(|it| own(it).map(move |e| (it, e)))
            {
                let at = point(owner, entity);
                let [x, y] = [0, 1].map(|axis| (min[axis] - f64::from(at[axis])).max(f64::from(at[axis]) - max[axis]));
                assert!(if server.is_ghost(entity) { x.max(y) < MARGIN + 40.0 } else { x.max(y) > MARGIN }, "{x}, {y}");
                if server.is_ghost(entity) {
                    let state = |it: &Server| (it.get(entity, Fighter::HEALTH), it.get(entity, Fighter::KILLS));
                    assert_eq!(state(server), state(owner));
                    assert!(distance(point(server, entity), at) <= 0.05);
                    ghosts += 1;
                }
            }
            assert!(server.entities().all(|it| !ledger.dead.contains(&it)));
        }
        assert!(ghosts > 50);
    }
}

#[test]
fn borders_follow_a_crowd_and_then_rest() {
    for seed in seeds() {
        let mut game = Game { rng: Rng::with_seed(seed), goal: Some([1.0, 0.8]), is_fighting: false };
        let (mut mesh, mut ledger) = (Mesh::new(seed), Ledger::default());
        mesh.broker.weather = Weather { loss: 0.002, longest_delay: 1, damage: 0.0 };
        muster(mesh.workers[0].server_mut(), 600, [130.0, 150.0], 60.0, &mut game.rng);
        (0..600).for_each(|_| mesh.step(&mut game, &mut ledger));
        game.goal = None;
        (0..30 * 20).for_each(|_| mesh.step(&mut game, &mut ledger));

        let (loads, version) = (mesh.loads(), mesh.plan.version());
        let worst = loads.iter().copied().fold(0.0, f64::max) / (loads.iter().sum::<f64>() / 4.0);
        println!("the busiest has {worst:.2} of the mean");
        assert!(worst <= 1.3, "{loads:?}");
        (0..30 * 20).for_each(|_| mesh.step(&mut game, &mut ledger));
        assert_eq!((mesh.plan.version(), mesh.servers().flat_map(own).count()), (version, 600));
    }
}

#[test]
fn a_message_that_is_too_long_or_finds_no_room_is_refused() {
    #[derive(Message)]
    struct Letter {
        #[net(cap = 60_000)]
        front: String,
        #[net(cap = 60_000)]
        back: String,
    }
    let mut server = Server::new(schema().limits(|limits| limits.event_bytes_per_tick = 1 << 20)).unwrap();
    let to = server.spawn(server.first_realm(), &Fighter { at: [0.0; 2], health: 1, kills: 0 }).unwrap();
    let letter = |length| Letter { front: "x".repeat(length), back: "y".repeat(length) };
    assert!(matches!(server.send(to, &letter(40_000)), Err(MessageError::TooLong(_))));
    let sent = (0..100).take_while(|_| server.send(to, &letter(30_000)).is_ok()).count();
    assert!(sent == 17 && matches!(server.send(to, &letter(30_000)), Err(MessageError::Full)));

    assert!(server.poll_event().is_none());
    drop(server.tick(TICK));
    let is_whole =
        |event| matches!(event, ServerEvent::Message(it) if it.get::<Letter>().unwrap().back == letter(30_000).back);
    assert!(std::iter::from_fn(|| server.poll_event()).map(is_whole).eq([true; 17]));
    server.send(to, &letter(30_000)).unwrap();
}
