//! A player's end of its link: a real client, or a stand-in that answers as one would and decodes nothing.

use std::collections::VecDeque;
use std::time::Duration;

use kenning::SessionCounters;
use kenning::client::{Client, ClientConfig, ClientEvent};
use kenning::emulator::{Conditions, Duplex, Kind};
use kenning_wire::codec::Reader;
use kenning_wire::datagram::{Header, Receipts};
use kenning_wire::message::{Ack, Applied, ClientMessage, CommandMessage, Hello};
use kenning_wire::typed::Record;

use super::engine::{Hit, Prop};
use super::world::Input;
use crate::Failure;
use crate::figures::Records;

#[derive(Default)]
pub(super) struct Peer {
    pub client: Option<Box<Client>>,
    stand_in: StandIn,
    /// Without it, bytes take no time.
    pub line: Option<Box<Duplex>>,
    pub hits: Vec<Hit>,
}

#[derive(Default)]
struct StandIn {
    applied: Applied,
    /// Each stretch of the stream that has yet to come whole: the bytes that it lacks, and the frame in it.
    awaited: VecDeque<(usize, Option<Applied>)>,
    frames: u64,
    owes_ack: bool,
    receipts: Receipts,
}

impl Peer {
    pub fn greeting(player: usize, is_real: bool, now: Duration, out: &mut Vec<u8>) -> Self {
        let token = player.to_le_bytes();
        let mut client = is_real.then(|| Box::new(Client::new(ClientConfig::default().token(token))));
        match &mut client {
            Some(client) => {
                client.link_opened(now);
                out.extend_from_slice(client.take_outgoing(now));
            }
            None => ClientMessage::Hello(Hello { token: &token, ..Hello::default() }).put(out),
        }
        Self { client, ..Self::default() }
    }

    /// Sends the input with this sequence, and all else that it has to say.
    pub fn speak(
        &mut self,
        input: (u64, Input),
        now: Duration,
        post: &mut impl FnMut(Kind, &[u8]),
    ) -> Result<(), Failure> {
        self.answer(Some(input), now, post)?;
        while let Some(packet) = self.line.as_mut().and_then(|line| line.up.receive(now)) {
            post(packet.kind, &packet.bytes);
        }
        Ok(())
    }

    fn answer(
        &mut self,
        input: Option<(u64, Input)>,
        now: Duration,
        post: &mut impl FnMut(Kind, &[u8]),
    ) -> Result<(), Failure> {
        let (mut stream, mut datagram) = (Vec::new(), Vec::new());
        if let Some(client) = &mut self.client {
            input.map(|(_, input)| client.send(&input)).transpose()?;
            stream.extend_from_slice(client.take_outgoing(now));
            datagram.extend(client.take_datagram(now).into_iter().flatten());
        } else {
            self.stand_in.answer(input, now, &mut stream, &mut datagram);
        }
        for (kind, bytes) in [(Kind::Stream, stream), (Kind::Datagram, datagram)] {
            match (&mut self.line, kind) {
                _ if bytes.is_empty() => {}
                (None, _) => post(kind, &bytes),
                (Some(line), Kind::Stream) => line.up.send_stream(&bytes, now)?,
                (Some(line), Kind::Datagram) => line.up.send_datagram(&bytes, now),
            }
        }
        Ok(())
    }

    /// Takes what the server has just sent, with its counters after that.
    pub fn take(
        &mut self,
        (kind, bytes): (Kind, &[u8]),
        (tick, now): (u64, Duration),
        counters: &SessionCounters,
        records: &mut Records,
    ) -> Result<(), Failure> {
        if self.client.is_some() {
            records.bytes += bytes.len();
        } else if kind == Kind::Stream {
            let has_frame = std::mem::replace(&mut self.stand_in.frames, counters.frames) != counters.frames;
            let frame = has_frame.then_some(Applied { epoch: counters.resets as u8, tick });
            self.stand_in.awaited.push_back((bytes.len(), frame));
        }
        match (&mut self.line, kind) {
            (None, _) => self.receive(kind, bytes, now, records)?,
            (Some(line), Kind::Stream) => line.down.send_stream(bytes, now)?,
            (Some(line), Kind::Datagram) => line.down.send_datagram(bytes, now),
        }
        Ok(())
    }

