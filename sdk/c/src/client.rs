//! The handle, from making it to freeing it.

use std::ffi::{CString, c_char};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::time::{Duration, Instant};

use kenning_client::{Client, State, Store};
use kenning_net::Connection;
use kenning_wire::message::MAX_TOKEN_BYTES;

use crate::boundary::{Growing, array, call, describe, text};
use crate::catalog::CatalogCopy;
use crate::event::LastEvent;
use crate::options::{self, KenningOptions, Settings, check_greeting};
use crate::status::*;
use crate::timeline::{Timeline, Which};
use crate::value::Lender;

/// One player's end of a link.
#[derive(Default)]
pub struct KenningClient {
    pub(crate) driver: Driver,
    pub(crate) message: CString,
    pub(crate) is_broken: bool,
    /// A prediction's callback has freed it.
    pub(crate) is_doomed: bool,
    /// The last is the current one. The caller may point into any that the session has had.
    pub(crate) catalogs: Vec<CatalogCopy>,
    pub(crate) event: LastEvent,
    pub(crate) container: Lender,
    /// For changed items, which are walked while containers are read.
    pub(crate) keys: Lender,
    pub(crate) timeline: Option<Timeline>,
    pub(crate) reads: Which,
}

impl KenningClient {
    unsafe fn begin(
        &mut self,
        options: *const KenningOptions,
        make: impl FnOnce(Settings) -> Outcome<Driver>,
    ) -> Outcome {
        if !matches!(self.driver, Driver::Unstarted) {
            return Err(fail(KENNING_ERROR_STATE, "the client has been started already"));
        }
        let settings = unsafe { options::read(options) }?;
        let timeline = settings.has_timeline.then(Timeline::default);
        (self.driver, self.timeline) = (make(settings)?, timeline);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) enum Driver {
    #[default]
    Unstarted,
    Host(Box<Client>, Time),
    /// With its URLs.
    Sockets(Box<Connection>, Vec<CString>),
    /// While a prediction's callbacks run, and no longer. They can only read.
    Lent(&'static Client),
}

// The header lets a client move between threads.
const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Driver>();
};

pub(crate) enum Time {
    Since(Instant),
    Set(Duration),
}

impl Driver {
    pub fn client(&self) -> Outcome<&Client> {
        match self {
            Self::Unstarted => Err(unstarted()),
            Self::Host(client, _) => Ok(client),
            Self::Sockets(connection, _) => Ok(connection.client()),
            Self::Lent(client) => Ok(client),
        }
    }

    pub fn check_not_lent(&self) -> Outcome {
        if matches!(self, Self::Lent(_)) { Err(lent()) } else { Ok(()) }
    }

    pub fn store(&self, which: Which) -> Outcome<&Store> {
        let client = self.client()?;
        Ok(match which {
            Which::Newest => client.store(),
            Which::Timeline => client.timeline(),
        })
    }

    /// The client, brought up to the time, and that time.
    pub fn current(&mut self) -> Outcome<(&mut Client, Duration)> {
        let (now, client) = match self {
            Self::Unstarted => return Err(unstarted()),
            Self::Lent(_) => return Err(lent()),
            Self::Host(client, Time::Since(start)) => (start.elapsed(), &mut **client),
            Self::Host(client, Time::Set(now)) => (*now, &mut **client),
            Self::Sockets(connection, _) => (connection.now(), connection.client_mut()),
        };
        // A command carries the render tick as of the last time that the client was given.
        client.advance(now);
        Ok((client, now))
    }

    /// That of its own link, while it has one.
    fn url(&self) -> Option<&CString> {
        let Self::Sockets(connection, urls) = self else { return None };
        let used = connection.url()?;
        urls.iter().find(|url| url.as_bytes() == used.as_bytes())
    }

