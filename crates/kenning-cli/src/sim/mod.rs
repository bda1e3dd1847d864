//! `kenning sim`.

use std::path::PathBuf;

use crate::failure::BadInput;

/// Runs a script through the engine and its clients, on a virtual clock.
#[derive(clap::Args)]
pub struct Args {
    /// The world file, in TOML.
    world: PathBuf,
    /// The script, in JSON Lines. `-` reads standard input.
    script: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    Err(BadInput(format!("cannot run {} in {} yet", args.script.display(), args.world.display())).into())
}
