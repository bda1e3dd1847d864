//! Which of a worker's ticks a gateway showed in each of its own. Clients draw by the gateway's, and history has the worker's.

use std::collections::VecDeque;

/// A gateway that is in step has one for many seconds.
const MOST_CHANGES: usize = 256;

/// Each tick of the gateway's in which the difference changed, with the worker's. They rise.
#[derive(Default)]
pub(super) struct Shown(VecDeque<[f64; 2]>);

impl Shown {
    pub fn note(&mut self, ticks: [u64; 2]) {
        let [theirs, ours] = ticks.map(|tick| tick as f64);
        if self.0.back().is_none_or(|last| theirs > last[0] && ours - theirs != last[1] - last[0]) {
            self.0.drain(..usize::from(self.0.len() == MOST_CHANGES));
            self.0.push_back([theirs, ours]);
        }
    }

    /// For a tick of the gateway's, with a fraction. If nothing has been shown, it is later than any.
    pub fn own_tick(&self, theirs: f64) -> f64 {
        let whole = |tick: f64| {
            let change = self.0.get(self.0.partition_point(|it| it[0] <= tick).saturating_sub(1))?;
            Some(change[1] + tick - change[0])
        };
        let ends = whole(theirs.floor()).zip(whole(theirs.floor() + 1.0));
        ends.map_or(f64::MAX, |(before, after)| before + (after - before) * (theirs - theirs.floor()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_that_was_shown_twice_or_not_at_all_is_allowed_for() {
        let mut shown = Shown::default();
        [[10, 100], [11, 101], [12, 101], [13, 102], [14, 104]].into_iter().for_each(|ticks| shown.note(ticks));
        assert_eq!(
            [9.0, 10.5, 11.5, 12.5, 13.5, 20.0].map(|it| shown.own_tick(it)),
            [99.0, 100.5, 101.0, 101.5, 103.0, 110.0]
        );
    }
}
