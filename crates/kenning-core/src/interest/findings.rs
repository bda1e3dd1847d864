//! Acting on a scan's verdicts: copying runs of records, and noting ids.

use std::ops::Range;

use crate::base::NetId;
use crate::base::geometry::Bounds;
use crate::base::simd::{LANES, ones};
use crate::replica::SortedChanges;

const VECTORS: usize = u64::BITS as usize / LANES;

pub(super) struct Findings<'a> {
    pub out: &'a mut Vec<u8>,
    pub noted: &'a mut Vec<NetId>,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<&'a mut Vec<(NetId, usize)>>,
}

/// The verdicts on a few vectors of entries. A loop over set bits ends with a mispredicted branch, so they share one.
#[derive(Default)]
struct Word {
    firsts: [u32; VECTORS],
    len: usize,
    copied: u64,
    noted: u64,
    /// The first bit of each vector that does not start where the one before it ends.
    breaks: u64,
}

impl Word {
    #[inline(always)]
    fn entry(&self, bit: usize) -> usize {
        self.firsts[bit / LANES % VECTORS] as usize + bit % LANES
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
        let (mut word, mut run) = (Word::default(), 0..0);
        changes.visit_ranges::<DIMENSIONS>(
            bounds,
            #[inline(always)]
            |Range { start: mut first, end }| {
                changes.prefetch_record(first);
                word.breaks |= 1 << (word.len * LANES);
                loop {
                    let (len, shift) = (LANES.min(end - first), word.len * LANES);
                    let ((copied, noted), valid) = (sort(first..first + len), (1 << len) - 1);
                    word.copied |= (copied & valid) << shift;
                    word.noted |= (noted & valid) << shift;
                    word.firsts[word.len % VECTORS] = first as u32;
                    word.len += 1;
                    if word.len == VECTORS {
                        self.take_word(changes, &word, &mut run);
                        (word.len, word.copied, word.noted, word.breaks) = (0, 0, 0, 0);
                    }
                    first += LANES;
                    if first >= end {
                        break;
                    }
                }
            },
        );
        self.take_word(changes, &word, &mut run);
        changes.copy(run, self.out);
    }

    /// The last `run` is left to copy, since the next word may carry it on.
    #[inline(always)]
    fn take_word(&mut self, changes: &SortedChanges, word: &Word, run: &mut Range<usize>) {
        let &Word { copied, noted, breaks, .. } = word;
        ones(noted).for_each(|bit| self.noted.push(changes.id(word.entry(bit))));
        if let Some(tally) = &mut self.tally {
            tally.extend(ones(copied).map(|bit| word.entry(bit)).map(|it| (changes.id(it), changes.record_len(it))));
        }
        let joined = copied & copied << 1 & !breaks;
        let mut lasts = copied & !(joined >> 1);
        for first in ones(copied & !joined) {
            let start = word.entry(first);
            if start != run.end {
                changes.copy(std::mem::replace(run, start..start), self.out);
            }
            run.end = word.entry(lasts.trailing_zeros() as usize) + 1;
            lasts &= lasts - 1;
        }
    }
}
