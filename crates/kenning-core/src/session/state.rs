//! Everything that a replicator keeps for one admitted client.

use std::sync::Arc;
use std::time::Duration;

use kenning_wire::block::subject;
use kenning_wire::codec::{Decoded, Malformed};
use kenning_wire::datagram::{LEAST_SIZE, Receipt};
use kenning_wire::frame::FrameFormat;
use kenning_wire::message::{Ack, ResumeToken, ServerMessage};

use super::arrivals::Arrival;
use super::budget::Budget;
use super::commands::Commands;
use super::datagrams::{Datagrams, Mode};
use super::flow::Flow;
use super::footprint::Footprint;
use super::notices::Notices;
use super::owner::Owner;
use super::pulse::Pulse;
use super::requests::Requests;
use super::router::Router;
use crate::base::{LinkKey, Tick};
use crate::delta::{Events, Source};
use crate::interest::{Interest, InterestScratch, Keys, Steering, View};
use crate::replica::{Reading, World, Zones};
use crate::schema::rules::{Observer, Rules};

/// Running counts for one session, or for all that there have been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionCounters {
    /// Frames sent.
    pub frames: u64,
    /// The bytes of those frames, and of datagrams.
    pub bytes: u64,
    /// Datagrams sent, of any kind.
    pub datagrams: u64,
    /// Times that lost datagrams were made up for on the stream.
    pub repairs: u64,
    /// Ticks without a frame because the link was behind or lost, or the session waited its turn in a rush.
    pub skips: u64,
    /// Frames that started the view over, the first included.
    pub resets: u64,
    /// Commands, requests and footprints turned away.
    pub refusals: u64,
    /// Events dropped.
    pub events_lost: u64,
}

impl SessionCounters {
    pub(super) fn add(&mut self, more: &Self) {
        self.frames += more.frames;
        self.bytes += more.bytes;
        self.datagrams += more.datagrams;
        self.repairs += more.repairs;
        self.skips += more.skips;
        self.resets += more.resets;
        self.refusals += more.refusals;
        self.events_lost += more.events_lost;
    }
}

/// What this tick does for a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Plan {
    Frame,
    /// Its cadence has no frame in this tick.
    Wait,
    /// Its turn to arrive has not come.
    Queue,
    /// Its link is behind, or lost.
    #[default]
    Skip,
}

/// What the client was last told, where a frame says only what differs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Told {
    pub epoch: u8,
    /// The tick of the last frame on this link, or of its Welcome.
    pub frame_tick: Tick,
    pub format: FrameFormat,
    pub is_complete: bool,
    pub radius: f64,
    pub detail_level: u8,
}

/// The parts of a session that a quiet tick does not read.
#[derive(Default)]
pub(super) struct ColdState {
    pub role: String,
    pub resume_token: ResumeToken,
    /// The one that it was last resumed with.
    pub spent_token: ResumeToken,
    pub detached_at: Duration,
    /// Messages to go before the next frame.
    pub preamble: Vec<u8>,
    pub unrouted: Option<Box<Unrouted>>,
}

/// The events of the ticks in which a mirror did not yet know where a session is.
#[derive(Default)]
pub(super) struct Unrouted(pub Vec<Arc<(Events, Router)>>);

#[derive(Default)]
pub(super) struct SessionState {
    pub plan: Plan,
    pub needs_reset: bool,
    pub arrival: Arrival,
    pub has_preamble: bool,
    /// Whether it has been resumed, and its client may not have read the Welcome.
    pub may_lack_token: bool,
    /// Whether its commands may have gaps, as those of a session that has moved do where its last gateway refused some.
    pub may_skip: bool,
    /// Whether its point went farther than a cell in this tick.
    has_jumped: bool,
    /// How often the enter budget has been halved, so that the frames of this fill fit their limit.
    pub fill_halvings: u8,
    /// `None` while it waits for a resume.
    pub link: Option<LinkKey>,
    /// The variant that the steering comes to.
    pub variant: Option<u32>,
    /// The point at the last tick.
    last_point: Option<[f64; 3]>,
    pub steering: Steering,
    pub interest: Interest,
    pub view: View,
    pub told: Told,
    pub flow: Flow,
    pub pulse: Pulse,
    pub counters: SessionCounters,
    pub commands: Commands,
    pub owner: Owner,
    pub notices: Notices,
    pub keys: Keys,
    /// If its link has ever had a size for them.
    pub datagrams: Option<Box<Datagrams>>,
    pub budget: Option<Box<Budget>>,
    pub footprint: Option<Box<Footprint>>,
    pub requests: Option<Box<Requests>>,
    pub cold: Box<ColdState>,
}

