//! A gateway's clients, and their traffic with the worker whose application has each.

use std::collections::{BTreeMap, VecDeque};

use kenning_core::mesh::{Closing, GatewayEngine, Order, Recipients};
use kenning_core::{Admission, Greeting, GroupRequest, ReceivedCommand, Server, ServerEvent, Session, Steer};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::CloseReason;

use super::Gateway;
use crate::WorkerState;
use crate::clock::Stamp;
use crate::message::{GatewayMessage, Measure, SessionEvent, SessionOrder, WorkerMessage};

/// Past this much news that no worker has taken, a session's commands and requests are refused as busy, and its inputs are lost.
const MOST_NEWS: usize = 1024;
/// A session's words that wait for an earlier worker's. Past it the session is closed.
const MOST_EARLY_WORDS: usize = 65_536;
const MOST_QUESTIONS: usize = 65_536;
/// A drain takes about this long, so that the other gateways are not rushed.
const SECONDS_OF_A_DRAIN: u64 = 2;

struct Guest {
    /// `None` once it has ended, while its worker has yet to learn that.
    session: Option<Session>,
    worker: u16,
    hop: u64,
    /// Since when it has been on its way to `worker`.
    travelling: Option<Stamp>,
    /// What no worker has taken yet, after the first `taken`.
    news: VecDeque<SessionEvent>,
    taken: u64,
    /// Words of later hops, each with its hop.
    early: Vec<(u64, SessionOrder)>,
    told_realm: Option<u64>,
    /// Whether its worker has yet to be told that the client knows of that.
    is_switching: bool,
    /// Whether it has been resumed, and its worker has yet to be told that the client has the new token.
    may_lack_token: bool,
}

#[derive(Default)]
pub(super) struct Guests {
    /// The last number given to a guest or a request.
    last_number: u64,
    greetings: BTreeMap<u64, (u16, Greeting)>,
    /// Words about guests that have yet to be admitted here, each with its hop.
    premature: BTreeMap<u64, Vec<(u64, SessionOrder)>>,
    admitted: BTreeMap<u64, Guest>,
    numbers: BTreeMap<Session, u64>,
    questions: BTreeMap<u64, GroupRequest>,
    next_review: u64,
    next_measure: u64,
    greeted: usize,
    /// How many a drain lets go in each tick.
    shed_a_tick: usize,
}

pub(super) fn closing(reason: CloseReason, explanation: &str) -> Closing {
    Closing::new(reason, 0, explanation)
}

impl Gateway {
    /// Passes on what the engine has for the application.
    pub(super) fn write_letters(&mut self, mut watch: impl FnMut(&mut Server, &ReceivedCommand)) {
        while let Some(event) = self.engine.server_mut().poll_event() {
            let (session, news) = match event {
                ServerEvent::Greeted(greeting) => {
                    self.take_greeting(greeting);
                    continue;
                }
                ServerEvent::Command(command) if self.is_behind(command.session()) => {
                    _ = self.engine.server_mut().refuse_as_busy(&command);
                    continue;
                }
                ServerEvent::Command(command) => {
                    watch(self.engine.server_mut(), &command);
                    (command.session(), SessionEvent::Command(self.engine.relayed(&command)))
                }
                ServerEvent::GroupRequest(request) if self.is_behind(request.session()) => {
                    self.engine.reject_as_busy(request);
                    continue;
                }
                ServerEvent::GroupRequest(request) => (request.session(), self.guests.ask(request, &mut self.engine)),
                ServerEvent::Detached(session) => (session, SessionEvent::Detached),
                ServerEvent::Resumed(session) => (session, SessionEvent::Resumed),
                ServerEvent::Closed(session, ending) => (session, SessionEvent::of_ending(ending)),
                ServerEvent::RealmClosed(session, realm) => {
                    (session, SessionEvent::RealmClosed(self.realms.closed.get(&realm).copied().unwrap_or(0)))
                }
                _ => continue,
            };
            let number = self.guests.numbers.get(&session).copied();
            number.into_iter().for_each(|number| self.send_news(number, news.clone()));
        }
        self.realms.closed.clear();
        for (session, keys) in self.engine.take_client_keys() {
            self.guests
                .numbers
                .get(&session)
                .copied()
                .into_iter()
                .for_each(|number| self.send_news(number, SessionEvent::Keys(keys.clone())));
        }
        for (session, input) in self.engine.take_inputs().collect::<Vec<_>>() {
            let number = self.guests.numbers.get(&session).copied().filter(|_| !self.is_behind(session));
            number.into_iter().for_each(|number| self.send_news(number, SessionEvent::Input(input.clone())));
        }
    }

