//! How early a client must make its inputs for them to be in time. Times are in milliseconds.
//!
//! An input's *transit* is from when it was due, on the client's clock, to when it arrived, on ours. The two clocks need
//! not agree, since only differences of transits count.

use std::time::Duration;

use kenning_wire::input::PACE_PARTS;

const SECONDS_REMEMBERED: usize = 8;
/// What is allowed for a link whose jitter is not yet known.
pub(super) const FIRST_SPREAD: f64 = 50.0;
/// The margin for a transit that is worse than any seen: shares of a tick, and of how far the worst is from the usual.
const MARGIN_TICKS: f64 = 0.125;
const MARGIN_SPREADS: f64 = 0.25;
const LEAST_MARGIN: f64 = 2.0;
const USUAL_GAIN: f64 = 1.0 / 16.0;
/// The share of a period by which hand-outs are expected to come later in each tick, until one does not.
const CREEP: f64 = 1.0 / 64.0;
/// A hand-out that is later than this follows a hitch.
const LONGEST_LATENESS: f64 = 100.0;

pub(super) fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The number nearest to `near` that differs from `millis` by whole turns of a client's clock.
fn unwrapped(millis: f64, near: f64) -> f64 {
    const TURN: f64 = (1 << u16::BITS) as f64;
    millis - TURN * ((millis - near) / TURN).round()
}

/// The earliest that a tick's inputs are read. A loop that ticks on drawn frames is not punctual.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Deadline(pub f64);

impl Deadline {
    /// Moves on by so many `ticks`, to inputs that were in fact read up to `read_until`.
    pub fn advance(&mut self, ticks: u64, period: f64, read_until: f64) {
        let expected = self.0 + ticks as f64 * period * (1.0 + CREEP);
        self.0 = if read_until - expected > LONGEST_LATENESS { read_until } else { expected.min(read_until) };
    }
}

/// One link's recent transits.
#[derive(Clone, Debug)]
pub(super) struct Transits {
    /// The worst of each second, newest first.
    worst: [f64; SECONDS_REMEMBERED],
    second_ends: f64,
    latest: f64,
    usual: f64,
}

impl Transits {
    /// For a few seconds it allows for `spread` more than the first.
    pub fn new(due: f64, arrived: f64, spread: f64) -> Self {
        let (latest, mut worst) = (arrived - due, [f64::MIN; SECONDS_REMEMBERED]);
        worst[SECONDS_REMEMBERED - 4..][..2].fill(latest + spread);
        Self { worst, second_ends: arrived + 1e3, latest, usual: latest }
    }

    pub fn measure(&mut self, due: f64, arrived: f64) {
        self.latest = unwrapped(arrived - due, self.latest);
        if arrived >= self.second_ends {
            self.worst.rotate_right(1);
            (self.worst[0], self.second_ends) = (f64::MIN, arrived + 1e3);
        }
        self.worst[0] = self.worst[0].max(self.latest);
        self.usual += (self.latest - self.usual) * USUAL_GAIN;
    }

    /// How much longer than usual a transit may be. One bad second is an accident, and is not allowed for.
    pub fn spread(&self) -> f64 {
        let top_two = |[first, second]: [f64; 2], &it: &f64| [first.max(it), second.max(first.min(it))];
        let [_, second] = self.worst.iter().fold([f64::MIN; 2], top_two);
        (second.max(self.latest) - self.usual).max(0.0)
    }

    /// How much later an input could have been `due` and still have met `deadline`, in parts of a tick. No input is made
    /// to wait for longer than `longest_wait`.
    pub fn pace(&self, due: f64, deadline: Deadline, period: f64, longest_wait: f64) -> i8 {
        let wait = self.spread() * (1.0 + MARGIN_SPREADS) + (MARGIN_TICKS * period).max(LEAST_MARGIN);
        let spare = unwrapped(deadline.0 - due, self.usual) - self.usual - wait.min(longest_wait);
        (spare / period * PACE_PARTS).round() as i8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten seconds of inputs, 50 ms apart, whose clock wraps on the way. Each takes 30 ms and some `more`.
    fn spread(more: impl Fn(u32) -> f64) -> f64 {
        let due = |nth: u32| f64::from((60_000 + 50 * nth) % 65_536);
        let mut transits = Transits::new(due(0), 30.0, FIRST_SPREAD);
        (1..200).for_each(|nth| transits.measure(due(nth), f64::from(30 + 50 * nth) + more(nth)));
        transits.spread()
    }

    #[test]
    fn lateness_is_allowed_for_only_if_it_recurs() {
        assert_eq!(spread(|_| 0.0), 0.0);
        assert_eq!(spread(|nth| if nth == 110 { 40.0 } else { 0.0 }), 0.0);
        assert_eq!(spread(|nth| if nth == 70 || nth == 110 { 40.0 } else { 0.0 }).round(), 40.0);
    }
}
