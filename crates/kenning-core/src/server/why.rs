//! Why a session holds an entity, or does not.

use std::fmt;

use super::Server;
use crate::error::SessionError;
use crate::gather::{Holding, Shape, View, is_visible};
use crate::handles::{Entity, RealmId, Session};
use crate::index::{GroupKey, Presence};
use crate::session::SessionState;
use crate::write::Record;

/// Why a session's client has an entity or lacks it, as of its last frame. Of several reasons, it is the first here.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Why {
    /// Held: its observer covers it.
    Geometry,
    /// Held: it is a member of a group that the session holds.
    Group {
        /// The name of the set.
        set: String,
        /// The group's key.
        key: u64,
    },
    /// Held: it is pinned, or is the controlled entity beyond a radius that a byte budget has cut.
    Pinned,
    /// Held: it is wide, and in its own range.
    Wide,
    /// The session has no profile, or has just ended.
    NoProfile,
    /// It is in this realm, and the session is not.
    OtherRealm(RealmId),
    /// It came after the session's last frame.
    TooNew,
    /// Its mask shares no bit with the session's.
    Hidden,
    /// A group that it is in is still filling, and has not reached it.
    GroupFilling {
        /// The name of the set.
        set: String,
        /// The group's key.
        key: u64,
    },
    /// It is positionless, and the session holds none of its groups.
    NoGroupHeld,
    /// The profile does not observe its archetype in this kind of realm.
    NotObserved,
    /// The observer has no centre or footprint yet.
    NoViewpoint,
    /// It is beyond the Sphere.
    TooFar {
        /// By how much.
        metres: f64,
    },
    /// It is outside the client's footprint.
    OutsideFootprint,
    /// It is in a cell that the near budget dropped.
    BeyondNearBudget,
    /// The view has not begun, or is still filling and has not reached it.
    NotDelivered,
    /// This server is a worker of a mesh, and only the session's gateway knows.
    AtGateway,
    /// This server is a gateway of a mesh, and has not been sent it: no session here is near it, or it is gone.
    NotMirrored,
}

impl Why {
    /// Whether the session holds the entity.
    pub fn is_held(&self) -> bool {
        matches!(self, Self::Geometry | Self::Group { .. } | Self::Pinned | Self::Wide)
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AtGateway => "unknown: ",
            _ if self.is_held() => "held: ",
            _ => "not held: ",
        })?;
        match self {
            Self::AtGateway => f.write_str("the session's gateway decides"),
            Self::NotMirrored => f.write_str("its gateway has not been sent it"),
            Self::Geometry => f.write_str("the observer covers it"),
            Self::Group { set, key } => write!(f, "it is in group {key} of {set:?}"),
            Self::Pinned => f.write_str("it is pinned"),
            Self::Wide => f.write_str("it is wide, and in its own range"),
            Self::NoProfile => f.write_str("the session has no profile"),
            Self::OtherRealm(_) => f.write_str("it is in another realm"),
            Self::TooNew => f.write_str("it came after the session's last frame"),
            Self::Hidden => f.write_str("it is hidden by its mask"),
            Self::GroupFilling { set, key } => write!(f, "group {key} of {set:?} is still filling"),
            Self::NoGroupHeld => f.write_str("it has no position, and none of its groups is held"),
            Self::NotObserved => f.write_str("its archetype is not observed"),
            Self::NoViewpoint => f.write_str("the observer has no centre or footprint"),
            Self::TooFar { metres } => write!(f, "it is {metres:.1} m too far"),
            Self::OutsideFootprint => f.write_str("it is outside the footprint"),
            Self::BeyondNearBudget => f.write_str("the near budget dropped its cell"),
            Self::NotDelivered => f.write_str("its cell is not yet delivered"),
        }
    }
}

impl Server {
    /// Says why a session holds an entity, or why not.
    pub fn why(&self, session: Session, entity: Entity) -> Result<Why, SessionError> {
        if self.relayed.is_some() {
            return self.session(session).map(|_| Why::AtGateway);
        }
        let Some(SessionState { view, steering, .. }) = self.session(session)? else { return Ok(Why::NoProfile) };
        let Some(record) = self.named(entity)? else { return Ok(Why::NotMirrored) };
        let Some(holding) = view.holding(&self.rules) else {
            return Ok(if steering.profile.is_some() { Why::NotDelivered } else { Why::NoProfile });
        };
        if let Some(realm) = record.realm.filter(|&realm| Some(realm) != view.realm) {
            return Ok(Why::OtherRealm(RealmId(realm)));
        }
        Ok(match self.world.replicas_of(record).map(|home| view.presence(record.id, home)) {
            Some(Some(presence)) => self.explain(view, &holding, &presence),
            _ if record.realm.is_some() => Why::TooNew,
            _ => self.explain_unreplicated(view, record),
        })
    }

    /// For a positionless entity that had no replica at the last frame, since those are made only on demand.
    fn explain_unreplicated(&self, view: &View, record: &Record) -> Why {
        let (archetype, store) =
            (self.rules.archetype(record.archetype), &self.world.stores[usize::from(record.archetype)]);
        let key = |field: usize| store.integer(record.field_row, field, &archetype.fields);
        let mut groups = archetype.memberships.iter().map(|&(set, field)| GroupKey { set, key: key(field) });
        match groups.find(|&group| view.groups.has(group)) {
            _ if !is_visible(self.world.mask(record), view.mask) => Why::Hidden,
            Some(group) if view.groups.is_complete(group) => Why::TooNew,
            Some(group) => {
                Why::GroupFilling { set: self.rules.sets[usize::from(group.set)].name.clone(), key: group.key }
            }
            None => Why::NoGroupHeld,
        }
    }

    fn explain(&self, view: &View, holding: &Holding<'_>, presence: &Presence<'_>) -> Why {
        let name = |set: u8| self.rules.sets[usize::from(set)].name.clone();
        if !holding.sees(presence) {
            Why::Hidden
        } else if holding.by_geometry(presence) {
            Why::Geometry
        } else if let Some(group) = holding.by_group(presence) {
            Why::Group { set: name(group.set), key: group.key }
        } else if view.listed.pins.contains(&presence.id) {
            Why::Pinned
        } else if view.listed.wide.contains(&presence.id) {
            Why::Wide
        } else if let Some((group, _)) = presence.groups(&self.rules).find(|&(group, _)| view.groups.has(group)) {
            Why::GroupFilling { set: name(group.set), key: group.key }
        } else if !presence.is_placed() {
            Why::NoGroupHeld
        } else if !holding.observes(presence) {
            Why::NotObserved
        } else {
            self.explain_geometry(view, presence)
        }
    }

    fn explain_geometry(&self, view: &View, presence: &Presence<'_>) -> Why {
        match (&view.geometry.shape, view.realm.and_then(|realm| self.world.realms.get(realm))) {
            (shape, _) if shape.contains(presence.at) => Why::NotDelivered,
            (Shape::Sphere { anchor, radius_squared, .. }, Some(realm)) => {
                let metric = &realm.metric;
                let distance = metric.distance_squared(metric.metres(*anchor), metric.metres(presence.at)).sqrt();
                Why::TooFar { metres: (distance - f64::from(*radius_squared).sqrt() / metric.scale).max(0.0) }
            }
            (Shape::Hull { hull, .. }, _) if hull.contains(presence.at) => Why::BeyondNearBudget,
            (Shape::Hull { .. }, _) => Why::OutsideFootprint,
            _ => Why::NoViewpoint,
        }
    }
}
