//! What the feed is told, written on a thread of its own so that a slow reader never holds up a tick.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::queue::Queue;
use crate::log;
use crate::text::printable;

const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(3);

enum Item {
    Line(String),
    Tick(u64),
    End,
}

pub struct Output {
    queue: Arc<Queue<Item>>,
    feed_name: String,
    tick_lines: u64,
    /// Those of them that have left the queue.
    pub written_tick_lines: Arc<AtomicU64>,
    thread: JoinHandle<()>,
    outcome: Receiver<io::Result<()>>,
}

impl Output {
    pub fn start(feed_name: &str) -> io::Result<Self> {
        let (queue, (report, outcome)) = (Arc::new(Queue::new()), mpsc::sync_channel(1));
        let written_tick_lines = Arc::<AtomicU64>::default();
        let (items, count) = (queue.clone(), written_tick_lines.clone());
        let thread =
            thread::Builder::new().name("output".into()).spawn(move || _ = report.send(write(&items, &count)))?;
        Ok(Self { queue, feed_name: feed_name.to_owned(), tick_lines: 0, written_tick_lines, thread, outcome })
    }

    /// Clients can fill only half of it. Otherwise a feed that is busy writing, and the server, could wait for each other.
    pub fn has_room_for_events(&self) -> bool {
        !self.queue.is_half_full()
    }

    /// While it is, the feed's ops wait, since each may be answered.
    pub fn is_full(&self) -> bool {
        self.queue.is_full()
    }

    /// Whether standard output takes no more, as when the feed has exited.
    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn print(&self, line: Json) {
        let line = line.to_string();
        let bytes = line.len();
        self.queue.push(Item::Line(line), bytes);
    }

    pub fn print_tick(&mut self, tick: u64) {
        self.tick_lines += 1;
        self.queue.push(Item::Tick(tick), 0);
    }

    /// How many have been printed.
    pub fn tick_lines(&self) -> u64 {
        self.tick_lines
    }

    /// Reports a bad line to the feed, and to the person who runs it.
    pub fn complain(&self, line: u64, cause: &str) {
        log::stderr().line(format_args!("error: {}:{line}: {}", self.feed_name, printable(cause)));
        self.print(json!({ "type": "error", "line": line, "cause": cause }));
    }

    pub fn finish(self) -> Result<()> {
        self.queue.push(Item::End, 0);
        let outcome = self.outcome.recv_timeout(LONGEST_WAIT_AT_EXIT).ok();
        outcome.context("the last lines are unwritten: nothing is reading standard output")?.map_err(Into::into)
    }
}

/// Whether standard output goes where the writer of standard input cannot be reading it, as in `game | kenning serve`.
pub fn is_out_of_feeds_reach() -> bool {
    #[cfg(unix)]
    let is_no_pipe = {
        use std::os::fd::AsFd;
        use std::os::unix::fs::FileTypeExt;
        let metadata = io::stdout().as_fd().try_clone_to_owned().and_then(|it| std::fs::File::from(it).metadata());
        metadata.is_ok_and(|it| it.file_type().is_char_device() || it.is_file())
    };
    #[cfg(windows)]
    let is_no_pipe = winapi_util::file::typ(winapi_util::HandleRef::stdout()).is_ok_and(|it| !it.is_pipe());
    is_no_pipe && !io::stdin().is_terminal()
}

fn write(queue: &Queue<Item>, tick_lines: &AtomicU64) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout());
    loop {
        match queue.pop() {
            Some(Item::Line(line)) => writeln!(stdout, "{line}")?,
            Some(Item::Tick(tick)) => {
                // It is counted first, or a quick feed's answer would seem to have come before it.
                tick_lines.fetch_add(1, Ordering::SeqCst);
                writeln!(stdout, "{}", json!({ "type": "tick", "tick": tick }))?;
            }
            Some(Item::End) => return stdout.flush(),
            None => {
                stdout.flush()?;
                queue.wait_for_item();
            }
        }
    }
}
