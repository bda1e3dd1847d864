//! Binding a server's addresses, and what each does with a new socket.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::accept::{Acceptor, Peer};
use super::config::ListenerKind;
use super::{bind, http};
use crate::NetError;
use crate::socket::ByteStream;

/// Binds `address`, and gives the address that it got and the task that will accept there.
pub fn bind(
    acceptor: &Arc<Acceptor>,
    kind: ListenerKind,
    address: SocketAddr,
) -> Result<(BoxFuture<'static, ()>, SocketAddr), NetError> {
    let acceptor = acceptor.clone();
    let bound = match kind {
        ListenerKind::Tcp => bind_tcp(acceptor, address, serve_link),
        ListenerKind::WebSocket => bind_tcp(acceptor, address, http::serve_players),
        ListenerKind::Admin => bind_tcp(acceptor, address, http::serve_admin),
        #[cfg(feature = "tls")]
        ListenerKind::Tls => {
            let tls = acceptor.certificate.server_config(None)?;
            bind_tcp(acceptor, address, under_tls(tls, serve_link))
        }
        #[cfg(feature = "tls")]
        ListenerKind::SecureWebSocket => {
            let tls = acceptor.certificate.server_config(Some(b"http/1.1"))?;
            bind_tcp(acceptor, address, under_tls(tls, http::serve_players))
        }
        #[cfg(feature = "webtransport")]
        ListenerKind::WebTransport => {
            let tls = acceptor.certificate.server_config(Some(crate::webtransport::ALPN))?;
            let bound = bind::udp(&acceptor.config, address).and_then(|socket| super::quic::listen(socket, tls));
            bound.map(|(endpoint, address)| (super::quic::accept(acceptor, endpoint).boxed(), address))
        }
    };
    bound.map_err(|cause| NetError::Listen { address, cause })
}

fn bind_tcp<F: Future<Output = ()> + Send + 'static>(
    acceptor: Arc<Acceptor>,
    address: SocketAddr,
    serve: impl Fn(Arc<Acceptor>, ByteStream, Peer) -> F + Clone + Send + 'static,
) -> io::Result<(BoxFuture<'static, ()>, SocketAddr)> {
    let listener = bind::tcp(&acceptor.config, address)?;
    let address = listener.local_addr()?;
    Ok((acceptor.accept(listener, serve).boxed(), address))
}

async fn serve_link(acceptor: Arc<Acceptor>, stream: ByteStream, peer: Peer) {
    acceptor.open_link(Box::new(stream), peer).await;
}

#[cfg(feature = "tls")]
fn under_tls<F: Future<Output = ()> + Send + 'static>(
    config: rustls::ServerConfig,
    serve: fn(Arc<Acceptor>, ByteStream, Peer) -> F,
) -> impl Fn(Arc<Acceptor>, ByteStream, Peer) -> BoxFuture<'static, ()> + Clone {
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    move |acceptor, stream, peer| {
        let handshake = tls.accept(stream);
        Box::pin(async move {
            if let Some(stream) = acceptor.handshake(&peer, handshake).await {
                serve(acceptor, crate::socket::boxed(stream), peer).await;
            }
        })
    }
}
