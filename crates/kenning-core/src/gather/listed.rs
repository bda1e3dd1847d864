//! Pins and wide entities, the only things that a session holds by a list.

use super::Gather;
use crate::index::{Space, Wide};
use crate::rules::Observer;

/// A wide entity that is held is kept out to this multiple of its radius.
const WIDE_HYSTERESIS: f64 = 1.05;

impl Gather<'_> {
    /// Brings the lists up to date, and notes whatever joined one, left one or changed while on one.
    #[inline]
    pub(super) fn relist(&mut self, space: &Space) {
        let has_candidates = !self.aim.pins.is_empty() || self.aim.kept.is_some() || !space.wide.is_empty();
        if (self.view.listed.is_empty() && !has_candidates) || matches!(self.variant.observer, Observer::Nothing) {
            return;
        }
        let (before, after) = (&mut self.scratch.listed_before, &mut self.view.listed);
        std::mem::swap(before, after);

        let pinned = self.aim.pins.iter().chain(&self.aim.kept).filter_map(|&entity| self.world.entities.get(entity));
        after.pins.extend(pinned.filter(|record| record.realm == self.view.realm).map(|record| record.id));
        after.pins.sort_unstable();

        if self.world.tick >= self.view.next_wide_match {
            let rules = &self.world.rules;
            self.view.next_wide_match = self.world.tick + u64::from(rules.tick_hz.div_ceil(rules.limits.wide_match_hz));
            let centre = self.view.centre.filter(|_| !matches!(self.variant.observer, Observer::World));
            let is_in_range = |wide: &&Wide| {
                let range =
                    wide.radius * if before.wide.binary_search(&wide.id).is_ok() { WIDE_HYSTERESIS } else { 1.0 };
                centre.is_some_and(|centre| space.metric.distance_squared(centre, wide.position) <= range * range)
                    && self.variant.observes[usize::from(space.replicas.get(wide.id).archetype)]
            };
            after.wide.extend(space.wide.iter().filter(is_in_range).map(|wide| wide.id));
        } else {
            after.wide.extend(before.wide.iter().filter(|&&id| space.replicas.now(id).is_some()));
        }

        let is_in_question = |&id: &u32| {
            before.contains(id) != after.contains(id) || space.replicas.has_changed_since(id, self.view.synced)
        };
        self.scratch.noted.extend(before.ids().chain(after.ids()).filter(is_in_question));
    }
}
