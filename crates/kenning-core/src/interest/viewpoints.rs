//! Holding by a further viewpoint: one more Sphere, with no bands.
//!
//! An entity belongs to the first of the session's Spheres that it is in, and only that one's scan copies its records.

use smallvec::SmallVec;

use super::bands::Bands;
use super::geometry::Geometry;
use super::scan::{Ball, Scan, Task};
use super::select::Selector;
use super::{Shape, Steering, Viewpoint};
use crate::base::RealmKey;
use crate::base::geometry::Metric;
use crate::delta::{MoverHint, Source};
use crate::replica::Zone;

/// Where one viewpoint is. It keeps its place in the list while others come and go, so that its view is not filled again.
#[derive(Debug, Default)]
pub(super) struct Lookout {
    viewpoint: Option<Viewpoint>,
    hint: MoverHint,
    /// It trails by the slack, as the session's own does.
    pub centre: Option<[f64; 3]>,
    pub shape: Shape,
}

/// Gives each viewpoint the place that it had, or else the nearest free one: a placed one that moves looks new.
fn assign(lookouts: &mut Vec<Lookout>, viewpoints: &[Viewpoint], metric: &Metric) {
    if lookouts.iter().map(|it| it.viewpoint).eq(viewpoints.iter().copied().map(Some)) {
        return;
    }
    let mut fresh: SmallVec<[Viewpoint; 8]> = viewpoints.into();
    for lookout in lookouts.iter_mut() {
        lookout.viewpoint = fresh.iter().position(|&it| Some(it) == lookout.viewpoint).map(|index| fresh.remove(index));
    }
    while let Some((place, index)) = nearest_pair(lookouts, &fresh, metric) {
        lookouts[place].viewpoint = Some(fresh.remove(index));
    }
    let mut fresh = fresh.into_iter();
    lookouts.iter_mut().filter(|it| it.viewpoint.is_none()).for_each(|free| free.viewpoint = fresh.next());
    lookouts.extend(fresh.map(|viewpoint| Lookout { viewpoint: Some(viewpoint), ..Lookout::default() }));
}

/// The free lookout and the placed viewpoint that are nearest each other, by index.
fn nearest_pair(lookouts: &[Lookout], fresh: &[Viewpoint], metric: &Metric) -> Option<(usize, usize)> {
    let free = lookouts.iter().enumerate().filter(|(_, it)| it.viewpoint.is_none());
    let pairs = free.flat_map(|(place, lookout)| {
        fresh.iter().enumerate().filter_map(move |(index, viewpoint)| {
            let (Viewpoint::At(_, to), Some(from)) = (viewpoint, lookout.centre) else { return None };
            Some(((place, index), metric.distance_squared(from, *to)))
        })
    });
    pairs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(pair, _)| pair)
}

/// Moves the lookouts to a session's viewpoints in its realm, and says whether any moved. `reach` is in metres.
#[inline(never)]
pub(super) fn locate(
    lookouts: &mut Vec<Lookout>,
    steering: &Steering,
    (realm, metric): (RealmKey, &Metric),
    (reach, slack): (f64, f64),
    source: Source<'_>,
) -> bool {
    assign(lookouts, &steering.viewpoints, metric);
    let mut has_moved = false;
    for Lookout { viewpoint, hint, centre, shape } in lookouts.iter_mut() {
        let place = viewpoint.and_then(|viewpoint| match viewpoint {
            Viewpoint::At(realm, point) => Some((realm.0, point)),
            Viewpoint::Follow(entity) => source.lookups.follow(entity, hint),
        });
        let trail = |(_, point)| centre.filter(|&it| metric.is_within_slack(it, point, slack)).unwrap_or(point);
        let next = place.filter(|&(theirs, _)| theirs == realm).map(trail);
        has_moved |= std::mem::replace(centre, next) != next;
        *shape = next.map_or(Shape::Nothing, |centre| Shape::sphere(metric.fine(centre), reach * metric.scale));
    }
    while lookouts.pop_if(|last| last.viewpoint.is_none()).is_some() {}
    has_moved
}

