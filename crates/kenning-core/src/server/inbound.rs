//! What clients send.

use std::time::Duration;

use kenning_wire::block::subject;
use kenning_wire::codec::{Malformed, Reader, require};
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::message::{ClientMessage, CommandMessage, RequestMessage};
use kenning_wire::stream::MAX_HELLO_BODY;
use kenning_wire::value;

use super::links::Phase;
use super::node::{Order, Relayed};
use super::{Ending, GroupRequest, ReceivedCommand, Server, ServerEvent};
use crate::bucket::Rate;
use crate::gather::Hull;
use crate::handles::{Link, LinkKey, Session, SessionKey};
use crate::index::GroupKey;
use crate::rules::Selection;
use crate::schema::group::Requests;
use crate::session::Decision;

const SECONDS_OF_BYTES_AT_ONCE: f64 = 4.0;
/// How many refusals are sustained abuse. The depth allows for a whole window of requests being sent again.
const STRIKES: Rate = Rate { per_second: 100.0, depth: 8192.0 };

/// Why a link must close.
enum Fault {
    Malformed(Malformed),
    Abuse(&'static str),
    Version(u32),
}

impl From<Malformed> for Fault {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl Server {
    /// Takes bytes that arrived on a link, cut anywhere. Bad ones close that link with a reason.
    pub fn receive(&mut self, link: Link, bytes: &[u8]) {
        let Err(fault) = self.read(link.0, bytes) else { return };
        let (reason, explanation) = match fault {
            Fault::Malformed(malformed) => (CloseReason::Malformed, malformed.0.to_owned()),
            Fault::Abuse(limit) => (CloseReason::Abuse, limit.to_owned()),
            Fault::Version(theirs) => (
                CloseReason::Version,
                format!("the server speaks version {}, and the client {theirs}", kenning_wire::VERSION),
            ),
        };
        self.close_link(link.0, reason, 0, &explanation);
    }

    fn read(&mut self, link: LinkKey, mut bytes: &[u8]) -> Result<(), Fault> {
        let Some(state) = self.links.states.get_mut(link) else { return Ok(()) };
        let (limits, mut phase) = (&self.rules.limits, state.phase);
        let (per_second, open_limit) = (f64::from(limits.inbound_bytes_per_second), limits.message_bytes as usize);
        // A message that Welcome allows must get through, whatever else came in that second.
        let depth = (per_second * SECONDS_OF_BYTES_AT_ONCE).max(per_second + open_limit as f64);
        if !state.inbound.take(bytes.len() as f64, Rate { per_second, depth }, self.now) {
            return Err(Fault::Abuse("too many bytes a second"));
        }
        if matches!(phase, Phase::Open(_)) {
            state.since = self.now;
        }
        let mut reassembly = std::mem::take(&mut state.reassembly);
        while let Some(body) =
            reassembly.next(&mut bytes, if matches!(phase, Phase::Open(_)) { open_limit } else { MAX_HELLO_BODY })?
        {
            self.take_message(link, phase, ClientMessage::decode(body)?)?;
            let Some(state) = self.links.states.get(link) else { return Ok(()) };
            phase = state.phase;
        }
        self.links.states[link].reassembly = reassembly;
        Ok(())
    }

    fn take_message(&mut self, link: LinkKey, phase: Phase, message: ClientMessage<'_>) -> Result<(), Fault> {
        let key = match (phase, &message) {
            (Phase::Open(key), _) => key,
            (Phase::Greeting, ClientMessage::Hello(hello)) => {
                self.greet(link, hello);
                return Ok(());
            }
            (Phase::Greeting, ClientMessage::ForeignHello { version }) => return Err(Fault::Version(*version)),
            _ => return Err(Malformed("a client sends one Hello, and nothing else before Welcome").into()),
        };
        let (subject, sequence, outcome) = match message {
            ClientMessage::Ack(applied) => {
                self.check_applied(key, applied.tick)?;
                self.sessions[key].acknowledge(applied.tick);
                return Ok(());
            }
            ClientMessage::Goodbye => {
                self.end_session(key, Ending::Left);
                return Ok(());
            }
            ClientMessage::Command(command) => (subject::COMMAND, command.sequence, self.take_command(key, &command)?),
            ClientMessage::Request(request) => (subject::REQUEST, request.sequence, self.take_request(key, &request)?),
            ClientMessage::Footprint { applied, vertices, .. } => {
                self.check_applied(key, applied.tick)?;
                (subject::FOOTPRINT, 0, self.take_footprint(key, applied.tick, vertices))
            }
            ClientMessage::Hello(_) | ClientMessage::ForeignHello { .. } => {
                return Err(Malformed("a second Hello").into());
            }
        };
        if let Err(refusal) = outcome {
            self.refuse_for(key, subject, sequence, refusal.code());
            if !self.links.states[link].strikes.take(1.0, STRIKES, self.now) {
                return Err(Fault::Abuse("too many refused messages"));
            }
        }
        Ok(())
    }

