//! What a mesh costs, with its messages passed in memory.

use std::time::{Duration, Instant};

use kenning::client::{Client, ClientConfig};
use kenning::mesh::{Address, Declarations, Gateway, Identity, Layout, Parcels, Shard, Worker};
use kenning::{Admission, Entity, Link, ServerEvent};

use crate::Failure;
use crate::game::Game;
use crate::growth::{Heap, Row};
use crate::race::TICKS_PER_BLOCK;
use crate::rig::{Setup, Thing};
use crate::scene::{BIG, PLAINS, Scene, TOLERANCE};

const WARM_UP_TICKS: usize = 100;
const BLOCKS: usize = 10;

/// Where each gateway's sessions are.
#[derive(Clone, Copy)]
enum Seating {
    /// Every gateway has one session at each of the same places.
    Alike,
    /// The scene's sessions are dealt to the gateways in turn, and follow their movers.
    InTurn,
}

struct Seat {
    link: Link,
    client: Client,
}

/// One worker with a scene in it, and its gateways, each with real clients.
struct Mesh {
    game: Game<2>,
    worker: Worker,
    entities: Vec<Entity>,
    gateways: Vec<(Gateway, Vec<Seat>)>,
    /// The messages on their way, and where each ends.
    bytes: Vec<u8>,
    messages: Vec<(Address, usize)>,
    now: Duration,
}

/// What some ticks cost.
#[derive(Clone, Copy, Default)]
struct Cost {
    ticks: u32,
    worker: Duration,
    gateways: Duration,
    record_bytes: u64,
}

impl Mesh {
    fn warm(scene: Scene, gateways: u16, seating: Seating) -> Result<Self, Failure> {
        let layout = Layout::new().worker("only", [Shard::other_realms()]);
        let declarations = Declarations::new(Setup::of(scene).schema(), layout)?;
        let identity = |index| Identity { index, epoch: 1 };
        let (game, mut worker) = (Game::new(scene), Worker::new(&declarations, identity(0), 0)?);
        let realm = worker.server().realm("scene")?;
        let spawn = |&[x, y]: &[f32; 2]| worker.server().spawn(realm, &Thing { at: [x, y, 0.0], byte: 0 });
        let entities = game.positions.iter().map(spawn).collect::<Result<_, _>>()?;
        let gateway = |index| Gateway::new(&declarations, identity(index)).map(|gateway| (gateway, Vec::new()));
        let (gateways, bytes, messages) =
            ((0..gateways).map(gateway).collect::<Result<_, _>>()?, Vec::new(), Vec::new());
        let mut mesh = Self { game, worker, entities, gateways, bytes, messages, now: Duration::ZERO };
        let count = mesh.gateways.len();
        for session in 0..scene.sessions {
            match seating {
                Seating::Alike => (0..count).try_for_each(|gateway| mesh.join(gateway, session, seating))?,
                Seating::InTurn => mesh.join(session % count, session, seating)?,
            }
        }
        mesh.run(WARM_UP_TICKS).map(|_| mesh)
    }

    fn join(&mut self, index: usize, viewpoint: usize, seating: Seating) -> Result<(), Failure> {
        let ((gateway, seats), mut client) = (&mut self.gateways[index], Client::new(ClientConfig::default()));
        let link = gateway.server().open_link(None, (viewpoint as u128).to_le_bytes());
        client.link_opened(self.now);
        gateway.server().receive(link, client.take_outgoing(self.now));
        seats.push(Seat { link, client });
        queue(gateway.post(), &mut self.bytes, &mut self.messages);
        self.deliver();

        let server = self.worker.server();
        let Some(ServerEvent::Greeted(greeting)) = server.poll_event() else { return Err("nobody greeted".into()) };
        let session = server.admit(&greeting, Admission::new().profile("player"))?;
        Ok(match seating {
            Seating::Alike => server.place(session, server.realm("scene")?, self.game.viewpoints[viewpoint]),
            Seating::InTurn => {
                server.follow(session, self.entities[self.game.movers[viewpoint * self.game.stride].entity])
            }
        }?)
    }

    /// Gives how long the worker took to receive, and how long the gateways did.
    fn deliver(&mut self) -> [Duration; 2] {
        let (mut times, mut start) = ([Duration::ZERO; 2], 0);
        for (to, end) in self.messages.drain(..) {
            let (message, started) = (&self.bytes[std::mem::replace(&mut start, end)..end], Instant::now());
            match to {
                Address::Worker(_) => self.worker.receive(message),
                Address::Gateways(mask) => {
                    mask.slots().for_each(|it| self.gateways[usize::from(it)].0.receive(message))
                }
            }
            times[usize::from(matches!(to, Address::Gateways(_)))] += started.elapsed();
        }
        self.bytes.clear();
        times
    }

    fn serve(&mut self) -> Result<(), Failure> {
        let (server, game, entities) = (self.worker.server(), &self.game, &self.entities);
        server.set_positions(game.movers.iter().map(|mover| (entities[mover.entity], mover.position)))?;
        server.set_many(Thing::BYTE, game.changed.iter().map(|&index| (entities[index], game.bytes[index])))?;
        queue(self.worker.tick(self.now, |_, _| Vec::new()), &mut self.bytes, &mut self.messages);
        Ok(())
    }

