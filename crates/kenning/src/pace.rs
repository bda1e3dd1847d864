//! When each tick is due.

use std::time::{Duration, Instant};

/// Keeps a game loop's ticks on a fixed grid, so that one that is a little late does not move those after it.
///
/// ```no_run
/// # fn run(mut server: kenning::Server) {
/// let mut pace = kenning::Pace::new(server.tick_period());
/// loop {
///     let now = pace.wait();
///     let outbox = server.tick(now);
/// }
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Pace {
    period: Duration,
    started: Instant,
    last_due: Option<Duration>,
    missed: u64,
}

impl Pace {
    /// The first tick is due at once.
    pub fn new(period: Duration) -> Self {
        Self { period, started: Instant::now(), last_due: None, missed: 0 }
    }

    /// Sleeps until the next tick is due, and gives the time for [`Server::tick`](crate::Server::tick).
    pub fn wait(&mut self) -> Duration {
        std::thread::sleep(self.schedule(self.started.elapsed()));
        self.started.elapsed()
    }

    /// How long from `now` until the next tick is due, for a loop that has its own clock or its own way to sleep.
    /// Call it once a tick, in place of [`wait`](Self::wait).
    pub fn schedule(&mut self, now: Duration) -> Duration {
        let due = self.last_due.map_or(now, |due| due + self.period);
        let missed = now.saturating_sub(due).as_nanos().checked_div(self.period.as_nanos()).unwrap_or(0) as u32;
        self.missed += u64::from(missed);
        self.last_due.insert(due + self.period * missed).saturating_sub(now)
    }

    /// How many ticks were left out because the one after was already due. Racing to make them up would only deepen
    /// an overload.
    pub fn missed_ticks(&self) -> u64 {
        self.missed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_tick_keeps_the_grid_and_a_stall_skips_along_it() {
        let mut pace = Pace::new(Duration::from_millis(50));
        let steps = [7, 10, 130, 135, 420, 421]
            .map(|now| (pace.schedule(Duration::from_millis(now)).as_millis(), pace.missed_ticks()));
        assert_eq!(steps, [(0, 0), (47, 0), (0, 0), (22, 0), (0, 4), (36, 4)]);
    }
}
