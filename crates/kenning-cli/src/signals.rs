//! Ctrl-C, SIGTERM and SIGHUP, as a request to finish properly.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result};

pub struct Signals(Receiver<()>);

impl Signals {
    /// A process can do this once.
    pub fn catch() -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        ctrlc::set_handler(move || _ = sender.try_send(())).context("cannot catch Ctrl-C")?;
        Ok(Self(receiver))
    }

    /// Sleeps for `timeout`, or until a signal, and says whether one came.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.0.recv_timeout(timeout).is_ok()
    }
}
