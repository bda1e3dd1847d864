//! What the server has been doing.

use std::time::Duration;

use super::Server;
use crate::base::Session;
use crate::session::{Replicator, SessionCounters, Totals};

/// How long each stage of a tick took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// Making the writes that other threads queued, and despawning what a census left out.
    pub write: Duration,
    /// Finding where each session is, and whether it gets a frame.
    pub aim: Duration,
    /// Working out the fog of war.
    pub fog: Duration,
    /// Finding what changed.
    pub project: Duration,
    /// Encoding the changes and sorting them.
    pub index: Duration,
    /// Putting the frames together.
    pub gather: Duration,
}

impl StageTimes {
    /// All the stages together.
    pub fn total(&self) -> Duration {
        self.write + self.aim + self.fog + self.project + self.index + self.gather
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.write += more.write;
        self.aim += more.aim;
        self.fog += more.fog;
        self.project += more.project;
        self.index += more.index;
        self.gather += more.gather;
    }
}

/// A server's counters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The time of the last tick.
    pub last_tick: StageTimes,
    /// The time of all ticks.
    pub all_ticks: StageTimes,
    /// The sum over every session that there has been.
    pub totals: SessionCounters,
    /// The bytes of enter and update records, by the archetype's index in the catalog. It is empty unless
    /// [`Server::count_bytes_by_archetype`] has been turned on.
    pub bytes_by_archetype: Vec<u64>,
    /// Links that the server has closed with a reason.
    pub links_closed: u64,
    /// Sessions now.
    pub sessions: usize,
    /// Entities now.
    pub entities: usize,
    /// Entities that have replication state now.
    pub replicated_entities: usize,
    /// Realms now.
    pub realms: usize,
    /// Realms that have replication state now.
    pub replicated_realms: usize,
}

impl Server {
    /// The counters as they stand.
    pub fn counters(&self) -> Counters {
        let replicator = self.clients.replicator();
        let Totals { sessions: totals, archetype_bytes, links_closed } =
            replicator.map(Replicator::totals).cloned().unwrap_or_default();
        Counters {
            last_tick: self.last_tick_times,
            all_ticks: self.all_tick_times,
            totals,
            bytes_by_archetype: archetype_bytes,
            links_closed,
            sessions: self.clients.get().roster().len(),
            entities: self.store().entities().len(),
            replicated_entities: replicator.map_or(0, Replicator::replica_count),
            realms: self.store().realms().all().len(),
            replicated_realms: self.authority.watched_realms(),
        }
    }

    /// One session's counters.
    pub fn session_counters(&self, session: Session) -> Option<SessionCounters> {
        self.session(session).ok()??;
        Some(self.clients.replicator().and_then(|it| it.session_counters(session.0)).unwrap_or_default())
    }

    /// Turns the counting of bytes by archetype on or off. It is off at first, since it must look at every record
    /// that would otherwise be copied in a run.
    pub fn count_bytes_by_archetype(&mut self, is_on: bool) {
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.count_bytes_by_archetype(is_on));
    }
}
