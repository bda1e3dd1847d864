//! Passing entities and their sessions from one worker to another.

use kenning_core::mesh::{Facts, Place, Slot};
use kenning_core::{Entity, Server, Session};
use kenning_wire::codec::{Decoded, Malformed, require};

use super::Worker;
use super::entities::Farewell;
use crate::Address;
use crate::channel::{Channel, Packet};
use crate::clock::Stamp;
use crate::message::{Handover, Mail, Message, RealmListing};
use crate::record::{self, Record};

const HANDOVERS_A_TICK: usize = 8192;
const BEATS_A_SECOND: u32 = 8;

/// What is going to another worker. A session goes where the entity that it controls is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Departure {
    /// An entity that has left this worker's shards.
    pub entity: Option<Entity>,
    /// The session that controls it, or one that was given control of another worker's entity. It ends here with no
    /// `Closed` event.
    pub session: Option<Session>,
}

/// Another worker. All of it starts over when that is replaced, and what was on its way there is lost with it.
#[derive(Default)]
pub(super) struct Peer {
    /// 0 until it is heard from.
    pub epoch: u64,
    pub sent: u64,
    pub adopted: u64,
    /// This tick's records for entities that it has been handed.
    pub writes: Vec<u8>,
    pub channel: Channel,
    last_heard: Stamp,
    /// Whether its last mail was for an earlier holder of our place, or for none.
    needs_our_epoch: bool,
}

impl Worker {
    /// The worker that should have an entity and its descendants, unless that is us. A child goes where its parent has gone.
    #[inline]
    pub(super) fn destination(&self, facts: Facts) -> Option<u16> {
        if let Some((parent, _)) = facts.parent {
            return self.entities.handed_to(self.engine.authority().slot(parent)?);
        }
        let Place { space, point } = facts.place?;
        let territory = &self.realms.get(&space)?.territory;
        let is_ours = territory.near([point; 2], self.layout.hysteresis).any(|worker| worker == self.identity.index);
        if is_ours { None } else { territory.near([point; 2], 0.0).next() }
    }

    fn can_take(&self, worker: u16) -> bool {
        let is_able = |peer: &Peer| !self.clock.is_silent(peer.last_heard) && !peer.channel.has_overflowed();
        self.peers.get(usize::from(worker)).is_some_and(|peer| peer.epoch != 0 && is_able(peer))
    }

    /// It follows the tick's batches, so every entity has been published before it is passed on.
    pub(super) fn hand_over(&mut self, mut pack: impl FnMut(&Server, Departure) -> Vec<u8>) {
        for peer in self.peers.iter_mut().filter(|peer| !peer.writes.is_empty()) {
            peer.channel.push(&Mail::Writes(std::mem::take(&mut peer.writes)));
        }
        let mut room = HANDOVERS_A_TICK;
        for slot in std::mem::take(&mut self.entities.strays) {
            let authority = self.engine.authority();
            let to = self.destination(authority.facts(slot)).filter(|_| self.entities.handed_to(slot).is_none());
            let Some(to) = to else { continue };
            let family = [slot]
                .into_iter()
                .chain(authority.descendants(slot))
                .filter(|&it| self.entities.handed_to(it).is_none());
            let family: Vec<_> = family.map(|it| (it, self.engine.controller(authority.facts(it).entity))).collect();
            let are_idle = family.iter().filter_map(|&(_, session)| session).all(|it| self.engine.is_idle(it));
            if room > 0 && self.can_take(to) && are_idle {
                room = room.saturating_sub(family.len());
                self.send_family(&family, to, &mut pack);
            } else {
                self.entities.strays.insert(slot);
            }
        }
        self.send_sessions(pack);
        self.drop_ghosts();
    }

