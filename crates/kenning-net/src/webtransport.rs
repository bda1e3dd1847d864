//! A link as the one bidirectional stream of a WebTransport session, on a QUIC connection of its own.

mod dial;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Buf;
use futures_util::FutureExt;
use quinn::{Connection, RecvStream, SendStream, TransportConfig};
use web_transport_proto::{Frame, Settings, SettingsError, VarInt};

pub use self::dial::dial;
use crate::socket::{self, Ended, Socket};

pub const ALPN: &[u8] = b"h3";
/// HTTP/3 needs three, and a peer may open others to see that they are ignored.
const MAX_ONE_WAY_STREAMS: u8 = 8;
/// What a link may have sent and not had acknowledged. It plays the part of TCP's send buffer.
const SEND_WINDOW_BYTES: u64 = 1 << 20;
/// No datagram is read, but browsers refuse a server that takes none.
const DATAGRAM_BUFFER_BYTES: usize = 2 << 10;
/// Well inside QUIC's idle timeout of 30 s, so that only Kenning's own timers end a quiet link.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// QUIC's limits for an end whose peer may open `streams` two-way streams and have `unread_bytes` waiting.
pub fn limits(streams: u8, unread_bytes: u32) -> TransportConfig {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(streams.into())
        .max_concurrent_uni_streams(MAX_ONE_WAY_STREAMS.into())
        .receive_window(unread_bytes.into())
        .stream_receive_window(unread_bytes.into())
        .send_window(SEND_WINDOW_BYTES)
        .datagram_receive_buffer_size(Some(DATAGRAM_BUFFER_BYTES))
        .keep_alive_interval(Some(KEEP_ALIVE));
    config
}

/// HTTP/3's own streams. Letting go of one is an error that ends the connection.
pub struct Control {
    _ours: SendStream,
    _theirs: Vec<RecvStream>,
}

impl Control {
    /// Exchanges HTTP/3's settings.
    pub async fn open(connection: &Connection) -> io::Result<Self> {
        let (mut settings, mut ours) = (Settings::default(), connection.open_uni().await?);
        settings.enable_webtransport(1);
        settings.write(&mut ours).await.map_err(io::Error::other)?;
        let mut theirs = Vec::new();
        for _ in 0..MAX_ONE_WAY_STREAMS {
            let stream = theirs.push_mut(connection.accept_uni().await?);
            match Settings::read(stream).await {
                Ok(settings) if settings.supports_webtransport() > 0 => {
                    return Ok(Self { _ours: ours, _theirs: theirs });
                }
                Err(SettingsError::UnexpectedStreamType(_)) => {}
                Ok(_) => break,
                Err(error) => return Err(io::Error::other(error)),
            }
        }
        Err(io::Error::other("the peer speaks HTTP/3 without WebTransport"))
    }
}

/// The numbers with which a two-way stream starts, to say that it belongs to the session that `request` opened.
pub fn stream_header(request: &SendStream) -> io::Result<[VarInt; 2]> {
    Ok([Frame::WEBTRANSPORT.0, VarInt::from_u64(request.id().into()).map_err(io::Error::other)?])
}

/// Dropping it closes the connection.
pub struct WebTransport {
    send: SendStream,
    receive: RecvStream,
    /// The CONNECT request, whose end is the session's.
    request: (SendStream, RecvStream),
    delivered: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
    _control: Control,
}

impl WebTransport {
    pub fn new(control: Control, request: (SendStream, RecvStream), (send, receive): (SendStream, RecvStream)) -> Self {
        Self { send, receive, request, delivered: None, _control: control }
    }
}

impl Socket for WebTransport {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: &mut dyn FnMut(&[u8])) -> Poll<Result<(), Ended>> {
        match socket::poll_chunk(&mut self.receive, cx, &mut |bytes| take(bytes)) {
            Poll::Pending => socket::poll_chunk(&mut self.request.1, cx, &mut |_| {}),
            ready => ready,
        }
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut &[u8]) -> Poll<()> {
        while !bytes.is_empty() {
            match ready!(Pin::new(&mut self.send).poll_write(cx, bytes)) {
                Ok(written) => bytes.advance(written),
                Err(_) => *bytes = &[],
            }
        }
        Poll::Ready(())
    }

    /// Waits for the peer to have it all, since no system goes on sending for a QUIC connection that was dropped.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let delivered = self.delivered.get_or_insert_with(|| {
            _ = self.send.finish();
            Box::pin(self.send.stopped().map(drop))
        });
        delivered.poll_unpin(cx)
    }
}
