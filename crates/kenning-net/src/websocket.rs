//! A link as the binary messages of a WebSocket, joined end to end.
//!
//! A link needs no message whole, so this passes payloads on as they come, and has no buffer of its own while the socket
//! keeps up. A general library's buffers and wakers cost a third as much as the system calls.

mod dial;
mod frames;

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use tokio::io::AsyncWrite;

pub use self::dial::dial;
use self::frames::{BINARY, CLOSE, Decoder, PONG, Stop};
use crate::socket::{self, ByteStream, Ended, Kind, Socket, Take};

/// The most that a server puts in one message. A browser sees none of a message until it has all of it.
const SERVER_MESSAGE_BYTES: usize = 256 << 10;
/// A server drops a link for a message over its `max_inbound_bytes`, which may be as low as 16 KiB.
const CLIENT_MESSAGE_BYTES: usize = 4 << 10;
const NORMAL_CLOSURE: u16 = 1000;

thread_local! {
    /// Where a frame's header and payload are joined, for one write.
    static FRAME: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub struct WebSocket {
    stream: ByteStream,
    decoder: Decoder,
    /// A client's. A server masks nothing.
    masks: Option<Box<Masks>>,
    /// The rest of a frame that the system had no room for.
    unsent: Option<Box<BytesMut>>,
    /// Why no more is read.
    stop: Option<Stop>,
    has_sent_close: bool,
}

impl WebSocket {
    pub fn server(stream: ByteStream, max_message_bytes: usize) -> Self {
        Self::new(stream, Decoder::new(true, max_message_bytes as u64), None)
    }

    fn client(stream: ByteStream) -> Self {
        Self::new(stream, Decoder::new(false, u64::MAX), Some(Box::default()))
    }

    fn new(stream: ByteStream, decoder: Decoder, masks: Option<Box<Masks>>) -> Self {
        Self { stream, decoder, masks, unsent: None, stop: None, has_sent_close: false }
    }

    /// Starts a frame, when none is under way.
    fn put(&mut self, cx: &mut Context<'_>, opcode: u8, payload: &[u8]) -> Poll<()> {
        FRAME.with_borrow_mut(|frame| {
            frame.clear();
            frames::encode(opcode, payload, self.masks.as_mut().map(|masks| masks.next()), frame);
            let mut rest = &frame[..];
            let written = Socket::poll_write(&mut self.stream, cx, &mut rest);
            self.unsent = written.is_pending().then(|| Box::new(rest.into()));
            written
        })
    }

    /// Finishes the frame that is under way, and answers the latest ping.
    fn poll_settle(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(unsent) = &mut self.unsent {
            ready!(socket::poll_drain(&mut self.stream, cx, unsent));
            self.unsent = None;
        }
        match self.decoder.take_ping() {
            Some(ping) if !self.has_sent_close => self.put(cx, PONG, &ping),
            _ => Poll::Ready(()),
        }
    }
}

impl Socket for WebSocket {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>> {
        match self.stop {
            // What follows a fault is discarded, so that the close frame is not lost to a reset.
            Some(Stop::Fault(_)) if self.has_sent_close => return self.stream.poll_read(cx, &mut |_, _| {}),
            Some(_) => return Poll::Ready(Err(Ended)),
            None => {}
        }
        // Only a pong can be left with no writer to finish it, and a writer that is waiting has the same waker.
        if self.decoder.has_been_pinged() {
            _ = self.poll_settle(cx);
        }
        ready!(socket::poll_chunk(&mut self.stream, cx, &mut |bytes| {
            let length;
            (length, self.stop) = self.decoder.decode(bytes);
            if length > 0 {
                take(Kind::Stream, &bytes[..length]);
            }
        }))?;
        Poll::Ready(self.stop.map_or(Ok(()), |_| Err(Ended)))
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut &[u8]) -> Poll<()> {
        ready!(self.poll_settle(cx));
        let most = if self.masks.is_some() { CLIENT_MESSAGE_BYTES } else { SERVER_MESSAGE_BYTES };
        while !bytes.is_empty() {
            let message;
            (message, *bytes) = bytes.split_at(bytes.len().min(most));
            ready!(self.put(cx, BINARY, message));
        }
        Poll::Ready(())
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_settle(cx));
        if !std::mem::replace(&mut self.has_sent_close, true) {
            let (code, reason) =
                if let Some(Stop::Fault(complaint)) = self.stop { complaint } else { (NORMAL_CLOSURE, "") };
            ready!(self.put(cx, CLOSE, &[&code.to_be_bytes(), reason.as_bytes()].concat()));
        }
        // Otherwise the peer has a close frame to send first.
        if self.stop.is_some() { Pin::new(&mut self.stream).poll_shutdown(cx).map(drop) } else { Poll::Ready(()) }
    }
}

/// Random bytes, fetched several frames' worth at a time.
#[derive(Default)]
struct Masks {
    masks: [[u8; 4]; 32],
    left: usize,
}

impl Masks {
    fn next(&mut self) -> [u8; 4] {
        // The system gave this connection its seed, so it does not fail now. If it did, old masks would still be valid.
        if self.left == 0 {
            _ = getrandom::fill(self.masks.as_flattened_mut());
            self.left = self.masks.len();
        }
        self.left -= 1;
        self.masks[self.left]
    }
}
