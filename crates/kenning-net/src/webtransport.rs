//! A link as the datagrams and the one bidirectional stream of a WebTransport session, on a QUIC connection of its own.

mod datagrams;
mod dial;
mod udp;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Buf;
use futures_util::FutureExt;
use quinn::{Connection, RecvStream, SendStream, TransportConfig};
use web_transport_proto::{Frame, Settings, SettingsError, VarInt};

use self::datagrams::Datagrams;
pub use self::dial::dial;
pub use self::udp::endpoint;
use crate::socket::{self, Ended, Kind, Socket, Take};

pub const ALPN: &[u8] = b"h3";
/// HTTP/3 needs three, and a peer may open others to see that they are ignored.
const MAX_ONE_WAY_STREAMS: u8 = 8;
/// What a link may have sent and not had acknowledged. It plays the part of TCP's send buffer.
const SEND_WINDOW_BYTES: u64 = 1 << 20;
/// Room for the most datagrams that a tick can give a link. Its session is skipped while any wait, so they do not pile up.
pub const SERVER_DATAGRAM_BYTES: usize = 96 << 10;
/// A client's datagrams are small, and each makes those before it stale.
pub const CLIENT_DATAGRAM_BYTES: usize = 8 << 10;
/// What is assumed until a round trip has been measured. A lost first packet is sent again after three of them.
const FIRST_ROUND_TRIP: Duration = Duration::from_millis(100);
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
        .initial_rtt(FIRST_ROUND_TRIP)
        .keep_alive_interval(Some(KEEP_ALIVE));
    config
}

/// HTTP/3's own streams. Letting go of one is an error that ends the connection.
pub struct Control {
    _ours: SendStream,
    _theirs: Vec<RecvStream>,
}

impl Control {
    /// Exchanges HTTP/3's settings. Those for WebTransport include the one that allows datagrams.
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
    datagrams: Datagrams,
    delivered: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
    _control: Control,
}

impl WebTransport {
    pub fn new(
        connection: Connection,
        control: Control,
        request: (SendStream, RecvStream),
        (send, receive): (SendStream, RecvStream),
    ) -> io::Result<Self> {
        let datagrams = Datagrams::new(connection, &request.0)?;
        Ok(Self { send, receive, request, datagrams, delivered: None, _control: control })
    }
}

impl Socket for WebTransport {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>> {
        let mut outcome = socket::poll_chunk(&mut self.receive, cx, &mut |bytes| take(Kind::Stream, bytes));
        if outcome.is_pending() {
            outcome = self.datagrams.poll_read(cx, take);
        }
        if outcome.is_pending() {
            outcome = socket::poll_chunk(&mut self.request.1, cx, &mut |_| {});
        }
        outcome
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

    fn send_datagram(&mut self, _: &mut Context<'_>, bytes: &[u8]) {
        self.datagrams.send(bytes);
    }

    fn datagram_size(&self) -> usize {
        self.datagrams.size()
    }

    fn is_jammed(&self) -> bool {
        self.datagrams.are_waiting()
    }
}
