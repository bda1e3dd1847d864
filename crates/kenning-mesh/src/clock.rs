//! Telling a silent node from a pause of our own, and from a broker that is down.

use std::time::Duration;

const LEAST_SILENCE: Duration = Duration::from_millis(500);
const SILENT_TICKS: u32 = 4;

/// A moment, by both of a node's measures of time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamp {
    /// Leaves out the node's own pauses.
    awake: Duration,
    /// Also leaves out the time in which its echoes did not come back through the broker.
    connected: Duration,
}

pub(crate) struct Clock {
    pub stamp: Stamp,
    last_tick: Option<Duration>,
    last_echo: Stamp,
    silence: Duration,
    grace: Duration,
}

impl Clock {
    pub fn new(tick_period: Duration, grace_ms: u32) -> Self {
        let silence = LEAST_SILENCE.max(tick_period * SILENT_TICKS);
        let grace = Duration::from_millis(grace_ms.into()).max(2 * silence);
        Self { stamp: Stamp::default(), last_tick: None, last_echo: Stamp::default(), silence, grace }
    }

    /// How long a node may be silent before it is given up.
    pub fn grace(&self) -> Duration {
        self.grace
    }

    pub fn advance(&mut self, now: Duration) {
        let step = now.saturating_sub(self.last_tick.replace(now).unwrap_or(now)).min(self.silence / 2);
        self.stamp.awake += step;
        if !self.is_silent(self.last_echo) {
            self.stamp.connected += step;
        }
    }

    pub fn hear_echo(&mut self) {
        self.last_echo = self.stamp;
    }

    pub fn is_silent(&self, last_heard: Stamp) -> bool {
        self.stamp.awake - last_heard.awake > self.silence
    }

    pub fn is_gone(&self, last_heard: Stamp) -> bool {
        self.stamp.connected - last_heard.connected > self.grace
    }
}
