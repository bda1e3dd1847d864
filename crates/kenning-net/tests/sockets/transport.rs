//! The transports that every scenario runs over.

use std::net::SocketAddr;

use kenning_net::{Net, NetConfig};

use crate::authority::CERTIFICATE;

#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::enum_variant_names, reason = "WebTransport is its name")]
pub enum Transport {
    Tcp,
    WebSocket,
    Tls,
    SecureWebSocket,
    WebTransport,
}

impl Transport {
    pub const ENCRYPTED: [Self; 3] = [Self::Tls, Self::SecureWebSocket, Self::WebTransport];

    pub fn listen(self, config: NetConfig, address: SocketAddr) -> NetConfig {
        let config = config.certificate(CERTIFICATE.clone());
        match self {
            Self::Tcp => config.tcp(address),
            Self::WebSocket => config.websocket(address),
            Self::Tls => config.tls(address),
            Self::SecureWebSocket => config.secure_websocket(address),
            Self::WebTransport => config.webtransport(address),
        }
    }

    pub fn address(self, net: &Net) -> SocketAddr {
        let addresses = match self {
            Self::Tcp => net.tcp_addresses(),
            Self::WebSocket => net.websocket_addresses(),
            Self::Tls => net.tls_addresses(),
            Self::SecureWebSocket => net.secure_websocket_addresses(),
            Self::WebTransport => net.webtransport_addresses(),
        };
        addresses[0]
    }

    pub fn scheme(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::WebSocket => "ws",
            Self::Tls => "tls",
            Self::SecureWebSocket => "wss",
            Self::WebTransport => "https",
        }
    }

    pub fn url(self, address: SocketAddr) -> String {
        let url = format!("{}://{address}", self.scheme());
        if Self::ENCRYPTED.contains(&self) { format!("{url}#sha256={}", CERTIFICATE.fingerprint()) } else { url }
    }
}
