//! A player's body in the world, and how it moves.

use anyhow::Result;
use glam::Vec3;
use kenning::{Entity, Server};

use super::atlas::{Ground, Passage};
use super::schema::{Player, TICK_SECONDS};

pub enum Errand {
    WalkTo(Vec3),
    Enter(Passage),
}

pub struct Avatar {
    pub entity: Entity,
    pub seller: u32,
    pub errand: Option<Errand>,
    ground: Ground,
    at: Vec3,
}

impl Avatar {
    pub fn spawn(server: &mut Server, name: String, seller: u32, ground: Ground, at: Vec3) -> Result<Self> {
        let entity = server.spawn(ground.realm, &Player { at, name, gold: 0, seller, speed: ground.pace })?;
        Ok(Self { entity, seller, errand: None, ground, at })
    }

    /// Takes one step, and gives up any errand. The viewer predicts this with the same sum.
    pub fn step(&mut self, server: &mut Server, direction: Vec3) -> Result<()> {
        self.errand = None;
        self.move_to(server, self.at + direction.normalize_or_zero() * self.stride())
    }

    /// Does one tick of its errand.
    pub fn run_errand(&mut self, server: &mut Server) -> Result<()> {
        let goal = match self.errand {
            Some(Errand::WalkTo(at) | Errand::Enter(Passage { at, .. })) => self.ground.confine(at),
            None => return Ok(()),
        };
        if self.at != goal {
            return self.move_to(server, self.at.move_towards(goal, self.stride()));
        }
        if let Some(Errand::Enter(Passage { to, arrival, .. })) = self.errand.take() {
            // The profiles keep a session around what it controls, so this is all that a change of realm takes.
            server.move_to_realm(self.entity, to.realm, arrival)?;
            server.set(self.entity, Player::SPEED, to.pace)?;
            (self.ground, self.at) = (to, arrival);
        }
        Ok(())
    }

    fn stride(&self) -> f32 {
        self.ground.pace * TICK_SECONDS
    }

    fn move_to(&mut self, server: &mut Server, point: Vec3) -> Result<()> {
        self.at = self.ground.confine(point);
        Ok(server.set_position(self.entity, self.at)?)
    }
}
