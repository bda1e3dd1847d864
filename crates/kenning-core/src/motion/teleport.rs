//! Telling a teleport from a fast step, when the game has not said which it is.

use crate::schema::rules::ArchetypeRules;

/// With no declared top speed, no step up to this many metres a second is a teleport.
const UNREMARKABLE_SPEED: f64 = 100.0;

/// What a mover did in the tick before a step.
#[derive(Clone, Copy, Debug)]
pub enum LastTick<const AXES: usize> {
    /// It was spawned or teleported there by the game, so any speed may be its own.
    Placed,
    /// It took this step, which is zero if it stood still.
    Stepped([f32; AXES]),
}

/// One archetype's thresholds, as squared lengths in any one unit.
#[derive(Clone, Copy, Debug)]
pub struct TeleportTest {
    /// No shorter step is a teleport.
    pub(crate) top_step_squared: f32,
    /// Whether every longer step is one.
    pub(crate) is_declared: bool,
    cell_squared: f32,
}

impl TeleportTest {
    /// For `step_hz` steps a second. `margin` and `cell_side` are in metres, and `scale` is the units in one.
    pub(crate) fn new(archetype: &ArchetypeRules, step_hz: f64, margin: f64, cell_side: f64, scale: f64) -> Self {
        let squared = |metres: f64| (metres * scale).powi(2) as f32;
        let top_step = archetype.max_speed.unwrap_or(UNREMARKABLE_SPEED) / step_hz * 1.0001 + margin;
        let is_declared = archetype.max_speed.is_some();
        Self { top_step_squared: squared(top_step), is_declared, cell_squared: squared(cell_side) }
    }

    /// For steps in metres that are made of several entities' motions, so that no one top speed holds for them.
    pub(crate) fn of_children(cell_side: f64) -> Self {
        let cell_squared = (cell_side * cell_side) as f32;
        Self { top_step_squared: cell_squared, is_declared: true, cell_squared }
    }

    /// For the steps from one write to the next, in metres.
    #[inline]
    pub(crate) fn in_metres(archetype: &ArchetypeRules, tick_hz: u32, cell_side: f64) -> Self {
        let step_hz = f64::from(tick_hz) / f64::from(archetype.written_every);
        Self::new(archetype, step_hz, archetype.tolerance / 4.0, cell_side, 1.0)
    }

    /// With no declared top speed, a fast step is a teleport only if it is sudden.
    #[inline]
    pub fn is_teleport<const AXES: usize>(&self, step: [f32; AXES], last: LastTick<AXES>) -> bool {
        let step_squared = length_squared(step);
        step_squared > self.top_step_squared
            && match last {
                _ if self.is_declared => true,
                LastTick::Placed => step_squared > self.cell_squared,
                LastTick::Stepped(last) => {
                    let change = length_squared::<AXES>(std::array::from_fn(|axis| step[axis] - last[axis]));
                    change > self.top_step_squared.max(length_squared(last) / 4.0)
                }
            }
    }
}

#[inline]
pub(super) fn length_squared<const AXES: usize>(vector: [f32; AXES]) -> f32 {
    vector.iter().map(|component| component * component).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::rules::Rules;

    #[test]
    fn with_no_top_speed_only_a_sudden_step_is_a_teleport() {
        let test = TeleportTest::new(Rules::example().archetype(0), 20.0, 0.0, 64.0, 1.0);
        let judge = |step, last| test.is_teleport([step], last);
        assert!(!judge(4.0, LastTick::Stepped([0.0])) && judge(50.0, LastTick::Stepped([0.0])));
        assert!(!judge(50.0, LastTick::Stepped([45.0])) && judge(50.0, LastTick::Stepped([-45.0])));
        assert!(!judge(50.0, LastTick::Placed) && judge(65.0, LastTick::Placed));
    }
}
