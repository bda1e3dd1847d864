//! From what the application wrote to the batches that gateways get.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kenning_core::mesh::{
    Authority, Change, CountKey, Facts, Filing, Recent, Slot, TickExport, Written, entity_with_serial, prefetch_all,
};
use kenning_core::{Entity, Region, Topic};
use smallvec::SmallVec;

use super::Worker;
use crate::Address;
use crate::layout::Territory;
use crate::message::{Message, Whereabouts};
use crate::publisher::{AHEAD, Mask, Notice, Wide};
use crate::record;

/// An entity that this worker owns. A cache line.
#[repr(align(64))]
pub(super) struct Owned {
    pub entity: Entity,
    pub epoch: u64,
    /// What happened to it in one tick, and which that was.
    change: (Change, u64),
    /// The region in which it can go anywhere with no change to its topics, its counts, its ghosts or its worker.
    inland: Option<[i32; 3]>,
    /// Whether the worker that it came from may yet take it back.
    pub is_on_trial: bool,
}

/// The last that subscribers hear from us of an entity.
#[derive(Clone, Copy)]
pub(super) struct Farewell {
    pub epoch: u64,
    /// The worker, with its epoch and the handover's number.
    pub handed_to: Option<(u16, [u64; 2])>,
}

#[derive(Default)]
pub(super) struct OwnedEntities {
    by_slot: Vec<Option<Owned>>,
    len: usize,
    /// For each that is counted, its rows among the counts.
    count_rows: HashMap<Slot, SmallVec<[u32; 2]>>,
    /// By serial, for those that the next flush removes.
    farewells: HashMap<u64, Farewell>,
    /// The slots of those whose descendants may have another root or other counts.
    unsettled: Vec<Slot>,
    /// For each parent, the counts that it would be in if all counted it.
    places_of_parents: HashMap<Slot, SmallVec<[CountKey; 2]>>,
    /// The slots of those that may be past the border before they are next filed, or are on a ghost.
    pub strays: BTreeSet<Slot>,
    /// Those of them that a border has moved past, and that have no hysteresis.
    pub displaced: BTreeSet<Slot>,
    /// The slots of those that were on a ghost that has just been adopted. A gateway may have let go of that meanwhile.
    pub rejoined: Vec<Slot>,
    /// Those that have lately been handed back.
    pub unwelcome: Recent<Entity, ()>,
    exact_records: Vec<u8>,
}

impl OwnedEntities {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, slot: Slot) -> Option<&Owned> {
        self.by_slot.get(slot.index())?.as_ref()
    }

    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut Owned> {
        self.by_slot.get_mut(slot.index())?.as_mut()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..).zip(&self.by_slot).filter(|(_, owned)| owned.is_some()).map(|(slot, _)| Slot(slot))
    }

    /// For a slot that has none.
    pub fn begin(&mut self, slot: Slot, entity: Entity, epoch: u64, is_on_trial: bool) -> &mut Owned {
        self.by_slot.resize_with(self.by_slot.len().max(slot.index() + 1), || None);
        self.len += 1;
        self.by_slot[slot.index()].insert(Owned {
            entity,
            epoch,
            change: Default::default(),
            inland: None,
            is_on_trial,
        })
    }

    /// Appends the record for a publisher's notice, if there is anything to say.
    #[inline]
    pub fn encode(&self, notice: Notice, authority: &Authority, tick: u64, out: &mut Vec<u8>) {
        let owned = |slot: u32| self.get(Slot(slot)).expect("what is published is owned");
        match notice {
            Notice::Spawn(slot) => record::put_state(authority, Slot(slot), owned(slot).epoch, false, out),
            Notice::Update(slot) => match *owned(slot) {
                Owned { change: (change, at), .. } if at != tick || change == Change::default() => {}
                Owned { change: (change, _), epoch, .. } if change.needs_state => {
                    record::put_state(authority, Slot(slot), epoch, change.is_teleport, out);
                }
                Owned { change: (change, _), entity, .. } => {
                    record::put_update(authority, Slot(slot), entity, change, out)
                }
            },
            Notice::Forget(slot) => record::put_forget(owned(slot).entity, owned(slot).epoch, out),
            Notice::Remove(serial) => match self.farewells[&serial] {
                Farewell { epoch, handed_to: None } => record::put_forget(entity_with_serial(serial), epoch, out),
                Farewell { epoch, handed_to: Some((to, numbers)) } => {
                    record::put_handed(entity_with_serial(serial), epoch, to, numbers, out);
                }
            },
        }
    }
}

