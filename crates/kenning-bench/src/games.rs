//! The game scenes, in which players move as people do and the server reads their input.
//!
//! A seeded `World` is the truth. Kenning and the baseline each serve a copy of it, and one check judges both.

mod action;
mod baseline;
mod budget;
mod check;
mod duel;
mod embedded;
mod engine;
mod lossy;
mod motion;
mod peer;
mod players;
mod sight;
mod trace;
mod world;

use std::sync::Arc;
use std::time::Duration;

use kenning::emulator::Conditions;

pub use self::action::{ActionResult, in_action};
use self::baseline::Baseline;
pub use self::budget::under_budget;
use self::check::{History, Seen};
pub use self::embedded::{EmbeddedResult, against_program};
use self::engine::Engine;
pub use self::lossy::{LinkResult, on_lossy_links};
pub use self::players::Habits;
use self::sight::Sight;
pub use self::sight::cost_of_sight;
pub use self::trace::{Trace, TraceError};
use self::world::World;
use crate::Failure;
use crate::figures::{Figures, Records, Run, Sample, StageClock};
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::rig::WARM_UP_TICKS;
use crate::scene::BIG;
use crate::verify::MOST_CHECKED;

/// How far away what a session holds may go before it leaves.
const LEAVE_RADIUS: f32 = 208.0;
/// Each band's period, and the share of the radius that it lies beyond.
const BANDS: [(u8, f32); 2] = [(2, 0.5), (4, 0.75)];
const WIDE_RADIUS: f32 = 600.0;
/// A wide entity that is held is kept out to here.
const WIDE_LEAVE_RADIUS: f32 = 1.05 * WIDE_RADIUS;
/// A pitch is within this many radians of level.
const PITCH_LIMIT: f32 = 1.6;
/// How far off a yaw or a pitch may be.
const ANGLE_TOLERANCE: f32 = 2f32.to_radians();
/// How many sessions have a real client. The others only acknowledge and send their input.
pub(crate) const REAL_CLIENTS: usize = 16;
/// Untimed ticks at the end, in each of which the real clients are checked.
const CHECKED_TICKS: usize = 24;
/// All the ticks of a race.
const TICKS: usize = WARM_UP_TICKS as usize + BLOCKS * TICKS_PER_BLOCK + CHECKED_TICKS;

/// A game to measure. Each player has a session.
#[derive(Clone, Debug)]
pub struct GameScene {
    /// What `--scene` calls it.
    pub name: &'static str,
    tick_hz: u32,
    /// The side of the square that it is played in, in metres.
    side: f32,
    /// With height, players also have a pitch.
    has_height: bool,
    players: usize,
    creatures: usize,
    /// Entities that never move.
    props: usize,
    /// Players are in parties of this many, and each pins the others.
    party: usize,
    /// How many of the creatures are wide.
    wide: usize,
    events_per_tick: usize,
    /// How many sessions are behind at any time.
    behind: usize,
    /// How many sessions leave in a second, and how many join.
    turnover: usize,
    /// Bytes a second for each session.
    byte_budget: Option<u32>,
    /// The most ticks that it is played for, which a trace's realm must have room for.
    ticks: usize,
    /// What links are like. Without it, bytes take no time.
    conditions: Option<Conditions>,
    /// Whether the server keeps the movers' history.
    rewinds: bool,
    /// What is added to decide who sees what.
    sight: Option<Sight>,
    /// What the players replay. Without it they follow the model.
    trace: Option<Arc<Trace>>,
}

pub(crate) const MMO: GameScene = GameScene {
    name: "mmo",
    tick_hz: BIG.tick_hz,
    side: BIG.side,
    has_height: false,
    players: 1_000,
    creatures: 29_000,
    props: 70_000,
    party: 5,
    wide: 20,
    events_per_tick: 300,
    behind: 20,
    turnover: 5,
    byte_budget: None,
    ticks: TICKS,
    conditions: None,
    rewinds: false,
    sight: None,
    trace: None,
};

/// `big` with what every game has: `mmo` with one wide entity, and with no events, slow links or turnover.
pub(crate) const BIG_AS_A_GAME: GameScene =
    GameScene { name: "big as a game", wide: 1, events_per_tick: 0, behind: 0, turnover: 0, trace: None, ..MMO };