    pub fn connection(&mut self) -> Outcome<&mut Connection> {
        match self {
            Self::Sockets(connection, _) => Ok(connection),
            Self::Lent(_) => Err(lent()),
            _ => Err(fail(KENNING_ERROR_STATE, "this call is for a client begun with kenning_connect")),
        }
    }
}

fn unstarted() -> Failure {
    fail(KENNING_ERROR_STATE, "call kenning_connect or kenning_start first")
}

fn lent() -> Failure {
    fail(KENNING_ERROR_STATE, "a prediction's callback can only read the catalog and the stores")
}

/// Rounded up, so that a host that waits until then has waited long enough.
fn micros(time: Duration) -> u64 {
    time.as_nanos().div_ceil(1000).try_into().unwrap_or(u64::MAX)
}

/// Makes a client. Begin it with kenning_connect or kenning_start, and end it with kenning_free.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_new() -> Box<KenningClient> {
    Box::default()
}

/// Frees a client, which may be null, and all that it gave you. One begun with kenning_connect is closed first. In case
/// the process is about to exit, this then waits for its last bytes to leave, for at most 250 ms from the close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_free(client: *mut KenningClient) {
    match unsafe { client.as_mut() } {
        Some(KenningClient { driver: Driver::Lent(_), is_doomed, .. }) => *is_doomed = true,
        Some(_) => _ = catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(client) }))),
        None => {}
    }
}

/// What was wrong with the client's last call that failed, or "". It is never null, and lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_error_message(client: Option<&KenningClient>) -> *const c_char {
    client.map_or(c"the client is null", |client| &client.message).as_ptr()
}

/// Begins connecting, without blocking. `options` is optional. The URL is one of these:
///
/// - "tcp://HOST:PORT" or "ws://HOST[:PORT][/PATH]".
/// - "tls://HOST:PORT" or "wss://HOST[:PORT][/PATH]", for those under TLS.
/// - "https://HOST[:PORT][/PATH]", for WebTransport and its datagrams.
///
/// A certificate is checked against the system's roots, or those in the file that the environment's SSL_CERT_FILE
/// names. A URL that ends in "#sha256=" and 64 hex digits trusts the one certificate with that hash instead.
///
/// The client reconnects and resumes by itself, but reads and writes only while it is polled. One background thread
/// watches the sockets of all such clients.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_connect(
    client: Option<&mut KenningClient>,
    url: *const c_char,
    options: *const KenningOptions,
) -> KenningStatus {
    unsafe { kenning_connect_any(client, &url, 1, options) }
}

/// The same as kenning_connect, with 1 to 8 URLs of one server, of which it uses the first that works.
///
/// The next is started when one fails or has not opened in three seconds, and the first link to open is kept. A
/// reconnect starts with the URL that last worked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_connect_any(
    client: Option<&mut KenningClient>,
    urls: *const *const c_char,
    count: usize,
    options: *const KenningOptions,
) -> KenningStatus {
    let connect = |Settings { config, host_time, .. }| {
        let urls: Vec<&str> = unsafe { array(urls, count)?.iter().map(|&url| text(url)).collect::<Outcome<_>>()? };
        if host_time {
            return Err(fail(KENNING_ERROR_ARGUMENT, "host_time is for kenning_start"));
        }
        Ok(Driver::Sockets(Connection::open_any(&urls, config)?.into(), urls.into_iter().map(c_string).collect()))
    };
    call(client, |client| unsafe { client.begin(options, connect) })
}

/// Begins a client with no socket and no thread, for a transport of your own. `options` is optional.
///
/// 1. When kenning_state says KENNING_LINK_WAITING and `retry_at_us` has come, open a reliable, ordered link. Then call
///    kenning_link_opened or kenning_connect_failed.
/// 2. Give kenning_receive whatever arrives, and call kenning_link_lost if the link ends.
/// 3. Call kenning_poll until there is no event.
/// 4. Write what kenning_take_outgoing gives. If there was a KENNING_EVENT_DISCONNECTED, then close the link.
///
/// If the link has datagrams too, give each to kenning_receive_datagram, and send what kenning_take_datagram gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_start(
    client: Option<&mut KenningClient>,
    options: *const KenningOptions,
) -> KenningStatus {
    let start = |Settings { config, host_time, .. }| {
        let time = if host_time { Time::Set(Duration::ZERO) } else { Time::Since(Instant::now()) };
        Ok(Driver::Host(Client::new(config).into(), time))
    };
    call(client, |client| unsafe { client.begin(options, start) })
}

