//! Step 2, project: what the application wrote becomes changes in the shared log, each found and logged once.

mod fit;
mod hop;
mod measure;
mod movers;
mod replication;
mod teleport;
mod track;
mod unplaced;

use crate::handles::Entity;
use crate::index::{GroupKey, Life, MAX_MARK_WORDS, Replicas, Wide};
use crate::memory::{AHEAD, prefetch};
use crate::mesh::Written;
use crate::rules::Rules;
use crate::simd::Level;
use crate::write::{Disclosure, FieldStore, NONE, Record, Touch, World};
pub(crate) use replication::{Replication, Seat};
pub use teleport::{LastTick, TeleportTest};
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
        if fields & archetype.shared_fields() != 0 {
            replicas.change(record.id).fields |= fields & archetype.shared_fields();
        }
        if fields & archetype.deciding_fields != 0 {
            replicas.remark(record.id, &self.marks(record), self.rules);
        }
    }
}

impl World {
    /// Logs everything that has happened since the last tick, and forgets what happened up to tick `floor`.
    /// `owner_changed` is given each controlled entity whose owner's fields changed, those fields, and the mask that
    /// a session must be able to see for that to show.
    pub fn project(&mut self, level: Level, floor: u64, mut owner_changed: impl FnMut(Entity, u64, u32)) {
        self.drop_unobserved_replication();
        let source = Source { rules: &self.rules, stores: &self.stores };
        self.unplaced.begin_tick(self.tick, floor, &self.rules);
        self.realms.for_each_replicated(|_, replication| replication.begin_tick(self.tick, floor, &self.rules));

        self.journal.drop_undone(&self.entities, &self.stores);
        for Disclosure { referrer, field, mask, is_write } in self.references.disclosures.drain(..) {
            let is_undone = |record: &&Record| is_write && !self.journal.has_written(record, field.into());
            let Some(record) = self.entities.get(referrer).filter(|record| !is_undone(record)) else { continue };
            let archetype = self.rules.archetype(record.archetype);
            owner_changed(referrer, archetype.owner_fields(1 << field), mask);
            let replicas = match record.realm {
                Some(realm) => self.realms[realm].replication.as_mut().map(|it| &mut it.space.replicas),
                None => (record.id != NONE).then_some(&mut self.unplaced.replicas),
            };
            if let Some(replicas) = replicas.filter(|it| it.get(record.id).life == Life::Alive)
                && usize::from(field) < archetype.update_end
            {
                replicas.disclose(record.id, field, mask);
            }
        }
        for touches in self.journal.touches.chunks(2 * AHEAD) {
            let touches = touches.iter().filter(|touch| touch.slot != NONE);
            touches.clone().for_each(|touch| self.entities.prefetch(touch.slot));
            for record in touches.clone().map(|touch| &self.entities[touch.slot]) {
                self.space(record).into_iter().for_each(|space| prefetch(space.replicas.get(record.id)));
            }
            for &touch @ Touch { slot, fields, .. } in touches {
                if let record @ Record { is_controlled: true, .. } = &self.entities[slot] {
                    let archetype = self.rules.archetype(record.archetype);
                    owner_changed(
                        self.entities.handle(slot),
                        archetype.owner_fields(fields & !archetype.guarded_fields),
                        0,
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
        // A change that is logged before the movers are tracked is encoded after, so it can still get its velocity.
        for record in self.journal.velocities.keys().filter_map(|&entity| self.entities.get(entity)) {
            let replication = record.realm.and_then(|realm| self.realms[realm].replication.as_mut());
            replication.into_iter().for_each(|replication| _ = replication.space.replicas.change(record.id));
        }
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
        for (entity, velocity) in self.journal.velocities.drain(..) {
            if let Some(realm) =
                self.entities.get(entity).and_then(|record| record.realm).map(|it| &mut self.realms[it])
                && let Some(replication) = &mut realm.replication
            {
                replication.launch(entity, velocity, realm.kind, &mut self.entities, &self.rules);
            }
        }
    }

    /// A worker's step 2: it has no replication state, and only lists what was written.
    pub fn list_exports(&mut self) {
        self.journal.drop_undone(&self.entities, &self.stores);
        let written = &mut self.exports.get_or_insert_default().written;
        for touch in self.journal.touches.iter().filter(|touch| touch.slot != NONE) {
            self.entities[touch.slot].touch = NONE;
            let velocity = self.journal.velocities.get(&self.entities.handle(touch.slot)).copied();
            written.push(Written { slot: touch.slot, fields: touch.fields, is_teleport: touch.moved, velocity });
        }
        self.journal.velocities.clear();
        self.references.disclosures.clear();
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
