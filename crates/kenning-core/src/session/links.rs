//! Links from their opening to their closing.
//!
//! Invariants: `handshakes` counts the links that are not open. An open link's session has that link.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::message::ResumeToken;
use kenning_wire::stream::Reassembly;
use slotmap::SlotMap;

use super::Replicator;
use super::datagrams::Mode;
use super::outbox::{Channel, Output};
use crate::base::{LinkKey, Rate, SessionKey, TokenBucket};

/// How many times a second links are checked for their timeouts.
const CHECKS_PER_SECOND: u32 = 4;
const SECONDS_OF_CONNECTIONS_AT_ONCE: f64 = 5.0;
/// How many addresses that have connected lately are remembered. Past it, new ones are turned away.
const MOST_ADDRESSES: usize = 1 << 18;

/// How much of the time between two ticks was a pause of the server's own: any more than the slowest rate's period.
pub(crate) fn pause_in(since_last_tick: Duration) -> Duration {
    since_last_tick.saturating_sub(Duration::from_secs(1))
}

/// What the limits on one address go by. Loopback has none.
pub fn customer_of(address: IpAddr) -> Option<IpAddr> {
    match address.to_canonical() {
        address if address.is_loopback() => None,
        // One customer has a whole /64.
        IpAddr::V6(address) => Some(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
        address => Some(address),
    }
}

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
    phase: Phase,
    /// When the phase began, or for an open link when it was last heard.
    pub since: Duration,
    pub address: Option<IpAddr>,
    /// The token that a Welcome on this link gives.
    pub entropy: ResumeToken,
    pub reassembly: Reassembly,
    pub inbound: TokenBucket,
    pub strikes: TokenBucket,
    pub datagram_size: u16,
}

impl LinkState {
    pub fn phase(&self) -> Phase {
        self.phase
    }
}

/// The connections of one address.
#[derive(Default)]
struct Connections {
    pace: TokenBucket,
    has_been_logged: bool,
}

#[derive(Default)]
pub(super) struct Links {
    states: SlotMap<LinkKey, LinkState>,
    handshakes: usize,
    connections: HashMap<IpAddr, Connections>,
    /// The last bytes of links that have closed since the last tick, and of those that the last tick handed out.
    farewells: Output,
    handed_out: Output,
    is_shutting_down: bool,
}

impl Links {
    pub fn handshakes(&self) -> usize {
        self.handshakes
    }

    #[inline]
    pub fn phase(&self, link: LinkKey) -> Option<Phase> {
        Some(self.states.get(link)?.phase)
    }

    /// Whether a link's client has the catalog, if its greeting waits for a decision.
    pub fn deciding(&self, link: LinkKey) -> Option<bool> {
        let Phase::Deciding { has_catalog } = self.phase(link)? else { return None };
        Some(has_catalog)
    }

    #[inline]
    pub fn get_mut(&mut self, link: LinkKey) -> Option<&mut LinkState> {
        self.states.get_mut(link)
    }

    pub fn enter_phase(&mut self, link: LinkKey, phase: Phase, now: Duration) -> &LinkState {
        let state = &mut self.states[link];
        debug_assert!(!matches!(state.phase, Phase::Open(_)));
        self.handshakes -= usize::from(matches!(phase, Phase::Open(_)));
        (state.phase, state.since) = (phase, now);
        state
    }

    pub fn take_farewells(&mut self) -> &Output {
        std::mem::swap(&mut self.farewells, &mut self.handed_out);
        self.farewells.clear();
        &self.handed_out
    }

    /// Takes a pause off every link's timeout, since no client could be pinged or heard in it.
    pub fn excuse_pause(&mut self, since_last_tick: Duration) {
        let pause = pause_in(since_last_tick);
        if !pause.is_zero() {
            self.states.values_mut().for_each(|state| state.since += pause);
        }
    }

    /// Forgets a link, and gives the phase that it was in.
    pub fn remove(&mut self, link: LinkKey) -> Option<Phase> {
        let phase = self.states.remove(link)?.phase;
        self.handshakes -= usize::from(!matches!(phase, Phase::Open(_)));
        Some(phase)
    }

