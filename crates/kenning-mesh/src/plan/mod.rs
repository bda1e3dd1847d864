//! The layout as it stands while the game runs: which workers there are, and where their borders lie.

mod balancer;
mod tree;

use serde::{Deserialize, Serialize};

use crate::layout::{Area, MOST_WORKERS};
use crate::{Declarations, MeshError};
pub(crate) use balancer::{QUANTILES, Report, Spread};
use tree::Tree;

/// What a worker is to the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkerState {
    /// It has started, and is given nothing yet.
    Joining,
    /// It has its share.
    Active,
    /// It is handing all that it has to the others.
    Draining,
    /// It has gone. Its index is kept for its name, until another name needs it.
    Left,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    name: String,
    state: WorkerState,
}

/// One version of a mesh's layout. A [`Bus`](crate::Bus) keeps it in the bucket, and tells its node of each.
///
/// It only says where entities should go. A handover decides who owns one, so nodes may have different versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    version: u64,
    /// The hash of the newest declarations.
    pub(crate) declarations: u64,
    /// By index. Those that the layout lists come first.
    workers: Vec<Member>,
    /// For each of those, the worker that has its shards.
    shard_owners: Vec<u16>,
    /// For each realm that is balanced.
    partitions: Vec<Tree>,
}

impl Plan {
    /// The first version, in which the listed workers have equal parts of each balanced realm.
    pub fn new(declarations: &Declarations) -> Self {
        let workers: Vec<_> =
            declarations.workers().map(|it| Member { name: it.to_owned(), state: WorkerState::Active }).collect();
        let shard_owners: Vec<u16> = (0..).take(workers.len()).collect();
        let bounds = declarations.layout.balanced.iter().filter_map(|realm| declarations.schema.bounds_of(realm));
        let partitions = bounds.map(|bounds| Tree::even(bounds, &shard_owners)).collect();
        Self { version: 1, declarations: declarations.hash(), workers, shard_owners, partitions }
    }

    /// It rises with each change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Each worker that there has been, in the order of their indices.
    pub fn workers(&self) -> impl ExactSizeIterator<Item = (&str, WorkerState)> {
        self.workers.iter().map(|member| (member.name.as_str(), member.state))
    }

    /// The next version, with a place for a worker of this name, and its index. One that is active keeps all that it had.
    pub fn with_worker(&self, name: &str) -> Result<(Self, u16), MeshError> {
        let (mut next, index) = self.with_index_for(name)?;
        if next.in_state(WorkerState::Active).next().is_none() {
            next.workers[usize::from(index)].state = WorkerState::Active;
            next.partitions.iter_mut().for_each(|tree| *tree = Tree::even(tree.bounds(), &[index]));
        } else if next.state(index) != WorkerState::Active {
            next.workers[usize::from(index)].state = WorkerState::Joining;
        }
        Ok((next, index))
    }

    /// The next version, in which a name has an index.
    pub(crate) fn with_index_for(&self, name: &str) -> Result<(Self, u16), MeshError> {
        let mut next = self.next();
        if let Some(index) = self.index_of(name) {
            return Ok((next, index));
        } else if self.partitions.is_empty() {
            let names: Vec<_> = self.workers().map(|(name, _)| name).collect();
            return Err(MeshError::Layout(format!("it has no worker {name:?}: use one of {names:?}")));
        }
        let spare = || self.in_state(WorkerState::Left).map(usize::from).find(|&it| it >= self.shard_owners.len());
        let index = Some(self.workers.len()).filter(|&it| it < MOST_WORKERS).or_else(spare);
        let index = index.ok_or_else(|| MeshError::Layout(format!("it has {MOST_WORKERS} workers: drain one")))?;
        next.workers.splice(
            index..self.workers.len().min(index + 1),
            [Member { name: name.to_owned(), state: WorkerState::Left }],
        );
        Ok((next, index as u16))
    }

