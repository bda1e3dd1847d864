//! Positions and motion segments as they travel, and the evaluation that every client repeats to the bit.

use crate::codec::{Decoded, Put, Reader, require};

/// The bits of a motion's mode.
#[allow(missing_docs, reason = "docs/protocol.md describes each")]
pub mod mode {
    pub const SEGMENT: u8 = 1;
    pub const FULL: u8 = 4;
    pub const TELEPORT: u8 = 8;
    pub const AGED: u8 = 16;
    pub(super) const KNOWN: u8 = SEGMENT | FULL | TELEPORT | AGED;
}

/// A velocity counts this many parts of a step a tick.
pub const VELOCITY_PARTS: f64 = 256.0;

/// How one archetype's positions are written in one realm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lattice {
    /// 2 or 3.
    pub axes: u8,
    /// The realm's position width.
    pub bits: u8,
    /// A step is `2^shift` quanta.
    pub shift: u8,
}

/// A point that moves at a constant velocity, which may be 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    /// Where it starts, in quanta.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedMotion {
    /// The start and the velocity.
    pub motion: Motion,
    /// When it is at its start.
    pub start_tick: u64,
}

impl Lattice {
    /// Quanta in a step.
    #[inline]
    pub fn step(self) -> f64 {
        (1u64 << self.shift) as f64
    }

    /// Where `motion` is, in quanta, `age` ticks after its start.
    #[inline]
    pub fn evaluate(self, motion: &Motion, age: f64) -> [f64; 3] {
        let unit = self.step() / VELOCITY_PARTS;
        std::array::from_fn(|axis| f64::from(motion.start[axis]) + f64::from(motion.velocity[axis]) * unit * age)
    }

    /// Appends a full point.
    #[inline(always)]
    pub fn put_point(self, point: &[u32; 3], out: &mut impl Put) {
        for &coordinate in &point[..self.axes.into()] {
            out.uint(coordinate.into(), self.bits.div_ceil(8).into());
        }
    }

    /// Appends what follows a mode byte, or a form that implies one.
    #[inline(always)]
    pub fn put_motion(self, motion: &Motion, mode: u8, age: u32, out: &mut impl Put) {
        if mode & mode::FULL != 0 {
            self.put_point(&motion.start, out);
        } else {
            let [x, y, z] = motion.start.map(|coordinate| u64::from(coordinate >> self.shift & 0xff));
            out.uint(x | y << 8 | z << 16, self.axes.into());
        }
        if mode & mode::SEGMENT != 0 {
            motion.velocity[..self.axes.into()].iter().for_each(|&speed| out.zig(speed.into()));
        }
        if mode & mode::AGED != 0 {
            out.var(age);
        }
    }

    /// Reads a full point.
    #[inline]
    pub fn read_point(self, reader: &mut Reader<'_>) -> Decoded<[u32; 3]> {
        let mut point = [0; 3];
        for coordinate in &mut point[..self.axes.into()] {
            *coordinate = reader.bits(self.bits)?;
        }
        Ok(point)
    }

    /// Reads what follows a mode byte in the frame of `tick`. A short start needs the motion that is `held`.
    #[inline]
    pub fn read_motion(
        self,
        reader: &mut Reader<'_>,
        mode: u8,
        tick: u64,
        held: Option<&TimedMotion>,
    ) -> Decoded<TimedMotion> {
        require(mode & !mode::KNOWN == 0, "a motion has a reserved mode")?;
        let mut motion = Motion::default();
        let mut short: &[u8] = &[];
        if mode & mode::FULL != 0 {
            motion.start = self.read_point(reader)?;
        } else {
            require(held.is_some(), "an enter has a short start")?;
            short = reader.take(self.axes.into())?;
        }
        if mode & mode::SEGMENT != 0 {
            for speed in &mut motion.velocity[..self.axes.into()] {
                *speed = reader.zig32()?;
            }
        }
        let age = if mode & mode::AGED != 0 { reader.var32()?.into() } else { 0 };
        require(age <= tick, "a motion starts before the first tick")?;
        let start_tick = tick - age;
        if let Some(held) = held.filter(|_| !short.is_empty()) {
            let before = self.evaluate(&held.motion, start_tick as f64 - held.start_tick as f64);
            for (axis, &byte) in short.iter().enumerate() {
                motion.start[axis] = self.complete_start(before[axis], byte)?;
            }
        }
        Ok(TimedMotion { motion, start_tick })
    }

    #[inline]
    fn complete_start(self, before: f64, byte: u8) -> Decoded<u32> {
        const OUTSIDE: &str = "a short start is outside the realm";
        let near = (before / self.step()).floor();
        require(near.abs() < (1u64 << 40) as f64, OUTSIDE)?;
        let steps = near as i64 + i64::from(byte.wrapping_sub(near as i64 as u8) as i8);
        require((0..1 << (self.bits - self.shift)).contains(&steps), OUTSIDE)?;
        Ok((steps << self.shift) as u32)
    }
}
