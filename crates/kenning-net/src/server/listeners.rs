//! Binding a server's addresses, and what each does with a new socket.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::accept::{Door, Peer};
use super::config::ListenerKind;
use super::{bind, http};
use crate::NetError;
use crate::socket::ByteStream;

/// Binds `address`, and gives the address that it got and the task that will accept there.
pub fn bind(
    door: &Arc<Door>,
    kind: ListenerKind,
    address: SocketAddr,
) -> Result<(BoxFuture<'static, ()>, SocketAddr), NetError> {
    let door = door.clone();
    let bound = match kind {
        ListenerKind::Tcp => bind_tcp(door, address, serve_link),
        ListenerKind::WebSocket => bind_tcp(door, address, http::serve_players),
        ListenerKind::Admin => bind_tcp(door, address, http::serve_admin),
        #[cfg(feature = "tls")]
        ListenerKind::Tls => {
            let tls = door.certificate.server_config(None)?;
            bind_tcp(door, address, under_tls(tls, serve_link))
        }
        #[cfg(feature = "tls")]
        ListenerKind::SecureWebSocket => {
            let tls = door.certificate.server_config(Some(b"http/1.1"))?;
            bind_tcp(door, address, under_tls(tls, http::serve_players))
        }
        #[cfg(feature = "webtransport")]
        ListenerKind::WebTransport => {
            let tls = door.certificate.server_config(Some(crate::webtransport::ALPN))?;
            let bound = bind::udp(&door.config, address).and_then(|socket| super::quic::listen(socket, tls));
            bound.map(|(endpoint, address)| (super::quic::accept(door, endpoint).boxed(), address))
        }
    };
    bound.map_err(|cause| NetError::Listen { address, cause })
}

fn bind_tcp<F: Future<Output = ()> + Send + 'static>(
    door: Arc<Door>,
    address: SocketAddr,
    serve: impl Fn(Arc<Door>, ByteStream, Peer) -> F + Clone + Send + 'static,
) -> io::Result<(BoxFuture<'static, ()>, SocketAddr)> {
    let listener = bind::tcp(&door.config, address)?;
    let address = listener.local_addr()?;
    Ok((door.accept(listener, serve).boxed(), address))
}

async fn serve_link(door: Arc<Door>, stream: ByteStream, peer: Peer) {
    door.open_link(Box::new(stream), peer).await;
}

#[cfg(feature = "tls")]
fn under_tls<F: Future<Output = ()> + Send + 'static>(
    config: rustls::ServerConfig,
    serve: fn(Arc<Door>, ByteStream, Peer) -> F,
) -> impl Fn(Arc<Door>, ByteStream, Peer) -> BoxFuture<'static, ()> + Clone {
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    move |door, stream, peer| {
        let handshake = acceptor.accept(stream);
        Box::pin(async move {
            if let Some(stream) = door.handshake(&peer, handshake).await {
                serve(door, crate::socket::boxed(stream), peer).await;
            }
        })
    }
}
