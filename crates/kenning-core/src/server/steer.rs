//! Steering as data, so that several changes can be checked together and a worker can pass them on.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Server;
use super::node::Order;
use crate::error::SessionError;
use crate::gather::{Keys, Side};
use crate::handles::{Entity, RealmId, Session, SessionKey};
use crate::index::GroupKey;
use crate::session::{Budget, SessionState, Steering};
use crate::write::Record;

/// One change to a session. Each is what the method of [`Server`] that it names does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steer<R = RealmId> {
    /// [`Server::set_profile`], or [`Server::clear_profile`].
    Profile(Option<String>),
    /// [`Server::control`].
    Control(Option<Entity>),
    /// [`Server::follow`].
    Follow(Option<Entity>),
    /// [`Server::enter_realm`].
    Enter(Option<R>),
    /// [`Server::place`].
    Place(R, [f64; 3]),
    /// [`Server::set_radius`].
    Radius(f64),
    /// [`Server::set_mask`].
    Mask(u32),
    /// [`Server::set_pins`].
    Pins(Vec<Entity>),
    /// [`Server::set_keys`].
    Keys(String, Vec<u64>),
    /// [`Server::set_byte_budget`].
    ByteBudget(Option<u32>),
    /// [`Server::set_stall_timeout`].
    StallTimeout(Duration),
    /// [`Server::withhold_view`].
    WithholdView(bool),
    /// [`Server::withhold_group`].
    WithholdGroup(String, u64, bool),
}

impl<R> Steer<R> {
    /// The same change, with its realm named in another way.
    pub(super) fn rename_realm<S>(self, rename: impl FnOnce(R) -> Option<S>) -> Option<Steer<S>> {
        Some(match self {
            Self::Enter(Some(realm)) => Steer::Enter(Some(rename(realm)?)),
            Self::Place(realm, point) => Steer::Place(rename(realm)?, point),
            Self::Enter(None) => Steer::Enter(None),
            Self::Profile(profile) => Steer::Profile(profile),
            Self::Control(entity) => Steer::Control(entity),
            Self::Follow(entity) => Steer::Follow(entity),
            Self::Radius(radius) => Steer::Radius(radius),
            Self::Mask(mask) => Steer::Mask(mask),
            Self::Pins(pins) => Steer::Pins(pins),
            Self::Keys(set, keys) => Steer::Keys(set, keys),
            Self::ByteBudget(budget) => Steer::ByteBudget(budget),
            Self::StallTimeout(timeout) => Steer::StallTimeout(timeout),
            Self::WithholdView(is_withheld) => Steer::WithholdView(is_withheld),
            Self::WithholdGroup(set, key, is_withheld) => Steer::WithholdGroup(set, key, is_withheld),
        })
    }
}

