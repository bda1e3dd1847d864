//! The fast path: testing sorted changes a vector at a time, and copying the records that a session is owed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};
use smallvec::SmallVec;

use super::View;
use super::bands::Bands;
use super::findings::Findings;
use super::shape::{Points, Shape};
use crate::base::geometry::{Bounds, Fine};
use crate::base::is_visible;
use crate::base::simd::{Level, dispatch, lanes};
use crate::replica::{CLASS_BITS, Member, SortedChanges, Zone};
use crate::schema::rules::{Rules, Variant};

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
    task: Task,
    before: &'a Shape,
    after: &'a Shape,
    bands: &'a Bands,
    /// `None` if no entry need be left out for its class or its mask.
    classes: Option<u32>,
    mask: Option<u32>,
    is_volumetric: bool,
}

impl Task {
    /// Which of some entries to copy, and which to note. Each argument has a bit for each: whether it `was` in the old
    /// shape and `is` in the new, and whether it was and is `beyond` the edge of one of `rings` outer rings.
    #[inline(always)]
    fn sort(self, [was, is]: [u64; 2], rings: usize, beyond: impl Fn(usize) -> [u64; 2]) -> (u64, u64) {
        match self {
            Self::Follow => {
                let (mut waits, mut moved_inwards) = (0, 0);
                for ring in 0..rings {
                    let [was_beyond, is_beyond] = beyond(ring);
                    waits |= was_beyond | is_beyond;
                    moved_inwards |= was_beyond & !is_beyond;
                }
                (was & is & !waits, was ^ is | was & moved_inwards)
            }
            Self::NoteAll => (0, was | is),
            Self::CopyRing(ring) | Self::NoteRing(ring) => {
                let inside = is & beyond(ring - 1)[1] & if ring < rings { !beyond(ring)[1] } else { u64::MAX };
                if self == Self::CopyRing(ring) { (inside, 0) } else { (0, inside) }
            }
        }
    }
}

impl<'a> Scan<'a> {
    /// From the shape `before` to the one that `view` has.
    #[inline(always)]
    pub fn new(task: Task, before: &'a Shape, view: &'a View, variant: &Variant, zone: &Zone, rules: &Rules) -> Self {
        Self {
            task,
            before,
            after: &view.geometry.shape,
            bands: &view.bands,
            classes: (!variant.observes_all).then_some(variant.classes),
            mask: rules.has_masks.then_some(view.mask),
            is_volumetric: zone.metric().volumetric,
        }
    }

    #[inline(always)]
    pub fn run(&self, changes: &SortedChanges, level: Level, findings: &mut Findings<'_>) {
        if changes.is_empty() {
            return;
        }
        match self.is_volumetric {
            false => self.run_in::<2>(changes, level, findings),
            true => self.run_in::<3>(changes, level, findings),
        }
    }

    #[inline(always)]
    fn run_in<const DIMENSIONS: usize>(&self, changes: &SortedChanges, level: Level, findings: &mut Findings<'_>) {
        let Bounds { low, high } = self.before.bounds();
        let reached = Bounds { low: low.map(|fine| fine - changes.reach), high: high.map(|fine| fine + changes.reach) };
        let bounds = reached.union(self.after.bounds());
        match (self.task, self.before.as_ball(), self.after.as_ball(), self.bands.outer()) {
            (Task::Follow, Some(before), Some(after), []) => {
                self.follow_ball::<DIMENSIONS>([before, after], changes, bounds, level, findings);
            }
            (Task::Follow | Task::CopyRing(_), Some(before), Some(after), _) if self.bands.are_circles() => {
                self.scan_circles::<DIMENSIONS>([before, after], changes, bounds, level, findings);
            }
            _ => self.run_generally::<DIMENSIONS>(changes, bounds, level, findings),
        }
    }

