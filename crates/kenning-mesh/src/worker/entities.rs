//! From what the application wrote to the batches that gateways get.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use foldhash::HashMap;
use kenning_core::node::{CountKey, Exported, Facts, LastTick, Node, Written, prefetch_all};
use kenning_core::{Entity, Topic};
use smallvec::SmallVec;

use super::Worker;
use crate::Address;
use crate::message::Message;
use crate::publisher::{AHEAD, Notice, Wide};
use crate::record::{self, Delta};

/// A worker's hold on the entity in one slot.
pub(super) struct Tenure {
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
pub(super) struct Tenures {
    by_slot: Vec<Option<Tenure>>,
    /// This tick's records of changes, written while each entity is in the cache, and each slot's among them.
    changes: Vec<u8>,
    change_of: Vec<Range<u32>>,
    /// By slot, those that the game gave in this tick.
    velocities: HashMap<u32, [f64; 3]>,
    /// By serial, for those that the next flush removes.
    farewells: HashMap<u64, Farewell>,
    /// The slots of those that are past the border.
    pub strays: BTreeSet<u32>,
    /// Those that have been handed over and are still here, each with its epoch and the tick of its going.
    pub ghosts: VecDeque<(Entity, u64, u64)>,
}

impl Tenures {
    pub fn get_mut(&mut self, slot: u32) -> Option<&mut Tenure> {
        self.by_slot.get_mut(slot as usize)?.as_mut()
    }

    pub fn take(&mut self, slot: u32) -> Option<Tenure> {
        self.strays.remove(&slot);
        self.by_slot.get_mut(slot as usize)?.take()
    }

    pub fn begin(&mut self, slot: u32, facts: Facts, epoch: u64, tick: u64) {
        self.by_slot.resize_with(self.by_slot.len().max(slot as usize + 1), || None);
        self.change_of.resize(self.by_slot.len(), 0..0);
        let (handed_to, count_rows) = Default::default();
        self.by_slot[slot as usize] =
            Some(Tenure { facts, epoch, handed_to, count_rows, last_move: (tick, LastTick::Placed) });
    }
}

impl Tenure {
    fn move_on(&mut self, facts: Facts, written: &Written, node: &Node) -> Delta {
        let (old, tick) = (std::mem::replace(&mut self.facts, facts), node.server.last_tick());
        let mut delta = Delta {
            fields: written.fields,
            has_moved: old.place != facts.place,
            is_teleport: written.is_teleport,
            velocity: written.velocity,
            needs_state: old.wide_radius != facts.wide_radius,
        };
        let Some((old, new)) = old.place.zip(facts.place) else { return delta };
        delta.needs_state |= old.space != new.space;
        if delta.is_teleport || old.space != new.space {
            self.last_move = (tick, LastTick::Placed);
        } else if delta.has_moved {
            let step = [0, 1, 2].map(|axis| (new.point[axis] - old.point[axis]) as f32);
            let (moved_at, last) = std::mem::replace(&mut self.last_move, (tick, LastTick::Stepped(step)));
            let last = if moved_at + 1 >= tick { last } else { LastTick::Stepped([0.0; 3]) };
            delta.is_teleport = node.teleport_test(written.slot).is_some_and(|test| test.is_teleport(step, last));
        }
        if let Some(velocity) = delta.velocity {
            let tick_hz = f64::from(node.server.catalog().tick_hz);
            self.last_move = (tick, LastTick::Stepped(velocity.map(|metres| (metres / tick_hz) as f32)));
        }
        delta
    }

    fn put_change(&self, node: &Node, slot: u32, delta: Delta, out: &mut Vec<u8>) {
        match delta.needs_state {
            true => record::put_state(node, slot, self.epoch, delta.is_teleport, out),
            false => record::put_update(node, slot, &self.facts, delta, out),
        }
        delta.velocity.into_iter().for_each(|velocity| record::put_velocity(self.facts.entity, velocity, out));
    }
}

impl Worker {
    pub(super) fn follow_entities(&mut self, exported: &Exported) {
        for &(slot, entity) in &exported.despawned {
            // It may have come back to the same slot since, from another worker.
            let is_back = self.node.slot(entity) == Some(slot);
            if !is_back && self.tenures.get_mut(slot).is_some_and(|tenure| tenure.facts.entity == entity) {
                self.end_tenure(slot);
            }
        }
        for (place, written) in exported.written.iter().enumerate() {
            if let Some(&Written { slot, .. }) = exported.written.get(place + AHEAD) {
                self.node.prefetch_slot(slot);
                self.tenures.by_slot.get(slot as usize).into_iter().for_each(prefetch_all);
                self.publisher.prefetch(slot);
            }
            self.follow_write(written);
        }
    }

