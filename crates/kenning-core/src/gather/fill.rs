//! Delivering what a view still lacks, within the enter budget.

use super::geometry::Delivered;
use super::shape::distance_squared;
use super::{Gather, Moment};
use crate::index::{Presence, Space};
use crate::memory::prefetch;

/// How many ids a frame walks to fill a World, so that archetypes that it does not observe cannot block the tick.
const WORLD_IDS_PER_FRAME: u32 = 1 << 16;

impl Gather<'_> {
    /// Notes `candidates` that are not yet held, charging for those that will enter. Gives the id of the first that
    /// the budget does not reach.
    pub(super) fn take_within<'p>(
        &self,
        budget: &mut usize,
        candidates: impl Iterator<Item = Presence<'p>>,
        noted: &mut Vec<u32>,
    ) -> Option<u32> {
        let (before, after) = (self.holding(Moment::Before), self.holding(Moment::After));
        for candidate in candidates.filter(|candidate| !after.holds(candidate)) {
            if !self.as_it_was(candidate.id).is_some_and(|was| before.holds(&was)) {
                let Some(left) = budget.checked_sub(1) else { return Some(candidate.id) };
                *budget = left;
            }
            noted.push(candidate.id);
        }
        None
    }

    fn take_observed(&mut self, space: &Space, budget: &mut usize, ids: impl Iterator<Item = u32>) -> Option<u32> {
        let mut noted = std::mem::take(&mut self.scratch.noted);
        let holding = self.holding(Moment::After);
        let candidates = ids.filter_map(|id| space.replicas.now(id));
        let stop =
            self.take_within(budget, candidates.filter(|it| holding.observes(it) && holding.sees(it)), &mut noted);
        self.scratch.noted = noted;
        stop
    }

    #[inline(never)]
    pub(super) fn fill_geometry(&mut self, space: &Space, budget: &mut usize) {
        match self.view.geometry.delivered {
            Delivered::All => {}
            Delivered::Below(_) if !self.world.is_shape_ready(self.view.realm, &self.view.geometry.shape) => {}
            Delivered::Below(first) => {
                let end = space.replicas.end_id().min(first + WORLD_IDS_PER_FRAME);
                let next = self.take_observed(space, budget, first..end).unwrap_or(end);
                self.view.geometry.delivered =
                    if next == space.replicas.end_id() { Delivered::All } else { Delivered::Below(next) };
            }
            Delivered::Cells(_) => self.fill_cells(space, budget),
        }
    }

    /// The cell in which the last frame stopped, and then the rest from the centre outwards.
    fn fill_cells(&mut self, space: &Space, budget: &mut usize) {
        let Delivered::Cells(window) = &self.view.geometry.delivered else { return };
        let (mut window, shape, metric) = (window.clone(), self.view.geometry.shape.clone(), &space.metric);
        let mut cells: Vec<_> = shape.cells(metric).filter(|&cell| !window.is_whole(cell)).collect();
        cells.sort_by_cached_key(|&cell| {
            let nearest = metric.cell_bounds(cell).nearest(shape.anchor());
            (
                window.partial.is_none_or(|(partial, _)| partial != cell),
                distance_squared(nearest, shape.anchor()).to_bits(),
            )
        });
        let (mut ids, mut is_whole) = (Vec::new(), true);
        for cell in cells {
            if window.partial.is_none() && !self.world.is_cell_ready(self.view.realm, cell) {
                is_whole = false;
                continue;
            }
            let first = window.partial.take().map_or(0, |(_, first)| first);
            let members = space.grid.members(cell).iter().filter(|member| member.is_among(self.variant.classes));
            ids.clear();
            ids.extend(members.map(|member| member.id()).filter(|&id| id >= first));
            ids.iter().for_each(|&id| prefetch(space.replicas.get(id)));
            ids.retain(|&id| shape.contains(space.replicas.get(id).at));
            ids.sort_unstable();
            if let Some(stop) = self.take_observed(space, budget, ids.iter().copied()) {
                window.partial = Some((cell, stop));
                self.view.geometry.delivered = Delivered::Cells(window);
                return;
            }
            window.deliver(cell);
        }
        self.view.geometry.delivered = if is_whole { Delivered::All } else { Delivered::Cells(window) };
    }
}
