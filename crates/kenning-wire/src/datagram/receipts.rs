//! Which of a link's datagrams have come, and which are lost.

use std::time::Duration;

use super::{Header, Place, Receipt};
use crate::codec::{Decoded, require};

/// A client's count, for one link.
#[derive(Default)]
pub struct Receipts {
    /// 0 while everything comes on the stream.
    pub base: u64,
    /// Whether there is anything new to answer.
    pub is_owed: bool,
    /// The greatest tick of any datagram, and when it came.
    heard: (u64, Duration),
    /// The greatest tick of one that was taken, the number of its first piece, and a bit for each piece that has come.
    newest: u64,
    first: u64,
    pieces: u64,
    /// If some were lost just before that tick, the one before it or the base.
    pub before_gap: Option<u64>,
    lost: u64,
    missing: u64,
}

impl Receipts {
    /// Notes a datagram, and gives its place unless it is to be passed over.
    pub fn take(&mut self, header: &Header, arrived: Duration) -> Decoded<Option<Place>> {
        self.is_owed = true;
        if header.tick() > self.heard.0 {
            self.heard = (header.tick(), arrived);
        }
        let (Header::Beat(place) | Header::Piece { place, .. }) = *header else { return Ok(None) };
        if place.base != self.base || place.tick == place.base || place.tick < self.newest {
            return Ok(None);
        }
        if place.tick > self.newest {
            require(place.first >= self.next(), "a datagram's number has been used")?;
            let had = self.pieces & !u64::MAX.unbounded_shl((place.first - self.first).min(64) as u32);
            let missing = place.first - self.first - u64::from(had.count_ones());
            self.before_gap = (missing > 0).then_some(self.newest.max(self.base));
            self.lost = if missing > 0 { place.first } else { self.lost };
            (self.newest, self.first, self.pieces, self.missing) = (place.tick, place.first, 0, self.missing + missing);
        }
        require(place.first == self.first, "the datagrams of a tick disagree on their numbers")?;
        let bit = if let Header::Piece { piece, .. } = *header { 1 << piece } else { 0 };
        let is_new = self.pieces & bit == 0;
        self.pieces |= bit;
        Ok(is_new.then_some(place))
    }

    fn next(&self) -> u64 {
        self.first + u64::from(self.pieces.trailing_ones())
    }

    /// The one that is owed, if one is.
    pub fn issue(&mut self, applied_tick: u64, holds_motion: bool, now: Duration) -> Option<Receipt> {
        let Self { heard: (heard_tick, arrived), lost, missing, .. } = *self;
        let (delay, next) = (now.saturating_sub(arrived), self.next());
        std::mem::take(&mut self.is_owed).then_some(Receipt {
            applied_tick,
            holds_motion,
            heard_tick,
            delay,
            next,
            lost,
            missing,
        })
    }
}
