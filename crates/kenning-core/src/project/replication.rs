//! A realm's replication state: made for its first session, kept up with its entities, and dropped after its last.

use kenning_wire::motion::Motion;

use super::Source;
use super::fit::{Gauge, lattice_point};
use super::movers::MoverTable;
use crate::handles::{Entity, RealmKey};
use crate::index::{Encoder, Life, Space, flag};
use crate::rules::Rules;
use crate::simd::Level;
use crate::write::{Entities, NONE, Record, Touch, World};

pub(crate) struct Replication {
    pub space: Space,
    /// By archetype, for those that have had a mover.
    tables: Vec<Option<Box<MoverTable>>>,
}

/// Where a mover was last seen, which spares looking it up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub archetype: u16,
    pub row: u32,
}

impl World {
    /// Every session that reads a new space starts with a reset, so its entities go in unannounced.
    pub fn start_replicating(&mut self, realm: RealmKey) {
        let source = Source { rules: &self.rules, stores: &self.stores };
        let state = &mut self.realms[realm];
        let tables = self.rules.archetypes.iter().map(|_| None).collect();
        let mut replication = Box::new(Replication { space: Space::new(state, &self.rules), tables });
        if self.mirror.is_some() {
            replication.space.tiles.clear();
        }
        replication.space.replicas.log.tick = self.tick;
        replication.space.replicas.reserve(state.residents.len());
        state.residents.sort_unstable();
        for slot in std::mem::take(&mut state.residents) {
            let record = &mut self.entities[slot];
            record.id = replication.space.replicas.allocate(slot, record.field_row, record.archetype, &self.rules);
            let record = &self.entities[slot];
            replication.bring_to_life(record, self.entities.standing(slot), false, source);
            let Space { tiles, replicas, metric, .. } = &mut replication.space;
            tiles.iter_mut().for_each(|tiles| tiles.count(None, replicas.now(record.id), metric, self.tick));
        }
        state.replication = Some(replication);
        self.realms.replicated.push(realm);
    }

    pub fn stop_replicating(&mut self, realm: RealmKey) {
        let state = &mut self.realms[realm];
        let Some(mut replication) = state.replication.take() else { return };
        while let Some(id) = replication.space.replicas.doomed.pop() {
            replication.space.replicas.get_mut(id).life = Life::Dead;
        }
        let replicas = &replication.space.replicas;
        for replica in replicas.ids().map(|id| replicas.get(id)).filter(|replica| replica.life != Life::Dead) {
            self.entities.stand(replica.slot, replication.position(replica.slot, &self.entities));
            let record = &mut self.entities[replica.slot];
            (record.mover_row, record.id) = (NONE, state.residents.len() as u32);
            state.residents.push(replica.slot);
        }
        self.realms.replicated.retain(|&other| other != realm);
    }

    pub(super) fn drop_unobserved_replication(&mut self) {
        let oldest = self.tick.saturating_sub(self.rules.limits.realm_linger_ticks.into());
        let is_unobserved = |&realm: &RealmKey| self.realms[realm].last_observed < oldest;
        for realm in self.realms.replicated.iter().copied().filter(is_unobserved).collect::<Vec<_>>() {
            self.stop_replicating(realm);
        }
    }
}

impl Replication {
    #[inline]
    pub fn table(&self, archetype: u16) -> &MoverTable {
        self.tables[usize::from(archetype)].as_ref().expect("a mover's archetype has a table")
    }

    #[inline]
    pub fn table_mut(&mut self, archetype: u16) -> &mut MoverTable {
        self.tables[usize::from(archetype)].as_mut().expect("a mover's archetype has a table")
    }

    pub(super) fn position(&self, slot: u32, entities: &Entities) -> [f64; 3] {
        match entities[slot] {
            Record { mover_row: NONE, .. } => entities.standing(slot),
            Record { archetype, mover_row, .. } => self.table(archetype).position(mover_row),
        }
    }

    /// The table that has an entity in the row where it was last seen.
    #[inline(always)]
    pub fn table_with(&self, entity: Entity, seat: Seat) -> Option<&MoverTable> {
        let table = self.tables[usize::from(seat.archetype)].as_deref()?;
        (table.entities.get(seat.row as usize) == Some(&entity)).then_some(table)
    }

    #[inline(always)]
    pub fn prefetch_seat(&self, seat: Seat) {
        self.tables[usize::from(seat.archetype)].iter().for_each(|table| table.prefetch(seat.row));
    }

    /// Starts watching an entity that has been standing still, and gives its row.
    pub fn adopt_mover(
        &mut self,
        entity: Entity,
        record: &Record,
        at: [f64; 3],
        kind: Option<u16>,
        rules: &Rules,
    ) -> u32 {
        let new = || Box::new(MoverTable::new(Gauge::new(record.archetype, kind, &self.space, rules)));
        self.tables[usize::from(record.archetype)].get_or_insert_with(new).adopt(entity, record.id, at, &self.space)
    }