impl Selector<'_> {
    /// Moves each on to this frame, and copies or notes what changed in and around it.
    #[inline]
    pub(super) fn advance_viewpoints(&mut self, zone: &Zone) {
        if !(self.view.viewpoints.is_empty() && self.spec.interest.lookouts.is_empty()) {
            self.move_viewpoints(zone);
            self.note_viewpoints_changes(zone, true);
        }
    }

    #[inline(never)]
    fn move_viewpoints(&mut self, zone: &Zone) {
        let lookouts = &self.spec.interest.lookouts;
        self.view.viewpoints.resize_with(self.view.viewpoints.len().max(lookouts.len()), Geometry::default);
        self.scratch.viewpoints_before.clone_from(&self.view.viewpoints);
        for index in 0..self.view.viewpoints.len() {
            let shape = lookouts.get(index).map_or(Shape::Nothing, |it| self.within_budget(&it.shape, zone.metric()));
            if shape != self.view.viewpoints[index].shape {
                self.view.viewpoints[index] = self.moved(&self.view.viewpoints[index], shape, zone.metric());
            }
        }
    }

    /// Whether one has moved, and counts as whole where it now is.
    #[inline]
    pub(super) fn has_viewpoint_on_new_ground(&self) -> bool {
        self.scratch.viewpoints_before.iter().zip(&self.view.viewpoints).any(|(old, new)| new.is_on_new_ground(old))
    }

    /// Leaves the cells that they gained to a fill.
    pub(super) fn take_back_viewpoints(&mut self, zone: &Zone) {
        for (old, new) in self.scratch.viewpoints_before.iter().zip(&mut self.view.viewpoints) {
            if new.is_on_new_ground(old) {
                new.delivered = old.carried_to(&new.shape, zone.metric());
            }
        }
        self.note_viewpoints_changes(zone, false);
    }

    #[inline(never)]
    fn note_viewpoints_changes(&mut self, zone: &Zone, sweeps: bool) {
        if self.spec.is_reset {
            return;
        }
        let (before, synced) = (std::mem::take(&mut self.scratch.viewpoints_before), self.view.synced);
        let are_whole = before.iter().chain(&self.view.viewpoints).all(Geometry::is_whole);
        let changes = self.copied.filter(|_| are_whole);
        self.has_copied_viewpoints = changes.is_some();

        let (no_bands, mut earlier) = (Bands::default(), SmallVec::<[[&Shape; 2]; 8]>::new());
        earlier.push([&self.before.shape, &self.view.geometry.shape]);
        for shapes in before.iter().zip(&self.view.viewpoints).map(|(old, new)| [&old.shape, &new.shape]) {
            let meets =
                |theirs: &&[&Shape; 2]| (0..2).any(|moment| theirs[moment].bounds().meets(shapes[moment].bounds()));
            let taken: SmallVec<[[Ball; 2]; 2]> =
                earlier.iter().filter(meets).map(|it| it.map(|it| it.as_ball().unwrap_or(([0; 3], -1.0)))).collect();
            let scan =
                |task| Scan::new(task, shapes, &no_bands, self.scan_mask(), self.variant, zone, self.world.rules);
            let (follow, note_all) = (scan(Task::Follow).outside(&taken), scan(Task::NoteAll));
            let findings = &mut self.scratch.findings(Some(self.out), zone, self.level);
            match changes {
                Some(changes) => follow.run(changes, findings),
                None => {
                    synced.after_until(self.world.tick).for_each(|it| note_all.run(zone.sorted().of_tick(it), findings))
                }
            }
            if sweeps && shapes[0] != shapes[1] {
                self.scratch.sweep(shapes, zone, self.variant.classes, self.level);
            }
            earlier.push(shapes);
        }
        drop(earlier);
        self.scratch.viewpoints_before = before;
    }

    pub(super) fn fill_viewpoints(&mut self, zone: &Zone, budget: &mut usize) {
        (0..self.view.viewpoints.len()).for_each(|index| self.fill_cells(Some(index), zone, budget));
    }

    /// Ends a frame.
    #[inline]
    pub(super) fn settle_viewpoints(&mut self) {
        self.scratch.viewpoints_before.clear();
        self.view.viewpoints.truncate(self.spec.interest.lookouts.len());
    }
}
