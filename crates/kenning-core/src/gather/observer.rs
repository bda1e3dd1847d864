//! Moving a session's shape.

use std::sync::Arc;

use super::geometry::{Delivered, Geometry, Window};
use super::hull::Hull;
use super::shape::{Cover, Shape, UNCUT};
use super::{Gather, Moment};
use crate::index::Space;
use crate::rules::Observer;

/// How many times a second a near budget is counted again.
const NEAR_COUNTS_PER_SECOND: u32 = 5;
/// A near budget lets more cells in only if they leave it this full at most.
const NEAR_DEADBAND: f64 = 0.9;

impl Gather<'_> {
    /// Gives the view this frame's shape, and says whether it differs from the last.
    #[inline]
    pub(super) fn move_observer(&mut self, space: &Space) -> bool {
        let (interest, metric) = (self.aim.interest, &space.metric);
        let is_unmoved = (self.view.centre, self.view.radius) == (interest.centre, self.aim.radius);
        (self.view.centre, self.view.radius) = (interest.centre, self.aim.radius);
        let shape = match (self.variant.observer, &interest.shape) {
            (_, Shape::Sphere { .. }) if is_unmoved => return false,
            (Observer::Sphere { margin, .. }, &Shape::Sphere { anchor, .. }) => {
                Shape::sphere(anchor, (self.aim.radius + margin / 2.0) * metric.scale)
            }
            (Observer::Region { near: Some(near), .. }, Shape::Hull { hull, .. }) => {
                Shape::Hull { hull: hull.clone(), cut: self.near_cut(hull, near, space) }
            }
            (_, shape) => shape.clone(),
        };
        if shape == self.view.geometry.shape {
            return false;
        }
        let delivered = match shape {
            Shape::Nothing => Delivered::All,
            Shape::World => Delivered::Below(0),
            _ if self.aim.is_reset => Delivered::Cells(Window::empty(&shape, &space.metric).into()),
            // A whole view usually stays whole. If it gains more than the budget, that is taken back.
            _ if self.before.is_whole() && self.world.is_shape_ready(self.view.realm, &shape) => Delivered::All,
            _ => self.before.carried_to(&shape, &space.metric),
        };
        self.view.geometry = Geometry { shape, delivered, hastened: None };
        true
    }

    /// How far out from its middle a footprint's cells can be kept, as a squared distance in cells.
    #[inline(never)]
    fn near_cut(&mut self, hull: &Arc<Hull>, near: usize, space: &Space) -> i32 {
        let (old_hull, old_cut) = match &self.before.shape {
            Shape::Hull { hull, cut } => (Some(hull), *cut),
            _ => (None, UNCUT),
        };
        if old_hull.is_some_and(|old| Arc::ptr_eq(old, hull)) && self.world.tick < self.view.next_near_count {
            return old_cut;
        }
        self.view.next_near_count = self.world.tick + u64::from(self.world.rules.tick_hz / NEAR_COUNTS_PER_SECOND);
        let (whole, metric) = (Shape::Hull { hull: hull.clone(), cut: UNCUT }, &space.metric);
        let distance = |&cell: &_| hull.cells_from_middle_squared(metric.cell_bounds(cell).low);
        let mut cells = std::mem::take(&mut self.scratch.cells);
        cells.clear();
        cells.extend(whole.cells(metric));
        cells.sort_unstable_by_key(distance);

        let holding = self.holding(Moment::After);
        let is_decided_by_class = self.variant.classes_are_exact && !self.world.rules.has_masks;
        let is_shown = |id| space.replicas.now(id).is_some_and(|it| holding.observes(&it) && holding.sees(&it));
        let middle = cells.first().map_or(0, distance);
        let (mut count, mut fitting, mut roomy) = (0, UNCUT, UNCUT);
        for ring in cells.chunk_by(|a, b| distance(a) == distance(b)) {
            for &cell in ring {
                let members = space.grid.members(cell).iter().filter(|member| member.is_among(self.variant.classes));
                let is_inside = whole.cover(cell, metric) == Cover::Inside;
                let ids = members.map(|member| member.id());
                let inside = ids.filter(|&id| is_inside || hull.contains(space.replicas.get(id).at));
                count += inside.filter(|&id| is_decided_by_class || is_shown(id)).count();
            }
            let short_of_ring = middle.max(distance(&ring[0]) - 1);
            if count as f64 > NEAR_DEADBAND * near as f64 {
                roomy = roomy.min(short_of_ring);
            }
            if count > near {
                fitting = short_of_ring;
                break;
            }
        }
        self.scratch.cells = cells;
        old_cut.clamp(roomy, fitting)
    }
}
