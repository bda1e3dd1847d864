//! The sessions that a worker's application has, and their traffic with the gateways that they are on.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use kenning_core::mesh::{Claim, Closing, Decision, Grant, Order, Recent, Relayed, Sender, TickExport};
use kenning_core::{Ending, Link, ServerEvent, Session, Steer};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::CloseReason;
use kenning_wire::message::ResumeToken;

use super::{Grants, Worker};
use crate::message::{
    Dossier, GatewayMessage, Measure, PeerMessage, SessionAddress, SessionEvent, SessionId, SessionOrder, WorkerMessage,
};
use crate::publisher::Mask;

struct Question {
    slot: u8,
    id: u64,
    decision: Decision,
}

/// Invariant: `sessions` has exactly the addresses of the dossiers that are on a gateway, `away` the others, and `tokens`
/// the tokens of all.
#[derive(Default)]
pub(super) struct Guests {
    /// The greetings that the application has yet to decide.
    greetings: BTreeMap<Link, Dossier>,
    pub dossiers: BTreeMap<Session, Dossier>,
    sessions: BTreeMap<(u8, u64), Session>,
    pub away: BTreeSet<Session>,
    /// Clients choose the tokens that are looked up, so this has the standard hasher.
    pub tokens: HashMap<ResumeToken, Session>,
    /// Those of sessions that have just gone to another worker.
    pub departed: Recent<ResumeToken, ()>,
    /// Those of sessions that were kicked lately, whose clients may not have been told.
    pub kicked: Recent<ResumeToken, Closing>,
    /// Those that have taken news since the last tick.
    read_up: Vec<Session>,
    questions: Vec<Question>,
    /// Sessions that should be with another worker.
    pub leaving: BTreeMap<Session, u16>,
    /// Those that the worker that they came from may yet take back.
    pub on_trial: BTreeSet<Session>,
}

impl Guests {
    pub fn len(&self) -> usize {
        self.dossiers.len()
    }

    /// Whether there is no session, and nothing to decide.
    pub fn is_empty(&self) -> bool {
        self.dossiers.is_empty() && self.greetings.is_empty() && self.questions.is_empty()
    }

    pub fn has_any_on(&self, slot: u8) -> bool {
        self.sessions.range((slot, 0)..=(slot, u64::MAX)).next().is_some()
    }

    pub fn has(&self, session: Session) -> bool {
        self.dossiers.contains_key(&session)
    }

    /// For one that is on a gateway.
    pub fn address(&self, session: Session) -> Option<SessionAddress> {
        self.dossiers.get(&session).filter(|it| it.patience.is_none()).map(|it| it.address)
    }

    pub fn addresses(&self) -> impl Iterator<Item = (Session, SessionAddress)> {
        self.dossiers.iter().filter(|(_, it)| it.patience.is_none()).map(|(&session, it)| (session, it.address))
    }

    pub fn session_at(&self, slot: u8, guest: u64) -> Option<Session> {
        self.sessions.get(&(slot, guest)).copied()
    }

    pub fn add(&mut self, session: Session, dossier: Dossier) {
        match dossier.patience {
            None => _ = self.sessions.insert((dossier.address.slot, dossier.address.guest), session),
            Some(_) => _ = self.away.insert(session),
        }
        self.tokens.extend(dossier.tokens().map(|token| (token, session)));
        self.dossiers.insert(session, dossier);
    }

    /// Takes a dossier out, to change its address or its tokens.
    pub fn take(&mut self, session: Session) -> Option<Dossier> {
        let dossier = self.dossiers.remove(&session)?;
        (!self.away.remove(&session)).then(|| self.sessions.remove(&(dossier.address.slot, dossier.address.guest)));
        dossier.tokens().for_each(|token| _ = self.tokens.remove(&token));
        Some(dossier)
    }

    pub fn remove(&mut self, session: Session) -> Option<Dossier> {
        self.leaving.remove(&session);
        self.on_trial.remove(&session);
        self.take(session)
    }

    /// Apart from those that go with an entity, or are bound elsewhere.
    pub fn send_all_to(&mut self, heir: u16) {
        self.dossiers.keys().for_each(|&session| _ = self.leaving.entry(session).or_insert(heir));
    }
}

impl Worker {
    /// Leaves a gateway's sessions to resume on any.
    pub(super) fn drop_guests_of(&mut self, slot: u8) {
        while let Some((_, &session)) = self.guests.sessions.range((slot, 0)..=(slot, u64::MAX)).next() {
            self.abandon(session);
        }
        self.guests.greetings.retain(|_, dossier| dossier.address.slot != slot);
        self.guests.questions.retain(|question| question.slot != slot);
    }

