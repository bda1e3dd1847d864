//! Position writes.

use kenning_wire::declare::PositionKind;

use super::{NONE, World};
use crate::error::{PositionError, WriteError};
use crate::handles::Entity;
use crate::index::Life;

impl World {
    /// The latest position of an entity that has one.
    #[inline(always)]
    pub fn position(&self, slot: u32) -> [f64; 3] {
        let record = &self.entities[slot];
        match record.realm.filter(|_| record.mover_row != NONE) {
            Some(realm) => self.realms[realm].replicated().table(record.archetype).position(record.mover_row),
            None => self.entities.standing(slot),
        }
    }

    /// The same, for a live entity.
    #[inline(always)]
    pub fn position_of(&self, entity: Entity) -> [f64; 3] {
        self.position(self.entities.slot(entity))
    }

    /// Starts loading the positions of these entities, so that their cache misses overlap.
    #[inline]
    pub fn prefetch_positions(&self, entities: impl Iterator<Item = Entity> + Clone) {
        entities.clone().for_each(|entity| self.entities.prefetch(entity.first_slot()));
        for record in entities.filter_map(|entity| self.entities.get(entity)) {
            if let Some(realm) = record.realm.filter(|_| record.mover_row != NONE) {
                self.realms[realm].replicated().table(record.archetype).prefetch(record.mover_row);
            }
        }
    }

    #[inline]
    pub fn set_position(&mut self, entity: Entity, point: [f64; 3]) -> Result<(), WriteError> {
        let record = self.record(entity)?;
        let checked = record.realm.ok_or(PositionError::Positionless).and_then(|realm| {
            self.realms[realm].check(point)?;
            Ok(realm)
        });
        let realm = checked.map_err(|cause| self.position_error(Some(entity), record.archetype, cause))?;

        let slot = self.entities.slot(entity);
        let (record, state) = (self.entities[slot], &mut self.realms[realm]);
        let point = state.metric.confine(point);
        let Some(replication) = &mut state.replication else {
            if self.entities.standing(slot) != point {
                self.entities.stand(slot, point);
                self.export(slot);
            }
            return Ok(());
        };
        let mut row = record.mover_row;
        if row == NONE {
            let from = self.entities.standing(slot);
            if from == point {
                return Ok(());
            }
            let is_known = replication.space.replicas.get(record.id).life == Life::Alive;
            let is_static = self.rules.archetype(record.archetype).position == PositionKind::Static;
            if !is_known || is_static || self.journal.has_moved(&record) {
                self.entities.stand(slot, point);
                self.journal.touch(slot, &mut self.entities[slot]).moved = true;
                return Ok(());
            }
            row = replication.adopt_mover(entity, &record, from, state.kind, &self.rules);
            self.entities[slot].mover_row = row;
        }
        replication.table_mut(record.archetype).set_position(row, point);
        Ok(())
    }

    /// Makes whatever steps an entity takes until the tick a teleport, however short.
    #[inline]
    pub fn prepare_step(&mut self, entity: Entity, is_teleport: bool) {
        let Some(&record) = is_teleport.then(|| self.entities.get(entity)).flatten() else { return };
        if let Some(realm) = record.realm.filter(|_| record.mover_row != NONE)
            && let Some(replication) = &mut self.realms[realm].replication
        {
            replication.table_mut(record.archetype).retire(record.mover_row, &mut self.entities);
        }
        let slot = self.entities.slot(entity);
        self.journal.touch(slot, &mut self.entities[slot]).moved = true;
    }

    pub fn check_velocity(&self, entity: Entity, velocity: [f64; 3]) -> Result<(), WriteError> {
        let archetype = self.record(entity)?.archetype;
        let cause = match self.rules.archetype(archetype).position {
            PositionKind::Moving if velocity.iter().all(|component| component.is_finite()) => return Ok(()),
            PositionKind::Moving => PositionError::NotFinite,
            PositionKind::Static => PositionError::Static,
            _ => PositionError::Positionless,
        };
        Err(self.position_error(Some(entity), archetype, cause))
    }

    /// For a velocity that has been checked.
    pub fn set_velocity(&mut self, entity: Entity, velocity: [f64; 3]) {
        self.journal.velocities.insert(entity, velocity);
        self.export(self.entities.slot(entity));
    }

    /// Movers tend to be written in the same order on every tick, so after each lookup we try the rows that follow.
    #[inline]
    pub fn set_positions(&mut self, mut writes: impl Iterator<Item = (Entity, [f64; 3])>) -> Vec<WriteError> {
        let mut errors = Vec::new();
        let mut next = writes.next();
        while let Some((entity, point)) = next {
            errors.extend(self.set_position(entity, point).err());
            let mover = self.entities.get(entity).filter(|record| record.mover_row != NONE);
            next = match mover.and_then(|record| Some((record, self.realms[record.realm?].replication.as_mut()?))) {
                Some((record, replication)) => replication.write_after(record.archetype, record.mover_row, &mut writes),
                None => writes.next(),
            };
        }
        errors
    }
}
