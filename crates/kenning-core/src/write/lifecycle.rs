//! Entities coming into the world, changing realm and going.

use kenning_wire::value::Value;

use super::references::mask_of;
use super::regions::{Extent, Region};
use super::{NONE, Record, World};
use crate::error::{PositionError, WriteError};
use crate::handles::{Entity, RealmId, RealmKey};
use crate::index::{FIRST_UNPLACED_ID, GroupKey, Life};

impl World {
    /// Spawns an entity with the fields that are staged.
    pub fn spawn(&mut self, archetype: u16, place: Option<(RealmId, [f64; 3])>) -> Result<Entity, WriteError> {
        self.spawn_as(None, archetype, place)
    }

    /// `foreign` is the handle that another node of a mesh gave it.
    pub fn spawn_as(
        &mut self,
        foreign: Option<Entity>,
        archetype: u16,
        place: Option<(RealmId, [f64; 3])>,
    ) -> Result<Entity, WriteError> {
        match (place, self.rules.archetype(archetype).is_positioned()) {
            (Some((realm, point)), true) => self.check_arrival(None, archetype, realm, point)?,
            (Some(_), false) => return Err(self.position_error(None, archetype, PositionError::Positionless)),
            (None, true) => return Err(self.position_error(None, archetype, PositionError::Missing)),
            (None, false) => {}
        }
        if self.entities.is_full() {
            return Err(WriteError::Full { what: "entities", limit: Entity::MAX_SLOTS });
        }
        let store = &mut self.stores[usize::from(archetype)];
        let row = store.allocate(&self.rules.archetype(archetype).fields);
        self.staged.values().for_each(|(field, bytes)| store.set(row, field, bytes));
        let slot = self.entities.insert(foreign, archetype, row);
        match place {
            Some((realm, point)) => self.arrive(slot, realm.0, point),
            None if self.unplaced.is_in_use() => _ = self.journal.touch(slot, &mut self.entities[slot]),
            None => {}
        }
        self.list(slot);
        self.index_referrer(slot, u64::MAX, true);
        self.disclose_target(slot);
        self.export(slot);
        Ok(self.entities.handle(slot))
    }

    pub fn despawn(&mut self, slot: u32) {
        if self.rules.has_masks {
            self.index_referrer(slot, u64::MAX, false);
            self.disclose_target(slot);
            self.references.last_masks.insert(self.entities.handle(slot), self.mask(&self.entities[slot]));
        }
        self.unlist(slot);
        self.depart(slot);
        if let Some(exports) = &mut self.exports {
            exports.despawned.push((slot, self.entities.handle(slot)));
        }
        let record = &self.entities[slot];
        self.journal.forget(record);
        self.stores[usize::from(record.archetype)].release(record.field_row);
        self.entities.remove(slot);
    }

    pub fn move_to_realm(&mut self, entity: Entity, realm: RealmId, point: [f64; 3]) -> Result<(), WriteError> {
        let (record, slot) = (*self.record(entity)?, self.entities.slot(entity));
        let Some(from) = record.realm.filter(|&from| from != realm.0) else {
            return self.set_position(entity, point);
        };
        self.check_arrival(Some(entity), record.archetype, realm, point)?;
        if let Some(&radius) = self.realms[from].wide.get(&slot) {
            self.check_wide_radius(entity, Some(realm), Some(radius))?;
            self.realms[realm.0].wide.insert(slot, radius);
        }
        self.unlist(slot);
        self.depart(slot);
        self.arrive(slot, realm.0, point);
        self.list(slot);
        self.export(slot);
        Ok(())
    }

    pub fn set_wide_radius(&mut self, entity: Entity, radius: Option<f64>) -> Result<(), WriteError> {
        let realm = self.check_wide_radius(entity, self.record(entity)?.realm.map(RealmId), radius)?;
        let (slot, wide) = (self.entities.slot(entity), &mut self.realms[realm].wide);
        match radius {
            Some(radius) => wide.insert(slot, radius),
            None => wide.remove(&slot),
        };
        self.export(slot);
        Ok(())
    }

    /// Whether an entity can have a radius in a realm, which it gives.
    pub fn check_wide_radius(
        &self,
        entity: Entity,
        realm: Option<RealmId>,
        radius: Option<f64>,
    ) -> Result<RealmKey, WriteError> {
        let archetype = self.record(entity)?.archetype;
        let refuse = |cause| Err(self.position_error(Some(entity), archetype, cause));
        let Some(realm) = realm else { return refuse(PositionError::Positionless) };
        let (wide, limit) = (&self.realms.open(realm)?.wide, self.rules.limits.wide_entities as usize);
        match radius {
            Some(radius) if !(radius > 0.0 && radius.is_finite()) => refuse(PositionError::BadRadius),
            Some(_) if wide.len() >= limit && !wide.contains_key(&self.entities.slot(entity)) => {
                Err(WriteError::Full { what: "wide entities in a realm", limit })
            }
            _ => Ok(realm.0),
        }
    }

