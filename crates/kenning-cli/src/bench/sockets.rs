//! `kenning bench --sockets`, whose bots are child processes.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use kenning_bench::Failure;
use kenning_bench::sockets::{self, Bots, SocketFigures, Transport};

const HEADING: &str = "link   bots  ms/tick  bare loop   ratio  frames/tick      bare  B/frame";
/// Longer than any run. They also leave when their server does.
const BOTS_SECONDS: &str = "600";
const BOTS_A_SECOND: &str = "1000";

pub fn run(bots: usize, json: bool) -> Result<(), Failure> {
    let mut out = io::stdout();
    if !json {
        writeln!(out, "{HEADING}")?;
    }
    for transport in [Transport::Tcp, Transport::Ws] {
        let figures = sockets::measure(transport, bots, |url| Crowd::start(url, bots))?;
        writeln!(out, "{}", if json { serde_json::to_string(&figures)? } else { table_row(&figures) })?;
    }
    Ok(())
}

fn table_row(figures: &SocketFigures) -> String {
    format!(
        "{:<4} {:>6} {:>8.2} {:>10.2} {:>6.2}x {:>12.0} {:>9.0} {:>8.0}",
        figures.transport.scheme(),
        figures.bots,
        figures.ms_per_tick,
        figures.bare_ms_per_tick,
        figures.ms_per_tick / figures.bare_ms_per_tick,
        figures.frames_per_tick,
        figures.bare_frames_per_tick,
        figures.bytes_per_frame,
    )
}

struct Crowd(Child);

impl Crowd {
    fn start(url: &str, count: usize) -> Result<Self, Failure> {
        let mut bots = Command::new(std::env::current_exe()?);
        bots.args(["bots", url, "--no-decode", "--count", &count.to_string()]);
        bots.args(["--rate", BOTS_A_SECOND, "--seconds", BOTS_SECONDS]).env_remove("KENNING_TOKEN");
        Ok(Self(bots.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Bots for Crowd {
    fn check(&mut self) -> Result<(), Failure> {
        self.0.try_wait()?.map_or(Ok(()), |status| Err(format!("the bots left early, with {status}").into()))
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
