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
        let old_ring = before.by_geometry(was).then(|| self.ring_of(was));
        let new_ring = after.by_geometry(is).then(|| self.ring_of(is));
        let is_copied = self.has_copied
            && (old_ring, new_ring) == (Some(0), Some(0))
            && self.zone.is_some_and(|zone| is_one_entry(was, is, zone.metric()));
        let (old_ring, new_ring) = (old_ring.unwrap_or(0), new_ring.unwrap_or(0));
        let is_controlled = old_ring + new_ring > 0 && Some(is.id) == self.controlled_id();
        let is_deferred = new_ring > 0 && new_ring >= old_ring && !is_controlled;
        let was_fresh = is_controlled && self.view.controlled == self.spec.controlled;
        (!is_copied && !is_deferred)
            .then(|| self.view.bands.since(if was_fresh { 0 } else { old_ring }, self.view.synced))
    }

    fn put_update(&mut self, id: NetId, since: Tick) {
        let (home, format, start) = (self.home(id), self.format(), self.out.len());
        self.world.encoder().update(id, home.get(id), home.net_change(id, since, format.axes()), format, self.out);
        self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
    }

    /// Appends the records that cover the frame's own span.
    #[inline]
    pub(super) fn put_updates(&mut self) {
        if !self.view.bands.outer().is_empty() {
            self.scratch.updates.sort_unstable_by_key(|&(id, since)| (since, id));
        }
        while let Some((id, since)) = self.scratch.updates.pop_if(|(_, since)| *since == self.view.synced) {
            self.put_update(id, since);
        }
        while let Some((id, fields)) = self.scratch.disclosures.pop() {
            let start = self.out.len();
            self.world.encoder().disclosure(id, self.home(id).get(id), fields, self.view.mask, self.format(), self.out);
            self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
        }
        self.scratch.noted.clear();
    }

    /// Appends blocks for the rest, which a band had deferred.
    #[inline]
    pub(super) fn put_late_updates(&mut self) {
        while let Some(&(_, since)) = self.scratch.updates.last() {
            self.put_update_block(since, |selector| {
                while let Some((id, _)) = selector.scratch.updates.pop_if(|(_, other)| *other == since) {
                    selector.put_update(id, since);
                }
            });
        }
    }

    /// Makes a block of the records that `put` appends, if there are any. They cover the ticks after `since`.
    fn put_update_block(&mut self, since: Tick, put: impl FnOnce(&mut Self)) {
        let start = self.out.len();
        self.out.var(self.world.tick - since);
        let records = self.out.len();
        put(self);
        let end = self.out.len();
        if end == records {
            return self.out.truncate(start);
        }
        self.out.u8(block::UPDATES);
        self.out.size(end - start);
        let head = self.out.len() - end;
        self.out[start..].rotate_right(head);
    }

    #[inline]
    pub(super) fn put_leaves_and_enters(&mut self) {
        if !self.scratch.leaves.is_empty() {
            block::put(self.out, block::LEAVES, |out| self.scratch.leaves.drain(..).for_each(|id| out.var(id.0)));
        }
        if !self.scratch.enters.is_empty() {
            let (encoder, format) = (self.world.encoder(), self.format());
            block::put(self.out, block::ENTERS, |out| {
                for id in self.scratch.enters.drain(..) {
                    let start = out.len();
                    encoder.enter(id, self.world.home(id, self.zone).get(id), self.view.mask, format, out);
                    self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, out.len() - start)));
                }
            });
        }
    }

    /// Appends a block with the changes after tick `since` of everything that is now in an outer ring. It follows the
    /// enters, since it may repeat what one of them has just said.
    #[inline(never)]
    pub(super) fn put_ring(&mut self, zone: &Zone, ring: usize, since: Tick) {
        self.put_update_block(since, |selector| selector.put_ring_records(zone, ring, since));
    }

    fn put_ring_records(&mut self, zone: &Zone, ring: usize, since: Tick) {
        match zone.sorted().since(since).filter(|_| self.can_copy()) {
            Some(changes) => self.scan(Task::CopyRing(ring), zone, [changes]),
            None => {
                let pages = since.after_until(self.world.tick).map(|tick| zone.sorted().of_tick(tick));
                self.scan(Task::NoteRing(ring), zone, pages);
                self.scratch.noted.sort_unstable();
                self.scratch.noted.dedup();
                while let Some(id) = self.scratch.noted.pop() {
                    let holding = self.holding(Moment::After);
                    let is_in_ring =
                        |is: Presence<'_>| holding.sees(&is) && holding.by_geometry(&is) && self.ring_of(&is) == ring;
                    if zone.replicas().now(id).is_some_and(is_in_ring) {
                        self.put_update(id, since);
                    }
                }
            }
        }
    }
}
