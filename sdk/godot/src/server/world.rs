//! A loaded world, and the handles by which scripts name what is in it.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use godot::prelude::*;
use kenning::catalog::{ArchetypeInfo, Catalog};
use kenning::{Entity, RealmId, Reference, Server, Session, WriteError};
use kenning_net::Net;

use super::replica::{self, Replicas};
use crate::failure::{Outcome, invalid, missing};
use crate::space::Space;
use crate::values::{self, Names};

/// An entity's own bits. Those above, short of the sign, tell one world's handles from another's.
const ENTITY_BITS: u32 = 53;

static WORLDS_MADE: AtomicU64 = AtomicU64::new(0);

pub struct World {
    /// From 1, and no other in the process has it.
    pub number: u64,
    engine: RefCell<Server>,
    /// A copy, to read while the engine is written.
    pub catalog: Catalog,
    pub space: Space,
    /// With its local URLs, while it listens.
    pub net: RefCell<Option<(Net, Vec<String>)>>,
    pub replicas: Replicas,
    /// Those that were admitted and have had no signal yet.
    pub opened: RefCell<VecDeque<Session>>,
    /// The physics frames since the last tick, times the tick rate.
    pub owed: Cell<u32>,
    pub is_ending: Cell<bool>,
    pub started: Instant,
}

impl World {
    pub fn new(engine: Server, space: Space) -> Self {
        Self {
            number: WORLDS_MADE.fetch_add(1, Ordering::Relaxed) + 1,
            catalog: engine.catalog().clone(),
            engine: RefCell::new(engine),
            space,
            net: RefCell::default(),
            replicas: Replicas::default(),
            opened: RefCell::default(),
            owed: Cell::default(),
            is_ending: Cell::default(),
            started: Instant::now(),
        }
    }

    /// Convert a call's arguments first, since that may need it too.
    pub fn engine(&self) -> RefMut<'_, Server> {
        self.engine.borrow_mut()
    }

    /// It is its own inverse.
    fn stamp(&self, bits: u64) -> u64 {
        bits ^ (self.number % 1024) << ENTITY_BITS
    }

    pub fn entity_handle(&self, entity: Entity) -> i64 {
        self.handle(entity.reference())
    }

    pub fn entity_handles(&self, entities: impl Iterator<Item = Entity>) -> PackedInt64Array {
        entities.map(|entity| self.entity_handle(entity)).collect()
    }

    pub fn session_handle(&self, session: Session) -> i64 {
        self.stamp(session.to_bits()).cast_signed()
    }

    pub fn session_handles(&self, sessions: impl Iterator<Item = Session>) -> PackedInt64Array {
        sessions.map(|session| self.session_handle(session)).collect()
    }

    pub fn session(&self, handle: i64) -> Outcome<Session> {
        let session = Session::from_bits(self.stamp(handle.cast_unsigned()));
        let known = self.engine().steer(session, &[]);
        known.map(|()| session).map_err(|_| missing(format_args!("{handle} is no session, or one that has closed")))
    }

    /// A live one.
    pub fn entity(&self, entity: &Variant) -> Outcome<Entity> {
        if entity.get_type() == VariantType::OBJECT {
            let node = entity.try_to().map_err(|_| invalid("an entity cannot be a freed node, or any other object"))?;
            return replica::entity_of(self, &node);
        }
        let refuse = |_| invalid(format_args!("an entity is a handle or a node, and not {:?}", entity.get_type()));
        let handle: i64 = entity.try_to().map_err(refuse)?;
        let entity = Entity::from_bits(self.stamp(handle.cast_unsigned()));
        let alive = self.engine().is_alive(entity).then_some(entity);
        alive.ok_or_else(|| missing(format_args!("{handle} is no entity, or one that has been despawned")))
    }

    pub fn optional_entity(&self, entity: &Variant) -> Outcome<Option<Entity>> {
        (!values::is_none(entity)).then(|| self.entity(entity)).transpose()
    }

    pub fn entities(&self, entities: &Variant) -> Outcome<Vec<Entity>> {
        values::items(entities)?.iter().map(|entity| self.entity(entity)).collect()
    }

    /// One that no node stands for. `advice` says what to do to a node.
    pub fn plain_entity(&self, entity: &Variant, advice: &str) -> Outcome<Entity> {
        let entity = self.entity(entity)?;
        match self.replicas.node(entity) {
            Some(node) => Err(invalid(format_args!("the entity follows the node {node}: {advice}"))),
            None => Ok(entity),
        }
    }

    /// An empty name is the first realm's.
    pub fn realm(&self, name: &GString) -> Outcome<RealmId> {
        if name.is_empty() {
            return self.engine().first_realm().ok_or_else(|| missing("the world has no first realm: name one"));
        }
        Ok(self.engine().realm(&name.to_string())?)
    }

    pub fn realm_name(&self, realm: Option<RealmId>) -> GString {
        realm.and_then(|realm| self.engine().realm_name(realm).map(values::text)).unwrap_or_default()
    }

    pub fn archetype(&self, name: &str) -> Outcome<&ArchetypeInfo> {
        let found = self.catalog.archetypes.iter().find(|archetype| archetype.name == name);
        Ok(found.ok_or_else(|| WriteError::UnknownArchetype(name.to_owned()))?)
    }

    pub fn archetype_of(&self, entity: Entity) -> Outcome<&ArchetypeInfo> {
        self.archetype(self.engine().archetype_of(entity).ok_or(WriteError::Stale(entity))?)
    }

    /// Checks that a greeting or a command is this world's.
    pub fn require_own(&self, number: u64, what: &str) -> Outcome {
        (number == self.number).then_some(()).ok_or_else(|| missing(format_args!("the {what} is another world's")))
    }
}

impl Names for World {
    fn handle(&self, reference: Reference) -> i64 {
        if reference == Reference::NONE { 0 } else { self.stamp(reference.serial()).cast_signed() }
    }

    /// A reference outlives its target, and is then empty.
    fn reference(&self, entity: &Variant) -> Outcome<Reference> {
        let is_gone = match entity.try_to::<i64>().map(|handle| self.stamp(handle.cast_unsigned())) {
            Ok(bits) => bits >> ENTITY_BITS == 0 && !self.engine().is_alive(Entity::from_bits(bits)),
            Err(_) => entity.get_type() == VariantType::OBJECT && replica::has_gone(entity),
        };
        if is_gone { Ok(Reference::NONE) } else { self.entity(entity).map(Entity::reference) }
    }
}
