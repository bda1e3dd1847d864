//! One archetype's entities in one realm, by where they last went, with a bound on how far from there they were before.
//!
//! Invariant: an entity that has not jumped since some tick was then within `reach` of the point that it is filed by.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::Segment;
use crate::base::FieldRow;
use crate::base::geometry::{Cell, Metric};

/// Where a row is filed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Filing {
    pub cell: Cell,
    place: u32,
}

#[derive(Default)]
pub(super) struct Index {
    /// None is empty.
    cells: HashMap<Cell, Vec<FieldRow>>,
    /// Emptied lists, so that a steady tick allocates nothing.
    spare: Vec<Vec<FieldRow>>,
    /// For each start of a recent leg, the square of the longest that had it. They rise.
    strides: VecDeque<(f64, f64)>,
    /// Those that the strides say nothing of before some tick.
    jumps: VecDeque<(f64, FieldRow)>,
}

impl Index {
    const MOST_SPARE: usize = 1024;

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn rows(&self) -> impl Iterator<Item = FieldRow> {
        self.cells.values().flatten().copied()
    }

    /// `filings` are by row.
    pub fn insert(&mut self, row: FieldRow, cell: Cell, filings: &mut [Filing]) {
        let rows = self.cells.entry(cell).or_insert_with(|| self.spare.pop().unwrap_or_default());
        filings[row.index()] = Filing { cell, place: rows.len() as u32 };
        rows.push(row);
    }

    pub fn remove(&mut self, row: FieldRow, filings: &mut [Filing]) {
        let Filing { cell, place } = filings[row.index()];
        let rows = self.cells.get_mut(&cell).expect("the row is filed");
        let removed = rows.swap_remove(place as usize);
        debug_assert_eq!(removed, row);
        match rows.get(place as usize) {
            Some(moved) => filings[moved.index()].place = place,
            None if rows.is_empty() => {
                self.spare.extend(self.cells.remove(&cell).filter(|_| self.spare.len() < Self::MOST_SPARE));
            }
            None => {}
        }
    }

    /// What is older than `oldest` can be forgotten.
    #[inline]
    pub fn note_stride(&mut self, start: f64, squared: f64, oldest: f64) {
        match self.strides.back_mut() {
            Some((last, longest)) if *last == start => *longest = longest.max(squared),
            _ => {
                while self.strides.pop_front_if(|(start, _)| *start < oldest).is_some() {}
                self.strides.push_back((start, squared));
            }
        }
    }

    pub fn note_jump(&mut self, tick: f64, row: FieldRow, oldest: f64) {
        while self.jumps.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
        self.jumps.push_back((tick, row));
    }

    /// Those that have jumped after `tick`. A row may come twice, or have another entity by now.
    pub fn jumpers(&self, tick: f64) -> impl Iterator<Item = FieldRow> {
        self.jumps.iter().rev().take_while(move |(jumped, _)| *jumped > tick).map(|&(_, row)| row)
    }

    /// The farthest that any has gone by legs that start after `tick`.
    pub fn reach(&self, tick: f64) -> f64 {
        self.strides.iter().filter(|(start, _)| *start > tick).map(|(_, squared)| squared.sqrt()).sum()
    }

    /// Visits the rows of each cell that comes within `margin` of a segment.
    pub fn visit_near(&self, segment: &Segment, margin: f64, metric: &Metric, mut visit: impl FnMut(FieldRow)) {
        // A child may be outside the realm.
        let [low, high] = segment.bounds(margin).map(|corner| metric.cell_of(metric.fine(corner)));
        let flattened = segment.flattened();
        let (segment, half_diagonal) =
            (if metric.volumetric { segment } else { &flattened }, metric.cell_side * 3f64.sqrt() / 2.0);
        let mut visit_cell = |cell: Cell, rows: &Vec<FieldRow>| {
            let [x, y, z] = metric.metres(cell.map(|it| (it << metric.cell_shift) + metric.half_cell()));
            if segment.meets([x, y, if metric.volumetric { z } else { 0.0 }], margin + half_diagonal).is_some() {
                rows.iter().for_each(|&row| visit(row));
            }
        };
        let count: f64 = (0..3).map(|axis| f64::from(high[axis] - low[axis] + 1).max(0.0)).product();
        if count > self.cells.len() as f64 {
            return self.cells.iter().for_each(|(&cell, rows)| visit_cell(cell, rows));
        }
        for z in low[2]..=high[2] {
            for y in low[1]..=high[1] {
                for x in low[0]..=high[0] {
                    self.cells.get(&[x, y, z]).into_iter().for_each(|rows| visit_cell([x, y, z], rows));
                }
            }
        }
    }
}
