//! A shape's test of boxes, for things whose place is known only roughly.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::hull::Hull;
use super::shape::{Points, Shape, UNCUT};
use crate::base::geometry::Fine;

/// Rounding to `f32` moves a rim by less than this share of the shape's size.
const ROUNDING: f32 = 1e-5;

/// A bit for each box.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    /// The shape certainly contains all of it.
    pub inside: u64,
    /// The shape may contain some of it.
    pub touched: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Outline<'a> {
    Uniform(Overlap),
    Sphere { anchor: Fine, inner_squared: f32, outer_squared: f32 },
    Hull { hull: &'a Hull, cut: i32, reach: i32, blur: f32 },
}

impl<'a> Outline<'a> {
    /// For boxes that extend `reach` from their middles, each within one cell.
    #[inline(always)]
    pub fn new(shape: &'a Shape, reach: i32, dimensions: usize) -> Self {
        let half_diagonal = reach as f32 * if dimensions == 2 { 1.415 } else { 1.733 } + 1.0;
        match shape {
            Shape::Nothing => Self::Uniform(Overlap { inside: 0, touched: 0 }),
            Shape::World => Self::Uniform(Overlap { inside: u64::MAX, touched: u64::MAX }),
            &Shape::Sphere { anchor, radius_squared, .. } => {
                let radius = radius_squared.sqrt();
                let blur = half_diagonal + ROUNDING * radius;
                let inner = radius - blur;
                Self::Sphere { anchor, inner_squared: inner * inner.abs(), outer_squared: (radius + blur).powi(2) }
            }
            Shape::Hull { hull, cut } => {
                let size: f32 = (0..3).map(|axis| hull.bounds.high[axis] as f32 - hull.bounds.low[axis] as f32).sum();
                Self::Hull { hull, cut: *cut, reach, blur: half_diagonal + ROUNDING * size }
            }
        }
    }

    #[inline(always)]
    pub fn test<S: Simd, const DIMENSIONS: usize>(&self, middles: &Points<S, DIMENSIONS>) -> Overlap {
        match *self {
            Self::Uniform(overlap) => overlap,
            Self::Sphere { anchor, inner_squared, outer_squared } => {
                let squared: f32x16<S> = middles.distance_squared(anchor);
                Overlap {
                    inside: squared.simd_le(inner_squared).to_bitmask(),
                    touched: squared.simd_le(outer_squared).to_bitmask(),
                }
            }
            Self::Hull { hull, cut, reach, blur } => {
                let kept = if cut == UNCUT { u64::MAX } else { middles.within_cut(hull, cut) };
                let mut inside = kept & middles.within_bounds(hull.bounds, -reach);
                let mut touched = kept & middles.within_bounds(hull.bounds, reach);
                for plane in &hull.planes {
                    let height = middles.height(hull.anchor, plane.normal);
                    inside &= height.simd_le(plane.offset - blur).to_bitmask();
                    touched &= height.simd_le(plane.offset + blur).to_bitmask();
                }
                Overlap { inside, touched }
            }
        }
    }
}
