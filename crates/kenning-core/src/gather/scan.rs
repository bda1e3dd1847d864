//! The fast path: testing a digest's entries a vector at a time, and copying the records that a session is owed.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::bands::Bands;
use super::findings::Findings;
use super::holding::is_visible;
use super::shape::{Points, Shape};
use crate::index::{CLASS_BITS, Digest};
use crate::metric::Bounds;
use crate::simd::{Level, dispatch, lanes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Task {
    /// Copy what was and is in ring 0 of the shape. Note what crossed its edge, or moved inwards.
    Follow,
    /// Note all that was or is in the shape.
    NoteAll,
    /// Copy what is in one outer ring of the shape.
    CopyRing(usize),
    /// Note what is in one outer ring of the shape.
    NoteRing(usize),
}

pub(super) struct Scan<'a> {
    pub task: Task,
    pub before: &'a Shape,
    pub after: &'a Shape,
    pub bands: &'a Bands,
    /// `None` if no entry need be left out for its class or its mask.
    pub classes: Option<u32>,
    pub mask: Option<u32>,
    pub is_volumetric: bool,
}

/// For some entries, a bit each: whether they were in the old shape and are in the new, and beyond each band's edge.
#[derive(Default)]
struct Sides {
    was: u64,
    is: u64,
    was_beyond: [u64; 3],
    is_beyond: [u64; 3],
}

impl Task {
    /// Which entries to copy, and which to note.
    #[inline(always)]
    fn sort(self, Sides { was, is, was_beyond, is_beyond }: Sides) -> (u64, u64) {
        match self {
            Self::Follow => {
                let moved_inwards = was_beyond[0] & !is_beyond[0] | was_beyond[1] & !is_beyond[1];
                (was & is & !was_beyond[0] & !is_beyond[0], was ^ is | was & moved_inwards)
            }
            Self::NoteAll => (0, was | is),
            Self::CopyRing(ring) => (is & is_beyond[ring - 1] & !is_beyond[ring], 0),
            Self::NoteRing(ring) => (0, is & is_beyond[ring - 1] & !is_beyond[ring]),
        }
    }
}

impl Scan<'_> {
    #[inline(always)]
    pub fn run(&self, digest: &Digest, level: Level, findings: &mut Findings<'_>) {
        if digest.is_empty() {
            return;
        }
        match self.is_volumetric {
            false => self.run_in::<2>(digest, level, findings),
            true => self.run_in::<3>(digest, level, findings),
        }
    }

    #[inline(always)]
    fn run_in<const DIMENSIONS: usize>(&self, digest: &Digest, level: Level, findings: &mut Findings<'_>) {
        let Bounds { low, high } = self.before.bounds();
        let reached = Bounds { low: low.map(|fine| fine - digest.reach), high: high.map(|fine| fine + digest.reach) };
        let bounds = reached.union(self.after.bounds());
        match (self.task, self.before.as_ball(), self.after.as_ball(), self.bands.outer()) {
            // The usual case is compiled by itself, with nothing left to decide for each vector.
            (Task::Follow, Some(before), Some(after), []) if !matches!(level, Level::Scalar) => dispatch!(
                level,
                simd => findings.take::<DIMENSIONS>(digest, bounds, #[inline(always)] |entries| {
                    let (eligible, old, new) = self.load::<_, DIMENSIONS>(simd, digest, entries.start);
                    let (was, is) = (eligible & old.within(before), eligible & new.within(after));
                    Task::Follow.sort(Sides { was, is, ..Sides::default() })
                }),
                unreachable!("the scalar twin takes the general case")
            ),
            _ => self.run_generally::<DIMENSIONS>(digest, bounds, level, findings),
        }
    }

    #[inline(never)]
    fn run_generally<const DIMENSIONS: usize>(
        &self,
        digest: &Digest,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        dispatch!(
            level,
            simd => findings.take::<DIMENSIONS>(digest, bounds, #[inline(always)] |entries| {
                self.task.sort(self.vector::<_, DIMENSIONS>(simd, digest, entries.start))
            }),
            findings.take::<DIMENSIONS>(digest, bounds, |entries| {
                let sorted = entries.map(|entry| self.task.sort(self.scalar(digest, entry))).enumerate();
                sorted.fold((0, 0), |(copied, noted), (lane, (copy, note))| (copied | copy << lane, noted | note << lane))
            })
        )
    }

    fn scalar(&self, digest: &Digest, entry: usize) -> Sides {
        let is_eligible =
            self.classes.is_none_or(|classes| classes >> (digest.ids[entry] % (1 << CLASS_BITS)) & 1 != 0)
                && self.mask.is_none_or(|mask| is_visible(digest.masks[entry], mask));
        let side = |shape: &Shape, [x, y, z]: &[Vec<i32>; 3]| {
            let at = [x[entry], y[entry], if self.is_volumetric { z[entry] } else { 0 }];
            let ring = self.bands.ring(at);
            (u64::from(is_eligible && at[0] >= 0 && shape.contains(at)), [0, 1, 2].map(|band| u64::from(ring > band)))
        };
        let ((was, was_beyond), (is, is_beyond)) = (side(self.before, &digest.old), side(self.after, &digest.new));
        Sides { was, is, was_beyond, is_beyond }
    }

    /// A bit for each entry that the session may hold, and where they were and are.
    #[inline(always)]
    fn load<S: Simd, const DIMENSIONS: usize>(
        &self,
        simd: S,
        digest: &Digest,
        start: usize,
    ) -> (u64, Points<S, DIMENSIONS>, Points<S, DIMENSIONS>) {
        let mut eligible = u64::MAX;
        if let Some(classes) = self.classes {
            let class = u32x16::load_array_ref(simd, lanes(&digest.ids, start)) & ((1 << CLASS_BITS) - 1);
            eligible &= ((u32x16::splat(simd, classes) >> class) & 1).simd_gt(0).to_bitmask();
        }
        if let Some(mask) = self.mask {
            let masks = u32x16::load_array_ref(simd, lanes(&digest.masks, start));
            eligible &= masks.simd_eq(0).to_bitmask() | (masks & mask).simd_gt(0).to_bitmask();
        }
        (eligible, load(simd, &digest.old, start), load(simd, &digest.new, start))
    }

    #[inline(always)]
    fn vector<S: Simd, const DIMENSIONS: usize>(&self, simd: S, digest: &Digest, start: usize) -> Sides {
        let (eligible, old, new) = self.load::<S, DIMENSIONS>(simd, digest, start);
        let (was, is) = (eligible & self.before.test(&old), eligible & self.after.test(&new));
        let mut sides = Sides { was, is, ..Sides::default() };
        for (index, band) in self.bands.outer().iter().enumerate() {
            sides.was_beyond[index] = old.distance_squared(self.bands.anchor).simd_gt(band.beyond_squared).to_bitmask();
            sides.is_beyond[index] = new.distance_squared(self.bands.anchor).simd_gt(band.beyond_squared).to_bitmask();
        }
        sides
    }
}

#[inline(always)]
fn load<S: Simd, const DIMENSIONS: usize>(simd: S, columns: &[Vec<i32>; 3], start: usize) -> Points<S, DIMENSIONS> {
    let mut points = [i32x16::splat(simd, 0); DIMENSIONS];
    for (along, column) in points.iter_mut().zip(columns) {
        *along = i32x16::load_array_ref(simd, lanes(column, start));
    }
    Points(points)
}
