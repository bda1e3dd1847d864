//! Where a client connects to.

use std::io;
use std::time::Duration;

use axum::http::Uri;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::NetError;
use crate::socket::{MAX_WEBSOCKET_BUFFER, Socket, WEBSOCKET_READ_BYTES, WebSocket};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Endpoint {
    host: String,
    port: u16,
    /// `None` for plain TCP.
    websocket: Option<Uri>,
}

impl Endpoint {
    pub fn parse(url: &str) -> Result<Self, NetError> {
        let mistake = |problem| NetError::Url { url: url.to_owned(), problem };
        let uri: Uri = url.parse().map_err(|_| mistake("expected a URL such as tcp://host:4000 or ws://host:4001"))?;
        let is_websocket = match uri.scheme_str() {
            Some("tcp") => false,
            Some("ws") => true,
            _ => return Err(mistake("it must start with tcp:// or ws://")),
        };
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(|| mistake("it has no host"))?;
        let port = match uri.port_u16() {
            None if is_websocket && uri.authority().is_some_and(|authority| authority == host) => 80,
            Some(port @ 1..) => port,
            _ => return Err(mistake("it needs a port from 1 to 65535")),
        };
        if !is_websocket && (uri.path() != "/" || uri.query().is_some()) {
            return Err(mistake("a tcp:// URL has no path"));
        }
        Ok(Self { host: host.trim_matches(['[', ']']).to_owned(), port, websocket: is_websocket.then_some(uri) })
    }

    pub async fn connect(self) -> io::Result<Box<dyn Socket>> {
        let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, "no answer in ten seconds");
        tokio::time::timeout(CONNECT_TIMEOUT, self.open()).await.map_err(too_slow)?
    }

    async fn open(self) -> io::Result<Box<dyn Socket>> {
        let stream = TcpStream::connect((self.host, self.port)).await?;
        stream.set_nodelay(true)?;
        let Some(uri) = self.websocket else { return Ok(Box::new(stream)) };
        let config = WebSocketConfig::default()
            .read_buffer_size(WEBSOCKET_READ_BYTES)
            .max_write_buffer_size(MAX_WEBSOCKET_BUFFER);
        let (stream, _) =
            tokio_tungstenite::client_async_with_config(uri, stream, Some(config)).await.map_err(io::Error::other)?;
        Ok(Box::new(WebSocket::new(stream)))
    }
}
