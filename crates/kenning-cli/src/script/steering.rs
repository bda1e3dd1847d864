//! The application's ops on sessions.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{Admission, Greeting, RealmId, Session, Steer, Viewpoint};
use serde_json::Number;

use super::Application;
use super::op::{Centre, Kick, Steering, Withhold};
use super::values::{find, read_key};

/// A session that has a name.
#[derive(Clone, Copy)]
pub struct NamedSession {
    pub session: Session,
    /// The index of the server that has it.
    pub home: usize,
    /// How many of its requests were denied for want of an answer, and have had none since.
    pub(super) overdue_requests: u64,
}

impl Application {
    /// For one that is new, or that has come to another server.
    pub fn name_session(&mut self, name: String, session: Session, home: usize) {
        let overdue_requests = self.sessions.get(&name).map_or(0, |named| named.overdue_requests);
        self.bound_for.remove(&name);
        self.sessions.insert(name, NamedSession { session, home, overdue_requests });
    }

    pub fn forget_session(&mut self, name: &str) {
        self.sessions.remove(name);
        self.bound_for.remove(name);
        self.requests.remove(name);
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.sessions.contains_key(name)
    }

    pub fn session_named(&self, name: &str) -> Result<NamedSession> {
        let named = self.sessions.get(name).copied();
        named.with_context(|| format!("no session is named {name:?}: it was never opened, or it has ended"))
    }

    /// Notes the changes of realm that a tick has made.
    pub(super) fn note_arrivals(&mut self) {
        self.bound_for.retain(|name, realm| {
            self.sessions.get(name).is_some_and(|named| self.servers[named.home].realm_of(named.session) != *realm)
        });
    }

    /// The index of a group set, and one of its keys.
    pub fn group(&self, set: &str, key: &Number) -> Result<(usize, u64)> {
        let sets = &self.server().catalog().sets;
        let index = find("group set", set, sets, |set| &set.name)?;
        Ok((index, read_key(&sets[index], key)?))
    }

    /// Admits a greeting that waits on the server `home`. After a mistake it still waits.
    pub fn open(&mut self, home: usize, greeting: &Greeting, mut op: Steering) -> Result<Session> {
        let name = op.session.clone();
        ensure!(op.profile.is_some(), "session {name:?} needs a `profile`, which may be null");
        let admission = Admission::new().role(op.role.take().unwrap_or_default());
        let context = || format!("session {name:?}");
        let steers = op.resolve(self, None).with_context(context)?;
        let session = self.servers[home].admit_steered(greeting, admission, &steers).with_context(context)?;
        self.name_session(name.clone(), session, home);
        self.note_destination(name, &steers);
        Ok(session)
    }

    pub fn steer(&mut self, op: Steering) -> Result<()> {
        let name = op.session.clone();
        let NamedSession { session, home, .. } = self.session_named(&name)?;
        let realm = self.bound_for.get(&name).copied().unwrap_or_else(|| self.servers[home].realm_of(session));
        let context = || format!("session {name:?}");
        let steers = op.resolve(self, realm).with_context(context)?;
        self.servers[home].steer(session, &steers).with_context(context)?;
        self.note_destination(name, &steers);
        Ok(())
    }

    fn note_destination(&mut self, name: String, steers: &[Steer]) {
        let destination = steers.iter().rev().find_map(|steer| match *steer {
            Steer::Place(realm, _) => Some(Some(Some(realm))),
            Steer::Enter(realm) => Some(Some(realm)),
            Steer::Follow(Some(_)) => Some(None),
            _ => None,
        });
        match destination {
            Some(Some(realm)) => _ = self.bound_for.insert(name, realm),
            Some(None) => _ = self.bound_for.remove(&name),
            None => {}
        }
    }

    /// The realm that a session is bound for after these steers. One that is in none may go with what it controls.
    fn realm_after(&self, steers: &[Steer], current: Option<RealmId>) -> Option<RealmId> {
        steers.iter().fold(current, |realm, steer| match *steer {
            Steer::Control(ref entities) => realm.or_else(|| self.realm_of(*entities.first()?)),
            Steer::Place(realm, _) => Some(realm),
            Steer::Enter(realm) => realm,
            Steer::Follow(Some(entity)) => self.realm_of(entity),
            _ => realm,
        })
    }

