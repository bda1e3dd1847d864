//! Which sessions can see an entity.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Entity;

/// The masks that an entity is visible with: those that pass both its tags and the fog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Visibility {
    /// Unless it is 0, a mask must share a bit with it.
    pub(crate) tags: u32,
    /// The teams that fog hides it from. Unless it is 0, a mask must have some other bit.
    pub(crate) dark: u32,
}

impl Visibility {
    pub(crate) const ALL: Self = Self { tags: 0, dark: 0 };
    pub(crate) const NOBODY: Self = Self { tags: 0, dark: u32::MAX };

    /// `lit` is the teams that fog does not hide it from, if fog can.
    pub(crate) fn new(tags: u32, lit: Option<u32>) -> Self {
        match lit {
            // A session of no team still sees nothing in fog.
            Some(u32::MAX) if tags == 0 => Self { tags: u32::MAX, dark: 0 },
            _ => Self { tags, dark: lit.map_or(0, |lit| !lit) },
        }
    }

    /// The masks that share a bit with `teams`.
    pub(crate) fn of_teams(teams: u32) -> Self {
        if teams == 0 { Self::NOBODY } else { Self { tags: teams, dark: 0 } }
    }

    #[inline(always)]
    pub(crate) fn admits(self, mask: u32) -> bool {
        self.has_tag_in(mask) && (self.dark == 0 || !self.dark & mask != 0)
    }

    #[inline(always)]
    pub(crate) fn has_tag_in(self, mask: u32) -> bool {
        self.tags == 0 || self.tags & mask != 0
    }

    pub(crate) fn is_nobody(self) -> bool {
        self.dark == u32::MAX
    }

    /// Only masks that both admit, and all those of a single bit.
    pub(crate) fn common(self, other: Self) -> Self {
        let dark = self.dark | other.dark;
        match (self.tags, other.tags) {
            (0, tags) | (tags, 0) => Self { tags, dark },
            (ours, theirs) if ours & theirs != 0 => Self { tags: ours & theirs, dark },
            _ => Self::NOBODY,
        }
    }

    /// The masks that all of them admit. That is exact unless they set three conditions of which none implies another.
    pub(crate) fn of_all(all: impl IntoIterator<Item = Self>) -> Self {
        // A mask must share a bit with each.
        let mut conditions = SmallVec::<[u32; 4]>::new();
        for Self { tags, dark } in all {
            for bits in [(tags != 0).then_some(tags), (dark != 0).then_some(!dark)].into_iter().flatten() {
                conditions.retain(|other| bits & !*other != 0);
                conditions.extend(conditions.iter().all(|other| other & !bits != 0).then_some(bits));
            }
        }
        match conditions[..] {
            [] => Self::ALL,
            [only] => Self::of_teams(only),
            [first, ref others @ ..] => Self::new(first, others.iter().copied().reduce(|all, bits| all & bits)),
        }
    }

    /// At least the masks that it admits and `part` does not.
    pub(crate) fn beyond(self, part: Self) -> Self {
        match (self.tags == part.tags, self.dark == part.dark) {
            (true, true) => Self::NOBODY,
            (true, false) if self != Self::ALL && part.dark != 0 => Self { dark: self.dark | !part.dark, ..self },
            (false, true) if self.tags != 0 && part.tags != 0 => self.common(Self::of_teams(!part.tags)),
            _ => self,
        }
    }

    #[inline(always)]
    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.dark) << u32::BITS | u64::from(self.tags)
    }

    #[inline(always)]
    pub(crate) fn from_bits(bits: u64) -> Self {
        Self { tags: bits as u32, dark: (bits >> u32::BITS) as u32 }
    }
}

/// An entity and its ancestors, each with its visibility. A session sees the entity only if it sees them all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lineage(SmallVec<[(Entity, Visibility); 1]>);

impl Lineage {
    /// Of an entity with no parent.
    pub fn of(entity: Entity, visibility: Visibility) -> Self {
        Self([(entity, visibility)].into())
    }

    /// `look_up` gives an entity's visibility and its parent. It is `None` if that does not know the first.
    pub fn trace(entity: Entity, look_up: impl Fn(Entity) -> Option<(Visibility, Option<Entity>)>) -> Option<Self> {
        let step = |entity| look_up(entity).map(|(visibility, parent)| (entity, visibility, parent));
        let all = std::iter::successors(Some(step(entity)?), |&(.., parent)| step(parent?));
        // On a mesh, the word of two workers can make a cycle.
        Some(Self(
            all.take(kenning_wire::pose::MAX_DEPTH + 1).map(|(entity, visibility, _)| (entity, visibility)).collect(),
        ))
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().map(|&(entity, _)| entity)
    }

    #[inline]
    pub fn is_seen_by(&self, viewer: Viewer<'_>) -> bool {
        self.0.iter().all(|&(entity, visibility)| viewer.sees(entity, visibility))
    }
}

/// What decides which entities a session can see.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewer<'a> {
    pub mask: u32,
    /// Sorted.
    pub hidden: &'a [Entity],
}

impl Viewer<'_> {
    #[inline]
    pub fn sees(self, entity: Entity, visibility: Visibility) -> bool {
        visibility.admits(self.mask) && !self.is_denied(entity)
    }

    #[inline]
    pub fn is_denied(self, entity: Entity) -> bool {
        self.hidden.binary_search(&entity).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_conditions_are_kept_exactly_and_more_admit_no_outsider() {
        let lights = [None, Some(0), Some(1), Some(6), Some(u32::MAX)];
        let all: Vec<_> = (0..8).flat_map(|tags| lights.map(|lit| Visibility::new(tags, lit))).collect();
        for (&one, &other) in all.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
            let conditions = [one.tags, one.dark, other.tags, other.dark].iter().filter(|&&it| it != 0).count();
            for mask in 0..8u32 {
                let [is, should] =
                    [Visibility::of_all([one, other]).admits(mask), one.admits(mask) && other.admits(mask)];
                assert!(is == should || should && conditions > 2 && mask.count_ones() > 1, "{one:?} {other:?} {mask}");
            }
        }
    }

    #[test]
    fn a_common_part_and_what_is_beyond_it_cover_every_mask_that_sees() {
        let lights = [None, Some(0), Some(1), Some(2), Some(3), Some(6), Some(u32::MAX)];
        let all: Vec<_> = (0..8).flat_map(|tags| lights.map(|lit| Visibility::new(tags, lit))).collect();
        for (&old, &new) in all.iter().flat_map(|old| all.iter().map(move |new| (old, new))) {
            let common = old.common(new);
            for mask in 0..8u32 {
                let is_kept = old.admits(mask) && new.admits(mask);
                assert!(if mask.count_ones() < 2 {
                    common.admits(mask) == is_kept
                } else {
                    is_kept >= common.admits(mask)
                });
                assert_eq!(common.admits(mask) || new.beyond(common).admits(mask), new.admits(mask), "{old:?} {new:?}");
            }
        }
    }
}
