//! A connection with delay and stalls.

use std::collections::VecDeque;

use fastrand::Rng;
use kenning_core::Link;

use crate::dice::Dice;
use crate::seat::Turn;
use crate::weather::Weather;

/// One direction of a link.
pub struct Lane<T> {
    delay: u64,
    pub stalled_until: u64,
    queue: VecDeque<(u64, T)>,
}

impl<T> Lane<T> {
    fn new(delay: u64) -> Self {
        Self { delay, stalled_until: 0, queue: VecDeque::new() }
    }

    pub fn send(&mut self, tick: u64, item: T) {
        self.queue.push_back((tick + self.delay, item));
    }

    pub fn receive(&mut self, tick: u64) -> Option<T> {
        self.queue.pop_front_if(|(due, _)| tick >= self.stalled_until.max(*due)).map(|(_, item)| item)
    }
}

pub struct Connection {
    pub link: Link,
    /// Each tick's bytes travel with what the client must look like after them.
    pub down: Lane<(Vec<u8>, Option<Turn>)>,
    pub up: Lane<Vec<u8>>,
    pub weather: Option<Weather>,
    pub congested_until: u64,
    /// Whether the server has joined it to the session.
    pub is_attached: bool,
}

impl Connection {
    pub fn new(link: Link, is_lossy: bool, rng: &mut Rng) -> Self {
        let delay = rng.pick(&[0, 0, 0, 1, 1, 2, 3, 3, 6]);
        let weather = (is_lossy && !rng.one_in(8)).then(|| Weather::new(delay, rng));
        Self { link, down: Lane::new(delay), up: Lane::new(delay), weather, congested_until: 0, is_attached: false }
    }

    pub fn stall(&mut self, tick: u64, rng: &mut Rng) {
        let ticks = if rng.one_in(4) { rng.u64(25..70) } else { rng.u64(1..26) };
        *match rng.u32(..4) {
            0 => &mut self.down.stalled_until,
            1 => &mut self.up.stalled_until,
            _ => &mut self.congested_until,
        } = tick + ticks;
    }

    /// Whether its round trip is 300 ms or less, and all that a stall held up has been acknowledged.
    pub fn is_healthy(&self, tick: u64) -> bool {
        let troubled_until = self.stalled_until().max(self.weather.as_ref().map_or(0, Weather::severe_until));
        self.is_attached && self.down.delay <= 3 && tick > troubled_until + 8
    }

    /// Whether, by the turn in this tick, all that went astray must have been made up for. A loss shows in the next turn.
    pub fn is_mended(&self, tick: u64, every: u64) -> bool {
        let round_trip = 2 * self.down.delay + 1;
        let troubled_at = self.stalled_until().max(self.weather.as_ref().map_or(0, |weather| weather.troubled_at));
        tick >= troubled_at + 2 * round_trip + 2 * every
    }

    fn stalled_until(&self) -> u64 {
        self.down.stalled_until.max(self.up.stalled_until).max(self.congested_until)
    }
}
