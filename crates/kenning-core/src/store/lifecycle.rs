//! Entities and realms coming into the world and going. A mover gives up its row before it comes here.

use kenning_wire::value::Value;

use super::{Scope, Store};
use crate::base::error::{PositionError, RealmError, WriteError};
use crate::base::{Entity, GroupKey, NetId, RealmId, RealmKey, Slot, Tick};
use crate::delta::{Extent, Fields, GroupEntry, GroupRole, LifeChange, RealmChange, encode_light};
use crate::schema::Realm;
use crate::schema::rules::RealmRules;

impl Store {
    /// Spawns an entity with the fields that are staged. `foreign` is the handle that another node gave it.
    pub fn spawn(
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
        foreign.into_iter().for_each(|entity| self.note_if_named(entity));
        let (declared, table) = (self.rules.archetype(archetype), &mut self.tables[usize::from(archetype)]);
        let light = declared.light_column.map(|_| encode_light(Some(0)));
        let row =
            table.allocate(declared.fields.iter().map(|field| &field.zero[..]).chain(light.iter().map(|it| &it[..])));
        self.staged.values().for_each(|(field, bytes)| table.set(row, field, bytes));
        let slot = self.entities.insert(foreign, archetype, row);
        self.arrive(slot, place.map(|(realm, point)| (realm.0, point)));
        self.index_referrer(slot, u64::MAX, true);
        if self.scope == Scope::Mirror {
            self.journal.write(slot, &mut self.entities).is_fetched = true;
        }
        Ok(self.entities.handle(slot))
    }

    pub fn despawn(&mut self, slot: Slot) {
        let (record, entity) = (self.entities[slot], self.entities.handle(slot));
        if self.rules.has_guards {
            self.index_referrer(slot, u64::MAX, false);
            self.note_exposure(slot);
            self.note_gone(entity);
        }
        if !self.attachments.is_empty() {
            self.leave_family(slot);
        }
        self.leave(slot, Some(entity));
        self.journal.find_mut(slot, &record).into_iter().for_each(|write| write.slot = Slot::NONE);
        self.tables[usize::from(record.archetype())].release(record.field_row());
        self.entities.remove(slot);
    }

    /// For a move that has been checked, to another realm than its own. A child must be given its offset again.
    pub fn move_to_realm(&mut self, slot: Slot, realm: RealmKey, point: [f64; 3]) {
        let radius = self.wide_radius(slot);
        self.leave(slot, None);
        self.arrive(slot, Some((realm, point)));
        self.realms.state_mut(realm).wide.extend(radius.map(|radius| (slot, radius)));
    }

    pub fn check_arrival(
        &self,
        entity: Option<Entity>,
        archetype: u16,
        realm: RealmId,
        point: [f64; 3],
    ) -> Result<(), WriteError> {
        self.check_room(realm)?.check(point).map_err(|cause| self.position_error(entity, archetype, cause))
    }

    /// Whether a realm can take an entity.
    pub fn check_room(&self, realm: RealmId) -> Result<&RealmRules, WriteError> {
        let rules = self.realms.open(realm)?;
        if self.realms.is_out_of_ids(realm.0) {
            return Err(WriteError::Full { what: "network ids in a realm", limit: NetId::FIRST_POSITIONLESS.index() });
        }
        Ok(rules)
    }

    pub fn wide_radius(&self, slot: Slot) -> Option<f64> {
        self.realms.wide(self.entities[slot].realm()?).get(&slot).copied()
    }

    /// Whether an entity can have a radius in a realm.
    pub fn check_wide_radius(
        &self,
        entity: Entity,
        realm: Option<RealmId>,
        radius: Option<f64>,
    ) -> Result<(), WriteError> {
        let archetype = self.record(entity)?.archetype();
        let refuse = |cause| Err(self.position_error(Some(entity), archetype, cause));
        let Some(realm) = realm else { return refuse(PositionError::Positionless) };
        self.realms.open(realm)?;
        let (wide, limit) = (self.realms.wide(realm.0), self.rules.limits.wide_entities as usize);
        match radius {
            Some(radius) if !(radius > 0.0 && radius.is_finite()) => refuse(PositionError::BadRadius),
            Some(_) if wide.len() >= limit && !wide.contains_key(&self.entities.slot(entity)) => {
                Err(WriteError::Full { what: "wide entities in a realm", limit })
            }
            _ => Ok(()),
        }
    }

    /// For a radius that has been checked.
    pub fn set_wide_radius(&mut self, slot: Slot, radius: Option<f64>) {
        let Some(realm) = self.entities[slot].realm() else { return };
        let wide = &mut self.realms.state_mut(realm).wide;
        let old = match radius {
            Some(radius) => wide.insert(slot, radius),
            None => wide.remove(&slot),
        };
        if old != radius {
            self.mark_for_bus(slot);
        }
    }

