//! A connection with delay and stalls.

use std::collections::VecDeque;

use fastrand::Rng;
use kenning_core::Link;

use crate::dice::Dice;
use crate::seat::Turn;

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
    pub congested_until: u64,
    /// Whether the server has joined it to the session.
    pub is_attached: bool,
}

impl Connection {
    pub fn new(link: Link, rng: &mut Rng) -> Self {
        let delay = rng.pick(&[0, 0, 0, 1, 1, 2, 3, 3, 6]);
        Self { link, down: Lane::new(delay), up: Lane::new(delay), congested_until: 0, is_attached: false }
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
        let troubled_until = self.down.stalled_until.max(self.up.stalled_until).max(self.congested_until);
        self.is_attached && self.down.delay <= 3 && tick > troubled_until + 8
    }
}
