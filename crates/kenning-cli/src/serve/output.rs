//! What the feed is told, written on a thread of its own so that a slow reader never holds up a tick.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::queue::Queue;
use crate::text::printable;

const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(3);

enum Item {
    Line(String),
    Complaint(String),
    End,
}

pub struct Output {
    queue: Arc<Queue<Item>>,
    feed_name: String,
    thread: JoinHandle<()>,
    outcome: Receiver<io::Result<()>>,
}

impl Output {
    pub fn start(feed_name: &str) -> io::Result<Self> {
        let (queue, (report, outcome)) = (Arc::new(Queue::new()), mpsc::sync_channel(1));
        let items = queue.clone();
        let thread = thread::Builder::new().name("output".into()).spawn(move || _ = report.send(write(&items)))?;
        Ok(Self { queue, feed_name: feed_name.to_owned(), thread, outcome })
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

    /// Reports a bad line to the feed, and to the person who runs it.
    pub fn complain(&self, line: u64, mistake: &anyhow::Error) {
        let cause = format!("{mistake:#}");
        let complaint = format!("error: {}:{line}: {}\n", self.feed_name, printable(&cause));
        self.queue.push(Item::Complaint(complaint), cause.len());
        self.print(json!({ "type": "error", "line": line, "cause": cause }));
    }

    pub fn finish(self) -> Result<()> {
        self.queue.push(Item::End, 0);
        let outcome = self.outcome.recv_timeout(LONGEST_WAIT_AT_EXIT).ok();
        outcome.context("the last lines are unwritten: nothing is reading standard output")?.map_err(Into::into)
    }
}

fn write(queue: &Queue<Item>) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout());
    loop {
        match queue.pop() {
            Some(Item::Line(line)) => writeln!(stdout, "{line}")?,
            // The feed is told too, so a closed standard error is no reason to stop.
            Some(Item::Complaint(complaint)) => _ = io::stderr().write_all(complaint.as_bytes()),
            Some(Item::End) => return stdout.flush(),
            None => {
                stdout.flush()?;
                queue.wait_for_item();
            }
        }
    }
}
