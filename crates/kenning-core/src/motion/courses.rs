//! A worker's motions as the bus reads them, and an entity's passing between its rows and the copies.

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::fit::FASTEST;
use super::{Movers, placement};
use crate::base::geometry::Metric;
use crate::base::{Slot, Tick};
use crate::delta::Placement;
use crate::store::Store;

/// The motion that clients are to have for a mover, as of one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Course {
    /// A child's stands for its offset.
    pub motion: Motion,
    /// How many ticks ago it was at its start.
    pub age: u32,
}

impl Course {
    pub(super) fn standing_at(point: [u32; 3]) -> Self {
        Self { motion: Motion { start: point, velocity: [0; 3] }, age: 0 }
    }

    /// Whether it is one that a client can be sent.
    #[inline]
    pub(crate) fn is_on(&self, Lattice { axes, last, .. }: Lattice) -> bool {
        let Motion { start, velocity } = self.motion;
        start.iter().all(|&steps| steps <= last)
            && velocity.iter().all(|parts| parts.unsigned_abs() <= FASTEST as u32)
            && (axes == 3 || (start[2], velocity[2]) == (0, 0))
    }

    /// Where it is, in steps of its lattice.
    #[inline]
    pub(super) fn steps(&self) -> [f64; 3] {
        let (Motion { start, velocity }, age) = (self.motion, f64::from(self.age) / VELOCITY_PARTS);
        std::array::from_fn(|axis| f64::from(start[axis]) + f64::from(velocity[axis]) * age)
    }

    /// The same in metres, on a lattice whose `step` is so long.
    #[inline]
    pub(super) fn point(&self, step: f64, metric: &Metric) -> [f64; 3] {
        let steps = self.steps();
        metric.confine(std::array::from_fn(|axis| metric.min[axis] + steps[axis] * step))
    }
}

impl Movers {
    /// For an entity of a moving archetype that is no copy, after `tick`.
    #[inline]
    pub fn course(&self, slot: Slot, tick: Tick, store: &Store) -> Course {
        let record = &store.entities()[slot];
        if let Some(fit) = self.row_of(record).map(|(table, row)| &table.fits[row.index()]) {
            return Course {
                motion: fit.motion,
                age: if fit.motion.is_segment() { fit.age(tick.low_bits()) } else { 0 },
            };
        }
        let still = record.realm().and_then(|realm| self.realms.get(realm)?.still.get(&slot).copied());
        Course::standing_at(still.unwrap_or_else(|| placement(slot, store)).point)
    }

    /// Makes a copy this worker's own. It goes on with the motion that clients have, so that they notice nothing.
    pub fn take_over(&mut self, slot: Slot, last_tick: Tick, store: &mut Store) {
        let (course, record) = (self.release_copy(slot), store.entities()[slot]);
        store.set_is_copy(slot, false);
        store.mark_adopted(slot);
        let archetype = store.rules().archetype(record.archetype());
        let Some(realm) = record.realm().filter(|&it| archetype.is_moving() && self.follows(it, store)) else { return };
        let (rules, written) = (&store.realms()[realm], store.entities().standing(slot));
        let step = rules.metric.quantum * f64::from(rules.lattice(archetype).step);
        let is_gliding = archetype.written_every > 1 && course.motion.is_segment();
        let shown = if is_gliding { rules.metric.clamp(course.point(step, &rules.metric)) } else { written };
        let told = Placement { at: rules.metric.fine(shown), point: course.motion.start, parent: Slot::NONE };
        self.realms[realm].still.insert(slot, told);
        store.stand(slot, shown);
        let row = self.adopt(store.entities().handle(slot), realm, last_tick, store);
        let table = self.realms[realm].table_mut(record.archetype());
        table.set_course(row, course, last_tick);
        if is_gliding {
            let pace = [0, 1, 2].map(|axis| table.fitter.pace(&course.motion, axis));
            table.glides[row.index()].head_for(written, pace, table.written_every, &store.realms()[realm].metric);
            table.set_position(row, written);
        }
    }

    /// Makes one of this worker's own a copy of what `source` has, standing where it is.
    pub fn give_up(&mut self, slot: Slot, source: u16, store: &mut Store) {
        self.hand_coast(store.entities().handle(slot), store.entities()[slot].archetype(), None);
        self.give_up_row(slot, store);
        self.copy(slot, source, store);
    }
}
