//! A game server whose entities and sessions go by a script's names.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{Entity, Realm, RealmId, Route, Server};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::value::{Reference, Value};
use serde_json::Value as Json;

use super::from_json;
use super::op::{Emit, Keys, Recipients, Set, Spawn};
use super::servers::Servers;
use super::steering::Seat;
use super::values::{self, by_name, find};

/// Carries out the ops that are a game server's to do. It knows nothing of clients or of time.
pub struct Application {
    pub servers: Servers,
    entities: HashMap<String, Entity>,
    /// Each entity's name, and the index of the server that has it.
    homes: HashMap<Entity, (String, usize)>,
    /// By the id that clients are sent. A removed realm stays, since a client may not have heard yet.
    realm_names: HashMap<u64, String>,
    pub(super) seats: HashMap<String, Seat>,
}

impl Application {
    pub fn new(servers: Servers) -> Self {
        let server = &servers[0];
        let named = |realm: RealmId| Some((realm.to_bits(), server.realm_name(realm)?.to_owned()));
        let realm_names = server.realms().filter_map(named).collect();
        Self { servers, entities: HashMap::new(), homes: HashMap::new(), realm_names, seats: HashMap::new() }
    }

    /// For what all the servers have alike.
    pub fn server(&self) -> &Server {
        &self.servers[0]
    }

    pub fn entity(&self, name: &str) -> Result<Entity> {
        self.entities.get(name).copied().with_context(|| format!("no live entity is named {name:?}: spawn it first"))
    }

