//! What clients send.

use std::time::Duration;

use kenning_wire::block::subject;
use kenning_wire::codec::{Malformed, Reader, require};
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::message::{ClientMessage, FOOTPRINT_VERTICES, RequestMessage};
use kenning_wire::stream::MAX_HELLO_BODY;

use super::links::Phase;
use super::{Decision, Ending, GroupRequest, Replicator, ServerEvent};
use crate::base::memory::prefetch_all;
use crate::base::{GroupKey, LinkKey, Rate, Session, SessionKey, Tick};
use crate::delta::Source;
use crate::schema::group::Requests;
use crate::schema::rules::Selection;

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

impl Replicator {
    /// Takes bytes that arrived on a link, cut anywhere, some time after the last tick. Bad ones close that link.
    pub(crate) fn receive(&mut self, link: LinkKey, bytes: &[u8], after_tick: Duration, source: Source<'_>) {
        let outcome = self.read(link, bytes, self.now.saturating_add(after_tick), source);
        outcome.unwrap_or_else(|fault| self.close_for(link, fault));
    }

    /// The same for a datagram. One can overtake the greeting or outlast the link, and is then ignored.
    pub(crate) fn receive_datagram(&mut self, link: LinkKey, bytes: &[u8], after_tick: Duration, source: Source<'_>) {
        self.read_datagram(link, bytes, self.now.saturating_add(after_tick), source)
            .unwrap_or_else(|fault| self.close_for(link, fault));
    }

    pub(crate) fn note_read(&mut self, after_tick: Duration) {
        self.roster.inputs.note_read(self.now.saturating_add(after_tick));
    }

    fn close_for(&mut self, link: LinkKey, fault: Fault) {
        let (reason, explanation) = match fault {
            Fault::Malformed(malformed) => (CloseReason::Malformed, malformed.0.to_owned()),
            Fault::Abuse(limit) => (CloseReason::Abuse, limit.to_owned()),
            Fault::Version(theirs) => (
                CloseReason::Version,
                format!("the server speaks version {}, and the client {theirs}", kenning_wire::VERSION),
            ),
        };
        self.close_link(link, reason, &explanation);
    }

    /// Charges a link for some bytes, and gives its phase if it is still there.
    #[inline(always)]
    fn hear(&mut self, link: LinkKey, bytes: usize) -> Result<Option<Phase>, Fault> {
        let (Some(state), limits) = (self.links.get_mut(link), &self.rules.limits) else { return Ok(None) };
        let per_second = f64::from(limits.inbound_bytes_per_second);
        // A message that Welcome allows must get through, whatever else came in that second.
        let depth = (per_second * SECONDS_OF_BYTES_AT_ONCE).max(per_second + f64::from(limits.message_bytes));
        if !state.inbound.take(bytes as f64, Rate { per_second, depth }, self.now) {
            return Err(Fault::Abuse("too many bytes a second"));
        }
        if let Phase::Open(key) = state.phase() {
            state.since = self.now;
            prefetch_all(&self.sessions[key]);
        }
        Ok(Some(state.phase()))
    }

    fn read_datagram(
        &mut self,
        link: LinkKey,
        bytes: &[u8],
        arrived: Duration,
        source: Source<'_>,
    ) -> Result<(), Fault> {
        let (Some(Phase::Open(key)), reader) = (self.hear(link, bytes.len().max(1))?, &mut Reader::new(bytes)) else {
            return Ok(());
        };
        while !reader.is_empty() {
            match ClientMessage::decode(reader.bytes()?)? {
                ClientMessage::Receipt(receipt) => {
                    self.check_applied(key, receipt.applied_tick)?;
                    self.sessions[key].take_receipt(&receipt, arrived)?;
                }
                ClientMessage::Inputs(inputs) => self.take_inputs(key, &inputs, arrived, source)?,
                _ => return Err(Malformed("a datagram has a message that belongs on the stream").into()),
            }
        }
        Ok(())
    }

