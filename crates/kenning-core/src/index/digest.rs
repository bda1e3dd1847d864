//! The changes of some ticks, encoded once and sorted by row and then by x, so that a session copies them in runs.

use std::ops::Range;

use kenning_wire::motion::Lattice;

use super::{Encoder, Presence, Replicas};
use crate::memory::{AHEAD, prefetch, recycle, reuse};
use crate::metric::{Bounds, Fine, Metric, NOWHERE};
use crate::rules::Rules;
use crate::simd::LANES;

/// Short runs are copied in one piece of this size, so the records are followed by that much padding.
const COPY_WIDTH: usize = 64;
/// Buckets are this many halvings narrower than they are tall.
const NARROWING: u32 = 2;
/// So few entries are quicker to test than to look up.
const UNSORTED: usize = 2 * LANES;
/// The spans, beyond one tick, that cadences and bands can share a digest for.
const UNION_SPANS: [u64; 3] = [2, 4, 8];
/// Encoding this many changes once costs about what one session spends on encoding its own.
const CHANGES_PER_READER: usize = 256;

/// Whether a change is one entry of a digest. Otherwise it is a disappearance and an appearance, and nobody copies it
/// as an update that they held before and after.
#[inline(always)]
pub(crate) fn is_one_entry(before: &Presence<'_>, after: &Presence<'_>, metric: &Metric) -> bool {
    before.mask() == after.mask() && distance(before.at, after.at) <= 1 << (metric.cell_shift - 1)
}

#[inline(always)]
fn distance(a: Fine, b: Fine) -> i32 {
    (a[0] - b[0]).abs().max((a[1] - b[1]).abs()).max((a[2] - b[2]).abs())
}

/// Columns have one value for each entry, and padding to a whole vector.
#[derive(Default)]
pub(crate) struct Digest {
    /// The last tick that it covers.
    tick: u64,
    len: usize,
    buckets: Buckets,
    /// Where each bucket's entries start, and where the last one's end.
    starts: Vec<u32>,
    /// The farthest that an entry moved. Entries are sorted by where they arrived.
    pub reach: i32,
    pub old: [Vec<i32>; 3],
    pub new: [Vec<i32>; 3],
    /// A bit for the archetype's class.
    pub classes: Vec<u32>,
    /// Empty if no archetype has a mask.
    pub masks: Vec<u32>,
    pub ids: Vec<u32>,
    offsets: Vec<u32>,
    records: Vec<u8>,
}

impl Digest {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Gives `ranges` the entries that may have arrived within `bounds`, none of them twice.
    #[inline(always)]
    pub fn ranges_in(&self, bounds: Bounds, ranges: &mut Vec<Range<u32>>) {
        ranges.clear();
        let [(column, columns), (first_row, rows), (first_layer, layers)] =
            [0, 1, 2].map(|axis| self.buckets.span(axis, bounds.low[axis], bounds.high[axis]));
        let width = 1 << self.buckets.orders[0];
        let (column, wrapped) =
            if columns == width { (0, 0) } else { (column, (column + columns).saturating_sub(width)) };
        for layer in first_layer..first_layer + layers {
            for row in first_row..first_row + rows {
                let starts = &self.starts[self.buckets.index([0, row, layer])..];
                ranges.push(starts[column]..starts[column + columns - wrapped]);
                if wrapped != 0 {
                    ranges.push(starts[0]..starts[wrapped]);
                }
            }
        }
    }

    /// Appends the records of a run of entries.
    #[inline(always)]
    pub fn copy(&self, run: Range<usize>, out: &mut Vec<u8>) {
        let (start, end) = (self.offsets[run.start] as usize, self.offsets[run.end] as usize);
        append::<COPY_WIDTH>(&self.records[start..], end - start, out);
    }

    pub fn record_len(&self, entry: usize) -> usize {
        (self.offsets[entry + 1] - self.offsets[entry]) as usize
    }
}

/// Appends the first `len` bytes of `padded`. A copy of a fixed size is a store or two, where any other is a call.
#[inline(always)]
fn append<const WIDTH: usize>(padded: &[u8], len: usize, out: &mut Vec<u8>) {
    if len <= WIDTH {
        let end = out.len() + len;
        out.extend_from_slice(&padded[..WIDTH]);
        out.truncate(end);
    } else {
        out.extend_from_slice(&padded[..len]);
    }
}

/// A table that wraps around, so that its size follows the number of changes and not the realm's extent.
#[derive(Clone, Copy, Default)]
struct Buckets {
    /// A bucket's side on each axis is `2^shift` fine units.
    shifts: [u32; 3],
    /// There are `2^order` buckets along each axis.
    orders: [u32; 3],
}