    pub(super) fn take_letter(
        &mut self,
        gateway @ (slot, gateway_epoch): (u8, u64),
        letter: GatewayMessage,
    ) -> Decoded<()> {
        let at = |guest| SessionAddress { slot, gateway_epoch, guest, hop: 0, taken: 0 };
        match letter {
            GatewayMessage::SessionEvent { guest, number, news } => {
                return self.take_news(gateway, guest, number, news);
            }
            GatewayMessage::Greeting { guest, kind, token, address, resume_token, tick } => {
                let link = self.engine.greet(kind, token, address);
                self.guests.greetings.extend(link.map(|link| (link, Dossier::new(at(guest), resume_token, tick))));
            }
            GatewayMessage::Seek { guest, token, next_token, applied_tick, tick } => {
                let finding = self.seek(at(guest), [token, next_token], [applied_tick, tick]);
                self.tell(Mask::of(slot), &WorkerMessage::Found { guest, finding });
            }
            GatewayMessage::Replay { guest, session, since, grants } => {
                self.gateways.entry(slot).and_modify(|link| link.replays.push_back((guest, session, since, grants)));
            }
            GatewayMessage::Routed { epoch, tick, events } => self.log.note_routed((slot, epoch), tick, events),
        }
        Ok(())
    }

    fn take_news(
        &mut self,
        gateway @ (slot, _): (u8, u64),
        guest: u64,
        number: u64,
        news: SessionEvent,
    ) -> Decoded<()> {
        // The news of a session that has left is sent again to the worker that has it.
        let Some(session) = self.guests.session_at(slot, guest) else { return Ok(()) };
        let is_next = |it: &&mut Dossier| it.address.taken.checked_add(1) == Some(number);
        let Some(dossier) = self.guests.dossiers.get_mut(&session).filter(is_next) else { return Ok(()) };
        dossier.address.taken = number;
        self.guests.read_up.push(session);
        let own_tick = &|theirs| self.log.shown(gateway).map_or(theirs, |shown| shown.own_tick(theirs));
        let sender = Sender { own_tick, dialect: self.dialects.of(self.gateways[&slot].declarations)? };
        match news {
            SessionEvent::Command(command) if dossier.note_command(command.sequence()) => {
                self.engine.deliver(session, &command, sender)?
            }
            SessionEvent::Command(_) => {}
            SessionEvent::Input(input) => self.engine.deliver_input(session, &input, sender)?,
            SessionEvent::Request { id, set, key } => match self.engine.ask(session, &set, key) {
                Some(decision) => self.guests.questions.push(Question { slot, id, decision }),
                None => self.tell(Mask::of(slot), &WorkerMessage::Busy(id)),
            },
            SessionEvent::Realm(space) => {
                dossier.is_switching |=
                    std::mem::replace(&mut dossier.told_realm, space).is_some_and(|it| Some(it) != space);
                self.grant(session, space.map(Grant::Space));
                self.engine.note_realm(session, space);
            }
            SessionEvent::RealmKnown => dossier.is_switching = false,
            SessionEvent::RealmClosed(space) => {
                let event = self.realms.handles.get(&space).map(|&realm| ServerEvent::RealmClosed(session, realm));
                event.into_iter().for_each(|event| self.engine.notify(event));
            }
            SessionEvent::KeysRefused { set, refused, kept } => {
                dossier.undo_keys(&set, &refused, kept);
                self.engine.refuse_keys(session, set);
            }
            SessionEvent::Keys(keys) => self.grant_client_keys(session, keys),
            SessionEvent::Detached => self.note_link(session, false),
            SessionEvent::Resumed => self.note_link(session, true),
            SessionEvent::HasToken => {
                dossier.spent.take().into_iter().for_each(|(token, _)| _ = self.guests.tokens.remove(&token))
            }
            SessionEvent::Deprived(entity) => self.engine.deprive(session, entity),
            SessionEvent::GoTo(worker) => _ = self.guests.leaving.insert(session, worker),
            SessionEvent::Abandoned => {
                self.say(session, SessionOrder::Took(number));
                self.abandon(session);
            }
            SessionEvent::Left | SessionEvent::Lost | SessionEvent::Closed(_) => {
                self.say(session, SessionOrder::Took(number));
                self.end_session(session, news.ending().unwrap_or(Ending::Lost));
            }
        }
        Ok(())
    }

    pub(super) fn end_session(&mut self, session: Session, ending: Ending) {
        self.guests.remove(session);
        self.engine.end(session, ending);
    }

    pub(super) fn take_qualities(&mut self, slot: u8, measures: &[Measure]) {
        for &(guest, quality, applied_tick) in measures {
            let Some(session) = self.guests.session_at(slot, guest) else { continue };
            self.engine.note_quality(session, Some(quality));
            self.guests.dossiers.entry(session).and_modify(|dossier| dossier.note_applied(applied_tick));
        }
    }

