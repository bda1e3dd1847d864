//! The sessions that a worker's application has, and their traffic with the gateways that they are on.

use std::collections::{BTreeMap, VecDeque};

use kenning_core::mesh::{
    Closing, Decision, Order, Recipients, Relayed, RelayedQuality, RelayedRoute, TickExport, WorkerEngine,
};
use kenning_core::{Ending, Entity, Link, Region, ServerEvent, Session, Steer, Topic};
use kenning_wire::codec::Decoded;

use super::Worker;
use crate::message::{Letter, News, Note, SessionAddress, SessionHandover, Word};
use crate::publisher::Mask;

struct Question {
    slot: u8,
    id: u64,
    decision: Decision,
}

#[derive(Default)]
pub(super) struct Guests {
    /// The greetings that the application has yet to decide.
    greetings: BTreeMap<Link, SessionAddress>,
    addresses: BTreeMap<Session, SessionAddress>,
    sessions: BTreeMap<(u8, u64), Session>,
    /// Those that have taken news since the last tick.
    read_up: Vec<Session>,
    questions: Vec<Question>,
    /// Sessions that should be with another worker.
    pub leaving: BTreeMap<Session, u16>,
}

impl Guests {
    fn add(&mut self, session: Session, origin: SessionAddress) {
        self.addresses.insert(session, origin);
        self.sessions.insert((origin.slot, origin.guest), session);
    }

    fn remove(&mut self, session: Session) -> Option<SessionAddress> {
        self.leaving.remove(&session);
        self.addresses.remove(&session).inspect(|origin| _ = self.sessions.remove(&(origin.slot, origin.guest)))
    }

    pub fn drop_gateway(&mut self, slot: u8, engine: &mut WorkerEngine) {
        while let Some((_, &session)) = self.sessions.range((slot, 0)..=(slot, u64::MAX)).next() {
            self.remove(session);
            engine.end(session, Ending::Lost);
        }
        self.greetings.retain(|_, origin| origin.slot != slot);
        self.questions.retain(|question| question.slot != slot);
    }
}

impl Worker {
    pub(super) fn take_letter(&mut self, slot: u8, gateway_epoch: u64, letter: Letter) -> Decoded<()> {
        let (guest, number, news) = match letter {
            Letter::News { guest, number, news } => (guest, number, news),
            Letter::Greeting { guest, kind, token, address } => {
                let origin = SessionAddress { slot, gateway_epoch, guest, hop: 0, taken: 0 };
                self.guests.greetings.extend(self.engine.greet(kind, token, address).map(|link| (link, origin)));
                return Ok(());
            }
        };
        // The news of a session that has left is sent again to the worker that has it.
        let Some(&session) = self.guests.sessions.get(&(slot, guest)) else { return Ok(()) };
        match self.guests.addresses.get_mut(&session) {
            Some(origin) if origin.taken.checked_add(1) == Some(number) => origin.taken = number,
            _ => return Ok(()),
        }
        self.guests.read_up.push(session);
        let own_tick = |theirs| self.gateways.get(&slot).map_or(theirs, |link| link.shown.own_tick(theirs));
        match news {
            News::Command(command) => self.engine.deliver(session, &command, own_tick)?,
            News::Input(input) => self.engine.deliver_input(session, &input, own_tick)?,
            News::Request { id, set, key } => match self.engine.ask(session, &set, key) {
                Some(decision) => self.guests.questions.push(Question { slot, id, decision }),
                None => self.tell(Mask::of(slot), &Note::Busy(id)),
            },
            News::Realm(space) => self.engine.note_realm(session, space),
            News::RealmClosed(space) => {
                let event = self.realm_handles.get(&space).map(|&realm| ServerEvent::RealmClosed(session, realm));
                event.into_iter().for_each(|event| self.engine.notify(event));
            }
            News::KeysRefused(set) => self.engine.refuse_keys(session, set),
            News::Detached => {
                self.engine.note_quality(session, None);
                self.engine.notify(ServerEvent::Detached(session));
            }
            News::Resumed => self.engine.notify(ServerEvent::Resumed(session)),
            News::Deprived(entity) => self.engine.deprive(session, entity),
            News::GoTo(worker) => _ = self.guests.leaving.insert(session, worker),
            News::Left | News::Lost | News::Closed(_) => {
                self.say(session, Word::Took(number));
                self.guests.remove(session);
                self.engine.end(session, news.ending().unwrap_or(Ending::Lost));
            }
        }
        Ok(())
    }

