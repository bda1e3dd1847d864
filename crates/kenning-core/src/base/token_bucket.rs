//! A token bucket on the application's clock.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    pub per_second: f64,
    pub depth: f64,
}

/// Counts what was spent and not what is left, so that the default is a full bucket of any depth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TokenBucket {
    spent: f64,
    /// In nanoseconds.
    refilled: u64,
}

impl TokenBucket {
    /// Takes `amount` if it is there.
    #[inline]
    pub fn take(&mut self, amount: f64, rate: Rate, now: Duration) -> bool {
        const ROUNDING: f64 = 1e-9;
        self.refill(rate, now);
        let fits = self.spent + amount <= rate.depth + ROUNDING;
        if fits {
            self.spent += amount;
        }
        fits
    }

    /// Lets it give so much more than its depth, once.
    pub fn credit(&mut self, amount: f64) {
        self.spent -= amount;
    }

    /// How long it has gone unused by `now`. That starts over.
    pub fn take_idle_time(&mut self, rate: Rate, now: Duration) -> Duration {
        let idle = now.saturating_sub(Duration::from_nanos(self.refilled));
        self.refill(rate, now);
        idle
    }

    pub fn is_full(&mut self, rate: Rate, now: Duration) -> bool {
        self.refill(rate, now);
        self.spent == 0.0
    }

    #[inline]
    fn refill(&mut self, rate: Rate, now: Duration) {
        let now = now.as_secs().saturating_mul(1_000_000_000).saturating_add(now.subsec_nanos().into());
        self.spent =
            (self.spent - now.saturating_sub(self.refilled) as f64 * 1e-9 * rate.per_second).max(self.spent.min(0.0));
        self.refilled = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_starts_full_and_refills_no_further_than_its_depth() {
        let (mut bucket, rate) = (TokenBucket::default(), Rate { per_second: 10.0, depth: 3.0 });
        let mut taken_at = |ms| (0..100).filter(|_| bucket.take(1.0, rate, Duration::from_millis(ms))).count();
        assert_eq!([0, 50, 100, 60_000].map(&mut taken_at), [3, 0, 1, 3]);
    }
}