impl Worker {
    pub(super) fn follow_entities(&mut self, export: &TickExport) {
        for &(slot, entity) in &export.despawned {
            // It may have come back to the same slot since, from another worker.
            let is_back = self.engine.authority().slot(entity) == Some(slot);
            if !is_back && self.entities.get(slot).is_some_and(|owned| owned.entity == entity) {
                self.disown(slot);
            }
        }
        for (place, written) in export.written.iter().enumerate() {
            if let Some(&Written { slot, change, .. }) = export.written.get(place + AHEAD) {
                self.entities.by_slot.get(slot.index()).into_iter().for_each(prefetch_all);
                (change != Change::default()).then(|| self.publisher.prefetch(slot.0));
            }
            self.follow_write(written);
        }
        while let Some(slot) = self.entities.rejoined.pop() {
            let written =
                Written { slot, change: Change { needs_state: true, ..Change::default() }, filing: Filing::Unknown };
            self.entities.get(slot).is_some().then(|| self.follow_write(&written));
        }
        self.follow_borders();
        self.settle_families();
    }

    #[inline]
    fn follow_write(&mut self, &Written { slot, change, filing }: &Written) {
        let (authority, tick) = (self.engine.authority(), self.engine.server().last_tick());
        let owned = match self.entities.get_mut(slot) {
            Some(owned) => owned,
            None if authority.source_of(slot).is_some() => return,
            None => self.entities.begin(slot, authority.handle(slot), 0, false),
        };
        if owned.change.1 != tick {
            owned.change = (Change::default(), tick);
        }
        owned.change.0 |= change;
        if filing != Filing::Same && owned.inland.map(Filing::Near) != Some(filing) {
            let is_kin =
                || authority.is_child(slot) || authority.has_children(slot) || self.publisher.has_family(slot.0);
            self.entities.unsettled.extend((change.needs_state && is_kin()).then_some(slot));
            self.file(slot);
        } else if change != Change::default() {
            self.publisher.touch(slot.0);
            self.dialects.own.layout.ghost_margin.is_some().then(|| self.ghosts.publisher.touch(slot.0));
        }
    }

    /// For an entity that has been despawned, if a slot still has one.
    pub(super) fn disown(&mut self, slot: Slot) {
        let Some(&Owned { entity, epoch, .. }) = self.entities.get(slot) else { return };
        (epoch > 0).then(|| self.note_fate(entity, Whereabouts::Despawned));
        self.withdraw(slot, Farewell { epoch, handed_to: None });
    }

    /// Stops publishing an entity, and owning it.
    pub(super) fn withdraw(&mut self, slot: Slot, farewell: Farewell) {
        let entities = &mut self.entities;
        let Some(owned) = entities.by_slot[slot.index()].take() else { return };
        entities.len -= 1;
        entities.count_rows.remove(&slot).into_iter().flatten().for_each(|row| self.counts.subtract(row));
        entities.farewells.entry(owned.entity.reference().serial()).or_insert(farewell);
        entities.places_of_parents.remove(&slot);
        [&mut entities.strays, &mut entities.displaced].into_iter().for_each(|slots| _ = slots.remove(&slot));
        [&mut self.publisher, &mut self.ghosts.publisher].into_iter().for_each(|publisher| publisher.remove(slot.0));
    }

    /// Files an entity that we own under its topics and its counts, and notes whether it is near the border.
    pub(super) fn file(&mut self, slot: Slot) {
        let (authority, mut topics) = (self.engine.authority(), SmallVec::<[Topic; 8]>::new());
        let facts @ Facts { entity, place, wide_radius, .. } = authority.facts(slot);
        authority.topics(slot, |topic| topics.push(topic));
        let wide =
            place.zip(wide_radius).map(|(place, radius)| Wide { space: place.space, point: place.point, radius });
        self.publisher.write(slot.0, entity.reference().serial(), &topics, wide);

        let realm = place.and_then(|place| self.realms.open.get(&place.space));
        let is_inland = |region: &Region| {
            realm.is_some_and(|realm| !realm.has_counts && self.is_inland(*region, &realm.territory, realm.slack))
        };
        let region = if let Some(&Topic::Region(region)) = topics.first() { Some(region) } else { None };
        let inland = region.filter(|region| facts.parent.is_none() && is_inland(region)).map(|region| region.at);
        let is_stray = (inland.is_none() || self.is_draining()) && self.is_near_border(facts);
        self.entities.strays.extend(is_stray.then_some(slot));
        self.entities.get_mut(slot).into_iter().for_each(|owned| owned.inland = inland);
        self.file_ghost(slot, facts, region.is_some() && inland.is_none());
        self.count(slot);
        if self.engine.authority().has_children(slot) {
            let mut keys = SmallVec::new();
            self.engine.authority().possible_counts(slot, |key| keys.push(key));
            let has_changed = self.entities.places_of_parents.insert(slot, keys.clone()) != Some(keys);
            self.entities.unsettled.extend(has_changed.then_some(slot));
        }
    }

