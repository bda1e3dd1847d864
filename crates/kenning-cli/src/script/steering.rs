//! The application's ops on sessions.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{Admission, Greeting, RealmId, Session, Steer};
use serde_json::Number;

use super::Application;
use super::op::{Kick, Steering, Withhold};
use super::values::{find, read_key};

/// A session that has a name.
#[derive(Clone, Copy)]
pub struct Seat {
    pub session: Session,
    /// The index of the server that has it.
    pub home: usize,
    /// How many of its requests were denied for want of an answer, and have had none since.
    pub(super) overdue_requests: u64,
}

impl Application {
    /// For one that is new, or that has come to another server.
    pub fn name_session(&mut self, name: String, session: Session, home: usize) {
        let overdue_requests = self.seats.get(&name).map_or(0, |seat| seat.overdue_requests);
        self.bound_for.remove(&name);
        self.seats.insert(name, Seat { session, home, overdue_requests });
    }

    pub fn forget_session(&mut self, name: &str) {
        self.seats.remove(name);
        self.bound_for.remove(name);
        self.requests.remove(name);
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.seats.contains_key(name)
    }

    pub fn seat(&self, name: &str) -> Result<Seat> {
        let seat = self.seats.get(name).copied();
        seat.with_context(|| format!("no session is named {name:?}: it was never opened, or it has ended"))
    }

    /// Notes the changes of realm that a tick has made.
    pub(super) fn note_arrivals(&mut self) {
        self.bound_for.retain(|name, realm| {
            self.seats.get(name).is_some_and(|seat| self.servers[seat.home].realm_of(seat.session) != *realm)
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
        let Seat { session, home, .. } = self.seat(&name)?;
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

    pub fn withhold(&mut self, Withhold { session, set, key, withheld }: Withhold) -> Result<()> {
        let (Seat { session, home, .. }, is_withheld) = (self.seat(&session)?, withheld.unwrap_or(true));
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
        let Seat { session, home, .. } = self.seat(&session)?;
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
        steers.extend(self.control.map(entity).transpose()?.map(|it| Steer::Control(Vec::from_iter(it))));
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
        if let Some(pins) = self.pins {
            steers.push(Steer::Pins(pins.iter().map(|name| application.entity(name)).collect::<Result<_>>()?));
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
