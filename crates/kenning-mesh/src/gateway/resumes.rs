//! Clients that come back with a token. All the workers are asked who has the session. If it was on another gateway, all
//! are then asked for the reliable events that it may have missed.

use std::collections::{BTreeMap, BTreeSet};

use kenning_core::Greeting;
use kenning_core::mesh::{GatewayEngine, Order, Recipients, RelayedEvent, RelayedRoute, Restoration};
use kenning_wire::codes::CloseReason;

use super::Gateway;
use super::guests::closing;
use crate::message::{Audience, Finding, GatewayMessage, SessionEvent, SessionOrder};

/// About how many missed events a tick routes. Each is tried on every session.
const EVENTS_A_TICK: usize = 4096;
/// Past this many events and words that wait for it, a session is closed.
const MOST_KEPT: usize = 1 << 18;

struct Resume {
    greeting: Greeting,
    /// The workers that have yet to answer.
    asked: BTreeSet<u16>,
    /// Whether one has said that the session is between two workers.
    is_on_its_way: bool,
    /// With its worker.
    found: Option<(u16, Restoration)>,
    /// From each worker that has answered, all that it may have missed and all since.
    events: Vec<(u16, Audience, RelayedEvent)>,
    has_lost_events: bool,
    /// Each with its worker and its hop.
    words: Vec<(u16, u64, SessionOrder)>,
}

/// By guest.
#[derive(Default)]
pub(super) struct Resumes(BTreeMap<u64, Resume>);

impl Resume {
    fn keep_event(&mut self, worker: u16, audience: Audience, event: &RelayedEvent) {
        self.has_lost_events |= self.events.len() >= MOST_KEPT;
        if self.found.is_some() && !self.asked.contains(&worker) && !self.has_lost_events {
            self.events.push((worker, audience, event.clone()));
        }
    }

    /// Puts those that were for the session alone in the order of their sending, and keeps each worker's in theirs.
    fn take_events(&mut self) -> impl Iterator<Item = (u16, Audience, RelayedEvent)> + use<> {
        let mut next_numbers = BTreeMap::new();
        let with_next_number = |item: (u16, Audience, RelayedEvent)| {
            let next = next_numbers.entry(item.0).or_insert(u64::MAX);
            *next = if let Audience::Earlier(number) = item.1 { number } else { *next };
            (*next, item)
        };
        let mut events: Vec<_> = self.events.drain(..).rev().map(with_next_number).collect();
        events.reverse();
        events.sort_by_key(|&(number, _)| number);
        events.into_iter().map(|(_, item)| item)
    }
}

impl Resumes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, guest: u64) -> bool {
        self.0.contains_key(&guest)
    }

    pub fn note_event(&mut self, worker: u16, route: &RelayedRoute, event: &RelayedEvent) {
        self.0.values_mut().for_each(|resume| resume.keep_event(worker, Audience::Many(route.clone()), event));
    }

    pub fn keep_word(&mut self, worker: u16, guest: u64, hop: u64, word: SessionOrder) {
        let Some(resume) = self.0.get_mut(&guest) else { return };
        match word {
            SessionOrder::Event(event) => resume.keep_event(worker, Audience::Hop(hop), &event),
            _ if resume.words.len() >= MOST_KEPT => resume.has_lost_events = true,
            word => resume.words.push((worker, hop, word)),
        }
    }

    pub fn take_replay(&mut self, worker: u16, guest: u64, events: Option<Vec<(Audience, RelayedEvent)>>) {
        let Some(resume) = self.0.get_mut(&guest).filter(|it| it.found.is_some() && it.asked.contains(&worker)) else {
            return;
        };
        resume.asked.remove(&worker);
        resume.has_lost_events |= events.is_none();
        resume.events.extend(events.into_iter().flatten().map(|(audience, event)| (worker, audience, event)));
    }

    /// For a worker that is lost, or has given us up. A session that it had found is sought again.
    pub fn forget_worker(&mut self, worker: u16) {
        for resume in self.0.values_mut() {
            resume.is_on_its_way |= resume.asked.remove(&worker);
            if resume.found.take_if(|(theirs, _)| *theirs == worker).is_some() {
                (resume.asked, resume.events, resume.words) = Default::default();
                resume.is_on_its_way = true;
            }
        }
    }
}

