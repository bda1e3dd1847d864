//! Logging what goes wrong on the bus, without a line for each lost message.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_nats::{ConnectOptions, Event};
use foldhash::HashMap;

const REPEAT_PERIOD: Duration = Duration::from_secs(10);

/// When each warning was last given.
#[derive(Default)]
pub(super) struct Warnings(Mutex<HashMap<&'static str, Instant>>);

impl Warnings {
    pub fn give(&self, what: &'static str, cause: Option<String>) {
        let mut given = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if given.get(what).is_none_or(|at| at.elapsed() >= REPEAT_PERIOD) {
            given.insert(what, Instant::now());
            tracing::warn!(cause, "{what}");
        }
    }
}

pub(super) fn configure(options: ConnectOptions) -> ConnectOptions {
    let (warnings, was_lost) = (Warnings::default(), AtomicBool::new(false));
    options.event_callback(move |event| {
        was_lost.fetch_or(event == Event::Disconnected, Ordering::Relaxed);
        match event {
            Event::Connected if was_lost.load(Ordering::Relaxed) => warnings.give("connected to NATS again", None),
            Event::Disconnected => warnings.give("lost the connection to NATS", None),
            Event::LameDuckMode => warnings.give("the NATS server is shutting down", None),
            Event::SlowConsumer(_) => warnings.give("losing messages from NATS: this node is a slow consumer", None),
            Event::ServerError(error) => warnings.give("NATS reports an error", Some(error.to_string())),
            Event::ClientError(error) => warnings.give("cannot connect to NATS", Some(error.to_string())),
            Event::Connected | Event::Draining | Event::Closed => {}
        }
        std::future::ready(())
    })
}
