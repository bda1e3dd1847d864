//! Steering sessions. Each change shows in the session's next frame.

use std::collections::BTreeSet;
use std::time::Duration;

use kenning_wire::value::widen;

use super::Server;
use crate::base::error::SessionError;
use crate::base::{Entity, RealmId, Session, SessionKey};
use crate::interest::{Pins, Steering, Why};
use crate::session::Steer;
use crate::store::Record;

impl Server {
    /// Every session, those that wait for a resume included.
    pub fn sessions(&self) -> impl Iterator<Item = Session> {
        self.clients.get().roster().keys().map(Session)
    }

    /// Binds a session to a profile. A different one resets its view, and takes its radius back to the declared one.
    pub fn set_profile(&mut self, session: Session, profile: &str) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Profile(Some(profile.to_owned()))])
    }

    /// Leaves a session with no profile, so that it holds nothing.
    pub fn clear_profile(&mut self, session: Session) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Profile(None)])
    }

    /// Gives a session control of an entity, or of none. An entity has one controller, so any other loses it.
    pub fn control(&mut self, session: Session, entity: impl Into<Option<Entity>>) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Control(entity.into())])
    }

    /// The entity that a session controls.
    pub fn controlled(&self, session: Session) -> Option<Entity> {
        self.clients.get().steering(session.0)?.controlled.filter(|&entity| self.is_alive(entity))
    }

    /// Keeps a session wherever an entity is, in any realm, whatever its profile's centre. `None` ends that, and so
    /// does placing the session. If the entity is despawned, the session stays where it last was.
    pub fn follow(&mut self, session: Session, entity: impl Into<Option<Entity>>) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Follow(entity.into())])
    }

    /// Puts a session's viewpoint at a point of a realm, unless its profile has a centre of its own.
    #[inline]
    pub fn place<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        session: Session,
        realm: RealmId,
        point: impl Into<[T; N]>,
    ) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Place(realm, widen(point))])
    }

    /// Puts a session in a realm, or in none. In a realm that is new to it, it has no viewpoint yet.
    pub fn enter_realm(&mut self, session: Session, realm: impl Into<Option<RealmId>>) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Enter(realm.into())])
    }

    /// Changes the radius of a session's Sphere, up to its profile's maximum, with no reset.
    pub fn set_radius(&mut self, session: Session, radius: f64) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Radius(radius)])
    }

    /// Sets a session's visibility mask, which is 0 at first. A different one resets its view.
    pub fn set_mask(&mut self, session: Session, mask: u32) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Mask(mask)])
    }

    /// Replaces the entities that a session holds wherever they are in its realm.
    pub fn set_pins(&mut self, session: Session, pins: &[Entity]) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Pins(pins.to_vec())])
    }

    /// Replaces the application's keys for one of a session's explicit sets. Its client's own keys stay, and count
    /// towards the group limit. In a signed set, pass each `i64` as a `u64`.
    ///
    /// A worker of a mesh does not know the client's keys, so there a list that they take past the limit comes back
    /// as [`ServerEvent::KeysRefused`](crate::ServerEvent::KeysRefused).
    pub fn set_keys(&mut self, session: Session, set: &str, keys: &[u64]) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Keys(set.to_owned(), keys.to_vec())])
    }

    /// Lowers a session's detail while it is sent more than this, and restores it when there is room. `None` lifts it.
    pub fn set_byte_budget(
        &mut self,
        session: Session,
        bytes_per_second: impl Into<Option<u32>>,
    ) -> Result<(), SessionError> {
        self.steer(session, &[Steer::ByteBudget(bytes_per_second.into())])
    }

    /// Sets how long this session's frames may go unacknowledged before its link is dropped. It can then resume.
    pub fn set_stall_timeout(&mut self, session: Session, timeout: Duration) -> Result<(), SessionError> {
        self.steer(session, &[Steer::StallTimeout(timeout)])
    }

    /// Withdraws *view complete* from a session, with no reset, or lets it be said again. It is for when the
    /// application knows that the entities it has written are not yet all that there are.
    pub fn withhold_view(&mut self, session: Session, is_withheld: bool) -> Result<(), SessionError> {
        self.steer(session, &[Steer::WithholdView(is_withheld)])
    }

    /// [`withhold_view`](Self::withhold_view), for one group.
    pub fn withhold_group(
        &mut self,
        session: Session,
        set: &str,
        key: u64,
        is_withheld: bool,
    ) -> Result<(), SessionError> {
        self.steer(session, &[Steer::WithholdGroup(set.to_owned(), key, is_withheld)])
    }

    /// Says why a session holds an entity, or why not.
    pub fn why(&self, session: Session, entity: Entity) -> Result<Why, SessionError> {
        let is_open = self.session(session)?.is_some();
        let Some(replicator) = self.clients.replicator() else { return Ok(Why::AtGateway) };
        is_open.then(|| self.named(entity)).transpose()?;
        Ok(replicator.why(session.0, entity, self.authority.source()))
    }
}

