//! One thread's part of a tick: for each session of a run, its interest, its events and its frame.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kenning_wire::codec::Put;
use kenning_wire::datagram::Header;
use kenning_wire::message::ServerMessage;

use super::datagrams::Mode;
use super::outbox::{Channel, Output};
use super::router::{Heard, Router};
use super::{Plan, SessionCounters, SessionState, Totals, frame, pieces};
use crate::base::memory::{Stage, prefetch_all, prefetch_from};
use crate::base::simd::Level;
use crate::base::{LinkKey, SessionKey, Tick};
use crate::delta::Events;
use crate::interest::{InterestScratch, Moment, Scratch};
use crate::replica::{RecordFormat, World, Zone};

/// What all sessions read in a tick.
pub(super) struct Shared<'a> {
    pub world: World<'a>,
    pub level: Level,
    pub now: Duration,
    has_hitched: bool,
    routed: (&'a Events, &'a Router),
    /// A copy of those, for sessions that must route them later.
    kept: OnceLock<Arc<(Events, Router)>>,
}

impl<'a> Shared<'a> {
    pub fn new(
        world: World<'a>,
        routed: (&'a Events, &'a Router),
        level: Level,
        now: Duration,
        has_hitched: bool,
    ) -> Self {
        Self { world, level, now, has_hitched, routed, kept: OnceLock::new() }
    }
}

/// A session as it was before its turn.
struct Before {
    bytes: u64,
    resets: u64,
    oldest: Tick,
}

#[derive(Default)]
pub(super) struct FrameWriter {
    pub output: Output,
    pub scratch: Scratch,
    /// The block for the datagrams of the last frame, if it has one.
    pub owner_state: Vec<u8>,
    /// Since they were last collected.
    totals: SessionCounters,
    pub archetype_bytes: Vec<u64>,
    /// Sessions that are owed more than their limit, and must be closed.
    pub overflowed: Vec<SessionKey>,
    heard: Heard,
    interest_scratch: InterestScratch,
}

impl FrameWriter {
    pub fn serve(&mut self, shared: &Shared<'_>, keys: &[SessionKey], sessions: &mut [SessionState]) {
        self.output.clear();
        let (world, has_large_changes) = (&shared.world, shared.world.has_large_changes());
        for (index, &key) in keys.iter().enumerate() {
            if let Some([next, _, later, _, _, last]) = sessions[index + 1..].first_chunk() {
                prefetch_all(last);
                later.notices.prefetch(Stage::Directory);
                next.notices.prefetch(Stage::Contents);
                prefetch_from(&next.steering.pins, 0);
                if has_large_changes {
                    later.view.prefetch(world, Stage::Directory);
                    next.view.prefetch(world, Stage::Contents);
                }
            }

            let session = &mut sessions[index];
            self.listen(shared, key, session);
            let was_filling = session.budget.is_some() && session.view.is_filling();
            let before = Before {
                bytes: session.counters.bytes,
                resets: session.counters.resets,
                oldest: session.view.oldest(),
            };
            let frame = self.frame(shared, key, session);
            if let Some(link) = session.link {
                self.post(shared, link, session, frame);
                if session.datagrams.is_some() {
                    self.post_datagrams(shared, link, session, &before);
                }
            }
            if let Some(budget) = &mut session.budget {
                budget.spend((session.counters.bytes - before.bytes) as usize, was_filling, world.tick, world.rules);
            }
        }
    }

    /// Moves a session's interest on, and queues the events that it hears on either side of that.
    #[inline]
    fn listen(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) {
        let (world, (events, router)) = (&shared.world, shared.routed);
        if session.interest.realm() == session.steering.realm {
            self.heard.add_as_holder(router, Moment::Before, session, world.rules);
        }
        if session.advance_interest(world, shared.now, &mut self.interest_scratch) {
            self.count(session, |counters| counters.refusals += 1);
        }
        if world.is_mirrored() && self.puts_off_routing(shared, key, session) {
            self.heard.forget();
        } else if !events.emitted.is_empty() {
            self.heard.add_as_holder(router, Moment::After, session, world.rules);
            self.heard.add_others(shared.routed, key, session, world);
            self.heard.deliver(events, key, session, world.rules);
        }
        session.keys.end_tick();
    }

    /// Keeps the events of a session whose interest is pending until it is known, and then routes them in order. Says
    /// whether that has taken care of this tick's.
    #[inline(never)]
    fn puts_off_routing(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) -> bool {
        let (is_pending, (events, router)) =
            (session.interest.is_pending(&shared.world, &session.steering), shared.routed);
        if session.cold.unrouted.is_none() && !(is_pending && router.has_placed()) {
            return false;
        }
        let kept = shared.kept.get_or_init(|| (events.clone(), router.clone()).into());
        session.cold.unrouted.get_or_insert_default().0.push(kept.clone());
        if !is_pending {
            self.heard.forget();
            self.route_the_unrouted(key, session, &shared.world);
        }
        true
    }

    fn route_the_unrouted(&mut self, key: SessionKey, session: &mut SessionState, world: &World<'_>) {
        for kept in session.cold.unrouted.take().into_iter().flat_map(|unrouted| unrouted.0) {
            self.heard.take_late((&kept.0, &kept.1), usize::MAX, key, session, world);
        }
    }

    /// Gives the frame's messages in the output, if there is one.
    #[inline]
    fn frame(&mut self, shared: &Shared<'_>, key: SessionKey, session: &mut SessionState) -> Option<Range<usize>> {
        let published = if session.plan == Plan::Frame { frame::publish(shared, session, self) } else { Ok(None) };
        if let Plan::Skip | Plan::Queue = session.plan {
            session.pulse.skips = session.pulse.skips.saturating_add((session.plan == Plan::Skip).into());
            self.count(session, |counters| counters.skips += 1);
        }
        if let lost @ 1.. = session.notices.take_losses() {
            self.count(session, |counters| counters.events_lost += lost);
        }
        if published.is_err() || session.notices.has_overflowed() {
            self.overflowed.push(key);
        }
        published.ok().flatten()
    }