    /// The next version, in which the others have all that a worker had.
    pub fn draining(&self, name: &str) -> Result<Self, MeshError> {
        let refusal = |why: &str| MeshError::Undrainable(format!("worker {name:?}: {why}"));
        let index = self.index_of(name).filter(|&it| self.state(it) != WorkerState::Left);
        let index = index.ok_or_else(|| refusal("the mesh has none of that name"))?;
        let mut next = self.with(index, WorkerState::Draining);
        let shards = |worker: &u16| self.shard_owners.iter().filter(|&it| it == worker).count();
        let heir =
            next.in_state(WorkerState::Active).min_by_key(shards).ok_or_else(|| refusal("it is the last one"))?;
        next.shard_owners.iter_mut().filter(|holder| **holder == index).for_each(|holder| *holder = heir);
        next.partitions.iter_mut().for_each(|tree| tree.remove(index, heir));
        Ok(next)
    }

    pub(crate) fn next(&self) -> Self {
        Self { version: self.version + 1, ..self.clone() }
    }

    /// The next version, for declarations that add to its own.
    pub(crate) fn declaring(&self, hash: u64) -> Self {
        Self { declarations: hash, ..self.next() }
    }

    /// The first version for other declarations, to follow this one.
    pub(crate) fn replaced(&self, declarations: &Declarations) -> Self {
        Self { version: self.version + 1, ..Self::new(declarations) }
    }

    /// The next version, in which a worker has the shards that are listed for it. The balancer gives it its part of the rest.
    pub(crate) fn activating(&self, index: u16) -> Self {
        let mut next = self.with(index, WorkerState::Active);
        next.shard_owners.get_mut(usize::from(index)).into_iter().for_each(|holder| *holder = index);
        next
    }

    /// The next version, for a worker that has been drained.
    pub(crate) fn without(&self, index: u16) -> Self {
        self.with(index, WorkerState::Left)
    }

    fn with(&self, index: u16, state: WorkerState) -> Self {
        let mut next = self.next();
        next.workers[usize::from(index)].state = state;
        next
    }

    pub(crate) fn index_of(&self, name: &str) -> Option<u16> {
        (0..).zip(&self.workers).find(|(_, member)| member.name == name).map(|(index, _)| index)
    }

    pub(crate) fn name(&self, index: u16) -> &str {
        &self.workers[usize::from(index)].name
    }

    #[inline]
    pub(crate) fn state(&self, index: u16) -> WorkerState {
        self.workers.get(usize::from(index)).map_or(WorkerState::Left, |member| member.state)
    }

    pub(crate) fn in_state(&self, state: WorkerState) -> impl Iterator<Item = u16> {
        (0..).zip(&self.workers).filter(move |(_, member)| member.state == state).map(|(index, _)| index)
    }

    /// Those that have not left.
    pub(crate) fn present(&self) -> impl Iterator<Item = u16> {
        (0..).zip(&self.workers).filter(|(_, member)| member.state != WorkerState::Left).map(|(index, _)| index)
    }

    pub(crate) fn shard_owners(&self) -> impl Iterator<Item = u16> {
        self.shard_owners.iter().copied()
    }

    /// Those of the balanced realm with this index, each with its worker.
    pub(crate) fn areas(&self, index: usize) -> Vec<(u16, Area)> {
        self.partitions[index].areas()
    }

    /// Checks one that another node made.
    pub(crate) fn check(&self, declarations: &Declarations) -> Result<(), MeshError> {
        let is_active = |worker: u16| self.state(worker) == WorkerState::Active;
        let is_sound = (self.shard_owners.len()..=MOST_WORKERS).contains(&self.workers.len())
            && self.shard_owners.len() == declarations.workers().len()
            && self.shard_owners().all(is_active)
            && self.partitions.len() == declarations.layout.balanced.len()
            && self.partitions.iter().all(|tree| tree.is_sound() && tree.workers().all(is_active))
            && self.version < 1 << 53;
        if is_sound { Ok(()) } else { Err(MeshError::Layout("its plan is for other declarations".into())) }
    }
}
