//! The fast path: testing sorted changes a vector at a time, and copying the records that a session is owed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::bands::Bands;
use super::findings::Findings;
use super::shape::{Points, Shape, distance_squared};
use crate::base::Visibility;
use crate::base::geometry::{Bounds, Fine};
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
    /// Copy all that is in the shape.
    CopyAll,
}

pub(super) struct Scan<'a> {
    task: Task,
    before: &'a Shape,
    after: &'a Shape,
    bands: &'a Bands,
    /// `None` if no entry need be left out for its class or its mask.
    classes: Option<u32>,
    mask: Option<u32>,
    has_darks: bool,
    /// Other balls, each before and after, whose insides count as outside its own shape.
    taken: &'a [[Ball; 2]],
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
            Self::CopyAll => (is, 0),
            Self::CopyRing(ring) | Self::NoteRing(ring) => {
                let inside = is & beyond(ring - 1)[1] & if ring < rings { !beyond(ring)[1] } else { u64::MAX };
                if self == Self::CopyRing(ring) { (inside, 0) } else { (0, inside) }
            }
        }
    }
}

/// A centre and a squared radius.
pub(super) type Ball = (Fine, f32);

/// Rounding to `f32` moves a rim by less than this share of its radius.
const ROUNDING: f32 = 1e-4;

#[inline(always)]
fn bounds_of((centre, radius_squared): Ball) -> Bounds {
    Bounds::around(centre, (radius_squared.max(0.0).sqrt() * (1.0 + ROUNDING)) as i32 + 1)
}

/// Whether every point that passes the test of one ball passes that of another.
#[inline(always)]
fn is_within(inner: Ball, outer: Ball) -> bool {
    distance_squared(inner.0, outer.0).sqrt() + inner.1.max(0.0).sqrt() < outer.1.sqrt() * (1.0 - ROUNDING)
}

