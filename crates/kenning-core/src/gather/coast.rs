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
        let has_lists = aim.has_lists() || !self.listed.is_empty();
        let coasts = is_plain
            && !has_bands
            && !has_lists
            && variant.aggregate.is_none()
            && self.keeps_its_shape(aim, variant)
            && (variant.sets.is_empty() || self.has_quiet_groups(aim, space, world));
        coasts.then(|| space.digests.since(self.synced))?
    }

    #[inline(always)]
    fn keeps_its_shape(&self, aim: &Aim<'_>, variant: &Variant) -> bool {
        match (&variant.observer, &self.geometry.shape, &aim.interest.shape) {
            (_, Shape::Sphere { .. }, _) => (aim.interest.centre, aim.radius) == (self.centre, self.radius),
            (Observer::Region { near: None, .. }, Shape::Hull { hull, .. }, Shape::Hull { hull: aimed, .. }) => {
                Arc::ptr_eq(aimed, hull)
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn has_quiet_groups(&self, aim: &Aim<'_>, space: &Space, world: &World) -> bool {
        let homes = [&space.replicas, &world.unplaced.replicas];
        self.groups.is_settled()
            && aim.interest.surveyed < world.tick
            && !aim.keys.has_changed()
            && self.synced + 1 == world.tick
            && homes.iter().all(|home| home.log.page(world.tick).keyed.is_empty())
    }
}
