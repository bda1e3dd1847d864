//! The primitives that everything else is written in.

/// Bytes that break the protocol, with what was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed input: {0}")]
pub struct Malformed(pub &'static str);

/// The result of decoding.
pub type Decoded<T> = Result<T, Malformed>;

/// Fails with `cause` unless `condition` holds.
#[inline]
pub fn require(condition: bool, cause: &'static str) -> Decoded<()> {
    if condition { Ok(()) } else { Err(Malformed(cause)) }
}

const TRUNCATED: Malformed = Malformed("it ends too soon");

/// A cursor over untrusted bytes.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(&'a [u8]);

#[allow(missing_docs, reason = "each method reads the protocol's primitive of the same name")]
impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// What it has read since it had `rest` left.
    #[inline]
    pub fn read_since(&self, rest: &'a [u8]) -> &'a [u8] {
        &rest[..rest.len() - self.0.len()]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..length).ok_or(TRUNCATED)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Decoded<u8> {
        self.0.split_off_first().copied().ok_or(TRUNCATED)
    }

    /// An unsigned integer of `width` bytes, at most 8.
    #[inline]
    pub fn uint(&mut self, width: usize) -> Decoded<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// An unsigned integer below `2^bits`, in as few whole bytes as hold that many bits.
    #[inline]
    pub fn bits(&mut self, bits: u8) -> Decoded<u32> {
        let value = self.uint(bits.div_ceil(8).into())?;
        require(value >> bits == 0, "a number is wider than its declared bits")?;
        Ok(value as u32)
    }

    pub fn f16(&mut self) -> Decoded<f64> {
        finite(half::f16::from_le_bytes(self.array()?).into())
    }

    pub fn f32(&mut self) -> Decoded<f64> {
        finite(f32::from_le_bytes(self.array()?).into())
    }

    pub fn f64(&mut self) -> Decoded<f64> {
        finite(f64::from_le_bytes(self.array()?))
    }

    /// A count of axes: 2 or 3.
    pub fn axes(&mut self) -> Decoded<u8> {
        let axes = self.u8()?;
        require(matches!(axes, 2 | 3), "a count of axes is neither 2 nor 3")?;
        Ok(axes)
    }

    /// An `f64` for each of `axes`; the rest are 0.
    pub fn point(&mut self, axes: u8) -> Decoded<[f64; 3]> {
        let mut point = [0.0; 3];
        for coordinate in &mut point[..axes.into()] {
            *coordinate = self.f64()?;
        }
        Ok(point)
    }

    #[inline]
    pub fn var64(&mut self) -> Decoded<u64> {
        let (value, rest) = match *self.0 {
            [only @ ..0x80, ref rest @ ..] => (only.into(), rest),
            [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
            _ => return self.long_var64(),
        };
        self.0 = rest;
        Ok(value)
    }

    fn long_var64(&mut self) -> Decoded<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && (shift < 63 || byte <= 1) {
                return Ok(value);
            }
        }
        Err(Malformed("a variable-length integer is over 64 bits"))
    }

    #[inline]
    pub fn var53(&mut self) -> Decoded<u64> {
        let value = self.var64()?;
        require(value >> 53 == 0, "a variable-length integer is over 53 bits")?;
        Ok(value)
    }

    #[inline]
    pub fn var32(&mut self) -> Decoded<u32> {
        u32::try_from(self.var64()?).map_err(|_| Malformed("a variable-length integer is over 32 bits"))
    }

    #[inline]
    pub fn zig64(&mut self) -> Decoded<i64> {
        self.var64().map(unzigzag)
    }

    #[inline]
    pub fn zig32(&mut self) -> Decoded<i32> {
        Ok(unzigzag(self.var32()?.into()) as i32)
    }

    /// A `var32` that is below `count`.
    #[inline]
    pub fn index(&mut self, count: usize, cause: &'static str) -> Decoded<usize> {
        let index = self.var32()? as usize;
        require(index < count, cause)?;
        Ok(index)
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.var32()?;
        self.take(length as usize)
    }

    pub fn string(&mut self) -> Decoded<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Malformed("a string is not UTF-8"))
    }
}

fn finite(value: f64) -> Decoded<f64> {
    require(value.is_finite(), "a number is NaN or infinite")?;
    Ok(value)
}

#[inline]
fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Somewhere to write the protocol's primitives.
pub trait Put {
    /// Appends `bytes` as they are.
    fn raw(&mut self, bytes: &[u8]);

    /// Appends the low `width` bytes of `value`.
    #[inline]
    fn uint(&mut self, value: u64, width: usize) {
        self.raw(&value.to_le_bytes()[..width]);
    }

    /// Appends a `u8`.
    #[inline]
    fn u8(&mut self, value: u8) {
        self.uint(value.into(), 1);
    }

    /// Appends an `f64`.
    #[inline]
    fn f64(&mut self, value: f64) {
        self.uint(value.to_bits(), 8);
    }

    /// Appends an `f64` for each of `axes`.
    fn point(&mut self, point: [f64; 3], axes: u8) {
        point[..axes.into()].iter().for_each(|&coordinate| self.f64(coordinate));
    }

    /// Appends a `var64`, `var53` or `var32`.
    #[inline]
    fn var(&mut self, value: impl Into<u64>) {
        let mut value = value.into();
        while value >> 28 != 0 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        let (bytes, width) = short_varint(value as u32);
        self.uint(bytes.into(), width);
    }

    /// Appends a length, a count or an index as a `var32`.
    #[inline]
    fn size(&mut self, value: usize) {
        self.var(value as u64);
    }

    /// Appends a `zig64` or `zig32`.
    #[inline]
    fn zig(&mut self, value: i64) {
        self.var((value << 1 ^ value >> 63) as u64);
    }

    /// Appends `bytes` or a `string`, with its length.
    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.size(bytes.as_ref().len());
        self.raw(bytes.as_ref());
    }
}

/// The encoding of a value below 2²⁸ and its width. It has no branches, since the widths of ids do not predict.
#[inline]
fn short_varint(value: u32) -> (u32, usize) {
    let width = 1 + usize::from(value >> 7 != 0) + usize::from(value >> 14 != 0) + usize::from(value >> 21 != 0);
    let spread = value & 0x7f | (value & 0x3f80) << 1 | (value & 0x1f_c000) << 2 | (value & 0xfe0_0000) << 3;
    (spread | 0x80_8080 >> (8 * (4 - width)), width)
}

impl Put for Vec<u8> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    // A whole word and a cut is one store, where a slice of unknown length is a call.
    #[inline]
    fn uint(&mut self, value: u64, width: usize) {
        let end = self.len() + width;
        self.extend_from_slice(&value.to_le_bytes());
        self.truncate(end);
    }
}

/// Appends what `write` appends, with its length in front.
#[inline]
pub fn with_length(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let content = open_length(out);
    write(out);
    close_length(out, content);
}

/// Appends room for a length, and gives where what it measures begins.
#[inline]
pub fn open_length(out: &mut Vec<u8>) -> usize {
    out.push(0);
    out.len()
}

/// Writes the length of all from `content` on.
#[inline]
pub fn close_length(out: &mut Vec<u8>, content: usize) {
    let (end, length) = (out.len(), out.len() - content);
    out[content - 1] = length as u8;
    if length >= 0x80 {
        out.size(length >> 7);
        let (width, mut rest) = (out.len() - end, [0; 9]);
        rest[..width].copy_from_slice(&out[end..]);
        out.copy_within(content..end, content + width);
        out[content - 1] |= 0x80;
        out[content..][..width].copy_from_slice(&rest[..width]);
    }
}
