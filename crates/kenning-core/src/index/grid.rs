//! Which entities are in each cell. Only cells with members exist.

use foldhash::HashMap;

use super::{CLASS_BITS, Replica, Replicas};
use crate::memory::{AHEAD, prefetch, prefetch_all, recycle, reserve, reuse};
use crate::metric::{CELL_BITS, Cell, Fine, Metric};
use crate::simd::LANES;

const ORDER_BITS: u32 = 5;
const SMALLEST_ORDER: u32 = 1;
const PATCH_BITS: u32 = 2;
/// How many cells are looked up before any is read, so that their cache misses overlap.
pub(crate) const CELLS_AT_ONCE: usize = 64;
/// A cell's members are copied this many at a time, since a copy of a fixed size has no branch to mispredict.
const STRIDE: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub(crate) struct Member {
    pub at: Fine,
    id_and_class: u32,
}

impl Member {
    #[inline]
    pub fn id(&self) -> u32 {
        self.id_and_class >> CLASS_BITS
    }

    #[inline(always)]
    pub fn words(&self) -> [i32; 4] {
        [self.at[0], self.at[1], self.at[2], self.id_and_class as i32]
    }

    #[inline]
    pub fn is_among(&self, classes: u32) -> bool {
        classes >> (self.id_and_class % (1 << CLASS_BITS)) & 1 != 0
    }
}

/// A cell's members: `len` of the `2^order` places from `start` in the pool. An empty cell has no places.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    start: u32,
    len_and_order: u32,
}

impl Block {
    const EMPTY: Self = Self { start: 0, len_and_order: 0 };

    #[inline(always)]
    fn len(self) -> u32 {
        self.len_and_order >> ORDER_BITS
    }

    fn order(self) -> u32 {
        self.len_and_order % (1 << ORDER_BITS)
    }

    fn with_len(self, len: u32) -> Self {
        Self { start: self.start, len_and_order: len << ORDER_BITS | self.order() }
    }
}

/// A square of cells, so that neighbours are found in the same few cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Patch([Block; 1 << (2 * PATCH_BITS)]);

/// Cells share one pool, so that entities walking between them allocate nothing.
#[derive(Default)]
pub(crate) struct Grid {
    /// Where each patch is. The map is kept apart from them so that it is small enough to stay in the cache.
    directory: HashMap<u64, u32>,
    patches: Vec<Patch>,
    free_patches: Vec<u32>,
    pool: Pool,
    /// Each id that has changed cell in this tick, with the old cell and the new.
    crossings: Vec<(u32, Cell, Cell)>,
}

#[derive(Default)]
struct Pool {
    members: Vec<Member>,
    /// For each order, one more than the start of a free block, whose first member holds the next in the same way.
    free: [u32; 32],
}

/// A cell's patch, and its place there.
#[inline(always)]
fn locate([x, y, z]: Cell) -> (u64, usize) {
    let patch = (x >> PATCH_BITS) as u64 | ((y >> PATCH_BITS) as u64) << CELL_BITS | (z as u64) << (2 * CELL_BITS);
    let [x, y] = [x, y].map(|coordinate| coordinate as usize % (1 << PATCH_BITS));
    (patch, x | y << PATCH_BITS)
}

impl Grid {
    #[inline(always)]
    pub fn members(&self, cell: Cell) -> &[Member] {
        let block = self.block(cell);
        &self.pool.members[block.start as usize..][..block.len() as usize]
    }

    #[inline(always)]
    fn block(&self, cell: Cell) -> &Block {
        let (key, place) = locate(cell);
        self.directory.get(&key).map_or(&Block::EMPTY, |&patch| &self.patches[patch as usize].0[place])
    }

    /// Puts the members of up to `CELLS_AT_ONCE` cells at the start of `out`, padded to a vector, and gives how many.
    pub fn copy_members(&self, cells: &[Cell], out: &mut Vec<Member>) -> usize {
        let (mut blocks, pool) = ([&Block::EMPTY; CELLS_AT_ONCE], &self.pool.members[..]);
        for (block, &cell) in blocks.iter_mut().zip(cells) {
            *block = self.block(cell);
            prefetch(*block);
        }
        let (blocks, mut len) = (&blocks[..cells.len()], 0);
        for block in blocks {
            pool.get(block.start as usize..).and_then(<[_]>::first_chunk::<STRIDE>).into_iter().for_each(prefetch_all);
            len += block.len() as usize;
        }
        let (out, mut end) = (reuse(out, len + LANES), 0);
        for block in blocks {
            let (from, len) = (&pool[block.start as usize..], block.len() as usize);
            match from.first_chunk::<STRIDE>() {
                Some(stride) if len <= STRIDE => out[end..][..STRIDE].copy_from_slice(stride),
                _ => out[end..][..len].copy_from_slice(&from[..len]),
            }
            end += len;
        }
        len
    }