    /// Forgets a link, and has the transport close it after what `write` appends.
    pub fn close(&mut self, link: LinkKey, write: impl FnOnce(&mut Vec<u8>)) {
        self.remove(link);
        let start = self.farewells.bytes.len();
        write(&mut self.farewells.bytes);
        self.farewells.stretches.push((link, Channel::Reliable, start..self.farewells.bytes.len()));
    }

    pub fn close_all(&mut self) {
        self.states.keys().collect::<Vec<_>>().into_iter().for_each(|link| self.close(link, |_| {}));
    }

    fn may_connect(&mut self, address: IpAddr, rate: Rate, now: Duration) -> bool {
        let Some(network) = customer_of(address) else { return true };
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

impl Replicator {
    pub(crate) fn open_link(&mut self, address: Option<IpAddr>, entropy: ResumeToken) -> LinkKey {
        let (reassembly, inbound, strikes, datagram_size) = Default::default();
        let state = LinkState {
            phase: Phase::Greeting,
            since: self.now,
            address,
            entropy,
            reassembly,
            inbound,
            strikes,
            datagram_size,
        };
        let (link, rate) = (self.links.states.insert(state), self.connection_rate());
        self.links.handshakes += 1;
        if self.links.is_shutting_down {
            self.close_link(link, CloseReason::Shutdown, "");
        } else if let Err(closing) = self.roster.check_handshake(self.links.handshakes) {
            self.say_farewell(link, &[], &closing);
        } else if address.is_some_and(|address| !self.links.may_connect(address, rate, self.now)) {
            self.close_link(link, CloseReason::Full, "this address is connecting too often");
        }
        link
    }

    pub(crate) fn link_lost(&mut self, link: LinkKey) {
        if let Some(Phase::Open(session)) = self.links.remove(link) {
            self.detach(session);
        }
    }

    #[inline]
    pub(crate) fn session_on(&self, link: LinkKey) -> Option<SessionKey> {
        let Phase::Open(session) = self.links.phase(link)? else { return None };
        Some(session)
    }

    pub(crate) fn set_congested(&mut self, link: LinkKey, is_congested: bool) {
        self.session_on(link).into_iter().for_each(|session| self.sessions[session].flow.is_congested = is_congested);
    }

    pub(crate) fn set_datagram_size(&mut self, link: LinkKey, bytes: usize) {
        let Some(state) = self.links.get_mut(link) else { return };
        state.datagram_size = bytes.try_into().unwrap_or(u16::MAX);
        if let Phase::Open(session) = state.phase {
            self.sessions[session].set_datagram_size(state.datagram_size);
        }
    }

    pub(crate) fn uses_datagrams(&self, key: SessionKey) -> bool {
        self.sessions.get(key).and_then(|session| session.datagrams.as_ref()).is_some_and(|it| it.mode == Mode::On)
    }

    pub(super) fn close_all_links(&mut self) {
        self.links.is_shutting_down = true;
        for link in self.links.states.keys().collect::<Vec<_>>() {
            self.close_link(link, CloseReason::Shutdown, "");
        }
    }

    fn connection_rate(&self) -> Rate {
        let per_second = self.rules.limits.connections_per_address_per_second.into();
        Rate { per_second, depth: per_second * SECONDS_OF_CONNECTIONS_AT_ONCE }
    }

    pub(super) fn expire_links(&mut self) {
        if !self.tick.is_multiple_of(self.rules.tick_hz.div_ceil(CHECKS_PER_SECOND).into()) {
            return;
        }
        let (limits, now, rate) = (&self.rules.limits, self.now, self.connection_rate());
        debug_assert_eq!(
            self.links.handshakes,
            self.links.states.values().filter(|it| !matches!(it.phase, Phase::Open(_))).count()
        );
        self.links.connections.retain(|_, connections| !connections.pace.is_full(rate, now));
        let has_expired = |state: &LinkState| {
            let (millis, waited) = (|ms: u32| Duration::from_millis(ms.into()), now - state.since);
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
                Phase::Greeting => self.close_link(link, CloseReason::HandshakeTimeout, "no greeting came"),
                Phase::Deciding { .. } => {
                    self.close_link(link, CloseReason::HandshakeTimeout, "the application did not decide")
                }
                Phase::Open(session) => self.drop_link(session),
            }
        }
    }
}
