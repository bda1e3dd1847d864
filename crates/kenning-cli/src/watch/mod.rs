//! `kenning watch`: what one session holds, live or from a recording.

mod lines;
mod live;
mod recording;
mod replay;
mod rows;
mod table;
mod upgrade;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use kenning_client::{Client, ClientEvent, Store};

use self::lines::Lines;
use self::live::Wishes;
use self::table::Table;
use crate::connect::Greeting;
use crate::failure::BadInput;
use crate::signals::Signals;

/// Shows what a session holds, as a live table or as JSON Lines. It can record the session, and replay that.
#[derive(clap::Args)]
pub struct Args {
    /// A server's URL, such as ws://127.0.0.1:7420, or a recording to replay
    #[arg(value_name = "URL|FILE")]
    source: PathBuf,
    /// More URLs of that server, to try in turn if the first does not work
    #[arg(value_name = "URL")]
    fallbacks: Vec<String>,
    /// Print a line of JSON for each frame and event, in place of the table
    #[arg(long)]
    json: bool,
    /// Write what the server sends, without the resume token, to this file, which must be new. The session then uses no datagrams
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Stop this many seconds into the session
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
    /// Stop as soon as the view is complete
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    greeting: Greeting,
    #[command(flatten)]
    wishes: Wishes,
}

pub fn run(args: Args) -> Result<()> {
    let mut screen = Screen {
        table: (!args.json).then(Table::new),
        lines: Lines::default(),
        length: args.seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into())),
        stops_when_complete: args.once,
        is_done: false,
        signals: Signals::catch()?,
    };
    let outcome = match args.source.to_str().filter(|source| source.contains("://")) {
        Some(url) => {
            let urls = [&[url.to_owned()], &args.fallbacks[..]].concat();
            live::watch(&urls, args.greeting.config("")?, &args.wishes, args.record.as_deref(), &mut screen)
        }
        None => {
            let (name, problem) = (args.source.display(), "nor is it a URL, such as ws://127.0.0.1:7420");
            ensure!(args.source.exists(), BadInput(format!("there is no file {name}, {problem}")));
            ensure!(args.fallbacks.is_empty(), BadInput(format!("{name} is a recording, so no URL can follow it")));
            let problem = "--record, --subscribe and --footprint need a server's URL, such as ws://127.0.0.1:7420";
            ensure!(args.record.is_none() && args.wishes.is_empty(), BadInput(problem.to_owned()));
            replay::play(&args.source, &mut screen)
        }
    };
    let printed = screen.flush();
    outcome.and(printed.map_err(Into::into))
}

/// Where a session's events go, whichever its source, and when to stop.
struct Screen {
    /// With none, it prints JSON Lines.
    table: Option<Table>,
    lines: Lines,
    length: Duration,
    stops_when_complete: bool,
    is_done: bool,
    signals: Signals,
}

impl Screen {
    fn show(&mut self, event: &ClientEvent, client: &Client) -> io::Result<()> {
        match &mut self.table {
            Some(table) => table.note(event),
            None => self.lines.describe(event, client).map_or(Ok(()), |line| writeln!(io::stdout(), "{line}"))?,
        }
        Ok(())
    }

    fn stop_if_complete(&mut self, store: &Store, unsettled_requests: usize) {
        self.is_done |= self.stops_when_complete && store.complete() && unsettled_requests == 0;
    }

    /// Draws the table at a render tick if that is due, as of `now` in the session. The last one is left to `finish`.
    fn refresh(&mut self, client: &Client, tick: f64, now: Duration) -> io::Result<()> {
        self.table.as_mut().filter(|_| !self.is_done).map_or(Ok(()), |table| table.refresh(client, tick, now))
    }

    fn finish(&mut self, client: &Client) -> io::Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.finish(client))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.table.as_mut().map_or(Ok(()), Table::flush)
    }

    /// Only a person at a terminal wants a replay to take its time.
    fn is_animated(&self) -> bool {
        self.table.as_ref().is_some_and(Table::is_animated)
    }

    /// Sleeps for `pause`, unless it is time to stop.
    fn goes_on(&mut self, now: Duration, pause: Duration) -> bool {
        self.is_done = self.is_done || now >= self.length || self.signals.wait(pause);
        !self.is_done
    }
}
