//! What a worker has adopted, until the sender has seen that it has.
//!
//! The sender may take a family back. So that it is then in only one place, nothing on trial is passed on, and a worker
//! that is out of touch, or has no word from the sender, sets it aside well before the sender would give up.

use std::collections::VecDeque;
use std::ops::Range;

use kenning_core::mesh::Slot;
use kenning_core::{Ending, Server};

use super::adoption::Adoption;
use super::handover::Member;
use super::{Departure, Worker};
use crate::clock::Stamp;
use crate::message::Family;

/// A family that is on trial.
pub(super) struct Arrival {
    /// In its sender's channel.
    number: u64,
    since: Stamp,
    members: Vec<Departure>,
    /// While it is set aside.
    suspended: Option<Family>,
    is_revoked: bool,
}

impl Worker {
    pub(super) fn begin_trial(&mut self, from: u16, number: u64, members: Vec<Departure>) {
        let arrival = Arrival { number, since: self.clock.stamp, members, suspended: None, is_revoked: false };
        self.peers[usize::from(from)].arrivals.push_back(arrival);
    }

    /// Ends the trial of the families that a worker knows we have, and notes those that it has taken back.
    pub(super) fn judge_arrivals(&mut self, from: u16, acknowledged: u64, revoked: &Range<u64>) {
        let arrivals = &mut self.peers[usize::from(from)].arrivals;
        arrivals.iter_mut().for_each(|arrival| arrival.is_revoked |= revoked.contains(&arrival.number));
        let (confirmed, rest) =
            arrivals.drain(..).partition::<VecDeque<_>, _>(|it| it.number < acknowledged && !it.is_revoked);
        *arrivals = rest;
        for Arrival { members, suspended, .. } in confirmed {
            for Departure { entity, session } in members {
                let slot = entity.and_then(|entity| self.engine.authority().slot(entity));
                slot.and_then(|slot| self.entities.get_mut(slot))
                    .into_iter()
                    .for_each(|owned| owned.is_on_trial = false);
                session.map(|session| self.guests.on_trial.remove(&session));
            }
            suspended.into_iter().for_each(|family| self.adopt_own(family, Adoption::Restored));
        }
    }

    /// Sets aside what is on trial while we are out of touch or its sender is, and drops what has been taken back. To gateways, both are
    /// handovers to ourselves.
    pub(super) fn suspend_doubtful(&mut self, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) {
        let (is_out_of_touch, own) = (self.clock.is_out_of_touch(), usize::from(self.identity.index));
        if self
            .peers
            .iter()
            .filter(|peer| !peer.is_given_up)
            .flat_map(|peer| &peer.arrivals)
            .all(|arrival| arrival.suspended.is_none())
        {
            self.peers[own].adopted = self.peers[own].sent;
        }
        for index in 0..self.peers.len() {
            let mut arrivals = std::mem::take(&mut self.peers[index].arrivals);
            for arrival in arrivals.iter_mut().filter(|it| it.suspended.is_none()) {
                if arrival.is_revoked || is_out_of_touch || self.clock.is_overdue(arrival.since) {
                    arrival.suspended = self.suspend(arrival, pack);
                }
            }
            arrivals.iter().any(|it| it.is_revoked).then(|| self.peers[index].ghosts.ask_afresh());
            arrivals.retain(|arrival| !arrival.is_revoked);
            self.peers[index].arrivals = arrivals;
        }
    }

    /// It waits for the application to settle a session's commands, unless that has been taken back.
    fn suspend(&mut self, arrival: &Arrival, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) -> Option<Family> {
        let sessions = arrival.members.iter().filter_map(|it| it.session).filter(|&it| self.guests.has(it));
        for session in sessions.filter(|&it| !self.engine.is_idle(it)).collect::<Vec<_>>() {
            arrival.is_revoked.then(|| self.end_session(session, Ending::Lost))?;
        }
        // What has got on since is ours for good, so it gets off as if its parent had been despawned.
        let entities = Vec::from_iter(arrival.members.iter().filter_map(|it| it.entity));
        let children = entities.iter().flat_map(|&entity| self.server().children(entity));
        for child in Vec::from_iter(children.filter(|child| !entities.contains(child))) {
            _ = self.engine.server_mut().detach(child);
        }
        let authority = self.engine.authority();
        let member = |&Departure { entity, session }: &Departure| {
            let slot = entity.and_then(|it| authority.slot(it)).filter(|&slot| self.entities.get(slot).is_some());
            Some((slot, session.filter(|&it| self.guests.has(it)))).filter(|&member| member != (None, None))
        };
        let mut members: Vec<Member> = arrival.members.iter().filter_map(member).collect();
        let parent = |&slot: &Slot| authority.slot(authority.facts(slot).parent?.0);
        members.sort_by_cached_key(|&(slot, _)| std::iter::successors(slot, parent).count());
        Some(self.give_up(&members, self.identity.index, pack))
    }
}
