//! `kenning bench`: Kenning against a hand-written loop.

mod action;
mod lossy;
mod sockets;

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::value_parser;
use kenning_bench::games::{GAMES, GameScene, SIEGE, Trace, cost_of_sight, under_budget};
use kenning_bench::growth::{self, Heap, Row};
use kenning_bench::{Failure, Figures, SCENES, attachments, mesh, race};
use stats_alloc::INSTRUMENTED_SYSTEM;

use crate::failure::BadInput;

#[global_allocator]
static HEAP: &Heap = &INSTRUMENTED_SYSTEM;

const HEADING: &str = "scene     ms/tick   p99 ms  baseline  speed-up   copy ms  B/s a session  baseline  fewer bytes";
const DETAILS: &str =
    "scene     records  B/record  B/mover-tick   ms: receive    write      aim  project    index   gather";
const OTHER_THAN_SOCKETS: [&str; 12] = [
    "scene",
    "trace",
    "rate",
    "players",
    "threads",
    "growth",
    "mesh",
    "budget",
    "lossy",
    "action",
    "sight",
    "attachments",
];

/// Measures ticks and bytes against a hand-written loop, and checks the clients afterwards.
#[derive(clap::Args)]
pub struct Args {
    /// Run one scene, and not all
    #[arg(long, value_name = "NAME", value_parser = scene_names())]
    scene: Option<String>,
    /// Run `siege` with players who replay a recording: CSV, plain or gzipped, with the columns tick, id, x and y, and
    /// perhaps z, yaw, pitch and health. Lengths are in metres with z up, and angles in degrees
    #[arg(long, value_name = "FILE", conflicts_with_all = ["scene", "growth", "mesh"])]
    trace: Option<PathBuf>,
    /// The recording's ticks a second
    #[arg(long, value_name = "HZ", default_value = "30", value_parser = value_parser!(u32).range(1..=500))]
    #[arg(requires = "trace", conflicts_with_all = ["scene", "growth", "mesh"])]
    rate: u32,
    /// How many players replay the recording, among as many creatures
    #[arg(long, value_name = "N", default_value = "1000")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=GameScene::MOST_PLAYERS as u64))]
    #[arg(requires = "trace", conflicts_with_all = ["scene", "growth", "mesh"])]
    players: usize,
    /// How many threads run a tick. The baseline always has one
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// Measure how time and memory grow, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "threads"])]
    growth: bool,
    /// Measure workers and gateways, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "threads", "growth"])]
    mesh: bool,
    /// Measure what this many bytes a second for each session leave of `siege`, in place of the scenes
    #[arg(long, value_name = "BYTES", conflicts_with_all = ["scene", "trace", "threads", "growth", "mesh"])]
    budget: Option<u32>,
    /// Compare a stream with datagrams on links that lose packets, in place of the scenes. It takes --trace
    #[arg(long, conflicts_with_all = ["scene", "threads", "growth", "mesh", "budget"])]
    lossy: bool,
    /// Measure prediction and rewinding, in place of the scenes. It takes --trace
    #[arg(long, conflicts_with_all = ["scene", "threads", "growth", "mesh", "budget", "lossy"])]
    action: bool,
    /// Measure team fields, hiding, viewpoints and fog, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "trace", "threads", "growth", "mesh", "budget", "lossy", "action"])]
    sight: bool,
    /// Measure ships with passengers against free movers, in place of the scenes
    #[arg(long, conflicts_with_all = ["scene", "trace", "threads", "growth", "mesh", "budget", "lossy", "action", "sight"])]
    attachments: bool,
    /// Measure the processor time that sockets take, against a bare loop, in place of the scenes
    #[arg(long, conflicts_with_all = OTHER_THAN_SOCKETS)]
    sockets: bool,
    /// How many bots are on those sockets
    #[arg(long, value_name = "N", default_value = "2000", value_parser = value_parser!(u16).range(1..=20_000))]
    #[arg(requires = "sockets", conflicts_with_all = OTHER_THAN_SOCKETS)]
    bots: u16,
    /// Print a line of JSON for each result
    #[arg(long)]
    json: bool,
}

fn scene_names() -> PossibleValuesParser {
    PossibleValuesParser::new(GAMES.iter().map(|game| game.name).chain(SCENES.map(|scene| scene.name)))
}

