//! `kenning demo`: a small game, written with nothing but the public API.
//!
//! Read `schema` for what it declares, this file for its loop, and `game` for what it does with its clients.

mod atlas;
mod avatar;
mod bots;
mod game;
mod inspector;
mod login;
mod market;
mod mesh;
mod roster;
mod schema;
mod share;
mod status;
mod wildlife;
mod worker;

use anyhow::Result;
use kenning::{Route, Server};

use crate::host::{Host, HostArgs};
use crate::nats::NatsArgs;
use crate::{gateway, log};
use bots::Bots;
use game::Game;
use inspector::Inspector;
use share::Share;
use status::{Meter, Totals};

/// Runs a living world of 50,000 creatures and 200 bots, with a page from which to play in it.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    host: HostArgs,
    /// How many creatures there are
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1_000..=10_000_000))]
    creatures: u32,
    /// How many bots play, each over a socket of its own
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(..=200))]
    bots: u16,
    /// Run it as a mesh of processes: nats-server from PATH, two workers and two gateways
    #[arg(long, conflicts_with_all = ["nats", "NatsArgs"])]
    mesh: bool,
    /// Run just one worker of such a mesh: `west`, `east`, or one more of any name
    #[arg(long, value_name = "NAME", requires = "nats")]
    worker: Option<String>,
    /// That worker's NATS server. With no `--worker`, run a gateway that has the inspector
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Have that worker wait until the one of its name dies
    #[arg(long, requires = "worker")]
    standby: bool,
    #[command(flatten)]
    options: NatsArgs,
}

pub fn run(args: Args) -> Result<()> {
    match (args.nats.as_deref(), args.worker.as_deref()) {
        (Some(url), Some(name)) => worker::run(name, url, &args),
        (Some(url), None) => run_gateway(url, &args),
        (None, _) if args.mesh => mesh::run(&args),
        (None, _) => run_alone(&args),
    }
}

fn run_gateway(url: &str, args: &Args) -> Result<()> {
    let mut inspector = Inspector::default();
    gateway::join(url, &args.options, &args.host, |gateway| {
        gateway.watch_commands(|server, command| inspector.obey(server, command));
        inspector.step(gateway.server_mut());
    })
}

fn run_alone(args: &Args) -> Result<()> {
    let mut server = Server::new(schema::schema())?;
    args.host.tune(&mut server)?;
    let mut game = Game::new(&mut server, Share::Whole, args.creatures)?;
    let mut host = Host::start(&args.host, &server)?;
    log::stdout().line(format_args!("A world of {} creatures and {} bots is running.", args.creatures, args.bots));
    host.announce(&mut log::stdout())?;

    let bots = Bots::start(args.bots, &[host.url()])?;
    let outcome = play(&mut server, &mut host, &mut game);
    bots.stop();
    host.shut_down(&mut server);
    status::finish();
    outcome
}

fn play(server: &mut Server, host: &mut Host, game: &mut Game) -> Result<()> {
    let mut meter = Meter::new(Totals::of(server));
    while host.wait_for_tick(server) {
        host.net.receive(server);
        game.step(server)?;
        host.net.send(server.tick(host.now()));

        if let Some(stats) = meter.read(server, Totals::of(server)) {
            server.emit(Route::Everyone, &stats)?;
            status::show(&stats);
        }
    }
    Ok(())
}
