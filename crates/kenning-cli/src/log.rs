//! Lines for a person to read, which may be lost but never fail or hold up the thread that writes them.
//!
//! ```text
//! log::stderr().line(format_args!("no group {key}"));
//! host.announce(&mut log::stdout())?;
//! ```
//!
//! What a command is run for, such as a report, is no log: it goes to `io::stdout()`, and waits for its reader.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// While this much waits for a stream, new lines are lost.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(3);

static STDOUT: Log = Log::new(|bytes| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()));
static STDERR: Log = Log::new(|bytes| io::stderr().write_all(bytes));

pub fn stdout() -> &'static Log {
    &STDOUT
}

pub fn stderr() -> &'static Log {
    &STDERR
}

/// Sends `tracing`'s events to [`stderr`].
pub fn start() {
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).from_env_lossy())
        .with_ansi(io::stderr().is_terminal())
        .with_writer(stderr)
        .init();
}

/// Gives the last lines a while to be written.
pub fn finish() {
    let deadline = Instant::now() + LONGEST_WAIT_AT_EXIT;
    for log in [stdout(), stderr()] {
        let patience = deadline.saturating_duration_since(Instant::now());
        drop(log.changed.wait_timeout_while(log.backlog(), patience, |backlog| backlog.bytes > 0));
    }
}

/// A stream with a thread of its own to wait for it.
pub struct Log {
    output: fn(&[u8]) -> io::Result<()>,
    thread: Once,
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

struct Backlog {
    texts: VecDeque<Vec<u8>>,
    /// Of those, and of the one that is being written.
    bytes: usize,
    lost: u64,
}

impl Log {
    const fn new(output: fn(&[u8]) -> io::Result<()>) -> Self {
        let backlog = Mutex::new(Backlog { texts: VecDeque::new(), bytes: 0, lost: 0 });
        Self { output, thread: Once::new(), backlog, changed: Condvar::new() }
    }

    pub fn line(&'static self, line: impl fmt::Display) {
        self.text(format!("{line}\n"));
    }

    /// Queues text that is written in one piece, or lost in one.
    pub fn text(&'static self, text: impl Into<Vec<u8>>) {
        // With no thread to be had, the backlog fills and the lines are lost.
        self.thread.call_once(|| _ = thread::Builder::new().name("log".into()).spawn(|| self.drain()));
        let (mut text, mut backlog) = (text.into(), self.backlog());
        if backlog.bytes >= MAX_BACKLOG_BYTES {
            backlog.lost += 1;
            return;
        }
        if let lost @ 1.. = mem::take(&mut backlog.lost) {
            text = [format!("({lost} lines were lost here, since nothing was reading)\n").into_bytes(), text].concat();
        }
        backlog.bytes += text.len();
        backlog.texts.push_back(text);
        self.changed.notify_all();
    }

    fn drain(&self) {
        let mut backlog = self.backlog();
        loop {
            let Some(text) = backlog.texts.pop_front() else {
                self.changed.notify_all();
                backlog = self.changed.wait(backlog).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            drop(backlog);
            _ = (self.output)(&text);
            backlog = self.backlog();
            backlog.bytes -= text.len();
        }
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for &'static Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text(bytes);
        Ok(bytes.len())
    }

    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        self.text(text.to_string());
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
