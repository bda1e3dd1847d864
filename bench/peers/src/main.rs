//! Kenning, the hand-written baseline and other libraries on the scene `plains`. `README.md` has the method.

mod check;
mod contest;
mod contestants;
mod grid;
mod heap;
mod report;
mod versions;

use std::io;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use kenning_bench::contest::BLOCKS;

use crate::contestants::Name;

/// Measures Kenning and other libraries on one scene, and checks every one's clients afterwards.
#[derive(Parser)]
#[command(bin_name = "bench/peers/run")]
struct Args {
    /// Run these contestants, and not all
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<Name>,
    /// How many timed blocks of ticks each contestant plays
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(BLOCKS).expect("there are blocks"))]
    blocks: NonZeroUsize,
    /// Print a line of JSON for each contestant
    #[arg(long)]
    json: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut names = Name::value_variants().to_vec();
    names.retain(|name| args.only.is_empty() || args.only.contains(name));
    let outcomes = contest::run(&names, args.blocks.get());
    let print = if args.json { report::print_json } else { report::print_table };
    print(&mut io::stdout(), &outcomes)?;
    ensure!(outcomes.iter().all(|outcome| outcome.figures.is_ok()), "not every contestant has a figure");
    Ok(())
}
