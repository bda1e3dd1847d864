//! One entity's motion, and the fading gap that hides a change of it. Positions are in quanta.

use kenning_wire::motion::{Lattice, TimedMotion};

const SEGMENT_FADE_TICKS: f64 = 2.0;
const LONGEST_POINT_INTERVAL: u64 = 4;

pub struct Track {
    motion: TimedMotion,
    changed_at: u64,
    gap: [f64; 3],
    fade_ticks: f64,
}

impl Track {
    pub fn new(motion: TimedMotion, tick: u64) -> Self {
        Self { motion, changed_at: tick, gap: [0.0; 3], fade_ticks: 1.0 }
    }

    pub fn motion(&self) -> &TimedMotion {
        &self.motion
    }

    pub fn changed_at(&self) -> u64 {
        self.changed_at
    }

    pub fn change(&mut self, new: TimedMotion, teleport: bool, tick: u64, lattice: Lattice) {
        let is_segment = new.motion.is_segment();
        if new.motion == self.motion.motion && (!is_segment || new.start_tick == self.motion.start_tick) {
            return;
        }
        let previous_tick = tick as f64 - 1.0;
        let drawn = self.drawn(previous_tick, lattice);
        let interval = LONGEST_POINT_INTERVAL.min(tick - self.changed_at);
        *self = Self::new(new, tick);
        if !teleport {
            let exact = self.exact(previous_tick, lattice);
            self.gap = std::array::from_fn(|axis| drawn[axis] - exact[axis]);
            self.fade_ticks = if is_segment { SEGMENT_FADE_TICKS } else { 1.0 + interval as f64 };
        }
    }

    #[inline]
    pub fn exact(&self, tick: f64, lattice: Lattice) -> [f64; 3] {
        lattice.evaluate(&self.motion.motion, tick - self.motion.start_tick as f64)
    }

    #[inline]
    pub fn drawn(&self, tick: f64, lattice: Lattice) -> [f64; 3] {
        let exact = self.exact(tick, lattice);
        let share = (1.0 - (tick - (self.changed_at as f64 - 1.0)) / self.fade_ticks).clamp(0.0, 2.0);
        std::array::from_fn(|axis| exact[axis] + self.gap[axis] * share)
    }
}
