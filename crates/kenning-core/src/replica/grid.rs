//! Which entities are in each cell, and roughly where. Only cells with members exist.

use foldhash::HashMap;

use super::pool::{Block, PLACE_BITS, Pool};
use super::{Member, Replica, Replicas};
use crate::base::NetId;
use crate::base::geometry::{CELL_BITS, Cell, Fine, Metric};
use crate::base::memory::{AHEAD, Recycled, prefetch, prefetch_from};
use crate::base::simd::LANES;

/// A patch is `2^PATCH_BITS` cells along x and y, and one deep.
pub(crate) const PATCH_BITS: u32 = 2;

/// A square of cells, row by row, so that neighbours are found in the same few cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Patch(pub [Block; LANES]);

#[derive(Default)]
pub(crate) struct Grid {
    /// Where each patch is. The map is kept apart from them so that it is small enough to stay in the cache.
    directory: HashMap<u64, u32>,
    pub patches: Vec<Patch>,
    free_patches: Vec<u32>,
    pub pool: Pool,
    pub(super) moves: Moves,
}

/// Moves that the grid has yet to make. Making them together lets their cache misses overlap.
#[derive(Default)]
pub(super) struct Moves {
    /// Each member that has moved within its cell, by its index, with its new place.
    shifts: Recycled<(u32, u32)>,
    /// Each id that has changed cell, with the old cell and the new.
    crossings: Recycled<(NetId, Cell, Cell)>,
}

impl Moves {
    /// Gives a replica another visibility position.
    #[inline]
    pub fn relocate(&mut self, id: NetId, replica: &mut Replica, to: Fine, metric: &Metric) {
        let from = std::mem::replace(&mut replica.at, to);
        if ((from[0] ^ to[0]) | (from[1] ^ to[1]) | (from[2] ^ to[2])) >> metric.cell_shift == 0 {
            self.shifts.push((replica.grid_index, place(to, metric)));
        } else {
            self.crossings.push((id, metric.cell_of(from), metric.cell_of(to)));
        }
    }

    /// Takes over another's.
    pub fn absorb(&mut self, other: &mut Self) {
        self.shifts.extend_from_slice(&other.shifts);
        self.crossings.extend_from_slice(&other.crossings);
        other.shifts.recycle();
        other.crossings.recycle();
    }
}

/// A cell's patch, and its index there.
#[inline]
fn locate([x, y, z]: Cell) -> (u64, usize) {
    let patch = (x >> PATCH_BITS) as u64 | ((y >> PATCH_BITS) as u64) << CELL_BITS | (z as u64) << (2 * CELL_BITS);
    let [x, y] = [x, y].map(|coordinate| coordinate as usize % (1 << PATCH_BITS));
    (patch, x | y << PATCH_BITS)
}

/// A place counts steps of `2^shift` fine units.
#[inline]
pub(crate) fn place_shift(metric: &Metric) -> u32 {
    metric.cell_shift.saturating_sub(PLACE_BITS)
}

#[inline]
fn place(at: Fine, metric: &Metric) -> u32 {
    let [x, y, z] = at.map(|fine| (fine as u32 & ((1 << metric.cell_shift) - 1)) >> place_shift(metric));
    x | y << PLACE_BITS | z << (2 * PLACE_BITS)
}

impl Grid {
    #[inline]
    pub fn members(&self, cell: Cell) -> &[Member] {
        let block = self.block(cell);
        &self.pool.members[block.start as usize..][..block.len() as usize]
    }

    /// The index of the patch that a cell is in, if that has any members.
    #[inline]
    pub fn patch_of(&self, cell: Cell) -> Option<u32> {
        self.directory.get(&locate(cell).0).copied()
    }

    #[inline]
    fn block(&self, cell: Cell) -> &Block {
        self.patch_of(cell).map_or(&Block::EMPTY, |patch| &self.patches[patch as usize].0[locate(cell).1])
    }

    /// Adds a replica at its visibility position.
    pub fn insert(&mut self, id: NetId, class: u8, metric: &Metric, replicas: &mut Replicas) {
        self.apply_shifts();
        self.moves.shifts.clear();
        self.add(Member::new(id, class), metric, replicas);
    }

