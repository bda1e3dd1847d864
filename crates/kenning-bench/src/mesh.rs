//! What a mesh costs, with its messages passed in memory.

use std::time::{Duration, Instant};

use kenning::client::{Client, ClientConfig, EntityRef};
use kenning::mesh::{Address, Declarations, Gateway, Identity, Layout, Shard, Worker};
use kenning::{Admission, Entity, Link, ServerEvent};

use crate::Failure;
use crate::game::Game;
use crate::growth::{Heap, Row};
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::rig::{Setup, Thing};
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
    now: Duration,
}

impl Stage {
    fn new(plan: Plan) -> Result<Self, Failure> {
        let game = Game::new(plan.scene);
        let mut worker = Worker::new(&plan.declarations()?, Identity::new(0, 1), 0)?;
        let realm = worker.server().realm("scene")?;
        let spawn = |&[x, y]: &[f32; 2]| worker.server_mut().spawn(realm, &Thing { at: [x, y, 0.0], byte: 0 });
        let entities = game.positions.iter().map(spawn).collect::<Result<_, _>>()?;
        Ok(Self { plan, game, worker, entities, now: Duration::ZERO })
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
                false => server.follow(session, entities[game.movers[viewpoint * game.stride].entity])?,
            }
        }
        server.set_positions(game.movers.iter().map(|mover| (entities[mover.entity], mover.position)))?;
        server.set_many(Thing::BYTE, game.changed.iter().map(|&index| (entities[index], game.bytes[index])))?;
        let parcels = self.worker.tick(self.now, |_, _| Vec::new());
        let time = started.elapsed();
        parcels.for_each(|(to, message)| send(to, message));
        Ok(time)
    }
}

/// A gateway, with real clients.
struct Front {
    gateway: Gateway,
    clients: Vec<(Link, Client)>,
    inbox: Messages,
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
        Ok(Self { gateway, clients, inbox: Vec::new() })
    }

    /// Gives how long it took, its clients aside.
    fn tick(&mut self, now: Duration, to_worker: &mut Messages) -> Duration {
        let started = Instant::now();
        self.inbox.iter().for_each(|message| self.gateway.receive(message));
        let outbox = self.gateway.tick(now);
        let time = started.elapsed();
        self.inbox.clear();
        for outgoing in outbox {
            let client = self.clients.iter_mut().find(|(link, _)| *link == outgoing.link());
            client.into_iter().for_each(|(_, client)| client.receive(outgoing.bytes(), now));
        }
        for (link, client) in &mut self.clients {
            while client.poll(now).is_some() {}
            self.gateway.server_mut().receive(*link, client.take_outgoing(now));
        }
        let started = Instant::now();
        for (to, message) in self.gateway.post() {
            if to == Address::Worker(0) { &mut *to_worker } else { &mut self.inbox }.push(message.to_vec());
        }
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

/// A whole run. Its gateways empty the caches that a worker would have to itself, so the worker is timed in a replay.
struct Recording {
    plan: Plan,
    /// What the worker received in each tick.
    inboxes: Vec<Messages>,
    gateway_time: Duration,
    record_bytes: u64,
    mirrored: usize,
}

impl Recording {
    fn new(plan: Plan) -> Result<Self, Failure> {
        let mut fronts = (0..plan.gateways).map(|index| Front::new(plan, index)).collect::<Result<Vec<_>, _>>()?;
        let (mut stage, mut inboxes) = (Stage::new(plan)?, vec![Messages::new()]);
        let (mut gateway_time, mut bytes_before) = (Duration::ZERO, 0);
        for tick in 0..WARM_UP_TICKS + TIMED_TICKS {
            if tick == WARM_UP_TICKS {
                (gateway_time, bytes_before) = (Duration::ZERO, stage.worker.counters().record_bytes);
            }
            let mut next = Messages::new();
            stage.tick(&inboxes[tick], |to, message| match to {
                Address::Worker(_) => next.push(message.to_vec()),
                Address::Gateways(mask) => {
                    mask.slots().for_each(|it| fronts[usize::from(it)].inbox.push(message.to_vec()))
                }
            })?;
            gateway_time += fronts.iter_mut().map(|front| front.tick(stage.now, &mut next)).sum::<Duration>();
            inboxes.push(next);
        }
        if !fronts.iter().all(|front| front.is_right(&stage.worker)) {
            return Err("a client of a gateway is wrong".into());
        }
        let mirrored = fronts.iter().map(|front| front.gateway.server().counters().entities).sum();
        let record_bytes = stage.worker.counters().record_bytes - bytes_before;
        Ok(Self { plan, inboxes, gateway_time, record_bytes, mirrored })
    }
}

/// The worker's time in each block of each recording. The recordings take turns.
fn replay<const N: usize>(recordings: [&Recording; N]) -> Result<Vec<[Duration; N]>, Failure> {
    let mut stages = recordings.iter().map(|recording| Stage::new(recording.plan)).collect::<Result<Vec<_>, _>>()?;
    let mut blocks = vec![[Duration::ZERO; N]; (WARM_UP_TICKS + TIMED_TICKS) / TICKS_PER_BLOCK];
    for (block, times) in blocks.iter_mut().enumerate() {
        for ((stage, recording), time) in stages.iter_mut().zip(recordings).zip(times) {
            for inbox in &recording.inboxes[block * TICKS_PER_BLOCK..][..TICKS_PER_BLOCK] {
                *time += stage.tick(inbox, |_, _| {})?;
            }
        }
    }
    Ok(blocks.split_off(WARM_UP_TICKS / TICKS_PER_BLOCK))
}

/// Measures every row, and gives each to `report` as it is ready.
pub fn measure(heap: &Heap, mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut row = |what, value, unit| report(Row { what, value, unit });
    let alike = |gateways| Recording::new(Plan { scene: Scene { sessions: 20, ..PLAINS }, gateways, is_alike: true });
    let (one, many) = (alike(1)?, alike(64)?);
    let mut times: Vec<f64> = replay([&one, &many])?.iter().map(|[one, many]| many.div_duration_f64(*one)).collect();
    times.sort_by(f64::total_cmp);
    let what = "a worker with 1 to 64 gateways that want the same regions";
    row(what, times[BLOCKS / 2], "x time")?;
    row(what, many.record_bytes as f64 / one.record_bytes as f64, "x bytes")?;
    row("200 steady flushes of a publisher with 64 gateways", publisher_allocations(heap) as f64, "allocations")?;

    for (what, gateways) in [("big, with one gateway", 1), ("big, with ten gateways", 10)] {
        let recording = Recording::new(Plan { scene: BIG, gateways, is_alike: false })?;
        let (ticks, gateways) = (TIMED_TICKS as f64, f64::from(gateways));
        let worker_time: Duration = replay([&recording])?.iter().flatten().sum();
        row(what, worker_time.as_micros() as f64 / ticks, "µs a tick of the worker")?;
        row(what, recording.gateway_time.as_micros() as f64 / ticks / gateways, "µs a tick of a gateway")?;
        row(what, recording.record_bytes as f64 / ticks, "bytes of records a tick")?;
        let mirrored = recording.mirrored as f64 / gateways / BIG.entities as f64;
        row(what, 100.0 * (1.0 - mirrored), "% of the entities a gateway is spared")?;
    }
    Ok(())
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
