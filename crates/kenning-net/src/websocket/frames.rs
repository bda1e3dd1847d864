//! The frames of RFC 6455, with no extensions.

const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 8;
const PING: u8 = 9;
pub const PONG: u8 = 10;

/// In a header's first byte.
const FINAL: u8 = 0x80;
/// In its second, beside a length or one of the two marks of a longer one.
const MASKED: u8 = 0x80;
const LENGTH_OF_16_BITS: u8 = 126;
const LENGTH_OF_64_BITS: u8 = 127;
const LONGEST_HEADER: usize = 14;
const LONGEST_CONTROL: u64 = 125;

/// The code and reason of a close frame, for a fault that is beneath Kenning's own Close message.
pub type Complaint = (u16, &'static str);
const NOT_BINARY: Complaint = (1003, "Kenning takes binary messages only");
const UNREADABLE: Complaint = (1008, "a WebSocket message was malformed or over the size limit");

/// Why a stream of frames is over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Closed,
    Fault(Complaint),
}

/// Appends a whole message as one frame.
pub fn encode(opcode: u8, payload: &[u8], mask: Option<[u8; 4]>, out: &mut Vec<u8>) {
    let masked = if mask.is_some() { MASKED } else { 0 };
    out.push(FINAL | opcode);
    match u16::try_from(payload.len()) {
        Ok(length) if length < LENGTH_OF_16_BITS.into() => out.push(masked | length as u8),
        Ok(length) => out.extend([masked | LENGTH_OF_16_BITS].into_iter().chain(length.to_be_bytes())),
        Err(_) => out.extend([masked | LENGTH_OF_64_BITS].into_iter().chain((payload.len() as u64).to_be_bytes())),
    }
    out.extend(mask.iter().flatten());
    let start = out.len();
    out.extend_from_slice(payload);
    mask.into_iter().for_each(|mut mask| apply_mask(&mut mask, &mut out[start..]));
}

/// Leaves `mask` turned for the bytes that follow.
fn apply_mask(mask: &mut [u8; 4], bytes: &mut [u8]) {
    let (words, rest) = bytes.as_chunks_mut();
    words.iter_mut().for_each(|word| *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(*mask)).to_ne_bytes());
    rest.iter_mut().zip(*mask).for_each(|(byte, mask)| *byte ^= mask);
    mask.rotate_left(rest.len());
}

/// Reads frames that are cut anywhere.
#[derive(Default)]
pub struct Decoder {
    expects_masks: bool,
    max_message_bytes: u64,
    header: [u8; LONGEST_HEADER],
    /// How much of the next header has come.
    header_bytes: u8,
    /// Of the frame whose payload is coming.
    opcode: u8,
    mask: [u8; 4],
    left: u64,
    /// The size so far of a message that has more frames to come.
    unfinished: Option<u64>,
    /// Browsers send none, so most links never have this.
    pings: Option<Box<Pings>>,
}

#[derive(Default)]
struct Pings {
    coming: Vec<u8>,
    /// Only the latest needs an answer.
    unanswered: Option<Vec<u8>>,
}

impl Decoder {
    pub fn new(expects_masks: bool, max_message_bytes: u64) -> Self {
        Self { expects_masks, max_message_bytes, ..Self::default() }
    }

    pub fn has_been_pinged(&self) -> bool {
        self.pings.is_some()
    }

    pub fn take_ping(&mut self) -> Option<Vec<u8>> {
        self.pings.as_mut()?.unanswered.take()
    }

    /// Moves the payloads of binary messages to the front of `bytes`, and gives their length.
    pub fn decode(&mut self, bytes: &mut [u8]) -> (usize, Option<Stop>) {
        let (mut read, mut kept) = (0, 0);
        while read < bytes.len() {
            if self.left == 0 {
                self.header[usize::from(self.header_bytes)] = bytes[read];
                (self.header_bytes, read) = (self.header_bytes + 1, read + 1);
                if !self.has_header() {
                    continue;
                }
                if let Err(complaint) = self.start_frame() {
                    return (kept, Some(Stop::Fault(complaint)));
                }
            }
            let piece = read..read + self.left.min((bytes.len() - read) as u64) as usize;
            (read, self.left) = (piece.end, self.left - piece.len() as u64);
            if self.expects_masks {
                apply_mask(&mut self.mask, &mut bytes[piece.clone()]);
            }
            match self.opcode {
                BINARY | CONTINUATION => {
                    bytes.copy_within(piece.clone(), kept);
                    kept += piece.len();
                }
                PING => {
                    let pings = self.pings.get_or_insert_default();
                    pings.coming.extend_from_slice(&bytes[piece]);
                    if self.left == 0 {
                        pings.unanswered = Some(std::mem::take(&mut pings.coming));
                    }
                }
                CLOSE if self.left == 0 => return (kept, Some(Stop::Closed)),
                _ => {}
            }
        }
        (kept, None)
    }

    fn length_bytes(&self) -> usize {
        match self.header[1] & !MASKED {
            LENGTH_OF_16_BITS => 2,
            LENGTH_OF_64_BITS => 8,
            _ => 0,
        }
    }

    fn has_header(&self) -> bool {
        usize::from(self.header_bytes) == 2 + self.length_bytes() + if self.header[1] & MASKED == 0 { 0 } else { 4 }
    }