    fn check_applied(&self, key: SessionKey, tick: u64) -> Result<(), Malformed> {
        require(tick <= self.sessions[key].told.frame_tick, "the client claims a frame that it was not sent")
    }

    pub(super) fn refuse_for(&mut self, key: SessionKey, subject: u8, sequence: u64, code: u32) {
        let session = &mut self.sessions[key];
        match &mut self.relayed {
            Some(relayed) => relayed.push(Relayed::Order(Session(key), Order::Refuse { sequence, code })),
            None => session.notices.refuse(subject, sequence, code, &self.rules.limits),
        }
        session.counters.refusals += 1;
        self.counters.totals.refusals += 1;
    }

    fn take_command(
        &mut self,
        key: SessionKey,
        message: &CommandMessage<'_>,
    ) -> Result<Result<(), Refusal>, Malformed> {
        self.check_applied(key, message.applied.tick)?;
        let (index, is_backlogged) = (message.command as usize, self.is_backlogged());
        let declared = self.rules.commands.get(index).ok_or(Malformed("an unknown command"))?;
        let account = &mut *self.sessions[key].account;
        if message.sequence <= account.commands.last_received {
            return Ok(Ok(()));
        }
        require(message.sequence == account.commands.last_received + 1, "a gap in the sequence of commands")?;
        account.commands.last_received = message.sequence;
        let reader = &mut Reader::new(message.fields);
        let values =
            declared.fields.iter().map(|field| value::decode(reader, &field.field_type)).collect::<Result<_, _>>()?;
        let admitted = if is_backlogged {
            Err(Refusal::Busy)
        } else if account.has_left_realm_since(message.applied.tick) && !declared.any_realm {
            Err(Refusal::RealmChanged)
        } else {
            account.commands.admit(index, &account.role, &self.rules, self.now)
        };
        if admitted.is_ok() {
            account.commands.waiting += 1;
            let mut command = ReceivedCommand::new(Session(key), self.rules.clone(), message, values);
            self.resolve_targets(&mut command);
            self.inbox.push(ServerEvent::Command(command));
        }
        Ok(admitted)
    }

    fn take_request(&mut self, key: SessionKey, message: &RequestMessage) -> Result<Result<(), Refusal>, Malformed> {
        let set = self.rules.sets.get(message.set as usize).ok_or(Malformed("an unknown group set"))?;
        let (group, is_backlogged) = (GroupKey { set: message.set as u8, key: message.key }, self.is_backlogged());
        let session = &mut self.sessions[key];
        let requests = session.requests.get_or_insert_default();
        if message.sequence <= requests.last_taken {
            return Ok(Ok(()));
        }
        Ok(requests.take(message.sequence, &self.rules, self.now).and_then(|()| {
            let decision = Decision::default();
            match &set.selection {
                Selection::Explicit { requests: Requests::None, .. }
                | Selection::Region { .. }
                | Selection::Shared(_) => {
                    return Err(Refusal::Invalid);
                }
                _ if group.key == 0 => return Err(Refusal::Invalid),
                _ if !message.subscribe => {
                    requests.unsubscribe(message.sequence, group, &mut session.keys);
                    return Ok(());
                }
                Selection::Explicit { deny, code, .. } if deny.contains(&group.key) => _ = decision.set(*code),
                Selection::Explicit { requests: Requests::Allow, .. } => _ = decision.set(0),
                Selection::Explicit { .. } if is_backlogged => return Err(Refusal::Busy),
                Selection::Explicit { .. } => {
                    let request = GroupRequest::new(Session(key), &set.name, group.key, decision.clone());
                    self.inbox.push(ServerEvent::GroupRequest(request));
                }
            }
            let deadline = self.now.saturating_add(Duration::from_millis(self.rules.limits.request_ms.into()));
            requests.subscribe(message.sequence, group, decision, deadline);
            Ok(())
        }))
    }

    fn take_footprint(&mut self, key: SessionKey, applied_tick: u64, vertices: Vec<[f64; 3]>) -> Result<(), Refusal> {
        let session = &mut self.sessions[key];
        if session.account.has_left_realm_since(applied_tick) {
            Err(Refusal::RealmChanged)
        } else if !Hull::VERTICES.contains(&vertices.len()) {
            Err(Refusal::Degenerate)
        } else {
            session.footprint.get_or_insert_default().offered = Some(vertices);
            Ok(())
        }
    }
}
