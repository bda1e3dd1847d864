//! Passing entities and their sessions from one worker to another.
//!
//! The receiver adopts a family at once, on trial. The sender keeps it until it is acknowledged, and takes it back if the
//! receiver is lost first. So that it is then in only one place, nothing on trial is passed on, and a worker that is out
//! of touch, or has no word from the sender, sets it aside well before the sender would give up.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashSet;
use kenning_core::mesh::{Dialect, Facts, Place, Slot};
use kenning_core::{Ending, Entity, Server, Session};
use kenning_wire::codec::{Decoded, Malformed};

use super::Worker;
use super::entities::Farewell;
use crate::clock::Stamp;
use crate::message::{Family, Handover, Mail, RealmListing, Whereabouts};
use crate::record::{self, Record};

const HANDOVERS_A_TICK: usize = 8192;
/// What is taken back has an epoch, and its session a hop, beyond any that the receiver can have given it.
const LEAP: u64 = 8;
/// How long an entity that has been handed back stays, before it is offered again.
const SECONDS_UNWELCOME: u64 = 60;

/// What is going to another worker. A session goes where the entity that it controls is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Departure {
    /// An entity that has left this worker's shards.
    pub entity: Option<Entity>,
    /// The session that controls it, or one that goes by itself. It ends here with no `Closed` event.
    pub session: Option<Session>,
}

type Member = (Option<Slot>, Option<Session>);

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

#[derive(Clone, Copy, PartialEq)]
enum Adoption {
    From(u16),
    /// It was ours, and never became another's.
    TakenBack,
    /// It was set aside.
    Restored,
}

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

    fn mail_family(&mut self, family: Family, to: u16) {
        self.mail(to, &Mail::Family(family.clone()));
        let peer = &mut self.peers[usize::from(to)];
        peer.unconfirmed.push_back((peer.channel.pushed() - 1, family));
    }

    fn give_up(&mut self, members: &[Member], to: u16, pack: &mut impl FnMut(&Server, Departure) -> Vec<u8>) -> Family {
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

    pub(super) fn adopt_from(&mut self, from: u16, number: u64, family: Family) -> Decoded<()> {
        if !family.is_returned && !self.has_room_for(&family, from) {
            self.peers[usize::from(from)].sent += 1;
            self.mail_family(Family { is_returned: true, ..family }, from);
            return Ok(());
        }
        let (mut members, is_returned) = (Vec::new(), family.is_returned);
        let outcome = self.adopt(family, Adoption::From(from), &mut members);
        for entity in members.iter().filter_map(|it| it.entity).filter(|_| is_returned) {
            tracing::warn!(
                ?entity,
                worker = from,
                "an entity was handed back: that worker has another realm of its name, or too many wide entities"
            );
            self.entities.unwelcome.insert(entity, (), self.age + SECONDS_UNWELCOME * self.tick_hz());
        }
        self.peers[usize::from(from)].arrivals.push_back(Arrival {
            number,
            since: self.clock.stamp,
            members,
            suspended: None,
            is_revoked: false,
        });
        outcome
    }

    /// It opens the family's realms, and leaves those that are wide as ghosts.
    fn has_room_for(&mut self, Family { realms, members, .. }: &Family, from: u16) -> bool {
        let is_open = |realm: &RealmListing| {
            self.open_realm(realm).is_ok() && self.engine.authority().spaces().realm(realm.space).is_some()
        };
        let mut has_room = realms.iter().all(is_open);
        for record in members.iter().filter_map(|it| Record::all(&it.entity.as_ref()?.0).next()?.ok()) {
            let Record::State { state, epoch } = record else { continue };
            if has_room && state.facts.wide_radius.is_some() {
                let dialect = self.dialects.of(self.peers[usize::from(from)].declarations).unwrap_or_default();
                has_room = self.engine.mirror().restate(&state, from, dialect).is_ok();
                let (entity, authority) = (state.facts.entity, self.engine.authority());
                let ghost = authority.slot(entity).filter(|&slot| authority.source_of(slot).is_some());
                ghost.into_iter().for_each(|slot| self.leave_ghost(slot, entity, epoch, from));
            }
        }
        has_room
    }

    /// Adopts again all that a lost worker had not acknowledged.
    pub(super) fn take_back(&mut self, from: u16) {
        while let Some((_, family)) = self.peers[usize::from(from)].unconfirmed.pop_front() {
            (!family.is_returned).then(|| self.adopt_own(family, Adoption::TakenBack));
        }
    }

    fn adopt_own(&mut self, family: Family, how: Adoption) {
        if let Err(cause) = self.adopt(family, how, &mut Vec::new()) {
            self.post.count_malformed(cause);
        }
    }

    fn adopt(
        &mut self,
        Family { realms, members, is_returned }: Family,
        how: Adoption,
        adopted: &mut Vec<Departure>,
    ) -> Decoded<()> {
        let declarations = match how {
            Adoption::From(it) if !is_returned => self.peers[usize::from(it)].declarations,
            _ => self.dialects.own_hash,
        };
        let is_back = is_returned || how == Adoption::TakenBack;
        let (leap, is_on_trial) = (LEAP * u64::from(is_back), matches!(how, Adoption::From(_)));
        let mut outcome = realms.iter().try_for_each(|realm| self.open_realm(realm));
        for Handover { entity, session, payload } in members {
            let entity = entity.map(|(state, belongings)| {
                let Some(Ok(Record::State { state, epoch })) = Record::all(&state).next() else {
                    return Err(Malformed("a handover has no state"));
                };
                let (entity, dialect, mirror) =
                    (state.facts.entity, self.dialects.of(declarations)?, &mut self.engine.mirror());
                let slot =
                    mirror.restate(&state, self.identity.index, dialect)?.ok_or(Malformed("an unknown archetype"))?;
                // Its parent has come before it.
                mirror.link_families();
                outcome = outcome.and(self.engine.authority_mut().take_over(slot, belongings, dialect));
                self.ghosts.provenance.transits.remove(&entity);
                let authority = self.engine.authority();
                let descendants =
                    authority.has_children(slot).then(|| authority.descendants(slot)).into_iter().flatten();
                self.entities.rejoined.extend(descendants.filter(|&it| authority.source_of(it).is_none()));
                // The slot's last tenant may have been despawned since the tick.
                self.disown(slot);
                self.entities.begin(slot, entity, epoch + leap, is_on_trial);
                Ok(entity)
            });
            let entity = entity.transpose().map_err(|cause| outcome = Err(cause)).unwrap_or_default();
            let session = session.map(|it| self.welcome(*it, declarations, leap)).transpose();
            let session = session.map_err(|cause| outcome = Err(cause)).unwrap_or_default().flatten();
            (entity.is_some() || session.is_some()).then(|| self.engine.announce(entity, session, payload));
            session.into_iter().for_each(|session| self.greet_arrival(session, is_back));
            self.guests.on_trial.extend(session.filter(|_| is_on_trial));
            adopted.push(Departure { entity, session });
        }
        outcome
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
