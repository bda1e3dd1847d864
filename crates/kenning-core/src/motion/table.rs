//! The entities of one archetype that have moved lately, in dense rows.
//!
//! Invariants: `entities` and `fits` have a place for each row. The other columns are padded to whole vectors of rows,
//! so that a pass over them reads few streams of memory. A row's `fit` has the motion that clients were last told.

use foldhash::HashMap;
use kenning_wire::motion::Motion;

use super::Course;
use super::fit::{FitState, Fitter, lattice_point};
use super::glide::Glide;
use crate::base::geometry::Metric;
use crate::base::memory::{prefetch_from, reserve};
use crate::base::simd::{LANES, bitmask};
use crate::base::{Entity, MoverRow, Slot, Tick};
use crate::delta::Placement;
use crate::store::Store;

/// A row is given up after standing for at least this long, so that quiet entities cost nothing.
const STILL_TICKS: u32 = 32;
/// The processor fetches ahead by itself, but not across pages.
const ROWS_AHEAD: usize = 128;
/// After this many writes to rows that follow each other, the next are guessed to do so too.
const ROWS_IN_ORDER: usize = 32;

/// One axis of a vector of rows. Offsets are in fine units from `base`, which keeps them small enough for `f32`.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Track {
    /// The visibility position.
    pub base: [i32; LANES],
    /// The offset at the last tick.
    pub last: [f32; LANES],
    /// The offset that clients had for it in the tick when it was based.
    pub origin: [f32; LANES],
    /// An erratic mover has none, and keeps here the step that it took to its point.
    pub velocity: [f32; LANES],
}

impl Track {
    /// Makes a position in fine units the base, which it gives. The origin must then be set.
    #[inline]
    pub fn rebase(&mut self, lane: usize, position: f64) -> i32 {
        self.base[lane] = position as i32;
        self.last[lane] = (position - f64::from(self.base[lane])) as f32;
        self.base[lane]
    }
}

/// Set beside the slot of a mover that travels as points, since its segments did not pay.
pub(super) const ERRATIC_BIT: u32 = 1 << 31;

/// What the axes of a vector of rows share.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Header {
    pub slots: [u32; LANES],
    /// The low bits of the tick in which `origin` and `velocity` were set.
    pub based: [u32; LANES],
}

impl Header {
    #[inline]
    pub fn slot(&self, lane: usize) -> Slot {
        Slot(self.slots[lane] & !ERRATIC_BIT)
    }

    #[inline]
    pub fn set_erratic(&mut self, lane: usize, is_erratic: bool) {
        self.slots[lane] = self.slot(lane).0 | if is_erratic { ERRATIC_BIT } else { 0 };
    }
}

pub(super) struct MoverTable {
    pub fitter: Fitter,
    /// A child's is `NONE`, so that no write or read by row takes its offset for a position.
    pub entities: Vec<Entity>,
    pub fits: Vec<FitState>,
    /// The latest positions in metres, a coordinate for each axis.
    pub positions: Vec<f64>,
    /// One for each axis of each vector.
    pub tracks: Vec<Track>,
    pub headers: Vec<Header>,
    pub written_every: u32,
    /// One for each row, unless the archetype is written in every tick.
    pub glides: Vec<Glide>,
}

impl MoverTable {
    pub fn new(fitter: Fitter, written_every: u32) -> Self {
        let (entities, fits, positions, tracks, headers, glides) = Default::default();
        Self { fitter, entities, fits, positions, tracks, headers, written_every, glides }
    }

    #[inline]
    pub fn axes(&self) -> usize {
        self.fitter.lattice.axes.into()
    }

    #[inline]
    pub fn has(&self, entity: Entity, row: MoverRow) -> bool {
        self.entities.get(row.index()) == Some(&entity)
    }

    #[inline]
    pub fn position(&self, row: MoverRow) -> [f64; 3] {
        debug_assert!(row.index() < self.entities.len());
        match self.axes() {
            2 => {
                let [x, y] = self.positions.as_chunks().0[row.index()];
                [x, y, 0.0]
            }
            _ => self.positions.as_chunks().0[row.index()],
        }
    }

    pub fn slots_and_positions(&self) -> impl Iterator<Item = (Slot, [f64; 3])> {
        (0..self.entities.len())
            .filter(|&row| self.entities[row] != Entity::NONE)
            .map(|row| (self.headers[row / LANES].slot(row % LANES), self.position(MoverRow::at(row))))
    }

    #[inline]
    pub fn prefetch(&self, row: MoverRow) {
        prefetch_from(&self.entities, row.index());
        prefetch_from(&self.positions, row.index() * self.axes());
    }