/// A crowd of players and creatures, who all see most of each other.
pub const SIEGE: GameScene = GameScene {
    name: "siege",
    tick_hz: 30,
    side: 300.0,
    has_height: true,
    players: 1_000,
    creatures: 1_000,
    props: 0,
    party: 1,
    wide: 0,
    events_per_tick: 0,
    behind: 0,
    turnover: 0,
    byte_budget: None,
    ticks: TICKS,
    conditions: None,
    rewinds: false,
    sight: None,
    trace: None,
};

/// Every game scene.
pub const GAMES: [GameScene; 2] = [MMO, SIEGE];

impl GameScene {
    /// The most players that [`replaying`](Self::replaying) takes.
    pub const MOST_PLAYERS: usize = 2_000;

    /// `siege` at the trace's rate, with this many players who replay it, and as many creatures.
    pub fn replaying(trace: Trace, players: usize) -> Self {
        let (players, tick_hz, has_height) = (players.clamp(1, Self::MOST_PLAYERS), trace.tick_hz, trace.has_height);
        Self { name: "trace", tick_hz, has_height, players, creatures: players, trace: Some(Arc::new(trace)), ..SIEGE }
    }

    fn movers(&self) -> usize {
        self.players + self.creatures
    }

    fn has_pitch(&self) -> bool {
        self.has_height || self.trace.as_ref().is_some_and(|trace| trace.has_pitch)
    }

    /// Measures it with Kenning on `threads`, and the baseline on one.
    pub fn race(&self, threads: usize) -> Result<Figures, Failure> {
        self.race_with(threads, REAL_CLIENTS)
    }

    fn race_with(&self, threads: usize, real_clients: usize) -> Result<Figures, Failure> {
        let mut ours = Match::kenning(self, threads, real_clients)?;
        let mut theirs = Match::warm(self, |world| Ok(Baseline::new(world, real_clients)))?;
        let (clock, mut samples) = (StageClock::start(&ours.contestant.server), [Vec::new(), Vec::new()]);
        ours.contestant.records = Records::default();
        for _ in 0..BLOCKS {
            (0..TICKS_PER_BLOCK).try_for_each(|_| ours.tick().map(|sample| samples[0].push(sample)))?;
            (0..TICKS_PER_BLOCK).try_for_each(|_| theirs.tick().map(|sample| samples[1].push(sample)))?;
        }
        let (stages, records) = (clock.stop(&ours.contestant.server, &samples[0]), ours.contestant.records);
        ours.verify()?;
        theirs.verify()?;
        let (scene, tick_hz, sessions, hash) = (self.name, self.tick_hz, self.players, ours.contestant.hash());
        let players = Some(Habits::of(self));
        Ok(Run { scene, threads, tick_hz, sessions, samples, stages, records, hash, players }.into())
    }
}

/// A server and its clients.
pub(crate) trait Contestant {
    const NAME: &str;

    /// Has the clients speak, serves the world's last step, and has the clients listen. Only the serving is timed.
    fn tick(&mut self, world: &World) -> Result<Sample, Failure>;

    /// What each real client has, but for those that are behind.
    fn seen(&self, world: &World) -> Result<Vec<Seen>, Failure>;
}

/// A contestant with its own copy of the world.
pub(crate) struct Match<C> {
    world: World,
    contestant: C,
}

impl Match<Engine> {
    pub fn kenning(scene: &GameScene, threads: usize, real_clients: usize) -> Result<Self, Failure> {
        Self::warm(scene, |world| Engine::new(world, threads, real_clients))
    }

    /// Of every byte that it has sent.
    pub fn hash(&self) -> u64 {
        self.contestant.hash()
    }
}

impl<C: Contestant> Match<C> {
    fn warm(scene: &GameScene, contestant: impl FnOnce(&World) -> Result<C, Failure>) -> Result<Self, Failure> {
        let world = World::new(scene);
        let mut warm = Self { contestant: contestant(&world)?, world };
        (0..WARM_UP_TICKS).try_for_each(|_| warm.tick().map(drop))?;
        Ok(warm)
    }