impl Buckets {
    fn new(grain: u32, entries: usize, metric: &Metric) -> Self {
        let shifts = [grain - NARROWING, grain, grain];
        let top = metric.fine(metric.max);
        let mut orders = [0, 1, 2].map(|axis| ((top[axis] as u32 >> shifts[axis]) + 1).next_power_of_two().ilog2());
        let most = if entries <= UNSORTED { 0 } else { (2 * entries).next_power_of_two().ilog2() };
        while orders.iter().sum::<u32>() > most {
            let widest = (0..3).filter(|&axis| orders[axis] > 0).max_by_key(|&axis| orders[axis] + shifts[axis]);
            orders[widest.expect("some order is above 0")] -= 1;
        }
        Self { shifts, orders }
    }

    fn len(&self) -> usize {
        1 << self.orders.iter().sum::<u32>()
    }

    #[inline(always)]
    fn index(&self, bucket: [usize; 3]) -> usize {
        let [x, y, z] = [0, 1, 2].map(|axis| bucket[axis] & ((1 << self.orders[axis]) - 1));
        x | (y | z << self.orders[1]) << self.orders[0]
    }

    #[inline(always)]
    fn of(&self, at: Fine) -> usize {
        self.index([0, 1, 2].map(|axis| at[axis] as usize >> self.shifts[axis]))
    }

    /// The first bucket from `low` to `high` on an axis, and how many there are.
    #[inline(always)]
    fn span(&self, axis: usize, low: i32, high: i32) -> (usize, usize) {
        let (first, last) = (low.max(0) >> self.shifts[axis], high >> self.shifts[axis]);
        let size = 1 << self.orders[axis];
        (first as usize & (size - 1), ((last - first + 1).max(0) as usize).min(size))
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    old: Fine,
    new: Fine,
    id: u32,
    class: u32,
    mask: u32,
    record_start: u32,
    record_len: u32,
    bucket: u32,
}

/// Unsorted entries and their records.
#[derive(Default)]
struct Draft {
    entries: Vec<Entry>,
    records: Vec<u8>,
    order: Vec<u32>,
    reach: i32,
}

impl Draft {
    fn collect(
        &mut self,
        since: u64,
        replicas: &Replicas,
        metric: &Metric,
        lattices: &[Lattice],
        encoder: &Encoder<'_>,
    ) {
        let (entry_count, record_bytes) = (self.entries.len(), self.records.len());
        let Self { entries, records, reach, .. } = self;
        recycle(entries, entry_count);
        recycle(records, record_bytes);
        *reach = 0;
        replicas.for_each_changed(since, |id| {
            let replica = replicas.get(id);
            let (before, delta) = replicas.history(id, since);
            let class = 1 << encoder.rules.archetype(replica.archetype).class;
            let record_start = records.len() as u32;
            let blank =
                Entry { old: NOWHERE, new: NOWHERE, id, class, mask: 0, record_start, record_len: 0, bucket: 0 };
            let mut departure = before.map(|before| Entry { old: before.at, mask: before.mask(), ..blank });
            if let Some(after) = replicas.now(id) {
                encoder.update(id, replica, delta, lattices, records);
                let mut old = NOWHERE;
                if let Some(before) = before.filter(|before| is_one_entry(before, &after, metric)) {
                    (old, departure) = (before.at, None);
                    *reach = distance(old, after.at).max(*reach);
                }
                let record_len = records.len() as u32 - record_start;
                entries.push(Entry { old, new: after.at, mask: after.mask(), record_len, ..blank });
            }
            entries.extend(departure);
        });
        records.extend([0; COPY_WIDTH]);
    }

    /// A counting sort. Gives how many other entries share the average entry's bucket.
    fn sort_into(&mut self, digest: &mut Digest, buckets: Buckets, metric: &Metric, rules: &Rules) -> f64 {
        let len = self.entries.len();
        (digest.len, digest.buckets, digest.reach) = (len, buckets, self.reach);
        // Counted two places up, so that placing the entries leaves each bucket's start in its own place.
        recycle(&mut digest.starts, buckets.len() + 2);
        digest.starts.resize(buckets.len() + 2, 0);
        let mut neighbours = 0;
        for entry in &mut self.entries {
            entry.bucket = buckets.of(if entry.new[0] < 0 { entry.old } else { entry.new }) as u32;
            let count = &mut digest.starts[entry.bucket as usize + 2];
            neighbours += 2 * u64::from(*count);
            *count += 1;
        }
        let mut total = 0;
        for start in &mut digest.starts {
            total += *start;
            *start = total;
        }
        recycle(&mut self.order, len);
        self.order.resize(len, 0);
        for (index, entry) in self.entries.iter().enumerate() {
            let next = &mut digest.starts[entry.bucket as usize + 1];
            self.order[*next as usize] = index as u32;
            *next += 1;
        }
        self.fill_columns(digest, metric, rules);
        neighbours as f64 / len as f64
    }

