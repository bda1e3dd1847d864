//! Holding by geometry: moving a session's shape, and finding what changed in and around it.

use std::sync::Arc;

use super::geometry::{Delivered, Geometry, Window};
use super::hull::Hull;
use super::scan::{Scan, Task};
use super::select::{FrameSpec, Selector};
use super::shape::{Cover, Shape, UNCUT};
use super::{Moment, View};
use crate::base::NetId;
use crate::base::geometry::Metric;
use crate::replica::{SortedChanges, Zone};
use crate::schema::rules::{Observer, Variant};

/// How many times a second a near budget is counted again.
const NEAR_COUNTS_PER_SECOND: u32 = 5;
/// A near budget lets more cells in only if they leave it this full at most.
const NEAR_DEADBAND: f64 = 0.9;

impl View {
    /// Whether an entry's place, class and visibility are all that decide if the geometry holds it, unless it is hidden.
    #[inline]
    pub(super) fn can_copy(&self, variant: &Variant) -> bool {
        self.geometry.is_whole() && variant.classes_are_exact && !self.clearance.is_revealing()
    }

    /// Whether a frame leaves its shape as it is, whole and with no bands.
    #[inline]
    pub(super) fn keeps_its_geometry(&self, spec: &FrameSpec<'_>, variant: &Variant) -> bool {
        let is_plain = !spec.is_reset && self.can_copy(variant);
        let has_bands = !self.bands.outer().is_empty() || spec.bands.is_some();
        is_plain
            && !has_bands
            && match (&variant.observer, &self.geometry.shape, &spec.interest.shape) {
                (_, Shape::Sphere { .. }, _) => (spec.interest.centre, spec.radius) == (self.centre, self.radius),
                (Observer::Footprint { near: None, .. }, Shape::Hull { hull, .. }, Shape::Hull { hull: next, .. }) => {
                    Arc::ptr_eq(next, hull)
                }
                _ => false,
            }
    }
}

impl<'a> Selector<'a> {
    #[inline]
    pub(super) fn advance_geometry(&mut self, zone: &'a Zone) {
        self.has_moved = self.move_observer(zone);
        self.note_changes(zone, self.has_moved);
        self.hasten_controlled();
    }

    /// Leaves the cells that a move gained to a fill.
    pub(super) fn take_back_new_ground(&mut self, zone: &'a Zone) {
        if self.has_moved && self.view.geometry.is_whole() {
            self.view.geometry.delivered = self.before.carried_to(&self.view.geometry.shape, zone.metric());
        }
        self.note_changes(zone, false);
        self.hasten_controlled();
    }

    /// Lets the controlled entity go ahead of a fill, so that it is never missing for want of its cell.
    #[inline]
    fn hasten_controlled(&mut self) {
        if !(self.before.is_whole() && self.view.geometry.is_whole()) {
            self.view.geometry.hastened = self.view.controlled_id.map(|id| self.home(id).root_now(id));
            self.scratch.noted.extend(self.before.hastened.into_iter().chain(self.view.geometry.hastened));
        }
    }

    /// Copies or notes whatever changed in or around the shape.
    #[inline]
    fn note_changes(&mut self, zone: &'a Zone, has_moved: bool) {
        if self.spec.is_reset {
            return;
        }
        let synced = self.view.synced;
        let changes = zone
            .sorted()
            .find(self.spec.reading(synced, self.world.tick))
            .filter(|_| self.before.is_whole() && self.can_copy());
        self.copied = changes;
        match changes {
            Some(changes) => self.scan(Task::Follow, zone, [changes]),
            None => self.scan(
                Task::NoteAll,
                zone,
                synced.after_until(self.world.tick).map(|tick| zone.sorted().of_tick(tick)),
            ),
        }
        if has_moved {
            self.scratch.sweep([&self.before.shape, &self.view.geometry.shape], zone, self.variant.classes, self.level);
        }
        if !self.view.bands.outer().is_empty() {
            self.scratch.noted.extend(self.view.controlled_id);
            if zone.replicas().has_families() || !self.spec.steering.also_controlled.is_empty() {
                self.note_own_families(zone);
            }
        }
    }

    /// No band delays the family of any entity that the session controls.
    #[inline(never)]
    fn note_own_families(&mut self, zone: &Zone) {
        let ids = self.spec.steering.all_controlled().filter_map(|it| self.world.id_in(it, self.view.realm));
        self.own_roots = ids.map(|id| zone.replicas().root_now(id)).collect();
        self.scratch.noted.extend(&self.own_roots);
    }

    #[inline]
    pub(super) fn can_copy(&self) -> bool {
        self.view.can_copy(self.variant)
    }

    /// It admits all that the view's mask does, before the frame or after it.
    #[inline]
    pub(super) fn scan_mask(&self) -> u32 {
        self.view.clearance.mask | self.scratch.clearance_before.as_ref().map_or(0, |before| before.mask)
    }

