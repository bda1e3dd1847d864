//! A gateway's copy of the entities that its sessions need.
//!
//! A replicator reads field values and positions where they lie, so a gateway must keep them. They are in an authority's
//! tables, under `Scope::Mirror`, so motions are fitted and the tick's delta is found by the code that a single server runs.

use kenning_wire::block;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::value;

use super::events::Told;
use super::{Authority, Facts, Place, Recipients, RelayedEvent, RelayedRoute, WrittenPoint};
use crate::base::geometry::is_somewhere;
use crate::base::{Entity, GroupKey, RealmId, Visibility};
use crate::delta::{EventSubject, Lookups, Sighting, Target};
use crate::motion::LastTick;
use crate::schema::Realm;

/// All that a gateway's bus may do to its copy of the world. What it writes between two ticks is the next one's delta.
///
/// It is checked, since clients trust what they are sent.
pub struct Mirror<'a>(&'a mut Authority);

impl<'a> Mirror<'a> {
    #[inline]
    pub(crate) fn of(authority: &'a mut Authority) -> Self {
        Self(authority)
    }

    /// As [`Authority::open_realm`].
    pub fn open_realm(&mut self, name: &str, realm: Realm) -> Option<RealmId> {
        self.0.open_realm(name, realm)
    }

    /// Whether an entity that has been out of touch has teleported to where it now is. It has not if it could have walked there in
    /// so many `steps`, or if that is one more step like its last.
    pub fn has_jumped(&self, Facts { entity, place, parent, .. }: Facts, steps: f32) -> bool {
        let Some((slot, test)) = self.0.slot(entity).and_then(|slot| Some((slot, self.0.teleport_test(slot)?))) else {
            return false;
        };
        // A child goes as fast as its parent does, and a change of parent has a test of its own.
        let Some(Place { point, .. }) = place.filter(|_| parent.or(self.0.parent_of(slot)).is_none()) else {
            return false;
        };
        let (old, ticks) = (self.0.position(slot), self.0.written_every(slot) as f32);
        let way = [0, 1, 2].map(|axis| (point[axis] - old[axis]) as f32);
        let last = self.0.movers.pace(slot, &self.0.store).map(|metres| metres * ticks);
        test.is_teleport(way.map(|metres| metres / steps), LastTick::Stepped([0.0; 3]))
            && test.is_teleport(way, LastTick::Stepped(last))
    }

    /// Starts loading what it takes to move these entities.
    #[inline]
    pub fn prefetch(&self, entities: impl Iterator<Item = Entity>) {
        let Authority { store, movers, .. } = &*self.0;
        entities.filter_map(|entity| store.entities().get(entity)).for_each(|record| movers.prefetch(record));
    }

    /// As [`Authority::restate`].
    pub fn restate(&mut self, facts: Facts, fields: &[u8], is_teleport: bool) -> Decoded<()> {
        self.0.restate(facts, fields, is_teleport)
    }

    /// As [`Authority::link_families`].
    pub fn link_families(&mut self) {
        self.0.link_families();
    }

    /// As [`Authority::amend`].
    #[inline]
    pub fn amend(
        &mut self,
        entity: Entity,
        point: Option<WrittenPoint>,
        is_teleport: bool,
        fields: u64,
        values: &[u8],
    ) -> Decoded<()> {
        self.0.amend(entity, point, is_teleport, fields, values)
    }

    /// As [`Authority::amend_velocity`].
    pub fn amend_velocity(&mut self, entity: Entity, velocity: [f64; 3]) {
        self.0.amend_velocity(entity, velocity);
    }

    /// Drops an entity, if it is here. It has gone already if its realm has closed.
    pub fn forget(&mut self, entity: Entity) {
        _ = self.0.despawn(entity);
    }

    /// Replaces the opaque tiles of one chunk of a realm's fog.
    pub fn set_walls(&mut self, realm: RealmId, chunk: u32, opaque: u64) -> Decoded<()> {
        let grid = self.0.store.realms().get(realm.0).and_then(|rules| rules.fog);
        self.0.fog.set_wall_chunk(realm.0, &grid.ok_or(Malformed("a wall is in a realm with no fog"))?, chunk, opaque)
    }

