//! One realm's replication state: made for its first session, and dropped a while after its last.
//!
//! Invariant: between ticks the grid has exactly the live replicas, each in the cell of its visibility position.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::motion::{Lattice, Motion};

use super::sorter::SortInputs;
use super::{Encoder, Grid, Life, RecordFormat, Replicas, SortedLog, Tiles};
use crate::base::geometry::Metric;
use crate::base::{NetId, RealmId, RealmKey, Tick};
use crate::delta::{Fields, Placement, Resident, Source, Write};
use crate::schema::rules::Rules;

pub(crate) struct Zone {
    pub(super) metric: Metric,
    /// The Realm block that opens a reset.
    description: Vec<u8>,
    pub(super) format: RecordFormat,
    pub(super) replicas: Replicas,
    pub(super) grid: Grid,
    pub(super) sorted: SortedLog,
    /// One layer for each tile side that an aggregate uses here.
    pub(super) tiles: Vec<Tiles>,
    /// By rising id.
    pub(super) wide: Vec<WideReplica>,
}

#[derive(Clone, Copy)]
pub(crate) struct WideReplica {
    pub id: NetId,
    pub position: [f64; 3],
    pub radius: f64,
}

impl Zone {
    pub(super) fn new(key: RealmKey, counts_tiles: bool, tick: Tick, Source { rules, realms, .. }: Source<'_>) -> Self {
        let (realm, metric) = (&realms[key], realms[key].metric.clone());
        let lattices: Vec<Lattice> = rules.archetypes.iter().map(|archetype| realm.lattice(archetype)).collect();
        let mut description = Vec::new();
        block::put(&mut description, block::REALM, |out| {
            out.u8(metric.axes);
            out.var(RealmId(key).to_bits());
            out.var(realm.kind.map_or(0, |kind| kind + 1));
            out.var(realm.tag);
            out.u8(metric.bits);
            out.point(metric.min, metric.axes);
            out.point(metric.max, metric.axes);
            out.f64(metric.cell_side);
            lattices.iter().for_each(|lattice| out.var(lattice.step));
        });
        Self {
            description,
            format: RecordFormat { lattices, ..*RecordFormat::NOWHERE },
            replicas: Replicas::new(NetId(0), tick, rules),
            grid: Grid::default(),
            sorted: SortedLog::new(rules, &metric),
            tiles: if counts_tiles { Tiles::layers(rules, realm.kind) } else { Vec::new() },
            wide: Vec::new(),
            metric,
        }
    }

    #[inline]
    pub fn metric(&self) -> &Metric {
        &self.metric
    }

    pub fn description(&self) -> &[u8] {
        &self.description
    }

    #[inline]
    pub fn format(&self) -> &RecordFormat {
        &self.format
    }

    #[inline]
    pub fn replicas(&self) -> &Replicas {
        &self.replicas
    }

    #[inline]
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline]
    pub fn sorted(&self) -> &SortedLog {
        &self.sorted
    }

    #[inline]
    pub fn wide(&self) -> &[WideReplica] {
        &self.wide
    }

    /// Every session that reads a new zone starts with a reset, so its first entities go in unannounced.
    pub(super) fn add_resident(
        &mut self,
        &Resident { slot, row, archetype, placement }: &Resident,
        source: Source<'_>,
    ) -> NetId {
        let id = self.replicas.allocate(slot, row, archetype, source.rules);
        self.bring_to_life(id, source.fields(archetype, row), placement, false, source.rules);
        let (presence, tick) = (self.replicas.now(id), self.replicas.tick());
        self.tiles.iter_mut().for_each(|tiles| tiles.count(None, presence, &self.metric, tick));
        id
    }

    pub(super) fn begin_tick(&mut self, tick: Tick, floor: Tick, rules: &Rules) {
        self.wide.clear();
        self.replicas.begin_tick(tick, floor, rules, |id, replicas| self.grid.remove(id, &self.metric, replicas));
    }

    /// Logs what was written to one entity, apart from a mover's position.
    #[inline]
    pub(super) fn log_write(&mut self, id: NetId, write: &Write, placement: Option<Placement>, source: Source<'_>) {
        let fields = source.fields(write.archetype, write.row);
        if self.replicas.get(id).life == Life::Unborn {
            return self.bring_to_life(id, fields, placement.expect("what arrives is placed"), true, source.rules);
        }
        self.replicas.log_fields(id, fields, write.fields, source.rules);
        let Some(Placement { at, point }) = placement else { return };
        let motion = Motion { start: point, velocity: [0; 3] };
        if motion != self.replicas.get(id).motion {
            self.replicas.set_motion(id, motion, true);
        }
        if at != self.replicas.get(id).at {
            let replica = self.replicas.change_replica(id).1;
            self.grid.relocate(id, replica.grid_index, [std::mem::replace(&mut replica.at, at), at], &self.metric);
        }
    }

    fn bring_to_life(
        &mut self,
        id: NetId,
        fields: Fields<'_>,
        Placement { at, point }: Placement,
        announce: bool,
        rules: &Rules,
    ) {
        self.replicas.bring_to_life(id, fields, announce, rules);
        let replica = self.replicas.get_mut(id);
        (replica.at, replica.motion) = (at, Motion { start: point, velocity: [0; 3] });
        self.grid.insert(id, fields.archetype.class, &self.metric, &mut self.replicas);
    }

    pub(super) fn begin_runs(&mut self) {
        self.format.cover(self.replicas.end_id());
        self.sorted.begin(self.replicas.log.page(self.replicas.tick()).changes.len());
    }

    pub(super) fn end_runs(&mut self) {
        self.grid.settle(&self.metric, &mut self.replicas);
        self.wide.sort_unstable_by_key(|wide| wide.id);
    }

    /// Sorts the tick's changes by key and by place, and counts them into the tiles.
    pub(super) fn index(&mut self, encoder: &Encoder<'_>) {
        self.replicas.sort_changes(encoder.rules);
        let Self { sorted, replicas, metric, format, .. } = self;
        sorted.build(SortInputs { replicas, metric, format, encoder });
        self.tiles.iter_mut().for_each(|tiles| tiles.follow(&self.replicas, &self.metric, encoder.tick));
    }
}
