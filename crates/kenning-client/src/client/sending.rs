//! What the client sends: commands, inputs, requests, footprints and acknowledgements.

use std::any::TypeId;
use std::time::Duration;

use kenning_wire::bridge::fallback;
use kenning_wire::catalog::{CommandInfo, FieldInfo};
use kenning_wire::input::{Input, MOST_INPUT_BYTES};
use kenning_wire::message::{Ack, Applied, ClientMessage, CommandMessage};
use kenning_wire::typed::Command;
use kenning_wire::value::{self, Value, ValueError, widen};

use super::{Client, State};
use crate::inputs::Inputs;
use crate::schema::BoundCommand;
use crate::{NameOrIndex, PendingInput, SendError};

impl Client {
    /// Queues a derived command and returns its sequence, by which
    /// [`CommandSettled`](crate::ClientEvent::CommandSettled) names it. It carries the [render tick](Self::render_tick)
    /// that was last drawn. While a lost link is being resumed, it waits.
    ///
    /// Its fields go to the server's by name. One that the server lacks is left out, and one that only the server has gets
    /// its default.
    ///
    /// An input has a number of its own kind, and no outcome. Send as many as are [due](Self::inputs_due).
    pub fn send<C: Command>(&mut self, command: &C) -> Result<u64, SendError> {
        let bound = &mut self.session.as_mut().ok_or(SendError::NoSession)?.bound_commands;
        let at = match bound.iter().position(|(type_id, _)| *type_id == TypeId::of::<C>()) {
            Some(at) => at,
            None => {
                bound.push((TypeId::of::<C>(), BoundCommand::new::<C>(self.store.catalog())?));
                bound.len() - 1
            }
        };
        let bound = &bound[at].1;
        let (index, info) = (bound.index, &self.store.catalog().commands[bound.index]);
        encode_fields(info, &mut self.command_fields, |index, field, out| bound.encode(command, index, field, out))?;
        self.queue_command(index)
    }

