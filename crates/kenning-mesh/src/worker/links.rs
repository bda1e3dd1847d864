//! A worker's link with each gateway: its subscriptions, its snapshots and its markers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use kenning_core::mesh::entity_with_serial;
use kenning_core::{Entity, Topic};
use kenning_wire::codec::Decoded;

use super::walls::WallFeed;
use super::{Grants, Worker};
use crate::Address;
use crate::channel::Channel;
use crate::clock::Stamp;
use crate::message::{Bookmark, Change, Fingerprint, Marker, Message, SessionId, Uplink, WorkerMessage};
use crate::publisher::Mask;

/// About how many entities a tick starts or stops sending, so that a large subscription cannot block it.
const ENTITIES_A_TICK: usize = 32_768;

enum Step {
    Want(Topic, bool),
    /// The subscription with this sequence has been applied.
    Reached(u64),
}

#[derive(Default)]
pub(super) struct GatewayLink {
    pub epoch: u64,
    pub channel: Channel,
    /// In this tick.
    pub batches: u32,
    /// Their hash.
    pub declarations: u64,
    /// The latest version that it has said it has, and the latest that it has been sent.
    pub plan: u64,
    plan_sent: u64,
    /// The guests that wait for the events that they may have missed.
    pub replays: VecDeque<(u64, SessionId, Bookmark, Grants)>,
    /// The entities whose exact positions it wants, each with whether it has only now come to.
    exact: BTreeMap<Entity, bool>,
    pub walls: WallFeed,
    /// As in a [`Marker`].
    pub secrets_due: u64,
    /// Until this tick, it may have yet to subscribe to a group that we have given one of its sessions.
    pub regrouping_until: u64,
    pub number: u64,
    last_heard: Stamp,
    pub topics: BTreeSet<Topic>,
    fingerprint: Fingerprint,
    is_mismatched: bool,
    /// The changes to `topics` that the publisher has yet to be given.
    steps: VecDeque<Step>,
    applied: Option<u64>,
    snapshot: u64,
    markers: u64,
}

impl GatewayLink {
    pub fn exact_entities(&mut self) -> impl Iterator<Item = (Entity, bool)> {
        self.exact.iter_mut().map(|(&entity, is_new)| (entity, std::mem::take(is_new)))
    }

    fn follow(&mut self, theirs: Fingerprint, change: Option<Change>) {
        let journal = match change {
            Some(Change::Journal { base, entries }) if base == self.fingerprint.sequence => Some(entries),
            Some(Change::Whole(topics)) => {
                let wanted: BTreeSet<Topic> = topics.into_iter().collect();
                Some(wanted.symmetric_difference(&self.topics).map(|&it| (it, wanted.contains(&it))).collect())
            }
            _ => None,
        };
        let was_mismatched = self.is_mismatched || self.fingerprint != theirs;
        if let Some(journal) = journal {
            for (topic, is_wanted) in journal {
                if if is_wanted { self.topics.insert(topic) } else { self.topics.remove(&topic) } {
                    self.fingerprint.toggle(topic, is_wanted);
                    self.steps.push_back(Step::Want(topic, is_wanted));
                }
            }
            self.fingerprint.sequence = theirs.sequence;
        }
        self.is_mismatched = self.fingerprint != theirs;
        if was_mismatched && !self.is_mismatched {
            self.steps.push_back(Step::Reached(theirs.sequence));
        }
    }

    fn start_snapshot(&mut self, snapshot: u64) {
        (self.snapshot, self.markers, self.applied) = (snapshot, 0, None);
        self.exact.clear();
        self.steps = self.topics.iter().map(|&topic| Step::Want(topic, true)).collect();
        self.steps.extend((!self.is_mismatched).then_some(Step::Reached(self.fingerprint.sequence)));
    }
}

impl Worker {
    pub(super) fn take_uplink(&mut self, slot: u8, [epoch, declarations]: [u64; 2], uplink: Uplink) -> Decoded<()> {
        if !self.link_with(slot, epoch) {
            return Ok(());
        }
        let (tick, link) = (self.engine.server().last_tick(), self.gateways.entry(slot).or_default());
        (link.last_heard, link.declarations, link.plan) = (self.clock.stamp, declarations, uplink.plan);
        link.follow(uplink.subscription, uplink.change);
        if uplink.snapshot != link.snapshot {
            self.post.counters.resyncs += u64::from(link.snapshot != 0);
            link.start_snapshot(uplink.snapshot);
            for publisher in [&mut self.publisher, &mut self.counts.publisher] {
                publisher.remove_gateway(slot);
                publisher.add_gateway(slot, []);
            }
        }
        // Letters that were written for an earlier link are about sessions that we no longer have.
        if ![(0, 0), (self.identity.epoch, link.number)].contains(&uplink.link) {
            return Ok(());
        }
        let (letters, progress) = (link.channel.accept(&uplink.letters)?, self.log.progress((slot, epoch), tick));
        progress.told.1 = tick;
        if let Some(ticks @ [theirs, _]) = uplink.shown {
            progress.shown.note(ticks);
            progress.told.0 = if link.channel.has_gap() { progress.told.0 } else { theirs.max(progress.told.0) };
        }
        let outcome =
            letters.into_iter().map(|letter| self.take_letter((slot, epoch), letter)).fold(Ok(()), Result::and);
        self.take_qualities(slot, &uplink.qualities);
        self.note_lags(slot, &uplink.all_shown);
        outcome
    }

