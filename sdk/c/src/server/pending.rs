//! What waits for the application's answer, by ticket.
//!
//! Invariants: tickets only rise, and no two things have the same one, whatever their kinds or servers. Each is let go in
//! the end, even if it is never answered.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kenning::{Greeting, GroupRequest, Limits, ReceivedCommand, Session};

use super::handles::KenningTicket;
use crate::status::*;

/// How long after the engine has given up on an answer its ticket lapses.
const GRACE: Duration = Duration::from_secs(1);

/// One count for all servers, so that a greeting that is given to the wrong one cannot let another client in.
fn issue() -> KenningTicket {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub struct Pending {
    pub greetings: Lapsing<Greeting>,
    pub requests: Lapsing<GroupRequest>,
    /// Those polled since the last tick, in order of ticket.
    commands: Vec<(KenningTicket, ReceivedCommand)>,
    deferred: BTreeMap<KenningTicket, ReceivedCommand>,
}

impl Pending {
    pub fn new(limits: &Limits) -> Self {
        Self {
            greetings: Lapsing::new("greeting", limits.admission_ms),
            requests: Lapsing::new("group request", limits.request_ms),
            commands: Vec::new(),
            deferred: BTreeMap::new(),
        }
    }

    pub fn add_greeting(&mut self, greeting: Greeting) -> KenningTicket {
        let ticket = issue();
        self.greetings.items.insert(ticket, (None, greeting));
        ticket
    }

    pub fn add_request(&mut self, request: GroupRequest) -> KenningTicket {
        let ticket = issue();
        self.requests.items.insert(ticket, (None, request));
        ticket
    }

    pub fn add_command(&mut self, command: ReceivedCommand) -> KenningTicket {
        let ticket = issue();
        self.commands.push((ticket, command));
        ticket
    }

    fn place_of(&self, ticket: KenningTicket) -> Option<usize> {
        self.commands.binary_search_by_key(&ticket, |(ticket, _)| *ticket).ok()
    }

    pub fn command(&self, ticket: KenningTicket) -> Outcome<&ReceivedCommand> {
        let found = self.place_of(ticket).map(|place| &self.commands[place].1).or(self.deferred.get(&ticket));
        let cause = "it was settled, a tick came before it was deferred, or its session has closed";
        found.ok_or_else(|| fail(KENNING_ERROR_STALE, format_args!("no command has ticket {ticket}: {cause}")))
    }

    pub fn defer(&mut self, ticket: KenningTicket) {
        self.deferred.extend(self.place_of(ticket).map(|place| self.commands.remove(place)));
    }

    pub fn settle(&mut self, ticket: KenningTicket) {
        self.defer(ticket);
        self.deferred.remove(&ticket);
    }

    pub fn forget_session(&mut self, session: Session) {
        self.deferred.retain(|_, command| command.session() != session);
    }

    pub fn end_tick(&mut self, now: Duration) {
        self.commands.clear();
        self.greetings.let_lapse(now);
        self.requests.let_lapse(now);
    }
}

pub struct Lapsing<T> {
    noun: &'static str,
    patience: Duration,
    /// Each has the time of its first tick, once that has come.
    items: BTreeMap<KenningTicket, (Option<Duration>, T)>,
}

impl<T> Lapsing<T> {
    fn new(noun: &'static str, limit_ms: u32) -> Self {
        Self { noun, patience: Duration::from_millis(limit_ms.into()) + GRACE, items: BTreeMap::new() }
    }

    pub fn get(&self, ticket: KenningTicket) -> Outcome<&T> {
        self.items.get(&ticket).map(|(_, item)| item).ok_or_else(|| self.stale(ticket))
    }

    pub fn take(&mut self, ticket: KenningTicket) -> Outcome<T> {
        self.items.remove(&ticket).map(|(_, item)| item).ok_or_else(|| self.stale(ticket))
    }

    fn stale(&self, ticket: KenningTicket) -> Failure {
        let noun = self.noun;
        fail(KENNING_ERROR_STALE, format_args!("no {noun} has ticket {ticket}: it was answered, or waited too long"))
    }

    fn let_lapse(&mut self, now: Duration) {
        self.items.retain(|_, (since, _)| now.saturating_sub(*since.get_or_insert(now)) <= self.patience);
    }
}
