//! Ctrl-C, SIGTERM and SIGHUP, as a request to finish properly.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};

/// A command that is stuck, as on a pipe that nobody reads, must still end.
const GRACE: Duration = Duration::from_secs(10);

pub struct Signals(Receiver<()>);

impl Signals {
    /// A process can do this once.
    pub fn catch() -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let on_its_own_thread = move || {
            _ = sender.try_send(());
            thread::sleep(GRACE);
            process::exit(1);
        };
        ctrlc::set_handler(on_its_own_thread).context("cannot catch Ctrl-C")?;
        Ok(Self(receiver))
    }

    /// Sleeps for `timeout`, or until a signal, and says whether one came.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.0.recv_timeout(timeout).is_ok()
    }
}
