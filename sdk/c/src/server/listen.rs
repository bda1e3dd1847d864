//! A server on sockets.

use std::ffi::{CString, c_char};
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
        let files = [optional_text(options.certificate_file)?, optional_text(options.key_file)?];
        let (net, urls) = Net::listen_on_urls(&texts(urls, count)?, configure(&options)?, files)?;
        let urls = urls.iter().map(|url| c_string(url)).collect();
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
