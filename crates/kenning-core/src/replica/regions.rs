//! The extents of region sets' groups, by realm.

use foldhash::HashMap;
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree, RTreeObject};

use crate::base::geometry::Metric;
use crate::base::{RealmKey, Slot, Visibility};
use crate::delta::Extent;

/// The tree multiplies sides together, so it is given no coordinate beyond this.
const FARTHEST: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GroupExtent {
    pub slot: Slot,
    pub key: u64,
    pub visibility: Visibility,
    pub extent: Extent,
}

impl GroupExtent {
    /// Zero inside. An extent of two axes stands at every height.
    pub fn distance(&self, point: [f64; 3], metric: &Metric) -> f64 {
        let Extent { min, max, radius, axes } = self.extent;
        let nearest =
            |axis: usize| if axis < axes.into() { point[axis].clamp(min[axis], max[axis]) } else { point[axis] };
        (metric.distance_squared(point, [0, 1, 2].map(nearest)).sqrt() - radius).max(0.0)
    }
}

fn envelope(min: [f64; 3], max: [f64; 3], margin: f64) -> AABB<[f64; 2]> {
    let corner = |point: [f64; 3], margin: f64| [0, 1].map(|axis| (point[axis] + margin).clamp(-FARTHEST, FARTHEST));
    AABB::from_corners(corner(min, -margin), corner(max, margin))
}

impl RTreeObject for GroupExtent {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        envelope(self.extent.min, self.extent.max, self.extent.radius)
    }
}

/// Finding one region among many that overlap it can take a walk of the whole tree. So one that goes is only struck
/// off, and the tree is built afresh when those are the greater part.
#[derive(Default)]
struct Directory {
    /// Each with the version that added it.
    tree: RTree<GeomWithData<GroupExtent, u64>>,
    /// By slot, the version of each entry that counts.
    current: HashMap<Slot, u64>,
    version: u64,
}

impl Directory {
    fn is_current(&self, entry: &GeomWithData<GroupExtent, u64>) -> bool {
        self.current.get(&entry.geom().slot) == Some(&entry.data)
    }
}

#[derive(Default)]
pub(crate) struct Regions {
    /// By set, and by realm or none for positionless entities.
    directories: HashMap<(Option<RealmKey>, u8), Directory>,
    /// Rises with every change.
    pub version: u64,
}

impl Regions {
    pub fn set_entry(&mut self, of: (Option<RealmKey>, u8), region: GroupExtent, is_listed: bool) {
        let directory = self.directories.entry(of).or_default();
        self.version += 1;
        directory.version = self.version;
        if is_listed {
            directory.current.insert(region.slot, self.version);
            directory.tree.insert(GeomWithData::new(region, self.version));
        } else {
            directory.current.remove(&region.slot);
            if directory.tree.size() > 2 * directory.current.len() {
                let current = directory.tree.iter().filter(|entry| directory.is_current(entry));
                directory.tree = RTree::bulk_load(current.copied().collect());
            }
        }
    }

    pub fn forget_realm(&mut self, realm: RealmKey, sets: usize) {
        for set in 0..sets {
            self.directories.remove(&(Some(realm), set as u8));
        }
    }

    /// The regions that a session in `realm` can meet.
    pub fn seen_from(&self, realm: RealmKey, is_first: bool, set: u8) -> RegionsInReach<'_> {
        let directory = |realm| self.directories.get(&(realm, set));
        RegionsInReach([directory(Some(realm)), is_first.then(|| directory(None)).flatten()])
    }
}

pub(crate) struct RegionsInReach<'a>([Option<&'a Directory>; 2]);

impl RegionsInReach<'_> {
    pub fn has_changed_since(&self, version: u64) -> bool {
        self.0.iter().flatten().any(|directory| directory.version > version)
    }

    /// At least every region within `reach` of `point`.
    pub fn near(&self, point: [f64; 3], reach: f64) -> impl Iterator<Item = &GroupExtent> {
        let window = envelope(point, point, reach);
        self.0.iter().flatten().flat_map(move |directory| {
            let entries = directory.tree.locate_in_envelope_intersecting(window);
            entries.filter(|entry| directory.is_current(entry)).map(GeomWithData::geom)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_that_has_gone_or_moved_is_not_found_where_it_was() {
        let (mut regions, realm) = (Regions::default(), RealmKey::default());
        let region = |key: u64, x| GroupExtent {
            slot: Slot(key as u32),
            key,
            visibility: Visibility::ALL,
            extent: Extent { min: [x; 3], max: [x; 3], radius: 1.0, axes: 2 },
        };
        (0..10).for_each(|key| regions.set_entry((Some(realm), 0), region(key, 0.0), true));
        (2..10).for_each(|key| regions.set_entry((Some(realm), 0), region(key, 0.0), false));
        regions.set_entry((Some(realm), 0), region(1, 50.0), true);
        let keys_near = |x| regions.seen_from(realm, true, 0).near([x; 3], 5.0).map(|it| it.key).collect::<Vec<_>>();
        assert_eq!([0.0, 50.0].map(keys_near), [[0], [1]]);
    }
}
