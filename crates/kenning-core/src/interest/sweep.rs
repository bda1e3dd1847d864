//! Finding the unchanged entities that a shape's move brings into question.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use super::outline::Outline;
use super::select::Scratch;
use super::shape::{Cover, Points, Shape};
use crate::base::NetId;
use crate::base::geometry::{Bounds, Cell, Fine};
use crate::base::memory::{prefetch_all, prefetch_from};
use crate::base::simd::{self, LANES, Level, dispatch, ones};
use crate::replica::{Block, PATCH_BITS, PLACE_BITS, Zone, place_shift};

/// What each pass of a sweep leaves for the next. A pass starts to load what the next will read, so that cache misses
/// overlap.
#[derive(Default)]
pub(super) struct Trail {
    /// Each with its first cell, and a bit for each cell in question.
    patches: Vec<(u32, Cell, u64)>,
    /// Each with its cell's lowest corner.
    blocks: Vec<(Block, Fine)>,
    /// An index in the pool, and a bit for each member in question from there on.
    members: Vec<(usize, u64)>,
}

struct Sweep<'a> {
    shapes: [&'a Shape; 2],
    zone: &'a Zone,
    classes: u32,
}

impl Scratch {
    /// Notes the entities of some classes that stand in the old shape or the new one, and not in both. It may note a few
    /// more.
    #[inline(never)]
    pub(super) fn sweep(&mut self, shapes: [&Shape; 2], zone: &Zone, classes: u32, level: Level) {
        let (sweep, trail, noted) = (Sweep { shapes, zone, classes }, &mut self.trail, &mut self.noted);
        dispatch!(
            level,
            simd => match zone.metric().volumetric {
                false => sweep.vector::<_, 2>(simd, trail, noted),
                true => sweep.vector::<_, 3>(simd, trail, noted),
            },
            sweep.scalar(noted)
        );
    }
}

/// The points of two boxes, each once.
#[inline(always)]
fn points_of([old, new]: [Bounds; 2]) -> impl Iterator<Item = Cell> {
    old.points().chain(new.points().filter(move |&point| !old.contains(point)))
}

