//! The state machine: links, and what their ends mean for the session.

mod drawing;
mod receiving;
mod sending;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use kenning_wire::message::{ClientMessage, Hello, MAX_KIND_BYTES, MAX_TOKEN_BYTES};

use self::receiving::Stream;
use crate::backoff::Backoff;
use crate::drawing::Timeline;
use crate::inbox::Inbox;
use crate::known_catalog::KnownCatalog;
use crate::session::Session;
use crate::store::Notice;
use crate::{ClientConfig, ClientError, ClientEvent, DisconnectCause, Store};

const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// Where a client is with its server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has no link and wants one.
    #[non_exhaustive]
    Waiting {
        /// When to open it.
        retry_at: Duration,
    },
    /// It has a link and has not been welcomed yet.
    Greeting,
    /// It has a link and a session.
    Open,
    /// It has no link and wants none.
    Stopped,
}

/// One player's end of a Kenning link. It does no I/O: `kenning::net::Connection` drives one over sockets.
///
/// To drive it yourself, with `now` counted from any fixed moment:
///
/// 1. When [`state`](Self::state) is `Waiting` and its time has come, open a link. Then call
///    [`link_opened`](Self::link_opened) or [`connect_failed`](Self::connect_failed).
/// 2. Give [`receive`](Self::receive) whatever arrives, and call [`link_lost`](Self::link_lost) if the link ends.
/// 3. Call [`poll`](Self::poll) until it returns `None`. Read the [`store`](Self::store) after each frame.
/// 4. Write what [`take_outgoing`](Self::take_outgoing) returns. If `poll` reported `Disconnected`, close the link.
/// 5. Go round again when something arrives, or at [`wake_at`](Self::wake_at).
///
/// If the link also has datagrams, give them to [`receive_datagram`](Self::receive_datagram) in step 2, and send those
/// of [`take_datagram`](Self::take_datagram) in step 4.
///
/// ```
/// # use std::time::Duration;
/// # use kenning_client::{Client, ClientConfig, ClientEvent, State};
/// let now = Duration::ZERO;
/// let mut client = Client::new(ClientConfig::default().token("secret"));
/// client.link_opened(now);
/// let hello = client.take_outgoing(now).to_vec();
/// # assert!(!hello.is_empty());
/// # let from_server: &[u8] = &[];
/// client.receive(from_server, now);
/// while let Some(event) = client.poll(now) {
///     if let ClientEvent::Frame(frame) = event {
///         for table in client.store().tables() {
///             println!("tick {}: {} {} entered", frame.tick, table.entered().len(), table.name());
///         }
///     }
/// }
/// ```
pub struct Client {
    config: ClientConfig,
    state: State,
    now: Duration,
    heard_at: Duration,
    backoff: Backoff,
    inbox: Inbox,
    stream: Stream,
    known_catalog: Option<KnownCatalog>,
    session: Option<Session>,
    /// How many it has had, counting one again for each move to another server.
    sessions: u64,
    store: Store,
    timeline: Option<Box<Timeline>>,
    events: VecDeque<ClientEvent>,
    /// A Hello or a Goodbye. Everything else is written when it is taken, so nothing piles up.
    outgoing: Vec<u8>,
    taken: Vec<u8>,
    notices: Vec<Notice>,
    command_fields: Vec<u8>,
}

impl Client {
    /// A client that wants its first link at once.
    pub fn new(mut config: ClientConfig) -> Self {
        let known_catalog =
            config.cached_catalog.take().and_then(|(hash, saved)| KnownCatalog::from_cache(hash, &saved));
        Self {
            state: State::Waiting { retry_at: Duration::ZERO },
            now: Duration::ZERO,
            heard_at: Duration::ZERO,
            backoff: Backoff::new(config.seed),
            inbox: Inbox::default(),
            stream: Stream::default(),
            known_catalog,
            session: None,
            sessions: 0,
            store: Store::new(Arc::default(), &config),
            timeline: config.has_timeline.then(|| Timeline::new(&config).into()),
            events: VecDeque::new(),
            outgoing: Vec::new(),
            taken: Vec::new(),
            notices: Vec::new(),
            command_fields: Vec::new(),
            config,
        }
    }

