//! Datagrams, and the blocks and messages that go with them.

use super::{Bytes, sized, tagged, var};

/// The message on the stream.
pub fn base(tick: u64) -> Bytes {
    b![7, var(tick)]
}

pub fn probe(tick: u64) -> Bytes {
    b![0, var(tick)]
}

/// What a tick's datagrams share.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: u64,
    pub tick: u64,
    pub first: u64,
    pub frame: u64,
}

impl Place {
    pub fn beat(self) -> Bytes {
        b![[self.base, self.tick - self.base, self.first, self.tick - self.frame].map(var)]
    }

    /// With ids of 7 bits.
    pub fn piece(self, piece: u8, blocks: Bytes) -> Bytes {
        b![self.beat(), piece, 7, blocks]
    }

    pub fn only(self, blocks: Bytes) -> Bytes {
        self.piece(0, blocks)
    }
}

pub fn motions(span: u64, horizon: u64, records: Bytes) -> Bytes {
    tagged(14, b![var(span), var(horizon), records])
}

pub fn owner_state(needs: u64, last_applied: u64, records: Bytes) -> Bytes {
    tagged(15, b![var(needs), var(last_applied), records])
}

/// A client's datagram. The counts are next, lost and missing.
pub fn receipt(applied: u64, flags: u8, heard: u64, waited_ms: u64, counts: [u64; 3]) -> Bytes {
    sized(b![7, var(applied), flags, var(heard), var(10 * waited_ms), counts.map(var)])
}
