//! From what the application wrote to the batches that gateways get.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use foldhash::HashMap;
use kenning_core::mesh::{
    Authority, CountKey, Facts, LastTick, Slot, TickExport, WorkerEngine, Written, entity_with_serial, prefetch_all,
};
use kenning_core::{Entity, Topic};
use smallvec::SmallVec;

use super::Worker;
use crate::Address;
use crate::message::Message;
use crate::publisher::{AHEAD, Notice, Wide};
use crate::record::{self, Delta};

/// An entity that this worker owns, or has just handed over.
pub(super) struct Owned {
    /// As of the last tick.
    pub facts: Facts,
    pub epoch: u64,
    /// The worker that it has been handed to. Until it is dropped here, its writes follow it.
    pub handed_to: Option<u16>,
    count_rows: SmallVec<[u32; 2]>,
    /// The last tick in which it moved, and how.
    last_move: (u64, LastTick<3>),
}

/// The last that gateways hear from us of an entity.
#[derive(Clone, Copy)]
pub(super) struct Farewell {
    pub epoch: u64,
    /// The worker, with its epoch and the handover's number.
    pub handed_to: Option<(u16, [u64; 2])>,
}

#[derive(Default)]
pub(super) struct OwnedEntities {
    by_slot: Vec<Option<Owned>>,
    /// This tick's records of changes, written while each entity is in the cache, and each slot's among them.
    changes: Vec<u8>,
    change_of: Vec<Range<u32>>,
    /// By serial, for those that the next flush removes.
    farewells: HashMap<u64, Farewell>,
    /// The slots of those whose descendants may have another root or other counts.
    unsettled: Vec<Slot>,
    /// For each parent, the counts that it would be in if all counted it.
    places_of_parents: HashMap<Slot, SmallVec<[CountKey; 2]>>,
    /// The slots of those that are past the border, or on a parent that has been handed over.
    pub strays: BTreeSet<Slot>,
    /// Those that have been handed over and are still here, each with its epoch and the tick of its going.
    pub ghosts: VecDeque<(Entity, u64, u64)>,
}

impl OwnedEntities {
    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut Owned> {
        self.by_slot.get_mut(slot.index())?.as_mut()
    }

    pub fn handed_to(&self, slot: Slot) -> Option<u16> {
        self.by_slot.get(slot.index())?.as_ref()?.handed_to
    }

    pub fn take(&mut self, slot: Slot) -> Option<Owned> {
        self.strays.remove(&slot);
        self.places_of_parents.remove(&slot);
        self.by_slot.get_mut(slot.index())?.take()
    }

    pub fn begin(&mut self, slot: Slot, facts: Facts, epoch: u64, tick: u64) {
        self.by_slot.resize_with(self.by_slot.len().max(slot.index() + 1), || None);
        self.change_of.resize(self.by_slot.len(), 0..0);
        self.unsettled.extend(facts.parent.map(|_| slot));
        let (handed_to, count_rows) = Default::default();
        self.by_slot[slot.index()] =
            Some(Owned { facts, epoch, handed_to, count_rows, last_move: (tick, LastTick::Placed) });
    }
}

impl Owned {
    fn move_on(&mut self, facts: Facts, written: &Written, engine: &WorkerEngine) -> Delta {
        let (old, tick) = (std::mem::replace(&mut self.facts, facts), engine.server().last_tick());
        let mut delta = Delta {
            fields: written.fields,
            has_moved: old.written_point() != facts.written_point(),
            is_teleport: written.is_teleport,
            velocity: written.velocity,
            needs_state: old.wide_radius != facts.wide_radius,
        };
        let frame = |facts: &Facts| (facts.place.map(|place| place.space), facts.parent.map(|(parent, _)| parent));
        let is_reframed = frame(&old) != frame(&facts);
        let Some((old, new)) = old.written_point().zip(facts.written_point()) else { return delta };
        delta.needs_state |= is_reframed;
        if delta.is_teleport || is_reframed {
            self.last_move = (tick, LastTick::Placed);
            // One that has just been adopted is placed too.
            engine.authority().coasting_velocity(facts.entity).into_iter().for_each(|it| self.set_off(it, engine));
        } else if delta.has_moved {
            let step = [0, 1, 2].map(|axis| (new.point[axis] - old.point[axis]) as f32);
            let (moved_at, last) = std::mem::replace(&mut self.last_move, (tick, LastTick::Stepped(step)));
            let has_missed_write = tick >= moved_at + 2 * u64::from(engine.authority().written_every(written.slot));
            let last = if has_missed_write { LastTick::Stepped([0.0; 3]) } else { last };
            delta.is_teleport =
                engine.authority().teleport_test(written.slot).is_some_and(|test| test.is_teleport(step, last));
        }
        delta.velocity.into_iter().for_each(|velocity| self.set_off(velocity, engine));
        delta
    }

