//! One stream of a client's events and its timeline's, for the engines' plugins.

use std::collections::VecDeque;

use crate::ClientEvent;

/// Keeps the order of arrival, so that a command is settled only once the timeline shows what it did.
///
/// `None` keeps the place of an event that the timeline will give, so the timeline's limit bounds these too.
#[derive(Debug, Default)]
pub struct ArrivalOrder(VecDeque<Option<ClientEvent>>);

impl ArrivalOrder {
    /// Takes an event that was polled from the client.
    pub fn push(&mut self, event: ClientEvent) {
        use ClientEvent::{Event, EventsLost, Frame, SessionEnded};
        let is_timed = matches!(event, Frame(_) | Event(_) | EventsLost { .. } | SessionEnded);
        self.0.push_back((!is_timed).then_some(event));
    }

    /// The next that is due.
    pub fn poll(&mut self, poll_timeline: impl FnOnce() -> Option<ClientEvent>) -> Option<ClientEvent> {
        let untimed = self.0.pop_front_if(|event| event.is_some()).flatten();
        untimed.or_else(|| poll_timeline().inspect(|_| _ = self.0.pop_front()))
    }
}
