//! A client's side of opening a session.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;

use axum::http::Uri;
use futures_util::future::select_ok;
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{ClientConfig, Connection};
use web_transport_proto::{ConnectError, ConnectRequest, ConnectResponse};

use super::{CLIENT_DATAGRAM_BYTES, Control, WebTransport};

/// How many of a host's addresses are tried. They are tried at once, since a UDP port that is closed says nothing.
const MAX_ADDRESSES: usize = 4;
const MAX_UNREAD_BYTES: u32 = 2 << 20;
/// Past this the oldest are dropped, as when the game has not polled for a while.
const MAX_UNREAD_DATAGRAM_BYTES: usize = 256 << 10;

pub async fn dial(host: &str, port: u16, uri: &Uri, tls: Arc<rustls::ClientConfig>) -> io::Result<WebTransport> {
    let url = url::Url::parse(&uri.to_string()).map_err(io::Error::other)?;
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(io::Error::other)?));
    let mut limits = super::limits(0, MAX_UNREAD_BYTES);
    limits
        .datagram_send_buffer_size(CLIENT_DATAGRAM_BYTES)
        .datagram_receive_buffer_size(Some(MAX_UNREAD_DATAGRAM_BYTES));
    config.transport_config(Arc::new(limits));
    let addresses = tokio::net::lookup_host((host, port)).await?.take(MAX_ADDRESSES);
    let attempts: Vec<_> = addresses.map(|address| Box::pin(connect(config.clone(), address, host))).collect();
    if attempts.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (connection, _) = select_ok(attempts).await?;

    let control = Control::open(&connection).await?;
    let mut request = connection.open_bi().await?;
    ConnectRequest::new(url).write(&mut request.0).await.map_err(io::Error::other)?;
    ConnectResponse::read(&mut request.1).await.map_err(|error| match error {
        ConnectError::WrongStatus(Some(status)) => io::Error::other(format!("the server answered {status}")),
        error => io::Error::other(error),
    })?;
    let mut stream = connection.open_bi().await?;
    let mut header = Vec::new();
    super::stream_header(&request.0)?.iter().for_each(|number| number.encode(&mut header));
    stream.0.write_all(&header).await?;
    WebTransport::new(connection, control, request, stream)
}

async fn connect(config: ClientConfig, mut server: SocketAddr, name: &str) -> io::Result<Connection> {
    // On Windows a socket of IPv6 does not reach an IPv4 address that is written as one of its own.
    server.set_ip(server.ip().to_canonical());
    let local: IpAddr = match server.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let connecting = super::endpoint(UdpSocket::bind((local, 0))?, None)?.connect_with(config, server, name);
    Ok(connecting.map_err(io::Error::other)?.await?)
}
