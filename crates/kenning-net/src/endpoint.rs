//! Where a client connects to.

use std::net::SocketAddr;
use std::time::Duration;
use std::{fmt, io};

use axum::http::Uri;
use tokio::net::TcpStream;

use crate::NetError;
use crate::race::race;
use crate::socket::{ByteStream, Socket};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long one of a host's addresses is tried alone, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
enum Carrier {
    Tcp,
    WebSocket,
    #[cfg(feature = "webtransport")]
    WebTransport,
}

#[derive(Clone)]
pub struct Endpoint {
    url: String,
    uri: Uri,
    host: String,
    port: u16,
    carrier: Carrier,
    #[cfg(feature = "tls")]
    is_encrypted: bool,
    /// Of the one certificate to trust.
    #[cfg(feature = "tls")]
    fingerprint: Option<String>,
}

impl Endpoint {
    pub fn parse(url: &str) -> Result<Self, NetError> {
        let mistake = |problem| NetError::Url { url: url.to_owned(), problem };
        let uri: Uri = url.parse().map_err(|_| mistake("expected a URL such as tcp://host:4000 or ws://host:4001"))?;
        let (carrier, is_encrypted) = scheme(&uri).map_err(mistake)?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(|| mistake("it has no host"))?;
        let has_default_port = carrier != Carrier::Tcp && uri.authority().is_some_and(|authority| authority == host);
        let port = match uri.port_u16() {
            None if has_default_port && is_encrypted => 443,
            None if has_default_port => 80,
            Some(port @ 1..) => port,
            _ => return Err(mistake("it needs a port from 1 to 65535")),
        };
        if carrier == Carrier::Tcp && (uri.path() != "/" || uri.query().is_some()) {
            return Err(mistake("a tcp:// or tls:// URL has no path"));
        }
        let fingerprint = fingerprint(url).map_err(mistake)?;
        if fingerprint.is_some() && !is_encrypted {
            return Err(mistake("it names a certificate, and tcp:// and ws:// are not encrypted"));
        }
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            url: url.to_owned(),
            uri,
            port,
            carrier,
            #[cfg(feature = "tls")]
            is_encrypted,
            #[cfg(feature = "tls")]
            fingerprint: fingerprint.map(str::to_owned),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn connect(self) -> io::Result<Box<dyn Socket + Sync>> {
        let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, "no answer in ten seconds");
        tokio::time::timeout(CONNECT_TIMEOUT, self.open()).await.map_err(too_slow)?
    }

    async fn open(self) -> io::Result<Box<dyn Socket + Sync>> {
        match self.carrier {
            Carrier::Tcp => Ok(Box::new(self.open_stream().await?)),
            Carrier::WebSocket => {
                let stream = self.open_stream().await?;
                Ok(Box::new(crate::websocket::dial(self.uri, stream).await?))
            }
            #[cfg(feature = "webtransport")]
            Carrier::WebTransport => {
                let tls = crate::tls::client_config(self.fingerprint.as_deref(), Some(crate::webtransport::ALPN))?;
                Ok(Box::new(crate::webtransport::dial(&self.host, self.port, &self.uri, tls).await?))
            }
        }
    }

    async fn open_stream(&self) -> io::Result<ByteStream> {
        let stream = connect_to_any(tokio::net::lookup_host((self.host.as_str(), self.port)).await?.collect()).await?;
        stream.set_nodelay(true)?;
        #[cfg(feature = "tls")]
        if self.is_encrypted {
            let protocol = (self.carrier == Carrier::WebSocket).then_some(&b"http/1.1"[..]);
            let tls = crate::tls::client_config(self.fingerprint.as_deref(), protocol)?;
            let name = self.host.clone().try_into().map_err(io::Error::other)?;
            return Ok(crate::socket::boxed(tokio_rustls::TlsConnector::from(tls).connect(name, stream).await?));
        }
        Ok(ByteStream::Left(stream))
    }
}

/// Enough to tell it from a client's other URLs, without a path or a query that may be secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, host) = (self.uri.scheme_str().unwrap_or_default(), self.uri.host().unwrap_or_default());
        write!(f, "{scheme}://{host}:{}", self.port)
    }
}

/// Windows takes two seconds to report a refusal, and lists `[::1]` first for `localhost`, where few servers listen.
async fn connect_to_any(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    match race(addresses, HEAD_START, |&address| TcpStream::connect(address)).await {
        Ok((_, stream)) => Ok(stream),
        Err(mut failures) => Err(failures.pop().map_or_else(|| io::Error::other("the host has no address"), |it| it.1)),
    }
}

/// What carries the link, and whether it is encrypted.
fn scheme(uri: &Uri) -> Result<(Carrier, bool), &'static str> {
    match uri.scheme_str() {
        Some("tcp") => Ok((Carrier::Tcp, false)),
        Some("ws") => Ok((Carrier::WebSocket, false)),
        Some("tls" | "wss") if cfg!(not(feature = "tls")) => Err("this build lacks the `tls` feature"),
        Some("tls") => Ok((Carrier::Tcp, true)),
        Some("wss") => Ok((Carrier::WebSocket, true)),
        #[cfg(feature = "webtransport")]
        Some("https") => Ok((Carrier::WebTransport, true)),
        #[cfg(not(feature = "webtransport"))]
        Some("https") => Err("this build lacks the `webtransport` feature"),
        _ => Err("it must start with tcp:// or ws://, or to be encrypted with tls://, wss:// or https://"),
    }
}

/// Any other fragment is refused, so that a mistyped one cannot quietly widen what is trusted.
fn fingerprint(url: &str) -> Result<Option<&str>, &'static str> {
    let Some((_, fragment)) = url.split_once('#') else { return Ok(None) };
    match fragment.strip_prefix("sha256=") {
        Some(hex) if hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()) => Ok(Some(hex)),
        _ => Err("only sha256= and 64 hex digits may follow the #"),
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    #[tokio::test]
    async fn an_address_that_does_not_answer_does_not_hold_up_the_next() {
        let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(any_port).unwrap();
        let (full, open) = (socket.listen(1).unwrap(), TcpListener::bind(any_port).await.unwrap());
        let addresses = vec![full.local_addr().unwrap(), open.local_addr().unwrap()];
        // The first address wins until its backlog is full, and after that it is silent.
        let mut streams = Vec::new();
        while streams.last().is_none_or(|stream: &TcpStream| stream.peer_addr().unwrap() != addresses[1]) {
            let connecting = tokio::time::timeout(CONNECT_TIMEOUT, connect_to_any(addresses.clone()));
            streams.push(connecting.await.expect("the second address is tried").unwrap());
        }
    }
}
