//! The application's entities, fields and realms, and a journal of what it has written since the last tick.

mod attachments;
mod entities;
mod fields;
mod journal;
mod lifecycle;
mod light;
mod realms;
mod references;

use std::any::TypeId;
use std::sync::Arc;

use foldhash::HashMap;
use kenning_wire::field_type::{fixed_width, max_width};

use crate::base::error::{PositionError, Subject, WriteError};
use crate::base::{Entity, FieldTable, MoverRow, RealmId, RealmKey, Slot, Tick, Width};
use crate::delta::{EntityChanges, Fields, LIGHT_BYTES, Write};
use crate::schema::rules::{ArchetypeRules, FieldRules, Rules};
use attachments::Attachments;
pub use entities::ORIGINS;
pub(crate) use entities::{Entities, Record};
use entities::{IS_COPY, WAS_PLACED};
use fields::Staged;
use journal::Journal;
pub(crate) use realms::Realms;
use references::References;

/// How much of the world a store has, and what its journal is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// All of it.
    Whole,
    /// A worker's share, whose every change goes on the bus. Its handles have this origin.
    Share(u32),
    /// A gateway's copy of what its sessions need.
    Mirror,
}

pub(crate) struct Store {
    rules: Arc<Rules>,
    scope: Scope,
    entities: Entities,
    /// By archetype.
    tables: Vec<FieldTable>,
    realms: Realms,
    references: References,
    attachments: Attachments,
    journal: Journal,
    staged: Staged,
    /// The archetype of each Rust type whose fields have been found to match.
    rust_types: HashMap<TypeId, u16>,
    last_rust_type: Option<(TypeId, u16)>,
}

impl Store {
    pub fn new(rules: Arc<Rules>, scope: Scope) -> Self {
        let width = |FieldRules { field_type, .. }: &FieldRules| {
            fixed_width(field_type).map_or_else(|| Width::AtMost(max_width(field_type)), Width::Exactly)
        };
        let table = |archetype: &ArchetypeRules| {
            let light = archetype.light_column.map(|_| Width::Exactly(LIGHT_BYTES));
            FieldTable::new(archetype.fields.iter().map(width).chain(light))
        };
        Self {
            scope,
            entities: Entities::new(if let Scope::Share(origin) = scope { origin } else { 0 }),
            tables: rules.archetypes.iter().map(table).collect(),
            realms: Realms::default(),
            references: References::default(),
            attachments: Attachments::default(),
            journal: Journal::default(),
            staged: Staged::default(),
            rust_types: HashMap::default(),
            last_rust_type: None,
            rules,
        }
    }

    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Whether an entity that is not here may be alive on another node.
    pub fn is_partial(&self) -> bool {
        self.scope != Scope::Whole
    }

    #[inline]
    pub fn is_share(&self) -> bool {
        matches!(self.scope, Scope::Share(_))
    }

    pub fn is_mirror(&self) -> bool {
        self.scope == Scope::Mirror
    }

    #[inline]
    pub fn entities(&self) -> &Entities {
        &self.entities
    }

    #[inline]
    pub fn realms(&self) -> &Realms {
        &self.realms
    }

    #[inline]
    pub fn attachments(&self) -> &Attachments {
        &self.attachments
    }

    /// Notes that a realm has a session in `tick`.
    pub fn observe(&mut self, realm: RealmKey, tick: Tick) {
        self.realms.observe(realm, tick);
    }

    /// Starts or stops journalling a realm's comings and goings.
    pub fn set_watched(&mut self, realm: RealmKey, is_watched: bool) {
        self.realms.set_watched(realm, is_watched);
    }

    /// Starts a stretch of ticks that is longer than a network id rests.
    pub fn age_departures(&mut self, realms: &[RealmKey]) {
        realms.iter().for_each(|&realm| self.realms.age_departures(realm));
    }

    /// The realms to simulate for the tick after `last_tick`.
    pub fn due_realms(&mut self, last_tick: Tick) -> impl Iterator<Item = RealmId> {
        self.realms.due(last_tick)
    }