    fn is_behind(&self, session: Session) -> bool {
        let guest = self.guests.numbers.get(&session).and_then(|number| self.guests.admitted.get(number));
        guest.is_some_and(|guest| guest.news.len() >= MOST_NEWS)
    }

    fn take_greeting(&mut self, greeting: Greeting) {
        match GatewayEngine::resumes(&greeting) {
            _ if self.is_draining => {
                self.engine.turn_away(&greeting, closing(CloseReason::Shutdown, "this gateway is draining"))
            }
            Some(_) => self.seek(greeting),
            None => self.pass_greeting(greeting),
        }
    }

    /// The active workers that can be heard take turns to decide.
    pub(super) fn pass_greeting(&mut self, greeting: Greeting) {
        let audible = Vec::from_iter(
            self.plan.in_state(WorkerState::Active).filter(|&it| !self.feeds[usize::from(it)].is_silent),
        );
        let Some((&worker, resume_token)) =
            audible.get(self.guests.greeted % audible.len().max(1)).zip(self.engine.next_token(&greeting))
        else {
            return self.engine.turn_away(&greeting, closing(CloseReason::Full, "no worker can be reached"));
        };
        self.guests.greeted += 1;
        let (kind, token, address) = (greeting.kind().to_owned(), greeting.token().to_owned(), greeting.address());
        let (guest, tick) = (self.guests.next_number(), self.engine.server().last_tick());
        self.feeds[usize::from(worker)].channel.push(&GatewayMessage::Greeting {
            guest,
            kind,
            token,
            address,
            resume_token,
            tick,
        });
        self.guests.greetings.insert(guest, (worker, greeting));
    }

    pub(super) fn send_news(&mut self, number: u64, news: SessionEvent) {
        if matches!(news, SessionEvent::Detached | SessionEvent::Abandoned) {
            self.note_token(number);
        }
        let Some(guest) = self.guests.admitted.get_mut(&number) else { return };
        guest.may_lack_token |= matches!(news, SessionEvent::Resumed);
        if news.is_last() {
            guest.session.take().and_then(|session| self.guests.numbers.remove(&session));
        }
        guest.news.push_back(news.clone());
        if guest.travelling.is_none() {
            let letter =
                GatewayMessage::SessionEvent { guest: number, number: guest.taken + guest.news.len() as u64, news };
            self.feeds[usize::from(guest.worker)].channel.push(&letter);
        }
    }

    /// Tells a guest's worker that its spent token is of no more use, if that has become so.
    fn note_token(&mut self, number: u64) {
        let has_it =
            |it: &&mut Guest| it.may_lack_token && it.session.is_some_and(|it| !self.engine.may_lack_token(it));
        if let Some(guest) = self.guests.admitted.get_mut(&number).filter(has_it) {
            guest.may_lack_token = false;
            self.send_news(number, SessionEvent::HasToken);
        }
    }

