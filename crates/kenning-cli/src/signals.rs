//! Ctrl-C, SIGTERM and SIGHUP, as a request to finish properly.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{io, process, thread};

use anyhow::{Context, Result};

/// A command that is stuck, as on a pipe that nobody reads, must still end.
const GRACE: Duration = Duration::from_secs(10);

pub struct Signals {
    sender: SyncSender<()>,
    receiver: Receiver<()>,
}

impl Signals {
    /// A process can do this once.
    pub fn catch() -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let on_its_own_thread = sender.clone();
        ctrlc::set_handler(move || stop(&on_its_own_thread)).context("cannot catch Ctrl-C")?;
        Ok(Self { sender, receiver })
    }

    /// Takes the end of standard input for a signal too.
    pub fn catch_end_of_input(&self) {
        let sender = self.sender.clone();
        thread::spawn(move || {
            _ = io::copy(&mut io::stdin(), &mut io::sink());
            stop(&sender);
        });
    }

    /// Sleeps for `timeout`, or until a signal, and says whether one came.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.receiver.recv_timeout(timeout).is_ok()
    }
}

fn stop(sender: &SyncSender<()>) {
    _ = sender.try_send(());
    thread::sleep(GRACE);
    process::exit(1);
}
