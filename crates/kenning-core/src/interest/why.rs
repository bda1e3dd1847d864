//! Why a session holds an entity, or does not.

use std::fmt;

use kenning_wire::declare::Audience;

use super::reasons::{Holding, Reason};
use super::{Shape, Steering, View};
use crate::base::{Entity, GroupKey, RealmId, Visibility};
use crate::delta::Fields;
use crate::replica::{Presence, World};
use crate::schema::rules::Rules;

/// Why a session's client has an entity or a field, or lacks it, as of its last frame. Of several reasons, it is the first here.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Why {
    /// Held: its observer covers it.
    Geometry,
    /// Held: one of its further viewpoints covers it.
    Viewpoint,
    /// Held: it is a member of a group that the session holds.
    Group {
        /// The name of the set.
        set: String,
        /// The group's key.
        key: u64,
    },
    /// Held: it is pinned, or is the controlled entity and within the observer's reach. A byte budget may have cut that, and its
    /// root may be beyond it.
    Pinned,
    /// Held: it is wide, and in its own range.
    Wide,
    /// Held: its parent is.
    Attached,
    /// Held: one of its descendants is pinned, wide or in a group, and cannot be placed without it.
    Ancestor,
    /// Held: the field is its controller's or its team's, and the session controls the entity.
    Controller,
    /// Held: the field is its team's, and the session's mask shares a bit with that.
    SameTeam,
    /// The field is its controller's, and the session is not that.
    NotController,
    /// The field is its team's, and the session is not in that.
    OtherTeam,
    /// The field goes to nobody.
    NeverSent,
    /// The session has no profile, or has just ended.
    NoProfile,
    /// It is in this realm, and the session is not.
    OtherRealm(RealmId),
    /// It came after the session's last frame.
    TooNew,
    /// Its mask shares no bit with the session's.
    Hidden,
    /// It is on the session's [hidden list](crate::Server::set_hidden).
    HiddenByName,
    /// It is in fog: none of the session's teams is its own, or lights its tile.
    Fogged,
    /// The session's mask has changed, and what that shows has not all filled in.
    Revealing,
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
    /// It is attached to this entity, which is not held.
    Parent(Entity),
    /// The observer has no centre or footprint yet.
    NoViewpoint,
    /// It is beyond the Sphere, at each of its viewpoints.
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
    /// Whether the session holds the entity, or the field.
    pub fn is_held(&self) -> bool {
        matches!(
            self,
            Self::Geometry
                | Self::Viewpoint
                | Self::Group { .. }
                | Self::Pinned
                | Self::Wide
                | Self::Attached
                | Self::Ancestor
                | Self::Controller
                | Self::SameTeam
        )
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
            Self::Viewpoint => f.write_str("a further viewpoint covers it"),
            Self::Controller => f.write_str("the session controls it"),
            Self::SameTeam => f.write_str("the session is in its team"),
            Self::NotController => f.write_str("the field is its controller's alone"),
            Self::OtherTeam => f.write_str("the field is another team's"),
            Self::NeverSent => f.write_str("the field goes to nobody"),
            Self::HiddenByName => f.write_str("it is on the session's hidden list"),
            Self::Fogged => f.write_str("it is in fog"),
            Self::Revealing => f.write_str("the session's new mask is still filling in"),
            Self::Pinned => f.write_str("it is pinned"),
            Self::Wide => f.write_str("it is wide, and in its own range"),
            Self::Attached => f.write_str("its parent is held"),
            Self::Ancestor => f.write_str("a descendant is pinned, wide or in a group"),
            Self::Parent(_) => f.write_str("its parent is not held"),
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
        let Some(holding) = self.holding(world) else {
            return if steering.profile.is_some() { Why::NotDelivered } else { Why::NoProfile };
        };
        if let Some(realm) = found.realm.filter(|&realm| Some(realm) != self.realm) {
            return Why::OtherRealm(RealmId(realm));
        }
        let fields = world.source.fields(found.archetype, found.row);
        match world.replica(&found).and_then(|(id, home)| self.presence(id, home)) {
            Some(presence) if !self.clearance.sees(&presence) => {
                self.explain_unseen(entity, presence.visibility(), fields)
            }
            Some(presence) => self.explain(&holding, &presence, world),
            None if found.realm.is_some() => Why::TooNew,
            None => self.explain_unreplicated(entity, fields, world.rules),
        }
    }

    /// For a field that the entity has.
    pub fn why_field(&self, entity: Entity, field: usize, steering: &Steering, world: &World<'_>) -> Why {
        let Some(found) = world.find(entity) else { return Why::NotMirrored };
        let presence = || world.replica(&found).and_then(|(id, home)| self.presence(id, home));
        match (world.rules.archetype(found.archetype).fields[field].to, self.why(entity, steering, world)) {
            (Audience::None, _) => Why::NeverSent,
            (Audience::Owner, _) if steering.all_controlled().any(|it| it == entity) => Why::Controller,
            (Audience::Owner, _) => Why::NotController,
            (Audience::Team, why) if why.is_held() => match presence() {
                Some(it) if it.team() & self.clearance.mask != 0 => Why::SameTeam,
                Some(it) if self.clearance.controls(it.id) => Why::Controller,
                _ => Why::OtherTeam,
            },
            (_, why) => why,
        }
    }

    fn explain_unseen(&self, entity: Entity, visibility: Visibility, fields: Fields<'_>) -> Why {
        // One that every team lights has every tag, in place of none.
        let is_tagged = visibility.tags != u32::MAX || fields.tags() != 0;
        match self.viewer() {
            viewer if is_tagged && !visibility.has_tag_in(viewer.mask) => Why::Hidden,
            viewer if viewer.is_denied(entity) => Why::HiddenByName,
            viewer if !visibility.admits(viewer.mask) => Why::Fogged,
            _ => Why::Revealing,
        }
    }

    /// For a positionless entity that had no replica at the last frame, since those are made only on demand.
    fn explain_unreplicated(&self, entity: Entity, fields: Fields<'_>, rules: &Rules) -> Why {
        match fields.groups().find(|&group| self.groups.has(group)) {
            _ if !self.viewer().sees(entity, fields.visibility()) => {
                self.explain_unseen(entity, fields.visibility(), fields)
            }
            Some(group) if self.groups.is_complete(group) => Why::TooNew,
            Some(group) => Why::GroupFilling { set: set_name(group, rules), key: group.key },
            None => Why::NoGroupHeld,
        }
    }

    fn explain(&self, holding: &Holding<'_>, presence: &Presence<'_>, world: &World<'_>) -> Why {
        let filling = presence.groups(world.rules).map(|(group, _)| group).find(|&group| self.groups.has(group));
        match (holding.reason(presence), filling) {
            (Some(Reason::Geometry), _) => Why::Geometry,
            (Some(Reason::Viewpoint), _) => Why::Viewpoint,
            (Some(Reason::Group), _) => {
                let group = holding.by_group(presence).expect("a group is the reason");
                Why::Group { set: set_name(group, world.rules), key: group.key }
            }
            (Some(Reason::Listed), _) if self.listed.pins.contains(&presence.id) => Why::Pinned,
            (Some(Reason::Listed), _) => Why::Wide,
            (Some(Reason::Parent), _) => Why::Attached,
            (Some(Reason::Descendant), _) => Why::Ancestor,
            (None, Some(group)) if holding.sees(presence) => {
                Why::GroupFilling { set: set_name(group, world.rules), key: group.key }
            }
            (None, _) if !presence.is_positioned() => Why::NoGroupHeld,
            (None, _) if !holding.observes(presence) => Why::NotObserved,
            (None, _) => match presence.parent() {
                Some(parent) => world.entity_with(parent, self.realm).map_or(Why::TooNew, Why::Parent),
                None => self.explain_geometry(presence, world),
            },
        }
    }

    fn explain_geometry(&self, presence: &Presence<'_>, world: &World<'_>) -> Why {
        let beyond = |shape: &Shape| {
            let ((anchor, radius_squared), metric) = (shape.as_ball()?, &world.realm(self.realm)?.metric);
            let distance = metric.distance_squared(metric.metres(anchor), metric.metres(presence.at)).sqrt();
            Some((distance - f64::from(radius_squared).sqrt() / metric.scale).max(0.0))
        };
        match (&self.geometry.shape, self.shapes().filter_map(beyond).reduce(f64::min)) {
            _ if self.shapes().any(|shape| shape.contains(presence.at)) => Why::NotDelivered,
            (_, Some(metres)) => Why::TooFar { metres },
            (Shape::Hull { hull, .. }, _) if hull.contains(presence.at) => Why::BeyondNearBudget,
            (Shape::Hull { .. }, _) => Why::OutsideFootprint,
            (Shape::Nothing | Shape::World | Shape::Sphere { .. }, _) => Why::NoViewpoint,
        }
    }
}

fn set_name(group: GroupKey, rules: &Rules) -> String {
    rules.sets[usize::from(group.set)].name.clone()
}
