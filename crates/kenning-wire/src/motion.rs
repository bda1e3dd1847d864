//! Positions and motions as they travel, and the evaluation that every client repeats to the bit.

mod relative;

pub use self::relative::{Difference, MotionUpdate, Nudges, ShortMotion, Spread};
use crate::bits::{BitReader, BitWriter};
use crate::codec::{Decoded, Put, Reader, require};

/// A velocity counts this many parts of a step a tick.
pub const VELOCITY_PARTS: f64 = 256.0;

/// How one archetype's positions are written in one realm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lattice {
    /// 2 or 3.
    pub axes: u8,
    /// The realm's position width.
    pub bits: u8,
    /// Quanta in a step.
    pub step: u32,
    /// The highest start, in steps.
    pub last: u32,
}

/// A point that moves at a constant velocity, which may be 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    /// Where it starts, in steps.
    pub start: [u32; 3],
    /// In 256ths of a step a tick.
    pub velocity: [i32; 3],
}

impl Motion {
    /// Whether it has a velocity.
    #[inline]
    pub fn is_segment(&self) -> bool {
        self.velocity[0] | self.velocity[1] | self.velocity[2] != 0
    }
}

/// A motion as read from a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimedMotion {
    /// The start and the velocity.
    pub motion: Motion,
    /// When it is at its start.
    pub start_tick: u64,
}

impl TimedMotion {
    /// Where it is at `tick`, in steps.
    #[inline]
    pub fn at(&self, tick: f64) -> [f64; 3] {
        let (Motion { start, velocity }, age) = (self.motion, tick - self.start_tick as f64);
        std::array::from_fn(|axis| f64::from(start[axis]) + f64::from(velocity[axis]) / VELOCITY_PARTS * age)
    }
}

impl Lattice {
    /// `step` is at least 1, and `bits` at most 32.
    pub fn new(axes: u8, bits: u8, step: u32) -> Self {
        let quanta = 1u64 << bits;
        Self { axes, bits, step, last: quanta.div_ceil(step.into()).min(quanta - 1) as u32 }
    }

    #[inline]
    fn start_width(self) -> u32 {
        u32::BITS - self.last.leading_zeros()
    }

    /// Appends a static entity's point.
    #[inline]
    pub fn put_point(self, point: &[u32; 3], out: &mut impl Put) {
        for &coordinate in &point[..self.axes.into()] {
            out.uint(coordinate.into(), self.bits.div_ceil(8).into());
        }
    }

    /// Appends a motion that needs no other to be read.
    #[inline(always)]
    pub fn put_full(self, motion: &Motion, age: u32, out: &mut BitWriter<'_>) {
        let axes = usize::from(self.axes);
        for &steps in &motion.start[..axes] {
            out.bits(steps, self.start_width());
        }
        out.flag(motion.is_segment());
        if motion.is_segment() {
            let width = signed_width(motion.velocity.iter().fold(0, |all, &parts| all | magnitude(parts)));
            out.bits(width - 1, 5);
            for &parts in &motion.velocity[..axes] {
                out.bits(parts as u32, width);
            }
            out.gamma(age);
        }
    }

    /// Reads a static entity's point.
    #[inline]
    pub fn read_point(self, reader: &mut Reader<'_>) -> Decoded<[u32; 3]> {
        let mut point = [0; 3];
        for coordinate in &mut point[..self.axes.into()] {
            *coordinate = self.inside(reader.bits(self.bits)?.into())?;
        }
        Ok(point)
    }

    /// Reads a full motion in the frame of `tick`.
    #[inline]
    pub fn read_full(self, bits: &mut BitReader<'_, '_>, tick: u64) -> Decoded<TimedMotion> {
        let (mut motion, axes) = (Motion::default(), usize::from(self.axes));
        for steps in &mut motion.start[..axes] {
            *steps = self.inside(bits.bits(self.start_width())?.into())?;
        }
        if !bits.flag()? {
            return Ok(TimedMotion { motion, start_tick: tick });
        }
        let width = bits.bits(5)? + 1;
        for parts in &mut motion.velocity[..axes] {
            *parts = ending_in(bits.bits(width)?, width, 0) as i32;
        }
        Ok(TimedMotion { motion, start_tick: start_tick(tick, bits.gamma()?)? })
    }

    #[inline]
    fn inside(self, steps: i64) -> Decoded<u32> {
        require((0..=self.last.into()).contains(&steps), OUTSIDE)?;
        Ok(steps as u32)
    }
}

const OUTSIDE: &str = "a start is outside the realm";

#[inline]
fn start_tick(tick: u64, age: u32) -> Decoded<u64> {
    require(u64::from(age) <= tick, "a motion starts before the first tick")?;
    Ok(tick - u64::from(age))
}

#[inline]
fn magnitude(value: i32) -> u32 {
    (value ^ value >> 31) as u32
}

/// The bits that two's complement needs for numbers of these magnitudes, or-ed together.
#[inline]
fn signed_width(magnitudes: u32) -> u32 {
    u32::BITS + 1 - magnitudes.leading_zeros()
}

/// The number nearest to `near` that ends in the `width` bits of `low`.
#[inline]
fn ending_in(low: u32, width: u32, near: i64) -> i64 {
    near + ((i64::from(low) - near) << (64 - width) >> (64 - width))
}
