//! Which of a session's commands are let through.

use std::time::Duration;

use kenning_wire::codes::Refusal;
use smallvec::SmallVec;

use crate::base::{Rate, Tick, TokenBucket};
use crate::schema::rules::{CommandRules, Rules};

#[derive(Default)]
pub(super) struct Commands {
    /// The highest sequence that has arrived.
    pub last: u64,
    /// The tick of the last frame that took the session out of a realm.
    pub left_realm_tick: Tick,
    all: TokenBucket,
    /// By command, up to the last that has been used.
    each: SmallVec<[TokenBucket; 1]>,
}

impl Commands {
    /// Whether the session has left the realm that its client was in when it had applied `tick`.
    #[inline]
    pub fn has_left_realm_since(&self, tick: Tick) -> bool {
        tick < self.left_realm_tick
    }

    /// Whether a session may send a command or an input that its client wrote when it had applied `tick`.
    #[inline]
    pub fn permit(&self, command: &CommandRules, role: &String, tick: Tick) -> Result<(), Refusal> {
        if self.has_left_realm_since(tick) && !command.any_realm {
            Err(Refusal::RealmChanged)
        } else if !command.roles.is_empty() && !command.roles.contains(role) {
            Err(Refusal::Role)
        } else {
            Ok(())
        }
    }

    /// The time since its last command, or since the last call. Its client may have been writing commands all along.
    pub fn take_silence(&mut self, rules: &Rules, now: Duration) -> Duration {
        self.all.take_idle_time(overall(rules), now)
    }

    /// Charges a command to its rates, unless it must be refused.
    #[inline(always)]
    pub fn charge(&mut self, index: usize, has_room: bool, rules: &Rules, now: Duration) -> Result<(), Refusal> {
        if !has_room {
            return Err(Refusal::Busy);
        }
        if self.each.len() <= index {
            self.each.resize(index + 1, TokenBucket::default());
        }
        // Neither bucket is charged unless both have room.
        let mut own = self.each[index];
        let fits = own.take(1.0, rules.commands[index].rate, now) && self.all.take(1.0, overall(rules), now);
        fits.then(|| self.each[index] = own).ok_or(Refusal::Rate)
    }
}

#[inline]
fn overall(rules: &Rules) -> Rate {
    let per_second = rules.limits.commands_per_second.into();
    Rate { per_second, depth: per_second }
}
