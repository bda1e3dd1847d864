//! The motion of an update record, which is written relative to the one that the client holds.

use super::{Lattice, Motion, OUTSIDE, TimedMotion, ending_in, magnitude, signed_width, start_tick};
use crate::bits::{BitReader, BitWriter, gamma_code, zigzag};
use crate::codec::{Decoded, Malformed, require};

const PART_BITS: u32 = 8;

// Each form's prefix and its length. The first bit is the lowest.
const UNCHANGED: (u32, u32) = (0b00, 2);
const NUDGES: (u32, u32) = (0b1, 1);
const HOP: (u32, u32) = (0b0010, 4);
const NEAR_POINT: (u32, u32) = (0b1010, 4);
const NEAR_SEGMENT: (u32, u32) = (0b0110, 4);
const FULL: (u32, u32) = (0b1110, 4);

/// Hardly any near segment is shorter than this.
const SHORT_NUDGE_BITS: u64 = 26;
/// A hop is a near point of this width.
const HOP_BITS: u32 = 4;
/// A near start and a near velocity each have one of eight widths, from these.
const LEAST_START_BITS: u32 = 2;
const LEAST_VELOCITY_BITS: u32 = 9;
const WIDTH_BITS: u32 = 3;
/// A near velocity keeps 0, 4 or 8 low bits of the one that is held.
const KEPT_BITS_UNIT: u32 = 4;

/// A new motion less one that a client may hold, in 256ths of a step, at the tick in which the new one starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Difference {
    /// Of their positions.
    pub start: [i32; 3],
    /// Of their velocities.
    pub velocity: [i32; 3],
}

impl Difference {
    /// From the step that is nearest to the held motion, to the new start.
    #[inline(always)]
    fn steps(&self) -> [i32; 3] {
        let steps = |axis: usize| -(((1 << (PART_BITS - 1)) - self.start[axis]) >> PART_BITS);
        [steps(0), steps(1), steps(2)]
    }
}

/// How far a new motion is from all those that a client may hold, which decides how few of its bits can stand for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    /// The magnitudes of all differences of start, in steps, and of velocity, each or-ed together.
    starts: u32,
    velocities: u32,
    /// The same for the velocities as they are, whose low zeros say what they all share.
    low_bits: u32,
    /// A bit for each axis on which any differs.
    axes: u32,
}

impl Spread {
    /// Takes in one more motion that the client may hold.
    #[inline(always)]
    pub fn add(&mut self, difference: Difference) {
        for (axis, steps) in difference.steps().into_iter().enumerate() {
            let velocity = difference.velocity[axis];
            self.starts |= magnitude(steps);
            self.velocities |= magnitude(velocity);
            self.low_bits |= velocity as u32;
            self.axes |= u32::from(steps | velocity != 0) << axis;
        }
    }
}

/// The motion of a record that covers one tick, if that is short: its bits, under a leading one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortMotion(u32);

impl ShortMotion {
    /// For a motion that is not short.
    pub const NONE: Self = Self(0);
    /// For a tick with no change.
    pub const UNCHANGED: Self = Self(1 << UNCHANGED.1 | UNCHANGED.0);

    /// A change as a nudge, in a realm of this many `axes`.
    #[inline(always)]
    pub fn nudge(change: Difference, axes: u8) -> Self {
        let (steps, mut bits, mut len, mut is_nudge) = (change.steps(), 1u64, NUDGES.1, true);
        for axis in [2, 1, 0] {
            if axis < 2 || axes == 3 {
                let (code, width) = gamma_code(zigzag(steps[axis]));
                (bits, len) = (bits << width | code, len + width);
                is_nudge &= steps[axis] << PART_BITS == change.velocity[axis];
            }
        }
        Self(((bits as u32) << NUDGES.1 | NUDGES.0) * u32::from(is_nudge & (len < u32::BITS)))
    }

    /// The way from one point to another as a hop.
    #[inline(always)]
    pub fn hop(from: [u32; 3], to: [u32; 3], axes: u8) -> Self {
        let apart = |axis: usize| magnitude(to[axis].wrapping_sub(from[axis]) as i32);
        let (bits, len) = hop_bits(to, axes);
        Self((1 << len | bits) * u32::from((apart(0) | apart(1) | apart(2)) < 1 << (HOP_BITS - 1)))
    }