    fn fill_columns(&self, digest: &mut Digest, metric: &Metric, rules: &Rules) {
        fn sized<T: Copy + Default>(column: &mut Vec<T>, len: usize) -> &mut [T] {
            &mut reuse(column, len + LANES)[..len]
        }
        let len = self.order.len();
        let sorted = || self.order.iter().map(|&index| &self.entries[index as usize]).enumerate();
        let ([old_x, old_y, old_z], [new_x, new_y, new_z]) = (&mut digest.old, &mut digest.new);
        let [old_x, old_y, new_x, new_y] = [old_x, old_y, new_x, new_y].map(|column| sized(column, len));
        let [classes, ids, offsets] =
            [&mut digest.classes, &mut digest.ids, &mut digest.offsets].map(|column| sized(column, len));
        recycle(&mut digest.records, self.records.len());
        for (place, entry) in sorted() {
            if let Some(&[near, .., far]) = self.order.get(place + AHEAD / 2..place + 2 * AHEAD) {
                prefetch(&self.records[self.entries[near as usize].record_start as usize]);
                prefetch(&self.entries[far as usize].old);
                prefetch(&self.entries[far as usize].bucket);
            }
            (old_x[place], old_y[place], new_x[place], new_y[place]) =
                (entry.old[0], entry.old[1], entry.new[0], entry.new[1]);
            (classes[place], ids[place], offsets[place]) = (entry.class, entry.id, digest.records.len() as u32);
            append::<16>(&self.records[entry.record_start as usize..], entry.record_len as usize, &mut digest.records);
        }
        digest.offsets[len] = digest.records.len() as u32;
        digest.records.extend([0; COPY_WIDTH]);
        if metric.volumetric {
            let (old_z, new_z) = (sized(old_z, len), sized(new_z, len));
            sorted().for_each(|(place, entry)| (old_z[place], new_z[place]) = (entry.old[2], entry.new[2]));
        }
        if rules.has_masks {
            let masks = sized(&mut digest.masks, len);
            sorted().for_each(|(place, entry)| masks[place] = entry.mask);
        }
    }
}

/// A digest of each tick in the log, and of the last few ticks together when enough sessions would read one.
pub(crate) struct Digests {
    tick: u64,
    by_tick: Box<[Digest]>,
    unions: [Digest; UNION_SPANS.len()],
    readers: [usize; UNION_SPANS.len()],
    /// The height of a row, as a shift, for single ticks and for each union.
    grains: [u32; 1 + UNION_SPANS.len()],
    draft: Draft,
}

impl Digests {
    pub fn new(rules: &Rules, metric: &Metric) -> Self {
        Self {
            tick: 0,
            by_tick: (0..rules.log_ticks).map(|_| Digest::default()).collect(),
            unions: Default::default(),
            readers: Default::default(),
            grains: [metric.cell_shift; _],
            draft: Draft::default(),
        }
    }

    /// Notes that a session will want the last `span` ticks together.
    pub fn expect_reader(&mut self, span: u64) {
        if let Some(union) = UNION_SPANS.iter().position(|&shared| shared == span) {
            self.readers[union] += 1;
        }
    }

    pub fn build(&mut self, replicas: &Replicas, metric: &Metric, lattices: &[Lattice], encoder: &Encoder<'_>) {
        self.tick = encoder.tick;
        let worthwhile = 1 + replicas.log.page(self.tick).changes.len() / CHANGES_PER_READER;
        let readers = std::mem::take(&mut self.readers);
        let unions = self.unions.iter_mut().zip(UNION_SPANS).zip(readers.map(|readers| readers >= worthwhile));
        let single = &mut self.by_tick[self.tick as usize & (self.by_tick.len() - 1)];
        for (((digest, span), is_wanted), grain) in
            [((single, 1), true)].into_iter().chain(unions).zip(&mut self.grains)
        {
            if !is_wanted {
                continue;
            }
            self.draft.collect(self.tick - span, replicas, metric, lattices, encoder);
            (digest.tick, digest.len) = (self.tick, self.draft.entries.len());
            if !digest.is_empty() {
                let crowding =
                    self.draft.sort_into(digest, Buckets::new(*grain, digest.len, metric), metric, encoder.rules);
                if digest.len > UNSORTED {
                    *grain = next_grain(*grain, crowding, metric);
                }
            }
        }
    }

    /// The digest of one tick of the log.
    #[inline]
    pub fn of_tick(&self, tick: u64) -> &Digest {
        &self.by_tick[tick as usize & (self.by_tick.len() - 1)]
    }

    /// The digest of everything after tick `since`, if there is one.
    #[inline]
    pub fn since(&self, since: u64) -> Option<&Digest> {
        match self.tick - since {
            1 => Some(self.of_tick(self.tick)),
            span => {
                let union = &self.unions[UNION_SPANS.iter().position(|&shared| shared == span)?];
                (union.tick == self.tick).then_some(union)
            }
        }
    }
}

/// Thin rows give a crowd long runs, and tall ones give a sparse world few lookups.
fn next_grain(grain: u32, crowding: f64, metric: &Metric) -> u32 {
    let (sparse, crowded) = if metric.volumetric { (0.4, 4.0) } else { (0.55, 2.75) };
    let next = grain + u32::from(crowding < sparse) - u32::from(crowding > crowded);
    next.clamp(metric.cell_shift - 3, metric.cell_shift + 2)
}
