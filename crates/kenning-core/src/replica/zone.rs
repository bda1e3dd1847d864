//! One realm's replication state: made for its first session, and dropped a while after its last.
//!
//! Invariant: between ticks the grid has exactly the live replicas, each in the cell of its visibility position.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::motion::{Lattice, Motion};

use super::sorted::Sort;
use super::sorter::{SortInputs, Sorter};
use super::stripe::{Part, Stripes};
use super::{Encoder, Grid, Life, Reading, RecordFormat, Replicas, SortedLog, Tiles};
use crate::base::geometry::Metric;
use crate::base::memory::{AHEAD, prefetch_from, push_to_cold};
use crate::base::simd::Level;
use crate::base::{NetId, RealmId, RealmKey, Slot, Tick};
use crate::delta::{Fields, Placement, Resident, Run, Source, Write};
use crate::schema::rules::Rules;

pub(crate) struct Zone {
    pub(super) metric: Metric,
    /// The Realm block that opens a reset.
    description: Vec<u8>,
    pub(super) format: RecordFormat,
    pub(super) replicas: Replicas,
    pub(super) grid: Grid,
    pub(super) sorted: SortedLog,
    /// This tick's are the first `parts_used`. The rest only keep their memory.
    parts: Vec<Part>,
    parts_used: usize,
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
            sorted: SortedLog::new(rules),
            parts: vec![Part::default()],
            parts_used: 0,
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
        let archetype = source.rules.archetype(write.archetype);
        if placement.is_some() || write.fields & (archetype.deciding_fields | archetype.team_fields) != 0 {
            self.log_unusual_write(id, write, placement, source);
        } else if let shared @ 1.. = write.fields & archetype.shared_fields() {
            self.replicas.inbox(id).fields.push((id, shared));
        }
    }

    /// For a write that changes an index, or that only some holders are sent.
    #[inline(never)]
    fn log_unusual_write(&mut self, id: NetId, write: &Write, placement: Option<Placement>, source: Source<'_>) {
        let fields = source.fields(write.archetype, write.row);
        if self.replicas.get(id).life == Life::Unborn {
            return self.bring_to_life(id, fields, placement.expect("what arrives is placed"), true, source.rules);
        }
        self.replicas.log_fields(id, fields, write.fields, source.rules);
        let Some(Placement { at, point }) = placement else { return };
        let motion = Motion { start: point, velocity: [0; 3] };
        if motion != self.replicas.get(id).motion {
            let (tick, (change, replica)) = (self.replicas.tick(), self.replicas.change_replica(id));
            change.set_motion(replica, motion, true, tick, self.metric.axes);
        }
        if at != self.replicas.get(id).at {
            self.grid.moves.relocate(id, self.replicas.change_replica(id).1, at, &self.metric);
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

    /// Hands a run's movers to their stripes. `ids` is by slot.
    pub(super) fn post(&mut self, run: &Run, ids: &[NetId]) {
        fn with_ids<'a, T>(
            list: &'a [T],
            ids: &'a [NetId],
            slot: impl Fn(&T) -> Slot,
        ) -> impl Iterator<Item = (NetId, &'a T)> {
            list.iter().take(2 * AHEAD).for_each(|item| prefetch_from(ids, slot(item).index()));
            list.iter().enumerate().map(move |(index, item)| {
                list.get(index + 2 * AHEAD).into_iter().for_each(|ahead| prefetch_from(ids, slot(ahead).index()));
                (ids[slot(item).index()], item)
            })
        }
        let drifts = with_ids(&run.drifts, ids, |it| it.slot);
        let (points, turns) = (with_ids(&run.points, ids, |it| it.slot), with_ids(&run.turns, ids, |it| it.slot));
        for (id, drift) in drifts {
            push_to_cold(&mut self.replicas.inbox(id).drifts, (id, drift.at));
        }
        for (id, point) in points {
            push_to_cold(&mut self.replicas.inbox(id).points, (id, point.steps));
        }
        for (id, turn) in turns {
            match turn.motion {
                Some(motion) => {
                    push_to_cold(&mut self.replicas.inbox(id).turns, (id, (turn.at, motion, turn.is_teleport)))
                }
                None => self.replicas.inbox(id).drifts.push((id, turn.at)),
            }
        }
    }

    /// The first half of indexing: for each run of up to `stripes` stripes, the job of logging and encoding it.
    pub(super) fn encoding_jobs<'a>(
        &'a mut self,
        stripes: usize,
        encoder: &'a Encoder<'a>,
    ) -> impl Iterator<Item = EncodingJob<'a>> {
        let Self { metric, format, replicas, sorted, parts, parts_used, wide, .. } = self;
        wide.sort_unstable_by_key(|wide| wide.id);
        format.cover(replicas.end_id());
        sorted.turn_to(encoder.tick, replicas.floor(), metric);
        let (readings, inputs) = (sorted.readings(), SortInputs { metric, format, encoder });
        let since = encoder.tick - readings[readings.len() - 1].span;
        *parts_used = replicas.lend_stripes(stripes, since).count();
        parts.resize_with(parts.len().max(*parts_used), Part::default);
        if *parts_used == 0 {
            parts[0].begin(readings, encoder.tick);
        }
        replicas.lend_stripes(stripes, since).zip(parts).map(move |(stripes, part)| EncodingJob {
            stripes,
            readings,
            inputs,
            part,
        })
    }

    /// The second half: a sort for each reading, and the upkeep of the other indexes.
    pub(super) fn sorting_jobs(&mut self) -> impl Iterator<Item = SortingJob<'_>> {
        let Self { metric, replicas, grid, sorted, parts, parts_used, tiles, .. } = self;
        parts[..*parts_used].iter_mut().for_each(|part| grid.moves.absorb(&mut part.moves));
        let (first, others) = parts[..(*parts_used).max(1)].split_first_mut().expect("there is a part");
        let (others, metric) = (&*others, &*metric);
        let sorts = sorted.sorts().zip(&mut first.sorters).enumerate();
        sorts
            .map(move |(reading, (sort, sorter))| SortingJob::Sort { sort, sorter, others, reading, metric })
            .chain([SortingJob::Upkeep { replicas, grid, tiles, metric }])
    }
}

pub(super) struct EncodingJob<'a> {
    stripes: Stripes<'a>,
    readings: &'a [Reading],
    inputs: SortInputs<'a>,
    part: &'a mut Part,
}

impl EncodingJob<'_> {
    pub fn run(self, level: Level) {
        self.stripes.log_and_encode(self.readings, self.inputs, level, self.part);
    }
}

pub(super) enum SortingJob<'a> {
    /// `reading` is an index into each part's sorters.
    Sort {
        sort: Sort<'a>,
        sorter: &'a mut Sorter,
        others: &'a [Part],
        reading: usize,
        metric: &'a Metric,
    },
    Upkeep {
        replicas: &'a mut Replicas,
        grid: &'a mut Grid,
        tiles: &'a mut [Tiles],
        metric: &'a Metric,
    },
}

impl SortingJob<'_> {
    pub fn run(self, rules: &Rules) {
        match self {
            Self::Sort { sort, sorter, others, reading, metric } => {
                others.iter().for_each(|part| sorter.absorb(&part.sorters[reading]));
                sort.run(sorter, metric, rules);
            }
            Self::Upkeep { replicas, grid, tiles, metric } => {
                grid.settle(metric, replicas);
                replicas.sort_changes(rules);
                tiles.iter_mut().for_each(|tiles| tiles.follow(replicas, metric, replicas.tick()));
            }
        }
    }
}
