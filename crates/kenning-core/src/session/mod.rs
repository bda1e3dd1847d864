//! The second of the engine's two machines: clients' links and sessions, and the frames that they are sent.

mod admission;
mod arrivals;
mod budget;
mod commands;
mod datagrams;
mod flow;
mod footprint;
mod frame;
mod framing;
mod host;
mod inbound;
mod inputs;
mod intake;
mod links;
mod message;
mod mirrored;
mod moving;
mod notices;
mod occupants;
mod outbox;
mod owner;
mod pieces;
mod pulse;
mod received;
mod requests;
mod roster;
mod router;
mod server_event;
mod state;
mod steer;
mod writer;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::message::{LinkQuality, ResumeToken};
use slotmap::SecondaryMap;

use crate::base::memory::{AHEAD, prefetch_all};
use crate::base::simd::Level;
use crate::base::{DenseMap, Entity, NetId, RealmKey, Recent, SessionKey, Slot, ThreadPool, Tick};
use crate::delta::{Source, TickDelta, Witnesses};
use crate::interest::Why;
use crate::replica::{ChangedFields, Zones};
use crate::schema::rules::Rules;
use admission::Dismissed;
pub use admission::{Admission, Closing};
use arrivals::Arrivals;
pub(crate) use host::SessionHost;
pub use inputs::ReceivedInput;
pub(crate) use inputs::{Backlog, Inputs, QueuedInput};
use links::Links;
pub use links::customer_of;
pub(crate) use links::pause_in;
pub(crate) use message::LONGEST_MESSAGE;
pub use message::{EntityMessage, MessageKind, Undelivered};
pub(crate) use occupants::Occupants;
pub use outbox::{Channel, Outbox, Outgoing};
use pulse::Lateness;
pub use received::ReceivedCommand;
pub(crate) use received::{CommandFields, CommandHeader};
pub(crate) use roster::Roster;
use router::Router;
pub use server_event::{Adopted, Decision, Ending, Greeting, GroupRequest, ServerEvent};
pub use state::SessionCounters;
use state::{Plan, SessionState};
pub use steer::Steer;
use writer::{FrameWriter, Shared};

/// More writers than threads, so that a thread with a crowded one does not keep the others waiting.
const WRITERS_PER_THREAD: usize = 16;

/// Keeps clients' copies of a world exact, from the tick deltas of its authority.
///
/// A tick is `plan`, and then, with the authority's delta, `apply`, `index` and `publish`. Bytes from links come between
/// ticks.
pub(crate) struct Replicator {
    rules: Arc<Rules>,
    zones: Zones,
    roster: Roster,
    sessions: DenseMap<SessionKey, SessionState>,
    occupants: Occupants,
    arrivals: Arrivals,
    links: Links,
    /// Clients choose the tokens that are looked up, so this has the standard hasher.
    resumable: HashMap<ResumeToken, SessionKey>,
    /// The tokens of sessions that were kicked lately, whose clients may not have been told.
    kicked: Recent<ResumeToken, Closing>,
    /// Sessions that have ended since the last tick, which has their last events.
    dismissed: Vec<Dismissed>,
    /// On a gateway, those that have had requests since their clients' keys were last settled.
    requesting: BTreeSet<SessionKey>,
    router: Router,
    writers: Vec<FrameWriter>,
    /// The realms that have a session in this tick, and the last tick in which each was listed there.
    observed: Vec<RealmKey>,
    last_observed: SecondaryMap<RealmKey, Tick>,
    /// The tick after which some session needs the log.
    floor: Tick,
    tick: Tick,
    /// The time of the last tick, from the first.
    now: Duration,
    lateness: Lateness,
    /// Whether this tick came so late that clients must be told.
    has_hitched: bool,
    totals: Totals,
}

/// Running counts for all the sessions and links that there have been.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub sessions: SessionCounters,
    /// By archetype, if they are counted.
    pub archetype_bytes: Vec<u64>,
    pub links_closed: u64,
}

impl Replicator {
    /// With `is_mirrored`, it is told which topics are ready, and takes no other for whole.
    pub(crate) fn new(rules: Arc<Rules>, is_mirrored: bool) -> Self {
        Self {
            zones: Zones::new(&rules, is_mirrored),
            roster: Roster::new(&rules),
            sessions: DenseMap::default(),
            occupants: Occupants::default(),
            arrivals: Arrivals::default(),
            links: Links::default(),
            resumable: HashMap::new(),
            kicked: Recent::default(),
            dismissed: Vec::new(),
            requesting: BTreeSet::new(),
            router: Router::default(),
            writers: vec![FrameWriter::default()],
            observed: Vec::new(),
            last_observed: SecondaryMap::new(),
            floor: Tick(0),
            tick: Tick(0),
            now: Duration::ZERO,
            lateness: Lateness::default(),
            has_hitched: false,
            totals: Totals::default(),
            rules,
        }
    }