    /// Makes one stretch of all that a link is sent in this tick.
    #[inline]
    fn post(&mut self, shared: &Shared<'_>, link: LinkKey, session: &mut SessionState, frame: Option<Range<usize>>) {
        let (bytes, tick, pulse) = (&mut *self.output.bytes, shared.world.tick, &mut session.pulse);
        let (mut stretch, can_ping) = (frame.unwrap_or(bytes.len()..bytes.len()), !session.flow.is_congested);
        // Until a frame is acknowledged, it may have set something moving.
        if stretch.is_empty()
            && session.plan == Plan::Frame
            && (pulse.holds_motion || session.flow.has_frames_in_flight())
            && session.datagrams.as_ref().is_none_or(|datagrams| datagrams.mode != Mode::On)
        {
            ServerMessage::Heartbeat { ticks: tick - session.told.frame_tick }.put(bytes);
            stretch.end = bytes.len();
        }
        pulse.owes_word_of_hitch |= shared.has_hitched;
        // It goes first, so that the client does not take the frame's lateness for jitter.
        if pulse.owes_word_of_hitch && can_ping {
            pulse.put_ping(tick, shared.now, &mut session.cold.preamble);
            session.has_preamble = true;
        }
        if std::mem::take(&mut session.has_preamble) {
            let start = bytes.len();
            bytes.raw(&std::mem::take(&mut session.cold.preamble));
            bytes.extend_from_within(stretch);
            stretch = start..bytes.len();
        }
        if pulse.is_ping_due(tick, shared.world.rules.tick_hz) && can_ping {
            pulse.put_ping(tick, shared.now, bytes);
            stretch.end = bytes.len();
        }
        if !stretch.is_empty() {
            self.output.stretches.push((link, Channel::Reliable, stretch));
        }
    }

    #[inline(never)]
    fn post_datagrams(&mut self, shared: &Shared<'_>, link: LinkKey, session: &mut SessionState, before: &Before) {
        let (Some(datagrams), world) = (&mut session.datagrams, &shared.world) else { return };
        let (tick, has_turn, is_reset) =
            (world.tick, session.plan == Plan::Frame, session.counters.resets != before.resets);
        let (start, first, mut bare) = (self.output.bytes.len(), self.output.stretches.len(), None);
        if datagrams.mode != Mode::On {
            bare = (!session.flow.is_congested && datagrams.takes_probe(tick, world.rules.tick_hz))
                .then_some(Header::Probe { tick: tick.0 });
        } else if has_turn && !is_reset {
            let place = datagrams.place(tick, session.told.frame_tick);
            let id_bits = world.zone(session.view.realm()).map_or(RecordFormat::NOWHERE, Zone::format).id_bits;
            let pieces = pieces::put(
                &self.owner_state,
                &self.scratch.motions,
                (place, id_bits),
                (link, datagrams.size),
                &mut self.output,
            );
            datagrams.note_pieces(
                (tick, shared.now),
                pieces.into(),
                self.output.bytes.len() - start,
                session.view.oldest(),
            );
            // A client learns of a loss from the next datagram, and answers each.
            if session.pulse.holds_motion || session.flow.has_frames_in_flight() || datagrams.has_pieces_in_flight() {
                bare = (pieces == 0).then_some(Header::Beat(place));
            } else {
                datagrams.note_idle();
            }
        } else if session.plan != Plan::Wait && !session.flow.is_congested {
            // The Receipt that would end a skip may have been lost.
            bare = Some(Header::Probe { tick: tick.0 });
        }
        // A beat or a probe costs a budget nothing, like a Heartbeat.
        let bytes = (self.output.bytes.len() - start) as u64;
        if let Some(header) = bare {
            header.put(&mut self.output.bytes);
            self.output.stretches.push((link, Channel::Datagram, start..self.output.bytes.len()));
        }
        let count = (self.output.stretches.len() - first) as u64;
        let has_repaired = has_turn && !is_reset && datagrams.repair_since().is_some();
        if count > 0 {
            datagrams.note_sent(tick, shared.now);
        }
        if has_turn {
            datagrams.end_turn(tick, is_reset, (session.told.frame_tick == tick).then_some(before.oldest));
        }
        self.count(session, |counters| {
            counters.datagrams += count;
            counters.bytes += bytes;
            counters.repairs += u64::from(has_repaired);
        });
    }

    #[inline]
    pub fn count(&mut self, session: &mut SessionState, add: impl Fn(&mut SessionCounters)) {
        add(&mut session.counters);
        add(&mut self.totals);
    }

    /// Moves its counts to the replicator's.
    pub fn add_to(&mut self, totals: &mut Totals) {
        totals.sessions.add(&std::mem::take(&mut self.totals));
        totals.archetype_bytes.resize(totals.archetype_bytes.len().max(self.archetype_bytes.len()), 0);
        for (total, bytes) in totals.archetype_bytes.iter_mut().zip(&mut self.archetype_bytes) {
            *total += std::mem::take(bytes);
        }
    }

    /// Brings the interest of a session that has just ended up to date, for its last events.
    pub fn settle_interest(&mut self, session: &mut SessionState, world: &World<'_>, now: Duration) {
        session.locate(world.source);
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
        session.advance_interest(&shared.world, shared.now, &mut self.interest_scratch);
        self.route_the_unrouted(key, session, &shared.world);
        self.heard.take_late(shared.routed, count, key, session, &shared.world);
        frame::put_last(session, &shared.world, out);
    }
}
