//! Which entities are in each cell. Only cells with members exist.

use foldhash::HashMap;

use super::Replicas;
use crate::metric::{CELL_BITS, Cell, Fine, Metric};

const CLASS_BITS: u32 = 5;
const SMALLEST_ORDER: u32 = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member {
    pub at: Fine,
    id_and_class: u32,
}

impl Member {
    #[inline]
    pub fn id(&self) -> u32 {
        self.id_and_class >> CLASS_BITS
    }

    #[inline]
    pub fn is_among(&self, classes: u32) -> bool {
        classes >> (self.id_and_class % (1 << CLASS_BITS)) & 1 != 0
    }
}

/// A cell's members: `len` of the `2^order` places from `start` in the pool.
#[derive(Clone, Copy, Debug)]
struct Block {
    start: u32,
    len: u32,
    order: u32,
}

/// Cells share one pool, so that entities walking between them allocate nothing.
#[derive(Default)]
pub(crate) struct Grid {
    cells: HashMap<u64, Block>,
    pool: Pool,
}

#[derive(Default)]
struct Pool {
    members: Vec<Member>,
    /// For each order, one more than the start of a free block, whose first member holds the next in the same way.
    free: [u32; 32],
}

#[inline]
fn key([x, y, z]: Cell) -> u64 {
    x as u64 | (y as u64) << CELL_BITS | (z as u64) << (2 * CELL_BITS)
}

impl Grid {
    #[inline]
    pub fn members(&self, cell: Cell) -> &[Member] {
        self.cells.get(&key(cell)).map_or(&[], |block| &self.pool.members[block.start as usize..][..block.len as usize])
    }

    /// Adds a replica at its visibility position.
    pub fn insert(&mut self, id: u32, class: u8, metric: &Metric, replicas: &mut Replicas) {
        self.add(
            Member { at: replicas.get(id).at, id_and_class: id << CLASS_BITS | u32::from(class) },
            metric,
            replicas,
        );
    }

    /// Changes a replica's visibility position.
    #[inline]
    pub fn relocate(&mut self, id: u32, to: Fine, metric: &Metric, replicas: &mut Replicas) {
        let replica = replicas.get_mut(id);
        if metric.cell_of(replica.at) == metric.cell_of(to) {
            replica.at = to;
            self.pool.members[replica.grid_index as usize].at = to;
        } else {
            let member = self.remove(id, metric, replicas);
            replicas.get_mut(id).at = to;
            self.add(Member { at: to, ..member }, metric, replicas);
        }
    }

    fn add(&mut self, member: Member, metric: &Metric, replicas: &mut Replicas) {
        let block = self.cells.entry(key(metric.cell_of(member.at))).or_insert_with(|| self.pool.take(SMALLEST_ORDER));
        if block.len == 1 << block.order {
            *block = self.pool.resize(*block, block.order + 1, replicas);
        }
        self.pool.put(block.start + block.len, member, replicas);
        block.len += 1;
    }

    pub fn remove(&mut self, id: u32, metric: &Metric, replicas: &mut Replicas) -> Member {
        let replica = replicas.get(id);
        let (cell, index) = (key(metric.cell_of(replica.at)), replica.grid_index);
        let member = self.pool.members[index as usize];
        let block = self.cells.get_mut(&cell).expect("a live replica is in its cell");
        block.len -= 1;
        self.pool.put(index, self.pool.members[(block.start + block.len) as usize], replicas);
        if block.len == 0 {
            self.pool.give_back(*block);
            self.cells.remove(&cell);
        } else if block.len * 8 <= 1 << block.order {
            *block = self.pool.resize(*block, block.order - 1, replicas);
        }
        member
    }
}

impl Pool {
    fn put(&mut self, index: u32, member: Member, replicas: &mut Replicas) {
        self.members[index as usize] = member;
        replicas.get_mut(member.id()).grid_index = index;
    }

    fn take(&mut self, order: u32) -> Block {
        let free = &mut self.free[order as usize];
        let start = free.checked_sub(1).map_or(self.members.len(), |start| start as usize);
        match self.members.get(start) {
            Some(link) => *free = link.id_and_class,
            None => self.members.resize(start + (1 << order), Member::default()),
        }
        Block { start: start as u32, len: 0, order }
    }

    fn give_back(&mut self, block: Block) {
        let next = std::mem::replace(&mut self.free[block.order as usize], block.start + 1);
        self.members[block.start as usize].id_and_class = next;
    }

    fn resize(&mut self, old: Block, order: u32, replicas: &mut Replicas) -> Block {
        let new = Block { len: old.len, ..self.take(order) };
        for offset in 0..old.len {
            self.put(new.start + offset, self.members[(old.start + offset) as usize], replicas);
        }
        self.give_back(old);
        new
    }
}
