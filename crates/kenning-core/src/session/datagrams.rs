//! Whether a link's motion goes in datagrams, and how far its client is known to be right.
//!
//! Nothing is kept of what a datagram held. When one is lost, the log gives all that has changed since the client was
//! last right, and that goes on the stream.

use std::collections::VecDeque;
use std::time::Duration;

use kenning_wire::codec::{Decoded, require};
use kenning_wire::datagram::{LEAST_SIZE, Place, Receipt};

use super::owner::Unconfirmed;
use crate::base::Tick;
use crate::schema::Limits;

/// A new link is probed in this many ticks in a row, and then once a second.
const EAGER_PROBES: u32 = 8;
/// Each time that they are given up after the first, probes are twice as far apart, up to this many times.
const MOST_DOUBLINGS: u8 = 5;
/// Fewer ticks than this with no answer are bad luck, however long they took.
const LEAST_UNANSWERED: usize = 3;
const MOST_UNANSWERED: usize = 1024;
/// After this many repairs with no numbered datagram getting through, the path takes only short ones.
const MOST_FRUITLESS_REPAIRS: u8 = 4;
/// A client keeps a datagram through 1,024 frames.
const MOST_FRAMES: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Probing,
    /// A probe has been answered, so the next frame can start.
    Answered,
    On,
    /// The client has been told that they have stopped, and the next frame must bring it up to date.
    Ending,
}

/// One tick's numbered datagrams.
struct Sent {
    tick: Tick,
    at: Duration,
    first: u64,
    end: u64,
    bytes: usize,
    /// A client that has had them, and all before, is right up to here.
    right_until: Tick,
}

#[derive(Default)]
pub(super) struct Datagrams {
    pub size: usize,
    pub mode: Mode,
    base: Tick,
    numbered: u64,
    in_flight: VecDeque<Sent>,
    bytes_in_flight: usize,
    /// Each tick with a datagram of any kind that is newer than the last Receipt, and its time.
    unanswered: VecDeque<(Tick, Duration)>,
    /// The last of any tick.
    pub last_sent: Tick,
    /// The client has every change up to here, or will once its frames arrive.
    right_until: Tick,
    /// Each frame that is not acknowledged, with how far the client is right without it.
    frames: VecDeque<(Tick, Tick)>,
    /// A repair has made up for any number below this.
    repaired: u64,
    owes_repair: bool,
    /// The greatest of each that the client has told.
    told: Receipt,
    probes: u32,
    fruitless_repairs: u8,
    give_ups: u8,
    /// A Receipt from before this tick says nothing of the path as it is now.
    probing_since: Tick,
    pub owner: Unconfirmed,
}

/// What a Receipt adds to the measure of a link.
#[derive(Default)]
pub(super) struct Measure {
    pub sent_at: Option<Duration>,
    pub settled: u64,
    pub missing: u64,
}

