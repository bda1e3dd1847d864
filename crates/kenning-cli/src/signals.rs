//! Ctrl-C, SIGTERM and the closing of a terminal, as a request to finish properly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use anyhow::{Context, Result};

/// A command that is stuck, as on a pipe that nobody reads, must still end.
const GRACE: Duration = Duration::from_secs(10);
/// How soon a signal is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

pub struct Signals(Arc<AtomicBool>);

impl Signals {
    /// A process can do this once.
    pub fn catch() -> Result<Self> {
        let is_stopped = Arc::new(AtomicBool::new(false));
        watch(is_stopped.clone()).context("cannot catch Ctrl-C")?;
        Ok(Self(is_stopped))
    }

    /// Takes the end of standard input for a signal too.
    pub fn catch_end_of_input(&self) {
        let is_stopped = self.0.clone();
        thread::spawn(move || {
            _ = io::copy(&mut io::stdin(), &mut io::sink());
            stop(&is_stopped);
        });
    }

    /// Sleeps for `timeout`, or until a signal, and says whether one has come.
    ///
    /// Ticks are paced by it, so it uses `thread::sleep`. On Windows that has a high-resolution timer, and the timeout of a
    /// channel or a condition variable goes in steps of 15.6 ms.
    pub fn wait(&self, timeout: Duration) -> bool {
        let started = Instant::now();
        while !self.0.load(Ordering::Relaxed) {
            match timeout.saturating_sub(started.elapsed()) {
                Duration::ZERO => return false,
                rest => thread::sleep(rest.min(LONGEST_SLEEP)),
            }
        }
        true
    }
}

#[cfg(unix)]
fn watch(is_stopped: Arc<AtomicBool>) -> Result<()> {
    use std::io::IsTerminal;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // With no terminal to lose, as under `nohup` or a service manager, SIGHUP asks for a reload, which needs no asking.
    let has_terminal = io::stdout().is_terminal() || io::stderr().is_terminal();
    let stops = move |signal| matches!(signal, SIGINT | SIGTERM) || (signal == SIGHUP && has_terminal);
    // SIGXFSZ would kill a process whose log had reached `ulimit -f`. Caught, it only fails the write.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGXFSZ])?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        if signals.forever().any(stops) {
            stop(&is_stopped);
        }
    })?;
    Ok(())
}

/// Windows ends a process as soon as its handler has returned from the closing of a console. Tokio's does not return.
#[cfg(windows)]
fn watch(is_stopped: Arc<AtomicBool>) -> Result<()> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _context = runtime.enter();
    let mut signals = (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
    thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = signals.0.recv() => {}
                _ = signals.1.recv() => {}
                _ = signals.2.recv() => {}
                _ = signals.3.recv() => {}
            }
        });
        stop(&is_stopped);
    })?;
    Ok(())
}

fn stop(is_stopped: &AtomicBool) {
    is_stopped.store(true, Ordering::Relaxed);
    thread::sleep(GRACE);
    process::exit(1);
}
