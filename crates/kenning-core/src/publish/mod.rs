//! Step 5, publish: each session's frame is put together, and its view moves on with it.

mod events;
mod frame;
mod framing;
mod hearing;
mod outbox;
mod subject;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kenning_wire::codec::Put;
use kenning_wire::message::ServerMessage;

use crate::gather::{InterestScratch, Moment, Scratch};
use crate::handles::{LinkKey, SessionKey};
use crate::memory::{Ebb, Stage, prefetch_all};
use crate::session::{Plan, SessionCounters, SessionState};
use crate::simd::Level;
use crate::write::World;
pub(crate) use events::{Events, Target, for_each_guarded};
use hearing::Heard;
pub use outbox::{Channel, Outbox, Outgoing};
pub use subject::Sighting;
pub(crate) use subject::Subject;

/// What all sessions read in a tick.
pub(crate) struct Shared<'a> {
    pub world: &'a World,
    pub events: &'a Events,
    pub level: Level,
    pub now: Duration,
    /// A copy of the events, for sessions that must route them later.
    kept_events: OnceLock<Arc<Events>>,
}

impl<'a> Shared<'a> {
    pub fn new(world: &'a World, events: &'a Events, level: Level, now: Duration) -> Self {
        Self { world, events, level, now, kept_events: OnceLock::new() }
    }
}

/// Bytes for some links, at most one stretch each.
#[derive(Default)]
pub(crate) struct Parcel {
    pub bytes: Vec<u8>,
    pub stretches: Vec<(LinkKey, Range<usize>)>,
    ebb: Ebb,
}

impl Parcel {
    pub fn clear(&mut self) {
        let lengths = (self.bytes.len(), self.stretches.len());
        crate::memory::recycle(&mut self.bytes, lengths.0);
        self.ebb.give_back(&mut self.bytes, lengths.0);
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
    interest_scratch: InterestScratch,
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
        self.listen(shared, key, session);
        if session.plan == Plan::Frame {
            match frame::publish(shared, session, self) {
                Ok(frame) => message = frame,
                Err(frame::Oversized) => self.overflowed.push(key),
            }
        } else {
            let is_skipped = session.plan == Plan::Skip;
            self.count(session, |counters| counters.skips += u64::from(is_skipped));
        }
        if let lost @ 1.. = session.notices.take_losses() {
            self.count(session, |counters| counters.events_lost += lost);
        }
        if session.notices.has_overflowed() {
            self.overflowed.push(key);
        }
        message
    }

    /// Moves a session's interest on, and queues the events that it hears on either side of that.
    #[inline(always)]
    fn listen(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) {
        let (world, events) = (shared.world, shared.events);
        if session.interest.realm == session.steering.realm {
            self.heard.sift_subjects(events, Moment::Before, session, &world.rules);
        }
        if session.advance_interest(world, shared.now, &mut self.interest_scratch) {
            self.count(session, |counters| counters.refusals += 1);
        }
        if world.mirror.is_some() && self.puts_off_routing(shared, key, session) {
            self.heard.forget();
        } else if !events.emitted.is_empty() {
            self.heard.sift_subjects(events, Moment::After, session, &world.rules);
            self.heard.sift_others(events, key, session, world);
            self.heard.deliver(events, session, &world.rules);
        }
        session.keys.end_tick();
    }

    /// On a gateway, keeps the events of a session whose interest is pending until it is known, and then routes them
    /// in order. Says whether that has taken care of this tick's.
    fn puts_off_routing(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) -> bool {
        let is_pending = session.interest.is_pending(shared.world, &session.steering);
        if session.account.unrouted.is_empty() && !(is_pending && shared.events.has_placed()) {
            return false;
        }
        session.account.unrouted.push(shared.kept_events.get_or_init(|| shared.events.clone().into()).clone());
        if !is_pending {
            self.route_the_unrouted(key, session, shared.world);
        }
        true
    }

    fn route_the_unrouted(&mut self, key: SessionKey, session: &mut SessionState, world: &World) {
        for events in std::mem::take(&mut session.account.unrouted) {
            self.heard.take_late(&events, usize::MAX, key, session, world);
        }
    }

    /// Brings the interest of a session that has just ended up to date, for its last events.
    pub fn settle_interest(&mut self, session: &mut SessionState, world: &World, now: Duration) {
        session.find(world);
        session.advance_interest(world, now, &mut self.interest_scratch);
    }

    /// Appends a frame with all that an ended session is owed of the first `count` events, and nothing of the world.
    pub fn put_last_events(
        &mut self,
        shared: &Shared<'_>,
        count: usize,
        key: SessionKey,
        session: &mut SessionState,
        out: &mut Vec<u8>,
    ) {
        session.plan = Plan::Frame;
        self.route_the_unrouted(key, session, shared.world);
        self.heard.take_late(shared.events, count, key, session, shared.world);
        frame::put_last(session, shared.world, out);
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
