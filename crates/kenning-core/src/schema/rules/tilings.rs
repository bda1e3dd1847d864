//! The tiles that aggregates count in.

use super::Rules;

/// One tile side that the aggregates of some kind of realm use.
#[derive(Clone)]
pub(crate) struct Tiling {
    pub side: f64,
    /// By archetype.
    pub counted: Vec<bool>,
    /// How long a count of 0 is kept, which is longer than any session goes between aggregates without a reset.
    pub memory_ticks: u64,
}

impl Rules {
    #[inline]
    pub fn tilings(&self, kind: Option<u16>) -> &[Tiling] {
        &self.tilings[kind.map_or(0, |kind| usize::from(kind) + 1)]
    }

    pub(super) fn find_tilings(&self, kind: Option<u16>) -> Vec<Tiling> {
        let mut tilings: Vec<Tiling> = Vec::new();
        for aggregate in self.variants_in(kind).filter_map(|variant| variant.aggregate.as_ref()) {
            let index = tilings.iter().position(|tiling| tiling.side == aggregate.tile).unwrap_or_else(|| {
                tilings.push(Tiling { side: aggregate.tile, counted: aggregate.counts.clone(), memory_ticks: 0 });
                tilings.len() - 1
            });
            let tiling = &mut tilings[index];
            tiling.counted.iter_mut().zip(&aggregate.counts).for_each(|(counted, wanted)| *counted |= wanted);
            tiling.memory_ticks = tiling.memory_ticks.max(aggregate.period_ticks + 2 * self.log_ticks);
        }
        tilings
    }
}
