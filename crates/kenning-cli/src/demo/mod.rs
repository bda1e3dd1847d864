//! `kenning demo`: a small game, written with nothing but the public API.
//!
//! Read `schema` for what it declares, this file for its loop, and `game` for what it does with its clients.

mod atlas;
mod avatar;
mod bots;
mod game;
mod market;
mod schema;
mod status;
mod wildlife;

use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kenning::net::axum::response::Html;
use kenning::net::axum::{Router, routing};
use kenning::net::{Net, NetConfig, NetError};
use kenning::{Route, Server};

use bots::Bots;
use game::Game;
use status::Meter;

/// Built from viewer/ by `npm run build`.
const VIEWER: &str = include_str!("viewer.html");

/// Runs a living world of 50,000 creatures and 200 bots, with a page from which to play in it.
#[derive(clap::Args)]
pub struct Args {
    /// The address of the page and the WebSocket. With port 0 the system chooses one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: SocketAddr,
    /// Also take plain TCP clients at this address
    #[arg(long, value_name = "ADDR")]
    tcp: Option<SocketAddr>,
    /// Stop after this many seconds, and not only at Ctrl-C
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
}

pub fn run(args: Args) -> Result<()> {
    let (interrupt, interrupted) = mpsc::channel();
    ctrlc::set_handler(move || _ = interrupt.send(())).context("cannot catch Ctrl-C")?;
    // Both ends of every bot's socket are in this process, and macOS starts it with room for 256.
    rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;

    let mut server = Server::new(schema::schema())?;
    let mut game = Game::new(&mut server)?;
    let mut net = listen(&args)?;
    let address = reachable(net.websocket_addresses()[0]);
    writeln!(io::stdout(), "A world of {} creatures and {} bots is running.", wildlife::CREATURES, bots::COUNT)?;
    writeln!(io::stdout(), "Open http://{address} to play, or connect a client to ws://{address}")?;
    for &address in net.tcp_addresses() {
        writeln!(io::stdout(), "It takes clients at tcp://{} too.", reachable(address))?;
    }
    writeln!(io::stdout(), "Ctrl-C stops it.")?;

    let bots = Bots::start(&format!("ws://{address}"))?;
    let started = Instant::now();
    let lifetime = args.seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    let outcome = play(&mut server, &mut net, &mut game, started, lifetime, &interrupted);
    bots.stop();
    net.shut_down(&mut server, started.elapsed()).wait();
    status::finish()?;
    outcome
}

fn play(
    server: &mut Server,
    net: &mut Net,
    game: &mut Game,
    started: Instant,
    lifetime: Duration,
    interrupted: &Receiver<()>,
) -> Result<()> {
    let (mut meter, mut due) = (Meter::new(server), started);
    while interrupted.recv_timeout(due - Instant::now()).is_err() && started.elapsed() < lifetime {
        net.receive(server);
        game.step(server)?;
        net.send(server.tick(started.elapsed()));

        if let Some(stats) = meter.read(server) {
            server.emit(Route::Everyone, &stats)?;
            status::show(&stats)?;
        }
        // After a stall, carry on from now and do not race to catch up.
        due = (due + server.tick_period()).max(Instant::now());
    }
    Ok(())
}

fn listen(args: &Args) -> Result<Net> {
    let page = Router::new().route("/", routing::get(Html(VIEWER)));
    let config = NetConfig::default().websocket(args.listen).routes(page);
    Net::listen(args.tcp.into_iter().fold(config, NetConfig::tcp)).map_err(|error| match error {
        NetError::Listen { address, error, .. } if error.kind() == ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the port is in use, perhaps by another demo. Stop that program, or pass \
             `{} {}` for a free port",
            if args.tcp == Some(address) { "--tcp" } else { "--listen" },
            SocketAddr::new(address.ip(), 0)
        ),
        error => error.into(),
    })
}

/// An address at which this machine reaches a listener, which may be listening on all of them.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
