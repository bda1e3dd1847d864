//! The application's ops on sessions.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{RealmId, Session};
use serde_json::Number;

use super::Application;
use super::op::{Kick, Nullable, Point, Steer, Withhold};
use super::values::{find, read_key};

/// A session that has a name.
#[derive(Clone, Copy)]
pub struct Seat {
    pub session: Session,
    /// The index of the server that has it.
    pub home: usize,
    /// Where it was last sent, until the server tells its client so.
    bound_for: Nullable<RealmId>,
}

impl Application {
    pub fn name_session(&mut self, name: String, session: Session, home: usize) {
        self.seats.insert(name, Seat { session, home, bound_for: None });
    }

    pub fn forget_session(&mut self, name: &str) {
        self.seats.remove(name);
    }

    pub fn seat(&self, name: &str) -> Result<Seat> {
        let seat = self.seats.get(name).copied();
        seat.with_context(|| format!("no session is named {name:?}: it was never opened, or it has ended"))
    }

    pub fn session(&self, name: &str) -> Result<Session> {
        self.seat(name).map(|seat| seat.session)
    }

    /// Notes the changes of realm that a tick has made.
    pub fn note_arrivals(&mut self) {
        for seat in self.seats.values_mut() {
            seat.bound_for.take_if(|realm| *realm == self.servers[seat.home].realm_of(seat.session));
        }
    }

    /// The index of a group set, and one of its keys.
    pub fn group(&self, set: &str, key: &Number) -> Result<(usize, u64)> {
        let sets = &self.server().catalog().sets;
        let index = find("group set", set, sets, |set| &set.name)?;
        Ok((index, read_key(&sets[index], key)?))
    }

    pub fn steer(&mut self, op: Steer) -> Result<()> {
        let name = op.session.clone();
        self.try_steer(self.seat(&name)?, op).with_context(|| format!("session {name:?}"))
    }

    fn try_steer(&mut self, Seat { session, home, .. }: Seat, op: Steer) -> Result<()> {
        ensure!(op.role.is_none(), "a `role` lasts as long as the session: give it on `open`");
        match op.profile {
            Some(Some(profile)) => self.servers[home].set_profile(session, &profile)?,
            Some(None) => self.servers[home].clear_profile(session)?,
            None => {}
        }
        if let Some(name) = op.control {
            let entity = name.map(|name| self.entity(&name)).transpose()?;
            self.servers[home].control(session, entity)?;
        }
        self.relocate(&op.session, op.place, op.realm, op.follow)?;
        if let Some(radius) = op.radius {
            self.servers[home].set_radius(session, radius)?;
        }
        if let Some(mask) = op.mask {
            self.servers[home].set_mask(session, mask)?;
        }
        if let Some(pins) = op.pins {
            let pins: Vec<_> = pins.iter().map(|name| self.entity(name)).collect::<Result<_>>()?;
            self.servers[home].set_pins(session, &pins)?;
        }
        for (set, keys) in op.keys {
            let keys: Vec<u64> = keys.iter().map(|key| Ok(self.group(&set, key)?.1)).collect::<Result<_>>()?;
            self.servers[home].set_keys(session, &set, &keys)?;
        }
        if let Some(budget) = op.byte_budget {
            self.servers[home].set_byte_budget(session, budget)?;
        }
        if let Some(timeout) = op.stall_ms {
            self.servers[home].set_stall_timeout(session, Duration::from_millis(timeout.into()))?;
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
        let Seat { session, home, mut bound_for } = self.seats[name];
        let named = realm.map(|name| name.map(|name| self.servers[home].realm(&name)).transpose()).transpose()?;
        match (place, named) {
            (Some(_), Some(None)) => bail!("`place` needs a realm, and `realm` is null"),
            (Some(point), _) => {
                let current = named.or(bound_for).unwrap_or_else(|| self.servers[home].realm_of(session));
                let current = current.filter(|&realm| self.servers[home].realm_name(realm).is_some());
                let realm = current.map_or_else(|| self.realm_or_default(None), Ok)?;
                self.servers[home].place(session, realm, point.xyz)?;
                bound_for = Some(Some(realm));
            }
            (None, Some(realm)) => {
                self.servers[home].enter_realm(session, realm)?;
                bound_for = Some(realm);
            }
            (None, None) => {}
        }
        if let Some(name) = follow {
            let entity = name.map(|name| self.entity(&name)).transpose()?;
            self.servers[home].follow(session, entity)?;
            bound_for = bound_for.filter(|_| entity.is_none());
        }
        self.seats.entry(name.to_owned()).and_modify(|seat| seat.bound_for = bound_for);
        Ok(())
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
