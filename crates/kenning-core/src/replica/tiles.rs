//! How many entities stand in each tile, kept once for all the sessions with an aggregate.

use std::collections::BTreeMap;

use super::{Presence, Replicas};
use crate::base::geometry::Metric;
use crate::base::{Tick, Visibility};
use crate::delta::{Tile, tile_of};
use crate::schema::rules::{Rules, Tiling};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    pub entities: u32,
    pub changed: Tick,
}

pub(crate) struct Tiles {
    pub tiling: Tiling,
    /// By tile, archetype and visibility, so that what is hidden from a session never looks to it like a change.
    pub counts: BTreeMap<(Tile, u16, Visibility), Count>,
    pub last_change: Tick,
}

impl Tiles {
    pub fn layers(rules: &Rules, kind: Option<u16>) -> Vec<Self> {
        let layer = |tiling: &Tiling| Self { tiling: tiling.clone(), counts: BTreeMap::new(), last_change: Tick(0) };
        rules.tilings(kind).iter().map(layer).collect()
    }

    fn key(&self, presence: Presence<'_>, metric: &Metric) -> Option<(Tile, u16, Visibility)> {
        let key = (tile_of(presence.at, self.tiling.side, metric), presence.archetype, presence.visibility());
        self.tiling.counted[usize::from(presence.archetype)].then_some(key)
    }

    pub fn add(&mut self, key: (Tile, u16, Visibility), change: i32, tick: Tick) {
        let count = self.counts.entry(key).or_default();
        *count = Count { entities: count.entities.wrapping_add_signed(change), changed: tick };
        self.last_change = tick;
    }

    pub fn count(&mut self, before: Option<Presence<'_>>, after: Option<Presence<'_>>, metric: &Metric, tick: Tick) {
        let [from, to] = [before, after].map(|presence| self.key(presence?, metric));
        if from != to {
            from.into_iter().for_each(|key| self.add(key, -1, tick));
            to.into_iter().for_each(|key| self.add(key, 1, tick));
        }
    }

    /// Counts this tick's changes.
    pub fn follow(&mut self, replicas: &Replicas, metric: &Metric, tick: Tick) {
        replicas.for_each_changed(|history| self.count(history.at(tick - 1), history.now(), metric, tick));
        self.forget_old_zeros(tick);
    }

    pub fn forget_old_zeros(&mut self, tick: Tick) {
        if tick.is_multiple_of(self.tiling.memory_ticks) {
            self.counts.retain(|_, count| count.entities != 0 || count.changed + self.tiling.memory_ticks >= tick);
        }
    }
}
