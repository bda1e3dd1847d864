//! The creatures and the airships. The simulation keeps its own state, and pushes what changes to the server.

use std::collections::HashMap;
use std::f64::consts::TAU;

use anyhow::Result;
use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};
use indexmap::IndexMap;
use kenning::{Entity, RealmId, Route, Server};
use serde::{Deserialize, Serialize};

use super::atlas::{Atlas, Ground};
use super::schema::{Airship, Creature, Howl, Species, TICK_HZ, TICK_SECONDS};

const PERCENT_IN_SPACE: usize = 8;
const IN_A_ROOM: usize = 3;
const IN_A_HERD: usize = 200;
const AIRSHIPS: [&str; 5] = ["Albatross", "Fulmar", "Kestrel", "Petrel", "Skua"];
const SECONDS_A_LAP: f64 = 150.0;
/// In a mesh, a crowd goes east and west to the north of the middle town, so that the workers' border has to move.
const PERCENT_MIGRATING: usize = 30;
const PASTURE: Vec3 = vec3(0.0, 750.0, 0.0);
const PASTURE_RADIUS: f32 = 600.0;
const MIGRATION_REACH: f32 = 350.0;
const SECONDS_A_MIGRATION: f64 = 480.0;

/// Walks straight to somewhere near its home, and perhaps rests there.
#[derive(Serialize, Deserialize)]
pub struct Wanderer {
    entity: Entity,
    ground: Ground,
    species: Species,
    home: Vec3,
    is_migrant: bool,
    at: Vec3,
    /// How far it moves in a tick, which is zero while it rests.
    stride: Vec3,
    ticks_left: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Flight {
    entity: Entity,
    route: usize,
    ticks: u64,
}

/// What the simulation knows of a creature or an airship, which goes with it to another worker.
#[derive(Serialize, Deserialize)]
pub enum Wild {
    Wanderer(Wanderer),
    Flight(Flight),
}

pub struct Wildlife {
    by_realm: HashMap<RealmId, IndexMap<Entity, Wanderer>>,
    airships: Vec<Flight>,
}

impl Wildlife {
    pub fn spawn(server: &mut Server, atlas: &Atlas, creatures: usize, rng: &mut Rng) -> Result<Self> {
        let in_space = creatures * PERCENT_IN_SPACE / 100;
        let mut wildlife = Self { by_realm: HashMap::new(), airships: Vec::new() };
        for &room in &atlas.interiors {
            (0..IN_A_ROOM)
                .try_for_each(|_| wildlife.add(server, atlas, room, Species::Cat, Vec3::ZERO, rng).map(drop))?;
        }
        for _ in 0..in_space {
            wildlife.add(server, atlas, atlas.space, Species::Skyray, anywhere(atlas.space, rng), rng)?;
        }
        let (mut species, mut pasture) = (Species::Deer, Vec3::ZERO);
        let migrants = if atlas.share.is_whole() { 0 } else { creatures * PERCENT_MIGRATING / 100 };
        for _ in 0..migrants {
            let home = atlas.planet.scatter(PASTURE, PASTURE_RADIUS, rng);
            wildlife
                .add(server, atlas, atlas.planet, Species::Deer, home, rng)?
                .into_iter()
                .for_each(|it| it.is_migrant = true);
        }
        for index in 0..(creatures - in_space - IN_A_ROOM * atlas.interiors.len()).saturating_sub(migrants) {
            if index % IN_A_HERD == 0 {
                species = [Species::Deer, Species::Hare, Species::Boar, Species::Wolf][index / IN_A_HERD % 4];
                pasture = anywhere(atlas.planet, rng);
            }
            // Half keep to their herd, and the rest live alone.
            let home = if rng.bool() { atlas.planet.scatter(pasture, 110.0, rng) } else { anywhere(atlas.planet, rng) };
            wildlife.add(server, atlas, atlas.planet, species, home, rng)?;
        }
        for (index, name) in AIRSHIPS.into_iter().enumerate() {
            let at = route(index, 0);
            if let Some(entity) = atlas.spawn(server, atlas.planet, at, &Airship { at, name: name.into() })? {
                server.set_wide_radius(entity, 800.0)?;
                wildlife.airships.push(Flight { entity, route: index, ticks: 0 });
            }
        }
        Ok(wildlife)
    }

    fn add(
        &mut self,
        server: &mut Server,
        atlas: &Atlas,
        ground: Ground,
        species: Species,
        home: Vec3,
        rng: &mut Rng,
    ) -> Result<Option<&mut Wanderer>> {
        let (at, ticks_left) = (ground.scatter(home, range(species), rng), rng.u32(..TICK_HZ));
        let creature = Creature { at, species, resting: true, facing: (at - home).truncate().to_angle() };
        let wanderer =
            |entity| Wanderer { entity, ground, species, home, is_migrant: false, at, stride: Vec3::ZERO, ticks_left };
        Ok(atlas.spawn(server, ground, at.truncate(), &creature)?.map(|entity| self.settle(atlas, wanderer(entity))))
    }

