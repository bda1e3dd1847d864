//! Step 3, index: the replication state that every session of a realm reads, and the sorting of a tick's changes.

mod buckets;
mod digest;
mod draft;
mod encode;
mod grid;
mod log;
mod member;
mod pool;
mod replicas;
mod ring;
mod tiles;
mod tracker;

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::declare::PositionKind;
use kenning_wire::motion::Lattice;

use crate::metric::{Fine, Metric};
use crate::rules::{ArchetypeRules, Rules};
use crate::write::{RealmState, World};
pub(crate) use digest::{Digest, Digests, is_one_entry};
use draft::Sources;
pub(crate) use encode::Encoder;
pub(crate) use grid::{Grid, PATCH_BITS, place_shift};
pub(crate) use log::{Delta, flag};
pub(crate) use member::{CLASS_BITS, Member};
pub(crate) use pool::{Block, PLACE_BITS};
pub(crate) use replicas::{FIRST_UNPLACED_ID, GroupKey, Life, MAX_MARK_WORDS, Presence, Replica, Replicas};
pub(crate) use tiles::{Tile, Tiles};
pub(crate) use tracker::{Tracker, Turn};

/// The part of a mover's tolerance that we use. The rest is for the rounding of our own arithmetic.
pub(crate) const USABLE_TOLERANCE: f64 = 0.97;

/// A realm's replication state, as of the last tick.
pub(crate) struct Space {
    pub metric: Metric,
    /// The Realm block that opens a reset.
    pub description: Vec<u8>,
    /// By archetype.
    pub lattices: Vec<Lattice>,
    pub replicas: Replicas,
    pub grid: Grid,
    pub digests: Digests,
    /// One layer for each tile side that an aggregate uses here.
    pub tiles: Vec<Tiles>,
    /// By rising id.
    pub wide: Vec<Wide>,
}

#[derive(Clone, Copy)]
pub(crate) struct Wide {
    pub id: u32,
    pub position: [f64; 3],
    pub radius: f64,
}

impl World {
    /// Indexes every realm that has replication state.
    pub fn index(&mut self) {
        let encoder = Encoder { rules: &self.rules, entities: &self.entities, stores: &self.stores, tick: self.tick };
        self.unplaced.replicas.sort_changes(&self.rules);
        self.realms.for_each_replicated(|_, replication| replication.space.index(&encoder));
        let mirrored_tiles = self.mirror.iter_mut().flat_map(|mirror| mirror.tiles.values_mut().flatten());
        mirrored_tiles.for_each(|tiles| tiles.forget_old_zeros(self.tick));
    }
}

impl Space {
    pub fn new(realm: &RealmState, rules: &Rules) -> Self {
        let metric = realm.metric.clone();
        let lattices: Vec<Lattice> = rules.archetypes.iter().map(|archetype| lattice(archetype, &metric)).collect();
        let mut description = Vec::new();
        block::put(&mut description, block::REALM, |out| {
            out.u8(metric.axes);
            out.var(realm.id.to_bits());
            out.var(realm.kind.map_or(0, |kind| kind + 1));
            out.var(realm.tag);
            out.u8(metric.bits);
            out.point(metric.min, metric.axes);
            out.point(metric.max, metric.axes);
            out.f64(metric.cell_side);
            lattices.iter().for_each(|lattice| out.u8(lattice.shift));
        });
        Self {
            description,
            lattices,
            replicas: Replicas::new(0, rules),
            grid: Grid::default(),
            digests: Digests::new(rules, &metric),
            tiles: Tiles::layers(rules, realm.kind),
            wide: Vec::new(),
            metric,
        }
    }

    /// Moves a live entity's visibility position.
    #[inline(always)]
    pub fn relocate(&mut self, id: u32, to: Fine) {
        let from = self.replicas.get(id).at;
        if from != to {
            let replica = self.replicas.change_replica(id).1;
            replica.at = to;
            self.grid.relocate(id, replica.grid_index, [from, to], &self.metric);
        }
    }

    /// Sorts the tick's changes by key and by place, and counts them into the tiles.
    pub fn index(&mut self, encoder: &Encoder<'_>) {
        self.replicas.sort_changes(encoder.rules);
        let Self { digests, replicas, metric, lattices, .. } = self;
        digests.build(Sources { replicas, metric, lattices, encoder });
        for tiles in &mut self.tiles {
            tiles.follow(&self.replicas, &self.metric, encoder.tick);
        }
    }
}

/// The coarsest step whose rounding fits a tolerance, even at a realm's far corner.
pub(crate) fn coarsest_step(tolerance: f64, axes: u8) -> f64 {
    USABLE_TOLERANCE * tolerance / f64::from(axes).sqrt()
}

fn lattice(archetype: &ArchetypeRules, metric: &Metric) -> Lattice {
    let coarsest = coarsest_step(archetype.tolerance, metric.axes);
    let quanta = if archetype.position == PositionKind::Moving { (coarsest / metric.quantum) as u64 } else { 1 };
    Lattice { axes: metric.axes, bits: metric.bits, shift: (quanta.max(1).ilog2() as u8).min(metric.bits - 1) }
}
