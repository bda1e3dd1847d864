//! The declaration of a realm.

use kenning_wire::codec::Put;
use serde::{Deserialize, Serialize};

/// A separate space, with its own bounds and grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Realm {
    pub(crate) min: Vec<f64>,
    pub(crate) max: Vec<f64>,
    pub(crate) cell: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) position_bits: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<String>,
    #[serde(default)]
    pub(crate) tag: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<String>,
    #[serde(default)]
    pub(crate) simulation_only: bool,
    #[serde(default)]
    pub(crate) unobserved: Unobserved,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fog: Option<Fog>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fog {
    pub tile: f64,
}

/// What a realm's simulation should do while no session is in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unobserved {
    /// Run on every tick.
    #[default]
    Run,
    /// Run one tick in this many.
    Every(u32),
    /// Run for this many ticks, and then sleep until a session comes.
    SleepAfter(u32),
}

impl Realm {
    /// A realm of two axes, with 64 m cells.
    pub fn flat(min: impl Into<[f64; 2]>, max: impl Into<[f64; 2]>) -> Self {
        Self::between(min.into().into(), max.into().into())
    }

    /// A realm of three axes, with 64 m cells. If it is only one cell tall, its tests ignore z.
    pub fn volume(min: impl Into<[f64; 3]>, max: impl Into<[f64; 3]>) -> Self {
        Self::between(min.into().into(), max.into().into())
    }

    fn between(min: Vec<f64>, max: Vec<f64>) -> Self {
        Self {
            min,
            max,
            cell: 64.0,
            position_bits: None,
            kind: None,
            tag: 0,
            parent: None,
            simulation_only: false,
            unobserved: Unobserved::Run,
            fog: None,
        }
    }

    /// A number for a realm of this name and geometry, which is never 0 and the same on every node of a mesh.
    pub(crate) fn space(&self, name: &str) -> u64 {
        let mut bytes = Vec::new();
        [name, self.kind.as_deref().unwrap_or_default()].into_iter().for_each(|text| bytes.bytes(text));
        self.min.iter().chain(&self.max).chain([&self.cell]).for_each(|&metres| bytes.f64(metres));
        [self.position_bits.unwrap_or(0).into(), self.tag].into_iter().for_each(|number: u64| bytes.var(number));
        self.fog.into_iter().for_each(|fog| bytes.f64(fog.tile));
        xxhash_rust::xxh3::xxh3_64(&bytes).max(1)
    }

    /// Sets the side of a cell. About a third of the view radius is good.
    pub fn cell(self, metres: f64) -> Self {
        Self { cell: metres, ..self }
    }

    /// Sets the width of a coordinate, from 8 to 32 bits. The longest side has `2^bits` quanta. By default it is 24,
    /// or as much more as the tolerances need. A width that is set stands, even if it is too coarse for them.
    pub fn position_bits(self, bits: u8) -> Self {
        Self { position_bits: Some(bits), ..self }
    }

    /// Sets its kind, by which profiles choose their variant.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// Sets a number that clients are told, such as which map to load.
    pub fn tag(self, tag: u64) -> Self {
        Self { tag, ..self }
    }

    /// Puts it below an open realm, for events that are routed to a subtree.
    pub fn parent(self, name: impl Into<String>) -> Self {
        Self { parent: Some(name.into()), ..self }
    }

    /// Covers it with fog of war, in square tiles of this side. It may be up to 4,096 tiles across.
    pub fn fog(self, tile: f64) -> Self {
        Self { fog: Some(Fog { tile }), ..self }
    }

    /// Keeps sessions out of it.
    pub fn simulation_only(self) -> Self {
        Self { simulation_only: true, ..self }
    }

    /// Sets what [`Server::realms_to_step`](crate::Server::realms_to_step) says of it while it has no session.
    pub fn unobserved(self, unobserved: Unobserved) -> Self {
        Self { unobserved, ..self }
    }
}