    pub(super) fn take_note(&mut self, worker: u16, note: WorkerMessage) -> Decoded<()> {
        match note {
            WorkerMessage::Admitted { guest, admission } => self.admit(worker, guest, admission),
            WorkerMessage::Rejected { guest, closing } => {
                let greeting = self.guests.greetings.remove(&guest);
                greeting.into_iter().for_each(|(_, greeting)| self.engine.turn_away(&greeting, closing.clone()));
            }
            WorkerMessage::Answer { id, code } => {
                let answer = |request: GroupRequest| if code == 0 { request.allow() } else { request.deny(code) };
                self.guests.questions.remove(&id).into_iter().for_each(answer);
            }
            WorkerMessage::Busy(id) => {
                self.guests.questions.remove(&id).into_iter().for_each(|it| self.engine.reject_as_busy(it))
            }
            WorkerMessage::Event(route, event) => {
                self.resumes.note_event(worker, &route, &event);
                self.emit(worker, Recipients::Many(route), &event)?;
            }
            WorkerMessage::Plan(plan) => self.take_plan(&plan)?,
            WorkerMessage::Found { guest, finding } => self.take_finding(worker, guest, finding),
            WorkerMessage::Replayed { guest, events } => self.resumes.take_replay(worker, guest, events),
            WorkerMessage::Claimed(claim) => {
                // That worker has seen to its own sessions.
                for (session, entity) in self.engine.rivals(&claim) {
                    let is_elsewhere =
                        |it: &u64| self.guests.admitted.get(it).is_some_and(|guest| guest.worker != worker);
                    let number = self.guests.numbers.get(&session).copied().filter(is_elsewhere);
                    number.into_iter().for_each(|number| self.send_news(number, SessionEvent::Deprived(entity)));
                }
            }
            WorkerMessage::WallsBegin(space) if self.realms.is_listed_by(worker, space) => {
                self.walls.begin(worker, space)
            }
            WorkerMessage::Walls(patch) => self.walls.take(worker, patch)?,
            WorkerMessage::Guest { guest, hop, word } if self.resumes.has(guest) => {
                self.resumes.keep_word(worker, guest, hop, word)
            }
            WorkerMessage::Guest { guest, hop, word } => return self.take_word(worker, guest, hop, word),
            WorkerMessage::Realms(_)
            | WorkerMessage::RealmOpened(_)
            | WorkerMessage::RealmClosed(_)
            | WorkerMessage::WallsBegin(_) => {}
        }
        Ok(())
    }

    fn admit(&mut self, worker: u16, number: u64, admission: Admission) {
        let greeting = self.guests.greetings.remove(&number);
        let session = greeting.and_then(|(_, greeting)| self.engine.server_mut().admit(&greeting, admission).ok());
        self.guests.add(number, worker, session);
        session.is_none().then(|| self.send_news(number, SessionEvent::Lost));
    }

