//! Values over time, as chains of legs. The newest of a chain is its owner's, and older ones are in one shared log.
//!
//! Invariant: a leg stays in the log for as long as the one that replaced it began within the window.

use std::collections::VecDeque;

use kenning_wire::blend::{Blend, Components};
use serde::{Deserialize, Serialize};

use crate::base::Tick;

/// One change of a position or a smooth field, as clients draw it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Leg {
    pub from: Components,
    pub to: Components,
    /// When it begins: the tick before its write, or for a jump the tick itself.
    pub start: f64,
    /// How many ticks it takes, or 0 for a jump.
    pub ticks: u32,
    /// The number in the log of the one before it, or 0.
    #[serde(skip)]
    previous: u64,
}

impl Leg {
    #[inline]
    pub fn jump(to: Components, tick: Tick) -> Self {
        Self { from: to, to, start: tick.0 as f64, ticks: 0, previous: 0 }
    }

    /// The leg that follows this one, for a write in `tick`.
    #[inline]
    pub fn then(&self, to: Components, tick: Tick, ticks: u32, blend: Blend) -> Self {
        let start = tick.0 as f64 - 1.0;
        if ticks == 0 {
            Self::jump(to, tick)
        } else {
            Self { from: self.at(start, blend), to, start, ticks, previous: 0 }
        }
    }

    #[inline]
    pub fn at(&self, tick: f64, blend: Blend) -> Components {
        match tick - self.start {
            elapsed if elapsed >= f64::from(self.ticks) => self.to,
            elapsed => blend.between(self.from, self.to, elapsed / f64::from(self.ticks)),
        }
    }
}

#[derive(Default)]
pub(super) struct Log {
    legs: VecDeque<Leg>,
    dropped: u64,
    /// How many legs there had been when each of the last ticks began.
    marks: VecDeque<u64>,
}

impl Log {
    /// Keeps what was replaced in the last `window` ticks.
    pub fn begin_tick(&mut self, window: usize) {
        self.marks.push_back(self.dropped + self.legs.len() as u64);
        if self.marks.len() > window
            && let Some(mark) = self.marks.pop_front()
        {
            self.legs.drain(..(mark - std::mem::replace(&mut self.dropped, mark)) as usize);
        }
    }

    #[inline]
    pub fn push(&mut self, newest: &mut Leg, next: Leg) {
        self.legs.push_back(*newest);
        *newest = Leg { previous: self.dropped + self.legs.len() as u64, ..next };
    }

    /// Newest first.
    #[inline]
    pub fn chain<'a>(&'a self, newest: &'a Leg) -> impl Iterator<Item = &'a Leg> {
        std::iter::successors(Some(newest), |leg| self.legs.get(leg.previous.checked_sub(self.dropped + 1)? as usize))
    }

    /// `None` before its first leg.
    #[inline]
    pub fn at(&self, newest: &Leg, tick: f64, blend: Blend) -> Option<Components> {
        Some(self.chain(newest).find(|leg| leg.start <= tick)?.at(tick, blend))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_is_whole_within_the_window_and_no_longer() {
        let (mut log, mut newest) = (Log::default(), Leg::jump([0.0; 4], Tick(0)));
        for tick in 1..=50 {
            log.begin_tick(4);
            let next = newest.then([tick as f64; 4], Tick(tick), 1, Blend::Line);
            log.push(&mut newest, next);
        }
        assert_eq!([45.5, 40.0].map(|tick| log.at(&newest, tick, Blend::Line)), [Some([45.5; 4]), None]);
        assert_eq!(log.legs.len(), 5);
    }
}
