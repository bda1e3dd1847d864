//! The realms, and all that stands still in them.

use std::collections::HashMap;

use anyhow::Result;
use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};
use kenning::{Aabb, Archetype, Ball, Entity, Realm, RealmId, Server, Unobserved};
use serde::{Deserialize, Serialize};

use super::schema::{Building, Door, Furniture, Monument, PLANET, Stone, Town};
use super::share::Share;

const TOWN_HEADS: [&str; 7] = ["Alder", "Birch", "Crow", "Elm", "Fern", "Holly", "Wil"];
const TOWN_TAILS: [&str; 7] = ["by", "combe", "den", "ford", "holt", "mere", "wick"];
const TOWN_SPACING: f32 = 560.0;
const TOWN_RADIUS: f32 = 84.0;
const PLOT: f32 = 12.0;
/// The buildings that can be entered, by their plots. Each has its door on the avenue that runs north.
const HOUSES: [(&str, [i8; 2]); 4] =
    [("The Inn", [1, -5]), ("The Smithy", [-1, -3]), ("The Library", [1, 3]), ("The Bakery", [-1, 5])];
const MONUMENT_RADIUS: f32 = 42.0;
const STONES: u16 = 377;

/// A realm, with what the simulation needs to know of it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ground {
    /// Its place among the atlas's realms. Unlike a handle, it means the same to every worker of a mesh.
    pub index: usize,
    /// It reaches this far from the origin on each axis.
    pub reach: Vec3,
    /// How fast players walk here, in metres a second.
    pub pace: f32,
}

impl Ground {
    /// The nearest point that is a little way inside.
    pub fn confine(&self, point: Vec3) -> Vec3 {
        let limit = (self.reach - 0.25).max(Vec3::ZERO);
        point.clamp(-limit, limit)
    }

    /// A random point within `radius` of `centre`, likelier near it.
    pub fn scatter(&self, centre: Vec3, radius: f32, rng: &mut Rng) -> Vec3 {
        let mut offset = || (rng.f32() - rng.f32()) * radius;
        self.confine(centre + vec3(offset(), offset(), offset()))
    }
}

/// A point of a realm.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    pub ground: Ground,
    pub at: Vec3,
}

/// Where a door stands, and where it leads.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Passage {
    pub at: Vec2,
    /// With none, it leads back to where its user came from.
    pub to: Option<Place>,
}

pub struct Atlas {
    pub share: Share,
    realms: Vec<RealmId>,
    pub planet: Ground,
    pub space: Ground,
    /// Where players wait while their clients are away.
    pub limbo: RealmId,
    pub interiors: Vec<Ground>,
    pub towns: Vec<Vec2>,
    /// By where their doors stand, which is the same on every worker of a mesh.
    passages: HashMap<(RealmId, [i32; 2]), Passage>,
}

impl Atlas {
    /// On the avenue, just south of the town in the middle of the planet.
    pub const ARRIVAL: Vec3 = vec3(0.0, -TOWN_RADIUS - 20.0, 0.0);

    /// Opens every realm, and spawns what stands in `share`.
    pub fn build(server: &mut Server, share: Share, rng: &mut Rng) -> Result<Self> {
        let space = Realm::volume([-512.0, -512.0, -256.0], [512.0, 512.0, 256.0]).cell(128.0).kind("space");
        let mut atlas = Self {
            share,
            realms: vec![server.realm(PLANET)?, server.add_realm("space", space)?],
            planet: Ground { index: 0, reach: vec3(2048.0, 2048.0, 0.0), pace: 24.0 },
            space: Ground { index: 1, reach: vec3(512.0, 512.0, 256.0), pace: 36.0 },
            limbo: server.add_realm("limbo", Realm::flat([-16.0; 2], [16.0; 2]).cell(16.0).kind("limbo"))?,
            interiors: Vec::new(),
            towns: Vec::new(),
            passages: HashMap::new(),
        };
        for (row, head) in TOWN_HEADS.into_iter().enumerate() {
            for (column, tail) in TOWN_TAILS.into_iter().enumerate() {
                let site = (vec2(column as f32, row as f32) - 3.0) * TOWN_SPACING;
                let jitter = if site == Vec2::ZERO { 0.0 } else { 180.0 };
                let centre = site + (vec2(rng.f32(), rng.f32()) - 0.5) * jitter;
                let name = format!("{head}{tail}");
                atlas.add_town(server, rng, &name, centre)?;
                if (row + column) % 3 == 0 {
                    atlas.add_monument(server, &name, centre + vec2(135.0, -135.0))?;
                }
            }
        }
        atlas.add_door(server, atlas.space, "The way down", 0, Passage { at: Vec2::ZERO, to: None })?;
        Ok(atlas)
    }

    pub fn realm(&self, ground: Ground) -> RealmId {
        self.realms[ground.index]
    }

