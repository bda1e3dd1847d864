use std::time::Duration;

use crate::{Conditions, ConditionsError, Pipe};

/// Both directions of a link. They have the same conditions, and each has its own luck.
#[derive(Clone, Debug)]
pub struct Duplex {
    /// From the client to the server.
    pub up: Pipe,
    /// From the server to the client.
    pub down: Pipe,
}

impl Duplex {
    /// An empty link.
    pub fn new(conditions: Conditions) -> Result<Self, ConditionsError> {
        Ok(Self { up: Pipe::new(conditions.fork(0))?, down: Pipe::new(conditions.fork(1))? })
    }

    /// As [`Pipe::set_conditions`], for both.
    pub fn set_conditions(&mut self, conditions: Conditions, now: Duration) -> Result<(), ConditionsError> {
        self.up.set_conditions(conditions.fork(0), now)?;
        self.down.set_conditions(conditions.fork(1), now)
    }

    /// The earlier of the two pipes' [`wake_at`](Pipe::wake_at).
    pub fn wake_at(&self) -> Option<Duration> {
        self.up.wake_at().into_iter().chain(self.down.wake_at()).min()
    }
}
