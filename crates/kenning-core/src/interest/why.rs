//! Why a session holds an entity, or does not.

use std::fmt;

use super::reasons::{Holding, Reason};
use super::{Shape, Steering, View};
use crate::base::{Entity, GroupKey, RealmId, is_visible};
use crate::delta::Fields;
use crate::replica::{Presence, World};
use crate::schema::rules::Rules;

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

impl View {
    pub fn why(&self, entity: Entity, steering: &Steering, world: &World<'_>) -> Why {
        let Some(found) = world.find(entity) else { return Why::NotMirrored };
        let Some(holding) = self.holding(world.rules) else {
            return if steering.profile.is_some() { Why::NotDelivered } else { Why::NoProfile };
        };
        if let Some(realm) = found.realm.filter(|&realm| Some(realm) != self.realm) {
            return Why::OtherRealm(RealmId(realm));
        }
        match world.replica(&found).and_then(|(id, home)| self.presence(id, home)) {
            Some(presence) => self.explain(&holding, &presence, world),
            None if found.realm.is_some() => Why::TooNew,
            None => self.explain_unreplicated(world.source.fields(found.archetype, found.row), world.rules),
        }
    }

    /// For a positionless entity that had no replica at the last frame, since those are made only on demand.
    fn explain_unreplicated(&self, fields: Fields<'_>, rules: &Rules) -> Why {
        match fields.groups().find(|&group| self.groups.has(group)) {
            _ if !is_visible(fields.mask(), self.mask) => Why::Hidden,
            Some(group) if self.groups.is_complete(group) => Why::TooNew,
            Some(group) => Why::GroupFilling { set: set_name(group, rules), key: group.key },
            None => Why::NoGroupHeld,
        }
    }

    fn explain(&self, holding: &Holding<'_>, presence: &Presence<'_>, world: &World<'_>) -> Why {
        let filling = presence.groups(world.rules).map(|(group, _)| group).find(|&group| self.groups.has(group));
        match (holding.reason(presence), filling) {
            (Some(Reason::Geometry), _) => Why::Geometry,
            (Some(Reason::Group), _) => {
                let group = holding.by_group(presence).expect("a group is the reason");
                Why::Group { set: set_name(group, world.rules), key: group.key }
            }
            (Some(Reason::Listed), _) if self.listed.pins.contains(&presence.id) => Why::Pinned,
            (Some(Reason::Listed), _) => Why::Wide,
            (None, _) if !holding.sees(presence) => Why::Hidden,
            (None, Some(group)) => Why::GroupFilling { set: set_name(group, world.rules), key: group.key },
            (None, None) if !presence.is_positioned() => Why::NoGroupHeld,
            (None, None) if !holding.observes(presence) => Why::NotObserved,
            (None, None) => self.explain_geometry(presence, world),
        }
    }

    fn explain_geometry(&self, presence: &Presence<'_>, world: &World<'_>) -> Why {
        match (&self.geometry.shape, world.realm(self.realm)) {
            (shape, _) if shape.contains(presence.at) => Why::NotDelivered,
            (Shape::Sphere { anchor, radius_squared, .. }, Some(realm)) => {
                let metric = &realm.metric;
                let distance = metric.distance_squared(metric.metres(*anchor), metric.metres(presence.at)).sqrt();
                Why::TooFar { metres: (distance - f64::from(*radius_squared).sqrt() / metric.scale).max(0.0) }
            }
            (Shape::Hull { hull, .. }, _) if hull.contains(presence.at) => Why::BeyondNearBudget,
            (Shape::Hull { .. }, _) => Why::OutsideFootprint,
            (Shape::Nothing | Shape::World | Shape::Sphere { .. }, _) => Why::NoViewpoint,
        }
    }
}

fn set_name(group: GroupKey, rules: &Rules) -> String {
    rules.sets[usize::from(group.set)].name.clone()
}
