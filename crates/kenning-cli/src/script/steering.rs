//! The application's ops on sessions.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{RealmId, Session};
use serde_json::Number;

use super::Application;
use super::op::{Kick, Nullable, Point, Steer, Withhold};
use super::values::{find, read_key};

/// A session that has a name.
pub struct Seat {
    session: Session,
    /// Where it was last sent, until the server tells its client so.
    bound_for: Nullable<RealmId>,
}

impl Application {
    pub fn name_session(&mut self, name: String, session: Session) {
        self.seats.insert(name, Seat { session, bound_for: None });
    }

    pub fn forget_session(&mut self, name: &str) {
        self.seats.remove(name);
    }

    pub fn session(&self, name: &str) -> Result<Session> {
        let seat = self.seats.get(name);
        Ok(seat.with_context(|| format!("no session is named {name:?}: it was never opened, or it has ended"))?.session)
    }

    /// Notes the changes of realm that a tick has made.
    pub fn note_arrivals(&mut self) {
        for seat in self.seats.values_mut() {
            seat.bound_for.take_if(|realm| *realm == self.server.realm_of(seat.session));
        }
    }

    /// The index of a group set, and one of its keys.
    pub fn group(&self, set: &str, key: &Number) -> Result<(usize, u64)> {
        let sets = &self.server.catalog().sets;
        let index = find("group set", set, sets, |set| &set.name)?;
        Ok((index, read_key(&sets[index], key)?))
    }

    pub fn steer(&mut self, op: Steer) -> Result<()> {
        let name = op.session.clone();
        self.try_steer(self.session(&name)?, op).with_context(|| format!("session {name:?}"))
    }

    fn try_steer(&mut self, session: Session, op: Steer) -> Result<()> {
        ensure!(op.role.is_none(), "a `role` lasts as long as the session: give it on `open`");
        match op.profile {
            Some(Some(profile)) => self.server.set_profile(session, &profile)?,
            Some(None) => self.server.clear_profile(session)?,
            None => {}
        }
        if let Some(name) = op.control {
            self.server.control(session, name.map(|name| self.entity(&name)).transpose()?)?;
        }
        self.relocate(&op.session, op.place, op.realm, op.follow)?;
        if let Some(radius) = op.radius {
            self.server.set_radius(session, radius)?;
        }
        if let Some(mask) = op.mask {
            self.server.set_mask(session, mask)?;
        }
        if let Some(pins) = op.pins {
            let pins: Vec<_> = pins.iter().map(|name| self.entity(name)).collect::<Result<_>>()?;
            self.server.set_pins(session, &pins)?;
        }
        for (set, keys) in op.keys {
            let keys: Vec<u64> = keys.iter().map(|key| Ok(self.group(&set, key)?.1)).collect::<Result<_>>()?;
            self.server.set_keys(session, &set, &keys)?;
        }
        if let Some(budget) = op.byte_budget {
            self.server.set_byte_budget(session, budget)?;
        }
        if let Some(timeout) = op.stall_ms {
            self.server.set_stall_timeout(session, Duration::from_millis(timeout.into()))?;
        }
        Ok(())
    }

    fn relocate(
        &mut self,
        name: &str,
        place: Option<Point>,
        realm: Nullable<String>,
        follow: Nullable<String>,
    ) -> Result<()> {
        let Seat { session, mut bound_for } = self.seats[name];
        let named = realm.map(|name| name.map(|name| self.server.realm(&name)).transpose()).transpose()?;
        match (place, named) {
            (Some(_), Some(None)) => bail!("`place` needs a realm, and `realm` is null"),
            (Some(point), _) => {
                let current = named.or(bound_for).unwrap_or_else(|| self.server.realm_of(session));
                let current = current.filter(|&realm| self.server.realm_name(realm).is_some());
                let realm = current.map_or_else(|| self.realm_or_default(None), Ok)?;
                self.server.place(session, realm, point.xyz)?;
                bound_for = Some(Some(realm));
            }
            (None, Some(realm)) => {
                self.server.enter_realm(session, realm)?;
                bound_for = Some(realm);
            }
            (None, None) => {}
        }
        if let Some(name) = follow {
            let entity = name.map(|name| self.entity(&name)).transpose()?;
            self.server.follow(session, entity)?;
            bound_for = bound_for.filter(|_| entity.is_none());
        }
        self.seats.entry(name.to_owned()).and_modify(|seat| seat.bound_for = bound_for);
        Ok(())
    }

    pub fn withhold(&mut self, Withhold { session, set, key, withheld }: Withhold) -> Result<()> {
        let (session, is_withheld) = (self.session(&session)?, withheld.unwrap_or(true));
        match (set, key) {
            (Some(set), Some(key)) => {
                self.server.withhold_group(session, &set, self.group(&set, &key)?.1, is_withheld)?
            }
            (None, None) => self.server.withhold_view(session, is_withheld)?,
            _ => bail!("give both `set` and `key` for a group, or neither for the view"),
        }
        Ok(())
    }

    pub fn kick(&mut self, Kick { session, code, explanation }: Kick) -> Result<()> {
        Ok(self.server.kick(self.session(&session)?, code.0, &explanation)?)
    }
}