    fn start_frame(&mut self) -> Result<(), Complaint> {
        let [first, second, rest @ ..] = self.header;
        let (length, mask) = rest.split_at(self.length_bytes());
        self.left = match length {
            [] => (second & !MASKED).into(),
            _ => length.iter().fold(0, |length, &byte| length << 8 | u64::from(byte)),
        };
        self.mask.copy_from_slice(&mask[..4]);
        // The reserved bits stay in the opcode, so that a frame which has one matches nothing.
        (self.opcode, self.header_bytes) = (first & !FINAL, 0);
        let is_final = first & FINAL != 0;
        let before = match (self.opcode, self.unfinished) {
            _ if (second & MASKED != 0) != self.expects_masks => return Err(UNREADABLE),
            (CLOSE | PING | PONG, _) if is_final && self.left <= LONGEST_CONTROL => return Ok(()),
            (TEXT, None) => return Err(NOT_BINARY),
            (BINARY, None) => 0,
            (CONTINUATION, Some(before)) => before,
            _ => return Err(UNREADABLE),
        };
        let size = before.checked_add(self.left).filter(|&size| size <= self.max_message_bytes).ok_or(UNREADABLE)?;
        self.unfinished = (!is_final).then_some(size);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
    use tungstenite::protocol::frame::{Frame, FrameHeader};

    use super::*;

    const MASK: [u8; 4] = [0x37, 0xFA, 0x21, 0x3D];

    /// As another implementation writes it.
    fn frame(opcode: OpCode, is_final: bool, mask: Option<[u8; 4]>, payload: &[u8]) -> Vec<u8> {
        let (header, mut out) = (FrameHeader { is_final, opcode, mask, ..FrameHeader::default() }, Vec::new());
        Frame::from_payload(header, payload.to_vec().into()).format(&mut out).unwrap();
        out
    }

    fn payload(length: usize) -> Vec<u8> {
        (0..length).map(|index| (index % 251) as u8).collect()
    }

    #[test]
    fn frames_are_written_as_tungstenite_writes_them() {
        for (length, mask) in [0, 1, 125, 126, 65_535, 65_536].into_iter().flat_map(|it| [(it, None), (it, Some(MASK))])
        {
            let mut out = Vec::new();
            encode(BINARY, &payload(length), mask, &mut out);
            assert!(out == frame(OpCode::Data(Data::Binary), true, mask, &payload(length)), "{length}, {mask:?}");
        }
    }

    #[test]
    fn fragments_and_control_frames_can_be_cut_anywhere() {
        for mask in [None, Some(MASK)] {
            let frames = [
                frame(OpCode::Data(Data::Binary), false, mask, &payload(5)),
                frame(OpCode::Control(Control::Ping), true, mask, b"first"),
                frame(OpCode::Data(Data::Continue), false, mask, &[]),
                frame(OpCode::Control(Control::Pong), true, mask, b"unasked"),
                frame(OpCode::Data(Data::Continue), true, mask, &payload(300)),
                frame(OpCode::Control(Control::Ping), true, mask, b"second"),
                frame(OpCode::Data(Data::Binary), true, mask, &payload(70_000)),
                frame(OpCode::Control(Control::Close), true, mask, &1000u16.to_be_bytes()),
            ];
            for cut in (1..20).chain([usize::MAX]) {
                let (mut decoder, mut stream, mut stop) = (Decoder::new(mask.is_some(), 70_000), Vec::new(), None);
                for chunk in frames.concat().chunks_mut(cut) {
                    assert_eq!(stop, None);
                    let length;
                    (length, stop) = decoder.decode(chunk);
                    stream.extend_from_slice(&chunk[..length]);
                }
                assert!(stream == [5, 300, 70_000].map(payload).concat(), "cut every {cut}");
                assert_eq!((stop, decoder.take_ping()), (Some(Stop::Closed), Some(b"second".to_vec())));
            }
        }
    }

    #[test]
    fn a_frame_against_the_rules_is_a_fault() {
        let data = |data, is_final, length| frame(OpCode::Data(data), is_final, Some(MASK), &payload(length));
        let ping = |is_final, length| frame(OpCode::Control(Control::Ping), is_final, Some(MASK), &payload(length));
        let cases = [
            (data(Data::Text, true, 1), NOT_BINARY),
            (frame(OpCode::Data(Data::Binary), true, None, b"unmasked"), UNREADABLE),
            (data(Data::Continue, true, 1), UNREADABLE),
            (data(Data::Reserved(3), true, 1), UNREADABLE),
            ([data(Data::Binary, false, 1), data(Data::Binary, true, 1)].concat(), UNREADABLE),
            ([data(Data::Binary, false, 600), data(Data::Continue, true, 401)].concat(), UNREADABLE),
            ([data(Data::Binary, false, 1), vec![0x80], vec![0xFF; 13]].concat(), UNREADABLE),
            (vec![0xC2, MASKED, 0, 0, 0, 0], UNREADABLE),
            (ping(false, 1), UNREADABLE),
            (ping(true, 126), UNREADABLE),
        ];
        for (index, (mut bytes, complaint)) in cases.into_iter().enumerate() {
            assert_eq!(Decoder::new(true, 1000).decode(&mut bytes).1, Some(Stop::Fault(complaint)), "case {index}");
        }
    }
}
