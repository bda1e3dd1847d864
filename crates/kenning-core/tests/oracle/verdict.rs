//! What the model concludes, and how it reports a fault.

use std::collections::BTreeMap;

/// The error is a fault, in words.
pub type Checked<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;

/// Whether something is to happen. `max` is "or", and `min` is "and".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    May,
    Must,
}

impl Verdict {
    pub fn exactly(is_so: bool) -> Self {
        if is_so { Self::Must } else { Self::No }
    }

    pub fn perhaps(is_possible: bool) -> Self {
        if is_possible { Self::May } else { Self::No }
    }

    /// Whether a distance is within a limit, when the engine may misjudge it by `fuzz`.
    pub fn within(distance: f64, limit: f64, fuzz: f64) -> Self {
        Self::exactly(distance <= limit - fuzz).max(Self::perhaps(distance <= limit + fuzz))
    }

    pub fn allows(self, happened: bool) -> bool {
        self != Self::exactly(!happened)
    }
}

/// How often each situation arose.
#[derive(Debug, Default)]
pub struct Tally(pub BTreeMap<&'static str, usize>);

impl Tally {
    pub fn add(&mut self, what: &'static str, count: usize) {
        if count > 0 {
            *self.0.entry(what).or_default() += count;
        }
    }

    pub fn note(&mut self, what: &'static str) {
        self.add(what, 1);
    }

    pub fn note_if(&mut self, is_so: bool, what: &'static str) {
        self.add(what, is_so.into());
    }
}
