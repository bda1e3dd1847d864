//! The fast path: testing a digest's entries a vector at a time, and copying the records that a session is owed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::bands::Bands;
use super::holding::is_visible;
use super::shape::{Points, Shape};
use crate::index::{CLASS_BITS, Digest};
use crate::metric::Bounds;
use crate::simd::{LANES, Level, dispatch, lanes, ones};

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

/// Up to 64 entries from `first`, with a bit for each one to copy and each one to note.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    first: usize,
    copied: u64,
    noted: u64,
}

const WORD: usize = u64::BITS as usize;

pub(super) struct Findings<'a> {
    pub out: &'a mut Vec<u8>,
    pub noted: &'a mut Vec<u32>,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<&'a mut Vec<(u32, usize)>>,
    pub ranges: &'a mut Vec<Range<u32>>,
    pub words: &'a mut Vec<Word>,
}

impl Findings<'_> {
    fn take_words(&mut self, digest: &Digest) {
        // A run that ends with one word may go on in the next.
        let mut run = 0..0;
        for &Word { first, mut copied, noted } in self.words.iter() {
            self.noted.extend(ones(noted).map(|entry| digest.id(first + entry)));
            if let Some(tally) = &mut self.tally {
                tally.extend(ones(copied).map(|entry| (digest.id(first + entry), digest.record_len(first + entry))));
            }
            while copied != 0 {
                let carried = copied.wrapping_add(1 << copied.trailing_zeros());
                let start = first + copied.trailing_zeros() as usize;
                copied &= carried;
                if start != run.end {
                    digest.copy(std::mem::replace(&mut run, start..start), self.out);
                }
                run.end = first + carried.trailing_zeros() as usize;
            }
        }
        digest.copy(run, self.out);
    }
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
    pub fn run(&self, digest: &Digest, level: Level, findings: &mut Findings<'_>) {
        if digest.is_empty() {
            return;
        }
        let Bounds { low, high } = self.before.bounds();
        let reached = Bounds { low: low.map(|fine| fine - digest.reach), high: high.map(|fine| fine + digest.reach) };
        digest.ranges_in(reached.union(self.after.bounds()), findings.ranges);
        let (ranges, words) = (&*findings.ranges, &mut *findings.words);
        dispatch!(
            level,
            simd => match self.is_volumetric {
                false => self.test::<LANES>(ranges, words, #[inline(always)] |start| self.vector::<_, 2>(simd, digest, start)),
                true => self.test::<LANES>(ranges, words, #[inline(always)] |start| self.vector::<_, 3>(simd, digest, start)),
            },
            self.test::<1>(ranges, words, |entry| self.scalar(digest, entry))
        );
        findings.take_words(digest);
    }

    /// Fills `words` from `sides`, which tests `WIDTH` entries.
    #[inline(always)]
    fn test<const WIDTH: usize>(&self, ranges: &[Range<u32>], words: &mut Vec<Word>, sides: impl Fn(usize) -> Sides) {
        words.clear();
        for range in ranges {
            let (mut first, end) = (range.start as usize, range.end as usize);
            while first < end {
                let (len, mut copied, mut noted, mut offset) = (WORD.min(end - first), 0, 0, 0);
                while offset < len {
                    let (copy, note) = self.task.sort(sides(first + offset));
                    copied |= copy << offset;
                    noted |= note << offset;
                    offset += WIDTH;
                }
                let valid = u64::MAX >> (WORD - len);
                words.push(Word { first, copied: copied & valid, noted: noted & valid });
                first += WORD;
            }
        }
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

    #[inline(always)]
    fn vector<S: Simd, const DIMENSIONS: usize>(&self, simd: S, digest: &Digest, start: usize) -> Sides {
        let mut eligible = u64::MAX;
        if let Some(classes) = self.classes {
            let class = u32x16::load_array_ref(simd, lanes(&digest.ids, start)) & ((1 << CLASS_BITS) - 1);
            eligible &= ((u32x16::splat(simd, classes) >> class) & 1).simd_gt(0).to_bitmask();
        }
        if let Some(mask) = self.mask {
            let masks = u32x16::load_array_ref(simd, lanes(&digest.masks, start));
            eligible &= masks.simd_eq(0).to_bitmask() | (masks & mask).simd_gt(0).to_bitmask();
        }
        let old = load::<S, DIMENSIONS>(simd, &digest.old, start);
        let new = load::<S, DIMENSIONS>(simd, &digest.new, start);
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
