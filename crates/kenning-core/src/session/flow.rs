//! What is in flight to a client, judged by its acknowledgements.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::Tick;
use crate::schema::Limits;
use crate::schema::rules::Rules;

#[derive(Clone, Copy, Debug)]
struct Sent {
    tick: Tick,
    at: Duration,
    bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Flow {
    /// The oldest frame is kept inline, since on a quick link it is the only one.
    oldest: Option<Sent>,
    later: VecDeque<Sent>,
    bytes: usize,
    /// The transport's word that its socket is backed up.
    pub is_congested: bool,
    pub stall_timeout: Duration,
}

impl Flow {
    pub fn new(rules: &Rules) -> Self {
        Self { stall_timeout: Duration::from_millis(rules.limits.stall_ms.into()), ..Self::default() }
    }

    pub fn restart(&mut self) {
        *self = Self { stall_timeout: self.stall_timeout, ..Self::default() };
    }

    #[inline]
    pub fn sent(&mut self, tick: Tick, at: Duration, bytes: usize) {
        match self.oldest {
            None => self.oldest = Some(Sent { tick, at, bytes }),
            Some(_) => self.later.push_back(Sent { tick, at, bytes }),
        }
        self.bytes += bytes;
    }

    /// Gives when the frame of `tick` was sent, if this is the first word of it.
    pub fn acknowledge(&mut self, tick: Tick) -> Option<Duration> {
        let mut sent_at = None;
        while let Some(sent) = self.oldest.filter(|sent| sent.tick <= tick) {
            self.oldest = self.later.pop_front();
            self.bytes -= sent.bytes;
            sent_at = (sent.tick == tick).then_some(sent.at);
        }
        sent_at
    }

    #[inline]
    pub fn has_frames_in_flight(&self) -> bool {
        self.oldest.is_some()
    }

    /// How long anything may go unacknowledged before frames are skipped.
    #[inline]
    pub fn allowed(&self, limits: &Limits) -> Duration {
        self.stall_timeout.min(Duration::from_millis(limits.in_flight_ms.into()))
    }

    #[inline]
    pub fn is_behind(&self, now: Duration, limits: &Limits) -> bool {
        let is_late = |oldest: &Sent| now - oldest.at > self.allowed(limits);
        self.is_congested || self.bytes > limits.in_flight_bytes as usize || self.oldest.as_ref().is_some_and(is_late)
    }

    /// Ticks must have passed as well as time, so that a pause of the server's own closes nobody.
    pub fn has_stalled(&self, tick: Tick, now: Duration, tick_hz: u32) -> bool {
        let least_ticks = self.stall_timeout.as_secs_f64() * f64::from(tick_hz) / 4.0;
        self.oldest
            .as_ref()
            .is_some_and(|oldest| now - oldest.at > self.stall_timeout && (tick - oldest.tick) as f64 > least_ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_behind_by_its_oldest_unacknowledged_frame() {
        let (rules, ms) = (Rules::example(), Duration::from_millis);
        let mut flow = Flow::new(&rules);
        flow.sent(Tick(1), ms(0), 10);
        flow.sent(Tick(9), ms(400), 10);
        assert!(flow.is_behind(ms(600), &rules.limits));
        flow.acknowledge(Tick(8));
        assert!(!flow.is_behind(ms(600), &rules.limits));
        assert!(flow.has_stalled(Tick(80), ms(4000), 20));
        assert!(!flow.has_stalled(Tick(10), ms(4000), 20), "the pause was the server's own");
    }
}
