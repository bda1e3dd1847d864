//! Listening for WebTransport.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use axum::http::StatusCode;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Endpoint, Incoming, ServerConfig};
use web_transport_proto::{ConnectRequest, ConnectResponse, VarInt};

use super::accept::{Acceptor, Peer};
use super::bind::LISTEN_BACKLOG;
use crate::socket::LINGER;
use crate::webtransport::{self, CLIENT_DATAGRAM_BYTES, Control, SERVER_DATAGRAM_BYTES, WebTransport};

/// The CONNECT request and the link.
const STREAMS: u8 = 2;
const MAX_UNREAD_BYTES: u32 = 256 << 10;
/// What is kept of the packets that come before a connection is accepted.
const MAX_EARLY_BYTES: u64 = 8 << 10;

pub fn listen(socket: UdpSocket, tls: rustls::ServerConfig) -> io::Result<(Endpoint, SocketAddr)> {
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).map_err(io::Error::other)?));
    let mut limits = webtransport::limits(STREAMS, MAX_UNREAD_BYTES);
    limits.datagram_send_buffer_size(SERVER_DATAGRAM_BYTES).datagram_receive_buffer_size(Some(CLIENT_DATAGRAM_BYTES));
    config.transport_config(Arc::new(limits)).max_incoming(LISTEN_BACKLOG.into()).incoming_buffer_size(MAX_EARLY_BYTES);
    let bound = socket.local_addr()?;
    Ok((webtransport::endpoint(socket, Some(config))?, bound))
}

/// Gives each new connection a task of its own.
pub async fn accept(acceptor: Arc<Acceptor>, endpoint: Endpoint) {
    while let Some(Some(incoming)) = acceptor.stop.run_until_cancelled(endpoint.accept()).await {
        // One more round trip, so that a forged address costs no place and no signature.
        if !incoming.remote_address_validated() {
            _ = incoming.retry();
        } else if let Some(peer) = acceptor.admit(incoming.remote_address()) {
            acceptor.tasks.spawn(serve(acceptor.clone(), incoming, peer));
        } else {
            incoming.refuse();
        }
    }
    endpoint.set_server_config(None);
    // The packets that close connections go only while the runtime lives.
    _ = tokio::time::timeout(LINGER, endpoint.wait_idle()).await;
}

async fn serve(acceptor: Arc<Acceptor>, incoming: Incoming, peer: Peer) {
    if let Some((session, address)) = acceptor.handshake(&peer, open(&acceptor, incoming, peer.address)).await {
        acceptor.open_link(Box::new(session), Peer { address, ..peer }).await;
    }
}

async fn open(acceptor: &Acceptor, incoming: Incoming, peer: SocketAddr) -> io::Result<(WebTransport, SocketAddr)> {
    let connection = incoming.await?;
    let control = Control::open(&connection).await?;
    let mut request = connection.accept_bi().await?;
    let asked = ConnectRequest::read(&mut request.1).await.map_err(io::Error::other)?;
    let (client, dialled) = (acceptor.proxies.client(peer, &asked.headers), asked.url.authority().parse().ok());
    let verdict = acceptor.origins.check(&asked.headers, dialled.as_ref(), client.ip());
    let status = if verdict.is_ok() { StatusCode::OK } else { StatusCode::FORBIDDEN };
    ConnectResponse::new(status).write(&mut request.0).await.map_err(io::Error::other)?;
    if let Err(refusal) = verdict {
        // Closing first could overtake the answer.
        request.0.finish()?;
        connection.closed().await;
        return Err(io::Error::other(refusal));
    }
    let mut stream = connection.accept_bi().await?;
    for expected in webtransport::stream_header(&request.0)? {
        if VarInt::read(&mut stream.1).await.ok() != Some(expected) {
            return Err(io::Error::other("its second stream is not of its session"));
        }
    }
    Ok((WebTransport::new(connection, control, request, stream)?, client))
}
