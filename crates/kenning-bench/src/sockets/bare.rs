//! The least that a server can do: on one thread, one write to each link in a tick, and one read of each that has spoken.
//!
//! It trusts its peers, keeps no backlog, and has no limit, lock or timer. It wakes once a tick, and reads just before the
//! next, so it cannot measure a round trip.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread::sleep;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use kenning::Link;
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::clock::thread_time;
use super::plaza::Plaza;
use super::{ANY_PORT, Spent, Transport};
use crate::Failure;
use crate::mail::Mail;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// The first byte of a whole binary WebSocket message.
const BINARY: u8 = 0x82;

pub struct Bare {
    pub plaza: Plaza,
    transport: Transport,
    listener: TcpListener,
    poll: Poll,
    events: Events,
    /// By token.
    streams: Vec<(TcpStream, Link)>,
    tokens: HashMap<Link, usize>,
    inbound: Mail<Link>,
    input: Box<[u8; 4096]>,
    message: Vec<u8>,
}

impl Bare {
    pub fn listen(transport: Transport, plaza: Plaza) -> io::Result<Self> {
        let listener = TcpListener::bind(ANY_PORT)?;
        listener.set_nonblocking(true)?;
        let (poll, events, inbound) = (Poll::new()?, Events::with_capacity(1024), Mail::with_room_for(0));
        let (streams, tokens, message) = Default::default();
        Ok(Self {
            plaza,
            transport,
            listener,
            poll,
            events,
            streams,
            tokens,
            inbound,
            input: Box::new([0; _]),
            message,
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Runs a tick, and returns when the next is due.
    pub fn tick(&mut self, next_due: Instant) -> Result<Spent, Failure> {
        let (before, is_filling) = (self.plaza.sent(), !self.plaza.is_settled());
        let outbox = self.plaza.tick()?;
        let began = thread_time()?;
        for outgoing in outbox {
            let mut bytes = outgoing.bytes();
            if self.transport == Transport::Ws {
                self.message.clear();
                match u16::try_from(bytes.len())? {
                    length @ ..126 => self.message.extend([BINARY, length as u8]),
                    length => self.message.extend([BINARY, 126, (length >> 8) as u8, length as u8]),
                }
                self.message.extend_from_slice(bytes);
                bytes = &self.message;
            }
            self.streams[self.tokens[&outgoing.link()]].0.write_all(bytes).map_err(explain)?;
        }
        sleep(next_due.saturating_duration_since(Instant::now()));
        if is_filling {
            self.accept()?;
        }
        self.read()?;
        let read_at = thread_time()?;
        self.inbound.iter().for_each(|(link, bytes)| self.plaza.server.receive(link, bytes));
        self.inbound.clear();
        Ok(Spent { sockets: read_at - began, input: thread_time()? - read_at, ..self.plaza.sent_since(before) })
    }

    fn accept(&mut self) -> Result<(), Failure> {
        loop {
            let mut stream = match self.listener.accept() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                accepted => accepted?.0,
            };
            stream.set_nodelay(true)?;
            if self.transport == Transport::Ws {
                stream.set_nonblocking(false)?;
                stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
                tungstenite::accept(&mut stream).map_err(|error| format!("a bot's upgrade failed: {error}"))?;
            }
            stream.set_nonblocking(true)?;
            let (mut stream, token) = (TcpStream::from_std(stream), self.streams.len());
            self.poll.registry().register(&mut stream, Token(token), Interest::READABLE)?;
            // No bot resumes, so its token need only differ from the others.
            let link = self.plaza.server.open_link(None, (token as u128).to_le_bytes());
            self.tokens.insert(link, token);
            self.streams.push((stream, link));
        }
    }

    fn read(&mut self) -> Result<(), Failure> {
        loop {
            self.poll.poll(&mut self.events, Some(Duration::ZERO))?;
            let mut count = 0;
            for event in &self.events {
                let (stream, link) = &mut self.streams[event.token().0];
                // A read that leaves room has emptied the socket, and a bot never has this much to say.
                let length = match stream.read(&mut self.input[..]) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
                    read => read.map_err(explain)?,
                };
                let input = &self.input[..length];
                self.inbound.post(*link, |out| match self.transport {
                    Transport::Tcp => out.extend_from_slice(input),
                    Transport::Ws => unmask(input, out),
                });
                count += 1;
            }
            if count < self.events.capacity() {
                return Ok(());
            }
        }
    }
}

/// A bot's messages are short, and each is one write, so they come whole.
fn unmask(mut input: &[u8], out: &mut Vec<u8>) {
    while let [BINARY, length, a, b, c, d, rest @ ..] = input
        && let Some((payload, after)) = rest.split_at_checked(usize::from(length & 0x7F))
    {
        out.extend(payload.iter().enumerate().map(|(index, byte)| byte ^ [a, b, c, d][index % 4]));
        input = after;
    }
}

fn explain(error: io::Error) -> Failure {
    format!("a link of the bare loop failed: {error}").into()
}
