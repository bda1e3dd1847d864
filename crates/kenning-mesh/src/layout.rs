//! Which worker owns what, as it is declared.

use kenning_core::Schema;
use kenning_core::mesh::Spaces;
use serde::{Deserialize, Serialize};

use crate::Plan;

pub(crate) const MOST_WORKERS: usize = 256;

/// The lowest and highest corners of a rectangle, in metres.
pub type Area = [[f64; 2]; 2];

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
    Area(Area),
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) balanced: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ghost_margin: Option<f64>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { workers: Vec::new(), hysteresis: 8.0, grace_ms: 5_000, balanced: Vec::new(), ghost_margin: None }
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

    /// Shares a realm of the schema out among all the workers, with borders that move to even their load. No shard may name it.
    ///
    /// A worker can then also join under a name that the layout does not have.
    pub fn balance(mut self, realm: impl Into<String>) -> Self {
        self.balanced.push(realm.into());
        self
    }

    /// Gives each worker ghosts of the others' entities that are within this many metres of its shards. By default it has none.
    pub fn ghost_margin(self, metres: f64) -> Self {
        Self { ghost_margin: Some(metres), ..self }
    }

    /// Sets how far past its worker's border an entity goes before it is handed over, 8 m by default.
    pub fn hysteresis(self, metres: f64) -> Self {
        Self { hysteresis: metres, ..self }
    }

    /// Sets how long a node may be silent before its entities or its sessions are given up, 5 s by default.
    pub fn grace_ms(self, grace_ms: u32) -> Self {
        Self { grace_ms, ..self }
    }

    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.workers.iter().map(|worker| worker.name.as_str())
    }

    pub(crate) fn check(&self, schema: &Schema) -> Result<(), String> {
        let require = |is_so: bool, problem: String| if is_so { Ok(()) } else { Err(problem) };
        let workers = usize::from(self.balanced.is_empty())..=MOST_WORKERS;
        require(workers.contains(&self.workers.len()), format!("give it 1 to {MOST_WORKERS} workers"))?;
        let is_margin = self.ghost_margin.is_none_or(|metres| metres > 0.0 && metres.is_finite());
        require(is_margin, "make `ghost_margin` finite and above 0".into())?;
        for (index, realm) in self.balanced.iter().enumerate() {
            let is_named = self.workers.iter().flat_map(|it| &it.shards).any(|it| it.realm.as_ref() == Some(realm));
            require(
                schema.bounds_of(realm).is_some(),
                format!("it balances {realm:?}, which is no realm of the schema"),
            )?;
            require(
                !is_named && !self.balanced[..index].contains(realm),
                format!("{realm:?} is balanced, so name it nowhere else"),
            )?;
        }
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
    pub(crate) fn territory(&self, spaces: Spaces<'_>, space: u64, plan: &Plan) -> Territory {
        let Some((name, [min, max])) = spaces.bounds(space) else { return Territory::default() };
        if let Some(index) = self.balanced.iter().position(|it| it == name) {
            return Territory(plan.areas(index));
        }
        let shards = || {
            plan.shard_owners().zip(&self.workers).flat_map(|(worker, it)| it.shards.iter().map(move |it| (worker, it)))
        };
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
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Territory(pub Vec<(u16, Area)>);

impl Territory {
    /// The workers with an area within `margin` of a box.
    #[inline]
    pub fn near(&self, [low, high]: [[f64; 3]; 2], margin: f64) -> impl Iterator<Item = u16> {
        let touches = move |[min, max]: Area| {
            (0..2).all(|axis| low[axis] <= max[axis] + margin && high[axis] >= min[axis] - margin)
        };
        self.0.iter().filter(move |(_, area)| touches(*area)).map(|&(worker, _)| worker)
    }
}
