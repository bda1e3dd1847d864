//! Delivering what a view still lacks, within the enter budget.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::Moment;
use super::geometry::{Delivered, Geometry};
use super::reasons::Holding;
use super::select::Selector;
use super::shape::distance_squared;
use crate::base::NetId;
use crate::replica::{Presence, Zone};

/// How many ids a frame walks to fill a World, so that archetypes that it does not observe cannot block the tick.
pub(super) const WORLD_IDS_PER_FRAME: u32 = 1 << 16;

impl Selector<'_> {
    /// Notes `candidates` that are not yet held, charging for those that will enter. Gives the id of the first that
    /// the budget does not reach.
    pub(super) fn take_within<'p>(
        &self,
        budget: &mut usize,
        candidates: impl Iterator<Item = Presence<'p>>,
        noted: &mut Vec<NetId>,
    ) -> Option<NetId> {
        let (before, after) = (self.holding(Moment::Before), self.holding(Moment::After));
        let (mut charged, whole) = (BTreeSet::new(), OnceCell::new());
        for candidate in candidates.filter(|candidate| !after.holds(candidate)) {
            let cost = match self.home(candidate.id).may_be_related(candidate.id, self.world.tick) {
                true => {
                    let clearance = whole.get_or_init(|| self.view.clearance.whole());
                    let revealed = Holding { clearance, ..self.holding(Moment::After) };
                    self.cost_of_family(candidate, [&before, &after, &revealed], &mut charged)
                }
                false => usize::from(!self.as_it_was(candidate.id).is_some_and(|was| before.holds(&was))),
            };
            // A family comes whole, so one that does not fit is the first that a frame's fill takes, and the last.
            if cost > *budget && (*budget == 0 || *budget < self.fill_budget) {
                return Some(candidate.id);
            }
            *budget = budget.saturating_sub(cost);
            noted.push(candidate.id);
        }
        None
    }

    fn take_observed(&mut self, zone: &Zone, budget: &mut usize, ids: impl Iterator<Item = NetId>) -> Option<NetId> {
        let mut noted = std::mem::take(&mut self.scratch.noted);
        let holding = self.holding(Moment::After);
        let candidates = ids.filter_map(|id| zone.replicas().now(id)).filter(|it| it.parent().is_none());
        let stop =
            self.take_within(budget, candidates.filter(|it| holding.observes(it) && holding.sees(it)), &mut noted);
        drop(holding);
        self.scratch.noted = noted;
        stop
    }

    #[inline(never)]
    pub(super) fn fill_geometry(&mut self, zone: &Zone, budget: &mut usize) {
        match self.view.geometry.delivered {
            Delivered::All => {}
            Delivered::Below(_) if !self.view.geometry.shape.is_ready(self.view.realm, self.world) => {}
            Delivered::Below(first) => {
                let end = zone.replicas().end_id().min(first + WORLD_IDS_PER_FRAME);
                let next = self.take_observed(zone, budget, first.until(end)).unwrap_or(end);
                self.view.geometry.delivered =
                    if next == zone.replicas().end_id() { Delivered::All } else { Delivered::Below(next) };
            }
            Delivered::Cells(_) => self.fill_cells(None, zone, budget),
        }
    }

    /// The cell in which the last frame stopped, and then the rest from the centre outwards. It is for a further
    /// `viewpoint`, or for the observer.
    pub(super) fn fill_cells(&mut self, viewpoint: Option<usize>, zone: &Zone, budget: &mut usize) {
        let Geometry { shape, delivered: Delivered::Cells(window), .. } = self.view.geometry_mut(viewpoint) else {
            return;
        };
        let (mut window, shape, metric) = (window.clone(), shape.clone(), zone.metric());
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
            let first = window.partial.take().map_or(NetId(0), |(_, first)| first);
            let members = zone.grid().members(cell).iter().filter(|member| member.is_among(self.variant.classes));
            ids.clear();
            ids.extend(members.map(|member| member.id()).filter(|&id| id >= first));
            ids.iter().for_each(|&id| zone.replicas().prefetch(id));
            ids.retain(|&id| shape.contains(zone.replicas().get(id).at));
            ids.sort_unstable();
            if let Some(stop) = self.take_observed(zone, budget, ids.iter().copied()) {
                window.partial = Some((cell, stop));
                self.view.geometry_mut(viewpoint).delivered = Delivered::Cells(window);
                return;
            }
            window.deliver(cell);
        }
        self.view.geometry_mut(viewpoint).delivered = if is_whole { Delivered::All } else { Delivered::Cells(window) };
    }
}
