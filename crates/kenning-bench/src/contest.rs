//! What `bench/peers` needs of `plains`, so that other libraries play the same game and are measured the same way.

use std::time::{Duration, Instant};

use kenning::Server;

use crate::game::Game;
use crate::rig::{self, Rig, Setup};
use crate::scene::{self, Scene};
use crate::{Failure, baseline, race};

/// The scene of the contest.
pub const SCENE: Scene = scene::PLAINS;
/// How far a session sees, in metres.
pub const RADIUS: f32 = scene::RADIUS;
/// The side of a cell, in metres.
pub const CELL: f32 = scene::CELL;
/// How many ticks come before the timed ones.
pub const WARM_UP_TICKS: usize = rig::WARM_UP_TICKS as usize;
/// How many turns each contestant takes.
pub const BLOCKS: usize = race::BLOCKS;
/// How many timed ticks a turn has.
pub const TICKS_PER_BLOCK: usize = race::TICKS_PER_BLOCK;

/// The true world. It is seeded, so every one goes through the same states. An entity is known by its index.
pub struct Truth(Game<2>);

impl Default for Truth {
    fn default() -> Self {
        Self(Game::new(SCENE))
    }
}

impl Truth {
    /// Plays a tick.
    pub fn step(&mut self) {
        self.0.step();
    }

    /// Each entity's position.
    pub fn positions(&self) -> &[[f32; 2]] {
        &self.0.positions
    }

    /// Each entity's byte.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The middle of each session's view.
    pub fn viewpoints(&self) -> &[[f32; 2]] {
        &self.0.viewpoints
    }

    /// The entities that the last step moved, and where to.
    pub fn moves(&self) -> impl Iterator<Item = (usize, [f32; 2])> {
        self.0.movers.iter().map(|mover| (mover.entity, mover.position))
    }

    /// The entities whose byte the last step changed, and to what.
    pub fn byte_changes(&self) -> impl Iterator<Item = (usize, u8)> {
        self.0.changed.iter().map(|&entity| (entity, self.0.bytes[entity]))
    }
}

/// Kenning, with its clients and its own copy of the game, as `kenning bench` has it.
pub struct Kenning(Rig<2>);

impl Kenning {
    /// After [`WARM_UP_TICKS`].
    pub fn warm() -> Result<Self, Failure> {
        Rig::warm(Setup::of(SCENE)).map(Self)
    }

    /// Plays a tick, and gives the server's time and the bytes that it sent.
    pub fn tick(&mut self) -> Result<(Duration, usize), Failure> {
        self.0.tick().map(|sample| (sample.time, sample.bytes))
    }

    /// Checks the real clients.
    pub fn verify(&self, truth: &Truth) -> Result<(), Failure> {
        if self.0.game.positions != truth.positions() || self.0.game.bytes != truth.bytes() {
            return Err("it played another game".into());
        }
        self.0.verify()
    }

    /// Drops the clients and the game.
    pub fn into_server(self) -> Server {
        self.0.server
    }
}

/// The hand-written loop.
pub struct Baseline(baseline::Baseline<2>);

impl Baseline {
    /// With empty views.
    pub fn new(truth: &Truth) -> Self {
        Self(baseline::Baseline::new(&truth.0))
    }

    /// Serves the last step, and gives the time that took and the sessions' packets, end to end.
    pub fn tick(&mut self, truth: &Truth) -> (Duration, &[u8]) {
        let started = Instant::now();
        let length = self.0.tick(&truth.0);
        (started.elapsed(), &self.0.out[..length])
    }
}
