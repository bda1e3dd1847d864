//! A worker's mail with each other worker, and what it does when one is lost.

use std::collections::VecDeque;
use std::ops::Range;

use kenning_wire::codec::{Decoded, Malformed, require};

use super::Worker;
use super::ghosts::GhostFeed;
use super::messages::Kinds;
use super::trial::Arrival;
use crate::channel::Channel;
use crate::clock::Stamp;
use crate::message::{Envelope, Family, HandoverCounts, Message, PeerMessage, Whereabouts};
use crate::plan::Report;
use crate::{Address, WorkerState};

const BEATS_A_SECOND: u32 = 8;

/// Another worker. All of it starts over when that is replaced.
#[derive(Default)]
pub(super) struct Peer {
    /// 0 until it is heard from.
    pub epoch: u64,
    /// Their hash.
    pub declarations: u64,
    pub channel: Channel,
    pub sent: u64,
    pub adopted: u64,
    /// The families that it may not have yet, each with its number in the channel.
    pub unconfirmed: VecDeque<(u64, Family)>,
    /// Those from it that it may yet take back.
    pub arrivals: VecDeque<Arrival>,
    pub ghosts: GhostFeed,
    pub kinds: Kinds,
    /// The latest version that it has or has been sent, and the latest that it has said it has.
    plan_sent: u64,
    pub plan: u64,
    pub report: Option<Report>,
    last_heard: Stamp,
    /// Whether it has been silent for so long that we took back what it had not acknowledged.
    pub is_given_up: bool,
    /// The numbers of that mail, until it has heard of them, and the latest such range of its own.
    revoked: Range<u64>,
    their_revoked: Range<u64>,
    /// Whether it is to be sent an envelope, although there may be nothing in it.
    is_owed_word: bool,
    /// By how many ticks it has been ahead of us in every envelope since one of ours.
    lead: Option<(u64, u64)>,
}

impl Peer {
    /// One whose silence counts from then.
    pub fn awaited(since: Stamp) -> Self {
        Self { last_heard: since, ..Self::default() }
    }

    pub fn dealings(&self) -> HandoverCounts {
        let settled = self.sent - self.unconfirmed.len() as u64;
        HandoverCounts { epoch: self.epoch, sent: self.sent, settled, adopted: self.adopted }
    }
}

impl Worker {
    /// Whether another worker has been heard lately, and knows of all that we have given up on.
    pub(super) fn can_hear(&self, worker: u16) -> bool {
        let is_heard = |it: &Peer| it.epoch != 0 && !self.clock.is_silent(it.last_heard) && it.revoked.is_empty();
        worker != self.identity.index && self.peers.get(usize::from(worker)).is_some_and(is_heard)
    }

    /// Whether a worker of the plan is past waiting for.
    pub(super) fn is_lost(&self, worker: u16) -> bool {
        self.peers.get(usize::from(worker)).is_none_or(|peer| peer.is_given_up)
    }

    /// Queues mail for a worker, after the plan if it may lack that.
    pub(super) fn mail(&mut self, to: u16, mail: &PeerMessage) {
        self.send_plan(to);
        self.peers[usize::from(to)].channel.push(mail);
    }

    fn send_plan(&mut self, to: u16) {
        let peer = &mut self.peers[usize::from(to)];
        if std::mem::replace(&mut peer.plan_sent, self.plan.version()).max(peer.plan) < self.plan.version() {
            peer.channel.push(&PeerMessage::Plan((*self.plan).clone()));
        }
    }

    pub(super) fn send_mail(&mut self) {
        let (is_due, leader, tick) = (self.is_due(BEATS_A_SECOND), self.leader(), self.last_tick());
        for index in (0..self.peers.len() as u16).filter(|&it| it != self.identity.index).collect::<Vec<_>>() {
            (leader == Some(self.identity.index) && self.can_hear(index)).then(|| self.send_plan(index));
            if self.plan.state(index) == WorkerState::Left && !self.can_hear(index) {
                continue;
            }
            let peer = &mut self.peers[usize::from(index)];
            if std::mem::take(&mut peer.is_owed_word) || is_due || peer.epoch == 0 || !peer.channel.is_idle() {
                let envelope = Envelope {
                    to_epoch: peer.epoch,
                    tick,
                    wall_time: self.engine.authority().walls().time(),
                    plan: self.plan.version(),
                    acknowledged: peer.channel.acknowledged(),
                    revoked: peer.revoked.clone(),
                    heard_revoked: peer.their_revoked.end,
                    ghost_snapshot: peer.ghosts.asked,
                    report: self.planning.report.clone().filter(|_| is_due && leader == Some(index)),
                    packet: peer.channel.packet(),
                };
                self.post.send(Address::Worker(index), &Message::Envelope(envelope), &[]);
            }
        }
    }

