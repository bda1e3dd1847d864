//! Numbers that are packed bit by bit, lowest first, and padded to a whole byte.

use crate::codec::{Decoded, Put, Reader, require};

/// Appends bits to a buffer, which lacks the last of them until [`finish`](Self::finish).
pub struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    word: u64,
    /// Below 64 between calls.
    len: u32,
}

#[allow(missing_docs, reason = "each method writes the protocol's primitive of the same name")]
impl<'a> BitWriter<'a> {
    #[inline]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, word: 0, len: 0 }
    }

    /// The low `width` bits of `value`, at most 32.
    #[inline(always)]
    pub fn bits(&mut self, value: u32, width: u32) {
        self.wide_bits(u64::from(value) & !(u64::MAX << width), width);
    }

    #[inline(always)]
    pub fn flag(&mut self, is_set: bool) {
        self.bits(is_set.into(), 1);
    }

    /// `value` is below `2^width`, and `width` below 64. Most records fit one word, so the branch predicts.
    #[inline(always)]
    pub fn wide_bits(&mut self, value: u64, width: u32) {
        self.word |= value << self.len;
        self.len += width;
        if self.len >= u64::BITS {
            self.len -= u64::BITS;
            put_word(std::mem::replace(&mut self.word, value >> (width - self.len)), self.out);
        }
    }

    /// `value` is below `u32::MAX`.
    #[inline(always)]
    pub fn gamma(&mut self, value: u32) {
        let (code, len) = gamma_code(value);
        self.wide_bits(code, len);
    }

    #[inline(always)]
    pub fn finish(self) {
        self.out.uint(self.word, self.len.div_ceil(8) as usize);
    }
}

#[inline(never)]
fn put_word(word: u64, out: &mut Vec<u8>) {
    out.raw(&word.to_le_bytes());
}

/// The bits of a `gamma` below `u32::MAX`, and how many they are.
#[inline(always)]
pub(crate) fn gamma_code(value: u32) -> (u64, u32) {
    let zeros = (value + 1).ilog2();
    (u64::from((value + 1) ^ 1 << zeros) << (zeros + 1) | 1 << zeros, 2 * zeros + 1)
}

#[inline(always)]
pub(crate) fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

/// Takes bits from a reader, a byte at a time, so that the reader is at the next whole byte once this is dropped.
pub struct BitReader<'r, 'a> {
    reader: &'r mut Reader<'a>,
    word: u64,
    len: u32,
}

#[allow(missing_docs, reason = "each method reads the protocol's primitive of the same name")]
impl<'r, 'a> BitReader<'r, 'a> {
    #[inline]
    pub fn new(reader: &'r mut Reader<'a>) -> Self {
        Self { reader, word: 0, len: 0 }
    }

    /// At most 32.
    #[inline]
    pub fn bits(&mut self, width: u32) -> Decoded<u32> {
        while self.len < width {
            self.word |= u64::from(self.reader.u8()?) << self.len;
            self.len += 8;
        }
        let value = self.word & !(u64::MAX << width);
        (self.word, self.len) = (self.word >> width, self.len - width);
        Ok(value as u32)
    }

    #[inline]
    pub fn flag(&mut self) -> Decoded<bool> {
        Ok(self.bits(1)? != 0)
    }

    #[inline]
    pub fn gamma(&mut self) -> Decoded<u32> {
        let mut zeros = 0;
        while !self.flag()? {
            zeros += 1;
            require(zeros < 32, "a gamma code is over 32 bits")?;
        }
        Ok((1 << zeros | self.bits(zeros)?) - 1)
    }

    #[inline]
    pub fn signed_gamma(&mut self) -> Decoded<i32> {
        let value = self.gamma()?;
        Ok((value >> 1) as i32 ^ -((value & 1) as i32))
    }
}
