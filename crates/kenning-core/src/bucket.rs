//! A token bucket on the application's clock.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    pub per_second: f64,
    pub depth: f64,
}

/// Counts what was spent and not what is left, so that the default is a full bucket of any depth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bucket {
    spent: f64,
    refilled: Duration,
}

impl Bucket {
    /// Takes `amount` if it is there.
    pub fn take(&mut self, amount: f64, rate: Rate, now: Duration) -> bool {
        const ROUNDING: f64 = 1e-9;
        self.refill(rate, now);
        let fits = self.spent + amount <= rate.depth + ROUNDING;
        if fits {
            self.spent += amount;
        }
        fits
    }

    pub fn is_full(&mut self, rate: Rate, now: Duration) -> bool {
        self.refill(rate, now);
        self.spent == 0.0
    }

    fn refill(&mut self, rate: Rate, now: Duration) {
        self.spent = (self.spent - now.saturating_sub(self.refilled).as_secs_f64() * rate.per_second).max(0.0);
        self.refilled = now;
    }
}