    #[inline(always)]
    pub fn prefetch(&self, replica: &Replica) {
        prefetch(&self.pool.members[replica.grid_index as usize]);
    }

    /// Adds a replica at its visibility position.
    pub fn insert(&mut self, id: u32, class: u8, metric: &Metric, replicas: &mut Replicas) {
        self.add(
            Member { at: replicas.get(id).at, id_and_class: id << CLASS_BITS | u32::from(class) },
            metric,
            replicas,
        );
    }

    /// Changes a replica's visibility position. One that crosses into another cell is moved there by `settle`.
    #[inline(always)]
    pub fn relocate(&mut self, id: u32, to: Fine, metric: &Metric, replicas: &mut Replicas) {
        let replica = replicas.get_mut(id);
        let from = metric.cell_of(std::mem::replace(&mut replica.at, to));
        self.pool.members[replica.grid_index as usize].at = to;
        if from != metric.cell_of(to) {
            self.crossings.push((id, from, metric.cell_of(to)));
        }
    }

    /// Moves the tick's crossers between cells. Doing them together lets their cache misses overlap.
    pub fn settle(&mut self, metric: &Metric, replicas: &mut Replicas) {
        let mut crossings = std::mem::take(&mut self.crossings);
        for batch in crossings.chunks(2 * AHEAD) {
            for &(id, from, to) in batch {
                prefetch(replicas.get(id));
                [from, to].into_iter().for_each(|cell| prefetch(self.block(cell)));
            }
            for &(id, from, to) in batch {
                self.prefetch(replicas.get(id));
                [from, to].into_iter().filter_map(|cell| self.members(cell).last()).for_each(prefetch);
            }
            for &(_, from, _) in batch {
                self.members(from).last().into_iter().for_each(|last| prefetch(replicas.get(last.id())));
            }
            for &(id, from, _) in batch {
                let member = self.take_out(id, from, replicas);
                self.add(member, metric, replicas);
            }
        }
        let count = crossings.len();
        recycle(&mut crossings, count);
        self.crossings = crossings;
    }

    pub fn remove(&mut self, id: u32, metric: &Metric, replicas: &mut Replicas) {
        self.take_out(id, metric.cell_of(replicas.get(id).at), replicas);
    }

    fn add(&mut self, member: Member, metric: &Metric, replicas: &mut Replicas) {
        let (key, place) = locate(metric.cell_of(member.at));
        let patch = *self.directory.entry(key).or_insert_with(|| {
            self.free_patches.pop().unwrap_or_else(|| {
                self.patches.push(Patch::default());
                self.free_patches.reserve(self.patches.len());
                self.patches.len() as u32 - 1
            })
        });
        let block = &mut self.patches[patch as usize].0[place];
        if block.len() == 0 {
            *block = self.pool.take(SMALLEST_ORDER);
        } else if block.len() == 1 << block.order() {
            *block = self.pool.resize(*block, block.order() + 1, replicas);
        }
        self.pool.put(block.start + block.len(), member, replicas);
        *block = block.with_len(block.len() + 1);
    }

    fn take_out(&mut self, id: u32, cell: Cell, replicas: &mut Replicas) -> Member {
        let ((key, place), index) = (locate(cell), replicas.get(id).grid_index);
        let member = self.pool.members[index as usize];
        let Patch(patch) = &mut self.patches[self.directory[&key] as usize];
        let block = &mut patch[place];
        *block = block.with_len(block.len() - 1);
        self.pool.put(index, self.pool.members[(block.start + block.len()) as usize], replicas);
        if block.len() == 0 {
            self.pool.give_back(std::mem::take(block));
            if patch.iter().all(|block| block.len() == 0) {
                self.free_patches.extend(self.directory.remove(&key));
            }
        } else if block.len() * 8 <= 1 << block.order() {
            *block = self.pool.resize(*block, block.order() - 1, replicas);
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
            None => {
                reserve(&mut self.members, 1 << order);
                self.members.resize(start + (1 << order), Member::default());
            }
        }
        Block { start: start as u32, len_and_order: order }
    }

    fn give_back(&mut self, block: Block) {
        let next = std::mem::replace(&mut self.free[block.order() as usize], block.start + 1);
        self.members[block.start as usize].id_and_class = next;
    }

    fn resize(&mut self, old: Block, order: u32, replicas: &mut Replicas) -> Block {
        let new = self.take(order).with_len(old.len());
        for offset in 0..old.len() {
            self.put(new.start + offset, self.members[(old.start + offset) as usize], replicas);
        }
        self.give_back(old);
        new
    }
}
