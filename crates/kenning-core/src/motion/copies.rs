//! Where the entities are that other nodes own. Each goes by the course that its source last gave, in that source's ticks.
//!
//! Invariants: a copy is among its source's `movers` exactly while its motion is a segment, and otherwise stands in the
//! store. One that has news is among the `noted`.

use kenning_wire::motion::Motion;

use super::fit::lattice_point;
use super::{Course, Movers};
use crate::base::geometry::Fine;
use crate::base::memory::{Recycled, prefetch_from, reserve};
use crate::base::{RealmKey, Slot};
use crate::store::Store;

/// What has happened to a copy since the last tick, a bit each.
pub(super) mod news {
    /// It may be past its slack.
    pub const WENT_ON: u8 = 1;
    pub const TURNED: u8 = 2;
    /// The replicator is given a placement for it.
    pub const PLACED: u8 = 4;
}

/// A cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Copied {
    pub motion: Motion,
    /// Its source's tick in which the motion starts, and the one in which it is exactly where it stands in the store.
    start: u32,
    exact_in: u32,
    /// In metres, of its lattice.
    pub step: f64,
    /// Its visibility position.
    pub at: Fine,
    /// Its place among its source's movers.
    pub row: u32,
    pub source: u16,
    pub news: u8,
    /// Whether the replicator has a segment for it.
    pub is_told_segment: bool,
}

#[derive(Default)]
pub(super) struct Source {
    /// The low bits of its latest tick, of the one before, and of the latest as of our own last tick.
    pub tick: u32,
    earlier: u32,
    pub shown: u32,
    /// Whether it had no tick for our last, so that clients have its movers standing.
    pub is_late: bool,
    pub movers: Vec<Slot>,
    /// For each mover, the tick by which it may be past its slack.
    pub dues: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Copies {
    /// By slot.
    pub all: Vec<Copied>,
    pub sources: Vec<Source>,
    pub noted: Recycled<Slot>,
    /// Within a tick, the movers that may be past their slack.
    pub due: Vec<Slot>,
}

impl Copied {
    #[inline]
    pub fn course(&self, tick: u32) -> Course {
        Course { motion: self.motion, age: if self.motion.is_segment() { tick.wrapping_sub(self.start) } else { 0 } }
    }

    #[inline]
    pub fn note(&mut self, slot: Slot, news: u8, noted: &mut Recycled<Slot>) {
        noted.extend((self.news == 0).then_some(slot));
        self.news |= news;
    }
}

impl Copies {
    fn source_mut(&mut self, source: u16) -> &mut Source {
        self.sources.resize_with(self.sources.len().max(usize::from(source) + 1), Source::default);
        &mut self.sources[usize::from(source)]
    }

    #[inline]
    fn set_course(&mut self, slot: Slot, Course { motion, age }: Course) {
        let copy = &mut self.all[slot.index()];
        let (source, old) = (&mut self.sources[usize::from(copy.source)], std::mem::replace(&mut copy.motion, motion));
        copy.start = source.tick.wrapping_sub(age);
        copy.note(
            slot,
            if motion.is_segment() || motion != old { news::TURNED } else { news::WENT_ON },
            &mut self.noted,
        );
        match (old.is_segment(), motion.is_segment()) {
            (false, true) => {
                copy.row = source.movers.len() as u32;
                source.movers.push(slot);
                source.dues.push(source.tick);
            }
            (true, false) => {
                let row = copy.row;
                source.movers.swap_remove(row as usize);
                source.dues.swap_remove(row as usize);
                source.movers.get(row as usize).into_iter().for_each(|moved| self.all[moved.index()].row = row);
            }
            _ => {}
        }
    }

    pub fn forget_news(&mut self) {
        self.noted.iter().for_each(|slot| self.all[slot.index()].news = 0);
        self.noted.recycle();
    }
}

/// Reading.
impl Movers {
    /// The node that a copy is here on the word of.
    #[inline]
    pub fn source_of(&self, slot: Slot) -> u16 {
        self.copies.all[slot.index()].source
    }

    #[inline]
    pub fn prefetch_copy(&self, slot: Slot) {
        prefetch_from(&self.copies.all, slot.index());
    }

    /// What is kept as a copy's position, which for a child stands for its offset.
    #[inline(never)]
    pub(super) fn point_of_copy(&self, slot: Slot, store: &Store) -> [f64; 3] {
        self.moving_point(slot, |source| source.tick, store).unwrap_or_else(|| store.entities().standing(slot))
    }

    /// The offset of a child that is a copy, unless it is the one in the store.
    #[inline]
    pub(super) fn offset_of_copy(&self, slot: Slot, store: &Store) -> Option<[f64; 3]> {
        let realm = store.entities()[slot].realm().filter(|_| store.entities()[slot].is_copy())?;
        Some(store.realms()[realm].metric.offset_for(self.moving_point(slot, |source| source.tick, store)?))
    }

    /// Where a copy's segment has it in one of its source's ticks, unless it is known better than that.
    #[inline]
    fn moving_point(&self, slot: Slot, tick: impl Fn(&Source) -> u32, store: &Store) -> Option<[f64; 3]> {
        let (copy, record) = (&self.copies.all[slot.index()], &store.entities()[slot]);
        let tick = tick(&self.copies.sources[usize::from(copy.source)]);
        let metric =
            &store.realms()[record.realm().filter(|_| copy.motion.is_segment() && copy.exact_in != tick)?].metric;
        let point = copy.course(tick).point(copy.step, metric);
        Some(if record.is_child() { point } else { metric.clamp(point) })
    }

