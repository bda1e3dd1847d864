//! `kenning sim`: the engine and its clients in one process, over real frames, on a virtual clock.

mod naming;
mod player;
mod report;
mod simulation;

use std::io::{self, Write};
use std::path::PathBuf;

use self::simulation::Simulation;
use crate::script::Script;
use crate::world_file;

/// Runs a script through the engine and its clients, on a virtual clock.
#[derive(clap::Args)]
pub struct Args {
    /// The world file, in TOML.
    world: PathBuf,
    /// The script, in JSON Lines. `-` reads standard input.
    script: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut simulation = Simulation::new(world_file::load(&args.world)?);
    let mut script = Script::open(&args.script)?;
    let mut stdout = io::stdout().lock();
    while let Some(op) = script.next_op()? {
        if let Some(line) = simulation.apply(op).map_err(|error| script.blame(&error))? {
            stdout.write_all(format!("{line}\n").as_bytes())?;
        }
    }
    Ok(())
}
