//! The members of all cells, in blocks of one table, so that entities walking between cells allocate nothing.

use super::Replicas;
use crate::base::NetId;
use crate::base::memory::reserve;
use crate::base::simd::LANES;

const ORDER_BITS: u32 = 5;
/// A member's place in its cell has this many bits on each axis, with x lowest.
pub(crate) const PLACE_BITS: u32 = 10;

/// A cell's members: `len` of the `2^order` from `start` in the pool. An empty cell has no room.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    pub start: u32,
    len_and_order: u32,
}

impl Block {
    pub(super) const EMPTY: Self = Self { start: 0, len_and_order: 0 };

    #[inline]
    pub fn len(self) -> u32 {
        self.len_and_order >> ORDER_BITS
    }

    fn order(self) -> u32 {
        self.len_and_order % (1 << ORDER_BITS)
    }

    fn with_len(self, len: u32) -> Self {
        Self { start: self.start, len_and_order: len << ORDER_BITS | self.order() }
    }
}

/// Places are apart from members, since a sweep reads many of the first and few of the second.
///
/// Invariant: a member is at its replica's `grid_index`.
#[derive(Default)]
pub(crate) struct Pool {
    pub members: Vec<Member>,
    /// Padded with a vector.
    pub places: Vec<u32>,
    /// For each order, one more than the start of a free block, whose first place holds the next in the same way.
    free: [u32; 32],
}

impl Pool {
    pub(super) fn push(&mut self, block: &mut Block, member: Member, place: u32, replicas: &mut Replicas) {
        if block.len() == 0 {
            *block = self.take(1);
        } else if block.len() == 1 << block.order() {
            *block = self.resize(*block, block.order() + 1, replicas);
        }
        self.put(block.start + block.len(), member, place, replicas);
        *block = block.with_len(block.len() + 1);
    }

    pub(super) fn swap_remove(&mut self, block: &mut Block, index: u32, replicas: &mut Replicas) -> Member {
        let member = self.members[index as usize];
        debug_assert!((block.start..block.start + block.len()).contains(&index));
        debug_assert_eq!(replicas.get(member.id()).grid_index, index);
        *block = block.with_len(block.len() - 1);
        self.copy(block.start + block.len(), index, replicas);
        if block.len() == 0 {
            self.give_back(std::mem::take(block));
        } else if block.len() * 8 <= 1 << block.order() {
            *block = self.resize(*block, block.order() - 1, replicas);
        }
        member
    }

    fn put(&mut self, index: u32, member: Member, place: u32, replicas: &mut Replicas) {
        (self.members[index as usize], self.places[index as usize]) = (member, place);
        replicas.get_mut(member.id()).grid_index = index;
    }

    fn copy(&mut self, from: u32, to: u32, replicas: &mut Replicas) {
        self.put(to, self.members[from as usize], self.places[from as usize], replicas);
    }

    fn take(&mut self, order: u32) -> Block {
        let free = &mut self.free[order as usize];
        let start = free.checked_sub(1).map_or(self.members.len(), |start| start as usize);
        if start < self.members.len() {
            *free = self.places[start];
        } else {
            let end = start + (1 << order);
            reserve(&mut self.members, 1 << order);
            reserve(&mut self.places, (1 << order) + LANES);
            self.members.resize(end, Member::default());
            self.places.resize(end + LANES, 0);
        }
        Block { start: start as u32, len_and_order: order }
    }

    fn give_back(&mut self, block: Block) {
        self.places[block.start as usize] = std::mem::replace(&mut self.free[block.order() as usize], block.start + 1);
    }

    fn resize(&mut self, old: Block, order: u32, replicas: &mut Replicas) -> Block {
        let new = self.take(order).with_len(old.len());
        (0..old.len()).for_each(|offset| self.copy(old.start + offset, new.start + offset, replicas));
        self.give_back(old);
        new
    }
}

/// The id is above this many bits of class.
pub(crate) const CLASS_BITS: u32 = 5;

/// An id and its archetype's class in one word, as cells and sorted changes list them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member(pub u32);

impl Member {
    #[inline]
    pub fn new(id: NetId, class: u8) -> Self {
        Self(id.0 << CLASS_BITS | u32::from(class))
    }

    #[inline]
    pub fn id(self) -> NetId {
        NetId(self.0 >> CLASS_BITS)
    }

    #[inline]
    pub fn class(self) -> u8 {
        (self.0 % (1 << CLASS_BITS)) as u8
    }

    #[inline]
    pub fn is_among(self, classes: u32) -> bool {
        classes >> self.class() & 1 != 0
    }
}
