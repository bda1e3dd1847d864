//! The figures of the last second, and the line that shows them.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use kenning::{Counters, Server};

use super::schema::ServerStats;

/// Turns the server's running counts into rates.
pub struct Meter {
    since: Instant,
    tick: u64,
    counters: Counters,
    bytes: u64,
}

impl Meter {
    pub fn new(server: &Server, bytes: u64) -> Self {
        Self { since: Instant::now(), tick: server.last_tick(), counters: server.counters(), bytes }
    }

    /// The figures since the last reading, once a second has passed. Call it after a tick, with all the bytes sent so far.
    pub fn read(&mut self, server: &Server, bytes: u64) -> Option<ServerStats> {
        if self.since.elapsed() < Duration::from_secs(1) {
            return None;
        }
        let before = std::mem::replace(self, Self::new(server, bytes));
        let in_ticks = self.counters.all_ticks.total() - before.counters.all_ticks.total();
        let bytes = bytes - before.bytes;
        Some(ServerStats {
            tick_ms: in_ticks.as_secs_f32() * 1000.0 / (self.tick - before.tick) as f32,
            sessions: self.counters.sessions as u32,
            entities: self.counters.entities as u32,
            bytes_per_second: bytes as f32 / (self.since - before.since).as_secs_f32(),
        })
    }
}

/// Rewrites the line on a terminal, and adds a line anywhere else.
pub fn show(stats: &ServerStats) -> io::Result<()> {
    let ServerStats { tick_ms, sessions, entities, bytes_per_second } = stats;
    let kilobytes = bytes_per_second / 1000.0;
    let line = format!("tick {tick_ms:.2} ms | {sessions} sessions | {entities} entities | {kilobytes:.0} kB/s sent");
    let mut out = io::stdout().lock();
    if out.is_terminal() { write!(out, "\r{line:<72}\r").and_then(|()| out.flush()) } else { writeln!(out, "{line}") }
}

/// Moves on from the line, so that nothing is written over it.
pub fn finish() -> io::Result<()> {
    if io::stdout().is_terminal() { writeln!(io::stdout()) } else { Ok(()) }
}
