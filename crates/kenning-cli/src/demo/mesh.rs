//! `kenning demo --mesh`: starts the processes of a mesh, and stops them.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};

use super::Args;
use super::bots::Bots;
use super::share::WORKERS;
use crate::log;
use crate::signals::Signals;

const BROKER: &str = "nats-server";
const BROKER_CONFIG: &str = "listen: \"127.0.0.1:-1\"\nwrite_deadline: \"250ms\"\njetstream { store_dir: \".\" }\n";
const GATEWAYS: [&str; 2] = ["gateway 1", "gateway 2"];
const POLL_PERIOD: Duration = Duration::from_millis(50);
const LONGEST_START: Duration = Duration::from_secs(30);

pub fn run(args: &Args) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a folder for the broker")?;
    let mut mesh = Processes::new(Signals::catch()?, args.host.lifetime());
    let Some(nats) = mesh.start_broker(folder.path())? else { return Ok(()) };
    let ours = || env::args_os().skip(1).filter(|argument| argument != "--mesh");
    for name in WORKERS {
        mesh.start_node(name, &nats, ours().chain(["--worker", name].map(OsString::from)))?;
    }
    // So the first gateway has our hosting flags.
    mesh.start_node(GATEWAYS[0], &nats, ours())?;

    let (creatures, bots) = (args.creatures, args.bots);
    log::stdout().line(format_args!("A world of {creatures} creatures and {bots} bots is starting on {nats}."));
    let (mut urls, mut bots) = (Vec::new(), None);
    while let Some((name, line)) = mesh.next_line(Duration::MAX)? {
        if name != BROKER {
            log::stdout().line(format_args!("{name:<9} | {line}"));
        }
        let Some((_, url)) = line.split_once("connect a client to ") else { continue };
        urls.push(url.to_owned());
        match GATEWAYS.get(urls.len()) {
            Some(next) => mesh.start_node(next, &nats, ["demo", "--listen", "127.0.0.1:0"].map(OsString::from))?,
            None => bots = Some(Bots::start(args.bots, &urls)?),
        }
    }
    bots.into_iter().for_each(Bots::stop);
    Ok(())
}

struct Processes {
    children: Vec<(&'static str, Child)>,
    sender: Sender<(&'static str, String)>,
    lines: Receiver<(&'static str, String)>,
    signals: Signals,
    started: Instant,
    lifetime: Duration,
}

impl Processes {
    fn new(signals: Signals, lifetime: Duration) -> Self {
        let (sender, lines) = mpsc::channel();
        Self { children: Vec::new(), sender, lines, signals, started: Instant::now(), lifetime }
    }

    /// Gives its URL, unless a signal comes first.
    fn start_broker(&mut self, folder: &Path) -> Result<Option<String>> {
        fs::write(folder.join("nats.conf"), BROKER_CONFIG).context("cannot write the broker's configuration")?;
        let mut command = Command::new(BROKER);
        command.args(["--config", "nats.conf"]).current_dir(folder).stdin(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start nats-server: install it, and have it on PATH")?;
        self.follow(BROKER, child.stderr.take());
        self.children.push((BROKER, child));
        while let Some((_, line)) = self.next_line(LONGEST_START)? {
            if let Some((_, address)) = line.split_once("Listening for client connections on ") {
                return Ok(Some(format!("nats://{address}")));
            }
        }
        Ok(None)
    }

    fn start_node(&mut self, name: &'static str, nats: &str, args: impl IntoIterator<Item = OsString>) -> Result<()> {
        let mut command = Command::new(env::current_exe()?);
        command.args(args).args(["--nats", nats, "--until-eof"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        self.follow(name, child.stdout.take());
        self.children.push((name, child));
        Ok(())
    }

    fn follow(&self, name: &'static str, output: Option<impl Read + Send + 'static>) {
        let (sender, lines) = (self.sender.clone(), output.into_iter().flat_map(|it| BufReader::new(it).lines()));
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send((name, line))));
    }

    /// The next line that any has printed. It is `None` when it is time to stop.
    fn next_line(&mut self, patience: Duration) -> Result<Option<(&'static str, String)>> {
        let since = Instant::now();
        loop {
            if let Ok(line) = self.lines.try_recv() {
                return Ok(Some(line));
            }
            if self.signals.wait(POLL_PERIOD) || self.started.elapsed() >= self.lifetime {
                return Ok(None);
            }
            for (name, child) in &mut self.children {
                // One that ends well has been drained, and the others play on.
                if let Some(status) = child.try_wait()?.filter(|status| !status.success() || *name == BROKER) {
                    bail!("{name} has stopped, with {status}");
                }
            }
            ensure!(since.elapsed() < patience, "{BROKER} did not start listening in {patience:?}");
        }
    }
}

/// The gateways go first, so that they can tell the workers, and the broker last.
impl Drop for Processes {
    fn drop(&mut self) {
        for (name, child) in self.children.iter_mut().rev() {
            let deadline = Instant::now() + if *name == BROKER { Duration::ZERO } else { Duration::from_secs(4) };
            child.stdin = None;
            while Instant::now() < deadline && matches!(child.try_wait(), Ok(None)) {
                thread::sleep(POLL_PERIOD);
            }
            _ = child.kill();
            _ = child.wait();
        }
    }
}
