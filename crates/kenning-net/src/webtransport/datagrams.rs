//! A session's datagrams. Each is a QUIC datagram that starts with a quarter of the CONNECT request's stream id (RFC 9297).

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use quinn::{Connection, SendStream};
use web_transport_proto::VarInt;

use crate::socket::{Ended, Kind, Take};

const H3_DATAGRAM_ERROR: u32 = 0x33;
const QUARTER_STREAM_IDS: u64 = 1 << 60;

pub struct Datagrams {
    connection: Connection,
    session: VarInt,
    arrivals: Pin<Box<dyn Stream<Item = Bytes> + Send + Sync>>,
    /// The room in the send buffer when nothing waits there.
    whole_buffer: usize,
}

impl Datagrams {
    pub fn new(connection: Connection, request: &SendStream) -> io::Result<Self> {
        let next = |connection: Connection| async { Some((connection.read_datagram().await.ok()?, connection)) };
        Ok(Self {
            session: VarInt::from_u64(u64::from(request.id()) / 4).map_err(io::Error::other)?,
            arrivals: Box::pin(stream::unfold(connection.clone(), next).fuse()),
            whole_buffer: connection.datagram_send_buffer_space(),
            connection,
        })
    }

    /// One of another session is passed over.
    pub fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>> {
        // The connection's end is left for the stream to report, after the peer's last words.
        let Poll::Ready(Some(datagram)) = self.arrivals.poll_next_unpin(cx) else { return Poll::Pending };
        let mut rest = &datagram[..];
        match VarInt::decode(&mut rest) {
            Ok(session) if session == self.session => take(Kind::Datagram, rest),
            Ok(other) if other.into_inner() < QUARTER_STREAM_IDS => {}
            _ => {
                self.connection.close(H3_DATAGRAM_ERROR.into(), b"a datagram names no stream");
                return Poll::Ready(Err(Ended));
            }
        }
        Poll::Ready(Ok(()))
    }

    /// A full buffer drops its oldest. One that the path has become too narrow for is lost like any other.
    pub fn send(&self, bytes: &[u8]) {
        let mut datagram = Vec::with_capacity(self.session.size() + bytes.len());
        self.session.encode(&mut datagram);
        datagram.extend_from_slice(bytes);
        _ = self.connection.send_datagram(datagram.into());
    }

    pub fn size(&self) -> usize {
        self.connection.max_datagram_size().unwrap_or(0).saturating_sub(self.session.size())
    }

    pub fn are_waiting(&self) -> bool {
        self.connection.datagram_send_buffer_space() < self.whole_buffer
    }
}
