//! A game server whose entities and sessions go by a script's names.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{Edit, Entity, Realm, RealmId, ReceivedCommand, ReceivedInput, Route, Server, Session, Why};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::value::{Reference, Value};
use serde_json::json;

use super::departed::Departed;
use super::op::{Audience, Emit, Fields, Keys, Recipients, Set, Spawn, Walls};
use super::requests::Requests;
use super::servers::Servers;
use super::steering::NamedSession;
use super::tree::Tree;
use super::values::{self, Names, by_name, find, write_fields};

/// Carries out the ops that are a game server's to do, each whole or not at all. It knows nothing of clients.
pub struct Application {
    pub servers: Servers,
    entities: HashMap<String, Entity>,
    /// Each entity's name, and the index of the server that has it.
    homes: HashMap<Entity, (String, usize)>,
    positionless: HashSet<Entity>,
    departed: Departed,
    /// By the id that clients are sent. A removed realm stays, since a client may not have heard yet.
    realm_names: HashMap<u64, String>,
    pub(super) sessions: HashMap<String, NamedSession>,
    /// Where a session was last sent, until the server tells its client so.
    pub(super) bound_for: HashMap<String, Option<RealmId>>,
    pub(super) requests: HashMap<String, Requests>,
    pub(super) request_timeout: Duration,
    pub(super) now: Duration,
}

impl Application {
    pub fn new(servers: Servers) -> Self {
        let server = &servers[0];
        let named = |realm: RealmId| Some((realm.to_bits(), server.realm_name(realm)?.to_owned()));
        let realm_names = server.realms().filter_map(named).collect();
        let request_timeout = Duration::from_millis(server.limits().request_ms.into());
        let (entities, homes, positionless, departed, sessions, bound_for, requests, now) = Default::default();
        Self {
            servers,
            entities,
            homes,
            positionless,
            departed,
            realm_names,
            sessions,
            bound_for,
            requests,
            request_timeout,
            now,
        }
    }

    pub fn after_tick(&mut self, now: Duration) {
        self.now = now;
        self.note_arrivals();
        self.deny_overdue_requests();
    }

    /// The time of the last tick.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// For what all the servers have alike.
    pub fn server(&self) -> &Server {
        &self.servers[0]
    }

    pub fn entity(&self, name: &str) -> Result<Entity> {
        self.entities.get(name).copied().with_context(|| format!("no live entity is named {name:?}: spawn it first"))
    }

    /// Like [`entity`](Self::entity), but one that has been despawned is no mistake.
    pub(super) fn entity_unless_gone(&self, name: &str) -> Result<Option<Entity>> {
        let is_gone = !self.entities.contains_key(name) && self.departed.may_have(name);
        (!is_gone).then(|| self.entity(name)).transpose()
    }

    pub(super) fn realm_of(&self, entity: Entity) -> Option<RealmId> {
        Some(self.servers[self.homes.get(&entity)?.1].position(entity)?.0)
    }

    /// The live entities that are in no realm, in no order.
    pub fn positionless(&self) -> impl Iterator<Item = Entity> {
        self.positionless.iter().copied()
    }

    pub fn entity_name(&self, entity: Entity) -> Option<&str> {
        self.homes.get(&entity).map(|(name, _)| name.as_str())
    }

    /// The name of the entity that a reference is to, on whichever server that is.
    pub fn referent(&self, reference: Reference) -> Option<String> {
        let entity = (0..self.servers.count()).find_map(|index| self.servers[index].resolve(reference))?;
        self.entity_name(entity).map(str::to_owned)
    }

    fn command_fields(&self, name: &str, value_of: impl Fn(usize) -> Option<Value>) -> Keys {
        let declared = self.server().catalog().commands.iter().find(|declared| declared.name == name);
        write_fields(declared.map_or(&[], |declared| &declared.fields), value_of, &|it| self.referent(it))
    }

