//! A worker's leaving the mesh, with nothing lost.

use super::Worker;
use crate::message::Mail;
use crate::{MeshError, Standing};

#[derive(Default)]
pub(super) struct Drain {
    /// Whether the application or an operator has asked for it.
    pub is_wanted: bool,
    /// The version of the plan under which it began.
    since: Option<u64>,
    has_bequeathed: bool,
    /// For how many ticks it has had nothing, while every other node knew that it is to be given nothing.
    quiet_ticks: u64,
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
        self.plan.standing(self.identity.index) == Standing::Left
    }

    #[inline]
    pub(super) fn is_draining(&self) -> bool {
        matches!(self.plan.standing(self.identity.index), Standing::Draining | Standing::Left)
    }

    /// While it drains, the worker that gets what is in no shard.
    pub(super) fn heir(&self) -> Option<u16> {
        self.plan.with_standing(Standing::Active).take_while(|_| self.is_draining()).find(|&it| self.can_take(it))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.drain.quiet_ticks > self.tick_hz() / 2
    }

    pub(super) fn go_on_draining(&mut self) {
        let Some(heir) = self.heir() else {
            self.drain.quiet_ticks = 0;
            return;
        };
        self.guests.send_all_to(heir);
        let has_nothing = self.entities.len() == 0 && self.guests.is_empty();
        if has_nothing && !std::mem::replace(&mut self.drain.has_bequeathed, true) {
            self.realms.listings().into_iter().for_each(|listing| self.mail(heir, &Mail::Realm(listing)));
            self.bequeath_walls(heir);
        }
        self.drain.has_bequeathed &= has_nothing;
        let version = *self.drain.since.get_or_insert(self.plan.version());
        let is_settled = |index: u16| {
            let peer = &self.peers[usize::from(index)];
            let is_done = peer.channel.is_acknowledged() && peer.arrivals.is_empty() && peer.plan >= version;
            is_done || index == self.identity.index || self.is_lost(index)
        };
        let is_quiet = has_nothing
            && self.plan.present().all(is_settled)
            && self.gateways.values().all(|link| link.channel.is_acknowledged() && link.plan >= version)
            && self.messages.is_idle()
            // A session that moves to another gateway may yet need them.
            && self.log.is_empty();
        self.drain.quiet_ticks = if is_quiet { self.drain.quiet_ticks + 1 } else { 0 };
    }
}
