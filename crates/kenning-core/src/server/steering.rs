//! Steering sessions. Each change shows in the session's next frame.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::block::MAX_OWNED;
use kenning_wire::value::widen;

use super::Server;
use crate::base::error::SessionError;
use crate::base::{Entity, RealmId, Session, SessionKey};
use crate::interest::{Steering, Viewpoint};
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
        self.control_all(session, entity.into().as_slice())
    }

    /// Gives a session control of up to 64 entities, in place of those that it had. Each has its owner state. The first
    /// is the one that its profile goes with, and that its client predicts.
    pub fn control_all(&mut self, session: Session, entities: &[Entity]) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Control(entities.to_vec())])
    }

    /// The live entities that a session controls, in order.
    pub fn all_controlled(&self, session: Session) -> impl Iterator<Item = Entity> {
        let all = self.clients.get().steering(session.0).into_iter().flat_map(Steering::all_controlled);
        all.filter(|&entity| self.is_alive(entity))
    }

    /// The entity that a session controls, or the first of several.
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

    /// Sets a session's visibility mask, which is 0 at first. Its bits are also the teams that it is in. What a new
    /// mask hides leaves in the next frame, and what it shows fills in.
    pub fn set_mask(&mut self, session: Session, mask: u32) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Mask(mask)])
    }

    /// Replaces the entities that are hidden from a session, whatever reason it has to hold them. It is not sent their
    /// events, and references to them are empty. It may name entities that have been despawned.
    pub fn set_hidden(&mut self, session: Session, hidden: &[Entity]) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Hidden(hidden.to_vec())])
    }

    /// Replaces the further centres of a session's Sphere, with no reset. It holds what any of them covers.
    pub fn set_viewpoints(&mut self, session: Session, viewpoints: &[Viewpoint]) -> Result<(), SessionError> {
        self.steer(session, &[Steer::Viewpoints(viewpoints.to_vec())])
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
        let &Steering { profile, realm, followed, controlled, .. } = before;
        let mut after = Steering { profile, realm, followed, controlled, ..Steering::default() };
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
            Steer::Control(ref entities) => {
                check_count("controlled entities", entities.len(), MAX_OWNED)?;
                entities.iter().try_for_each(|&entity| self.named(entity).map(drop))?;
                after.controlled = entities.first().copied();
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
                let max = self.max_radius(after);
                if !(radius > 0.0 && radius <= max) {
                    return Err(SessionError::Radius { radius, max });
                }
            }
            Steer::Pins(ref pins) => {
                check_count("pins", pins.len(), self.rules.limits.pins as usize)?;
                pins.iter().try_for_each(|&pin| self.require_position(pin))?;
            }
            // A list that failed for one death would leave all the others in sight.
            Steer::Hidden(ref hidden) => {
                check_count("hidden entities", hidden.len(), self.rules.limits.hidden as usize)?
            }
            Steer::Viewpoints(ref viewpoints) => self.check_viewpoints(viewpoints, after)?,
            Steer::Keys(ref set, ref keys) => self.check_keys(key, set, keys)?,
            Steer::WithholdGroup(ref set, ..) => _ = self.set_named(set)?,
            Steer::Mask(_) | Steer::ByteBudget(_) | Steer::StallTimeout(_) | Steer::WithholdView(_) => {}
        }
        Ok(())
    }

    /// 0 if its profile has no Sphere.
    fn max_radius(&self, steering: &Steering) -> f64 {
        steering.profile.map_or(0.0, |profile| self.rules.profiles[usize::from(profile)].max_radius)
    }

    fn check_viewpoints(&self, viewpoints: &[Viewpoint], steering: &Steering) -> Result<(), SessionError> {
        check_count("viewpoints", viewpoints.len(), self.rules.limits.viewpoints as usize)?;
        viewpoints.iter().try_for_each(|&viewpoint| match viewpoint {
            _ if self.max_radius(steering) == 0.0 => Err(SessionError::NoSphere),
            Viewpoint::At(realm, point) => {
                finite(point).and(self.store().realms().habitable(realm).map(drop).map_err(Into::into))
            }
            Viewpoint::Follow(entity) => self.require_position(entity),
        })
    }

    fn check_keys(&self, key: Option<SessionKey>, name: &str, keys: &[u64]) -> Result<(), SessionError> {
        let (set, limit) = (self.set_named(name)?, self.rules.group_limit);
        let clients_own = key.into_iter().flat_map(|key| self.clients.get().client_keys(key, set));
        let all: BTreeSet<u64> = keys.iter().copied().chain(clients_own).collect();
        if !self.rules.sets[usize::from(set)].is_explicit() {
            Err(SessionError::NotExplicit(name.to_owned()))
        } else if all.contains(&0) {
            Err(SessionError::KeyZero)
        } else {
            check_count("groups of one set", all.len(), limit)
        }
    }

    /// Makes a change that has been checked.
    #[inline]
    pub(super) fn apply_steer(&mut self, key: SessionKey, steer: &Steer) {
        match steer {
            Steer::Control(entities) => return self.give_control(key, entities),
            // On a mesh it is the gateways that hide.
            Steer::Hidden(hidden) if !self.rules.guards_all && !hidden.is_empty() && !self.store().is_share() => {
                self.guard_all_references(false);
            }
            _ => {}
        }
        self.clients.get_mut().steer(key, steer, self.authority.source());
    }

    fn give_control(&mut self, key: SessionKey, entities: &[Entity]) {
        let (clients, source) = (self.clients.get_mut(), self.authority.source());
        let firsts = entities.iter().enumerate().filter(|&(index, entity)| !entities[..index].contains(entity));
        let entities: Vec<_> = firsts.map(|(_, &entity)| entity).collect();
        if !clients.steering(key).is_some_and(|steering| steering.all_controlled().eq(entities.iter().copied())) {
            for (session, entities) in
                clients.roster_mut().give_control(key, &entities).into_iter().chain([(key, entities)])
            {
                clients.steer(session, &Steer::Control(entities), source);
            }
        }
    }

    /// Once a game has both secrets and attachments, a reference of any kind may name what rides on a secret. A node of a
    /// mesh cannot tell whether another has attachments.
    #[inline]
    pub(super) fn guard_lineages_if_needed(&mut self) {
        let has_secrets = self.rules.has_masked || self.rules.guards_all;
        if has_secrets
            && !self.rules.guards_lineages
            && (self.store().is_partial() || !self.store().attachments().is_empty())
        {
            self.guard_all_references(true);
        }
    }

    #[cold]
    fn guard_all_references(&mut self, with_lineages: bool) {
        self.rules = Arc::new(self.rules.guarding_all(with_lineages));
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.guard_more(self.rules.clone()));
        self.authority.guard_more(self.rules.clone());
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

    pub(super) fn set_named(&self, name: &str) -> Result<u8, SessionError> {
        self.rules.set_named(name).ok_or_else(|| SessionError::Unknown { what: "group set", name: name.to_owned() })
    }
}

fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), SessionError> {
    if count > limit { Err(SessionError::TooMany { what, count, limit }) } else { Ok(()) }
}

pub(super) fn finite(point: [f64; 3]) -> Result<[f64; 3], SessionError> {
    if point.iter().all(|coordinate| coordinate.is_finite()) { Ok(point) } else { Err(SessionError::NotFinite) }
}
