//! All that sessions read, at one moment.

use super::{Encoder, Positionless, Readiness, Regions, Replicas, Tiles, Zone, Zones};
use crate::base::geometry::Cell;
use crate::base::{Entity, GroupKey, NetId, RealmKey, Slot, Tick};
use crate::delta::{Found, Region, Source, TickDelta, Topic, Topics, region_of};
use crate::schema::rules::{RealmRules, Rules};

#[derive(Clone, Copy)]
pub(crate) struct World<'a> {
    pub rules: &'a Rules,
    /// The last tick that the zones have had.
    pub tick: Tick,
    pub source: Source<'a>,
    zones: &'a Zones,
    /// Whether the zones have had every write of the source's. Between ticks they have not.
    is_in_step: bool,
}

impl Zones {
    /// Once they have applied a delta.
    pub fn world<'a>(&'a self, delta: &TickDelta<'a>) -> World<'a> {
        World { is_in_step: true, ..self.world_between_ticks(delta.source, delta.tick) }
    }

    pub fn world_between_ticks<'a>(&'a self, source: Source<'a>, tick: Tick) -> World<'a> {
        World { rules: source.rules, tick, source, zones: self, is_in_step: false }
    }
}

impl<'a> World<'a> {
    #[inline]
    pub fn realm(&self, realm: Option<RealmKey>) -> Option<&'a RealmRules> {
        self.source.realms.get(realm?)
    }

    #[inline]
    pub fn zone(&self, realm: Option<RealmKey>) -> Option<&'a Zone> {
        self.zones.zones.get(realm?)
    }

    #[inline]
    pub fn positionless(&self) -> &'a Positionless {
        &self.zones.positionless
    }

    #[inline]
    pub fn regions(&self) -> &'a Regions {
        &self.zones.regions
    }

    /// Where the replica with `id` is, for a session in `zone`.
    #[inline]
    pub fn home(&self, id: NetId, zone: Option<&'a Zone>) -> &'a Replicas {
        zone.filter(|_| id.is_positioned()).map_or(self.positionless().replicas(), Zone::replicas)
    }

    #[inline]
    pub fn find(&self, entity: Entity) -> Option<Found> {
        self.source.lookups.find(entity)
    }

    /// A live entity's replica, if it has one.
    #[inline]
    pub fn replica(&self, found: &Found) -> Option<(NetId, &'a Replicas)> {
        self.replica_in(found.slot, found.realm).filter(|_| self.is_in_step || !self.source.lookups.is_new(found.slot))
    }

    /// The replica of the entity that had a slot at the last tick, and was then in `realm`.
    #[inline]
    pub fn replica_in(&self, slot: Slot, realm: Option<RealmKey>) -> Option<(NetId, &'a Replicas)> {
        let replicas = if realm.is_some() { self.zone(realm)?.replicas() } else { self.positionless().replicas() };
        Some((self.zones.ids.get(slot.index())?.some()?, replicas))
    }

    /// The id of a live entity, if it is in this realm.
    #[inline]
    pub fn id_in(&self, entity: Entity, realm: Option<RealmKey>) -> Option<NetId> {
        self.replica(&self.find(entity).filter(|found| realm.is_some() && found.realm == realm)?).map(|(id, _)| id)
    }

    /// The same, or if it is positionless.
    #[inline]
    pub fn id_from(&self, entity: Entity, realm: Option<RealmKey>) -> Option<NetId> {
        self.replica(&self.find(entity).filter(|found| found.realm.is_none() || found.realm == realm)?)
            .map(|(id, _)| id)
    }

    /// The live entity that has an id, for a session in `realm`.
    pub fn entity_with(&self, id: NetId, realm: Option<RealmKey>) -> Option<Entity> {
        let entity = self.source.lookups.entity(self.home(id, self.zone(realm)).slot_of(id)?)?;
        let found = self.find(entity).filter(|found| found.realm.is_none() || found.realm == realm)?;
        (self.replica(&found)?.0 == id).then_some(entity)
    }

    #[inline]
    pub fn encoder(&self) -> Encoder<'a> {
        Encoder::new(self.source, &self.zones.versions, self.tick)
    }

    /// Whether any zone's changes in this tick are too many for the nearer caches.
    pub fn has_large_changes(&self) -> bool {
        self.zones.zones.values().any(|zone| zone.sorted().of_tick(self.tick).is_large())
    }

    /// Whether anything is attached in any zone.
    #[inline]
    pub fn has_families(&self) -> bool {
        self.zones.has_families
    }

    /// The counts behind a realm's aggregates.
    pub fn tiles(&self, realm: RealmKey, zone: &'a Zone) -> &'a [Tiles] {
        self.readiness().filter(|_| !self.counts_tiles(realm)).map_or(&zone.tiles, |readiness| readiness.tiles(realm))
    }

    /// Whether those are of its own replicas.
    pub fn counts_tiles(&self, realm: RealmKey) -> bool {
        self.zones.counts_tiles(&self.source.realms[realm])
    }

    /// What they are made from.
    pub fn counted_topic(&self, realm: RealmKey) -> Topic {
        (if self.counts_tiles(realm) { Topic::Space } else { Topic::Counts })(self.source.realms[realm].space)
    }

    #[inline]
    fn readiness(&self) -> Option<&'a Readiness> {
        self.zones.readiness.as_deref()
    }

    /// Whether there can be a topic that is not [ready](Self::is_ready).
    #[inline]
    pub fn is_mirrored(&self) -> bool {
        self.zones.is_mirrored()
    }

    /// Whether all of a topic is here. One that is not is never taken for empty. In one process all are.
    #[inline]
    pub fn is_ready(&self, topic: Topic) -> bool {
        self.readiness().is_none_or(|readiness| readiness.ready.has(topic))
    }

    #[inline]
    pub fn are_ready(&self, topics: Topics) -> bool {
        self.readiness().is_none_or(|readiness| readiness.ready.has_all(topics))
    }

    #[inline]
    pub fn is_group_ready(&self, group: GroupKey) -> bool {
        self.is_ready(Topic::Group(group.set, group.key))
    }

    #[inline]
    pub fn is_cell_ready(&self, realm: Option<RealmKey>, cell: Cell) -> bool {
        let is_ready =
            |realm: &RealmRules| self.is_ready(Topic::Region(Region { space: realm.space, at: region_of(cell) }));
        !self.is_mirrored() || self.realm(realm).is_none_or(is_ready)
    }

    /// Whether an entity is here, or is known to be nowhere.
    pub fn is_entity_ready(&self, entity: Entity) -> bool {
        self.is_ready(Topic::Entity(entity.reference().serial())) || self.find(entity).is_some()
    }
}