    /// The slots of a realm's entities.
    pub fn slots_in(&self, realm: RealmKey) -> impl Iterator<Item = u32> {
        let replicated = self.realms.space(realm).into_iter().flat_map(move |space| {
            // A replica whose entity has gone lives on until the tick.
            let is_current = move |&(id, slot): &(u32, u32)| {
                let record = self.entities.get(self.entities.handle(slot));
                record.is_some_and(|record| (record.realm, record.id) == (Some(realm), id))
            };
            let replicas = space.replicas.ids().map(|id| (id, space.replicas.get(id)));
            replicas.filter(|(_, it)| it.life != Life::Dead).map(|(id, it)| (id, it.slot)).filter(is_current)
        });
        let residents = self.realms.get(realm).into_iter().flat_map(|state| &state.residents);
        residents.copied().chain(replicated.map(|(_, slot)| slot))
    }

    /// Despawns everything in a realm, and removes it.
    pub fn remove_realm(&mut self, realm: RealmKey) {
        self.stop_replicating(realm);
        let mut residents = self.realms[realm].residents.clone();
        residents.sort_unstable();
        residents.into_iter().for_each(|slot| self.despawn(slot));
        self.regions.forget_realm(realm, self.rules.sets.len());
        if let Some(exports) = &mut self.exports {
            exports.realms.push((self.realms[realm].space, None));
        }
        self.mirror.iter_mut().for_each(|mirror| _ = mirror.tiles.remove(&realm));
        self.realms.remove(realm);
    }

    pub fn check_arrival(
        &self,
        entity: Option<Entity>,
        archetype: u16,
        realm: RealmId,
        point: [f64; 3],
    ) -> Result<(), WriteError> {
        let state = self.realms.open(realm)?;
        if self.realms.space(realm.0).is_some_and(|space| space.replicas.is_full()) {
            return Err(WriteError::Full { what: "network ids in a realm", limit: FIRST_UNPLACED_ID as usize });
        }
        state.check(point).map_err(|cause| self.position_error(entity, archetype, cause))
    }

    fn arrive(&mut self, slot: u32, realm: RealmKey, point: [f64; 3]) {
        self.entities.stand(slot, self.realms[realm].metric.confine(point));
        let (record, state) = (&mut self.entities[slot], &mut self.realms[realm]);
        record.realm = Some(realm);
        if let Some(replication) = &mut state.replication {
            record.id = replication.space.replicas.allocate(slot, record.field_row, record.archetype, &self.rules);
            self.journal.touch(slot, record);
        } else {
            record.id = state.residents.len() as u32;
            state.residents.push(slot);
        }
    }

    fn depart(&mut self, slot: u32) {
        let record = self.entities[slot];
        let Some(realm) = record.realm else {
            self.unplaced.replicas.doomed.extend(Some(record.id).filter(|&id| id != NONE));
            return;
        };
        let state = &mut self.realms[realm];
        state.wide.remove(&slot);
        if let Some(replication) = &mut state.replication {
            replication.space.replicas.doomed.push(record.id);
            if record.mover_row != NONE {
                replication.table_mut(record.archetype).retire(record.mover_row, &mut self.entities);
            }
        } else {
            state.residents.swap_remove(record.id as usize);
            if let Some(&moved) = state.residents.get(record.id as usize) {
                self.entities[moved].id = record.id;
            }
        }
    }

    /// Adds an entity to the indexes that exist with no replication state: regions, and positionless members.
    pub(super) fn list(&mut self, slot: u32) {
        self.relist(slot, true);
    }

    pub(super) fn unlist(&mut self, slot: u32) {
        self.relist(slot, false);
    }

    fn relist(&mut self, slot: u32, is_listed: bool) {
        let record = &self.entities[slot];
        let (archetype, store) = (self.rules.archetype(record.archetype), &self.stores[usize::from(record.archetype)]);
        let integer = |field: usize| store.integer(record.field_row, field, &archetype.fields);
        for &(set, field) in archetype.memberships.iter().filter(|_| record.realm.is_none()) {
            let member = (GroupKey { set, key: integer(field) }, slot);
            if !is_listed {
                self.unplaced_members.remove(&member);
            } else if member.0.key != 0 {
                self.unplaced_members.insert(member);
            }
        }
        for &(set, key, extent) in &archetype.regions {
            let extent = match store.value(record.field_row, extent, &archetype.fields) {
                Value::Box(aabb) => Extent::Box(aabb),
                Value::Ball(ball) => Extent::Ball(ball),
                _ => unreachable!("extents are checked to be boxes or balls"),
            };
            let region = Region { slot, key: integer(key), mask: self.mask(record), extent };
            if region.key != 0 {
                self.regions.relist(record.realm, set, region, is_listed);
            }
        }
    }

    /// An entity's visibility mask.
    pub fn mask(&self, record: &Record) -> u32 {
        mask_of(record, &self.rules, &self.stores)
    }
}
