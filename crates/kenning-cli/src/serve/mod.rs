//! `kenning serve`: the engine on the network, with a program in any language as its application.

mod desk;
mod feed;
mod output;
mod queue;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use self::desk::Desk;
use self::feed::Feed;
use self::output::Output;
use crate::host::{Host, HostArgs};
use crate::script::Script;
use crate::world_file;

/// Serves a world file. A program feeds it JSON Lines on standard input, and hears of clients on standard output.
#[derive(clap::Args)]
pub struct Args {
    /// The world file, in TOML
    world: PathBuf,
    /// Play this script in real time, in place of standard input
    #[arg(long, value_name = "FILE")]
    feed: Option<PathBuf>,
    #[command(flatten)]
    host: HostArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (mut server, schema) = world_file::load_with_schema(&args.world)?;
    let script = Script::open(args.feed.as_deref().unwrap_or(Path::new("-")))?;
    args.host.tune(&mut server)?;
    let host = Host::start(&args.host, &server)?;
    announce(&host, schema.public_profiles())?;

    let output = Output::start(script.name())?;
    let tcp = host.net.tcp_addresses().first().map(|address| format!("tcp://{address}"));
    let (url, encrypted, tick_hz) = (host.url(), &host.encrypted_urls, server.catalog().tick_hz);
    output.print(json!({ "type": "listening", "url": url, "tcp": tcp, "encrypted": encrypted, "tick_hz": tick_hz }));
    let mut service = Service {
        host,
        desk: Desk::new(server, schema),
        feed: Feed::start(script)?,
        output,
        is_feed_listening: args.feed.is_none(),
    };
    service.run();
    service.shut_down()
}

fn announce<'a>(host: &Host, public_profiles: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let (mut stderr, page) = (io::stderr(), host.url().replacen("ws", "http", 1));
    host.announce(&mut stderr)?;
    for profile in public_profiles {
        let kind = utf8_percent_encode(profile, NON_ALPHANUMERIC);
        writeln!(stderr, "Profile {profile:?} is public: {page}/?kind={kind}")?;
    }
    Ok(())
}

struct Service {
    host: Host,
    desk: Desk,
    feed: Feed,
    output: Output,
    /// A file has no use for the answer to a `tick`.
    is_feed_listening: bool,
}

impl Service {
    /// Events are polled just after a tick, and not just before. That gives the feed a whole period in which to answer,
    /// so a command's effects or its refusal go out in the frame that acknowledges it.
    fn run(&mut self) {
        while self.host.wait_for_tick(self.desk.server()) && !self.output.has_ended() {
            self.host.net.receive(self.desk.server());
            self.obey_feed();
            self.host.net.send(self.desk.server().tick(self.host.now()));
            self.desk.after_tick(self.host.now(), &self.output);
            self.answer_tick();
        }
    }

    /// Stops after half a period, so that no flood of ops can keep the ticks from running.
    fn obey_feed(&mut self) {
        let deadline = Instant::now() + self.desk.server().tick_period() / 2;
        while self.desk.awaited_tick.is_none() && !self.output.is_full() {
            let Some((line, op)) = self.feed.next() else { return };
            if let Err(mistake) = op.and_then(|op| self.desk.apply(op, &self.output)) {
                self.output.complain(line, &mistake);
            }
            self.answer_tick();
            if Instant::now() >= deadline {
                return;
            }
        }
    }

    fn answer_tick(&mut self) {
        let tick = self.desk.server().last_tick();
        if self.desk.awaited_tick.take_if(|awaited| *awaited <= tick).is_some() && self.is_feed_listening {
            self.output.print(json!({ "type": "tick", "tick": tick }));
        }
    }

    fn shut_down(mut self) -> Result<()> {
        self.host.shut_down(self.desk.server());
        self.desk.close(&self.output);
        self.output.finish()
    }
}
