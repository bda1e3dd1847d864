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
    /// The time of the tick before that echo.
    echoed_at: Option<Duration>,
    silence: Duration,
    grace: Duration,
}

impl Clock {
    pub fn new(tick_period: Duration, grace_ms: u32) -> Self {
        let silence = LEAST_SILENCE.max(tick_period * SILENT_TICKS);
        let grace = Duration::from_millis(grace_ms.into()).max(2 * silence);
        Self { stamp: Stamp::default(), last_tick: None, last_echo: Stamp::default(), echoed_at: None, silence, grace }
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
        (self.last_echo, self.echoed_at) = (self.stamp, self.last_tick);
    }

    /// Whether the node has been paused or cut off for so long that the others may soon give it up.
    pub fn is_out_of_touch(&self) -> bool {
        self.last_tick.zip(self.echoed_at).is_some_and(|(now, then)| now.saturating_sub(then) > self.grace / 2)
    }

    /// Whether an answer has been awaited for so long that the other node may soon give us up.
    pub fn is_overdue(&self, since: Stamp) -> bool {
        self.stamp.awake - since.awake > self.grace / 2
    }

    pub fn is_silent(&self, last_heard: Stamp) -> bool {
        self.stamp.awake - last_heard.awake > self.silence
    }

    /// Whether it has been so long that what waited for a node to be given up has had its time too.
    pub fn is_long_gone(&self, since: Stamp) -> bool {
        self.stamp.connected - since.connected > 2 * self.grace
    }

    pub fn is_gone(&self, last_heard: Stamp) -> bool {
        self.stamp.connected - last_heard.connected > self.grace
    }
}
