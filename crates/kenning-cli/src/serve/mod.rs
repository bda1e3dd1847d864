//! `kenning serve`: the engine on the network, with a program in any language as its application.

mod commands;
mod dispatcher;
mod feed;
mod inputs;
mod output;
mod queue;
mod rewind;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use self::dispatcher::Dispatcher;
use self::feed::{Feed, Op};
use self::output::Output;
use crate::host::{Host, HostArgs};
use crate::script::Script;
use crate::{log, text, world_file};

/// How long a command or an input may wait for the feed before `/health` fails.
const LONGEST_HEALTHY_WAIT: Duration = Duration::from_secs(5);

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
        dispatcher: Dispatcher::new(server, schema),
        feed: Feed::start(script, output.written_tick_lines.clone())?,
        output,
        is_feed_listening: args.feed.is_none() && !output::is_out_of_feeds_reach(),
        trouble: None,
    };
    service.run();
    service.shut_down()
}

fn announce<'a>(host: &Host, public_profiles: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let (mut stderr, page) = (log::stderr(), host.url().replacen("ws", "http", 1));
    host.announce(&mut stderr)?;
    for profile in public_profiles {
        let kind = utf8_percent_encode(profile, NON_ALPHANUMERIC);
        writeln!(stderr, "Profile {profile:?} is public: {page}/?kind={kind}")?;
    }
    Ok(())
}

struct Service {
    host: Host,
    dispatcher: Dispatcher,
    feed: Arc<Feed>,
    output: Output,
    /// One that is not, such as a file, answers no command and has no use for the answer to a `tick`.
    is_feed_listening: bool,
    trouble: Option<&'static str>,
}

impl Service {
    /// Events are polled just after a tick, and not just before. That gives the feed a whole period in which to answer,
    /// so a command's effects and its outcome can go out in the next frame.
    fn run(&mut self) {
        while self.host.wait_for_tick(self.dispatcher.server()) && !self.output.has_ended() {
            self.host.net.receive(self.dispatcher.server());
            self.obey_feed();
            if self.feed.is_spent() {
                self.dispatcher.refuse_commands();
            }
            if self.feed.is_spent() || !self.is_feed_listening {
                self.dispatcher.pass_over_inputs();
            }
            self.host.net.send(self.dispatcher.server().tick(self.host.now()));
            self.dispatcher.can_feed_answer = self.is_feed_listening && !self.feed.has_ended();
            self.dispatcher.after_tick(self.host.now(), &self.output);
            self.answer_tick();
            self.report_health();
        }
    }

    /// Stops after half a period, so that no flood of ops can keep the ticks from running.
    ///
    /// A step that has inputs goes into one tick, whole. A client that saw its effects before its inputs counted as applied
    /// would replay those over them.
    fn obey_feed(&mut self) {
        let deadline = Instant::now() + self.dispatcher.server().tick_period() / 2;
        while self.dispatcher.awaited_tick.is_none() && !self.output.is_full() {
            let has_inputs = self.dispatcher.input_wait().is_some_and(|wait| wait <= LONGEST_HEALTHY_WAIT);
            let is_kept_whole = has_inputs && self.feed.has_whole_step();
            if has_inputs && !is_kept_whole && !self.feed.is_at_a_halt() {
                return;
            }
            let Some((line, op)) = self.feed.next() else { return };
            let ends_step = matches!(op, Ok(Op::Tick { .. }));
            if ends_step {
                // A feed that is in step wrote this after reading every `tick` line so far.
                self.dispatcher.confirm((self.output.tick_lines() + 1).saturating_sub(self.feed.lead()));
            }
            if let Err(cause) =
                op.and_then(|op| self.dispatcher.apply(op, &self.output).map_err(|it| text::describe(&it)))
            {
                self.output.complain(line, &cause);
            }
            self.answer_tick();
            if (ends_step || !is_kept_whole) && Instant::now() >= deadline {
                return;
            }
        }
    }

    fn answer_tick(&mut self) {
        let tick = self.dispatcher.server().last_tick();
        if self.dispatcher.awaited_tick.take_if(|awaited| *awaited <= tick).is_some() && self.is_feed_listening {
            if self.dispatcher.can_feed_answer {
                self.dispatcher.pass_inputs_on(&self.output);
            }
            self.output.print_tick(tick);
        }
    }

    fn report_health(&mut self) {
        let trouble = if !self.is_feed_listening {
            let has_commands = !self.dispatcher.server().catalog().commands.is_empty();
            has_commands.then_some("the feed cannot read the server's output, so commands are refused")
        } else if self.feed.has_ended() {
            Some("the feed has ended, so commands are refused")
        } else if !self.output.has_room_for_events() {
            Some("the feed is not reading the server's output")
        } else if self.dispatcher.input_wait().is_some_and(|wait| wait > LONGEST_HEALTHY_WAIT) {
            Some("an input has waited 5 s for the end of the feed's step")
        } else {
            let is_overdue = self.dispatcher.longest_wait() > LONGEST_HEALTHY_WAIT;
            is_overdue.then_some("a command has waited 5 s for the feed's `confirm`, its `refuse` or its next step")
        };
        if std::mem::replace(&mut self.trouble, trouble) != trouble {
            self.host.metrics.set_trouble(trouble);
            trouble.inspect(|trouble| tracing::warn!("{trouble}"));
        }
    }

    fn shut_down(mut self) -> Result<()> {
        self.host.shut_down(self.dispatcher.server());
        self.dispatcher.close(&self.output);
        self.output.finish()
    }
}
