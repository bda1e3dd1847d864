//! Fog of war, by testing each line of sight against each wall.

use std::collections::{BTreeMap, BTreeSet};

use crate::dice::Dice;
use crate::kinds::{Field, SCOUT, TOWER};
use crate::sabotage::Sabotage;
use crate::space::{Point, Space};
use crate::world::World;

/// A column and a row.
pub type Tile = [i32; 2];
/// Each lit tile, with the teams that light it.
pub type Lights = Vec<(Tile, u32)>;

/// One realm's.
#[derive(Default)]
pub struct Fog {
    walls: BTreeSet<Tile>,
    /// The last tick in which it had a session.
    observed: Option<u64>,
    /// What a kind lights from a tile, kept for as long as one stands there and no wall near it changes.
    sights: BTreeMap<(usize, Tile), Vec<Tile>>,
    pub history: BTreeMap<u64, Lights>,
}

impl Space {
    pub fn fog_size(&self, side: f64) -> Tile {
        [0, 1].map(|axis| ((self.max[axis] - self.min[axis]) / side).ceil() as i32)
    }

    fn fog_tile(&self, side: f64, at: Point) -> Tile {
        [0, 1].map(|axis| (((at[axis] - self.min[axis]) / side) as i32).clamp(0, self.fog_size(side)[axis] - 1))
    }
}

fn tiles(low: Tile, high: Tile) -> impl Iterator<Item = Tile> {
    (low[1]..=high[1]).flat_map(move |y| (low[0]..=high[0]).map(move |x| [x, y]))
}

/// Whether the segment between the middles of two tiles touches a third.
fn touches(from: Tile, to: Tile, wall: Tile) -> bool {
    let is_between = |axis: usize| (from[axis].min(to[axis])..=from[axis].max(to[axis])).contains(&wall[axis]);
    // In half tiles, so that corners are whole numbers.
    let side = |[x, y]: Tile| {
        (to[0] - from[0]) * (2 * (wall[1] - from[1]) + y) - (to[1] - from[1]) * (2 * (wall[0] - from[0]) + x)
    };
    is_between(0) && is_between(1) && {
        let sides = [[-1, -1], [-1, 1], [1, -1], [1, 1]].map(side);
        sides.iter().any(|&side| side <= 0) && sides.iter().any(|&side| side >= 0)
    }
}

fn lit_from(from: Tile, sight: f64, side: f64, size: Tile, walls: &BTreeSet<Tile>) -> Vec<Tile> {
    let reach = (sight / side) as i32 + 1;
    let is_near = |wall: &Tile| *wall != from && (0..2).all(|axis| (wall[axis] - from[axis]).abs() <= reach);
    let walls: Vec<Tile> = walls.iter().copied().filter(is_near).collect();
    let is_lit = |&to: &Tile| {
        f64::from((to[0] - from[0]).pow(2) + (to[1] - from[1]).pow(2)) * side * side <= sight * sight
            && !walls.iter().any(|&wall| touches(from, to, wall) && wall != to)
    };
    let (low, high) = (from.map(|it| (it - reach).max(0)), [0, 1].map(|it| (from[it] + reach).min(size[it] - 1)));
    tiles(low, high).filter(is_lit).collect()
}

