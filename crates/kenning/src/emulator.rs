//! A bad network for tests: delay, jitter, loss, bursts, duplicates and reordering, all from a seed.
//!
//! An [`EmulatedClient`] joins a client to your server with no sockets and no clock, so the same calls always give the same
//! run. Beneath it, a [`Pipe`] is one direction of a link, and a [`Duplex`] is both.
//!
//! ```
//! # use std::time::Duration;
//! # use kenning::client::ClientConfig;
//! # use kenning::{Admission, Archetype, Profile, Realm, Schema, Server, ServerEvent};
//! use kenning::emulator::{Conditions, EmulatedClient};
//!
//! # #[derive(Archetype)]
//! # struct Wolf { #[net(position)] at: [f32; 2] }
//! # let mut server = Server::new(Schema::new(20).archetype::<Wolf>().realm("forest", Realm::flat([0.0, 0.0], [512.0, 512.0]))
//! #     .profile("watcher", Profile::world().of::<Wolf>()))?;
//! # server.spawn(server.first_realm(), &Wolf { at: [5.0, 5.0] })?;
//! let bad = Conditions::new().delay(Duration::from_millis(75)).loss(0.1).seed(7);
//! let mut player = EmulatedClient::connect(&mut server, ClientConfig::default(), bad)?;
//! for tick in 1..=100 {
//!     let now = server.tick_period() * tick;
//!     while let Some(_event) = player.poll(now) {}
//!     player.deliver(&mut server);
//!     while let Some(event) = server.poll_event() {
//!         if let ServerEvent::Greeted(greeting) = event {
//!             server.admit(&greeting, Admission::new().profile("watcher"))?;
//!         }
//!     }
//!     server.tick(now).for_each(|outgoing| player.send(outgoing));
//! }
//! assert!(player.client().uses_datagrams() && player.client().store().complete());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod line;

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, State};
use kenning_core::{Channel, Link, Outgoing, Server};
pub use kenning_emulator::{Conditions, ConditionsError, Duplex, Full, Kind, Packet, Pipe};
#[doc(hidden)]
pub use line::Line;

/// A [`Client`] on one emulated link to a [`Server`] in the same process. It does not reconnect.
///
/// For each tick, [`poll`](Self::poll) it up to that tick's time, [`deliver`](Self::deliver) to the server, and
/// [`send`](Self::send) it the tick's output. Its link has datagrams, unless their [size](Conditions::datagram_size) is 0.
#[derive(Debug)]
pub struct EmulatedClient {
    client: Client,
    link: Link,
    line: Line,
    /// How far it has been polled.
    now: Duration,
    /// That time at the last delivery, which is when the server last ticked.
    delivered_at: Duration,
}

impl EmulatedClient {
    /// Opens a link to `server`. The greeting leaves at the time of the first poll.
    pub fn connect(server: &mut Server, config: ClientConfig, conditions: Conditions) -> Result<Self, ConditionsError> {
        // Resume tokens must differ. Nothing else of a run depends on them.
        static OPENED: AtomicU64 = AtomicU64::new(1);
        let line = Line::new(conditions)?;
        let link = server.open_link(None, u128::from(OPENED.fetch_add(1, Ordering::Relaxed)).to_le_bytes());
        let (now, delivered_at) = Default::default();
        Ok(Self { client: Client::new(config.reconnect(false)), link, line, now, delivered_at })
    }

    /// The next thing that happens by `now`. Call it until it returns `None`.
    ///
    /// The client reads each packet at the time that it arrives, and answers then.
    pub fn poll(&mut self, now: Duration) -> Option<ClientEvent> {
        if matches!(self.client.state(), State::Waiting { .. }) {
            (self.now, self.delivered_at) = (now, now);
            self.client.link_opened(now);
        }
        loop {
            while self.line.deliver_down(&mut self.client, self.now).is_some() {}
            if self.line.is_over() {
                self.client.link_lost();
            }
            if let Some(event) = self.client.poll(self.now) {
                return Some(event);
            }
            self.line.send_up(&mut self.client, self.now);
            if self.now >= now {
                return None;
            }
            let times = [self.line.duplex.down.wake_at(), self.client.wake_at()];
            self.now = times.into_iter().flatten().filter(|at| *at > self.now).fold(now, Duration::min);
        }
    }

    /// Gives the server what has reached it by the time of the last poll.
    pub fn deliver(&mut self, server: &mut Server) {
        let ticked_at = mem::replace(&mut self.delivered_at, self.now);
        server.set_datagram_size(self.link, self.line.duplex.down.conditions().largest_datagram());
        self.line.deliver_up(server, self.link, ticked_at, self.now);
        if self.client.state() == State::Stopped && !self.line.duplex.up.holds_stream() {
            server.link_lost(self.link);
        }
    }

    /// Puts part of a tick's output on its way, at the time of the last poll. It ignores what is for another link.
    ///
    /// If the link is [full](Pipe::LIMIT), it is lost.
    pub fn send(&mut self, outgoing: Outgoing<'_>) {
        match outgoing.channel() {
            _ if outgoing.link() != self.link => {}
            Channel::Datagram => self.line.send_datagram_down(outgoing.bytes(), self.now),
            _ => self.line.send_stream_down(outgoing.bytes(), outgoing.is_last(), self.now),
        }
    }

    /// Changes the link from the time of the last poll on.
    pub fn set_conditions(&mut self, conditions: Conditions) -> Result<(), ConditionsError> {
        self.line.duplex.set_conditions(conditions, self.now)
    }

    /// Its link, as the server knows it.
    pub fn link(&self) -> Link {
        self.link
    }

    /// The client, for its store.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The client, to draw with and to queue commands on. Leave its link and its polling to this.
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
