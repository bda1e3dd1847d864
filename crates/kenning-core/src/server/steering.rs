//! Steering sessions. Each change shows in the session's next frame.

use std::collections::BTreeSet;
use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::value::widen;

use super::Server;
use super::admission::require_application_code;
use super::node::Order;
use crate::error::{RealmError, SessionError};
use crate::gather::Side;
use crate::handles::{Entity, RealmId, Session, SessionKey};
use crate::index::GroupKey;
use crate::session::{Budget, Steering};
use crate::write::Record;

impl Server {
    /// Every session, those that wait for a resume included.
    pub fn sessions(&self) -> impl Iterator<Item = Session> {
        self.sessions.keys().map(Session)
    }

    /// Binds a session to a profile. A different one resets its view, and takes its radius back to the declared one.
    pub fn set_profile(&mut self, session: Session, profile: &str) -> Result<(), SessionError> {
        let (name, profile) = (profile, Some(self.profile_named(profile)?));
        let steering = &self.session(session)?.steering;
        if steering.profile != profile {
            self.check_leader(Steering { profile, ..steering.clone() })?;
            let steering = &mut self.sessions[session.0].steering;
            (steering.profile, steering.radius) = (profile, None);
            self.relay(session.0, || Order::Profile(Some(name.to_owned())));
        }
        Ok(())
    }

    /// Leaves a session with no profile, so that it holds nothing.
    pub fn clear_profile(&mut self, session: Session) -> Result<(), SessionError> {
        self.session_mut(session)?.steering.profile = None;
        self.relay(session.0, || Order::Profile(None));
        Ok(())
    }

    /// Gives a session control of an entity, or of none. An entity has one controller, so any other loses it.
    pub fn control(&mut self, session: Session, entity: impl Into<Option<Entity>>) -> Result<(), SessionError> {
        let (entity, state) = (entity.into(), self.session(session)?);
        entity.map(|entity| self.named(entity)).transpose()?;
        if state.steering.controlled == entity {
            return Ok(());
        }
        self.check_leader(Steering { controlled: entity, ..state.steering.clone() })?;
        self.give_control(session.0, entity);
        self.relay(session.0, || Order::Control(entity));
        Ok(())
    }

    pub(super) fn give_control(&mut self, key: SessionKey, entity: Option<Entity>) {
        self.release_control(key);
        if let Some(entity) = entity {
            if let Some(&former) = self.controllers.get(&entity) {
                self.release_control(former);
                self.relay(former, || Order::Control(None));
            }
            self.controllers.insert(entity, key);
            self.mark_controlled(entity, true);
        }
        self.sessions[key].steering.controlled = entity;
        self.sessions[key].owner.mark_all_changed();
    }

    /// For an entity that has come from another node, after a session was given control of it.
    pub(super) fn reconnect_controller(&mut self, entity: Entity) {
        if let Some(&key) = self.controllers.get(&entity) {
            self.sessions[key].owner.mark_all_changed();
            self.mark_controlled(entity, true);
        }
    }

    fn mark_controlled(&mut self, entity: Entity, is_controlled: bool) {
        if self.is_alive(entity) {
            let slot = self.world.entities.slot(entity);
            self.world.entities[slot].is_controlled = is_controlled;
        }
    }

    /// The entity that a session controls.
    pub fn controlled(&self, session: Session) -> Option<Entity> {
        self.sessions.get(session.0)?.steering.controlled.filter(|&entity| self.is_alive(entity))
    }

    pub(super) fn release_control(&mut self, key: SessionKey) {
        if let Some(entity) = self.sessions.get_mut(key).and_then(|session| session.steering.controlled.take()) {
            self.controllers.remove(&entity);
            self.mark_controlled(entity, false);
        }
    }