    /// Finds where each session is and whether it gets a frame. Gives the realms that the authority must watch.
    pub(crate) fn plan(&mut self, source: Source<'_>, tick: Tick, now: Duration) -> &[RealmKey] {
        let since_last_tick = now - std::mem::replace(&mut self.now, now);
        self.links.excuse_pause(since_last_tick);
        self.kicked.expire(self.tick.0);
        self.has_hitched = self.lateness.has_hitched(since_last_tick, self.rules.tick_hz);
        (self.tick, self.floor) = (tick, tick);
        self.expire_links();
        self.observed.clear();
        self.occupants.forget();
        let grace = Duration::from_millis(self.rules.limits.resume_ms.into());
        let (mut stalled, mut abandoned) = (Vec::new(), Vec::new());
        let (keys, sessions) = self.sessions.as_mut_slices();
        for (index, &key) in keys.iter().enumerate() {
            if let Some([.., next, _, _, _, last]) = sessions[index..].first_chunk::<{ AHEAD / 2 + 2 }>() {
                prefetch_all(last);
                next.steering.prefetch_leader(source);
            }
            let session = &mut sessions[index];
            session.plan(source, tick, now, &mut self.zones);
            self.arrivals.note(index, session, source, tick);
            self.floor = self.floor.min(session.floor(tick, &self.rules));
            let leaving =
                session.view.realm().filter(|&it| Some(it) != session.steering.realm && source.realms.contains_key(it));
            for realm in leaving.into_iter().chain(session.steering.realm) {
                if self.observed.last() != Some(&realm) && self.last_observed.insert(realm, tick) != Some(tick) {
                    self.observed.push(realm);
                }
            }
            match session.link {
                _ if session.plan != Plan::Skip => {}
                Some(_) if session.flow.has_stalled(tick, now, self.rules.tick_hz) => stalled.push(key),
                None => {
                    // No client could have come back during a pause of the server's own.
                    session.cold.detached_at += pause_in(since_last_tick);
                    abandoned.extend((now.saturating_sub(session.cold.detached_at) >= grace).then_some(key));
                }
                _ => {}
            }
        }
        self.arrivals.admit(sessions, &self.rules, tick);
        for key in stalled {
            if grace.is_zero() { self.close_session(key, CloseReason::Stalled, "") } else { self.drop_link(key) }
        }
        abandoned.into_iter().for_each(|key| _ = self.end_session(key, Ending::Lost));
        &self.observed
    }

    /// Logs what changed.
    pub(crate) fn apply(&mut self, delta: &TickDelta<'_>) {
        self.router.begin(delta.events, &self.zones.world_between_ticks(delta.source, delta.tick - 1));
        self.zones.apply(delta, self.floor);
        self.note_owners_changes(delta);
    }

    /// Encodes the changes once, and sorts them and the events so that each session can find its own.
    pub(crate) fn index(&mut self, delta: &TickDelta<'_>, level: Level, pool: &ThreadPool) {
        self.zones.index(delta, level, pool);
        self.router.file(delta.events, &self.zones.world(delta));
    }

    /// Puts each session's frame together.
    pub(crate) fn publish(&mut self, delta: &TickDelta<'_>, level: Level, pool: &ThreadPool) {
        let shared =
            &Shared::new(self.zones.world(delta), (delta.events, &self.router), level, self.now, self.has_hitched);
        let (keys, sessions) = self.sessions.as_mut_slices();
        let share = keys.len().div_ceil(self.writers.len()).max(1);
        self.writers[keys.len().div_ceil(share)..].iter_mut().for_each(|idle| idle.output.clear());
        let runs = self.writers.iter_mut().zip(keys.chunks(share).zip(sessions.chunks_mut(share)));
        pool.share(runs, |(writer, (keys, sessions))| writer.serve(shared, keys, sessions));
        for dismissed in std::mem::take(&mut self.dismissed) {
            dismissed.see_off(shared, &mut self.writers[0], &mut self.links);
        }
        self.collect_from_writers();
    }

