//! Commands, from when they are written until they are settled.

use std::collections::VecDeque;

use kenning_wire::bridge::fallback;
use kenning_wire::catalog::Catalog;
use kenning_wire::codec::Reader;
use kenning_wire::message::MAX_UNSETTLED_COMMANDS;
use kenning_wire::message::{Applied, ClientMessage, CommandMessage, Welcome};
use smallvec::SmallVec;

use crate::{ClientEvent, CommandOutcome, SendError, recode};

type Message = SmallVec<[u8; 48]>;

struct Unsettled {
    sequence: u64,
    /// A resume sends it again unchanged. It is empty if the server that the session has moved to could not take it.
    message: Message,
}

pub struct Commands {
    unsettled: VecDeque<Unsettled>,
    next_sequence: u64,
    next_to_send: u64,
    /// To settle one after it would leave a gap in the sequence.
    last_ever_sent: u64,
    scratch: Vec<u8>,
}

impl Commands {
    pub fn new() -> Self {
        Self { unsettled: VecDeque::new(), next_sequence: 1, next_to_send: 1, last_ever_sent: 0, scratch: Vec::new() }
    }

    pub fn next_sequence(&self) -> u64 {
        self.next_sequence
    }

    pub fn push(&mut self, command: CommandMessage<'_>, max_body: usize) -> Result<u64, SendError> {
        if self.unsettled.len() == MAX_UNSETTLED_COMMANDS {
            return Err(SendError::QueueFull);
        }
        let message = encode(command, max_body, &mut self.scratch)?;
        self.unsettled.push_back(Unsettled { sequence: command.sequence, message });
        self.next_sequence += 1;
        Ok(command.sequence)
    }

    pub fn has_unsent(&self) -> bool {
        self.next_to_send < self.next_sequence
    }

    pub fn write(&mut self, out: &mut Vec<u8>) {
        let first = self.unsettled.partition_point(|command| command.sequence < self.next_to_send);
        self.unsettled.range(first..).for_each(|command| out.extend_from_slice(&command.message));
        (self.next_to_send, self.last_ever_sent) = (self.next_sequence, self.next_sequence - 1);
    }

    pub fn resend_from(&mut self, sequence: u64) {
        self.next_to_send = self.next_to_send.min(sequence);
    }

    /// Rewrites them for another server, even those that it has had, which a later one may ask for.
    pub fn move_to(&mut self, welcome: &Welcome<'_>, [from, to]: [&Catalog; 2], events: &mut VecDeque<ClientEvent>) {
        let indices = recode::command_indices(from, to);
        let mut rewrite = |message: &[u8]| {
            let Ok(ClientMessage::Command(old)) = Reader::new(message).bytes().and_then(ClientMessage::decode) else {
                return None;
            };
            let index = indices[old.command as usize]?;
            let declared = [&from.commands[old.command as usize].fields[..], &to.commands[index].fields];
            let command = CommandMessage {
                sequence: old.sequence,
                applied: Applied::default(),
                drawn_tick: welcome.tick,
                drawn_fraction: 0,
                command: index as u32,
                fields: &recode::fields(old.fields, declared, |field| fallback(field).cloned())?,
            };
            encode(command, welcome.max_client_body as usize, &mut self.scratch).ok()
        };
        self.unsettled.retain_mut(|Unsettled { sequence, message }| {
            *message = rewrite(message).unwrap_or_default();
            let is_dropped = message.is_empty() && *sequence >= self.next_to_send;
            if is_dropped {
                events.push_back(ClientEvent::CommandSettled { sequence: *sequence, outcome: CommandOutcome::Dropped });
            }
            !is_dropped
        });
    }

    pub fn settle(&mut self, sequence: u64, outcome: CommandOutcome) -> Option<ClientEvent> {
        let index = self.unsettled.binary_search_by_key(&sequence, |command| command.sequence).ok()?;
        (sequence <= self.last_ever_sent).then(|| {
            self.unsettled.remove(index);
            ClientEvent::CommandSettled { sequence, outcome }
        })
    }

    pub fn applied_through(&mut self, last: u64) -> impl Iterator<Item = ClientEvent> {
        self.settle_through(last.min(self.last_ever_sent), CommandOutcome::Applied)
    }

    pub fn drop_all(&mut self) -> impl Iterator<Item = ClientEvent> {
        self.settle_through(u64::MAX, CommandOutcome::Dropped)
    }

    fn settle_through(&mut self, last: u64, outcome: CommandOutcome) -> impl Iterator<Item = ClientEvent> {
        let count = self.unsettled.partition_point(|command| command.sequence <= last);
        let settled = self.unsettled.drain(..count);
        settled.map(move |Unsettled { sequence, .. }| ClientEvent::CommandSettled { sequence, outcome })
    }
}

fn encode(command: CommandMessage<'_>, max_body: usize, scratch: &mut Vec<u8>) -> Result<Message, SendError> {
    scratch.clear();
    ClientMessage::Command(command).put(scratch);
    let size = Reader::new(scratch).bytes().map_or(usize::MAX, <[u8]>::len);
    if size > max_body {
        return Err(SendError::TooLarge { size, limit: max_body });
    }
    Ok(scratch[..].into())
}
