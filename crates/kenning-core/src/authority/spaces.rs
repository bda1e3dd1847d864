//! Realms by their space, which is the number that every node of a mesh knows one by.

use crate::base::RealmId;
use crate::base::geometry::{Bounds, Fine};
use crate::delta::{Region, region_extent, regions_around};
use crate::motion::WORKERS_SLACK;
use crate::store::Realms;

/// A node's open realms.
#[derive(Clone, Copy)]
pub struct Spaces<'a>(&'a Realms);

impl<'a> Spaces<'a> {
    #[inline]
    pub(super) fn of(realms: &'a Realms) -> Self {
        Self(realms)
    }

    /// The open realm that is a space.
    pub fn realm(self, space: u64) -> Option<RealmId> {
        self.0.in_space(space).map(RealmId)
    }

    /// The space that an open realm is.
    pub fn space(self, realm: RealmId) -> Option<u64> {
        Some(self.0.get(realm.0)?.space)
    }

    /// A realm's name, and its lowest and highest points.
    pub fn bounds(self, space: u64) -> Option<(&'a str, [[f64; 3]; 2])> {
        let realm = &self.0[self.realm(space)?.0];
        Some((&realm.name, [realm.metric.min, realm.metric.max]))
    }

    /// How far a worker's mover can be from where it was last filed, in metres.
    pub fn slack(self, space: u64) -> f64 {
        self.realm(space).map_or(0.0, |realm| WORKERS_SLACK * self.0[realm.0].metric.cell_side)
    }

    /// Whether a space is open, and has fog.
    pub fn has_fog(self, space: u64) -> bool {
        self.realm(space).is_some_and(|realm| self.0[realm.0].fog.is_some())
    }

    /// The lowest and highest points of a region, in metres.
    pub fn extent(self, region: Region) -> Option<[[f64; 3]; 2]> {
        Some(region_extent(region.at, &self.0[self.realm(region.space)?.0].metric))
    }

    /// The region of a point in fine units, or the nearest one.
    pub fn region_near(self, space: u64, at: Fine) -> Option<Region> {
        Some(Region { space, at: regions_around(&self.0[self.realm(space)?.0].metric, Bounds::around(at, 0), 0).low })
    }
}