    /// What the last `publish` gave for each link.
    pub(crate) fn outbox(&mut self) -> Outbox<'_> {
        Outbox::new(self.links.take_farewells(), &self.writers)
    }

    fn note_owners_changes(&mut self, delta: &TickDelta<'_>) {
        let mut note = |entity, fields, witnesses: &Witnesses| {
            if let Some(session) = self.roster.controller(entity).map(|key| &mut self.sessions[key])
                && witnesses.include(session.view.viewer())
            {
                session.owner.mark_changed(entity, fields, &session.steering);
            }
        };
        let (rules, lookups) = (delta.source.rules, delta.source.lookups);
        for write in
            delta.entities.writes.iter().take_while(|_| rules.has_owner_fields).filter(|it| it.slot != Slot::NONE)
        {
            let archetype = rules.archetype(write.archetype);
            // A session may have been given control of it before it came.
            let changed = if write.is_fetched { u64::MAX } else { write.fields & !archetype.guarded_fields };
            if let fields @ 1.. = archetype.owner_fields(changed)
                && let Some(entity) = lookups.entity(write.slot)
            {
                note(
                    entity,
                    ChangedFields { fields, since: (!write.is_fetched).then(|| delta.tick - 1) },
                    &Witnesses::All,
                );
            }
        }
        for disclosure in delta.entities.disclosures.iter() {
            let Some(found) = lookups.find(disclosure.referrer) else { continue };
            if let fields @ 1.. = rules.archetype(found.archetype).owner_fields(1 << disclosure.field) {
                note(disclosure.referrer, ChangedFields { fields, since: Some(delta.tick - 1) }, &disclosure.witnesses);
            }
        }
    }

    /// Applies what the sessions could not, while they shared the world.
    fn collect_from_writers(&mut self) {
        let mut overflowed = Vec::new();
        for writer in &mut self.writers {
            writer.add_to(&mut self.totals);
            writer
                .scratch
                .take_needs()
                .for_each(|(group, is_held)| self.zones.change_need(group, is_held, &self.rules));
            overflowed.append(&mut writer.overflowed);
        }
        if overflowed.is_empty() {
            return;
        }
        // A link has one stretch of bytes in a tick, so its frame gives way to its Close.
        let closing: foldhash::HashSet<_> = overflowed.iter().filter_map(|&key| self.sessions[key].link).collect();
        self.writers.iter_mut().for_each(|writer| writer.output.stretches.retain(|(link, ..)| !closing.contains(link)));
        overflowed.dedup();
        overflowed.into_iter().for_each(|key| self.close_session(key, CloseReason::Overflow, ""));
    }

    /// Between ticks, changes to rules that guard more fields.
    pub(crate) fn guard_more(&mut self, rules: Arc<Rules>) {
        self.zones.guard_more(&rules);
        self.rules = rules;
    }

    pub(crate) fn set_threads(&mut self, threads: usize) {
        let is_counting = self.is_counting_bytes();
        self.writers.clear();
        self.writers.resize_with(if threads > 1 { threads * WRITERS_PER_THREAD } else { 1 }, FrameWriter::default);
        self.count_bytes_by_archetype(is_counting);
    }

    fn is_counting_bytes(&mut self) -> bool {
        self.writers[0].scratch.tally().is_some()
    }

    pub(crate) fn count_bytes_by_archetype(&mut self, is_on: bool) {
        self.writers.iter_mut().for_each(|writer| writer.scratch.set_tallying(is_on));
    }

    pub(crate) fn totals(&self) -> &Totals {
        &self.totals
    }

    pub(crate) fn replica_count(&self) -> usize {
        self.zones.replica_count()
    }

    pub(crate) fn session_counters(&self, key: SessionKey) -> Option<SessionCounters> {
        Some(self.sessions.get(key)?.counters)
    }

    pub(crate) fn link_quality(&self, key: SessionKey) -> Option<LinkQuality> {
        self.sessions.get(key).filter(|session| session.link.is_some())?.pulse.quality()
    }

    /// For a live entity, or for one of its fields.
    pub(crate) fn why(&self, key: SessionKey, entity: Entity, field: Option<usize>, source: Source<'_>) -> Why {
        let world = &self.zones.world_between_ticks(source, self.tick);
        self.sessions.get(key).map_or(Why::NoProfile, |SessionState { view, steering, .. }| match field {
            Some(field) => view.why_field(entity, field, steering, world),
            None => view.why(entity, steering, world),
        })
    }

    pub(crate) fn network_id(&self, entity: Entity, source: Source<'_>) -> Option<NetId> {
        let world = self.zones.world_between_ticks(source, self.tick);
        Some(world.replica(&world.find(entity)?)?.0)
    }

    pub(crate) fn entity_with(&self, id: NetId, realm: Option<RealmKey>, source: Source<'_>) -> Option<Entity> {
        self.zones.world_between_ticks(source, self.tick).entity_with(id, realm)
    }
}
