//! The events and refusals that a session is owed. The reliable ones are kept until they are acknowledged.

use std::collections::VecDeque;

use kenning_wire::block;
use kenning_wire::codec::Put;

use crate::base::Tick;
use crate::base::memory::{Stage, prefetch_all, prefetch_from};
use crate::schema::Limits;

/// An empty queue gives back what a burst took beyond this.
const KEPT_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    BestEffort,
    Reliable,
}

#[derive(Debug, Default)]
pub(super) struct Notices {
    /// There is none until the first notice.
    queue: Option<Box<Queue>>,
    /// The queue hears of it when it is next used, so that an Ack does not have to fetch it.
    pub acknowledged: Tick,
}

/// Invariant: the lengths in `unsent_blocks` add up to `unsent`, and the reliable bytes in flight to `kept`.
#[derive(Debug, Default)]
struct Queue {
    /// Whole blocks, in order, and the length and kind of each.
    unsent: Vec<u8>,
    unsent_blocks: Vec<(usize, Notice)>,
    /// How much of `unsent` is best effort.
    best_effort_bytes: usize,
    /// Reliable blocks in frames that are in flight.
    kept: VecDeque<u8>,
    in_flight: VecDeque<InFlight>,
    /// Best-effort events dropped since the client was last told, and since the counters were.
    untold_losses: u64,
    uncounted_losses: u64,
    has_overflowed: bool,
    /// Whether one is among the unsent.
    has_refusal: bool,
}

/// What would go down with one frame's link.
#[derive(Debug)]
struct InFlight {
    tick: Tick,
    reliable_bytes: usize,
    best_effort_events: u64,
    told_losses: u64,
}

impl Queue {
    #[inline]
    fn forget_up_to(&mut self, tick: Tick) {
        while let Some(frame) = self.in_flight.pop_front_if(|frame| frame.tick <= tick) {
            if frame.reliable_bytes > 0 {
                self.kept.drain(..frame.reliable_bytes);
                self.kept.shrink_to(if self.kept.is_empty() { KEPT_BYTES } else { usize::MAX });
            }
        }
    }

    fn lose(&mut self, events: u64) {
        self.untold_losses += events;
        self.uncounted_losses += events;
    }

    fn lose_best_effort(&mut self) {
        let (mut read, mut written, before) = (0, 0, self.unsent_blocks.len());
        self.unsent_blocks.retain(|&(len, notice)| {
            if notice == Notice::Reliable {
                self.unsent.copy_within(read..read + len, written);
                written += len;
            }
            read += len;
            notice == Notice::Reliable
        });
        self.unsent.truncate(written);
        self.best_effort_bytes = 0;
        self.lose((before - self.unsent_blocks.len()) as u64);
    }
}

impl Notices {
    /// Queues a whole block, if there is room. Best-effort events make way for a reliable block.
    pub fn push(&mut self, block: &[u8], notice: Notice, limits: &Limits) {
        let queue = self.queue.get_or_insert_default();
        queue.forget_up_to(self.acknowledged);
        let excess = (queue.unsent.len() + queue.kept.len() + block.len()).saturating_sub(limits.owed_bytes as usize);
        match notice {
            Notice::BestEffort if excess > 0 => return queue.lose(1),
            Notice::BestEffort => queue.best_effort_bytes += block.len(),
            Notice::Reliable if excess > queue.best_effort_bytes => {
                queue.has_overflowed = true;
                return;
            }
            Notice::Reliable if excess > 0 => queue.lose_best_effort(),
            Notice::Reliable => {}
        }
        queue.unsent.raw(block);
        queue.unsent_blocks.push((block.len(), notice));
    }

    pub fn refuse(&mut self, subject: u8, sequence: u64, code: u32, limits: &Limits) {
        let mut refusal = Vec::new();
        block::put(&mut refusal, block::REFUSAL, |out| {
            out.u8(subject);
            out.var(sequence);
            out.var(code);
        });
        self.push(&refusal, Notice::Reliable, limits);
        self.queue.iter_mut().for_each(|queue| queue.has_refusal = true);
    }

