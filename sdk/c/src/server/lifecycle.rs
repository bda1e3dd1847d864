//! Making a server, ticking it and ending it.

use std::ffi::{CString, c_char};
use std::time::{Duration, Instant};

use kenning::catalog::Catalog;
use kenning::{Pace, Server};

use super::commands::LentFields;
use super::failures::declaration;
use super::handles::*;
use super::links::OwnLinks;
use super::listen::Listener;
use super::pending::Pending;
use super::registry::{self, call, report, write};
use crate::boundary::{Growing, checked_size, output, text_bytes, write_sized};
use crate::status::*;
use crate::value::Lender;

pub(crate) const MAX_THREADS: u32 = 1024;

/// A server, with all that C cannot hold for itself.
pub(crate) struct Embedded {
    pub engine: Server,
    /// Values that are given point to its names. The engine's own can be replaced while it runs.
    pub catalog: Catalog,
    pub transport: Transport,
    pub pending: Pending,
    pub lent: Lent,
    pace: Pace,
    started: Instant,
    /// What the last tick was given.
    now: Duration,
}

/// Where a server's links come from. The first call that needs one or the other decides.
pub(crate) enum Transport {
    None,
    Sockets(Box<Listener>),
    Own(OwnLinks),
}

/// What the pointers that were last given point to.
#[derive(Default)]
pub(crate) struct Lent {
    pub event_texts: [CString; 2],
    pub token: Vec<u8>,
    pub command: LentFields,
    pub input: LentFields,
    pub value: Lender,
    text: CString,
}

// SAFETY: its pointers are into memory that its own server owns, and only C follows them.
unsafe impl Send for Lent {}

impl Lent {
    pub fn text(&mut self, text: &str) -> *const c_char {
        self.text = c_string(text);
        self.text.as_ptr()
    }
}

impl Embedded {
    pub fn new(world: &[u8]) -> Outcome<Self> {
        let (engine, _) = kenning_world::start("world", world).map_err(declaration)?;
        Ok(Self {
            catalog: engine.catalog().clone(),
            transport: Transport::None,
            pending: Pending::new(engine.limits()),
            lent: Lent::default(),
            pace: Pace::new(engine.tick_period()),
            started: Instant::now(),
            now: Duration::ZERO,
            engine,
        })
    }
}

/// Makes a server from the text of a world file. It has its realms, no entities and no links. End it with
/// kenning_server_free. There may be 4,096 at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_new(world: *const c_char, server: *mut KenningServer) -> KenningStatus {
    let server = unsafe { output(server) };
    report(|| {
        server?.write(registry::insert(Embedded::new(unsafe { text_bytes(world) }?)?)?);
        Ok(())
    })
}

/// Frees a server. Clients take that for a lost link, unless kenning_server_shut_down came first.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_free(server: KenningServer) -> KenningStatus {
    report(|| registry::remove(server).map(drop))
}

/// Says in UTF-8 why the last kenning_server_ call that failed on this thread did. It is never null, and lasts until
/// another fails there.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_error_message() -> *const c_char {
    registry::message()
}

/// Sleeps until the next tick is due, and gives the time for kenning_server_tick. Ticks stay on a fixed grid, and those
/// that a stall has missed are left out. A game with a loop of its own does not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_wait(server: KenningServer, now_us: *mut u64) -> KenningStatus {
    let now_us = unsafe { output(now_us) };
    let mut sleep = None;
    let status = call(server, |Embedded { pace, started, .. }| {
        sleep = Some((now_us?, pace.schedule(started.elapsed()), *started));
        Ok(())
    });
    // Other threads can use the server meanwhile.
    if let Some((now_us, time, started)) = sleep {
        std::thread::sleep(time);
        now_us.write(started.elapsed().as_micros() as u64);
    }
    status
}

/// Runs a tick, and sends each client its part. Call it at the world's rate. No client sees a write before then.
///
/// `now_us` is the microseconds since any fixed moment, on a clock that does not go back.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_tick(server: KenningServer, now_us: u64) -> KenningStatus {
    call(server, |Embedded { engine, transport, pending, now, .. }| {
        *now = Duration::from_micros(now_us).max(*now);
        match transport {
            Transport::None => drop(engine.tick(*now)),
            Transport::Sockets(listener) => listener.tick(engine, *now),
            Transport::Own(links) => links.keep(engine.tick(*now)),
        }
        pending.end_tick(*now);
        Ok(())
    })
}

/// Closes every link and session, and any that comes later. A server that listens stops, tells its clients why, and
/// waits up to three seconds for them to hang up. On your own transport, the next tick tells them.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_shut_down(server: KenningServer) -> KenningStatus {
    let mut closing = None;
    let status = call(server, |Embedded { engine, transport, now, .. }| {
        match transport {
            Transport::Sockets(listener) => closing = listener.shut_down(engine, *now),
            _ => engine.shut_down(),
        }
        Ok(())
    });
    let wait = |closing: kenning_net::Closing| {
        closing.wait();
        Ok(())
    };
    closing.map_or(status, |closing| report(|| wait(closing)))
}

/// Runs ticks on 1 to 1,024 threads, the caller's included. The default is 1. The bytes are the same either way.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_threads(server: KenningServer, threads: u32) -> KenningStatus {
    write(server, |engine| {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("{threads} threads is not from 1 to {MAX_THREADS}")));
        }
        engine.set_threads(threads as usize).map_err(|error| fail(KENNING_ERROR_SYSTEM, error))
    })
}

/// What a server is, and what it has been doing.
#[repr(C)]
pub struct KenningServerState {
    /// Its sizeof.
    pub size: usize,
    /// The hash by which clients know what was declared.
    pub catalog_hash: [u8; 8],
    /// The time from one tick to the next.
    pub tick_period_ns: u64,
    /// The number of the last tick, which is 0 before the first.
    pub last_tick: u64,
    /// How long the engine took over it.
    pub last_tick_ns: u64,
    /// How many ticks kenning_server_wait has left out.
    pub missed_ticks: u64,
    /// Sessions now, with those that wait for a resume.
    pub sessions: u64,
    /// Entities now.
    pub entities: u64,
    /// Realms now.
    pub realms: u64,
    /// The bytes of all frames and datagrams so far.
    pub bytes: u64,
}

impl Growing for KenningServerState {}

/// Describes a server as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_state(server: KenningServer, state: *mut KenningServerState) -> KenningStatus {
    call(server, |Embedded { engine, pace, .. }| unsafe {
        let (size, counters) = (checked_size(state)?, engine.counters());
        let made = KenningServerState {
            size,
            catalog_hash: engine.catalog_hash(),
            tick_period_ns: engine.tick_period().as_nanos() as u64,
            last_tick: engine.last_tick(),
            last_tick_ns: counters.last_tick.total().as_nanos() as u64,
            missed_ticks: pace.missed_ticks(),
            sessions: counters.sessions as u64,
            entities: counters.entities as u64,
            realms: counters.realms as u64,
            bytes: counters.totals.bytes,
        };
        write_sized(state, size, &made);
        Ok(())
    })
}
