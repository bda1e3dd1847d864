//! Greetings, and how they become sessions.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kenning_wire::codes::{CloseReason, FIRST_APPLICATION_CODE};
use kenning_wire::message::{Hello, ServerMessage, Welcome};
use serde::{Deserialize, Serialize};

use super::links::Phase;
use super::node::Relayed;
use super::{Ending, Server, ServerEvent, Steer};
use crate::error::SessionError;
use crate::handles::{Link, LinkKey, Session, SessionKey};
use crate::session::{Budget, SessionState};

/// A client that wants in. [Admit](Server::admit) or [reject](Server::reject) it, now or in a later tick.
#[derive(Clone)]
pub struct Greeting {
    pub(super) link: LinkKey,
    kind: String,
    token: Vec<u8>,
    address: Option<IpAddr>,
    is_decided: Arc<AtomicBool>,
}

impl Greeting {
    /// The kind of session that the client says it is. Like the token, it is the client's word.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The client's credential, for the application to check.
    pub fn token(&self) -> &[u8] {
        &self.token
    }

    /// Where it connected from, if the transport knows.
    pub fn address(&self) -> Option<IpAddr> {
        self.address
    }

    fn decide(&self) -> Result<(), SessionError> {
        if self.is_decided.swap(true, Ordering::Relaxed) { Err(SessionError::GreetingGone) } else { Ok(()) }
    }
}

impl fmt::Debug for Greeting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Greeting").field("kind", &self.kind).field("address", &self.address).finish_non_exhaustive()
    }
}

/// The terms on which a client is admitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Admission {
    role: String,
    profile: Option<String>,
    byte_budget: Option<u32>,
}

impl Admission {
    /// With no role, no profile and no byte budget.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the session a role, which decides the commands that it may send.
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: role.into(), ..self }
    }

    /// Binds the session to a profile from the start.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// Gives the session a [byte budget](Server::set_byte_budget) from the start.
    pub fn byte_budget(self, bytes_per_second: u32) -> Self {
        Self { byte_budget: Some(bytes_per_second), ..self }
    }
}

pub(super) fn require_application_code(code: u32) -> Result<(), SessionError> {
    if code >= FIRST_APPLICATION_CODE { Ok(()) } else { Err(SessionError::ReservedCode(code)) }
}

impl Server {
    /// Lets a client in. If exactly one realm exists the session begins there, and otherwise in none.
    ///
    /// It fails only for a mistake of the application's. If the client has gone or the server is full, the session is
    /// [closed](ServerEvent::Closed) at once.
    pub fn admit(&mut self, greeting: &Greeting, admission: Admission) -> Result<Session, SessionError> {
        self.admit_steered(greeting, admission, &[])
    }

    /// [`admit`](Self::admit) and then [`steer`](Self::steer), or neither.
    #[doc(hidden)]
    pub fn admit_steered(
        &mut self,
        greeting: &Greeting,
        admission: Admission,
        steers: &[Steer],
    ) -> Result<Session, SessionError> {
        let only_realm =
            self.world.realms.iter().next().filter(|realm| self.world.realms.len() == 1 && !realm.simulation_only);
        let mut session = SessionState::new(admission.role.clone(), only_realm.map(|realm| realm.id.0), &self.rules);
        session.view.synced = self.world.tick;
        session.steering.profile = admission.profile.as_ref().map(|name| self.profile_named(name)).transpose()?;
        session.budget = admission.byte_budget.map(|budget| Budget::new(budget).into());
        self.check_steers(&session, steers)?;
        greeting.decide()?;
        let key = self.sessions.insert(session);
        match self.links.deciding(greeting.link) {
            None => _ = self.end_session(key, Ending::Left),
            Some(_) if self.sessions.len() > self.rules.limits.sessions as usize => {
                self.close_link(greeting.link, CloseReason::Full, 0, "");
                self.end_session(key, Ending::Closed(CloseReason::Full));
            }
            Some(has_catalog) => {
                match &mut self.relayed {
                    Some(relayed) => {
                        self.links.remove(greeting.link);
                        relayed.push(Relayed::Admitted(Link(greeting.link), Session(key), admission));
                    }
                    None => self.welcome(key, greeting.link, has_catalog, None),
                }
                steers.iter().for_each(|steer| self.apply_steer(key, steer));
            }
        }
        Ok(Session(key))
    }

