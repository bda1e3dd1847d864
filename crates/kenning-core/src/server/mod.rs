//! The public face of the engine. Each file adds one group of [`Server`]'s methods.

mod admission;
mod census;
mod counters;
mod emit;
mod entities;
mod inbound;
mod inbox;
mod links;
pub mod node;
mod polling;
mod realms;
mod steer;
mod steering;
mod tick;
mod why;
mod writer;

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::catalog::Catalog;
use kenning_wire::message::ResumeToken;
use slotmap::DenseSlotMap;

use crate::crew::Crew;
use crate::error::{SchemaError, SessionError};
use crate::handles::{Entity, Session, SessionKey};
use crate::publish::{Events, Shard};
use crate::rules::Rules;
use crate::schema::Schema;
use crate::session::SessionState;
use crate::simd::Level;
use crate::write::World;
pub use admission::{Admission, Greeting};
pub use census::Census;
use census::Rosters;
pub use counters::{Counters, StageTimes};
pub use emit::Route;
pub use entities::Edit;
use inbox::Inbox;
use links::{Dismissed, Links};
pub use polling::{Adopted, Ending, GroupRequest, ReceivedCommand, ServerEvent};
pub use steer::Steer;
pub use why::Why;
use writer::WriteQueue;
pub use writer::{PendingEntity, Writer};

/// More shards than threads, so that a thread with a crowded one does not keep the others waiting.
const SHARDS_PER_THREAD: usize = 8;

/// A world and the sessions that watch it.
///
/// The application owns the loop. In each turn of it:
///
/// 1. the transport passes in what has happened: [`open_link`](Self::open_link), [`receive`](Self::receive) and
///    [`link_lost`](Self::link_lost);
/// 2. the application takes what [`poll_event`](Self::poll_event) has, writes its entities and steers its sessions;
/// 3. [`tick`](Self::tick) gives the bytes for each link, and the transport writes them.
///
/// No client sees a write before the tick, and all see a tick's writes together.
///
/// A session can end at any moment, so its handle stays good until the tick after its
/// [`Closed`](ServerEvent::Closed) has been polled. Calls with it then do nothing.
pub struct Server {
    rules: Arc<Rules>,
    world: World,
    sessions: DenseSlotMap<SessionKey, SessionState>,
    links: Links,
    /// Clients choose the tokens that are looked up, so this has the standard hasher.
    resumable: HashMap<ResumeToken, SessionKey>,
    controllers: foldhash::HashMap<Entity, SessionKey>,
    /// On a worker of a mesh, what the gateways have yet to be told.
    relayed: Option<Vec<node::Relayed>>,
    inbox: Inbox,
    /// Sessions that have ended since the last tick, which has their last events.
    dismissed: Vec<Dismissed>,
    events: Events,
    /// The Rust types of events whose fields have been found to match.
    event_types: foldhash::HashSet<TypeId>,
    rosters: Rosters,
    queued_writes: WriteQueue,
    shards: Vec<Shard>,
    crew: Option<Crew>,
    level: Level,
    /// The application's time at the first tick.
    first_tick_at: Option<Duration>,
    /// The time of the last tick, from the first.
    now: Duration,
    is_shutting_down: bool,
    counters: Counters,
}

impl Server {
    /// Checks a schema, and starts a server with its realms and no entities. The error has every mistake.
    pub fn new(schema: Schema) -> Result<Self, SchemaError> {
        let mut server = Self::with_rules(Rules::compile(&schema)?);
        server.open_declared_realms(&schema);
        Ok(server)
    }

    fn open_declared_realms(&mut self, schema: &Schema) {
        for (name, realm) in &schema.realms {
            self.add_realm(name, realm.clone()).expect("the schema's realms have been checked");
        }
    }

    fn with_rules(rules: Rules) -> Self {
        let rules = Arc::new(rules);
        Self {
            world: World::new(rules.clone()),
            sessions: DenseSlotMap::default(),
            links: Links::default(),
            resumable: HashMap::new(),
            controllers: foldhash::HashMap::default(),
            relayed: None,
            inbox: Inbox::default(),
            dismissed: Vec::new(),
            events: Events::default(),
            event_types: foldhash::HashSet::default(),
            rosters: Rosters::default(),
            queued_writes: WriteQueue::new(rules.limits.queued_writes as usize),
            shards: vec![Shard::default()],
            crew: None,
            level: Level::best(),
            first_tick_at: None,
            now: Duration::ZERO,
            is_shutting_down: false,
            counters: Counters::default(),
            rules,
        }
    }

    /// Everything that was declared, as clients are told it.
    pub fn catalog(&self) -> &Catalog {
        &self.rules.catalog
    }

    /// The number of the last tick, which is 0 before the first.
    pub fn last_tick(&self) -> u64 {
        self.world.tick
    }

    /// The time from one tick to the next.
    pub fn tick_period(&self) -> Duration {
        Duration::from_secs(1) / self.rules.tick_hz
    }

    /// Gathers sessions on this many threads, the caller's included. The default is 1. The bytes are the same either way.
    pub fn set_threads(&mut self, threads: usize) -> std::io::Result<()> {
        self.crew = (threads > 1).then(|| Crew::new(threads)).transpose()?;
        let counts_bytes = self.shards[0].scratch.tally.is_some();
        self.shards.clear();
        self.shards.resize_with(if threads > 1 { threads * SHARDS_PER_THREAD } else { 1 }, Shard::default);
        self.count_bytes_by_archetype(counts_bytes);
        Ok(())
    }

    /// Turns vector instructions off or on. The bytes are the same either way, which is what this is for testing.
    #[doc(hidden)]
    pub fn set_vectorized(&mut self, is_vectorized: bool) {
        self.level = if is_vectorized { Level::best() } else { Level::Scalar };
    }

    /// It is `None` for one that has just ended.
    #[inline]
    fn session(&self, session: Session) -> Result<Option<&SessionState>, SessionError> {
        match self.sessions.get(session.0) {
            None if !self.inbox.has_just_ended(session.0) => Err(SessionError::Closed(session)),
            state => Ok(state),
        }
    }

    /// Whether the application has left so many events unpolled that clients may add no more.
    fn is_backlogged(&self) -> bool {
        self.inbox.len() >= self.rules.limits.waiting_events as usize
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("tick", &self.world.tick)
            .field("sessions", &self.sessions.len())
            .finish_non_exhaustive()
    }
}