pub fn run(args: Args) -> Result<()> {
    let (json, threads) = (args.json, args.threads.get());
    let outcome = match &args {
        Args { growth: true, .. } => growth::measure(HEAP, |row| print_row(&row, json)),
        Args { mesh: true, .. } => mesh::measure(HEAP, |row| print_row(&row, json)).and_then(|comparison| {
            let line = if json { serde_json::to_string(&comparison)? + "\n" } else { String::new() };
            Ok(write!(io::stdout(), "{line}")?)
        }),
        Args { sight: true, .. } => cost_of_sight(|row| print_row(&row, json)),
        Args { attachments: true, .. } => attachments::measure(|row| print_row(&row, json)),
        Args { sockets: true, bots, .. } => {
            // Each of the two servers has them all.
            crate::bots::allow_sockets(2 * u64::from(*bots), &format!("{bots} bots"))?;
            sockets::run(usize::from(*bots), json)
        }
        Args { budget: Some(bytes), .. } => {
            under_budget(*bytes).and_then(|rows| rows.iter().try_for_each(|row| print_row(row, json)))
        }
        Args { trace: Some(path), .. } => {
            let scene = GameScene::replaying(read_trace(path, args.rate)?, args.players);
            if args.lossy {
                lossy::run(&[scene], json)
            } else if args.action {
                action::run(&scene, json)
            } else {
                print_scenes(std::iter::once_with(|| scene.race(threads)), json)
            }
        }
        Args { action: true, .. } => action::run(&SIEGE, json),
        Args { lossy: true, .. } => lossy::run(&GAMES, json),
        _ => {
            let is_chosen = |name: &str| args.scene.as_ref().is_none_or(|chosen| chosen == name);
            let games = GAMES.into_iter().filter(|game| is_chosen(game.name)).map(|game| game.race(threads));
            let others = SCENES.into_iter().filter(|scene| is_chosen(scene.name)).map(|scene| race(scene, threads));
            print_scenes(games.chain(others), json)
        }
    };
    outcome.map_err(|failure| match failure.downcast::<io::Error>() {
        Ok(error) => anyhow!(*error),
        Err(failure) => anyhow!(failure).context("the benchmark has no figure"),
    })
}

fn read_trace(path: &Path, tick_hz: u32) -> Result<Trace, BadInput> {
    let file = File::open(path).map_err(|error| BadInput(format!("{}: {error}", path.display())))?;
    Trace::read(file, tick_hz).map_err(|error| BadInput(format!("{}: {error}", path.display())))
}

fn print_row(row: &Row, json: bool) -> Result<(), Failure> {
    let precision = if row.unit.starts_with("x ") || row.unit == "%" { 2 } else { 0 };
    let plain = format!("{:<62} {:>8.precision$} {}", row.what, row.value, row.unit);
    Ok(writeln!(io::stdout(), "{}", if json { serde_json::to_string(row)? } else { plain })?)
}

/// Prints each race as it ends, and then the details of all.
fn print_scenes(mut races: impl Iterator<Item = Result<Figures, Failure>>, json: bool) -> Result<(), Failure> {
    let mut out = io::stdout();
    if json {
        return races.try_for_each(|figures| Ok(writeln!(out, "{}", serde_json::to_string(&figures?)?)?));
    }
    writeln!(out, "{HEADING}")?;
    let mut all = Vec::new();
    for figures in races {
        let figures = figures?;
        writeln!(out, "{}", table_row(&figures))?;
        all.push(figures);
    }
    writeln!(out, "\n{DETAILS}")?;
    all.iter().try_for_each(|figures| writeln!(out, "{}", details_row(figures)))?;
    for (scene, players) in all.iter().filter_map(|figures| Some((figures.scene, figures.players?))) {
        let (speed, segments, yaws) = (players.median_speed, 100.0 * players.segment_share, 100.0 * players.yaw_share);
        writeln!(
            out,
            "\nThe players of {scene} go at a median of {speed:.1} m/s, with a new segment in {segments:.0}% of ticks and a \
             new yaw in {yaws:.0}%."
        )?;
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

fn details_row(figures: &Figures) -> String {
    let stages = &figures.stages_ms;
    format!(
        "{:<8} {:>7.1}% {:>9.2} {:>13.2} {:>13} {:>8.3} {:>8.3} {:>8.3} {:>8.3} {:>8.3}",
        figures.scene,
        100.0 * figures.record_share,
        figures.bytes_per_record,
        figures.bytes_per_mover_tick,
        stages.receive.map_or("-".to_owned(), |ms| format!("{ms:.3}")),
        stages.write,
        stages.aim,
        stages.project,
        stages.index,
        stages.gather,
    )
}
