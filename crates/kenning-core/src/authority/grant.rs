//! What a session can be given that lets it hear more events.

use serde::{Deserialize, Serialize};

use super::{RelayedEvent, RelayedRoute};
use crate::base::{Entity, GroupKey};

/// One such thing. Events from before it are not replayed on the strength of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Grant {
    /// A mask with more bits than this one, which it had before.
    Mask(u32),
    /// A set's index, and a key.
    Key(u8, u64),
    /// An entity that it has come to control or pin, or that is no longer hidden from it.
    Entity(Entity),
    /// A realm that it has entered.
    Space(u64),
    /// Another profile.
    Profile,
}

impl Grant {
    /// Whether an event may reach the session only because of it.
    pub fn may_reveal(self, route: &RelayedRoute, event: &RelayedEvent) -> bool {
        use RelayedRoute::{Controller, Group, Holders, Mask, Near, Realm, Subtree};
        match (self, route) {
            (Self::Mask(old), Mask(mask)) => old & mask == 0,
            (Self::Mask(old), Holders(entity, _)) => {
                event.visibilities.iter().any(|(it, (to, _))| it == entity && !to.admits(old))
            }
            (Self::Key(set, key), &Group(their_set, their_key, _)) => (set, key) == (their_set, their_key),
            (Self::Key(set, key), Holders(_, seen)) => {
                seen.iter().flatten().any(|it| it.groups.contains(&GroupKey { set, key }))
            }
            (Self::Entity(ours), Holders(entity, _) | Controller(entity)) => ours == *entity,
            (Self::Space(ours), Realm(space) | Near(space, _) | Group(_, _, Some(space))) => ours == *space,
            (Self::Space(ours), Holders(_, seen)) => {
                seen.iter().flatten().any(|it| it.place.is_some_and(|(space, _)| space == ours))
            }
            (Self::Space(_), Subtree(_)) | (Self::Profile, Near(..) | Holders(..) | Group(..)) => true,
            _ => false,
        }
    }
}