impl SessionState {
    pub fn new(role: String, steering: Steering, tick: Tick, rules: &Rules) -> Self {
        let view = View::empty(&Interest::default(), tick);
        let mut session = Self { flow: Flow::new(rules), steering, view, ..Self::default() };
        session.cold.role = role;
        session
    }

    pub fn detail_level(&self) -> u8 {
        self.budget.as_ref().map_or(0, |budget| budget.level)
    }

    #[inline]
    pub fn enter_budget(&self, rules: &Rules) -> usize {
        let full = rules.enter_budget.unbounded_shr(self.fill_halvings.into()).max(1);
        self.budget.as_ref().map_or(full, |budget| budget.enter_budget(full, self.view.is_filling()))
    }

    /// Takes the client's word that it has applied the frames up to `tick`. Gives when that one was sent, if this is news.
    fn acknowledge(&mut self, tick: Tick) -> Option<Duration> {
        self.notices.acknowledge(tick);
        self.requests.iter_mut().for_each(|requests| requests.acknowledge(tick));
        self.datagrams.iter_mut().for_each(|datagrams| datagrams.acknowledge_frames(tick));
        self.flow.acknowledge(tick)
    }

    pub fn take_ack(&mut self, ack: Ack, arrived: Duration) {
        let frame_sent_at = self.acknowledge(Tick(ack.applied.tick)).filter(|_| ack.heard_later == 0);
        let ping_sent_at = self.pulse.acknowledge(Tick(ack.applied.tick + ack.heard_later));
        // A packet of the stream may have been sent again, so datagrams measure better when there are any.
        let has_datagrams = self
            .datagrams
            .as_ref()
            .is_some_and(|it| it.mode == Mode::On && it.last_sent.0 + 1 >= ack.applied.tick + ack.heard_later);
        if let Some(sent_at) = frame_sent_at.or(ping_sent_at).filter(|_| !has_datagrams) {
            self.pulse.measure(arrived.saturating_sub(sent_at).saturating_sub(ack.delay));
        }
        // It may be older than the last Receipt.
        let is_overtaken = self.datagrams.as_ref().is_some_and(|it| it.mode == Mode::On) && self.pulse.holds_motion;
        (self.pulse.holds_motion, self.may_lack_token) = (ack.holds_motion || is_overtaken, false);
    }

    pub fn take_receipt(&mut self, receipt: &Receipt, arrived: Duration) -> Decoded<()> {
        let datagrams =
            self.datagrams.as_mut().ok_or(Malformed("the client answers a datagram that it was not sent"))?;
        if let Some(measure) = datagrams.take_receipt(receipt)? {
            measure
                .sent_at
                .into_iter()
                .for_each(|at| self.pulse.measure(arrived.saturating_sub(at).saturating_sub(receipt.delay)));
            self.pulse.count_datagrams(measure.settled, measure.missing);
            (self.pulse.holds_motion, self.may_lack_token) = (receipt.holds_motion, false);
        }
        self.acknowledge(Tick(receipt.applied_tick));
        Ok(())
    }

    pub fn set_datagram_size(&mut self, bytes: u16) {
        match &mut self.datagrams {
            Some(datagrams) => datagrams.size = bytes.into(),
            None => self.datagrams = (usize::from(bytes) >= LEAST_SIZE).then(|| Datagrams::new(bytes.into()).into()),
        }
    }

    /// The tick after which it needs the log in `tick`, as far as the log can reach.
    #[inline]
    pub fn floor(&self, tick: Tick, rules: &Rules) -> Tick {
        self.view.floor(tick, rules).min(self.baseline().filter(|_| !self.needs_reset).unwrap_or(tick))
    }

    #[inline]
    pub fn baseline(&self) -> Option<Tick> {
        self.datagrams.as_ref()?.baseline()
    }

    /// Starts over on a new link, whose client has applied the frames up to `applied_tick`.
    pub fn attach(&mut self, link: LinkKey, applied_tick: Tick, tick: Tick) {
        self.acknowledge(applied_tick);
        self.flow.restart();
        self.datagrams = None;
        self.notices.requeue();
        self.requests.iter_mut().for_each(|requests| requests.requeue());
        (self.link, self.needs_reset, self.arrival) = (Some(link), true, Arrival::Waiting(tick));
        (self.told.frame_tick, self.told.format, self.pulse) = (tick, FrameFormat::FIRST, Pulse::new(tick));
    }

