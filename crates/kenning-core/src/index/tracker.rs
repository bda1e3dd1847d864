//! Logging what happens to the movers of one archetype. A change is drafted at once, while its replica is at hand,
//! unless the entity already had one: those are drafted when the tick is indexed.

use kenning_wire::motion::{Lattice, Motion};

use super::draft::{Draft, Sources};
use super::{Delta, Encoder, Grid, Replicas, Space, flag};
use crate::memory::prefetch;
use crate::metric::{Fine, Metric};

/// A new motion.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub motion: Motion,
    pub is_teleport: bool,
    /// As in the log.
    pub jump: u8,
    pub swerve: u8,
}

pub(crate) struct Tracker<'a> {
    pub metric: &'a Metric,
    replicas: &'a mut Replicas,
    grid: &'a mut Grid,
    draft: &'a mut Draft,
    lattices: &'a [Lattice],
    encoder: &'a Encoder<'a>,
    lattice: Lattice,
    class: u8,
}

impl<'a> Tracker<'a> {
    pub fn new(archetype: u16, space: &'a mut Space, encoder: &'a Encoder<'a>) -> Self {
        let Space { metric, replicas, grid, digests, lattices, .. } = space;
        let (lattice, class) = (lattices[usize::from(archetype)], encoder.rules.archetype(archetype).class);
        Self { metric, replicas, grid, draft: &mut digests.draft, lattices, encoder, lattice, class }
    }

    /// Its low bits.
    #[inline(always)]
    pub fn tick(&self) -> u32 {
        self.encoder.tick as u32
    }

    #[inline(always)]
    pub fn prefetch(&self, id: u32) {
        prefetch(self.replicas.get(id));
    }

    /// The motion that clients have, and its age.
    #[inline(always)]
    pub fn motion(&self, id: u32) -> (&Motion, u32) {
        let replica = self.replicas.get(id);
        (&replica.motion, self.tick().wrapping_sub(replica.start_tick))
    }

    /// Moves a visibility position.
    #[inline(always)]
    pub fn drift(&mut self, id: u32, to: Fine) {
        self.turn(id, None, to);
    }

    /// Gives a mover that has a point another, in steps of the lattice.
    #[inline(always)]
    pub fn hop<const AXES: usize>(&mut self, id: u32, point: [u32; AXES]) {
        let (replica, shift, tick) = (self.replicas.get(id), self.lattice.shift, self.tick());
        let jump = (0..AXES).map(|axis| point[axis].abs_diff(replica.motion.start[axis] >> shift)).fold(0, u32::max);
        if !Encoder::is_short(jump) || jump == 0 || replica.has_changed_since(self.encoder.tick - 1) {
            return self.hop_unusually(id, point.map(|steps| steps << shift), jump);
        }
        let replica = self.replicas.log_first_change(id, flag::MOVED, jump as u8, 0);
        (0..AXES).for_each(|axis| replica.motion.start[axis] = point[axis] << shift);
        replica.start_tick = tick;
        let (at, record) = (replica.at, self.draft.records.len());
        Encoder::short_point(id, point, &mut self.draft.records);
        self.draft.push(id, self.class, self.replicas.mask(id, self.encoder.rules), [at, at], record, self.metric);
    }

    #[inline(never)]
    fn hop_unusually<const AXES: usize>(&mut self, id: u32, start: [u32; AXES], jump: u32) {
        let start = std::array::from_fn(|axis| start.get(axis).copied().unwrap_or(0));
        let (motion, jump) = (Motion { start, velocity: [0; 3] }, jump.min(u8::MAX.into()) as u8);
        let turn = Turn { motion, is_teleport: false, jump, swerve: 0 };
        self.turn(id, (jump != 0).then_some(turn), self.replicas.get(id).at);
    }

    /// Gives a mover a visibility position, and perhaps a new motion.
    #[inline(always)]
    pub fn turn(&mut self, id: u32, turn: Option<Turn>, [x, y, z]: Fine) {
        let (replica, tick) = (self.replicas.get(id), self.encoder.tick);
        let (from, to) = (replica.at, [x, y, if self.metric.volumetric { z } else { 0 }]);
        let (moved, is_first) = (super::digest::distance(from, to), !replica.has_changed_since(tick - 1));
        if moved != 0 {
            self.grid.relocate(id, replica.grid_index, [from, to], self.metric);
        } else if turn.is_none() {
            return;
        }
        let flags = turn.map_or(0, |turn| flag::MOVED | if turn.is_teleport { flag::TELEPORTED } else { 0 });
        let (jump, swerve) = turn.map_or((0, 0), |turn| (turn.jump, turn.swerve));
        let replica = if is_first {
            self.replicas.log_first_change(id, flags, jump, swerve)
        } else {
            let (change, replica) = self.replicas.change_replica(id);
            (change.flags, change.jump, change.swerve) = (change.flags | flags, change.jump.max(jump), swerve);
            replica
        };
        replica.at = to;
        if let Some(turn) = turn {
            (replica.motion, replica.start_tick) = (turn.motion, tick as u32);
        }
        if !is_first {
            return;
        }
        let Self { metric, lattices, encoder, .. } = *self;
        if moved > metric.half_cell() {
            return self.draft.add_history(
                id,
                tick - 1,
                Sources { replicas: self.replicas, metric, lattices, encoder },
            );
        }
        let record = self.draft.records.len();
        if turn.is_some() {
            let delta = Delta { fields: 0, flags, drift: jump.into() };
            encoder.update(id, replica, delta, lattices, &mut self.draft.records);
        }
        self.draft.reach = self.draft.reach.max(moved);
        self.draft.push(id, self.class, self.replicas.mask(id, self.encoder.rules), [from, to], record, metric);
    }
}
