//! Deciding what the noted entities are to the session, and writing their records.

use kenning_wire::block;
use kenning_wire::codec::Put;

use super::Moment;
use super::reasons::Holding;
use super::scan::Task;
use super::select::Selector;
use crate::base::{NetId, Tick};
use crate::replica::{Presence, Zone, is_one_entry};

impl Selector<'_> {
    /// Sorts the noted entities into enters, leaves and updates, in place of any earlier verdict.
    #[inline]
    pub(super) fn judge(&mut self) {
        if !self.scratch.noted.is_empty() {
            self.judge_noted();
        }
    }

    #[inline(never)]
    fn judge_noted(&mut self) {
        self.scratch.noted.iter().for_each(|&id| self.home(id).prefetch(id));
        if !self.view.groups.is_empty() {
            self.pass_over_quiet_members();
        }
        self.scratch.noted.sort_unstable();
        self.scratch.noted.dedup();
        let [mut enters, mut leaves] = [&mut self.scratch.enters, &mut self.scratch.leaves].map(std::mem::take);
        let (mut updates, mut disclosures) =
            (std::mem::take(&mut self.scratch.updates), std::mem::take(&mut self.scratch.disclosures));
        disclosures.clear();
        enters.clear();
        leaves.clear();
        updates.clear();
        let (before, after) = (self.holding(Moment::Before), self.holding(Moment::After));
        for &id in &self.scratch.noted {
            let was = self.as_it_was(id).filter(|was| before.holds(was));
            match (was, self.home(id).now(id).filter(|is| after.holds(is))) {
                (None, Some(is)) => {
                    self.world.source.tables[usize::from(is.archetype)].prefetch(self.home(id).get(id).field_row);
                    enters.push(id);
                }
                (Some(_), None) => leaves.push(id),
                (Some(was), Some(is)) => {
                    updates.extend(self.owed_since((&before, &was), (&after, &is)).map(|since| (id, since)));
                    if self.world.rules.archetype(is.archetype).guarded_fields != 0
                        && let fields @ 1.. = self.home(id).disclosed_since(id, self.view.synced, self.view.mask)
                    {
                        disclosures.push((id, fields));
                    }
                }
                (None, None) => {}
            }
        }
        (self.scratch.enters, self.scratch.leaves, self.scratch.updates) = (enters, leaves, updates);
        self.scratch.disclosures = disclosures;
    }

    /// For an entity that stays held: the tick after which this frame must bring its changes, unless the scan has
    /// copied them or a band defers them.
    #[inline]
    fn owed_since(
        &self,
        (before, was): (&Holding<'_>, &Presence<'_>),
        (after, is): (&Holding<'_>, &Presence<'_>),
    ) -> Option<Tick> {
        let bands = &self.view.bands;
        let old_ring = before.by_geometry(was).then(|| bands.ring(was.at));
        let new_ring = after.by_geometry(is).then(|| bands.ring(is.at));
        let is_copied = self.has_copied
            && (old_ring, new_ring) == (Some(0), Some(0))
            && self.zone.is_some_and(|zone| is_one_entry(was, is, zone.metric()));
        let (old_ring, new_ring) = (old_ring.unwrap_or(0), new_ring.unwrap_or(0));
        let is_deferred = new_ring > 0 && new_ring >= old_ring && Some(is.id) != self.controlled_id();
        (!is_copied && !is_deferred).then(|| bands.since(old_ring, self.view.synced))
    }

    fn put_update(&mut self, id: NetId, since: Tick) {
        let (home, start) = (self.home(id), self.out.len());
        let lattices = self.zone.map_or(&[][..], Zone::lattices);
        self.world.encoder().update(id, home.get(id), home.history(id, since).1, lattices, self.out);
        self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
    }

    #[inline]
    pub(super) fn put_updates(&mut self) {
        while let Some((id, since)) = self.scratch.updates.pop() {
            self.put_update(id, since);
        }
        while let Some((id, fields)) = self.scratch.disclosures.pop() {
            let start = self.out.len();
            self.world.encoder().disclosure(id, self.home(id).get(id), fields, self.view.mask, self.out);
            self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
        }
        self.scratch.noted.clear();
    }

    #[inline]
    pub(super) fn put_leaves_and_enters(&mut self) {
        if !self.scratch.leaves.is_empty() {
            block::put(self.out, block::LEAVES, |out| self.scratch.leaves.drain(..).for_each(|id| out.var(id.0)));
        }
        if !self.scratch.enters.is_empty() {
            let (encoder, lattices) = (self.world.encoder(), self.zone.map_or(&[][..], Zone::lattices));
            block::put(self.out, block::ENTERS, |out| {
                for id in self.scratch.enters.drain(..) {
                    let start = out.len();
                    encoder.enter(id, self.world.home(id, self.zone).get(id), self.view.mask, lattices, out);
                    self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, out.len() - start)));
                }
            });
        }
    }

    /// Appends a block with the changes after tick `since` of everything that is now in an outer ring. It follows the
    /// enters, since it may repeat what one of them has just said.
    #[inline(never)]
    pub(super) fn put_ring(&mut self, zone: &Zone, ring: usize, since: Tick) {
        let start = self.out.len();
        match zone.sorted().since(since).filter(|_| self.can_copy()) {
            Some(changes) => self.scan(Task::CopyRing(ring), zone, [changes]),
            None => {
                let pages = since.after_until(self.world.tick).map(|tick| zone.sorted().of_tick(tick));
                self.scan(Task::NoteRing(ring), zone, pages);
                self.scratch.noted.sort_unstable();
                self.scratch.noted.dedup();
                while let Some(id) = self.scratch.noted.pop() {
                    let holding = self.holding(Moment::After);
                    let is_in_ring = |is: Presence<'_>| {
                        holding.sees(&is) && holding.by_geometry(&is) && self.view.bands.ring(is.at) == ring
                    };
                    if zone.replicas().now(id).is_some_and(is_in_ring) {
                        self.put_update(id, since);
                    }
                }
            }
        }
        let (end, length) = (self.out.len(), self.out.len() - start);
        if length > 0 {
            self.out.u8(block::UPDATES);
            self.out.size(length);
            let head = self.out.len() - end;
            self.out[start..].rotate_right(head);
        }
    }
}
