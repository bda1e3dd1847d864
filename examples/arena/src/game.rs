//! The rules.

use std::collections::BTreeMap;

use kenning::{Admission, Entity, RealmId, ReceivedInput, Route, Server, ServerEvent, Session};

use crate::Result;
use crate::schema::{BLUE, Blast, Controls, Player, RED, Rocket, SIZE, Score, Shot, TICK_HZ, Won};
use crate::step::{RADIUS, Weapon, step};
use crate::walls::{WALLS, free_length};

const RANGE: f64 = 30.0;
const ROCKET_SPEED: f64 = 22.0;
const BLAST_RADIUS: f64 = 3.5;
const KILLS_TO_WIN: u8 = 15;
/// A player whose inputs stop coming runs on for this many ticks.
const MOST_REPEATS: u32 = 5;

pub struct Game {
    arena: RealmId,
    score: (Entity, Score),
    sessions: BTreeMap<Session, Entity>,
    players: BTreeMap<Entity, Player>,
    /// Each one's team, and the tick in which it reaches what it was aimed at.
    rockets: BTreeMap<Entity, (u32, u64)>,
}

fn distance(from: [f64; 2], to: [f64; 2]) -> f64 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}

fn spawn_point(team: u32) -> [f64; 2] {
    [if team == BLUE { 2.0 } else { SIZE[0] - 2.0 }, 2.0 + fastrand::f64() * (SIZE[1] - 4.0)]
}

impl Game {
    pub fn new(server: &mut Server) -> Result<Self> {
        let (arena, (sessions, players, rockets)) = (server.realm("arena")?, Default::default());
        for &[min, max] in WALLS.iter() {
            server.set_walls(arena, min, max, true)?;
        }
        let score = (server.spawn(arena, &Score::default())?, Score::default());
        Ok(Self { arena, score, sessions, players, rockets })
    }

    pub fn handle(&mut self, server: &mut Server, event: ServerEvent) -> Result {
        match event {
            ServerEvent::Greeted(greeting) => {
                let blues = self.players.values().filter(|player| player.team == BLUE).count();
                let team = if 2 * blues > self.players.len() { RED } else { BLUE };
                let player = Player { at: spawn_point(team), health: 100, team, ..Player::default() };
                let session = server.admit(&greeting, Admission::new().profile("player"))?;
                let entity = server.spawn(self.arena, &player)?;
                server.control(session, entity)?;
                server.set_mask(session, team)?;
                self.sessions.insert(session, entity);
                self.players.insert(entity, player);
            }
            ServerEvent::Closed(session, _) => {
                if let Some(entity) = self.sessions.remove(&session) {
                    self.players.remove(&entity);
                    server.despawn(entity)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn play(&mut self, server: &mut Server) -> Result {
        while let Some(input) = server.poll_input() {
            self.obey(server, &input)?;
        }
        self.fly_rockets(server)?;
        for (&entity, player) in &self.players {
            server.update(entity, player)?;
        }
        Ok(server.update(self.score.0, &self.score.1)?)
    }

    fn obey(&mut self, server: &mut Server, input: &ReceivedInput) -> Result {
        let entity = self.sessions[&input.session()];
        let (Some(player), Some(mut controls)) = (self.players.get_mut(&entity), input.get::<Controls>()) else {
            return Ok(());
        };
        if input.is_repeat() {
            (controls.rifle, controls.rocket) = (false, false);
        }
        if input.repeats() > MOST_REPEATS {
            (controls.east, controls.south) = (0, 0);
        }
        let weapon = step(player, &controls);
        player.facing = (controls.aim[1] - player.at[1]).atan2(controls.aim[0] - player.at[0]);
        let (at, team, heading) = (player.at, player.team, [player.facing.cos(), player.facing.sin()]);
        match weapon {
            Some(Weapon::Rifle) => {
                let tick = if controls.rewind { input.drawn_tick() } else { server.last_tick() as f64 };
                let range = free_length(at, heading, RANGE);
                let hits = server.rewind(input.session(), tick).along_ray(at, heading, range, RADIUS);
                let hit = hits.iter().find(|hit| self.players[&hit.entity].team != team);
                let length = hit.map_or(range, |hit| hit.distance);
                let to = [0, 1].map(|axis| (at[axis] + heading[axis] * length) as f32);
                let shot = Shot { shooter: entity.reference(), to, is_hit: hit.is_some() };
                server.emit(Route::Holders(entity), &shot)?;
                hit.map_or(Ok(()), |hit| self.hurt(server, hit.entity, 25))?;
            }
            Some(Weapon::Rocket) => {
                let rocket = server.spawn(self.arena, &Rocket { at, team })?;
                server.set_velocity(rocket, heading.map(|part| part * ROCKET_SPEED))?;
                let ticks = free_length(at, heading, distance(at, controls.aim)) / ROCKET_SPEED * f64::from(TICK_HZ);
                self.rockets.insert(rocket, (team, server.last_tick() + 1 + ticks as u64));
            }
            None => {}
        }
        Ok(())
    }

    /// The engine moves them, by their velocity.
    fn fly_rockets(&mut self, server: &mut Server) -> Result {
        for (rocket, (team, fuse)) in self.rockets.clone() {
            let Some((_, [x, y, _])) = server.position(rocket) else { continue };
            let has_struck = |player: &Player| player.team != team && distance([x, y], player.at) < 2.0 * RADIUS;
            if server.last_tick() < fuse && !self.players.values().any(has_struck) {
                continue;
            }
            self.rockets.remove(&rocket);
            server.emit(Route::Holders(rocket), &Blast { at: [x as f32, y as f32] })?;
            server.despawn(rocket)?;
            let mut victims = Vec::new();
            for (&entity, player) in &mut self.players {
                let away = distance([x, y], player.at).max(0.1);
                if away < BLAST_RADIUS {
                    // No client can foresee this push, so its prediction is corrected.
                    player.velocity = [player.at[0] - x, player.at[1] - y].map(|part| part / away * 25.0);
                    victims.extend((player.team != team).then_some(entity));
                }
            }
            victims.into_iter().try_for_each(|victim| self.hurt(server, victim, 45))?;
        }
        Ok(())
    }

    fn hurt(&mut self, server: &mut Server, entity: Entity, damage: u8) -> Result {
        let (Some(player), score) = (self.players.get_mut(&entity), &mut self.score.1) else { return Ok(()) };
        player.health = player.health.saturating_sub(damage);
        if player.health == 0 {
            (player.at, player.velocity, player.health) = (spawn_point(player.team), [0.0; 2], 100);
            server.teleport(entity, player.at)?;
            *(if player.team == BLUE { &mut score.red } else { &mut score.blue }) += 1;
            if score.red.max(score.blue) == KILLS_TO_WIN {
                server.emit(Route::Everyone, &Won { team: player.team ^ BLUE ^ RED })?;
                *score = Score::default();
            }
        }
        Ok(())
    }
}
