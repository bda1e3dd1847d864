//! Logging a run of movers. A change is encoded at once, while its replica is at hand, unless the entity already had
//! one in this tick: those are encoded when the tick is indexed.

use std::ops::Range;

use kenning_wire::motion::{Lattice, Motion, VELOCITY_PARTS};

use super::sorted::distance;
use super::sorter::{SortInputs, Sorter};
use super::{Encoder, Grid, NetChange, Replica, Replicas, Zone, flag};
use crate::base::geometry::{Fine, Metric};
use crate::base::memory::{AHEAD, prefetch_from};
use crate::base::{NetId, Slot};
use crate::delta::{MotionChanges, Run};

/// A new motion, with how far it is from the old one, as the log has that.
#[derive(Clone, Copy)]
struct NewMotion {
    motion: Motion,
    is_teleport: bool,
    jump: u8,
    swerve: u8,
}

struct MoverLog<'a> {
    metric: &'a Metric,
    replicas: &'a mut Replicas,
    grid: &'a mut Grid,
    sorter: &'a mut Sorter,
    lattices: &'a [Lattice],
    encoder: &'a Encoder<'a>,
    /// By slot.
    ids: &'a [NetId],
    shift: u8,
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
        let Self { metric, replicas, grid, sorted, lattices, .. } = self;
        let (shift, class) = (lattices[usize::from(run.archetype)].shift, encoder.rules.archetype(run.archetype).class);
        let log =
            &mut MoverLog { metric, replicas, grid, sorter: &mut sorted.sorter, lattices, encoder, ids, shift, class };
        log.each(
            &changes.drifts,
            starts[0]..run.drifts_end,
            |it| it.slot,
            |log, id, drift| log.turn(id, None, drift.at),
        );
        let points = starts[1]..run.points_end;
        match log.metric.axes {
            2 => {
                log.each(&changes.points, points, |it| it.slot, |log, id, it| log.point(id, [it.steps[0], it.steps[1]]))
            }
            _ => log.each(&changes.points, points, |it| it.slot, |log, id, it| log.point(id, it.steps)),
        }
        log.each(
            &changes.turns,
            starts[2]..run.turns_end,
            |it| it.slot,
            |log, id, turn| {
                let motion = turn.motion.map(|motion| log.compare(log.replicas.get(id), motion, turn.is_teleport));
                log.turn(id, motion, turn.at);
            },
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

    #[inline]
    fn compare(&self, replica: &Replica, motion: Motion, is_teleport: bool) -> NewMotion {
        const PARTS: i64 = VELOCITY_PARTS as i64;
        let (old, age) = (&replica.motion, i64::from(self.encoder.tick.low_bits().wrapping_sub(replica.start_tick)));
        let (mut jump, mut swerve) = (0, 0);
        for axis in 0..3 {
            let [from, to] = [old, &motion].map(|motion| i64::from(motion.start[axis] >> self.shift) * PARTS);
            jump = jump.max(to.abs_diff(from + i64::from(old.velocity[axis]) * age));
            swerve = swerve.max(motion.velocity[axis].abs_diff(old.velocity[axis]).into());
        }
        let whole_steps = |parts: u64| parts.div_ceil(PARTS as u64).min(u8::MAX.into()) as u8;
        NewMotion { motion, is_teleport, jump: whole_steps(jump), swerve: whole_steps(swerve) }
    }

    /// Gives a mover that has a point another, in steps of the lattice.
    #[inline]
    fn point<const AXES: usize>(&mut self, id: NetId, point: [u32; AXES]) {
        let (replica, shift, tick) = (self.replicas.get(id), self.shift, self.encoder.tick);
        debug_assert!(!replica.motion.is_segment());
        let jump = (0..AXES).map(|axis| point[axis].abs_diff(replica.motion.start[axis] >> shift)).fold(0, u32::max);
        if !Encoder::is_short(jump) || jump == 0 || replica.has_changed_since(tick - 1) {
            return self.unusual_point(id, point.map(|steps| steps << shift), jump);
        }
        let replica = self.replicas.log_first_change(id, flag::MOVED, jump as u8, 0);
        (0..AXES).for_each(|axis| replica.motion.start[axis] = point[axis] << shift);
        replica.start_tick = tick.low_bits();
        let (at, record) = (replica.at, self.sorter.records.len());
        Encoder::short_point(id, point, &mut self.sorter.records);
        self.sorter.push(id, self.class, self.replicas.mask(id, self.encoder.rules), [at, at], record, self.metric);
    }

    #[inline(never)]
    fn unusual_point<const AXES: usize>(&mut self, id: NetId, start: [u32; AXES], jump: u32) {
        let start = std::array::from_fn(|axis| start.get(axis).copied().unwrap_or(0));
        let (motion, jump) = (Motion { start, velocity: [0; 3] }, jump.min(u8::MAX.into()) as u8);
        let motion = NewMotion { motion, is_teleport: false, jump, swerve: 0 };
        self.turn(id, (jump != 0).then_some(motion), self.replicas.get(id).at);
    }

    /// Gives a mover a visibility position, and perhaps a new motion.
    #[inline(always)]
    fn turn(&mut self, id: NetId, new: Option<NewMotion>, [x, y, z]: Fine) {
        let (replica, tick) = (self.replicas.get(id), self.encoder.tick);
        let (from, to) = (replica.at, [x, y, if self.metric.volumetric { z } else { 0 }]);
        let (moved, is_first) = (distance(from, to), !replica.has_changed_since(tick - 1));
        if moved != 0 {
            self.grid.relocate(id, replica.grid_index, [from, to], self.metric);
        } else if new.is_none() {
            return;
        }
        let flags = new.map_or(0, |new| flag::MOVED | if new.is_teleport { flag::TELEPORTED } else { 0 });
        let (jump, swerve) = new.map_or((0, 0), |new| (new.jump, new.swerve));
        let replica = if is_first {
            self.replicas.log_first_change(id, flags, jump, swerve)
        } else {
            let (change, replica) = self.replicas.change_replica(id);
            (change.flags, change.jump, change.swerve) = (change.flags | flags, change.jump.max(jump), swerve);
            replica
        };
        replica.at = to;
        if let Some(new) = new {
            (replica.motion, replica.start_tick) = (new.motion, tick.low_bits());
        }
        if !is_first {
            return;
        }
        let Self { metric, lattices, encoder, .. } = *self;
        if moved > metric.half_cell() {
            return self.sorter.add_history(
                id,
                tick - 1,
                SortInputs { replicas: self.replicas, metric, lattices, encoder },
            );
        }
        let record = self.sorter.records.len();
        if new.is_some() {
            encoder.update(
                id,
                replica,
                NetChange { fields: 0, flags, drift: jump.into() },
                lattices,
                &mut self.sorter.records,
            );
        }
        self.sorter.reach = self.sorter.reach.max(moved);
        self.sorter.push(id, self.class, self.replicas.mask(id, encoder.rules), [from, to], record, metric);
    }
}