    /// Says whether all the walls of a realm are here. While they are not, as at first, nothing is lit there.
    pub fn set_charted(&mut self, realm: RealmId, is_charted: bool) {
        let grid = self.0.store.realms().get(realm.0).and_then(|rules| rules.fog);
        grid.into_iter().for_each(|grid| self.0.fog.set_charted(realm.0, &grid, is_charted));
    }

    /// Emits an event that a worker's application emitted. That worker's word on who may see an entity counts, unless
    /// the entity `is_anothers`. The mirror may be behind, and is never sent the writes that come just before a despawn.
    pub fn emit(
        &mut self,
        recipients: Recipients,
        event: &RelayedEvent,
        is_anothers: impl Fn(Entity) -> bool,
    ) -> Decoded<()> {
        let is_reliable = self.check_event(&event.block)?;
        let target = match recipients {
            Recipients::One(session) => Some(Target::Session(session.0)),
            Recipients::Many(route) => self.target_of(route)?,
        };
        if let Some(target) = target {
            for &(entity, visibility) in event.visibilities.iter().filter(|&&(entity, _)| !is_anothers(entity)) {
                let told = Told { visibility, light: self.0.light_on(entity).unwrap_or(0) };
                self.0.told.insert((self.0.emitted(), entity), told);
            }
            let start = self.0.events.bytes.len();
            self.0.events.bytes.extend_from_slice(&event.block);
            self.0.add_event(start, is_reliable, target);
        }
        Ok(())
    }

    /// `None` for a route to a realm that is not open here.
    fn target_of(&mut self, route: RelayedRoute) -> Decoded<Option<Target>> {
        let realm = |space| self.0.store.realms().in_space(space);
        Ok(match route {
            RelayedRoute::Everyone => Some(Target::Everyone),
            RelayedRoute::Realm(space) => realm(space).map(Target::Realm),
            RelayedRoute::Subtree(space) => realm(space).map(Target::Subtree),
            RelayedRoute::Near(space, at) => {
                require(is_somewhere(at), "an event is nowhere")?;
                realm(space).map(|realm| Target::Near(realm, at))
            }
            RelayedRoute::Holders(entity, sightings) => Some(self.relay_subject(entity, *sightings)?),
            RelayedRoute::Controller(entity) => Some(Target::Controller(entity, Visibility::ALL)),
            RelayedRoute::Group(set, key, space) => {
                require(usize::from(set) < self.0.store.rules().sets.len(), "an event is for an unknown group set")?;
                let within = space.map(realm);
                (within != Some(None)).then(|| Target::Group(GroupKey { set, key }, within.flatten()))
            }
            RelayedRoute::Mask(mask) => Some(Target::Mask(mask)),
        })
    }

    fn relay_subject(&mut self, entity: Entity, sightings: [Option<Sighting<u64>>; 2]) -> Decoded<Target> {
        let is_sound = |it: &Sighting<u64>| {
            usize::from(it.archetype) < self.0.store.rules().archetypes.len()
                && it.place.is_none_or(|(_, at)| is_somewhere(at))
        };
        require(sightings.iter().flatten().all(is_sound), "an event is about no possible entity")?;
        let [emitted, last] =
            sightings.map(|sighting| sighting?.rename_realm(|space| self.0.store.realms().in_space(space)));
        // The mirror knows its past, and may have it even if that worker did not.
        let realm_of = |it: &Sighting| it.place.map(|(realm, _)| realm);
        let emitted = match (emitted, self.0.sight(entity)) {
            (Some(told), Some(here)) if realm_of(&told) == realm_of(&here) => {
                Some(Sighting { settled_in: here.settled_in, ..told })
            }
            (told, here) => told.or(here),
        };
        Ok(self.0.add_subject(EventSubject { entity, emitted, last, visibility: Visibility::ALL }))
    }

    /// Says whether it is reliable.
    fn check_event(&self, block: &[u8]) -> Decoded<bool> {
        let reader = &mut Reader::new(block);
        let (kind, length) = (reader.u8()?, reader.var32()? as usize);
        require(kind == block::EVENT && length == reader.rest().len(), "an event is not one block")?;
        let event = self.0.store.rules().events.get(reader.var32()? as usize).ok_or(Malformed("an unknown event"))?;
        event.fields.iter().try_for_each(|field| value::decode(reader, &field.field_type).map(drop))?;
        Ok(event.reliable)
    }
}
