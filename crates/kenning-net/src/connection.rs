//! A client on the network.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use bytes::BytesMut;
use futures_util::FutureExt;
use kenning_client::{Client, ClientConfig, ClientEvent, State, Store};
use tokio::runtime::Handle;
use tokio::time::Sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::NetError;
use crate::dialler::{Dialled, Dialler};
use crate::farewell::Farewell;
use crate::runtime::Runtime;
use crate::socket::{self, Ended, Kind, Socket};

/// So that a flood cannot keep one call from returning.
const MAX_READS_A_POLL: usize = 256;
/// Acknowledgements wait for the end of a run of events, so that one covers it, but no longer than this.
const LONGEST_WRITE_DELAY: Duration = Duration::from_millis(10);
/// How often the client's timers are looked at while its link is connecting or full.
const HELD_UP_TIMER_PERIOD: Duration = Duration::from_millis(250);

enum Link {
    None,
    Connecting(AbortOnDropHandle<io::Result<Dialled>>),
    Open { socket: Box<dyn Socket + Sync>, url: usize, unsent: BytesMut, is_full: bool, has_ended: bool },
}

/// A [`Client`] on a socket. It connects, reconnects and resumes by itself, and reports all that as events.
///
/// It reads, applies and writes only while you ask it for events, so the store never changes under you, and it has no task
/// or queue of its own. Ask at least every second or so: the server skips a client that is behind, and soon drops its
/// link, after which the session has to be resumed.
///
/// From a game loop, [`poll`](Self::poll) never blocks:
///
/// ```no_run
/// # use kenning_client::{ClientConfig, ClientEvent};
/// # use kenning_net::Connection;
/// let mut connection = Connection::open("ws://127.0.0.1:4001", ClientConfig::default().token("secret"))?;
/// loop {
///     while let Some(event) = connection.poll() {
///         if let ClientEvent::Disconnected { cause, .. } = event {
///             eprintln!("{cause}");
///         }
///     }
///     let tick = connection.render_tick();
///     for entity in connection.store().entities() {
///         println!("{entity:?} is at {:?}", entity.drawn_position(tick));
///     }
/// }
/// # Ok::<(), kenning_net::NetError>(())
/// ```
///
/// From async code, [`next`](Self::next) waits.
///
/// Dropping a connection [`close`](Self::close)s it. That blocks until the server has its last bytes, for at most 250 ms from the
/// close, in case the process is about to exit. To avoid blocking, close it and await `next` until that gives `None`.
pub struct Connection {
    client: Client,
    dialler: Dialler,
    link: Link,
    /// That of the link that it had when it stopped.
    farewell: Option<Farewell>,
    timer: Pin<Box<Sleep>>,
    started: Instant,
    written_at: Duration,
    runtime: Runtime,
}

impl Connection {
    /// Starts connecting to a URL of a kind that the [crate] lists. It needs no runtime: one background thread
    /// watches the sockets of all such connections. The configuration's seed is replaced with a random one.
    pub fn open(url: &str, config: ClientConfig) -> Result<Self, NetError> {
        Self::open_any([url], config)
    }

    /// Like [`open`](Self::open), with up to 8 URLs of one server, of which it uses the first that works.
    ///
    /// It tries them in order. The next is started when one fails, or has not opened in three seconds, and the first link
    /// to open is kept. A reconnect starts with the URL that last worked.
    ///
    /// ```no_run
    /// # use kenning_client::ClientConfig;
    /// # use kenning_net::Connection;
    /// // WebTransport, or a WebSocket on a network that drops UDP.
    /// let connection = Connection::open_any(["https://game.example", "wss://game.example"], ClientConfig::default())?;
    /// # Ok::<(), kenning_net::NetError>(())
    /// ```
    pub fn open_any(urls: impl IntoIterator<Item = impl AsRef<str>>, config: ClientConfig) -> Result<Self, NetError> {
        Self::new(Dialler::parse(urls)?, config, Runtime::shared()?)
    }

