//! Everything that the server keeps for one admitted client.

mod aim;
mod budget;
mod commands;
mod counters;
mod flow;
mod footprint;
mod notices;
mod owner;
mod requests;

use std::sync::Arc;
use std::time::Duration;

use kenning_wire::message::ResumeToken;

use crate::gather::{Interest, Keys, View};
use crate::handles::{Entity, LinkKey, RealmKey};
use crate::project::Seat;
use crate::publish::Events;
use crate::rules::Rules;
pub(crate) use budget::Budget;
pub(crate) use commands::Commands;
pub use counters::SessionCounters;
pub(crate) use flow::Flow;
pub(crate) use footprint::Footprint;
pub(crate) use notices::{Notice, Notices};
pub(crate) use owner::Owner;
pub(crate) use requests::{Decision, Requests};

/// What the application has asked for. The session's [`Interest`] follows it in each tick.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steering {
    pub profile: Option<u16>,
    pub realm: Option<RealmKey>,
    pub point: Option<[f64; 3]>,
    pub followed: Option<Entity>,
    pub controlled: Option<Entity>,
    pub radius: Option<f64>,
    pub mask: u32,
    pub pins: Vec<Entity>,
    pub withholds_view: bool,
}

/// What this tick does for a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Plan {
    Frame,
    /// Its cadence has no frame in this tick.
    Wait,
    /// Its link is behind, or lost.
    #[default]
    Skip,
}

/// What the client was last told, where a frame says only what differs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Told {
    pub epoch: u8,
    /// The tick of the last frame on this link, or of its Welcome.
    pub frame_tick: u64,
    /// The tick of the last message of any kind.
    pub message_tick: u64,
    pub is_complete: bool,
    pub radius: f64,
    pub detail_level: u8,
}

/// The parts of a session that a quiet tick does not read.
#[derive(Default)]
pub(crate) struct Account {
    pub role: String,
    pub commands: Commands,
    pub resume_token: ResumeToken,
    pub detached_at: Duration,
    /// The tick of the last frame that took the session out of a realm.
    pub left_realm_tick: u64,
    /// Messages to go before the next frame.
    pub preamble: Vec<u8>,
    /// On a gateway, the events of the ticks in which it was not yet known where the session is.
    pub unrouted: Vec<Arc<Events>>,
}

impl Account {
    /// Whether the session has left the realm that its client was in when it had applied `tick`.
    pub fn has_left_realm_since(&self, tick: u64) -> bool {
        tick < self.left_realm_tick
    }
}

#[derive(Default)]
pub(crate) struct SessionState {
    pub plan: Plan,
    pub needs_reset: bool,
    pub has_preamble: bool,
    /// How often the enter budget has been halved, so that the frames of this fill fit their limit.
    pub fill_halvings: u8,
    /// `None` while it waits for a resume.
    pub link: Option<LinkKey>,
    /// The variant that the steering comes to.
    pub variant: Option<u32>,
    /// The point at the last tick.
    last_point: Option<[f64; 3]>,
    /// Of the entity that it is kept with.
    leader_seat: Option<Seat>,
    pub steering: Steering,
    /// Whether the point went farther than a cell in this tick.
    has_jumped: bool,
    pub interest: Interest,
    pub view: View,
    pub told: Told,
    pub flow: Flow,
    pub counters: SessionCounters,
    pub owner: Owner,
    pub notices: Notices,
    pub keys: Keys,
    pub budget: Option<Box<Budget>>,
    pub footprint: Option<Box<Footprint>>,
    pub requests: Option<Box<Requests>>,
    pub account: Box<Account>,
}

impl SessionState {
    pub fn new(role: String, realm: Option<RealmKey>, rules: &Rules) -> Self {
        let mut session = Self { flow: Flow::new(rules), ..Self::default() };
        session.steering.realm = realm;
        session.account.role = role;
        session
    }

    pub fn detail_level(&self) -> u8 {
        self.budget.as_ref().map_or(0, |budget| budget.level)
    }

    #[inline]
    pub fn enter_budget(&self, rules: &Rules) -> usize {
        let full = rules.enter_budget.unbounded_shr(self.fill_halvings.into()).max(1);
        self.budget.as_ref().map_or(full, |budget| budget.enter_budget(full))
    }

    /// Takes the client's word that it has applied the frames up to `tick`.
    pub fn acknowledge(&mut self, tick: u64) {
        self.flow.acknowledge(tick);
        self.notices.acknowledge(tick);
        self.requests.iter_mut().for_each(|requests| requests.acknowledge(tick));
    }

    /// Starts over on a new link, whose client has applied the frames up to `applied_tick`.
    pub fn attach(&mut self, link: LinkKey, applied_tick: u64, tick: u64) {
        self.acknowledge(applied_tick);
        self.flow.restart();
        self.notices.requeue();
        self.requests.iter_mut().for_each(|requests| requests.requeue());
        self.link = Some(link);
        self.needs_reset = true;
        (self.told.frame_tick, self.told.message_tick) = (tick, tick);
    }
}