    pub(super) fn take_qualities(&mut self, slot: u8, qualities: &[(u64, RelayedQuality)]) {
        for &(guest, quality) in qualities {
            let session = self.guests.sessions.get(&(slot, guest));
            session.into_iter().for_each(|&session| self.engine.note_quality(session, Some(quality)));
        }
    }

    /// Passes on what the application said about sessions, and its events.
    pub(super) fn relay(&mut self, export: &mut TickExport) {
        let mut closed = VecDeque::new();
        let mut calls = std::mem::take(&mut self.relayed);
        for relayed in calls.drain(..) {
            match relayed {
                Relayed::Admitted(link, session, admission) => match self.guests.greetings.remove(&link) {
                    Some(origin) => {
                        self.guests.add(session, origin);
                        self.expect_groups(session);
                        self.tell(Mask::of(origin.slot), &Note::Admitted { guest: origin.guest, admission });
                    }
                    None => self.engine.end(session, Ending::Lost),
                },
                Relayed::Rejected(link, closing) => {
                    if let Some(SessionAddress { slot, guest, .. }) = self.guests.greetings.remove(&link) {
                        self.tell(Mask::of(slot), &Note::Rejected { guest, closing });
                    }
                }
                Relayed::Order(session, order) => {
                    if matches!(order, Order::Steer(Steer::Keys(..) | Steer::Profile(_) | Steer::Enter(_))) {
                        self.expect_groups(session);
                    }
                    let hides = matches!(order, Order::Steer(Steer::Mask(_) | Steer::Hidden(_)));
                    self.say(session, Word::Order(order));
                    if let Some(origin) = self.guests.addresses.get(&session).filter(|_| hides) {
                        self.gateways.entry(origin.slot).and_modify(|link| link.secrets_due = link.channel.pushed());
                    }
                }
                Relayed::Claimed(claim) => self.tell(self.publisher.slots(), &Note::Claimed(claim)),
                Relayed::Closed(session, closing, events) => closed.push_back((events, session, closing)),
            }
        }
        self.relayed = calls;
        let mut behind = None;
        for (index, (to, event)) in export.events.drain(..).enumerate() {
            while let Some((_, session, closing)) = closed.pop_front_if(|(events, ..)| *events <= index) {
                self.close(session, closing);
            }
            match to {
                Some(Recipients::Many(route)) => {
                    // Subscriptions trail the sessions by a round trip, which a reliable event cannot allow for.
                    let gateways = match route {
                        RelayedRoute::Near(..) | RelayedRoute::Holders(..) | RelayedRoute::Group(..)
                            if event.is_reliable =>
                        {
                            self.publisher.slots()
                        }
                        RelayedRoute::Near(..) | RelayedRoute::Holders(..) | RelayedRoute::Group(..) => {
                            self.gateways_of(&route) | *behind.get_or_insert_with(|| self.gateways_behind())
                        }
                        _ => self.gateways_of(&route),
                    };
                    self.tell(gateways, &Note::Event(route, event));
                }
                Some(Recipients::One(session)) => self.say(session, Word::Event(event)),
                None => {}
            }
        }
        closed.into_iter().for_each(|(_, session, closing)| self.close(session, closing));
        self.guests.read_up.sort_unstable();
        self.guests.read_up.dedup();
        while let Some(session) = self.guests.read_up.pop() {
            let taken = self.guests.addresses.get(&session).map(|origin| origin.taken);
            taken.into_iter().for_each(|taken| self.say(session, Word::Took(taken)));
        }
        for question in std::mem::take(&mut self.guests.questions) {
            match question.decision.get() {
                Some(&code) => self.tell(Mask::of(question.slot), &Note::Answer { id: question.id, code }),
                None => self.guests.questions.push(question),
            }
        }
    }

