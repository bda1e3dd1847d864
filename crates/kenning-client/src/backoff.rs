//! How long to wait before another link.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::quality::FixedState;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);
const LAST_CHANCES: Duration = Duration::from_secs(1);

pub struct Backoff {
    ceiling: Duration,
    jitter: FixedState,
    draws: u64,
}

impl Backoff {
    pub fn new(seed: u64) -> Self {
        Self { ceiling: FIRST, jitter: FixedState::with_seed(seed), draws: 0 }
    }

    pub fn reset(&mut self) {
        self.ceiling = FIRST;
    }

    /// The waits shorten as a session's `time_left` runs out, so that none outlasts a link that is back in time.
    pub fn next_delay(&mut self, time_left: Option<Duration>) -> Duration {
        self.draws += 1;
        let random = (self.jitter.hash_one(self.draws) >> 11) as f64 / (1u64 << 53) as f64;
        let longest = time_left.map_or(LONGEST, |left| LAST_CHANCES.max(left / 2));
        let delay = self.ceiling.min(longest).mul_f64(0.5 + 0.5 * random);
        self.ceiling = LONGEST.min(self.ceiling * 2);
        delay
    }
}
