//! Acting on a scan's verdicts: copying runs of records, and noting ids.
//!
//! Which entries a session wants does not predict, so these loops choose with no branch.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::Motions;
use super::clearance::Withheld;
use crate::base::geometry::Bounds;
use crate::base::memory::prefetch_from;
use crate::base::simd::{LANES, Level, compiled_for, ones};
use crate::base::{NetId, Tick};
use crate::replica::{COPY_WIDTH, Records, SortedChanges};

const MOST_PICKS: usize = 256;
const STAGED_BYTES: usize = 4096;

pub(super) struct Findings<'a> {
    /// For update records, unless none is wanted.
    pub out: Option<&'a mut Vec<u8>>,
    pub motions: &'a mut Motions,
    pub noted: &'a mut Vec<NetId>,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<&'a mut Vec<(NetId, usize)>>,
    pub picks: &'a mut Picks,
    /// With the tick that is being gathered.
    pub withheld: (&'a [Withheld], Tick),
    pub level: Level,
}

/// Some of a vector of entries: the first entry, and a bit for each.
#[derive(Clone, Copy, Default)]
struct Pick {
    first: u32,
    bits: u32,
}

pub(super) struct Picks {
    /// Those to copy, and those to note.
    lists: [[Pick; MOST_PICKS]; 2],
    /// Runs are gathered here, where overshooting costs no check.
    staged: [u8; STAGED_BYTES + COPY_WIDTH],
}

impl Default for Picks {
    fn default() -> Self {
        Self { lists: [[Pick::default(); _]; _], staged: [0; _] }
    }
}

impl Findings<'_> {
    /// `sort` gives a bit for each of up to a vector of entries to copy, and one for each to note.
    #[inline(always)]
    pub fn take<const DIMENSIONS: usize>(
        &mut self,
        changes: &SortedChanges,
        bounds: Bounds,
        sort: impl Fn(Range<usize>) -> (u64, u64),
    ) {
        let mut lens = [0; 2];
        changes.visit_ranges::<DIMENSIONS>(
            bounds,
            #[inline(always)]
            |Range { start: mut first, end }| loop {
                let len = LANES.min(end - first);
                let (copied, noted) = sort(first..first + len);
                for (list, bits) in [(0, copied), (1, noted)] {
                    let bits = bits as u32 & ((1 << len) - 1);
                    self.picks.lists[list][lens[list] % MOST_PICKS] = Pick { first: first as u32, bits };
                    lens[list] += usize::from(bits != 0);
                }
                if (lens[0] | lens[1]) >= MOST_PICKS {
                    self.act_early(changes, bounds, std::mem::take(&mut lens));
                }
                first += LANES;
                if first >= end {
                    break;
                }
            },
        );
        self.act(changes, bounds, lens);
    }

    /// Takes the entries of hidden entities out of the first few picks to copy, and gives how many picks are left.
    #[inline(never)]
    fn withhold(&mut self, changes: &SortedChanges, bounds: Bounds, copies: usize) -> usize {
        let ((withheld, tick), picks, mut len) = (self.withheld, &mut self.picks.lists[0], copies);
        let is_among = |it: &&Withheld| it.changed + changes.reading.span > tick && bounds.contains(it.at);
        for entry in withheld.iter().filter(is_among).flat_map(|it| changes.entries_of(it.id, it.at)) {
            let bit = |pick: &Pick| 1u32.unbounded_shl((entry as u32).wrapping_sub(pick.first));
            let Some(index) = picks[..len].iter().position(|pick| pick.bits & bit(pick) != 0) else { continue };
            picks[index].bits &= !bit(&picks[index]);
            if picks[index].bits == 0 {
                picks.copy_within(index + 1..len, index);
                len -= 1;
            }
        }
        len
    }

    #[cold]
    #[inline(never)]
    fn act_early(&mut self, changes: &SortedChanges, bounds: Bounds, lens: [usize; 2]) {
        self.act(changes, bounds, lens);
    }

    #[inline(always)]
    fn act(&mut self, changes: &SortedChanges, bounds: Bounds, [mut copies, notes]: [usize; 2]) {
        if !self.withheld.0.is_empty() {
            copies = self.withhold(changes, bounds, copies);
        }
        let Picks { lists: [copied, noted], staged } = self.picks;
        for_each_step(
            noted,
            notes,
            #[inline(always)]
            |Pick { first, bits }| {
                self.noted.push(changes.id((first + bits.trailing_zeros()) as usize));
                bits & (bits - 1)
            },
        );
        if let Some(tally) = &mut self.tally {
            let entries =
                copied[..copies].iter().flat_map(|pick| ones(pick.bits.into()).map(|bit| pick.first as usize + bit));
            tally.extend(entries.map(|entry| (changes.id(entry), changes.record_len(entry))));
        }
        match &mut self.out {
            Some(out) if !changes.reading.is_split() => copy((copied, copies), &changes.records, staged, out, None),
            _ if copies == 0 => {}
            _ => self.copy_split(changes, copies),
        }
    }

    #[inline(never)]
    fn copy_split(&mut self, changes: &SortedChanges, copies: usize) {
        let (Picks { lists: [copied, _], staged }, motions) = (&mut *self.picks, &mut *self.motions);
        compiled_for(
            self.level,
            #[inline(always)]
            || {
                copy((copied, copies), &changes.records, staged, &mut motions.bytes, Some(&mut motions.cuts));
                motions.end_section(changes.reading);
                let (Some(out), mut rests) = (&mut self.out, 0) else { return };
                for index in 0..copies {
                    let Pick { first, bits } = copied[index];
                    let bits = bits & changes.with_rests(first as usize);
                    copied[rests] = Pick { first, bits };
                    rests += usize::from(bits != 0);
                }
                copy((copied, rests), &changes.rests, staged, out, None);
            },
        );
    }
}

