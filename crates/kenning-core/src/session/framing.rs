//! Turning a frame's records and blocks into messages. The header is written last, in front, so that they never move.

use std::ops::Range;

use kenning_wire::codec::Put;
use kenning_wire::frame::{FrameFormat, FrameHeader};
use kenning_wire::message::ServerMessage;
use kenning_wire::stream::MAX_SERVER_BODY;

/// The room that a frame leaves in front, for its header and its length.
pub(super) const HEADROOM: usize = FrameHeader::LONGEST + 3;

/// Finishes the frame whose headroom begins at `start`, for a link that had `format`. Gives where its messages are.
#[inline]
pub(super) fn seal(header: &FrameHeader, format: FrameFormat, start: usize, out: &mut Vec<u8>) -> Range<usize> {
    let end = out.len();
    let body = prepend(start + HEADROOM, out, |out| header.put(format, out));
    if end - body <= MAX_SERVER_BODY {
        return prepend(body, out, |out| out.size(end - body))..end;
    }
    let whole = out.split_off(body);
    let mut pieces = whole.chunks(MAX_SERVER_BODY - 1).peekable();
    while let Some(piece) = pieces.next() {
        ServerMessage::Part { last: pieces.peek().is_none(), piece }.put(out);
    }
    body..out.len()
}

/// Moves the few bytes that `put` appends to just before `first`, and gives where they begin.
#[inline]
fn prepend(mut first: usize, out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) -> usize {
    let end = out.len();
    put(out);
    while out.len() > end {
        first -= 1;
        out[first] = out.pop().unwrap_or_default();
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_written_into_its_room() {
        let (mut out, format) = ([vec![9], vec![0; HEADROOM], vec![7; 200]].concat(), FrameFormat::FIRST);
        let header = FrameHeader { reset: Some(2), complete: false, step: 300, format, records: Some(5) };
        let messages = seal(&header, format, 1, &mut out);
        assert_eq!(out[messages], [&[0xcd, 1, 0x95, 2, 0xac, 2, 5][..], &[7; 200]].concat());
    }
}
