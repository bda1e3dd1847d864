//! A client with a time of its own, for what the golden streams cannot say.

use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause};

use crate::assemble::*;
use crate::replay::bodies;
use crate::world;

pub struct Harness {
    pub client: Client,
    pub now: Duration,
}

impl Harness {
    pub fn greeting(config: ClientConfig) -> Self {
        let mut harness = Self { client: Client::new(config), now: Duration::ZERO };
        harness.client.link_opened(harness.now);
        harness.take();
        harness
    }

    /// On the planet at tick 101 and epoch 1, with nothing to send.
    pub fn playing(config: ClientConfig, blocks: Bytes) -> Self {
        let mut harness = Self::greeting(config);
        harness.message(world::welcome().body());
        harness.message(reset(COMPLETE, 1, 1, b![world::planet(), blocks]));
        assert_eq!(harness.take(), [ack(1, 101)]);
        harness
    }

    pub fn poll(&mut self) -> Vec<ClientEvent> {
        std::iter::from_fn(|| self.client.poll(self.now)).collect()
    }

    pub fn message(&mut self, body: Bytes) -> Vec<ClientEvent> {
        self.client.receive(&sized(body), self.now);
        self.poll()
    }

    pub fn frame(&mut self, blocks: Bytes) -> Vec<ClientEvent> {
        self.message(frame(COMPLETE, 1, blocks))
    }

    pub fn take(&mut self) -> Vec<Bytes> {
        bodies(self.client.take_outgoing(self.now)).into_iter().map(Vec::from).collect()
    }
}

#[track_caller]
pub fn disconnection(mut events: Vec<ClientEvent>) -> (DisconnectCause, Option<Duration>) {
    match events.pop() {
        Some(ClientEvent::Disconnected { cause, retry_at, .. }) => (cause, retry_at),
        other => panic!("{other:?} in place of a disconnection"),
    }
}
