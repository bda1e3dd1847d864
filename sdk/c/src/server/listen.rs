//! A server on sockets.

use std::ffi::{CString, c_char};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use kenning::Server;
use kenning_net::{Closing, Net, NetConfig};
use kenning_wire::excerpt::excerpt;

use super::arguments::optional_text;
use super::handles::*;
use super::lifecycle::{Embedded, MAX_THREADS, Transport};
use super::registry::{call, give};
use crate::boundary::{Growing, array, output, read_sized, text};
use crate::status::*;

const MAX_URLS: usize = 64;

/// How a server listens. Zero is the default for every field.
#[repr(C)]
#[derive(Default)]
pub struct KenningListenOptions {
    /// Its sizeof.
    pub size: usize,
    /// The PEM file of the certificate chain for tls://, wss:// and https://. It is read again when it is renewed.
    /// Optional: without it a certificate is made for this run, and kenning_server_url gives its hash.
    pub certificate_file: *const c_char,
    /// The PEM file of its private key.
    pub key_file: *const c_char,
    /// The origins whose web pages may connect, such as "https://game.example". With none, a browser on loopback may
    /// connect from loopback origins, and any other from the server's own.
    pub allowed_origins: *const *const c_char,
    /// How many.
    pub allowed_origin_count: usize,
    /// The addresses or networks, such as "10.0.0.0/8", of proxies that are believed about a client's address.
    pub trusted_proxies: *const *const c_char,
    /// How many.
    pub trusted_proxy_count: usize,
    /// The header in which they name the client. Optional: the default is X-Forwarded-For.
    pub forwarded_header: *const c_char,
    /// How many threads make the system calls, up to 1,024. The default is 1.
    pub threads: u32,
    /// How many connections may be open. The default is 131,072.
    pub max_connections: u32,
    /// Whether those proxies start their connections with the PROXY protocol.
    pub proxy_protocol: bool,
}

impl Growing for KenningListenOptions {}

pub(crate) struct Listener {
    /// `None` once it has shut down.
    net: Option<Net>,
    urls: Vec<CString>,
    /// Whether the sockets have been read since the last tick, and whether that was for a round of polls that goes on.
    has_read: bool,
    is_polling: bool,
}

impl Listener {
    /// Reads the sockets once for each round of polls, so that a busy client cannot make a round endless.
    pub fn poll<T>(&mut self, engine: &mut Server, poll: impl FnOnce(&mut Server) -> Option<T>) -> Option<T> {
        if !self.is_polling {
            self.read(engine);
        }
        let polled = poll(engine);
        self.is_polling = polled.is_some();
        polled
    }

    pub fn read_once(&mut self, engine: &mut Server) {
        if !self.has_read {
            self.read(engine);
        }
    }

    fn read(&mut self, engine: &mut Server) {
        self.net.iter_mut().for_each(|net| net.receive(engine));
        self.has_read = true;
    }

    pub fn tick(&mut self, engine: &mut Server, now: Duration) {
        self.read_once(engine);
        (self.has_read, self.is_polling) = (false, false);
        let outbox = engine.tick(now);
        if let Some(net) = &mut self.net {
            net.send(outbox);
        }
    }

    pub fn shut_down(&mut self, engine: &mut Server, now: Duration) -> Option<Closing> {
        Some(self.net.take()?.shut_down(engine, now))
    }
}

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

fn parse(url: &str) -> Outcome<(&'static Scheme, SocketAddr)> {
    let refuse = |fix: &str| fail(KENNING_ERROR_ARGUMENT, format_args!("cannot listen on {:?}: {fix}", excerpt(url)));
    let schemes = || Vec::from_iter(SCHEMES.iter().map(|scheme| format!("{}://", scheme.0))).join(", ");
    let (name, rest) = url.split_once("://").unwrap_or_default();
    let scheme = SCHEMES.iter().find(|scheme| scheme.0 == name);
    let scheme = scheme.ok_or_else(|| refuse(&format!("start it with one of {}", schemes())))?;
    let address = match rest.split_once(':') {
        Some(("" | "localhost", port)) => port.parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into()),
        _ => rest.parse().ok(),
    };
    Ok((scheme, address.ok_or_else(|| refuse("give a port, after an IP address or nothing, and no path"))?))
}

unsafe fn texts<'a>(texts: *const *const c_char, count: usize) -> Outcome<Vec<&'a str>> {
    unsafe { array(texts, count)?.iter().map(|&pointer| text(pointer)).collect() }
}

