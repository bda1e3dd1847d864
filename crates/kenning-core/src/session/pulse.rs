//! What keeps a client's time right: pings, word of the server's hitches, and the measure of its link.

use std::time::Duration;

use kenning_wire::message::{LinkQuality, ServerMessage};

use crate::base::Tick;

/// The weights of a new sample, which are those of TCP (RFC 6298).
const ROUND_TRIP_GAIN: f32 = 1.0 / 8.0;
const JITTER_GAIN: f32 = 1.0 / 4.0;
/// That of the ticks since the last ping.
const LOSS_GAIN: f32 = 1.0 / 2.0;
/// A little under one, so that rounding does not hide a single missed tick.
const HITCH_TICKS: f64 = 0.9;

/// How many ticks the server has fallen behind the time, since clients' clocks were last set right.
#[derive(Debug, Default)]
pub(super) struct Lateness(f64);

impl Lateness {
    /// Counts a tick, and says whether clients must be told of a hitch.
    pub fn has_hitched(&mut self, since_last_tick: Duration, tick_hz: u32) -> bool {
        let late = (self.0 + since_last_tick.as_secs_f64() * f64::from(tick_hz) - 1.0).max(0.0);
        self.0 = if late > HITCH_TICKS { 0.0 } else { late };
        late > HITCH_TICKS
    }
}

#[derive(Debug, Default)]
pub(super) struct Pulse {
    /// The tick of the last ping, or of the Welcome.
    pinged: Tick,
    /// The time of that ping, until it is answered.
    pinged_at: Option<Duration>,
    /// In seconds.
    round_trip: Option<f32>,
    jitter: f32,
    loss: f32,
    /// Since the last ping.
    pub skips: u32,
    /// Likewise, how many datagrams have come or been lost, and how many of those were lost.
    datagrams: [u32; 2],
    pub owes_word_of_hitch: bool,
    /// The client's word that some entity of its store has a velocity.
    pub holds_motion: bool,
}

impl Pulse {
    pub fn new(tick: Tick) -> Self {
        Self { pinged: tick, ..Self::default() }
    }

    #[inline]
    pub fn is_ping_due(&self, tick: Tick, tick_hz: u32) -> bool {
        tick - self.pinged >= tick_hz.into()
    }

    pub fn put_ping(&mut self, tick: Tick, now: Duration, out: &mut Vec<u8>) {
        let skipped = std::mem::take(&mut self.skips) as f32 / (tick - self.pinged).max(1) as f32;
        let [settled, missing] = std::mem::take(&mut self.datagrams);
        let through = (1.0 - skipped.min(1.0)) * (1.0 - missing.min(settled) as f32 / settled.max(1) as f32);
        self.loss += (1.0 - through - self.loss) * LOSS_GAIN;
        (self.pinged, self.pinged_at) = (tick, Some(now));
        let after_hitch = std::mem::take(&mut self.owes_word_of_hitch);
        ServerMessage::Ping { tick: tick.0, after_hitch, quality: self.quality() }.put(out);
    }

    /// Gives when the ping of `tick` was sent, if this is the first word of it.
    pub fn acknowledge(&mut self, tick: Tick) -> Option<Duration> {
        self.pinged_at.take_if(|_| tick == self.pinged)
    }

    pub fn count_datagrams(&mut self, settled: u64, missing: u64) {
        self.datagrams =
            [self.datagrams[0].saturating_add(settled as u32), self.datagrams[1].saturating_add(missing as u32)];
    }

    pub fn measure(&mut self, round_trip: Duration) {
        let sample = round_trip.as_secs_f32();
        let smoothed = self.round_trip.get_or_insert(sample);
        self.jitter += ((sample - *smoothed).abs() - self.jitter) * JITTER_GAIN;
        *smoothed += (sample - *smoothed) * ROUND_TRIP_GAIN;
    }

    /// It is 0 until it has been measured.
    #[inline]
    pub fn round_trip(&self) -> Duration {
        Duration::from_millis((self.round_trip.unwrap_or(0.0) * 1e3) as u64)
    }

    /// In seconds, with the allowance for jitter that TCP makes.
    #[inline]
    pub fn longest_round_trip(&self) -> f64 {
        (self.round_trip.unwrap_or(0.0) + 4.0 * self.jitter).into()
    }

    pub fn quality(&self) -> Option<LinkQuality> {
        let [round_trip, jitter] = [self.round_trip?, self.jitter].map(|it| Duration::try_from_secs_f32(it).ok());
        Some(LinkQuality::new(round_trip?, jitter?, self.loss.into()))
    }
}