    fn run(&mut self, ticks: usize) -> Result<Cost, Failure> {
        let (mut cost, before) = (Cost { ticks: ticks as u32, ..Cost::default() }, self.worker.counters());
        for _ in 0..ticks {
            self.game.step();
            self.now += self.worker.server().tick_period();
            let started = Instant::now();
            self.serve()?;
            cost.worker += started.elapsed();
            let [echo, batches] = self.deliver();
            cost.gateways += batches + self.tick_gateways();
            let [uplinks, echoes] = self.deliver();
            (cost.worker, cost.gateways) = (cost.worker + echo + uplinks, cost.gateways + echoes);
        }
        Ok(Cost { record_bytes: self.worker.counters().record_bytes - before.record_bytes, ..cost })
    }

    /// Gives how long they took, their clients aside.
    fn tick_gateways(&mut self) -> Duration {
        let mut time = Duration::ZERO;
        for (gateway, seats) in &mut self.gateways {
            let started = Instant::now();
            let outbox = gateway.tick(self.now);
            time += started.elapsed();
            for outgoing in outbox {
                let seat = seats.iter_mut().find(|seat| seat.link == outgoing.link());
                seat.into_iter().for_each(|seat| seat.client.receive(outgoing.bytes(), self.now));
            }
            for Seat { link, client } in seats {
                while client.poll(self.now).is_some() {}
                gateway.server().receive(*link, client.take_outgoing(self.now));
            }
            let started = Instant::now();
            queue(gateway.post(), &mut self.bytes, &mut self.messages);
            time += started.elapsed();
        }
        time
    }

    /// Every client has a complete view, and whatever it holds is where the game has it.
    fn verify(&self) -> Result<(), Failure> {
        for (gateway, seats) in &self.gateways {
            let (server, realm) = (gateway.server_ref(), gateway.server_ref().realm("scene")?);
            for store in seats.iter().map(|seat| seat.client.store()) {
                let is_true = |held: kenning::client::EntityRef<'_>| {
                    let (_, truth) =
                        self.worker.server_ref().position(server.entity_with_network_id(realm, held.id())?)?;
                    let seen = held.position(server.last_tick() as f64)?;
                    Some((seen[0] - truth[0]).hypot(seen[1] - truth[1]) <= TOLERANCE * 1.001)
                };
                if !store.complete() || store.is_empty() || !store.entities().all(|held| is_true(held) == Some(true)) {
                    return Err("a client of a gateway is wrong".into());
                }
            }
        }
        Ok(())
    }
}

fn queue(parcels: Parcels<'_>, bytes: &mut Vec<u8>, messages: &mut Vec<(Address, usize)>) {
    for (to, message) in parcels {
        bytes.extend_from_slice(message);
        messages.push((to, bytes.len()));
    }
}

/// Measures every row, and gives each to `report` as it is ready.
pub fn measure(heap: &Heap, mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut row = |what, value, unit| report(Row { what, value, unit });
    // Twenty viewpoints want about half of the scene, and keep 64 gateways' clients affordable.
    let scene = Scene { sessions: 20, ..PLAINS };
    let mut meshes = [Mesh::warm(scene, 1, Seating::Alike)?, Mesh::warm(scene, 64, Seating::Alike)?];
    let mut blocks: Vec<[Cost; 2]> = Vec::new();
    for _ in 0..BLOCKS {
        blocks.push([meshes[0].run(TICKS_PER_BLOCK)?, meshes[1].run(TICKS_PER_BLOCK)?]);
    }
    meshes.iter().try_for_each(Mesh::verify)?;
    let mut times: Vec<f64> = blocks.iter().map(|[one, many]| many.worker.div_duration_f64(one.worker)).collect();
    times.sort_by(f64::total_cmp);
    let [one, many] = [0, 1].map(|side| blocks.iter().map(|block| block[side].record_bytes).sum::<u64>() as f64);
    let what = "a worker with 1 to 64 gateways that want the same regions";
    row(what, times[BLOCKS / 2], "x time")?;
    row(what, many / one, "x bytes")?;
    row("200 steady flushes of a publisher with 64 gateways", publisher_allocations(heap) as f64, "allocations")?;

    for (gateways, [worker, gateway, bytes, spared]) in [
        (
            1,
            [
                "big: its worker",
                "big: one gateway with 1,000 sessions",
                "big: the worker's records",
                "big: what that gateway is spared",
            ],
        ),
        (
            10,
            [
                "big with 10 gateways: its worker",
                "big: each of those, with 100 sessions",
                "big with 10 gateways: the worker's records",
                "big: what each of those is spared",
            ],
        ),
    ] {
        let mut mesh = Mesh::warm(BIG, gateways, Seating::InTurn)?;
        let cost = mesh.run(BLOCKS * TICKS_PER_BLOCK)?;
        mesh.verify()?;
        let mirrored: usize = mesh.gateways.iter().map(|(gateway, _)| gateway.server_ref().counters().entities).sum();
        row(worker, (cost.worker / cost.ticks).as_micros() as f64, "µs a tick")?;
        row(gateway, (cost.gateways / cost.ticks / u32::from(gateways)).as_micros() as f64, "µs a tick")?;
        row(bytes, (cost.record_bytes / u64::from(cost.ticks)) as f64, "bytes a tick")?;
        row(spared, 100.0 - 100.0 * mirrored as f64 / (BIG.entities * usize::from(gateways)) as f64, "% of entities")?;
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
