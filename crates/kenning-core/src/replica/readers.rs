//! What sessions will read of a zone's changes in a tick, and which of that is worth encoding once for all of them.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::base::Tick;

/// The most readings, beyond the tick's own, that are sorted in a tick.
const MOST_SHARED: usize = 12;
/// Encoding this many changes once costs about what one session spends on encoding its own.
const CHANGES_PER_READER: usize = 1024;
/// Over more ticks than this, it is mostly the same entities that change again.
const LONGEST_COSTLY: u64 = 8;

/// The changes of the last few ticks together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reading {
    pub span: u64,
    /// 0 for update records. Otherwise each change is a motion record, which holds for a client that was right this many
    /// ticks ago, and an update record with the rest.
    pub horizon: u64,
}

impl Reading {
    pub const TICK: Self = Self { span: 1, horizon: 0 };
    /// In place of the span, for a reader that repairs, and can use any that reaches its horizon.
    pub const ANY_SPAN: u64 = 0;

    /// What a frame of `tick` needs of the changes after tick `since`, with the `baseline` of its datagrams if it has any.
    #[inline(always)]
    pub fn since(since: Tick, baseline: Option<Tick>, tick: Tick) -> Self {
        Self { span: tick - since, horizon: baseline.map_or(0, |baseline| tick - baseline.min(since)) }
    }

    /// How many ticks back its records may tell anything of.
    #[inline(always)]
    pub fn reach(self) -> u64 {
        self.span.max(self.horizon)
    }

    #[inline]
    pub fn is_split(self) -> bool {
        self.horizon > 0
    }
}

#[derive(Default)]
pub(super) struct Readers {
    counts: HashMap<Reading, usize>,
    wanted: Vec<(Reading, usize)>,
    worthy: Vec<(Reading, usize)>,
}

impl Readers {
    #[inline]
    pub fn expect(&mut self, reading: Reading) {
        *self.counts.entry(reading).or_default() += 1;
    }

    /// Makes `chosen` the readings to sort, rising from [`Reading::TICK`], in a zone with about this many `changes` a tick.
    pub fn choose(&mut self, changes: usize, chosen: &mut Vec<Reading>) {
        self.wanted.clear();
        self.wanted.extend(self.counts.drain());
        self.wanted.sort_unstable();
        self.worthy.clear();
        for alike in self.wanted.chunk_by(|(a, _), (b, _)| (a.span, a.is_split()) == (b.span, b.is_split())) {
            // A longer horizon serves too, in more bytes. So one serves most readers, and another the rest.
            let (total, mut counted) = (alike.iter().map(|&(_, readers)| readers).sum::<usize>(), 0);
            let is_enough = |&(_, readers): &(Reading, usize)| {
                counted += readers;
                4 * counted >= 3 * total
            };
            let most = alike.iter().position(is_enough).map_or(0, |last| last + 1);
            for group in [&alike[..most], &alike[most..]] {
                let Some(&(Reading { span, horizon }, _)) = group.last() else { continue };
                let (span, readers) =
                    (if span == Reading::ANY_SPAN { horizon } else { span }, group.iter().map(|it| it.1).sum());
                if readers > changes * span.max(horizon).min(LONGEST_COSTLY) as usize / CHANGES_PER_READER {
                    self.worthy.push((Reading { span, horizon }, readers));
                }
            }
        }
        self.worthy.sort_unstable_by_key(|&(reading, readers)| (Reverse(readers), reading));
        chosen.clear();
        chosen.extend(self.worthy.iter().take(MOST_SHARED).map(|&(reading, _)| reading).chain([Reading::TICK]));
        chosen.sort_unstable();
        chosen.dedup();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_readers_share_a_short_horizon_and_a_few_are_left_to_encode_their_own() {
        let chosen = |changes: usize| {
            let (mut readers, mut chosen) = (Readers::default(), Vec::new());
            for (span, horizon, count) in
                [(1, 4, 50), (1, 5, 30), (1, 6, 5), (1, 20, 15), (2, 0, 40), (Reading::ANY_SPAN, 9, 3)]
            {
                (0..count).for_each(|_| readers.expect(Reading { span, horizon }));
            }
            readers.choose(changes, &mut chosen);
            chosen.iter().map(|it| (it.span, it.horizon)).collect::<Vec<_>>()
        };
        assert_eq!(chosen(0), [(1, 0), (1, 5), (1, 20), (2, 0), (9, 9)]);
        assert_eq!(chosen(4096), [(1, 0), (1, 5), (2, 0)]);
    }
}
