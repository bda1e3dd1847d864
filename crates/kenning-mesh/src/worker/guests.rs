//! The sessions that a worker's application has, and their traffic with the gateways that they are on.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use kenning_core::node::{Audience, Closing, Exported, ExportedEvent, Node, Order, Relayed};
use kenning_core::{Ending, Entity, Link, Region, ServerEvent, Session, Topic};
use kenning_wire::codec::Decoded;

use super::Worker;
use crate::message::{Letter, News, Note, Passenger, Ticket, Word};
use crate::publisher::Mask;

struct Question {
    slot: u8,
    id: u64,
    decision: Arc<OnceLock<u32>>,
}

#[derive(Default)]
pub(super) struct Guests {
    /// The greetings that the application has yet to decide.
    greetings: BTreeMap<Link, Ticket>,
    tickets: BTreeMap<Session, Ticket>,
    sessions: BTreeMap<(u8, u64), Session>,
    /// Those that have taken news since the last tick.
    read_up: Vec<Session>,
    questions: Vec<Question>,
    /// Sessions that should be with another worker.
    pub leaving: BTreeMap<Session, u16>,
}

impl Guests {
    fn add(&mut self, session: Session, ticket: Ticket) {
        self.tickets.insert(session, ticket);
        self.sessions.insert((ticket.slot, ticket.guest), session);
    }

    fn remove(&mut self, session: Session) -> Option<Ticket> {
        self.leaving.remove(&session);
        self.tickets.remove(&session).inspect(|ticket| _ = self.sessions.remove(&(ticket.slot, ticket.guest)))
    }

    pub fn drop_gateway(&mut self, slot: u8, node: &mut Node) {
        while let Some((_, &session)) = self.sessions.range((slot, 0)..=(slot, u64::MAX)).next() {
            self.remove(session);
            node.end(session, Ending::Lost);
        }
        self.greetings.retain(|_, ticket| ticket.slot != slot);
        self.questions.retain(|question| question.slot != slot);
    }
}

impl Worker {
    pub(super) fn take_letter(&mut self, slot: u8, gateway_epoch: u64, letter: Letter) -> Decoded<()> {
        let (guest, number, news) = match letter {
            Letter::News { guest, number, news } => (guest, number, news),
            Letter::Greeting { guest, kind, token, address } => {
                let ticket = Ticket { slot, gateway_epoch, guest, hop: 0, taken: 0 };
                self.guests.greetings.insert(self.node.greet(kind, token, address), ticket);
                return Ok(());
            }
        };
        // The news of a session that has left is sent again to the worker that has it.
        let Some(&session) = self.guests.sessions.get(&(slot, guest)) else { return Ok(()) };
        match self.guests.tickets.get_mut(&session) {
            Some(ticket) if ticket.taken.checked_add(1) == Some(number) => ticket.taken = number,
            _ => return Ok(()),
        }
        self.guests.read_up.push(session);
        match news {
            News::Command(command) => self.node.deliver(session, &command)?,
            News::Request { id, set, key } => match self.node.ask(session, &set, key) {
                Some(decision) => self.guests.questions.push(Question { slot, id, decision }),
                None => self.tell(Mask::of(slot), &Note::Busy(id)),
            },
            News::Realm(space) => self.node.note_realm(session, space),
            News::RealmClosed(space) => {
                let event = self.realm_handles.get(&space).map(|&realm| ServerEvent::RealmClosed(session, realm));
                event.into_iter().for_each(|event| self.node.notify(event));
            }
            News::KeysRefused(set) => self.node.refuse_keys(session, set),
            News::Detached => self.node.notify(ServerEvent::Detached(session)),
            News::Resumed => self.node.notify(ServerEvent::Resumed(session)),
            News::GoTo(worker) => _ = self.guests.leaving.insert(session, worker),
            News::Left | News::Lost | News::Closed(_) => {
                self.say(session, Word::Took(number));
                self.guests.remove(session);
                self.node.end(session, news.ending().unwrap_or(Ending::Lost));
            }
        }
        Ok(())
    }

