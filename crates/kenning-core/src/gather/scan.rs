//! The fast path: testing a digest's entries a vector at a time, and copying the records that a session is owed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16, u32x16};

use super::bands::Bands;
use super::shape::{Points, Shape};
use crate::index::Digest;
use crate::metric::Bounds;
use crate::simd::{LANES, lanes, ones};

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

pub(super) struct Findings<'a> {
    pub out: &'a mut Vec<u8>,
    pub noted: &'a mut Vec<u32>,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<&'a mut Vec<(u32, usize)>>,
    pub ranges: &'a mut Vec<Range<u32>>,
}

impl Findings<'_> {
    #[inline(always)]
    fn copy(&mut self, digest: &Digest, run: Range<usize>) {
        digest.copy(run.clone(), self.out);
        if let Some(tally) = &mut self.tally {
            tally.extend(run.map(|entry| (digest.ids[entry], digest.record_len(entry))));
        }
    }
}

impl Scan<'_> {
    #[inline]
    pub fn run(&self, digest: &Digest, level: Level, findings: &mut Findings<'_>) {
        if digest.is_empty() {
            return;
        }
        let is_plain = self.task == Task::Follow && self.bands.outer().is_empty();
        match (self.is_volumetric, is_plain) {
            (false, true) => dispatch!(level, simd => self.run_on::<_, 2, true>(simd, digest, findings)),
            (false, false) => dispatch!(level, simd => self.run_on::<_, 2, false>(simd, digest, findings)),
            (true, true) => dispatch!(level, simd => self.run_on::<_, 3, true>(simd, digest, findings)),
            (true, false) => dispatch!(level, simd => self.run_on::<_, 3, false>(simd, digest, findings)),
        }
    }

    #[inline(always)]
    fn run_on<S: Simd, const DIMENSIONS: usize, const IS_PLAIN: bool>(
        &self,
        simd: S,
        digest: &Digest,
        findings: &mut Findings<'_>,
    ) {
        let Bounds { low, high } = self.before.bounds();
        let reached = Bounds { low: low.map(|fine| fine - digest.reach), high: high.map(|fine| fine + digest.reach) };
        digest.ranges_in(reached.union(self.after.bounds()), findings.ranges);
        for index in 0..findings.ranges.len() {
            let range = findings.ranges[index].start as usize..findings.ranges[index].end as usize;
            // A run that ends with one word may go on in the next.
            let mut run = 0..0;
            for first in range.clone().step_by(u64::BITS as usize) {
                let len = (range.end - first).min(u64::BITS as usize);
                let (mut copied, mut noted) = (0, 0);
                for offset in (0..len).step_by(LANES) {
                    let (copy, note) = self.test::<S, DIMENSIONS, IS_PLAIN>(simd, digest, first + offset);
                    copied |= copy << offset;
                    noted |= note << offset;
                }
                let valid = u64::MAX >> (u64::BITS as usize - len);
                for entry in ones(noted & valid) {
                    findings.noted.push(digest.ids[first + entry]);
                }
                copied &= valid;
                while copied != 0 {
                    let carried = copied.wrapping_add(1 << copied.trailing_zeros());
                    let (start, end) =
                        (first + copied.trailing_zeros() as usize, first + carried.trailing_zeros() as usize);
                    copied &= carried;
                    if start != run.end {
                        if !run.is_empty() {
                            findings.copy(digest, run);
                        }
                        run = start..start;
                    }
                    run.end = end;
                }
            }
            if !run.is_empty() {
                findings.copy(digest, run);
            }
        }
    }

    /// Which of a vector of entries to copy, and which to note.
    #[inline(always)]
    fn test<S: Simd, const DIMENSIONS: usize, const IS_PLAIN: bool>(
        &self,
        simd: S,
        digest: &Digest,
        start: usize,
    ) -> (u64, u64) {
        let mut eligible = u64::MAX;
        if let Some(classes) = self.classes {
            eligible &= (u32x16::load_array_ref(simd, lanes(&digest.classes, start)) & classes).simd_gt(0).to_bitmask();
        }
        if let Some(mask) = self.mask {
            let masks = u32x16::load_array_ref(simd, lanes(&digest.masks, start));
            eligible &= (masks.simd_eq(0) | (masks & mask).simd_gt(0)).to_bitmask();
        }
        let (old, new) =
            (load::<S, DIMENSIONS>(simd, &digest.old, start), load::<S, DIMENSIONS>(simd, &digest.new, start));
        let (was, is) = (eligible & self.before.test(&old), eligible & self.after.test(&new));
        if IS_PLAIN {
            return (was & is, was ^ is);
        }
        let (was_beyond, is_beyond) = (self.beyond(&old), self.beyond(&new));
        match self.task {
            Task::Follow => {
                let moved_inwards = was_beyond[0] & !is_beyond[0] | was_beyond[1] & !is_beyond[1];
                (was & is & !was_beyond[0] & !is_beyond[0], was ^ is | was & moved_inwards)
            }
            Task::NoteAll => (0, was | is),
            Task::CopyRing(ring) => (is & is_beyond[ring - 1] & !is_beyond[ring], 0),
            Task::NoteRing(ring) => (0, is & is_beyond[ring - 1] & !is_beyond[ring]),
        }
    }

    /// Which points are beyond each band's inner edge.
    #[inline(always)]
    fn beyond<S: Simd, const DIMENSIONS: usize>(&self, points: &Points<S, DIMENSIONS>) -> [u64; 3] {
        let mut beyond = [0; 3];
        let distance_squared = points.distance_squared(self.bands.anchor);
        for (beyond, band) in beyond.iter_mut().zip(self.bands.outer()) {
            *beyond = distance_squared.simd_gt(band.beyond_squared).to_bitmask();
        }
        beyond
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
