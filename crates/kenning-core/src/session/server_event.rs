//! What the application learns from the server.

use std::fmt;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use kenning_wire::codes::{CloseReason, Denial, FIRST_APPLICATION_CODE};
use kenning_wire::message::CommandMessage;
use kenning_wire::typed::Command;
use kenning_wire::value::Value;
use serde::{Deserialize, Serialize};

use crate::base::error::{SessionError, WriteError};
use crate::base::{Entity, LinkKey, RealmId, Session};
use crate::schema::rules::{CommandRules, Rules};

/// Something that has happened, in the order in which it did.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client wants in.
    Greeted(Greeting),
    /// A session's link was lost. It stays a session until it is resumed or closed.
    Detached(Session),
    /// A session's client is back on a new link.
    Resumed(Session),
    /// A session has ended, for good.
    Closed(Session, Ending),
    /// A client sent a command.
    Command(ReceivedCommand),
    /// A client asked for a group of an explicit set.
    GroupRequest(GroupRequest),
    /// The realm that a session was in has been removed. It is in none, unless it was already bound for another.
    RealmClosed(Session, RealmId),
    /// A write that came through a [`Writer`](crate::Writer) failed, and changed nothing.
    WriteFailed(WriteError),
    /// Another worker of a mesh has handed this one an entity, a session or both.
    Adopted(Adopted),
    /// On a worker of a mesh, a [list of keys](crate::Server::set_keys) changed nothing, since the client's own keys took it
    /// past the group limit.
    #[non_exhaustive]
    KeysRefused {
        /// Whose list it was.
        session: Session,
        /// The name of the group set.
        set: String,
    },
}

/// A client that wants in. [Admit](crate::Server::admit) or [reject](crate::Server::reject) it, now or in a later tick.
#[derive(Clone)]
pub struct Greeting {
    link: LinkKey,
    kind: String,
    token: Vec<u8>,
    address: Option<IpAddr>,
    is_decided: Arc<AtomicBool>,
}

impl Greeting {
    pub(crate) fn new(link: LinkKey, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> Self {
        Self { link, kind, token, address, is_decided: Arc::default() }
    }

    pub(crate) fn link(&self) -> LinkKey {
        self.link
    }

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

    pub(crate) fn decide(&self) -> Result<(), SessionError> {
        if self.is_decided.swap(true, Ordering::Relaxed) { Err(SessionError::GreetingGone) } else { Ok(()) }
    }
}

impl fmt::Debug for Greeting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Greeting").field("kind", &self.kind).field("address", &self.address).finish_non_exhaustive()
    }
}

/// What has come from another worker. A session goes where the entity that it controls is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adopted {
    /// An entity, with its position and fields. Its handle is the same on every worker.
    pub entity: Option<Entity>,
    /// The session that controls it, or one that was given control of an entity that is here. This handle is new.
    pub session: Option<Session>,
    /// What the other worker's application packed.
    pub payload: Vec<u8>,
}

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The client said goodbye.
    Left,
    /// Its link was lost, and it was not resumed in time.
    Lost,
    /// The server closed it.
    Closed(CloseReason),
}

/// A command from a client. Polling it counts as applying it, unless it is [refused](crate::Server::refuse) or
/// [deferred](crate::Server::defer) before the next tick.
#[derive(Clone)]
pub struct ReceivedCommand {
    session: Session,
    realm: Option<RealmId>,
    rules: Arc<Rules>,
    header: CommandHeader,
    values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommandHeader {
    /// Of its declaration.
    pub index: usize,
    pub sequence: u64,
    applied_tick: u64,
    drawn_tick: f64,
}

impl CommandHeader {
    pub(super) fn of(message: &CommandMessage<'_>) -> Self {
        let drawn_tick = message.drawn_tick as f64 + f64::from(message.drawn_fraction) / 256.0;
        Self {
            index: message.command as usize,
            sequence: message.sequence,
            applied_tick: message.applied.tick,
            drawn_tick,
        }
    }
}

impl ReceivedCommand {
    pub(crate) fn new(
        session: Session,
        realm: Option<RealmId>,
        rules: Arc<Rules>,
        header: CommandHeader,
        values: Vec<Value>,
    ) -> Self {
        Self { session, realm, rules, header, values }
    }

    pub(crate) fn header(&self) -> CommandHeader {
        self.header
    }

    pub(crate) fn is_for_any_realm(&self) -> bool {
        self.declared().any_realm
    }

    fn declared(&self) -> &CommandRules {
        &self.rules.commands[self.header.index]
    }

    /// Who sent it.
    pub fn session(&self) -> Session {
        self.session
    }

    /// The session's realm, which its positions are in.
    pub fn realm(&self) -> Option<RealmId> {
        self.realm
    }

    /// The name of its declaration.
    pub fn name(&self) -> &str {
        &self.declared().name
    }

    /// Its number among the session's commands, from 1.
    pub fn sequence(&self) -> u64 {
        self.header.sequence
    }

    /// The tick of the last frame that the client had applied.
    pub fn applied_tick(&self) -> u64 {
        self.header.applied_tick
    }

    /// The moment that the client says it was drawing, in ticks.
    pub fn drawn_tick(&self) -> f64 {
        self.header.drawn_tick
    }

    /// The command as a `C`, if that is what it is. A reference to an entity that the session neither holds nor
    /// controls has been emptied.
    pub fn get<C: Command>(&self) -> Option<C> {
        (self.name() == C::NAME).then(|| C::from_values(&self.values)).flatten()
    }

    /// The name and value of each field.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.declared().fields.iter().map(|field| field.name.as_str()).zip(&self.values)
    }
}

impl fmt::Debug for ReceivedCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut command = f.debug_struct("ReceivedCommand");
        command.field("session", &self.session).field("name", &self.name()).field("sequence", &self.header.sequence);
        command.field("values", &self.values).finish_non_exhaustive()
    }
}

/// The application's answer to a request, set once from any thread: 0 to allow it, or a code.
pub type Decision = Arc<OnceLock<u32>>;

/// A client's request for a group. It can be decided later, and on any thread. If it is dropped undecided, as by a
/// panic, or takes longer than [`request_ms`](crate::Limits::request_ms), it is denied.
#[derive(Debug)]
pub struct GroupRequest {
    session: Session,
    set: String,
    key: u64,
    pub(super) decision: Decision,
}

impl GroupRequest {
    pub(crate) fn new(session: Session, set: &str, key: u64, decision: Decision) -> Self {
        Self { session, set: set.to_owned(), key, decision }
    }

    /// Who is asking.
    pub fn session(&self) -> Session {
        self.session
    }

    /// The name of the group set.
    pub fn set(&self) -> &str {
        &self.set
    }

    /// The key. In a signed set, read it as an `i64`.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// Lets the session hold the group.
    pub fn allow(self) {
        self.decision.get_or_init(|| 0);
    }

    /// Denies it with a code of 100 or more. Lower ones are the engine's, and become its plain *denied*.
    pub fn deny(self, code: u32) {
        if code >= FIRST_APPLICATION_CODE {
            self.decision.get_or_init(|| code);
        }
    }
}

impl Drop for GroupRequest {
    fn drop(&mut self) {
        self.decision.get_or_init(|| Denial::Denied.code());
    }
}