    /// Passes on what the application said about sessions, and its events.
    pub(super) fn relay(&mut self, exported: &mut Exported) {
        let mut closed = VecDeque::new();
        for relayed in exported.relayed.drain(..) {
            match relayed {
                Relayed::Admitted(link, session, admission) => match self.guests.greetings.remove(&link) {
                    Some(ticket) => {
                        self.guests.add(session, ticket);
                        self.tell(Mask::of(ticket.slot), &Note::Admitted { guest: ticket.guest, admission });
                    }
                    None => self.node.end(session, Ending::Lost),
                },
                Relayed::Rejected(link, closing) => {
                    if let Some(Ticket { slot, guest, .. }) = self.guests.greetings.remove(&link) {
                        self.tell(Mask::of(slot), &Note::Rejected { guest, closing });
                    }
                }
                Relayed::Order(session, order) => self.say(session, Word::Order(order)),
                Relayed::Closed(session, closing, events) => closed.push_back((events, session, closing)),
            }
        }
        let mut behind = None;
        for (index, ExportedEvent { to, emission, is_reliable }) in exported.events.drain(..).enumerate() {
            while let Some((_, session, closing)) = closed.pop_front_if(|(events, ..)| *events <= index) {
                self.close(session, closing);
            }
            match to {
                Some(Ok(audience)) => {
                    // Subscriptions trail the sessions by a round trip, which a reliable event cannot allow for.
                    let gateways = match audience {
                        Audience::Near(..) | Audience::Holders(..) if is_reliable => self.publisher.slots(),
                        Audience::Near(..) | Audience::Holders(..) => {
                            self.gateways_of(&audience) | *behind.get_or_insert_with(|| self.gateways_behind())
                        }
                        _ => self.gateways_of(&audience),
                    };
                    self.tell(gateways, &Note::Event(audience, emission));
                }
                Some(Err(session)) => self.say(session, Word::Event(emission)),
                None => {}
            }
        }
        closed.into_iter().for_each(|(_, session, closing)| self.close(session, closing));
        self.guests.read_up.sort_unstable();
        self.guests.read_up.dedup();
        while let Some(session) = self.guests.read_up.pop() {
            let taken = self.guests.tickets.get(&session).map(|ticket| ticket.taken);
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

    /// The gateways that have yet to subscribe to where one of our sessions is.
    fn gateways_behind(&self) -> Mask {
        let is_behind = |&(&session, ticket): &(&Session, &Ticket)| {
            let subscribers =
                |it: Region| self.publisher.mask(Topic::Region(it)) | self.publisher.mask(Topic::Space(it.space));
            self.node.region_of(session).is_some_and(|region| !subscribers(region).slots().any(|it| it == ticket.slot))
        };
        self.guests
            .tickets
            .iter()
            .filter(is_behind)
            .fold(Mask::default(), |all, (_, ticket)| all | Mask::of(ticket.slot))
    }

    /// The gateways whose subscriptions say that they have a session that hears an event.
    fn gateways_of(&self, audience: &Audience) -> Mask {
        let (publisher, all) = (&self.publisher, self.publisher.slots());
        match *audience {
            Audience::Near(space, at) => {
                let region = self.node.region_near(space, at).map(|region| publisher.mask(Topic::Region(region)));
                region.unwrap_or_default() | publisher.mask(Topic::Space(space))
            }
            Audience::Holders(entity, ..) => publisher.audience(entity.reference().serial()).unwrap_or(all),
            Audience::Controller(entity, _) => {
                let ticket = self.node.controller(entity).and_then(|session| self.guests.tickets.get(&session));
                ticket.map_or(all, |ticket| Mask::of(ticket.slot))
            }
            Audience::Everyone | Audience::Realm(_) | Audience::Subtree(_) => all,
        }
    }

    fn say(&mut self, session: Session, word: Word) {
        if let Some(&Ticket { slot, guest, hop, .. }) = self.guests.tickets.get(&session) {
            self.tell(Mask::of(slot), &Note::Guest { guest, hop, word });
        }
    }

    pub(super) fn see_off(&mut self, session: Session, to: u16) -> Option<Passenger> {
        self.say(session, Word::LeftFor(to));
        let ticket = self.guests.remove(session)?;
        Some(Passenger {
            ticket: Ticket { hop: ticket.hop.wrapping_add(1), ..ticket },
            seat: self.node.unseat(session),
        })
    }

    /// Seats a session from another worker. The application is told of it before any news of its end.
    pub(super) fn welcome(&mut self, passenger: &Passenger, entity: Option<Entity>, payload: Vec<u8>) {
        let Passenger { ticket, seat } = passenger;
        let session = self.node.seat(seat);
        self.node.announce(entity, Some(session), payload);
        // It can come before its gateway's first word does.
        let is_linked = self.link_with(ticket.slot, ticket.gateway_epoch);
        if is_linked && !self.guests.sessions.contains_key(&(ticket.slot, ticket.guest)) {
            self.guests.add(session, *ticket);
            self.say(session, Word::Arrived(ticket.taken));
        } else {
            self.node.end(session, Ending::Lost);
        }
    }
}