    #[inline]
    pub(super) fn scan<'d>(&mut self, task: Task, zone: &Zone, pages: impl IntoIterator<Item = &'d SortedChanges>) {
        let (shapes, bands) = ([&self.before.shape, &self.view.geometry.shape], &self.view.bands);
        let mask = if task == Task::NoteAll { self.scan_mask() } else { self.view.clearance.mask };
        let scan = Scan::new(task, shapes, bands, mask, self.variant, zone, self.world.rules);
        let mut findings = self.scratch.findings(Some(self.out), zone, self.level);
        pages.into_iter().for_each(|changes| scan.run(changes, &mut findings));
    }

    /// Sends the rings that are due, and lays the bands out afresh if that was all of them.
    #[inline]
    pub(super) fn turn_bands(&mut self, zone: &Zone) {
        let (bands, layout) = (&self.view.bands, self.spec.bands);
        if bands.outer().is_empty() && layout.is_none() {
            return;
        }
        let (tick, anchor, rings) = (self.world.tick, self.view.geometry.shape.anchor(), bands.outer().len());
        let due = if bands.is_outdated(layout, anchor) { rings } else { bands.due(tick) };
        for ring in 1..=due {
            self.put_ring(zone, ring, self.view.bands.since(ring, tick));
            self.view.bands.mark_sent(ring, tick);
        }
        if due == rings {
            let is_sphere = matches!(self.variant.observer, Observer::Sphere { .. });
            self.view.bands.lay_out(layout, anchor, is_sphere.then_some(self.spec.radius * zone.metric().scale), tick);
        }
    }

    /// Gives the view this frame's shape, and says whether it differs from the last.
    #[inline]
    fn move_observer(&mut self, zone: &Zone) -> bool {
        let (interest, metric) = (self.spec.interest, zone.metric());
        let is_unmoved = (self.view.centre, self.view.radius) == (interest.centre, self.spec.radius);
        (self.view.centre, self.view.radius) = (interest.centre, self.spec.radius);
        let shape = match (self.variant.observer, &interest.shape) {
            (_, Shape::Sphere { .. }) if is_unmoved => return false,

            (Observer::Footprint { near: Some(near), .. }, Shape::Hull { hull, .. }) => {
                Shape::Hull { hull: hull.clone(), cut: self.near_cut(hull, near, zone) }
            }
            (_, shape) => self.within_budget(shape, metric),
        };
        if shape == self.view.geometry.shape {
            return false;
        }
        self.view.geometry = self.moved(&self.before, shape, metric);
        true
    }

    /// A Sphere with the radius that a byte budget has left it.
    #[inline]
    pub(super) fn within_budget(&self, shape: &Shape, metric: &Metric) -> Shape {
        match (self.variant.observer, shape) {
            (Observer::Sphere { margin, .. }, &Shape::Sphere { anchor, .. }) => {
                Shape::sphere(anchor, (self.spec.radius + margin / 2.0) * metric.scale)
            }
            _ => shape.clone(),
        }
    }

    /// What a geometry becomes with another shape.
    #[inline]
    pub(super) fn moved(&self, old: &Geometry, shape: Shape, metric: &Metric) -> Geometry {
        let delivered = match shape {
            Shape::Nothing => Delivered::All,
            Shape::World => Delivered::Below(NetId(0)),
            _ if self.spec.is_reset => Delivered::Cells(Window::empty(&shape, metric).into()),
            // A whole view usually stays whole. If it gains more than the budget, that is taken back.
            _ if old.is_whole() && shape.is_ready(self.view.realm, self.world) => Delivered::All,
            _ => old.carried_to(&shape, metric),
        };
        Geometry { shape, delivered, hastened: None }
    }

    /// How far out from its middle a footprint's cells can be kept, as a squared distance in cells.
    #[inline(never)]
    fn near_cut(&mut self, hull: &Arc<Hull>, near: usize, zone: &Zone) -> i32 {
        let (old_hull, old_cut) = match &self.before.shape {
            Shape::Hull { hull, cut } => (Some(hull), *cut),
            _ => (None, UNCUT),
        };
        if old_hull.is_some_and(|old| Arc::ptr_eq(old, hull)) && self.world.tick < self.view.next_near_count {
            return old_cut;
        }
        self.view.next_near_count = self.world.tick + u64::from(self.world.rules.tick_hz / NEAR_COUNTS_PER_SECOND);
        let (whole, metric) = (Shape::Hull { hull: hull.clone(), cut: UNCUT }, zone.metric());
        let distance = |&cell: &_| hull.cells_from_middle_squared(metric.cell_bounds(cell).low);
        let mut cells = std::mem::take(&mut self.scratch.cells);
        cells.clear();
        cells.extend(whole.cells(metric));
        cells.sort_unstable_by_key(distance);

        let holding = self.holding(Moment::After);
        let is_decided_by_class =
            self.variant.classes_are_exact && !self.world.rules.has_masked && holding.clearance.hidden_ids().is_empty();
        let is_shown = |id| zone.replicas().now(id).is_some_and(|it| holding.observes(&it) && holding.sees(&it));
        let middle = cells.first().map_or(0, distance);
        let (mut count, mut fitting, mut roomy) = (0, UNCUT, UNCUT);
        for ring in cells.chunk_by(|a, b| distance(a) == distance(b)) {
            for &cell in ring {
                let members = zone.grid().members(cell).iter().filter(|member| member.is_among(self.variant.classes));
                let is_inside = whole.cover(cell, metric) == Cover::Inside;
                let ids = members.map(|member| member.id());
                let inside = ids.filter(|&id| is_inside || hull.contains(zone.replicas().get(id).at));
                for id in inside.filter(|&id| is_decided_by_class || is_shown(id)) {
                    count += 1;
                    holding.visit_brought(id, |_| count += 1);
                }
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
        drop(holding);
        self.scratch.cells = cells;
        old_cut.clamp(roomy, fitting)
    }
}
