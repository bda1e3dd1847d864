//! A clock that follows the server's and never runs backwards. Times are in seconds.

use std::collections::VecDeque;
use std::time::Duration;

const WINDOW: f64 = 3.0;
const SLEW: f64 = 0.05;
const FAR: f64 = 0.25;
const SLEW_WHEN_FAR_AHEAD: f64 = 0.5;
/// More than the window holds at the fastest tick rate.
const MAX_SAMPLES: usize = 4096;

struct Sample {
    at: f64,
    offset: f64,
}

pub struct Clock {
    tick_hz: f64,
    /// Those that could still become the greatest: oldest and greatest first.
    samples: VecDeque<Sample>,
    offset: f64,
    local: f64,
    reading: f64,
}

impl Clock {
    pub fn new(tick_hz: u32, tick: u64, arrived: Duration) -> Self {
        let (tick_hz, at) = (f64::from(tick_hz), arrived.as_secs_f64());
        let reading = tick as f64 / tick_hz;
        let mut samples = VecDeque::with_capacity((WINDOW * tick_hz) as usize + 8);
        samples.push_back(Sample { at, offset: reading - at });
        Self { tick_hz, samples, offset: reading - at, local: at, reading }
    }

    /// Takes in that the server was at `tick` when it sent what `arrived`.
    pub fn sample(&mut self, tick: u64, arrived: Duration) {
        let at = arrived.as_secs_f64();
        let offset = tick as f64 / self.tick_hz - at;
        while self.samples.pop_front_if(|old| at - old.at > WINDOW).is_some() {}
        while self.samples.pop_back_if(|old| old.offset <= offset).is_some() {}
        self.samples.truncate(MAX_SAMPLES - 1);
        self.samples.push_back(Sample { at, offset });
        self.steer(0.0);
    }

    pub fn advance(&mut self, now: Duration) {
        let elapsed = (now.as_secs_f64() - self.local).max(0.0);
        self.local += elapsed;
        self.steer(elapsed);
    }

    fn steer(&mut self, elapsed: f64) {
        let target = self.samples.front().map_or(self.offset, |greatest| greatest.offset);
        if target - self.offset > FAR {
            self.offset = target;
        }
        let far_ahead_for = ((self.offset - target - FAR) / SLEW_WHEN_FAR_AHEAD).clamp(0.0, elapsed);
        self.offset -= far_ahead_for * SLEW_WHEN_FAR_AHEAD;
        let most = (elapsed - far_ahead_for) * SLEW;
        self.offset += (target - self.offset).clamp(-most, most);
        // Rounding alone could step it back.
        self.reading = self.reading.max(self.local + self.offset);
    }

    pub fn tick(&self) -> f64 {
        self.reading * self.tick_hz
    }
}
