//! A run of network ids, whose changes are logged and encoded together while their replicas are in the cache. Stripes have
//! nothing in common, so threads share them out.

use kenning_wire::motion::Motion;

use super::grid::Moves;
use super::log::{ChangeLog, Log, OpenChanges};
use super::marks::Marks;
use super::sorter::{SortInputs, Sorter};
use super::{History, Reading, Replica, flag};
use crate::base::geometry::Fine;
use crate::base::memory::{AHEAD, Recycled, prefetch_from};
use crate::base::simd::{Level, compiled_for, ones};
use crate::base::{NetId, Tick};

pub(super) const STRIPE_IDS: usize = 4096;

pub(super) struct Stripe {
    pub changes: ChangeLog,
    pub inbox: Inbox,
}

/// What a tick has yet to log, in this order.
#[derive(Default)]
pub(super) struct Inbox {
    pub fields: Recycled<(NetId, u64)>,
    pub drifts: Recycled<(NetId, Fine)>,
    pub points: Recycled<(NetId, [u32; 3])>,
    /// Each with its visibility position, its motion and whether that is a teleport.
    pub turns: Recycled<(NetId, (Fine, Motion, bool))>,
    /// Each with its age.
    pub launches: Recycled<(NetId, (Motion, u32))>,
}

/// What one thread makes of some stripes.
#[derive(Default)]
pub(super) struct Part {
    pub moves: Moves,
    /// One for each reading.
    pub sorters: Vec<Sorter>,
    ids: Vec<NetId>,
}

impl Part {
    pub fn begin(&mut self, readings: &[Reading], tick: Tick) {
        self.sorters.resize_with(self.sorters.len().max(readings.len()), Sorter::default);
        self.sorters.iter_mut().zip(readings).for_each(|(sorter, &reading)| sorter.begin(reading, tick));
    }
}

/// Some stripes that follow each other, lent to one thread.
pub(super) struct Stripes<'a> {
    pub first: NetId,
    pub stripes: &'a mut [Stripe],
    /// For each, the last tick in which it had a change.
    pub last_changes: &'a [Tick],
    pub replicas: &'a mut [Replica],
    pub marks: &'a Marks,
    pub log: &'a Log,
}

/// One of them.
struct OpenStripe<'a> {
    first: NetId,
    changes: &'a mut ChangeLog,
    replicas: &'a mut [Replica],
    marks: &'a Marks,
    log: &'a Log,
}

impl Stripes<'_> {
    /// Logs the inboxes, and encodes the changes of the last few ticks together, for each of `readings`.
    pub fn log_and_encode(self, readings: &[Reading], inputs: SortInputs<'_>, level: Level, part: &mut Part) {
        let (Self { first, stripes, last_changes, replicas, marks, log }, tick) = (self, inputs.encoder.tick);
        part.begin(readings, tick);
        for (index, &last_change) in last_changes.iter().enumerate() {
            if !readings.iter().any(|reading| last_change > tick - reading.span) {
                continue;
            }
            let (Stripe { changes, inbox }, later) =
                stripes[index..].split_first_mut().expect("each has a last change");
            let (next, start) = (later.first().map(|stripe| &stripe.inbox), index * STRIPE_IDS);
            let mut stripe =
                OpenStripe { first: first + start as u32, changes, replicas: &mut replicas[start..], marks, log };
            if last_change == tick {
                compiled_for(
                    level,
                    #[inline(always)]
                    || stripe.log_inbox(inbox, inputs, &mut part.moves),
                );
            }
            // The order of logging depends on entities that a session may not see, and the order of ids does not.
            let is_by_id = inputs.encoder.rules.has_guards;
            if last_change == tick && !is_by_id {
                compiled_for(
                    level,
                    #[inline(always)]
                    || stripe.encode_tick(next, inputs, &mut part.sorters[0]),
                );
            }
            for (reading, sorter) in readings.iter().zip(&mut part.sorters).skip(usize::from(!is_by_id)) {
                let (since, ids) = (tick - reading.span, &mut part.ids);
                match reading.is_split() {
                    false => compiled_for(
                        level,
                        #[inline(always)]
                        || stripe.encode_union::<false>(since, inputs, ids, sorter),
                    ),
                    true => compiled_for(
                        level,
                        #[inline(always)]
                        || stripe.encode_union::<true>(since, inputs, ids, sorter),
                    ),
                }
            }
        }
    }
}