    #[inline(always)]
    fn bits(self) -> (u64, u32) {
        let len = (self.0 | 1).ilog2();
        ((self.0 ^ 1 << len).into(), len)
    }

    /// For any but [`NONE`](Self::NONE).
    #[inline(always)]
    pub fn put(self, out: &mut BitWriter<'_>) {
        let (bits, len) = self.bits();
        out.wide_bits(bits, len);
    }
}

#[inline(always)]
fn hop_bits([x, y, z]: [u32; 3], axes: u8) -> (u32, u32) {
    let low = |steps: u32, axis: u32| (steps % (1 << HOP_BITS)) << (HOP.1 + axis * HOP_BITS);
    (HOP.0 | low(x, 0) | low(y, 1) | low(z, 2), HOP.1 + u32::from(axes) * HOP_BITS)
}

/// The changes of a mover in two or more ticks as nudges, gathered from the last tick back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nudges {
    bits: u64,
    /// At least 64 once they are of no use.
    len: u64,
}

impl Nudges {
    /// For a record that is not to have them.
    pub const NONE: Self = Self { bits: 0, len: u64::BITS as u64 };

    /// Puts the flags of some `ticks` with no change in front.
    #[inline(always)]
    pub fn prepend_quiet(&mut self, ticks: u64) {
        (self.bits, self.len) = (self.bits.wrapping_shl(ticks as u32), self.len + ticks);
    }

    /// Puts one tick in front, with its flag.
    #[inline(always)]
    pub fn prepend(&mut self, short: ShortMotion) {
        // A nudge's prefix serves as its flag, and so does the first bit of no change.
        let ((bits, len), is_unchanged) = (short.bits(), short == ShortMotion::UNCHANGED);
        let len = len - u32::from(is_unchanged);
        self.bits = self.bits << len | bits;
        self.len += u64::from(len + u64::BITS * u32::from(!is_unchanged & (short.0 & NUDGES.0 == 0)));
    }

    #[inline(always)]
    fn put(self, out: &mut BitWriter<'_>) {
        out.wide_bits(self.bits << NUDGES.1 | u64::from(NUDGES.0), self.len as u32 + NUDGES.1);
    }
}

/// What the motion of an update record comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MotionUpdate {
    /// The new motion.
    pub motion: TimedMotion,
    /// Whether it must not be smoothed.
    pub is_teleport: bool,
}

impl Lattice {
    /// Appends the motion of an update record that has none.
    #[inline(always)]
    pub fn put_unchanged(out: &mut BitWriter<'_>) {
        out.bits(UNCHANGED.0, UNCHANGED.1);
    }

    /// Appends a motion that does not depend on the one that is held.
    #[inline(always)]
    pub fn put_far(self, motion: &Motion, age: u32, is_teleport: bool, out: &mut BitWriter<'_>) {
        out.bits(FULL.0 | u32::from(is_teleport) << FULL.1, FULL.1 + 1);
        self.put_full(motion, age, out);
    }