/// Ends the session for good and stops, sending queued commands and a goodbye. Its last events can still be polled.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_close(client: Option<&mut KenningClient>) -> KenningStatus {
    call(client, |client| {
        match &mut client.driver {
            Driver::Sockets(connection, _) => connection.close(),
            driver => driver.current()?.0.close(),
        }
        Ok(())
    })
}

/// Replaces the token for later greetings, as when the first has expired.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_set_token(
    client: Option<&mut KenningClient>,
    token: *const u8,
    length: usize,
) -> KenningStatus {
    call(client, |client| {
        check_greeting(length, MAX_TOKEN_BYTES)?;
        client.driver.current()?.0.set_token(unsafe { array(token, length) }?);
        Ok(())
    })
}

/// It has no link and wants one.
pub const KENNING_LINK_WAITING: u32 = 0;
/// It has a link and has not been welcomed yet.
pub const KENNING_LINK_GREETING: u32 = 1;
/// It has a link and a session.
pub const KENNING_LINK_OPEN: u32 = 2;
/// It has no link and wants none.
pub const KENNING_LINK_STOPPED: u32 = 3;

/// Where a client is with its server, and its clocks. Times are microseconds since it began, or as kenning_set_time has
/// it.
#[repr(C)]
pub struct KenningState {
    /// Its sizeof.
    pub size: usize,
    /// A KENNING_LINK_ number.
    pub link: u32,
    /// Whether a session is open or waiting to be resumed. Commands and requests need one.
    pub has_session: bool,
    /// The time.
    pub now_us: u64,
    /// While it is waiting: when to open a link.
    pub retry_at_us: u64,
    /// The latest time to poll and send, even if nothing arrives. It may have passed. UINT64_MAX is never.
    pub wake_at_us: u64,
    /// The server's tick, with a fraction. It is 0 outside a session. Within one it falls only after a hitch of the
    /// server's.
    pub server_tick: f64,
    /// The tick to draw: that less the render delay. While anything moves, it waits for a server that has gone silent.
    pub render_tick: f64,
    /// The render delay in ticks, or 0 outside a session.
    pub render_delay: f64,
    /// Whether the server has told the three below, as it does once a second. Until then they are 0.
    pub has_link_quality: bool,
    /// The link's round trip, smoothed.
    pub round_trip_us: u64,
    /// How far a round trip typically is from that.
    pub jitter_us: u64,
    /// The share of recent frames that did not get through, from 0 to 1. On a stream, those are the ones skipped.
    pub loss: f64,
    /// Whether motions, smooth fields and owner state are coming in datagrams.
    pub uses_datagrams: bool,
    /// After kenning_connect: the URL of its link, or null while it has none. It lasts until the client is freed.
    pub url: *const c_char,
}

impl Growing for KenningState {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, render_delay), offset_of!(Self, uses_datagrams)];
}

/// Gives the client's state and clocks as they are now. Poll first, since the render tick goes by what was applied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_state(client: Option<&mut KenningClient>, state: *mut KenningState) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let url = client.driver.url().map_or(ptr::null(), |url| url.as_ptr());
        let (client, now) = client.driver.current()?;
        let (link, retry_at_us) = match client.state() {
            State::Waiting { retry_at, .. } => (KENNING_LINK_WAITING, micros(retry_at)),
            State::Greeting => (KENNING_LINK_GREETING, 0),
            State::Open => (KENNING_LINK_OPEN, 0),
            _ => (KENNING_LINK_STOPPED, 0),
        };
        let quality = client.link_quality().unwrap_or_default();
        Ok(KenningState {
            size: 0,
            link,
            has_session: client.has_session(),
            now_us: micros(now),
            retry_at_us,
            wake_at_us: client.wake_at().map_or(u64::MAX, micros),
            server_tick: client.server_tick(now),
            render_tick: client.render_tick(now),
            render_delay: client.render_delay(),
            has_link_quality: client.link_quality().is_some(),
            round_trip_us: micros(quality.round_trip),
            jitter_us: micros(quality.jitter),
            loss: quality.loss,
            uses_datagrams: client.uses_datagrams(),
            url,
        })
    };
    unsafe { describe(client, state, make) }
}
