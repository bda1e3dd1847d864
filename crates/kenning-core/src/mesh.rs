//! What a server keeps besides when it is part of a mesh. A worker exports its changes, and a gateway has a mirror.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::handles::{Entity, RealmKey};
use crate::index::{GroupKey, Tiles};
use crate::metric::{Bounds, Cell, Metric};
use crate::schema::Realm;
use crate::write::{RealmState, World};

/// A region is `2^REGION_SHIFT` cells a side.
const REGION_SHIFT: u32 = 2;

/// A block of cells. Regions of different spaces never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Region {
    /// A realm, or any other frame with regions of its own.
    pub space: u64,
    /// Its coordinates, in regions.
    pub at: [i32; 3],
}

/// Something that a gateway can subscribe to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topic {
    /// The entities in a region.
    Region(Region),
    /// The wide entities that reach a region with a viewpoint in it.
    Focus(Region),
    /// All the entities of a space.
    Space(u64),
    /// The members of a group, by the set's index and the key.
    Group(u8, u64),
    /// One entity, by the serial of its reference.
    Entity(u64),
    /// The entities of a space that give groups their extents. Positionless ones are in space 0.
    Directory(u64),
    /// The counts behind a space's aggregates.
    Counts(u64),
}

/// What a tick wrote to one entity of a worker.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    /// Where it is in the worker's tables.
    pub slot: u32,
    /// The fields that were written, a bit each.
    pub fields: u64,
    /// Whether the game called its step a teleport.
    pub is_teleport: bool,
    /// The velocity that the game gave it.
    pub velocity: Option<[f64; 3]>,
}

/// What has happened on a worker since the mesh last asked.
#[derive(Default)]
pub(crate) struct Exports {
    pub written: Vec<Written>,
    pub despawned: Vec<(u32, Entity)>,
    /// Each realm's space, with its name and declaration if it opened and not closed.
    pub realms: Vec<(u64, Option<(String, Realm)>)>,
}

#[derive(Default)]
pub(crate) struct Mirror {
    /// The topics whose content has all arrived. Any other is never taken for empty.
    pub ready: HashSet<Topic>,
    /// The workers' counts, which stand in for the replication state's own.
    pub tiles: HashMap<RealmKey, Vec<Tiles>>,
    /// Each group that a session has come to hold, or ceased to.
    pub group_news: Vec<(GroupKey, bool)>,
}

pub(crate) fn region_of(cell: Cell) -> [i32; 3] {
    cell.map(|cell| cell >> REGION_SHIFT)
}

/// The lowest and highest points of a region, in metres. Where tests ignore z, it stands at every height.
pub(crate) fn region_extent(at: [i32; 3], metric: &Metric) -> [[f64; 3]; 2] {
    let side = metric.cell_side * f64::from(1 << REGION_SHIFT);
    [(0.0, f64::MIN), (1.0, f64::MAX)].map(|(end, far)| {
        let along = |axis: usize| metric.min[axis] + (f64::from(at[axis]) + end) * side;
        [along(0), along(1), if metric.volumetric { along(2) } else { far }]
    })
}

impl RealmState {
    /// The regions that are within `margin` cells of `bounds`, or else the nearest one.
    pub fn regions_around(&self, bounds: Bounds, margin: i32) -> impl Iterator<Item = Region> + use<> {
        let (space, metric) = (self.space, &self.metric);
        let corner = |point, margin: i32| {
            let cell = metric.cell_of(point);
            region_of([0, 1, 2].map(|axis| (cell[axis] + margin).clamp(0, metric.last_cell[axis])))
        };
        let regions = Bounds { low: corner(bounds.low, -margin), high: corner(bounds.high, margin) };
        regions.points().map(move |at| Region { space, at })
    }
}

/// In one process everything is always ready.
impl World {
    #[inline]
    pub fn is_in_mesh(&self) -> bool {
        self.exports.is_some() || self.mirror.is_some()
    }

    #[inline]
    pub fn is_ready(&self, topic: Topic) -> bool {
        self.mirror.as_ref().is_none_or(|mirror| mirror.ready.contains(&topic))
    }

    #[inline]
    pub fn is_group_ready(&self, group: GroupKey) -> bool {
        self.is_ready(Topic::Group(group.set, group.key))
    }

    #[inline]
    pub fn is_cell_ready(&self, realm: Option<RealmKey>, cell: Cell) -> bool {
        self.mirrored(realm)
            .is_none_or(|realm| self.is_ready(Topic::Region(Region { space: realm.space, at: region_of(cell) })))
    }

    /// Whether an entity is here, or is known to be nowhere.
    pub fn is_entity_ready(&self, entity: Entity) -> bool {
        self.entities.get(entity).is_some() || self.is_ready(Topic::Entity(entity.reference().serial()))
    }

    #[inline]
    pub fn mirrored(&self, realm: Option<RealmKey>) -> Option<&RealmState> {
        self.mirror.as_ref().and_then(|_| self.realms.get(realm?))
    }
}
