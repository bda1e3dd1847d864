//! What fog of war costs: eight armies that roam a map with walls, watched by players who see all that their team does.

use std::time::Duration;

use fastrand::Rng;
use kenning::{Archetype, Entity, Profile, Realm, RealmId, Schema, Server};

use crate::Failure;
use crate::growth::Row;
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::spectators::Spectators;
use crate::verify::require;

const TICK_HZ: u32 = 20;
const TEAMS: usize = 8;
const TILE: f32 = 4.0;
const SIGHT: f32 = 40.0;
const WALL_SHARE: f64 = 0.1;
const METRES_A_TICK: f32 = 5.0 / TICK_HZ as f32;
/// A unit turns once in this many ticks, on average.
const TICKS_PER_TURN: u32 = 2 * TICK_HZ;
/// Enough for 800 views to fill.
const WARM_UP_TICKS: usize = 200;

#[derive(Archetype)]
#[net(sight = SIGHT, fogged)]
struct Unit {
    #[net(position)]
    at: [f32; 2],
    #[net(team, to = "enter")]
    side: u32,
}

struct Battle {
    server: Server,
    realm: RealmId,
    /// The tiles along a side, and whether each is a wall, row by row.
    tiles: usize,
    walls: Vec<bool>,
    /// Each with where it is, and its step.
    units: Vec<(Entity, [f32; 2], [f32; 2])>,
    spectators: Spectators,
    rng: Rng,
    /// Of the ticks since the warm-up: the fog, and all else.
    times: [Duration; 2],
}

impl Battle {
    fn new(tiles: usize, units_in_a_team: usize, sessions: usize) -> Result<Self, Failure> {
        let (side, mut rng) = (tiles as f32 * TILE, Rng::with_seed(1));
        let map = Realm::flat([0.0; 2], [f64::from(side); 2]).fog(TILE.into());
        let schema =
            Schema::new(TICK_HZ).archetype::<Unit>().realm("map", map).profile("player", Profile::world().of::<Unit>());
        let mut server = Server::new(schema)?;
        let (realm, walls) = (server.realm("map")?, Vec::from_iter((0..tiles * tiles).map(|_| rng.f64() < WALL_SHARE)));
        for corner in
            (0..walls.len()).filter(|&it| walls[it]).map(|it| [it % tiles, it / tiles].map(|it| it as f32 * TILE))
        {
            server.set_walls(realm, corner, corner.map(|metres| metres + TILE), true)?;
        }
        let mut units = Vec::new();
        for index in 0..TEAMS * units_in_a_team {
            let at = [(); 2].map(|()| rng.f32() * side);
            units.push((server.spawn(realm, &Unit { at, side: 1 << (index % TEAMS) })?, at, heading(&mut rng)));
        }
        let mut spectators = Spectators::new();
        for index in 0..sessions {
            let session = spectators.join(&mut server, "player")?;
            server.set_mask(session, 1 << (index % TEAMS))?;
        }
        let mut battle = Self { server, realm, tiles, walls, units, spectators, rng, times: Default::default() };
        (0..WARM_UP_TICKS).try_for_each(|_| battle.tick())?;
        Ok(Self { times: Default::default(), ..battle })
    }

    fn tick(&mut self) -> Result<(), Failure> {
        let side = self.tiles as f32 * TILE;
        for (_, at, step) in &mut self.units {
            let next = [0, 1].map(|axis| at[axis] + step[axis]);
            match next.iter().all(|metres| (0.0..side).contains(metres)) && self.rng.u32(..TICKS_PER_TURN) != 0 {
                true => *at = next,
                false => *step = heading(&mut self.rng),
            }
        }
        let positions = self.units.iter().map(|&(unit, at, _)| (unit, at));
        let time = self.spectators.tick(&mut self.server, |server| server.set_positions(positions))?;
        let fog = self.server.counters().last_tick.fog;
        self.times = [self.times[0] + fog, self.times[1] + (time - fog)];
        Ok(())
    }

    /// The real client must hold exactly those that its team sees, found by walking each line of sight.
    fn verify(&self) -> Result<(), Failure> {
        let tile = |&(_, at, _): &(Entity, [f32; 2], _)| at.map(|metres| (metres / TILE) as i32);
        let sees = |from: [i32; 2], to: [i32; 2]| {
            let [x, y] = [to[0] - from[0], to[1] - from[1]];
            let between = |axis: usize| from[axis].min(to[axis])..=from[axis].max(to[axis]);
            let mut around = between(1).flat_map(|row| between(0).map(move |column| [column, row]));
            let blocks = |it @ [column, row]: [i32; 2]| {
                let is_touched = 2 * ((column - from[0]) * y - (row - from[1]) * x).abs() <= x.abs() + y.abs();
                is_touched && it != from && it != to && self.walls[row as usize * self.tiles + column as usize]
            };
            (x * x + y * y) as f32 <= (SIGHT / TILE).powi(2) && !around.any(blocks)
        };
        let (ours, store) =
            (Vec::from_iter(self.units.iter().step_by(TEAMS).map(tile)), self.spectators.client.store());
        let is_right = |unit: &(Entity, _, _)| {
            let is_held = self.server.network_id(unit.0).is_some_and(|id| store.entity(id).is_some());
            is_held == ours.iter().any(|&seer| sees(seer, tile(unit)))
        };
        let is_partial = (ours.len() + 1..self.server.entities_in(self.realm).count()).contains(&store.len());
        Ok(require(is_partial && self.units.iter().all(is_right), || {
            "a client holds other units than its team sees".into()
        })?)
    }
}

fn heading(rng: &mut Rng) -> [f32; 2] {
    let (sin, cos) = (rng.f32() * std::f32::consts::TAU).sin_cos();
    [cos * METRES_A_TICK, sin * METRES_A_TICK]
}

pub(crate) fn measure(mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut battles = [Battle::new(256, 500, 8)?, Battle::new(256, 500, 800)?];
    for _ in 0..BLOCKS {
        battles.iter_mut().try_for_each(|battle| (0..TICKS_PER_BLOCK).try_for_each(|_| battle.tick()))?;
    }
    battles.iter().try_for_each(Battle::verify)?;
    let names = [
        ["fog for 8 teams of 500, with 8 sessions", "the rest of that tick"],
        ["the same fog, with 800 sessions", "the rest of that tick"],
    ];
    names.into_iter().flatten().zip(battles.iter().flat_map(|battle| battle.times)).try_for_each(|(what, time)| {
        report(Row { what, value: 1e6 * time.as_secs_f64() / (BLOCKS * TICKS_PER_BLOCK) as f64, unit: "µs" })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_holds_what_its_team_sees_and_the_check_notices_a_missing_wall() {
        let mut battle = Battle::new(60, 12, 9).unwrap();
        battle.verify().unwrap();
        battle.walls.fill(false);
        assert!(battle.verify().is_err());
    }
}
