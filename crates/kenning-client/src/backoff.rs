//! How long to wait before another link.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::quality::FixedState;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);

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

    pub fn next_delay(&mut self) -> Duration {
        self.draws += 1;
        let random = (self.jitter.hash_one(self.draws) >> 11) as f64 / (1u64 << 53) as f64;
        let delay = self.ceiling.mul_f64(0.5 + 0.5 * random);
        self.ceiling = LONGEST.min(self.ceiling * 2);
        delay
    }
}
