//! One tick, from top to bottom.

use std::time::{Duration, Instant};

use kenning_wire::codes::CloseReason;

use super::{Server, StageTimes};
use crate::gather::is_visible;
use crate::memory::{AHEAD, prefetch_all};
use crate::publish::{Outbox, Shared};
use crate::session::Plan;

impl Server {
    /// Runs a tick, and gives the bytes for each link. Call it at the schema's rate.
    ///
    /// `now` is the time since any fixed moment, on a clock that does not go back.
    pub fn tick(&mut self, now: Duration) -> Outbox<'_> {
        // Only the counters read this clock, so it has no effect on what is sent.
        let mut started = Instant::now();
        let mut lap = || {
            let last = std::mem::replace(&mut started, Instant::now());
            started - last
        };
        let now = self.now.max(now.saturating_sub(*self.first_tick_at.get_or_insert(now)));
        self.links.excuse_pause(now - std::mem::replace(&mut self.now, now));

        self.apply_queued_writes();
        self.despawn_the_uncounted();
        self.inbox.forget_reported();
        self.world.tick += 1;
        let write = lap();

        self.expire_links();
        if self.relayed.is_some() {
            self.settle_stand_ins();
            self.world.list_exports();
            self.counters.count_tick(StageTimes { write, project: lap(), ..StageTimes::default() });
            return Outbox::new(self.links.take_farewells(), &self.shards);
        }
        let floor = self.aim_sessions();
        let aim = lap();

        self.world.project(self.level, floor, |entity, fields, mask| {
            if let Some(session) = self.controllers.get(&entity).map(|&session| &mut self.sessions[session]) {
                session.owner.changed |= if is_visible(mask, session.view.mask) { fields } else { 0 };
            }
        });
        let project = lap();

        self.world.index();
        self.events.file(&self.world);
        let index = lap();

        self.gather_and_publish();
        self.collect_from_shards();
        self.see_off_the_dismissed();
        self.events.clear();
        self.world.forget_the_departed();
        self.counters.count_tick(StageTimes { write, aim, project, index, gather: lap() });
        Outbox::new(self.links.take_farewells(), &self.shards)
    }

    /// Gives the tick after which some session needs the log.
    fn aim_sessions(&mut self) -> u64 {
        let mut floor = self.world.tick;
        let grace = Duration::from_millis(self.rules.limits.resume_ms.into());
        let (mut stalled, mut abandoned) = (Vec::new(), Vec::new());
        let (keys, sessions) = self.sessions.as_mut_slices();
        for (index, &key) in keys.iter().enumerate() {
            if let Some([.., next, _, _, _, last]) = sessions[index..].first_chunk::<{ AHEAD / 2 + 2 }>() {
                prefetch_all(last);
                next.prefetch_leader(&self.world);
            }
            let session = &mut sessions[index];
            session.aim(&mut self.world, self.now);
            floor = floor.min(session.view.floor(self.world.tick, &self.rules));
            if session.plan != Plan::Skip {
                continue;
            }
            match session.link {
                Some(_) if session.flow.has_stalled(self.world.tick, self.now, self.rules.tick_hz) => stalled.push(key),
                None if self.now - session.account.detached_at >= grace => abandoned.push(key),
                _ => {}
            }
        }
        for key in stalled {
            if grace.is_zero() { self.close_session(key, CloseReason::Stalled, 0, "") } else { self.drop_link(key) }
        }
        abandoned.into_iter().for_each(|key| _ = self.end_session(key, super::Ending::Lost));
        floor
    }

    fn gather_and_publish(&mut self) {
        let shared = &Shared::new(&self.world, &self.events, self.level, self.now);
        let (keys, sessions) = self.sessions.as_mut_slices();
        let Some(crew) = &self.crew else { return self.shards[0].serve(shared, keys, sessions) };
        let share = keys.len().div_ceil(self.shards.len()).max(1);
        self.shards[keys.len().div_ceil(share)..].iter_mut().for_each(|idle| idle.parcel.clear());
        let runs = self.shards.iter_mut().zip(keys.chunks(share).zip(sessions.chunks_mut(share)));
        crew.share(runs, |(shard, (keys, sessions))| shard.serve(shared, keys, sessions));
    }

    /// Applies what the sessions could not, while they shared the world.
    fn collect_from_shards(&mut self) {
        let mut overflowed = Vec::new();
        for shard in &mut self.shards {
            self.counters.count_shard(shard);
            for (group, is_held) in shard.scratch.news.needs.drain(..) {
                self.world.change_need(group, is_held);
            }
            overflowed.append(&mut shard.overflowed);
        }
        if overflowed.is_empty() {
            return;
        }
        // A link has one stretch of bytes in a tick, so its frame gives way to its Close.
        let closing: foldhash::HashSet<_> = overflowed.iter().filter_map(|&key| self.sessions[key].link).collect();
        self.shards.iter_mut().for_each(|shard| shard.parcel.stretches.retain(|(link, _)| !closing.contains(link)));
        overflowed.dedup();
        overflowed.into_iter().for_each(|key| self.close_session(key, CloseReason::Overflow, 0, ""));
    }
}
