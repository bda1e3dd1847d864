//! Step 2, project: what the application wrote becomes changes in the shared log, each found and logged once.

mod fit;
mod hop;
mod measure;
mod movers;
mod replication;
mod track;
mod unplaced;

use crate::handles::Entity;
use crate::index::{GroupKey, MAX_MARK_WORDS, Replicas, Wide};
use crate::memory::{AHEAD, prefetch};
use crate::rules::Rules;
use crate::simd::Level;
use crate::write::{FieldStore, NONE, Record, Touch, World};
pub(crate) use replication::{Replication, Seat};
pub(crate) use unplaced::Unplaced;

/// The tables that say what an entity's fields are.
#[derive(Clone, Copy)]
struct Source<'a> {
    rules: &'a Rules,
    stores: &'a [FieldStore],
}

impl Source<'_> {
    fn marks(&self, record: &Record) -> [u64; MAX_MARK_WORDS] {
        let (archetype, store) = (self.rules.archetype(record.archetype), &self.stores[usize::from(record.archetype)]);
        let integer = |field: usize| store.integer(record.field_row, field, &archetype.fields);
        let mut marks = [0; MAX_MARK_WORDS];
        marks[0] = archetype.mask_field.map_or(0, integer);
        for (index, &(_, key)) in archetype.memberships.iter().enumerate() {
            marks[1 + 2 * index] = integer(key);
        }
        marks
    }

    /// Logs the field writes of an entity that clients may hold.
    #[inline]
    fn log_fields(&self, record: &Record, fields: u64, replicas: &mut Replicas) {
        let archetype = self.rules.archetype(record.archetype);
        if fields & archetype.update_fields() != 0 {
            replicas.change(record.id).fields |= fields & archetype.update_fields();
        }
        if fields & archetype.deciding_fields != 0 {
            replicas.remark(record.id, &self.marks(record), self.rules);
        }
    }
}

impl World {
    /// Logs everything that has happened since the last tick, and forgets what happened up to tick `floor`.
    /// `owner_changed` is given each controlled entity whose owner's fields changed, and those fields.
    pub fn project(&mut self, level: Level, floor: u64, mut owner_changed: impl FnMut(Entity, u64)) {
        self.drop_unobserved_replication();
        let source = Source { rules: &self.rules, stores: &self.stores };
        self.unplaced.begin_tick(self.tick, floor, &self.rules);
        self.realms.for_each_replicated(|_, replication| replication.begin_tick(self.tick, floor, &self.rules));

        self.journal.drop_undone(&self.entities, &self.stores);
        for touches in self.journal.touches.chunks(2 * AHEAD) {
            let touches = touches.iter().filter(|touch| touch.slot != NONE);
            touches.clone().for_each(|touch| self.entities.prefetch(touch.slot));
            for record in touches.clone().map(|touch| &self.entities[touch.slot]) {
                self.space(record).into_iter().for_each(|space| prefetch(space.replicas.get(record.id)));
            }
            for &touch @ Touch { slot, fields, .. } in touches {
                if let record @ Record { is_controlled: true, .. } = &self.entities[slot] {
                    owner_changed(
                        self.entities.handle(slot),
                        self.rules.archetype(record.archetype).owner_fields(fields),
                    );
                }
                let record = &mut self.entities[slot];
                record.touch = NONE;
                match record.realm.map(|realm| &mut self.realms[realm].replication) {
                    Some(Some(replication)) => replication.absorb(touch, &self.entities, source),
                    Some(None) => {}
                    None => self.unplaced.absorb(slot, record, fields, source),
                }
            }
        }
        self.journal.clear();

        self.unplaced.follow_needs(&self.unplaced_members, &mut self.entities, source);
        self.realms.for_each_replicated(|wide, replication| {
            replication.track_movers(level, &mut self.entities, source);
            let mut listed = std::mem::take(&mut replication.space.wide);
            listed.clear();
            listed.extend(wide.iter().map(|(&slot, &radius)| Wide {
                id: self.entities[slot].id,
                position: replication.position(slot, &self.entities),
                radius,
            }));
            listed.sort_unstable_by_key(|wide| wide.id);
            replication.space.wide = listed;
        });
    }

    /// A worker's step 2: it has no replication state, and only lists what was written.
    pub fn list_exports(&mut self) {
        self.journal.drop_undone(&self.entities, &self.stores);
        let written = &mut self.exports.get_or_insert_default().written;
        for touch in self.journal.touches.iter().filter(|touch| touch.slot != NONE) {
            self.entities[touch.slot].touch = NONE;
            written.push((touch.slot, touch.fields));
        }
        self.journal.clear();
    }

    /// Notes that one more session holds a group, or one fewer.
    pub fn change_need(&mut self, group: GroupKey, is_held: bool) {
        self.mirror.iter_mut().for_each(|mirror| mirror.group_news.push((group, is_held)));
        if self.rules.sets[usize::from(group.set)].has_positionless_members {
            self.unplaced.change_need(group, is_held);
        }
    }
}
