//! Clients' requests for groups, from when the application is asked until it answers.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, bail};
use kenning_core::GroupRequest;
use serde_json::json;

use super::Application;
use super::op::{Answer, Keys};
use super::values::write_key;

/// One session's, oldest first, each with its deadline.
pub type Requests = VecDeque<(Duration, GroupRequest)>;

impl Application {
    /// Keeps a request until it is answered, and describes it.
    pub fn ask(&mut self, session: &str, request: GroupRequest) -> Keys {
        let set = self.server().catalog().sets.iter().find(|set| set.name == request.set());
        let key = set.map(|set| write_key(set, request.key()));
        let description = Keys::from_iter([("set".into(), json!(request.set())), ("key".into(), json!(key))]);
        self.requests.entry(session.to_owned()).or_default().push_back((self.now + self.request_timeout, request));
        description
    }

    /// Dropping a request denies it.
    pub(super) fn deny_overdue_requests(&mut self) {
        self.requests.retain(|session, requests| {
            while requests.pop_front_if(|(deadline, _)| *deadline <= self.now).is_some() {
                self.sessions.get_mut(session).into_iter().for_each(|named| named.overdue_requests += 1);
            }
            !requests.is_empty()
        });
    }

    /// Each answer is for one request: the oldest that waits for its key.
    pub fn answer(&mut self, Answer { session, set, key, deny }: Answer) -> Result<()> {
        let ((_, bits), named) = (self.group(&set, &key)?, self.session_named(&session)?);
        let oldest = self.requests.get_mut(&session).and_then(|waiting| {
            waiting.remove(waiting.iter().position(|(_, request)| request.set() == set && request.key() == bits)?)
        });
        match (oldest, deny) {
            (Some((_, request)), Some(code)) => request.deny(code.0),
            (Some((_, request)), None) => request.allow(),
            // To be late is no mistake in the line, and the request stays denied.
            (None, _) if named.overdue_requests > 0 => {
                self.sessions.entry(session).and_modify(|named| named.overdue_requests -= 1);
            }
            (None, _) => bail!(
                "no request of session {session:?} for key {key} of {set:?} is waiting: answer each once, after the \
                 tick that brings it, in a set whose `requests` is \"ask\""
            ),
        }
        Ok(())
    }
}
