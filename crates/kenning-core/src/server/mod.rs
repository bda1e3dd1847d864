//! The public face of the engine. Most files add one group of [`Server`]'s methods. A mesh's nodes use `worker` and
//! `gateway`, and a worker's sessions are in `relay`.

mod attachments;
mod census;
mod counters;
mod emit;
mod entities;
mod gateway;
mod inputs;
mod links;
mod messages;
mod polling;
mod realms;
mod relay;
mod relayed;
mod rewind;
mod steering;
mod why;
mod worker;
mod writer;

use std::any::TypeId;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kenning_wire::catalog::Catalog;

use crate::authority::Authority;
use crate::base::error::{SchemaError, SessionError};
use crate::base::simd::Level;
use crate::base::{Session, ThreadPool};
use crate::interest::Steering;
use crate::schema::rules::Rules;
use crate::schema::{Limits, Schema};
use crate::session::{Outbox, Replicator, SessionHost};
use crate::store::{Scope, Store};
pub use census::Census;
pub use counters::{Counters, StageTimes};
pub use emit::{GroupRoute, Route};
pub use gateway::{GatewayEngine, Restoration};
use messages::Mailbox;
use relay::Relay;
pub use relayed::{Claim, Order, Relayed, RelayedCommand, RelayedInput, RelayedQuality, Sender, SessionTransfer};
pub use rewind::Rewound;
pub use worker::WorkerEngine;
use writer::WriteQueue;
pub use writer::{PendingEntity, Writer};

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
/// [`Closed`](crate::ServerEvent::Closed) has been polled. Calls with it then do nothing.
pub struct Server {
    rules: Arc<Rules>,
    authority: Authority,
    clients: Clients,
    /// The Rust types of events whose fields have been found to match.
    event_types: foldhash::HashSet<TypeId>,
    queued_writes: WriteQueue,
    mailbox: Mailbox,
    level: Level,
    pool: ThreadPool,
    /// The application's time at the first tick.
    first_tick_at: Option<Duration>,
    /// The time of the last tick, from the first.
    now: Duration,
    last_tick_times: StageTimes,
    all_tick_times: StageTimes,
}

/// Where the sessions' clients are.
enum Clients {
    Here(Box<Replicator>),
    /// On the gateways of a mesh.
    Elsewhere(Box<Relay>),
}

impl Clients {
    #[inline]
    fn get(&self) -> &dyn SessionHost {
        match self {
            Self::Here(replicator) => &**replicator,
            Self::Elsewhere(relay) => &**relay,
        }
    }

    #[inline]
    fn get_mut(&mut self) -> &mut dyn SessionHost {
        match self {
            Self::Here(replicator) => &mut **replicator,
            Self::Elsewhere(relay) => &mut **relay,
        }
    }

    #[inline]
    fn replicator(&self) -> Option<&Replicator> {
        if let Self::Here(replicator) = self { Some(replicator) } else { None }
    }

    #[inline]
    fn replicator_mut(&mut self) -> Option<&mut Replicator> {
        if let Self::Here(replicator) = self { Some(replicator) } else { None }
    }
}

impl Server {
    /// Checks a schema, and starts a server with its realms and no entities. The error has every mistake.
    pub fn new(schema: Schema) -> Result<Self, SchemaError> {
        Self::assemble(&schema, Scope::Whole, |rules| Clients::Here(Replicator::new(rules, false).into()))
    }

    fn assemble(schema: &Schema, scope: Scope, clients: fn(Arc<Rules>) -> Clients) -> Result<Self, SchemaError> {
        let rules = Arc::new(Rules::compile(schema)?);
        let mut authority = Authority::new(rules.clone(), scope);
        for (name, realm) in &schema.realms {
            authority.add_realm(name, realm.clone()).expect("the schema's realms have been checked");
        }
        Ok(Self {
            authority,
            clients: clients(rules.clone()),
            event_types: foldhash::HashSet::default(),
            queued_writes: WriteQueue::new(rules.limits.queued_writes as usize),
            mailbox: Mailbox::default(),
            level: Level::best(),
            pool: ThreadPool::default(),
            first_tick_at: None,
            now: Duration::ZERO,
            last_tick_times: StageTimes::default(),
            all_tick_times: StageTimes::default(),
            rules,
        })
    }

