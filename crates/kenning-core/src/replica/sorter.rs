//! Sorted changes in the making: their entries in the order in which they were logged, and the sort that puts them in place.

use std::ops::Range;

use kenning_wire::motion::ShortMotion;

use super::buckets::Buckets;
use super::sorted::{COPY_WIDTH, Records, SortedChanges, distance, is_near};
use super::{Encoder, History, Member, NetChange, Presence, Reading, RecordFormat, Replica, Replicas, flag};
use crate::base::geometry::{Fine, Metric, NOWHERE};
use crate::base::memory::{AHEAD, prefetch, recycle, reuse};
use crate::base::simd::{LANES, bitmask};
use crate::base::{NetId, Tick, Visibility};
use crate::schema::rules::Rules;

/// All that a sorter reads.
#[derive(Clone, Copy)]
pub(super) struct SortInputs<'a> {
    pub metric: &'a Metric,
    pub format: &'a RecordFormat,
    pub encoder: &'a Encoder<'a>,
}

/// Half a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Entry {
    old: [i32; 2],
    new: [i32; 2],
    member: Member,
    tags: u32,
    record_start: u32,
    record_len: u32,
}

#[derive(Default)]
pub(super) struct Sorter {
    entries: Vec<Entry>,
    /// Each entry's old and new z, in a volumetric realm.
    heights: Vec<[i32; 2]>,
    /// The rest of each entry's visibility, if anything is fogged.
    darks: Vec<u32>,
    records: Vec<u8>,
    /// For a split reading: the tick that its horizon reaches, and the length of each entry's second record.
    baseline: Option<Tick>,
    rest_lens: Vec<u32>,
    buckets: Vec<u32>,
    order: Vec<u32>,
    reach: i32,
    /// Those that have had a parent in its ticks, and have yet to be added.
    pub children: Vec<NetId>,
}

impl Sorter {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Empties it for a reading of `tick`.
    pub fn begin(&mut self, reading: Reading, tick: Tick) {
        self.baseline = reading.is_split().then(|| tick - reading.horizon);
        let (rests, darks) = (self.rest_lens.len(), self.darks.len());
        recycle(&mut self.rest_lens, rests);
        recycle(&mut self.darks, darks);
        let lengths = (self.entries.len(), self.heights.len(), self.records.len());
        recycle(&mut self.entries, lengths.0);
        recycle(&mut self.heights, lengths.1);
        recycle(&mut self.records, lengths.2);
        self.reach = 0;
        self.children.clear();
    }

    /// Adds all that has happened to an entity in some ticks. `SPLIT` is whether the reading is.
    #[inline(always)]
    pub fn add<const SPLIT: bool>(&mut self, history: History<'_>, net: NetChange, inputs: SortInputs<'_>) {
        let (SortInputs { metric, encoder, .. }, replica) = (inputs, history.replica);
        let moved = distance(net.old_at, replica.at);
        // Reading its marks is a cache miss, which those that only have a team are spared.
        let is_masked = encoder.rules.has_masked && !history.marks.is_empty();
        let visibility = if is_masked { Visibility::from_bits(history.marks[0]) } else { Visibility::ALL };
        if net.flags & (flag::BORN | flag::DIED | flag::MARKS_CHANGED | flag::DISCLOSED | flag::FAR) != 0
            || moved > metric.half_cell()
            || replica.parent().is_some()
            || SPLIT && is_masked && history.seen_since(self.reaches(net)) != visibility
        {
            return self.add_unusual(history, net, inputs);
        }
        let (start, class) = (self.records.len(), encoder.rules.archetype(replica.archetype).class);
        let end = self.encode(history.unveiled(), net, self.baseline.filter(|_| SPLIT), inputs);
        self.reach = self.reach.max(moved);
        self.push((history.id, class), visibility, [net.old_at, replica.at], start..end, inputs);
    }

    /// The same, for an entity that nothing hides, and that has only had a short motion in one tick.
    #[inline(always)]
    pub fn add_short(&mut self, id: NetId, replica: &Replica, motion: ShortMotion, inputs: SortInputs<'_>) {
        let (start, archetype) = (self.records.len(), inputs.encoder.rules.archetype(replica.archetype));
        let class = archetype.class;
        Encoder::short_update(id, archetype.marks, motion, inputs.format, &mut self.records);
        self.push((id, class), Visibility::ALL, [replica.at; 2], start..self.records.len(), inputs);
    }

