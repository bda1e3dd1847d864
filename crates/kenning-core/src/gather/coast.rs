//! Telling when a frame needs nothing but a scan, as most do.

use std::sync::Arc;

use super::shape::Shape;
use super::{Aim, View};
use crate::index::{Digest, Space};
use crate::rules::{Observer, Variant};
use crate::write::World;

impl View {
    /// The digest to scan, if every other step of a gather would find nothing to do.
    #[inline(always)]
    pub(super) fn coasts<'a>(
        &self,
        aim: &Aim<'_>,
        variant: &Variant,
        space: &'a Space,
        world: &World,
    ) -> Option<&'a Digest> {
        let is_plain = !aim.is_reset && self.geometry.is_whole() && variant.classes_are_exact;
        let has_bands = !self.bands.outer().is_empty() || aim.bands.iter().any(Option::is_some);
        let has_lists = !aim.pins.is_empty() || aim.kept.is_some() || !space.wide.is_empty() || !self.listed.is_empty();
        let coasts = is_plain
            && !has_bands
            && !has_lists
            && variant.aggregate.is_none()
            && self.keeps_its_shape(aim, variant, space)
            && (variant.sets.is_empty() || self.has_quiet_groups(aim, space, world));
        coasts.then(|| space.digests.since(self.synced))?
    }

    #[inline(always)]
    fn keeps_its_shape(&self, aim: &Aim<'_>, variant: &Variant, space: &Space) -> bool {
        match (&variant.observer, &self.geometry.shape) {
            (&Observer::Sphere { slack, .. }, _) => {
                aim.radius == self.radius
                    && aim.point.is_some_and(|it| self.trailing(it, slack, &space.metric).is_some())
            }
            (Observer::Region { near: None, .. }, Shape::Hull { hull, .. }) => {
                aim.hull.is_some_and(|aimed| Arc::ptr_eq(aimed, hull))
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn has_quiet_groups(&self, aim: &Aim<'_>, space: &Space, world: &World) -> bool {
        let homes = [&space.replicas, &world.unplaced.replicas];
        self.groups.is_settled()
            && self.regions_version == world.regions.version
            && !aim.keys.has_changed()
            && self.synced + 1 == world.tick
            && homes.iter().all(|home| home.log.page(world.tick).keyed.is_empty())
    }
}
