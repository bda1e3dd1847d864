//! The groups that a session holds, and how far each has filled.

use std::collections::{BTreeMap, VecDeque};

use kenning_wire::block::{self, group_change};
use kenning_wire::codec::Put;

use crate::base::{GroupKey, NetId, Tick};
use crate::replica::Replicas;

/// Either side of the frame that is being gathered. Between frames they are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Before,
    After,
}

/// The cursor of a group that has filled.
pub(super) const FILLED: NetId = NetId::NONE;

#[derive(Clone, Copy, Debug)]
struct Hold {
    /// At each moment, the first id that is still to come, or `None` if the group is not held.
    cursors: [Option<NetId>; 2],
    /// A member that comes from another group in this tick or later does not wait for the cursor, so it cannot blink.
    since: Tick,
    is_selected: bool,
    is_announced: bool,
    /// Whether a change of mask has put it back among the `filling`, though it has filled.
    is_delayed: bool,
}

/// What a frame's gathering did to a session's groups.
#[derive(Default)]
pub(crate) struct GroupNews {
    /// The content of a Groups block.
    changes: Vec<u8>,
    /// Each group that it came to hold, or ceased to.
    pub needs: Vec<(GroupKey, bool)>,
    touched: Vec<GroupKey>,
}

impl GroupNews {
    /// Appends a Groups block, if there is anything to say.
    #[inline]
    pub(super) fn put(&mut self, out: &mut Vec<u8>) {
        if !self.changes.is_empty() {
            block::put(out, block::GROUPS, |out| out.append(&mut self.changes));
        }
    }

    pub(super) fn tell(&mut self, change: u8, set: u8, value: u64) {
        self.changes.u8(change);
        self.changes.var(set);
        self.changes.var(value);
    }
}

/// Invariant: between frames each hold's cursors are equal, and none is `None`.
#[derive(Debug, Default)]
pub(crate) struct Holds {
    holds: BTreeMap<GroupKey, Hold>,
    pub(super) filling: VecDeque<GroupKey>,
    releasing: VecDeque<GroupKey>,
}