    /// Makes the steps of a velocity no teleports, however long they are.
    fn set_off(&mut self, velocity: [f64; 3], engine: &WorkerEngine) {
        let (tick, tick_hz) = (engine.server().last_tick(), f64::from(engine.server().catalog().tick_hz));
        self.last_move = (tick, LastTick::Stepped(velocity.map(|metres| (metres / tick_hz) as f32)));
    }

    fn put_change(&self, authority: &Authority, slot: Slot, delta: Delta, out: &mut Vec<u8>) {
        match delta.needs_state {
            true => record::put_state(authority, slot, self.epoch, delta.is_teleport, out),
            false => record::put_update(authority, slot, &self.facts, delta, out),
        }
        delta.velocity.into_iter().for_each(|velocity| record::put_velocity(self.facts.entity, velocity, out));
    }
}

impl Worker {
    pub(super) fn follow_entities(&mut self, export: &TickExport) {
        for &(slot, entity) in &export.despawned {
            // It may have come back to the same slot since, from another worker.
            let is_back = self.engine.authority().slot(entity) == Some(slot);
            if !is_back && self.entities.get_mut(slot).is_some_and(|owned| owned.facts.entity == entity) {
                self.disown(slot);
            }
        }
        for (place, written) in export.written.iter().enumerate() {
            if let Some(&Written { slot, .. }) = export.written.get(place + AHEAD) {
                self.engine.authority().prefetch_slot(slot);
                self.entities.by_slot.get(slot.index()).into_iter().for_each(prefetch_all);
                self.publisher.prefetch(slot.0);
            }
            self.follow_write(written);
        }
        self.settle_families();
    }

    #[inline]
    fn follow_write(&mut self, written: &Written) {
        let (slot, facts, entities) = (written.slot, self.engine.authority().facts(written.slot), &mut self.entities);
        let Some(Some(owned)) = entities.by_slot.get_mut(slot.index()) else {
            entities.begin(slot, facts, 0, self.engine.server().last_tick());
            entities.get_mut(slot).zip(written.velocity).into_iter().for_each(|(it, by)| it.set_off(by, &self.engine));
            return self.file(slot, facts);
        };
        let delta = owned.move_on(facts, written, &self.engine);
        entities.unsettled.extend(delta.needs_state.then_some(slot));
        match owned.handed_to {
            Some(_) if delta == Delta::default() => {}
            Some(to) => {
                owned.put_change(self.engine.authority(), slot, delta, &mut self.peers[usize::from(to)].writes);
                // Our steps would reach its owner as writes, and end what the velocity began there.
                self.engine.authority_mut().give_up_coast(slot);
            }
            None => {
                let start = entities.changes.len() as u32;
                owned.put_change(self.engine.authority(), slot, delta, &mut entities.changes);
                entities.change_of[slot.index()] = start..entities.changes.len() as u32;
                self.file(slot, facts);
            }
        }
    }

    /// For an entity that is gone from the server.
    pub(super) fn disown(&mut self, slot: Slot) {
        let Some(&mut Owned { facts, epoch, handed_to, .. }) = self.entities.get_mut(slot) else { return };
        match handed_to {
            Some(to) => record::put_forget(facts.entity, epoch, &mut self.peers[usize::from(to)].writes),
            None => self.withdraw(slot, Farewell { epoch, handed_to: None }),
        }
        self.entities.take(slot);
    }

    /// Stops publishing an entity.
    pub(super) fn withdraw(&mut self, slot: Slot, farewell: Farewell) {
        let Some(owned) = self.entities.get_mut(slot) else { return };
        owned.count_rows.drain(..).for_each(|row| self.counts.subtract(row));
        let serial = owned.facts.entity.reference().serial();
        self.entities.farewells.entry(serial).or_insert(farewell);
        self.entities.strays.remove(&slot);
        self.publisher.remove(slot.0);
    }

