//! What the server has been doing.

use std::time::Duration;

use super::Server;
use crate::handles::Session;
use crate::publish::Shard;
use crate::session::SessionCounters;

/// How long each stage of a tick took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// Making the writes that other threads queued, and despawning what a census left out.
    pub write: Duration,
    /// Finding where each session is, and whether it gets a frame.
    pub aim: Duration,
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
        self.write + self.aim + self.project + self.index + self.gather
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

impl Counters {
    pub(super) fn count_tick(&mut self, times: StageTimes) {
        let all = &mut self.all_ticks;
        all.write += times.write;
        all.aim += times.aim;
        all.project += times.project;
        all.index += times.index;
        all.gather += times.gather;
        self.last_tick = times;
    }

    pub(super) fn count_shard(&mut self, shard: &mut Shard) {
        self.totals.add(&std::mem::take(&mut shard.totals));
        self.bytes_by_archetype.resize(self.bytes_by_archetype.len().max(shard.archetype_bytes.len()), 0);
        for (total, bytes) in self.bytes_by_archetype.iter_mut().zip(&mut shard.archetype_bytes) {
            *total += std::mem::take(bytes);
        }
    }
}

impl Server {
    /// The counters as they stand.
    pub fn counters(&self) -> Counters {
        let realms = &self.world.realms;
        let placed: usize =
            realms.replicated.iter().map(|&realm| realms[realm].replicated().space.replicas.len()).sum();
        Counters {
            sessions: self.sessions.len(),
            entities: self.world.entities.len(),
            replicated_entities: placed + self.world.unplaced.replicas.len(),
            realms: realms.len(),
            replicated_realms: realms.replicated.len(),
            ..self.counters.clone()
        }
    }

    /// One session's counters.
    pub fn session_counters(&self, session: Session) -> Option<SessionCounters> {
        Some(self.sessions.get(session.0)?.counters)
    }

    /// Turns the counting of bytes by archetype on or off. It is off at first, since it must look at every record
    /// that would otherwise be copied in a run.
    pub fn count_bytes_by_archetype(&mut self, is_on: bool) {
        self.shards.iter_mut().for_each(|shard| shard.scratch.tally = is_on.then(Vec::new));
    }
}
