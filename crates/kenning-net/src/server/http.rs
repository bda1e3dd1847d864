//! The HTTP that comes before a WebSocket, and the application's routes beside it.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, FromRequestParts, WebSocketUpgrade};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tungstenite::handshake::derive_accept_key;

use super::accept::{Acceptor, HANDSHAKE_TIMEOUT, Peer};
use super::origins;
use crate::socket::{self, ByteStream};
use crate::websocket::WebSocket;

const MAX_REQUEST_HEAD_BYTES: usize = 64 << 10;

pub fn serve_players(acceptor: Arc<Acceptor>, stream: ByteStream, peer: Peer) -> impl Future<Output = ()> + Send {
    serve(acceptor, stream, peer, answer_player)
}

pub fn serve_admin(acceptor: Arc<Acceptor>, stream: ByteStream, peer: Peer) -> impl Future<Output = ()> + Send {
    serve(acceptor, stream, peer, answer_admin)
}

// `axum::serve` has no way to set these limits.
fn serve<F: Future<Output = Response> + Send>(
    acceptor: Arc<Acceptor>,
    stream: ByteStream,
    peer: Peer,
    answer: fn(Arc<Acceptor>, Request<Incoming>, Peer) -> F,
) -> impl Future<Output = ()> + Send {
    let (stop, address) = (acceptor.stop.clone(), peer.address);
    let service = service_fn(move |request: Request<Incoming>| {
        // A proxy may bring many clients' requests on one connection.
        let peer = Peer { address: acceptor.proxies.client(address, request.headers()), ..peer.clone() };
        answer(acceptor.clone(), request, peer).map(Ok::<_, Infallible>)
    });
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

async fn answer_player(acceptor: Arc<Acceptor>, request: Request<Incoming>, peer: Peer) -> Response {
    let (routes, upgrade) = (acceptor.config.routes.as_ref(), request.headers().get(header::UPGRADE));
    if !upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return route(routes, request, peer.address).await;
    }
    let (mut head, body) = request.into_parts();
    if head.uri.path() != "/" {
        let response = route(routes, Request::from_parts(head.clone(), body), peer.address).await;
        if is_from_a_websocket_route(response.status()) {
            return response;
        }
    }
    if let Err(refusal) = acceptor.origins.check(&head.headers, dialled(&head.headers).as_ref(), peer.address.ip()) {
        return (StatusCode::FORBIDDEN, refusal + "\n").into_response();
    }
    let upgrade = head.extensions.get::<OnUpgrade>().cloned();
    // axum checks the request, and the frames are ours to read.
    let checked = WebSocketUpgrade::from_request_parts(&mut head, &()).await;
    let accepted = upgrade.zip(head.headers.get(header::SEC_WEBSOCKET_KEY));
    let answer = |_| match accepted {
        Some((upgrade, key)) => accept(acceptor, upgrade, key.as_bytes(), peer),
        None => StatusCode::BAD_REQUEST.into_response(),
    };
    checked.map(answer).into_response()
}

/// A router cannot be asked what it has at a path, but a WebSocket of its own either takes an upgrade or refuses it.
fn is_from_a_websocket_route(status: StatusCode) -> bool {
    let is_missing = matches!(status, StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED);
    !(is_missing || status.is_success() || status.is_redirection())
}

async fn answer_admin(acceptor: Arc<Acceptor>, request: Request<Incoming>, peer: Peer) -> Response {
    // A site that points its name at 127.0.0.1 could otherwise read these pages through a developer's browser.
    let is_named = |host: Authority| !origins::is_loopback(host.host()) && host.host().contains(char::is_alphabetic);
    if peer.address.ip().is_loopback() && dialled(request.headers()).is_some_and(is_named) {
        return (StatusCode::FORBIDDEN, "Over loopback, ask for this page at localhost or 127.0.0.1.\n")
            .into_response();
    }
    route(acceptor.config.admin_routes.as_ref(), request, peer.address).await
}

async fn route(routes: Option<&Router>, mut request: Request<Incoming>, client: SocketAddr) -> Response {
    let Some(routes) = routes else {
        return (StatusCode::NOT_FOUND, "This is a Kenning server. Open a WebSocket to it.\n").into_response();
    };
    request.extensions_mut().insert(ConnectInfo(client));
    TowerToHyperService::new(routes.clone()).call(request).await.into_response()
}

fn dialled(request: &HeaderMap) -> Option<Authority> {
    request.get(header::HOST)?.as_bytes().try_into().ok()
}

fn accept(acceptor: Arc<Acceptor>, upgrade: OnUpgrade, key: &[u8], peer: Peer) -> Response {
    acceptor.tasks.clone().spawn(async move {
        let Ok(Ok(parts)) = upgrade.await.map(|it| it.downcast::<TokioIo<ByteStream>>()) else { return };
        let stream = socket::put_back(&parts.read_buf, parts.io.into_inner());
        acceptor.open_link(Box::new(WebSocket::server(stream, acceptor.config.max_inbound_bytes)), peer).await;
    });
    let proof = derive_accept_key(key);
    let headers =
        [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_ACCEPT, &proof)];
    (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
}
