//! `kenning sim`: the engine and its clients in one process, over real frames, on a virtual clock.

mod cluster;
mod conditions;
mod naming;
mod player;
mod report;
mod simulation;

use std::io::{self, Write};
use std::path::PathBuf;

use self::cluster::Cluster;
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
    /// Run it through a mesh in memory, with each realm cut along x into this many workers' shards.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,
    /// Run it through a mesh in memory, with the sessions dealt to this many gateways in turn.
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..=256))]
    gateways: Option<u16>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (server, schema) = world_file::load_with_schema(&args.world)?;
    let mut simulation = Simulation::new(match (args.workers, args.gateways) {
        (None, None) => Cluster::single(server),
        (workers, gateways) => Cluster::mesh(schema, workers.unwrap_or(1), gateways.unwrap_or(1))?,
    });
    let mut script = Script::open(&args.script)?;
    let mut stdout = io::stdout().lock();
    while let Some(op) = script.next_op()? {
        if let Some(line) = simulation.apply(op).map_err(|error| script.blame(&error))? {
            stdout.write_all(format!("{line}\n").as_bytes())?;
        }
    }
    Ok(())
}