    /// A gateway sees to the rivals that it has, and each worker to its own, which may be between two gateways.
    fn send_claim(&mut self, session: Session, claim: Claim) {
        let claimant = self.guests.dossiers.get(&session).map(|dossier| dossier.id);
        for (id, worker) in claimant.into_iter().cycle().zip(0..self.peers.len() as u16) {
            self.can_take(worker).then(|| self.mail(worker, &PeerMessage::Claimed(id, claim.clone())));
        }
        self.tell(self.publisher.slots(), &WorkerMessage::Claimed(claim));
    }

    pub(super) fn take_claim(&mut self, claimant: SessionId, claim: &Claim) {
        for entity in claim.entities() {
            let is_rival = |it: &Session| self.guests.dossiers.get(it).is_some_and(|dossier| dossier.id != claimant);
            self.engine
                .any_controller(entity)
                .filter(is_rival)
                .into_iter()
                .for_each(|it| self.engine.deprive(it, entity));
        }
    }

    /// Passes on what the application said about sessions, and its events.
    pub(super) fn relay(&mut self, export: &mut TickExport) {
        let mut closed = VecDeque::new();
        let mut calls = std::mem::take(&mut self.relayed);
        for relayed in calls.drain(..) {
            match relayed {
                Relayed::Admitted(link, session, admission) => match self.guests.greetings.remove(&link) {
                    Some(mut dossier) => {
                        let SessionAddress { slot, guest, .. } = dossier.address;
                        (dossier.restoration.admission, dossier.grants) =
                            (admission.clone(), Grants::new(self.last_tick()));
                        self.guests.add(session, dossier);
                        self.engine.note_gateway(session, slot);
                        self.expect_groups(session);
                        self.tell(Mask::of(slot), &WorkerMessage::Admitted { guest, admission });
                    }
                    None => self.engine.end(session, Ending::Lost),
                },
                Relayed::Rejected(link, closing) => {
                    if let Some(SessionAddress { slot, guest, .. }) =
                        self.guests.greetings.remove(&link).map(|it| it.address)
                    {
                        self.tell(Mask::of(slot), &WorkerMessage::Rejected { guest, closing });
                    }
                }
                Relayed::Order(session, order) => self.order(session, order),
                Relayed::Claimed(session, claim) => self.send_claim(session, claim),
                Relayed::Closed(session, closing, events) => closed.push_back((events, session, closing)),
            }
        }
        self.relayed = calls;
        let mut behind = None;
        for (index, (to, event)) in export.events.drain(..).enumerate() {
            while let Some((_, session, closing)) = closed.pop_front_if(|(events, ..)| *events <= index) {
                self.close(session, closing);
            }
            to.into_iter().zip([event]).for_each(|(to, event)| self.send_event(to, event, &mut behind));
        }
        closed.into_iter().for_each(|(_, session, closing)| self.close(session, closing));
        self.guests.read_up.sort_unstable();
        self.guests.read_up.dedup();
        while let Some(session) = self.guests.read_up.pop() {
            self.guests
                .address(session)
                .into_iter()
                .for_each(|address| self.say(session, SessionOrder::Took(address.taken)));
        }
        for question in std::mem::take(&mut self.guests.questions) {
            match question.decision.get() {
                Some(&code) => self.tell(Mask::of(question.slot), &WorkerMessage::Answer { id: question.id, code }),
                None => self.guests.questions.push(question),
            }
        }
    }

    fn order(&mut self, session: Session, order: Order) {
        if matches!(order, Order::Steer(Steer::Keys(..) | Steer::Profile(_) | Steer::Enter(_))) {
            self.expect_groups(session);
        }
        if let Order::Steer(steer) = &order {
            self.grant_steer(session, steer);
        }
        self.guests.dossiers.get_mut(&session).into_iter().for_each(|dossier| dossier.note_order(&order));
        let hides = matches!(order, Order::Steer(Steer::Mask(_) | Steer::Hidden(_)));
        self.say(session, SessionOrder::Order(order));
        if let Some(address) = self.guests.address(session).filter(|_| hides) {
            self.gateways.entry(address.slot).and_modify(|link| link.secrets_due = link.channel.pushed());
        }
    }

    fn close(&mut self, session: Session, closing: Closing) {
        self.say(session, SessionOrder::Order(Order::Close(closing.clone())));
        let has_room = self.guests.kicked.count() < self.server().limits().sessions as usize;
        let kicked = self.guests.remove(session).filter(|_| has_room && closing.reason() == CloseReason::Kicked);
        for token in kicked.iter().flat_map(Dossier::tokens) {
            self.guests.kicked.insert(token, closing.clone(), self.age + self.resume_ticks());
        }
    }

    pub(super) fn say(&mut self, session: Session, word: SessionOrder) {
        if let Some(SessionAddress { slot, guest, hop, .. }) = self.guests.address(session) {
            self.tell(Mask::of(slot), &WorkerMessage::Guest { guest, hop, word });
        }
    }
}
