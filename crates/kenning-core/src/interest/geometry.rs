//! A session's shape, and how much of it has been delivered.

use super::shape::Shape;
use crate::base::NetId;
use crate::base::geometry::{Bounds, Cell, Metric};
use crate::replica::Presence;

#[derive(Clone, Debug, Default)]
pub(crate) struct Geometry {
    pub shape: Shape,
    pub delivered: Delivered,
    /// An id that counts as delivered wherever it is, while there is a fill.
    pub hastened: Option<NetId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Delivered {
    #[default]
    All,
    /// A World is filled by rising network id, up to this one.
    Below(NetId),
    Cells(Box<Window>),
}

impl Geometry {
    #[inline]
    pub fn is_whole(&self) -> bool {
        matches!(self.delivered, Delivered::All)
    }

    #[inline]
    pub fn has_delivered(&self, presence: &Presence<'_>) -> bool {
        match &self.delivered {
            Delivered::All => true,
            _ if self.hastened == Some(presence.id) => true,
            Delivered::Below(end) => presence.id < *end,
            Delivered::Cells(window) => window.has_delivered(presence),
        }
    }

    /// Whether it has moved from `old`, and counts as whole where it now is.
    #[inline]
    pub(super) fn is_on_new_ground(&self, old: &Self) -> bool {
        self.is_whole() && self.shape != old.shape && self.shape != Shape::Nothing
    }

    /// Ends a frame.
    #[inline]
    pub(super) fn settle(&mut self) {
        self.hastened.take_if(|_| matches!(self.delivered, Delivered::All));
    }

    /// What stays delivered when the shape becomes `shape`.
    pub(super) fn carried_to(&self, shape: &Shape, metric: &Metric) -> Delivered {
        let mut window = Window::empty(shape, metric);
        for cell in shape.cells(metric) {
            match &self.delivered {
                Delivered::Cells(old) if old.is_whole(cell) => window.deliver(cell),
                Delivered::Cells(old) => {
                    window.partial = old.partial.filter(|&(partial, _)| partial == cell).or(window.partial)
                }
                _ if self.shape.cover(cell, metric) != super::shape::Cover::Outside => window.deliver(cell),
                _ => {}
            }
        }
        Delivered::Cells(window.into())
    }
}

/// A bit for each cell around a shape that is filling.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    cells: Bounds,
    cell_shift: u32,
    bits: Vec<u64>,
    /// The cell in which the fill stopped, with the first id that is still to come.
    pub(super) partial: Option<(Cell, NetId)>,
}

impl Window {
    pub(super) fn empty(shape: &Shape, metric: &Metric) -> Self {
        let cells = metric.cells_in(shape.bounds());
        Self { cells, cell_shift: metric.cell_shift, bits: vec![0; cells.volume().div_ceil(64)], partial: None }
    }

    pub(super) fn is_whole(&self, cell: Cell) -> bool {
        self.cells.index_of(cell).is_some_and(|index| self.bits[index / 64] >> (index % 64) & 1 != 0)
    }

    pub(super) fn deliver(&mut self, cell: Cell) {
        let index = self.cells.index_of(cell).expect("a shape's cells are in its window");
        self.bits[index / 64] |= 1 << (index % 64);
    }

    fn has_delivered(&self, presence: &Presence<'_>) -> bool {
        let cell = presence.at.map(|fine| fine >> self.cell_shift);
        self.is_whole(cell) || self.partial.is_some_and(|(partial, end)| partial == cell && presence.id < end)
    }
}