    /// They go as one item, so that no worker ever has only some of them.
    fn send_family(
        &mut self,
        family: &[(Slot, Option<Session>)],
        to: u16,
        mut pack: impl FnMut(&Server, Departure) -> Vec<u8>,
    ) {
        let place = self.engine.authority().facts(family[0].0).place;
        let Some(realm) = place.and_then(|place| self.realms.get(&place.space)).map(|it| it.listing.clone()) else {
            return;
        };
        let mut depart = |&(slot, session): &(Slot, Option<Session>)| {
            pack(self.engine.server(), Departure { entity: Some(self.engine.authority().facts(slot).entity), session })
        };
        let payloads: Vec<_> = family.iter().map(&mut depart).collect();
        self.peers[usize::from(to)].sent += 1;
        let ghosts = self.entities.ghosts.len();
        let handovers =
            family.iter().zip(payloads).filter_map(|(&it, payload)| self.give_up(it, to, payload)).collect();
        self.peers[usize::from(to)].channel.push(&Mail::Family(realm, handovers));
        // Dropping a parent first would detach its children, and that would follow them.
        let dropped_last = self.entities.ghosts.split_off(ghosts);
        self.entities.ghosts.extend(dropped_last.into_iter().rev());
    }

    fn give_up(&mut self, (slot, session): (Slot, Option<Session>), to: u16, payload: Vec<u8>) -> Option<Handover> {
        let owned = self.entities.get_mut(slot)?;
        let (entity, epoch, mut state) = (owned.facts.entity, owned.epoch, Vec::new());
        owned.handed_to = Some(to);
        let authority = self.engine.authority_mut();
        authority.set_handed_over(slot, true);
        record::put_state(authority, slot, epoch + 1, false, &mut state);
        let (velocity, past, census_key) =
            (authority.give_up_coast(slot), authority.give_up_past(slot), authority.strike_off(slot));
        let moving_session = session.and_then(|session| self.see_off(session, to));

        let peer = &self.peers[usize::from(to)];
        self.withdraw(slot, Farewell { epoch, handed_to: Some((to, [peer.epoch, peer.sent])) });
        self.entities.ghosts.push_back((entity, epoch, self.engine.server().last_tick()));
        self.post.counters.handovers += 1;
        Some(Handover { entity, state, velocity, past, census_key, payload, moving_session })
    }

    /// Sends each session that controls an entity of another worker after it.
    fn send_sessions(&mut self, mut pack: impl FnMut(&Server, Departure) -> Vec<u8>) {
        for (session, to) in std::mem::take(&mut self.guests.leaving) {
            let slot = self.engine.controlled(session).map(|entity| self.engine.authority().slot(entity));
            let is_far = |slot: Option<Slot>| {
                slot.and_then(|slot| self.entities.get_mut(slot)).is_none_or(|it| it.handed_to.is_some())
            };
            if !slot.is_some_and(is_far) || !self.can_take(to) {
                continue;
            }
            if !self.engine.is_idle(session) {
                self.guests.leaving.insert(session, to);
                continue;
            }
            let payload = pack(self.engine.server(), Departure { entity: None, session: Some(session) });
            if let Some(moving_session) = self.see_off(session, to) {
                self.peers[usize::from(to)].channel.push(&Mail::Session(moving_session, payload));
            }
        }
    }

    fn drop_ghosts(&mut self) {
        let server = self.engine.server();
        let oldest = server.last_tick().saturating_sub(server.catalog().tick_hz.into());
        while let Some((entity, epoch, _)) = self.entities.ghosts.pop_front_if(|&mut (.., since)| since < oldest) {
            let Some(slot) = self.engine.authority().slot(entity) else { continue };
            if self.entities.get_mut(slot).is_none_or(|owned| owned.epoch != epoch) {
                continue;
            }
            if self.engine.authority().has_children(slot) {
                self.entities.ghosts.push_back((entity, epoch, self.engine.server().last_tick()));
            } else {
                self.entities.take(slot);
                _ = self.engine.server_mut().despawn(entity);
            }
        }
    }

    pub(super) fn send_mail(&mut self) {
        let (is_due, wall_time) = (self.is_due(BEATS_A_SECOND), self.engine.authority().walls().time());
        for (index, peer) in (0..).zip(&mut self.peers).filter(|(index, _)| *index != self.identity.index) {
            if is_due || peer.epoch == 0 || std::mem::take(&mut peer.needs_our_epoch) || !peer.channel.is_idle() {
                let mail = Message::Mail { to_epoch: peer.epoch, wall_time, packet: peer.channel.packet() };
                self.post.send(Address::Worker(index), &mail, &[]);
            }
        }
    }

