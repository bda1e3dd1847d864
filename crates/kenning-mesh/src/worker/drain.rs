//! A worker's leaving the mesh, with nothing lost.

use std::collections::BTreeMap;

use super::Worker;
use super::links::GatewayLink;
use crate::message::PeerMessage;
use crate::{MeshError, WorkerState};

#[derive(Default)]
pub(super) struct Drain {
    /// Whether the application or an operator has asked for it.
    pub is_wanted: bool,
    /// The version of the plan under which it began.
    since: Option<u64>,
    /// While it has nothing, what it had said by then.
    last_words: Option<LastWords>,
    /// For how many ticks it has had nothing, while every other node knew that it is to be given nothing.
    quiet_ticks: u64,
}

/// How far its channels and its events had come. It does not wait for what follows, which may have no end.
struct LastWords {
    /// By worker, with its epoch.
    mail: Vec<(u64, u64)>,
    /// By link.
    notes: BTreeMap<u64, u64>,
    events: u64,
}

impl Worker {
    /// Has it hand all its entities and sessions to the others. Go on ticking until it [is drained](Self::is_drained).
    ///
    /// It fails if no other worker is active.
    pub fn drain(&mut self) -> Result<(), MeshError> {
        if !self.is_draining() {
            self.plan.draining(self.plan.name(self.identity.index))?;
        }
        self.drain.is_wanted = true;
        Ok(())
    }

    /// Whether it has left the mesh, so that the process can end.
    pub fn is_drained(&self) -> bool {
        self.plan.state(self.identity.index) == WorkerState::Left
    }

    /// Whether it is passing all that it has to the others. The game should then spawn nothing more, and emit nothing for the whole world.
    #[inline]
    pub fn is_draining(&self) -> bool {
        matches!(self.plan.state(self.identity.index), WorkerState::Draining | WorkerState::Left)
    }

    /// While it drains, the worker that gets what is in no shard.
    pub(super) fn heir(&self) -> Option<u16> {
        self.plan.in_state(WorkerState::Active).take_while(|_| self.is_draining()).find(|&it| self.can_take(it))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.drain.quiet_ticks > self.tick_hz() / 2 && self.messages.is_idle()
    }

    pub(super) fn go_on_draining(&mut self) {
        let Some(heir) = self.heir() else {
            self.drain.quiet_ticks = 0;
            return;
        };
        self.guests.send_all_to(heir);
        let has_nothing = self.entities.len() == 0 && self.guests.is_empty();
        if !has_nothing {
            self.drain.last_words = None;
        } else if self.drain.last_words.is_none() {
            self.realms.listings().into_iter().for_each(|listing| self.mail(heir, &PeerMessage::Realm(listing)));
            self.bequeath_walls(heir);
            self.drain.last_words = Some(LastWords {
                mail: self.peers.iter().map(|peer| (peer.epoch, peer.channel.pushed())).collect(),
                notes: self.gateways.values().map(|link| (link.number, link.channel.pushed())).collect(),
                events: self.log.count(),
            });
        }
        let version = *self.drain.since.get_or_insert(self.plan.version());
        let are_heard = |LastWords { mail, notes, events }: &LastWords| {
            let is_settled = |index: u16| {
                let peer = &self.peers[usize::from(index)];
                let has_mail =
                    |&(epoch, pushed): &(u64, u64)| peer.epoch > epoch || peer.channel.acknowledged() >= pushed;
                let is_done = mail.get(usize::from(index)).is_none_or(has_mail)
                    && peer.arrivals.is_empty()
                    && peer.plan >= version;
                is_done || index == self.identity.index || self.is_lost(index)
            };
            let is_told = |link: &GatewayLink| {
                Some(&link.channel.acknowledged()) >= notes.get(&link.number) && link.plan >= version
            };
            // A session that moves to another gateway may yet need the events.
            self.plan.present().all(is_settled)
                && self.gateways.values().all(is_told)
                && self.log.forgotten() >= *events
        };
        let is_quiet = self.drain.last_words.as_ref().is_some_and(are_heard);
        self.drain.quiet_ticks = if is_quiet { self.drain.quiet_ticks + 1 } else { 0 };
    }
}