    pub fn withhold(&mut self, Withhold { session, set, key, withheld }: Withhold) -> Result<()> {
        let (NamedSession { session, home, .. }, is_withheld) =
            (self.session_named(&session)?, withheld.unwrap_or(true));
        match (set, key) {
            (Some(set), Some(key)) => {
                let (_, key) = self.group(&set, &key)?;
                self.servers[home].withhold_group(session, &set, key, is_withheld)?
            }
            (None, None) => self.servers[home].withhold_view(session, is_withheld)?,
            _ => bail!("give both `set` and `key` for a group, or neither for the view"),
        }
        Ok(())
    }

    pub fn kick(&mut self, Kick { session, code, explanation }: Kick) -> Result<()> {
        let NamedSession { session, home, .. } = self.session_named(&session)?;
        Ok(self.servers[home].kick(session, code.0, &explanation)?)
    }
}

impl Steering {
    /// Looks up its names, and changes nothing. `current` is the realm that the session is in or bound for.
    fn resolve(self, application: &Application, current: Option<RealmId>) -> Result<Vec<Steer>> {
        ensure!(self.role.is_none(), "a `role` lasts as long as the session: give it on `open`");
        let server = application.server();
        let entity = |name: Option<String>| name.map(|name| application.entity(&name)).transpose();
        let mut steers = Vec::from_iter(self.profile.map(Steer::Profile));
        let entities = |names: Vec<String>| names.iter().map(|it| application.entity(it)).collect::<Result<Vec<_>>>();
        steers.extend(self.control.map(entities).transpose()?.map(Steer::Control));
        let named = self.realm.map(|name| name.map(|name| server.realm(&name)).transpose()).transpose()?;
        match (self.place, named) {
            (Some(_), Some(None)) => bail!("`place` needs a realm, and `realm` is null"),
            (Some(point), _) => {
                let realm = named.unwrap_or(current).filter(|&realm| server.realm_name(realm).is_some());
                steers.push(Steer::Place(realm.map_or_else(|| application.realm_or_default(None), Ok)?, point.xyz));
            }
            (None, realm) => steers.extend(realm.map(Steer::Enter)),
        }
        steers.extend(self.follow.map(entity).transpose()?.map(Steer::Follow));
        steers.extend(self.radius.map(Steer::Radius));
        steers.extend(self.mask.map(Steer::Mask));
        steers.extend(self.pins.map(entities).transpose()?.map(Steer::Pins));
        if let Some(hidden) = self.hidden {
            let living = hidden.iter().filter_map(|name| application.entity_unless_gone(name).transpose());
            steers.push(Steer::Hidden(living.collect::<Result<_>>().context("`hidden`")?));
        }
        if let Some(centres) = self.viewpoints {
            let realm = application.realm_after(&steers, current).filter(|&realm| server.realm_name(realm).is_some());
            let viewpoints = centres.into_iter().map(|centre| centre.resolve(application, realm));
            steers.push(Steer::Viewpoints(viewpoints.collect::<Result<_>>().context("`viewpoints`")?));
        }
        for (name, keys) in self.keys {
            let sets = &server.catalog().sets;
            let set = &sets[find("group set", &name, sets, |set| &set.name)?];
            steers.push(Steer::Keys(name, keys.iter().map(|key| read_key(set, key)).collect::<Result<_>>()?));
        }
        steers.extend(self.byte_budget.map(Steer::ByteBudget));
        steers.extend(self.stall_ms.map(|timeout| Steer::StallTimeout(Duration::from_millis(timeout.into()))));
        Ok(steers)
    }
}

impl Centre {
    fn resolve(self, application: &Application, sessions_realm: Option<RealmId>) -> Result<Viewpoint> {
        match (self.place, self.follow, self.realm) {
            (Some(point), None, named) => {
                let implied = sessions_realm.filter(|_| named.is_none());
                Ok(Viewpoint::At(
                    implied.map_or_else(|| application.realm_or_default(named.as_deref()), Ok)?,
                    point.xyz,
                ))
            }
            (None, Some(name), None) => application.entity(&name).map(Viewpoint::Follow),
            _ => bail!("give each either `place` (and `realm`) or `follow`"),
        }
    }
}
