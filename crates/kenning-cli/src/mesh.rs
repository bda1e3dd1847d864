//! `kenning mesh`: looks at a running mesh, and drains its nodes.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kenning::mesh::{Console, MeshStatus, Vitals, WorkerState, WorkerStatus};

use crate::nats::{self, MeshArgs};
use crate::text::printable;

const POLL_PERIOD: Duration = Duration::from_millis(250);

/// Looks at a running mesh, or drains one of its workers or gateways.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lists the workers and the gateways, with their borders and their load
    Status {
        #[command(flatten)]
        mesh: MeshArgs,
        /// Print one line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Has a node pass all that it has to the others and stop, and waits until it has
    Drain {
        #[command(flatten)]
        node: Node,
        #[command(flatten)]
        mesh: MeshArgs,
        /// Fail if it is not done after this many seconds. With 0, do not wait. The drain goes on in any case
        #[arg(long, value_name = "N", default_value = "300")]
        timeout: u32,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Node {
    /// The worker's name
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// The gateway's slot
    #[arg(long, value_name = "SLOT")]
    gateway: Option<u8>,
}

pub fn run(Args { action }: Args) -> Result<()> {
    let (Action::Status { mesh, .. } | Action::Drain { mesh, .. }) = &action;
    let console = Console::open(&mesh.options.config(&mesh.nats)).map_err(nats::blame)?;
    let report = match action {
        Action::Status { json: true, .. } => serde_json::to_string(&console.status()?)?,
        Action::Status { .. } => tables(&console.status()?),
        Action::Drain { node, timeout, .. } => drain(&console, &node, Duration::from_secs(timeout.into()))?,
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}

fn drain(console: &Console, Node { worker, gateway }: &Node, timeout: Duration) -> Result<String> {
    worker.iter().try_for_each(|name| console.drain_worker(name))?;
    gateway.iter().try_for_each(|&slot| console.drain_gateway(slot))?;
    let node =
        worker.as_ref().map_or_else(|| format!("gateway {}", gateway.unwrap_or(0)), |name| format!("worker {name:?}"));
    if timeout.is_zero() {
        return Ok(format!("{node} is draining"));
    }
    let started = Instant::now();
    loop {
        std::thread::sleep(POLL_PERIOD);
        // Another process may have taken its place by now.
        let MeshStatus { workers, gateways, .. } = console.status()?;
        let worker = workers.iter().find(|it| Some(&it.name) == worker.as_ref() && it.state == WorkerState::Draining);
        let gateway = gateways.iter().find(|it| Some(it.slot) == *gateway && it.vitals.is_draining);
        let Some(vitals) = worker.map(|it| it.vitals.unwrap_or_default()).or(gateway.map(|it| it.vitals)) else {
            return Ok(format!("{node} is drained"));
        };
        let Vitals { entities, sessions, .. } = vitals;
        ensure!(
            started.elapsed() < timeout,
            "{node} is still draining, with {entities} entities and {sessions} sessions"
        );
    }
}

fn tables(MeshStatus { version, workers, gateways, .. }: &MeshStatus) -> String {
    let names: Vec<_> = workers.iter().map(|worker| printable(&worker.name).to_string()).collect();
    let width = names.iter().map(|name| name.chars().count()).fold("gateway".len(), usize::max);
    let row = |name: &str, state: &str, [tick_ms, entities, sessions, ghosts]: [&str; 4], areas: &str| {
        let row = format!("{name:<width$}  {state:<9} {tick_ms:>8} {entities:>9} {sessions:>9} {ghosts:>7}  {areas}");
        row.trim_end().to_owned()
    };
    let figures = |Vitals { tick_ms, entities, sessions, ghosts, .. }: Vitals| {
        [format!("{tick_ms:.2}"), entities.to_string(), sessions.to_string(), ghosts.to_string()]
    };
    let mut lines = vec![format!("layout version {version}\n")];
    lines.push(row("worker", "state", ["tick ms", "entities", "sessions", "ghosts"], "areas"));
    for (worker, name) in workers.iter().zip(&names) {
        let figures = worker.vitals.map(figures).unwrap_or_default();
        lines.push(row(name, state(worker), figures.each_ref().map(String::as_str), &areas(worker)));
    }
    lines.extend([String::new(), row("gateway", "state", ["tick ms", "entities", "sessions", ""], "")]);
    for gateway in gateways {
        let [tick_ms, entities, sessions, _] = figures(gateway.vitals);
        let state = if gateway.vitals.is_draining { "draining" } else { "active" };
        lines.push(row(&gateway.slot.to_string(), state, [&tick_ms, &entities, &sessions, ""], ""));
    }
    lines.join("\n")
}

fn state(worker: &WorkerStatus) -> &'static str {
    match worker.state {
        _ if worker.vitals.is_none() => "silent",
        WorkerState::Joining => "joining",
        WorkerState::Draining => "draining",
        _ if worker.is_outdated => "outdated",
        _ => "active",
    }
}

fn areas(worker: &WorkerStatus) -> String {
    let describe = |(realm, [min, max]): &(String, kenning::mesh::Area)| {
        format!("{} x {:.0}..{:.0} y {:.0}..{:.0}", printable(realm), min[0], max[0], min[1], max[1])
    };
    worker.areas.iter().map(describe).collect::<Vec<_>>().join(", ")
}