    /// Runs a tick, and gives the bytes for each link. Call it at the schema's rate.
    ///
    /// `now` is the time since any fixed moment, on a clock that does not go back.
    pub fn tick(&mut self, now: Duration) -> Outbox<'_> {
        // Only the counters read this clock, so it has no effect on what is sent.
        let (mut started, mut times) = (Instant::now(), StageTimes::default());
        let mut lap = || {
            let last = std::mem::replace(&mut started, Instant::now());
            started - last
        };
        self.now = self.now.max(now.saturating_sub(*self.first_tick_at.get_or_insert(now)));
        self.apply_queued_writes();
        self.guard_lineages_if_needed();
        self.clients.get_mut().roster_mut().forget_reported();
        let (authority, now) = (&mut self.authority, self.now);
        authority.begin_tick();
        times.write = lap();

        match &mut self.clients {
            Clients::Here(replicator) => {
                let _awake = self.pool.keep_awake();
                let observed = replicator.plan(authority.source(), authority.tick(), now);
                times.aim = lap();
                authority.watch(observed);
                times.project = lap();
                authority.light();
                times.fog = lap();
                authority.detect(self.level, &self.pool);
                let delta = &authority.delta();
                replicator.apply(delta);
                times.project += lap();
                replicator.index(delta, self.level, &self.pool);
                times.index = lap();
                replicator.publish(delta, self.level, &self.pool);
                times.gather = lap();
            }
            Clients::Elsewhere(relay) => {
                authority.detect(self.level, &self.pool);
                relay.take_tick(authority, now);
                times.project = lap();
            }
        }
        authority.end_tick();
        if !self.mailbox.sent.is_empty() && !authority.store().is_share() {
            std::mem::take(&mut self.mailbox.sent).into_iter().for_each(|message| self.deliver_message(message));
        }
        self.all_tick_times.add(&times);
        self.last_tick_times = times;
        self.clients.replicator_mut().map_or_else(Outbox::empty, Replicator::outbox)
    }

    /// Everything that was declared, as clients are told it.
    pub fn catalog(&self) -> &Catalog {
        &self.rules.catalog
    }

    /// The hash by which clients know the [catalog](Self::catalog).
    pub fn catalog_hash(&self) -> [u8; 8] {
        self.rules.catalog_hash
    }

    /// The limits that its schema declared.
    pub fn limits(&self) -> &Limits {
        &self.rules.limits
    }

    /// Whether an archetype asked for `rewind`. The catalog does not say, since clients need not know.
    #[doc(hidden)]
    pub fn has_past(&self, archetype: &str) -> bool {
        self.rules.archetype_named(archetype).is_some_and(|index| self.rules.archetype(index).is_rewound)
    }

    /// The number of the last tick, which is 0 before the first.
    pub fn last_tick(&self) -> u64 {
        self.authority.tick().0
    }

    /// The time from one tick to the next.
    pub fn tick_period(&self) -> Duration {
        Duration::from_secs(1) / self.rules.tick_hz
    }

    /// Runs ticks on this many threads, the caller's included. The default is 1. The bytes are the same either way.
    pub fn set_threads(&mut self, threads: usize) -> std::io::Result<()> {
        self.pool = ThreadPool::new(threads)?;
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.set_threads(threads));
        Ok(())
    }

    /// Turns vector instructions off or on. The bytes are the same either way, which is what this is for testing.
    #[doc(hidden)]
    pub fn set_vectorized(&mut self, is_vectorized: bool) {
        self.level = if is_vectorized { Level::best() } else { Level::Scalar };
    }

    #[inline]
    fn store(&self) -> &Store {
        self.authority.store()
    }

    /// A session's steering, which is `None` for one that has just ended.
    #[inline]
    fn session(&self, session: Session) -> Result<Option<&Steering>, SessionError> {
        match self.clients.get().steering(session.0) {
            None if !self.clients.get().roster().has_just_ended(session.0) => Err(SessionError::Closed(session)),
            steering => Ok(steering),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sessions = self.clients.get().roster().len();
        f.debug_struct("Server").field("tick", &self.last_tick()).field("sessions", &sessions).finish_non_exhaustive()
    }
}
