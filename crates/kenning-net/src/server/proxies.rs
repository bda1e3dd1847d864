//! Learning a client's address from the proxies in front of the server.

use std::io;
use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, HeaderName, header};
use ipnet::IpNet;
use proxy_header::{ParseConfig, ProxyHeader};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use super::NetConfig;
use crate::NetError;
use crate::socket::{self, ByteStream};

/// How versions 1 and 2 of the PROXY protocol start. No greeting, HTTP request or TLS record starts like either.
const SIGNATURES: [&[u8]; 2] = [b"PROXY ", b"\r\n\r\n\0\r\nQUIT\n"];

pub struct Proxies {
    networks: Vec<IpNet>,
    /// Only one is read, since a proxy passes on the others as the client wrote them.
    header: HeaderName,
    has_proxy_protocol: bool,
}

impl Proxies {
    pub fn new(config: &NetConfig) -> Result<Self, NetError> {
        if config.has_proxy_protocol && config.proxies.is_empty() {
            return Err(NetError::NoProxy);
        }
        let parse = |proxy: &String| {
            let network = proxy.parse().or_else(|_| proxy.parse().map(|one: IpAddr| one.to_canonical().into()));
            network.map_err(|_| NetError::Proxy { proxy: proxy.clone() })
        };
        Ok(Self {
            networks: config.proxies.iter().map(parse).collect::<Result<_, _>>()?,
            header: config.forwarded_header.clone(),
            has_proxy_protocol: config.has_proxy_protocol,
        })
    }

    pub fn trusts(&self, peer: SocketAddr) -> bool {
        self.networks.iter().any(|network| network.contains(&peer.ip()))
    }

    pub fn speaks_proxy_protocol(&self, peer: SocketAddr) -> bool {
        self.has_proxy_protocol && self.trusts(peer)
    }

    /// Who made a request that came from `peer`.
    ///
    /// Each proxy appends the address that it heard from, so the list is believed from its end, up to the first address
    /// that is not a proxy's. All before that is the client's own writing.
    pub fn client(&self, mut peer: SocketAddr, request: &HeaderMap) -> SocketAddr {
        let lines = request.get_all(&self.header).iter().rev();
        let mut hops = lines.flat_map(|line| split_from_end(line.as_bytes(), b',')).filter(|hop| !hop.is_empty());
        while self.trusts(peer)
            && let Some(address) = hops.next().and_then(|hop| self.address_of(hop))
        {
            peer = canonical(address);
        }
        peer
    }

    fn address_of(&self, hop: &[u8]) -> Option<SocketAddr> {
        if self.header != header::FORWARDED {
            return parse_node(hop);
        }
        let mut pairs = split_from_end(hop, b';').filter_map(|pair| pair.split_at_checked("for=".len()));
        parse_node(pairs.find(|(key, _)| key.eq_ignore_ascii_case(b"for="))?.1)
    }
}

/// Splits outside quotes. It works from the end, so that a quote which a client left open cannot swallow what a proxy added.
fn split_from_end(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let (mut index, mut is_quoted) = (text.len(), false);
    let is_separator = move |&byte: &u8| {
        index -= 1;
        is_quoted ^= byte == b'"' && !(is_quoted && text[..index].ends_with(b"\\"));
        byte == separator && !is_quoted
    };
    text.rsplit(is_separator).map(<[u8]>::trim_ascii)
}

/// An address with or without quotes, brackets and a port. The port is 0 if it is missing or hidden.
fn parse_node(node: &[u8]) -> Option<SocketAddr> {
    let node = str::from_utf8(node).ok()?.trim_matches('"');
    let host = node.split_once(":_").map_or(node, |(host, _hidden_port)| host).trim_matches(['[', ']']);
    node.parse().or_else(|_| host.parse().map(|address| SocketAddr::new(address, 0))).ok()
}

/// A socket that takes both families gives IPv4 addresses in IPv6's form.
pub fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// Takes the PROXY protocol's header off the front of a stream, and gives the client that it names.
///
/// A health check, or a tool on the proxy's own machine, may have no header or one that names nobody.
pub async fn read_header(mut stream: TcpStream) -> io::Result<(ByteStream, Option<SocketAddr>)> {
    let (mut bytes, config) = (Vec::with_capacity(256), ParseConfig { include_tlvs: false, ..ParseConfig::default() });
    let (client, length) = loop {
        if !SIGNATURES.iter().any(|signature| signature.starts_with(&bytes) || bytes.starts_with(signature)) {
            break (None, 0);
        }
        let parsed = ProxyHeader::parse(&bytes, config);
        match parsed.map(|(header, length)| (header.proxied_address().map(|it| canonical(it.source)), length)) {
            Ok(found) => break found,
            // The format bounds a header at 64 KiB.
            Err(proxy_header::Error::BufferTooShort) if stream.read_buf(&mut bytes).await? > 0 => {}
            Err(error) => return Err(io::Error::other(format!("its PROXY header cannot be read: {error}"))),
        }
    };
    Ok((socket::put_back(&bytes[length..], ByteStream::Left(stream)), client))
}
