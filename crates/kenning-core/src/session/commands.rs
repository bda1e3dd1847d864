//! The order and rates of a session's commands.

use std::collections::BTreeSet;
use std::time::Duration;

use kenning_wire::codes::Refusal;

use crate::bucket::{Bucket, Rate};
use crate::rules::Rules;

#[derive(Debug, Default)]
pub(crate) struct Commands {
    /// The highest sequence that has arrived.
    pub last_received: u64,
    /// How many the application has yet to poll.
    pub waiting: u32,
    /// The highest sequence that it has polled.
    pub last_taken: u64,
    /// Those whose outcome it has put off.
    deferred: BTreeSet<u64>,
    all: Bucket,
    /// By command, up to the last that has been used.
    each: Vec<Bucket>,
}

impl Commands {
    /// Whether as many wait as may.
    pub fn is_full(&self, rules: &Rules) -> bool {
        self.unsettled() >= rules.limits.waiting_commands as usize
    }

    pub fn unsettled(&self) -> usize {
        self.waiting as usize + self.deferred.len()
    }

    /// The sequence up to which every command has its outcome.
    pub fn last_settled(&self) -> u64 {
        self.deferred.first().map_or(self.last_taken, |first| first - 1)
    }

    /// Says whether that changed anything.
    pub fn set_deferred(&mut self, sequence: u64, is_deferred: bool) -> bool {
        if is_deferred { self.deferred.insert(sequence) } else { self.deferred.remove(&sequence) }
    }

    /// Charges a command to its rates, unless it must be refused.
    pub fn admit(&mut self, index: usize, role: &String, rules: &Rules, now: Duration) -> Result<(), Refusal> {
        let (command, per_second) = (&rules.commands[index], rules.limits.commands_per_second.into());
        self.each.resize(self.each.len().max(index + 1), Bucket::default());
        if !command.roles.is_empty() && !command.roles.contains(role) {
            Err(Refusal::Role)
        } else if self.is_full(rules) {
            Err(Refusal::Busy)
        } else {
            // Neither bucket is charged unless both have room.
            let mut own = self.each[index];
            let fits =
                own.take(1.0, command.rate, now) && self.all.take(1.0, Rate { per_second, depth: per_second }, now);
            fits.then(|| self.each[index] = own).ok_or(Refusal::Rate)
        }
    }
}
