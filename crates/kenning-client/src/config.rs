//! A client's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::catalog::Catalog;
use kenning_wire::typed::{Archetype, Command, Event};

use crate::{SchemaMismatch, schema};

type SchemaCheck = Arc<dyn Fn(&Catalog) -> Result<(), SchemaMismatch> + Send + Sync>;
type Tap = Arc<dyn Fn(&[u8], Duration) + Send + Sync>;

/// How a [`Client`](crate::Client) greets its server, what it expects of it, and how much it takes from it.
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) kind: String,
    pub(crate) token: Vec<u8>,
    pub(crate) cached_catalog: Option<([u8; 8], Vec<u8>)>,
    pub(crate) expected_hash: Option<[u8; 8]>,
    pub(crate) checks: Vec<SchemaCheck>,
    pub(crate) reconnect: bool,
    /// `None` if it adapts.
    pub(crate) render_delay_ticks: Option<f64>,
    pub(crate) has_timeline: bool,
    pub(crate) has_history: bool,
    pub(crate) has_datagrams: bool,
    pub(crate) max_frame_bytes: usize,
    pub(crate) max_buffered_bytes: usize,
    pub(crate) max_entities: usize,
    pub(crate) seed: u64,
    pub(crate) tap: Option<Tap>,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            kind: String::new(),
            token: Vec::new(),
            cached_catalog: None,
            expected_hash: None,
            checks: Vec::new(),
            reconnect: true,
            render_delay_ticks: None,
            has_timeline: false,
            has_history: true,
            has_datagrams: true,
            max_frame_bytes: 64 << 20,
            max_buffered_bytes: 128 << 20,
            max_entities: 1 << 22,
            seed: 0,
            tap: None,
        }
    }
}

impl ClientConfig {
    /// Sets the kind of session to ask for, at most 64 bytes. Empty by default.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// Sets the credentials that the server's application is shown, at most 4,096 bytes. Empty by default.
    pub fn token(self, token: impl Into<Vec<u8>>) -> Self {
        Self { token: token.into(), ..self }
    }

    /// Offers what [`Client::cached_catalog`](crate::Client::cached_catalog) gave in an earlier run, which saves the
    /// server from sending it again. One that is damaged is ignored.
    pub fn cached_catalog(self, hash: [u8; 8], catalog: impl Into<Vec<u8>>) -> Self {
        Self { cached_catalog: Some((hash, catalog.into())), ..self }
    }

    /// Refuses a server whose catalog has any other hash.
    pub fn expect_catalog(self, hash: [u8; 8]) -> Self {
        Self { expected_hash: Some(hash), ..self }
    }

    /// Refuses a server whose archetype of this name cannot be read as this one: a field's types do not bridge, or only one
    /// end has a position. The server may lack it, or have other fields.
    pub fn expect_archetype<A: Archetype>(self) -> Self {
        self.check(schema::archetype::<A>)
    }

    /// Refuses a server that could never take this command: a field's types do not bridge, it needs a field that this one
    /// lacks, or only one end makes it an input. If the server lacks it, sending it fails.
    pub fn expect_command<C: Command>(self) -> Self {
        self.check(schema::command::<C>)
    }

    /// Refuses a server whose event of this name has a field whose types do not bridge. The server may lack it.
    pub fn expect_event<E: Event>(self) -> Self {
        self.check(schema::event::<E>)
    }

    /// Expects each archetype, command and event of a catalog, such as that of the server that this client was built for.
    /// It suits declarations that are known only at run time. Dynamic values still have the types of the server's catalog.
    pub fn expect_declarations(self, catalog: &Catalog) -> Self {
        let ours = catalog.clone();
        self.check(move |theirs| schema::whole(&ours, theirs))
    }

    fn check(mut self, check: impl Fn(&Catalog) -> Result<(), SchemaMismatch> + Send + Sync + 'static) -> Self {
        self.checks.push(Arc::new(check));
        self
    }

    /// Sets whether to try again, and resume, when a link fails or ends. On by default.
    pub fn reconnect(self, reconnect: bool) -> Self {
        Self { reconnect, ..self }
    }

    /// Fixes how far the render tick trails the clock, from 0 to 1,000. More hides jitter and adds lag. By default it
    /// adapts, to cover the time between frames and the link's recent jitter.
    pub fn render_delay(self, ticks: f64) -> Self {
        Self { render_delay_ticks: Some(if ticks.is_nan() { 0.0 } else { ticks.clamp(0.0, 1000.0) }), ..self }
    }

    /// Keeps a [timeline](crate::Client::timeline), which must then be [polled](crate::Client::poll_timeline) too.
    pub fn timeline(self) -> Self {
        Self { has_timeline: true, has_history: true, ..self }
    }

    /// Keeps no history and no timeline, which saves a bot or a tool most of its memory. What is drawn is then the newest
    /// frame's word.
    pub fn without_history(self) -> Self {
        Self { has_timeline: false, has_history: false, ..self }
    }

    /// Ignores datagrams, so that all comes on the stream. That takes fewer bytes, and a lost packet holds up the rest.
    pub fn without_datagrams(self) -> Self {
        Self { has_datagrams: false, ..self }
    }

    /// Sets the largest frame to take, 64 MiB by default.
    pub fn max_frame_bytes(self, bytes: usize) -> Self {
        Self { max_frame_bytes: bytes, ..self }
    }

    /// Sets how much may be received and not yet polled, 128 MiB by default. Past it the link counts as lost. A timeline
    /// may have as much again waiting, and past that the client stops.
    pub fn max_buffered_bytes(self, bytes: usize) -> Self {
        Self { max_buffered_bytes: bytes, ..self }
    }

    /// Sets the most entities to hold, and likewise tiles and complete groups: 4,194,304 of each by default.
    pub fn max_entities(self, count: usize) -> Self {
        Self { max_entities: count, ..self }
    }

    /// Seeds the reconnect delays and the hash tables. Give each client a random one, so that they do not all come back
    /// at once. `kenning::net` does that for you.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Shows `tap` the bytes that arrive on each link, and when, before they are read. They are as secret as the link:
    /// the token that resumes the session is among them.
    ///
    /// It goes [without datagrams](Self::without_datagrams), so that those bytes are the whole story.
    pub fn tap(self, tap: impl Fn(&[u8], Duration) + Send + Sync + 'static) -> Self {
        Self { tap: Some(Arc::new(tap)), ..self.without_datagrams() }
    }
}

// Leaves out the token, which is a secret.
impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("kind", &self.kind)
            .field("reconnect", &self.reconnect)
            .finish_non_exhaustive()
    }
}