    /// The usual case with bands, which are then the same for every class.
    #[inline(never)]
    fn scan_circles<const DIMENSIONS: usize>(
        &self,
        [before, after]: [(Fine, f32); 2],
        changes: &SortedChanges,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        let (anchor, is_filtered) = (self.bands.anchor, self.classes.is_some() || self.mask.is_some());
        let edges: SmallVec<[f32; 8]> = self.bands.circles().collect();
        let (edges, new) = (&edges[..], changes.columns::<DIMENSIONS>(&changes.new));
        dispatch!(
            level,
            simd => if let Task::CopyRing(ring) = self.task {
                let (inner, outer) = (edges[ring - 1], edges.get(ring).copied().unwrap_or(f32::INFINITY));
                findings.take::<DIMENSIONS>(changes, bounds, #[inline(always)] move |Range { start, .. }| {
                    let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
                    let new = load(simd, new, start);
                    let away = new.distance_squared(anchor);
                    let is_in_shape = new.distance_squared(after.0).simd_le(after.1);
                    (eligible & (away.simd_gt(inner) & away.simd_le(outer) & is_in_shape).to_bitmask(), 0)
                })
            } else {
                let old = changes.columns::<DIMENSIONS>(&changes.old);
                findings.take::<DIMENSIONS>(changes, bounds, #[inline(always)] move |Range { start, .. }| {
                    let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
                    let (old, new) = (load(simd, old, start), load(simd, new, start));
                    let was = old.distance_squared(before.0).simd_le(before.1);
                    let is = new.distance_squared(after.0).simd_le(after.1);
                    let (old, new) = (old.distance_squared(anchor), new.distance_squared(anchor));
                    let mut noted = was ^ is;
                    for &edge in edges {
                        noted |= was & old.simd_gt(edge) & new.simd_le(edge);
                    }
                    let copied = was & is & old.simd_le(edges[0]) & new.simd_le(edges[0]);
                    (eligible & copied.to_bitmask(), eligible & noted.to_bitmask())
                })
            },
            self.run_generally::<DIMENSIONS>(changes, bounds, level, findings)
        )
    }

    /// The usual case, compiled by itself so that little is left to decide for each vector.
    #[inline(always)]
    fn follow_ball<const DIMENSIONS: usize>(
        &self,
        [before, after]: [(Fine, f32); 2],
        changes: &SortedChanges,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        dispatch!(
            level,
            simd => {
                let (before, after, is_filtered) = (before, after, self.classes.is_some() || self.mask.is_some());
                let (is_still, new) = (before == after, changes.columns::<DIMENSIONS>(&changes.new));
                findings.take::<DIMENSIONS>(changes, bounds, #[inline(always)] move |Range { start, .. }| {
                    let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
                    let is = eligible & load(simd, new, start).within(after);
                    if is_still && !changes.has_moves(start) {
                        return (is, 0);
                    }
                    let was = eligible & load(simd, changes.columns::<DIMENSIONS>(&changes.old), start).within(before);
                    Task::Follow.sort([was, is], 0, |_| [0; 2])
                })
            },
            self.run_generally::<DIMENSIONS>(changes, bounds, level, findings)
        )
    }

    #[inline(never)]
    fn run_generally<const DIMENSIONS: usize>(
        &self,
        changes: &SortedChanges,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        dispatch!(
            level,
            simd => findings.take::<DIMENSIONS>(changes, bounds, #[inline(always)] |entries| {
                self.vector::<_, DIMENSIONS>(simd, changes, entries.start)
            }),
            findings.take::<DIMENSIONS>(changes, bounds, |entries| {
                let sorted = entries.map(|entry| self.scalar(changes, entry)).enumerate();
                sorted.fold((0, 0), |(copied, noted), (lane, (copy, note))| (copied | copy << lane, noted | note << lane))
            })
        )
    }

    fn scalar(&self, changes: &SortedChanges, entry: usize) -> (u64, u64) {
        let is_eligible = self.classes.is_none_or(|classes| Member(changes.ids[entry]).is_among(classes))
            && self.mask.is_none_or(|mask| is_visible(changes.masks[entry], mask));
        let side = |shape: &Shape, [x, y, z]: &[Vec<i32>; 3]| {
            let at = [x[entry], y[entry], if self.is_volumetric { z[entry] } else { 0 }];
            let ring = self.bands.ring(at, Member(changes.ids[entry]).class());
            (u64::from(is_eligible && at[0] >= 0 && shape.contains(at)), ring)
        };
        let ((was, old_ring), (is, new_ring)) = (side(self.before, &changes.old), side(self.after, &changes.new));
        self.task
            .sort([was, is], self.bands.outer().len(), |edge| [old_ring, new_ring].map(|ring| u64::from(ring > edge)))
    }

    /// A bit for each entry whose class and mask let the session hold it.
    #[inline(always)]
    fn eligible<S: Simd>(&self, simd: S, changes: &SortedChanges, start: usize) -> u64 {
        let mut eligible = u64::MAX;
        if let Some(classes) = self.classes {
            eligible &= among(simd, classes, changes, start);
        }
        if let Some(mask) = self.mask {
            let masks = u32x16::load_array_ref(simd, lanes(&changes.masks, start));
            eligible &= masks.simd_eq(0).to_bitmask() | (masks & mask).simd_gt(0).to_bitmask();
        }
        eligible
    }

    #[inline(always)]
    fn vector<S: Simd, const DIMENSIONS: usize>(&self, simd: S, changes: &SortedChanges, start: usize) -> (u64, u64) {
        let eligible = self.eligible(simd, changes, start);
        let old = load(simd, changes.columns::<DIMENSIONS>(&changes.old), start);
        let new = load(simd, changes.columns::<DIMENSIONS>(&changes.new), start);
        let (was, is) = (eligible & self.before.test(&old), eligible & self.after.test(&new));
        let Bands { anchor, radius_squared, .. } = *self.bands;
        let (rings, old, new) = (self.bands.outer(), old.distance_squared(anchor), new.distance_squared(anchor));
        self.task.sort(
            [was, is],
            rings.len(),
            #[inline(always)]
            |ring| {
                let (mut was_beyond, mut is_beyond) = (0, 0);
                for edge in &rings[ring].edges {
                    let has_it =
                        if edge.classes == u32::MAX { u64::MAX } else { among(simd, edge.classes, changes, start) };
                    was_beyond |= has_it & old.simd_gt(edge.beyond_squared * radius_squared).to_bitmask();
                    is_beyond |= has_it & new.simd_gt(edge.beyond_squared * radius_squared).to_bitmask();
                }
                [was_beyond, is_beyond]
            },
        )
    }
}

/// A bit for each entry that is of one of these classes.
#[inline(always)]
fn among<S: Simd>(simd: S, classes: u32, changes: &SortedChanges, start: usize) -> u64 {
    let class = u32x16::load_array_ref(simd, lanes(&changes.ids, start)) & ((1 << CLASS_BITS) - 1);
    ((u32x16::splat(simd, classes) >> class) & 1).simd_gt(0).to_bitmask()
}

#[inline(always)]
fn load<S: Simd, const DIMENSIONS: usize>(
    simd: S,
    columns: [&[i32]; DIMENSIONS],
    start: usize,
) -> Points<S, DIMENSIONS> {
    let mut points = [i32x16::splat(simd, 0); DIMENSIONS];
    for (along, column) in points.iter_mut().zip(columns) {
        *along = i32x16::load_array_ref(simd, lanes(column, start));
    }
    Points(points)
}
