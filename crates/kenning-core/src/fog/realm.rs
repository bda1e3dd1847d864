//! One watched realm's fog.
//!
//! Invariants: an occupant is at its `place` among those of its tile's chunk. Each team's counts are the sum of its
//! occupants' sights.

use kenning_wire::block::FOG_CHUNK;

use super::counts::Counts;
use super::sight::{Range, Shadows, Sight};
use super::walls::{TileRect, Walls};
use crate::base::simd::ones;
use crate::base::{Slot, Tick};
use crate::delta::Lights;
use crate::schema::rules::{FogGrid, Rules};
use crate::store::Store;

/// An entity that sees, or is fogged.
pub(super) struct Occupant {
    tile: [u32; 2],
    place: u32,
    archetype: u16,
    /// Whether it is among the `restless`.
    is_restless: bool,
    teams: u32,
    /// As the store was last told.
    light: Option<u32>,
    sight: Option<Box<Sight>>,
}

impl Occupant {
    #[inline]
    fn set_light(&mut self, slot: Slot, teams: u32, store: &mut Store) {
        if self.light.replace(teams) != Some(teams) {
            store.set_light(slot, teams);
        }
    }
}

type Occupants = [Option<Occupant>];

fn occupant(slot: Slot, occupants: &mut Occupants) -> &mut Occupant {
    occupants[slot.index()].as_mut().expect("it has been placed")
}

#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub walls: Option<&'a Walls>,
    pub shadows: &'a Shadows,
}

pub(super) struct RealmFog {
    grid: FogGrid,
    /// By archetype.
    ranges: Vec<Option<Range>>,
    /// By the team's bit.
    counts: [Counts; u32::BITS as usize],
    pub lights: Lights,
    /// How long a change of the lights is remembered, if any client is sent them.
    log_ticks: Option<u64>,
    /// By chunk, each occupant with its tile's bit.
    chunks: Vec<Vec<(Slot, u32)>>,
    /// By chunk, the tiles that some team has come to light in this tick, or ceased to. The list has those with any.
    flipped: (Vec<u64>, Vec<u32>),
    /// Those that must look again, since they have moved or a wall has.
    restless: Vec<Slot>,
    /// The chunks from which a wall that has changed is in range, a bit each, or nothing if none has.
    near_new_walls: Vec<u64>,
}

impl RealmFog {
    pub fn new(grid: FogGrid, rules: &Rules) -> Self {
        Self {
            grid,
            ranges: rules.archetypes.iter().map(|it| it.sight.map(|metres| Range::new(metres / grid.side))).collect(),
            counts: Default::default(),
            lights: Lights::default(),
            log_ticks: rules.variants.iter().any(|variant| variant.sends_fog).then_some(rules.log_ticks),
            chunks: vec![Vec::new(); grid.chunk_count()],
            flipped: (vec![0; grid.chunk_count()], Vec::new()),
            restless: Vec::new(),
            near_new_walls: Vec::new(),
        }
    }

    /// In tiles.
    pub fn farthest_sight(&self) -> usize {
        self.ranges.iter().flatten().map(Range::reach).max().unwrap_or(0)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.chunks.iter().flatten().map(|&(slot, _)| slot)
    }

    pub fn note_walls(&mut self, TileRect { low, high }: TileRect) {
        let (reach, across) = (self.farthest_sight() as u32, self.grid.chunks()[0]);
        let [columns, rows] = [0, 1].map(|axis| {
            low[axis].saturating_sub(reach) / FOG_CHUNK..=(high[axis] + reach).min(self.grid.size[axis] - 1) / FOG_CHUNK
        });
        self.near_new_walls.resize(self.chunks.len().div_ceil(u64::BITS as usize), 0);
        for chunk in rows.flat_map(|row| columns.clone().map(move |column| row * across + column)) {
            self.near_new_walls[(chunk / u64::BITS) as usize] |= 1 << (chunk % u64::BITS);
        }
    }

    pub fn insert(&mut self, slot: Slot, archetype: u16, teams: u32, point: [f64; 3], occupants: &mut Occupants) {
        let (tile, sees) = (self.grid.tile_of(point), teams != 0 && self.ranges[usize::from(archetype)].is_some());
        for team in ones(teams.into()) {
            if sees && self.counts[team].is_unused() {
                self.counts[team] = Counts::new(self.chunks.len());
                self.lights.add_team(team, self.chunks.len());
            }
        }
        let new = Occupant {
            tile,
            place: 0,
            archetype,
            is_restless: false,
            teams,
            light: None,
            sight: sees.then(Box::default),
        };
        self.list(slot, occupants[slot.index()].insert(new));
    }