    pub fn describe_input(&self, input: &ReceivedInput) -> Keys {
        let fields = self.command_fields(input.name(), |index| Some(input.values().nth(index)?.1.clone()));
        let keys = [
            ("command", json!(input.name())),
            ("number", json!(input.number())),
            ("repeats", json!(input.repeats())),
            ("realm", json!(input.realm().and_then(|realm| self.realm_names.get(&realm.to_bits())))),
            ("drawn_tick", json!(input.drawn_tick())),
            ("fields", fields.into()),
        ];
        keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub fn describe(&self, command: &ReceivedCommand) -> Keys {
        let fields = self.command_fields(command.name(), |index| Some(command.values().nth(index)?.1.clone()));
        let keys = [
            ("command", json!(command.name())),
            ("sequence", json!(command.sequence())),
            ("realm", json!(command.realm().and_then(|realm| self.realm_names.get(&realm.to_bits())))),
            ("applied_tick", json!(command.applied_tick())),
            ("fields", fields.into()),
        ];
        keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub fn why(&self, session: &str, id: &str, field: Option<&str>) -> Result<Why> {
        let named = self.session_named(session)?;
        self.why_on(&self.servers[named.home], named.session, id, field)
    }

    /// Asks a server that knows the session by this handle, such as its gateway.
    pub fn why_on(&self, server: &Server, session: Session, id: &str, field: Option<&str>) -> Result<Why> {
        let entity = self.entity(id)?;
        Ok(field.map_or_else(|| server.why(session, entity), |field| server.why_field(session, entity, field))?)
    }

    pub fn note_adoption(&mut self, entity: Entity, server: usize) {
        self.homes.entry(entity).and_modify(|(_, home)| *home = server);
    }

    pub fn read_fields(&self, given: Fields, declared: &[FieldInfo]) -> Result<(Names, Vec<Value>)> {
        values::read_fields(given, declared, &|name| Ok(self.entity(name)?.reference()))
    }

    pub(super) fn realm_or_default(&self, name: Option<&str>) -> Result<RealmId> {
        match name {
            Some(name) => Ok(self.server().realm(name)?),
            None => self.server().first_realm().context("there is no default realm: declare one, or give a `realm`"),
        }
    }

    fn archetype_fields(&self, archetype: &str, given: Fields) -> Result<(Names, Vec<Value>)> {
        let archetypes = &self.server().catalog().archetypes;
        self.read_fields(given, &archetypes[find("archetype", archetype, archetypes, |it| &it.name)?].fields)
    }

    pub fn spawn(&mut self, op: Spawn) -> Result<()> {
        let name = op.id.clone();
        self.try_spawn(op).with_context(|| format!("entity {name:?}"))
    }

    fn try_spawn(
        &mut self,
        Spawn { id, archetype, parent, pos, realm, velocity, fields, radius }: Spawn,
    ) -> Result<()> {
        ensure!(!self.entities.contains_key(&id), "it is already alive: despawn it first, or choose another name");
        ensure!(realm.is_none() || pos.is_some(), "`realm` needs a `pos`");
        let (names, values) = self.archetype_fields(&archetype, fields)?;
        let values = &by_name(&names, values);
        let (entity, home) = match parent {
            Some(parent) => {
                let (parent, realm) = (self.entity(&parent)?, realm.map(|it| self.server().realm(&it)).transpose()?);
                ensure!(
                    realm.is_none() || realm == self.realm_of(parent),
                    "it stays in its parent's realm: remove `realm`"
                );
                let (home, offset) = (self.homes[&parent].1, pos.map_or([0.0; 3], |pos| pos.xyz));
                (self.servers[home].spawn_child_values(&archetype, parent, offset, values)?, home)
            }
            None => {
                let place =
                    pos.map(|pos| self.realm_or_default(realm.as_deref()).map(|it| (it, pos.xyz))).transpose()?;
                let in_turn = self.entities.len() % self.servers.count();
                let home = place.map_or(in_turn, |(realm, point)| self.servers.owner_of(realm, point));
                (self.servers[home].spawn_values(&archetype, place, values)?, home)
            }
        };
        let server = &mut self.servers[home];
        let edit = Edit { velocity: velocity.map(|it| it.xyz), wide_radius: radius.map(Some), ..Edit::default() };
        if (velocity.is_some() || radius.is_some())
            && let Err(mistake) = server.edit(entity, edit)
        {
            // No tick has run, so nobody has seen it.
            server.despawn(entity)?;
            return Err(mistake.into());
        }
        self.positionless.extend(server.position(entity).is_none().then_some(entity));
        self.entities.insert(id.clone(), entity);
        self.homes.insert(entity, (id, home));
        Ok(())
    }

    fn parent_on(&self, home: usize, name: &str) -> Result<Entity> {
        let parent = self.entity(name)?;
        ensure!(self.homes[&parent].1 == home, "{name:?} is on another worker: bring the two together first");
        Ok(parent)
    }

    pub fn set(&mut self, op: Set) -> Result<()> {
        let name = op.id.clone();
        self.try_set(self.entity(&name)?, op).with_context(|| format!("entity {name:?}"))
    }

    fn try_set(
        &mut self,
        entity: Entity,
        Set { parent, pos, realm, velocity, teleport, fields, radius, .. }: Set,
    ) -> Result<()> {
        ensure!(realm.is_none() || pos.is_some(), "`realm` needs a `pos`");
        ensure!(!teleport || pos.is_some(), "`teleport` needs a `pos`");
        let home = self.homes[&entity].1;
        let archetype = self.servers[home].archetype_of(entity).context("it is gone")?;
        let (names, values) = self.archetype_fields(archetype, fields)?;
        let parent = parent.map(|parent| parent.map(|name| self.parent_on(home, &name)).transpose()).transpose()?;
        let edit = Edit {
            parent,
            realm: realm.map(|name| self.server().realm(&name)).transpose()?,
            point: pos.map(|it| it.xyz),
            is_teleport: teleport,
            velocity: velocity.map(|it| it.xyz),
            values: &by_name(&names, values),
            wide_radius: radius,
        };
        Ok(self.servers[home].edit(entity, edit)?)
    }

    pub fn despawn(&mut self, name: &str) -> Result<()> {
        let entity = self.entity(name)?;
        self.servers[self.homes[&entity].1].despawn(entity)?;
        self.forget_entity(entity);
        Ok(())
    }

    fn forget_entity(&mut self, entity: Entity) {
        if let Some((name, _)) = self.homes.remove(&entity) {
            self.entities.remove(&name);
            self.departed.add(&name);
        }
        self.positionless.remove(&entity);
    }

    /// Besides its name, the keys are those of a realm in a world file.
    pub fn add_realm(&mut self, mut keys: Fields) -> Result<()> {
        let Some(Tree::String(name)) = keys.shift_remove("realm") else { bail!("it needs `realm`, the new name") };
        let realm: Realm = Tree::object(keys).read().with_context(|| format!("realm {name:?}"))?;
        for index in 0..self.servers.count() {
            self.realm_names.insert(self.servers[index].add_realm(&name, realm.clone())?.to_bits(), name.to_string());
        }
        Ok(())
    }

    pub fn remove_realm(&mut self, name: &str) -> Result<RealmId> {
        let realm = self.server().realm(name)?;
        for index in 0..self.servers.count() {
            let doomed: Vec<Entity> = self.servers[index].entities_in(realm).collect();
            self.servers[index].remove_realm(realm)?;
            doomed.into_iter().for_each(|entity| self.forget_entity(entity));
        }
        Ok(realm)
    }

    /// Drops a removed realm's name, which a server that runs for ever cannot keep.
    pub fn forget_realm(&mut self, realm: RealmId) {
        self.realm_names.remove(&realm.to_bits());
    }

    pub fn set_walls(&mut self, Walls { min, max, opaque, realm }: Walls) -> Result<()> {
        let realm = self.realm_or_default(realm.as_deref())?;
        let [min, max] = [min, max].map(|corner| [corner.xyz[0], corner.xyz[1]]);
        Ok((0..self.servers.count()).try_for_each(|index| self.servers[index].set_walls(realm, min, max, opaque))?)
    }

    pub fn emit(&mut self, Emit { event, fields, to }: Emit) -> Result<()> {
        let events = &self.server().catalog().events;
        let declared = &events[find("event", &event, events, |it| &it.name)?].fields;
        let (names, values) = self.read_fields(fields, declared).with_context(|| format!("event {event:?}"))?;
        let (sender, route) = self.route(to).context("`to`")?;
        Ok(self.servers[sender].emit_values(route, &event, &by_name(&names, values))?)
    }

    /// With the index of the server that has its entity or its session.
    fn route(&self, to: Audience) -> Result<(usize, Route)> {
        const CHOICES: &str = "give one of `near` (and `realm`), `holders`, `owner`, `session`, `set` with `key` (and \
                               `realm`), `mask` or `realm` (and `subtree`)";
        let Audience::Some(Recipients { near, holders, owner, session, set, key, mask, realm, subtree }) = to else {
            return Ok((0, Route::Everyone));
        };
        let kinds =
            [near.is_some(), holders.is_some(), owner.is_some(), session.is_some(), set.is_some(), mask.is_some()];
        let is_clear = match kinds.into_iter().filter(|&is_given| is_given).count() {
            0 => realm.is_some(),
            1 => subtree.is_none() && (realm.is_none() || near.is_some() || set.is_some()),
            _ => false,
        };
        ensure!(is_clear && set.is_some() == key.is_some(), CHOICES);
        let of_entity = |id: &str, route: fn(Entity) -> Route| self.entity(id).map(|it| (self.homes[&it].1, route(it)));
        Ok(if let Some(point) = near {
            (0, Route::Near(self.realm_or_default(realm.as_deref())?, point.xyz))
        } else if let Some(id) = holders {
            of_entity(&id, Route::Holders)?
        } else if let Some(id) = owner {
            of_entity(&id, Route::Controller)?
        } else if let Some(name) = session {
            self.session_named(&name).map(|it| (it.home, Route::Session(it.session)))?
        } else if let Some((set, key)) = set.zip(key) {
            let realm = realm.map(|name| self.server().realm(&name)).transpose()?;
            (0, self.server().group_route(&set, self.group(&set, &key)?.1, realm)?)
        } else if let Some(mask) = mask {
            (0, Route::Mask(mask))
        } else {
            let route = if subtree == Some(true) { Route::Subtree } else { Route::Realm };
            (0, route(self.realm_or_default(realm.as_deref())?))
        })
    }
}
