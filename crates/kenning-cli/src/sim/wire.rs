//! A player's link, once the script has made it less than perfect.

use std::time::Duration;

use anyhow::{Context, Result};
use kenning::emulator::{Conditions, Duplex, Kind, Packet};
use kenning_client::Client;
use kenning_core::{Link, Server};

use super::player::Delivery;
use crate::script::op::LinkConditions;

/// `seed` is for an op that gives none.
pub fn conditions(op: &LinkConditions, seed: u64) -> Result<Conditions> {
    let time = |key, ms: f64| {
        Duration::try_from_secs_f64(ms / 1000.0).ok().with_context(|| format!("`{key}` must be from 0 to 60,000"))
    };
    let conditions = Conditions::new()
        .delay(time("delay_ms", op.delay_ms)?)
        .jitter(time("jitter_ms", op.jitter_ms)?)
        .loss(op.loss)
        .burst(op.burst.unwrap_or(1.0))
        .duplicates(op.duplicates)
        .reordering(op.reordering)
        .seed(op.seed.unwrap_or(seed));
    conditions.check()?;
    Ok(if op.datagrams { conditions } else { conditions.datagram_size(0) })
}

pub struct Wire {
    duplex: Duplex,
    /// The server is done with it, which the client learns after the last of the stream.
    has_ended: bool,
}

impl Wire {
    pub fn new(conditions: Conditions) -> Self {
        Self { duplex: Duplex::new(conditions).expect("they were checked"), has_ended: false }
    }

    pub fn change(&mut self, conditions: Conditions, now: Duration) {
        self.duplex.set_conditions(conditions, now).expect("they were checked");
    }

    /// A stream that the emulator has no room for is a lost link.
    pub fn send_down(&mut self, delivery: &Delivery, now: Duration) {
        if !self.has_ended {
            self.has_ended = self.duplex.down.send_stream(&delivery.bytes, now).is_err() || delivery.is_last;
            delivery.datagrams.iter().for_each(|datagram| self.duplex.down.send_datagram(datagram, now));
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

    pub fn next_for_client(&mut self, now: Duration) -> Option<Packet> {
        self.duplex.down.receive(now)
    }

    pub fn client_wakes_at(&self) -> Option<Duration> {
        self.duplex.down.wake_at()
    }

    /// Gives the server what has reached it by `now`. Its last tick was at `ticked_at`.
    pub fn deliver_up(&mut self, server: &mut Server, link: Link, ticked_at: Duration, now: Duration) {
        while let Some(Packet { kind, bytes, arrived, .. }) = self.duplex.up.receive(now) {
            match kind {
                Kind::Stream => server.receive_timed(link, &bytes, arrived.saturating_sub(ticked_at)),
                Kind::Datagram => server.receive_datagram(link, &bytes, arrived.saturating_sub(ticked_at)),
            }
        }
    }

    /// Gives the server the rest of the client's stream at once, so that a goodbye can follow it.
    pub fn hurry_up(mut self, server: &mut Server, link: Link, now: Duration) {
        self.change(Conditions::new(), now);
        while let Some(packet) = self.duplex.up.receive(Duration::MAX) {
            if packet.kind == Kind::Stream {
                server.receive(link, &packet.bytes);
            }
        }
    }

    /// Whether frames are on their way to the client.
    pub fn has_unread(&self) -> bool {
        self.duplex.down.holds_stream()
    }

    pub fn is_over(&self) -> bool {
        self.has_ended && !self.has_unread()
    }
}
