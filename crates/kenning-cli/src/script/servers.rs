//! Where a script's entities live: on one server, or on the workers of a mesh.

use std::ops::{Index, IndexMut};

use kenning::mesh::Worker;
use kenning_core::{RealmId, Server};

/// A script opens and closes each realm on all of them in the same order, so a realm has one handle throughout.
pub enum Servers {
    One(Box<Server>),
    Workers(Vec<Worker>),
}

impl Servers {
    pub fn workers(&mut self) -> &mut [Worker] {
        match self {
            Self::One(_) => &mut [],
            Self::Workers(workers) => workers,
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Workers(workers) => workers.len(),
        }
    }

    /// The index of the one whose shard has a point.
    pub fn owner_of(&self, realm: RealmId, point: [f64; 3]) -> usize {
        match self {
            Self::One(_) => 0,
            Self::Workers(workers) => workers.iter().position(|worker| worker.owns(realm, point)).unwrap_or(0),
        }
    }
}

impl Index<usize> for Servers {
    type Output = Server;

    fn index(&self, index: usize) -> &Server {
        match self {
            Self::One(server) => server,
            Self::Workers(workers) => workers[index].server(),
        }
    }
}

impl IndexMut<usize> for Servers {
    fn index_mut(&mut self, index: usize) -> &mut Server {
        match self {
            Self::One(server) => server,
            Self::Workers(workers) => workers[index].server_mut(),
        }
    }
}
