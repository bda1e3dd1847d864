//! A byte stream in each direction, whatever carries it.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::extract::ws;
use bytes::{Buf, Bytes};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite;

/// How long a link that is over may take to send its last bytes and see its peer hang up.
pub const LINGER: Duration = Duration::from_secs(3);
/// The most that goes in one WebSocket message. A peer sees none of a message until it has all of it.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
/// What tungstenite may hold unwritten: one of our messages, and its own answers to pings.
pub const MAX_WEBSOCKET_BUFFER: usize = 2 * MAX_MESSAGE_BYTES;
/// tungstenite keeps this much for each link and zeroes it for each read, and its default is 128 KiB.
pub const CLIENT_WEBSOCKET_READ_BYTES: usize = 8 << 10;
/// The same for a server, which has many links and reads little but acknowledgements.
pub const SERVER_WEBSOCKET_READ_BYTES: usize = 512;
const READ_BYTES: usize = 32 << 10;

/// The link is over, cleanly or not.
pub struct Ended;

pub trait Socket: Send {
    /// Gives `take` the next bytes to arrive.
    fn poll_read(&mut self, cx: &mut Context<'_>, take: &mut dyn FnMut(&[u8])) -> Poll<Result<(), Ended>>;

    /// Writes from the front of `bytes`, and is ready when the system has them all.
    ///
    /// A failure discards them and is left for reading to report, since the peer's last words may still be unread.
    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut Bytes) -> Poll<()>;

    /// Tells the peer that nothing more will come.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()>;
}

/// Sends a link's last bytes and waits for the peer to hang up.
///
/// Closing with input unread would reset the connection, and some systems then discard what the peer has yet to read.
pub async fn finish(mut socket: Box<dyn Socket>, last: impl IntoIterator<Item = Bytes>) {
    let in_order = async {
        for mut bytes in last {
            poll_fn(|cx| socket.poll_write(cx, &mut bytes)).await;
        }
        poll_fn(|cx| socket.poll_close(cx)).await;
        while poll_fn(|cx| socket.poll_read(cx, &mut |_| {})).await.is_ok() {}
    };
    if tokio::time::timeout(LINGER, in_order).await.is_err() {
        tracing::debug!("a peer did not hang up in time");
    }
}

/// TCP, under TLS or not.
pub type ByteStream = Box<dyn Duplex>;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for S {}

pub fn poll_chunk(
    stream: &mut (impl AsyncRead + Unpin),
    cx: &mut Context<'_>,
    take: &mut dyn FnMut(&[u8]),
) -> Poll<Result<(), Ended>> {
    let mut space = [MaybeUninit::uninit(); READ_BYTES];
    let mut buffer = ReadBuf::uninit(&mut space);
    ready!(Pin::new(stream).poll_read(cx, &mut buffer)).map_err(ended)?;
    if buffer.filled().is_empty() {
        return Poll::Ready(Err(Ended));
    }
    take(buffer.filled());
    Poll::Ready(Ok(()))
}

impl Socket for ByteStream {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: &mut dyn FnMut(&[u8])) -> Poll<Result<(), Ended>> {
        poll_chunk(self, cx, take)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut Bytes) -> Poll<()> {
        while !bytes.is_empty() {
            match ready!(AsyncWrite::poll_write(Pin::new(self), cx, bytes)) {
                Ok(written @ 1..) => bytes.advance(written),
                _ => bytes.clear(),
            }
        }
        // TLS keeps what the system had no room for.
        Pin::new(self).poll_flush(cx).map(drop)
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(self).poll_shutdown(cx).map(drop)
    }
}

fn ended(error: impl std::fmt::Display) -> Ended {
    tracing::debug!(%error, "a link failed");
    Ended
}

/// The code and reason of a WebSocket close frame, for a fault that is beneath Kenning's own Close message.
type Complaint = (u16, &'static str);
const NOT_BINARY: Complaint = (1003, "Kenning takes binary messages only");
const UNREADABLE: Complaint = (1008, "a WebSocket message was malformed or over the size limit");

/// A WebSocket message. axum and tungstenite each have a type for it.
pub trait Message: Send + Sized {
    fn binary(bytes: Bytes) -> Self;

    fn close(complaint: Complaint) -> Self;

    /// Its part of the byte stream, unless it ends the stream.
    fn into_bytes(self) -> Result<Bytes, Option<Complaint>>;
}

macro_rules! message {
    ($message:ty, $($close_frame:ident)::+) => {
        impl Message for $message {
            fn binary(bytes: Bytes) -> Self {
                Self::Binary(bytes)
            }

            fn close((code, reason): Complaint) -> Self {
                Self::Close(Some($($close_frame)::+ { code: code.into(), reason: reason.into() }))
            }

            fn into_bytes(self) -> Result<Bytes, Option<Complaint>> {
                match self {
                    Self::Binary(bytes) => Ok(bytes),
                    Self::Text(_) => Err(Some(NOT_BINARY)),
                    Self::Close(_) => Err(None),
                    _ => Ok(Bytes::new()),
                }
            }
        }
    };
}

message!(ws::Message, ws::CloseFrame);
message!(tungstenite::Message, tungstenite::protocol::CloseFrame);

pub struct WebSocket<S> {
    stream: S,
    is_flushed: bool,
    /// Nothing may follow a message that was lost.
    has_failed: bool,
    complaint: Option<Complaint>,
}

impl<S> WebSocket<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, is_flushed: true, has_failed: false, complaint: None }
    }

    fn poll_send<M: Message>(&mut self, cx: &mut Context<'_>, bytes: &mut Bytes) -> Poll<Result<(), S::Error>>
    where
        S: Sink<M> + Unpin,
    {
        loop {
            if !self.is_flushed {
                ready!(self.stream.poll_flush_unpin(cx))?;
                self.is_flushed = true;
            }
            if bytes.is_empty() {
                return Poll::Ready(Ok(()));
            }
            ready!(self.stream.poll_ready_unpin(cx))?;
            self.stream.start_send_unpin(M::binary(bytes.split_to(bytes.len().min(MAX_MESSAGE_BYTES))))?;
            self.is_flushed = false;
        }
    }
}

impl<S, M, E> Socket for WebSocket<S>
where
    S: Stream<Item = Result<M, E>> + Sink<M> + Send + Unpin,
    M: Message,
    E: std::fmt::Display,
{
    fn poll_read(&mut self, cx: &mut Context<'_>, take: &mut dyn FnMut(&[u8])) -> Poll<Result<(), Ended>> {
        let message = ready!(self.stream.poll_next_unpin(cx)).ok_or(Ended)?.map_err(ended);
        let bytes = message.map_or(Err(Some(UNREADABLE)), M::into_bytes);
        Poll::Ready(bytes.map(|bytes| take(&bytes)).map_err(|complaint| {
            self.complaint = complaint;
            Ended
        }))
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut Bytes) -> Poll<()> {
        self.has_failed = self.has_failed || ready!(self.poll_send(cx, bytes)).is_err();
        bytes.clear();
        Poll::Ready(())
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if ready!(self.stream.poll_ready_unpin(cx)).is_ok()
            && let Some(complaint) = self.complaint.take()
        {
            self.has_failed |= self.stream.start_send_unpin(M::close(complaint)).is_err();
        }
        self.stream.poll_close_unpin(cx).map(drop)
    }
}
