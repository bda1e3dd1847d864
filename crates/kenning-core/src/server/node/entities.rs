//! Reading entities for another node, and writing what another node has read.

use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use serde::{Deserialize, Serialize};

use super::{Node, TeleportTest};
use crate::error::WriteError;
use crate::handles::Entity;
use crate::index::Tiles;
use crate::memory::prefetch_all;
use crate::mesh::{Region, Topic, region_of};
use crate::simd::ones;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub space: u64,
    pub point: [f64; 3],
}

/// An entity, apart from its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    pub entity: Entity,
    pub archetype: u16,
    pub place: Option<Place>,
    pub wide_radius: Option<f64>,
}

/// One of the counts behind aggregates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CountKey {
    pub space: u64,
    pub(super) layer: u16,
    pub(super) tile: [u32; 3],
    pub(super) archetype: u16,
    pub(super) mask: u32,
}

fn unfit(_: WriteError) -> Malformed {
    Malformed("an entity does not fit its declaration or its realm")
}

impl Node {
    pub fn slot(&self, entity: Entity) -> Option<u32> {
        let entities = &self.server.world.entities;
        entities.get(entity).map(|_| entities.slot(entity))
    }

    /// Starts loading what it takes to move these entities.
    #[inline]
    pub fn prefetch(&self, entities: impl Iterator<Item = Entity> + Clone) {
        let world = &self.server.world;
        entities.clone().filter_map(|entity| world.entities.get(entity)).for_each(prefetch_all);
        world.prefetch_positions(entities);
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: u32) {
        self.server.world.entities.prefetch(slot);
    }

    #[inline]
    pub fn facts(&self, slot: u32) -> Facts {
        let world = &self.server.world;
        let (record, entity) = (&world.entities[slot], world.entities.handle(slot));
        let realm = record.realm.map(|realm| &world.realms[realm]);
        let place = realm.map(|realm| Place { space: realm.space, point: world.position(slot) });
        let wide_radius = realm.and_then(|realm| realm.wide.get(&slot).copied());
        Facts { entity, archetype: record.archetype, place, wide_radius }
    }

    /// Visits the topics that an entity is in, apart from its own.
    #[inline]
    pub fn topics(&self, slot: u32, mut visit: impl FnMut(Topic)) {
        let world = &self.server.world;
        let record = &world.entities[slot];
        let (archetype, store) =
            (world.rules.archetype(record.archetype), &world.stores[usize::from(record.archetype)]);
        let realm = record.realm.map(|realm| &world.realms[realm]);
        if let Some(realm) = realm {
            let at = region_of(realm.metric.cell_of(realm.metric.fine(world.position(slot))));
            visit(Topic::Region(Region { space: realm.space, at }));
            visit(Topic::Space(realm.space));
        }
        if !archetype.regions.is_empty() {
            visit(Topic::Directory(realm.map_or(0, |realm| realm.space)));
        }
        for &(set, field) in &archetype.memberships {
            match store.integer(record.field_row, field, &archetype.fields) {
                0 => {}
                key => visit(Topic::Group(set, key)),
            }
        }
    }

    /// Visits the counts that an entity is in.
    #[inline]
    pub fn counts(&self, slot: u32, mut visit: impl FnMut(CountKey)) {
        let world = &self.server.world;
        let record = &world.entities[slot];
        let Some(realm) = record.realm.map(|realm| &world.realms[realm]) else { return };
        for (layer, tiling) in (0..).zip(world.rules.tilings(realm.kind)) {
            if tiling.counted[usize::from(record.archetype)] {
                let tile = Tiles::tile_of(realm.metric.fine(world.position(slot)), tiling.side, &realm.metric);
                visit(CountKey {
                    space: realm.space,
                    layer,
                    tile,
                    archetype: record.archetype,
                    mask: world.mask(record),
                });
            }
        }
    }

    /// What tells the teleports of a live entity from its steps, in metres.
    #[inline]
    pub fn teleport_test(&self, slot: u32) -> Option<TeleportTest> {
        let (world, record) = (&self.server.world, &self.server.world.entities[slot]);
        let (archetype, cell_side) =
            (self.rules.archetype(record.archetype), world.realms[record.realm?].metric.cell_side);
        Some(TeleportTest::new(archetype, self.rules.tick_hz, archetype.tolerance / 4.0, cell_side, 1.0))
    }

    /// Appends the fields that have a bit in `fields`.
    #[inline]
    pub fn put_fields(&self, slot: u32, fields: u64, out: &mut Vec<u8>) {
        let (world, record) = (&self.server.world, &self.server.world.entities[slot]);
        let count = world.rules.archetype(record.archetype).fields.len();
        let store = &world.stores[usize::from(record.archetype)];
        ones(fields).take_while(|&field| field < count).for_each(|field| store.put(record.field_row, field, out));
    }

    /// Makes an entity what `facts` and all its `fields` say, whether or not it is here yet.
    pub fn restate(&mut self, facts: Facts, fields: &[u8], is_teleport: bool) -> Decoded<()> {
        let Facts { entity, archetype, place, wide_radius } = facts;
        let realm = |place: Place| self.realm(place.space).map(|realm| (realm, place.point));
        let place = place.map(|place| realm(place).ok_or(Malformed("an entity is in an unknown realm"))).transpose()?;
        let (world, serial) = (&mut self.server.world, entity.reference().serial());
        require(serial != 0 && serial >> 53 == 0, "an entity's serial is out of range")?;
        require(usize::from(archetype) < world.rules.archetypes.len(), "an entity has an unknown archetype")?;
        world.stage_encoded(archetype, u64::MAX, &mut Reader::new(fields))?;
        match world.entities.get(entity) {
            Some(record) => {
                let is_same = record.archetype == archetype && record.realm.is_some() == place.is_some();
                require(is_same, "an entity has changed its archetype")?;
                if let Some((realm, point)) = place {
                    world.prepare_step(entity, is_teleport);
                    world.move_to_realm(entity, realm, point).map_err(unfit)?;
                }
                world.commit(world.entities.slot(entity));
            }
            None => {
                world.spawn_as(Some(entity), archetype, place).map_err(unfit)?;
                self.server.reconnect_controller(entity);
            }
        }
        let world = &mut self.server.world;
        world.export(world.entities.slot(entity));
        if place.is_some() { world.set_wide_radius(entity, wide_radius).map_err(unfit) } else { Ok(()) }
    }

    /// Moves an entity within its realm, if it is here.
    #[inline]
    pub fn step(&mut self, entity: Entity, point: [f64; 3], is_teleport: bool) -> Decoded<()> {
        self.server.world.prepare_step(entity, is_teleport);
        match self.server.world.set_position(entity, point) {
            Ok(()) | Err(WriteError::Stale(_)) => Ok(()),
            Err(error) => Err(unfit(error)),
        }
    }

    /// Writes the fields that have a bit in `fields`, if the entity is here.
    pub fn write_fields(&mut self, entity: Entity, fields: u64, values: &[u8]) -> Decoded<()> {
        let world = &mut self.server.world;
        if let Some(record) = world.entities.get(entity) {
            world.stage_encoded(record.archetype, fields, &mut Reader::new(values))?;
            world.commit(world.entities.slot(entity));
        }
        Ok(())
    }
}
