//! Addressing messages, cutting them to the broker's size, and putting them together again.

use std::collections::BTreeMap;
use std::ops::Range;

use kenning_wire::codec::{Decoded, Malformed, require};
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::control::NodeReport;
use crate::message::Message;
use crate::publisher::Mask;

const VERSION: u8 = 3;
/// Well below the broker's default limit of 1 MiB.
pub(crate) const PART_BYTES: usize = 256 << 10;
const MOST_MESSAGE_BYTES: usize = 256 << 20;

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// The worker with this index.
    Worker(u16),
    /// The gateways in these slots.
    Gateways(Mask),
}

/// A node's place in a mesh. A [`Bus`](crate::Bus) claims one for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// A worker's index in the plan, or a gateway's slot.
    pub index: u16,
    /// From 1, and higher than that of any node that had the place before.
    pub epoch: u64,
}

impl Identity {
    /// For a mesh with no bus, such as one in a test.
    pub fn new(index: u16, epoch: u64) -> Self {
        Self { index, epoch }
    }
}

/// A node's counts of its traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MeshCounters {
    /// Messages made, each counted once however many it is for.
    pub messages: u64,
    /// The bytes of those messages.
    pub bytes: u64,
    /// The bytes of the entity records among them.
    pub record_bytes: u64,
    /// Messages that could not be read, or that came from a node with other declarations.
    pub malformed: u64,
    /// Fresh snapshots that a gateway asked for, or that a worker was asked for.
    pub resyncs: u64,
    /// Entities that a worker handed over.
    pub handovers: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Sender {
    Worker(u16),
    Gateway(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Head {
    version: u8,
    declarations: [u8; 8],
    sender: Sender,
    epoch: u64,
    number: u64,
    part: u32,
    is_last: bool,
}

pub(crate) struct Post {
    head: Head,
    pub counters: MeshCounters,
    pub bulletin: NodeReport,
    body: Vec<u8>,
    bytes: Vec<u8>,
    parcels: Vec<(Address, Range<usize>)>,
    /// The head of each sender's last part, with the message so far.
    unfinished: BTreeMap<Sender, (Head, Vec<u8>)>,
}

pub(crate) struct Received {
    pub sender: Sender,
    pub epoch: u64,
    /// The hash of its sender's.
    pub declarations: u64,
    pub message: Message,
    /// A batch's records.
    pub rest: Vec<u8>,
}

impl Post {
    pub fn new(sender: Sender, epoch: u64, declarations: u64) -> Self {
        let declarations = declarations.to_le_bytes();
        let head = Head { version: VERSION, declarations, sender, epoch, number: 0, part: 0, is_last: true };
        let (counters, bulletin, body, bytes, parcels, unfinished) = Default::default();
        Self { head, counters, bulletin, body, bytes, parcels, unfinished }
    }

    /// Forgets the last parcels, and starts the next with an echo.
    pub fn begin(&mut self) {
        self.bytes.clear();
        self.parcels.clear();
        self.bulletin.proposal = None;
        let own = match self.head.sender {
            Sender::Worker(index) => Address::Worker(index),
            Sender::Gateway(slot) => Address::Gateways(Mask::of(slot)),
        };
        self.send(own, &Message::Echo, &[]);
    }

    pub fn send(&mut self, to: Address, message: &Message, rest: &[u8]) {
        self.body.clear();
        append(message, &mut self.body);
        self.body.extend_from_slice(rest);
        self.head.number += 1;
        self.counters.record_bytes += rest.len() as u64;
        for (part, piece) in (0..).zip(self.body.chunks(PART_BYTES)) {
            let (start, is_last) = (self.bytes.len(), (part as usize + 1) * PART_BYTES >= self.body.len());
            append(&Head { part, is_last, ..self.head }, &mut self.bytes);
            self.bytes.extend_from_slice(piece);
            self.bytes.extend(checksum(&self.bytes[start..]));
            self.parcels.push((to, start..self.bytes.len()));
            self.counters.messages += 1;
            self.counters.bytes += (self.bytes.len() - start) as u64;
        }
    }

    pub fn parcels(&self) -> Parcels<'_> {
        Parcels { bytes: &self.bytes, parcels: self.parcels.iter(), bulletin: &self.bulletin }
    }

    /// Gives a message once its last part has come. One that lacks a part is lost.
    pub fn receive(&mut self, bytes: &[u8]) -> Decoded<Option<Received>> {
        require(bytes.first() == Some(&VERSION), "it is of another version")?;
        let checked = bytes.split_last_chunk().filter(|&(bytes, &sum)| checksum(bytes) == sum);
        let (bytes, _) = checked.ok_or(Malformed("it is damaged"))?;
        let (head, piece): (Head, _) = postcard::take_from_bytes(bytes).map_err(|_| Malformed("it has no head"))?;
        require(head.epoch != 0 && !matches!(head.sender, Sender::Worker(256..)), "its sender is no node")?;
        let mut body = match self.unfinished.remove(&head.sender) {
            _ if head.part == 0 => Vec::new(),
            Some((last, body)) if (last.epoch, last.number, last.part) == (head.epoch, head.number, head.part - 1) => {
                body
            }
            _ => return Ok(None),
        };
        require(body.len() + piece.len() <= MOST_MESSAGE_BYTES, "it is over 256 MiB")?;
        body.extend_from_slice(piece);
        if !head.is_last {
            self.unfinished.insert(head.sender, (head, body));
            return Ok(None);
        }
        let (message, rest) = postcard::take_from_bytes(&body).map_err(|_| Malformed("its body cannot be read"))?;
        body.drain(..body.len() - rest.len());
        let declarations = u64::from_le_bytes(head.declarations);
        Ok(Some(Received { sender: head.sender, epoch: head.epoch, declarations, message, rest: body }))
    }

    pub fn count_malformed(&mut self, cause: Malformed) {
        self.counters.malformed += 1;
        if self.counters.malformed.is_power_of_two() {
            tracing::warn!(cause = cause.0, so_far = self.counters.malformed, "a mesh message was refused");
        }
    }
}

/// Damage that still parsed could raise an epoch, and nothing would ever make that good.
fn checksum(bytes: &[u8]) -> [u8; 8] {
    xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes()
}

fn append(value: &impl Serialize, out: &mut Vec<u8>) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("messages are plain data");
}

/// The messages that a node has to send. Those for one recipient must arrive in order, or not at all.
#[derive(Clone, Debug)]
#[must_use = "the messages are lost unless they are sent"]
pub struct Parcels<'a> {
    bytes: &'a [u8],
    parcels: std::slice::Iter<'a, (Address, Range<usize>)>,
    pub(crate) bulletin: &'a NodeReport,
}

impl<'a> Parcels<'a> {
    /// The next version of the plan, if a worker wants one. With no bus, take it unless that version has been given out,
    /// and have the nodes [follow](crate::Worker::follow) it.
    pub fn proposal(&self) -> Option<&'a Plan> {
        self.bulletin.proposal.as_ref()
    }
}

impl<'a> Iterator for Parcels<'a> {
    type Item = (Address, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        self.parcels.next().map(|(to, range)| (*to, &self.bytes[range.clone()]))
    }
}
