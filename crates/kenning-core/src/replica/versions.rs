//! The values that lists, maps and other containers have had in the ticks of the log. An update leaves out what is the same in
//! all those that a client could hold, so it needs no baseline for each client.

use std::ops::Range;

use smallvec::SmallVec;

use super::log::Ring;
use crate::base::Tick;
use crate::base::memory::recycle;
use crate::delta::{EntityChanges, FieldCell};

/// The values that one tick replaced.
#[derive(Default)]
struct Page {
    /// Sorted, each with where its value is among the bytes.
    cells: Vec<(FieldCell, Range<usize>)>,
    bytes: Vec<u8>,
}

pub(crate) struct Versions {
    pages: Ring<Page>,
    tick: Tick,
}

impl Versions {
    pub(super) fn new(ticks: u64) -> Self {
        Self { pages: Ring::new(ticks), tick: Tick(0) }
    }

    /// Takes in a tick, and forgets those up to `floor`.
    pub(super) fn follow(&mut self, changes: &EntityChanges, tick: Tick, floor: Tick) {
        let Page { cells, bytes } = self.pages.turn_to(tick, floor);
        recycle(cells, changes.replaced.len());
        recycle(bytes, changes.replaced.iter().map(|(_, old)| old.len()).sum());
        for (cell, old) in changes.replaced.iter() {
            cells.push((*cell, bytes.len()..bytes.len() + old.len()));
            bytes.extend_from_slice(&changes.old_values[old.clone()]);
        }
        cells.sort_unstable_by_key(|&(cell, _)| cell);
        self.tick = tick;
    }

    /// The values that a field has had from tick `since` on, but for its present one. There are none if that is too long ago.
    pub fn since(&self, cell: FieldCell, since: Tick) -> SmallVec<[&[u8]; 8]> {
        let pages =
            since.after_until(self.tick).take_while(|_| since >= self.pages.floor()).map(|tick| self.pages.get(tick));
        let old = |page: &'_ Page| {
            page.cells.binary_search_by_key(&cell, |&(cell, _)| cell).ok().map(|it| page.cells[it].1.clone())
        };
        pages.filter_map(|page| Some(&page.bytes[old(page)?])).collect()
    }
}
