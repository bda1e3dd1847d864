//! Kenning's benchmarks, which `kenning bench` runs. `docs/performance.md` has the method and the figures.
//!
//! This crate serves that command, and its API is not stable.

pub mod attachments;
mod baseline;
pub mod contest;
mod figures;
mod fog;
mod game;
pub mod games;
pub mod growth;
mod mail;
pub mod mesh;
mod race;
mod rig;
mod rush;
mod scene;
pub mod sockets;
mod spectators;
mod verify;

pub use figures::{Figures, Stages};
pub use race::race;
pub use scene::{SCENES, Scene};

/// Why a run has no figure.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;
