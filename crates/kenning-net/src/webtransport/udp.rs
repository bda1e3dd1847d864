//! The UDP socket under a QUIC endpoint.
//!
//! On Windows, quinn's own needs socket options that not every system has: Wine and Proton lack those for ECN. A plain
//! socket stands in there. It does without ECN and the search for a larger packet size, and leaves the choice of a
//! reply's source address to the system.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::stream::{self, Stream, StreamExt};
use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use quinn::{AsyncUdpSocket, Endpoint, EndpointConfig, ServerConfig, TokioRuntime, UdpPoller};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

pub fn endpoint(socket: std::net::UdpSocket, server: Option<ServerConfig>) -> io::Result<Endpoint> {
    let (config, runtime) = (EndpointConfig::default(), Arc::new(TokioRuntime));
    if cfg!(windows)
        && let Err(error) = UdpSocketState::new((&socket).into())
    {
        tracing::debug!(%error, "QUIC uses a plain UDP socket");
        socket.set_nonblocking(true)?;
        let plain = Arc::new(Plain(UdpSocket::from_std(socket)?));
        return Endpoint::new_with_abstract_socket(config, server, plain, runtime);
    }
    Endpoint::new(config, server, socket, runtime)
}

/// An error is about one datagram, which counts as lost. To pass it on would end every link of the endpoint.
#[derive(Debug)]
struct Plain(UdpSocket);

impl AsyncUdpSocket for Plain {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        // `poll_send_ready` wakes only its last caller, and each connection has a poller.
        let next = |socket: Arc<Self>| async { Some((socket.0.writable().await, socket)) };
        Box::pin(Writable(Box::pin(stream::unfold(self, next))))
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        match self.0.try_send_to(transmit.contents, transmit.destination) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(error),
            Err(error) => tracing::debug!(%error, "a datagram was not sent"),
            Ok(_) => {}
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        received: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            // This fails only when the runtime is ending.
            ready!(self.0.poll_recv_ready(cx))?;
            let mut buffer = ReadBuf::new(&mut buffers[0]);
            // Windows reports here a datagram that is too long, and an ICMP answer to one that was sent.
            if let Ok(addr) = ready!(self.0.poll_recv_from(cx, &mut buffer)) {
                let len = buffer.filled().len();
                received[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
                return Poll::Ready(Ok(1));
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

struct Writable(Pin<Box<dyn Stream<Item = io::Result<()>> + Send + Sync>>);

impl UdpPoller for Writable {
    fn poll_writable(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_next_unpin(cx).map(|next| next.unwrap_or(Ok(())))
    }
}

impl std::fmt::Debug for Writable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writable").finish_non_exhaustive()
    }
}
