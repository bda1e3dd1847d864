//! The HTTP that comes before a WebSocket, and the application's routes beside it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts, WebSocketUpgrade};
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use super::accept::{Door, HANDSHAKE_TIMEOUT, Peer};
use super::pipe;
use crate::socket::{ByteStream, MAX_WEBSOCKET_BUFFER, SERVER_WEBSOCKET_READ_BYTES, WebSocket};

const MAX_REQUEST_HEAD_BYTES: usize = 64 << 10;

// `axum::serve` has no way to set these limits.
pub fn serve(door: Arc<Door>, stream: ByteStream, peer: Peer) -> impl Future<Output = ()> + Send {
    let (stop, address) = (door.stop.clone(), peer.address);
    let service = service_fn(move |request| answer(door.clone(), request, peer.clone()));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HANDSHAKE_TIMEOUT)
        .max_buf_size(MAX_REQUEST_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    stop.run_until_cancelled_owned(connection).map(move |outcome| {
        if let Some(Err(error)) = outcome {
            tracing::debug!(%address, %error, "an HTTP connection failed");
        }
    })
}

async fn answer(door: Arc<Door>, mut request: Request<Incoming>, peer: Peer) -> Result<Response, Infallible> {
    let upgrade = request.headers().get(header::UPGRADE);
    if request.uri().path() == "/" && upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        if !door.origins.allow(request.headers()) {
            return Ok((StatusCode::FORBIDDEN, "Pages of this origin may not connect.\n").into_response());
        }
        let upgrade = WebSocketUpgrade::from_request_parts(&mut request.into_parts().0, &()).await;
        return Ok(upgrade.map(|upgrade| open_link(door, upgrade, peer)).into_response());
    }
    let Some(routes) = door.config.routes.clone() else {
        let hint = "This is a Kenning server. Open a WebSocket at the path /.\n";
        return Ok((StatusCode::NOT_FOUND, hint).into_response());
    };
    request.extensions_mut().insert(ConnectInfo(peer.address));
    TowerToHyperService::new(routes).call(request).await
}

fn open_link(door: Arc<Door>, upgrade: WebSocketUpgrade, peer: Peer) -> Response {
    // axum spawns the task, so a shutdown knows of it by this token.
    let running = door.tasks.token();
    upgrade
        .read_buffer_size(SERVER_WEBSOCKET_READ_BYTES)
        .max_write_buffer_size(MAX_WEBSOCKET_BUFFER)
        .max_frame_size(door.config.max_inbound_bytes)
        .max_message_size(door.config.max_inbound_bytes)
        .on_upgrade(async move |socket| {
            pipe::serve(&door, Box::new(WebSocket::new(socket)), peer).await;
            drop(running);
        })
}