    pub(super) fn open(&mut self, from: u16, [epoch, declarations]: [u64; 2], envelope: Envelope) -> Decoded<()> {
        require(from != self.identity.index && envelope.tick < 1 << 53, "mail is from no other worker")?;
        self.engine.authority_mut().walls_mut().hear_time(envelope.wall_time)?;
        // It may have joined under a plan that we have yet to hear of.
        let Some(known) = self.peers.get(usize::from(from)).map(|peer| peer.epoch).filter(|&it| it <= epoch) else {
            return Ok(());
        };
        if known < epoch {
            (known != 0).then(|| self.give_up_peer(from));
            self.judge_arrivals(from, u64::MAX, &(0..0));
            let old = std::mem::take(&mut self.peers[usize::from(from)]);
            // Mail that was written before it was first heard is for it.
            self.peers[usize::from(from)] =
                Peer { epoch, ..if known == 0 { old } else { Peer { arrivals: old.arrivals, ..Peer::default() } } };
        }
        let (last_tick, peer) = (self.last_tick(), &mut self.peers[usize::from(from)]);
        (peer.last_heard, peer.declarations, peer.is_given_up) = (self.clock.stamp, declarations, false);
        let lead = envelope.tick.saturating_sub(last_tick + 1);
        peer.lead = (lead > 0).then(|| peer.lead.map_or((lead, last_tick), |(least, since)| (least.min(lead), since)));
        if envelope.to_epoch != self.identity.epoch {
            peer.is_owed_word = true;
            return Ok(());
        }
        let Envelope { plan, acknowledged, revoked, heard_revoked, ghost_snapshot, report, packet, .. } = envelope;
        (peer.plan, peer.ghosts.wanted) = (peer.plan.max(plan), peer.ghosts.wanted.max(ghost_snapshot));
        peer.report = report.or(peer.report.take());
        if heard_revoked >= peer.revoked.end {
            peer.revoked.start = peer.revoked.end;
        }
        if revoked.end > peer.their_revoked.end {
            (peer.their_revoked, peer.is_owed_word) = (revoked, true);
        }
        let (first, revoked, mail) =
            (peer.channel.received(), peer.their_revoked.clone(), peer.channel.accept(&packet));
        while peer.unconfirmed.pop_front_if(|(number, _)| *number < peer.channel.acknowledged()).is_some() {
            peer.is_owed_word = true;
        }
        self.judge_arrivals(from, acknowledged, &revoked);
        let take = |(number, mail)| self.take_mail(from, number, mail, revoked.contains(&number));
        (first..).zip(mail?).map(take).fold(Ok(()), Result::and)
    }

    fn take_mail(&mut self, from: u16, number: u64, mail: PeerMessage, is_revoked: bool) -> Decoded<()> {
        match mail {
            PeerMessage::Plan(plan) => self.take_plan(&plan),
            PeerMessage::Family(family) => {
                self.peers[usize::from(from)].adopted += 1;
                if is_revoked { Ok(()) } else { self.adopt_from(from, number, family) }
            }
            PeerMessage::Claimed(..) if is_revoked => Ok(()),
            PeerMessage::Claimed(claimant, claim) => {
                self.take_claim(claimant, &claim);
                Ok(())
            }
            PeerMessage::Ghosts { tick, is_fresh, records } => self.take_ghosts(from, tick, is_fresh, records),
            PeerMessage::MessageKind(name, json) => self.peers[usize::from(from)].kinds.learn(&name, &json),
            PeerMessage::Messages { .. } if is_revoked => Ok(()),
            PeerMessage::Messages { to, round, batch } => self.take_messages(from, to, round, batch),
            PeerMessage::Receipt { whereabouts: Whereabouts::Near(256..), .. } => Err(Malformed("a wild index")),
            PeerMessage::Receipt { to, round, taken, whereabouts } => {
                self.take_receipt(from, to, round, taken, whereabouts);
                Ok(())
            }
            PeerMessage::Walls(patch) => self.take_walls(&patch),
            PeerMessage::Realm(listing) => self.open_realm(&listing),
            PeerMessage::Bequest(patch) => self.inherit_walls(&patch),
        }
    }

    pub(super) fn give_up_silent_peers(&mut self) {
        for index in (0..self.peers.len() as u16).filter(|&it| it != self.identity.index).collect::<Vec<_>>() {
            let peer = &self.peers[usize::from(index)];
            (!peer.is_given_up && self.clock.is_gone(peer.last_heard)).then(|| self.give_up_peer(index));
            if self.is_lost(index) && self.plan.state(index) == WorkerState::Left {
                self.judge_arrivals(index, u64::MAX, &(0..0));
            }
        }
    }

    /// Takes back what it has not acknowledged. What it has sent stays set aside, since it may only be cut off from us.
    fn give_up_peer(&mut self, index: u16) {
        let peer = &mut self.peers[usize::from(index)];
        let first = if peer.revoked.is_empty() { peer.channel.acknowledged() } else { peer.revoked.start };
        (peer.is_given_up, peer.revoked, peer.lead) = (true, first..peer.channel.pushed(), None);
        self.take_back(index);
        self.drop_ghosts_of(index);
        self.fail_messages_at(index);
    }

    /// Skips the tick numbers by which another worker has been ahead for a second, or at once if those are more than a second's.
    /// So all count alike, to within a tick and the bus's delay.
    pub(super) fn keep_up_with_peers(&mut self) {
        let (tick, tick_hz) = (self.last_tick(), self.tick_hz());
        let leads = (0..).zip(&self.peers).filter(|&(index, _)| self.can_hear(index)).filter_map(|(_, peer)| peer.lead);
        if let Some(lead) =
            leads.filter(|&(lead, since)| lead > tick_hz || tick - since >= tick_hz).map(|(lead, _)| lead).max()
        {
            self.engine.authority_mut().skip_to(tick + lead);
            self.peers.iter_mut().for_each(|peer| peer.lead = None);
        }
    }
}