    fn read(&mut self, link: LinkKey, mut bytes: &[u8], arrived: Duration, source: Source<'_>) -> Result<(), Fault> {
        let Some(mut phase) = self.hear(link, bytes.len())? else { return Ok(()) };
        let (state, open_limit) =
            (self.links.get_mut(link).expect("it has a phase"), self.rules.limits.message_bytes as usize);
        let mut reassembly = std::mem::take(&mut state.reassembly);
        while let Some(body) =
            reassembly.next(&mut bytes, if matches!(phase, Phase::Open(_)) { open_limit } else { MAX_HELLO_BODY })?
        {
            self.take_message(link, phase, ClientMessage::decode(body)?, arrived, source)?;
            let Some(next) = self.links.phase(link) else { return Ok(()) };
            phase = next;
        }
        self.links.get_mut(link).expect("it has a phase").reassembly = reassembly;
        Ok(())
    }

    fn take_message(
        &mut self,
        link: LinkKey,
        phase: Phase,
        message: ClientMessage<'_>,
        arrived: Duration,
        source: Source<'_>,
    ) -> Result<(), Fault> {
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
            ClientMessage::Ack(ack) => {
                self.check_applied(key, ack.applied.tick)?;
                self.sessions[key].take_ack(ack, arrived);
                return Ok(());
            }
            ClientMessage::Receipt(_) => return Err(Malformed("a Receipt came on the stream").into()),
            ClientMessage::Inputs(inputs) => return Ok(self.take_inputs(key, &inputs, arrived, source)?),
            ClientMessage::Goodbye => {
                self.end_session(key, Ending::Left);
                return Ok(());
            }
            ClientMessage::Command(command) => {
                (subject::COMMAND, command.sequence, self.take_command(key, &command, source)?)
            }
            ClientMessage::Request(request) => (subject::REQUEST, request.sequence, self.take_request(key, &request)?),
            ClientMessage::Footprint { applied, vertices, .. } => {
                self.check_seen(key, applied.tick)?;
                (subject::FOOTPRINT, 0, self.take_footprint(key, Tick(applied.tick), vertices))
            }
            ClientMessage::Hello(_) | ClientMessage::ForeignHello { .. } => {
                return Err(Malformed("a second Hello").into());
            }
        };
        if let Err(refusal) = outcome {
            self.refuse_message(key, subject, sequence, refusal.code());
            if self.links.get_mut(link).is_some_and(|state| !state.strikes.take(1.0, STRIKES, self.now)) {
                return Err(Fault::Abuse("too many refused messages"));
            }
        }
        Ok(())
    }

    fn check_applied(&self, key: SessionKey, tick: u64) -> Result<(), Malformed> {
        require(Tick(tick) <= self.sessions[key].told.frame_tick, "the client claims a frame that it was not sent")
    }

    /// For a tick that may be a datagram's.
    pub(super) fn check_seen(&self, key: SessionKey, tick: u64) -> Result<(), Malformed> {
        let has_sent = self.sessions[key].datagrams.as_ref().is_some_and(|datagrams| Tick(tick) <= datagrams.last_sent);
        if has_sent { Ok(()) } else { self.check_applied(key, tick) }
    }

    pub(super) fn refuse_message(&mut self, key: SessionKey, subject: u8, sequence: u64, code: u32) {
        let session = &mut self.sessions[key];
        session.notices.refuse(subject, sequence, code, &self.rules.limits);
        session.counters.refusals += 1;
        self.totals.sessions.refusals += 1;
    }

    fn take_request(&mut self, key: SessionKey, message: &RequestMessage) -> Result<Result<(), Refusal>, Malformed> {
        let set = self.rules.sets.get(message.set as usize).ok_or(Malformed("an unknown group set"))?;
        let (group, is_backlogged) =
            (GroupKey { set: message.set as u8, key: message.key }, self.roster.is_backlogged());
        self.requesting.extend(self.zones.is_mirrored().then_some(key));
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
                    self.roster.push(ServerEvent::GroupRequest(request));
                }
            }
            let deadline = self.now.saturating_add(Duration::from_millis(self.rules.limits.request_ms.into()));
            requests.subscribe(message.sequence, group, decision, deadline);
            Ok(())
        }))
    }

    fn take_footprint(&mut self, key: SessionKey, applied_tick: Tick, vertices: Vec<[f64; 3]>) -> Result<(), Refusal> {
        let session = &mut self.sessions[key];
        if session.commands.has_left_realm_since(applied_tick) {
            Err(Refusal::RealmChanged)
        } else if !FOOTPRINT_VERTICES.contains(&vertices.len()) {
            Err(Refusal::Degenerate)
        } else {
            session.footprint.get_or_insert_default().offered = Some(vertices);
            Ok(())
        }
    }
}
