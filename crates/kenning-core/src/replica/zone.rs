//! One realm's replication state: made for its first session, and dropped a while after its last.
//!
//! Invariant: between ticks the grid has exactly the live replicas with no parent, each in the cell of its visibility position.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::motion::{Lattice, Motion};

use super::families::place_on;
use super::sorted::Sort;
use super::sorter::{SortInputs, Sorter};
use super::stripe::{Part, Stripes};
use super::{Encoder, Grid, Life, Reading, RecordFormat, Replica, Replicas, SortedLog, Tiles, Zones, flag};
use crate::base::geometry::Metric;
use crate::base::memory::{AHEAD, prefetch_from, push_to_cold};
use crate::base::simd::Level;
use crate::base::{NetId, RealmId, RealmKey, Slot, Tick};
use crate::delta::{Placement, Resident, Run, Source, Write};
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
    pub(super) fn add_residents(&mut self, residents: &[Resident], ids: &mut Vec<NetId>, source: Source<'_>) {
        self.replicas.reserve(residents.len());
        for &Resident { slot, row, archetype, .. } in residents {
            Zones::set_id(ids, slot, self.replicas.allocate(slot, row, archetype, source.rules));
        }
        for &Resident { slot, placement, .. } in residents {
            self.bring_to_life(ids[slot.index()], placement, false, ids, source);
        }
        for tiles in &mut self.tiles {
            residents
                .iter()
                .for_each(|it| tiles.count_resident(ids[it.slot.index()], &self.replicas, &self.metric, source.rules));
        }
    }

    pub(super) fn begin_tick(&mut self, tick: Tick, floor: Tick, rules: &Rules) {
        self.wide.clear();
        self.replicas.begin_tick(tick, floor, rules, |id, replicas| {
            if replicas.get(id).parent().is_none() {
                self.grid.remove(id, &self.metric, replicas);
            }
        });
    }

    /// Logs what was written to one entity, apart from a mover's position. `ids` is by slot.
    #[inline]
    pub(super) fn log_write(&mut self, write: &Write, placement: Option<Placement>, ids: &[NetId], source: Source<'_>) {
        let (id, archetype) = (ids[write.slot.index()], source.rules.archetype(write.archetype));
        if placement.is_some() || write.fields & (archetype.deciding_fields | archetype.team_fields) != 0 {
            self.log_unusual_write(write, placement, ids, source);
        } else if let shared @ 1.. = write.fields & archetype.shared_fields() {
            self.replicas.inbox(id).fields.push((id, shared));
        }
    }

    /// For a write that changes an index, or that only some holders are sent.
    #[inline(never)]
    fn log_unusual_write(&mut self, write: &Write, placement: Option<Placement>, ids: &[NetId], source: Source<'_>) {
        let id = ids[write.slot.index()];
        if self.replicas.get(id).life == Life::Unborn {
            return self.bring_to_life(id, placement.expect("what arrives is placed"), true, ids, source);
        }
        self.replicas.log_fields(id, source.fields(write.archetype, write.row), write.fields, source.rules);
        let Some(placement @ Placement { at, point, parent }) = placement else { return };
        let (motion, old_parent) = (Motion { start: point, velocity: [0; 3] }, self.replicas.get(id).parent());
        let is_reparented = old_parent != parent.some().map(|parent| ids[parent.index()]);
        if motion != self.replicas.get(id).motion || is_reparented {
            let (tick, (change, replica)) = (self.replicas.tick(), self.replicas.change_replica(id));
            change.flags |= flag::FAR * u8::from(is_reparented);
            change.set_motion(replica, motion, write.is_teleport(), tick, self.metric.axes);
        }
        if is_reparented {
            match old_parent {
                Some(parent) => self.replicas.families.unlink((parent, id), self.replicas.tick()),
                None => self.grid.remove(id, &self.metric, &mut self.replicas),
            }
            self.place(id, placement, ids, source);
        } else if old_parent.is_none() && at != self.replicas.get(id).at {
            self.grid.moves.relocate(id, self.replicas.change_replica(id).1, at, &self.metric);
        }
    }

    fn bring_to_life(&mut self, id: NetId, placement: Placement, announce: bool, ids: &[NetId], source: Source<'_>) {
        let &Replica { archetype, field_row, .. } = self.replicas.get(id);
        self.replicas.bring_to_life(id, source.fields(archetype, field_row), announce, source.rules);
        self.replicas.get_mut(id).motion = Motion { start: placement.point, velocity: [0; 3] };
        self.place(id, placement, ids, source);
    }

    /// Puts a replica in the grid, or on its parent.
    #[inline]
    fn place(&mut self, id: NetId, Placement { at, parent, .. }: Placement, ids: &[NetId], source: Source<'_>) {
        let Some(parent) = parent.some().map(|parent| ids[parent.index()]) else {
            self.replicas.get_mut(id).at = at;
            let class = source.rules.archetype(self.replicas.get(id).archetype).class;
            return self.grid.insert(id, class, &self.metric, &mut self.replicas);
        };
        self.replicas.get_mut(id).at = place_on(parent);
        let pair = [parent, id].map(|id| self.replicas.get(id));
        let handles = pair.map(|it| source.lookups.entity(it.slot).expect("a family is alive"));
        let has_keys = pair.iter().any(|it| !source.rules.archetype(it.archetype).memberships.is_empty());
        self.replicas.families.link((parent, id), handles, has_keys);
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

    /// Between the halves. A child's entries need its root, which may be in any stripe.
    pub(super) fn encode_children(&mut self, encoder: &Encoder<'_>) {
        let inputs = SortInputs { metric: &self.metric, format: &self.format, encoder };
        let (first, others) = self.parts[..self.parts_used.max(1)].split_first_mut().expect("there is a part");
        for (index, (reading, sorter)) in self.sorted.readings().iter().zip(&mut first.sorters).enumerate() {
            let mut ids = std::mem::take(&mut sorter.children);
            others.iter().for_each(|part| ids.extend(&part.sorters[index].children));
            // They come after all the others, in the same order with any number of threads.
            let last = others.last_mut().map_or(&mut *sorter, |part| &mut part.sorters[index]);
            ids.iter().for_each(|&id| last.add_child(id, encoder.tick - reading.span, &self.replicas, inputs));
            if index == 0 {
                self.replicas.file_children(&ids, encoder.rules);
            }
            sorter.children = ids;
        }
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
                tiles.iter_mut().for_each(|tiles| tiles.follow(replicas, metric, rules));
            }
        }
    }
}