    /// Turns a client away, with a code of 100 or more and an explanation, of which it is sent the first 1,024 bytes.
    pub fn reject(&mut self, greeting: &Greeting, code: u32, explanation: &str) -> Result<(), SessionError> {
        require_application_code(code)?;
        greeting.decide()?;
        self.close_link(greeting.link, CloseReason::Rejected, code, explanation);
        Ok(())
    }

    pub(super) fn greet(&mut self, link: LinkKey, hello: &Hello<'_>) {
        let has_catalog = hello.catalog_hash == Some(self.rules.catalog_hash);
        if self.is_backlogged() {
            self.close_link(link, CloseReason::Full, 0, "the application is not keeping up");
        } else if let Some(key) = hello.resume_token.and_then(|token| self.resumable.remove(&token)) {
            if let Some(old) = self.sessions[key].link.take() {
                self.say_farewell(old, &[], CloseReason::Replaced, 0, "");
                self.inbox.push(ServerEvent::Detached(Session(key)));
            }
            self.welcome(key, link, has_catalog, Some(hello.applied_tick));
            self.inbox.push(ServerEvent::Resumed(Session(key)));
        } else if self.sessions.len() >= self.rules.limits.sessions as usize {
            self.close_link(link, CloseReason::Full, 0, "");
        } else {
            self.ask_to_admit(link, hello.kind.to_owned(), hello.token.to_owned(), has_catalog);
        }
    }

    /// On a worker, takes a greeting that a gateway has passed on.
    pub(super) fn greet_from_afar(&mut self, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> LinkKey {
        let Link(link) = self.open_link(None, [0; 16]);
        if let Some(state) = self.links.states.get_mut(link) {
            state.address = address;
            self.ask_to_admit(link, kind, token, false);
        }
        link
    }

    fn ask_to_admit(&mut self, link: LinkKey, kind: String, token: Vec<u8>, has_catalog: bool) {
        let state = &mut self.links.states[link];
        (state.phase, state.since) = (Phase::Deciding { has_catalog }, self.now);
        let greeting = Greeting { link, kind, token, address: state.address, is_decided: Arc::default() };
        self.inbox.drop_gone_greetings(self.links.handshakes, |greeting| self.links.deciding(greeting.link).is_some());
        self.inbox.push(ServerEvent::Greeted(greeting));
    }

    /// Joins a link to a session. `resumed_at` is the last tick that a returning client applied.
    fn welcome(&mut self, key: SessionKey, link: LinkKey, has_catalog: bool, resumed_at: Option<u64>) {
        let (state, session, limits) = (&mut self.links.states[link], &mut self.sessions[key], &self.rules.limits);
        (state.phase, state.since) = (Phase::Open(key), self.now);
        self.links.handshakes -= 1;
        session.attach(link, resumed_at.unwrap_or(0), self.world.tick);
        let resume_token = (limits.resume_ms > 0).then_some(state.entropy);
        if let Some(token) = resume_token {
            session.account.resume_token = token;
            self.resumable.insert(token, key);
        }
        session.has_preamble = true;
        session.account.preamble.clear();
        let welcome = Welcome {
            resumed: resumed_at.is_some(),
            tick: self.world.tick,
            catalog_hash: self.rules.catalog_hash,
            catalog: if has_catalog { &[] } else { &self.rules.catalog_bytes },
            resume_token,
            resume_grace_ms: limits.resume_ms,
            max_client_body: limits.message_bytes,
            max_frame: limits.frame_bytes,
            next_command: session.account.commands.last_received + 1,
            next_request: session.requests.as_ref().map_or(0, |requests| requests.last_taken) + 1,
        };
        ServerMessage::Welcome(welcome).put(&mut session.account.preamble);
    }
}
