//! Sending entities and their sessions to another worker.
//!
//! The receiver [adopts](super::adoption) a family at once, on [trial](super::trial). The sender keeps it until it is
//! acknowledged, and takes it back if the receiver is lost first.

use foldhash::HashSet;
use kenning_core::mesh::{Dialect, Facts, Place, Slot};
use kenning_core::{Entity, Server, Session};

use super::Worker;
use super::entities::Farewell;
use crate::message::{Family, Handover, PeerMessage, Whereabouts};
use crate::record;

const HANDOVERS_A_TICK: usize = 8192;

/// What is going to another worker. A session goes where the entity that it controls is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Departure {
    /// An entity that has left this worker's shards.
    pub entity: Option<Entity>,
    /// The session that controls it, or one that goes by itself. It ends here with no `Closed` event.
    pub session: Option<Session>,
}

pub(super) type Member = (Option<Slot>, Option<Session>);

impl Worker {
    /// The worker that should have an entity and its descendants, unless that is us. A child goes where its parent is.
    pub(super) fn destination(&self, Facts { parent, place, .. }: Facts, hysteresis: f64) -> Option<u16> {
        let authority = self.engine.authority();
        if let Some((parent, _)) = parent {
            return authority.source_of(authority.slot(parent)?).filter(|&it| it != self.identity.index);
        }
        let owner = |Place { space, point }| {
            let territory = &self.realms.open.get(&space)?.territory;
            let ours = territory.near([point; 2], hysteresis).find(|&worker| worker == self.identity.index);
            ours.or_else(|| territory.near([point; 2], 0.0).next())
        };
        place.and_then(owner).or_else(|| self.heir()).filter(|&it| it != self.identity.index)
    }

    /// Whether an entity may have to go before it is next filed.
    pub(super) fn is_near_border(&self, facts: Facts) -> bool {
        let is_near = |Place { space, point }| {
            let realm = self.realms.open.get(&space)?;
            let mut ours = realm.territory.near([point; 2], self.layout().hysteresis - realm.slack);
            let mut others = realm.territory.near([point; 2], realm.slack);
            Some(!ours.any(|it| it == self.identity.index) && others.any(|it| it != self.identity.index))
        };
        match facts.parent {
            Some(_) => self.destination(facts, 0.0).is_some(),
            None => self.is_draining() || facts.place.and_then(is_near) == Some(true),
        }
    }

    pub(super) fn can_take(&self, worker: u16) -> bool {
        self.can_hear(worker) && !self.peers[usize::from(worker)].channel.is_congested()
    }

    /// It follows the tick's batches, so every entity has been published before it is passed on.
    pub(super) fn hand_over(&mut self, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) {
        self.entities.unwelcome.expire(self.age);
        let (mut room, awaited) = (HANDOVERS_A_TICK, HashSet::from_iter(self.engine.awaited()));
        for slot in std::mem::take(&mut self.entities.strays) {
            let authority = self.engine.authority();
            let Some(facts) = self.entities.get(slot).map(|_| authority.facts(slot)) else { continue };
            let hysteresis = if self.entities.displaced.contains(&slot) { 0.0 } else { self.layout().hysteresis };
            let Some(to) = self.destination(facts, hysteresis) else {
                let is_near = (authority.is_mover(slot) || self.is_draining()) && self.is_near_border(facts);
                self.entities.strays.extend(is_near.then_some(slot));
                self.entities.displaced.remove(&slot);
                continue;
            };
            let family = (room > 0 && self.can_take(to))
                .then(|| self.members([slot].into_iter().chain(authority.descendants(slot))));
            match family.filter(|family| family.iter().all(|&member| self.may_go(member, to, &awaited))) {
                Some(family) => {
                    room = room.saturating_sub(family.len());
                    self.send_family(&family, to, pack);
                }
                None => _ = self.entities.strays.insert(slot),
            }
        }
        self.send_sessions(pack);
    }

    /// Those that are ours, each with the session that goes with it.
    fn members(&self, slots: impl Iterator<Item = Slot>) -> Vec<Member> {
        slots.filter_map(|slot| Some((Some(slot), self.engine.controller(self.entities.get(slot)?.entity)))).collect()
    }