    /// It does nothing to a slot that has no occupant.
    pub fn remove(&mut self, slot: Slot, occupants: &mut Occupants) {
        let Some(gone) = occupants.get_mut(slot.index()).and_then(Option::take) else { return };
        self.unlist((gone.tile, gone.place), occupants);
        self.count(&gone, Counts::subtract);
    }

    #[inline]
    pub fn follow(&mut self, slot: Slot, point: [f64; 3], occupants: &mut Occupants) {
        let (tile, mover) = (self.grid.tile_of(point), occupant(slot, occupants));
        if tile != mover.tile {
            self.unlist((std::mem::replace(&mut mover.tile, tile), mover.place), occupants);
            self.list(slot, occupant(slot, occupants));
        }
    }

    fn list(&mut self, slot: Slot, occupant: &mut Occupant) {
        let (chunk, bit) = self.grid.locate(occupant.tile);
        occupant.place = self.chunks[chunk].len() as u32;
        self.chunks[chunk].push((slot, bit));
        Self::rouse(slot, occupant, &mut self.restless);
    }

    fn unlist(&mut self, (tile, place): ([u32; 2], u32), occupants: &mut Occupants) {
        let chunk = &mut self.chunks[self.grid.locate(tile).0];
        chunk.swap_remove(place as usize);
        chunk.get(place as usize).into_iter().for_each(|&(moved, _)| occupant(moved, occupants).place = place);
    }

    fn rouse(slot: Slot, occupant: &mut Occupant, restless: &mut Vec<Slot>) {
        if !std::mem::replace(&mut occupant.is_restless, true) {
            restless.push(slot);
        }
    }

    #[inline]
    fn count(&mut self, occupant: &Occupant, change: impl Fn(&mut Counts, usize, u64)) {
        let Some(sight) = &occupant.sight else { return };
        for team in ones(occupant.teams.into()) {
            sight.visit(&self.grid, |chunk, tiles| change(&mut self.counts[team], chunk, tiles));
        }
    }

    /// Has the restless look again, and tells the store of each entity whose light may have changed. With no
    /// surroundings they see nothing.
    pub fn settle(
        &mut self,
        tick: Tick,
        surroundings: Option<Surroundings<'_>>,
        occupants: &mut Occupants,
        store: &mut Store,
    ) {
        for (first, word) in (0..).step_by(u64::BITS as usize).zip(self.near_new_walls.drain(..)) {
            for &(slot, _) in ones(word).flat_map(|bit| &self.chunks[first + bit]) {
                Self::rouse(slot, occupant(slot, occupants), &mut self.restless);
            }
        }
        let mut restless = std::mem::take(&mut self.restless);
        restless.iter().flat_map(|slot| &occupants[slot.index()]).flat_map(|it| &it.sight).for_each(|it| it.prefetch());
        restless.iter().for_each(|&slot| self.look_again(occupant(slot, occupants), surroundings));
        self.update_lights(tick);
        for slot in restless.drain(..) {
            let mover = occupant(slot, occupants);
            mover.set_light(slot, self.lights.teams_at(self.grid.locate(mover.tile)), store);
        }
        self.restless = restless;
        let (flipped, chunks) = &mut self.flipped;
        for chunk in chunks.drain(..).map(|chunk| chunk as usize) {
            let tiles = std::mem::take(&mut flipped[chunk]);
            for &(slot, bit) in self.chunks[chunk].iter().filter(|&&(_, bit)| tiles >> bit & 1 != 0) {
                occupant(slot, occupants).set_light(slot, self.lights.teams_at((chunk, bit)), store);
            }
        }
    }

    fn look_again(&mut self, seer: &mut Occupant, surroundings: Option<Surroundings<'_>>) {
        seer.is_restless = false;
        self.count(seer, Counts::subtract);
        if let Some((sight, range)) = seer.sight.as_mut().zip(self.ranges[usize::from(seer.archetype)].as_ref()) {
            match surroundings {
                Some(surroundings) => sight.look(seer.tile, range, &self.grid, surroundings),
                None => **sight = Sight::default(),
            }
        }
        self.count(seer, Counts::add);
    }

    fn update_lights(&mut self, tick: Tick) {
        let (lights, (flipped, chunks)) = (&mut self.lights, &mut self.flipped);
        self.log_ticks.into_iter().for_each(|ticks| lights.forget_up_to(tick.saturating_sub(ticks)));
        for (team, counts) in self.counts.iter_mut().enumerate() {
            counts.drain_touched(|chunk, lit| {
                if let tiles @ 1.. = lights.replace(team, chunk, lit) {
                    chunks.extend((flipped[chunk] == 0).then_some(chunk as u32));
                    flipped[chunk] |= tiles;
                    self.log_ticks.into_iter().for_each(|_| lights.log(team, chunk, tick));
                }
            });
        }
    }
}
