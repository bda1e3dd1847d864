//! Step 5, publish: each session's frame is put together, and its view moves on with it.

mod events;
mod frame;
mod framing;
mod outbox;

use std::ops::Range;
use std::time::Duration;

use kenning_wire::codec::Put;
use kenning_wire::message::ServerMessage;

use crate::gather::Scratch;
use crate::handles::{LinkKey, SessionKey};
use crate::memory::{Stage, prefetch_all};
use crate::session::{Plan, SessionCounters, SessionState};
use crate::simd::Level;
use crate::write::World;
pub(crate) use events::{Events, Target};
use events::{Heard, Sieve};
pub use outbox::{Channel, Outbox, Outgoing};

/// What all sessions read in a tick.
pub(crate) struct Shared<'a> {
    pub world: &'a World,
    pub events: &'a Events,
    pub level: Level,
    pub now: Duration,
}

/// Bytes for some links, at most one stretch each.
#[derive(Default)]
pub(crate) struct Parcel {
    pub bytes: Vec<u8>,
    pub stretches: Vec<(LinkKey, Range<usize>)>,
}

impl Parcel {
    pub fn clear(&mut self) {
        let lengths = (self.bytes.len(), self.stretches.len());
        crate::memory::recycle(&mut self.bytes, lengths.0);
        crate::memory::recycle(&mut self.stretches, lengths.1);
    }
}

/// A run of sessions that one thread serves, with all that it writes.
#[derive(Default)]
pub(crate) struct Shard {
    pub parcel: Parcel,
    pub scratch: Scratch,
    pub totals: SessionCounters,
    /// By archetype, if they are counted.
    pub archetype_bytes: Vec<u64>,
    /// Sessions that are owed more than their limit, and must be closed.
    pub overflowed: Vec<SessionKey>,
    heard: Heard,
}

impl Shard {
    pub fn serve(&mut self, shared: &Shared<'_>, keys: &[SessionKey], sessions: &mut [SessionState]) {
        self.parcel.clear();
        for (index, &key) in keys.iter().enumerate() {
            if let Some([next, _, later, _, _, last]) = sessions[index + 1..].first_chunk() {
                prefetch_all(last);
                later.view.prefetch(shared.world, Stage::Directory);
                next.view.prefetch(shared.world, Stage::Contents);
            }

            let session = &mut sessions[index];
            let message = self.serve_one(shared, key, session);
            if let Some(budget) = &mut session.budget {
                budget.spend(message.as_ref().map_or(0, Range::len), shared.world.tick, shared.world.rules.tick_hz);
            }
            if let Some(link) = session.link {
                self.post(shared, link, session, message);
            }
        }
    }

    /// Gives the frame's messages in the parcel, if there is one.
    #[inline]
    fn serve_one(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) -> Option<Range<usize>> {
        let mut message = None;
        if session.plan == Plan::Frame {
            match frame::publish(shared, key, session, self) {
                Ok(frame) => message = frame,
                Err(frame::Oversized) => self.overflowed.push(key),
            }
        } else {
            let is_skipped = session.plan == Plan::Skip;
            self.count(session, |counters| counters.skips += u64::from(is_skipped));
            shared.events.sift(Sieve::All, key, session, shared.world, &mut self.heard);
            shared.events.deliver(&mut self.heard, session, &shared.world.rules);
        }
        if let lost @ 1.. = session.notices.take_losses() {
            self.count(session, |counters| counters.events_lost += lost);
        }
        if session.notices.has_overflowed() {
            self.overflowed.push(key);
        }
        message
    }

    #[inline(always)]
    fn count(&mut self, session: &mut SessionState, add: impl Fn(&mut SessionCounters)) {
        add(&mut session.counters);
        add(&mut self.totals);
    }

    /// Makes one stretch of all that a link is sent in this tick.
    #[inline]
    fn post(&mut self, shared: &Shared<'_>, link: LinkKey, session: &mut SessionState, frame: Option<Range<usize>>) {
        let (bytes, tick) = (&mut self.parcel.bytes, shared.world.tick);
        let mut stretch = frame.unwrap_or(bytes.len()..bytes.len());
        if std::mem::take(&mut session.has_preamble) {
            let start = bytes.len();
            bytes.raw(&std::mem::take(&mut session.account.preamble));
            bytes.extend_from_within(stretch);
            stretch = start..bytes.len();
        }
        let is_quiet = stretch.is_empty() && tick - session.told.message_tick >= shared.world.rules.tick_hz.into();
        if is_quiet && !session.flow.is_congested {
            ServerMessage::Ping { tick }.put(bytes);
            stretch.end = bytes.len();
        }
        if !stretch.is_empty() {
            session.told.message_tick = tick;
            self.parcel.stretches.push((link, stretch));
        }
    }
}
