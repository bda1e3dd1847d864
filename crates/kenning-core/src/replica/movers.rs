//! Logging a run of movers. A change is encoded at once, while its replica is at hand, unless the entity already had
//! one in this tick: those are encoded when the tick is indexed.

use std::ops::Range;

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::log::Shift;
use super::replicas::motion_flags;
use super::sorted::distance;
use super::sorter::{SortInputs, Sorter};
use super::{Encoder, Grid, NetChange, RecordFormat, Replicas, Zone, flag};
use crate::base::geometry::{Fine, Metric};
use crate::base::memory::{AHEAD, prefetch_from};
use crate::base::{NetId, Slot};
use crate::delta::{MotionChanges, Run};

struct MoverLog<'a> {
    metric: &'a Metric,
    replicas: &'a mut Replicas,
    grid: &'a mut Grid,
    sorter: &'a mut Sorter,
    format: &'a RecordFormat,
    encoder: &'a Encoder<'a>,
    /// By slot.
    ids: &'a [NetId],
    class: u8,
}

impl Zone {
    /// `starts` are where the run begins in each of the three lists.
    pub(super) fn log_run(
        &mut self,
        run: &Run,
        starts: [usize; 3],
        changes: &MotionChanges,
        ids: &[NetId],
        encoder: &Encoder<'_>,
    ) {
        let Self { metric, replicas, grid, sorted, format, .. } = self;
        let (class, sorter) = (encoder.rules.archetype(run.archetype).class, &mut sorted.sorter);
        let log = &mut MoverLog { metric, replicas, grid, sorter, format, encoder, ids, class };
        log.each(
            &changes.drifts,
            starts[0]..run.drifts_end,
            |it| it.slot,
            |log, id, drift| log.turn(id, None, drift.at),
        );
        log.each(&changes.points, starts[1]..run.points_end, |it| it.slot, |log, id, it| log.point(id, it.steps));
        log.each(
            &changes.turns,
            starts[2]..run.turns_end,
            |it| it.slot,
            |log, id, turn| log.turn(id, turn.motion.map(|motion| (motion, turn.is_teleport)), turn.at),
        );
    }
}

impl MoverLog<'_> {
    /// Visits some of a list, and starts loading the ids and the replicas of those that follow, even past the range.
    #[inline(never)]
    fn each<T>(
        &mut self,
        list: &[T],
        range: Range<usize>,
        slot: impl Fn(&T) -> Slot,
        visit: impl Fn(&mut Self, NetId, &T),
    ) {
        for index in range {
            if let Some([near, .., far]) = list.get(index + AHEAD..=index + 2 * AHEAD) {
                prefetch_from(self.ids, slot(far).index());
                self.replicas.prefetch(self.ids[slot(near).index()]);
            }
            visit(self, self.ids[slot(&list[index]).index()], &list[index]);
        }
    }

    /// Gives a mover that has a point another.
    #[inline]
    fn point(&mut self, id: NetId, start: [u32; 3]) {
        let (replica, tick) = (self.replicas.get(id), self.encoder.tick);
        debug_assert!(!replica.motion.is_segment());
        let steps = |axis: usize| start[axis].wrapping_sub(replica.motion.start[axis]) as i32;
        let steps = [steps(0), steps(1), steps(2)];
        if !Lattice::is_hop(steps) || steps == [0; 3] || replica.has_changed_since(tick - 1) {
            return self.unusual_point(id, start);
        }
        let parts = |axis: usize| steps[axis] as i16 * VELOCITY_PARTS as i16;
        let shift = Shift { start: [parts(0), parts(1), parts(2)], velocity: [0; 3] };
        let replica = self.replicas.log_first_change(id, flag::MOVED, shift);
        (replica.motion.start, replica.start_tick) = (start, tick.low_bits());
        let (at, record) = (replica.at, self.sorter.records.len());
        self.encoder.hop(id, replica, self.format, &mut self.sorter.records);
        self.sorter.push(id, self.class, self.replicas.mask(id, self.encoder.rules), [at, at], record, self.metric);
    }

    #[inline(never)]
    fn unusual_point(&mut self, id: NetId, start: [u32; 3]) {
        let (replica, motion) = (self.replicas.get(id), Motion { start, velocity: [0; 3] });
        self.turn(id, Some((motion, false)).filter(|_| start != replica.motion.start), replica.at);
    }

    /// Gives a mover a visibility position, and perhaps a new motion, with whether that is a teleport.
    #[inline(always)]
    fn turn(&mut self, id: NetId, new: Option<(Motion, bool)>, [x, y, z]: Fine) {
        let (replica, tick) = (self.replicas.get(id), self.encoder.tick);
        let (from, to) = (replica.at, [x, y, if self.metric.volumetric { z } else { 0 }]);
        let moved = distance(from, to);
        if moved != 0 {
            self.grid.relocate(id, replica.grid_index, [from, to], self.metric);
        } else if new.is_none() {
            return;
        }
        if replica.has_changed_since(tick - 1) {
            self.replicas.get_mut(id).at = to;
            return new.into_iter().for_each(|(motion, is_teleport)| self.replicas.set_motion(id, motion, is_teleport));
        }
        let age = tick.low_bits().wrapping_sub(replica.start_tick);
        let shift = new.and_then(|(motion, _)| Shift::default().plus(&replica.motion, age, &motion));
        let (flags, shift) =
            (new.map_or(0, |(_, is_teleport)| motion_flags(shift, is_teleport)), shift.unwrap_or_default());
        let replica = self.replicas.log_first_change(id, flags, shift);
        replica.at = to;
        if let Some((motion, _)) = new {
            (replica.motion, replica.start_tick) = (motion, tick.low_bits());
        }
        let Self { metric, format, encoder, .. } = *self;
        if moved > metric.half_cell() {
            return self.sorter.add_history(
                id,
                tick - 1,
                SortInputs { replicas: self.replicas, metric, format, encoder },
            );
        }
        let record = self.sorter.records.len();
        if new.is_some() {
            encoder.update(
                id,
                replica,
                NetChange::of_one_tick(0, flags, shift, metric.axes),
                format,
                &mut self.sorter.records,
            );
        }
        self.sorter.reach = self.sorter.reach.max(moved);
        self.sorter.push(id, self.class, self.replicas.mask(id, encoder.rules), [from, to], record, metric);
    }
}