/// Appends the records of the first few picks. `cuts` gets places between them, no further apart than a short run.
#[inline(always)]
fn copy(
    (picks, count): (&[Pick; MOST_PICKS], usize),
    records: &Records,
    staged: &mut [u8; STAGED_BYTES + COPY_WIDTH],
    out: &mut Vec<u8>,
    mut cuts: Option<&mut Vec<u32>>,
) {
    let (offsets, records, mut len) = (&records.offsets[..], &records.bytes[..], 0);
    for_each_step(
        picks,
        count,
        #[inline(always)]
        |Pick { first, bits }| {
            let (offsets, past_run) = (&offsets[first as usize..][..2 * LANES], bits + (bits & bits.wrapping_neg()));
            let [low, high] =
                [bits.trailing_zeros() as usize % (2 * LANES), past_run.trailing_zeros() as usize % (2 * LANES)];
            let (start, end) = (offsets[low] as usize, offsets[high] as usize);
            // A copy of a fixed size is a few stores, where any other is a call.
            if end - start <= COPY_WIDTH && len < STAGED_BYTES {
                staged[len..][..COPY_WIDTH].copy_from_slice(&records[start..start + COPY_WIDTH]);
                len += end - start;
                prefetch_from(out, out.len() + len);
                if let Some(cuts) = &mut cuts {
                    cuts.push((out.len() + len) as u32);
                }
            } else {
                if let Some(cuts) = &mut cuts {
                    cuts.extend(
                        offsets[low + 1..=high].iter().map(|&end| (out.len() + len + end as usize - start) as u32),
                    );
                }
                append_both(&staged[..std::mem::take(&mut len)], &records[start..end], out);
            }
            bits & past_run
        },
    );
    out.extend_from_slice(&staged[..len]);
}

/// Calls `step` with each of the first `len` picks until it leaves no bits.
#[inline(always)]
fn for_each_step(picks: &[Pick; MOST_PICKS], len: usize, mut step: impl FnMut(Pick) -> u32) {
    let (mut index, mut bits) = (0, picks[0].bits);
    while index < len {
        let (next, left) = (picks[(index + 1) % MOST_PICKS].bits, step(Pick { bits, ..picks[index % MOST_PICKS] }));
        (index, bits) = (index + usize::from(left == 0), select_unpredictable(left == 0, next, left));
    }
}

#[cold]
#[inline(never)]
fn append_both(first: &[u8], second: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(first);
    out.extend_from_slice(second);
}