    fn dialect_of(&self, worker: u16) -> Option<&Dialect> {
        self.dialects.of(self.peers[usize::from(worker)].declarations).ok().flatten()
    }

    fn may_go(&self, (slot, session): Member, to: u16, awaited: &HashSet<Entity>) -> bool {
        let is_free = |slot| {
            self.entities.get(slot).is_some_and(|it| {
                !it.is_on_trial && !awaited.contains(&it.entity) && self.entities.unwelcome.get(it.entity).is_none()
            }) && self.dialect_of(to).is_none_or(|dialect| self.engine.authority().fits(slot, dialect))
        };
        slot.is_none_or(is_free) && session.is_none_or(|session| self.may_session_go(session, to))
    }

    fn may_session_go(&self, session: Session, to: u16) -> bool {
        self.engine.is_idle(session)
            && !self.guests.on_trial.contains(&session)
            && self.dialect_of(to).is_none_or(|dialect| self.engine.fits(session, dialect))
    }

    /// Sends each session that controls an entity of another worker after it, and while draining each that has none here.
    fn send_sessions(&mut self, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) {
        for (session, to) in std::mem::take(&mut self.guests.leaving) {
            let (controlled, authority) = (self.engine.controlled(session), self.engine.authority());
            let is_here =
                controlled.and_then(|it| authority.slot(it)).is_some_and(|slot| self.entities.get(slot).is_some());
            if is_here || controlled.is_none() && !self.is_draining() || !self.can_take(to) {
                continue;
            }
            match self.may_session_go(session, to) {
                true => self.send_family(&[(None, Some(session))], to, pack),
                false => _ = self.guests.leaving.insert(session, to),
            }
        }
    }

    fn send_family(&mut self, members: &[Member], to: u16, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) {
        let family = self.give_up(members, to, pack);
        self.mail_family(family, to);
    }

    pub(super) fn mail_family(&mut self, family: Family, to: u16) {
        self.mail(to, &PeerMessage::Family(family.clone()));
        let peer = &mut self.peers[usize::from(to)];
        peer.unconfirmed.push_back((peer.channel.pushed() - 1, family));
    }

    pub(super) fn give_up(
        &mut self,
        members: &[Member],
        to: u16,
        pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>,
    ) -> Family {
        let authority = self.engine.authority();
        let mut spaces =
            Vec::from_iter(members.iter().filter_map(|(slot, _)| Some(authority.facts((*slot)?).place?.space)));
        spaces.dedup();
        let realms = spaces.iter().filter_map(|space| Some(self.realms.open.get(space)?.listing.clone())).collect();
        // All are packed before any is a ghost.
        let mut depart = |&(slot, session): &Member| {
            let mut state = Vec::new();
            let owned = slot.and_then(|slot| Some((slot, self.entities.get(slot)?)));
            owned
                .into_iter()
                .for_each(|(slot, it)| record::put_state(authority, slot, it.epoch + 1, false, &mut state));
            (state, pack(self.engine.server(), Departure { entity: owned.map(|(_, it)| it.entity), session }))
        };
        let packed: Vec<_> = members.iter().map(&mut depart).collect();
        let peer = &mut self.peers[usize::from(to)];
        peer.sent += 1;
        let handed_to = Some((to, [peer.epoch, peer.sent]));
        let hand = |(&(slot, session), (state, payload)): (&Member, _)| {
            let entity = slot.and_then(|slot| {
                let (entity, epoch) = self.entities.get(slot).map(|it| (it.entity, it.epoch))?;
                self.withdraw(slot, Farewell { epoch, handed_to });
                let belongings = self.engine.authority_mut().give_up(slot, to);
                self.leave_ghost(slot, entity, epoch + 1, to);
                self.note_fate(entity, Whereabouts::Near(to));
                self.post.counters.handovers += 1;
                Some((state, belongings))
            });
            Handover { entity, session: session.and_then(|session| self.see_off(session, to)), payload }
        };
        Family { realms, members: members.iter().zip(packed).map(hand).collect(), is_returned: false }
    }
}
