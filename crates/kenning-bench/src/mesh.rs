//! What a mesh costs, with its messages passed in memory.

use std::time::{Duration, Instant};

use kenning::client::{Client, ClientConfig, EntityRef};
use kenning::mesh::{Address, Declarations, Gateway, Identity, Layout, Shard, Worker};
use kenning::{Admission, Entity, Link, ServerEvent};
use serde::Serialize;

use crate::Failure;
use crate::game::Game;
use crate::growth::{Heap, Row};
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::rig::{Rig, Setup, Thing};
use crate::scene::{BIG, PLAINS, Scene, TOLERANCE};

const WARM_UP_TICKS: usize = 100;
const TIMED_TICKS: usize = BLOCKS * TICKS_PER_BLOCK;

type Messages = Vec<Vec<u8>>;

#[derive(Clone, Copy)]
struct Plan {
    scene: Scene,
    gateways: u16,
    /// Whether each gateway has all the scene's viewpoints, standing still. If not, the sessions are dealt in turn.
    is_alike: bool,
}

impl Plan {
    fn declarations(&self) -> Result<Declarations, Failure> {
        Ok(Declarations::new(Setup::of(self.scene).schema(), Layout::new().worker("only", [Shard::other_realms()]))?)
    }
}

/// The one worker, with the scene in it.
struct Stage {
    plan: Plan,
    game: Game<2>,
    worker: Worker,
    entities: Vec<Entity>,
    movers: Vec<Entity>,
    now: Duration,
}

impl Stage {
    fn new(plan: Plan) -> Result<Self, Failure> {
        let game = Game::new(plan.scene);
        let mut worker = Worker::new(&plan.declarations()?, Identity::new(0, 1), 0)?;
        let realm = worker.server().realm("scene")?;
        let spawn = |&[x, y]: &[f32; 2]| worker.server_mut().spawn(realm, &Thing { at: [x, y, 0.0], byte: 0 });
        let entities: Vec<_> = game.positions.iter().map(spawn).collect::<Result<_, _>>()?;
        let movers = game.movers.iter().map(|mover| entities[mover.entity]).collect();
        Ok(Self { plan, game, worker, entities, movers, now: Duration::ZERO })
    }

    /// Gives the time from the first message received to the last one made.
    fn tick(&mut self, inbox: &Messages, mut send: impl FnMut(Address, &[u8])) -> Result<Duration, Failure> {
        self.game.step();
        self.now += self.worker.server().tick_period();
        let started = Instant::now();
        inbox.iter().for_each(|message| self.worker.receive(message));
        let (server, game, entities) = (self.worker.server_mut(), &self.game, &self.entities);
        while let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
            let viewpoint: usize = greeting.kind().parse()?;
            let session = server.admit(&greeting, Admission::new().profile("player"))?;
            match self.plan.is_alike {
                true => server.place(session, server.realm("scene")?, game.viewpoints[viewpoint])?,
                false => server.follow(session, self.movers[viewpoint * game.stride])?,
            }
        }
        server.set_positions(self.movers.iter().zip(&game.movers).map(|(&entity, mover)| (entity, mover.position)))?;
        server.set_many(Thing::BYTE, game.changed.iter().map(|&index| (entities[index], game.bytes[index])))?;
        let parcels = self.worker.tick(self.now, |_, _| Vec::new());
        let time = started.elapsed();
        parcels.for_each(|(to, message)| send(to, message));
        Ok(time)
    }
}

/// What a gateway received in one tick, from the bus and from its clients.
#[derive(Default)]
struct Intake {
    messages: Messages,
    acknowledgements: Vec<(Link, Vec<u8>)>,
}

/// A gateway, with real clients.
struct Front {
    gateway: Gateway,
    clients: Vec<(Link, Client)>,
    /// The last is of the tick to come.
    intakes: Vec<Intake>,
}

impl Front {
    fn new(plan: Plan, index: u16) -> Result<Self, Failure> {
        let mut gateway = Gateway::new(&plan.declarations()?, Identity::new(index, 1))?;
        let is_ours = |viewpoint: &usize| plan.is_alike || viewpoint % usize::from(plan.gateways) == usize::from(index);
        let connect = |viewpoint: usize| {
            let mut client = Client::new(ClientConfig::default().kind(viewpoint.to_string()));
            client.link_opened(Duration::ZERO);
            (gateway.server_mut().open_link(None, (viewpoint as u128).to_le_bytes()), client)
        };
        let clients = (0..plan.scene.sessions).filter(is_ours).map(connect).collect();
        Ok(Self { gateway, clients, intakes: vec![Intake::default()] })
    }

    fn intake(&mut self) -> &mut Intake {
        self.intakes.last_mut().expect("there is always one")
    }

