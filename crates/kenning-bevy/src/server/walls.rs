//! From components to the fog's walls.

use std::mem;

use bevy_app::App;
use bevy_ecs::prelude::*;
use foldhash::HashSet;
use kenning_core::{RealmError, RealmId};

use super::{Host, InRealm};

/// Nothing is lit behind the fog tiles that this rectangle overlaps, for as long as an entity has it. It is in the entity's
/// [`InRealm`], or else the first. The entity need not be replicated.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Opaque([[f64; 2]; 2]);

impl Opaque {
    /// Takes its corners on the realm's x and y, as `f32` or `f64`.
    pub fn new<T: Into<f64> + Copy>(min: impl Into<[T; 2]>, max: impl Into<[T; 2]>) -> Self {
        Self([min.into(), max.into()].map(|corner| corner.map(T::into)))
    }
}

/// Its corners are bits, which can be hashed, and are equal even for a NaN.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Wall(RealmId, [[u64; 2]; 2]);

impl Wall {
    fn set(self, host: &mut Host, is_opaque: bool) -> Result<(), RealmError> {
        let [min, max] = self.1.map(|corner| corner.map(f64::from_bits));
        host.set_walls(self.0, min, max, is_opaque)
    }
}

/// As the server has them, in the query's order.
#[derive(Resource, Default)]
pub struct Walls(Vec<Wall>);

pub fn build(app: &mut App) {
    app.init_resource::<Walls>();
}

pub fn forget_earlier_host(world: &mut World) {
    world.resource_mut::<Walls>().0.clear();
}

pub fn push(mut host: ResMut<Host>, entities: Query<(&Opaque, Option<&InRealm>)>, mut walls: ResMut<Walls>) {
    let wall =
        |(opaque, realm): (&Opaque, _)| Some(Wall(host.open_realm(realm)?, opaque.0.map(|it| it.map(f64::to_bits))));
    if entities.iter().filter_map(wall).eq(walls.0.iter().copied()) {
        return;
    }
    let before = HashSet::from_iter(mem::replace(&mut walls.0, entities.iter().filter_map(wall).collect()));
    let now: HashSet<Wall> = walls.0.iter().copied().collect();
    let mut breached = HashSet::default();
    for &gone in before.difference(&now) {
        breached.extend(gone.set(&mut host, false).map(|()| gone.0));
    }
    for &wall in &walls.0 {
        let is_new = !before.contains(&wall);
        // It may have shared a tile with one that has gone.
        if (is_new || breached.contains(&wall.0))
            && let Err(error) = wall.set(&mut host, true)
            && is_new
        {
            tracing::warn!(%error, "an `Opaque` could not be made a wall");
        }
    }
}