/// Checking changes before any of them is made.
impl Server {
    /// Makes all these changes to a session, in order, or none of them.
    #[doc(hidden)]
    #[inline]
    pub fn steer(&mut self, session: Session, steers: &[Steer]) -> Result<(), SessionError> {
        if let Some(steering) = self.session(session)? {
            self.check_steers(Some(session.0), steering, steers)?;
            steers.iter().for_each(|steer| self.apply_steer(session.0, steer));
        }
        Ok(())
    }

    /// `key` is `None` for a session that is yet to be admitted.
    #[inline]
    pub(super) fn check_steers(
        &self,
        key: Option<SessionKey>,
        before: &Steering,
        steers: &[Steer],
    ) -> Result<(), SessionError> {
        let mut after = Steering { pins: Pins::default(), ..*before };
        for steer in steers {
            self.check_steer(key, &mut after, steer)?;
        }
        let lead = |steering: &Steering| (steering.profile, steering.controlled, steering.followed);
        if lead(&after) != lead(before) {
            // It must not follow an entity into a realm where no session can be.
            let realm =
                after.leader(self.authority.source()).and_then(|leader| self.store().entities().get(leader)?.realm());
            realm.map(|realm| self.store().realms().habitable(RealmId(realm))).transpose()?;
        }
        Ok(())
    }

    /// Notes in `after` what later checks depend on.
    #[inline]
    fn check_steer(&self, key: Option<SessionKey>, after: &mut Steering, steer: &Steer) -> Result<(), SessionError> {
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
                realm.map(|realm| self.store().realms().habitable(realm)).transpose()?;
                (after.realm, after.followed) = (realm.map(|realm| realm.0), None);
            }
            Steer::Place(realm, point) => {
                finite(point)?;
                self.store().realms().habitable(realm)?;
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
            Steer::Keys(ref set, ref keys) => self.check_keys(key, set, keys)?,
            Steer::WithholdGroup(ref set, ..) => _ = self.set_named(set)?,
            Steer::Mask(_) | Steer::ByteBudget(_) | Steer::StallTimeout(_) | Steer::WithholdView(_) => {}
        }
        Ok(())
    }

    fn check_keys(&self, key: Option<SessionKey>, name: &str, keys: &[u64]) -> Result<(), SessionError> {
        let (set, limit) = (self.set_named(name)?, self.rules.group_limit);
        let clients_own = key.into_iter().flat_map(|key| self.clients.get().client_keys(key, set));
        let all: BTreeSet<u64> = keys.iter().copied().chain(clients_own).collect();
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
        let (clients, source) = (self.clients.get_mut(), self.authority.source());
        if let Steer::Control(entity) = *steer {
            if clients.steering(key).is_some_and(|steering| steering.controlled == entity) {
                return;
            }
            if let Some(former) = clients.roster_mut().give_control(key, entity) {
                clients.steer(former, &Steer::Control(None), source);
            }
        }
        clients.steer(key, steer, source);
    }

    /// An entity that must be alive. In a mesh, one that is not here may be on another node.
    pub(super) fn named(&self, entity: Entity) -> Result<Option<&Record>, SessionError> {
        let record = self.store().entities().get(entity);
        if record.is_some() || self.store().is_partial() { Ok(record) } else { Err(SessionError::Stale(entity)) }
    }

    fn require_position(&self, entity: Entity) -> Result<(), SessionError> {
        match self.named(entity)? {
            Some(record) if record.realm().is_none() => Err(SessionError::Positionless(entity)),
            _ => Ok(()),
        }
    }

    pub(super) fn profile_named(&self, name: &str) -> Result<u16, SessionError> {
        self.rules.profile_named(name).ok_or_else(|| SessionError::Unknown { what: "profile", name: name.to_owned() })
    }

    fn set_named(&self, name: &str) -> Result<u8, SessionError> {
        self.rules.set_named(name).ok_or_else(|| SessionError::Unknown { what: "group set", name: name.to_owned() })
    }
}

pub(super) fn finite(point: [f64; 3]) -> Result<[f64; 3], SessionError> {
    if point.iter().all(|coordinate| coordinate.is_finite()) { Ok(point) } else { Err(SessionError::NotFinite) }
}
