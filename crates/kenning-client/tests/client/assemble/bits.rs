//! What is packed in bits: motions and update records.

use super::{Bytes, Piece};

/// As a [`Piece`], it is padded to a whole byte.
#[derive(Clone, Default)]
pub struct Bits(Vec<bool>);

impl Piece for Bits {
    fn append_to(&self, out: &mut Bytes) {
        out.extend(self.0.chunks(8).map(|byte| byte.iter().rfold(0, |high, &bit| high * 2 + u8::from(bit))));
    }
}

/// Zeros and ones, in the order that they are read.
pub fn bits(digits: &str) -> Bits {
    Bits(digits.chars().filter(|&digit| digit != ' ').map(|digit| digit == '1').collect())
}

impl Bits {
    pub fn then(self, more: Self) -> Self {
        Self([self.0, more.0].concat())
    }

    pub fn flag(self, is_set: bool) -> Self {
        self.then(Self(vec![is_set]))
    }

    /// The low bits of `value`, so it is `s(n)` too.
    pub fn u(self, n: i64, value: i64) -> Self {
        self.then(Self((0..n).map(|bit| value >> bit & 1 != 0).collect()))
    }

    pub fn each(self, n: i64, values: &[i64]) -> Self {
        values.iter().fold(self, |bits, &value| bits.u(n, value))
    }

    pub fn gamma(self, value: i64) -> Self {
        let zeros = (value + 1).ilog2().into();
        self.u(zeros, 0).flag(true).u(zeros, value + 1 - (1 << zeros))
    }

    fn signed_gammas(self, values: &[i64]) -> Self {
        values.iter().fold(self, |bits, &value| bits.gamma(if value < 0 { -2 * value - 1 } else { 2 * value }))
    }
}

/// A full motion with no velocity, where last has `n` bits.
pub fn point<const N: usize>(n: i64, start: [i64; N]) -> Bits {
    bits("").each(n, &start).flag(false)
}

pub fn segment<const N: usize>(n: i64, start: [i64; N], w: i64, velocity: [i64; N], age: i64) -> Bits {
    bits("").each(n, &start).flag(true).u(5, w - 1).each(w, &velocity).gamma(age)
}

pub fn unchanged() -> Bits {
    bits("00")
}

/// For a span of 1.
pub fn nudge<const N: usize>(r: [i64; N]) -> Bits {
    bits("1").signed_gammas(&r)
}

/// For a longer span: each of its ticks, oldest first.
pub fn nudges<const N: usize>(ticks: &[Option<[i64; N]>]) -> Bits {
    ticks.iter().fold(bits("1"), |bits, r| bits.flag(r.is_some()).signed_gammas(r.as_ref().map_or(&[], |r| r)))
}

/// The near forms take the start and velocity that are meant, and send their low bits.
pub fn hop<const N: usize>(start: [i64; N]) -> Bits {
    bits("0100").each(4, &start)
}

pub fn near_point<const N: usize>(a: i64, start: [i64; N]) -> Bits {
    bits("0101").u(3, a - 2).each(a, &start)
}

pub fn near_segment<const N: usize>([a, b, k]: [i64; 3], axes: [Option<(i64, i64)>; N], age: i64) -> Bits {
    let head = bits("0110").u(3, a - 2).u(3, b - 9).u(2, k / 4);
    let head = axes.iter().filter(|_| N == 3).fold(head, |bits, axis| bits.flag(axis.is_some()));
    axes.iter().flatten().fold(head, |bits, &(start, velocity)| bits.u(a, start).u(b - k, velocity >> k)).gamma(age)
}

pub fn full(motion: Bits) -> Bits {
    bits("0111 0").then(motion)
}

pub fn teleport(motion: Bits) -> Bits {
    bits("0111 1").then(motion)
}

pub fn escaped_id(width: i64, id: u64) -> Bits {
    bits("").u(width, 0).u(29, id as i64)
}

pub fn id_of(width: i64, id: u64) -> Bits {
    if id + 1 < 1 << width { bits("").u(width, id as i64 + 1) } else { escaped_id(width, id) }
}

/// An update record up to its values, on a link whose ids have their first width.
pub fn record(id: u64, motion: Bits, marks: &str) -> Bytes {
    b![id_of(7, id).then(motion).then(bits(marks))]
}

/// The same, with no motion.
pub fn marked(id: u64, marks: &str) -> Bytes {
    record(id, unchanged(), marks)
}