    fn settle(&mut self, atlas: &Atlas, wanderer: Wanderer) -> &mut Wanderer {
        self.by_realm.entry(atlas.realm(wanderer.ground)).or_default().entry(wanderer.entity).or_insert(wanderer)
    }

    /// Stops simulating one that is going to another worker.
    pub fn release(&mut self, server: &Server, entity: Entity) -> Option<Wild> {
        if let Some(index) = self.airships.iter().position(|flight| flight.entity == entity) {
            return Some(Wild::Flight(self.airships.swap_remove(index)));
        }
        self.by_realm.get_mut(&server.position(entity)?.0)?.swap_remove(&entity).map(Wild::Wanderer)
    }

    pub fn adopt(&mut self, atlas: &Atlas, wild: Wild) {
        match wild {
            Wild::Wanderer(wanderer) => _ = self.settle(atlas, wanderer),
            Wild::Flight(flight) => self.airships.push(flight),
        }
    }

    pub fn step(&mut self, server: &mut Server, rng: &mut Rng) -> Result<()> {
        // Rooms that nobody is in fall asleep, and are not listed.
        for realm in server.realms_to_step().collect::<Vec<_>>() {
            let Some(wanderers) = self.by_realm.get_mut(&realm) else { continue };
            for wanderer in wanderers.values_mut() {
                if wanderer.ticks_left == 0 {
                    wanderer.decide(server, realm, rng)?;
                }
                wanderer.ticks_left -= 1;
                wanderer.at += wanderer.stride;
            }
            // A mover that is not written is standing still, and costs nothing.
            let walking = wanderers.values().filter(|wanderer| wanderer.stride != Vec3::ZERO);
            server.set_positions(walking.map(|wanderer| (wanderer.entity, wanderer.at)))?;
        }
        for flight in &mut self.airships {
            flight.ticks += 1;
            server.set_position(flight.entity, route(flight.route, flight.ticks))?;
        }
        Ok(())
    }
}

impl Wanderer {
    fn decide(&mut self, server: &mut Server, realm: RealmId, rng: &mut Rng) -> Result<()> {
        let resting = self.stride != Vec3::ZERO && rng.f32() < 0.4;
        if resting {
            (self.stride, self.ticks_left) = (Vec3::ZERO, rng.u32(TICK_HZ..5 * TICK_HZ));
        } else {
            let turns = server.last_tick() as f64 / f64::from(TICK_HZ) / SECONDS_A_MIGRATION;
            let east = if self.is_migrant { (turns * TAU).sin() as f32 * MIGRATION_REACH } else { 0.0 };
            let way = self.ground.scatter(self.home + Vec3::X * east, range(self.species), rng) - self.at;
            self.ticks_left = (way.length() / (speed(self.species) * TICK_SECONDS)) as u32 + 1;
            self.stride = way / self.ticks_left as f32;
            server.set(self.entity, Creature::FACING, way.truncate().to_angle())?;
        }
        if resting && matches!(self.species, Species::Wolf) && rng.f32() < 0.15 {
            server.emit(Route::near(realm, self.at), &Howl { at: self.at.into() })?;
        }
        Ok(server.set(self.entity, Creature::RESTING, resting)?)
    }
}

/// In metres a second.
fn speed(species: Species) -> f32 {
    match species {
        Species::Cat => 1.5,
        Species::Boar => 3.0,
        Species::Deer => 5.0,
        Species::Hare | Species::Wolf => 7.0,
        Species::Skyray => 12.0,
    }
}

/// How far from home it strays, in metres.
fn range(species: Species) -> f32 {
    match species {
        Species::Cat => 14.0,
        Species::Boar | Species::Deer | Species::Hare => 60.0,
        Species::Wolf | Species::Skyray => 110.0,
    }
}

fn anywhere(ground: Ground, rng: &mut Rng) -> Vec3 {
    ground.confine((vec3(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0) * ground.reach)
}

/// Where an airship is at a tick. The first circles the middle town, and each of the others a quarter of the planet.
fn route(airship: usize, tick: u64) -> Vec2 {
    let centres = [Vec2::ZERO, vec2(1.0, 1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0), vec2(1.0, -1.0)];
    let laps = tick as f64 / f64::from(TICK_HZ) / SECONDS_A_LAP + 0.53;
    centres[airship] * 1100.0 + Vec2::from_angle((laps.fract() * TAU) as f32) * 270.0
}
