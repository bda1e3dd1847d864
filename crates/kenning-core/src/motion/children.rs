//! Entities with a parent. Their offsets are fitted as positions are, and where they are is worked out only when asked.

use kenning_wire::pose::Pose;

use super::Movers;
use crate::base::error::WriteError;
use crate::base::{Entity, RealmKey, Slot, Tick};
use crate::store::Store;

impl Movers {
    /// For a positioned entity.
    #[inline(never)]
    pub fn pose(&self, slot: Slot, store: &Store) -> Pose {
        let record = &store.entities()[slot];
        let rotation = store.fields(record).rotation();
        match record.is_child().then(|| store.attachments().parent(slot).zip(record.realm())).flatten() {
            Some(((parent, offset), realm)) => {
                let position = self.offset_of_copy(slot, store).unwrap_or(offset);
                self.pose(parent, store).carry(Pose { position, rotation }, store.realms()[realm].metric.axes)
            }
            None => Pose { position: self.position(slot, store), rotation },
        }
    }

    /// For an entity that has a parent.
    pub fn offset(&self, slot: Slot, store: &Store) -> Option<[f64; 3]> {
        let (_, offset) = store.attachments().parent(slot)?;
        Some(self.offset_of_copy(slot, store).unwrap_or(offset))
    }

    /// Where the children are that fog or rewinding follows, in the realms whose changes are journalled.
    pub fn tracked_children<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = (Slot, RealmKey, [f64; 3])> {
        store.attachments().tracked().filter_map(move |slot| {
            let realm = store.entities()[slot].realm().filter(|&realm| store.journals_lives(Some(realm)))?;
            Some((slot, realm, self.position(slot, store)))
        })
    }

    #[inline(never)]
    pub(super) fn set_offset(
        &mut self,
        (entity, slot): (Entity, Slot),
        offset: [f64; 3],
        last_tick: Tick,
        store: &mut Store,
    ) -> Result<(), WriteError> {
        let record = store.entities()[slot];
        let (realm, archetype) = (record.realm().expect("a child has a realm"), record.archetype());
        let rules = &store.realms()[realm];
        rules.check_offset(offset).map_err(|cause| store.position_error(Some(entity), archetype, cause))?;
        let (offset, point) = (rules.metric.confine(offset), rules.metric.point_for(offset));
        store.set_offset(slot, offset);
        let row = record.mover_row().or_else(|| self.set_off(entity, (slot, realm), point, last_tick, store));
        row.into_iter().for_each(|row| self.realms[realm].table_mut(archetype).set_position(row, point));
        if self.coasts.has_any(archetype) {
            self.coasts.note_write(entity);
        }
        Ok(())
    }
}
