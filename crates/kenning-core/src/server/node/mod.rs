//! A server as one node of a mesh: the handles by which `kenning-mesh` works it. They are no part of the stable API.
#![allow(missing_docs)]

mod entities;
mod gateway;
mod orders;
mod worker;

use std::sync::Arc;

use super::Server;
use crate::error::SchemaError;
use crate::handles::{Entity, RealmId};
pub use crate::memory::prefetch_all;
use crate::mesh::Region;
pub use crate::mesh::Written;
pub use crate::project::{LastTick, TeleportTest};
use crate::rules::Rules;
use crate::schema::{Realm, Schema};
pub use entities::{CountKey, Facts, Place};
pub use orders::{Audience, Closing, Command, Emission, Order, Relayed, Seat};
pub use worker::{Exported, ExportedEvent};

/// How many values a worker's origin can have. It goes into the handles that the worker makes.
pub const ORIGINS: u32 = crate::write::ORIGINS;

pub struct Node {
    pub server: Server,
    /// As they were declared.
    rules: Arc<Rules>,
}

impl Node {
    /// `origin` is from 1 to below `ORIGINS`, and no other worker with live entities has had it.
    pub fn worker(schema: &Schema, origin: u32) -> Result<Self, SchemaError> {
        let mut server = Server::with_rules(Rules::compile(schema)?);
        (server.world.exports, server.relayed) = (Some(Box::default()), Some(Vec::new()));
        server.world.entities.set_origin(origin);
        server.open_declared_realms(schema);
        Ok(Self { rules: server.rules.clone(), server })
    }

    pub fn gateway(schema: &Schema) -> Result<Self, SchemaError> {
        let mut rules = Rules::compile(schema)?;
        // Two of a worker's ticks may come as one, so the worker says which steps are teleports.
        rules.archetypes.iter_mut().for_each(|archetype| archetype.max_speed = Some(f64::INFINITY));
        let mut server = Server::with_rules(rules);
        server.world.mirror = Some(Box::default());
        server.open_declared_realms(schema);
        Ok(Self { server, rules: Rules::compile(schema)?.into() })
    }

    pub fn entity(serial: u64) -> Entity {
        Entity::named_by(kenning_wire::value::Reference::from_serial(serial))
    }

    pub fn realm(&self, space: u64) -> Option<RealmId> {
        self.server.world.realms.in_space(space).map(RealmId)
    }

    pub fn space(&self, realm: RealmId) -> Option<u64> {
        Some(self.server.world.realms.get(realm.0)?.space)
    }

    /// Opens a realm that another node has, with no parent if that is not open here.
    pub fn open_realm(&mut self, name: &str, mut realm: Realm) -> Option<RealmId> {
        realm.parent.take_if(|parent| self.server.realm(parent).is_err());
        self.server.add_realm(name, realm).ok()
    }

    /// A realm's name, and its lowest and highest points.
    pub fn bounds(&self, space: u64) -> Option<(&str, [[f64; 3]; 2])> {
        let realm = &self.server.world.realms[self.realm(space)?.0];
        Some((&realm.name, [realm.metric.min, realm.metric.max]))
    }

    /// The lowest and highest points of a region, in metres.
    pub fn extent(&self, region: Region) -> Option<[[f64; 3]; 2]> {
        let realm = &self.server.world.realms[self.realm(region.space)?.0];
        Some(crate::mesh::region_extent(region.at, &realm.metric))
    }
}
