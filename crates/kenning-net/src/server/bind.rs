//! Opening a listener's socket, in the same way on every system.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use super::NetConfig;
use super::config::ListenerKind;

/// Deep enough for everyone to come back at once after a restart. The usual default is 128.
pub const LISTEN_BACKLOG: u16 = 4096;

pub fn tcp(config: &NetConfig, address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket(config, address, Type::STREAM)?;
    // It lets a restarted server have its port back. On Windows it would let another program take the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    // Windows cuts a backlog to 200 unless it is negated, which is all that its `SOMAXCONN_HINT` does.
    socket.listen(i32::from(LISTEN_BACKLOG) * if cfg!(windows) { -1 } else { 1 })?;
    socket.set_nonblocking(true)?;
    TcpListener::from_std(socket.into())
}

#[cfg(feature = "webtransport")]
pub fn udp(config: &NetConfig, address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    /// Every link shares the one socket, and their acknowledgements of a tick come together. The system may grant less.
    const BUFFER_BYTES: usize = 4 << 20;

    let socket = socket(config, address, Type::DGRAM)?;
    socket.bind(&address.into())?;
    if let Err(error) = socket.set_recv_buffer_size(BUFFER_BYTES).and(socket.set_send_buffer_size(BUFFER_BYTES)) {
        tracing::warn!(%error, "a UDP socket keeps the system's buffer sizes");
    }
    Ok(socket.into())
}

/// `[::]` takes IPv4 too, unless IPv4 has a listener of its own on that port. Systems differ if it is left to them.
fn socket(config: &NetConfig, address: SocketAddr, protocol: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), protocol, None)?;
    if address.is_ipv6() {
        let is_twin = |&(kind, other): &(ListenerKind, SocketAddr)| {
            other.is_ipv4() && other.port() == address.port() && kind.is_udp() == (protocol == Type::DGRAM)
        };
        let is_shared = address.ip().is_unspecified() && address.port() != 0 && config.addresses.iter().any(is_twin);
        socket.set_only_v6(is_shared)?;
    }
    Ok(socket)
}
