//! Sessions that only watch. The first has a real client, and the others only acknowledge.

use std::time::{Duration, Instant};

use kenning::client::{Client, ClientConfig, ClientEvent};
use kenning::{Admission, Link, Server, ServerEvent, Session};
use kenning_wire::message::{Ack, Applied, ClientMessage, Hello};

use crate::Failure;
use crate::verify::require;

pub(crate) struct Spectators {
    /// Each with how many frames it has had.
    seats: Vec<(Link, Session, u64)>,
    pub client: Client,
}

impl Spectators {
    pub fn new() -> Self {
        Self { seats: Vec::new(), client: Client::new(ClientConfig::default()) }
    }

    pub fn join(&mut self, server: &mut Server, profile: &str) -> Result<Session, Failure> {
        let (link, mut hello) = (server.open_link(None, (self.seats.len() as u128).to_le_bytes()), Vec::new());
        if self.seats.is_empty() {
            self.client.link_opened(Duration::ZERO);
            hello.extend(self.client.take_outgoing(Duration::ZERO));
        } else {
            ClientMessage::Hello(Hello::default()).put(&mut hello);
        }
        server.receive(link, &hello);
        let Some(ServerEvent::Greeted(greeting)) = server.poll_event() else {
            return Err("nobody greeted".into());
        };
        let session = server.admit(&greeting, Admission::new().profile(profile))?;
        self.seats.push((link, session, 0));
        Ok(session)
    }

    /// Runs a tick, and gives the time that it and its writes took.
    pub fn tick<E: std::error::Error + Send + Sync + 'static>(
        &mut self,
        server: &mut Server,
        write: impl FnOnce(&mut Server) -> Result<(), E>,
    ) -> Result<Duration, Failure> {
        let (now, started) = (server.tick_period() * (server.last_tick() as u32 + 1), Instant::now());
        write(server)?;
        let outbox = server.tick(now);
        let time = started.elapsed();
        outbox.filter(|it| it.link() == self.seats[0].0).for_each(|it| self.client.receive(it.bytes(), now));

        while let Some(event) = self.client.poll(now) {
            require(!matches!(event, ClientEvent::Disconnected { .. }), || format!("{event:?}"))?;
        }
        server.receive(self.seats[0].0, self.client.take_outgoing(now));
        let mut ack = Vec::new();
        let applied = Applied { epoch: 1, tick: server.last_tick() };
        ClientMessage::Ack(Ack { applied, holds_motion: true, ..Ack::default() }).put(&mut ack);
        for (link, session, frames) in &mut self.seats[1..] {
            let sent = server.session_counters(*session).map_or(0, |counters| counters.frames);
            if std::mem::replace(frames, sent) != sent {
                server.receive(*link, &ack);
            }
        }
        server.poll_event().map_or(Ok(time), |event| Err(format!("the server reported {event:?}").into()))
    }
}
