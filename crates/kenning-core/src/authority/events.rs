//! Encoding events, and noting what decides who is sent them.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::value::ValueError;

use super::Authority;
use crate::base::error::EmitError;
use crate::base::{Entity, Lineage, SessionKey, Visibility};
use crate::delta::{Emitted, EventSubject, Lookups, Secret, Sighting, Target, for_each_guarded};
use crate::schema::rules::FieldRules;

/// What a worker said of an entity that its event is about, or names.
#[derive(Clone, Copy)]
pub(super) struct Told {
    pub visibility: Visibility,
    pub parent: Option<Entity>,
    /// The teams that lit it in the mirror then, since only a gateway works out fog.
    pub light: u32,
}

impl Authority {
    /// How many events have been emitted since the last tick.
    pub(crate) fn emitted(&self) -> usize {
        self.events.emitted.len()
    }

    /// `target` is asked for only once the event has been encoded.
    pub(crate) fn emit(
        &mut self,
        index: usize,
        encode: impl Fn(usize, &FieldRules, &mut Vec<u8>) -> Result<(), ValueError>,
        target: impl FnOnce(&mut Self) -> Target,
    ) -> Result<(), EmitError> {
        let (store, bytes) = (&self.store, &mut self.events.bytes);
        let (event, start, mut encoded) = (&store.rules().events[index], bytes.len(), Ok(()));
        block::put(bytes, block::EVENT, |out| {
            out.size(index);
            encoded = event.fields.iter().enumerate().try_for_each(|(index, field)| {
                let start = out.len();
                let checked =
                    encode(index, field, out).and_then(|()| store.check_references(field, &out[start..], true));
                let (event, field) = (&event.name, &field.name);
                checked.map_err(|it| EmitError::Value { event: event.clone(), field: field.clone(), cause: it.into() })
            });
        });
        let (limit, is_reliable) = (store.rules().limits.event_bytes_per_tick as usize, event.reliable);
        encoded = encoded.and(if bytes.len() > limit { Err(EmitError::Full(limit)) } else { Ok(()) });
        if encoded.is_err() {
            bytes.truncate(start);
            return encoded;
        }
        let target = target(self);
        self.add_event(start, is_reliable, target, None);
        Ok(())
    }

    /// Takes the block that runs from `start` to the end of the bytes.
    pub(super) fn add_event(&mut self, start: usize, is_reliable: bool, target: Target, only: Option<SessionKey>) {
        let block = start..self.events.bytes.len();
        self.events.emitted.push(Emitted { block, is_reliable, target, only, secrets: 0..0 });
    }

    /// The route to the holders of an entity as it now is.
    pub(crate) fn holders(&mut self, entity: Entity) -> Target {
        let visibility = self.store.last_visibility_and_parent(entity).unwrap_or_default().0;
        self.add_subject(EventSubject { entity, emitted: self.sight(entity), last: None, visibility })
    }

    pub(super) fn add_subject(&mut self, subject: EventSubject) -> Target {
        self.events.subjects.push(subject);
        Target::Holders(self.events.subjects.len() - 1)
    }

    pub(super) fn sight(&self, entity: Entity) -> Option<Sighting> {
        let (slot, record) = self.store.entities().find(entity)?;
        let realm = record.realm().map(|realm| (realm, &self.store.realms()[realm].metric));
        Some(Sighting {
            place: realm.map(|(realm, metric)| (realm, metric.fine(self.position(slot)))),
            archetype: record.archetype(),
            parent: self.parent_of(slot).map(|(parent, _)| parent),
            groups: self.store.fields(record).groups().collect(),
            wide_radius: realm
                .zip(self.store.wide_radius(slot))
                .map(|((_, metric), radius)| (radius * metric.scale) as f32),
            settled_in: (!self.store.is_new(slot)).then_some(slot),
        })
    }

    /// The teams that light a live entity.
    pub(super) fn light_on(&self, entity: Entity) -> Option<u32> {
        Some(self.store.fields(self.store.entities().get(entity)?).light().unwrap_or(0))
    }

    /// Those of an entity, for the event with this index.
    fn visibility_and_parent_in(&self, event: usize, entity: Entity) -> Option<(Visibility, Option<Entity>)> {
        let Some(&Told { visibility, parent, light }) = self.told.get(&(event, entity)) else {
            return self.store.last_visibility_and_parent(entity);
        };
        let lit = (visibility.dark != 0).then(|| !visibility.dark | self.light_on(entity).unwrap_or(light));
        Some((Visibility::new(visibility.tags, lit), parent))
    }

    /// Notes how the tick's writes have left the entities that its events are about, or name.
    pub(super) fn settle_events(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        for (index, event) in events.emitted.iter_mut().enumerate() {
            let lineage = |entity| Lineage::trace(entity, |it| self.visibility_and_parent_in(index, it));
            match &mut event.target {
                Target::Holders(subject) => {
                    let subject = &mut events.subjects[*subject];
                    subject.last = self.sight(subject.entity).or(subject.last.take());
                    let last = self.visibility_and_parent_in(index, subject.entity);
                    subject.visibility = last.map_or(subject.visibility, |(visibility, _)| visibility);
                }
                Target::Controller(entity, place) => {
                    *place = events.controlled.len();
                    events.controlled.push(lineage(*entity).unwrap_or_else(|| Lineage::of(*entity, Visibility::ALL)));
                }
                _ => {}
            }
            let first = events.secrets.len();
            for_each_guarded(&events.bytes[event.block.clone()], self.store.rules(), |field, place, target| {
                events.secrets.push(Secret { place, lineage: field.shown_to(target, || lineage(target)) });
            });
            event.secrets = first..events.secrets.len();
        }
        self.events = events;
        self.told.clear();
    }
}
