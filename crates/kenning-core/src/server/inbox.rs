//! The events that wait for the application, and the sessions that it has yet to learn the end of.

use std::collections::VecDeque;

use super::{Ending, Greeting, ServerEvent};
use crate::handles::{Session, SessionKey};

/// So few greetings are not worth a pass over the queue.
const FEW_GREETINGS: usize = 64;
/// An empty queue keeps room for this many events, and gives back what a burst took beyond it.
const KEPT_ROOM: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Inbox {
    events: VecDeque<ServerEvent>,
    greetings: usize,
    /// Sessions that have ended, whose handles the application may still use.
    ended: foldhash::HashSet<SessionKey>,
    /// Those of them whose end it has polled since the last tick.
    reported: Vec<SessionKey>,
}

impl Inbox {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn push(&mut self, event: ServerEvent) {
        self.greetings += usize::from(matches!(event, ServerEvent::Greeted(_)));
        self.events.push_back(event);
    }

    pub fn pop(&mut self) -> Option<ServerEvent> {
        let event = self.events.pop_front();
        match event {
            Some(ServerEvent::Greeted(_)) => self.greetings -= 1,
            Some(ServerEvent::Closed(session, _)) => self.reported.push(session.0),
            Some(_) => {}
            None => self.events.shrink_to(KEPT_ROOM),
        }
        event
    }

    /// Drops the greetings of clients that have gone, once they outnumber the links that are being admitted.
    pub fn drop_gone_greetings(&mut self, handshakes: usize, is_waiting: impl Fn(&Greeting) -> bool) {
        if self.greetings >= (2 * handshakes).max(FEW_GREETINGS) {
            let before = self.events.len();
            self.events.retain(|event| !matches!(event, ServerEvent::Greeted(greeting) if !is_waiting(greeting)));
            self.greetings -= before - self.events.len();
        }
    }

    pub fn report_end(&mut self, session: SessionKey, ending: Ending) {
        self.ended.insert(session);
        self.push(ServerEvent::Closed(Session(session), ending));
    }

    /// Whether a session has ended too lately for the application to be blamed for using it.
    pub fn has_just_ended(&self, session: SessionKey) -> bool {
        self.ended.contains(&session)
    }

    pub fn forget_reported(&mut self) {
        self.reported.drain(..).for_each(|session| _ = self.ended.remove(&session));
    }
}
