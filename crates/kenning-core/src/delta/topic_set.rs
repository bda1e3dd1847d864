//! Sets of topics, which can be asked about all the regions of a view at once.

use foldhash::HashMap;

use super::{Region, Topic};
use crate::base::geometry::Bounds;

/// A word has a bit for each region of a square of `2^SHIFT` a side.
const SHIFT: u32 = 3;
const LAST: i32 = (1 << SHIFT) - 1;

/// One topic, or a box of them.
#[derive(Clone, Copy)]
pub(crate) enum Topics {
    One(Topic),
    Regions(u64, Bounds),
    Foci(u64, Bounds),
}

impl Topics {
    pub fn for_each(self, mut visit: impl FnMut(Topic)) {
        match self {
            Self::One(topic) => visit(topic),
            Self::Regions(space, all) => all.points().for_each(|at| visit(Topic::Region(Region { space, at }))),
            Self::Foci(space, all) => all.points().for_each(|at| visit(Topic::Focus(Region { space, at }))),
        }
    }
}

/// What the topics of one word have in common. For regions that is the space, x and y, and z with the kind.
type Key = (u64, u64, u64);

#[inline]
fn square(space: u64, [x, y, z]: [i32; 3], is_focus: bool) -> Key {
    let pair = |high: i32, low: i32| u64::from(high as u32) << 32 | u64::from(low as u32);
    (space, pair(x, y), pair(z, is_focus.into()))
}

#[inline]
fn bit_of(topic: Topic) -> (Key, u64) {
    let (kind, set, number) = match topic {
        Topic::Region(Region { space, at: [x, y, z] }) | Topic::Focus(Region { space, at: [x, y, z] }) => {
            let key = square(space, [x >> SHIFT, y >> SHIFT, z], matches!(topic, Topic::Focus(_)));
            return (key, 1 << ((y & LAST) << SHIFT | x & LAST));
        }
        Topic::Space(space) => (2, 0, space),
        Topic::Group(set, key) => (3, set, key),
        Topic::Entity(serial) => (4, 0, serial),
        Topic::Exact(serial) => (5, 0, serial),
        Topic::Directory(space) => (6, 0, space),
        Topic::Counts(space) => (7, 0, space),
    };
    ((number / 64, set.into(), kind), 1 << (number % 64))
}

/// No word is 0.
#[derive(Default)]
pub(crate) struct TopicSet(HashMap<Key, u64>);

impl TopicSet {
    #[inline]
    pub fn has(&self, topic: Topic) -> bool {
        self.has_bits(bit_of(topic))
    }

    #[inline(always)]
    fn has_bits(&self, (key, bits): (Key, u64)) -> bool {
        self.0.get(&key).is_some_and(|word| word & bits == bits)
    }

    #[inline]
    pub fn has_all(&self, topics: Topics) -> bool {
        let (space, Bounds { low, high }, is_focus) = match topics {
            Topics::One(topic) => return self.has(topic),
            Topics::Regions(space, all) => (space, all, false),
            Topics::Foci(space, all) => (space, all, true),
        };
        // The bits of one square along an axis, where each region has `width` of them.
        let span = |axis: usize, square: i32, width: i32| {
            let [first, last] = [low, high].map(|corner| (corner[axis] - (square << SHIFT)).clamp(0, LAST));
            u64::MAX >> (64 - (last + 1 - first) * width) << (first * width)
        };
        for z in low[2]..high[2] + 1 {
            for y in low[1] >> SHIFT..(high[1] >> SHIFT) + 1 {
                for x in low[0] >> SHIFT..(high[0] >> SHIFT) + 1 {
                    let bits = (span(0, x, 1) * 0x0101_0101_0101_0101) & span(1, y, 1 << SHIFT);
                    if !self.has_bits((square(space, [x, y, z], is_focus), bits)) {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// Says whether that changed anything.
    pub fn set(&mut self, topic: Topic, is_in: bool) -> bool {
        let (key, bit) = bit_of(topic);
        let word = self.0.entry(key).or_default();
        let has_changed = (*word & bit != 0) != is_in;
        *word ^= bit * u64::from(has_changed);
        (*word == 0).then(|| self.0.remove(&key));
        has_changed
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use foldhash::HashSet;

    use super::*;

    #[test]
    fn a_box_is_in_it_when_each_of_its_regions_is() {
        let (mut rng, mut set, mut plain) = (fastrand::Rng::with_seed(1), TopicSet::default(), HashSet::default());
        let mut found = [0; 2];
        for round in 0..5_000 {
            let low = [rng.i32(0..20), rng.i32(0..20), rng.i32(0..2)];
            let all = Bounds { low, high: [low[0] + rng.i32(0..11), low[1] + rng.i32(0..11), rng.i32(low[2]..2)] };
            let (topics, mut has_all) = (if rng.bool() { Topics::Regions(7, all) } else { Topics::Foci(7, all) }, true);
            topics.for_each(|topic| has_all &= plain.contains(&topic));
            assert_eq!(set.has_all(topics), has_all);
            found[usize::from(has_all)] += 1;
            topics.for_each(|topic| {
                let is_in = round % 2 == 0 || rng.u32(..50) > 0;
                assert_eq!(set.set(topic, is_in), if is_in { plain.insert(topic) } else { plain.remove(&topic) });
            });
        }
        assert!(found.iter().all(|&count| count > 500), "{found:?}");
    }
}