    fn close(&mut self, session: Session, closing: Closing) {
        self.say(session, Word::Order(Order::Close(closing)));
        self.guests.remove(session);
    }

    /// Allows a session's gateway a second to subscribe to the groups that the session may have come to hold.
    fn expect_groups(&mut self, session: Session) {
        let (server, origin) = (self.engine.server(), self.guests.addresses.get(&session));
        if let Some(link) = origin.and_then(|origin| self.gateways.get_mut(&origin.slot)) {
            link.regrouping_until = server.last_tick() + u64::from(server.catalog().tick_hz);
        }
    }

    /// The gateways that have yet to subscribe to where one of our sessions is.
    fn gateways_behind(&self) -> Mask {
        let is_behind = |&(&session, origin): &(&Session, &SessionAddress)| {
            let subscribers =
                |it: Region| self.publisher.mask(Topic::Region(it)) | self.publisher.mask(Topic::Space(it.space));
            self.engine
                .region_of(session)
                .is_some_and(|region| !subscribers(region).slots().any(|it| it == origin.slot))
        };
        self.guests
            .addresses
            .iter()
            .filter(is_behind)
            .fold(Mask::default(), |all, (_, origin)| all | Mask::of(origin.slot))
    }

    /// The gateways whose subscriptions say that they have a session that hears an event.
    fn gateways_of(&self, route: &RelayedRoute) -> Mask {
        let (publisher, all) = (&self.publisher, self.publisher.slots());
        match *route {
            RelayedRoute::Near(space, at) => {
                let region = self.engine.authority().spaces().region_near(space, at);
                let near = region.map(|region| publisher.mask(Topic::Region(region)));
                near.unwrap_or_default() | publisher.mask(Topic::Space(space))
            }
            RelayedRoute::Holders(entity, ..) => publisher.audience(entity.reference().serial()).unwrap_or(all),
            RelayedRoute::Controller(entity) => {
                let origin = self.engine.controller(entity).and_then(|session| self.guests.addresses.get(&session));
                origin.map_or(all, |origin| Mask::of(origin.slot))
            }
            RelayedRoute::Group(set, key, _) => {
                let tick = self.engine.server().last_tick();
                let regrouping = self.gateways.iter().filter(|(_, link)| tick < link.regrouping_until);
                regrouping.fold(publisher.mask(Topic::Group(set, key)), |mask, (&slot, _)| mask | Mask::of(slot))
            }
            RelayedRoute::Everyone | RelayedRoute::Mask(_) | RelayedRoute::Realm(_) | RelayedRoute::Subtree(_) => all,
        }
    }

    fn say(&mut self, session: Session, word: Word) {
        if let Some(&SessionAddress { slot, guest, hop, .. }) = self.guests.addresses.get(&session) {
            self.tell(Mask::of(slot), &Note::Guest { guest, hop, word });
        }
    }

    pub(super) fn see_off(&mut self, session: Session, to: u16) -> Option<SessionHandover> {
        self.say(session, Word::LeftFor(to));
        let origin = self.guests.remove(session)?;
        Some(SessionHandover {
            address: SessionAddress { hop: origin.hop.wrapping_add(1), ..origin },
            transfer: self.engine.send_away(session),
        })
    }

    /// Takes a session from another worker. The application is told of it before any news of its end.
    pub(super) fn welcome(
        &mut self,
        moving_session: &SessionHandover,
        entity: Option<Entity>,
        payload: Vec<u8>,
    ) -> Decoded<()> {
        let SessionHandover { address: origin, transfer } = moving_session;
        let taken = self.engine.take_in(transfer);
        let Ok(Some(session)) = taken else {
            entity.is_some().then(|| self.engine.announce(entity, None, payload));
            return taken.map(drop);
        };
        self.engine.announce(entity, Some(session), payload);
        // It can come before its gateway's first word does.
        let is_linked = self.link_with(origin.slot, origin.gateway_epoch);
        if is_linked && !self.guests.sessions.contains_key(&(origin.slot, origin.guest)) {
            self.guests.add(session, *origin);
            self.say(session, Word::Arrived(origin.taken));
        } else {
            self.engine.end(session, Ending::Lost);
        }
        Ok(())
    }
}