    /// Where it is with its server, as of the last [`poll`](Self::poll).
    pub fn state(&self) -> State {
        self.state
    }

    /// Whether a session is open or waiting to be resumed. Commands and requests need one.
    pub fn has_session(&self) -> bool {
        self.session.is_some()
    }

    /// Its copy of the world.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The hash and bytes of the latest catalog, to keep for [`ClientConfig::cached_catalog`]. The bytes end in a
    /// checksum.
    pub fn cached_catalog(&self) -> Option<([u8; 8], &[u8])> {
        self.known_catalog.as_ref().map(|known| (known.hash, &known.saved[..]))
    }

    /// Replaces the token for later greetings, as when the first has expired.
    pub fn set_token(&mut self, token: impl Into<Vec<u8>>) {
        self.config.token = token.into();
    }

    /// Greets the server on a new link, asking to resume if it can. A link before it counts as lost, and whatever that
    /// brought and was not polled is discarded.
    pub fn link_opened(&mut self, now: Duration) {
        self.advance(now);
        if self.has_link() {
            self.lose_session_link();
        }
        self.expire_session();
        (self.inbox, self.stream) = Default::default();
        (self.state, self.heard_at) = (State::Greeting, self.now);
        self.outgoing.clear();
        if self.config.kind.len() > MAX_KIND_BYTES || self.config.token.len() > MAX_TOKEN_BYTES {
            return self.disconnect(DisconnectCause::Failed(ClientError::GreetingTooLong));
        }
        let hello = Hello {
            kind: &self.config.kind,
            token: &self.config.token,
            catalog_hash: self.known_catalog.as_ref().map(|known| known.hash),
            resume_token: self.session.as_ref().and_then(|session| session.resume_token),
            applied_tick: self.session.as_ref().map_or(0, |session| session.applied.tick),
        };
        ClientMessage::Hello(hello).put(&mut self.outgoing);
    }

    /// Reports that the link that it was waiting for could not be opened.
    pub fn connect_failed(&mut self, reason: impl fmt::Display, now: Duration) {
        self.advance(now);
        if matches!(self.state, State::Waiting { .. }) {
            self.disconnect(DisconnectCause::ConnectFailed(reason.to_string()));
        }
    }

    /// Buffers bytes that arrived at `now`, cut anywhere, up to [`ClientConfig::max_buffered_bytes`]. Nothing is
    /// applied until [`poll`](Self::poll). Bytes that come when there is no link are ignored.
    pub fn receive(&mut self, bytes: &[u8], now: Duration) {
        if self.has_link() && !bytes.is_empty() {
            self.heard_at = self.heard_at.max(now);
            self.config.tap.iter().for_each(|tap| tap(bytes, self.heard_at));
            self.inbox.receive(bytes, self.heard_at, self.config.max_buffered_bytes);
        }
    }

    /// Buffers a datagram that arrived at `now`, on the same link. They may be lost, repeated or reordered.
    pub fn receive_datagram(&mut self, datagram: &[u8], now: Duration) {
        if self.has_link() && self.config.has_datagrams {
            self.heard_at = self.heard_at.max(now);
            self.inbox.receive_datagram(datagram, self.heard_at, self.config.max_buffered_bytes);
        }
    }

    /// Whether motion is coming in datagrams. The server decides, by whether they get through both ways.
    pub fn uses_datagrams(&self) -> bool {
        self.stream.receipts.base != 0
    }

    /// Reports that the link has ended. [`poll`](Self::poll) first applies what came before.
    pub fn link_lost(&mut self) {
        if self.has_link() {
            self.inbox.end();
        }
    }