    /// Takes `writes` for as long as they name the rows after `row`, and gives the first that does not.
    #[inline]
    pub fn write_after(
        &mut self,
        archetype: u16,
        row: u32,
        writes: &mut impl Iterator<Item = (Entity, [f64; 3])>,
    ) -> Option<(Entity, [f64; 3])> {
        let table = self.tables[usize::from(archetype)].as_mut().expect("a mover's archetype has a table");
        table.write_from(row as usize + 1, &self.space.metric, writes)
    }

    pub(super) fn begin_tick(&mut self, tick: u64, floor: u64, rules: &Rules) {
        let Space { replicas, grid, metric, .. } = &mut self.space;
        replicas.log.turn_to(tick, floor);
        while let Some(id) = replicas.doomed.pop() {
            if replicas.get(id).life == Life::Alive {
                grid.remove(id, metric, replicas);
            }
            replicas.kill(id, rules);
        }
    }

    /// Logs what was written to one entity, apart from a mover's position.
    #[inline]
    pub(super) fn absorb(&mut self, Touch { slot, fields, moved }: Touch, entities: &Entities, source: Source<'_>) {
        let record = &entities[slot];
        if self.space.replicas.get(record.id).life == Life::Unborn {
            return self.bring_to_life(record, entities.standing(slot), true, source);
        }
        source.log_fields(record, fields, &mut self.space.replicas);
        if moved {
            let position = entities.standing(slot);
            let motion = self.standing(record, position);
            if motion != self.space.replicas.get(record.id).motion {
                let change = self.space.replicas.change(record.id);
                change.flags |= flag::MOVED | flag::TELEPORTED;
                change.jump = u8::MAX;
                self.space.replicas.get_mut(record.id).motion = motion;
            }
            self.space.replicas.get_mut(record.id).start_tick = self.space.replicas.log.tick as u32;
            self.space.relocate(record.id, self.space.metric.fine(position));
        }
    }

    fn standing(&self, record: &Record, position: [f64; 3]) -> Motion {
        let lattice = self.space.lattices[usize::from(record.archetype)];
        Motion { start: lattice_point(position, lattice, &self.space.metric), velocity: [0; 3] }
    }

    fn bring_to_life(&mut self, record: &Record, position: [f64; 3], announce: bool, source: Source<'_>) {
        let motion = self.standing(record, position);
        let Space { replicas, grid, metric, .. } = &mut self.space;
        replicas.bring_to_life(record.id, &source.marks(record), announce, source.rules);
        let (tick, replica) = (replicas.log.tick as u32, replicas.get_mut(record.id));
        (replica.at, replica.motion, replica.start_tick) = (metric.fine(position), motion, tick);
        grid.insert(record.id, source.rules.archetype(record.archetype).class, metric, replicas);
    }

    /// Gives a mover, whose change of this tick is logged and not yet encoded, the velocity that the game gave.
    pub(super) fn launch(
        &mut self,
        entity: Entity,
        velocity: [f64; 3],
        kind: Option<u16>,
        entities: &mut Entities,
        rules: &Rules,
    ) {
        let slot = entities.slot(entity);
        let (record, position) = (entities[slot], self.position(slot, entities));
        if record.mover_row == NONE {
            entities[slot].mover_row = self.adopt_mover(entity, &record, position, kind, rules);
        }
        let (gauge, metric) = (self.table(record.archetype).gauge, &self.space.metric);
        let velocity =
            metric.confine(velocity).map(|it| gauge.velocity_parts(it * metric.scale / f64::from(rules.tick_hz)));
        let (motion, tick) =
            (Motion { velocity, ..self.standing(&record, position) }, self.space.replicas.log.tick as u32);
        let (change, replica) = self.space.replicas.change_replica(record.id);
        if replica.motion.velocity != velocity {
            (change.flags, change.jump) = (change.flags | flag::MOVED, u8::MAX);
            (replica.motion, replica.start_tick) = (motion, tick);
            self.table_mut(record.archetype).set_course(entities[slot].mover_row, &motion, tick);
        }
    }

    pub(super) fn track_movers(&mut self, level: Level, entities: &mut Entities, Source { rules, stores }: Source<'_>) {
        let tick = self.space.replicas.log.tick;
        self.space.digests.begin(self.space.replicas.log.page(tick).changes.len());
        for (archetype, table) in (0..).zip(&mut self.tables) {
            let Some(table) = table else { continue };
            table.track(archetype, level, &mut self.space, &Encoder { rules, entities, stores, tick });
            table.retire_the_still(tick, entities);
        }
        self.space.grid.settle(&self.space.metric, &mut self.space.replicas);
    }
}
