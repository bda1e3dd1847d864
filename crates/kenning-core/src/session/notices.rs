//! The events and refusals that a session is owed. The reliable ones are kept until they are acknowledged.

use std::collections::VecDeque;

use kenning_wire::block;
use kenning_wire::codec::Put;

use crate::schema::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    BestEffort,
    Reliable,
}

/// Until the first notice, it is one word.
#[derive(Debug, Default)]
pub(crate) struct Notices(Option<Box<Queue>>);

#[derive(Debug, Default)]
struct Queue {
    /// Whole blocks, in order, and the length and kind of each.
    unsent: Vec<u8>,
    unsent_blocks: Vec<(usize, Notice)>,
    /// Reliable blocks in frames that are in flight, and each such frame's tick and share of them.
    kept: VecDeque<u8>,
    kept_frames: VecDeque<(u64, usize)>,
    /// Best-effort events dropped since the client was last told.
    lost: u64,
    has_overflowed: bool,
}

impl Notices {
    /// Queues a whole block, and says whether there was room for it.
    pub fn push(&mut self, block: &[u8], notice: Notice, limits: &Limits) -> bool {
        let queue = self.0.get_or_insert_default();
        let fits = queue.unsent.len() + queue.kept.len() + block.len() <= limits.owed_bytes as usize;
        match notice {
            _ if fits => {
                queue.unsent.raw(block);
                queue.unsent_blocks.push((block.len(), notice));
            }
            Notice::BestEffort => queue.lost += 1,
            Notice::Reliable => queue.has_overflowed = true,
        }
        fits
    }

    pub fn refuse(&mut self, subject: u8, sequence: u64, code: u32, limits: &Limits) {
        let mut refusal = Vec::new();
        block::put(&mut refusal, block::REFUSAL, |out| {
            out.u8(subject);
            out.var(sequence);
            out.var(code);
        });
        self.push(&refusal, Notice::Reliable, limits);
    }

    pub fn lose_one(&mut self) {
        self.0.get_or_insert_default().lost += 1;
    }

    /// Drops the best-effort events that are waiting, and gives how many that was.
    pub fn lose_best_effort(&mut self) -> u64 {
        let Some(queue) = &mut self.0 else { return 0 };
        let (mut read, mut written, before) = (0, 0, queue.unsent_blocks.len());
        queue.unsent_blocks.retain(|&(len, notice)| {
            if notice == Notice::Reliable {
                queue.unsent.copy_within(read..read + len, written);
                written += len;
            }
            read += len;
            notice == Notice::Reliable
        });
        queue.unsent.truncate(written);
        let lost = (before - queue.unsent_blocks.len()) as u64;
        queue.lost += lost;
        lost
    }

    #[inline]
    pub fn has_overflowed(&self) -> bool {
        self.0.as_ref().is_some_and(|queue| queue.has_overflowed)
    }

    /// Appends all that is waiting. It stays waiting until it is marked as sent.
    #[inline]
    pub fn put(&self, out: &mut Vec<u8>) {
        let Some(queue) = &self.0 else { return };
        if queue.lost > 0 {
            block::put(out, block::EVENTS_LOST, |out| out.var(queue.lost));
        }
        out.raw(&queue.unsent);
    }

    #[inline]
    pub fn mark_sent(&mut self, tick: u64) {
        let Some(queue) = &mut self.0 else { return };
        let (mut unsent, kept_before) = (&queue.unsent[..], queue.kept.len());
        for (len, notice) in queue.unsent_blocks.drain(..) {
            let block;
            (block, unsent) = unsent.split_at(len);
            if notice == Notice::Reliable {
                queue.kept.extend(block);
            }
        }
        if queue.kept.len() > kept_before {
            queue.kept_frames.push_back((tick, queue.kept.len() - kept_before));
        }
        queue.unsent.clear();
        queue.lost = 0;
    }

    pub fn acknowledge(&mut self, tick: u64) {
        let Some(queue) = &mut self.0 else { return };
        while let Some((_, len)) = queue.kept_frames.pop_front_if(|(sent, _)| *sent <= tick) {
            queue.kept.drain(..len);
        }
    }

    /// Puts what a lost link never delivered back in front of what is waiting.
    pub fn requeue(&mut self) {
        let Some(queue) = &mut self.0 else { return };
        queue.unsent_blocks.insert(0, (queue.kept.len(), Notice::Reliable));
        queue.unsent.splice(..0, queue.kept.drain(..));
        queue.kept_frames.clear();
    }
}