    /// Keeps a session wherever an entity is, in any realm, whatever its profile's centre. `None` ends that, and so
    /// does placing the session. If the entity is despawned, the session stays where it last was.
    pub fn follow(&mut self, session: Session, entity: impl Into<Option<Entity>>) -> Result<(), SessionError> {
        let entity = entity.into();
        entity.into_iter().try_for_each(|entity| self.require_position(entity))?;
        self.check_leader(Steering { followed: entity, ..self.session(session)?.steering.clone() })?;
        self.sessions[session.0].steering.followed = entity;
        self.relay(session.0, || Order::Follow(entity));
        Ok(())
    }

    /// Refuses a steering that would follow an entity into a realm where no session can be.
    fn check_leader(&self, steering: Steering) -> Result<(), RealmError> {
        let realm = steering.leader(&self.world).and_then(|leader| self.world.entities.get(leader)?.realm);
        realm.map_or(Ok(()), |realm| self.world.realms.habitable(RealmId(realm)).map(drop))
    }

    /// Puts a session's viewpoint at a point of a realm, unless its profile has a centre of its own.
    pub fn place<T: Into<f64> + Copy, const N: usize>(
        &mut self,
        session: Session,
        realm: RealmId,
        point: impl Into<[T; N]>,
    ) -> Result<(), SessionError> {
        let point = finite(widen(point))?;
        self.enter_realm(session, realm)?;
        self.set_point(session, point)
    }

    pub(super) fn set_point(&mut self, session: Session, point: [f64; 3]) -> Result<(), SessionError> {
        self.session_mut(session)?.steering.point = Some(finite(point)?);
        self.relay(session.0, || Order::Point(point));
        Ok(())
    }

    /// Puts a session in a realm, or in none. In a realm that is new to it, it has no viewpoint yet.
    pub fn enter_realm(&mut self, session: Session, realm: impl Into<Option<RealmId>>) -> Result<(), SessionError> {
        let realm = realm.into().map(|realm| self.world.realms.habitable(realm).map(|_| realm.0)).transpose()?;
        let steering = &mut self.session_mut(session)?.steering;
        if steering.realm != realm {
            (steering.realm, steering.point) = (realm, None);
        }
        steering.followed = None;
        let space = realm.map(|realm| self.world.realms[realm].space);
        self.relay(session.0, || Order::Enter(space));
        Ok(())
    }

    /// Changes the radius of a session's Sphere, up to its profile's maximum, with no reset.
    pub fn set_radius(&mut self, session: Session, radius: f64) -> Result<(), SessionError> {
        let profile = self.session(session)?.steering.profile;
        let max = profile.map_or(0.0, |profile| self.rules.profiles[usize::from(profile)].max_radius);
        if !(radius > 0.0 && radius <= max) {
            return Err(SessionError::Radius { radius, max });
        }
        self.sessions[session.0].steering.radius = Some(radius);
        self.relay(session.0, || Order::Radius(radius));
        Ok(())
    }

    /// Sets a session's visibility mask, which is 0 at first. A different one resets its view.
    pub fn set_mask(&mut self, session: Session, mask: u32) -> Result<(), SessionError> {
        self.session_mut(session)?.steering.mask = mask;
        self.relay(session.0, || Order::Mask(mask));
        Ok(())
    }

    /// Replaces the entities that a session holds wherever they are in its realm.
    pub fn set_pins(&mut self, session: Session, pins: &[Entity]) -> Result<(), SessionError> {
        let limit = self.rules.limits.pins as usize;
        if pins.len() > limit {
            return Err(SessionError::TooMany { what: "pins", count: pins.len(), limit });
        }
        pins.iter().try_for_each(|&pin| self.require_position(pin))?;
        pins.clone_into(&mut self.session_mut(session)?.steering.pins);
        self.relay(session.0, || Order::Pins(pins.to_vec()));
        Ok(())
    }

