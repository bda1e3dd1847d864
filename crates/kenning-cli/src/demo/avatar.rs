//! A player's body in the world, and how it moves.

use anyhow::Result;
use glam::{Vec2, Vec3};
use kenning::{Entity, Server, Session};
use serde::{Deserialize, Serialize};

use super::atlas::{Atlas, Passage, Place};
use super::login::Token;
use super::schema::{Player, TICK_SECONDS};

#[derive(Serialize, Deserialize)]
pub enum Errand {
    WalkTo(Vec3),
    Enter(Passage),
}

#[derive(Serialize, Deserialize)]
pub struct Avatar {
    pub entity: Entity,
    pub seller: u32,
    pub errand: Option<Errand>,
    pub token: Token,
    /// A session has another handle on each worker.
    #[serde(skip)]
    pub session: Option<Session>,
    pub is_away: bool,
    place: Place,
    came_from: Place,
}

impl Avatar {
    pub fn spawn(server: &mut Server, atlas: &Atlas, name: String, seller: u32, place: Place) -> Result<Self> {
        let Place { ground, at } = place;
        let player = Player { at, name, facing: 0.0, gold: 0, seller, speed: ground.pace };
        let entity = server.spawn(atlas.realm(ground), &player)?;
        let token = Token::issue(entity)?;
        Ok(Self { entity, seller, errand: None, token, session: None, is_away: false, place, came_from: place })
    }

    pub fn go_away(&mut self, server: &mut Server, atlas: &Atlas) -> Result<()> {
        (self.session, self.errand, self.is_away) = (None, None, true);
        Ok(server.move_to_realm(self.entity, atlas.limbo, Vec3::ZERO)?)
    }

    pub fn come_back(&mut self, server: &mut Server, atlas: &Atlas) -> Result<()> {
        self.is_away = false;
        Ok(server.move_to_realm(self.entity, atlas.realm(self.place.ground), self.place.at)?)
    }

    /// Takes one step, and gives up any errand. The viewer predicts this with the same sum.
    pub fn step(&mut self, server: &mut Server, direction: Vec3) -> Result<()> {
        self.errand = None;
        self.move_to(server, self.place.at + direction.normalize_or_zero() * self.stride())
    }

    /// Does one tick of its errand.
    pub fn run_errand(&mut self, server: &mut Server, atlas: &Atlas) -> Result<()> {
        let goal = match self.errand {
            Some(Errand::WalkTo(point)) => self.place.ground.confine(point),
            Some(Errand::Enter(passage)) => passage.at.extend(0.0),
            None => return Ok(()),
        };
        if self.place.at != goal {
            return self.move_to(server, self.place.at.move_towards(goal, self.stride()));
        }
        if let Some(Errand::Enter(passage)) = self.errand.take() {
            let to = passage.to.unwrap_or(self.came_from);
            // The profiles keep a session around what it controls, so this is all that a change of realm takes.
            server.move_to_realm(self.entity, atlas.realm(to.ground), to.at)?;
            server.set(self.entity, Player::SPEED, to.ground.pace)?;
            self.came_from = std::mem::replace(&mut self.place, to);
        }
        Ok(())
    }

    fn stride(&self) -> f32 {
        self.place.ground.pace * TICK_SECONDS
    }

    fn move_to(&mut self, server: &mut Server, point: Vec3) -> Result<()> {
        let way = (point - self.place.at).truncate();
        if way != Vec2::ZERO {
            server.set(self.entity, Player::FACING, way.to_angle())?;
        }
        self.place.at = self.place.ground.confine(point);
        Ok(server.set_position(self.entity, self.place.at)?)
    }
}
