//! The least of the protocol that a bot needs to acknowledge frames and follow its whims.
//!
//! It reads each frame's header and the start of the blocks that are about the session itself. It steps over every entity.

use std::mem;
use std::time::{Duration, Instant};

use kenning_client::ClientError;
use kenning_wire::block::{self, observer, subject};
use kenning_wire::catalog::CommandInfo;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::exact::ExactPosition;
use kenning_wire::frame::{FrameFormat, FrameHeader};
use kenning_wire::input::AppliedInput;
use kenning_wire::message::{Ack, Applied, ClientMessage, CommandMessage, ServerMessage};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};
use kenning_wire::value::{self, ValueError};
use kenning_wire::{VERSION, catalog};

use super::tally::Tally;
use super::whims::{self, Bounds};

/// The most that is kept of a frame that comes in parts.
const MAX_FRAME_BYTES: usize = 256 << 20;

/// Why a link is over, in the words of a real client.
pub enum Ending {
    Closed(String),
    Failed(String),
}

impl From<Malformed> for Ending {
    fn from(malformed: Malformed) -> Self {
        Self::Failed(ClientError::from(malformed).to_string())
    }
}

#[derive(Default)]
pub struct Skim {
    reassembly: Reassembly,
    /// Of the message that is coming, and of the parts before it.
    wire_bytes: usize,
    parts_wire_bytes: usize,
    parts: Vec<u8>,
    /// 0 until it is welcomed.
    tick_hz: u32,
    format: FrameFormat,
    /// Of the last frame, or of the Welcome.
    tick: u64,
    applied: Applied,
    /// The tick of the last frame or Ping, until that has been acknowledged.
    unacknowledged: Option<u64>,
    walk: Option<(usize, CommandInfo)>,
    has_inputs: bool,
    /// With its number of axes.
    realm: Option<(Bounds, u8)>,
    /// The longest edge of its footprint, if it has a ClientRegion.
    max_edge: Option<f64>,
    /// Where it first stood in this realm, while it controls something.
    home: Option<[f64; 3]>,
    last_sent: u64,
    last_applied: u64,
    /// When it sent the command that is not yet settled.
    asked_at: Option<Instant>,
}

impl Skim {
    pub fn is_welcomed(&self) -> bool {
        self.tick_hz != 0
    }

    pub fn receive(&mut self, mut input: &[u8], tally: &Tally) -> Result<(), Ending> {
        let mut reassembly = mem::take(&mut self.reassembly);
        while !input.is_empty() {
            let before = input.len();
            let body = reassembly.next(&mut input, MAX_SERVER_BODY)?;
            self.wire_bytes += before - input.len();
            body.map(|body| self.take_message(body, tally)).transpose()?;
        }
        self.reassembly = reassembly;
        Ok(())
    }

    fn take_message(&mut self, body: &[u8], tally: &Tally) -> Result<(), Ending> {
        let wire_bytes = mem::take(&mut self.wire_bytes);
        match ServerMessage::decode(body)? {
            ServerMessage::Welcome(welcome) => {
                require(!self.is_welcomed(), "a second welcome came on one link")?;
                let catalog = catalog::decode(welcome.catalog)?;
                let walk = whims::find_walk(&catalog).filter(|(_, walk)| !walk.input);
                (self.walk, self.has_inputs) = (walk.map(|(index, walk)| (index, walk.clone())), catalog.has_inputs());
                (self.tick_hz, self.tick) = (catalog.tick_hz, welcome.tick);
                tally.note_welcome();
            }
            ServerMessage::ForeignWelcome { version } => {
                return Err(Ending::Failed(format!("the server speaks version {version}, and the client {VERSION}")));
            }
            ServerMessage::Close { reason, code, explanation } => {
                let code = if code == 0 { String::new() } else { format!(" (code {code})") };
                let colon = if explanation.is_empty() { "" } else { ": " };
                return Err(Ending::Closed(format!("the server closed the link: {reason}{code}{colon}{explanation}")));
            }
            ServerMessage::Datagrams { .. } | ServerMessage::Unknown(_) | ServerMessage::Heartbeat { .. } => {}
            _ if !self.is_welcomed() => return Err(Malformed("a ping or a frame came before the welcome").into()),
            ServerMessage::Ping { tick, .. } => self.unacknowledged = Some(tick),
            ServerMessage::Part { last, piece } => {
                require(self.parts.len() + piece.len() <= MAX_FRAME_BYTES, "a frame is over 256 MiB")?;
                self.parts.extend_from_slice(piece);
                self.parts_wire_bytes = self.parts_wire_bytes.saturating_add(wire_bytes);
                if last {
                    let (body, bytes) = (mem::take(&mut self.parts), mem::take(&mut self.parts_wire_bytes));
                    self.take_frame(&body, bytes, tally)?;
                }
            }
            ServerMessage::Frame(body) => self.take_frame(body, wire_bytes, tally)?,
        }
        Ok(())
    }

