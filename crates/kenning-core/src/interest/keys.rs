//! The keys of explicit sets that a session's client and the application have chosen.

use std::collections::{BTreeMap, BTreeSet};

use super::Moment;
use crate::base::GroupKey;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    Client = 1,
    Application = 2,
}

/// Empty, it is one word.
#[derive(Debug, Default)]
pub(crate) struct Keys(Option<Box<Chosen>>);

#[derive(Debug, Default)]
struct Chosen {
    /// The sides that want each key, a bit each.
    sides: BTreeMap<GroupKey, u8>,
    counts: BTreeMap<u8, usize>,
    /// Groups of any kind of set whose completion the application has withdrawn.
    withheld: BTreeSet<GroupKey>,
    /// What the session's view has not caught up with.
    changed: BTreeSet<GroupKey>,
    /// The keys that it had at the last tick and has no longer, and the reverse.
    toggled: BTreeSet<GroupKey>,
}

impl Keys {
    pub fn has(&self, group: GroupKey) -> bool {
        self.0.iter().any(|chosen| chosen.sides.contains_key(&group))
    }

    pub fn count(&self, set: u8) -> usize {
        self.0.iter().filter_map(|chosen| chosen.counts.get(&set)).sum()
    }

    fn sides_in(&self, set: u8) -> impl Iterator<Item = (&GroupKey, &u8)> {
        self.0
            .iter()
            .flat_map(move |chosen| chosen.sides.range(GroupKey { set, key: 0 }..=GroupKey { set, key: u64::MAX }))
    }

    pub fn of_set(&self, set: u8) -> impl Iterator<Item = GroupKey> {
        self.sides_in(set).map(|(&group, _)| group)
    }

    pub fn of_side(&self, set: u8, side: Side) -> impl Iterator<Item = u64> {
        self.sides_in(set).filter(move |&(_, sides)| sides & side as u8 != 0).map(|(group, _)| group.key)
    }

    /// Sets whether one side wants a key, and says whether it did before.
    pub fn choose(&mut self, group: GroupKey, side: Side, is_wanted: bool) -> bool {
        let chosen = self.0.get_or_insert_default();
        let before = chosen.sides.get(&group).copied().unwrap_or(0);
        let after = if is_wanted { before | side as u8 } else { before & !(side as u8) };
        if after == 0 {
            chosen.sides.remove(&group);
        } else {
            chosen.sides.insert(group, after);
        }
        if (before == 0) != (after == 0) {
            let count = chosen.counts.entry(group.set).or_default();
            *count = if after == 0 { *count - 1 } else { *count + 1 };
            chosen.changed.insert(group);
            if !chosen.toggled.remove(&group) {
                chosen.toggled.insert(group);
            }
        }
        before & side as u8 != 0
    }

    /// Replaces the keys that one side wants in a set.
    pub fn replace(&mut self, set: u8, side: Side, keys: &[u64]) {
        let (had, wanted): (BTreeSet<u64>, BTreeSet<u64>) =
            (self.of_side(set, side).collect(), keys.iter().copied().collect());
        for &key in had.symmetric_difference(&wanted) {
            self.choose(GroupKey { set, key }, side, wanted.contains(&key));
        }
    }

    /// Whether it had a key before this tick's changes, or has it after them.
    pub fn had(&self, group: GroupKey, moment: Moment) -> bool {
        self.has(group) != (moment == Moment::Before && self.0.iter().any(|chosen| chosen.toggled.contains(&group)))
    }

    /// The keys that it [had](Self::had), some of them twice.
    pub fn at(&self, moment: Moment) -> impl Iterator<Item = GroupKey> {
        let candidates = self.0.iter().flat_map(|chosen| chosen.sides.keys().chain(&chosen.toggled));
        candidates.copied().filter(move |&group| self.had(group, moment))
    }

    #[inline]
    pub fn end_tick(&mut self) {
        self.0.iter_mut().for_each(|chosen| chosen.toggled.clear());
    }

    pub fn is_withheld(&self, group: GroupKey) -> bool {
        self.0.iter().any(|chosen| chosen.withheld.contains(&group))
    }

    pub fn withhold(&mut self, group: GroupKey, is_withheld: bool) {
        let chosen = self.0.get_or_insert_default();
        if is_withheld {
            chosen.withheld.insert(group);
        } else {
            chosen.withheld.remove(&group);
        }
        chosen.changed.insert(group);
    }

    /// Has the view look again at whether a group is complete.
    pub fn revisit(&mut self, group: GroupKey) {
        self.0.get_or_insert_default().changed.insert(group);
    }

    #[inline]
    pub fn has_changed(&self) -> bool {
        self.0.as_ref().is_some_and(|chosen| !chosen.changed.is_empty())
    }

    pub fn changed(&self) -> impl Iterator<Item = GroupKey> {
        self.0.iter().flat_map(|chosen| &chosen.changed).copied()
    }

    #[inline]
    pub fn forget_changes(&mut self) {
        self.0.iter_mut().for_each(|chosen| chosen.changed.clear());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_held_while_either_side_wants_it() {
        let (mut keys, group) = (Keys::default(), |key| GroupKey { set: 0, key });
        keys.replace(0, Side::Client, &[1, 2]);
        keys.replace(0, Side::Application, &[2, 3]);
        keys.end_tick();
        keys.replace(0, Side::Client, &[4]);
        let had = |moment| [1, 2, 3, 4].map(|key| keys.had(group(key), moment));
        assert_eq!([Moment::Before, Moment::After].map(had), [[true, true, true, false], [false, true, true, true]]);
        assert_eq!(keys.count(0), 3);
    }
}
