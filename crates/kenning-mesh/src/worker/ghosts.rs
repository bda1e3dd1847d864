//! Ghosts: read-only copies of what other workers have near this one's shards.
//!
//! They are published as a gateway's entities are. Each worker knows the plan, so none has to say what it wants: it is
//! subscribed to a topic of its own, and an entity is in that while it is near its shards.

use kenning_core::mesh::{Facts, Slot};
use kenning_core::{Entity, Topic};
use kenning_wire::codec::Decoded;
use smallvec::SmallVec;

use super::Worker;
use crate::message::{PeerMessage, Tally};
use crate::provenance::{Origin, Provenance, Transit};
use crate::publisher::Publisher;

#[derive(Default)]
pub(super) struct Ghosts {
    /// It has all our entities, if there is a margin. A worker's index is its slot.
    pub publisher: Publisher,
    /// A transit's stamp is the worker's age when it began.
    pub provenance: Provenance,
}

/// The ghosts that go between us and one other worker.
#[derive(Default)]
pub(super) struct GhostFeed {
    /// The last snapshot that it has asked for, and the one that it is being sent, if any.
    pub wanted: u64,
    sending: Option<u64>,
    is_fresh: bool,
    /// The one that we have asked for, and how many we have been sent.
    pub asked: u64,
    snapshots: u64,
    /// Our tick that first had its latest, less that.
    pub offset: Option<f64>,
}

impl GhostFeed {
    pub fn ask_afresh(&mut self) {
        self.asked += 1;
    }
}

fn topic_of(worker: u16) -> Topic {
    Topic::Space(worker.into())
}

impl Worker {
    /// How far from a worker's shards an entity is sent to it. Its own entities may be past those, and ours have moved since.
    pub(super) fn ghost_reach(&self, slack: f64) -> f64 {
        self.layout().ghost_margin.unwrap_or(0.0) + self.layout().hysteresis + slack
    }

    pub(super) fn file_ghost(&mut self, slot: Slot, Facts { entity, place, .. }: Facts, may_be_near: bool) {
        if self.layout().ghost_margin.is_none() {
            return;
        }
        let mut topics = SmallVec::<[Topic; 4]>::new();
        if let Some((place, realm)) =
            place.filter(|_| may_be_near).and_then(|it| Some((it, self.realms.open.get(&it.space)?)))
        {
            let workers = realm.territory.near([place.point; 2], self.ghost_reach(realm.slack));
            topics.extend(workers.filter(|&it| it != self.identity.index).map(topic_of));
            topics.sort_unstable();
            topics.dedup();
        }
        self.ghosts.publisher.write(slot.0, entity.reference().serial(), &topics, None);
    }

    /// Starts and stops each worker's feed. One that has been silent is sent all afresh.
    pub(super) fn feed_ghosts(&mut self) {
        for index in (0..self.peers.len() as u16).take_while(|_| self.dialects.own.layout.ghost_margin.is_some()) {
            let (can_hear, peer) = (self.can_hear(index), &mut self.peers[usize::from(index)]);
            let feed = &mut peer.ghosts;
            if feed.sending.take_if(|it| !can_hear || peer.channel.is_congested() || *it != feed.wanted).is_some() {
                self.ghosts.publisher.remove_gateway(index as u8);
            }
            if feed.sending.is_none() && can_hear && !peer.channel.is_busy() {
                (feed.sending, feed.is_fresh) = (Some(feed.wanted), true);
                self.ghosts.publisher.add_gateway(index as u8, [topic_of(index)]);
            }
        }
    }

    pub(super) fn publish_ghosts(&mut self) {
        if self.layout().ghost_margin.is_none() {
            return;
        }
        let (authority, tick) = (self.engine.authority(), self.last_tick());
        let mut all = vec![Vec::new(); self.peers.len()];
        for batch in
            self.ghosts.publisher.flush(|_| None, |notice, out| self.entities.encode(notice, authority, tick, out))
        {
            batch.recipients.slots().for_each(|index| all[usize::from(index)].extend_from_slice(&batch.bytes));
        }
        for ((index, peer), records) in
            (0..).zip(&mut self.peers).zip(all).filter(|((_, it), _)| it.ghosts.sending.is_some())
        {
            let is_fresh = std::mem::take(&mut peer.ghosts.is_fresh);
            // Its copies go on by their courses only as it hears of our ticks.
            if is_fresh || !records.is_empty() || !self.ghosts.publisher.members(topic_of(index)).is_empty() {
                peer.channel.push(&PeerMessage::Ghosts { tick, is_fresh, records });
            }
        }
    }

    pub(super) fn take_ghosts(&mut self, from: u16, tick: u64, is_fresh: bool, records: Vec<u8>) -> Decoded<()> {
        let (last_tick, tick_hz, peer) = (self.last_tick(), self.tick_hz(), &mut self.peers[usize::from(from)]);
        peer.ghosts.snapshots += u64::from(is_fresh);
        peer.ghosts.offset = Some((last_tick + 1) as f64 - tick as f64);
        let (dialect, snapshot) = (self.dialects.of(peer.declarations)?, peer.ghosts.snapshots);
        let origin = Origin { worker: from, dialect, snapshot, stamp: Some(self.age), has_other_realms: true };
        let (mirror, provenance) = (&mut self.engine.mirror(), &mut self.ghosts.provenance);
        is_fresh.then(|| mirror.halt_all(from));
        mirror.advance(from, tick);
        let outcome = provenance.apply(&[records], origin, mirror, &mut Vec::new());
        provenance.apply_forgets(self.age, tick_hz, mirror);
        is_fresh.then(|| provenance.sweep(from, mirror, |seen, transit| seen == snapshot || transit.is_some()));
        outcome
    }

    /// For one of our own that has just become a ghost. It stays for a second, unless its new worker has a say.
    pub(super) fn leave_ghost(&mut self, slot: Slot, entity: Entity, epoch: u64, to: u16) {
        self.ghosts.provenance.mark(slot, epoch, 0);
        let transit = Transit { to, handover: Tally::default(), stamp: Some(self.age) };
        self.ghosts.provenance.transits.insert(entity, transit);
    }

    /// For a worker that is lost.
    pub(super) fn drop_ghosts_of(&mut self, worker: u16) {
        self.ghosts.publisher.remove_gateway(worker as u8);
        self.ghosts.provenance.sweep(worker, &mut self.engine.mirror(), |_, _| false);
        let feed = &mut self.peers[usize::from(worker)].ghosts;
        feed.sending = None;
        feed.ask_afresh();
    }

    pub(super) fn expire_ghosts(&mut self) {
        let (oldest, authority) = (self.age.checked_sub(self.tick_hz()), self.engine.authority());
        let carries_ours = |slot| authority.descendants(slot).into_iter().any(|it| authority.source_of(it).is_none());
        let has_expired = |(entity, transit): &(&Entity, &Transit)| {
            transit.stamp < oldest
                && !authority.slot(**entity).is_some_and(|it| authority.has_children(it) && carries_ours(it))
        };
        for entity in
            Vec::from_iter(self.ghosts.provenance.transits.iter().filter(has_expired).map(|(&entity, _)| entity))
        {
            self.ghosts.provenance.drop_entity(entity, &mut self.engine.mirror());
        }
    }
}
