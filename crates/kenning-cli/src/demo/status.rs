//! The figures of the last second, and the line that shows them.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use kenning::Server;

use super::schema::ServerStats;
use crate::log;

/// All the time spent in ticks so far, and all the bytes sent.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub in_ticks: Duration,
    pub bytes: u64,
}

impl Totals {
    pub fn of(server: &Server) -> Self {
        let counters = server.counters();
        Self { in_ticks: counters.all_ticks.total(), bytes: counters.totals.bytes }
    }
}

/// Turns running totals into rates.
pub struct Meter {
    since: Instant,
    ticks: u32,
    totals: Totals,
}

impl Meter {
    pub fn new(totals: Totals) -> Self {
        Self { since: Instant::now(), ticks: 0, totals }
    }

    /// The figures since the last reading, once a second has passed. Call it after each tick.
    pub fn read(&mut self, server: &Server, totals: Totals) -> Option<ServerStats> {
        self.ticks += 1;
        if self.since.elapsed() < Duration::from_secs(1) {
            return None;
        }
        let (before, counters) = (std::mem::replace(self, Self::new(totals)), server.counters());
        Some(ServerStats {
            tick_ms: (totals.in_ticks - before.totals.in_ticks).as_secs_f32() * 1000.0 / before.ticks as f32,
            sessions: counters.sessions as u32,
            entities: counters.entities as u32,
            bytes_per_second: (totals.bytes - before.totals.bytes) as f32 / (self.since - before.since).as_secs_f32(),
        })
    }
}

/// Rewrites the line on a terminal, and adds a line anywhere else.
pub fn show(stats: &ServerStats) {
    let ServerStats { tick_ms, sessions, entities, bytes_per_second } = stats;
    let kilobytes = bytes_per_second / 1000.0;
    let line = format!("tick {tick_ms:.2} ms | {sessions} sessions | {entities} entities | {kilobytes:.0} kB/s sent");
    log::stdout().text(if io::stdout().is_terminal() { format!("\r{line:<72}\r") } else { line + "\n" });
}

/// Moves on from the line, so that nothing is written over it.
pub fn finish() {
    if io::stdout().is_terminal() {
        log::stdout().line("");
    }
}