    /// Files an entity that we own under its topics and its counts, and notes whether it is past the border.
    #[inline]
    fn file(&mut self, slot: Slot, facts @ Facts { entity, place, wide_radius, .. }: Facts) {
        let mut topics = SmallVec::<[Topic; 8]>::new();
        self.engine.authority().topics(slot, |topic| topics.push(topic));
        let wide =
            place.zip(wide_radius).map(|(place, radius)| Wide { space: place.space, point: place.point, radius });
        self.publisher.write(slot.0, entity.reference().serial(), &topics, wide);
        self.count(slot);
        if self.engine.authority().has_children(slot) {
            let mut keys = SmallVec::new();
            self.engine.authority().possible_counts(slot, |key| keys.push(key));
            let has_changed = self.entities.places_of_parents.insert(slot, keys.clone()) != Some(keys);
            self.entities.unsettled.extend(has_changed.then_some(slot));
        }
        if self.destination(facts).is_some() {
            self.entities.strays.insert(slot);
        }
    }

    /// Files descendants under their roots, once all that the tick wrote is in the publisher.
    fn settle_families(&mut self) {
        let mut slots = std::mem::take(&mut self.entities.unsettled);
        slots.retain(|&slot| {
            self.entities.get_mut(slot).is_some_and(|it| self.engine.authority().slot(it.facts.entity) == Some(slot))
        });
        slots.sort_unstable();
        slots.dedup();
        (0..slots.len()).for_each(|index| slots.extend(self.engine.authority().descendants(slots[index])));
        for slot in slots {
            if self.entities.get_mut(slot).is_some_and(|owned| owned.handed_to.is_none()) {
                self.publisher.set_root(slot.0, self.engine.authority().root(slot).0);
                self.count(slot);
            }
        }
    }

    #[inline]
    fn count(&mut self, slot: Slot) {
        let mut keys = SmallVec::<[CountKey; 2]>::new();
        self.engine.authority().counts(slot, |key| keys.push(key));
        if let Some(Owned { count_rows, .. }) = self.entities.get_mut(slot)
            && !count_rows.iter().map(|&row| self.counts.key(row)).eq(keys.iter().copied())
        {
            count_rows.drain(..).for_each(|row| self.counts.subtract(row));
            count_rows.extend(keys.into_iter().map(|key| self.counts.add(key)));
        }
    }

    pub(super) fn publish(&mut self) {
        if self.is_due(self.engine.authority().wide_match_hz()) {
            self.publisher.refresh_wide();
        }
        let (authority, OwnedEntities { by_slot, changes, change_of, farewells, .. }) =
            (self.engine.authority(), &mut self.entities);
        let owned = |row: u32| by_slot[row as usize].as_ref().expect("what is published is owned");
        let encode = |notice, out: &mut Vec<u8>| match notice {
            Notice::Spawn(slot) => {
                let velocity = authority.coasting_velocity(owned(slot).facts.entity);
                let delta = Delta { needs_state: true, velocity, ..Delta::default() };
                owned(slot).put_change(authority, Slot(slot), delta, out);
            }
            Notice::Update(slot) => {
                let Range { start, end } = change_of[Slot(slot).index()];
                out.extend_from_slice(&changes[start as usize..end as usize]);
            }
            Notice::Forget(slot) => record::put_forget(owned(slot).facts.entity, owned(slot).epoch, out),
            Notice::Remove(serial) => match farewells[&serial] {
                Farewell { epoch, handed_to: None } => record::put_forget(entity_with_serial(serial), epoch, out),
                Farewell { epoch, handed_to: Some((to, numbers)) } => {
                    record::put_handed(entity_with_serial(serial), epoch, to, numbers, out);
                }
            },
        };
        let batches = self.publisher.flush(|region| authority.spaces().extent(region), encode);
        for batch in batches.iter().chain(self.counts.flush()) {
            self.post.send(Address::Gateways(batch.recipients), &Message::Batch, &batch.bytes);
            for slot in batch.recipients.slots() {
                self.gateways.entry(slot).and_modify(|link| link.batches += 1);
            }
        }
        farewells.clear();
        changes.clear();
    }
}