    pub fn add_realm(&mut self, name: &str, realm: Realm, tick: Tick) -> Result<RealmId, RealmError> {
        let key = self.realms.add(name, &realm, &self.rules, tick)?;
        if self.is_share() {
            let (space, opened) = (self.realms[key].space, Some((name.to_owned(), realm)));
            self.journal.changes_mut().realms.push(RealmChange { realm: key, space, opened });
        }
        Ok(RealmId(key))
    }

    /// Despawns everything in a realm that is not watched, and removes it.
    pub fn remove_realm(&mut self, realm: RealmKey) {
        debug_assert!(!self.realms.is_watched(realm));
        let mut residents = self.realms.residents(realm).to_vec();
        residents.sort_unstable();
        residents.into_iter().for_each(|slot| self.despawn(slot));
        let space = self.realms[realm].space;
        self.journal.changes_mut().realms.push(RealmChange { realm, space, opened: None });
        self.realms.remove(realm);
    }

    /// Whether the comings and goings of a realm, or of positionless entities, are journalled.
    pub fn journals_lives(&self, realm: Option<RealmKey>) -> bool {
        self.is_share() || realm.is_none_or(|realm| self.realms.is_watched(realm))
    }

    fn arrive(&mut self, slot: Slot, place: Option<(RealmKey, [f64; 3])>) {
        let realm = place.map(|(realm, _)| realm);
        if let Some((realm, point)) = place {
            self.entities.stand(slot, self.realms[realm].metric.confine(point));
            let (record, residents) = (self.entities.get_mut(slot), &mut self.realms.state_mut(realm).residents);
            (record.realm, record.resident) = (Some(realm), residents.len() as u32);
            residents.push(slot);
            if self.rules.has_fogged {
                self.write_light(slot, self.realms[realm].fog.map(|_| 0));
            }
        }
        let record = self.entities[slot];
        if self.journals_lives(realm) {
            let (archetype, row) = (record.archetype(), record.field_row());
            self.journal.changes_mut().lives.push(LifeChange::Arrived { slot, realm, archetype, row });
            let write = self.journal.write(slot, &mut self.entities);
            (write.is_new, write.needs_state) = (true, true);
            write.is_placed |= realm.is_some();
        }
        self.journal.find_mut(slot, &record).into_iter().for_each(|write| write.realm = realm);
        self.index_groups(slot, true);
    }

    fn leave(&mut self, slot: Slot, despawned: Option<Entity>) {
        let record = self.entities[slot];
        debug_assert!(record.mover_row().is_none());
        self.index_groups(slot, false);
        if self.journals_lives(record.realm()) {
            self.journal.changes_mut().lives.push(LifeChange::Left { slot, realm: record.realm(), despawned });
        }
        let Some(realm) = record.realm() else { return };
        let state = self.realms.state_mut(realm);
        state.wide.remove(&slot);
        state.departures[0] += 1;
        let removed = state.residents.swap_remove(record.resident as usize);
        debug_assert_eq!(removed, slot);
        if let Some(&moved) = state.residents.get(record.resident as usize) {
            self.entities.get_mut(moved).resident = record.resident;
        }
    }

    /// Has sessions look again at the regions of an entity with a position.
    pub(super) fn relist_regions(&mut self, slot: Slot) {
        [false, true].into_iter().for_each(|is_listed| self.index_groups(slot, is_listed));
    }

    /// Journals an entity's entries in the indexes of groups: as a positionless member, and as a region.
    pub(super) fn index_groups(&mut self, slot: Slot, is_listed: bool) {
        let record = &self.entities[slot];
        let fields = Fields::of(&self.rules, &self.tables, record.archetype(), record.field_row());
        let (group_entries, realm) = (&mut self.journal.changes_mut().group_entries, record.realm());
        let mut list = |group, role| group_entries.push(GroupEntry { slot, group, is_listed, role });
        if realm.is_none() {
            fields.groups().for_each(|group| list(group, GroupRole::Member));
        }
        for &(set, key, extent) in &fields.archetype.regions {
            let extent = match fields.value(extent) {
                Value::Box(it) => Extent { min: it.min, max: it.max, radius: 0.0, axes: it.axes },
                Value::Ball(it) => Extent { min: it.center, max: it.center, radius: it.radius, axes: it.axes },
                _ => unreachable!("extents are checked to be boxes or balls"),
            };
            if let key @ 1.. = fields.integer(key) {
                list(GroupKey { set, key }, GroupRole::Region { realm, visibility: fields.visibility(), extent });
            }
        }
    }
}
