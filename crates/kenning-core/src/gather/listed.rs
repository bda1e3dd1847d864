//! Pins and wide entities, the only things that a session holds by a list.

use super::Gather;
use crate::index::Space;

impl Gather<'_> {
    /// Brings the lists up to date, and notes whatever joined one, left one or changed while on one.
    #[inline]
    pub(super) fn relist(&mut self, space: &Space) {
        if self.view.listed.is_empty() && !self.aim.has_lists() {
            return;
        }
        let (before, after) = (&mut self.scratch.listed_before, &mut self.view.listed);
        std::mem::swap(before, after);

        let pinned = self.aim.interest.pins.iter().chain(&self.aim.kept).filter_map(|&it| self.world.entities.get(it));
        after.pins.extend(pinned.filter(|record| record.realm == self.view.realm).map(|record| record.id));
        after.pins.sort_unstable();
        after.wide.extend(&self.aim.interest.wide);

        let is_in_question = |&id: &u32| {
            before.contains(id) != after.contains(id) || space.replicas.has_changed_since(id, self.view.synced)
        };
        self.scratch.noted.extend(before.ids().chain(after.ids()).filter(is_in_question));
    }
}