/// Has `findings` take what `$sort` makes of each vector of entries within some bounds. The scalar twin is the general one.
macro_rules! kernel {
    ($scan:ident, $level:ident, $changes:ident, $bounds:expr, $findings:ident, |$simd:ident, $start:ident| $sort:block) => {
        dispatch!(
            $level,
            $simd => $findings.take::<DIMENSIONS>($changes, $bounds, #[inline(always)] move |Range { start: $start, .. }| $sort),
            $scan.run_generally::<DIMENSIONS>($changes, $bounds, $level, $findings)
        )
    };
}

impl<'a> Scan<'a> {
    /// From one shape to another.
    #[inline(always)]
    pub fn new(
        task: Task,
        [before, after]: [&'a Shape; 2],
        bands: &'a Bands,
        mask: u32,
        variant: &Variant,
        zone: &Zone,
        rules: &Rules,
    ) -> Self {
        Self {
            task,
            before,
            after,
            bands,
            classes: (!variant.observes_all).then_some(variant.classes),
            mask: rules.has_masked.then_some(mask),
            has_darks: rules.has_fogged,
            taken: &[],
            is_volumetric: zone.metric().volumetric,
        }
    }

    pub fn outside(self, taken: &'a [[Ball; 2]]) -> Self {
        Self { taken, ..self }
    }

    #[inline(always)]
    pub fn run(&self, changes: &SortedChanges, findings: &mut Findings<'_>) {
        if changes.is_empty() {
            return;
        }
        let level = findings.level;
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
        let (Some(before), Some(after), []) = (self.before.as_ball(), self.after.as_ball(), self.taken) else {
            return self.run_generally::<DIMENSIONS>(changes, bounds, level, findings);
        };
        match (self.task, self.bands.circles()) {
            (Task::Follow, Some([])) => {
                self.follow_ball::<DIMENSIONS, true>([before, after], changes, bounds, level, findings)
            }
            (Task::Follow, Some(&[edge, ..])) => {
                let inmost = (self.bands.anchor, edge * self.bands.radius_squared);
                match changes.travellers().filter(|_| is_within(inmost, before) && is_within(inmost, after)) {
                    // Only a traveller can cross an edge, so the others need testing only as far as ring 0 goes.
                    Some(travellers) => {
                        self.follow_ball::<DIMENSIONS, false>([inmost; 2], changes, bounds_of(inmost), level, findings);
                        self.follow_circles::<DIMENSIONS, false>([before, after], travellers, bounds, level, findings);
                    }
                    None => self.follow_circles::<DIMENSIONS, true>([before, after], changes, bounds, level, findings),
                }
            }
            (Task::CopyAll, _) => self.copy_ring::<DIMENSIONS>(-1.0, after, changes, level, findings),
            (Task::CopyRing(ring), Some(circles)) => {
                let edge = |ring: usize| circles.get(ring).map(|edge| edge * self.bands.radius_squared);
                let outer = edge(ring).map(|edge| (self.bands.anchor, edge));
                match (edge(ring - 1), outer) {
                    (Some(inner), None) => self.copy_ring::<DIMENSIONS>(inner, after, changes, level, findings),
                    (Some(inner), Some(outer)) if is_within(outer, after) => {
                        self.copy_ring::<DIMENSIONS>(inner, outer, changes, level, findings)
                    }
                    _ => self.run_generally::<DIMENSIONS>(changes, bounds, level, findings),
                }
            }
            _ => self.run_generally::<DIMENSIONS>(changes, bounds, level, findings),
        }
    }

    /// Copies what is in `ball`, and beyond the `inner` edge of a ring.
    #[inline(never)]
    fn copy_ring<const DIMENSIONS: usize>(
        &self,
        inner: f32,
        ball: Ball,
        changes: &SortedChanges,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        let (anchor, is_filtered, new) =
            (self.bands.anchor, self.is_filtered(), changes.columns::<DIMENSIONS>(&changes.new));
        kernel!(self, level, changes, bounds_of(ball), findings, |simd, start| {
            let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
            let new = load(simd, new, start);
            let from_anchor = new.distance_squared(anchor);
            let from_middle = if ball.0 == anchor { from_anchor } else { new.distance_squared(ball.0) };
            (eligible & (from_anchor.simd_gt(inner) & from_middle.simd_le(ball.1)).to_bitmask(), 0)
        })
    }

    /// [`Task::Follow`], with bands that are the same for every class.
    #[inline(never)]
    fn follow_circles<const DIMENSIONS: usize, const COPIES: bool>(
        &self,
        [before, after]: [Ball; 2],
        changes: &SortedChanges,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        let (&Bands { anchor, radius_squared, .. }, is_filtered) = (self.bands, self.is_filtered());
        let circles = self.bands.circles().unwrap_or_default();
        let (old, new) = (changes.columns::<DIMENSIONS>(&changes.old), changes.columns::<DIMENSIONS>(&changes.new));
        let inmost = circles[0] * radius_squared;
        kernel!(self, level, changes, bounds, findings, |simd, start| {
            let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
            let (old, new) = (load(simd, old, start), load(simd, new, start));
            let was = old.distance_squared(before.0).simd_le(before.1);
            let is = new.distance_squared(after.0).simd_le(after.1);
            let (old, new) = (old.distance_squared(anchor), new.distance_squared(anchor));
            let mut noted = was ^ is;
            for edge in circles {
                noted |= was & old.simd_gt(edge * radius_squared) & new.simd_le(edge * radius_squared);
            }
            let copied = if COPIES { (was & is & old.simd_le(inmost) & new.simd_le(inmost)).to_bitmask() } else { 0 };
            (eligible & copied, eligible & noted.to_bitmask())
        })
    }

    /// The same with no bands, compiled by itself so that little is left to decide for each vector.
    #[inline(always)]
    fn follow_ball<const DIMENSIONS: usize, const NOTES: bool>(
        &self,
        [before, after]: [Ball; 2],
        changes: &SortedChanges,
        bounds: Bounds,
        level: Level,
        findings: &mut Findings<'_>,
    ) {
        let (is_filtered, is_still) = (self.is_filtered(), NOTES && before == after);
        let (old, new) = (changes.columns::<DIMENSIONS>(&changes.old), changes.columns::<DIMENSIONS>(&changes.new));
        kernel!(self, level, changes, bounds, findings, |simd, start| {
            let eligible = if is_filtered { self.eligible(simd, changes, start) } else { u64::MAX };
            let is = eligible & load(simd, new, start).within(after);
            if is_still && !changes.has_moves(start) {
                return (is, 0);
            }
            let was = eligible & load(simd, old, start).within(before);
            (was & is, if NOTES { was ^ is } else { 0 })
        })
    }

    #[inline(always)]
    fn is_filtered(&self) -> bool {
        self.classes.is_some() || self.mask.is_some()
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
            && self.mask.is_none_or(|mask| {
                let dark = if self.has_darks { changes.darks[entry] } else { 0 };
                Visibility { tags: changes.tags[entry], dark }.admits(mask)
            });
        let side = |moment: usize, shape: &Shape, [x, y, z]: &[Vec<i32>; 3]| {
            let at = [x[entry], y[entry], if self.is_volumetric { z[entry] } else { 0 }];
            let ring = self.bands.ring(at, || Member(changes.ids[entry]).class());
            let is_taken = self.taken.iter().any(|balls| distance_squared(at, balls[moment].0) <= balls[moment].1);
            (u64::from(is_eligible && at[0] >= 0 && shape.contains(at) && !is_taken), ring)
        };
        let ((was, old_ring), (is, new_ring)) = (side(0, self.before, &changes.old), side(1, self.after, &changes.new));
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
            let tags = u32x16::load_array_ref(simd, lanes(&changes.tags, start));
            eligible &= tags.simd_eq(0).to_bitmask() | (tags & mask).simd_gt(0).to_bitmask();
            if self.has_darks {
                let dark = u32x16::load_array_ref(simd, lanes(&changes.darks, start));
                eligible &= dark.simd_eq(0).to_bitmask() | !(dark & mask).simd_eq(mask).to_bitmask();
            }
        }
        eligible
    }

    #[inline(always)]
    fn vector<S: Simd, const DIMENSIONS: usize>(&self, simd: S, changes: &SortedChanges, start: usize) -> (u64, u64) {
        let eligible = self.eligible(simd, changes, start);
        let old = load(simd, changes.columns::<DIMENSIONS>(&changes.old), start);
        let new = load(simd, changes.columns::<DIMENSIONS>(&changes.new), start);
        let (mut was, mut is) = (eligible & self.before.test(&old), eligible & self.after.test(&new));
        for &[before, after] in self.taken {
            (was, is) = (was & !old.within(before), is & !new.within(after));
        }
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