    /// Where the copies with no parent are that may have moved since the last tick. One may come twice.
    pub fn travelling_copies<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = (Slot, RealmKey)> {
        let movers = self.copies.sources.iter().flat_map(|source| &source.movers);
        movers.chain(self.copies.noted.iter()).filter_map(move |&slot| {
            let record = &store.entities()[slot];
            Some((slot, record.realm().filter(|_| record.is_copy() && !record.is_child())?))
        })
    }
}

/// Writing.
impl Movers {
    /// Moves all that a source has sent on to one of its ticks.
    pub fn advance(&mut self, source: u16, tick: u64) {
        let source = self.copies.source_mut(source);
        source.earlier = std::mem::replace(&mut source.tick, tick as u32);
    }

    /// Makes an entity with no row a copy of what `source` has, standing where it is.
    pub fn copy(&mut self, slot: Slot, source: u16, store: &mut Store) {
        if store.entities()[slot].is_copy() {
            self.halt(slot, store);
        }
        let all = &mut self.copies.all;
        reserve(all, (slot.index() + 1).saturating_sub(all.len()));
        all.resize(all.len().max(slot.index() + 1), Copied::default());
        all[slot.index()].source = source;
        self.copies.source_mut(source);
        store.set_is_copy(slot, true);
        let point = store.attachments().parent(slot).map_or(store.entities().standing(slot), |(_, offset)| offset);
        self.stand_copy(slot, point, store);
    }

    /// Gives the course that a copy had. It is left standing at the last exact point that it was given.
    pub(super) fn release_copy(&mut self, slot: Slot) -> Course {
        let copy = &self.copies.all[slot.index()];
        let course = copy.course(self.copies.sources[usize::from(copy.source)].tick);
        self.copies.set_course(slot, Course::default());
        course
    }

    /// Stops a copy at a position, or a child at an offset, that has been checked.
    pub fn stand_copy(&mut self, slot: Slot, point: [f64; 3], store: &mut Store) {
        let record = store.entities()[slot];
        let (Some(realm), old) = (record.realm(), store.entities().standing(slot)) else { return };
        self.set_exact(slot, point, store);
        let (rules, archetype) = (&store.realms()[realm], store.rules().archetype(record.archetype()));
        let (lattice, new) = (rules.lattice(archetype), store.entities().standing(slot));
        self.copies.all[slot.index()].step = rules.metric.quantum * f64::from(lattice.step);
        self.copies.set_course(slot, Course::standing_at(lattice_point(new, lattice, &rules.metric)));
        if !archetype.is_moving() && new != old && !store.is_placed(slot) {
            store.mark_placed(slot);
        }
    }

    /// Gives a copy a course that has been checked. With `is_exact`, it has just been given its exact position.
    #[inline]
    pub fn steer_copy(&mut self, slot: Slot, course: Course, is_exact: bool, store: &mut Store) {
        self.copies.set_course(slot, course);
        if is_exact {
            return;
        }
        let (copy, record) = (&mut self.copies.all[slot.index()], &store.entities()[slot]);
        copy.exact_in = self.copies.sources[usize::from(copy.source)].tick.wrapping_sub(u32::MAX / 2);
        if let Some(realm) = record.realm().filter(|_| !course.motion.is_segment()) {
            let metric = &store.realms()[realm].metric;
            let point = course.point(copy.step, metric);
            self.set_exact(slot, if record.is_child() { metric.offset_for(point) } else { metric.clamp(point) }, store);
        }
    }

    /// Says where exactly a copy is in its source's latest tick, or a child's offset. Its course stands.
    #[inline]
    pub fn set_exact(&mut self, slot: Slot, point: [f64; 3], store: &mut Store) {
        let (copy, record) = (&mut self.copies.all[slot.index()], store.entities()[slot]);
        let Some(metric) = record.realm().map(|realm| &store.realms()[realm].metric) else { return };
        let (point, stand_in) = (metric.confine(point), record.is_child().then(|| metric.point_for(point)));
        store.stand(slot, stand_in.unwrap_or(point));
        record.is_child().then(|| store.set_offset(slot, point));
        copy.exact_in = self.copies.sources[usize::from(copy.source)].tick;
        copy.note(slot, news::WENT_ON, &mut self.copies.noted);
    }

    /// Stops a copy where it is.
    pub fn halt(&mut self, slot: Slot, store: &mut Store) {
        self.halt_in(slot, |source| source.tick, store);
    }

    /// Stops a copy where it was in its source's tick before the latest.
    pub fn halt_earlier(&mut self, slot: Slot, store: &mut Store) {
        self.halt_in(slot, |source| source.earlier, store);
    }

    fn halt_in(&mut self, slot: Slot, tick: impl Fn(&Source) -> u32, store: &mut Store) {
        let record = store.entities()[slot];
        let Some(realm) = record.realm().filter(|_| self.copies.all[slot.index()].motion.is_segment()) else { return };
        let point = self.moving_point(slot, tick, store).unwrap_or_else(|| store.entities().standing(slot));
        let offset = record.is_child().then(|| store.realms()[realm].metric.offset_for(point));
        self.stand_copy(slot, offset.unwrap_or(point), store);
    }

    /// Stops all of a source's copies, since some of its word may have been lost.
    pub fn halt_all(&mut self, source: u16, store: &mut Store) {
        while let Some(&slot) = self.copies.source_mut(source).movers.last() {
            self.halt(slot, store);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_a_cache_line() {
        assert_eq!(size_of::<Copied>(), 64);
    }
}