    #[inline]
    fn follow_write(&mut self, written: &Written) {
        let (slot, facts, tenures) = (written.slot, self.node.facts(written.slot), &mut self.tenures);
        tenures.velocities.extend(written.velocity.map(|velocity| (slot, velocity)));
        let Some(Some(tenure)) = tenures.by_slot.get_mut(slot as usize) else {
            tenures.begin(slot, facts, 0, self.node.server.last_tick());
            return self.file(slot, facts);
        };
        let delta = tenure.move_on(facts, written, &self.node);
        match tenure.handed_to {
            Some(_) if delta == Delta::default() => {}
            Some(to) => tenure.put_change(&self.node, slot, delta, &mut self.peers[usize::from(to)].writes),
            None => {
                let start = tenures.changes.len() as u32;
                tenure.put_change(&self.node, slot, delta, &mut tenures.changes);
                tenures.change_of[slot as usize] = start..tenures.changes.len() as u32;
                self.file(slot, facts);
            }
        }
    }

    /// For an entity that is gone from the server.
    pub(super) fn end_tenure(&mut self, slot: u32) {
        let Some(&mut Tenure { facts, epoch, handed_to, .. }) = self.tenures.get_mut(slot) else { return };
        match handed_to {
            Some(to) => record::put_forget(facts.entity, epoch, &mut self.peers[usize::from(to)].writes),
            None => self.withdraw(slot, Farewell { epoch, handed_to: None }),
        }
        self.tenures.take(slot);
    }

    /// Stops publishing an entity.
    pub(super) fn withdraw(&mut self, slot: u32, farewell: Farewell) {
        let Some(tenure) = self.tenures.get_mut(slot) else { return };
        tenure.count_rows.drain(..).for_each(|row| self.counts.subtract(row));
        let serial = tenure.facts.entity.reference().serial();
        self.tenures.farewells.entry(serial).or_insert(farewell);
        self.tenures.strays.remove(&slot);
        self.publisher.remove(slot);
    }

    /// Files an entity that we own under its topics and its counts, and notes whether it is past the border.
    #[inline]
    fn file(&mut self, slot: u32, Facts { entity, place, wide_radius, .. }: Facts) {
        let mut topics = SmallVec::<[Topic; 8]>::new();
        self.node.topics(slot, |topic| topics.push(topic));
        let wide =
            place.zip(wide_radius).map(|(place, radius)| Wide { space: place.space, point: place.point, radius });
        self.publisher.write(slot, entity.reference().serial(), &topics, wide);

        let mut keys = SmallVec::<[CountKey; 2]>::new();
        self.node.counts(slot, |key| keys.push(key));
        if let Some(Tenure { count_rows, .. }) = self.tenures.get_mut(slot)
            && !count_rows.iter().map(|&row| self.counts.key(row)).eq(keys.iter().copied())
        {
            count_rows.drain(..).for_each(|row| self.counts.subtract(row));
            count_rows.extend(keys.into_iter().map(|key| self.counts.add(key)));
        }
        if place.is_some_and(|place| self.next_owner(place).is_some()) {
            self.tenures.strays.insert(slot);
        }
    }

    pub(super) fn publish(&mut self) {
        if self.is_due(self.node.wide_match_hz()) {
            self.publisher.refresh_wide();
        }
        let (node, Tenures { by_slot, changes, change_of, velocities, farewells, .. }) =
            (&self.node, &mut self.tenures);
        let tenure = |slot: u32| by_slot[slot as usize].as_ref().expect("what is published has a tenure");
        let encode = |notice, out: &mut Vec<u8>| match notice {
            Notice::Spawn(slot) => {
                let delta = Delta { needs_state: true, velocity: velocities.get(&slot).copied(), ..Delta::default() };
                tenure(slot).put_change(node, slot, delta, out);
            }
            Notice::Update(slot) => {
                let Range { start, end } = change_of[slot as usize];
                out.extend_from_slice(&changes[start as usize..end as usize]);
            }
            Notice::Forget(slot) => record::put_forget(tenure(slot).facts.entity, tenure(slot).epoch, out),
            Notice::Remove(serial) => match farewells[&serial] {
                Farewell { epoch, handed_to: None } => record::put_forget(Node::entity(serial), epoch, out),
                Farewell { epoch, handed_to: Some((to, numbers)) } => {
                    record::put_handed(Node::entity(serial), epoch, to, numbers, out);
                }
            },
        };
        for batch in self.publisher.flush(|region| node.extent(region), encode).iter().chain(self.counts.flush()) {
            self.post.send(Address::Gateways(batch.recipients), &Message::Batch, &batch.bytes);
            for slot in batch.recipients.slots() {
                self.gateways.entry(slot).and_modify(|link| link.batches += 1);
            }
        }
        farewells.clear();
        changes.clear();
        velocities.clear();
    }
}
