//! Steering sessions. Each change shows in the session's next frame.

use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::value::widen;

use super::admission::require_application_code;
use super::node::Order;
use super::{Server, Steer};
use crate::error::SessionError;
use crate::handles::{Entity, RealmId, Session, SessionKey};

impl Server {
    /// Every session, those that wait for a resume included.
    pub fn sessions(&self) -> impl Iterator<Item = Session> {
        self.sessions.keys().map(Session)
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

    pub(super) fn give_control(&mut self, key: SessionKey, entity: Option<Entity>) {
        self.release_control(key);
        if let Some(entity) = entity {
            if let Some(&former) = self.controllers.get(&entity) {
                self.release_control(former);
                self.relay(former, || Order::Steer(Steer::Control(None)));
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

    /// Gives the entity that it controlled.
    pub(super) fn release_control(&mut self, key: SessionKey) -> Option<Entity> {
        let entity = self.sessions.get_mut(key)?.steering.controlled.take()?;
        self.controllers.remove(&entity);
        self.mark_controlled(entity, false);
        Some(entity)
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

    /// Closes a session, with a code of 100 or more and an explanation, of which it is sent the first 1,024 bytes.
    /// The events that were emitted before arrive first.
    pub fn kick(&mut self, session: Session, code: u32, explanation: &str) -> Result<(), SessionError> {
        let is_open = self.session(session)?.is_some();
        require_application_code(code)?;
        if is_open {
            self.dismiss(session.0, CloseReason::Kicked, code, explanation);
        }
        Ok(())
    }
}