    fn tick(&mut self, now: Duration, to_worker: &mut Messages) {
        let (mut intake, mut next) = (std::mem::take(self.intake()), Intake::default());
        intake.messages.iter().for_each(|message| self.gateway.receive(message));
        for outgoing in self.gateway.tick(now) {
            let client = self.clients.iter_mut().find(|(link, _)| *link == outgoing.link());
            client.into_iter().for_each(|(_, client)| client.receive(outgoing.bytes(), now));
        }
        for (link, client) in &mut self.clients {
            while client.poll(now).is_some() {}
            let bytes = client.take_outgoing(now);
            self.gateway.server_mut().receive(*link, bytes);
            intake.acknowledgements.push((*link, bytes.to_vec()));
        }
        for (to, message) in self.gateway.post() {
            if to == Address::Worker(0) { &mut *to_worker } else { &mut next.messages }.push(message.to_vec());
        }
        *self.intake() = intake;
        self.intakes.push(next);
    }

    /// The same tick with no clients. Acknowledgements are not timed, as on a single server.
    fn replay(&mut self, intake: &Intake, now: Duration) -> Duration {
        let started = Instant::now();
        intake.messages.iter().for_each(|message| self.gateway.receive(message));
        let outbox = self.gateway.tick(now);
        let time = started.elapsed();
        outbox.for_each(drop);
        intake.acknowledgements.iter().for_each(|(link, bytes)| self.gateway.server_mut().receive(*link, bytes));
        let started = Instant::now();
        drop(self.gateway.post());
        time + started.elapsed()
    }

    /// Whether every client has a complete view, and all that it holds is where the worker has it.
    fn is_right(&self, worker: &Worker) -> bool {
        let server = self.gateway.server();
        let is_true = |held: EntityRef<'_>| {
            let entity = server.entity_with_network_id(server.first_realm(), held.id())?;
            let (seen, (_, truth)) = (held.position(server.last_tick() as f64)?, worker.server().position(entity)?);
            Some((seen[0] - truth[0]).hypot(seen[1] - truth[1]) <= TOLERANCE * 1.001)
        };
        let mut stores = self.clients.iter().map(|(_, client)| client.store());
        stores.all(|it| it.complete() && !it.is_empty() && it.entities().all(|held| is_true(held) == Some(true)))
    }
}

/// A whole run. Its nodes and clients empty the caches that each would have to itself, so a node is timed in a replay.
struct Recording {
    plan: Plan,
    /// What the worker received in each tick, and what the first gateway did.
    inboxes: Vec<Messages>,
    intakes: Vec<Intake>,
    /// All that the first gateway sent to its clients.
    client_bytes: u64,
    record_bytes: u64,
    bus_bytes: u64,
    mirrored: usize,
}

/// A node that can be given its ticks again, by number. It gives the time of each.
type Replay<'a> = Box<dyn FnMut(usize) -> Result<Duration, Failure> + 'a>;

impl Recording {
    fn new(plan: Plan) -> Result<Self, Failure> {
        let mut fronts = (0..plan.gateways).map(|index| Front::new(plan, index)).collect::<Result<Vec<_>, _>>()?;
        let (mut stage, mut inboxes, mut before) = (Stage::new(plan)?, vec![Messages::new()], [0; 2]);
        let bytes = |stage: &Stage, fronts: &[Front]| {
            let (worker, uplinks) =
                (stage.worker.counters(), fronts.iter().map(|front| front.gateway.counters().bytes));
            [worker.record_bytes, worker.bytes + uplinks.sum::<u64>()]
        };
        for tick in 0..WARM_UP_TICKS + TIMED_TICKS {
            before = if tick == WARM_UP_TICKS { bytes(&stage, &fronts) } else { before };
            let mut next = Messages::new();
            stage.tick(&inboxes[tick], |to, message| match to {
                Address::Worker(_) => next.push(message.to_vec()),
                Address::Gateways(mask) => {
                    mask.slots().for_each(|it| fronts[usize::from(it)].intake().messages.push(message.to_vec()))
                }
            })?;
            fronts.iter_mut().for_each(|front| front.tick(stage.now, &mut next));
            fronts[1..].iter_mut().for_each(|front| drop(front.intakes.swap_remove(0)));
            inboxes.push(next);
        }
        if !fronts.iter().all(|front| front.is_right(&stage.worker)) {
            return Err("a client of a gateway is wrong".into());
        }
        let mirrored = fronts.iter().map(|front| front.gateway.server().counters().entities).sum();
        let [record_bytes, bus_bytes] = [0, 1].map(|it| bytes(&stage, &fronts)[it] - before[it]);
        let Front { gateway, intakes, .. } = fronts.swap_remove(0);
        let client_bytes = gateway.server().counters().totals.bytes;
        Ok(Self { plan, inboxes, intakes, client_bytes, record_bytes, bus_bytes, mirrored })
    }

    fn worker(&self) -> Result<Replay<'_>, Failure> {
        let mut stage = Stage::new(self.plan)?;
        Ok(Box::new(move |tick| stage.tick(&self.inboxes[tick], |_, _| {})))
    }

    fn gateway(&self) -> Result<Replay<'_>, Failure> {
        let mut front = Front::new(self.plan, 0)?;
        Ok(Box::new(move |tick| {
            let time = front.replay(&self.intakes[tick], front.gateway.server().tick_period() * (tick as u32 + 1));
            let is_last = tick + 1 == WARM_UP_TICKS + TIMED_TICKS;
            let has_strayed = is_last && front.gateway.server().counters().totals.bytes != self.client_bytes;
            if has_strayed { Err("a gateway's replay sent other bytes".into()) } else { Ok(time) }
        }))
    }
}