    #[inline]
    pub fn set_position(&mut self, row: MoverRow, point: [f64; 3]) {
        match self.axes() {
            2 => self.positions.as_chunks_mut().0[row.index()] = [point[0], point[1]],
            _ => self.positions.as_chunks_mut().0[row.index()] = point,
        }
    }

    /// Takes `writes` for as long as they name its rows, and gives the first that does not. `row` is the last that was
    /// written, and `hints` are by slot.
    #[inline]
    pub fn write_after(
        &mut self,
        row: MoverRow,
        metric: &Metric,
        hints: &[MoverRow],
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        match self.axes() {
            2 => self.write_rows::<2>(row.index() + 1, metric, hints, writes),
            _ => self.write_rows::<3>(row.index() + 1, metric, hints, writes),
        }
    }

    /// Movers tend to be written in the order of their rows, which then needs no lookup. Once they are not, looking each
    /// up is faster than guessing, since nothing waits for the row.
    #[inline]
    fn write_rows<const AXES: usize>(
        &mut self,
        mut first: usize,
        metric: &Metric,
        hints: &[MoverRow],
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        let metric = Metric { axes: AXES as u8, ..*metric };
        let (entities, positions) = (&self.entities[..], self.positions.as_chunks_mut::<AXES>().0);
        let (mut entity, mut point) = writes.next()?;
        loop {
            for (expected, position) in entities[first..].iter().zip(&mut positions[first..]) {
                prefetch_from(std::slice::from_ref(expected), ROWS_AHEAD);
                prefetch_from(std::slice::from_ref(position), ROWS_AHEAD);
                if entity != *expected || !metric.contains(point) {
                    break;
                }
                *position = std::array::from_fn(|axis| point[axis]);
                (entity, point) = writes.next()?;
            }
            let mut in_order = 0;
            while in_order < ROWS_IN_ORDER {
                let row = hints.get(entity.first_slot().index()).copied().unwrap_or(MoverRow::NONE);
                if entities.get(row.index()) != Some(&entity) || !metric.contains(point) {
                    return Some((entity, point));
                }
                // With gaps, they still tend to rise.
                prefetch_from(hints, entity.first_slot().index() + 2 * ROWS_AHEAD);
                prefetch_from(entities, row.index() + ROWS_AHEAD);
                prefetch_from(positions, row.index() + ROWS_AHEAD);
                positions[row.index()] = std::array::from_fn(|axis| point[axis]);
                (in_order, first) = ((in_order + 1) * usize::from(row.index() == first), row.index() + 1);
                (entity, point) = writes.next()?;
            }
        }
    }

    /// Starts a row for an entity that stood at `position` in `tick`, and that clients have as `told`.
    pub fn adopt(
        &mut self,
        (entity, slot): (Entity, Slot),
        position: [f64; 3],
        told: Placement,
        was_placed: bool,
        tick: Tick,
        metric: &Metric,
    ) -> MoverRow {
        let (row, axes) = (MoverRow::at(self.entities.len()), self.axes());
        let (vector, lane, motion) =
            (row.index() / LANES, row.index() % LANES, Motion { start: told.point, velocity: [0; 3] });
        reserve(&mut self.entities, 1);
        self.entities.push(entity);
        reserve(&mut self.fits, 1);
        self.fits.push(FitState::new(motion, tick, was_placed));
        self.glides.extend((self.written_every > 1).then(|| Glide::standing_at(position)));
        self.pad_to_vectors();
        self.set_position(row, position);
        (self.headers[vector].slots[lane], self.headers[vector].based[lane]) = (slot.0, tick.low_bits());
        for (axis, track) in self.tracks[vector * axes..].iter_mut().enumerate() {
            let metres = position[axis];
            let base = if axis < metric.dimensions() { told.at[axis] } else { metric.fine_on(axis, metres) };
            track.base[lane] = base;
            track.last[lane] = ((metres - metric.min[axis]) * metric.scale - f64::from(base)) as f32;
            track.origin[lane] = self.fitter.offset(&motion, axis, 0, base);
            track.velocity[lane] = 0.0;
        }
        row
    }

    /// Sets a row going from where it is at a velocity in fine units a tick. Gives its motion, if that is new.
    pub fn launch(&mut self, row: MoverRow, velocity: [f64; 3], tick: Tick, metric: &Metric) -> Option<Motion> {
        let start = lattice_point(self.position(row), self.fitter.lattice, metric);
        let motion = Motion { start, velocity: velocity.map(|fine| self.fitter.velocity_parts(fine)) };
        let is_gliding = self.glides.get_mut(row.index()).is_some_and(|glide| {
            glide.is_coasting = velocity != [0.0; 3];
            !glide.has_arrived()
        });
        if is_gliding || self.fits[row.index()].motion.velocity == motion.velocity {
            return None;
        }
        self.set_course(row, Course { motion, age: 0 }, tick);
        Some(motion)
    }

