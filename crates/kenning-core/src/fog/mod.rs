//! Fog of war: which tiles each team lights, and so which teams each fogged entity is visible to.
//!
//! Only watched realms have it worked out. In the others a fogged entity is visible to its own team alone.

mod counts;
mod ledger;
mod realm;
mod sight;
mod walls;

use foldhash::{HashMap, HashSet};
use kenning_wire::codec::{Decoded, Malformed};

use crate::base::error::RealmError;
use crate::base::{DenseMap, RealmId, RealmKey, Slot, Tick};
use crate::delta::{LifeChange, Lights};
use crate::motion::Movers;
use crate::schema::rules::{ArchetypeRules, FogGrid, Rules};
use crate::store::Store;
pub use ledger::{WallChunk, WallLedger};
use realm::{Occupant, RealmFog, Surroundings};
use sight::Shadows;
use walls::{TileRect, Walls};

#[derive(Default)]
pub(crate) struct Fog {
    /// Those that see or are fogged.
    archetypes: Vec<u16>,
    realms: DenseMap<RealmKey, RealmFog>,
    /// For each realm that has been given any.
    walls: HashMap<RealmKey, Walls>,
    /// A worker has this in their place.
    pub ledger: WallLedger,
    /// On a gateway, the realms whose walls have all come. Nothing is lit in the others.
    charted: HashSet<RealmKey>,
    shadows: Shadows,
    /// By slot.
    occupants: Vec<Option<Occupant>>,
}

fn takes_part(archetype: &ArchetypeRules) -> bool {
    archetype.sight.is_some() || archetype.light_column.is_some()
}

impl Fog {
    pub fn new(rules: &Rules) -> Self {
        let archetypes = (0..).zip(&rules.archetypes).filter(|(_, archetype)| takes_part(archetype));
        Self { archetypes: archetypes.map(|(index, _)| index).collect(), ..Self::default() }
    }

    pub fn lights(&self, realm: RealmKey) -> Option<&Lights> {
        Some(&self.realms.get(realm)?.lights)
    }

    /// Marks or clears the tiles that a rectangle overlaps.
    pub fn set_walls(
        &mut self,
        realm: RealmId,
        corners: [[f64; 2]; 2],
        is_opaque: bool,
        store: &Store,
    ) -> Result<(), RealmError> {
        let rules = store.realms().open(realm)?;
        let grid = rules.fog.ok_or_else(|| RealmError::NoFog(rules.name.clone()))?;
        let Some(tiles) = TileRect::overlapping(corners, &grid)? else { return Ok(()) };
        if store.is_share() {
            let is_new = store.changes().realms.iter().rev().any(|change| change.realm == realm.0);
            for (index, tiles) in tiles.chunks(&grid) {
                self.ledger.write((rules.space, index), tiles, is_opaque, is_new);
            }
        } else if self.walls.entry(realm.0).or_insert_with(|| Walls::new(&grid)).set(tiles, is_opaque) {
            self.note_walls(realm.0, tiles);
        }
        Ok(())
    }

    /// Makes a chunk of a gateway's walls what the workers say.
    pub fn set_wall_chunk(&mut self, realm: RealmKey, grid: &FogGrid, index: u32, opaque: u64) -> Decoded<()> {
        let tiles = TileRect::of_chunk(index, grid).ok_or(Malformed("a wall is beyond its realm"))?;
        if self.walls.entry(realm).or_insert_with(|| Walls::new(grid)).set_chunk(tiles, opaque) {
            self.note_walls(realm, tiles);
        }
        Ok(())
    }

    /// Says whether a gateway has all the walls of a realm.
    pub fn set_charted(&mut self, realm: RealmKey, grid: &FogGrid, is_charted: bool) {
        if if is_charted { self.charted.insert(realm) } else { self.charted.remove(&realm) } {
            self.note_walls(realm, TileRect::whole(grid));
        }
    }

    fn note_walls(&mut self, realm: RealmKey, tiles: TileRect) {
        self.realms.get_mut(realm).into_iter().for_each(|fog| fog.note_walls(tiles));
    }

