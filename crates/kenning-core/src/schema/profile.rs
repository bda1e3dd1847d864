//! The declaration of a profile.

use std::collections::BTreeMap;

use kenning_wire::typed::Archetype;
use serde::{Deserialize, Serialize};

/// What a session is shown: one observer over some archetypes, and perhaps groups and an aggregate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Profile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) world: Option<World>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sphere: Option<Sphere>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) region: Option<Region>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) around: Option<Around>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<FixedPoint>,
    pub(crate) of: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) every: Option<u32>,
    pub(crate) bands: Vec<Band>,
    pub(crate) groups: BTreeMap<String, SetUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) aggregate: Option<Aggregate>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) fog: bool,
    pub(crate) not_in: Vec<String>,
    pub(crate) public: bool,
    #[serde(rename = "in")]
    pub(crate) variants: BTreeMap<String, Profile>,
    /// Builder calls that do not suit the observer or each other, kept so that they are reported with all the other mistakes.
    #[serde(skip)]
    pub(crate) misuses: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct World {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sphere {
    pub radius: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leave: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Region {
    pub max_edge: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub near: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Around {
    Placed,
    Controlled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FixedPoint {
    pub realm: String,
    pub point: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Band {
    pub every: u32,
    pub beyond: f64,
    /// Empty means every archetype that no band names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub of: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetUse {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<f64>,
}

impl Profile {
    /// Shows the whole realm.
    pub fn world() -> Self {
        Self { world: Some(World {}), ..Self::default() }
    }

    /// Shows what is within `radius` metres of the session's viewpoint.
    pub fn sphere(radius: f64) -> Self {
        Self { sphere: Some(Sphere { radius, leave: None, max: None }), ..Self::default() }
    }

    /// Shows what is in a footprint that the client sends, shrunk until it is at most `max_edge` metres across.
    pub fn client_region(max_edge: f64) -> Self {
        Self { region: Some(Region { max_edge, near: None }), ..Self::default() }
    }

    /// Sets the distance beyond which a Sphere holds nothing. Between the two radii nothing flaps.
    pub fn leave(mut self, radius: f64) -> Self {
        match &mut self.sphere {
            Some(sphere) => sphere.leave = Some(radius),
            None => self.misuses.push("only a Sphere has a leave radius: remove it"),
        }
        self
    }

    /// Sets the largest radius that a Sphere can be given at run time.
    pub fn max_radius(mut self, radius: f64) -> Self {
        match &mut self.sphere {
            Some(sphere) => sphere.max = Some(radius),
            None => self.misuses.push("only a Sphere has a maximum radius: remove it"),
        }
        self
    }

    /// Drops a ClientRegion's outermost cells until about this many entities are left.
    pub fn near_budget(mut self, entities: usize) -> Self {
        match &mut self.region {
            Some(region) => region.near = Some(entities),
            None => self.misuses.push("only a ClientRegion has a near budget: remove it"),
        }
        self
    }

    /// Keeps the session wherever the entity that it controls is.
    pub fn around_controlled(self) -> Self {
        Self { around: Some(Around::Controlled), ..self }
    }

    /// Keeps the session at one point of a realm that the schema declares.
    pub fn at<const N: usize>(mut self, realm: impl Into<String>, point: [f64; N]) -> Self {
        if self.at.replace(FixedPoint { realm: realm.into(), point: point.into() }).is_some() {
            self.misuses.push("it has two centres: remove one `at`");
        }
        self
    }

    /// Observes the entities of `A`.
    pub fn of<A: Archetype>(self) -> Self {
        self.of_named(A::NAME)
    }

    /// [`Profile::of`], by name.
    pub fn of_named(mut self, archetype: impl Into<String>) -> Self {
        self.of.push(archetype.into());
        self
    }

    /// Sends a frame on every tick, every 2nd or every 4th.
    pub fn every(self, ticks: u32) -> Self {
        Self { every: Some(ticks), ..self }
    }

    /// Sends updates from `beyond` this fraction of a Sphere's radius only once in `every` ticks, which may be up to a
    /// second. It is for the archetypes that have no bands of their own.
    pub fn band(mut self, every: u32, beyond: f64) -> Self {
        self.bands.push(Band { every, beyond, of: Vec::new() });
        self
    }

    /// A [`band`](Self::band) of `A`'s own. With `every` 1 it keeps `A` out of the other bands.
    pub fn band_of<A: Archetype>(self, every: u32, beyond: f64) -> Self {
        self.band_of_named(A::NAME, every, beyond)
    }

    /// [`Profile::band_of`], by name.
    pub fn band_of_named(mut self, archetype: impl Into<String>, every: u32, beyond: f64) -> Self {
        self.bands.push(Band { every, beyond, of: vec![archetype.into()] });
        self
    }

    /// Uses an explicit or a shared group set.
    pub fn group(mut self, set: impl Into<String>) -> Self {
        self.groups.insert(set.into(), SetUse { reach: None });
        self
    }

    /// Uses a region set, and holds each group whose extent is within `reach` metres.
    pub fn group_within(mut self, set: impl Into<String>, reach: f64) -> Self {
        self.groups.insert(set.into(), SetUse { reach: Some(reach) });
        self
    }

    /// Also sends counts by tile.
    pub fn aggregate(mut self, aggregate: Aggregate) -> Self {
        if self.aggregate.replace(aggregate).is_some() {
            self.misuses.push("it has two aggregates: count every archetype in one");
        }
        self
    }

    /// Also sends the tiles that the session's teams light, in a realm with fog, so that its client can draw that.
    pub fn fog(self) -> Self {
        Self { fog: true, ..self }
    }

    /// Uses another profile in realms of this kind. The variant inherits nothing.
    pub fn in_kind(mut self, kind: impl Into<String>, variant: Profile) -> Self {
        if self.variants.insert(kind.into(), variant).is_some() {
            self.misuses.push("it has two variants for one kind: remove one");
        }
        self
    }

    /// Shows nothing in realms of this kind.
    pub fn not_in(mut self, kind: impl Into<String>) -> Self {
        self.not_in.push(kind.into());
        self
    }

    /// Lists it in [`Schema::public_profiles`](crate::Schema::public_profiles). The engine itself admits nobody.
    pub fn public(self) -> Self {
        Self { public: true, ..self }
    }
}

/// How many entities of each archetype stand in each tile. It names no entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Aggregate {
    pub(crate) tile: f64,
    pub(crate) rate_hz: f64,
    pub(crate) of: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) radius: Option<f64>,
}

impl Aggregate {
    /// Counts in tiles whose side is `tile` metres, sent at most `rate_hz` times a second.
    pub fn new(tile: f64, rate_hz: f64) -> Self {
        Self { tile, rate_hz, of: Vec::new(), radius: None }
    }

    /// Counts the entities of `A`.
    pub fn of<A: Archetype>(self) -> Self {
        self.of_named(A::NAME)
    }

    /// [`Aggregate::of`], by name.
    pub fn of_named(mut self, archetype: impl Into<String>) -> Self {
        self.of.push(archetype.into());
        self
    }

    /// Sends only the tiles that come within `radius` metres of the viewpoint.
    pub fn within(self, radius: f64) -> Self {
        Self { radius: Some(radius), ..self }
    }
}
