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
use crate::base::{NetId, Visibility};
use crate::replica::{COPY_WIDTH, Records, Replicas, SortedChanges};

const MOST_PICKS: usize = 256;
/// Finding one hidden entity's entry takes about as long as testing so many picks.
const PICKS_PER_LOOKUP: usize = 2;
const STAGED_BYTES: usize = 4096;

pub(super) struct Findings<'a> {
    /// For update records, unless none is wanted.
    pub out: Option<&'a mut Vec<u8>>,
    pub motions: &'a mut Motions,
    pub noted: &'a mut Vec<NetId>,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<&'a mut Vec<(NetId, usize)>>,
    pub picks: &'a mut Picks,
    pub withheld: &'a Withheld,
    pub replicas: &'a Replicas,
    /// The session's mask, if no scan goes by it, and it still spares noting other teams' changes.
    pub teams: Option<u32>,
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
    /// The pick and the lane of each entry that may be of a hidden entity.
    suspects: [(u8, u8); MOST_PICKS * LANES],
}

impl Default for Picks {
    fn default() -> Self {
        Self { lists: [[Pick::default(); _]; _], staged: [0; _], suspects: [(0, 0); _] }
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
                    self.act_early(changes, std::mem::take(&mut lens));
                }
                first += LANES;
                if first >= end {
                    break;
                }
            },
        );
        self.act(changes, lens);
    }

    /// Takes the entries of hidden entities out of the first few picks to copy, and gives how many picks are left.
    #[inline(never)]
    fn withhold(&mut self, changes: &SortedChanges, copies: usize) -> usize {
        let (Withheld { ids, filter }, Picks { lists: [picks, _], suspects, .. }) = (self.withheld, &mut *self.picks);
        if copies <= PICKS_PER_LOOKUP * ids.len() {
            let (mut count, mut index) = (0, 0);
            for_each_step(picks, copies, |Pick { first, bits }| {
                let (lane, rest) = (bits.trailing_zeros(), bits & (bits - 1));
                suspects[count % (MOST_PICKS * LANES)] = (index as u8, lane as u8);
                count += usize::from(filter.may_have(changes.id((first + lane) as usize).index()));
                index += usize::from(rest == 0);
                rest
            });
            for &(index, lane) in &suspects[..count] {
                let Pick { first, bits } = &mut picks[usize::from(index)];
                *bits ^= u32::from(ids.binary_search(&changes.id(*first as usize + usize::from(lane))).is_ok()) << lane;
            }
        } else {
            let since = self.replicas.tick() - changes.reading.span;
            let replicas = ids.iter().take_while(|id| id.is_positioned()).map(|&id| (id, self.replicas.get(id)));
            let changed = replicas.filter(|(_, replica)| replica.has_changed_since(since));
            for entry in
                changed.flat_map(|(id, _)| changes.entries_of(id, self.replicas.get(self.replicas.root_now(id)).at))
            {
                picks[..copies]
                    .iter_mut()
                    .for_each(|it| it.bits &= !1u32.unbounded_shl((entry as u32).wrapping_sub(it.first)));
            }
        }
        (0..copies).fold(0, |kept, index| {
            picks[kept] = picks[index];
            kept + usize::from(picks[index].bits != 0)
        })
    }

    #[cold]
    #[inline(never)]
    fn act_early(&mut self, changes: &SortedChanges, lens: [usize; 2]) {
        self.act(changes, lens);
    }

    #[inline(always)]
    fn act(&mut self, changes: &SortedChanges, [mut copies, notes]: [usize; 2]) {
        if !self.withheld.ids.is_empty() {
            copies = self.withhold(changes, copies);
        }
        let Picks { lists: [copied, noted], staged, .. } = self.picks;
        for_each_step(
            noted,
            notes,
            #[inline(always)]
            |Pick { first, bits }| {
                let entry = (first + bits.trailing_zeros()) as usize;
                if self.teams.is_none_or(|mask| Visibility::new(changes.tags[entry], None).admits(mask)) {
                    self.noted.push(changes.id(entry));
                }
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
        let (Picks { lists: [copied, _], staged, .. }, motions) = (&mut *self.picks, &mut *self.motions);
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
