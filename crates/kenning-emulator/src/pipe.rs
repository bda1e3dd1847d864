use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::time::Duration;

use crate::path::Path;
use crate::{Conditions, ConditionsError};

/// The most bytes of the stream that one packet carries.
const SEGMENT: usize = 1200;
/// What a packet counts for beyond its bytes, so that the limit also bounds how many there are.
const OVERHEAD: usize = 64;

/// What a [`Packet`] carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The next bytes of the stream.
    Stream,
    /// One whole datagram.
    Datagram,
}

/// Something that has come out of a [`Pipe`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// Whether it is part of the stream or a datagram.
    pub kind: Kind,
    /// What was sent.
    pub bytes: Vec<u8>,
    /// When it could first have been received. It is never before that of the packet before.
    pub arrived: Duration,
}

/// A [`Pipe`] holds [`Pipe::LIMIT`] bytes, and takes no more until some are received.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the emulated link is full: it holds {} MiB", Pipe::LIMIT >> 20)]
#[non_exhaustive]
pub struct Full;

/// When a packet arrives, and then its place among all that were sent, which settles ties.
type Turn = (Duration, u64);

#[derive(Clone, Debug)]
struct Segment {
    bytes: Vec<u8>,
    /// None while it waits to be sent again.
    turn: Option<Turn>,
}

/// One direction of a link, which carries a stream and datagrams over the same path.
///
/// The stream is cut into packets of 1,200 bytes. A lost one is sent again a round trip later, and may be lost again. It holds
/// up the stream behind it, but no datagram. There is no limit of bandwidth and no congestion control.
///
/// Times are from any start that you choose. One that is earlier than the last counts as the last.
#[derive(Clone, Debug)]
pub struct Pipe {
    path: Path,
    now: Duration,
    sent: u64,
    held: usize,
    stream: VecDeque<Segment>,
    /// How many segments have been received, which is the number of the first in `stream`.
    received: u64,
    /// The turn of the last segment received. Those that it held up come out with it.
    stream_turn: Turn,
    /// When each lost segment is sent again, with its number.
    resends: BinaryHeap<Reverse<(Duration, u64)>>,
    datagrams: BTreeMap<Turn, Vec<u8>>,
}

impl Pipe {
    /// A pipe that holds this many bytes is full. Each packet counts for 64 more than it carries.
    pub const LIMIT: usize = 16 << 20;

    /// An empty pipe.
    pub fn new(conditions: Conditions) -> Result<Self, ConditionsError> {
        conditions.check()?;
        Ok(Self {
            path: Path::new(conditions),
            now: Duration::ZERO,
            sent: 0,
            held: 0,
            stream: VecDeque::new(),
            received: 0,
            stream_turn: Turn::default(),
            resends: BinaryHeap::new(),
            datagrams: BTreeMap::new(),
        })
    }

    /// The present conditions.
    pub fn conditions(&self) -> Conditions {
        *self.path.conditions()
    }

    /// Applies to all that is sent, or sent again, from `now` on. Packets on their way arrive as they would have.
    ///
    /// The luck starts over only if the seed is another.
    pub fn set_conditions(&mut self, conditions: Conditions, now: Duration) -> Result<(), ConditionsError> {
        conditions.check()?;
        self.advance(now);
        self.path.change(conditions);
        Ok(())
    }

    /// Adds to the stream. It takes all of `bytes`, however many, unless the pipe is already full.
    pub fn send_stream(&mut self, bytes: &[u8], now: Duration) -> Result<(), Full> {
        if self.is_full() {
            return Err(Full);
        }
        self.advance(now);
        for bytes in bytes.chunks(SEGMENT) {
            let turn = self.transmit(self.received + self.stream.len() as u64, self.now);
            self.held += bytes.len() + OVERHEAD;
            self.stream.push_back(Segment { bytes: bytes.to_vec(), turn });
        }
        Ok(())
    }

    /// Sends one datagram. It is dropped if it is over the [size](Conditions::datagram_size), or the pipe is full.
    pub fn send_datagram(&mut self, bytes: &[u8], now: Duration) {
        self.advance(now);
        let size = self.path.conditions().datagram_size;
        if size == 0 || bytes.len() > size || self.is_full() || self.path.loses() {
            return;
        }
        for _ in 0..1 + usize::from(self.path.duplicates()) {
            let turn = self.turn(self.now);
            self.held += bytes.len() + OVERHEAD;
            self.datagrams.insert(turn, bytes.to_vec());
        }
    }

    /// The next packet that has arrived by `now`. Call it until it gives none.
    pub fn receive(&mut self, now: Duration) -> Option<Packet> {
        self.advance(now);
        let (turn, kind) = self.next().filter(|((arrived, _), _)| *arrived <= now)?;
        let bytes = match kind {
            Kind::Datagram => self.datagrams.pop_first()?.1,
            Kind::Stream => {
                self.received += 1;
                self.stream_turn = turn;
                self.stream.pop_front()?.bytes
            }
        };
        self.held -= bytes.len() + OVERHEAD;
        Some(Packet { kind, bytes, arrived: turn.0 })
    }

    /// When to call [`receive`](Self::receive) next. It may then give nothing, if the time was for sending a packet again.
    ///
    /// It is none when nothing more can arrive: the pipe is empty, or the loss is 1.
    pub fn wake_at(&self) -> Option<Duration> {
        let arrival = self.next().map(|((arrived, _), _)| arrived);
        arrival.into_iter().chain(self.next_resend().map(|(due, _)| due)).min()
    }

    /// The bytes that count against [`LIMIT`](Self::LIMIT).
    pub fn held(&self) -> usize {
        self.held
    }

    /// Whether it refuses stream bytes and drops datagrams.
    pub fn is_full(&self) -> bool {
        self.held >= Self::LIMIT
    }

    /// Whether any of the stream is still to be received.
    pub fn holds_stream(&self) -> bool {
        !self.stream.is_empty()
    }

    fn next(&self) -> Option<(Turn, Kind)> {
        let segment = self.stream.front().and_then(|segment| segment.turn);
        let segment = segment.map(|turn| (turn.max(self.stream_turn), Kind::Stream));
        let datagram = self.datagrams.first_key_value().map(|(turn, _)| (*turn, Kind::Datagram));
        segment.into_iter().chain(datagram).min_by_key(|(turn, _)| *turn)
    }

    /// On a path that loses everything, lost segments wait for other conditions.
    fn next_resend(&self) -> Option<(Duration, u64)> {
        self.resends.peek().filter(|_| !self.path.is_cut()).map(|resend| resend.0)
    }

    /// Sends lost segments again at their own times, so that nothing depends on how often the pipe is polled.
    fn advance(&mut self, now: Duration) {
        while let Some((due, number)) = self.next_resend().filter(|(due, _)| *due <= now) {
            self.resends.pop();
            let turn = self.transmit(number, due.max(self.now));
            self.stream[(number - self.received) as usize].turn = turn;
        }
        self.now = self.now.max(now);
    }

    fn transmit(&mut self, number: u64, now: Duration) -> Option<Turn> {
        if self.path.loses() {
            self.resends.push(Reverse((now.saturating_add(self.path.round_trip()), number)));
            return None;
        }
        Some(self.turn(now))
    }

    fn turn(&mut self, now: Duration) -> Turn {
        self.sent += 1;
        (self.path.arrival(now), self.sent)
    }
}
