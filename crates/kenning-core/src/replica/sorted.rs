//! The changes of some ticks, encoded once and sorted by row and then by x, so that a session copies them in runs.

use std::ops::Range;

use super::buckets::{Buckets, UNSORTED, next_grain};
use super::log::Ring;
use super::readers::{Readers, Reading};
use super::sorter::Sorter;
use super::{Member, Presence};
use crate::base::geometry::{Bounds, Fine, Metric};
use crate::base::memory::{Stage, prefetch, prefetch_from};
use crate::base::simd::LANES;
use crate::base::{NetId, Tick};
use crate::schema::rules::Rules;

/// Short runs are copied in one piece of this size, so the records are followed by that much padding.
pub(crate) const COPY_WIDTH: usize = 96;

/// Whether a move is one entry of the sorted changes. Otherwise it is a disappearance and an appearance, and nobody copies it
/// as an update that they held before and after.
#[inline(always)]
pub(crate) fn is_near(before: &Presence<'_>, after: &Presence<'_>, metric: &Metric) -> bool {
    distance(before.at, after.at) <= metric.half_cell()
}

#[inline(always)]
pub(super) fn distance(a: Fine, b: Fine) -> i32 {
    (a[0] - b[0]).abs().max((a[1] - b[1]).abs()).max((a[2] - b[2]).abs())
}

/// One for each entry, which may be empty.
#[derive(Default)]
pub(crate) struct Records {
    /// Where each starts and the last one ends, padded with two vectors.
    pub offsets: Vec<u32>,
    pub bytes: Vec<u8>,
}

impl Records {
    fn len_of(&self, entry: usize) -> usize {
        (self.offsets[entry + 1] - self.offsets[entry]) as usize
    }
}

/// A vector's bits, from a column of them.
#[inline(always)]
fn bits_from(column: &[u16], first: usize) -> u16 {
    let &[low, high] = column[first / LANES..].first_chunk().expect("columns are padded");
    ((u32::from(low) | u32::from(high) << LANES) >> (first % LANES)) as u16
}

/// Columns have one value for each entry, and padding to a whole vector.
#[derive(Default)]
pub(crate) struct SortedChanges {
    pub(super) len: usize,
    pub(super) buckets: Buckets,
    /// Where each bucket's entries start, and where the last one's end.
    pub(super) starts: Vec<u32>,
    /// The farthest that an entry moved. Entries are sorted by where they arrived.
    pub reach: i32,
    pub old: [Vec<i32>; 3],
    pub new: [Vec<i32>; 3],
    /// A bit for each entry whose two places differ.
    pub(super) moves: Vec<u16>,
    /// The two words of each entry's visibility. They are empty if masks, or fog, decide nothing.
    pub tags: Vec<u32>,
    pub darks: Vec<u32>,
    /// The words of [`Member`]s.
    pub ids: Vec<u32>,
    pub reading: Reading,
    /// Update records, or motion records if the reading is split.
    pub records: Records,
    /// If it is split: the update records with the rest, and a bit for each entry that has one.
    pub rests: Records,
    pub(super) has_rest: Vec<u16>,
    /// Whether `travellers` is of these changes. Otherwise it only keeps its memory.
    is_crowded: bool,
    travellers: Option<Box<SortedChanges>>,
}

impl SortedChanges {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether it is too large for the nearer caches.
    #[inline]
    pub fn is_large(&self) -> bool {
        self.len > 8192
    }

    /// In a crowd, the few entries whose two places differ, by themselves and with no records.
    #[inline]
    pub fn travellers(&self) -> Option<&Self> {
        self.travellers.as_deref().filter(|_| self.is_crowded)
    }

    /// Visits the entries that may have arrived within `bounds`, none of them twice.
    #[inline(always)]
    pub fn visit_ranges<const DIMENSIONS: usize>(&self, bounds: Bounds, mut visit: impl FnMut(Range<usize>)) {
        let span = |axis: usize| self.buckets.span(axis, bounds.low[axis], bounds.high[axis]);
        let ((column, columns), (first_row, rows)) = (span(0), span(1));
        let (first_layer, layers) = if DIMENSIONS == 3 { span(2) } else { (0, 1) };
        let width = 1 << self.buckets.orders[0];
        let (column, wrapped) =
            if columns == width { (0, 0) } else { (column, (column + columns).saturating_sub(width)) };
        for layer in first_layer..first_layer + layers {
            let mut stretch = column..column + columns - wrapped;
            loop {
                for row in first_row..first_row + rows {
                    let starts = &self.starts[self.buckets.index([0, row, layer])..];
                    visit(starts[stretch.start] as usize..starts[stretch.end] as usize);
                }
                if wrapped == 0 || stretch.start == 0 {
                    break;
                }
                stretch = 0..wrapped;
            }
        }
    }

    /// The entries of an entity that has arrived at `at`.
    pub fn entries_of(&self, id: NetId, at: Fine) -> impl Iterator<Item = usize> {
        let starts = &self.starts[self.buckets.of(at)..];
        (starts[0] as usize..starts[1] as usize).filter(move |&entry| self.id(entry) == id)
    }

