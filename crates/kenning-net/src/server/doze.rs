//! Letting input gather. A busy server hears from some link every few microseconds, and to be woken for each costs as
//! much as reading it.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::accept::lock;

/// The most that it adds to a round trip, or to the time before a command can be received.
const LONGEST: Duration = Duration::from_millis(1);

/// Only a runtime of our own dozes.
#[derive(Default)]
pub struct Doze {
    is_allowed: Mutex<bool>,
    roused: Condvar,
}

impl Doze {
    /// Lets the next thread that runs out of work doze, once.
    pub fn allow(&self) {
        *lock(&self.is_allowed) = true;
    }

    /// For a thread that has run out of work, before it waits for sockets.
    pub fn take(&self) {
        if let Ok((mut is_allowed, _)) = self.roused.wait_timeout_while(lock(&self.is_allowed), LONGEST, |it| *it) {
            *is_allowed = false;
        }
    }

    /// Output never waits for a doze.
    pub fn rouse(&self) {
        if std::mem::take(&mut *lock(&self.is_allowed)) {
            self.roused.notify_all();
        }
    }
}
