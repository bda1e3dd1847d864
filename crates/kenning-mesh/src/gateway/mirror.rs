//! Keeping the mirror's entities and counts as the workers say.

use std::collections::BTreeMap;

use kenning_core::mesh::{CountKey, Mirror, Recipients, RelayedEvent};
use kenning_wire::codec::Decoded;

use super::Gateway;
use super::feed::{Feed, WorkerTick};
use crate::message::{HandoverCounts, Tally};
use crate::provenance::{Origin, Transit};

#[derive(Default)]
pub(super) struct Counts {
    /// By worker, with the snapshot that last had each.
    shares: BTreeMap<(u16, CountKey), (u32, u64)>,
    arrived: Vec<(CountKey, u32)>,
}

impl Gateway {
    pub(super) fn apply_records(&mut self, worker: u16, tick: &WorkerTick) -> Decoded<()> {
        let &Feed { snapshot, subscription, declarations, .. } = &self.feeds[usize::from(worker)];
        // A transit's stamp is the subscription under which we were told.
        let origin = Origin {
            worker,
            dialect: self.dialects.of(declarations)?,
            snapshot,
            stamp: subscription,
            has_other_realms: false,
        };
        let (mirror, mut counts) = (&mut self.engine.mirror(), std::mem::take(&mut self.counts.arrived));
        mirror.advance(worker, tick.marker.tick);
        let outcome = self.provenance.apply(&tick.batches, origin, mirror, &mut counts);
        counts.drain(..).for_each(|(key, count)| self.set_count(worker, key, count, snapshot));
        self.counts.arrived = counts;
        outcome
    }

    pub(super) fn emit(&mut self, worker: u16, recipients: Recipients, event: &RelayedEvent) -> Decoded<()> {
        // A worker's word on its ghosts is older than ours.
        let is_anothers = |entity, mirror: &Mirror<'_>| {
            self.provenance.owner(entity, mirror.authority()).is_some_and(|it| it != worker)
        };
        self.engine.mirror().emit(
            recipients,
            event,
            self.dialects.of(self.feeds[usize::from(worker)].declarations)?,
            is_anothers,
        )
    }

    fn set_count(&mut self, worker: u16, key: CountKey, count: u32, snapshot: u64) {
        let shares = &mut self.counts.shares;
        let old =
            if count == 0 { shares.remove(&(worker, key)) } else { shares.insert((worker, key), (count, snapshot)) };
        match count.wrapping_sub(old.map_or(0, |(old, _)| old)) {
            0 => {}
            change => self.engine.add_count(key, change as i32),
        }
    }

    /// The engine drops a realm's counts when it closes.
    pub(super) fn forget_counts_in(&mut self, space: u64) {
        self.counts.shares.retain(|(_, key), _| key.space != space);
    }

    pub(super) fn drop_entities_of(&mut self, worker: u16) {
        self.sweep(worker, None);
    }

    /// Drops all that is here on a worker's word, apart from what one snapshot had.
    fn sweep(&mut self, worker: u16, kept: Option<u64>) {
        self.provenance.sweep(worker, &mut self.engine.mirror(), |snapshot, _| Some(snapshot) == kept);
        let counts = self.counts.shares.iter().filter(|((theirs, _), (_, at))| *theirs == worker && Some(*at) != kept);
        for key in counts.map(|(&(_, key), _)| key).collect::<Vec<_>>() {
            self.set_count(worker, key, 0, 0);
        }
    }

    /// Whether some handovers have been published by the worker that they went to or by the one that has taken them back,
    /// or never will be.
    pub(super) fn is_adopted(&self, from: usize, to: usize, sent: Tally) -> bool {
        let (sender, Some(receiver)) = (&self.feeds[from], self.feeds.get(to)) else { return sent.count == 0 };
        let has_them = |it: &HandoverCounts| it.epoch == sender.epoch && it.adopted >= sent.count;
        let is_settled = |it: &HandoverCounts| it.epoch > sent.epoch || it.settled >= sent.count;
        let is_lost = receiver.is_gone || receiver.epoch > sent.epoch;
        sent.count == 0
            || (receiver.epoch == sent.epoch && receiver.dealings.get(from).is_some_and(has_them))
            || (is_lost && (sender.is_silent || sender.dealings.get(to).is_some_and(is_settled)))
    }

    /// Whether that is so of each handover that a worker had sent by some tick, unless it `is_waived`.
    pub(super) fn are_adopted(&self, from: usize, all: &[HandoverCounts], is_waived: impl Fn(usize) -> bool) -> bool {
        all.iter()
            .enumerate()
            .all(|(to, it)| is_waived(to) || self.is_adopted(from, to, Tally { epoch: it.epoch, count: it.sent }))
    }

    /// Drops the entities that no worker has any more. An entity in transit is in no snapshot, so that waits until
    /// every snapshot has come, and all that was in transit then has been adopted.
    pub(super) fn settle_handovers(&mut self) {
        let is_accounted_for = |(from, feed): (usize, &Feed)| {
            !feed.is_stale
                || feed.is_silent
                || feed.cleared.is_some()
                || feed.debts.front().is_some_and(|(_, sent)| self.are_adopted(from, sent, |_| false))
        };
        if !self.feeds.iter().enumerate().all(is_accounted_for) {
            return;
        }
        for worker in 0..self.feeds.len() {
            let feed = &mut self.feeds[worker];
            if feed.is_stale && feed.subscription.is_some() && !feed.is_silent {
                let snapshot = Some(feed.snapshot);
                (feed.is_stale, self.subscriptions.has_gained_ground) = (false, true);
                self.sweep(worker as u16, snapshot);
            }
        }
        let authority = self.engine.authority();
        let is_unwanted = |entity, &Transit { to, handover, stamp }: &Transit| {
            let (from, receiver) = (authority.source_of(authority.slot(entity)?)?, self.feeds.get(usize::from(to)));
            let is_in_step = receiver.is_some_and(|it| it.is_healthy() && it.subscription >= stamp || it.is_gone);
            Some(is_in_step && self.is_adopted(from.into(), to.into(), handover))
        };
        let unwanted =
            self.provenance.transits.iter().filter(|&(&entity, transit)| is_unwanted(entity, transit) != Some(false));
        for entity in unwanted.map(|(&entity, _)| entity).collect::<Vec<_>>() {
            self.provenance.drop_entity(entity, &mut self.engine.mirror());
        }
    }
}
