//! What the application learns from the server.

use std::fmt;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use kenning_wire::codes::{CloseReason, Denial, FIRST_APPLICATION_CODE};
use kenning_wire::message::ResumeToken;

use super::{EntityMessage, ReceivedCommand, Undelivered};
use crate::base::error::{SessionError, WriteError};
use crate::base::{Entity, LinkKey, RealmId, Session};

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
    /// The game has [sent](crate::Server::send) a message to an entity that is alive, and this server's own.
    Message(EntityMessage),
    /// One that this server sent will reach no entity.
    Undelivered(EntityMessage, Undelivered),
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
    /// On a gateway, the token of a session that it wants back, and the last tick that it applied.
    pub(crate) resumes: Option<(ResumeToken, u64)>,
}

impl Greeting {
    pub(crate) fn new(link: LinkKey, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> Self {
        Self { link, kind, token, address, is_decided: Arc::default(), resumes: None }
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

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Left => f.write_str("the client left"),
            Self::Lost => f.write_str("its link was lost, and it was not resumed in time"),
            Self::Closed(reason) => reason.fmt(f),
        }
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
