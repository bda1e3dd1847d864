//! What the application learns from the server.

use std::fmt;
use std::sync::Arc;

use kenning_wire::block::subject;
use kenning_wire::codes::{CloseReason, Denial, FIRST_APPLICATION_CODE, Refusal};
use kenning_wire::message::CommandMessage;
use kenning_wire::typed::Command;
use kenning_wire::value::{Reference, Value};

use super::admission::require_application_code;
use super::{Greeting, Server};
use crate::error::{SessionError, WriteError};
use crate::handles::{Entity, RealmId, Session};
use crate::rules::{CommandRules, Rules};
use crate::session::{Decision, SessionState};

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
    /// On a worker of a mesh, a [list of keys](Server::set_keys) changed nothing, since the client's own keys took it
    /// past the group limit.
    #[non_exhaustive]
    KeysRefused {
        /// Whose list it was.
        session: Session,
        /// The name of the group set.
        set: String,
    },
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

/// A command from a client. Polling it counts as applying it, unless it is [refused](Server::refuse) or
/// [deferred](Server::defer) before the next tick.
#[derive(Clone)]
pub struct ReceivedCommand {
    pub(super) session: Session,
    pub(super) realm: Option<RealmId>,
    pub(super) rules: Arc<Rules>,
    pub(super) index: usize,
    pub(super) sequence: u64,
    pub(super) applied_tick: u64,
    pub(super) drawn_tick: f64,
    pub(super) values: Vec<Value>,
}

impl ReceivedCommand {
    pub(super) fn new(session: Session, rules: Arc<Rules>, message: &CommandMessage<'_>, values: Vec<Value>) -> Self {
        let (index, sequence, applied_tick) = (message.command as usize, message.sequence, message.applied.tick);
        let drawn_tick = message.drawn_tick as f64 + f64::from(message.drawn_fraction) / 256.0;
        Self { session, realm: None, rules, index, sequence, applied_tick, drawn_tick, values }
    }

    fn declared(&self) -> &CommandRules {
        &self.rules.commands[self.index]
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
        self.sequence
    }

    /// The tick of the last frame that the client had applied.
    pub fn applied_tick(&self) -> u64 {
        self.applied_tick
    }

    /// The moment that the client says it was drawing, in ticks.
    pub fn drawn_tick(&self) -> f64 {
        self.drawn_tick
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
        command.field("session", &self.session).field("name", &self.name()).field("sequence", &self.sequence);
        command.field("values", &self.values).finish_non_exhaustive()
    }
}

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
    pub(super) fn new(session: Session, set: &str, key: u64, decision: Decision) -> Self {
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

impl Server {
    /// The next thing that the application should know. Take them all before each tick.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        loop {
            let mut event = self.inbox.pop()?;
            let is_current = match &mut event {
                ServerEvent::Command(command) => self.hand_over(command),
                ServerEvent::Greeted(greeting) => self.links.deciding(greeting.link).is_some(),
                _ => true,
            };
            if is_current {
                return Some(event);
            }
        }
    }

    /// Tells a command's client that it was not applied, with a code of 100 or more.
    pub fn refuse(&mut self, command: &ReceivedCommand, code: u32) -> Result<(), SessionError> {
        require_application_code(code)?;
        self.refuse_with(command, code)
    }

    /// Tells a command's client that it was not applied, since the application cannot take it now.
    pub fn refuse_as_busy(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        self.refuse_with(command, Refusal::Busy.code())
    }

    /// Puts a command's outcome off, until it is [confirmed](Self::confirm) or [refused](Self::refuse). Call it before
    /// the next tick. Its client is told of no later command as applied until then.
    pub fn defer(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        self.require_untold(command)?;
        self.set_deferred(command, true);
        Ok(())
    }

    /// Counts a [deferred](Self::defer) command as applied.
    pub fn confirm(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        self.session(command.session)?;
        self.set_deferred(command, false);
        Ok(())
    }

    fn refuse_with(&mut self, command: &ReceivedCommand, code: u32) -> Result<(), SessionError> {
        self.require_untold(command)?;
        if self.sessions.contains_key(command.session.0) {
            self.refuse_for(command.session.0, subject::COMMAND, command.sequence, code);
            self.set_deferred(command, false);
        }
        Ok(())
    }

    fn require_untold(&self, command: &ReceivedCommand) -> Result<(), SessionError> {
        let is_told = self.session(command.session)?.is_some_and(|it| it.owner.told_applied >= command.sequence);
        if is_told { Err(SessionError::Acknowledged) } else { Ok(()) }
    }

    fn set_deferred(&mut self, command: &ReceivedCommand, is_deferred: bool) {
        if let Some(session) = self.sessions.get_mut(command.session.0)
            && session.account.commands.set_deferred(command.sequence, is_deferred)
        {
            session.owner.last_applied = session.account.commands.last_settled();
        }
    }

    /// Counts a command as applied, unless its session has changed realm while it waited.
    fn hand_over(&mut self, command: &mut ReceivedCommand) -> bool {
        let key = command.session.0;
        let Some(session) = self.sessions.get_mut(key) else { return true };
        session.account.commands.waiting -= 1;
        let has_left_realm = match self.relayed {
            Some(_) => command.realm.is_some_and(|realm| Some(realm.0) != session.view.realm),
            None => session.account.has_left_realm_since(command.applied_tick),
        };
        if has_left_realm && !command.declared().any_realm {
            self.refuse_for(key, subject::COMMAND, command.sequence, Refusal::RealmChanged.code());
            return false;
        }
        // A gateway only passes it on.
        if self.world.mirror.is_none() {
            session.account.commands.last_taken = command.sequence;
            session.owner.last_applied = session.account.commands.last_settled();
        }
        true
    }

    /// Gives a new command its realm, and empties the references that its session has no right to name.
    pub(super) fn resolve_targets(&self, command: &mut ReceivedCommand) {
        let session = &self.sessions[command.session.0];
        command.realm = session.view.realm.map(RealmId);
        for (value, field) in command.values.iter_mut().zip(&self.rules.commands[command.index].fields) {
            let Some(archetypes) = &field.targets else { continue };
            let items = if let Value::List(items) = value { items } else { std::slice::from_mut(value) };
            for item in items {
                if !matches!(item, Value::Reference(target) if self.may_name(session, Entity::named_by(*target), archetypes))
                {
                    *item = Value::Reference(Reference::NONE);
                }
            }
        }
    }

    fn may_name(&self, session: &SessionState, entity: Entity, archetypes: &[u16]) -> bool {
        let Some(record) = self.world.entities.get(entity) else { return false };
        let is_held =
            || self.world.replicas_of(record).is_some_and(|home| session.view.holds(record.id, home, &self.rules));
        (archetypes.is_empty() || archetypes.contains(&record.archetype))
            && (record.realm.is_none() || record.realm == session.view.realm)
            && (session.steering.controlled == Some(entity) || is_held())
    }
}
