//! Listening on URLs, as the servers of other languages are told to.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use super::{Net, NetConfig};
use crate::NetError;

/// A kind of URL: how to ask for an address of it, and how to learn those that were bound.
struct Scheme(&'static str, fn(NetConfig, SocketAddr) -> NetConfig, fn(&Net) -> &[SocketAddr]);

const SCHEMES: &[Scheme] = &[
    Scheme("tcp", NetConfig::tcp, Net::tcp_addresses),
    Scheme("ws", NetConfig::websocket, Net::websocket_addresses),
    #[cfg(feature = "tls")]
    Scheme("tls", NetConfig::tls, Net::tls_addresses),
    #[cfg(feature = "tls")]
    Scheme("wss", NetConfig::secure_websocket, Net::secure_websocket_addresses),
    #[cfg(feature = "webtransport")]
    Scheme("https", NetConfig::webtransport, Net::webtransport_addresses),
];

impl Scheme {
    fn is_encrypted(&self) -> bool {
        !matches!(self.0, "tcp" | "ws")
    }
}

impl Net {
    /// Listens on URLs such as `ws://:4001`, which is loopback, and gives for each the one by which a client on this
    /// machine reaches it. `config` has no addresses. With no PEM files for a chain and its key, a certificate is made.
    #[doc(hidden)]
    pub fn listen_on_urls(
        urls: &[impl AsRef<str>],
        config: NetConfig,
        #[cfg_attr(not(feature = "tls"), expect(unused_variables))] certificate_files: [Option<&str>; 2],
    ) -> Result<(Self, Vec<String>), NetError> {
        let asked: Vec<_> = urls.iter().map(|url| parse(url.as_ref())).collect::<Result<_, _>>()?;
        let config = asked.iter().fold(config, |config, (scheme, address)| scheme.1(config, *address));
        let (config, pin) = match asked.iter().any(|(scheme, _)| scheme.is_encrypted()) {
            #[cfg(feature = "tls")]
            true => certify(config, certificate_files)?,
            _ => (config, String::new()),
        };
        let net = Self::listen(config)?;
        let url = |(index, (scheme, _)): (usize, &(&Scheme, _))| {
            let earlier = asked[..index].iter().filter(|(other, _)| other.0 == scheme.0).count();
            let pin = if scheme.is_encrypted() { &*pin } else { "" };
            format!("{}://{}{pin}", scheme.0, reachable(scheme.2(&net)[earlier]))
        };
        let urls = asked.iter().enumerate().map(url).collect();
        Ok((net, urls))
    }
}

fn parse(url: &str) -> Result<(&'static Scheme, SocketAddr), NetError> {
    let refuse = |fix: String| NetError::ListenUrl { url: kenning_wire::excerpt::excerpt(url), fix };
    let schemes = || Vec::from_iter(SCHEMES.iter().map(|scheme| format!("{}://", scheme.0))).join(", ");
    let (name, rest) = url.split_once("://").unwrap_or_default();
    let scheme = SCHEMES.iter().find(|scheme| scheme.0 == name);
    let scheme = scheme.ok_or_else(|| refuse(format!("start it with one of {}", schemes())))?;
    let address = match rest.split_once(':') {
        Some(("" | "localhost", port)) => port.parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into()),
        _ => rest.parse().ok(),
    };
    Ok((scheme, address.ok_or_else(|| refuse("give a port, after an IP address or nothing, and no path".into()))?))
}

/// Adds the certificate, and gives what a client's URL must end with to trust it.
#[cfg(feature = "tls")]
fn certify(config: NetConfig, files: [Option<&str>; 2]) -> Result<(NetConfig, String), NetError> {
    match files {
        [Some(chain), Some(key)] => Ok((config.certificate_files(chain, key), String::new())),
        [None, None] => {
            let certificate = crate::Certificate::self_signed()?;
            let pin = format!("#sha256={}", certificate.fingerprint());
            Ok((config.certificate(certificate), pin))
        }
        _ => Err(NetError::Certificate { problem: "give both a certificate's file and its key's, or neither".into() }),
    }
}

fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}