    /// [`open_any`](Self::open_any), on your tokio runtime, which must have I/O and time enabled and outlive the connection.
    ///
    /// Dropping this one never blocks. Before that runtime ends, [`close`](Self::close) it and await [`next`](Self::next)
    /// until that gives `None`.
    pub fn open_any_on(
        runtime: &Handle,
        urls: impl IntoIterator<Item = impl AsRef<str>>,
        config: ClientConfig,
    ) -> Result<Self, NetError> {
        Self::new(Dialler::parse(urls)?, config, Runtime::borrowed(runtime.clone()))
    }

    fn new(dialler: Dialler, config: ClientConfig, runtime: Runtime) -> Result<Self, NetError> {
        let seed = getrandom::u64().map_err(|error| NetError::System(error.into()))?;
        let timer = {
            let _context = runtime.handle.enter();
            Box::pin(tokio::time::sleep(Duration::ZERO))
        };
        let mut connection = Self {
            client: Client::new(config.seed(seed)),
            dialler,
            link: Link::None,
            farewell: None,
            timer,
            started: Instant::now(),
            written_at: Duration::ZERO,
            runtime,
        };
        connection.follow_client(Duration::ZERO);
        Ok(connection)
    }

    /// The next thing that has happened, without waiting. Call it until it returns `None`, which also sends what is queued.
    pub fn poll(&mut self) -> Option<ClientEvent> {
        without_waiting(|cx| self.step(cx))
    }

    /// Waits for the next thing to happen. `None` means that the client has stopped for good and its last bytes have gone.
    ///
    /// It is cancel-safe, so it can be a branch of `select!`.
    pub async fn next(&mut self) -> Option<ClientEvent> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Blocks for up to `timeout` on [`next`](Self::next). `None` also means that the time ran out.
    ///
    /// # Panics
    ///
    /// In async code, like any blocking call of tokio's.
    pub fn wait(&mut self, timeout: Duration) -> Option<ClientEvent> {
        let handle = self.runtime.handle.clone();
        handle.block_on(async { tokio::time::timeout(timeout, self.next()).await.ok().flatten() })
    }

    /// Sends what is queued now, as far as the socket takes it, and not at the next poll.
    pub fn flush(&mut self) {
        without_waiting(|cx| self.write(cx, self.now()));
    }

    /// Ends the session for good, sending queued commands and a goodbye. Its last events can still be polled.
    pub fn close(&mut self) {
        self.client.close();
        self.flush();
        self.follow_client(self.now());
    }

    /// The URL of its link, as it was given, while it has one.
    pub fn url(&self) -> Option<&str> {
        if let Link::Open { url, .. } = self.link { Some(self.dialler.url(url)) } else { None }
    }

    /// The client, for its state and its cached catalog.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The client, to queue commands, requests and footprints on. Leave its link and its polling to the connection.
    pub fn client_mut(&mut self) -> &mut Client {
        self.client.advance(self.now());
        &mut self.client
    }

    /// The client's copy of the world.
    pub fn store(&self) -> &Store {
        self.client.store()
    }

    /// The tick to draw now.
    pub fn render_tick(&mut self) -> f64 {
        self.client.render_tick(self.now())
    }

    /// How many inputs to send now. See [`Client::inputs_due`].
    pub fn inputs_due(&mut self) -> u32 {
        self.client.inputs_due(self.now())
    }

    /// The world as of the render time. See [`Client::timeline`].
    pub fn timeline(&self) -> &Store {
        self.client.timeline()
    }

    /// The next thing that the render time has reached. See [`Client::poll_timeline`].
    pub fn poll_timeline(&mut self) -> Option<ClientEvent> {
        self.client.poll_timeline(self.now())
    }

