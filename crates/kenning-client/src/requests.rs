//! Subscription requests: paced, sent in order, and sent again when the server says that they came too fast.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::time::Duration;

use kenning_wire::catalog::Catalog;
use kenning_wire::message::request_window;
use kenning_wire::message::{ClientMessage, RequestMessage};

use crate::{ClientEvent, RequestOutcome, SendError};

const MAX_UNSETTLED: usize = 1 << 20;

/// A token bucket that counts in time, so that waiting until `ready_at` always yields a token.
struct Bucket {
    per_token: Duration,
    capacity: Duration,
    credit: Duration,
    counted_at: Duration,
}

impl Bucket {
    fn take(&mut self, now: Duration) -> bool {
        self.credit = self.capacity.min(self.credit.saturating_add(now.saturating_sub(self.counted_at)));
        self.counted_at = now;
        self.credit.checked_sub(self.per_token).map(|left| self.credit = left).is_some()
    }

    fn ready_at(&self) -> Duration {
        self.counted_at.saturating_add(self.per_token.saturating_sub(self.credit))
    }
}

pub struct Requests {
    unsettled: BTreeMap<u64, RequestMessage>,
    next_sequence: u64,
    next_to_send: u64,
    last_ever_sent: u64,
    /// How many unsettled ones are before `next_to_send`.
    in_flight: u64,
    window: u64,
    bucket: Bucket,
}

impl Requests {
    pub fn new(catalog: &Catalog, now: Duration) -> Self {
        let per_token = Duration::from_nanos(1_000_000_000u64.div_ceil(catalog.request_rate.into()));
        let capacity = per_token * catalog.request_depth;
        Self {
            unsettled: BTreeMap::new(),
            next_sequence: 1,
            next_to_send: 1,
            last_ever_sent: 0,
            in_flight: 0,
            window: request_window(catalog.request_depth),
            bucket: Bucket { per_token, capacity, credit: capacity, counted_at: now },
        }
    }

    pub fn next_sequence(&self) -> u64 {
        self.next_sequence
    }

    pub fn push(&mut self, subscribe: bool, set: usize, key: u64) -> Result<u64, SendError> {
        if self.unsettled.len() == MAX_UNSETTLED {
            return Err(SendError::QueueFull);
        }
        let sequence = self.next_sequence;
        self.unsettled.insert(sequence, RequestMessage { sequence, subscribe, set: set as u32, key });
        self.next_sequence += 1;
        Ok(sequence)
    }

    fn next_in_line(&self) -> Option<RequestMessage> {
        let (_, &request) = self.unsettled.range(self.next_to_send..).next()?;
        (self.in_flight < self.window).then_some(request)
    }

    pub fn due_at(&self) -> Option<Duration> {
        self.next_in_line().map(|_| self.bucket.ready_at())
    }

    pub fn write(&mut self, now: Duration, out: &mut Vec<u8>) {
        while let Some(request) = self.next_in_line()
            && self.bucket.take(now)
        {
            ClientMessage::Request(request).put(out);
            self.next_to_send = request.sequence + 1;
            self.last_ever_sent = self.last_ever_sent.max(request.sequence);
            self.in_flight += 1;
        }
    }

    pub fn resend_from(&mut self, sequence: u64) {
        if sequence < self.next_to_send {
            self.in_flight -= self.unsettled.range(sequence..self.next_to_send).count() as u64;
            self.next_to_send = sequence;
        }
    }

    /// Another server has had none of them.
    pub fn move_to(&mut self, [from, to]: [&Catalog; 2], now: Duration, events: &mut VecDeque<ClientEvent>) {
        let old = mem::replace(self, Self::new(to, now));
        (self.next_sequence, self.last_ever_sent) = (old.next_sequence, old.last_ever_sent);
        for (sequence, request) in old.unsettled {
            match to.sets.iter().position(|set| set.name == from.sets[request.set as usize].name) {
                Some(set) => _ = self.unsettled.insert(sequence, RequestMessage { set: set as u32, ..request }),
                None => events.push_back(settled(request, RequestOutcome::Dropped)),
            }
        }
    }

    pub fn came_too_fast(&mut self, sequence: u64, now: Duration) {
        if sequence <= self.last_ever_sent && self.unsettled.contains_key(&sequence) {
            (self.bucket.credit, self.bucket.counted_at) = (Duration::ZERO, now);
            self.resend_from(sequence);
        }
    }

    pub fn settle(&mut self, sequence: u64, outcome: RequestOutcome) -> Option<ClientEvent> {
        // To forget one that was never sent would leave a gap in the sequence.
        if sequence > self.last_ever_sent {
            return None;
        }
        let request = self.unsettled.remove(&sequence)?;
        self.in_flight -= u64::from(sequence < self.next_to_send);
        Some(settled(request, outcome))
    }

    pub fn drop_all(self) -> impl Iterator<Item = ClientEvent> {
        self.unsettled.into_values().map(|request| settled(request, RequestOutcome::Dropped))
    }
}

fn settled(RequestMessage { sequence, subscribe, set, key }: RequestMessage, outcome: RequestOutcome) -> ClientEvent {
    ClientEvent::RequestSettled { sequence, set: set as usize, key, subscribe, outcome }
}