/// The milliseconds of a tick of each node, in each block. The nodes take turns.
fn take_turns<const N: usize>(mut nodes: [Replay<'_>; N]) -> Result<Vec<[f64; N]>, Failure> {
    let mut blocks = vec![[0.0; N]; (WARM_UP_TICKS + TIMED_TICKS) / TICKS_PER_BLOCK];
    for (block, times) in blocks.iter_mut().enumerate() {
        for (node, ms) in nodes.iter_mut().zip(times) {
            let time = (block * TICKS_PER_BLOCK..).take(TICKS_PER_BLOCK).map(node).sum::<Result<Duration, _>>()?;
            *ms = time.as_secs_f64() * 1e3 / TICKS_PER_BLOCK as f64;
        }
    }
    Ok(blocks.split_off(WARM_UP_TICKS / TICKS_PER_BLOCK))
}

/// A tick of `big` on a mesh of one worker, and on a single server.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// From the first message that it receives to the last that it makes, with the game's writes.
    pub worker_ms: f64,
    /// The same for one gateway.
    pub gateway_ms: f64,
    /// As in the scene's own benchmark.
    pub single_ms: f64,
    /// All that the nodes publish, with its framing.
    pub bus_bytes_per_tick: f64,
}

fn compare(recording: &Recording) -> Result<Comparison, Failure> {
    let mut single = Rig::<2>::warm(Setup::of(recording.plan.scene))?;
    let blocks = take_turns([recording.worker()?, recording.gateway()?, Box::new(|_| Ok(single.tick()?.time))])?;
    let [worker_ms, gateway_ms, single_ms] =
        [0, 1, 2].map(|node| blocks.iter().map(|it| it[node]).sum::<f64>() / BLOCKS as f64);
    Ok(Comparison {
        worker_ms,
        gateway_ms,
        single_ms,
        bus_bytes_per_tick: recording.bus_bytes as f64 / TIMED_TICKS as f64,
    })
}

/// Measures every row, and gives each to `report` as it is ready. What it returns is of `big` with one gateway.
pub fn measure(heap: &Heap, mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<Comparison, Failure> {
    let mut row = |what, value, unit| report(Row { what, value, unit });
    let alike = |gateways| Recording::new(Plan { scene: Scene { sessions: 20, ..PLAINS }, gateways, is_alike: true });
    let (one, many) = (alike(1)?, alike(64)?);
    let mut times: Vec<f64> =
        take_turns([one.worker()?, many.worker()?])?.iter().map(|[one, many]| many / one).collect();
    times.sort_by(f64::total_cmp);
    let what = "a worker with 1 to 64 gateways that want the same regions";
    row(what, times[BLOCKS / 2], "x time")?;
    row(what, many.record_bytes as f64 / one.record_bytes as f64, "x bytes")?;
    row("200 steady flushes of a publisher with 64 gateways", publisher_allocations(heap) as f64, "allocations")?;

    let mut big = |what, gateways| -> Result<Comparison, Failure> {
        let recording = Recording::new(Plan { scene: BIG, gateways, is_alike: false })?;
        let comparison = compare(&recording)?;
        row(what, comparison.worker_ms * 1e3, "µs a tick of the worker")?;
        row(what, comparison.gateway_ms * 1e3, "µs a tick of a gateway")?;
        row(what, comparison.single_ms * 1e3, "µs a tick of a single server")?;
        row(what, recording.record_bytes as f64 / TIMED_TICKS as f64, "bytes of records a tick")?;
        row(what, comparison.bus_bytes_per_tick, "bytes on the bus a tick")?;
        let mirrored = recording.mirrored as f64 / f64::from(gateways) / BIG.entities as f64;
        row(what, 100.0 * (1.0 - mirrored), "% of the entities a gateway is spared")?;
        Ok(comparison)
    };
    let with_one = big("big, with one gateway", 1)?;
    big("big, with ten gateways", 10)?;
    Ok(with_one)
}

/// How many times a publisher goes to the allocator in 200 ticks, once each of its entities has been everywhere.
pub fn publisher_allocations(heap: &Heap) -> usize {
    use kenning::mesh::publisher::{Publisher, Region, Topic};

    const REGIONS: u32 = 100;
    let region = |index: u32| Topic::Region(Region { space: 1, at: [(index % REGIONS) as i32, 0, 0] });
    let mut publisher = Publisher::default();
    (0..64).for_each(|slot| publisher.add_gateway(slot, (0..30).map(|offset| region(u32::from(slot) + offset))));
    let mut run = |ticks: std::ops::Range<u32>| {
        for tick in ticks {
            (0..2_000).for_each(|index| publisher.write(index, index.into(), &[region(index + tick / 2)], None));
            publisher.flush(|_| None, |_, out| out.extend([0; 12]));
        }
        heap.stats().allocations + heap.stats().reallocations
    };
    let warm = run(0..2 * REGIONS);
    run(2 * REGIONS..2 * REGIONS + 200) - warm
}
