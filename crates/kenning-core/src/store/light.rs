//! The teams that light each fogged entity's tile. They are kept and journalled as one more field, which never travels.

use super::Store;
use crate::base::Slot;
use crate::delta::encode_light;

impl Store {
    /// It does nothing to an entity that fog cannot hide.
    #[inline]
    pub fn set_light(&mut self, slot: Slot, teams: u32) {
        if self.fields(&self.entities[slot]).light().is_some_and(|old| old != teams) {
            self.index_groups(slot, false);
            self.write_light(slot, Some(teams));
            self.index_groups(slot, true);
        }
    }

    /// For an entity that is in no index of groups. `None` is for a realm with no fog.
    pub(super) fn write_light(&mut self, slot: Slot, light: Option<u32>) {
        let record = self.entities[slot];
        let Some(column) = self.rules.archetype(record.archetype()).light_column else { return };
        self.note_exposure(slot);
        let table = &mut self.tables[usize::from(record.archetype())];
        self.journal.overwrite(slot, &mut self.entities, column, table.get(record.field_row(), column));
        table.set(record.field_row(), column, &encode_light(light));
    }
}