    /// Appends a motion in a short form that gives it from each of those that the client may hold. `nudges` lie between
    /// them, and `spread` is asked for unless those will clearly do.
    #[inline(always)]
    pub fn put_update(
        self,
        motion: &Motion,
        age: u32,
        nudges: Nudges,
        spread: impl FnOnce() -> Spread,
        out: &mut BitWriter<'_>,
    ) {
        if nudges.len <= SHORT_NUDGE_BITS {
            return nudges.put(out);
        }
        let (axes, spread) = (usize::from(self.axes), spread());
        let start_width = signed_width(spread.starts).max(LEAST_START_BITS);
        if !motion.is_segment() && start_width <= HOP_BITS {
            let (bits, len) = hop_bits(motion.start, self.axes);
            return out.bits(bits, len);
        }
        let velocity_width = signed_width(spread.velocities).max(LEAST_VELOCITY_BITS);
        let widths = [start_width - LEAST_START_BITS, velocity_width - LEAST_VELOCITY_BITS];
        let kept = spread.low_bits.trailing_zeros().min(PART_BITS) / KEPT_BITS_UNIT;
        let (kept_bits, sent_axes) = (kept * KEPT_BITS_UNIT, if axes == 3 { spread.axes } else { 0b11 });
        // Roughly, since records are padded anyway.
        let segment_len = 4 * WIDTH_BITS + 3 + sent_axes.count_ones() * (start_width + velocity_width - kept_bits);
        if nudges.len <= segment_len.min(u64::BITS - 2).into() {
            nudges.put(out);
        } else if (widths[0] | widths[1]) >> WIDTH_BITS != 0 {
            self.put_far(motion, age, false, out);
        } else if !motion.is_segment() {
            self.put_near_point(motion.start, start_width, out);
        } else {
            out.bits(NEAR_SEGMENT.0, NEAR_SEGMENT.1);
            out.bits(widths[0] | widths[1] << WIDTH_BITS | kept << (2 * WIDTH_BITS), 2 * WIDTH_BITS + 2);
            out.bits(sent_axes, if axes == 3 { 3 } else { 0 });
            for axis in 0..3 {
                let is_sent = sent_axes >> axis & 1;
                out.bits(motion.start[axis], is_sent * start_width);
                out.bits((motion.velocity[axis] >> kept_bits) as u32, is_sent * (velocity_width - kept_bits));
            }
            out.gamma(age);
        }
    }

    #[inline(always)]
    fn put_near_point(self, point: [u32; 3], width: u32, out: &mut BitWriter<'_>) {
        out.bits(NEAR_POINT.0 | (width - LEAST_START_BITS) << NEAR_POINT.1, NEAR_POINT.1 + WIDTH_BITS);
        for &steps in &point[..self.axes.into()] {
            out.bits(steps, width);
        }
    }

    /// Reads the motion of an update record that covers `span` ticks up to `tick`, if it has one. `held` is `None` for
    /// an entity with no position.
    #[inline]
    pub fn read_update(
        held: Option<(Self, &TimedMotion)>,
        tick: u64,
        span: u32,
        bits: &mut BitReader<'_, '_>,
    ) -> Decoded<Option<MotionUpdate>> {
        let is_nudged = bits.flag()?;
        if !is_nudged && !bits.flag()? {
            return Ok(None);
        }
        let ((lattice, held), mut is_teleport) = (held.ok_or(Malformed("a positionless entity moves"))?, false);
        let motion = match if is_nudged { NUDGES.0 } else { bits.bits(2)? << 2 | 0b10 } {
            form if form == NUDGES.0 => lattice.read_nudges(*held, tick, span, bits)?,
            form if form == NEAR_SEGMENT.0 => lattice.read_near_segment(held, tick, bits)?,
            form if form == FULL.0 => {
                is_teleport = bits.flag()?;
                lattice.read_full(bits, tick)?
            }
            form => {
                let width = if form == HOP.0 { HOP_BITS } else { bits.bits(WIDTH_BITS)? + LEAST_START_BITS };
                lattice.derive(held, tick, |_, near, _| Ok((ending_in(bits.bits(width)?, width, near), 0)))?
            }
        };
        Ok(Some(MotionUpdate { motion, is_teleport }))
    }

    /// Reads past such a motion, and says whether it has its teleport flag.
    pub fn skip_update(lattice: Option<Self>, span: u32, bits: &mut BitReader<'_, '_>) -> Decoded<bool> {
        let is_nudged = bits.flag()?;
        if !is_nudged && !bits.flag()? {
            return Ok(false);
        }
        let lattice = lattice.ok_or(Malformed("an entity moves that is no mover, or is in no realm"))?;
        let skip =
            |bits: &mut BitReader<'_, '_>, axes: u32, width| (0..axes).try_for_each(|_| bits.bits(width).map(drop));
        match if is_nudged { NUDGES.0 } else { bits.bits(2)? << 2 | 0b10 } {
            form if form == NUDGES.0 => {
                for _ in 0..span {
                    if span == 1 || bits.flag()? {
                        (0..lattice.axes).try_for_each(|_| bits.gamma().map(drop))?;
                    }
                }
            }
            form if form == NEAR_SEGMENT.0 => {
                let (start_width, velocity_width, kept_bits, sent_axes) = lattice.read_widths(bits)?;
                skip(bits, sent_axes.count_ones(), start_width + velocity_width - kept_bits)?;
                bits.gamma()?;
            }
            form if form == FULL.0 => {
                let is_teleport = bits.flag()?;
                skip(bits, lattice.axes.into(), lattice.start_width())?;
                if bits.flag()? {
                    let width = bits.bits(5)? + 1;
                    skip(bits, lattice.axes.into(), width)?;
                    bits.gamma()?;
                }
                return Ok(is_teleport);
            }
            form => {
                let width = if form == HOP.0 { HOP_BITS } else { bits.bits(WIDTH_BITS)? + LEAST_START_BITS };
                skip(bits, lattice.axes.into(), width)?;
            }
        }
        Ok(false)
    }