    pub(super) fn take_mail(&mut self, from: u16, epoch: u64, to_epoch: u64, packet: &Packet) -> Decoded<()> {
        let peer = self.peers.get_mut(usize::from(from)).filter(|_| from != self.identity.index);
        let peer = peer.ok_or(Malformed("mail is from no other worker"))?;
        if epoch > peer.epoch {
            *peer = Peer { epoch, ..Peer::default() };
        }
        if epoch < peer.epoch {
            return Ok(());
        }
        (peer.last_heard, peer.needs_our_epoch) = (self.clock.stamp, to_epoch != self.identity.epoch);
        if peer.needs_our_epoch {
            return Ok(());
        }
        let mail = peer.channel.accept(packet)?;
        let take = |mail| match mail {
            Mail::Family(realm, handovers) => {
                self.peers[usize::from(from)].adopted += 1;
                self.adopt_family(&realm, handovers)
            }
            Mail::Writes(records) => {
                let outcome = Record::all(&records).try_for_each(|record| self.take_write(&record?));
                self.engine.authority_mut().link_families();
                outcome
            }
            Mail::Session(moving_session, payload) => self.welcome(&moving_session, None, payload),
            Mail::Walls(patch) => self.take_walls(&patch),
        };
        mail.into_iter().map(take).fold(Ok(()), Result::and)
    }

    fn adopt_family(&mut self, realm: &RealmListing, handovers: Vec<Handover>) -> Decoded<()> {
        if self.engine.authority().spaces().realm(realm.space).is_none() {
            let declaration =
                serde_json::from_str(&realm.declaration).map_err(|_| Malformed("a realm cannot be read"))?;
            self.engine.authority_mut().open_realm(&realm.name, declaration);
        }
        handovers.into_iter().map(|handover| self.adopt(handover)).fold(Ok(()), Result::and)
    }

    /// Its parent has come before it.
    fn adopt(
        &mut self,
        Handover { entity, state, velocity, past, census_key, payload, moving_session }: Handover,
    ) -> Decoded<()> {
        let Some(Ok(Record::State { facts, epoch, fields, .. })) = Record::all(&state).next() else {
            return Err(Malformed("a handover has no state"));
        };
        require(facts.entity == entity, "a handover has another entity's state")?;
        let (was_here, authority) = (self.engine.authority().slot(entity).is_some(), self.engine.authority_mut());
        authority.restate(facts, fields, false)?;
        authority.link_families();
        let slot = authority.slot(entity).ok_or(Malformed("a handover left no entity"))?;
        authority.set_handed_over(slot, false);
        match self.entities.get_mut(slot) {
            Some(owned) if was_here && owned.handed_to.is_some() => {}
            // The slot's last tenant was despawned since the tick.
            _ => self.disown(slot),
        }
        // Its first step here follows the tick that publishes it.
        self.entities.begin(slot, facts, epoch, self.engine.server().last_tick() + 1);
        self.engine.authority_mut().resume_past(entity, past);
        census_key.into_iter().for_each(|key| self.engine.authority_mut().enrol(slot, key));
        let mut outcome = Ok(());
        match moving_session {
            Some(moving_session) => outcome = self.welcome(&moving_session, Some(entity), payload),
            None => self.engine.announce(Some(entity), None, payload),
        }
        outcome.and(velocity.map_or(Ok(()), |velocity| self.engine.authority_mut().resume_coast(slot, velocity)))
    }

    /// If the entity has gone on from here too, the write follows it with our next tick.
    fn take_write(&mut self, record: &Record<'_>) -> Decoded<()> {
        match *record {
            Record::State { facts, fields, .. } if self.engine.authority().slot(facts.entity).is_some() => {
                self.engine.authority_mut().restate(facts, fields, false)
            }
            Record::Forget { entity, .. } => {
                _ = self.engine.server_mut().despawn(entity);
                Ok(())
            }
            Record::Update { entity, point, is_teleport, changed, fields } => {
                self.engine.authority_mut().amend(entity, point, is_teleport, changed, fields)
            }
            Record::Velocity { entity, velocity } => {
                self.engine.authority_mut().amend_velocity(entity, velocity);
                Ok(())
            }
            Record::State { .. } | Record::Handed { .. } | Record::Count { .. } => Ok(()),
        }
    }
}
