//! A mirror's motion changes. It fits nothing: workers' courses are passed on, and only visibility positions are its own.

use kenning_wire::motion::{Motion, VELOCITY_PARTS};

use super::copies::{Copies, news};
use super::fit::Fitter;
use super::teleport::length_squared;
use super::{Course, Movers, placement};
use crate::base::memory::AHEAD;
use crate::base::simd::{LANES, bitmask, ones};
use crate::base::{Slot, Tick};
use crate::delta::{Drift, Launch, Placement, Point, Run, Turn};
use crate::store::Store;

/// In ticks. A mover that needs no look is put off for this long.
const LONG: u32 = 1 << 30;

impl Copies {
    /// Lists the movers that may be past their slack. A source that has not had exactly one tick for ours has all its
    /// segments noted, since they are no longer where clients take them to be.
    fn note_due(&mut self) {
        for source in &mut self.sources {
            let ticks = source.tick.wrapping_sub(std::mem::replace(&mut source.shown, source.tick));
            let was_late = std::mem::replace(&mut source.is_late, ticks == 0);
            match (ticks, was_late) {
                (0, true) => {}
                (1, false) => {
                    let is_due = |due: u32| source.tick.wrapping_sub(due) < LONG;
                    let (vectors, rest) = source.dues.as_chunks::<LANES>();
                    for (first, dues) in (0..).step_by(LANES).zip(vectors) {
                        ones(bitmask(dues.map(is_due))).for_each(|lane| self.due.push(source.movers[first + lane]));
                    }
                    let rest = (vectors.len() * LANES..).zip(rest);
                    rest.filter(|&(_, &due)| is_due(due)).for_each(|(row, _)| self.due.push(source.movers[row]));
                }
                _ => source
                    .movers
                    .iter()
                    .for_each(|&slot| self.all[slot.index()].note(slot, news::TURNED, &mut self.noted)),
            }
        }
    }
}

impl Course {
    /// The same from a start that is no more than `most` ticks old, since none can be before a client's first tick. Only
    /// a start that is a multiple of 256 ticks on is sure to be on the lattice.
    fn no_older_than(self, most: u64, last: u32) -> Self {
        let exact = [self.age, self.age % VELOCITY_PARTS as u32].into_iter().find(|&age| u64::from(age) <= most);
        self.restarted(exact.unwrap_or(0), last)
    }

    fn restarted(self, age: u32, last: u32) -> Self {
        let start = Self { age: self.age - age, ..self }.steps().map(|steps| (steps.round() as u32).min(last));
        Self { motion: Motion { start, ..self.motion }, age }
    }
}

impl Movers {
    pub(super) fn place_copy(&mut self, slot: Slot, store: &Store) -> Placement {
        let (placement, point) = (placement(slot, store), self.point_of_copy(slot, store));
        let (copy, realm) = (&mut self.copies.all[slot.index()], store.entities()[slot].realm());
        copy.at = realm.map_or(placement.at, |realm| store.realms()[realm].metric.fine(point));
        copy.is_told_segment = false;
        copy.note(slot, news::PLACED, &mut self.copies.noted);
        Placement { at: copy.at, point: copy.motion.start, ..placement }
    }

    pub(super) fn pass_courses_on(&mut self, tick: Tick, store: &Store) {
        self.changes.runs.resize_with(self.realms.keys().len(), Run::default);
        for (index, (realm, movers)) in self.realms.iter_mut().enumerate() {
            (movers.run, self.changes.runs[index].realm) = (index, realm);
        }
        self.copies.note_due();
        let mut slots = std::mem::take(&mut self.copies.due);
        let due = slots.len();
        slots.extend_from_slice(&self.copies.noted);
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(&later) = slots.get(index + AHEAD) {
                self.prefetch_copy(later);
                store.entities().prefetch(later);
            }
            // One with news comes again, among the noted.
            if index >= due || self.copies.all[slot.index()].news == 0 {
                self.pass_on(slot, tick, store);
            }
        }
        slots.clear();
        self.copies.due = slots;
    }

    #[inline]
    fn pass_on(&mut self, slot: Slot, tick: Tick, store: &Store) {
        let record = &store.entities()[slot];
        let archetype = store.rules().archetype(record.archetype());
        let Some(realm) = record.realm().filter(|_| record.is_copy() && archetype.is_moving()) else { return };
        let (rules, point) = (&store.realms()[realm], self.point_of_copy(slot, store));
        let copy = &mut self.copies.all[slot.index()];
        let source = &mut self.copies.sources[usize::from(copy.source)];
        let mut put_off = |ticks: u32| {
            if copy.motion.is_segment() {
                source.dues[copy.row as usize] = source.tick.wrapping_add(ticks.min(LONG));
            }
        };
        let Some(movers) = self.realms.get_mut(realm) else { return put_off(LONG) };

        movers.slacks.resize(store.rules().archetypes.len(), None);
        let slack = *movers.slacks[usize::from(record.archetype())]
            .get_or_insert_with(|| Fitter::new(record.archetype(), rules, store.rules(), false).slack_squared.sqrt());
        let here = rules.metric.fine(point);
        let way = length_squared([0, 1, 2].map(|axis| (here[axis] - copy.at[axis]) as f32)).sqrt();
        let has_drifted = way > slack && !record.is_child();
        let fine_per_part = (copy.step * rules.metric.scale / VELOCITY_PARTS) as f32;
        let speed = length_squared(copy.motion.velocity.map(|parts| parts as f32)).sqrt() * fine_per_part;
        let room = if has_drifted { slack } else { slack - way };
        put_off(if record.is_child() { LONG } else { ((room / speed) as u32).saturating_add(1) });
        copy.at = if has_drifted { here } else { copy.at };

        let (run, at, mut course) = (&mut self.changes.runs[movers.run], copy.at, copy.course(source.tick));
        let is_placed = copy.news & news::PLACED != 0;
        if if is_placed { !course.motion.is_segment() } else { copy.news & news::TURNED == 0 } {
            return run.drifts.extend(has_drifted.then_some(Drift { slot, at }));
        }
        if source.is_late {
            course = Course::standing_at(course.restarted(0, rules.lattice(archetype).last).motion.start);
        } else if u64::from(course.age) > tick.0 {
            course = course.no_older_than(tick.0, rules.lattice(archetype).last);
        }
        let (Course { motion, age }, was_segment) = (course, copy.is_told_segment);
        copy.is_told_segment = motion.is_segment();
        if age > 0 {
            run.drifts.extend(has_drifted.then_some(Drift { slot, at }));
            self.changes.launches.push(Launch { realm, slot, motion: Some(motion), age });
        } else if was_segment || motion.is_segment() || has_drifted || is_placed {
            run.turns.push(Turn { slot, at, motion: Some(motion), is_teleport: false });
        } else {
            run.points.push(Point { slot, steps: motion.start });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_segment_is_restarted_with_no_error_where_that_can_be_done() {
        let course = Course { motion: Motion { start: [10, 900, 0], velocity: [77, -3, 0] }, age: 1_000 };
        let young = course.no_older_than(300, 1 << 20);
        assert_eq!((young.age, young.steps()), (232, course.steps()));
        assert_eq!(
            course.no_older_than(5, 1 << 20),
            Course { motion: Motion { start: [311, 888, 0], ..course.motion }, age: 0 }
        );
    }
}
