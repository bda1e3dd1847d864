//! A server's bytes, written from `docs/reference/protocol.md` with none of `kenning-wire`, so that the two check each other.

pub type Bytes = Vec<u8>;

pub trait Piece {
    fn append_to(&self, out: &mut Bytes);
}

impl Piece for u8 {
    fn append_to(&self, out: &mut Bytes) {
        out.push(*self);
    }
}

impl<T: Piece> Piece for [T] {
    fn append_to(&self, out: &mut Bytes) {
        self.iter().for_each(|piece| piece.append_to(out));
    }
}

impl<T: Piece, const N: usize> Piece for [T; N] {
    fn append_to(&self, out: &mut Bytes) {
        self[..].append_to(out);
    }
}

impl<T: Piece> Piece for Vec<T> {
    fn append_to(&self, out: &mut Bytes) {
        self[..].append_to(out);
    }
}

impl<T: Piece + ?Sized> Piece for &T {
    fn append_to(&self, out: &mut Bytes) {
        (*self).append_to(out);
    }
}

/// Bytes and sequences of bytes, end to end.
macro_rules! b {
    () => { Vec::<u8>::new() };
    ($($piece:expr),+ $(,)?) => {{
        let mut out = Vec::new();
        $($crate::assemble::Piece::append_to(&$piece, &mut out);)+
        out
    }};
}

mod bits;
mod datagrams;

pub use self::bits::*;
pub use self::datagrams::*;

pub fn var(value: u64) -> Bytes {
    if value < 0x80 { b![value as u8] } else { b![value as u8 | 0x80, var(value >> 7)] }
}

pub fn zig(value: i64) -> Bytes {
    var(if value < 0 { !value as u64 * 2 + 1 } else { value as u64 * 2 })
}

pub fn sized(bytes: impl AsRef<[u8]>) -> Bytes {
    b![var(bytes.as_ref().len() as u64), bytes.as_ref()]
}

pub fn f64s<const N: usize>(values: [f64; N]) -> Bytes {
    b![values.map(f64::to_le_bytes)]
}

pub fn f32s<const N: usize>(values: [f32; N]) -> Bytes {
    b![values.map(f32::to_le_bytes)]
}

pub fn u16s<const N: usize>(values: [u16; N]) -> Bytes {
    b![values.map(u16::to_le_bytes)]
}

/// A block, a catalog section or a type.
pub fn tagged(tag: u64, content: Bytes) -> Bytes {
    b![var(tag), sized(content)]
}

pub fn plain(code: u64) -> Bytes {
    tagged(code, b![])
}

pub fn list(cap: u64, of: Bytes) -> Bytes {
    tagged(23, b![var(cap), of])
}

pub fn structure(members: &[(&str, Bytes)]) -> Bytes {
    tagged(28, counted(&members.iter().map(|(name, of)| b![sized(name), of]).collect::<Vec<_>>()))
}

pub fn optional(of: Bytes) -> Bytes {
    tagged(29, of)
}

pub fn array(length: u64, of: Bytes) -> Bytes {
    tagged(30, b![var(length), of])
}

pub fn map(cap: u64, key: Bytes, of: Bytes) -> Bytes {
    tagged(31, b![var(cap), key, of])
}

pub fn field(name: &str, audience: u8, field_type: Bytes) -> Bytes {
    b![sized(name), audience, field_type]
}

pub fn counted(items: &[Bytes]) -> Bytes {
    b![var(items.len() as u64), items]
}

pub fn archetype(name: &str, position: u8, flags: u8, fields: &[Bytes]) -> Bytes {
    tagged(3, b![sized(name), position, flags, counted(fields)])
}

pub fn command_kind(name: &str, rate: f64, fields: &[Bytes]) -> Bytes {
    tagged(5, b![sized(name), f64s([rate]), counted(fields)])
}

pub fn event_kind(name: &str, flags: u8, fields: &[Bytes]) -> Bytes {
    tagged(7, b![sized(name), flags, counted(fields)])
}

pub fn group_set(name: &str, selector: u8, flags: u8, members: &[Bytes]) -> Bytes {
    tagged(9, b![sized(name), selector, flags, counted(members)])
}

#[derive(Clone)]
pub struct Welcome {
    pub version: u64,
    pub capabilities: u64,
    pub flags: u8,
    pub tick: u64,
    pub hash: [u8; 8],
    pub catalog: Bytes,
    pub token: Bytes,
    pub grace_ms: u64,
    pub max_body: u64,
    pub max_frame: u64,
    pub next: [u64; 2],
}

impl Welcome {
    pub fn body(&self) -> Bytes {
        let head = b![1, var(self.version), var(self.capabilities), self.flags, var(self.tick), self.hash];
        let limits = [self.grace_ms, self.max_body, self.max_frame].map(var);
        b![head, sized(&self.catalog), sized(&self.token), limits, self.next.map(var)]
    }
}

pub const COMPLETE: u8 = 2;