    /// The next thing that happened. It applies at most one frame, so each frame's lists can be read before the next.
    pub fn poll(&mut self, now: Duration) -> Option<ClientEvent> {
        self.advance(now);
        while self.events.is_empty() && self.has_link() && self.apply_next_message() {}
        if self.events.is_empty() {
            match self.state {
                State::Waiting { .. } => self.expire_session(),
                _ if self.has_link() && self.now >= self.silent_at() => self.disconnect(DisconnectCause::Silent),
                _ => {}
            }
        }
        self.events.pop_front()
    }

    /// The latest time at which to poll, take what is outgoing or open a link, even if nothing arrives. It may have
    /// passed.
    pub fn wake_at(&self) -> Option<Duration> {
        let is_busy = !self.events.is_empty() || !self.inbox.is_empty();
        let timer = match self.state {
            State::Waiting { retry_at } => Some(retry_at),
            State::Greeting | State::Open => Some(self.silent_at()),
            State::Stopped => None,
        };
        let expiry = self.session.as_ref().filter(|_| !self.has_link()).and_then(|session| session.expires_at);
        [is_busy.then_some(self.now), timer, expiry, self.outgoing_due_at()].into_iter().flatten().min()
    }

    /// Ends the session for good and stops. Queued commands and a Goodbye are left for
    /// [`take_outgoing`](Self::take_outgoing).
    pub fn close(&mut self) {
        if self.state != State::Stopped {
            self.disconnect(DisconnectCause::Left);
        }
    }

    pub(crate) fn sessions(&self) -> u64 {
        self.sessions
    }

    fn has_link(&self) -> bool {
        matches!(self.state, State::Greeting | State::Open)
    }

    fn silent_at(&self) -> Duration {
        self.heard_at.saturating_add(LONGEST_SILENCE)
    }

    /// Tells it the time, for the calls that are not given one.
    #[doc(hidden)]
    pub fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
    }

    fn disconnect(&mut self, cause: DisconnectCause) {
        let was_open = self.state == State::Open;
        let (may_retry, keeps_session) = match &cause {
            // A Close in place of Welcome leaves the resume token unspent.
            DisconnectCause::Closed { reason, .. } => (reason.invites_reconnect(), !was_open),
            DisconnectCause::Failed(_) | DisconnectCause::Left => (false, false),
            _ => (true, true),
        };
        self.outgoing.clear();
        if was_open && matches!(cause, DisconnectCause::Failed(_) | DisconnectCause::Left) {
            // After a Welcome that was refused, their indices might name other commands.
            if let Some(session) = self.session.as_mut().filter(|_| self.stream.is_accepted) {
                session.commands.write(&mut self.outgoing);
            }
            ClientMessage::Goodbye.put(&mut self.outgoing);
        }
        let retries = may_retry && self.config.reconnect;
        if retries && keeps_session {
            self.lose_session_link();
        } else {
            self.end_session();
        }
        let time_left = self.session.as_ref().and_then(|session| Some(session.at_risk_from?.saturating_sub(self.now)));
        let retry_at = retries.then(|| self.now.saturating_add(self.backoff.next_delay(time_left)));
        (self.inbox, self.stream) = Default::default();
        self.state = retry_at.map_or(State::Stopped, |retry_at| State::Waiting { retry_at });
        self.events.push_back(ClientEvent::Disconnected { cause, retry_at });
    }

    fn lose_session_link(&mut self) {
        if self.session.as_mut().is_some_and(|session| session.suspend(self.heard_at, self.now)) {
            self.store.mark_incomplete();
        } else {
            self.end_session();
        }
    }

    fn expire_session(&mut self) {
        if self.session.as_ref().and_then(|session| session.expires_at).is_some_and(|expiry| self.now >= expiry) {
            self.end_session();
        }
    }

    fn end_session(&mut self) {
        if let Some(session) = mem::take(&mut self.session) {
            session.end(&mut self.events);
            self.timeline.iter_mut().for_each(|timeline| timeline.end_session());
            self.store = Store::new(self.store.shared_catalog(), &self.config);
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("state", &self.state).field("store", &self.store).finish_non_exhaustive()
    }
}
