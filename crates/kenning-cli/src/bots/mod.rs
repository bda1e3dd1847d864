//! `kenning bots`: a load generator. Each bot has a socket of its own, and is a real client unless it is told not to decode.

mod bot;
mod skim;
mod skimmer;
mod tally;
mod whims;

use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use kenning_net::{Connection, RawLink};
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::bot::Bot;
use self::tally::Tally;
use crate::connect::{self, Greeting};
use crate::failure::BadInput;
use crate::signals::Signals;

/// The demo spreads sessions of this kind over its towns.
const DEFAULT_KIND: &str = "bot";
const MOST_BOTS: i64 = 1_000_000;
/// For the standard streams and the runtime.
const SPARE_DESCRIPTORS: u64 = 32;
const UNWELCOMED: &str = "the run ended before it was welcomed";
const PROGRESS_PERIOD: Duration = Duration::from_millis(200);

/// Loads a server with real clients, and reports what they were sent and how late.
#[derive(clap::Args)]
pub struct Args {
    /// The server's URL, such as ws://127.0.0.1:7420. Given several, each bot uses the first that works
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// How many bots
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u32).range(1..=MOST_BOTS))]
    count: u32,
    /// How long they stay after the last has started
    #[arg(long, value_name = "S", default_value = "10")]
    seconds: NonZeroU32,
    /// How many start a second
    #[arg(long, value_name = "N", default_value = "200")]
    rate: NonZeroU32,
    /// How many threads run them
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// Acknowledge frames without decoding them, and ignore datagrams, so that the bots take less of the machine
    #[arg(long)]
    no_decode: bool,
    /// Print the report as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    greeting: Greeting,
}

/// Raises the limit on open files, and fails if `count` sockets for `whom` would still pass it.
pub fn allow_sockets(count: u64, whom: &str) -> Result<()> {
    let needed = count + SPARE_DESCRIPTORS;
    let allowed = rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
    ensure!(allowed >= needed, BadInput(format!("{whom} need {needed} open files, and `ulimit -Hn` allows {allowed}")));
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let config = args.greeting.config(DEFAULT_KIND)?.without_history();
    allow_sockets(args.count.into(), &format!("{} bots", args.count))?;
    let hello = skimmer::hello(config.clone());
    let signals = Signals::catch()?;
    let runtime = Builder::new_multi_thread().worker_threads(args.threads.get()).enable_all().build()?;
    let (tally, stop, bots) = (Arc::new(Tally::new()), CancellationToken::new(), TaskTracker::new());

    let start_of = |bot: u32| Duration::from_secs(bot.into()) / args.rate.get();
    let length = start_of(args.count - 1) + Duration::from_secs(args.seconds.get().into());
    let style = ProgressStyle::with_template("{bar:24} {elapsed} {msg}")?;
    let (bar, began) = (ProgressBar::new(length.as_millis() as u64).with_style(style), Instant::now());
    let mut started = 0;
    loop {
        while started < args.count && start_of(started) <= began.elapsed() {
            if args.no_decode {
                let link = RawLink::open(&args.urls).map_err(connect::blame)?;
                bots.spawn_on(skimmer::play(link, hello.clone(), tally.clone(), stop.child_token()), runtime.handle());
            } else {
                let connection = Connection::open_any_on(runtime.handle(), &args.urls, config.clone());
                let bot = Bot::new(connection.map_err(connect::blame)?, tally.clone());
                bots.spawn_on(bot.play(stop.child_token()), runtime.handle());
            }
            started += 1;
        }
        bar.set_message(tally.progress());
        bar.set_position(began.elapsed().as_millis() as u64);
        let next = if started < args.count { start_of(started) } else { length };
        let is_over = started == args.count && (began.elapsed() >= length || bots.is_empty());
        if is_over || signals.wait(next.saturating_sub(began.elapsed()).min(PROGRESS_PERIOD)) {
            break;
        }
    }
    let elapsed = began.elapsed();
    stop.cancel();
    bots.close();
    runtime.block_on(bots.wait());
    bar.finish_and_clear();

    let report = tally.report(elapsed);
    writeln!(io::stdout(), "{}", if args.json { serde_json::to_string(&report)? } else { report.to_string() })?;
    let failed = report.closed + report.errors;
    ensure!(failed == 0, "{failed} of {started} bots were closed or met an error");
    Ok(())
}