/// What is absent is left out, with its flag.
#[derive(Clone, Default)]
pub struct Frame {
    pub flags: u8,
    pub epoch: Option<u8>,
    /// The span and the id width.
    pub format: Option<(u64, u8)>,
    pub step: Option<u64>,
    pub records: Bytes,
    pub blocks: Option<Bytes>,
}

impl Frame {
    pub fn body(self) -> Bytes {
        let parts = [
            (1, self.epoch.map(|epoch| b![epoch])),
            (8, self.format.map(|(span, width)| b![var(span), width])),
            (4, self.step.map(var)),
            (16, self.blocks.as_ref().map(|_| var(self.records.len() as u64))),
        ];
        let flags: u8 = parts.iter().filter(|(_, part)| part.is_some()).map(|(flag, _)| flag).sum();
        let parts = parts.map(|(_, part)| part.unwrap_or_default());
        b![128 + self.flags + flags, parts, self.records, self.blocks.unwrap_or_default()]
    }

    /// For a link whose span is 1.
    fn of_blocks(flags: u8, step: u64, blocks: Bytes) -> Self {
        let blocks = (!blocks.is_empty()).then_some(blocks);
        Self { flags, step: (step != 1).then_some(step), blocks, ..Self::default() }
    }
}

pub fn frame(flags: u8, step: u64, blocks: Bytes) -> Bytes {
    Frame::of_blocks(flags, step, blocks).body()
}

pub fn reset(flags: u8, epoch: u8, step: u64, blocks: Bytes) -> Bytes {
    Frame { epoch: Some(epoch), ..Frame::of_blocks(flags, step, blocks) }.body()
}

pub fn ping(tick: u64) -> Bytes {
    b![2, var(tick), 0]
}

pub fn hitch(tick: u64) -> Bytes {
    b![2, var(tick), 1]
}

/// A Ping with a measure. Times are in tenths of a millisecond.
pub fn measure(tick: u64, round_trip: u64, jitter: u64, loss: u8) -> Bytes {
    b![2, var(tick), 2, var(round_trip), var(jitter), loss]
}

pub fn heartbeat(ticks: u64) -> Bytes {
    b![6, var(ticks)]
}

pub fn close(reason: u64, code: u64, explanation: &str) -> Bytes {
    b![3, var(reason), var(code), sized(explanation)]
}

pub fn updates(records: Bytes) -> Bytes {
    spanning(1, records)
}

pub fn spanning(span: u64, records: Bytes) -> Bytes {
    tagged(2, b![var(span), records])
}

pub fn leaves<const N: usize>(ids: [u64; N]) -> Bytes {
    tagged(3, b![ids.map(var)])
}

pub fn enters(records: Bytes) -> Bytes {
    tagged(4, records)
}

pub fn view(profile_plus_one: u8, observer: u8, radii: [f64; 2], detail: u8) -> Bytes {
    tagged(5, b![profile_plus_one, observer, f64s(radii), detail, 1])
}

pub fn owner(last_applied: u64, records: &[Bytes]) -> Bytes {
    tagged(6, b![var(last_applied), counted(records)])
}

pub fn owner_step(more_applied: u64, words: &[i32]) -> Bytes {
    tagged(13, b![var(more_applied), words.iter().map(|&word| zig(word.into())).collect::<Vec<_>>()])
}

pub fn event(index: u8, values: Bytes) -> Bytes {
    tagged(7, b![index, values])
}

pub fn refusal(subject: u8, sequence: u64, reason: u64) -> Bytes {
    tagged(9, b![subject, var(sequence), var(reason)])
}

pub fn answer(sequence: u64, code: u64) -> Bytes {
    tagged(10, b![var(sequence), var(code)])
}

/// Each row is a change, a set and a value.
pub fn groups<const N: usize>(rows: [(u8, u8, i64); N]) -> Bytes {
    tagged(11, b![rows.map(|(change, set, value)| b![change, set, var(value as u64)])])
}

pub fn aggregate(flags: u8, side: f64, axes: u8, rows: Bytes) -> Bytes {
    tagged(12, b![flags, f64s([side]), axes, rows])
}

// What a client should send.

pub fn hello(kind: &str, token: &[u8], hash: &[u8], resume_token: &[u8], applied_tick: u64) -> Bytes {
    b![1, b"KENN", 2, 0, sized(kind), sized(token), sized(hash), sized(resume_token), var(applied_tick)]
}

/// Of a frame that has just come, while nothing moves.
pub fn ack(epoch: u8, tick: u64) -> Bytes {
    ack_with(epoch, tick, 0, 0, 0)
}

pub fn ack_with(epoch: u8, tick: u64, flags: u8, ticks_later: u64, waited_ms: u64) -> Bytes {
    b![2, epoch, var(tick), flags, var(ticks_later), var(10 * waited_ms)]
}

pub fn request(sequence: u64, subscribe: u8, set: u8, key: i64) -> Bytes {
    b![4, var(sequence), subscribe, set, var(key as u64)]
}
