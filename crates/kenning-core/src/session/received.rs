//! A command as the application is handed it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use kenning_wire::codec::{Decoded, Reader};
use kenning_wire::typed::Command;
use kenning_wire::value::{self, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::base::{Entity, RealmId, Session};
use crate::delta::{put_without, targets};
use crate::schema::rules::{CommandRules, Rules};

/// A command's values as they travel, which for most takes no allocation. Invariant: they decode.
#[derive(Clone)]
pub(crate) struct CommandFields(SmallVec<[u8; 32]>);

impl CommandFields {
    #[inline]
    pub fn read(bytes: &[u8], declared: &CommandRules) -> Decoded<Self> {
        let reader = &mut Reader::new(bytes);
        declared.fields.iter().try_for_each(|field| value::skip(reader, &field.field_type))?;
        Ok(Self::checked(reader.read_since(bytes)))
    }

    /// For bytes that have been read as a command's values.
    #[inline]
    pub(super) fn checked(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }

    /// `is_forbidden` is given each entity that is named, and the archetypes that its field may name.
    #[inline]
    pub(super) fn empty_references(&mut self, declared: &CommandRules, is_forbidden: impl Fn(Entity, &[u16]) -> bool) {
        if declared.fields.iter().all(|field| field.targets.is_none()) {
            return;
        }
        let (reader, mut censored) = (&mut Reader::new(&self.0), Vec::new());
        for field in &declared.fields {
            let rest = reader.rest();
            value::skip(reader, &field.field_type).expect("they decode");
            let bytes = reader.read_since(rest);
            let forbidden = field.targets.iter().flat_map(|archetypes| {
                targets(field, bytes).filter(|&(_, entity)| is_forbidden(entity, archetypes)).map(|(place, _)| place)
            });
            put_without(bytes, forbidden, &mut censored);
        }
        self.0 = SmallVec::from_vec(censored);
    }
}

/// A command from a client. Polling it counts as applying it, unless it is [refused](crate::Server::refuse) or
/// [deferred](crate::Server::defer) before the next tick.
#[derive(Clone)]
pub struct ReceivedCommand {
    session: Session,
    realm: Option<RealmId>,
    rules: Arc<Rules>,
    header: CommandHeader,
    fields: CommandFields,
    values: OnceLock<Vec<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommandHeader {
    /// Of its declaration.
    pub index: usize,
    pub sequence: u64,
    pub applied_tick: u64,
    pub drawn_tick: f64,
}

impl ReceivedCommand {
    pub(crate) fn new(
        session: Session,
        realm: Option<RealmId>,
        rules: Arc<Rules>,
        header: CommandHeader,
        fields: CommandFields,
    ) -> Self {
        Self { session, realm, rules, header, fields, values: OnceLock::new() }
    }

    pub(crate) fn header(&self) -> CommandHeader {
        self.header
    }

    pub(crate) fn encoded(&self) -> &[u8] {
        &self.fields.0
    }

    /// The value of each field, with no copy kept.
    #[doc(hidden)]
    pub fn decode(&self) -> impl Iterator<Item = Value> {
        let mut reader = Reader::new(self.encoded());
        self.declared()
            .fields
            .iter()
            .map(move |field| value::decode(&mut reader, &field.field_type).expect("they decode"))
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

    pub(crate) fn empty_references(&mut self) {
        self.fields.empty_references(&self.rules.commands[self.header.index], |_, _| true);
    }

    pub(crate) fn set_drawn_tick(&mut self, tick: f64) {
        self.header.drawn_tick = tick;
    }

    /// The moment that its client was drawing when it made it, for [`Server::rewind`](crate::Server::rewind). The client's
    /// word is clamped to what its link allows, and to [`rewind_ms`](crate::Limits::rewind_ms).
    pub fn drawn_tick(&self) -> f64 {
        self.header.drawn_tick
    }

    /// The command as a `C`, if that is what it is. A reference to an entity that the session neither holds nor
    /// controls has been emptied.
    pub fn get<C: Command>(&self) -> Option<C> {
        if self.name() != C::NAME {
            return None;
        }
        let mut values = SmallVec::<[Value; 8]>::new();
        self.decode().for_each(|value| values.push(value));
        C::from_values(&values)
    }

    /// The name and value of each field.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.declared()
            .fields
            .iter()
            .map(|field| field.name.as_str())
            .zip(self.values.get_or_init(|| self.decode().collect()))
    }
}

impl fmt::Debug for ReceivedCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut command = f.debug_struct("ReceivedCommand");
        command.field("session", &self.session).field("name", &self.name()).field("sequence", &self.header.sequence);
        command.field("values", &Vec::from_iter(self.decode())).finish_non_exhaustive()
    }
}
