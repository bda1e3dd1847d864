//! The grid pass, which tells a library what enters and leaves each view. None of them has a spatial index.

use kenning_bench::contest::{CELL, RADIUS, SCENE, Truth};
use serde::Serialize;

const WIDTH: usize = (SCENE.side / CELL).ceil() as usize;

/// The entities that one session gained and lost in a tick.
#[derive(Clone, Default, Serialize)]
pub struct ViewChange {
    pub entered: Vec<usize>,
    pub left: Vec<usize>,
}

pub struct Grid {
    /// Where each cell starts in `sorted`.
    starts: Vec<usize>,
    /// The entities and their positions, by cell.
    sorted: Vec<(usize, [f32; 2])>,
    in_view: Vec<usize>,
    /// By session.
    held: Vec<Vec<usize>>,
    changes: Vec<ViewChange>,
    /// False between sessions. Within one, whether the entity was held and has not been seen again.
    is_missing: Vec<bool>,
}

impl Grid {
    pub fn new() -> Self {
        Self {
            starts: vec![0; WIDTH * WIDTH + 1],
            sorted: vec![(0, [0.0; 2]); SCENE.entities],
            in_view: vec![0; SCENE.entities + 1],
            held: vec![Vec::new(); SCENE.sessions],
            changes: vec![ViewChange::default(); SCENE.sessions],
            is_missing: vec![false; SCENE.entities],
        }
    }

    /// Gives each session's change since the last pass.
    pub fn pass(&mut self, truth: &Truth) -> &[ViewChange] {
        self.sort(truth.positions());
        for (session, &eye) in truth.viewpoints().iter().enumerate() {
            let count = self.scan(eye);
            self.diff(session, count);
        }
        &self.changes
    }

    fn sort(&mut self, positions: &[[f32; 2]]) {
        let cell = |[x, y]: [f32; 2]| line(y) * WIDTH + line(x);
        self.starts.fill(0);
        positions.iter().for_each(|&position| self.starts[cell(position)] += 1);
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        for (entity, &position) in positions.iter().enumerate() {
            let start = &mut self.starts[cell(position)];
            *start -= 1;
            self.sorted[*start] = (entity, position);
        }
    }

    /// Fills `in_view`, and gives how many that took.
    fn scan(&mut self, [x, y]: [f32; 2]) -> usize {
        let mut count = 0;
        for row in line(y - RADIUS)..=line(y + RADIUS) {
            let starts = &self.starts[row * WIDTH..];
            for &(entity, at) in &self.sorted[starts[line(x - RADIUS)]..starts[line(x + RADIUS) + 1]] {
                self.in_view[count] = entity;
                count += usize::from((at[0] - x).powi(2) + (at[1] - y).powi(2) <= RADIUS * RADIUS);
            }
        }
        count
    }

    fn diff(&mut self, session: usize, count: usize) {
        let (held, change, in_view) = (&mut self.held[session], &mut self.changes[session], &self.in_view[..count]);
        held.iter().for_each(|&entity| self.is_missing[entity] = true);
        let mut was_missing = |entity: usize| std::mem::take(&mut self.is_missing[entity]);
        change.entered.clear();
        change.entered.extend(in_view.iter().filter(|&&entity| !was_missing(entity)));
        change.left.clear();
        change.left.extend(held.iter().filter(|&&entity| was_missing(entity)));
        in_view.clone_into(held);
    }
}

/// The row or column that a coordinate is in, or the nearest.
fn line(metres: f32) -> usize {
    ((metres / CELL) as u32 as usize).min(WIDTH - 1)
}