    pub fn tick(&mut self) -> Result<Sample, Failure> {
        self.world.step();
        self.contestant.tick(&self.world).map_err(|failure| self.blame(failure))
    }

    /// Plays on, and checks the real clients in each tick.
    pub fn verify(&mut self) -> Result<(), Failure> {
        let (mut history, mut whole_views) = (History::default(), 0);
        for _ in 0..CHECKED_TICKS {
            self.tick()?;
            if history.record(&self.world) {
                for seen in
                    self.contestant.seen(&self.world).map_err(|failure| self.blame(failure))?.iter().take(MOST_CHECKED)
                {
                    let is_whole = history.check(&self.world, seen);
                    let wrong = |wrong| self.blame(format!("session {} {wrong}", seen.player).into());
                    whole_views += usize::from(is_whole.map_err(wrong)?);
                }
            }
        }
        if whole_views == 0 { Err(self.blame("no view was ever whole".into())) } else { Ok(()) }
    }

    fn blame(&self, failure: Failure) -> Failure {
        format!("in tick {} of {}, with {}: {failure}", self.world.tick, self.world.scene.name, C::NAME).into()
    }
}

/// Whether a player is one of `count` with a real client, which are spread evenly.
fn has_real_client(player: usize, count: usize, scene: &GameScene) -> bool {
    player * count % scene.players < count
}

/// The time of a tick, which no wall clock affects.
fn time_of(world: &World) -> Duration {
    Duration::from_secs(1) / world.scene.tick_hz * world.tick
}

#[cfg(test)]
mod tests {
    use super::*;

    pub const SMALL_MMO: GameScene = GameScene {
        side: 1_400.0,
        players: 20,
        creatures: 300,
        props: 600,
        wide: 6,
        events_per_tick: 20,
        behind: 3,
        trace: None,
        ..MMO
    };
    pub const SMALL_SIEGE: GameScene = GameScene { players: 30, creatures: 70, trace: None, ..SIEGE };

    #[test]
    fn every_client_is_right_and_threads_do_not_change_the_bytes() {
        for scene in [SMALL_MMO, SMALL_SIEGE] {
            let all_real = scene.race_with(1, scene.players).unwrap();
            assert_eq!(all_real.hash, scene.race_with(2, 4).unwrap().hash, "{}", scene.name);
            assert!((0.05..0.9).contains(&all_real.record_share), "{all_real:?}");
        }
    }

    /// These have several stripes of ids, several chunks of movers, and a crowd that is sorted in thin rows.
    #[test]
    fn a_world_that_is_cut_into_jobs_gives_the_same_bytes_on_any_threads_and_instructions() {
        let large = GameScene { side: 3_000.0, creatures: 2_500, props: 7_000, ..SMALL_MMO };
        for scene in [large, GameScene { players: 12, creatures: 900, side: 250.0, ..SMALL_SIEGE }] {
            let hashes = [(1, true), (3, false)].map(|(threads, is_vectorized)| {
                let engine = |world: &World| {
                    let mut engine = Engine::new(world, threads, 4)?;
                    engine.server.set_vectorized(is_vectorized);
                    Ok(engine)
                };
                let mut game = Match::warm(&scene, engine).unwrap();
                game.verify().unwrap();
                game.hash()
            });
            assert_eq!(hashes[0], hashes[1], "{}", scene.name);
        }
    }

    #[test]
    fn a_change_that_was_never_sent_fails_either_contestant() {
        fn assert_caught(mut game: Match<impl Contestant>) {
            game.world.bodies.iter_mut().for_each(|body| body.health ^= 128);
            let failure = game.verify().unwrap_err().to_string();
            assert!(failure.contains("wrong health"), "{failure}");
        }
        assert_caught(Match::kenning(&SMALL_SIEGE, 1, 1).unwrap());
        assert_caught(Match::warm(&SMALL_SIEGE, |world| Ok(Baseline::new(world, 1))).unwrap());
    }

    #[test]
    fn the_hash_follows_what_is_sent() {
        let hash = |scene| Match::kenning(&scene, 1, 1).unwrap().hash();
        assert_ne!(hash(SMALL_MMO), hash(GameScene { events_per_tick: 19, ..SMALL_MMO }));
    }
}