    /// Like [`send`](Self::send), for a command known only at run time. The fields and their types are the server's. Each
    /// needs a value unless it has a default or is an optional, and of two values the last counts.
    pub fn send_values<'n>(
        &mut self,
        command: impl Into<NameOrIndex<'n>>,
        fields: &[(&str, Value)],
    ) -> Result<u64, SendError> {
        self.session.as_ref().ok_or(SendError::NoSession)?;
        let (command, commands) = (command.into(), &self.store.catalog().commands);
        let unknown = || SendError::Unknown(format!("command {}", command.describe()));
        let index = command.find(commands, |command| &command.name).ok_or_else(unknown)?;
        let is_unknown = |name: &str| NameOrIndex::Name(name).find_field(&commands[index].fields).is_none();
        if let Some((name, _)) = fields.iter().find(|(name, _)| is_unknown(name)) {
            let field = NameOrIndex::Name(name).describe();
            return Err(SendError::Unknown(format!("field {field} in command {:?}", commands[index].name)));
        }
        let given = |field: &FieldInfo| fields.iter().rfind(|(name, _)| *name == field.name).map(|(_, value)| value);
        let is_missing = |field: &&FieldInfo| given(field).or(fallback(field)).is_none();
        if let Some(field) = commands[index].fields.iter().find(is_missing) {
            return Err(SendError::Missing { command: commands[index].name.clone(), field: field.name.clone() });
        }
        encode_fields(&commands[index], &mut self.command_fields, |_, field, out| {
            given(field).or(fallback(field)).map_or(Ok(()), |value| value::encode(value, &field.field_type, out))
        })?;
        self.queue_command(index)
    }

    /// Queues the command whose fields have just been encoded.
    fn queue_command(&mut self, index: usize) -> Result<u64, SendError> {
        let drawn = self.shown_tick();
        let session = self.session.as_mut().ok_or(SendError::NoSession)?;
        let info = &self.store.catalog().commands[index];
        if info.input {
            let (size, applied_tick, fields) = (self.command_fields.len(), self.store.tick(), &self.command_fields);
            if size > MOST_INPUT_BYTES {
                return Err(SendError::TooLarge { size, limit: MOST_INPUT_BYTES });
            }
            let input = Input { command: index as u32, applied_tick, drawn_tick: drawn, fields };
            return Ok(session.inputs.push(input, self.now.as_secs_f64()));
        }
        let command = CommandMessage {
            sequence: session.commands.next_sequence(),
            applied: Applied { tick: self.store.tick(), ..session.applied },
            drawn_tick: drawn as u64,
            drawn_fraction: (drawn.fract() * 256.0) as u8,
            command: index as u32,
            fields: &self.command_fields,
        };
        session.commands.push(command, session.max_body)
    }

    /// How many inputs to [`send`](Self::send) now: one for each tick that has come due. Ask in each drawn frame.
    ///
    /// The server steers this pace, so that inputs reach it just in time. It is 0 while there is no link.
    pub fn inputs_due(&mut self, now: Duration) -> u32 {
        self.advance(now);
        let is_open = self.state == State::Open && self.store.catalog().has_inputs();
        self.inputs().filter(|_| is_open).map_or(0, |inputs| inputs.count_due(self.now.as_secs_f64()))
    }

    /// The inputs that the owner state does not reflect yet, oldest first. A [`Prediction`](crate::Prediction) replays them.
    pub fn pending_inputs(&self) -> impl Iterator<Item = PendingInput<'_>> {
        self.inputs().into_iter().flat_map(|inputs| inputs.pending(self.store.catalog(), 0))
    }

    pub(crate) fn inputs(&self) -> Option<&Inputs> {
        Some(&self.session.as_ref()?.inputs)
    }

    /// Asks for a group and returns the request's sequence, by which
    /// [`RequestSettled`](crate::ClientEvent::RequestSettled) names it. Requests go first in, first out, at the rate
    /// that the server allows. Pass a signed key `as u64`.
    pub fn subscribe<'n>(&mut self, set: impl Into<NameOrIndex<'n>>, key: u64) -> Result<u64, SendError> {
        self.queue_request(true, set.into(), key)
    }

    /// Gives a group up, in the same way as [`subscribe`](Self::subscribe) asks for it.
    pub fn unsubscribe<'n>(&mut self, set: impl Into<NameOrIndex<'n>>, key: u64) -> Result<u64, SendError> {
        self.queue_request(false, set.into(), key)
    }

    fn queue_request(&mut self, subscribe: bool, set: NameOrIndex<'_>, key: u64) -> Result<u64, SendError> {
        let session = self.session.as_mut().ok_or(SendError::NoSession)?;
        let unknown = || SendError::Unknown(format!("group set {}", set.describe()));
        let index = set.find(&self.store.catalog().sets, |set| &set.name).ok_or_else(unknown)?;
        session.requests.push(subscribe, index, key)
    }

    /// Sets the ground that the camera sees, as 3 to 16 points of two or three coordinates. Call it as often as you
    /// like: the latest is sent, at most five times a second. Set it again in each new realm and each new session.
    pub fn set_footprint<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        vertices: &[impl Into<[T; N]> + Copy],
    ) -> Result<(), SendError> {
        let session = self.session.as_mut().ok_or(SendError::NoSession)?;
        session.footprint.set(N as u8, vertices.iter().map(|&vertex| widen(vertex)))
    }

    /// The bytes to write to the link now, often none. Each is returned once.
    pub fn take_outgoing(&mut self, now: Duration) -> &[u8] {
        self.advance(now);
        self.taken.clear();
        self.taken.append(&mut self.outgoing);
        if let (State::Open, Some(session)) = (self.state, &mut self.session) {
            if let Some((heard, arrived)) = self.stream.unacknowledged.take() {
                let (applied, holds_motion) = (session.applied, self.store.holds_motion());
                let (heard_later, delay) = (heard.saturating_sub(applied.tick), self.now.saturating_sub(arrived));
                ClientMessage::Ack(Ack { applied, holds_motion, heard_later, delay }).put(&mut self.taken);
            }
            session.commands.write(&mut self.taken);
            while self.stream.receipts.base == 0 && session.inputs.has_unsent() {
                session.inputs.write(false, &mut self.taken);
            }
            session.requests.write(self.now, &mut self.taken);
            session.footprint.write(Applied { tick: self.store.tick(), ..session.applied }, self.now, &mut self.taken);
        }
        &self.taken
    }

    /// The next datagram to send now, if the link has brought any. One that cannot be sent at once can be dropped.
    pub fn take_datagram(&mut self, now: Duration) -> Option<&[u8]> {
        self.advance(now);
        let session = self.session.as_mut().filter(|_| self.state == State::Open)?;
        self.taken.clear();
        let receipt = self.stream.receipts.issue(session.applied.tick, self.store.holds_motion(), self.now);
        receipt.into_iter().for_each(|receipt| ClientMessage::Receipt(receipt).put(&mut self.taken));
        if self.stream.receipts.base != 0 && (receipt.is_some() || session.inputs.has_unsent()) {
            session.inputs.write(true, &mut self.taken);
        }
        (!self.taken.is_empty()).then_some(&self.taken)
    }

    pub(super) fn outgoing_due_at(&self) -> Option<Duration> {
        match (self.state, &self.session) {
            _ if !self.outgoing.is_empty() || self.stream.receipts.is_owed => Some(self.now),
            (State::Open, Some(session))
                if self.stream.unacknowledged.is_some()
                    || session.commands.has_unsent()
                    || session.inputs.has_unsent() =>
            {
                Some(self.now)
            }
            (State::Open, Some(session)) => {
                session.requests.due_at().into_iter().chain(session.footprint.due_at()).min()
            }
            _ => None,
        }
    }
}

fn encode_fields(
    info: &CommandInfo,
    out: &mut Vec<u8>,
    encode: impl Fn(usize, &FieldInfo, &mut Vec<u8>) -> Result<(), ValueError>,
) -> Result<(), SendError> {
    out.clear();
    info.fields.iter().enumerate().try_for_each(|(index, field)| {
        encode(index, field, out).map_err(|cause| SendError::Value {
            command: info.name.clone(),
            field: field.name.clone(),
            cause: cause.in_field(&field.name),
        })
    })
}
