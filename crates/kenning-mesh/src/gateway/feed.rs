//! What comes from one worker: its ticks, put together, verified and paced to the gateway's own.

use std::collections::{BTreeMap, VecDeque};

use super::Gateway;
use crate::WorkerState;
use crate::channel::Channel;
use crate::clock::{Clock, Stamp};
use crate::message::{HandoverCounts, Marker};

/// More of a worker's ticks than this are never left waiting.
const MOST_WAITING: usize = 2;
/// A tick that has been to spare for this many of ours is not needed against jitter, and only adds delay.
const SPARE_FOR_TICKS: u32 = 64;
/// What is kept of a worker's ticks before they are applied. Past it they are lost.
const MOST_BYTES: usize = 512 << 20;
const POSTS_A_WHOLE_SUBSCRIPTION: u32 = 4;

pub(super) struct WorkerTick {
    epoch: u64,
    declarations: u64,
    pub marker: Marker,
    pub batches: Vec<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Feed {
    /// The worker's epoch and its number for the link, or 0 until it is heard from.
    pub epoch: u64,
    pub link: u64,
    /// Their hash.
    pub declarations: u64,
    pub channel: Channel,
    /// The snapshot that we want, and how many of its markers have been applied.
    pub snapshot: u64,
    markers: u64,
    /// The worker's last tick that was applied.
    pub tick: Option<u64>,
    /// Whether the mirror may lack something of the worker's, or have something that it no longer has.
    pub is_stale: bool,
    pub is_silent: bool,
    /// Whether it has been silent for so long that its entities were dropped.
    pub is_gone: bool,
    /// The latest subscription whose content has come, in this snapshot.
    pub subscription: Option<u64>,
    /// The handovers that it had sent when each subscription's content was all here, until they are adopted.
    pub debts: VecDeque<(u64, Vec<HandoverCounts>)>,
    /// The latest subscription with no debts left.
    pub cleared: Option<u64>,
    /// By worker.
    pub dealings: Vec<HandoverCounts>,
    /// The latest version of the plan that it has carried out.
    pub plan: u64,
    /// How many of its reliable events have been routed.
    pub events: u64,
    /// Our latest ticks in which that changed, each with the count.
    pub routed: VecDeque<(u64, u64)>,
    /// The tick of its latest marker, and the walls that were due by that.
    pub walls_due: (u64, BTreeMap<u64, u64>),
    wants_whole_subscription: bool,
    whole_subscription_wait: u32,
    last_heard: Stamp,
    /// Those since the last marker, with their epoch and their tick.
    batches: ((u64, u64), Vec<Vec<u8>>),
    waiting: VecDeque<WorkerTick>,
    waiting_bytes: usize,
    spare_ticks: u32,
}

impl Feed {
    pub fn new() -> Self {
        Self { snapshot: 1, is_stale: true, ..Self::default() }
    }

    pub fn is_healthy(&self) -> bool {
        !self.is_stale && !self.is_silent
    }

    pub fn take_batch(&mut self, tick: (u64, u64), records: Vec<u8>) {
        if tick != self.batches.0 {
            self.take_batches(tick);
        }
        if self.waiting_bytes + records.len() <= MOST_BYTES {
            self.waiting_bytes += records.len();
            self.batches.1.push(records);
        }
    }

    /// Those that have come, if they are of this epoch and tick.
    fn take_batches(&mut self, tick: (u64, u64)) -> Vec<Vec<u8>> {
        let (theirs, batches) = std::mem::replace(&mut self.batches, (tick, Vec::new()));
        self.waiting_bytes -= size(&batches);
        if theirs == tick { batches } else { Vec::new() }
    }

    pub fn take_marker(&mut self, [epoch, declarations]: [u64; 2], marker: Marker, gateway_epoch: u64, clock: &Clock) {
        let batches = self.take_batches((epoch, marker.tick));
        // The slot's last gateway may still be being sent its ticks.
        if marker.gateway_epoch == gateway_epoch && epoch >= self.epoch {
            self.last_heard = clock.stamp;
            self.waiting_bytes += size(&batches);
            self.waiting.push_back(WorkerTick { epoch, declarations, marker, batches });
        }
    }

    /// One of the worker's ticks for each of ours keeps motion even. One that comes late leaves another in hand.
    pub fn ticks_due(&mut self) -> usize {
        self.spare_ticks = if self.waiting.len() > 1 { self.spare_ticks + 1 } else { 0 };
        let has_had_spare = self.spare_ticks > SPARE_FOR_TICKS;
        match self.waiting.len().saturating_sub(1) {
            spare if spare > MOST_WAITING => spare,
            _ if has_had_spare => {
                self.spare_ticks = 0;
                2
            }
            _ => 1,
        }
    }

