//! The exact position that an entity's owner is sent, and the steps from one to the next.

use crate::codec::{Decoded, Malformed, Put, Reader, require};

const ABSENT: u8 = 0;
const DOUBLE: u8 = 1;
const SINGLE: u8 = 2;
/// Set in the form of a position that a parent and an offset follow.
pub const ATTACHED: u8 = 4;

/// Coordinates as `f32` or `f64`, cut into words. Near ones differ only in low bits, so a step is a few bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExactPosition {
    words: [u32; 6],
    axes: u8,
    is_double: bool,
}

impl ExactPosition {
    /// In the narrower form if that loses nothing.
    #[inline]
    pub fn new(point: [f64; 3], axes: u8) -> Self {
        let coordinates = &point[..axes.into()];
        let is_double = coordinates.iter().any(|&coordinate| f64::from(coordinate as f32) != coordinate);
        let mut words = [0; 6];
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            if is_double {
                [words[2 * axis], words[2 * axis + 1]] = [0, 32].map(|shift| (coordinate.to_bits() >> shift) as u32);
            } else {
                words[axis] = (coordinate as f32).to_bits();
            }
        }
        Self { words, axes, is_double }
    }

    /// With two axes z is 0.
    #[inline]
    pub fn coordinates(self) -> [f64; 3] {
        std::array::from_fn(|axis| match self.is_double {
            true => f64::from_bits(u64::from(self.words[2 * axis]) | u64::from(self.words[2 * axis + 1]) << 32),
            false => f32::from_bits(self.words[axis]).into(),
        })
    }

    #[inline]
    fn len(self) -> usize {
        usize::from(self.axes) << u8::from(self.is_double)
    }

    /// Appends a position, or that there is none.
    pub fn put(position: Option<Self>, out: &mut Vec<u8>) {
        let Some(position) = position else { return out.u8(ABSENT) };
        out.u8(if position.is_double { DOUBLE } else { SINGLE });
        position.words[..position.len()].iter().for_each(|word| out.raw(&word.to_le_bytes()));
    }

    /// Whether a step can lead here from `old`.
    #[inline]
    pub fn can_step_from(self, old: Self) -> bool {
        (self.axes, self.is_double) == (old.axes, old.is_double)
    }

    /// Appends the step from `old`.
    #[inline]
    pub fn put_step(self, old: Self, out: &mut Vec<u8>) {
        let words = self.words.into_iter().zip(old.words).take(self.len());
        words.for_each(|(new, old)| out.zig((new.wrapping_sub(old) as i32).into()));
    }

    /// Reads a position, for a session whose realm has `axes`.
    pub fn read(reader: &mut Reader<'_>, axes: Option<u8>) -> Decoded<Option<Self>> {
        Self::read_as(reader.u8()?, reader, axes)
    }

    /// [`read`](Self::read), for an entity's own position. It also says whether that is [`ATTACHED`].
    pub fn read_own(reader: &mut Reader<'_>, axes: Option<u8>) -> Decoded<(Option<Self>, bool)> {
        let form = reader.u8()?;
        let is_attached = form > ATTACHED;
        Ok((Self::read_as(if is_attached { form - ATTACHED } else { form }, reader, axes)?, is_attached))
    }

    fn read_as(form: u8, reader: &mut Reader<'_>, axes: Option<u8>) -> Decoded<Option<Self>> {
        let is_double = match form {
            ABSENT => return Ok(None),
            DOUBLE | SINGLE => form == DOUBLE,
            _ => return Err(Malformed("an owned entity has an unknown form of position")),
        };
        let axes = axes.ok_or(Malformed("an entity has a position outside any realm"))?;
        let mut position = Self { words: [0; 6], axes, is_double };
        position.add_words(|| reader.array().map(u32::from_le_bytes))?;
        Ok(Some(position))
    }

    /// Reads a step, and takes it.
    pub fn read_step(&mut self, reader: &mut Reader<'_>) -> Decoded<()> {
        self.add_words(|| Ok(reader.zig32()? as u32))
    }

    fn add_words(&mut self, mut next: impl FnMut() -> Decoded<u32>) -> Decoded<()> {
        for index in 0..self.len() {
            self.words[index] = self.words[index].wrapping_add(next()?);
        }
        require(self.coordinates().iter().all(|coordinate| coordinate.is_finite()), "a number is NaN or infinite")
    }
}
