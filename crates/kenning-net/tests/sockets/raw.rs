//! Links that carry whatever a test likes, made without the crate's own client.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use kenning_net::axum::http::{StatusCode, header};
use quinn::{RecvStream, SendStream};
use tungstenite::{self, ClientRequestBuilder, HandshakeError, Message};
use web_transport_proto::{ConnectError, ConnectRequest, ConnectResponse, Settings};

use crate::authority;
use crate::game::Transport;

pub trait Stream: Read + Write {}

impl<S: Read + Write> Stream for S {}

/// TCP, under TLS if the transport is.
pub fn stream(transport: Transport, address: SocketAddr) -> Box<dyn Stream> {
    secure(transport, TcpStream::connect(address).unwrap())
}

pub fn secure(transport: Transport, stream: TcpStream) -> Box<dyn Stream> {
    let address = stream.peer_addr().unwrap();
    if !Transport::ENCRYPTED.contains(&transport) {
        return Box::new(stream);
    }
    let tls = rustls::ClientConnection::new(Arc::new(authority::client_config()), address.ip().into()).unwrap();
    Box::new(rustls::StreamOwned::new(tls, stream))
}

/// The whole answer to a request that has no body.
pub fn http(address: SocketAddr, head: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{head}\r\nConnection: close\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// Sends `bytes` as a page of `origin`, and gives all that the server sends before it hangs up, or else its refusal.
pub fn exchange(
    transport: Transport,
    address: SocketAddr,
    origin: Option<&str>,
    bytes: &[u8],
) -> Result<Vec<u8>, StatusCode> {
    let mut answer = Vec::new();
    match transport {
        Transport::Tcp | Transport::Tls => {
            let mut stream = stream(transport, address);
            stream.write_all(bytes).unwrap();
            stream.read_to_end(&mut answer).unwrap();
        }
        Transport::WebSocket | Transport::SecureWebSocket => {
            let request = ClientRequestBuilder::new(format!("ws://{address}").parse().unwrap());
            let request = origin.into_iter().fold(request, |request, origin| request.with_header("Origin", origin));
            let mut socket = match tungstenite::client(request, stream(transport, address)) {
                Ok((socket, _)) => socket,
                Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => return Err(response.status()),
                Err(error) => panic!("{error}"),
            };
            socket.send(Message::binary(bytes.to_vec())).unwrap();
            while let Message::Binary(bytes) = socket.read().unwrap() {
                answer.extend(bytes);
            }
        }
        Transport::WebTransport => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            answer = runtime.block_on(over_webtransport(address, origin, bytes))?;
        }
    }
    Ok(answer)
}

async fn over_webtransport(address: SocketAddr, origin: Option<&str>, bytes: &[u8]) -> Result<Vec<u8>, StatusCode> {
    let mut session = WebTransportSession::open(address, origin).await?;
    session.send.write_all(bytes).await.unwrap();
    Ok(session.receive.read_to_end(1 << 20).await.unwrap())
}

pub struct WebTransportSession {
    pub connection: quinn::Connection,
    pub send: SendStream,
    receive: RecvStream,
    _others: ([SendStream; 2], (SendStream, RecvStream)),
}

impl WebTransportSession {
    pub async fn open(address: SocketAddr, origin: Option<&str>) -> Result<Self, StatusCode> {
        let endpoint = authority::quic_endpoint();
        let connection = endpoint.connect(address, "127.0.0.1").unwrap().await.unwrap();
        // HTTP/3 lets QPACK's stream come before the settings.
        let (mut qpack, mut control) = (connection.open_uni().await.unwrap(), connection.open_uni().await.unwrap());
        qpack.write_all(&[2]).await.unwrap();
        let mut settings = Settings::default();
        settings.enable_webtransport(1);
        settings.write(&mut control).await.unwrap();

        let mut request = ConnectRequest::new(url::Url::parse(&format!("https://{address}")).unwrap());
        request.headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
        let mut session = connection.open_bi().await.unwrap();
        request.write(&mut session.0).await.unwrap();
        match ConnectResponse::read(&mut session.1).await {
            Ok(_) => {
                let (mut send, receive) = connection.open_bi().await.unwrap();
                send.write_all(&[0x40, 0x41, 0]).await.unwrap();
                Ok(Self { connection, send, receive, _others: ([qpack, control], session) })
            }
            Err(ConnectError::WrongStatus(Some(status))) => Err(status),
            Err(error) => panic!("{error}"),
        }
    }
}
