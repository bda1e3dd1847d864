//! Items that must arrive once and in order, over a broker that may lose any message.

use std::collections::VecDeque;

use kenning_wire::codec::{Decoded, Malformed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What waits for its acknowledgement. Past it, the link is started afresh.
const MOST_BYTES: usize = 64 << 20;
/// Past this, what can wait does.
const BUSY_BYTES: usize = 8 << 20;
const BYTES_A_PACKET: usize = 512 << 10;
/// A request to resend is repeated until it is met, so it is heeded only once in this many packets.
const PACKETS_A_REWIND: u32 = 4;

/// One direction's items, and the other's acknowledgement. Even an empty one shows a gap before it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Packet {
    first: u64,
    items: Vec<Vec<u8>>,
    received: u64,
    has_gap: bool,
}

#[derive(Default)]
pub(crate) struct Channel {
    unacknowledged: VecDeque<Vec<u8>>,
    bytes: usize,
    acknowledged: u64,
    /// How many of the unacknowledged have been sent.
    sent: usize,
    rewind_wait: u32,
    received: u64,
    has_gap: bool,
    owes_reply: bool,
}

impl Channel {
    pub fn push(&mut self, item: &impl Serialize) {
        let item = postcard::to_stdvec(item).expect("items are plain data");
        self.bytes += item.len();
        self.unacknowledged.push_back(item);
    }

    pub fn has_overflowed(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// Whether what can be left out must be, so that it does not overflow.
    pub fn is_congested(&self) -> bool {
        self.bytes > MOST_BYTES / 2
    }

    pub fn is_busy(&self) -> bool {
        self.bytes > BUSY_BYTES
    }

    /// How many items have been pushed.
    pub fn pushed(&self) -> u64 {
        self.acknowledged + self.unacknowledged.len() as u64
    }

    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    /// Whether the last packet came after one that was lost, and has yet to be made good.
    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    pub fn is_idle(&self) -> bool {
        self.unacknowledged.is_empty() && !self.owes_reply && !self.has_gap
    }

    pub fn packet(&mut self) -> Packet {
        let (first, mut room) = (self.acknowledged + self.sent as u64, BYTES_A_PACKET);
        let fits = |item: &&Vec<u8>| {
            let had_room = room > 0;
            room = room.saturating_sub(item.len());
            had_room
        };
        let items: Vec<_> = self.unacknowledged.range(self.sent..).take_while(fits).cloned().collect();
        self.sent += items.len();
        (self.rewind_wait, self.owes_reply) = (self.rewind_wait.saturating_sub(1), false);
        Packet { first, items, received: self.received, has_gap: self.has_gap }
    }

    /// Gives the items that are new. Of a packet with one that cannot be read, none is taken, so all come again.
    pub fn accept<T: DeserializeOwned>(&mut self, packet: &Packet) -> Decoded<Vec<T>> {
        let done = packet.received.saturating_sub(self.acknowledged).min(self.unacknowledged.len() as u64) as usize;
        self.bytes -= self.unacknowledged.drain(..done).map(|item| item.len()).sum::<usize>();
        (self.acknowledged, self.sent) = (self.acknowledged + done as u64, self.sent.saturating_sub(done));
        if packet.has_gap && self.rewind_wait == 0 {
            (self.sent, self.rewind_wait) = (0, PACKETS_A_REWIND);
        }

        self.has_gap = packet.first > self.received;
        self.owes_reply |= !packet.items.is_empty() || packet.first < self.received;
        let Some(known) = self.received.checked_sub(packet.first) else { return Ok(Vec::new()) };
        let read = |item: &Vec<u8>| postcard::from_bytes(item).map_err(|_| Malformed("an item cannot be read"));
        let items: Vec<T> = packet.items.iter().skip(known as usize).map(read).collect::<Decoded<_>>()?;
        self.received += items.len() as u64;
        Ok(items)
    }
}