    #[inline]
    pub fn tables(&self) -> &[FieldTable] {
        &self.tables
    }

    #[inline]
    pub fn record(&self, entity: Entity) -> Result<&Record, WriteError> {
        self.entities.get(entity).ok_or(WriteError::Stale(entity))
    }

    /// That of an entity that the application may write to.
    #[inline]
    pub fn own_record(&self, entity: Entity) -> Result<&Record, WriteError> {
        let record = self.record(entity)?;
        if record.is_copy() { Err(WriteError::Ghost(entity)) } else { Ok(record) }
    }

    #[inline]
    pub fn fields(&self, record: &Record) -> Fields<'_> {
        Fields::of(&self.rules, &self.tables, record.archetype(), record.field_row())
    }

    /// Notes where a mover's position is kept. While there is a row, the standing position is out of date.
    #[inline]
    pub fn set_mover_row(&mut self, slot: Slot, row: MoverRow) {
        self.entities.set_mover_row(slot, row);
    }

    /// Sets the standing position, and journals nothing.
    #[inline]
    pub fn stand(&mut self, slot: Slot, point: [f64; 3]) {
        self.entities.stand(slot, point);
    }

    /// Journals that an entity is where it is with no motion on the way.
    #[inline]
    pub fn mark_placed(&mut self, slot: Slot) {
        let write = self.journal.write(slot, &mut self.entities);
        (write.is_placed, write.is_smooth) = (true, false);
    }

    /// Journals that only an entity's whole state can tell a bus what has happened to it.
    pub fn mark_for_bus(&mut self, slot: Slot) {
        if self.is_share() {
            self.journal.write(slot, &mut self.entities).needs_state = true;
        }
    }

    /// Journals that an entity came to where it is on another worker.
    pub fn mark_adopted(&mut self, slot: Slot) {
        let write = self.journal.write(slot, &mut self.entities);
        (write.is_placed, write.needs_state) = (false, true);
    }

    #[inline]
    pub fn is_placed(&self, slot: Slot) -> bool {
        self.journal.find(slot, &self.entities[slot]).is_some_and(|write| write.is_placed)
    }

    pub fn is_teleported(&self, slot: Slot) -> bool {
        self.journal.find(slot, &self.entities[slot]).is_some_and(Write::is_teleport)
    }

    /// Whether it has come to a watched realm, or to life with no position, since the last tick.
    #[inline]
    pub fn is_new(&self, slot: Slot) -> bool {
        self.journal.find(slot, &self.entities[slot]).is_some_and(|write| write.is_new)
    }

    /// Ends a tick's writes: takes out of the journal what was undone.
    pub fn close_journal(&mut self) {
        self.journal.drop_undone(&self.tables);
        if self.rules.has_containers && !self.is_share() {
            self.journal.list_replaced(&self.rules);
        }
        self.settle_references();
    }

    #[inline]
    pub fn changes(&self) -> &EntityChanges {
        self.journal.changes()
    }

    /// Forgets the last tick's changes, and what was kept of entities and realms that went in it.
    pub fn open_journal(&mut self) {
        self.journal.clear();
        self.references.forget_the_gone();
        self.realms.forget_closed();
    }

    /// Notes whether an entity was placed in the last tick.
    pub fn set_was_placed(&mut self, slot: Slot, was_placed: bool) {
        self.entities.set_flag(slot, WAS_PLACED, was_placed);
    }

    pub fn set_is_copy(&mut self, slot: Slot, is_copy: bool) {
        self.entities.set_flag(slot, IS_COPY, is_copy);
    }

    pub fn subject(&self, entity: Option<Entity>, archetype: u16) -> Subject {
        Subject { entity, archetype: self.rules.archetype(archetype).name.clone() }
    }

    #[cold]
    pub fn position_error(&self, entity: Option<Entity>, archetype: u16, cause: PositionError) -> WriteError {
        WriteError::Position { subject: self.subject(entity, archetype), cause: cause.into() }
    }
}
