//! Links from their opening to their closing, and the end of sessions.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use kenning_wire::codec::Put;
use kenning_wire::codes::CloseReason;
use kenning_wire::message::{ResumeToken, ServerMessage};
use kenning_wire::stream::Reassembly;
use slotmap::SlotMap;

use super::node::{Closing, Relayed};
use super::{Ending, Server, ServerEvent};
use crate::bucket::{Bucket, Rate};
use crate::handles::{Link, LinkKey, Session, SessionKey};
use crate::publish::{Parcel, Shared};
use crate::session::SessionState;

/// How many times a second links are checked for their timeouts.
const CHECKS_PER_SECOND: u32 = 4;
const SECONDS_OF_CONNECTIONS_AT_ONCE: f64 = 5.0;
/// How many addresses that have connected lately are remembered. Past it, new ones are turned away.
const MOST_ADDRESSES: usize = 1 << 18;
const LONGEST_EXPLANATION: usize = 1024;
/// The period of the slowest tick rate. Any more time between two ticks is a pause of the server's own.
const LONGEST_STEP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Greeting,
    /// The application has the greeting.
    Deciding {
        has_catalog: bool,
    },
    Open(SessionKey),
}

pub(super) struct LinkState {
    pub phase: Phase,
    /// When the phase began, or for an open link when it was last heard.
    pub since: Duration,
    pub address: Option<IpAddr>,
    /// The token that a Welcome on this link gives.
    pub entropy: ResumeToken,
    pub reassembly: Reassembly,
    pub inbound: Bucket,
    pub strikes: Bucket,
}

/// A session that the application has ended, whose client has yet to be sent its last events.
pub(super) struct Dismissed {
    key: SessionKey,
    session: SessionState,
    link: LinkKey,
    /// How many of the tick's events were emitted before its end.
    events: usize,
    closing: Closing,
}

/// The connections of one address.
#[derive(Default)]
struct Connections {
    pace: Bucket,
    has_been_logged: bool,
}

#[derive(Default)]
pub(super) struct Links {
    pub states: SlotMap<LinkKey, LinkState>,
    /// How many are not yet open.
    pub handshakes: usize,
    connections: HashMap<IpAddr, Connections>,
    /// The last bytes of links that have closed since the last tick, and of those that the last tick handed out.
    farewells: Parcel,
    handed_out: Parcel,
}

impl Links {
    pub fn take_farewells(&mut self) -> &Parcel {
        std::mem::swap(&mut self.farewells, &mut self.handed_out);
        self.farewells.clear();
        &self.handed_out
    }

    /// Takes a pause off every link's timeout, since no client could be pinged or heard in it.
    pub fn excuse_pause(&mut self, since_last_tick: Duration) {
        if since_last_tick > LONGEST_STEP {
            self.states.values_mut().for_each(|state| state.since += since_last_tick - LONGEST_STEP);
        }
    }

    /// Whether a link's client has the catalog, if its greeting waits for a decision.
    pub fn deciding(&self, link: LinkKey) -> Option<bool> {
        let Phase::Deciding { has_catalog } = self.states.get(link)?.phase else { return None };
        Some(has_catalog)
    }

    pub fn remove(&mut self, link: LinkKey) -> Option<LinkState> {
        let state = self.states.remove(link)?;
        self.handshakes -= usize::from(!matches!(state.phase, Phase::Open(_)));
        Some(state)
    }

    /// Forgets a link, and has the transport close it after what `write` appends.
    fn close(&mut self, link: LinkKey, write: impl FnOnce(&mut Vec<u8>)) {
        self.remove(link);
        let start = self.farewells.bytes.len();
        write(&mut self.farewells.bytes);
        self.farewells.stretches.push((link, start..self.farewells.bytes.len()));
    }

    fn close_saying(&mut self, link: LinkKey, first: &[u8], reason: CloseReason, code: u32, explanation: &str) {
        self.close(link, |out| {
            out.raw(first);
            ServerMessage::Close { reason, code, explanation }.put(out);
        });
    }

    fn may_connect(&mut self, address: IpAddr, rate: Rate, now: Duration) -> bool {
        let network = match address.to_canonical() {
            address if address.is_loopback() => return true,
            // One customer has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        if self.connections.len() >= MOST_ADDRESSES && !self.connections.contains_key(&network) {
            return false;
        }
        let connections = self.connections.entry(network).or_default();
        let may = connections.pace.take(1.0, rate, now);
        if !may && !std::mem::replace(&mut connections.has_been_logged, true) {
            tracing::warn!(
                %address,
                "turning clients away: this address is past `connections_per_address_per_second`. If it is your proxy, \
                 list it with `NetConfig::trusted_proxy` or `--trusted-proxy`"
            );
        }
        may
    }
}

