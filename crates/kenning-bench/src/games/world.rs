//! The true world of a game scene, and the state of its players' links. Its own step is not timed.

use std::ops::{Range, RangeInclusive};

use fastrand::Rng;
use kenning::Realm;

use super::GameScene;
use super::motion::{Body, Creature};
use super::players::Players;
use super::sight::Sights;
use crate::game::CHANGE_RARITY;
use crate::scene::CELL;

const SEED: u64 = 1;
/// A faster step is a teleport, in metres a second.
const TOP_SPEED: f32 = 80.0;
/// How many ticks a link stays backed up.
const TICKS_BEHIND: RangeInclusive<u32> = 5..=15;

/// What a player's hands are doing.
#[derive(kenning::Command, Clone, Copy, Debug, Default, PartialEq)]
#[net(rate = 1000)]
pub(crate) struct Input {
    pub buttons: u8,
    pub yaw: u16,
    pub pitch: u16,
}

impl Input {
    /// In the order of the fields' names, as in a catalog.
    pub fn to_bytes(self) -> [u8; 5] {
        let ([yaw_low, yaw_high], [pitch_low, pitch_high]) = (self.yaw.to_le_bytes(), self.pitch.to_le_bytes());
        [self.buttons, pitch_low, pitch_high, yaw_low, yaw_high]
    }
}

/// What the last step did, as a game's own systems know it. Entities are listed once each and in order, but for
/// `hurt` and `hits`.
#[derive(Default)]
pub(crate) struct Changes {
    pub moved: Vec<u32>,
    pub turned: Vec<u32>,
    pub pitched: Vec<u32>,
    pub hurt: Vec<u32>,
    /// Players whose entity was despawned, and another spawned.
    pub reborn: Vec<u32>,
    /// The events: each one's subject and damage.
    pub hits: Vec<(u32, u8)>,
    /// Players whose session said goodbye, and those for whom a new one greeted.
    pub left: Vec<u32>,
    pub joined: Vec<u32>,
    /// Players whose link became backed up, or clear.
    pub congestion: Vec<(u32, bool)>,
}

/// An entity is known by its index: first the players, then the creatures, then the props.
pub(crate) struct World {
    pub scene: GameScene,
    /// The corners of a box that nothing leaves.
    pub bounds: [[f32; 3]; 2],
    pub top_speed: f32,
    pub tick: u32,
    pub bodies: Vec<Body>,
    pub changes: Changes,
    /// The tick in which each player's entity was spawned, and that in which its session joined.
    pub born: Vec<u32>,
    pub joined: Vec<u32>,
    /// The tick in which each player's link is clear again.
    pub behind_until: Vec<u32>,
    pub(super) sights: Sights,
    players: Players,
    creatures: Vec<Creature>,
    departures: usize,
    rng: Rng,
}

impl World {
    pub fn new(scene: &GameScene) -> Self {
        let (mut rng, (players, mut bodies)) = (Rng::with_seed(SEED), Players::new(scene));
        bodies.extend((0..scene.creatures).map(|_| Body::anywhere(scene, &mut rng)));
        let creatures = bodies[scene.players..].iter().map(|body| Creature::new(body, &mut rng)).collect();
        bodies.extend((0..scene.props).map(|_| Body { yaw: 0.0, ..Body::anywhere(scene, &mut rng) }));

        let mut bounds = [[0.0; 3], [scene.side, scene.side, if scene.has_height { CELL / 2.0 } else { 0.0 }]];
        if scene.trace.is_some() {
            Players::rehearse(scene, |_, body, _| {
                bounds[0] = [0, 1, 2].map(|axis| body.at[axis].min(bounds[0][axis]));
                bounds[1] = [0, 1, 2].map(|axis| body.at[axis].max(bounds[1][axis]));
            });
        }
        let world = Self {
            scene: scene.clone(),
            bounds,
            top_speed: scene.trace.as_ref().map_or(TOP_SPEED, |trace| TOP_SPEED.max(2.0 * trace.high_speed)),
            tick: 0,
            bodies,
            changes: Changes::default(),
            born: vec![0; scene.players],
            joined: vec![0; scene.players],
            behind_until: vec![0; scene.players],
            players,
            creatures,
            departures: 0,
            rng,
            sights: Sights::default(),
        };
        Self { sights: Sights::new(&world), ..world }
    }

    pub fn realm(&self) -> Realm {
        let [low, high] = self.bounds.map(|corner| corner.map(f64::from));
        let realm = match self.scene.has_height {
            true => Realm::volume(low, high),
            false => Realm::flat([low[0], low[1]], [high[0], high[1]]),
        };
        realm.cell(CELL.into())
    }

