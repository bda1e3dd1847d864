//! How the workers of a mesh share the demo's world out.

use kenning::mesh::{Layout, Shard};

/// It runs between two rows of towns, a short walk east of where players arrive.
const BORDER: f32 = 240.0;

/// The part of the world that one process simulates.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Share {
    #[value(skip)]
    Whole,
    /// The planet up to x = 240
    West,
    /// The rest of the planet, and every other realm
    East,
}

impl Share {
    pub const WORKERS: [&str; 2] = ["west", "east"];

    pub fn layout() -> Layout {
        let strip = |west: f32, east: f32| Shard::realm("planet").area([west.into(), -2048.0], [east.into(), 2048.0]);
        let [west, east] = Self::WORKERS;
        Layout::new()
            .worker(west, [strip(-2048.0, BORDER)])
            .worker(east, [strip(BORDER, 2048.0), Shard::other_realms()])
    }

    /// Its worker's index in the layout.
    pub fn index(self) -> usize {
        usize::from(self == Self::East)
    }

    /// How many processes there are in all.
    pub fn count(self) -> usize {
        if self == Self::Whole { 1 } else { Self::WORKERS.len() }
    }

    pub fn has(self, is_on_planet: bool, x: f32) -> bool {
        self == Self::Whole || (self == Self::West) == (is_on_planet && x < BORDER)
    }
}
