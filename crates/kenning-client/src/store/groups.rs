//! Which groups of a set the client has whole.

use std::collections::BTreeSet;

/// What happened to a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupChangeKind {
    /// Every member is held.
    Complete,
    /// It is no longer known to be whole, though its members stay.
    Withdrawn,
    /// It is no longer delivered.
    Released,
}

/// A change to one group in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupChange {
    /// The group's key.
    pub key: u64,
    /// What happened.
    pub kind: GroupChangeKind,
}

/// The groups of one set. In a signed set a key is two's complement: convert it with `as`.
#[derive(Clone, Debug)]
pub struct Groups {
    /// The sign bit in a signed set. With it flipped, signed keys sort as unsigned ones do.
    flip: u64,
    complete: BTreeSet<u64>,
    changes: Vec<GroupChange>,
    left_out: u64,
    repeated_completions: u64,
}

impl Groups {
    pub(super) fn new(signed: bool) -> Self {
        let flip = u64::from(signed) << 63;
        Self { flip, complete: BTreeSet::new(), changes: Vec::new(), left_out: 0, repeated_completions: 0 }
    }

    /// Whether every member of a group is held. None is after a reset, or while the link is lost.
    pub fn is_complete(&self, key: u64) -> bool {
        self.complete.contains(&(key ^ self.flip))
    }

    /// The keys of the complete groups, in ascending order.
    pub fn complete(&self) -> impl ExactSizeIterator<Item = u64> {
        self.complete.iter().map(|key| key ^ self.flip)
    }

    /// The last frame's changes, in order, harmless repeats included.
    pub fn changes(&self) -> &[GroupChange] {
        &self.changes
    }

    /// How many regions in reach the server's group limit keeps out.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    /// How often in this session a complete group was completed again, which is harmless.
    pub fn repeated_completions(&self) -> u64 {
        self.repeated_completions
    }

    pub(super) fn begin_frame(&mut self) {
        self.changes.clear();
    }

    pub(super) fn forget_completions(&mut self) {
        self.complete.clear();
    }

    pub(super) fn set_left_out(&mut self, count: u64) {
        self.left_out = count;
    }

    pub(super) fn change(&mut self, key: u64, kind: GroupChangeKind) {
        if kind != GroupChangeKind::Complete {
            self.complete.remove(&(key ^ self.flip));
        } else if !self.complete.insert(key ^ self.flip) {
            self.repeated_completions += 1;
        }
        self.changes.push(GroupChange { key, kind });
    }
}