unsafe fn configure(options: &KenningListenOptions) -> Outcome<NetConfig> {
    if options.threads > MAX_THREADS {
        return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("there can be no more than {MAX_THREADS} threads")));
    }
    let mut config = NetConfig::default().threads(options.threads as usize).proxy_protocol(options.proxy_protocol);
    unsafe {
        let origins = texts(options.allowed_origins, options.allowed_origin_count)?;
        config = origins.into_iter().fold(config, NetConfig::allow_origin);
        let proxies = texts(options.trusted_proxies, options.trusted_proxy_count)?;
        config = proxies.into_iter().fold(config, NetConfig::trusted_proxy);
    }
    if let Some(header) = unsafe { optional_text(options.forwarded_header) }? {
        let no_name = |_| fail(KENNING_ERROR_ARGUMENT, format_args!("{:?} is no header's name", excerpt(header)));
        config = config.forwarded_header(header.parse().map_err(no_name)?);
    }
    if options.max_connections != 0 {
        config = config.max_connections(options.max_connections as usize);
    }
    Ok(config)
}

/// Adds the certificate, and gives what a client's URL must end with to trust it.
#[cfg(feature = "tls")]
unsafe fn certify(config: NetConfig, options: &KenningListenOptions) -> Outcome<(NetConfig, String)> {
    match unsafe { (optional_text(options.certificate_file)?, optional_text(options.key_file)?) } {
        (Some(chain), Some(key)) => Ok((config.certificate_files(chain, key), String::new())),
        (None, None) => {
            let certificate = kenning_net::Certificate::self_signed()?;
            let pin = format!("#sha256={}", certificate.fingerprint());
            Ok((config.certificate(certificate), pin))
        }
        _ => Err(fail(KENNING_ERROR_ARGUMENT, "give both a certificate's file and its key's, or neither")),
    }
}

fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

/// Starts taking clients at up to 64 URLs, on threads of its own. Call it once. `options` is optional.
///
/// A URL is tcp://, ws://, tls://, wss:// or https://, an IP address, and a port. With no address, as in "ws://:4001", it
/// is loopback. "ws://0.0.0.0:4001" is every interface. With port 0 the system chooses one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_listen(
    server: KenningServer,
    urls: *const *const c_char,
    count: usize,
    options: *const KenningListenOptions,
) -> KenningStatus {
    call(server, |Embedded { transport, .. }| unsafe {
        if !matches!(transport, Transport::None) {
            return Err(fail(KENNING_ERROR_STATE, "the server has listened already, or is on your own transport"));
        }
        if count > MAX_URLS {
            return Err(fail(KENNING_ERROR_LIMIT, format_args!("{count} URLs are more than the limit of {MAX_URLS}")));
        }
        let options = if options.is_null() { KenningListenOptions::default() } else { read_sized(options)? };
        let asked: Vec<_> = texts(urls, count)?.into_iter().map(parse).collect::<Outcome<_>>()?;
        let config = asked.iter().fold(configure(&options)?, |config, (scheme, address)| scheme.1(config, *address));
        let (config, pin) = match asked.iter().any(|(scheme, _)| scheme.is_encrypted()) {
            #[cfg(feature = "tls")]
            true => certify(config, &options)?,
            _ => (config, String::new()),
        };
        let net = Net::listen(config)?;
        let url = |(index, (scheme, _)): (usize, &(&Scheme, _))| {
            let earlier = asked[..index].iter().filter(|(other, _)| other.0 == scheme.0).count();
            let pin = if scheme.is_encrypted() { &*pin } else { "" };
            c_string(&format!("{}://{}{pin}", scheme.0, reachable(scheme.2(&net)[earlier])))
        };
        let urls = asked.iter().enumerate().map(url).collect();
        *transport = Transport::Sockets(Listener { net: Some(net), urls, has_read: false, is_polling: false }.into());
        Ok(())
    })
}

/// Gives the URL by which a client on this machine reaches number `index` of those that the server listens on. It has
/// the port that was chosen, and the hash of a certificate that was made. It lasts until the server is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_url(
    server: KenningServer,
    index: u32,
    url: *mut *const c_char,
) -> KenningStatus {
    let url = unsafe { output(url) };
    give(server, url, |embedded| match &embedded.transport {
        Transport::Sockets(it) => Ok(it.urls.get(index as usize).ok_or_else(|| no_such("URL", index))?.as_ptr()),
        _ => Err(fail(KENNING_ERROR_STATE, "call kenning_server_listen first")),
    })
}
