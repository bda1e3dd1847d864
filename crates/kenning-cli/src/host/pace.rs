//! When each tick is due.

use std::time::Duration;

/// Keeps ticks on a fixed grid, so that one that is a little late does not move those after it.
pub struct Pace {
    period: Duration,
    last_due: Option<Duration>,
}

impl Pace {
    pub fn new(period: Duration) -> Self {
        Self { period, last_due: None }
    }

    /// When the next tick is due, and how many were missed before it. A tick is missed when the one after it is
    /// already due: racing to make it up would only deepen an overload.
    pub fn next(&mut self, now: Duration) -> (Duration, u64) {
        let due = self.last_due.map_or(now, |due| due + self.period);
        let missed = (now.saturating_sub(due).as_nanos() / self.period.as_nanos()) as u32;
        (*self.last_due.insert(due + self.period * missed), missed.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_tick_keeps_the_grid_and_a_stall_skips_along_it() {
        let mut pace = Pace::new(Duration::from_millis(50));
        let steps = [7, 10, 130, 135, 420, 421].map(|now| pace.next(Duration::from_millis(now)));
        let steps = steps.map(|(due, missed)| (due.as_millis(), missed));
        assert_eq!(steps, [(7, 0), (57, 0), (107, 0), (157, 0), (407, 4), (457, 0)]);
    }
}
