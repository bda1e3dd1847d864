//! How the workers of a mesh share the demo's world out.

use kenning::mesh::{Area, Layout, Shard, Worker, WorkerState};

use super::schema::PLANET;

/// Those that the mesh starts with. Others can join under any name.
pub const WORKERS: [&str; 2] = ["west", "east"];
/// In metres. A player can pick any door of a town that it holds.
const GHOST_MARGIN: f64 = 300.0;
const MOST_WORKERS: usize = 256;

pub fn layout() -> Layout {
    let [west, east] = WORKERS;
    Layout::new().worker(west, []).worker(east, [Shard::other_realms()]).balance(PLANET).ghost_margin(GHOST_MARGIN)
}

/// The part of the world that one process spawns as it starts.
pub enum Share {
    Whole,
    Part { index: usize, of_planet: Vec<Area>, has_other_realms: bool },
}

impl Share {
    pub fn of(worker: &Worker, name: &str) -> Self {
        let borders = worker.server().realm(PLANET).into_iter().flat_map(|planet| worker.borders(planet));
        let of_planet = borders.filter(|(owner, _)| *owner == name).map(|(_, area)| area).collect();
        // One that comes back after a drain is handed what it had.
        let has_other_realms =
            name == WORKERS[1] && worker.plan().workers().any(|it| it == (name, WorkerState::Active));
        Self::Part { index: worker.index(), of_planet, has_other_realms }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }

    /// The process's `nth` number, which no other has.
    pub fn number(&self, nth: usize) -> u32 {
        match self {
            Self::Whole => 1 + nth as u32,
            Self::Part { index, .. } => (1 + nth * MOST_WORKERS + index) as u32,
        }
    }

    pub fn has(&self, is_on_planet: bool, at: [f32; 2]) -> bool {
        let is_in = |[min, max]: &Area| (0..2).all(|axis| (min[axis]..max[axis]).contains(&at[axis].into()));
        match self {
            Self::Whole => true,
            Self::Part { of_planet, .. } if is_on_planet => of_planet.iter().any(is_in),
            Self::Part { has_other_realms, .. } => *has_other_realms,
        }
    }
}
