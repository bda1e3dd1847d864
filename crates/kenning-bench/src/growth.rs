//! How cost grows: each row is a comparison, or a count of memory.

use std::alloc::System;
use std::time::Duration;

use kenning::{ArchetypeDecl, FieldType, Group, PositionKind, Realm, Schema, Server, Value};
use serde::Serialize;
use stats_alloc::StatsAlloc;

use crate::Failure;
use crate::figures::{Sample, bytes_per_session_s, mean_ms};
use crate::games::{BIG_AS_A_GAME, GameScene, MMO, Match, REAL_CLIENTS, SIEGE};
use crate::race::{self, TICKS_PER_BLOCK};
use crate::rig::{Rig, Setup, TOWN_AREA};
use crate::rush::Rush;
use crate::scene::{BIG, MILLION, PLAINS, PLANET, Scene};

/// The process's global allocator, which counts.
pub type Heap = StatsAlloc<System>;

/// Differences of a few percent need more ticks than the scenes do.
const BLOCKS: usize = 50;
const OTHER_BYTES: &str = "two threads sent other bytes than one";

/// One measurement.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// What was measured.
    pub what: &'static str,
    /// The result.
    pub value: f64,
    /// What the result counts.
    pub unit: &'static str,
}

/// Measures every row, and gives each to `report` as it is ready.
pub fn measure(heap: &Heap, mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut row = |what, value, unit| report(Row { what, value, unit });
    for (what, scene) in [("big to big as a game", BIG_AS_A_GAME), ("big to mmo", MMO)] {
        row(what, cost_of_a_game(&scene)?, "x time")?;
    }
    let big = Setup::of(BIG);
    row("big to million", compare(big, Setup::of(MILLION))?.time, "x time")?;
    row(
        "1,000,000 quiet entities added to big",
        compare(big, Setup { quiet_entities: 1_000_000, ..big })?.time,
        "x time",
    )?;
    row(
        "10,000 realms with no session added to big",
        compare(big, Setup { idle_realms: 10_000, ..big })?.time,
        "x time",
    )?;
    for (what, scene) in [("a second thread on mmo", MMO), ("a second thread on siege", SIEGE)] {
        row(what, speed_on_two_threads(&scene)?, "x speed")?;
    }
    let ratios = compare(Setup::of(MILLION), Setup { threads: 2, ..Setup::of(MILLION) })?;
    row("a second thread on million", ratios.is_identical.then_some(1.0 / ratios.time).ok_or(OTHER_BYTES)?, "x speed")?;
    row("big's movers written in no order", compare(big, Setup { is_shuffled: true, ..big })?.time, "x time")?;

    let town = Setup { has_town: true, ..Setup::of(Scene { name: "town", sessions: 128, ..PLAINS }) };
    let (grouped, widened) =
        (Setup { group_limit: Some(8), ..town }, Setup { radius: TOWN_AREA.end - TOWN_AREA.start, ..town });
    for (what, setup) in [("a 456 m town as a group", grouped), ("a 456 m Sphere instead", widened)] {
        let ratios = compare(town, setup)?;
        row(what, ratios.time, "x time")?;
        row(what, ratios.bytes, "x bytes")?;
    }
    let (unlimited, what) = (Setup { group_limit: Some(1 << 20), ..grouped }, "the group limit, 8 to 1,048,576");
    row(what, compare(grouped, unlimited)?.time, "x time")?;
    row(
        what,
        footprint(heap, || Rig::<2>::warm(unlimited))? / footprint(heap, || Rig::<2>::warm(grouped))?,
        "x memory",
    )?;
    for (what, scene, rush) in [
        ("1,000 joins at once on big", BIG, Rush::Join { already_there: 1 }),
        ("1,000 joins at once on big, which nobody was watching", BIG, Rush::Join { already_there: 0 }),
        ("1,000 joins at once on planet", PLANET, Rush::Join { already_there: 1 }),
        ("1,000 resumes at once on big", BIG, Rush::Resume),
        ("1,000 links of big back up for half a second", BIG, Rush::Lag { ticks: 10 }),
        ("1,000 links of big back up for two seconds", BIG, Rush::Lag { ticks: 40 }),
    ] {
        let outcome = rush.measure(scene)?;
        row(what, outcome.worst.as_secs_f64() * 1e3, "ms, the worst tick")?;
        row(what, outcome.worst.div_duration_f64(outcome.steady), "x a steady tick")?;
        row(what, outcome.until_whole.as_secs_f64() * 1e3, "ms until all are whole")?;
    }

    row("a session that holds 10 entities", memory_per_session(heap, 10)?, "bytes")?;
    row("a session that holds 20,000 entities", memory_per_session(heap, 20_000)?, "bytes")?;
    row("an entity of big, the log aside", memory_per_entity(heap, BIG)?, "bytes")?;
    row("an idle realm", memory_per_idle_realm(heap)?, "bytes")?;
    row("kept after 100,000 realms came and went", memory_kept_by_closed_realms(heap, 100_000)?, "bytes")?;
    row(
        "replicas of 1,000,000 positionless members that nobody holds",
        unheld_replicas(1_000_000)? as f64,
        "replicas",
    )?;
    row("200 steady ticks of big", steady_allocations(heap, BIG)? as f64, "allocations")
}

