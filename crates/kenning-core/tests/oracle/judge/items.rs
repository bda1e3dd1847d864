//! Which items of its containers a client is told have changed.

use std::collections::BTreeMap;

use kenning_wire::value::Value;

use super::Scene;
use crate::bags::differences;
use crate::kinds::Field;
use crate::verdict::{Checked, Tally, ensure};
use crate::world::Uid;

#[derive(Default)]
pub struct ItemJudge {
    /// As of the last turn.
    values: BTreeMap<(Uid, Field), Value>,
}

impl ItemJudge {
    pub(super) fn check(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        if !scene.plan.features.bags || !scene.has_frame {
            return Ok(());
        }
        let olds = std::mem::take(&mut self.values);
        for (&uid, &entity) in &scene.entities {
            for (field, label) in [(Field::Bag, "items changed"), (Field::Locker, "teams' items changed")] {
                let Some(new) = entity.value(field.name()) else { continue };
                if let Some(old) = olds.get(&(uid, field)).filter(|&old| *old != new && !scene.has_entered(entity)) {
                    let (told, changed): (Vec<_>, _) =
                        (entity.changed_items(field.name()).collect(), differences(old, &new));
                    ensure!(
                        changed.iter().all(|it| told.contains(it)),
                        "entity {uid} changed {changed:?}, and says {told:?}"
                    );
                    tally.note_if(told.len() == 1 && changed.len() == 1, label);
                }
                self.values.insert((uid, field), new);
            }
        }
        for owned in scene.store.owned() {
            tally.note_if(owned.changed_items(Field::Pouch.name()).count() == 1, "owners' items changed");
        }
        Ok(())
    }
}
