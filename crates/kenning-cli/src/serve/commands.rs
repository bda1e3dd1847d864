//! The commands that the feed has been sent and has not settled.

use std::collections::BTreeMap;
use std::time::Duration;

use kenning_core::{ReceivedCommand, Session};

struct Sent {
    command: ReceivedCommand,
    /// How many `tick` lines came before it.
    step: u64,
    at: Duration,
}

#[derive(Default)]
pub struct Unsettled {
    /// Numbered in the order of their lines.
    sent: BTreeMap<u64, Sent>,
    /// By session and sequence.
    numbers: BTreeMap<(Session, u64), u64>,
    last_number: u64,
}

impl Unsettled {
    pub fn add(&mut self, command: ReceivedCommand, step: u64, at: Duration) {
        self.last_number += 1;
        self.numbers.insert((command.session(), command.sequence()), self.last_number);
        self.sent.insert(self.last_number, Sent { command, step, at });
    }

    pub fn take(&mut self, session: Session, sequence: u64) -> Option<ReceivedCommand> {
        self.sent.remove(&self.numbers.remove(&(session, sequence))?).map(|sent| sent.command)
    }

    /// The oldest, if it came before this many `tick` lines had.
    pub fn take_before(&mut self, tick_lines: u64) -> Option<ReceivedCommand> {
        let Sent { command, .. } = self.sent.values().next().filter(|sent| sent.step < tick_lines)?;
        self.take(command.session(), command.sequence())
    }

    pub fn forget(&mut self, session: Session) {
        for (_, number) in self.numbers.extract_if((session, 0)..=(session, u64::MAX), |_, _| true) {
            self.sent.remove(&number);
        }
    }

    pub fn oldest_sent_at(&self) -> Option<Duration> {
        self.sent.values().next().map(|sent| sent.at)
    }
}
