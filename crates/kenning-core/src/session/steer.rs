//! Steering as data, so that several changes can be checked together and a worker can pass them on.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Entity, RealmId};
use crate::interest::{Steering, Viewpoint};
use crate::schema::rules::Rules;

/// One change to a session. Each is what the method of [`Server`](crate::Server) that it names does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steer<R = RealmId> {
    /// [`set_profile`](crate::Server::set_profile), or [`clear_profile`](crate::Server::clear_profile).
    Profile(Option<String>),
    /// [`control_all`](crate::Server::control_all).
    Control(Vec<Entity>),
    /// [`follow`](crate::Server::follow).
    Follow(Option<Entity>),
    /// [`enter_realm`](crate::Server::enter_realm).
    Enter(Option<R>),
    /// [`place`](crate::Server::place).
    Place(R, [f64; 3]),
    /// [`set_radius`](crate::Server::set_radius).
    Radius(f64),
    /// [`set_mask`](crate::Server::set_mask).
    Mask(u32),
    /// [`set_pins`](crate::Server::set_pins).
    Pins(Vec<Entity>),
    /// [`set_hidden`](crate::Server::set_hidden).
    Hidden(Vec<Entity>),
    /// [`set_viewpoints`](crate::Server::set_viewpoints).
    Viewpoints(Vec<Viewpoint<R>>),
    /// [`set_keys`](crate::Server::set_keys).
    Keys(String, Vec<u64>),
    /// [`set_byte_budget`](crate::Server::set_byte_budget).
    ByteBudget(Option<u32>),
    /// [`set_stall_timeout`](crate::Server::set_stall_timeout).
    StallTimeout(Duration),
    /// [`withhold_view`](crate::Server::withhold_view).
    WithholdView(bool),
    /// [`withhold_group`](crate::Server::withhold_group).
    WithholdGroup(String, u64, bool),
}

impl<R> Steer<R> {
    /// The same change, with its realm named in another way.
    pub(crate) fn rename_realm<S>(self, rename: impl Fn(R) -> Option<S>) -> Option<Steer<S>> {
        Some(match self {
            Self::Enter(Some(realm)) => Steer::Enter(Some(rename(realm)?)),
            Self::Place(realm, point) => Steer::Place(rename(realm)?, point),
            Self::Enter(None) => Steer::Enter(None),
            Self::Profile(profile) => Steer::Profile(profile),
            Self::Control(entities) => Steer::Control(entities),
            Self::Hidden(entities) => Steer::Hidden(entities),
            // One in a realm that is unknown shows nothing.
            Self::Viewpoints(viewpoints) => {
                let renamed = viewpoints.into_iter().filter_map(|viewpoint| match viewpoint {
                    Viewpoint::At(realm, point) => Some(Viewpoint::At(rename(realm)?, point)),
                    Viewpoint::Follow(entity) => Some(Viewpoint::Follow(entity)),
                });
                Steer::Viewpoints(renamed.collect())
            }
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

impl Steer {
    /// Makes as much of a checked change as is plain steering.
    #[inline]
    pub(crate) fn apply_to(&self, steering: &mut Steering, rules: &Rules) {
        match *self {
            Self::Profile(ref name) => {
                let profile = name.as_ref().and_then(|name| rules.profile_named(name));
                if std::mem::replace(&mut steering.profile, profile) != profile {
                    steering.radius = None;
                }
            }
            Self::Control(ref entities) => steering.control(entities),
            Self::Follow(entity) => steering.followed = entity,
            Self::Enter(realm) => steering.enter(realm.map(|realm| realm.0), None),
            Self::Place(realm, point) => steering.enter(Some(realm.0), Some(point)),
            Self::Radius(radius) => steering.radius = Some(radius),
            Self::Mask(mask) => steering.mask = mask,
            Self::Pins(ref pins) => steering.pins.set(pins),
            Self::Hidden(ref hidden) => {
                let mut sorted = hidden.clone();
                sorted.sort_unstable();
                sorted.dedup();
                steering.hidden.set(&sorted);
            }
            Self::Viewpoints(ref viewpoints) => steering.viewpoints.set(viewpoints),
            Self::WithholdView(is_withheld) => steering.withholds_view = is_withheld,
            Self::Keys(..) | Self::ByteBudget(_) | Self::StallTimeout(_) | Self::WithholdGroup(..) => {}
        }
    }
}
