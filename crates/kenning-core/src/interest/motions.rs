//! One session's motion records, which can be cut into blocks of any size.

use kenning_wire::block;
use kenning_wire::codec::Put;

use crate::replica::Reading;

/// A block's type, length, span and horizon, in a datagram.
const LONGEST_HEAD: usize = 10;

#[derive(Default)]
pub(crate) struct Motions {
    pub(super) bytes: Vec<u8>,
    /// Places between records, rising, and no further apart than the longest record.
    pub(super) cuts: Vec<u32>,
    /// Each with the number of cuts up to its end.
    sections: Vec<(Reading, usize)>,
}

impl Motions {
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cuts.clear();
        self.sections.clear();
    }

    /// Says how the records that have been added since the last call are to be read.
    #[inline]
    pub(super) fn end_section(&mut self, reading: Reading) {
        let ended = self.sections.last().map_or(0, |&(_, cuts)| self.cuts[cuts - 1] as usize);
        if self.bytes.len() == ended {
            return;
        }
        self.cuts.push(self.bytes.len() as u32);
        self.sections.pop_if(|(last, _)| *last == reading);
        self.sections.push((reading, self.cuts.len()));
    }

    /// As blocks, if none is cut.
    pub fn longest(&self) -> usize {
        self.bytes.len() + self.sections.len() * LONGEST_HEAD
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { motions: self, sections: &self.sections, cut: 0, start: 0 }
    }

    /// Appends all of them as blocks, and forgets them.
    pub fn drain_into(&mut self, out: &mut Vec<u8>) {
        self.cursor().put_up_to(usize::MAX, out);
        self.clear();
    }
}

/// The records that have yet to be put.
pub(crate) struct Cursor<'a> {
    motions: &'a Motions,
    sections: &'a [(Reading, usize)],
    cut: usize,
    start: usize,
}

impl Cursor<'_> {
    pub fn is_done(&self) -> bool {
        self.sections.is_empty()
    }

    /// Appends blocks, for as long as `out` stays within `limit`.
    pub fn put_up_to(&mut self, limit: usize, out: &mut Vec<u8>) {
        while let Some((&(Reading { span, horizon }, end_cut), later)) = self.sections.split_first() {
            let (cuts, room) = (&self.motions.cuts[self.cut..end_cut], limit.saturating_sub(out.len() + LONGEST_HEAD));
            let fits = |&cut: &u32| cut as usize - self.start <= room;
            let count = if cuts.last().is_some_and(fits) { cuts.len() } else { cuts.partition_point(fits) };
            let end = cuts[..count].last().map_or(self.start, |&cut| cut as usize);
            if end > self.start {
                let head = |ticks: u64| 1 + ticks.ilog2() as usize / 7;
                out.u8(block::MOTIONS);
                out.size(head(span) + head(horizon) + end - self.start);
                out.var(span);
                out.var(horizon);
                out.raw(&self.motions.bytes[self.start..end]);
            }
            (self.cut, self.start) = (self.cut + count, end);
            if self.cut < end_cut {
                return;
            }
            self.sections = later;
        }
    }
}