    /// The time since it was opened, which is what the client's methods and events mean by a time.
    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<ClientEvent>> {
        if let Some(event) = self.step(cx) {
            return Poll::Ready(Some(event));
        }
        if self.client.state() == State::Stopped {
            if self.farewell.as_mut().is_some_and(|farewell| farewell.poll(cx).is_pending()) {
                return Poll::Pending;
            }
            self.farewell = None;
            return Poll::Ready(None);
        }
        // What is overdue then is waiting for the link, which wakes us itself.
        let is_held_up = matches!(self.link, Link::Connecting(_) | Link::Open { is_full: true, .. });
        let earliest = if is_held_up { self.now() + HELD_UP_TIMER_PERIOD } else { Duration::ZERO };
        if let Some(wake_at) = self.client.wake_at() {
            self.timer.as_mut().reset((self.started + wake_at.max(earliest)).into());
            if self.timer.poll_unpin(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
    }

    fn step(&mut self, cx: &mut Context<'_>) -> Option<ClientEvent> {
        let now = self.now();
        self.follow_client(now);
        self.finish_connecting(cx, now);
        // Reading comes first, so that a pause of the application's is not taken for the server's silence.
        self.read(cx, now);
        let event = self.client.poll(now);
        if let (Some(ClientEvent::Welcomed { .. }), Link::Open { url, .. }) = (&event, &self.link) {
            self.dialler.note_welcomed(*url);
        }
        if event.is_none() || now >= self.written_at + LONGEST_WRITE_DELAY {
            self.write(cx, now);
        }
        event
    }

    /// Opens a link when the client wants one, and lets go of one that the client is done with.
    fn follow_client(&mut self, now: Duration) {
        let handle = &self.runtime.handle;
        self.link = match (mem::replace(&mut self.link, Link::None), self.client.state()) {
            (Link::Open { socket, unsent, has_ended, .. }, state @ (State::Waiting { .. } | State::Stopped)) => {
                let farewell =
                    Farewell::start(&self.runtime, socket, vec![unsent, self.client.take_outgoing(now).into()]);
                // A link that was lost has no last words to wait for.
                self.farewell = (state == State::Stopped && !has_ended).then_some(farewell);
                Link::None
            }
            (Link::None, State::Waiting { retry_at, .. }) if now >= retry_at => {
                Link::Connecting(AbortOnDropHandle::new(handle.spawn(self.dialler.dial())))
            }
            (Link::Connecting(_), State::Stopped) => Link::None,
            (link, _) => link,
        };
    }

    fn finish_connecting(&mut self, cx: &mut Context<'_>, now: Duration) {
        let Link::Connecting(task) = &mut self.link else { return };
        let Poll::Ready(outcome) = task.poll_unpin(cx) else { return };
        self.link = match outcome.unwrap_or_else(|cancelled| Err(cancelled.into())) {
            Ok((url, socket)) => {
                self.dialler.note_opened(url);
                self.client.link_opened(now);
                Link::Open { socket, url, unsent: BytesMut::new(), is_full: false, has_ended: false }
            }
            Err(error) => {
                self.client.connect_failed(error, now);
                Link::None
            }
        };
    }

    fn read(&mut self, cx: &mut Context<'_>, now: Duration) {
        let Link::Open { socket, has_ended: has_ended @ false, .. } = &mut self.link else { return };
        let mut take = |kind, bytes: &[u8]| match kind {
            Kind::Stream => self.client.receive(bytes, now),
            Kind::Datagram => self.client.receive_datagram(bytes, now),
        };
        for _ in 0..MAX_READS_A_POLL {
            match socket.poll_read(cx, &mut take) {
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(Ended)) => {
                    *has_ended = true;
                    return self.client.link_lost();
                }
                Poll::Pending => return,
            }
        }
        cx.waker().wake_by_ref();
    }

    /// Takes more from the client only when the socket has taken all before it, so nothing piles up here.
    fn write(&mut self, cx: &mut Context<'_>, now: Duration) {
        let Link::Open { socket, unsent, is_full, .. } = &mut self.link else { return };
        self.written_at = now;
        *is_full = socket::poll_drain(&mut **socket, cx, unsent).is_pending() || {
            let mut rest = self.client.take_outgoing(now);
            let is_full = socket.poll_write(cx, &mut rest).is_pending();
            *unsent = rest.into();
            is_full
        };
        while let Some(datagram) = self.client.take_datagram(now) {
            socket.send_datagram(cx, datagram);
        }
    }
}

/// Runs `work` outside tokio's budget, which a game loop under `#[tokio::main]` would use up and never get back.
fn without_waiting<T: Default>(mut work: impl FnMut(&mut Context<'_>) -> T) -> T {
    tokio::task::coop::unconstrained(poll_fn(|cx| Poll::Ready(work(cx)))).now_or_never().unwrap_or_default()
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
        self.farewell.iter_mut().for_each(Farewell::wait_until_sent);
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("client", &self.client).finish_non_exhaustive()
    }
}