impl Server {
    /// Notes a new connection. `entropy` must be secret and random, since it becomes the token that resumes the session.
    pub fn open_link(&mut self, address: Option<IpAddr>, entropy: [u8; 16]) -> Link {
        let link = self.links.states.insert(LinkState {
            phase: Phase::Greeting,
            since: self.now,
            address,
            entropy,
            reassembly: Reassembly::default(),
            inbound: Bucket::default(),
            strikes: Bucket::default(),
        });
        self.links.handshakes += 1;
        let rate = self.connection_rate();
        if self.is_shutting_down {
            self.close_link(link, CloseReason::Shutdown, 0, "");
        } else if self.links.handshakes > self.rules.limits.handshakes as usize || self.is_backlogged() {
            self.close_link(link, CloseReason::Full, 0, "too many clients are waiting to be admitted");
        } else if address.is_some_and(|address| !self.links.may_connect(address, rate, self.now)) {
            self.close_link(link, CloseReason::Full, 0, "this address is connecting too often");
        }
        Link(link)
    }

    /// Notes that a connection has ended. Its session waits to be resumed.
    pub fn link_lost(&mut self, link: Link) {
        if let Some(LinkState { phase: Phase::Open(session), .. }) = self.links.remove(link.0) {
            self.detach(session);
        }
    }

    /// The session that is on a link, once its client has been admitted.
    pub fn session_on(&self, link: Link) -> Option<Session> {
        let Phase::Open(session) = self.links.states.get(link.0)?.phase else { return None };
        Some(Session(session))
    }

    /// Notes whether a link's socket is backed up. While it is, its session is skipped.
    pub fn set_congested(&mut self, link: Link, is_congested: bool) {
        if let Some(&LinkState { phase: Phase::Open(session), .. }) = self.links.states.get(link.0) {
            self.sessions[session].flow.is_congested = is_congested;
        }
    }

    /// Closes every link and session, and any that comes later. The next tick tells the clients why.
    pub fn shut_down(&mut self) {
        self.is_shutting_down = true;
        for session in self.sessions.keys().collect::<Vec<_>>() {
            self.dismiss(session, CloseReason::Shutdown, 0, "");
        }
        for link in self.links.states.keys().collect::<Vec<_>>() {
            self.close_link(link, CloseReason::Shutdown, 0, "");
        }
    }

    fn connection_rate(&self) -> Rate {
        let per_second = self.rules.limits.connections_per_address_per_second.into();
        Rate { per_second, depth: per_second * SECONDS_OF_CONNECTIONS_AT_ONCE }
    }

    pub(super) fn expire_links(&mut self) {
        if !self.world.tick.is_multiple_of(self.rules.tick_hz.div_ceil(CHECKS_PER_SECOND).into()) {
            return;
        }
        let (limits, now, rate) = (&self.rules.limits, self.now, self.connection_rate());
        self.links.connections.retain(|_, connections| !connections.pace.is_full(rate, now));
        let has_expired = |state: &LinkState| {
            let millis = |ms: u32| Duration::from_millis(ms.into());
            let waited = now - state.since;
            match state.phase {
                Phase::Greeting => waited >= millis(limits.greeting_ms),
                Phase::Deciding { .. } => waited >= millis(limits.admission_ms),
                // A client that was given longer to acknowledge may be silent for that much longer.
                Phase::Open(session) => waited.checked_sub(millis(limits.silence_ms)).is_some_and(|overdue| {
                    overdue >= self.sessions[session].flow.stall_timeout.saturating_sub(millis(limits.stall_ms))
                }),
            }
        };
        let expired = self.links.states.iter().filter(|(_, state)| has_expired(state));
        for (link, phase) in expired.map(|(link, state)| (link, state.phase)).collect::<Vec<_>>() {
            match phase {
                Phase::Greeting => self.close_link(link, CloseReason::HandshakeTimeout, 0, "no greeting came"),
                Phase::Deciding { .. } => {
                    self.close_link(link, CloseReason::HandshakeTimeout, 0, "the application did not decide")
                }
                Phase::Open(session) => self.drop_link(session),
            }
        }
    }

