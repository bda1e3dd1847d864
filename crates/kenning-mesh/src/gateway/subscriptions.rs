//! The topics that a gateway's sessions need between them.

use std::collections::{BTreeMap, BTreeSet};

use kenning_core::{Session, Topic};

use super::Gateway;
use crate::message::{Change, Fingerprint};

/// A topic is kept for this long after the last need of it, so that pacing along a border costs no snapshots.
const SECONDS_OF_LINGER: u64 = 2;
/// A session with a complete view has its margin to go before it needs more, so it is asked less often.
const REVIEWS_A_SECOND: u64 = 5;

pub(super) struct Subscription {
    /// The sequence of the change that added it.
    pub since: u64,
    pub has_arrived: bool,
    last_wanted: u64,
    /// For a group, how many sessions hold it.
    holders: u32,
}

#[derive(Default)]
pub(super) struct Subscriptions {
    pub topics: BTreeMap<Topic, Subscription>,
    pub fingerprint: Fingerprint,
    pub unready: BTreeSet<Topic>,
    /// Whether a ready topic may have ceased to be, and whether another may have become so.
    pub has_lost_ground: bool,
    pub has_gained_ground: bool,
    journal: Vec<(Topic, bool)>,
    reviewed: Vec<Session>,
    next_review: u64,
    next_expiry: u64,
}

impl Subscriptions {
    pub fn whole(&self) -> Change {
        Change::Whole(self.topics.keys().copied().collect())
    }

    fn want(&mut self, topic: Topic, tick: u64) -> &mut Subscription {
        let subscription = self.topics.entry(topic).or_insert_with(|| {
            self.journal.push((topic, true));
            self.unready.insert(topic);
            Subscription { since: self.fingerprint.sequence + 1, has_arrived: false, last_wanted: tick, holders: 0 }
        });
        subscription.last_wanted = tick;
        subscription
    }
}

impl Gateway {
    /// Brings the topics up to date with the sessions, and gives the change.
    pub(super) fn renew_subscriptions(&mut self) -> Option<Change> {
        let (tick, tick_hz) = (self.engine.server().last_tick(), self.tick_hz());
        let (subscriptions, period) = (&mut self.subscriptions, tick_hz.div_ceil(REVIEWS_A_SECOND));
        for (topic, is_held) in self.engine.take_group_needs() {
            let holders = &mut subscriptions.want(topic, tick).holders;
            *holders = if is_held { *holders + 1 } else { *holders - 1 };
        }
        // There can be many posts in a tick.
        let is_due = std::mem::replace(&mut subscriptions.next_review, tick + 1) <= tick;
        let needs_review = |&session: &Session| {
            (tick + u64::from(session.to_bits() as u32)).is_multiple_of(period) || !self.engine.is_complete(session)
        };
        subscriptions.reviewed.extend(self.engine.server().sessions().take_while(|_| is_due).filter(needs_review));
        while let Some(session) = subscriptions.reviewed.pop() {
            self.engine.visit_wants(session, |topic| _ = subscriptions.want(topic, tick));
        }
        if tick >= subscriptions.next_expiry {
            subscriptions.next_expiry = tick + tick_hz;
            self.engine.forget_wants();
            let oldest = tick.saturating_sub(SECONDS_OF_LINGER * tick_hz);
            let expired = subscriptions.topics.extract_if(.., |_, it| it.holders == 0 && it.last_wanted < oldest);
            let expired: Vec<_> = expired.map(|(topic, _)| (topic, false)).collect();
            expired.iter().for_each(|(topic, _)| _ = subscriptions.unready.remove(topic));
            self.engine.set_ready(&expired);
            subscriptions.journal.extend(expired);
        }
        let (entries, fingerprint) = (std::mem::take(&mut subscriptions.journal), &mut subscriptions.fingerprint);
        entries.iter().for_each(|&(topic, is_added)| fingerprint.toggle(topic, is_added));
        (!entries.is_empty()).then(|| {
            fingerprint.sequence += 1;
            Change::Journal { base: fingerprint.sequence - 1, entries }
        })
    }
}