    /// Decides whether it gets a frame and whether that starts over, and tells the zones what it will read.
    #[inline]
    pub fn plan(&mut self, source: Source<'_>, tick: Tick, now: Duration, zones: &mut Zones) {
        self.locate(source);
        let (rules, steering) = (source.rules, &self.steering);
        let every = rules.variant(self.variant).map_or(1, |variant| variant.every);
        self.plan = if self.link.is_none()
            || self.flow.is_behind(now, &rules.limits)
            || self.are_datagrams_behind(now, rules)
        {
            Plan::Skip
        } else if tick.0 & (every - 1) == 0 {
            Plan::Frame
        } else {
            Plan::Wait
        };
        // A change that is undone before the next frame needs no reset, but a jump is not undone by waiting.
        let is_elsewhere = !self.view.is_of(steering.realm, self.variant);
        self.needs_reset |=
            self.has_jumped || (self.plan == Plan::Frame && is_elsewhere) || !self.view.is_within_log(tick, rules);
        if self.datagrams.is_some() {
            self.plan_datagrams(tick, now, rules);
        }
        if self.needs_reset {
            self.keys.forget_changes();
        } else if let (Plan::Frame, Some(realm)) = (self.plan, self.steering.realm) {
            self.view.visit_readings(tick, self.baseline(), |reading| zones.expect_reader(realm, reading));
            if let Some(since) = self.datagrams.as_ref().and_then(|datagrams| datagrams.repair_since()) {
                zones.expect_reader(realm, Reading { span: Reading::ANY_SPAN, horizon: tick - since });
            }
        }
    }

    #[inline]
    fn are_datagrams_behind(&self, now: Duration, rules: &Rules) -> bool {
        self.datagrams.as_ref().is_some_and(|it| it.is_behind(now, self.flow.allowed(&rules.limits), &rules.limits))
    }

    /// Starts or stops them, and tells the client.
    fn plan_datagrams(&mut self, tick: Tick, now: Duration, rules: &Rules) {
        let Some(datagrams) = &mut self.datagrams else { return };
        let (round_trip, allowed) = (self.pulse.round_trip(), self.flow.allowed(&rules.limits));
        let base = if datagrams.gives_up(tick, now, round_trip, allowed) {
            Some(Tick(0))
        } else if datagrams.mode == Mode::Answered
            && datagrams.suits(round_trip, allowed)
            && self.plan == Plan::Frame
            && !self.needs_reset
        {
            datagrams.start(self.view.synced(), self.view.oldest());
            Some(self.view.synced())
        } else {
            None
        };
        if let Some(Tick(base)) = base {
            ServerMessage::Datagrams { base }.put(&mut self.cold.preamble);
            self.has_preamble = true;
        }
        self.needs_reset |= datagrams.baseline().is_some_and(|baseline| tick - baseline >= rules.log_ticks);
    }

    /// Finds where it is, and the variant that it comes to there.
    #[inline]
    pub fn locate(&mut self, source: Source<'_>) {
        self.steering.locate(source);
        self.variant = self.steering.variant(source);
        let observer = source.rules.variant(self.variant).map(|variant| variant.observer);
        let last_point = std::mem::replace(&mut self.last_point, self.steering.point);
        self.has_jumped = match (observer, self.steering.realm, last_point, self.steering.point) {
            (Some(Observer::Sphere { .. }), Some(realm), Some(from), Some(to)) => {
                let metric = &source.realms[realm].metric;
                metric.distance_squared(from, to) > metric.cell_side * metric.cell_side
            }
            _ => false,
        };
    }

    /// Moves its interest on to where it has been found, and says whether that refused a footprint.
    #[inline]
    pub fn advance_interest(&mut self, world: &World<'_>, now: Duration, scratch: &mut InterestScratch) -> bool {
        let (rules, steering) = (world.rules, &self.steering);
        if self.interest.realm().is_some() && self.interest.realm() != steering.realm {
            self.notices.lose_best_effort();
        }
        let starts_over = self.interest.restart(steering, self.variant, self.has_jumped, world.tick);
        if let Some(requests) = &mut self.requests {
            requests.decide(&mut self.keys, rules.variant(self.variant), rules, now);
        }
        // A footprint is in the coordinates of the realm that its client knows of.
        let is_leaving = self.view.realm().is_some() && self.view.realm() != steering.realm;
        let (mut footprint, mut is_refused) = (self.footprint.as_mut().filter(|_| !is_leaving), false);
        if let Some(footprint) = &mut footprint
            && let Some((variant, realm)) = rules.variant(self.variant).zip(world.realm(steering.realm))
            && let Err(refusal) = footprint.update(variant.observer, &realm.metric, starts_over, now)
        {
            self.notices.refuse(subject::FOOTPRINT, 0, refusal.code(), &rules.limits);
            is_refused = true;
        }
        self.interest.advance(world, steering, footprint.and_then(|footprint| footprint.hull.as_ref()), scratch);
        is_refused
    }
}
