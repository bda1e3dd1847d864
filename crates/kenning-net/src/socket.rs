//! A byte stream in each direction, and datagrams if it has them, whatever carries it.

use std::future::poll_fn;
use std::io::Cursor;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
pub use kenning_emulator::Kind;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_util::either::Either;

/// How long a link that is over may take to send its last bytes and see its peer hang up.
pub const LINGER: Duration = Duration::from_secs(3);
const READ_BYTES: usize = 32 << 10;

/// The link is over, cleanly or not.
pub struct Ended;

pub type Take<'a> = &'a mut dyn FnMut(Kind, &[u8]);

pub trait Socket: Send {
    /// Gives `take` the next bytes of the stream, or else the next datagram.
    fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>>;

    /// Writes from the front of `bytes`, and is ready when the system has them all.
    ///
    /// A failure discards them and is left for reading to report, since the peer's last words may still be unread.
    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut &[u8]) -> Poll<()>;

    /// Tells the peer that nothing more will come.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()>;

    /// Never waits, and may drop this datagram or an older one.
    fn send_datagram(&mut self, _: &mut Context<'_>, _bytes: &[u8]) {}

    /// The most that a datagram can hold now. It is 0 if the link has none.
    fn datagram_size(&self) -> usize {
        0
    }

    /// Whether datagrams are waiting for the path to have room.
    fn is_jammed(&self) -> bool {
        false
    }
}

/// Writes from the front of a buffer, and takes off what was written.
pub fn poll_drain(socket: &mut dyn Socket, cx: &mut Context<'_>, bytes: &mut BytesMut) -> Poll<()> {
    let mut rest = &bytes[..];
    let outcome = socket.poll_write(cx, &mut rest);
    bytes.advance(bytes.len() - rest.len());
    outcome
}

/// Sends a link's last bytes and waits for the peer to hang up.
///
/// Closing with input unread would reset the connection, and some systems then discard what the peer has yet to read.
pub async fn finish(mut socket: Box<dyn Socket>, last: impl IntoIterator<Item = BytesMut>) {
    let in_order = async {
        for mut bytes in last {
            poll_fn(|cx| poll_drain(&mut *socket, cx, &mut bytes)).await;
        }
        poll_fn(|cx| socket.poll_close(cx)).await;
        while poll_fn(|cx| socket.poll_read(cx, &mut |_, _| {})).await.is_ok() {}
    };
    if tokio::time::timeout(LINGER, in_order).await.is_err() {
        tracing::debug!("a peer did not hang up in time");
    }
}

/// TCP, under TLS or not. Plain TCP is not boxed, since each box is a cache miss for each link in each tick.
pub type ByteStream = Either<TcpStream, Box<dyn AsyncStream>>;

pub trait AsyncStream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> AsyncStream for S {}

pub fn boxed(stream: impl AsyncStream + 'static) -> ByteStream {
    Either::Right(Box::new(stream))
}

/// Puts what a handshake read past its own end back on the front of a stream.
pub fn put_back(unread: &[u8], stream: ByteStream) -> ByteStream {
    if unread.is_empty() {
        return stream;
    }
    let (reader, writer) = tokio::io::split(stream);
    boxed(tokio::io::join(AsyncReadExt::chain(Cursor::new(unread.to_vec()), reader), writer))
}

pub fn poll_chunk(
    stream: &mut (impl AsyncRead + Unpin),
    cx: &mut Context<'_>,
    take: &mut dyn FnMut(&mut [u8]),
) -> Poll<Result<(), Ended>> {
    let mut space = [MaybeUninit::uninit(); READ_BYTES];
    let mut buffer = ReadBuf::uninit(&mut space);
    ready!(Pin::new(stream).poll_read(cx, &mut buffer)).map_err(ended)?;
    if buffer.filled().is_empty() {
        return Poll::Ready(Err(Ended));
    }
    take(buffer.filled_mut());
    Poll::Ready(Ok(()))
}

impl Socket for ByteStream {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>> {
        poll_chunk(self, cx, &mut |bytes| take(Kind::Stream, bytes))
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut &[u8]) -> Poll<()> {
        while !bytes.is_empty() {
            match ready!(AsyncWrite::poll_write(Pin::new(self), cx, bytes)) {
                Ok(written @ 1..) => bytes.advance(written),
                // Nothing may follow bytes that were lost.
                _ => {
                    *bytes = &[];
                    _ = AsyncWrite::poll_shutdown(Pin::new(self), cx);
                }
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