    /// The earliest tick that a record may tell anything of.
    #[inline(always)]
    fn reaches(&self, net: NetChange) -> Tick {
        self.baseline.map_or(net.since, |baseline| baseline.min(net.since))
    }

    /// Appends an entry's records, and gives where the first ends.
    #[inline(always)]
    fn encode(
        &mut self,
        history: History<'_>,
        net: NetChange,
        baseline: Option<Tick>,
        SortInputs { format, encoder, .. }: SortInputs<'_>,
    ) -> usize {
        let Some(baseline) = baseline else {
            encoder.update(history, net, format, &mut self.records);
            return self.records.len();
        };
        encoder.motion_record(history, net, baseline, format, &mut self.records);
        let end = self.records.len();
        encoder.rest(history, net, format, &mut self.records);
        end
    }

    /// For an entity that may have appeared or disappeared, or had a parent.
    #[inline(never)]
    fn add_unusual(&mut self, history: History<'_>, net: NetChange, inputs: SortInputs<'_>) {
        if history.replica.parent().is_some() || history.last_reparenting(net.since).is_some() {
            return self.children.push(history.id);
        }
        let sides = [history.at(net.since), history.now()];
        self.add_sides(history, net, sides, history.seen_since(self.reaches(net)), Some(history), inputs);
    }

    /// Adds a child as if it were its root. If some who hold that may not hold the child, it has no record, and they judge it.
    pub fn add_child(&mut self, id: NetId, since: Tick, replicas: &Replicas, inputs: SortInputs<'_>) {
        let (history, Encoder { rules, tick, .. }) = (replicas.history(id), inputs.encoder);
        let (net, root_at) = (history.net_change(since), |tick| Some(replicas.root(history.at(tick)?, tick, rules)));
        let (roots, reaches) = ([since, *tick].map(root_at), self.reaches(net));
        let carrier = roots[1].filter(|root| root.carries).map(|root| replicas.history(root.presence.id));
        let steady = carrier.filter(|_| replicas.has_kept_its_line(id, since)).map(|root| root.seen_since(reaches));
        let record = carrier.map(|_| if steady.is_some() { history.veiled() } else { history });
        let sides = roots.map(|root| Some(root?.presence));
        self.add_sides(history, net, sides, steady.unwrap_or(Visibility::NOBODY), record, inputs);
    }