    /// The live entities, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.homes.keys().copied()
    }

    pub fn entity_name(&self, entity: Entity) -> Option<String> {
        self.homes.get(&entity).map(|(name, _)| name.clone())
    }

    /// The name of the entity that a reference is to, on whichever server that is.
    pub fn referent(&self, reference: Reference) -> Option<String> {
        self.entity_name((0..self.servers.count()).find_map(|index| self.servers[index].resolve(reference))?)
    }

    pub fn note_adoption(&mut self, entity: Entity, server: usize) {
        self.homes.entry(entity).and_modify(|(_, home)| *home = server);
    }

    pub fn realm_name(&self, id: u64) -> Option<&str> {
        self.realm_names.get(&id).map(String::as_str)
    }

    pub fn read_fields(&self, given: Keys, declared: &[FieldInfo]) -> Result<Vec<(String, Value)>> {
        values::read_fields(given, declared, &|name| Ok(self.entity(name)?.reference()))
    }

    pub(super) fn realm_or_default(&self, name: Option<&str>) -> Result<RealmId> {
        match name {
            Some(name) => Ok(self.server().realm(name)?),
            None => self.server().first_realm().context("there is no default realm: declare one, or give a `realm`"),
        }
    }

    fn archetype_fields(&self, archetype: &str, given: Keys) -> Result<Vec<(String, Value)>> {
        let archetypes = &self.server().catalog().archetypes;
        self.read_fields(given, &archetypes[find("archetype", archetype, archetypes, |it| &it.name)?].fields)
    }

    pub fn spawn(&mut self, op: Spawn) -> Result<()> {
        let name = op.id.clone();
        self.try_spawn(op).with_context(|| format!("entity {name:?}"))
    }

    fn try_spawn(&mut self, Spawn { id, archetype, pos, realm, fields, radius }: Spawn) -> Result<()> {
        ensure!(!self.entities.contains_key(&id), "it is already alive: despawn it first, or choose another name");
        ensure!(realm.is_none() || pos.is_some(), "`realm` needs a `pos`");
        let fields = self.archetype_fields(&archetype, fields)?;
        let place = pos.map(|pos| self.realm_or_default(realm.as_deref()).map(|realm| (realm, pos.xyz))).transpose()?;
        let in_turn = self.entities.len() % self.servers.count();
        let home = place.map_or(in_turn, |(realm, point)| self.servers.owner_of(realm, point));
        let entity = self.servers[home].spawn_values(&archetype, place, &by_name(&fields))?;
        self.entities.insert(id.clone(), entity);
        self.homes.insert(entity, (id, home));
        if radius.is_some() {
            self.servers[home].set_wide_radius(entity, radius)?;
        }
        Ok(())
    }

    pub fn set(&mut self, op: Set) -> Result<()> {
        let name = op.id.clone();
        self.try_set(self.entity(&name)?, op).with_context(|| format!("entity {name:?}"))
    }

    fn try_set(&mut self, entity: Entity, Set { pos, realm, fields, radius, .. }: Set) -> Result<()> {
        let home = self.homes[&entity].1;
        let fields = self.archetype_fields(self.servers[home].archetype_of(entity).context("it is gone")?, fields)?;
        let server = &mut self.servers[home];
        match (pos, realm) {
            (Some(pos), Some(realm)) => server.move_to_realm(entity, server.realm(&realm)?, pos.xyz)?,
            (Some(pos), None) => server.set_position(entity, pos.xyz)?,
            (None, Some(_)) => bail!("`realm` needs a `pos`"),
            (None, None) => {}
        }
        if !fields.is_empty() {
            server.set_values(entity, &by_name(&fields))?;
        }
        if let Some(radius) = radius {
            server.set_wide_radius(entity, radius)?;
        }
        Ok(())
    }

    pub fn despawn(&mut self, name: &str) -> Result<()> {
        let entity = self.entity(name)?;
        self.servers[self.homes[&entity].1].despawn(entity)?;
        self.entities.remove(name);
        self.homes.remove(&entity);
        Ok(())
    }

    /// Besides its name, the keys are those of a realm in a world file.
    pub fn add_realm(&mut self, mut keys: Keys) -> Result<()> {
        let Some(Json::String(name)) = keys.shift_remove("realm") else { bail!("it needs `realm`, the new name") };
        let realm: Realm = from_json(keys.into()).with_context(|| format!("realm {name:?}"))?;
        for index in 0..self.servers.count() {
            self.realm_names.insert(self.servers[index].add_realm(&name, realm.clone())?.to_bits(), name.clone());
        }
        Ok(())
    }

    pub fn remove_realm(&mut self, name: &str) -> Result<()> {
        let realm = self.server().realm(name)?;
        (0..self.servers.count()).try_for_each(|index| self.servers[index].remove_realm(realm))?;
        self.homes.retain(|&entity, &mut (_, home)| self.servers[home].is_alive(entity));
        self.entities.retain(|_, entity| self.homes.contains_key(entity));
        Ok(())
    }

    /// Drops a removed realm's name, which a server that runs for ever cannot keep.
    pub fn forget_realm(&mut self, realm: RealmId) {
        self.realm_names.remove(&realm.to_bits());
    }

    pub fn emit(&mut self, Emit { event, fields, to }: Emit) -> Result<()> {
        let events = &self.server().catalog().events;
        let declared = &events[find("event", &event, events, |it| &it.name)?].fields;
        let fields = self.read_fields(fields, declared).with_context(|| format!("event {event:?}"))?;
        let (sender, route) = self.route(to).context("`to`")?;
        Ok(self.servers[sender].emit_values(route, &event, &by_name(&fields))?)
    }

    /// With the index of the server that has its entity or its session.
    fn route(&self, to: Json) -> Result<(usize, Route)> {
        if to == "all" {
            return Ok((0, Route::Everyone));
        }
        let Recipients { near, holders, owner, session, realm, subtree } = from_json(to)?;
        let of_entity = |id: &str, route: fn(Entity) -> Route| self.entity(id).map(|it| (self.homes[&it].1, route(it)));
        Ok(match (near, holders, owner, session, realm.as_deref(), subtree) {
            (Some(point), None, None, None, realm, None) => (0, Route::Near(self.realm_or_default(realm)?, point.xyz)),
            (None, Some(id), None, None, None, None) => of_entity(&id, Route::Holders)?,
            (None, None, Some(id), None, None, None) => of_entity(&id, Route::Controller)?,
            (None, None, None, Some(name), None, None) => {
                self.seat(&name).map(|it| (it.home, Route::Session(it.session)))?
            }
            (None, None, None, None, Some(realm), Some(true)) => (0, Route::Subtree(self.server().realm(realm)?)),
            (None, None, None, None, Some(realm), _) => (0, Route::Realm(self.server().realm(realm)?)),
            _ => bail!("give one of `near` (and `realm`), `holders`, `owner`, `session` or `realm` (and `subtree`)"),
        })
    }
}
