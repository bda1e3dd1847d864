//! Entities that go to the same gateways: all those that want any of them.
//!
//! Invariant: a root is noted before any of its members is, so a member that is not pending was sent where its root was.

use std::collections::BTreeSet;

use super::topics::Entry;
use super::{Mask, NONE, Publisher};

/// Neither set has the root.
#[derive(Default)]
pub(super) struct Family {
    members: BTreeSet<u32>,
    /// At least those that are in a topic, or wide. Most are neither.
    named: BTreeSet<u32>,
}

impl Publisher {
    /// Has the entity at an index go wherever the one at `root` does, and that one wherever this is wanted. With its own
    /// index for a root, it goes by itself. Both must be here.
    pub fn set_root(&mut self, index: u32, root: u32) {
        let old = self.item(index).root;
        if old == root || old == NONE && index == root {
            return;
        }
        self.leave_family(index);
        if index != root {
            // It may have been a member until this tick.
            self.set_root(root, root);
            self.note(index);
            self.note(root);
            (self.item_mut(index).root, self.item_mut(root).root) = (root, root);
            self.families.entry(root).or_default().members.insert(index);
            (self.item(index).is_wide || !self.item(index).links.is_empty()).then(|| self.note_named(index));
        }
    }

    pub(crate) fn has_family(&self, index: u32) -> bool {
        self.items.get(index as usize).and_then(Option::as_ref).is_some_and(|item| item.root != NONE)
    }

    /// A root's members go by themselves from then on.
    pub(super) fn leave_family(&mut self, index: u32) {
        let root = self.item(index).root;
        let Some(family) = self.families.get(&root) else { return };
        let leaving = if index == root { Vec::from_iter(family.members.iter().copied()) } else { vec![index] };
        leaving.iter().for_each(|&member| _ = self.note(member));
        for member in leaving {
            self.item_mut(member).root = NONE;
            self.families.entry(root).and_modify(|it| _ = (it.members.remove(&member), it.named.remove(&member)));
        }
        if self.families[&root].members.is_empty() {
            self.families.remove(&root);
            self.item_mut(root).root = NONE;
        }
    }

    #[inline]
    pub(super) fn note_named(&mut self, index: u32) {
        let root = self.item(index).root;
        if root != NONE && root != index {
            self.families.entry(root).and_modify(|family| _ = family.named.insert(index));
        }
    }

    #[inline(never)]
    pub(super) fn family_mask(&self, root: u32, of: impl Fn(&Entry) -> Mask + Copy) -> Mask {
        self.families[&root].named.iter().fold(self.own_mask(root, of), |mask, &it| mask | self.own_mask(it, of))
    }

    #[inline(never)]
    pub(super) fn mask_before(&mut self, root: u32) -> Mask {
        self.note(root).before
    }

    /// Notes the members of each family whose gateways have changed.
    pub(super) fn note_carried(&mut self) {
        for place in 0..self.pending.len() {
            let (root, before) = (self.pending[place].index, self.pending[place].before);
            if root != NONE && self.item(root).root == root && self.family_mask(root, |entry| entry.wanted) != before {
                self.families[&root].members.clone().into_iter().for_each(|member| _ = self.note(member));
            }
        }
    }
}