impl OpenStripe<'_> {
    #[inline(always)]
    fn prefetch(&self, id: NetId) {
        prefetch_from(self.replicas, id.index().wrapping_sub(self.first.index()));
    }

    #[inline(always)]
    fn log_inbox(&mut self, inbox: &mut Inbox, SortInputs { metric, encoder, .. }: SortInputs<'_>, moves: &mut Moves) {
        let (tick, axes) = (self.log.tick, metric.axes);
        let flatten = |[x, y, z]: Fine| [x, y, if metric.volumetric { z } else { 0 }];
        let has_drifted = |replica: &Replica, at: Fine| (flatten(at) != replica.at) & replica.parent().is_none();
        self.drain(
            &mut inbox.fields,
            #[inline(always)]
            |changes, id, replica, fields| {
                changes.of(id, replica).fields |= fields;
                encoder.prefetch_fields(replica);
            },
        );
        self.drain(
            &mut inbox.drifts,
            #[inline(always)]
            |changes, id, replica, at| {
                if has_drifted(replica, at) {
                    changes.of(id, replica);
                    moves.relocate(id, replica, flatten(at), metric);
                }
            },
        );
        self.drain(
            &mut inbox.points,
            #[inline(always)]
            |changes, id, replica, start| {
                if start != replica.motion.start {
                    changes.of(id, replica).set_point(replica, start, tick, axes);
                }
            },
        );
        self.drain(
            &mut inbox.turns,
            #[inline(always)]
            |changes, id, replica, (at, motion, is_teleport)| {
                changes.of(id, replica).set_motion(replica, motion, is_teleport, tick, axes);
                if has_drifted(replica, at) {
                    moves.relocate(id, replica, flatten(at), metric);
                }
            },
        );
        self.drain(
            &mut inbox.launches,
            #[inline(always)]
            |changes, id, replica, (motion, age)| {
                let change = changes.of(id, replica);
                change.set_motion(replica, motion, false, tick, axes);
                (age > 0).then(|| change.backdate(replica, age));
            },
        );
    }

    #[inline(always)]
    fn drain<T: Copy>(
        &mut self,
        list: &mut Recycled<(NetId, T)>,
        mut log: impl FnMut(OpenChanges<'_>, NetId, &mut Replica, T),
    ) {
        let (first, replicas, mut changes) =
            (self.first.index(), &mut *self.replicas, self.changes.open(self.log.tick));
        list.iter().take(AHEAD).for_each(|&(id, _)| prefetch_from(replicas, id.index() - first));
        for (index, &(id, news)) in list.iter().enumerate() {
            list.get(index + AHEAD).into_iter().for_each(|&(ahead, _)| prefetch_from(replicas, ahead.index() - first));
            log(changes.reborrow(), id, &mut replicas[id.index() - first], news);
        }
        list.recycle();
    }

    #[inline(always)]
    fn history(&self, id: NetId) -> History<'_> {
        let replica = &self.replicas[id.index() - self.first.index()];
        History {
            id,
            replica,
            marks: self.marks.of(id, replica),
            changes: self.changes,
            log: self.log,
            veil: flag::MASK_CHANGED,
        }
    }

    /// For rules with no guards. The replicas of the `next` stripe are fetched meanwhile.
    #[inline(always)]
    fn encode_tick(&self, next: Option<&Inbox>, inputs: SortInputs<'_>, sorter: &mut Sorter) {
        let (first, replicas, changes) = (self.first, &*self.replicas, self.changes.of_tick(self.log.tick));
        let fetch = |id: NetId| prefetch_from(replicas, id.index() - first.index());
        let (fields, drifts, points, turns) =
            next.map_or_else(Default::default, |it| (&it.fields[..], &it.drifts[..], &it.points[..], &it.turns[..]));
        for (index, change) in changes.iter().enumerate() {
            changes.get(index + AHEAD / 2).into_iter().for_each(|ahead| prefetch_from(replicas, ahead.place.into()));
            fields.get(index).into_iter().for_each(|&(id, _)| fetch(id));
            drifts.get(index).into_iter().for_each(|&(id, _)| fetch(id));
            points.get(index).into_iter().for_each(|&(id, _)| fetch(id));
            turns.get(index).into_iter().for_each(|&(id, _)| fetch(id));
            let (id, replica) = (first + change.place.into(), &replicas[usize::from(change.place)]);
            if change.is_only_short(replica) && replica.parent().is_none() {
                sorter.add_short(id, replica, change.short, inputs);
            } else {
                sorter.add::<false>(self.history(id), change.alone(self.log.tick - 1), inputs);
            }
        }
    }

    #[inline(always)]
    fn encode_union<const SPLIT: bool>(
        &self,
        since: Tick,
        inputs: SortInputs<'_>,
        ids: &mut Vec<NetId>,
        sorter: &mut Sorter,
    ) {
        const WORD: usize = u64::BITS as usize;
        let mut changed = [0u64; STRIPE_IDS / WORD];
        for change in self.changes.after(since).flatten() {
            changed[usize::from(change.place) % STRIPE_IDS / WORD] |= 1 << (usize::from(change.place) % WORD);
        }
        ids.clear();
        for (first, word) in (self.first.0..).step_by(WORD).zip(changed) {
            ids.extend(ones(word).map(|bit| NetId(first + bit as u32)));
        }
        ids.iter().take(AHEAD).for_each(|&id| self.prefetch(id));
        for (index, &id) in ids.iter().enumerate() {
            if let Some(&[near, .., far]) = ids.get(index + AHEAD / 4..=index + AHEAD) {
                self.prefetch(far);
                inputs.encoder.prefetch_fields(&self.replicas[near.index() % STRIPE_IDS]);
            }
            let history = self.history(id);
            sorter.add::<SPLIT>(history, history.net_change(since), inputs);
        }
    }
}
