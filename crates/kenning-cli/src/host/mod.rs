//! What every command that hosts a [`Server`] shares: its listeners, its pages, its signals and the pace of its ticks.
//!
//! ```text
//! let mut host = Host::start(&args.host, &server)?;
//! while host.wait_for_tick(&server) {
//!     host.net.receive(&mut server);
//!     host.net.send(server.tick(host.now()));
//! }
//! host.shut_down(&mut server);
//! ```

mod access;
mod emulate;
mod listen;
mod metrics;
mod secure;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kenning::net::Net;
use kenning::net::axum::response::Html;
use kenning::net::axum::routing;
use kenning::{Pace, Server};

use self::listen::{Listen, reachable};
use self::metrics::Metrics;
use crate::signals::Signals;

/// Built from viewer/ by `npm run build`.
const VIEWER: &str = include_str!("../demo/viewer.html");

#[derive(clap::Args)]
pub struct HostArgs {
    #[command(flatten)]
    listen: Listen,
    /// How many threads run a tick, and how many more write to sockets
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// Add bytes by archetype and by session to /metrics, which slows the tick
    #[arg(long)]
    detailed_metrics: bool,
    /// Stop after this many seconds, and not only at Ctrl-C or SIGTERM
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
}

impl HostArgs {
    /// How long `--seconds` lets it run.
    pub fn lifetime(&self) -> Duration {
        self.seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()))
    }

    /// Applies the flags that are the engine's to obey.
    pub fn tune(&self, server: &mut Server) -> Result<()> {
        server.count_bytes_by_archetype(self.detailed_metrics);
        server.set_threads(self.threads.get()).context("cannot start the threads of --threads")
    }
}

pub struct Host {
    pub net: Net,
    pub encrypted_urls: Vec<String>,
    pub metrics_url: String,
    pub metrics: Arc<Metrics>,
    pub signals: Signals,
    pace: Pace,
    started: Instant,
    lifetime: Duration,
    is_outstaying: bool,
    /// When the turn of the loop that is under way began.
    woke_at: Option<Duration>,
}

impl Host {
    /// Starts listening. A process can have only one, since it takes the signals.
    pub fn start(args: &HostArgs, server: &Server) -> Result<Self> {
        let signals = Signals::catch()?;
        // Many systems start a process with room for 256 or 1,024 sockets.
        rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
        let metrics = Arc::new(Metrics::new(args.detailed_metrics)?);
        let for_players = metrics.routes_for_players().route("/", routing::get(Html(VIEWER)));
        let (net, pin) = args.listen.open(for_players, metrics.routes_for_operators(), args.threads.get())?;
        let admin = reachable(net.admin_address().context("there is no address for metrics")?);
        metrics.port.get_or_init(|| admin.port());
        Ok(Self {
            encrypted_urls: secure::urls(&net, &pin),
            metrics_url: format!("http://{admin}/metrics"),
            net,
            metrics,
            signals,
            pace: Pace::new(server.tick_period()),
            started: Instant::now(),
            lifetime: args.lifetime(),
            is_outstaying: false,
            woke_at: None,
        })
    }

    /// Where a client on this machine connects.
    pub fn url(&self) -> String {
        format!("ws://{}", reachable(self.net.websocket_addresses()[0]))
    }

    /// Tells a person where to find it. Give it a stream of [`crate::log`], which cannot hold the server up.
    pub fn announce(&self, out: &mut impl Write) -> io::Result<()> {
        let address = reachable(self.net.websocket_addresses()[0]);
        writeln!(out, "Open http://{address} for the viewer, or connect a client to {}", self.url())?;
        for &address in self.net.tcp_addresses() {
            writeln!(out, "It takes clients at tcp://{} too.", reachable(address))?;
        }
        secure::announce(&self.encrypted_urls, address, out)?;
        writeln!(out, "It also serves /health, and {}. Ctrl-C stops it.", self.metrics_url)
    }

    /// The time to give [`Server::tick`].
    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Publishes the figures of the tick before, and sleeps until the next is due. It is false when it is time to stop.
    pub fn wait_for_tick(&mut self, server: &Server) -> bool {
        let now = self.now();
        let due = now + self.pace.schedule(now);
        if let Some(woke_at) = self.woke_at {
            self.metrics.record(server, self.net.link_count(), now - woke_at, self.pace.missed_ticks());
        }
        let is_signalled = self.signals.wait(due.saturating_sub(self.now()));
        self.is_outstaying.then(|| std::thread::sleep(due.saturating_sub(self.now())));
        self.woke_at = Some(self.now());
        !is_signalled && self.now() < self.lifetime
    }

    /// Keeps the pace of the ticks that are run after it was time to stop.
    pub fn outstay(&mut self) {
        self.is_outstaying = true;
    }

    /// Tells every client that the server is shutting down, and waits up to three seconds for them to hear it.
    pub fn shut_down(self, server: &mut Server) {
        let now = self.now();
        self.net.shut_down(server, now).wait();
    }
}