impl Gateway {
    pub(super) fn seek(&mut self, greeting: Greeting) {
        let Some(((token, applied_tick), next_token)) =
            GatewayEngine::resumes(&greeting).zip(self.engine.next_token(&greeting))
        else {
            return;
        };
        if self.feeds.iter().all(|feed| feed.is_silent) {
            return self.engine.turn_away(&greeting, closing(CloseReason::Full, "no worker can be reached"));
        }
        let (guest, tick) = (self.guests.next_number(), self.engine.server().last_tick());
        let asked = self.ask_all(&GatewayMessage::Seek { guest, token, next_token, applied_tick, tick });
        let (is_on_its_way, found, events, has_lost_events, words) = Default::default();
        self.resumes.0.insert(guest, Resume { greeting, asked, is_on_its_way, found, events, has_lost_events, words });
    }

    fn ask_all(&mut self, letter: &GatewayMessage) -> BTreeSet<u16> {
        let asked: BTreeSet<u16> = self.plan.present().filter(|&it| !self.feeds[usize::from(it)].is_gone).collect();
        asked.iter().for_each(|&worker| self.feeds[usize::from(worker)].channel.push(letter));
        asked
    }

    pub(super) fn take_finding(&mut self, worker: u16, guest: u64, finding: Finding) {
        let Some(resume) = self.resumes.0.get_mut(&guest).filter(|resume| resume.found.is_none()) else {
            // Its client has given up waiting.
            if let Finding::Moved { .. } = finding {
                self.guests.add(guest, worker, None);
                self.send_news(guest, SessionEvent::Abandoned);
            }
            return;
        };
        resume.asked.remove(&worker);
        match finding {
            Finding::Unknown => {}
            Finding::Later => resume.is_on_its_way = true,
            Finding::Kicked(closing) => {
                self.engine.turn_away(&self.resumes.0.remove(&guest).expect("it is there").greeting, closing);
            }
            Finding::Here(number) => {
                let greeting = self.resumes.0.remove(&guest).expect("it is there").greeting;
                if !self.guests.session(number).is_some_and(|session| self.engine.resume(&greeting, session)) {
                    self.engine.turn_away(&greeting, closing(CloseReason::Full, "its session is ending"));
                }
            }
            Finding::Moved { session, since, grants, restoration } => {
                resume.found = Some((worker, *restoration));
                let asked = self.ask_all(&GatewayMessage::Replay { guest, session, since, grants });
                self.resumes.0.entry(guest).and_modify(|resume| resume.asked = asked);
            }
        }
    }

    /// It comes before a tick's events, which a session that is here hears as any other does.
    pub(super) fn restore_sessions(&mut self) {
        let mut room = EVENTS_A_TICK;
        let is_due = |_: &u64, resume: &mut Resume| {
            let is_due = resume.asked.is_empty() && room > 0;
            room = room.saturating_sub(resume.events.len() * usize::from(is_due));
            is_due || resume.found.is_none() && !self.engine.is_waiting(&resume.greeting)
        };
        for (guest, mut resume) in self.resumes.0.extract_if(.., is_due).collect::<Vec<_>>() {
            match resume.found.take() {
                Some((worker, restoration)) => self.restore(guest, worker, restoration, resume),
                None if resume.is_on_its_way => self.seek(resume.greeting),
                None => self.pass_greeting(resume.greeting),
            }
        }
    }

    fn restore(&mut self, guest: u64, worker: u16, restoration: Restoration, mut resume: Resume) {
        let (session, mut outcome) = (self.engine.restore(&resume.greeting, restoration), Ok(()));
        self.guests.add(guest, worker, session);
        self.send_news(guest, if session.is_some() { SessionEvent::Resumed } else { SessionEvent::Abandoned });
        if let Some(session) = session {
            for (worker, audience, event) in resume.take_events() {
                outcome = outcome.and(match audience {
                    Audience::Many(route) => self.emit(worker, Recipients::OneOf(session, route), &event),
                    Audience::Earlier(_) => self.emit(worker, Recipients::One(session), &event),
                    Audience::Hop(hop) => self.take_word(worker, guest, hop, SessionOrder::Event(event)),
                });
            }
            if resume.has_lost_events {
                _ = self
                    .engine
                    .obey(session, Order::Close(closing(CloseReason::Overflow, "reliable events were lost")));
            }
        }
        for (worker, hop, word) in resume.words {
            outcome = outcome.and(self.take_word(worker, guest, hop, word));
        }
        outcome.unwrap_or_else(|cause| self.post.count_malformed(cause));
    }
}