    /// Of a near segment: its start, its velocity and what that keeps, and a bit for each axis that is sent.
    #[inline]
    fn read_widths(self, bits: &mut BitReader<'_, '_>) -> Decoded<(u32, u32, u32, u32)> {
        let start_width = bits.bits(WIDTH_BITS)? + LEAST_START_BITS;
        let velocity_width = bits.bits(WIDTH_BITS)? + LEAST_VELOCITY_BITS;
        let kept_bits = bits.bits(2)? * KEPT_BITS_UNIT;
        require(kept_bits <= PART_BITS, "a velocity keeps over 8 bits")?;
        Ok((start_width, velocity_width, kept_bits, if self.axes == 3 { bits.bits(3)? } else { 0b11 }))
    }

    #[inline]
    fn read_nudges(
        self,
        mut held: TimedMotion,
        tick: u64,
        span: u32,
        bits: &mut BitReader<'_, '_>,
    ) -> Decoded<TimedMotion> {
        for age in (0..span).rev() {
            if span > 1 && !bits.flag()? {
                continue;
            }
            let mut steps = [0; 3];
            for steps in &mut steps[..self.axes.into()] {
                *steps = i64::from(bits.signed_gamma()?);
            }
            // The client has had the earlier ones, in an enter or another record.
            if let Some(tick) = tick.checked_sub(age.into()).filter(|&tick| tick > held.start_tick) {
                let nudge = |axis: usize, near, parts| Ok((near + steps[axis], parts + (steps[axis] << PART_BITS)));
                held = self.derive(&held, tick, nudge)?;
            }
        }
        Ok(held)
    }

    #[inline]
    fn read_near_segment(self, held: &TimedMotion, tick: u64, bits: &mut BitReader<'_, '_>) -> Decoded<TimedMotion> {
        let ((start_width, velocity_width, kept_bits, sent_axes), mut low) = (self.read_widths(bits)?, [None; 3]);
        for axis in (0..3).filter(|axis| sent_axes >> axis & 1 != 0) {
            low[axis] = Some((bits.bits(start_width)?, bits.bits(velocity_width - kept_bits)?));
        }
        self.derive(held, start_tick(tick, bits.gamma()?)?, |axis, near, parts| {
            let Some((start, velocity)) = low[axis] else { return Ok((near, parts)) };
            let change = ending_in(velocity, velocity_width - kept_bits, parts >> kept_bits) - (parts >> kept_bits);
            Ok((ending_in(start, start_width, near), parts + (change << kept_bits)))
        })
    }

    /// The motion that starts at `start_tick`. `on_axis` gives its start and velocity, from an axis, the step that `held`
    /// is then nearest to, and the velocity of that.
    #[inline]
    fn derive(
        self,
        held: &TimedMotion,
        start_tick: u64,
        mut on_axis: impl FnMut(usize, i64, i64) -> Decoded<(i64, i64)>,
    ) -> Decoded<TimedMotion> {
        let mut motion = Motion::default();
        for (axis, steps) in held.at(start_tick as f64).into_iter().enumerate().take(self.axes.into()) {
            require(steps.abs() < (1u64 << 40) as f64, OUTSIDE)?;
            let (start, velocity) = on_axis(axis, (steps + 0.5).floor() as i64, held.motion.velocity[axis].into())?;
            require(i32::try_from(velocity).is_ok(), "a velocity is over 32 bits")?;
            (motion.start[axis], motion.velocity[axis]) = (self.inside(start)?, velocity as i32);
        }
        Ok(TimedMotion { motion, start_tick })
    }
}