    /// Each worker's words about a session wait for the last of the worker before it.
    pub(super) fn take_word(&mut self, worker: u16, number: u64, hop: u64, word: SessionOrder) -> Decoded<()> {
        // Its second worker can be heard before its first has admitted it.
        let is_expected = hop > 0 && self.guests.greetings.contains_key(&number);
        match self.guests.admitted.get_mut(&number) {
            Some(guest) if hop > guest.hop && matches!(word, SessionOrder::Returned(_)) => {
                (guest.worker, guest.hop) = (worker, hop);
                guest.early.retain(|&(theirs, _)| theirs > hop);
                return self.heed(number, word);
            }
            Some(guest) if hop > guest.hop => guest.early.push((hop, word)),
            Some(guest) if hop == guest.hop => return self.heed(number, word),
            None if is_expected => self.guests.premature.entry(number).or_default().push((hop, word)),
            // We have given the session up, and this worker has yet to learn that.
            None => {
                if let SessionOrder::Arrived(taken) | SessionOrder::Returned(taken) = word {
                    let letter = GatewayMessage::SessionEvent {
                        guest: number,
                        number: taken.wrapping_add(1),
                        news: SessionEvent::Lost,
                    };
                    self.feeds[usize::from(worker)].channel.push(&letter);
                }
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn heed(&mut self, number: u64, word: SessionOrder) -> Decoded<()> {
        let Some(guest) = self.guests.admitted.get_mut(&number) else { return Ok(()) };
        match (word, guest.session) {
            (SessionOrder::Order(order), session) => {
                if matches!(order, Order::Close(_)) {
                    self.guests.admitted.remove(&number);
                    session.and_then(|session| self.guests.numbers.remove(&session));
                }
                let list = if let Order::Steer(Steer::Keys(set, keys)) = &order {
                    Some((set.clone(), keys.clone()))
                } else {
                    None
                };
                match (session.map(|session| self.engine.obey(session, order)), session.zip(list)) {
                    // Only a gateway knows the client's own keys, so the worker could not refuse this list.
                    (Some(Err(_)), Some((session, (set, refused)))) => {
                        let kept = self.engine.application_keys(session, &set);
                        self.send_news(number, SessionEvent::KeysRefused { set, refused, kept });
                    }
                    (Some(Err(error)), None) => tracing::debug!(%error, "a worker's order came to nothing"),
                    _ => {}
                }
            }
            (SessionOrder::Event(event), Some(session)) => {
                let worker = guest.worker;
                self.emit(worker, Recipients::One(session), &event)?;
            }
            (SessionOrder::Event(_), None) => {}
            (SessionOrder::Took(taken), session) => {
                guest.drop_news_up_to(taken);
                if session.is_none() && guest.news.is_empty() {
                    self.guests.admitted.remove(&number);
                }
            }
            (SessionOrder::Arrived(taken) | SessionOrder::Returned(taken), _) => {
                guest.drop_news_up_to(taken);
                // What a lost worker took was lost with it.
                (guest.taken, guest.travelling) = (guest.taken.min(taken), None);
                for (next, news) in (guest.taken + 1..).zip(guest.news.iter().cloned()) {
                    self.feeds[usize::from(guest.worker)].channel.push(&GatewayMessage::SessionEvent {
                        guest: number,
                        number: next,
                        news,
                    });
                }
            }
            (SessionOrder::LeftFor(worker), _) => {
                kenning_wire::codec::require(usize::from(worker) < self.feeds.len(), "a session left for no worker")?;
                (guest.worker, guest.hop, guest.travelling) = (worker, guest.hop + 1, Some(self.clock.stamp));
                let hop = guest.hop;
                let words: Vec<_> = guest.early.extract_if(.., |(theirs, _)| *theirs == hop).collect();
                return words.into_iter().map(|(_, word)| self.heed(number, word)).fold(Ok(()), Result::and);
            }
        }
        Ok(())
    }

    /// Tells workers of what only a gateway can see, and ends the sessions that were lost on their way.
    pub(super) fn review_guests(&mut self) {
        let tick = self.engine.server().last_tick();
        if tick < self.guests.next_review {
            return;
        }
        self.guests.next_review = tick + self.tick_hz().div_ceil(10);
        let (mut news, mut lost, mut resumed) = (Vec::new(), Vec::new(), Vec::new());
        for (&number, guest) in &mut self.guests.admitted {
            if guest.travelling.is_some_and(|since| self.clock.is_long_gone(since))
                || guest.early.len() > MOST_EARLY_WORDS
            {
                lost.push(number);
            }
            resumed.extend(guest.may_lack_token.then_some(number));
            let Some(session) = guest.session.filter(|_| guest.travelling.is_none()) else { continue };
            let realm = self.engine.server().realm_of(session).and_then(|realm| self.engine.spaces().space(realm));
            if std::mem::replace(&mut guest.told_realm, realm) != realm {
                news.push((number, SessionEvent::Realm(realm)));
                guest.is_switching = true;
            }
            if guest.is_switching && self.engine.knows_its_realm(session) {
                news.push((number, SessionEvent::RealmKnown));
                guest.is_switching = false;
            }
            let owner = self
                .engine
                .controlled(session)
                .and_then(|entity| self.provenance.owner(entity, self.engine.authority()));
            let is_asked = guest.news.iter().any(|news| matches!(news, SessionEvent::GoTo(_)));
            news.extend(
                owner.filter(|&owner| owner != guest.worker && !is_asked).map(|it| (number, SessionEvent::GoTo(it))),
            );
        }
        news.into_iter().for_each(|(number, news)| self.send_news(number, news));
        resumed.into_iter().for_each(|number| self.note_token(number));
        lost.into_iter().for_each(|number| self.give_up(number));
        self.guests.greetings.retain(|_, (_, greeting)| self.engine.is_waiting(greeting));
        self.guests.premature.retain(|number, _| self.guests.greetings.contains_key(number));
        self.guests.questions.retain(|_, request| self.guests.numbers.contains_key(&request.session()));
    }

    /// The measures of guests' links, by worker, when a second has passed since the last. Otherwise it gives none.
    pub(super) fn measure_guests(&mut self) -> Vec<Vec<Measure>> {
        let server = self.engine.server();
        if server.last_tick() < self.guests.next_measure {
            return Vec::new();
        }
        self.guests.next_measure = server.last_tick() + self.tick_hz();
        let mut by_worker = vec![Vec::new(); self.feeds.len()];
        for (&number, guest) in &self.guests.admitted {
            let measure =
                |session| Some((number, server.link_quality(session)?.into(), self.engine.applied_tick(session)));
            by_worker[usize::from(guest.worker)].extend(guest.session.and_then(measure));
        }
        by_worker
    }

    /// Closes a session so that its client asks for a new one, and tells its worker in case that ever hears.
    fn give_up(&mut self, number: u64) {
        let session = self.guests.admitted.get(&number).and_then(|guest| guest.session);
        if let Some(session) = session {
            self.send_news(number, SessionEvent::Lost);
            _ = self.engine.obey(session, Order::Close(closing(CloseReason::Shutdown, "its worker is gone")));
        }
        self.guests.admitted.remove(&number);
    }

    /// For a worker that is lost. A session that is on its way there may yet be taken back.
    pub(super) fn close_guests_of(&mut self, worker: u16) {
        self.take_guests_of(worker, false).into_iter().for_each(|number| self.give_up(number));
    }

    /// For a worker that had given us up. It still has the sessions, and they resume.
    pub(super) fn release_guests_of(&mut self, worker: u16) {
        for number in self.take_guests_of(worker, true) {
            let session = self.guests.admitted.remove(&number).and_then(|guest| guest.session);
            session.into_iter().for_each(|session| self.let_go(session));
        }
    }

    /// Also turns away the greetings that it was to decide.
    fn take_guests_of(&mut self, worker: u16, with_travellers: bool) -> Vec<u64> {
        for (_, (_, greeting)) in self.guests.greetings.extract_if(.., |_, (theirs, _)| *theirs == worker) {
            self.engine.turn_away(&greeting, closing(CloseReason::Shutdown, "its worker is gone"));
        }
        self.resumes.forget_worker(worker);
        let is_theirs = |guest: &Guest| guest.worker == worker && (with_travellers || guest.travelling.is_none());
        self.guests.admitted.iter().filter(|(_, guest)| is_theirs(guest)).map(|(&number, _)| number).collect()
    }

    /// Ends a session here, with no Close.
    fn let_go(&mut self, session: Session) {
        self.guests.numbers.remove(&session);
        self.engine.drop_link(session);
        _ = self.engine.obey(session, Order::Close(closing(CloseReason::Shutdown, "")));
    }

    /// A tick's share of a drain.
    pub(super) fn shed_guests(&mut self) {
        let share = self.guests.len().div_ceil((SECONDS_OF_A_DRAIN * self.tick_hz()) as usize);
        self.guests.shed_a_tick = self.guests.shed_a_tick.max(share);
        let going =
            self.guests.numbers.iter().take(self.guests.shed_a_tick).map(|(&session, &number)| (session, number));
        for (session, number) in going.collect::<Vec<_>>() {
            self.send_news(number, SessionEvent::Abandoned);
            self.let_go(session);
        }
    }
}

impl Guests {
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether none is here, and each one's worker has learnt that or `is_silent`.
    pub fn are_passed_on(&self, is_silent: impl Fn(u16) -> bool) -> bool {
        self.numbers.is_empty() && self.admitted.values().all(|guest| is_silent(guest.worker))
    }

    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn session(&self, number: u64) -> Option<Session> {
        self.admitted.get(&number)?.session
    }

    pub fn add(&mut self, number: u64, worker: u16, session: Option<Session>) {
        let early = self.premature.remove(&number).unwrap_or_default();
        let (hop, travelling, news, taken, told_realm, is_switching, may_lack_token) = Default::default();
        let guest =
            Guest { session, worker, hop, travelling, news, taken, early, told_realm, is_switching, may_lack_token };
        self.admitted.entry(number).or_insert(guest);
        self.numbers.extend(session.map(|session| (session, number)));
    }

    fn ask(&mut self, request: GroupRequest, engine: &mut GatewayEngine) -> SessionEvent {
        self.last_number += 1;
        let news = SessionEvent::Request { id: self.last_number, set: request.set().to_owned(), key: request.key() };
        self.questions.insert(self.last_number, request);
        if self.questions.len() > MOST_QUESTIONS
            && let Some((_, oldest)) = self.questions.pop_first()
        {
            engine.reject_as_busy(oldest);
        }
        news
    }
}

impl Guest {
    fn drop_news_up_to(&mut self, taken: u64) {
        let count = taken.saturating_sub(self.taken).min(self.news.len() as u64);
        self.news.drain(..count as usize);
        self.taken += count;
    }
}