    /// For one that is still open.
    pub fn forget_realm(&mut self, realm: RealmKey, store: &Store) {
        self.walls.remove(&realm);
        self.charted.remove(&realm);
        self.ledger.forget(store.realms()[realm].space);
    }

    /// Follows a tick's writes, and adds to them each change of a fogged entity's light.
    pub fn update(&mut self, tick: Tick, store: &mut Store, movers: &Movers) {
        let comes_into_view = movers.changes().watched.iter().any(|&(realm, _)| store.realms()[realm].fog.is_some());
        if self.realms.keys().is_empty() && !comes_into_view {
            return;
        }
        // A slot that one entity has left may have another by now, so all that goes comes first.
        self.drop_unwatched(store, movers);
        for change in store.changes().lives.iter() {
            if let &LifeChange::Left { slot, realm: Some(realm), .. } = change {
                self.realms.get_mut(realm).into_iter().for_each(|fog| fog.remove(slot, &mut self.occupants));
            }
        }
        self.add_watched(store, movers);
        self.follow_writes(store, movers);
        self.follow_movers(store, movers);
        for (realm, fog) in self.realms.iter_mut() {
            let are_known = !store.is_mirror() || self.charted.contains(&realm);
            let surroundings =
                are_known.then(|| Surroundings { walls: self.walls.get(&realm), shadows: &self.shadows });
            fog.settle(tick, surroundings, &mut self.occupants, store);
        }
    }

    fn drop_unwatched(&mut self, store: &mut Store, movers: &Movers) {
        for &realm in &movers.changes().unwatched {
            let Some(fog) = self.realms.remove(realm) else { continue };
            fog.slots().for_each(|slot| self.occupants[slot.index()] = None);
            store.realms().residents(realm).to_vec().into_iter().for_each(|slot| store.set_light(slot, 0));
        }
    }

    fn add_watched(&mut self, store: &Store, movers: &Movers) {
        for (realm, residents) in &movers.changes().watched {
            let Some(grid) = store.realms()[*realm].fog else { continue };
            let fog = RealmFog::new(grid, store.rules());
            self.shadows.extend_to(fog.farthest_sight());
            self.realms.insert(*realm, fog);
            residents.iter().for_each(|resident| self.place(resident.slot, store, movers));
        }
    }

    fn follow_writes(&mut self, store: &Store, movers: &Movers) {
        for write in store.changes().writes.iter().filter(|write| write.slot != Slot::NONE) {
            let team_field = store.rules().archetype(write.archetype).team_field;
            if write.is_placed || team_field.is_some_and(|field| write.fields >> field & 1 != 0) {
                self.place(write.slot, store, movers);
            }
        }
    }

    fn place(&mut self, slot: Slot, store: &Store, movers: &Movers) {
        let record = &store.entities()[slot];
        let (fields, fog) = (store.fields(record), record.realm().and_then(|realm| self.realms.get_mut(realm)));
        if let Some(fog) = fog.filter(|_| takes_part(fields.archetype)) {
            self.occupants.resize_with(self.occupants.len().max(slot.index() + 1), || None);
            fog.remove(slot, &mut self.occupants);
            fog.insert(slot, record.archetype(), fields.team(), movers.position(slot, store), &mut self.occupants);
        }
    }

    fn follow_movers(&mut self, store: &Store, movers: &Movers) {
        for &archetype in self.archetypes.iter().filter(|&&it| store.rules().archetype(it).is_moving()) {
            for (realm, positions) in movers.positions_of(archetype) {
                let Some(fog) = self.realms.get_mut(realm) else { continue };
                positions.for_each(|(slot, point)| fog.follow(slot, point, &mut self.occupants));
            }
        }
        let copies = movers.travelling_copies(store).map(|(slot, realm)| (slot, realm, movers.position(slot, store)));
        for (slot, realm, point) in movers.tracked_children(store).chain(copies) {
            let fog =
                self.realms.get_mut(realm).filter(|_| takes_part(store.fields(&store.entities()[slot]).archetype));
            fog.into_iter().for_each(|fog| fog.follow(slot, point, &mut self.occupants));
        }
    }
}
