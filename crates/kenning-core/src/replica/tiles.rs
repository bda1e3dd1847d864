//! How many entities stand in each tile, kept once for all the sessions with an aggregate.

use std::collections::BTreeMap;

use super::{History, Presence, Replicas};
use crate::base::geometry::Metric;
use crate::base::{NetId, Tick, Visibility};
use crate::delta::{Tile, tile_of};
use crate::schema::rules::{Rules, Tiling};

type Key = (Tile, u16, Visibility);
type Zone<'a> = (&'a Replicas, &'a Metric, &'a Rules);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    pub entities: u32,
    pub changed: Tick,
}

pub(crate) type Counts = BTreeMap<Key, Count>;

pub(crate) struct Tiles {
    pub tiling: Tiling,
    /// By tile, archetype and visibility, so that what is hidden from a session never looks to it like a change.
    pub counts: Counts,
    pub last_change: Tick,
}

impl Tiles {
    pub fn layers(rules: &Rules, kind: Option<u16>) -> Vec<Self> {
        let layer = |tiling: &Tiling| Self { tiling: tiling.clone(), counts: BTreeMap::new(), last_change: Tick(0) };
        rules.tilings(kind).iter().map(layer).collect()
    }

    /// Where an entity is counted at a tick. A child is in its root's tile.
    #[inline]
    fn key(&self, history: History<'_>, tick: Tick, (replicas, metric, rules): Zone<'_>) -> Option<Key> {
        let presence = history.at(tick).filter(|it| self.tiling.counted[usize::from(it.archetype)])?;
        let (tile, visibility) = self.place(presence, tick, (replicas, metric, rules));
        Some((tile, presence.archetype, visibility))
    }

    #[inline]
    fn place(&self, presence: Presence<'_>, tick: Tick, (replicas, metric, rules): Zone<'_>) -> (Tile, Visibility) {
        let root = presence.parent().map(|_| replicas.root(presence, tick, rules));
        let (at, visibility) = root.map_or((presence.at, presence.visibility()), |it| (it.presence.at, it.visibility));
        (tile_of(at, self.tiling.side, metric), visibility)
    }

    pub fn add(&mut self, key: Key, change: i32, tick: Tick) {
        let count = self.counts.entry(key).or_default();
        *count = Count { entities: count.entities.wrapping_add_signed(change), changed: tick };
        self.last_change = tick;
    }

    pub(super) fn count_resident(&mut self, id: NetId, replicas: &Replicas, metric: &Metric, rules: &Rules) {
        let key = self.key(replicas.history(id), replicas.tick(), (replicas, metric, rules));
        key.into_iter().for_each(|key| self.add(key, 1, replicas.tick()));
    }

    #[inline]
    fn recount(&mut self, history: History<'_>, zone @ (replicas, ..): Zone<'_>) {
        let tick = replicas.tick();
        let [from, to] = [tick - 1, tick].map(|tick| self.key(history, tick, zone));
        if from != to {
            from.into_iter().for_each(|key| self.add(key, -1, tick));
            to.into_iter().for_each(|key| self.add(key, 1, tick));
        }
    }

    /// Counts this tick's changes.
    pub fn follow(&mut self, replicas: &Replicas, metric: &Metric, rules: &Rules) {
        let (tick, zone, mut carried) = (replicas.tick(), (replicas, metric, rules), Vec::new());
        replicas.for_each_changed(|history| {
            self.recount(history, zone);
            let place = |tick| history.at(tick).map(|it| self.place(it, tick, zone));
            if replicas.may_be_parent(history.id) && place(tick - 1) != place(tick) {
                replicas.add_descendants(history.id, tick, &mut carried);
            }
        });
        carried.retain(|&id| !replicas.get(id).has_changed_since(tick - 1));
        carried.sort_unstable();
        carried.dedup();
        carried.into_iter().for_each(|id| self.recount(replicas.history(id), zone));
        self.forget_old_zeros(tick);
    }

    pub fn forget_old_zeros(&mut self, tick: Tick) {
        if tick.is_multiple_of(self.tiling.memory_ticks) {
            self.counts.retain(|_, count| count.entities != 0 || count.changed + self.tiling.memory_ticks >= tick);
        }
    }
}
