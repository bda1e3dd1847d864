//! Turning a frame's blocks into messages. The header is written last, backwards, so that the blocks never move.

use std::ops::Range;

use kenning_wire::block;
use kenning_wire::message::ServerMessage;
use kenning_wire::stream::MAX_SERVER_BODY;

/// The room that a frame leaves in front of its blocks.
pub(super) const HEADROOM: usize = 16;

pub(super) struct Header {
    pub kind: u8,
    pub epoch: u8,
    pub step: u64,
    /// How many bytes of update records come first, with no block around them yet.
    pub records: usize,
}

struct Front<'a> {
    out: &'a mut [u8],
    start: usize,
}

impl Front<'_> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.start -= 1;
        self.out[self.start] = byte;
    }

    #[inline]
    fn var32(&mut self, value: u32) {
        let more = (value | 1).ilog2() / 7;
        self.byte((value >> (7 * more)) as u8);
        (0..more).rev().for_each(|group| self.byte((value >> (7 * group)) as u8 | 0x80));
    }
}

/// Finishes the frame whose headroom begins at `start`, and gives where its messages are.
#[inline]
pub(super) fn seal(header: Header, start: usize, out: &mut Vec<u8>) -> Range<usize> {
    let end = out.len();
    let mut front = Front { out, start: start + HEADROOM };
    if header.records > 0 {
        front.var32(header.records as u32);
        front.byte(block::UPDATES);
    }
    front.var32(header.step as u32);
    front.byte(header.epoch);
    front.byte(header.kind);
    let body = front.start..end;
    if body.len() <= MAX_SERVER_BODY {
        front.var32(body.len() as u32);
        return front.start..end;
    }
    let whole = out.split_off(body.start);
    let mut pieces = whole.chunks(MAX_SERVER_BODY - 1).peekable();
    while let Some(piece) = pieces.next() {
        ServerMessage::Part { last: pieces.peek().is_none(), piece }.put(out);
    }
    body.start..out.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_written_backwards_into_its_room() {
        let mut out = [vec![9], vec![0; HEADROOM], vec![7; 200]].concat();
        let messages = seal(Header { kind: 1, epoch: 2, step: 300, records: 200 }, 1, &mut out);
        assert_eq!(out[messages], [&[0xcf, 1, 1, 2, 0xac, 2, block::UPDATES, 0xc8, 1][..], &[7; 200]].concat());
    }
}