impl World {
    /// Raises or razes a wall, most often where something sees far.
    pub fn build(&mut self) {
        let seer = self.any_thing(|thing| matches!(thing.kind, SCOUT | TOWER)).filter(|_| !self.rng.one_in(4));
        let seer = seer.map(|uid| self.things[&uid]);
        let realm = seer.and_then(|seer| seer.realm).unwrap_or_else(|| self.any_realm());
        let (space, rng) = (&self.spaces[realm], &mut self.rng);
        let Some(side) = space.fog else { return };
        let (fog, spread) = (self.fogs.entry(realm).or_default(), side * rng.pick(&[2.0, 8.0, 50.0]));
        let mut at = match seer {
            Some(seer) => space.near(rng, seer.at, spread),
            None => space.somewhere(rng),
        };
        let is_opaque = fog.walls.len() < 60 && !rng.one_in(4);
        if let Some(wall) = rng.choice(&fog.walls).filter(|_| !is_opaque) {
            at = [0, 1, 1].map(|axis| space.min[axis] + f64::from(wall[axis]) * side);
        }
        let (corner, past_edge) = (space.fog_tile(side, at), rng.pick(&[0.0, 0.0, 0.4, -0.7]));
        let min = [0, 1].map(|axis| space.min[axis] + (f64::from(corner[axis]) + past_edge) * side);
        let size = rng.pick(&[[1.0, 1.0], [0.25, 0.25], [7.0, 1.0], [1.0, 7.0], [2.0, 2.0], [12.0, 0.25]]);
        let max = [0, 1].map(|axis| min[axis] + size[axis] * side);
        if !self.saboteur.strikes(Sabotage::WithheldWall) {
            self.server.set_walls(self.realm_ids[realm], min, max, is_opaque).unwrap();
        }

        let edge = |tile: i32, axis: usize| space.min[axis] + f64::from(tile) * side;
        let overlaps = |tile: &Tile| (0..2).all(|it| edge(tile[it], it) < max[it] && edge(tile[it] + 1, it) > min[it]);
        for wall in tiles([0, 0], space.fog_size(side).map(|it| it - 1)).filter(overlaps) {
            if if is_opaque { fog.walls.insert(wall) } else { fog.walls.remove(&wall) } {
                let is_near = |&(kind, from): &(usize, Tile)| {
                    let metres = |axis: usize| f64::from((from[axis] - wall[axis]).abs()) * side;
                    Some(metres(0).max(metres(1))) <= self.plan.kinds[kind].sight
                };
                self.tally.note_if(fog.sights.keys().any(is_near), "walls changed in sight");
                fog.sights.retain(|seer, _| !is_near(seer));
            }
        }
    }

    /// Works out the fog of the tick that has just run, in which these realms had a session.
    pub fn shine(&mut self, observed: &BTreeSet<usize>) {
        for &realm in &self.open_realms {
            let space = &self.spaces[realm];
            let Some(side) = space.fog else { continue };
            let (fog, size) = (self.fogs.entry(realm).or_default(), space.fog_size(side));
            fog.observed = observed.contains(&realm).then_some(self.tick).or(fog.observed);
            let is_watched = fog.observed.is_some_and(|tick| self.tick - tick <= self.plan.linger);
            self.tally.note_if(!is_watched && fog.observed.is_some(), "fog no longer watched");

            let mut seers = BTreeMap::<_, u32>::new();
            for thing in self.things.values().filter(|it| is_watched && it.realm == Some(realm)) {
                if let (Some(_), teams @ 1..) = (self.plan.kinds[thing.kind].sight, thing.get(Field::Team)) {
                    *seers.entry((thing.kind, space.fog_tile(side, thing.at))).or_default() |= teams as u32;
                }
            }
            fog.sights.retain(|seer, _| seers.contains_key(seer));
            let (mut grid, mut lit) = (vec![0; (size[0] * size[1]) as usize], Vec::new());
            let index = |[x, y]: Tile| (y * size[0] + x) as usize;
            for ((kind, from), teams) in seers {
                let sight = self.plan.kinds[kind].sight.unwrap();
                let look = || {
                    self.tally.note_if(sight < side, "sights under a tile");
                    self.tally.note_if(sight >= 56.0 * side, "sights of 56 tiles");
                    lit_from(from, sight, side, size, &fog.walls)
                };
                for &tile in &*fog.sights.entry((kind, from)).or_insert_with(look) {
                    lit.extend((grid[index(tile)] == 0).then_some(tile));
                    grid[index(tile)] |= teams;
                }
            }
            for thing in self.things.values_mut().filter(|it| it.realm == Some(realm) && it.lit.is_some()) {
                let teams = grid[index(space.fog_tile(side, thing.at))];
                if thing.lit.replace(teams) != Some(teams) {
                    thing.stirred = self.tick;
                }
            }
            fog.history.insert(self.tick, lit.into_iter().map(|tile| (tile, grid[index(tile)])).collect());
            fog.history.retain(|tick, _| *tick == self.tick || self.history.contains_key(tick));
        }
    }
}
