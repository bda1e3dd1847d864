//! A message from the game to one of its entities, as the game is handed it.

use std::fmt;
use std::sync::Arc;

use kenning_wire::bridge::fields_of;
use kenning_wire::catalog::{FieldInfo, MAX_FIELDS};
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::declare::EventDecl;
use kenning_wire::field_type;
use kenning_wire::typed::Message;
use kenning_wire::value::{self, Value};

use crate::base::Entity;

/// The most bytes of one message's values.
pub(crate) const LONGEST_MESSAGE: usize = 64 << 10;

/// A type of message, as its sender has it. No schema declares it, so it goes along to other workers.
#[derive(Debug)]
pub struct MessageKind {
    name: String,
    declaration: EventDecl,
    pub(crate) fields: Vec<FieldInfo>,
}

impl MessageKind {
    /// The error has the name of the field at fault.
    pub fn new(name: &str, declaration: EventDecl) -> Result<Self, (String, Malformed)> {
        let fields = fields_of(&declaration.fields);
        for (index, field) in fields.iter().enumerate() {
            let checked =
                require(index < MAX_FIELDS, "it is past the 64th").and_then(|()| field_type::check(&field.field_type));
            checked.map_err(|cause| (field.name.clone(), cause))?;
        }
        Ok(Self { name: name.to_owned(), declaration, fields })
    }

    /// What [`new`](Self::new) was given.
    pub fn parts(&self) -> (&str, &EventDecl) {
        (&self.name, &self.declaration)
    }
}

/// What the game has [sent](crate::Server::send) to an entity. Invariant: its bytes decode.
#[derive(Clone)]
pub struct EntityMessage {
    pub(crate) to: Entity,
    pub(crate) kind: Arc<MessageKind>,
    pub(crate) bytes: Vec<u8>,
    /// If it has come from another worker, the number by which the bus is told what became of it.
    pub(crate) ticket: Option<u64>,
}

/// Why a message was not delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undelivered {
    /// Its entity has been despawned.
    Gone,
    /// In a mesh, the worker that has its entity, or may have, is lost. It may have had the message just before that.
    Unreachable,
}

impl EntityMessage {
    /// The entity that it is for.
    pub fn to(&self) -> Entity {
        self.to
    }

    /// The name of its type.
    pub fn name(&self) -> &str {
        &self.kind.name
    }

    /// The message, if it is an `M`. One from a worker with an older or a newer `M` is read by its fields' names.
    pub fn get<M: Message>(&self) -> Option<M> {
        let reader = &mut Reader::new(&self.bytes);
        let decode = |field: &FieldInfo| value::decode(reader, &field.field_type).expect("they decode");
        let mut values: Vec<Value> = (self.name() == M::NAME).then(|| self.kind.fields.iter().map(decode).collect())?;
        M::read_fields(&self.kind.fields, &mut values)
    }
}

/// For a mesh's bus.
#[doc(hidden)]
impl EntityMessage {
    pub fn from_parts(to: Entity, kind: Arc<MessageKind>, bytes: Vec<u8>, ticket: u64) -> Decoded<Self> {
        let reader = &mut Reader::new(&bytes);
        kind.fields.iter().try_for_each(|field| value::decode(reader, &field.field_type).map(drop))?;
        Ok(Self { to, kind, bytes, ticket: Some(ticket) })
    }

    pub fn parts(&self) -> (&Arc<MessageKind>, &[u8]) {
        (&self.kind, &self.bytes)
    }

    /// What it counts for against the limit.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

impl fmt::Debug for EntityMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityMessage").field("to", &self.to).field("name", &self.name()).finish_non_exhaustive()
    }
}