    /// Adds an entity by what stood for it before and after. Those who have seen it all along, the `steady`, get the entry that
    /// they would if nobody else's sight of it had changed. The others' record is made from `unsteady`.
    fn add_sides(
        &mut self,
        history: History<'_>,
        net: NetChange,
        [before, after]: [Option<Presence<'_>>; 2],
        steady: Visibility,
        unsteady: Option<History<'_>>,
        inputs: SortInputs<'_>,
    ) {
        let (rules, mut kept, mut moved) = (inputs.encoder.rules, Visibility::NOBODY, 0);
        let mut add = |side: Presence<'_>, visibility: Visibility, places, record: Option<History<'_>>| {
            if !visibility.is_nobody() {
                let start = self.records.len();
                let end = record.map_or(start, |history| self.encode(history, net, self.baseline, inputs));
                self.push((history.id, rules.archetype(side.archetype).class), visibility, places, start..end, inputs);
            }
        };
        if let Some(after) = after {
            let old = before.filter(|it| is_near(it, &after, inputs.metric));
            add(after, steady, [old.map_or(NOWHERE, |old| old.at), after.at], Some(history.unveiled()));
            add(after, after.visibility().beyond(steady), [NOWHERE, after.at], unsteady);
            (kept, moved) = old.map_or((kept, 0), |old| (steady, distance(old.at, after.at)));
            if net.flags & flag::DISCLOSED != 0 {
                // It looks like an appearance, so that each holder that it may concern judges the entity.
                let teams =
                    || [history.at(net.since), history.now()].iter().flatten().fold(0, |all, it| all | it.team());
                let is_guarded = rules.archetype(history.replica.archetype).guarded_fields != 0;
                add(
                    after,
                    if is_guarded { after.visibility() } else { Visibility::of_teams(teams()) },
                    [NOWHERE, after.at],
                    None,
                );
            }
        }
        before.into_iter().for_each(|before| add(before, before.visibility().beyond(kept), [before.at, NOWHERE], None));
        self.reach = self.reach.max(moved);
    }

    /// Appends another's entries.
    pub fn absorb(&mut self, other: &Self) {
        let offset = self.records.len() as u32;
        self.entries
            .extend(other.entries.iter().map(|&entry| Entry { record_start: entry.record_start + offset, ..entry }));
        self.heights.extend_from_slice(&other.heights);
        self.rest_lens.extend_from_slice(&other.rest_lens);
        self.darks.extend_from_slice(&other.darks);
        self.records.extend_from_slice(&other.records);
        self.reach = self.reach.max(other.reach);
    }

    /// Drops the records, and the entries that are where they were.
    pub fn keep_travellers(&mut self) {
        let mut kept = 0;
        for index in 0..self.entries.len() {
            let (entry, [old_z, new_z]) = (self.entries[index], self.heights.get(index).copied().unwrap_or_default());
            self.entries[kept] = Entry { record_len: 0, ..entry };
            self.heights.get_mut(kept).into_iter().for_each(|heights| *heights = [old_z, new_z]);
            self.darks.get(index).copied().into_iter().for_each(|dark| self.darks[kept] = dark);
            kept += usize::from((entry.old != entry.new) | (old_z != new_z));
        }
        self.baseline = None;
        self.entries.truncate(kept);
        self.heights.truncate(kept);
        self.darks.truncate(kept);
    }

    /// A second record runs from the end of its first to the end of them all.
    #[inline(always)]
    fn push(
        &mut self,
        (id, class): (NetId, u8),
        visibility: Visibility,
        [old, new]: [Fine; 2],
        record: Range<usize>,
        SortInputs { metric, encoder, .. }: SortInputs<'_>,
    ) {
        self.entries.push(Entry {
            old: [old[0], old[1]],
            new: [new[0], new[1]],
            member: Member::new(id, class),
            tags: visibility.tags,
            record_start: record.start as u32,
            record_len: (record.end - record.start) as u32,
        });
        if self.baseline.is_some() {
            self.rest_lens.push((self.records.len() - record.end) as u32);
        }
        if metric.volumetric {
            self.heights.push([old[2], new[2]]);
        }
        if encoder.rules.has_fogged {
            self.darks.push(visibility.dark);
        }
    }

    /// A counting sort. Gives how many other entries share the average entry's bucket.
    pub fn sort_into(&mut self, sorted: &mut SortedChanges, buckets: Buckets, metric: &Metric, rules: &Rules) -> f64 {
        let len = self.entries.len();
        (sorted.len, sorted.buckets, sorted.reach) = (len, buckets, self.reach);
        let of_entries = reuse(&mut self.buckets, len);
        for (index, (bucket, entry)) in of_entries.iter_mut().zip(&self.entries).enumerate() {
            let [old_z, new_z] = self.heights.get(index).copied().unwrap_or_default();
            let ([x, y], z) = if entry.new[0] < 0 { (entry.old, old_z) } else { (entry.new, new_z) };
            *bucket = buckets.of([x, y, z]) as u32;
        }
        // Counted two places up, so that placing the entries leaves each bucket's start in its own place.
        let starts = reuse(&mut sorted.starts, buckets.len() + 2);
        starts.fill(0);
        let mut neighbours = 0;
        for &bucket in &*of_entries {
            let count = &mut starts[bucket as usize + 2];
            neighbours += 2 * u64::from(*count);
            *count += 1;
        }
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        let order = reuse(&mut self.order, len);
        for (index, &bucket) in (0..).zip(&*of_entries) {
            let next = &mut starts[bucket as usize + 1];
            order[*next as usize] = index;
            *next += 1;
        }
        self.records.extend([0; COPY_WIDTH]);
        self.fill_columns(sorted, metric, rules);
        if self.baseline.is_some() {
            self.fill_rests(&mut sorted.rests, &mut sorted.has_rest);
        }
        neighbours as f64 / len as f64
    }

    #[inline(never)]
    fn fill_rests(&self, rests: &mut Records, has_rest: &mut Vec<u16>) {
        let len = self.entries.len();
        let (offsets, has_rest) = (reuse(&mut rests.offsets, len + 2 * LANES), reuse(has_rest, len / LANES + 2));
        has_rest.fill(0);
        rests.bytes.clear();
        for (place, &index) in self.order[..len].iter().enumerate() {
            offsets[place] = rests.bytes.len() as u32;
            if let rest_len @ 1.. = self.rest_lens[index as usize] {
                let Entry { record_start, record_len, .. } = self.entries[index as usize];
                rests
                    .bytes
                    .extend_from_slice(&self.records[(record_start + record_len) as usize..][..rest_len as usize]);
                has_rest[place / LANES] |= 1 << (place % LANES);
            }
        }
        offsets[len] = rests.bytes.len() as u32;
        rests.bytes.extend([0; COPY_WIDTH]);
    }

    #[inline(never)]
    fn fill_columns(&self, sorted: &mut SortedChanges, metric: &Metric, rules: &Rules) {
        fn sized<T: Copy + Default>(column: &mut Vec<T>, len: usize) -> &mut [T] {
            &mut reuse(column, len + LANES)[..len]
        }
        let (len, entries, records) = (self.entries.len(), &self.entries[..], &self.records[..]);
        let order = &self.order[..len];
        let ([old_x, old_y, old_z], [new_x, new_y, new_z]) = (&mut sorted.old, &mut sorted.new);
        let (old_x, old_y, new_x, new_y) = (sized(old_x, len), sized(old_y, len), sized(new_x, len), sized(new_y, len));
        let (ids, offsets) =
            (sized(&mut sorted.ids, len), &mut reuse(&mut sorted.records.offsets, len + 2 * LANES)[..len]);
        let (sorted_records, mut end) = (reuse(&mut sorted.records.bytes, records.len()), 0);
        for (place, &index) in order.iter().enumerate() {
            if let Some(&[near, .., far]) = order.get(place + AHEAD / 2..place + 2 * AHEAD) {
                prefetch(&records[entries[near as usize].record_start as usize]);
                prefetch(&entries[far as usize]);
            }
            let entry = &entries[index as usize];
            ([old_x[place], old_y[place]], [new_x[place], new_y[place]]) = (entry.old, entry.new);
            (ids[place], offsets[place]) = (entry.member.0, end as u32);
            copy_padded(&records[entry.record_start as usize..], entry.record_len as usize, &mut sorted_records[end..]);
            end += entry.record_len as usize;
        }
        sorted.records.offsets[len] = end as u32;
        if metric.volumetric {
            for ((old, new), &index) in sized(old_z, len).iter_mut().zip(sized(new_z, len)).zip(order) {
                [*old, *new] = self.heights[index as usize];
            }
        }
        let moves = reuse(&mut sorted.moves, len / LANES + 2);
        moves.fill(0);
        for (old, new) in sorted.old.iter().zip(&sorted.new).take(metric.dimensions()) {
            let vectors =
                old[..len.next_multiple_of(LANES)].as_chunks::<LANES>().0.iter().zip(new.as_chunks::<LANES>().0);
            for (moves, (old, new)) in moves.iter_mut().zip(vectors) {
                *moves |= bitmask(std::array::from_fn(|lane| old[lane] != new[lane])) as u16;
            }
        }
        if rules.has_masks {
            for (tags, &index) in sized(&mut sorted.tags, len).iter_mut().zip(order) {
                *tags = entries[index as usize].tags;
            }
        }
        if rules.has_fogged {
            sized(&mut sorted.darks, len)
                .iter_mut()
                .zip(order)
                .for_each(|(dark, &index)| *dark = self.darks[index as usize]);
        }
    }
}

/// Copies at least `len` bytes. A copy of a fixed size is one store, where any other is a call.
#[inline]
fn copy_padded(from: &[u8], len: usize, to: &mut [u8]) {
    const WIDTH: usize = 16;
    if len <= WIDTH { to[..WIDTH].copy_from_slice(&from[..WIDTH]) } else { to[..len].copy_from_slice(&from[..len]) }
}
