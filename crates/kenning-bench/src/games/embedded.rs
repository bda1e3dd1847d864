//! `mmo` served from Rust, against the same game in a program that embeds the C library.
//!
//! The program, `sdk/c/bench/mmo.c`, is told each step of the world and what the clients said. It times the same span as
//! the Rust game does, and must send exactly the same bytes. All that passes between them is lists of 32-bit words.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::engine::{Engine, schema};
use super::world::World;
use super::{MMO, Match, REAL_CLIENTS, WIDE_RADIUS, time_of};
use crate::Failure;
use crate::rig::WARM_UP_TICKS;
use crate::verify::require;

/// The mean tick of each.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are the two languages")]
pub struct EmbeddedResult {
    pub rust: Duration,
    pub program: Duration,
}

/// Times `ticks` of each, after a warm-up that is no longer. They take turns of `turn` ticks.
pub fn against_program(program: &Path, ticks: usize, turn: usize) -> Result<EmbeddedResult, Failure> {
    require(ticks > 0 && turn > 0, || "a run and a turn each take at least one tick".into())?;
    let mut child = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut to, from) = child.stdin.take().zip(child.stdout.take()).ok_or("the program has no pipes")?;
    let (mut from, world) = (BufReader::new(from), World::new(&MMO));
    let mut game = Match { contestant: Engine::new(&world, 1, REAL_CLIENTS)?, world };
    to.write_all(&opening(&game)?.0)?;

    let (warm_up, mut times) = (ticks.min(WARM_UP_TICKS as usize), [Vec::new(), Vec::new()]);
    while times[0].len() < warm_up + ticks {
        let mut steps = Vec::new();
        for _ in 0..turn.min(warm_up + ticks - times[0].len()) {
            times[0].push(game.tick()?.time);
            steps.push((game.world.tick, step(&game), outcome(&game)));
        }
        for (tick, step, expected) in steps {
            to.write_all(&step.0)?;
            let (nanoseconds, inputs, length) = (word(&mut from)?, word(&mut from)?, word(&mut from)?);
            let mut bytes = vec![0; length as usize];
            from.read_exact(&mut bytes)?;
            require((inputs, xxh3_64(&bytes)) == expected, || format!("in tick {tick} the program did otherwise"))?;
            times[1].push(Duration::from_nanos(nanoseconds.into()));
        }
    }
    drop(to);
    require(child.wait()?.success(), || "the program failed".into())?;
    let [rust, program] = times.map(|times| times[warm_up..].iter().sum::<Duration>() / ticks as u32);
    Ok(EmbeddedResult { rust, program })
}

fn word(from: &mut impl Read) -> Result<u32, Failure> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes).map_err(|error| format!("the program did not answer: {error}"))?;
    Ok(u32::from_ne_bytes(bytes))
}

#[derive(Default)]
struct Lists(Vec<u8>);

impl Lists {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend((bytes.len() as u32).to_ne_bytes());
        self.0.extend(bytes);
    }

    fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.bytes(&Vec::from_iter(words.into_iter().flat_map(u32::to_ne_bytes)));
    }

    fn bodies(&mut self, world: &World, indices: impl Iterator<Item = u32>) {
        self.words(indices.flat_map(|index| {
            let body = &world.bodies[index as usize];
            let ([x, y, z], yaw) = (body.at.map(f32::to_bits), body.yaw.to_bits());
            [index, x, y, z, yaw, body.health.into()]
        }));
    }
}

fn opening(Match { world, contestant }: &Match<Engine>) -> Result<Lists, Failure> {
    let (mut lists, scene, count) = (Lists::default(), &world.scene, world.bodies.len());
    lists.bytes((toml::to_string(&schema(world))? + "\0").as_bytes());
    let sizes = [count, scene.movers(), scene.players, scene.party, scene.wide, WIDE_RADIUS as usize];
    lists.words(sizes.map(|size| size as u32));
    // Until one is despawned, handles rise in the order of spawning.
    let mut order = Vec::from_iter(0..count as u32);
    order.sort_by_key(|&index| contestant.entities[index as usize]);
    lists.bodies(world, order.into_iter());
    Ok(lists)
}

fn step(Match { world, contestant }: &Match<Engine>) -> Lists {
    let (mut lists, changes) = (Lists::default(), &world.changes);
    lists.words([world.tick, time_of(world).as_micros() as u32]);
    let written = [&changes.moved, &changes.turned, &changes.hurt, &changes.reborn];
    lists.bodies(world, written.into_iter().flatten().copied());
    written.into_iter().chain([&changes.joined]).for_each(|list| lists.words(list.iter().copied()));
    lists.words(changes.hits.iter().flat_map(|&(subject, damage)| [subject, damage.into()]));
    lists.words(changes.congestion.iter().flat_map(|&(player, is_congested)| [player, is_congested.into()]));
    let stretches = contestant.inbound.iter();
    lists.words(
        stretches.flat_map(|((player, kind), bytes)| [player as u32, kind.is_none().into(), bytes.len() as u32]),
    );
    lists.bytes(&contestant.inbound.bytes);
    lists
}

/// The sum of all that the inputs hold, and the hash of all that was sent.
fn outcome(Match { world, contestant }: &Match<Engine>) -> (u32, u64) {
    let inputs = (0..world.scene.players).filter_map(|player| world.input(player));
    let sum = inputs.map(|input| u32::from(input.buttons) + u32::from(input.yaw) + u32::from(input.pitch)).sum();
    (sum, xxh3_64(&contestant.outbound.bytes))
}