    /// Closes a link with a reason, and ends its session if it has one.
    pub(super) fn close_link(&mut self, link: LinkKey, reason: CloseReason, code: u32, explanation: &str) {
        match self.links.states.get(link).map(|state| state.phase) {
            Some(Phase::Open(session)) => self.close_session(session, reason, code, explanation),
            Some(_) => self.say_farewell(link, &[], reason, code, explanation),
            None => {}
        }
    }

    pub(super) fn close_session(&mut self, key: SessionKey, reason: CloseReason, code: u32, explanation: &str) {
        let preamble = std::mem::take(&mut self.sessions[key].account.preamble);
        if let Some(link) = self.sessions[key].link.take() {
            self.say_farewell(link, &preamble, reason, code, explanation);
        }
        self.end_session(key, Ending::Closed(reason));
    }

    /// Ends a session for a reason of the application's. Its client is sent what has been emitted so far, and then why.
    pub(super) fn dismiss(&mut self, key: SessionKey, reason: CloseReason, code: u32, explanation: &str) {
        let (closing, events) = (closing(reason, code, explanation), self.events.emitted.len());
        if let Some(relayed) = &mut self.relayed {
            relayed.push(Relayed::Closed(Session(key), closing.clone(), events));
        }
        let link = self.sessions[key].link.take().inspect(|&link| _ = self.links.remove(link));
        if let (Some(mut session), Some(link)) = (self.end_session(key, Ending::Closed(reason)), link) {
            self.note_close(link, reason, code, explanation);
            self.shards[0].settle_interest(&mut session, &self.world, self.now);
            self.dismissed.push(Dismissed { key, session, link, events, closing });
        }
    }

    pub(super) fn see_off_the_dismissed(&mut self) {
        for Dismissed { key, mut session, link, events, closing } in std::mem::take(&mut self.dismissed) {
            let shared = &Shared::new(&self.world, &self.events, self.level, self.now);
            let mut last_words = std::mem::take(&mut session.account.preamble);
            self.shards[0].put_last_events(shared, events, key, &mut session, &mut last_words);
            let Closing { reason, code, explanation } = closing;
            self.links.close_saying(link, &last_words, CloseReason::from_code(reason), code, &explanation);
        }
    }

    /// Gives up the link of a client that has stopped answering. With no Close, the client knows to resume.
    pub(super) fn drop_link(&mut self, key: SessionKey) {
        self.sessions[key].link.into_iter().for_each(|link| self.links.close(link, |_| {}));
        self.detach(key);
    }

    pub(super) fn say_farewell(
        &mut self,
        link: LinkKey,
        preamble: &[u8],
        reason: CloseReason,
        code: u32,
        explanation: &str,
    ) {
        self.note_close(link, reason, code, explanation);
        if let Some(relayed) = &mut self.relayed {
            relayed.push(Relayed::Rejected(Link(link), closing(reason, code, explanation)));
        }
        self.links.close_saying(link, preamble, reason, code, shortened(explanation));
    }

    fn note_close(&mut self, link: LinkKey, reason: CloseReason, code: u32, explanation: &str) {
        tracing::debug!(link = ?Link(link), %reason, code, ?explanation, "closing a link");
        self.counters.links_closed += 1;
    }

    pub(super) fn end_session(&mut self, key: SessionKey, ending: Ending) -> Option<SessionState> {
        let controlled = self.release_control(key);
        let mut session = self.sessions.remove(key)?;
        session.steering.controlled = controlled;
        session.link.into_iter().for_each(|link| self.links.close(link, |_| {}));
        session.view.groups.keys().for_each(|group| self.world.change_need(group, false));
        self.resumable.remove(&session.account.resume_token);
        tracing::debug!(session = ?Session(key), ?ending, "a session has ended");
        self.inbox.report_end(key, ending);
        Some(session)
    }

    fn detach(&mut self, key: SessionKey) {
        let session = &mut self.sessions[key];
        (session.link, session.needs_reset, session.has_preamble) = (None, true, false);
        session.account.preamble = Vec::new();
        session.account.detached_at = self.now;
        if self.rules.limits.resume_ms == 0 {
            self.end_session(key, Ending::Lost);
        } else {
            self.inbox.push(ServerEvent::Detached(Session(key)));
        }
    }
}

fn shortened(explanation: &str) -> &str {
    &explanation[..explanation.floor_char_boundary(LONGEST_EXPLANATION)]
}

fn closing(reason: CloseReason, code: u32, explanation: &str) -> Closing {
    Closing { reason: reason.code(), code, explanation: shortened(explanation).to_owned() }
}
