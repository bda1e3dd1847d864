//! The entities of one archetype that have moved lately, in dense rows.

use kenning_wire::motion::Motion;

use super::fit::{Gauge, Habit};
use crate::handles::Entity;
use crate::index::Space;
use crate::memory::{prefetch_from, reserve};
use crate::metric::Metric;
use crate::simd::{LANES, bitmask};
use crate::write::{Entities, NONE};

/// A row is given up after standing for at least this long, so that quiet entities cost nothing.
const STILL_TICKS: u32 = 32;
/// The processor fetches ahead by itself, but not across pages.
const ROWS_AHEAD: usize = 128;

/// One axis of a vector of rows. Offsets are in fine units from `base`, which keeps them small enough for `f32`.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Course {
    /// The visibility position.
    pub base: [i32; LANES],
    /// The offset at the last tick.
    pub last: [f32; LANES],
    /// The offset that clients had for it in the tick when it was based.
    pub origin: [f32; LANES],
    /// An erratic mover has none, and keeps here the step that it took to its point.
    pub velocity: [f32; LANES],
}

impl Course {
    /// Makes a position in fine units the base, which it gives. The origin must then be set.
    #[inline(always)]
    pub fn rebase(&mut self, lane: usize, position: f64) -> i32 {
        self.base[lane] = position as i32;
        self.last[lane] = (position - f64::from(self.base[lane])) as f32;
        self.base[lane]
    }
}

/// Set in the id of a mover that travels as points, since its segments did not pay.
pub(super) const ERRATIC_BIT: u32 = 1 << 31;

/// What the axes of a vector of rows share.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Common {
    pub ids: [u32; LANES],
    /// The low bits of the tick in which `origin` and `velocity` were set.
    pub based: [u32; LANES],
}

impl Common {
    #[inline(always)]
    pub fn id(&self, lane: usize) -> u32 {
        self.ids[lane] & !ERRATIC_BIT
    }
}

/// Rows are kept a vector at a time, so that a pass over them reads few streams of memory.
pub(crate) struct MoverTable {
    pub(super) gauge: Gauge,
    pub(super) entities: Vec<Entity>,
    pub(super) habits: Vec<Habit>,
    /// The latest positions in metres, a coordinate for each axis, padded to a whole vector of rows.
    pub(super) positions: Vec<f64>,
    /// One for each axis of each vector.
    pub(super) courses: Vec<Course>,
    pub(super) commons: Vec<Common>,
}

impl MoverTable {
    pub(super) fn new(gauge: Gauge) -> Self {
        let (entities, habits, positions, courses, commons) = Default::default();
        Self { gauge, entities, habits, positions, courses, commons }
    }

    #[inline(always)]
    pub(super) fn axes(&self) -> usize {
        self.gauge.lattice.axes.into()
    }

    #[inline]
    pub fn position(&self, row: u32) -> [f64; 3] {
        match self.axes() {
            2 => {
                let [x, y] = self.positions.as_chunks().0[row as usize];
                [x, y, 0.0]
            }
            _ => self.positions.as_chunks().0[row as usize],
        }
    }

    #[inline]
    pub fn prefetch(&self, row: u32) {
        prefetch_from(&self.entities, row as usize);
        prefetch_from(&self.positions, row as usize * self.axes());
    }

    #[inline]
    pub fn set_position(&mut self, row: u32, point: [f64; 3]) {
        match self.axes() {
            2 => self.positions.as_chunks_mut().0[row as usize] = [point[0], point[1]],
            _ => self.positions.as_chunks_mut().0[row as usize] = point,
        }
    }

    /// Takes `writes` for as long as they name the rows from `first` on, and gives the first that does not.
    #[inline]
    pub(super) fn write_from(
        &mut self,
        first: usize,
        metric: &Metric,
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        match self.axes() {
            2 => self.write_rows::<2>(first, metric, writes),
            _ => self.write_rows::<3>(first, metric, writes),
        }
    }

    #[inline(always)]
    fn write_rows<const AXES: usize>(
        &mut self,
        first: usize,
        metric: &Metric,
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        let metric = Metric { axes: AXES as u8, ..*metric };
        let positions = &mut self.positions.as_chunks_mut::<AXES>().0[first..];
        for (expected, position) in self.entities[first..].iter().zip(positions) {
            prefetch_from(std::slice::from_ref(expected), ROWS_AHEAD);
            prefetch_from(std::slice::from_ref(position), ROWS_AHEAD);
            let (entity, point) = writes.next()?;
            if entity != *expected || !metric.contains(point) {
                return Some((entity, point));
            }
            *position = std::array::from_fn(|axis| point[axis]);
        }
        writes.next()
    }

