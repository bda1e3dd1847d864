//! Both ends of one emulated link.

use std::time::Duration;

use kenning_client::Client;
use kenning_core::{Link, Server};
use kenning_emulator::{Conditions, ConditionsError, Duplex, Kind, Packet};

/// What joins a [`Duplex`] to a client and a server, for `EmulatedClient` and for `kenning sim`.
#[derive(Debug)]
pub struct Line {
    /// The link itself.
    pub duplex: Duplex,
    /// The server is done with it, which the client learns after the last of the stream.
    has_ended: bool,
}

impl Line {
    /// Fails for conditions that are out of range.
    pub fn new(conditions: Conditions) -> Result<Self, ConditionsError> {
        Ok(Self { duplex: Duplex::new(conditions)?, has_ended: false })
    }

    /// A stream that the emulator has no room for is a lost link.
    pub fn send_stream_down(&mut self, bytes: &[u8], is_last: bool, now: Duration) {
        self.has_ended = self.has_ended || self.duplex.down.send_stream(bytes, now).is_err() || is_last;
    }

    /// Does nothing once the stream has ended.
    pub fn send_datagram_down(&mut self, datagram: &[u8], now: Duration) {
        if !self.has_ended {
            self.duplex.down.send_datagram(datagram, now);
        }
    }

    /// The client keeps what there is no room for.
    pub fn send_up(&mut self, client: &mut Client, now: Duration) {
        let up = &mut self.duplex.up;
        if !up.is_full() {
            _ = up.send_stream(client.take_outgoing(now), now);
        }
        while let Some(datagram) = client.take_datagram(now) {
            up.send_datagram(datagram, now);
        }
    }

    /// Gives the client the next packet that has reached it by `now`.
    pub fn deliver_down(&mut self, client: &mut Client, now: Duration) -> Option<Packet> {
        self.duplex.down.receive(now).inspect(|packet| match packet.kind {
            Kind::Stream => client.receive(&packet.bytes, now),
            Kind::Datagram => client.receive_datagram(&packet.bytes, now),
        })
    }

    /// Gives the server what has reached it by `now`. Its last tick was at `ticked_at`.
    pub fn deliver_up(&mut self, server: &mut Server, link: Link, ticked_at: Duration, now: Duration) {
        while let Some(Packet { kind, bytes, arrived, .. }) = self.duplex.up.receive(now) {
            match kind {
                Kind::Stream => server.receive_timed(link, &bytes, arrived.saturating_sub(ticked_at)),
                Kind::Datagram => server.receive_datagram(link, &bytes, arrived.saturating_sub(ticked_at)),
            }
        }
        server.note_read(now.saturating_sub(ticked_at));
    }

    /// Whether the client has had all that the server will send.
    pub fn is_over(&self) -> bool {
        self.has_ended && !self.duplex.down.holds_stream()
    }
}