    fn take_frame(&mut self, body: &[u8], wire_bytes: usize, tally: &Tally) -> Decoded<()> {
        let reader = &mut Reader::new(body);
        let FrameHeader { reset, step, format, records, .. } = FrameHeader::read(reader, self.format)?;
        (self.format, self.tick) = (format, self.tick.saturating_add(step.into()));
        self.applied = Applied { epoch: reset.unwrap_or(self.applied.epoch), tick: self.tick };
        self.unacknowledged = Some(self.tick);
        reader.take(records.unwrap_or(reader.rest().len()))?;
        while !reader.is_empty() {
            let (kind, content) = (reader.var32()?, reader.bytes()?);
            if let Ok(kind) = u8::try_from(kind)
                && self.take_block(kind, &mut Reader::new(content))?
                && let Some(asked_at) = self.asked_at.take()
            {
                tally.note_command(asked_at.elapsed());
            }
        }
        tally.note_frame(self.tick, wire_bytes, reset.is_some(), self.tick_hz);
        Ok(())
    }

    /// Says whether it settles the last command.
    fn take_block(&mut self, kind: u8, reader: &mut Reader<'_>) -> Decoded<bool> {
        match kind {
            block::REALM => (self.realm, self.home) = (read_realm(reader)?, None),
            block::VIEW => {
                let (_profile, observer, radius) = (reader.var32()?, reader.u8()?, reader.f64()?);
                self.max_edge = (observer == observer::REGION).then_some(radius);
            }
            block::OWNER => {
                self.last_applied = reader.var53()?;
                self.has_inputs.then(|| AppliedInput::read(0, reader)).transpose()?;
                let at = read_first_owned(reader, self.realm.map(|(_, axes)| axes))?;
                self.home = at.map(|at| self.home.unwrap_or(at));
            }
            block::OWNER_STEP => self.last_applied = self.last_applied.saturating_add(reader.var53()?),
            block::REFUSAL => return Ok(reader.u8()? == subject::COMMAND && reader.var53()? == self.last_sent),
            _ => {}
        }
        Ok(self.last_applied >= self.last_sent)
    }

    /// It cannot know whether anything that it holds is moving. It says so, which costs the server a heartbeat in each tick
    /// that has no frame.
    pub fn acknowledge(&mut self, delay: Duration, out: &mut Vec<u8>) {
        if let Some(heard) = self.unacknowledged.take() {
            let heard_later = heard.saturating_sub(self.applied.tick);
            ClientMessage::Ack(Ack { applied: self.applied, holds_motion: true, heard_later, delay }).put(out);
        }
    }

    pub fn follow_a_whim(&mut self, out: &mut Vec<u8>) -> Result<(), ValueError> {
        let (Some((bounds, _)), applied) = (self.realm, self.applied) else { return Ok(()) };
        if let Some(max_edge) = self.max_edge {
            let vertices = bounds.footprint(max_edge).map(|[x, y]| [x, y, 0.0]).into();
            ClientMessage::Footprint { applied, axes: 2, vertices }.put(out);
        }
        if let (Some((index, walk)), Some(home), None) = (&self.walk, self.home, self.asked_at) {
            let mut fields = Vec::new();
            for (field, value) in whims::walk_to(bounds.goal_near(home), walk) {
                value::encode(&value, &field.field_type, &mut fields)?;
            }
            (self.last_sent, self.asked_at) = (self.last_sent + 1, Some(Instant::now()));
            let (sequence, command, drawn_tick) = (self.last_sent, *index as u32, applied.tick);
            let walk = CommandMessage { sequence, applied, drawn_tick, drawn_fraction: 0, command, fields: &fields };
            ClientMessage::Command(walk).put(out);
        }
        Ok(())
    }
}

fn read_realm(reader: &mut Reader<'_>) -> Decoded<Option<(Bounds, u8)>> {
    if reader.rest().first() == Some(&0) {
        return Ok(None);
    }
    let axes = reader.axes()?;
    let (_id, _kind, _tag, _bits) = (reader.var64()?, reader.var32()?, reader.var64()?, reader.u8()?);
    Ok(Some((Bounds { min: reader.point(axes)?, max: reader.point(axes)? }, axes)))
}

/// Where the first entity of an Owner block is.
fn read_first_owned(reader: &mut Reader<'_>, axes: Option<u8>) -> Decoded<Option<[f64; 3]>> {
    if reader.var32()? == 0 {
        return Ok(None);
    }
    let (_serial, _archetype, _id) = (reader.var53()?, reader.var32()?, reader.var32()?);
    Ok(ExactPosition::read_own(reader, axes)?.0.map(ExactPosition::coordinates))
}
