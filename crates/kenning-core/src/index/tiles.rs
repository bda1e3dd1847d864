//! How many entities stand in each tile, kept once for all the sessions with an aggregate.

use std::collections::BTreeMap;

use super::{Presence, Replicas};
use crate::metric::Metric;
use crate::rules::Rules;

pub(crate) type Tile = [u32; 3];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    pub entities: u32,
    pub changed: u64,
}

pub(crate) struct Tiles {
    pub side: f64,
    /// By archetype.
    counted: Vec<bool>,
    /// By tile, archetype and mask, so that what is hidden from a session never looks to it like a change.
    pub counts: BTreeMap<(Tile, u16, u32), Count>,
    pub last_change: u64,
    /// How long a count of 0 is kept, which is longer than any session goes between aggregates without a reset.
    memory_ticks: u64,
}

impl Tiles {
    pub fn layers(rules: &Rules, kind: Option<u16>) -> Vec<Self> {
        let mut layers: Vec<Self> = Vec::new();
        for aggregate in rules.variants_in(kind).filter_map(|variant| variant.aggregate.as_ref()) {
            let index = layers.iter().position(|layer| layer.side == aggregate.tile).unwrap_or_else(|| {
                let (side, counted) = (aggregate.tile, aggregate.counts.clone());
                layers.push(Self { side, counted, counts: BTreeMap::new(), last_change: 0, memory_ticks: 0 });
                layers.len() - 1
            });
            let layer = &mut layers[index];
            layer.counted.iter_mut().zip(&aggregate.counts).for_each(|(counted, wanted)| *counted |= wanted);
            layer.memory_ticks = layer.memory_ticks.max(aggregate.period_ticks + 2 * rules.log_ticks);
        }
        layers
    }

    fn key(&self, presence: Presence<'_>, metric: &Metric) -> Option<(Tile, u16, u32)> {
        // The top of the fine unit, so that an entity on a tile's edge is not rounded out of it.
        let tile = presence.at.map(|fine| ((f64::from(fine) + 0.999) / metric.scale / self.side) as u32);
        self.counted[usize::from(presence.archetype)].then_some((tile, presence.archetype, presence.mask()))
    }

    pub fn count(&mut self, before: Option<Presence<'_>>, after: Option<Presence<'_>>, metric: &Metric, tick: u64) {
        let [from, to] = [before, after].map(|presence| self.key(presence?, metric));
        for (key, step) in [(from, -1), (to, 1)] {
            if let Some(key) = key.filter(|_| from != to) {
                let count = self.counts.entry(key).or_default();
                *count = Count { entities: count.entities.wrapping_add_signed(step), changed: tick };
                self.last_change = tick;
            }
        }
    }

    /// Counts this tick's changes.
    pub fn follow(&mut self, replicas: &Replicas, metric: &Metric, tick: u64) {
        replicas.for_each_changed(tick - 1, |id| {
            self.count(replicas.history(id, tick - 1).0, replicas.now(id), metric, tick)
        });
        if tick.is_multiple_of(self.memory_ticks) {
            self.counts.retain(|_, count| count.entities != 0 || count.changed + self.memory_ticks >= tick);
        }
    }
}