    /// Whether no other worker has any interest in a region.
    pub(super) fn is_inland(&self, region: Region, territory: &Territory, slack: f64) -> bool {
        let is_ours =
            |extent| territory.near(extent, self.ghost_reach(slack) + slack).all(|it| it == self.identity.index);
        self.engine.authority().spaces().extent(region).is_some_and(is_ours)
    }

    /// Files descendants under their roots, once all that the tick wrote is in the publisher.
    fn settle_families(&mut self) {
        let mut slots = std::mem::take(&mut self.entities.unsettled);
        slots.retain(|&slot| self.entities.get(slot).is_some());
        slots.sort_unstable();
        slots.dedup();
        (0..slots.len()).for_each(|index| slots.extend(self.engine.authority().descendants(slots[index])));
        for slot in slots {
            if self.entities.get(slot).is_some() {
                let root = self.engine.authority().root(slot).0;
                self.publisher.set_root(slot.0, root);
                self.dialects.own.layout.ghost_margin.is_some().then(|| self.ghosts.publisher.set_root(slot.0, root));
                self.count(slot);
            }
        }
    }

    #[inline]
    fn count(&mut self, slot: Slot) {
        let (mut keys, all) = (SmallVec::<[CountKey; 2]>::new(), &mut self.entities.count_rows);
        self.engine.authority().counts(slot, |key| keys.push(key));
        if !all.get(&slot).into_iter().flatten().map(|&row| self.counts.key(row)).eq(keys.iter().copied()) {
            all.remove(&slot).into_iter().flatten().for_each(|row| self.counts.subtract(row));
            all.extend((!keys.is_empty()).then(|| (slot, keys.into_iter().map(|key| self.counts.add(key)).collect())));
        }
    }

    pub(super) fn publish(&mut self) {
        if self.is_due(self.engine.authority().limits().wide_match_hz) {
            self.publisher.refresh_wide();
        }
        let (authority, tick) = (self.engine.authority(), self.last_tick());
        let encode = |notice, out: &mut Vec<u8>| self.entities.encode(notice, authority, tick, out);
        let batches = self.publisher.flush(|region| authority.spaces().extent(region), encode);
        for batch in batches.iter().chain(self.counts.flush()).filter(|batch| !batch.bytes.is_empty()) {
            self.post.send(Address::Gateways(batch.recipients), &Message::Batch(tick), &batch.bytes);
            for slot in batch.recipients.slots() {
                self.gateways.entry(slot).and_modify(|link| link.batches += 1);
            }
        }
        self.publish_exact_points();
        self.publish_ghosts();
        self.entities.farewells.clear();
    }

    /// Owner state has the exact position, which a course is only near.
    fn publish_exact_points(&mut self) {
        let (authority, tick, out) = (self.engine.authority(), self.last_tick(), &mut self.entities.exact_records);
        for (&gateway, link) in &mut self.gateways {
            out.clear();
            for (entity, is_new) in link.exact_entities() {
                let is_due = |&slot: &Slot| {
                    authority.is_mover(slot)
                        || is_new && authority.source_of(slot).is_none() && authority.course(slot).is_some()
                };
                if let Some(slot) = authority.slot(entity).filter(is_due) {
                    record::put_update(authority, slot, entity, Change { has_landed: true, ..Change::default() }, out);
                }
            }
            if !out.is_empty() {
                self.post.send(Address::Gateways(Mask::of(gateway)), &Message::Batch(tick), out);
                link.batches += 1;
            }
        }
    }
}
