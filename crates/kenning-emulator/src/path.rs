//! What befalls each packet.

use std::time::Duration;

use crate::Conditions;

#[derive(Clone, Debug)]
pub(crate) struct Path {
    conditions: Conditions,
    luck: fastrand::Rng,
    /// Whether the last packet was lost, if there was one under these conditions.
    lost_last: Option<bool>,
    /// When the last packet that kept its place arrives. The next queues behind it.
    clear_at: Duration,
}

impl Path {
    pub fn new(conditions: Conditions) -> Self {
        Self { conditions, luck: fastrand::Rng::with_seed(conditions.seed), lost_last: None, clear_at: Duration::ZERO }
    }

    pub fn conditions(&self) -> &Conditions {
        &self.conditions
    }

    pub fn change(&mut self, conditions: Conditions) {
        if conditions.seed != self.conditions.seed {
            self.luck.seed(conditions.seed);
        }
        if conditions != self.conditions {
            self.lost_last = None;
        }
        self.conditions = conditions;
    }

    pub fn is_cut(&self) -> bool {
        self.conditions.loss >= 1.0
    }

    /// Never zero, so that time passes between two tries.
    pub fn round_trip(&self) -> Duration {
        (self.conditions.delay * 2).max(Duration::from_millis(1))
    }

    /// Gilbert's chain of two states. Its chances are such that the share lost is `loss` for any length of burst.
    pub fn loses(&mut self) -> bool {
        let Conditions { loss, burst, .. } = self.conditions;
        let again = loss.max(1.0 - 1.0 / burst);
        let chance = match self.lost_last {
            Some(true) => again,
            Some(false) if !self.is_cut() => loss * (1.0 - again) / (1.0 - loss),
            _ => loss,
        };
        *self.lost_last.insert(self.luck.f64() < chance)
    }

    pub fn duplicates(&mut self) -> bool {
        self.luck.f64() < self.conditions.duplicates
    }

    /// When a packet that is sent at `now` arrives.
    pub fn arrival(&mut self, now: Duration) -> Duration {
        let Conditions { delay, jitter, reordering, lateness, .. } = self.conditions;
        self.clear_at = self.clear_at.max(now.saturating_add(delay + jitter.mul_f64(self.luck.f64())));
        if self.luck.f64() < reordering {
            return self.clear_at.saturating_add(lateness.mul_f64(self.luck.f64()));
        }
        self.clear_at
    }
}