    /// Notes what clients have for a row as of `tick`.
    pub fn set_course(&mut self, row: MoverRow, Course { motion, age }: Course, tick: Tick) {
        let (vector, lane, axes) = (row.index() / LANES, row.index() % LANES, self.axes());
        self.fits[row.index()] = FitState::new(motion, tick, false);
        self.fits[row.index()].start_tick = tick.low_bits().wrapping_sub(age);
        self.headers[vector].set_erratic(lane, false);
        self.headers[vector].based[lane] = tick.low_bits();
        for (axis, track) in self.tracks[vector * axes..][..axes].iter_mut().enumerate() {
            track.origin[lane] = self.fitter.offset(&motion, axis, age, track.base[lane]);
            track.velocity[lane] = self.fitter.pace(&motion, axis);
        }
    }

    /// Gives a row's position back to its entity, and moves the last row into its place. Gives where clients have it.
    pub fn retire(&mut self, row: MoverRow, store: &mut Store) -> (Slot, Placement) {
        let (index, last, axes) = (row.index(), self.entities.len() - 1, self.axes());
        let (to, from) = (index % LANES, last % LANES);
        let (slot, source) = (self.headers[index / LANES].slot(to), self.headers[last / LANES]);
        debug_assert_eq!(store.entities()[slot].mover_row(), Some(row));
        store.set_mover_row(source.slot(from), row);
        store.set_mover_row(slot, MoverRow::NONE);
        store.stand(slot, self.position(row));
        self.set_position(row, self.position(MoverRow::at(last)));
        self.entities.swap_remove(index);
        if !self.glides.is_empty() {
            self.glides.swap_remove(index);
        }
        let mut told = Placement { at: [0; 3], point: self.fits.swap_remove(index).motion.start, parent: Slot::NONE };
        let target = &mut self.headers[index / LANES];
        (target.slots[to], target.based[to]) = (source.slots[from], source.based[from]);
        for axis in 0..axes {
            let source = self.tracks[last / LANES * axes + axis];
            let target = &mut self.tracks[index / LANES * axes + axis];
            told.at[axis] = std::mem::replace(&mut target.base[to], source.base[from]);
            (target.last[to], target.origin[to]) = (source.last[from], source.origin[from]);
            target.velocity[to] = source.velocity[from];
        }
        self.pad_to_vectors();
        (slot, told)
    }

    pub fn retire_all(&self, store: &mut Store) {
        for row in 0..self.entities.len() {
            let slot = self.headers[row / LANES].slot(row % LANES);
            store.set_mover_row(slot, MoverRow::NONE);
            store.stand(slot, self.position(MoverRow::at(row)));
        }
    }

    pub fn retire_the_still(&mut self, tick: Tick, store: &mut Store, standing: &mut HashMap<Slot, Placement>) {
        if !tick.is_multiple_of(STILL_TICKS.into()) {
            return;
        }
        for vector in (0..self.headers.len()).rev() {
            let (header, tracks) = (&self.headers[vector], &self.tracks[vector * self.axes()..][..self.axes()]);
            let mut still = bitmask(header.based.map(|based| tick.low_bits().wrapping_sub(based) >= STILL_TICKS));
            let erratic = bitmask(header.slots.map(|slot| slot & ERRATIC_BIT != 0));
            for track in tracks.iter().take(if still == 0 { 0 } else { tracks.len() }) {
                still &= erratic | bitmask(track.velocity.map(|velocity| velocity == 0.0));
            }
            let rows = vector * LANES..self.entities.len().min((vector + 1) * LANES);
            for row in rows.rev().take_while(|_| still != 0).filter(|row| still >> (row % LANES) & 1 != 0) {
                if self.glides.get(row).is_none_or(Glide::has_arrived) {
                    let (slot, told) = self.retire(MoverRow::at(row), store);
                    standing.insert(slot, told);
                }
            }
        }
    }

    fn pad_to_vectors(&mut self) {
        let (vectors, axes) = (self.entities.len().div_ceil(LANES), self.axes());
        resize(&mut self.positions, vectors * LANES * axes);
        resize(&mut self.tracks, vectors * axes);
        resize(&mut self.headers, vectors);
    }
}

fn resize<T: Clone + Default>(column: &mut Vec<T>, len: usize) {
    reserve(column, len.saturating_sub(column.len()));
    column.resize(len, T::default());
}
