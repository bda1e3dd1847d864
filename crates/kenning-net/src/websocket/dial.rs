//! A client's side of the upgrade.

use std::io;

use axum::http::{StatusCode, Uri, header};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::client::{Response, generate_request};
use tungstenite::handshake::derive_accept_key;
use tungstenite::handshake::machine::TryParse;

use super::WebSocket;
use crate::socket::{self, ByteStream};

const MAX_ANSWER_BYTES: usize = 64 << 10;

pub async fn dial(uri: Uri, mut stream: ByteStream) -> io::Result<WebSocket> {
    let (request, key) = uri.into_client_request().and_then(generate_request).map_err(io::Error::other)?;
    stream.write_all(&request).await?;
    stream.flush().await?;
    let mut bytes = Vec::with_capacity(1 << 10);
    let (length, answer) = loop {
        if stream.read_buf(&mut bytes).await? == 0 {
            return Err(io::Error::other("the server hung up before it answered"));
        }
        match Response::try_parse(&bytes).map_err(io::Error::other)? {
            Some(parsed) => break parsed,
            None if bytes.len() > MAX_ANSWER_BYTES => return Err(io::Error::other("the server's answer is too long")),
            None => {}
        }
    };
    if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(io::Error::other(format!("the server answered {}", answer.status())));
    }
    let headers = answer.headers();
    let is_accepted = headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
        && headers.get(header::SEC_WEBSOCKET_ACCEPT).is_some_and(|it| *it == derive_accept_key(key.as_bytes()))
        && !headers.contains_key(header::SEC_WEBSOCKET_PROTOCOL)
        && !headers.contains_key(header::SEC_WEBSOCKET_EXTENSIONS);
    if !is_accepted {
        return Err(io::Error::other("the server's answer is not to the WebSocket that was asked for"));
    }
    Ok(WebSocket::client(socket::put_back(&bytes[length..], stream)))
}