impl Server {
    /// Makes all these changes to a session, in order, or none of them.
    #[doc(hidden)]
    #[inline]
    pub fn steer(&mut self, session: Session, steers: &[Steer]) -> Result<(), SessionError> {
        if let Some(state) = self.session(session)? {
            self.check_steers(state, steers)?;
            steers.iter().for_each(|steer| self.apply_steer(session.0, steer));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_steers(&self, session: &SessionState, steers: &[Steer]) -> Result<(), SessionError> {
        let mut after = Steering { pins: Vec::new(), ..session.steering };
        for steer in steers {
            self.check_steer(&mut after, &session.keys, steer)?;
        }
        let lead = |steering: &Steering| (steering.profile, steering.controlled, steering.followed);
        if lead(&after) != lead(&session.steering) {
            // It must not follow an entity into a realm where no session can be.
            let realm = after.leader(&self.world).and_then(|leader| self.world.entities.get(leader)?.realm);
            realm.map(|realm| self.world.realms.habitable(RealmId(realm))).transpose()?;
        }
        Ok(())
    }

    /// Notes in `after` what later checks depend on.
    #[inline]
    fn check_steer(&self, after: &mut Steering, chosen: &Keys, steer: &Steer) -> Result<(), SessionError> {
        match *steer {
            Steer::Profile(ref name) => after.profile = name.as_ref().map(|it| self.profile_named(it)).transpose()?,
            Steer::Control(entity) => {
                entity.map(|entity| self.named(entity)).transpose()?;
                after.controlled = entity;
            }
            Steer::Follow(entity) => {
                entity.into_iter().try_for_each(|entity| self.require_position(entity))?;
                after.followed = entity;
            }
            Steer::Enter(realm) => {
                realm.map(|realm| self.world.realms.habitable(realm)).transpose()?;
                (after.realm, after.followed) = (realm.map(|realm| realm.0), None);
            }
            Steer::Place(realm, point) => {
                finite(point)?;
                self.world.realms.habitable(realm)?;
                (after.realm, after.followed) = (Some(realm.0), None);
            }
            Steer::Radius(radius) => {
                let max = after.profile.map_or(0.0, |profile| self.rules.profiles[usize::from(profile)].max_radius);
                if !(radius > 0.0 && radius <= max) {
                    return Err(SessionError::Radius { radius, max });
                }
            }
            Steer::Pins(ref pins) => {
                let limit = self.rules.limits.pins as usize;
                if pins.len() > limit {
                    return Err(SessionError::TooMany { what: "pins", count: pins.len(), limit });
                }
                pins.iter().try_for_each(|&pin| self.require_position(pin))?;
            }
            Steer::Keys(ref set, ref keys) => self.check_keys(chosen, set, keys)?,
            Steer::WithholdGroup(ref set, ..) => _ = self.set_named(set)?,
            Steer::Mask(_) | Steer::ByteBudget(_) | Steer::StallTimeout(_) | Steer::WithholdView(_) => {}
        }
        Ok(())
    }

    fn check_keys(&self, chosen: &Keys, name: &str, keys: &[u64]) -> Result<(), SessionError> {
        let (set, limit) = (self.set_named(name)?, self.rules.group_limit);
        let all: BTreeSet<u64> = keys.iter().copied().chain(chosen.of_side(set, Side::Client)).collect();
        if !self.rules.sets[usize::from(set)].is_explicit() {
            Err(SessionError::NotExplicit(name.to_owned()))
        } else if all.contains(&0) {
            Err(SessionError::KeyZero)
        } else if all.len() > limit {
            Err(SessionError::TooMany { what: "groups of one set", count: all.len(), limit })
        } else {
            Ok(())
        }
    }

    /// Makes a change that has been checked.
    #[inline]
    pub(super) fn apply_steer(&mut self, key: SessionKey, steer: &Steer) {
        const CHECKED: &str = "its names have been checked";
        match *steer {
            Steer::Profile(ref name) => {
                let profile = name.as_ref().map(|name| self.profile_named(name).expect(CHECKED));
                let steering = &mut self.sessions[key].steering;
                if std::mem::replace(&mut steering.profile, profile) != profile {
                    steering.radius = None;
                }
            }
            Steer::Control(entity) if self.sessions[key].steering.controlled == entity => return,
            Steer::Control(entity) => self.give_control(key, entity),
            Steer::Follow(entity) => self.sessions[key].steering.followed = entity,
            Steer::Enter(realm) => self.sessions[key].steering.enter(realm.map(|realm| realm.0), None),
            Steer::Place(realm, point) => self.sessions[key].steering.enter(Some(realm.0), Some(point)),
            Steer::Radius(radius) => self.sessions[key].steering.radius = Some(radius),
            Steer::Mask(mask) => self.sessions[key].steering.mask = mask,
            Steer::Pins(ref pins) => pins.clone_into(&mut self.sessions[key].steering.pins),
            Steer::Keys(ref set, ref keys) => {
                let set = self.set_named(set).expect(CHECKED);
                self.sessions[key].keys.replace(set, Side::Application, keys);
            }
            Steer::ByteBudget(bytes_per_second) => match (&mut self.sessions[key].budget, bytes_per_second) {
                (Some(budget), Some(bytes_per_second)) => budget.bytes_per_second = bytes_per_second,
                (budget, bytes_per_second) => *budget = bytes_per_second.map(|it| Budget::new(it).into()),
            },
            Steer::StallTimeout(timeout) => self.sessions[key].flow.stall_timeout = timeout,
            Steer::WithholdView(is_withheld) => self.sessions[key].steering.withholds_view = is_withheld,
            Steer::WithholdGroup(ref set, group, is_withheld) => {
                let group = GroupKey { set: self.set_named(set).expect(CHECKED), key: group };
                self.sessions[key].keys.withhold(group, is_withheld);
            }
        }
        if self.relayed.is_some() {
            let steer = steer.clone().rename_realm(|realm| Some(self.world.realms.get(realm.0)?.space));
            self.relay(key, || Order::Steer(steer.expect(CHECKED)));
        }
    }

    /// An entity that must be alive. In a mesh, one that is not here may be on another node.
    pub(super) fn named(&self, entity: Entity) -> Result<Option<&Record>, SessionError> {
        let record = self.world.entities.get(entity);
        if record.is_some() || self.world.is_in_mesh() { Ok(record) } else { Err(SessionError::Stale(entity)) }
    }

    fn require_position(&self, entity: Entity) -> Result<(), SessionError> {
        match self.named(entity)? {
            Some(Record { realm: None, .. }) => Err(SessionError::Positionless(entity)),
            _ => Ok(()),
        }
    }

    pub(super) fn profile_named(&self, name: &str) -> Result<u16, SessionError> {
        let index = self.rules.catalog.profiles.binary_search_by(|profile| profile.as_str().cmp(name));
        index.map(|index| index as u16).map_err(|_| SessionError::Unknown { what: "profile", name: name.to_owned() })
    }

    fn set_named(&self, name: &str) -> Result<u8, SessionError> {
        let index = self.rules.sets.binary_search_by(|set| set.name.as_str().cmp(name));
        index.map(|index| index as u8).map_err(|_| SessionError::Unknown { what: "group set", name: name.to_owned() })
    }
}

pub(super) fn finite(point: [f64; 3]) -> Result<[f64; 3], SessionError> {
    if point.iter().all(|coordinate| coordinate.is_finite()) { Ok(point) } else { Err(SessionError::NotFinite) }
}
