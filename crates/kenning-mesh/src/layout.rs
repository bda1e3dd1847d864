//! Which worker owns what.

use kenning_core::mesh::Spaces;
use kenning_core::{Schema, Server};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::MeshError;

const MOST_WORKERS: usize = 256;

/// A realm, or part of one. Parts are cut along x and y, and stand at every height.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Shard {
    realm: Option<String>,
    part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Area([[f64; 2]; 2]),
    Slice { index: u32, count: u32 },
}

impl Shard {
    /// The whole realm of this name, whenever it is open.
    pub fn realm(name: impl Into<String>) -> Self {
        Self { realm: Some(name.into()), ..Self::other_realms() }
    }

    /// Each realm that no shard names.
    pub fn other_realms() -> Self {
        Self { realm: None, part: Part::Slice { index: 0, count: 1 } }
    }

    /// Narrows it to a rectangle, in metres.
    pub fn area(self, min: impl Into<[f64; 2]>, max: impl Into<[f64; 2]>) -> Self {
        Self { part: Part::Area([min.into(), max.into()]), ..self }
    }

    /// Narrows it to one of `count` equal strips along x, numbered from 0.
    pub fn slice(self, index: u32, count: u32) -> Self {
        Self { part: Part::Slice { index, count }, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Assignment {
    name: String,
    shards: Vec<Shard>,
}

/// The workers of a mesh, and the shards of each. An entity that is in no shard stays with the worker that has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Layout {
    workers: Vec<Assignment>,
    pub(crate) hysteresis: f64,
    pub(crate) grace_ms: u32,
}

impl Default for Layout {
    fn default() -> Self {
        Self { workers: Vec::new(), hysteresis: 8.0, grace_ms: 5_000 }
    }
}

impl Layout {
    /// With no workers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a worker. One process at a time runs under its name.
    pub fn worker(mut self, name: impl Into<String>, shards: impl IntoIterator<Item = Shard>) -> Self {
        self.workers.push(Assignment { name: name.into(), shards: shards.into_iter().collect() });
        self
    }

    /// Sets how far past its worker's border an entity goes before it is handed over, 8 m by default.
    pub fn hysteresis(self, metres: f64) -> Self {
        Self { hysteresis: metres, ..self }
    }

    /// Sets how long a node may be silent before its entities or its sessions are given up, 5 s by default.
    pub fn grace_ms(self, grace_ms: u32) -> Self {
        Self { grace_ms, ..self }
    }

    fn check(&self) -> Result<(), String> {
        let require = |is_so: bool, problem: String| if is_so { Ok(()) } else { Err(problem) };
        require((1..=MOST_WORKERS).contains(&self.workers.len()), format!("give it 1 to {MOST_WORKERS} workers"))?;
        require(
            self.hysteresis >= 0.0 && self.hysteresis.is_finite(),
            "make `hysteresis` finite and 0 or more".into(),
        )?;
        require(self.grace_ms >= 1_000, "make `grace_ms` at least 1,000".into())?;
        for (index, Assignment { name, shards }) in self.workers.iter().enumerate() {
            let is_first = self.workers[..index].iter().all(|other| other.name != *name);
            require(is_first, format!("two workers are named {name:?}: rename one"))?;
            let is_sound = |shard: &Shard| match shard.part {
                Part::Area([min, max]) => {
                    (0..2).all(|axis| min[axis] < max[axis] && (max[axis] - min[axis]).is_finite())
                }
                Part::Slice { index, count } => index < count,
            };
            require(shards.iter().all(is_sound), format!("a shard of {name:?} is empty: check its area or its slice"))?;
        }
        Ok(())
    }

    /// How an open realm is shared out.
    pub(crate) fn territory(&self, spaces: Spaces<'_>, space: u64) -> Territory {
        let Some((name, [min, max])) = spaces.bounds(space) else { return Territory::default() };
        let shards = || (0..).zip(&self.workers).flat_map(|(worker, it)| it.shards.iter().map(move |it| (worker, it)));
        let name = Some(name).filter(|&name| shards().any(|(_, shard)| shard.realm.as_deref() == Some(name)));
        let area = |part| match part {
            Part::Area(area) => area,
            Part::Slice { index, count } => {
                let border = |index: u32| match index {
                    _ if index == count => max[0],
                    _ => min[0] + (max[0] - min[0]) * f64::from(index) / f64::from(count),
                };
                [[border(index), min[1]], [border(index + 1), max[1]]]
            }
        };
        let shards = shards().filter(|(_, shard)| shard.realm.as_deref() == name);
        Territory(shards.map(|(worker, shard)| (worker, area(shard.part))).collect())
    }
}

/// The areas of one realm, each with its worker.
#[derive(Debug, Default)]
pub(crate) struct Territory(Vec<(u16, [[f64; 2]; 2])>);

impl Territory {
    /// The workers with an area within `margin` of a box.
    #[inline]
    pub fn near(&self, [low, high]: [[f64; 3]; 2], margin: f64) -> impl Iterator<Item = u16> {
        let touches = move |[min, max]: [[f64; 2]; 2]| {
            (0..2).all(|axis| low[axis] <= max[axis] + margin && high[axis] >= min[axis] - margin)
        };
        self.0.iter().filter(move |(_, area)| touches(*area)).map(|&(worker, _)| worker)
    }
}

/// All that the nodes of a mesh must agree on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    pub(crate) schema: Schema,
    pub(crate) layout: Layout,
}

impl Declarations {
    /// Checks a schema and a layout.
    pub fn new(schema: Schema, layout: Layout) -> Result<Self, MeshError> {
        let declarations = Self { schema, layout };
        declarations.check()?;
        Ok(declarations)
    }

    pub(crate) fn check(&self) -> Result<(), MeshError> {
        Server::new(self.schema.clone())?;
        self.layout.check().map_err(MeshError::Layout)
    }

    /// The workers' names, in the order of their indices.
    pub fn workers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.layout.workers.iter().map(|worker| worker.name.as_str())
    }

    pub(crate) fn to_json(&self) -> Json {
        serde_json::to_value(self).expect("declarations are plain data")
    }

    pub(crate) fn hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.to_json().to_string().as_bytes())
    }
}

/// The path to the first place at which two values differ.
pub(crate) fn first_difference(ours: &Json, theirs: &Json) -> Option<String> {
    let (Json::Object(ours), Json::Object(theirs)) = (ours, theirs) else {
        return (ours != theirs).then(String::new);
    };
    let within = |key: &String| {
        let rest = first_difference(ours.get(key).unwrap_or(&Json::Null), theirs.get(key).unwrap_or(&Json::Null))?;
        Some(format!("{}{}{rest}", key.escape_debug(), if rest.is_empty() { "" } else { "." }))
    };
    ours.keys().chain(theirs.keys()).find_map(within).or_else(|| ours.keys().ne(theirs.keys()).then(String::new))
}