    pub fn remove(&mut self, id: NetId, metric: &Metric, replicas: &mut Replicas) {
        self.apply_shifts();
        self.moves.shifts.clear();
        self.take_out(id, metric.cell_of(replicas.get(id).at), replicas);
    }

    /// Makes the tick's moves.
    pub fn settle(&mut self, metric: &Metric, replicas: &mut Replicas) {
        self.apply_shifts();
        self.moves.shifts.recycle();
        let mut crossings = std::mem::take(&mut self.moves.crossings);
        for batch in crossings.chunks(2 * AHEAD) {
            for &(id, from, to) in batch {
                prefetch(replicas.get(id));
                [from, to].into_iter().for_each(|cell| prefetch(self.block(cell)));
            }
            for block in batch.iter().flat_map(|&(_, from, to)| [self.block(from), self.block(to)]) {
                let last = (block.start + block.len()).saturating_sub(1) as usize;
                prefetch_from(&self.pool.members, last);
                prefetch_from(&self.pool.places, last);
            }
            for &(_, from, _) in batch {
                self.members(from).last().into_iter().for_each(|last| prefetch(replicas.get(last.id())));
            }
            for &(id, from, _) in batch {
                let member = self.take_out(id, from, replicas);
                self.add(member, metric, replicas);
            }
        }
        crossings.recycle();
        self.moves.crossings = crossings;
    }

    /// It comes before anything that changes members' indices.
    fn apply_shifts(&mut self) {
        let (shifts, places) = (&self.moves.shifts[..], &mut self.pool.places[..]);
        for (turn, &(index, place)) in shifts.iter().enumerate() {
            if let Some(&(ahead, _)) = shifts.get(turn + 2 * AHEAD) {
                prefetch_from(places, ahead as usize);
            }
            places[index as usize] = place;
        }
    }

    fn add(&mut self, member: Member, metric: &Metric, replicas: &mut Replicas) {
        let at = replicas.get(member.id()).at;
        let (key, index) = locate(metric.cell_of(at));
        let patch = *self.directory.entry(key).or_insert_with(|| {
            self.free_patches.pop().unwrap_or_else(|| {
                self.patches.push(Patch::default());
                self.free_patches.reserve(self.patches.len());
                self.patches.len() as u32 - 1
            })
        });
        self.pool.push(&mut self.patches[patch as usize].0[index], member, place(at, metric), replicas);
    }

    fn take_out(&mut self, id: NetId, cell: Cell, replicas: &mut Replicas) -> Member {
        let (key, index) = locate(cell);
        let Patch(patch) = &mut self.patches[self.directory[&key] as usize];
        let member = self.pool.swap_remove(&mut patch[index], replicas.get(id).grid_index, replicas);
        if patch[index].len() == 0 && patch.iter().all(|block| block.len() == 0) {
            self.free_patches.extend(self.directory.remove(&key));
        }
        member
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{FieldRow, Slot, Tick};
    use crate::schema::rules::Rules;

    #[test]
    fn each_cell_has_exactly_those_that_stand_in_it() {
        let (rules, mut rng) = (Rules::example(), fastrand::Rng::with_seed(1));
        let (metric, mut replicas, mut grid) =
            (rules.example_realm().metric, Replicas::new(NetId(0), Tick(0), &rules), Grid::default());
        let ids: Vec<_> = (0..300).map(|_| replicas.allocate(Slot(0), FieldRow(0), 0, &rules)).collect();
        ids.iter().for_each(|&id| grid.insert(id, 0, &metric, &mut replicas));
        for spread in [1000.0, 100.0, 10.0, 1000.0] {
            for &id in &ids {
                let (to, replica) = (metric.fine([rng.f64() * spread, rng.f64() * spread, 0.0]), replicas.get_mut(id));
                grid.moves.relocate(id, replica, to, &metric);
            }
            grid.settle(&metric, &mut replicas);
            for cell in metric.cells_in(crate::base::geometry::Bounds::EVERYWHERE).points() {
                let mut members: Vec<_> = grid.members(cell).iter().map(|member| member.id()).collect();
                members.sort_unstable();
                assert!(members.iter().eq(ids.iter().filter(|&&id| metric.cell_of(replicas.get(id).at) == cell)));
            }
        }
        ids.iter().for_each(|&id| grid.remove(id, &metric, &mut replicas));
        assert!(grid.directory.is_empty());
    }
}
