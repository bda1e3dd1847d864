//! Which number each step of a quantized range stands for.

use crate::codec::{Decoded, Put, Reader, require};

/// How far past an end a number may be, as a share of the larger end: 8 to 16 roundings of an `f32`.
const ROUNDING: f64 = 1.0 / (1 << 20) as f64;
/// The most that this may be of the range, which matters for a narrow one far from zero.
const MOST_ROUNDING: f64 = 1.0 / (1 << 12) as f64;

/// The parameters of a quantized type, as a catalog holds them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    min: f64,
    max: f64,
    bits: u8,
    /// The step inside the range that means zero, or 0 if none does. With `Some`, the last step is exactly `max`.
    zero: Option<u32>,
}

impl Scale {
    /// The scale of a declared range, on which zero and both ends are exact. One bit holds only the ends.
    #[inline]
    pub(crate) fn declared(min: f64, max: f64, bits: u8) -> Self {
        let even = Self { min, max, bits, zero: None };
        let zero = if min < 0.0 && max > 0.0 && (2..=32).contains(&bits) {
            Some((-min / (max - min) * even.top()).round().clamp(1.0, even.top() - 1.0) as u32)
        } else {
            // Left out where it would change no value, since it does change the catalog's hash.
            (min + (max - min) != max).then_some(0)
        };
        Self { zero, ..even }
    }

    /// The lowest value, the highest, and the bits.
    pub fn range(self) -> (f64, f64, u8) {
        (self.min, self.max, self.bits)
    }

    pub(crate) fn check_range(min: f64, max: f64, bits: u8) -> Decoded<()> {
        require(min < max && (max - min).is_finite(), "its range must be finite and rise from min to max")?;
        crate::field_type::check_bits(bits)
    }

    pub(crate) fn read(parameters: &mut Reader<'_>) -> Decoded<Self> {
        let (min, max, bits) = (parameters.f64()?, parameters.f64()?, parameters.u8()?);
        Self::check_range(min, max, bits)?;
        let zero = if parameters.is_empty() { None } else { Some(parameters.var32()?) };
        let scale = Self { min, max, bits, zero };
        let is_inside = |zero| min < 0.0 && max > 0.0 && zero < scale.top();
        require(scale.inner_zero().is_none_or(is_inside), "a quantized zero is not inside its range")?;
        Ok(scale)
    }

    pub(crate) fn put(self, out: &mut Vec<u8>) {
        out.f64(self.min);
        out.f64(self.max);
        out.u8(self.bits);
        self.zero.into_iter().for_each(|zero| out.var(zero));
    }

    /// The number that a step stands for.
    #[inline]
    pub(crate) fn value(self, step: u32) -> f64 {
        let (step, top) = (f64::from(step), self.top());
        match self.inner_zero() {
            Some(zero) if step < zero => self.min * ((zero - step) / zero),
            Some(zero) => self.max * ((step - zero) / (top - zero)),
            None if step == top && self.zero.is_some() => self.max,
            None => self.min + (self.max - self.min) * (step / top),
        }
    }

    /// The step nearest to a finite number, unless that is outside the range by more than rounding explains.
    #[inline]
    pub(crate) fn step(self, value: f64) -> Option<u32> {
        let (inside, top) = (value.clamp(self.min, self.max), self.top());
        if inside != value && !self.is_rounding_of(inside, value) {
            return None;
        }
        let step = match self.inner_zero() {
            Some(zero) if inside < 0.0 => zero - (inside / self.min * zero).round(),
            Some(zero) => zero + (inside / self.max * (top - zero)).round(),
            None => ((inside - self.min) / (self.max - self.min) * top).round(),
        };
        Some(step as u32)
    }

    fn is_rounding_of(self, end: f64, value: f64) -> bool {
        let slack = (self.max.max(-self.min) * ROUNDING).min((self.max - self.min) * MOST_ROUNDING);
        (value - end).abs() <= slack || value == f64::from(end as f32)
    }

    #[inline]
    fn inner_zero(self) -> Option<f64> {
        self.zero.filter(|&zero| zero != 0).map(f64::from)
    }

    #[inline]
    fn top(self) -> f64 {
        ((1u64 << self.bits) - 1) as f64
    }
}
