//! Movers that are written less often than in each tick. Clients see each glide to its written point, and arrive just
//! before the next write, so they are late but never wrong.

use super::table::MoverTable;
use super::teleport::{LastTick, length_squared};
use crate::base::geometry::Metric;
use crate::base::{MoverRow, Tick};

#[derive(Clone, Copy, Debug)]
pub(super) struct Glide {
    shown: [f64; 3],
    written: [f64; 3],
    /// The step of each tick of its last glide, in fine units.
    pace: [f32; 3],
    ticks_left: u32,
    /// Whether it goes on by a velocity, and so is written in every tick for now.
    pub is_coasting: bool,
}

impl Glide {
    pub fn standing_at(point: [f64; 3]) -> Self {
        Self { shown: point, written: point, pace: [0.0; 3], ticks_left: 0, is_coasting: false }
    }

    /// Sets one that stands on its way to a point, at a `pace` in fine units a tick.
    pub fn head_for(&mut self, written: [f64; 3], pace: [f32; 3], most_ticks: u32, metric: &Metric) {
        let way = metric.distance_squared(self.shown, written).sqrt() * metric.scale;
        let ticks = (way / f64::from(length_squared(pace).sqrt())).round() as u32;
        (self.written, self.pace, self.ticks_left) = (written, pace, ticks.min(most_ticks));
    }

    pub fn has_arrived(&self) -> bool {
        self.ticks_left == 0
    }
}

impl MoverTable {
    /// Moves each glide on a tick, and puts where it has come to in place of the written position.
    pub(super) fn show_glides(&mut self, tick: Tick, metric: &Metric) {
        for index in 0..self.glides.len() {
            let (written, glide) = (self.position(MoverRow::at(index)), &mut self.glides[index]);
            glide.is_coasting &= written != glide.written;
            if written != glide.written {
                let ticks = if glide.is_coasting { 1 } else { self.written_every };
                let per_tick = metric.scale / f64::from(ticks);
                let pace = std::array::from_fn(|axis| ((written[axis] - glide.written[axis]) * per_tick) as f32);
                let last = LastTick::Stepped(std::mem::replace(&mut glide.pace, pace));
                let is_teleport = self.fitter.teleports.is_teleport(pace, last);
                (glide.written, glide.ticks_left) = (written, if is_teleport { 1 } else { ticks });
                // The fitter knows only of the ticks in which it stood, and would find a fast glide sudden.
                if !is_teleport && !self.fits[index].motion.is_segment() {
                    self.fits[index].allow_any_speed(tick - 1);
                }
            }
            let glide = &mut self.glides[index];
            let share = f64::from(glide.ticks_left.saturating_sub(1)) / f64::from(glide.ticks_left.max(1));
            glide.shown = std::array::from_fn(|axis| written[axis] + (glide.shown[axis] - written[axis]) * share);
            glide.ticks_left = glide.ticks_left.saturating_sub(1);
            self.set_position(MoverRow::at(index), self.glides[index].shown);
        }
    }

    /// Puts the written positions back.
    pub(super) fn hide_glides(&mut self) {
        (0..self.glides.len()).for_each(|index| self.set_position(MoverRow::at(index), self.glides[index].written));
    }
}
