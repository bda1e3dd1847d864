//! The declaration of a group set.

use std::collections::BTreeMap;

use kenning_wire::typed::{Archetype, Field};
use serde::{Deserialize, Serialize};

/// A set of groups. A group is all the members with one key, and is delivered whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Group {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) region: Option<RegionSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explicit: Option<Explicit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shared: Option<Key>,
    /// The key field of each member archetype.
    pub(crate) members: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) leave: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RegionSource {
    pub archetype: String,
    pub key: String,
    pub extent: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Explicit {
    pub requests: Requests,
    pub deny: Vec<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<u32>,
}

/// What becomes of a client's request for a key that is not on the deny list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Requests {
    Allow,
    #[default]
    Ask,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an integer key")]
pub(crate) enum Key {
    Unsigned(u64),
    Signed(i64),
}

impl Key {
    pub fn bits(self) -> u64 {
        match self {
            Self::Unsigned(key) => key,
            Self::Signed(key) => key as u64,
        }
    }
}

impl Group {
    /// A session holds the groups whose extents its Sphere comes near. One entity of `A` stands for each group.
    pub fn region<A: Archetype, K, E>(key: Field<A, K>, extent: Field<A, E>) -> Self {
        Self::region_named(A::NAME, key.name(), extent.name())
    }

    /// [`Group::region`], by name.
    pub fn region_named(archetype: impl Into<String>, key: impl Into<String>, extent: impl Into<String>) -> Self {
        let source = RegionSource { archetype: archetype.into(), key: key.into(), extent: extent.into() };
        Self { region: Some(source), ..Self::default() }
    }

    /// A session holds the keys that the application lists for it, and those that its client asks for and the
    /// application allows: see [`GroupRequest`](crate::GroupRequest).
    pub fn explicit() -> Self {
        Self::with_requests(Requests::Ask)
    }

    /// [`Group::explicit`], with every request allowed.
    pub fn explicit_open() -> Self {
        Self::with_requests(Requests::Allow)
    }

    /// [`Group::explicit`], with no requests from clients.
    pub fn explicit_closed() -> Self {
        Self::with_requests(Requests::None)
    }

    fn with_requests(requests: Requests) -> Self {
        Self { explicit: Some(Explicit { requests, ..Explicit::default() }), ..Self::default() }
    }

    /// Every session whose profile uses the set holds this one key.
    pub fn shared(key: u64) -> Self {
        Self { shared: Some(Key::Unsigned(key)), ..Self::default() }
    }

    /// Makes the entities of `A` members of the group that this integer field names, or of none while it is 0.
    pub fn member<A: Archetype, K>(self, key: Field<A, K>) -> Self {
        self.member_named(A::NAME, key.name())
    }

    /// [`Group::member`], by name.
    pub fn member_named(mut self, archetype: impl Into<String>, key: impl Into<String>) -> Self {
        self.members.insert(archetype.into(), key.into());
        self
    }

    /// Sets how far beyond a profile's reach a region is kept before it is released.
    pub fn leave(self, metres: f64) -> Self {
        Self { leave: Some(metres), ..self }
    }
}