struct Ratios {
    time: f64,
    bytes: f64,
    is_identical: bool,
}

/// The second's cost over the first's. The time is the median over blocks of ticks that take turns.
fn compare(first: Setup, second: Setup) -> Result<Ratios, Failure> {
    let mut rigs = [Rig::<2>::warm(first)?, Rig::<2>::warm(second)?];
    let mut samples: [Vec<Sample>; 2] = Default::default();
    for _ in 0..BLOCKS {
        for (rig, samples) in rigs.iter_mut().zip(&mut samples) {
            (0..TICKS_PER_BLOCK).try_for_each(|_| rig.tick().map(|sample| samples.push(sample)))?;
        }
    }
    rigs.iter().try_for_each(Rig::verify)?;
    let bytes = |samples, scene: Scene| bytes_per_session_s(samples, scene.tick_hz, scene.sessions);
    let bytes = bytes(&samples[1], second.scene) / bytes(&samples[0], first.scene);
    Ok(Ratios { time: median_ratio(&samples), bytes, is_identical: rigs[0].hash == rigs[1].hash })
}

fn median_ratio(samples: &[Vec<Sample>; 2]) -> f64 {
    let [firsts, seconds] =
        samples.each_ref().map(|samples| samples.chunks(TICKS_PER_BLOCK).map(|block| mean_ms(block, |it| it.time)));
    let mut times: Vec<f64> = firsts.zip(seconds).map(|(first, second)| second / first).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// A game's time over `big`'s. In both, receiving is timed, and every session has a real client. Those decode between
/// ticks, which empties the caches as a game's own work does.
fn cost_of_a_game(scene: &GameScene) -> Result<f64, Failure> {
    let mut big = Rig::<2>::warm(Setup { real_clients: BIG.sessions, is_receiving_timed: true, ..Setup::of(BIG) })?;
    let (mut game, mut samples) = (Match::kenning(scene, 1, BIG.sessions)?, [Vec::new(), Vec::new()]);
    for _ in 0..race::BLOCKS {
        (0..TICKS_PER_BLOCK).try_for_each(|_| big.tick().map(|sample| samples[0].push(sample)))?;
        (0..TICKS_PER_BLOCK).try_for_each(|_| game.tick().map(|sample| samples[1].push(sample)))?;
    }
    big.verify()?;
    game.verify().map(|()| median_ratio(&samples))
}

fn speed_on_two_threads(scene: &GameScene) -> Result<f64, Failure> {
    let mut games = [Match::kenning(scene, 2, REAL_CLIENTS)?, Match::kenning(scene, 1, REAL_CLIENTS)?];
    let mut samples: [Vec<Sample>; 2] = Default::default();
    for _ in 0..race::BLOCKS {
        for (game, samples) in games.iter_mut().zip(&mut samples) {
            (0..TICKS_PER_BLOCK).try_for_each(|_| game.tick().map(|sample| samples.push(sample)))?;
        }
    }
    games.iter_mut().try_for_each(Match::verify)?;
    Ok((games[0].hash() == games[1].hash()).then(|| median_ratio(&samples)).ok_or(OTHER_BYTES)?)
}

fn live_bytes(heap: &Heap) -> f64 {
    let stats = heap.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}

/// How much memory dropping what `make` gives would free.
fn footprint<T>(heap: &Heap, make: impl FnOnce() -> Result<T, Failure>) -> Result<f64, Failure> {
    let made = make()?;
    let with = live_bytes(heap);
    drop(made);
    Ok(with - live_bytes(heap))
}

/// What each of 1,024 more sessions adds to a still world in which all hold every entity, once their frames have gone.
pub fn memory_per_session(heap: &Heap, held: usize) -> Result<f64, Failure> {
    const SESSIONS: usize = 1024;
    let server_with = |sessions: usize| {
        let scene = Scene { name: "still", entities: held, sessions: 0, side: 100.0, movers: 0.0, ..BIG };
        let mut rig = Rig::<2>::warm(Setup::of(scene))?;
        (0..sessions).try_for_each(|_| rig.join())?;
        rig.settle()?;
        // New writers, which have none of the old ones' frames.
        rig.server.set_threads(1)?;
        Ok(rig.server)
    };
    Ok((footprint(heap, || server_with(2 * SESSIONS))? - footprint(heap, || server_with(SESSIONS))?) / SESSIONS as f64)
}

/// All that a server with one session holds for a scene's entities, once its movers have begun to move.
fn memory_per_entity(heap: &Heap, scene: Scene) -> Result<f64, Failure> {
    let server = || {
        let mut rig = Rig::<2>::empty(Setup::of(scene))?;
        rig.populate()?;
        rig.join()?;
        rig.tick()?;
        // The movers' rows are made by these writes, and the log is not written until the tick.
        rig.step_game();
        rig.write()?;
        Ok(rig.server)
    };
    Ok(footprint(heap, server)? / scene.entities as f64)
}

fn room() -> Realm {
    Realm::flat([0.0; 2], [64.0; 2])
}

fn memory_per_idle_realm(heap: &Heap) -> Result<f64, Failure> {
    const REALMS: usize = 16_000;
    let server = || {
        let mut server = Server::new(Schema::new(20))?;
        (0..REALMS).try_for_each(|index| server.add_realm(&format!("room {index}"), room()).map(drop))?;
        Ok(server)
    };
    Ok(footprint(heap, server)? / REALMS as f64)
}

/// How much a server grows while realms are opened, filled, entered and closed, one in each tick.
pub fn memory_kept_by_closed_realms(heap: &Heap, realms: usize) -> Result<f64, Failure> {
    let mut rig = Rig::<2>::warm(Setup::of(Scene { name: "rooms", entities: 1, sessions: 1, movers: 1.0, ..BIG }))?;
    let session = rig.server.sessions().next().ok_or("the scene has no session")?;
    let mut churn = |names: std::ops::Range<usize>| -> Result<f64, Failure> {
        for name in names {
            let realm = rig.server.add_realm(&format!("room {name:09}"), room())?;
            rig.server.spawn_values("Thing", Some((realm, [1.0; 3])), &[])?;
            rig.server.place(session, realm, [1.0, 1.0])?;
            rig.tick()?;
            rig.server.remove_realm(realm)?;
            while rig.server.poll_event().is_some() {}
        }
        Ok(live_bytes(heap))
    };
    let warm = churn(0..256)?;
    Ok(churn(256..256 + realms)? - warm)
}

fn unheld_replicas(members: u64) -> Result<usize, Failure> {
    let listing = ArchetypeDecl::new(PositionKind::None)
        .field("seller", FieldType::Int { bits: 32, signed: false, variable: false });
    let sellers = Group::explicit().member_named("Listing", "seller");
    let mut server = Server::new(
        Schema::new(20).max_groups_per_session(8).archetype_named("Listing", listing).group("sellers", sellers),
    )?;
    for member in 0..members {
        server.spawn_values("Listing", None, &[("seller", Value::UInt(1 + member / 100))])?;
    }
    drop(server.tick(Duration::ZERO));
    Ok(server.counters().replicated_entities)
}

/// How many times the writes and the tick go to the allocator in 200 ticks, after 1,000 in which buffers find their size.
pub fn steady_allocations(heap: &Heap, scene: Scene) -> Result<usize, Failure> {
    let mut rig = Rig::<2>::warm(Setup::of(scene))?;
    (0..1000).try_for_each(|_| rig.tick().map(drop))?;
    let calls = || heap.stats().allocations + heap.stats().reallocations;
    let mut total = 0;
    for _ in 0..200 {
        rig.step_game();
        let before = calls();
        rig.serve()?;
        total += calls() - before;
        rig.deliver()?;
    }
    rig.verify().map(|()| total)
}
