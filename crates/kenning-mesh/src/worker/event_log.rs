//! A worker's recent reliable events, for a session that moves to another gateway and may have missed some.

use std::collections::{BTreeMap, VecDeque};

use kenning_core::mesh::{RelayedEvent, RelayedRoute};

use super::Grants;
use super::shown::Shown;
use crate::message::{Audience, Bookmark, SessionAddress, SessionId};

/// Past it the oldest are forgotten early, and a session that needs them is closed.
const MOST_BYTES: usize = 64 << 20;
/// A gateway tells of each tick just after its clients have been sent it, so one that dies leaves no more untold than this.
const UNTOLD_TICKS: u64 = 2;

pub(super) enum Addressee {
    Many(RelayedRoute),
    /// With how many the session had been sent before, and where it was.
    One {
        id: SessionId,
        number: u64,
        address: SessionAddress,
    },
}

/// How far one gateway had come with the events in each of its ticks.
#[derive(Default)]
pub(super) struct Progress {
    pub shown: Shown,
    /// Each of its ticks in which the count changed, with that. The first stands for all earlier ones too.
    routed: VecDeque<(u64, u64)>,
    /// Its last tick that we know all about, and our own when we heard of that.
    pub told: (u64, u64),
}

#[derive(Default)]
pub(super) struct EventLog {
    /// Each with its tick.
    entries: VecDeque<(u64, Addressee, RelayedEvent)>,
    forgotten: u64,
    bytes: usize,
    /// By slot and epoch, for as long as a session of that gateway can resume.
    gateways: BTreeMap<(u8, u64), Progress>,
}

impl EventLog {
    /// How many there have been.
    pub fn count(&self) -> u64 {
        self.forgotten + self.entries.len() as u64
    }

    pub fn forgotten(&self) -> u64 {
        self.forgotten
    }

    pub fn push(&mut self, tick: u64, to: Addressee, event: &RelayedEvent) {
        self.bytes += size_of::<Addressee>() + event.size();
        self.entries.push_back((tick, to, event.clone()));
    }

    /// It begins with the events that have yet to come.
    pub fn progress(&mut self, gateway: (u8, u64), tick: u64) -> &mut Progress {
        let routed = [(0, self.count())].into();
        self.gateways.entry(gateway).or_insert(Progress { routed, told: (0, tick), ..Progress::default() })
    }

    pub fn shown(&self, gateway: (u8, u64)) -> Option<&Shown> {
        Some(&self.gateways.get(&gateway)?.shown)
    }

    pub fn note_routed(&mut self, gateway: (u8, u64), tick: u64, events: u64) {
        let Some(Progress { routed, told, .. }) = self.gateways.get_mut(&gateway) else { return };
        told.0 = told.0.max(tick);
        routed.extend(routed.back().is_none_or(|&(last, _)| last < tick).then_some((tick, events)));
        while routed.get(1).is_some_and(|&(_, count)| count < self.forgotten) {
            routed.pop_front();
        }
    }

    /// Forgets what is from before a tick.
    pub fn expire(&mut self, oldest: u64) {
        while let Some((.., event)) = self.entries.pop_front_if(|(tick, ..)| *tick < oldest || self.bytes > MOST_BYTES)
        {
            self.bytes -= size_of::<Addressee>() + event.size();
            self.forgotten += 1;
        }
        self.gateways.retain(|_, progress| progress.told.1 >= oldest);
    }

    /// Those after a bookmark that may be for a session, which is now `here`: a slot, its epoch and a guest. It gives
    /// none if some are forgotten, or they take over `most_bytes`.
    pub fn replay(
        &self,
        session: SessionId,
        here: (u8, u64, u64),
        since: Bookmark,
        grants: &Grants,
        most_bytes: usize,
    ) -> Option<Vec<(Audience, RelayedEvent)>> {
        let had = self.gateways.get(&since.gateway).map_or(0, |Progress { shown, routed, told }| {
            let known = routed[routed.partition_point(|&(tick, _)| tick <= since.tick).saturating_sub(1)].1;
            // One that was only cut off went on ticking with no word of ours.
            let is_untold = (told.0 + 1..=told.0 + UNTOLD_TICKS).contains(&since.tick) && told.0 > 0;
            let last = is_untold.then(|| shown.own_tick(since.tick as f64));
            let guessed =
                last.map(|last| self.forgotten + self.entries.partition_point(|it| it.0 as f64 <= last) as u64);
            known.max(guessed.unwrap_or(0))
        });
        let missed = self.entries.iter().skip(had.checked_sub(self.forgotten)? as usize).filter_map(
            |(tick, to, event)| match to {
                Addressee::Many(route) => {
                    grants.allow(*tick, route, event).then(|| (Audience::Many(route.clone()), event.clone()))
                }
                &Addressee::One { id, number, address: it } => {
                    let is_here = (it.slot, it.gateway_epoch, it.guest) == here;
                    (id == session).then(|| {
                        (if is_here { Audience::Hop(it.hop) } else { Audience::Earlier(number) }, event.clone())
                    })
                }
            },
        );
        let mut room = most_bytes;
        let take = |missed: (_, RelayedEvent)| {
            room = room.checked_sub(missed.1.size())?;
            Some(missed)
        };
        missed.map(take).collect()
    }
}