    /// The axes of `old` or `new`, cut to one length so that one check of an index serves them all.
    #[inline(always)]
    pub fn columns<'a, const DIMENSIONS: usize>(&self, places: &'a [Vec<i32>; 3]) -> [&'a [i32]; DIMENSIONS] {
        std::array::from_fn(|axis| &places[axis][..self.len + LANES])
    }

    /// Whether any of a vector of entries may have two places.
    #[inline(always)]
    pub fn has_moves(&self, first: usize) -> bool {
        bits_from(&self.moves, first) != 0
    }

    /// A bit for each of a vector of entries that has a second record.
    #[inline(always)]
    pub fn with_rests(&self, first: usize) -> u32 {
        bits_from(&self.has_rest, first).into()
    }

    /// Starts loading part of what a scan of `bounds` will read. Each stage reads what the one before has loaded.
    #[inline(always)]
    pub fn prefetch(&self, bounds: Bounds, stage: Stage) {
        let (x, low, z) = (bounds.low[0].max(0), bounds.low[1].max(0), bounds.low[2].max(0));
        for y in [low, low.midpoint(bounds.high[1]).max(0), bounds.high[1].max(0)] {
            let start = &self.starts[self.buckets.of([x, y, z])];
            match stage {
                Stage::Directory => prefetch(start),
                Stage::Contents => {
                    let (start, [old, new]) = (*start as usize, [&self.old, &self.new]);
                    for column in [&old[0], &old[1], &new[0], &new[1]] {
                        prefetch_from(column, start);
                        prefetch_from(column, start + LANES - 1);
                    }
                    prefetch_from(&self.records.offsets, start);
                }
            }
        }
    }

    #[inline(always)]
    pub fn id(&self, entry: usize) -> NetId {
        Member(self.ids[entry]).id()
    }

    pub fn record_len(&self, entry: usize) -> usize {
        self.records.len_of(entry) + if self.reading.is_split() { self.rests.len_of(entry) } else { 0 }
    }
}

/// The sort of one reading's changes, which a thread can do by itself.
pub(super) struct Sort<'a> {
    sorted: &'a mut SortedChanges,
    /// The height of a row, as a shift.
    grain: &'a mut u32,
}

impl Sort<'_> {
    pub fn run(self, sorter: &mut Sorter, metric: &Metric, rules: &Rules) {
        let (Self { sorted, grain }, len) = (self, sorter.len());
        (sorted.len, sorted.is_crowded) = (len, len > UNSORTED && *grain < metric.cell_shift);
        if len == 0 {
            return;
        }
        let crowding = sorter.sort_into(sorted, Buckets::new(*grain, len, metric), metric, rules);
        if sorted.is_crowded {
            sorter.keep_travellers();
            let buckets = Buckets::new(*grain + 2, sorter.len(), metric);
            sorter.sort_into(sorted.travellers.get_or_insert_default(), buckets, metric, rules);
        }
        if len > UNSORTED {
            *grain = next_grain(*grain, crowding, metric);
        }
    }
}

/// The sorted changes of each tick in the log, and of the last few ticks together when enough sessions would read them.
pub(crate) struct SortedLog {
    tick: Tick,
    by_tick: Ring<SortedChanges>,
    /// This tick's are the first few, one for each of `readings` but the first. The rest only keep their memory.
    unions: Vec<SortedChanges>,
    readings: Vec<Reading>,
    readers: Readers,
    /// One for each of `readings`, and perhaps more.
    grains: Vec<u32>,
}

impl SortedLog {
    pub fn new(rules: &Rules) -> Self {
        let (tick, unions, readings, readers, grains) = Default::default();
        Self { tick, by_tick: Ring::new(rules.log_ticks), unions, readings, readers, grains }
    }

    #[inline]
    pub fn expect_reader(&mut self, reading: Reading) {
        self.readers.expect(reading);
    }

    /// Starts on `tick`, forgets the changes up to `floor`, and chooses what to sort.
    pub(super) fn turn_to(&mut self, tick: Tick, floor: Tick, metric: &Metric) {
        self.readers.choose(self.by_tick.get(self.tick).len, &mut self.readings);
        self.tick = tick;
        self.by_tick.turn_to(tick, floor).reading = Reading::TICK;
        self.unions.resize_with(self.unions.len().max(self.readings.len() - 1), SortedChanges::default);
        self.unions.iter_mut().zip(&self.readings[1..]).for_each(|(union, &reading)| union.reading = reading);
        self.grains.resize(self.unions.len() + 1, self.grains.last().copied().unwrap_or(metric.cell_shift));
    }

    /// Rising from [`Reading::TICK`].
    pub(super) fn readings(&self) -> &[Reading] {
        &self.readings
    }

    /// One for each reading.
    pub(super) fn sorts(&mut self) -> impl Iterator<Item = Sort<'_>> {
        let all = std::iter::once(self.by_tick.get_mut(self.tick)).chain(&mut self.unions);
        all.zip(&mut self.grains).take(self.readings.len()).map(|(sorted, grain)| Sort { sorted, grain })
    }

    /// The changes of one tick of the log.
    #[inline]
    pub fn of_tick(&self, tick: Tick) -> &SortedChanges {
        self.by_tick.get(tick)
    }

    /// What serves a reader, if that has been sorted.
    #[inline]
    pub fn find(&self, wanted: Reading) -> Option<&SortedChanges> {
        if wanted == Reading::TICK {
            return Some(self.of_tick(self.tick));
        }
        self.find_union(|it| {
            it.span == wanted.span && it.is_split() == wanted.is_split() && it.horizon >= wanted.horizon
        })
    }

    /// Motion records for at least the last few `ticks`, if any have been sorted.
    pub fn covering(&self, ticks: u64) -> Option<&SortedChanges> {
        self.find_union(|it| it.is_split() && it.span >= ticks)
    }

    #[inline]
    fn find_union(&self, serves: impl Fn(&Reading) -> bool) -> Option<&SortedChanges> {
        Some(&self.unions[self.readings.get(1..)?.iter().position(serves)?])
    }
}