    pub fn axes(&self) -> usize {
        if self.scene.has_height { 3 } else { 2 }
    }

    /// Whether height counts in distances. In a realm that is one cell tall it does not.
    pub fn is_tall(&self) -> bool {
        self.bounds[1][2] - self.bounds[0][2] > CELL
    }

    pub fn wide(&self) -> Range<usize> {
        self.scene.players..self.scene.players + self.scene.wide
    }

    /// The others in a player's party.
    pub fn pins(&self, player: usize) -> impl Iterator<Item = usize> + use<> {
        let first = player / self.scene.party * self.scene.party;
        (first..self.scene.players.min(first + self.scene.party)).filter(move |&other| other != player)
    }

    pub fn is_behind(&self, player: usize) -> bool {
        self.behind_until[player] > self.tick
    }

    /// What a player sends for this tick. One that is only now greeting sends nothing.
    pub fn input(&self, player: usize) -> Option<Input> {
        let (body, fine) = (&self.bodies[player], |radians: f32| (radians * 10_000.0) as i32 as u16);
        let buttons = (self.tick as usize + player) as u8;
        (self.joined[player] != self.tick).then(|| Input { buttons, yaw: fine(body.yaw), pitch: fine(body.pitch) })
    }

    pub fn step(&mut self) {
        self.tick += 1;
        let Changes { moved, turned, pitched, hurt, reborn, hits, left, joined, congestion } = &mut self.changes;
        [moved, turned, pitched, hurt, reborn, left, joined].into_iter().for_each(Vec::clear);
        hits.clear();
        congestion.clear();

        self.turn_over();
        self.back_up_links();
        self.move_bodies();
        // A recording has its players' health.
        let hurtable = if self.scene.trace.is_some() { self.scene.players } else { 0 }..self.bodies.len();
        for _ in 0..hurtable.len() / CHANGE_RARITY {
            let entity = self.rng.usize(hurtable.clone());
            self.bodies[entity].health = self.bodies[entity].health.wrapping_add(1);
            self.changes.hurt.push(entity as u32);
        }
        for _ in 0..self.scene.events_per_tick {
            self.changes.hits.push((self.rng.u32(..self.scene.movers() as u32), self.rng.u8(..)));
        }
    }

    /// Everybody joins in the first tick. Then they take turns to make way for somebody else.
    fn turn_over(&mut self) {
        if self.tick == 1 {
            self.changes.joined.extend(0..self.scene.players as u32);
        }
        while self.departures < (self.tick as usize - 1) * self.scene.turnover / self.scene.tick_hz as usize {
            let player = self.departures % self.scene.players;
            self.departures += 1;
            self.behind_until[player] = 0;
            self.changes.left.push(player as u32);
            self.changes.joined.push(player as u32);
        }
        self.changes.joined.iter().for_each(|&player| self.joined[player as usize] = self.tick);
    }

    fn back_up_links(&mut self) {
        let players = 0..self.scene.players;
        let cleared = players.clone().filter(|&player| self.behind_until[player] == self.tick);
        self.changes.congestion.extend(cleared.map(|player| (player as u32, false)));
        let mut behind = players.clone().filter(|&player| self.is_behind(player)).count();
        while behind < self.scene.behind && self.tick > 1 {
            let player = self.rng.usize(players.clone());
            if self.behind_until[player].max(self.joined[player]) < self.tick {
                self.behind_until[player] = self.tick + self.rng.u32(TICKS_BEHIND);
                self.changes.congestion.push((player as u32, true));
                behind += 1;
            }
        }
    }

    fn move_bodies(&mut self) {
        let (scene, changes) = (&self.scene, &mut self.changes);
        for (index, body) in self.bodies[..scene.movers()].iter_mut().enumerate() {
            let before = *body;
            let is_reborn = match index.checked_sub(scene.players) {
                Some(creature) => {
                    self.creatures[creature].step(body, scene, &mut self.rng);
                    false
                }
                None if changes.left.contains(&(index as u32)) => {
                    *body = self.players.replace(index, scene);
                    true
                }
                None => self.players.step(index, body, scene),
            };
            if is_reborn {
                self.born[index] = self.tick;
                changes.reborn.push(index as u32);
                continue;
            }
            for (list, has_changed) in [
                (&mut changes.moved, body.at != before.at),
                (&mut changes.turned, body.yaw != before.yaw),
                (&mut changes.pitched, body.pitch != before.pitch),
                (&mut changes.hurt, body.health != before.health),
            ] {
                list.extend(has_changed.then_some(index as u32));
            }
        }
    }
}