    pub fn passage(&self, server: &Server, door: Entity) -> Option<Passage> {
        let (realm, [x, y, _]) = server.position(door)?;
        self.passages.get(&(realm, [x as i32, y as i32])).copied()
    }

    /// Spawns an entity, unless its place is in another worker's share.
    pub fn spawn(
        &self,
        server: &mut Server,
        ground: Ground,
        at: Vec2,
        value: &impl Archetype,
    ) -> Result<Option<Entity>> {
        let is_ours = self.share.has(ground.index == self.planet.index, at.into());
        Ok(is_ours.then(|| server.spawn(self.realm(ground), value)).transpose()?)
    }

    fn add_town(&mut self, server: &mut Server, rng: &mut Rng, name: &str, centre: Vec2) -> Result<()> {
        self.towns.push(centre);
        let (town, planet) = (self.towns.len() as u32, self.planet);
        let extent = Ball::new(centre, TOWN_RADIUS.into());
        if let Some(entity) =
            self.spawn(server, planet, centre, &Town { at: centre, name: name.into(), town, extent })?
        {
            server.set_wide_radius(entity, 900.0)?;
        }
        let orbit = Place { ground: self.space, at: vec3(0.0, -20.0, 0.0) };
        self.add_door(server, planet, "The Star Gate", town, Passage { at: centre, to: Some(orbit) })?;

        for plot in (-6..=6).flat_map(|y| (-6..=6).map(move |x: i8| [x, y])) {
            let offset = Vec2::from(plot.map(f32::from)) * PLOT;
            let house = HOUSES.iter().find(|house| house.1 == plot);
            let is_built_on = offset.x * offset.y != 0.0 && (20.0..TOWN_RADIUS - 8.0).contains(&offset.length());
            if house.is_none() && !(is_built_on && rng.f32() < 0.9) {
                continue;
            }
            let at = centre + offset;
            let half = if house.is_some() { Vec2::splat(5.0) } else { vec2(rng.f32(), rng.f32()) * 2.0 + 2.8 };
            self.spawn(server, planet, at, &Building { at, town, plot: Aabb::new(at - half, at + half) })?;
            if let Some((house, _)) = house {
                let doorstep = at - Vec2::X * half * offset.signum();
                let inside = self.add_interior(server, rng, &format!("{house} of {name}"))?;
                self.add_door(server, planet, house, town, Passage { at: doorstep, to: Some(inside) })?;
            }
        }
        Ok(())
    }

    /// Opens a furnished room, and gives the place where visitors arrive. While nobody is there it costs nothing.
    fn add_interior(&mut self, server: &mut Server, rng: &mut Rng, name: &str) -> Result<Place> {
        let room = Realm::flat([-16.0, -10.0], [16.0, 10.0]).cell(16.0).position_bits(12).kind("interior");
        let ground = Ground { index: self.realms.len(), reach: vec3(16.0, 10.0, 0.0), pace: 6.0 };
        self.realms.push(server.add_realm(name, room.parent(PLANET).unobserved(Unobserved::SleepAfter(20)))?);
        for at in [-12.0, -6.0, 6.0, 12.0].into_iter().flat_map(|x| [-5.0, 0.5, 6.0].map(|y| vec2(x, y))) {
            let half = vec2(rng.f32() + 0.8, rng.f32() * 0.5 + 0.6);
            self.spawn(server, ground, at, &Furniture { at, shape: Aabb::new(at - half, at + half) })?;
        }
        self.add_door(server, ground, "The way out", 0, Passage { at: vec2(0.0, -9.5), to: None })?;
        self.interiors.push(ground);
        Ok(Place { ground, at: vec3(0.0, -6.0, 0.0) })
    }

    fn add_door(&mut self, server: &mut Server, ground: Ground, name: &str, town: u32, passage: Passage) -> Result<()> {
        self.spawn(server, ground, passage.at, &Door { at: passage.at, name: name.into(), town })?;
        self.passages.insert((self.realm(ground), passage.at.to_array().map(|it| it as i32)), passage);
        Ok(())
    }

    /// Stones laid out as the seeds of a sunflower are, beside the latest town.
    fn add_monument(&self, server: &mut Server, town: &str, centre: Vec2) -> Result<()> {
        let (monument, extent) = (self.towns.len() as u32, Ball::new(centre, MONUMENT_RADIUS.into()));
        let whole = Monument { at: centre, name: format!("{town} Stones"), monument, extent };
        if self.spawn(server, self.planet, centre, &whole)?.is_none() {
            return Ok(());
        }
        let golden_angle = std::f32::consts::PI * (3.0 - 5f32.sqrt());
        for index in (1..=STONES).map(f32::from) {
            let outwards = (index / f32::from(STONES)).sqrt();
            let at = centre + Vec2::from_angle(index * golden_angle) * outwards * (MONUMENT_RADIUS - 4.0);
            server.spawn(None, &Stone { monument, shape: Ball::new(at, f64::from(0.6 + outwards * 0.6)) })?;
        }
        Ok(())
    }
}
