//! A change of mask, and what may be late while that fills in.

use kenning_core::Why;

use super::Scene;
use crate::verdict::{Checked, Tally, ensure};
use crate::world::Thing;

/// Past this many changes with no pause, what the first has left comes at once.
const MOST_PACED: usize = 8;

#[derive(Default)]
pub struct RevealJudge {
    /// The masks that it has had since all was last known to have filled in.
    earlier: Vec<u32>,
}

impl RevealJudge {
    /// Before a turn's other checks.
    pub(super) fn begin(&mut self, scene: &Scene<'_>, last_mask: u32, tally: &mut Tally) {
        if scene.is_reset {
            self.earlier.clear();
        } else if last_mask != scene.steering.mask {
            tally.note("masks changed with no reset");
            self.earlier.push(last_mask);
        }
    }

    pub(super) fn end(&mut self, scene: &Scene<'_>, whys: &[Why], tally: &mut Tally) -> Checked {
        if whys.contains(&Why::Revealing) {
            ensure!(self.may_be_filling(scene), "a mask is filling in, with the view complete or budget to spare");
            tally.note("masks filling in");
            tally.note_if(self.earlier.len() > 1, "masks changed while filling");
        }
        if !self.may_be_filling(scene) {
            self.earlier.clear();
        }
        Ok(())
    }

    pub(super) fn may_be_filling(&self, scene: &Scene<'_>) -> bool {
        !self.earlier.is_empty() && !scene.store.complete() && !scene.has_room()
    }

    /// Whether a change of mask may have yet to bring it.
    pub(super) fn may_delay(&self, scene: &Scene<'_>, thing: &Thing) -> bool {
        self.earlier.iter().any(|&mask| !thing.is_visible_to(mask))
            && !scene.steering.controlled.contains(&thing.uid())
            && self.may_be_filling(scene)
    }

    pub(super) fn is_paced(&self) -> bool {
        self.earlier.len() <= MOST_PACED
    }
}
