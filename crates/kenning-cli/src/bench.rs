//! `kenning bench`: Kenning against a hand-written loop.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use clap::builder::PossibleValuesParser;
use kenning_bench::growth::{self, Heap, Row};
use kenning_bench::{Failure, Figures, SCENES, mesh, race};
use stats_alloc::INSTRUMENTED_SYSTEM;

#[global_allocator]
static HEAP: &Heap = &INSTRUMENTED_SYSTEM;

const HEADING: &str = "scene     ms/tick   p99 ms  baseline  speed-up   copy ms  B/s a session  baseline  fewer bytes";

/// Measures ticks and bytes against a hand-written loop, and checks the clients afterwards.
#[derive(clap::Args)]
pub struct Args {
    /// Run one scene, and not all
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(SCENES.map(|scene| scene.name)))]
    scene: Option<String>,
    /// How many threads gather sessions. The baseline always has one
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// Measure how time and memory grow, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "threads"])]
    growth: bool,
    /// Measure workers and gateways, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "threads", "growth"])]
    mesh: bool,
    /// Print a line of JSON for each result
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let outcome = match args {
        Args { growth: true, json, .. } => growth::measure(HEAP, |row| print_row(&row, json)),
        Args { mesh: true, json, .. } => mesh::measure(HEAP, |row| print_row(&row, json)),
        _ => print_scenes(&args),
    };
    outcome.map_err(|failure| match failure.downcast::<io::Error>() {
        Ok(error) => anyhow!(*error),
        Err(failure) => anyhow!(failure).context("the benchmark has no figure"),
    })
}

fn print_row(row: &Row, json: bool) -> Result<(), Failure> {
    let precision = if row.unit.starts_with("x ") { 2 } else { 0 };
    let plain = format!("{:<62} {:>8.precision$} {}", row.what, row.value, row.unit);
    Ok(writeln!(io::stdout(), "{}", if json { serde_json::to_string(row)? } else { plain })?)
}

fn print_scenes(args: &Args) -> Result<(), Failure> {
    if !args.json {
        writeln!(io::stdout(), "{HEADING}")?;
    }
    for scene in SCENES.into_iter().filter(|scene| args.scene.as_ref().is_none_or(|name| name == scene.name)) {
        let figures = race(scene, args.threads.get())?;
        writeln!(io::stdout(), "{}", if args.json { serde_json::to_string(&figures)? } else { table_row(&figures) })?;
    }
    Ok(())
}

fn table_row(figures: &Figures) -> String {
    format!(
        "{:<8} {:>8.3} {:>8.3} {:>9.3} {:>8.2}x {:>9.3} {:>14.0} {:>9.0} {:>11.2}x",
        figures.scene,
        figures.ms_per_tick,
        figures.p99_ms,
        figures.baseline_ms_per_tick,
        figures.baseline_ms_per_tick / figures.ms_per_tick,
        figures.copy_ms_per_tick,
        figures.bytes_per_session_s,
        figures.baseline_bytes_per_session_s,
        figures.baseline_bytes_per_session_s / figures.bytes_per_session_s,
    )
}
