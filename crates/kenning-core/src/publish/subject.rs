//! The entity that an event is about, with all that decides who holds it. It outlives the entity, and needs no replica.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::handles::{Entity, RealmKey};
use crate::index::{GroupKey, Presence};
use crate::metric::Fine;
use crate::write::World;

/// An entity at one moment. `R` names its realm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting<R = RealmKey> {
    pub(crate) place: Option<(R, Fine)>,
    pub(crate) archetype: u16,
    pub(crate) mask: u32,
    pub(crate) groups: SmallVec<[GroupKey; 1]>,
    /// In fine units.
    pub(crate) wide_radius: Option<f32>,
    /// Its network id on this node, if it has one.
    #[serde(skip)]
    pub(crate) id: Option<u32>,
}

impl Sighting {
    /// A live entity, as it has been written.
    pub(crate) fn of(entity: Entity, world: &World) -> Option<Self> {
        let (record, slot) = (world.entities.get(entity)?, world.entities.slot(entity));
        let (archetype, store) =
            (world.rules.archetype(record.archetype), &world.stores[usize::from(record.archetype)]);
        let key = |field: usize| store.integer(record.field_row, field, &archetype.fields);
        let groups = archetype.memberships.iter().map(|&(set, field)| GroupKey { set, key: key(field) });
        let realm = record.realm.map(|realm| &world.realms[realm]);
        Some(Self {
            place: realm.map(|realm| (realm.id.0, realm.metric.fine(world.position(slot)))),
            archetype: record.archetype,
            mask: world.mask(record),
            groups: groups.filter(|group| group.key != 0).collect(),
            wide_radius: realm.and_then(|realm| Some((realm.wide.get(&slot)? * realm.metric.scale) as f32)),
            id: world.replicas_of(record).map(|_| record.id),
        })
    }

    /// The same entity as its replica has it, which is what holding goes by.
    fn as_replicated(&self, presence: Presence<'_>, world: &World) -> Self {
        let groups = presence.groups(&world.rules).map(|(group, _)| group).collect();
        Self { place: self.place.map(|(realm, _)| (realm, presence.at)), groups, ..*self }
    }

    fn at_tick(&self, tick: u64, world: &World) -> Option<Self> {
        let replicas = match self.place {
            Some((realm, _)) => &world.realms.space(realm)?.replicas,
            None => &world.unplaced.replicas,
        };
        let id = self.id.filter(|id| replicas.ids().contains(id))?;
        Some(self.as_replicated(replicas.history(id, tick).0?, world))
    }
}

impl<R> Sighting<R> {
    /// The same, with its realm named in another way.
    pub(crate) fn rename_realm<S>(self, rename: impl FnOnce(R) -> Option<S>) -> Option<Sighting<S>> {
        let Self { place, archetype, mask, groups, wide_radius, .. } = self;
        let place = match place {
            Some((realm, at)) => Some((rename(realm)?, at)),
            None => None,
        };
        Some(Sighting { place, archetype, mask, groups, wide_radius, id: None })
    }
}

#[derive(Clone)]
pub(crate) struct Subject {
    pub entity: Entity,
    /// Until it is settled, the entity when the event was emitted, and at the end of a worker's tick. From then on, the
    /// entity before this tick's writes and after them.
    pub sightings: [Option<Sighting>; 2],
    /// Its last mask, once it is settled. What a tick hides is hidden from all that tick's events.
    pub mask: u32,
}

impl Subject {
    pub fn new(entity: Entity, emitted: Option<Sighting>, last: Option<Sighting>) -> Self {
        Self { entity, mask: last.as_ref().or(emitted.as_ref()).map_or(0, |it| it.mask), sightings: [emitted, last] }
    }

    pub(super) fn settle(&mut self, world: &World) {
        let [emitted, last] = std::mem::take(&mut self.sightings);
        let last = Sighting::of(self.entity, world).or(last);
        let before = emitted.as_ref().and_then(|emitted| emitted.at_tick(world.tick - 1, world));
        let after = match &last {
            Some(last) => last.at_tick(world.tick, world).or_else(|| Some(last.clone())),
            None => emitted.clone(),
        };
        // With no replica to say, it was as it was emitted, unless it has only just come to where it is.
        let is_elsewhere =
            |it: &Sighting| it.place.is_none() || last.as_ref().is_none_or(|last| last.place != it.place);
        self.sightings = [before.or(emitted.filter(is_elsewhere)), after];
        self.mask = world.last_mask(self.entity).unwrap_or(self.mask);
    }
}