impl Holds {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.holds.is_empty()
    }

    /// Whether no group is filling or waiting for its release.
    #[inline]
    pub(super) fn is_settled(&self) -> bool {
        self.filling.is_empty() && self.releasing.is_empty()
    }

    pub fn len(&self) -> usize {
        self.holds.len()
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = GroupKey> {
        self.holds.keys().copied()
    }

    pub fn has(&self, group: GroupKey) -> bool {
        self.holds.contains_key(&group)
    }

    pub fn is_complete(&self, group: GroupKey) -> bool {
        self.holds.get(&group).is_some_and(|hold| hold.is_announced)
    }

    #[inline]
    pub(super) fn stays_whole(&self, group: GroupKey) -> bool {
        self.holds.get(&group).is_some_and(|hold| hold.cursors == [Some(FILLED); 2])
    }

    #[inline]
    pub(super) fn covers(&self, group: GroupKey, id: NetId, rekeyed: Tick, moment: Moment) -> bool {
        let covers =
            |hold: &Hold| hold.cursors[moment as usize].is_some_and(|cursor| id < cursor || rekeyed >= hold.since);
        self.holds.get(&group).is_some_and(covers)
    }

    /// Adds the members of held groups that have changed after tick `since`.
    pub(super) fn note_changed(&self, home: &Replicas, since: Tick, noted: &mut Vec<NetId>) {
        for keyed in since.after_until(home.tick()).map(|tick| home.keyed(tick)) {
            if keyed.len() <= self.len() {
                noted.extend(keyed.iter().filter(|(group, _)| self.has(*group)).map(|&(_, id)| id));
                continue;
            }
            for group in self.keys() {
                let from = &keyed[keyed.partition_point(|&(other, _)| other < group)..];
                noted.extend(from.iter().take_while(|&&(other, _)| other == group).map(|&(_, id)| id));
            }
        }
    }

    /// The keys of a set that are held and not waiting for their release, rising.
    pub(super) fn selected(&self, set: u8) -> impl Iterator<Item = u64> {
        let of_set = self.holds.range(GroupKey { set, key: 0 }..=GroupKey { set, key: u64::MAX });
        of_set.filter(|(_, hold)| hold.is_selected).map(|(group, _)| group.key)
    }

    pub(super) fn select(&mut self, group: GroupKey, since: Tick, news: &mut GroupNews) {
        let hold = self.holds.entry(group).or_insert_with(|| {
            self.filling.push_back(group);
            news.touched.push(group);
            news.needs.push((group, true));
            Hold { cursors: [None, Some(NetId(0))], since, is_selected: true, is_announced: false, is_delayed: false }
        });
        hold.is_selected = true;
    }

    pub(super) fn deselect(&mut self, group: GroupKey) {
        if let Some(hold) = self.holds.get_mut(&group).filter(|hold| hold.is_selected) {
            hold.is_selected = false;
            self.releasing.push_back(group);
        }
    }

    /// Releases the group that has waited longest, if any is waiting.
    pub(super) fn release_next(&mut self, news: &mut GroupNews) -> Option<GroupKey> {
        loop {
            let group = self.releasing.pop_front()?;
            let is_waiting = |hold: &&mut Hold| !hold.is_selected && hold.cursors[1].is_some();
            if let Some(hold) = self.holds.get_mut(&group).filter(is_waiting) {
                hold.cursors[1] = None;
                news.touched.push(group);
                news.needs.push((group, false));
                news.tell(group_change::RELEASED, group.set, group.key);
                return Some(group);
            }
        }
    }

    /// Where a group's fill goes on from, unless it has filled or been released.
    pub(super) fn cursor(&self, group: GroupKey) -> Option<NetId> {
        self.holds.get(&group)?.cursors[1].filter(|&cursor| cursor != FILLED)
    }

    pub(super) fn advance(&mut self, group: GroupKey, cursor: NetId, news: &mut GroupNews) {
        self.holds.entry(group).and_modify(|hold| hold.cursors[1] = Some(cursor));
        news.touched.push(group);
    }

    /// Tells the client if a group has turned complete, or its completion has been withdrawn.
    pub(super) fn announce(&mut self, group: GroupKey, is_withheld: bool, news: &mut GroupNews) {
        let Some(hold) = self.holds.get_mut(&group) else { return };
        let is_complete = hold.cursors[1] == Some(FILLED) && !is_withheld && !hold.is_delayed;
        if std::mem::replace(&mut hold.is_announced, is_complete) != is_complete {
            news.tell(if is_complete { group_change::COMPLETE } else { group_change::WITHDRAWN }, group.set, group.key);
        }
    }

    /// Withdraws each group that has filled, and has it wait its turn to be complete again.
    pub(super) fn delay_all(&mut self, news: &mut GroupNews) {
        for (&group, hold) in self.holds.iter_mut().filter(|(_, it)| it.cursors[1] == Some(FILLED) && !it.is_delayed) {
            hold.is_delayed = true;
            self.filling.push_back(group);
            if std::mem::take(&mut hold.is_announced) {
                news.tell(group_change::WITHDRAWN, group.set, group.key);
            }
        }
    }

    /// Says whether it was delayed, and is still held.
    pub(super) fn end_delay(&mut self, group: GroupKey) -> bool {
        self.holds.get_mut(&group).is_some_and(|hold| std::mem::take(&mut hold.is_delayed) && hold.cursors[1].is_some())
    }

    /// Makes the frame's outcome the state that the next one starts from.
    #[inline]
    pub(super) fn settle(&mut self, news: &mut GroupNews) {
        for group in news.touched.drain(..) {
            match self.holds.get_mut(&group) {
                Some(Hold { cursors: [before, after @ Some(_)], .. }) => *before = *after,
                _ => _ = self.holds.remove(&group),
            }
        }
        debug_assert!(self.holds.values().take(8).all(|it| it.cursors[0].is_some() && it.cursors[0] == it.cursors[1]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP: GroupKey = GroupKey { set: 0, key: 7 };

    #[test]
    fn a_fill_covers_members_up_to_its_cursor_and_those_that_came_from_another_group() {
        let (mut holds, news) = (Holds::default(), &mut GroupNews::default());
        holds.select(GROUP, Tick(10), news);
        holds.advance(GROUP, NetId(5), news);
        let covers = |holds: &Holds, moment| {
            [(4, 0), (5, 0), (5, 10)].map(|(id, rekeyed)| holds.covers(GROUP, NetId(id), Tick(rekeyed), moment))
        };
        assert_eq!(
            [Moment::Before, Moment::After].map(|moment| covers(&holds, moment)),
            [[false; 3], [true, false, true]]
        );
        holds.settle(news);
        assert_eq!(covers(&holds, Moment::Before), [true, false, true]);
    }

    #[test]
    fn a_group_that_is_selected_again_before_its_release_stays() {
        let (mut holds, news) = (Holds::default(), &mut GroupNews::default());
        holds.select(GROUP, Tick(1), news);
        holds.deselect(GROUP);
        holds.select(GROUP, Tick(2), news);
        assert_eq!(holds.release_next(news), None);
        holds.deselect(GROUP);
        assert_eq!(holds.release_next(news), Some(GROUP));
        holds.settle(news);
        assert!(holds.is_empty() && news.needs == [(GROUP, true), (GROUP, false)]);
    }
}