    /// Takes what its line has brought by now, and answers each burst as it comes.
    pub fn listen(&mut self, now: Duration, records: &mut Records) -> Result<(), Failure> {
        while let Some(at) = self.line.as_ref().and_then(|line| line.down.wake_at()).filter(|&at| at <= now) {
            while let Some(packet) = self.line.as_mut().and_then(|line| line.down.receive(at)) {
                self.receive(packet.kind, &packet.bytes, at, records)?;
            }
            self.answer(None, at, &mut |_: Kind, _: &[u8]| unreachable!("it has a line"))?;
        }
        Ok(())
    }

    pub fn set_conditions(&mut self, conditions: Conditions, now: Duration) -> Result<(), Failure> {
        match &mut self.line {
            Some(line) => line.set_conditions(conditions, now)?,
            None => self.line = Some(Duplex::new(conditions)?.into()),
        }
        Ok(())
    }

    fn receive(&mut self, kind: Kind, bytes: &[u8], at: Duration, records: &mut Records) -> Result<(), Failure> {
        let Some(client) = &mut self.client else { return self.stand_in.receive(kind, bytes, at) };
        match kind {
            Kind::Stream => client.receive(bytes, at),
            Kind::Datagram => client.receive_datagram(bytes, at),
        }
        while let Some(event) = client.poll(at) {
            match event {
                ClientEvent::Frame(_) => {
                    let movers = client.store().tables().filter(|table| table.name() != Prop::NAME);
                    records.updates += movers.map(|table| table.updated().len()).sum::<usize>();
                }
                ClientEvent::Event(event) => self.hits.push(event.get().ok_or("an event is no Hit")?),
                ClientEvent::Disconnected { cause, .. } => {
                    return Err(format!("a client was disconnected: {cause}").into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl StandIn {
    fn receive(&mut self, kind: Kind, bytes: &[u8], at: Duration) -> Result<(), Failure> {
        if kind == Kind::Datagram {
            let header = Header::read(&mut Reader::new(bytes))?;
            if let Header::Beat(place) | Header::Piece { place, .. } = header {
                self.receipts.base = place.base;
            }
            return Ok(self.receipts.take(&header, at).map(drop)?);
        }
        let (lacking, frame) = self.awaited.front_mut().ok_or("a stream has more than was sent")?;
        *lacking -= bytes.len();
        if *lacking == 0 {
            let has_receipt = frame.is_some() && self.receipts.base != 0;
            *if has_receipt { &mut self.receipts.is_owed } else { &mut self.owes_ack } = true;
            self.applied = frame.unwrap_or(self.applied);
            self.awaited.pop_front();
        }
        Ok(())
    }

    fn answer(&mut self, input: Option<(u64, Input)>, now: Duration, stream: &mut Vec<u8>, datagram: &mut Vec<u8>) {
        let applied = self.applied;
        if std::mem::take(&mut self.owes_ack) {
            ClientMessage::Ack(Ack { applied, holds_motion: true, ..Ack::default() }).put(stream);
        }
        if let Some((sequence, input)) = input {
            let (drawn_tick, fields) = (applied.tick.saturating_sub(1), &input.to_bytes());
            let command = CommandMessage { sequence, applied, drawn_tick, drawn_fraction: 0, command: 0, fields };
            ClientMessage::Command(command).put(stream);
        }
        if let Some(receipt) = self.receipts.issue(applied.tick, true, now) {
            ClientMessage::Receipt(receipt).put(datagram);
        }
    }
}
