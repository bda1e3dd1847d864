//! The processor time that `Net` spends on sockets, against a bare loop that makes the same writes and reads.
//!
//! Each has a server with the same world, and bots of its own in another process. They take turns, a block of ticks at a time.

mod bare;
mod clock;
mod plaza;

use std::net::{Ipv4Addr, SocketAddr};
use std::thread::sleep;
use std::time::{Duration, Instant};

use kenning::net::{Net, NetConfig};
use serde::Serialize;

use self::bare::Bare;
use self::clock::{process_time, thread_time};
use self::plaza::{PERIOD, Plaza};
use crate::Failure;

const ANY_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);
const ROUNDS: u32 = 8;
/// The first tick of a block follows a pause, and is not counted.
const TICKS_A_BLOCK: u32 = 8;
/// For the bots to arrive.
const PATIENCE: Duration = Duration::from_secs(60);

/// What carries the links.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// `tcp://`
    Tcp,
    /// `ws://`
    Ws,
}

impl Transport {
    /// How its URLs start.
    pub fn scheme(self) -> &'static str {
        if self == Self::Tcp { "tcp" } else { "ws" }
    }
}

/// Times are the processor's, in the kernel and out of it, for each tick. None includes the engine's.
#[derive(Clone, Debug, Serialize)]
pub struct SocketFigures {
    /// What carried the links.
    pub transport: Transport,
    /// How many links each server had.
    pub bots: usize,
    /// `Net`'s time, on all its threads and the game's.
    pub ms_per_tick: f64,
    /// The bare loop's.
    pub bare_ms_per_tick: f64,
    /// How many frames `Net` wrote in a tick.
    pub frames_per_tick: f64,
    /// How many the bare loop did.
    pub bare_frames_per_tick: f64,
    /// The mean size of `Net`'s.
    pub bytes_per_frame: f64,
}

/// The bots of one server, which stay until this is dropped.
pub trait Bots {
    /// Fails if they have left.
    fn check(&mut self) -> Result<(), Failure>;
}

/// `start_bots` is given a URL, and connects `bots` clients to it from outside this process.
pub fn measure<B: Bots>(
    transport: Transport,
    bots: usize,
    mut start_bots: impl FnMut(&str) -> Result<B, Failure>,
) -> Result<SocketFigures, Failure> {
    let (mut hosted, mut bare) = (Hosted::listen(transport, bots)?, Bare::listen(transport, Plaza::new(bots)?)?);
    let url = |address: SocketAddr| format!("{}://{address}", transport.scheme());
    let mut crowds = [start_bots(&url(hosted.address))?, start_bots(&url(bare.address()?))?];
    let began = Instant::now();
    while !(hosted.plaza.is_settled() && bare.plaza.is_settled()) {
        crowds.iter_mut().try_for_each(Bots::check)?;
        if began.elapsed() > PATIENCE {
            return Err("the bots did not all arrive within a minute".into());
        }
        hosted.tick(Instant::now())?;
        bare.tick(Instant::now() + PERIOD)?;
    }

    let [mut ours, mut least] = [Spent::default(); 2];
    for _ in 0..ROUNDS {
        ours.add_block(|due| hosted.tick(due))?;
        least.add_block(|due| bare.tick(due))?;
    }
    crowds.iter_mut().try_for_each(Bots::check)?;
    let ticks = f64::from(ROUNDS * TICKS_A_BLOCK);
    let millis = |time: Duration| time.as_secs_f64() * 1e3 / ticks;
    Ok(SocketFigures {
        transport,
        bots,
        // `Net` gives the engine its input as it goes, so that time is known only from the bare loop.
        ms_per_tick: millis(ours.sockets.saturating_sub(least.input)),
        bare_ms_per_tick: millis(least.sockets),
        frames_per_tick: ours.frames as f64 / ticks,
        bare_frames_per_tick: least.frames as f64 / ticks,
        bytes_per_frame: ours.bytes as f64 / ours.frames.max(1) as f64,
    })
}

#[derive(Clone, Copy, Default)]
struct Spent {
    sockets: Duration,
    /// The engine's time on what arrived, where that can be told apart.
    input: Duration,
    frames: u64,
    bytes: u64,
}

impl Spent {
    /// `tick` runs one, and returns when the next is due.
    fn add_block(&mut self, mut tick: impl FnMut(Instant) -> Result<Self, Failure>) -> Result<(), Failure> {
        tick(Instant::now() + PERIOD)?;
        let began = Instant::now();
        for count in 1..=TICKS_A_BLOCK {
            let Self { sockets, input, frames, bytes } = tick(began + PERIOD * count)?;
            (self.sockets, self.input) = (self.sockets + sockets, self.input + input);
            (self.frames, self.bytes) = (self.frames + frames, self.bytes + bytes);
        }
        // What is still on its way must not disturb the next block.
        sleep(PERIOD);
        Ok(())
    }
}

struct Hosted {
    net: Net,
    address: SocketAddr,
    plaza: Plaza,
}

impl Hosted {
    fn listen(transport: Transport, bots: usize) -> Result<Self, Failure> {
        let net = Net::listen(NetConfig::default().tcp(ANY_PORT).websocket(ANY_PORT))?;
        let address = if transport == Transport::Tcp { net.tcp_addresses()[0] } else { net.websocket_addresses()[0] };
        Ok(Self { net, address, plaza: Plaza::new(bots)? })
    }

    fn tick(&mut self, next_due: Instant) -> Result<Spent, Failure> {
        let (began, engine_began, before) = (process_time()?, thread_time()?, self.plaza.sent());
        let outbox = self.plaza.tick()?;
        let engine = thread_time()? - engine_began;
        self.net.send(outbox);
        sleep(next_due.saturating_duration_since(Instant::now()));
        self.net.receive(&mut self.plaza.server);
        let sockets = (process_time()? - began).saturating_sub(engine);
        Ok(Spent { sockets, ..self.plaza.sent_since(before) })
    }
}