    /// A client drew other workers' entities as of other ticks than those in which we took them in as ghosts.
    fn note_lags(&mut self, slot: u8, all_shown: &[Option<u64>]) {
        let Some(&Some(ours)) = all_shown.get(usize::from(self.identity.index)) else { return };
        let lag =
            |(theirs, peer): (&Option<u64>, &super::Peer)| Some((*theirs)? as f64 - ours as f64 + peer.ghosts.offset?);
        self.engine.note_lags(slot, all_shown.iter().zip(&self.peers).map(|it| lag(it).unwrap_or(0.0)).collect());
    }

    pub(super) fn can_hear_gateway(&self, slot: u8) -> bool {
        self.gateways.get(&slot).is_some_and(|link| !self.clock.is_silent(link.last_heard))
    }

    /// Makes sure that there is a link with a gateway, unless a later one has its slot.
    pub(super) fn link_with(&mut self, slot: u8, epoch: u64) -> bool {
        let known = self.gateways.get(&slot).map_or(0, |link| link.epoch);
        if known < epoch {
            self.open_link(slot, epoch);
        }
        known <= epoch
    }

    fn open_link(&mut self, slot: u8, epoch: u64) {
        self.drop_gateway(slot);
        self.links_opened += 1;
        let mut link =
            GatewayLink { epoch, number: self.links_opened, last_heard: self.clock.stamp, ..GatewayLink::default() };
        link.channel.push(&WorkerMessage::Realms(self.realms.listings()));
        self.log.progress((slot, epoch), self.engine.server().last_tick());
        self.gateways.insert(slot, link);
        self.publisher.add_gateway(slot, []);
    }

    pub(super) fn drop_dead_gateways(&mut self) {
        let is_dead = |link: &GatewayLink| self.clock.is_gone(link.last_heard) || link.channel.has_overflowed();
        for slot in self.gateways.iter().filter(|(_, link)| is_dead(link)).map(|(&slot, _)| slot).collect::<Vec<_>>() {
            if self.guests.has_any_on(slot) {
                tracing::warn!(slot, "giving up a gateway, whose sessions can resume on any");
            }
            self.drop_gateway(slot);
        }
    }

    fn drop_gateway(&mut self, slot: u8) {
        self.gateways.remove(&slot);
        self.publisher.remove_gateway(slot);
        self.counts.publisher.remove_gateway(slot);
        self.drop_guests_of(slot);
    }

    /// Gives the publishers a tick's share of the gateways' changes.
    pub(super) fn follow_subscriptions(&mut self) {
        let busy = self.gateways.values().filter(|link| !link.steps.is_empty()).count();
        for (&slot, link) in &mut self.gateways {
            let mut budget = ENTITIES_A_TICK.div_ceil(busy.max(1));
            while let Some(step) = link.steps.pop_front_if(|step| budget > 0 || matches!(step, Step::Reached(_))) {
                let (topic, is_wanted) = match step {
                    Step::Want(Topic::Exact(serial), is_wanted) => {
                        let entity = entity_with_serial(serial);
                        _ = if is_wanted { link.exact.insert(entity, true) } else { link.exact.remove(&entity) };
                        continue;
                    }
                    Step::Want(topic, is_wanted) => (topic, is_wanted),
                    Step::Reached(sequence) => {
                        link.applied = Some(sequence);
                        continue;
                    }
                };
                let is_count = matches!(topic, Topic::Counts(_));
                let publisher = if is_count { &mut self.counts.publisher } else { &mut self.publisher };
                let entities =
                    if is_wanted { publisher.subscribe(slot, topic) } else { publisher.unsubscribe(slot, topic) };
                budget = budget.saturating_sub(1 + entities);
            }
            // A gateway wants the directory of each realm that it has a session in.
            for topic in link.topics.range(Topic::Directory(0)..=Topic::Directory(u64::MAX)) {
                if let &Topic::Directory(space) = topic {
                    self.engine.authority_mut().observe(space);
                }
            }
        }
    }

    pub(super) fn send_markers(&mut self) {
        let most_bytes = self.engine.authority().limits().owed_bytes as usize;
        for (&slot, link) in &mut self.gateways {
            while let Some((guest, session, since, grants)) = link.replays.pop_front_if(|_| !link.channel.is_busy()) {
                let events = self.log.replay(session, (slot, link.epoch, guest), since, &grants, most_bytes);
                link.channel.push(&WorkerMessage::Replayed { guest, events });
            }
            if std::mem::replace(&mut link.plan_sent, self.plan.version()).max(link.plan) < self.plan.version() {
                link.channel.push(&WorkerMessage::Plan((*self.plan).clone()));
            }
            link.markers += 1;
            let marker = Marker {
                tick: self.engine.server().last_tick(),
                gateway_epoch: link.epoch,
                link: link.number,
                snapshot: link.snapshot,
                sequence: link.markers,
                batches: std::mem::take(&mut link.batches),
                subscription: link.applied,
                wants_whole_subscription: link.is_mismatched,
                dealings: self.peers.iter().map(super::Peer::dealings).collect(),
                plan: self.planning.carried_out,
                notes: link.channel.packet(),
                all_notes: link.channel.pushed(),
                events: self.log.count(),
                secrets_due: link.secrets_due,
                walls_due: link.walls.due(&link.channel),
            };
            self.post.send(Address::Gateways(Mask::of(slot)), &Message::Marker(marker), &[]);
        }
    }
}
