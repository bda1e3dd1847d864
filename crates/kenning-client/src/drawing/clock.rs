//! The server's time as a client can tell it, and the render time that trails it. Times are in seconds.

use std::collections::VecDeque;
use std::time::Duration;

use kenning_wire::input::SPARE_TICKS;

const WINDOW: f64 = 3.0;
/// More than the window holds at the fastest tick rate.
const MAX_SAMPLES: usize = 4096;
/// The share of the time that passes by which the offset and the delay may change, which is too little to see.
const SLEW: f64 = 0.05;
/// An offset that is further off is not slewed. It also bounds what jitter and the round trip count for.
const FAR: f64 = 0.25;
const JITTER_HALF_LIFE: f64 = 2.0;
/// The time constant with which the render time comes back to where it should be.
const RECOVERY: f64 = 0.15;
const SLOWEST_PACE: f64 = 0.5;

struct Sample {
    at: f64,
    offset: f64,
}

pub struct Clock {
    tick_hz: f64,
    /// Those that could still become the greatest: oldest and greatest first. It is never empty.
    samples: VecDeque<Sample>,
    /// How late messages have lately been, at worst.
    jitter: f64,
    round_trip: f64,
    /// The ticks from one frame to the next.
    cadence: f64,
    fixed_delay: Option<f64>,
    /// The offset and the delay that the render time goes by, which change slowly.
    offset: f64,
    delay: f64,
    /// When the render time was last read, and what it was.
    read_at: f64,
    render_time: f64,
    server_time: f64,
}

impl Clock {
    pub fn new(tick_hz: u32, fixed_delay_ticks: Option<f64>, tick: u64, arrived: Duration) -> Self {
        let (tick_hz, at) = (f64::from(tick_hz), arrived.as_secs_f64());
        let (server_time, fixed_delay) = (tick as f64 / tick_hz, fixed_delay_ticks.map(|ticks| ticks / tick_hz));
        let (offset, delay) = (server_time - at, fixed_delay.unwrap_or((1.0 + SPARE_TICKS) / tick_hz));
        let mut samples = VecDeque::with_capacity((WINDOW * tick_hz) as usize + 8);
        samples.push_back(Sample { at, offset });
        Self {
            tick_hz,
            samples,
            jitter: 0.0,
            round_trip: 0.0,
            cadence: 1.0,
            fixed_delay,
            offset,
            delay,
            read_at: at,
            render_time: server_time - delay,
            server_time,
        }
    }

    /// Takes in that the server was at `tick` when it sent what `arrived`.
    pub fn sample(&mut self, tick: u64, arrived: Duration) {
        let at = arrived.as_secs_f64();
        let offset = tick as f64 / self.tick_hz - at;
        let since_last = self.samples.back().map_or(0.0, |last| at - last.at);
        while self.samples.pop_front_if(|old| at - old.at > WINDOW).is_some() {}
        while self.samples.pop_back_if(|old| old.offset <= offset).is_some() {}
        self.samples.truncate(MAX_SAMPLES - 1);
        self.samples.push_back(Sample { at, offset });
        let faded = self.jitter * 0.5f64.powf(since_last / JITTER_HALF_LIFE);
        self.jitter = faded.max((self.best_offset() - offset).min(FAR));
    }

    /// A sample that overrules all before it, since the server's ticks have fallen behind the time.
    pub fn sample_after_hitch(&mut self, tick: u64, arrived: Duration) {
        self.samples.clear();
        self.sample(tick, arrived);
        self.offset = self.best_offset();
        let time = tick as f64 / self.tick_hz;
        if self.server_time > time + self.round_trip + 2.0 / self.tick_hz {
            self.server_time = time;
        }
        self.render_time = self.render_time.min(time + self.lookahead());
    }

    pub fn set_round_trip(&mut self, round_trip: Duration) {
        self.round_trip = round_trip.as_secs_f64().min(FAR);
    }

    /// For a reset, in which nothing is drawn that could show a sudden change of delay.
    pub fn start_view(&mut self, cadence: u8) {
        self.cadence = cadence.into();
        (self.offset, self.delay) = (self.best_offset(), self.fixed_delay.unwrap_or(self.needed_delay()));
    }

    /// Late arrivals only lower an offset, so the greatest is the truest.
    fn best_offset(&self) -> f64 {
        self.samples.front().map_or(self.offset, |greatest| greatest.offset)
    }

    /// The least that keeps the render time within what has been heard.
    fn needed_delay(&self) -> f64 {
        (self.cadence + SPARE_TICKS) / self.tick_hz + self.jitter
    }

    /// How far past what has been heard movers are drawn: for as long as a lost packet takes to come again, and for
    /// whatever the delay lacks.
    fn lookahead(&self) -> f64 {
        self.round_trip + (self.needed_delay() - self.delay).max(0.0)
    }

    pub fn server_tick(&mut self, now: Duration) -> f64 {
        self.server_time = self.server_time.max(now.as_secs_f64() + self.best_offset());
        self.server_time * self.tick_hz
    }

    /// `heard` is the last tick that the server has spoken of, if anything is moving.
    pub fn render_tick(&mut self, now: Duration, heard: Option<u64>) -> f64 {
        let elapsed = (now.as_secs_f64() - self.read_at).max(0.0);
        if (self.best_offset() - self.offset).abs() > FAR {
            self.offset = self.best_offset();
        }
        let ahead = self.render_time - (self.read_at + self.offset - self.delay);
        let ahead = (ahead * (-elapsed / RECOVERY).exp()).max(ahead - elapsed * (1.0 - SLOWEST_PACE));
        let slew = |from: f64, to: f64| from + (to - from).clamp(-elapsed * SLEW, elapsed * SLEW);
        self.offset = slew(self.offset, self.best_offset());
        self.delay = self.fixed_delay.unwrap_or(slew(self.delay, self.needed_delay()));
        self.read_at += elapsed;
        let limit = heard.map_or(f64::INFINITY, |tick| tick as f64 / self.tick_hz + self.lookahead());
        self.render_time = self.render_time.max((self.read_at + self.offset - self.delay + ahead).min(limit));
        (self.render_time * self.tick_hz).max(0.0)
    }

    /// In ticks.
    pub fn delay(&self) -> f64 {
        self.delay * self.tick_hz
    }
}