    pub fn has_refusal(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.has_refusal)
    }

    pub fn lose_one(&mut self) {
        self.queue.get_or_insert_default().lose(1);
    }

    /// Drops the best-effort events that are waiting.
    pub fn lose_best_effort(&mut self) {
        self.queue.iter_mut().for_each(|queue| queue.lose_best_effort());
    }

    pub fn best_effort_bytes(&self) -> usize {
        self.queue.as_ref().map_or(0, |queue| queue.best_effort_bytes)
    }

    /// How many events have been lost since the last call.
    #[inline]
    pub fn take_losses(&mut self) -> u64 {
        self.queue.as_mut().map_or(0, |queue| std::mem::take(&mut queue.uncounted_losses))
    }

    #[inline]
    pub fn has_overflowed(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.has_overflowed)
    }

    /// Appends all that is waiting. It stays waiting until it is marked as sent.
    #[inline]
    pub fn put(&self, out: &mut Vec<u8>) {
        let Some(queue) = &self.queue else { return };
        if queue.untold_losses > 0 {
            block::put(out, block::EVENTS_LOST, |out| out.var(queue.untold_losses));
        }
        out.raw(&queue.unsent);
    }

    #[inline]
    pub fn mark_sent(&mut self, tick: Tick) {
        let Some(queue) = &mut self.queue else { return };
        queue.forget_up_to(self.acknowledged);
        if queue.unsent.is_empty() && queue.untold_losses == 0 {
            return;
        }
        let (mut unsent, mut best_effort_events) = (&queue.unsent[..], 0);
        for (len, notice) in queue.unsent_blocks.drain(..) {
            let block;
            (block, unsent) = unsent.split_at(len);
            match notice {
                Notice::Reliable => queue.kept.extend(block),
                Notice::BestEffort => best_effort_events += 1,
            }
        }
        debug_assert!(unsent.is_empty());
        let reliable_bytes = queue.unsent.len() - std::mem::take(&mut queue.best_effort_bytes);
        let told_losses = std::mem::take(&mut queue.untold_losses);
        queue.in_flight.push_back(InFlight { tick, reliable_bytes, best_effort_events, told_losses });
        queue.has_refusal = false;
        queue.unsent.clear();
        queue.unsent.shrink_to(KEPT_BYTES);
    }

    #[inline]
    pub fn acknowledge(&mut self, tick: Tick) {
        self.acknowledged = self.acknowledged.max(tick);
    }

    #[inline]
    pub fn prefetch(&self, stage: Stage) {
        match (&self.queue, stage) {
            (None, _) => {}
            (Some(queue), Stage::Directory) => prefetch_all(&**queue),
            (Some(queue), Stage::Contents) => {
                prefetch_from(&queue.unsent, 0);
                prefetch_from(&queue.unsent_blocks, 0);
                prefetch_from(queue.in_flight.as_slices().0, 0);
            }
        }
    }

    /// Puts the reliable blocks that a lost link never delivered back in front of what is waiting, and counts the rest.
    pub fn requeue(&mut self) {
        let acknowledged = std::mem::take(&mut self.acknowledged);
        let Some(queue) = &mut self.queue else { return };
        queue.forget_up_to(acknowledged);
        if !queue.kept.is_empty() {
            queue.unsent_blocks.insert(0, (queue.kept.len(), Notice::Reliable));
            queue.unsent.splice(..0, queue.kept.drain(..));
        }
        while let Some(frame) = queue.in_flight.pop_front() {
            queue.lose(frame.best_effort_events);
            queue.untold_losses += frame.told_losses;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(notices: &Notices) -> Vec<u8> {
        let mut out = Vec::new();
        notices.put(&mut out);
        out
    }

    #[test]
    fn what_a_lost_link_never_delivered_is_owed_again_in_order_or_counted() {
        let (mut notices, limits) = (Notices::default(), &Limits::default());
        for (tick, notice) in [(1, Notice::Reliable), (2, Notice::Reliable), (3, Notice::BestEffort)] {
            notices.push(&[tick], notice, limits);
            notices.mark_sent(Tick(tick.into()));
        }
        notices.push(&[4], Notice::Reliable, limits);
        notices.acknowledge(Tick(1));
        notices.requeue();
        assert_eq!(waiting(&notices), [block::EVENTS_LOST, 1, 1, 2, 4]);
    }

    #[test]
    fn best_effort_events_make_way_before_it_overflows() {
        let (mut notices, limits) = (Notices::default(), &Limits { owed_bytes: 4, ..Limits::default() });
        notices.push(&[1; 3], Notice::BestEffort, limits);
        notices.push(&[2; 3], Notice::Reliable, limits);
        assert_eq!((notices.take_losses(), notices.has_overflowed()), (1, false));
        notices.push(&[3; 2], Notice::Reliable, limits);
        assert!(notices.has_overflowed());
    }
}
