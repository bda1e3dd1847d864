//! Which entities are attached to which, and at what offset. An entity, its ancestors and all their descendants are a *family*.
//!
//! Invariants: `links` has exactly the entities with a parent or a child, and a record says so if it has a parent. A child is at
//! its `place` among its parent's children. A family is in one realm, and has no cycle.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kenning_wire::pose::MAX_DEPTH;

use super::Store;
use super::entities::IS_CHILD;
use crate::base::Slot;
use crate::base::error::{PositionError, WriteError};

#[derive(Default)]
struct Link {
    parent: Option<Slot>,
    place: u32,
    offset: [f64; 3],
    children: Vec<Slot>,
    descendants: u32,
}

#[derive(Default)]
pub(crate) struct Attachments {
    links: HashMap<Slot, Link>,
    /// The children that fog or rewinding must follow.
    tracked: BTreeSet<Slot>,
}

impl Attachments {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// With the offset from it.
    #[inline]
    pub fn parent(&self, slot: Slot) -> Option<(Slot, [f64; 3])> {
        self.links.get(&slot).and_then(|link| Some((link.parent?, link.offset)))
    }

    #[inline]
    pub fn children(&self, slot: Slot) -> &[Slot] {
        self.links.get(&slot).map_or(&[], |link| &link.children)
    }

    /// An entity, its parent, and so on up to its root.
    pub fn line(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(Some(slot), |&slot| self.links.get(&slot)?.parent)
    }

    pub fn root(&self, slot: Slot) -> Slot {
        self.line(slot).last().unwrap_or(slot)
    }

    /// Each comes after its parent.
    pub fn descendants(&self, slot: Slot) -> Vec<Slot> {
        let (mut all, mut next) = (self.children(slot).to_vec(), 0);
        while let Some(&slot) = all.get(next) {
            all.extend(self.children(slot));
            next += 1;
        }
        all
    }

    pub fn tracked(&self) -> impl Iterator<Item = Slot> {
        self.tracked.iter().copied()
    }

    fn count(&self, slot: Slot) -> u32 {
        self.links.get(&slot).map_or(0, |link| link.descendants)
    }

    fn height(&self, slot: Slot) -> usize {
        self.children(slot).iter().map(|&child| 1 + self.height(child)).max().unwrap_or(0)
    }

    fn link(&mut self, child: Slot, parent: Slot) {
        let siblings = &mut self.links.entry(parent).or_default().children;
        let place = siblings.len() as u32;
        siblings.push(child);
        let link = self.links.entry(child).or_default();
        (link.parent, link.place) = (Some(parent), place);
        self.recount(parent, 1 + self.count(child) as i32);
    }

    fn unlink(&mut self, child: Slot) {
        let Some((parent, place)) = self.links.get_mut(&child).and_then(|it| Some((it.parent.take()?, it.place)))
        else {
            return;
        };
        self.recount(parent, -1 - self.count(child) as i32);
        let siblings = &mut self.links.get_mut(&parent).expect("a parent has a link").children;
        siblings.swap_remove(place as usize);
        if let Some(moved) = siblings.get(place as usize).copied() {
            self.links.entry(moved).and_modify(|link| link.place = place);
        }
        for slot in [child, parent] {
            if self.links[&slot].parent.is_none() && self.links[&slot].children.is_empty() {
                self.links.remove(&slot);
            }
        }
        self.tracked.remove(&child);
    }

    fn recount(&mut self, first: Slot, change: i32) {
        let mut next = Some(first);
        while let Some(link) = next.and_then(|slot| self.links.get_mut(&slot)) {
            (link.descendants, next) = (link.descendants.wrapping_add_signed(change), link.parent);
        }
    }
}

impl Store {
    /// Whether a positioned entity can have a parent. `child` is `None` for one that is to be spawned.
    pub fn check_parent(&self, (child, archetype): (Option<Slot>, u16), parent: Slot) -> Result<(), WriteError> {
        let (all, theirs) = (&self.attachments, self.entities.handle(parent));
        let refuse = |cause| Err(self.position_error(child.map(|it| self.entities.handle(it)), archetype, cause));
        let is_family = child.is_some_and(|child| all.root(child) == all.root(parent));
        let joining = if is_family { 0 } else { 1 + child.map_or(0, |child| all.count(child)) };
        let limit = self.rules.limits.descendants;
        if self.entities[parent].realm().is_none() {
            Err(self.position_error(Some(theirs), self.entities[parent].archetype(), PositionError::Positionless))
        } else if all.line(parent).any(|ancestor| Some(ancestor) == child) {
            refuse(PositionError::Cycle(theirs))
        } else if all.line(parent).count() + child.map_or(0, |child| all.height(child)) > MAX_DEPTH {
            refuse(PositionError::TooDeep(theirs))
        } else if all.count(all.root(parent)) + joining > limit {
            Err(WriteError::Full { what: "descendants of one entity", limit: limit as usize })
        } else {
            Ok(())
        }
    }

    /// For a change that has been checked, and an entity with no mover's row. It must then be given its position or offset.
    pub fn set_parent(&mut self, child: Slot, parent: Option<Slot>, is_teleport: bool) {
        self.note_exposure(child);
        self.relist_regions(child);
        self.attachments.unlink(child);
        self.entities.set_flag(child, IS_CHILD, parent.is_some());
        if let Some(parent) = parent {
            self.attachments.link(child, parent);
            self.attachments.tracked.extend(self.fields(&self.entities[child]).archetype.is_tracked().then_some(child));
        }
        let write = self.journal.write(child, &mut self.entities);
        (write.is_smooth, write.is_placed, write.needs_state) = (!is_teleport && !write.is_teleport(), true, true);
    }

    /// Notes a child's exact offset, and journals nothing.
    #[inline]
    pub fn set_offset(&mut self, child: Slot, offset: [f64; 3]) {
        self.attachments.links.entry(child).and_modify(|link| link.offset = offset);
    }

    /// For an entity that is going. It has children only if its whole realm is going too.
    pub(super) fn leave_family(&mut self, slot: Slot) {
        while let Some(&child) = self.attachments.children(slot).last() {
            self.attachments.unlink(child);
            self.entities.set_flag(child, IS_CHILD, false);
        }
        self.attachments.unlink(slot);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_follow_a_branch_and_nothing_is_kept_of_those_that_are_alone() {
        let (mut all, [ship, deck, cart, crate_, boat]) = (Attachments::default(), [0, 1, 2, 3, 4].map(Slot));
        [(crate_, cart), (deck, ship), (boat, ship), (cart, deck)].into_iter().for_each(|(it, to)| all.link(it, to));
        assert_eq!((all.count(ship), all.height(ship), all.descendants(ship)), (4, 3, vec![deck, boat, cart, crate_]));
        all.unlink(deck);
        assert_eq!((all.count(ship), all.count(deck), all.root(crate_)), (1, 2, deck));
        [boat, crate_, cart].into_iter().for_each(|it| all.unlink(it));
        assert!(all.is_empty());
    }
}
