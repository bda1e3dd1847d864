use std::time::Duration;

/// The most that a delay, a jitter or a lateness may be.
const LONGEST: Duration = Duration::from_secs(60);

/// How bad a link is, in each direction. The default is a perfect one.
///
/// Values are checked when the conditions are used, or by [`check`](Self::check).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Conditions {
    pub(crate) delay: Duration,
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    pub(crate) burst: f64,
    pub(crate) duplicates: f64,
    pub(crate) reordering: f64,
    pub(crate) lateness: Duration,
    pub(crate) datagram_size: usize,
    pub(crate) seed: u64,
}

/// A value of [`Conditions`] is out of its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} must be {range}, but is {value}")]
pub struct ConditionsError {
    setting: &'static str,
    range: &'static str,
    value: String,
}

impl Default for Conditions {
    fn default() -> Self {
        Self::new()
    }
}

impl Conditions {
    /// A link that delays and loses nothing.
    pub const fn new() -> Self {
        Self {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            burst: 1.0,
            duplicates: 0.0,
            reordering: 0.0,
            lateness: Duration::from_millis(100),
            datagram_size: 1200,
            seed: 0,
        }
    }

    /// How long a packet takes one way, up to 60 s. A round trip is twice this.
    pub const fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Each packet takes up to this much longer, evenly spread. It is queueing, so packets keep their order. Up to 60 s.
    pub const fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// The share of packets that are lost, from 0 to 1.
    pub const fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// How many packets are lost in a row, on average. It leaves the share that is lost as it is.
    ///
    /// At the default of 1, each packet is lost on its own, and runs are only as long as chance makes them.
    pub const fn burst(self, burst: f64) -> Self {
        Self { burst, ..self }
    }

    /// The share of datagrams that arrive twice, from 0 to 1.
    pub const fn duplicates(self, duplicates: f64) -> Self {
        Self { duplicates, ..self }
    }

    /// The share of packets that are held back while later ones overtake them, from 0 to 1.
    pub const fn reordering(self, reordering: f64) -> Self {
        Self { reordering, ..self }
    }

    /// The longest that [reordering](Self::reordering) holds a packet back: 100 ms by default, and up to 60 s.
    pub const fn lateness(self, lateness: Duration) -> Self {
        Self { lateness, ..self }
    }

    /// The largest datagram that gets through: 1,200 bytes by default. 0 lets none through.
    pub const fn datagram_size(self, datagram_size: usize) -> Self {
        Self { datagram_size, ..self }
    }

    /// Picks which packets are unlucky.
    pub const fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The same conditions with other luck, for the `index`th of several links.
    pub fn fork(self, index: u64) -> Self {
        // Mixed twice, so that neighbouring seeds and indexes share no links.
        let mix = |seed| fastrand::Rng::with_seed(seed).u64(..);
        self.seed(mix(mix(self.seed) ^ index))
    }

    /// The largest datagram that gets through.
    pub const fn largest_datagram(&self) -> usize {
        self.datagram_size
    }

    /// Says which value is out of its range, if any is.
    pub fn check(&self) -> Result<(), ConditionsError> {
        for (setting, time) in [("delay", self.delay), ("jitter", self.jitter), ("lateness", self.lateness)] {
            if time > LONGEST {
                return Err(ConditionsError { setting, range: "at most 60 s", value: format!("{time:?}") });
            }
        }
        for (setting, share) in [("loss", self.loss), ("duplicates", self.duplicates), ("reordering", self.reordering)]
        {
            if !(0.0..=1.0).contains(&share) {
                return Err(ConditionsError { setting, range: "from 0 to 1", value: share.to_string() });
            }
        }
        if !(1.0..=1e6).contains(&self.burst) {
            let value = self.burst.to_string();
            return Err(ConditionsError { setting: "burst", range: "from 1 to 1,000,000 packets", value });
        }
        Ok(())
    }
}