    pub fn next_tick(&mut self) -> Option<WorkerTick> {
        self.waiting.pop_front().inspect(|tick| self.waiting_bytes -= size(&tick.batches))
    }

    pub fn take_wish_for_whole_subscription(&mut self) -> bool {
        self.whole_subscription_wait = self.whole_subscription_wait.saturating_sub(1);
        let is_due = std::mem::take(&mut self.wants_whole_subscription) && self.whole_subscription_wait == 0;
        if is_due {
            self.whole_subscription_wait = POSTS_A_WHOLE_SUBSCRIPTION;
        }
        is_due
    }

    fn start_over(&mut self) {
        self.snapshot += 1;
        (self.markers, self.is_stale, self.subscription, self.cleared) = (0, true, None, None);
        self.debts.clear();
    }
}

fn size(batches: &[Vec<u8>]) -> usize {
    batches.iter().map(Vec::len).sum()
}

impl Gateway {
    /// Notices a worker that has restarted or given us up. Says whether a tick is of the link as it now stands.
    pub(super) fn follow_link(
        &mut self,
        worker: u16,
        WorkerTick { epoch, declarations, marker, .. }: &WorkerTick,
    ) -> bool {
        let feed = &mut self.feeds[usize::from(worker)];
        let (old, new) = ((feed.epoch, feed.link), (*epoch, marker.link));
        if new < old {
            return false;
        }
        (feed.epoch, feed.link, feed.declarations, feed.is_gone) = (new.0, new.1, *declarations, false);
        feed.wants_whole_subscription = marker.wants_whole_subscription;
        if new != old || marker.tick > feed.walls_due.0 {
            feed.walls_due = (marker.tick, marker.walls_due.iter().copied().collect());
        }
        if old == (0, 0) {
            // A motion cannot start before a client's first tick.
            self.engine.skip_to(marker.tick.min(1 << 52).saturating_sub(1));
        } else if new != old {
            tracing::warn!(worker, "a worker has started afresh");
            (feed.channel, feed.dealings, feed.tick, feed.events, feed.routed) = Default::default();
            self.ask_for_snapshot(worker);
            if new.0 == old.0 {
                self.release_guests_of(worker);
            } else {
                self.close_guests_of(worker);
                self.drop_entities_of(worker);
            }
        }
        true
    }

    /// Whether a tick is whole and follows the last. If so it counts as applied, and if not a snapshot is asked for.
    pub(super) fn verify(&mut self, worker: u16, WorkerTick { marker, batches, .. }: &WorkerTick) -> bool {
        let feed = &mut self.feeds[usize::from(worker)];
        if marker.snapshot != feed.snapshot {
            return false;
        }
        // A note that is missing may hide what these batches have.
        let is_whole = marker.batches as usize == batches.len()
            && !feed.channel.has_gap()
            && feed.channel.received() >= marker.secrets_due
            && marker.subscription.is_none_or(|sequence| sequence <= self.subscriptions.fingerprint.sequence);
        if marker.sequence != feed.markers + 1 || !is_whole {
            self.ask_for_snapshot(worker);
            return false;
        }
        (feed.markers, feed.tick, feed.plan) = (feed.markers + 1, Some(marker.tick), marker.plan);
        feed.dealings.clone_from(&marker.dealings);
        if let Some(sequence) = marker.subscription.filter(|&sequence| Some(sequence) > feed.subscription) {
            feed.subscription = Some(sequence);
            feed.debts.push_back((sequence, marker.dealings.clone()));
        }
        true
    }

    pub(super) fn ask_for_snapshot(&mut self, worker: u16) {
        self.feeds[usize::from(worker)].start_over();
        self.engine.mirror().halt_all(worker);
        self.post.counters.resyncs += 1;
        self.subscriptions.has_lost_ground = true;
    }

    /// Notes the workers that have fallen silent, and gives up those that have stayed so.
    pub(super) fn watch_workers(&mut self) {
        for worker in 0..self.feeds.len() as u16 {
            let feed = &mut self.feeds[usize::from(worker)];
            let is_silent = self.clock.is_silent(feed.last_heard);
            self.subscriptions.has_lost_ground |= std::mem::replace(&mut feed.is_silent, is_silent) != is_silent;
            if self.clock.is_gone(feed.last_heard) && !std::mem::replace(&mut feed.is_gone, true) {
                match self.plan.state(worker) {
                    WorkerState::Left | WorkerState::Joining => self.delist_realms_of(worker),
                    _ => tracing::warn!(worker, "giving up a silent worker, with its entities and its sessions"),
                }
                self.ask_for_snapshot(worker);
                self.close_guests_of(worker);
                self.drop_entities_of(worker);
            }
        }
    }
}