impl Datagrams {
    pub fn new(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    /// The client may hold anything that was true from this tick on. It is `None` while all goes on the stream.
    #[inline]
    pub fn baseline(&self) -> Option<Tick> {
        let oldest = || self.frames.iter().fold(self.right_until, |oldest, &(_, before)| oldest.min(before));
        matches!(self.mode, Mode::On | Mode::Ending).then(oldest)
    }

    /// The tick after which the next frame must bring every motion again.
    #[inline]
    pub fn repair_since(&self) -> Option<Tick> {
        (self.mode == Mode::Ending || self.mode == Mode::On && self.owes_repair).then_some(self.right_until)
    }

    #[inline]
    pub fn is_behind(&self, now: Duration, allowed: Duration, limits: &Limits) -> bool {
        let is_late = |oldest: &Sent| now - oldest.at > allowed && self.unanswered.len() >= LEAST_UNANSWERED;
        self.bytes_in_flight > limits.in_flight_bytes as usize
            || self.in_flight.front().is_some_and(is_late)
            || self.mode == Mode::On && self.frames.len() >= MOST_FRAMES
    }

    /// Whether the path would do. Past the `allowed` wait a session goes in bursts, and its baseline would outlast the log.
    #[inline]
    pub fn suits(&self, round_trip: Duration, allowed: Duration) -> bool {
        self.size >= LEAST_SIZE && round_trip <= allowed
    }

    /// Gives up on them if they do not get through, and says whether it did.
    #[inline]
    pub fn gives_up(&mut self, tick: Tick, now: Duration, round_trip: Duration, allowed: Duration) -> bool {
        let is_silent = self.unanswered.len() > LEAST_UNANSWERED && now - self.unanswered[0].1 > allowed + round_trip;
        let is_failing = is_silent || self.fruitless_repairs >= MOST_FRUITLESS_REPAIRS;
        let gives_up = self.mode == Mode::On && (is_failing || !self.suits(round_trip, allowed));
        if gives_up {
            self.forget_flights();
            (self.fruitless_repairs, self.give_ups) = (0, self.give_ups.saturating_add(1));
            (self.mode, self.probes, self.probing_since) = (Mode::Ending, EAGER_PROBES, tick);
        }
        gives_up
    }

    /// Starts on a base, from which the client will be right up to `right_until`.
    pub fn start(&mut self, base: Tick, right_until: Tick) {
        self.forget_flights();
        self.frames.clear();
        (self.mode, self.base, self.right_until, self.owner) = (Mode::On, base, right_until, Unconfirmed::default());
        (self.repaired, self.owes_repair) = (self.numbered, false);
    }

    fn forget_flights(&mut self) {
        self.in_flight.clear();
        self.bytes_in_flight = 0;
    }

    /// Notes what the stream was given in a tick with a frame's turn, after its datagrams. `before` is how far the client
    /// was right without that frame, if there was one.
    pub fn end_turn(&mut self, tick: Tick, is_reset: bool, before: Option<Tick>) {
        match self.mode {
            Mode::Probing | Mode::Answered => {}
            Mode::Ending => {
                self.unanswered.clear();
                self.mode = Mode::Probing;
            }
            Mode::On if is_reset => self.start(tick, tick),
            Mode::On => {
                self.frames.extend(before.map(|before| (tick, before)));
                if std::mem::take(&mut self.owes_repair) {
                    // An entity whose leave is on its way is not repaired, and the client still holds it.
                    self.frames.iter_mut().for_each(|(_, before)| *before = self.right_until.min(*before));
                    (self.right_until, self.repaired) = (tick, self.numbered);
                    self.fruitless_repairs += 1;
                }
            }
        }
    }

    pub fn place(&self, tick: Tick, frame_tick: Tick) -> Place {
        Place { base: self.base.0, tick: tick.0, first: self.numbered, frame_tick: frame_tick.0 }
    }

    /// Notes a tick's numbered datagrams, perhaps none, after which the client is right up to `right_until`.
    pub fn note_pieces(&mut self, (tick, at): (Tick, Duration), pieces: u64, bytes: usize, right_until: Tick) {
        if pieces > 0 {
            self.in_flight.push_back(Sent {
                tick,
                at,
                first: self.numbered,
                end: self.numbered + pieces,
                bytes,
                right_until,
            });
            (self.numbered, self.bytes_in_flight) = (self.numbered + pieces, self.bytes_in_flight + bytes);
        } else if let Some(last) = self.in_flight.back_mut() {
            last.right_until = right_until;
        } else if !self.owes_repair {
            self.right_until = self.right_until.max(right_until);
        }
    }

    pub fn has_pieces_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// Notes a tick with a datagram of any kind.
    pub fn note_sent(&mut self, tick: Tick, at: Duration) {
        self.last_sent = tick;
        if self.unanswered.len() < MOST_UNANSWERED {
            self.unanswered.push_back((tick, at));
        }
    }

    /// Notes a turn with nothing to say. The last Receipt may have been lost, and none will follow it.
    pub fn note_idle(&mut self) {
        self.unanswered.clear();
    }

    /// Whether to probe a link that has no base.
    pub fn takes_probe(&mut self, tick: Tick, tick_hz: u32) -> bool {
        let period = u64::from(tick_hz) << self.give_ups.saturating_sub(1).min(MOST_DOUBLINGS);
        let is_due = self.probes < EAGER_PROBES || tick - self.last_sent >= period;
        let probes = self.mode == Mode::Probing && self.size >= LEAST_SIZE && is_due;
        if probes {
            self.probes = self.probes.saturating_add(1);
            while self.unanswered.len() > EAGER_PROBES as usize {
                self.unanswered.pop_front();
            }
        }
        probes
    }

    #[inline]
    pub fn acknowledge_frames(&mut self, tick: Tick) {
        if self.owner.needs <= tick {
            self.owner.needs = Tick(0);
        }
        while self.frames.pop_front_if(|(frame, _)| *frame <= tick).is_some() {}
    }

    /// Gives `None` for one that has been overtaken.
    pub fn take_receipt(&mut self, receipt: &Receipt) -> Decoded<Option<Measure>> {
        let (heard, &Receipt { next, lost, missing, .. }) = (Tick(receipt.heard_tick), receipt);
        require(heard <= self.last_sent && next <= self.numbered, "the client claims a datagram that it was not sent")?;
        require(lost <= next && missing <= lost, "the client has lost more than it was sent")?;
        let told = self.told;
        if receipt.heard_tick < told.heard_tick || next < told.next || missing < told.missing {
            return Ok(None);
        }
        self.told = *receipt;
        let mut measure = Measure { settled: next - told.next, missing: missing - told.missing, ..Measure::default() };
        if measure.settled > measure.missing {
            self.fruitless_repairs = 0;
        }
        while let Some((tick, at)) = self.unanswered.pop_front_if(|(tick, _)| *tick <= heard) {
            measure.sent_at = (tick == heard).then_some(at);
        }
        if self.mode == Mode::Probing && heard > self.probing_since {
            self.mode = Mode::Answered;
        }
        self.owes_repair |= lost > self.repaired;
        // A probe settles no numbers, and is all that a skipped session is sent. But what it overtook is lost.
        while let Some(sent) = self.in_flight.pop_front_if(|sent| sent.end <= next || sent.tick < heard) {
            self.bytes_in_flight -= sent.bytes;
            self.owes_repair |= sent.end > next.max(self.repaired);
            if !self.owes_repair {
                self.right_until = self.right_until.max(sent.right_until);
            }
            if sent.first >= lost && sent.end <= next {
                self.owner.confirm(sent.tick);
            }
        }
        Ok(Some(measure))
    }
}