    pub(super) fn adopt(&mut self, entity: Entity, id: u32, position: [f64; 3], space: &Space) -> u32 {
        let (row, axes) = (self.entities.len(), self.axes());
        let (vector, lane) = (row / LANES, row % LANES);
        reserve(&mut self.entities, 1);
        self.entities.push(entity);
        resize(&mut self.habits, row + 1);
        self.habits[row] = Habit::new(space.replicas.get(id).start_tick == space.replicas.log.tick as u32);
        self.fit_vectors();
        self.set_position(row as u32, position);
        self.commons[vector].ids[lane] = id;
        self.commons[vector].based[lane] = space.replicas.log.tick as u32;
        let (replica, metric) = (space.replicas.get(id), &space.metric);
        for (axis, course) in self.courses[vector * axes..].iter_mut().enumerate() {
            let metres = position[axis];
            let base = if axis < metric.dimensions() { replica.at[axis] } else { metric.fine_on(axis, metres) };
            course.base[lane] = base;
            course.last[lane] = ((metres - metric.min[axis]) * metric.scale - f64::from(base)) as f32;
            course.origin[lane] = self.gauge.offset(&replica.motion, axis, 0, base);
            course.velocity[lane] = 0.0;
        }
        row as u32
    }

    /// Sets a row on the course of a motion that starts in this tick.
    pub(super) fn set_course(&mut self, row: u32, motion: &Motion, tick: u32) {
        let (vector, lane, axes) = (row as usize / LANES, row as usize % LANES, self.axes());
        let common = &mut self.commons[vector];
        (common.ids[lane], common.based[lane]) = (common.id(lane), tick);
        self.habits[row as usize] = Habit::default();
        for (axis, course) in self.courses[vector * axes..][..axes].iter_mut().enumerate() {
            course.origin[lane] = self.gauge.offset(motion, axis, 0, course.base[lane]);
            course.velocity[lane] = (f64::from(motion.velocity[axis]) * self.gauge.fine_per_part) as f32;
        }
    }

    /// Gives a row's position back to its entity, and moves the last row into its place.
    pub fn retire(&mut self, row: u32, entities: &mut Entities) {
        let (index, last, axes) = (row as usize, self.entities.len() - 1, self.axes());
        let [slot, last_slot] = [index, last].map(|row| entities.slot(self.entities[row]));
        entities[last_slot].mover_row = row;
        entities[slot].mover_row = NONE;
        entities.stand(slot, self.position(row));
        self.set_position(row, self.position(last as u32));
        self.entities.swap_remove(index);
        self.habits.swap_remove(index);
        let (to, from) = (index % LANES, last % LANES);
        let (source, target) = (self.commons[last / LANES], &mut self.commons[index / LANES]);
        (target.ids[to], target.based[to]) = (source.ids[from], source.based[from]);
        for axis in 0..axes {
            let source = self.courses[last / LANES * axes + axis];
            let target = &mut self.courses[index / LANES * axes + axis];
            (target.base[to], target.last[to]) = (source.base[from], source.last[from]);
            (target.origin[to], target.velocity[to]) = (source.origin[from], source.velocity[from]);
        }
        self.fit_vectors();
    }

    fn fit_vectors(&mut self) {
        let (vectors, axes) = (self.entities.len().div_ceil(LANES), self.axes());
        resize(&mut self.positions, vectors * LANES * axes);
        resize(&mut self.courses, vectors * axes);
        resize(&mut self.commons, vectors);
    }

    pub(super) fn retire_the_still(&mut self, tick: u64, entities: &mut Entities) {
        if !tick.is_multiple_of(STILL_TICKS.into()) {
            return;
        }
        for vector in (0..self.commons.len()).rev() {
            let (common, courses) = (&self.commons[vector], &self.courses[vector * self.axes()..][..self.axes()]);
            let mut still = bitmask(common.based.map(|based| (tick as u32).wrapping_sub(based) >= STILL_TICKS));
            let erratic = bitmask(common.ids.map(|id| id & ERRATIC_BIT != 0));
            for course in courses.iter().take(if still == 0 { 0 } else { courses.len() }) {
                still &= erratic | bitmask(course.velocity.map(|velocity| velocity == 0.0));
            }
            let rows = vector * LANES..self.entities.len().min((vector + 1) * LANES);
            for row in rows.rev().take_while(|_| still != 0).filter(|row| still >> (row % LANES) & 1 != 0) {
                self.retire(row as u32, entities);
            }
        }
    }
}

fn resize<T: Clone + Default>(column: &mut Vec<T>, len: usize) {
    reserve(column, len.saturating_sub(column.len()));
    column.resize(len, T::default());
}
