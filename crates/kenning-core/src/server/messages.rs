//! Messages from the game to its entities. They are how it acts on one that another worker of a mesh may own.

use std::any::TypeId;
use std::sync::Arc;

use foldhash::HashMap;
use kenning_wire::typed::Message;
use kenning_wire::value::Reference;

use super::Server;
use crate::base::Entity;
use crate::base::error::MessageError;
use crate::session::{EntityMessage, LONGEST_MESSAGE, MessageKind, ServerEvent, Undelivered};

#[derive(Default)]
pub(super) struct Mailbox {
    kinds: HashMap<TypeId, Arc<MessageKind>>,
    /// Those that were sent since the last tick.
    pub sent: Vec<EntityMessage>,
    /// The size of those, of those that wait to be polled, and of those that are on a bus.
    pub bytes: usize,
    /// How many wait to be polled, for each entity that has any.
    pub waiting: HashMap<Entity, u32>,
    /// For each that came from another worker and has been polled since the last tick, its ticket and whether its entity was there.
    pub outcomes: Vec<(u64, bool)>,
}

impl Server {
    /// Sends a message to an entity. After the next tick it is a [`ServerEvent::Message`] on the server that owns the entity
    /// then, or a [`ServerEvent::Undelivered`] on this one. Those from one server to one entity keep their order.
    ///
    /// It takes a handle, or a [`Reference`] from a command or another message. The entity need not be on this server.
    pub fn send<M: Message>(&mut self, to: impl Into<Reference>, message: &M) -> Result<(), MessageError> {
        let refusal =
            |field: &str, cause: String| MessageError::Value { message: M::NAME.into(), field: field.into(), cause };
        let kind = match self.mailbox.kinds.get(&TypeId::of::<M>()) {
            Some(kind) => kind.clone(),
            None => {
                let kind = MessageKind::new(M::NAME, M::declaration())
                    .map_err(|(field, cause)| refusal(&field, cause.0.into()))?;
                self.mailbox.kinds.entry(TypeId::of::<M>()).or_insert(kind.into()).clone()
            }
        };
        let mut bytes = Vec::new();
        for (index, field) in kind.fields.iter().enumerate() {
            message
                .encode_field(index, &field.field_type, &mut bytes)
                .map_err(|it| refusal(&field.name, it.to_string()))?;
        }
        let message = EntityMessage { to: Entity::named_by(to.into()), kind, bytes, ticket: None };
        if message.bytes.len() > LONGEST_MESSAGE {
            return Err(MessageError::TooLong(LONGEST_MESSAGE));
        } else if !self.has_room_for(message.size()) {
            return Err(MessageError::Full);
        }
        self.mailbox.bytes += message.size();
        self.mailbox.sent.push(message);
        Ok(())
    }

    /// Whether another worker of a mesh owns a live entity. It can then be read, named and [sent](Self::send) messages, and
    /// not written. A single server has no ghosts.
    pub fn is_ghost(&self, entity: Entity) -> bool {
        self.store().entities().get(entity).is_some_and(|record| record.is_copy())
    }

    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        self.mailbox.bytes + bytes <= self.rules.limits.event_bytes_per_tick as usize
            && !self.clients.get().roster().is_backlogged()
    }

    /// For one that has been counted among the `bytes`.
    pub(super) fn deliver_message(&mut self, message: EntityMessage) {
        *self.mailbox.waiting.entry(message.to).or_default() += 1;
        self.clients.get_mut().roster_mut().push(ServerEvent::Message(message));
    }

    /// What the game is handed for a message, whose entity may have gone while it waited.
    pub(super) fn open_message(&mut self, message: EntityMessage) -> Option<ServerEvent> {
        let (is_here, is_ghost) = (self.store().own_record(message.to).is_ok(), self.is_ghost(message.to));
        let Mailbox { bytes, waiting, outcomes, .. } = &mut self.mailbox;
        *bytes -= message.size();
        if waiting.get_mut(&message.to).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
            waiting.remove(&message.to);
        }
        outcomes.extend(message.ticket.map(|ticket| (ticket, is_here)));
        let why = if is_ghost { Undelivered::Unreachable } else { Undelivered::Gone };
        match is_here {
            true => Some(ServerEvent::Message(message)),
            false => message.ticket.is_none().then_some(ServerEvent::Undelivered(message, why)),
        }
    }
}