/// A bit for each box that may be neither inside both outlines nor outside both.
#[inline(always)]
fn in_question<S: Simd, const DIMENSIONS: usize>(outlines: &[Outline<'_>; 2], middles: &Points<S, DIMENSIONS>) -> u64 {
    let (old, new) = (outlines[0].test(middles), outlines[1].test(middles));
    (old.touched | new.touched) & !(old.inside & new.inside) & ((1 << LANES) - 1)
}

impl Sweep<'_> {
    fn scalar(&self, noted: &mut Vec<NetId>) {
        let (metric, grid, replicas, [old, new]) =
            (self.zone.metric(), self.zone.grid(), self.zone.replicas(), self.shapes);
        for cell in points_of(self.shapes.map(|shape| metric.cells_in(shape.bounds()))) {
            let cover = old.cover(cell, metric);
            if cover == Cover::Edge || cover != new.cover(cell, metric) {
                let ids = grid.members(cell).iter().filter(|it| it.is_among(self.classes)).map(|it| it.id());
                noted.extend(ids.filter(|&id| old.contains(replicas.get(id).at) != new.contains(replicas.get(id).at)));
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd, const DIMENSIONS: usize>(&self, simd: S, trail: &mut Trail, noted: &mut Vec<NetId>) {
        self.find_patches::<S, DIMENSIONS>(simd, trail);
        self.find_blocks(trail);
        self.find_members::<S, DIMENSIONS>(simd, trail);
        let members = &self.zone.grid().pool.members[..];
        for &(first, lanes) in &trail.members {
            for member in ones(lanes).map(|lane| members[first + lane]).filter(|it| it.is_among(self.classes)) {
                self.zone.replicas().prefetch(member.id());
                noted.push(member.id());
            }
        }
    }

    #[inline(always)]
    fn find_patches<S: Simd, const DIMENSIONS: usize>(&self, simd: S, trail: &mut Trail) {
        let (metric, grid) = (self.zone.metric(), self.zone.grid());
        let outlines = self.shapes.map(|shape| Outline::new(shape, metric.half_cell(), DIMENSIONS));
        let lanes = i32x16::from_fn(simd, |lane| lane as i32);
        let cells = [lanes & ((1 << PATCH_BITS) - 1), lanes >> PATCH_BITS, i32x16::splat(simd, 0)];
        let patch_of = |[x, y, z]: Cell| [x >> PATCH_BITS, y >> PATCH_BITS, z];
        let [old, new] = self.shapes.map(|shape| {
            let Bounds { low, high } = metric.cells_in(shape.bounds());
            Bounds { low: patch_of(low), high: patch_of(high) }
        });
        trail.patches.clear();
        for (patches, seen) in [(old, Bounds::EMPTY), (new, old)] {
            let along = |axis: usize| patches.low[axis]..patches.high[axis] + 1;
            for z in along(2) {
                for y in along(1) {
                    for x in along(0).filter(|&x| !seen.contains([x, y, z])) {
                        let first = [x << PATCH_BITS, y << PATCH_BITS, z];
                        let mut middles = Points([lanes; DIMENSIONS]);
                        for (axis, middle) in middles.0.iter_mut().enumerate() {
                            *middle = ((cells[axis] + first[axis]) << metric.cell_shift) + metric.half_cell();
                        }
                        let found = in_question(&outlines, &middles);
                        if let Some(patch) = (found != 0).then(|| grid.patch_of(first)).flatten() {
                            prefetch_all(&grid.patches[patch as usize]);
                            trail.patches.push((patch, first, found));
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn find_blocks(&self, trail: &mut Trail) {
        let (metric, grid) = (self.zone.metric(), self.zone.grid());
        trail.blocks.clear();
        for &(patch, [x, y, z], mut cells) in &trail.patches {
            let patch = &grid.patches[patch as usize].0;
            cells &= (0..LANES).fold(0, |occupied, cell| occupied | u64::from(patch[cell].len() != 0) << cell);
            for index in ones(cells) {
                let cell = [x + (index as i32 & ((1 << PATCH_BITS) - 1)), y + (index as i32 >> PATCH_BITS), z];
                let block = patch[index % LANES];
                prefetch_from(&grid.pool.places, block.start as usize);
                prefetch_from(&grid.pool.places, block.start as usize + LANES - 1);
                trail.blocks.push((block, cell.map(|coordinate| coordinate << metric.cell_shift)));
            }
        }
    }

    #[inline(always)]
    fn find_members<S: Simd, const DIMENSIONS: usize>(&self, simd: S, trail: &mut Trail) {
        let (pool, shift) = (&self.zone.grid().pool, place_shift(self.zone.metric()));
        let half_step = (1 << shift) / 2;
        let outlines = self.shapes.map(|shape| Outline::new(shape, half_step, DIMENSIONS));
        trail.members.clear();
        for &(block, corner) in &trail.blocks {
            let (mut first, end) = (block.start as usize, (block.start + block.len()) as usize);
            while first < end {
                let places = u32x16::load_array_ref(simd, simd::lanes(&pool.places, first));
                let mut middles = Points([places.bitcast::<i32x16<S>>(); DIMENSIONS]);
                for (axis, middle) in middles.0.iter_mut().enumerate() {
                    let steps = (*middle >> (axis as u32 * PLACE_BITS)) & ((1 << PLACE_BITS) - 1);
                    *middle = (steps << shift) + (corner[axis] + half_step);
                }
                let found = in_question(&outlines, &middles) & ((1 << LANES.min(end - first)) - 1);
                // Which vectors have a find does not predict, so each is written, and then kept or not.
                prefetch_from(&pool.members, if found == 0 { 0 } else { first + found.trailing_zeros() as usize });
                trail.members.push((first, found));
                trail.members.truncate(trail.members.len() - usize::from(found == 0));
                first += LANES;
            }
        }
    }
}