    /// Replaces the application's keys for one of a session's explicit sets. Its client's own keys stay. In a signed
    /// set, pass each `i64` as a `u64`.
    pub fn set_keys(&mut self, session: Session, set: &str, keys: &[u64]) -> Result<(), SessionError> {
        let (name, set, limit) = (set, self.set_named(set)?, self.rules.group_limit);
        if !self.rules.sets[usize::from(set)].is_explicit() {
            return Err(SessionError::NotExplicit(name.to_owned()));
        }
        let wanted: BTreeSet<u64> = keys.iter().copied().collect();
        let keys = &mut self.session_mut(session)?.keys;
        let count = wanted.len() + keys.of_side(set, Side::Client).filter(|key| !wanted.contains(key)).count();
        if wanted.contains(&0) {
            return Err(SessionError::KeyZero);
        } else if count > limit {
            return Err(SessionError::TooMany { what: "groups of one set", count, limit });
        }
        let had: BTreeSet<u64> = keys.of_side(set, Side::Application).collect();
        for &key in had.symmetric_difference(&wanted) {
            keys.choose(GroupKey { set, key }, Side::Application, wanted.contains(&key));
        }
        self.relay(session.0, || Order::Keys { set: name.to_owned(), keys: wanted.into_iter().collect() });
        Ok(())
    }

    /// Lowers a session's detail while it is sent more than this, and restores it when there is room. `None` lifts it.
    pub fn set_byte_budget(
        &mut self,
        session: Session,
        bytes_per_second: impl Into<Option<u32>>,
    ) -> Result<(), SessionError> {
        let bytes_per_second = bytes_per_second.into();
        match (&mut self.session_mut(session)?.budget, bytes_per_second) {
            (Some(budget), Some(bytes_per_second)) => budget.bytes_per_second = bytes_per_second,
            (budget, bytes_per_second) => *budget = bytes_per_second.map(|it| Budget::new(it).into()),
        }
        self.relay(session.0, || Order::ByteBudget(bytes_per_second));
        Ok(())
    }

    /// Sets how long this session's frames may go unacknowledged before it is closed, as while it loads a level.
    pub fn set_stall_timeout(&mut self, session: Session, timeout: Duration) -> Result<(), SessionError> {
        self.session_mut(session)?.flow.stall_timeout = timeout;
        self.relay(session.0, || Order::StallTimeout(timeout));
        Ok(())
    }

    /// Withdraws *view complete* from a session, with no reset, or lets it be said again. It is for when the
    /// application knows that the entities it has written are not yet all that there are.
    pub fn withhold_view(&mut self, session: Session, is_withheld: bool) -> Result<(), SessionError> {
        self.session_mut(session)?.steering.withholds_view = is_withheld;
        self.relay(session.0, || Order::WithholdView(is_withheld));
        Ok(())
    }

    /// [`withhold_view`](Self::withhold_view), for one group.
    pub fn withhold_group(
        &mut self,
        session: Session,
        set: &str,
        key: u64,
        is_withheld: bool,
    ) -> Result<(), SessionError> {
        let group = GroupKey { set: self.set_named(set)?, key };
        self.session_mut(session)?.keys.withhold(group, is_withheld);
        self.relay(session.0, || Order::WithholdGroup { set: set.to_owned(), key, is_withheld });
        Ok(())
    }

    /// Closes a session, with a code of 100 or more and an explanation, of which it is sent the first 1,024 bytes.
    pub fn kick(&mut self, session: Session, code: u32, explanation: &str) -> Result<(), SessionError> {
        self.session(session)?;
        require_application_code(code)?;
        self.close_session(session.0, CloseReason::Kicked, code, explanation);
        Ok(())
    }

    pub(super) fn live(&self, entity: Entity) -> Result<&Record, SessionError> {
        self.world.entities.get(entity).ok_or(SessionError::Stale(entity))
    }

    /// As `live`, but in a mesh an entity that is not here may be on another node.
    pub(super) fn named(&self, entity: Entity) -> Result<Option<&Record>, SessionError> {
        if self.world.is_in_mesh() { Ok(self.world.entities.get(entity)) } else { self.live(entity).map(Some) }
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
