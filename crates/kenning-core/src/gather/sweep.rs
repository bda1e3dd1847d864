//! Finding the unchanged entities that a shape's move brings into question.

use super::Gather;
use super::shape::{Cover, Shape, distance_squared};
use crate::index::Space;
use crate::memory::prefetch;
use crate::metric::{Cell, Fine, Metric};

/// How many cells are looked up before any is read, so that their cache misses overlap.
const CELLS_AT_ONCE: usize = 64;
/// More cells than any Sphere's window has on an axis.
const WIDEST: usize = 16;

/// An anchor and a squared radius.
type Ball = (Fine, f32);

impl Gather<'_> {
    /// Notes the entities that stand in the old shape or the new one, and not in both.
    #[inline(never)]
    pub(super) fn sweep(&mut self, space: &Space) {
        let (old, new, metric) = (&self.before.shape, &self.view.geometry.shape, &space.metric);
        let (edges, noted, classes) = (&mut self.scratch.cells, &mut self.scratch.noted, self.variant.classes);
        edges.clear();
        if let Some((old, new)) =
            as_ball(old).zip(as_ball(new)).filter(|&balls| find_rims(balls, old, new, metric, edges))
        {
            let is_in = |at: Fine, (anchor, radius_squared): Ball| distance_squared(at, anchor) <= radius_squared;
            return note_crossed(space, edges, classes, noted, |at| is_in(at, old) != is_in(at, new));
        }
        let (old_cells, new_cells) = (metric.cells_in(old.bounds()), metric.cells_in(new.bounds()));
        let cells = old_cells.points().chain(new_cells.points().filter(|&cell| !old_cells.contains(cell)));
        cells.for_each(|cell| {
            let cover = old.cover(cell, metric);
            if cover == Cover::Edge || cover != new.cover(cell, metric) {
                edges.push(cell);
            }
        });
        note_crossed(space, edges, classes, noted, |at| old.contains(at) != new.contains(at));
    }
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

#[inline(always)]
fn note_crossed(space: &Space, cells: &[Cell], classes: u32, noted: &mut Vec<u32>, has_crossed: impl Fn(Fine) -> bool) {
    for batch in cells.chunks(CELLS_AT_ONCE) {
        let mut found = [&[][..]; CELLS_AT_ONCE];
        for (members, &cell) in found.iter_mut().zip(batch) {
            *members = space.grid.members(cell);
            let middle = members.get(members.len() / 2);
            [members.first(), middle, members.last()].into_iter().flatten().for_each(prefetch);
        }
        for &members in &found[..batch.len()] {
            for member in members {
                if has_crossed(member.at) && member.is_among(classes) {
                    prefetch(space.replicas.get(member.id()));
                    noted.push(member.id());
                }
            }
        }
    }
}
