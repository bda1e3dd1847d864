//! Step 1, write: the application's entities and realms, and a journal of what it has touched since the last tick.

mod edits;
mod entities;
mod fields;
mod journal;
mod lifecycle;
mod lineage;
mod positions;
mod realms;
mod references;
mod regions;

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::error::{PositionError, Subject, WriteError};
use crate::handles::Entity;
use crate::index::{Encoder, FIRST_UNPLACED_ID, GroupKey, Replicas, Space};
use crate::mesh::{Exports, Mirror};
use crate::project::Unplaced;
use crate::rules::Rules;
pub(crate) use edits::Staged;
pub(crate) use entities::{Entities, NONE, ORIGINS, Record};
pub(crate) use fields::FieldStore;
pub(crate) use journal::{Journal, Touch};
pub(crate) use realms::{RealmState, Realms};
pub(crate) use references::{Disclosure, References, put_guarded, put_without, targets};
pub(crate) use regions::Regions;

pub(crate) struct World {
    pub rules: Arc<Rules>,
    pub entities: Entities,
    /// By archetype.
    pub stores: Vec<FieldStore>,
    pub realms: Realms,
    pub regions: Regions,
    pub references: References,
    /// The slots of positionless entities, by group.
    pub unplaced_members: BTreeSet<(GroupKey, u32)>,
    pub unplaced: Unplaced,
    pub journal: Journal,
    /// The last tick that ran.
    pub tick: u64,
    /// On a worker of a mesh.
    pub exports: Option<Box<Exports>>,
    /// On a gateway.
    pub mirror: Option<Box<Mirror>>,
    staged: Staged,
    /// The archetype of each Rust type whose fields have been found to match.
    rust_types: HashMap<TypeId, u16>,
    last_rust_type: Option<(TypeId, u16)>,
}

impl World {
    pub fn new(rules: Arc<Rules>) -> Self {
        Self {
            entities: Entities::default(),
            stores: rules.archetypes.iter().map(|archetype| FieldStore::new(&archetype.fields)).collect(),
            realms: Realms::default(),
            regions: Regions::default(),
            references: References::default(),
            unplaced_members: BTreeSet::new(),
            unplaced: Unplaced::new(&rules),
            journal: Journal::default(),
            tick: 0,
            exports: None,
            mirror: None,
            staged: Staged::default(),
            rust_types: HashMap::default(),
            last_rust_type: None,
            rules,
        }
    }

    #[inline]
    pub fn record(&self, entity: Entity) -> Result<&Record, WriteError> {
        self.entities.get(entity).ok_or(WriteError::Stale(entity))
    }

    #[inline]
    pub fn space(&self, record: &Record) -> Option<&Space> {
        self.realms.space(record.realm?)
    }

    /// Where the entity's replica is, if it has one.
    pub fn replicas_of(&self, record: &Record) -> Option<&Replicas> {
        match record.realm {
            Some(_) => self.space(record).map(|space| &space.replicas),
            None => (record.id != NONE).then_some(&self.unplaced.replicas),
        }
    }

    /// Where the replica with `id` is, for a session in `space`.
    #[inline(always)]
    pub fn home<'a>(&'a self, id: u32, space: Option<&'a Space>) -> &'a Replicas {
        space.filter(|_| id < FIRST_UNPLACED_ID).map_or(&self.unplaced.replicas, |space| &space.replicas)
    }

    #[inline(always)]
    pub fn encoder(&self) -> Encoder<'_> {
        Encoder { rules: &self.rules, entities: &self.entities, stores: &self.stores, tick: self.tick }
    }

    /// Has a worker pass an entity on with the next tick.
    #[inline]
    pub fn export(&mut self, slot: u32) {
        if self.exports.is_some() {
            self.journal.touch(slot, &mut self.entities[slot]);
        }
    }

    /// Forgets what was kept of entities and realms that have gone, once the tick's events are routed.
    pub fn forget_the_departed(&mut self) {
        self.references.last_masks.clear();
        self.realms.lineage.forget_closed();
    }

    pub fn subject(&self, entity: Option<Entity>, archetype: u16) -> Subject {
        Subject { entity, archetype: self.rules.archetype(archetype).name.clone() }
    }

    #[cold]
    pub fn position_error(&self, entity: Option<Entity>, archetype: u16, cause: PositionError) -> WriteError {
        WriteError::Position { subject: self.subject(entity, archetype), cause: cause.into() }
    }
}
