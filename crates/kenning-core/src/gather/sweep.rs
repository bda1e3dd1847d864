//! Finding the unchanged entities that a shape's move brings into question.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::shape::{Cover, Points, Shape};
use super::{Gather, Scratch};
use crate::index::{CELLS_AT_ONCE, Member, Space};
use crate::memory::prefetch;
use crate::metric::{Cell, Fine, Metric};
use crate::simd::{LANES, dispatch, ones};

/// More cells than any Sphere's window has on an axis.
const WIDEST: usize = 16;

/// An anchor and a squared radius.
type Ball = (Fine, f32);

impl Gather<'_> {
    /// Notes the entities that stand in the old shape or the new one, and not in both.
    #[inline(never)]
    pub(super) fn sweep(&mut self, space: &Space) {
        let (old, new, metric) = (&self.before.shape, &self.view.geometry.shape, &space.metric);
        let Scratch { cells: edges, members, noted, .. } = self.scratch;
        edges.clear();
        if !as_ball(old).zip(as_ball(new)).is_some_and(|balls| find_rims(balls, old, new, metric, edges)) {
            find_edges(old, new, metric, edges);
        }
        for cells in edges.chunks(CELLS_AT_ONCE) {
            let len = space.grid.copy_members(cells, members);
            let members = &members[..len.next_multiple_of(LANES)];
            let mut note = |first: usize, crossed: u64| {
                for member in ones(crossed).filter_map(|lane| members[..len].get(first + lane)) {
                    if member.is_among(self.variant.classes) {
                        prefetch(space.replicas.get(member.id()));
                        noted.push(member.id());
                    }
                }
            };
            dispatch!(
                self.level,
                simd => for (first, members) in (0..).step_by(4 * LANES).zip(members.chunks(4 * LANES)) {
                    let mut crossed = 0;
                    for (index, members) in members.as_chunks().0.iter().enumerate() {
                        let [x, y, z] = transpose(simd, members);
                        let [was, is] = match metric.volumetric {
                            false => [old.test(&Points([x, y])), new.test(&Points([x, y]))],
                            true => [old.test(&Points([x, y, z])), new.test(&Points([x, y, z]))],
                        };
                        crossed |= (was ^ is) << (index * LANES);
                    }
                    note(first, crossed);
                },
                for (index, member) in members[..len].iter().enumerate() {
                    note(index, (old.contains(member.at) != new.contains(member.at)).into());
                }
            );
        }
    }
}

/// The members' coordinates, an axis to a vector.
#[inline(always)]
fn transpose<S: Simd>(simd: S, members: &[Member; LANES]) -> [i32x16<S>; 3] {
    let mut words = [[0; 4]; LANES];
    for (words, member) in words.iter_mut().zip(members) {
        *words = member.words();
    }
    let quarters = words.as_flattened().as_chunks().0;
    let load = |quarter: usize| i32x16::load_array_ref(simd, &quarters[quarter]);
    let ((early_even, early_odd), (late_even, late_odd)) =
        (load(0).deinterleave(load(1)), load(2).deinterleave(load(3)));
    let (x, z) = early_even.deinterleave(late_even);
    [x, early_odd.unzip_low(late_odd), z]
}

/// Lists the cells that are neither inside both shapes nor outside both.
fn find_edges(old: &Shape, new: &Shape, metric: &Metric, edges: &mut Vec<Cell>) {
    let (old_cells, new_cells) = (metric.cells_in(old.bounds()), metric.cells_in(new.bounds()));
    let cells = old_cells.points().chain(new_cells.points().filter(|&cell| !old_cells.contains(cell)));
    cells.for_each(|cell| {
        let cover = old.cover(cell, metric);
        if cover == Cover::Edge || cover != new.cover(cell, metric) {
            edges.push(cell);
        }
    });
}

fn as_ball(shape: &Shape) -> Option<Ball> {
    match *shape {
        Shape::Sphere { anchor, radius_squared, .. } => Some((anchor, radius_squared)),
        _ => None,
    }
}

/// Lists the cells that are neither inside both balls nor outside both, unless the two are far apart. A squared
/// distance is a sum over the axes, so each axis is worked out once.
fn find_rims(balls: (Ball, Ball), old: &Shape, new: &Shape, metric: &Metric, edges: &mut Vec<Cell>) -> bool {
    let cells = metric.cells_in(old.bounds().union(new.bounds()));
    let counts = [0, 1, 2].map(|axis| (cells.high[axis] - cells.low[axis] + 1).max(0) as usize);
    if counts.iter().any(|&count| count > WIDEST) {
        return false;
    }
    // To the nearest point of a cell from each anchor, and then to the farthest.
    let mut squares = [[[0.0; 4]; WIDEST]; 3];
    for axis in 0..metric.dimensions() {
        for (squares, cell) in squares[axis][..counts[axis]].iter_mut().zip(cells.low[axis]..) {
            let (low, high) = (cell << metric.cell_shift, ((cell + 1) << metric.cell_shift) - 1);
            let (old, new) = (balls.0.0[axis], balls.1.0[axis]);
            let near = |anchor: i32| (low - anchor).max(anchor - high).max(0);
            let far = |anchor: i32| (anchor - low).max(high - anchor);
            *squares = [near(old), near(new), far(old), far(new)].map(|offset| offset as f32 * offset as f32);
        }
    }
    let limits = [balls.0.1, balls.1.1, balls.0.1, balls.1.1];
    let mut row = [[0; 3]; WIDEST + 1];
    for (layer, z) in (cells.low[2]..).zip(&squares[2][..counts[2]]) {
        for (line, y) in (cells.low[1]..).zip(&squares[1][..counts[1]]) {
            let mut found = 0;
            for (column, x) in (cells.low[0]..).zip(&squares[0][..counts[0]]) {
                let within = |lane: usize| x[lane] + y[lane] + z[lane] <= limits[lane];
                row[found] = [column, line, layer];
                found += usize::from((within(0) | within(1)) & !(within(2) & within(3)));
            }
            edges.extend_from_slice(&row[..found]);
        }
    }
    true
}
