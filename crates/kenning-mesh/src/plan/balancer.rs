//! Moving borders towards an even load.
//!
//! A step is a share of the busier side's load, and not a distance. So a border crosses empty ground at once, and a crowd slowly.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tree::{Border, Node, Tree};
use super::{Plan, WorkerState};

/// How many points a [`Spread`] has on each axis.
pub(crate) const QUANTILES: usize = 32;
/// The most of the busier side's load that one step moves. Each reversal halves it.
const LONGEST_STEP: f64 = 1.0 / 8.0;
const MOST_HALVINGS: u8 = 5;
/// By how much the two sides' loads must differ, as a share of their sum, for a border to set off and to go on.
const STARTS_AT: f64 = 0.08;
const STOPS_AT: f64 = 0.03;
/// In seconds. A smaller difference is not worth a handover.
const LEAST_DIFFERENCE: f64 = 20e-6;
/// In metres. Entities that stand closer together than this cannot be shared out.
const FINEST_CUT: f64 = 0.1;

/// Where a worker's entities stand in one realm.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    /// Of all its entities.
    pub share: f32,
    /// Along x and y, rising, with as many entities between any two.
    pub quantiles: [[f32; QUANTILES]; 2],
}

/// A worker's word on its load.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The version under which it was measured.
    pub plan: u64,
    /// The seconds that a tick takes.
    pub load: f32,
    /// For each realm that is balanced.
    pub spreads: Vec<Spread>,
}

impl Report {
    fn load_in(&self, realm: usize) -> f64 {
        f64::from(self.load) * f64::from(self.spreads[realm].share)
    }
}

impl Spread {
    /// The share of its entities that are below a coordinate.
    fn below(&self, axis: usize, at: f64) -> f64 {
        let part = |pair: &[f32]| {
            let [low, high] = [pair[0], pair[1]].map(f64::from);
            if at >= high { 1.0 } else { ((at - low) / (high - low)).max(0.0) }
        };
        self.quantiles[axis].windows(2).map(part).sum::<f64>() / (QUANTILES - 1) as f64
    }

    fn widest_axis(&self) -> usize {
        let [x, y] = self.quantiles.map(|it| it[QUANTILES * 7 / 8] - it[QUANTILES / 8]);
        usize::from(y > x)
    }
}

/// The workers on one side of a border, in the balanced realm with this index.
struct Side<'a>(Vec<&'a Report>, usize);

impl Side<'_> {
    fn total(&self) -> f64 {
        self.0.iter().map(|it| f64::from(it.load)).sum()
    }

    fn mean(&self) -> f64 {
        self.total() / self.0.len() as f64
    }

    /// The load that its entities below a coordinate are taken to cause.
    fn below(&self, axis: usize, at: f64) -> f64 {
        self.0.iter().map(|it| it.load_in(self.1) * it.spreads[self.1].below(axis, at)).sum()
    }

    /// How much of its load in balanced realms is in this one.
    fn share(&self) -> f64 {
        let load_in = |realm| self.0.iter().map(|it| it.load_in(realm)).sum::<f64>();
        load_in(self.1) / (0..self.0[0].spreads.len()).map(load_in).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// The coordinate that has so much load below it.
    fn find(&self, axis: usize, load: f64, [mut low, mut high]: [f64; 2]) -> f64 {
        for _ in 0..48 {
            let middle = f64::midpoint(low, high);
            *if self.below(axis, middle) < load { &mut low } else { &mut high } = middle;
        }
        high
    }
}

impl Border {
    fn step(self, [low, high]: [&Side<'_>; 2], range: [f64; 2]) -> Self {
        let (difference, axis) = (low.mean() - high.mean(), usize::from(self.axis));
        let least = (low.mean() + high.mean()) * if self.direction == 0 { STARTS_AT } else { STOPS_AT };
        let (busier, direction) = if difference > 0.0 { (low, -1) } else { (high, 1) };
        let halvings = match self.direction * direction {
            -1 => self.halvings.saturating_add(1),
            _ => self.halvings.saturating_sub(1),
        };
        let (counts, movable) = ([low, high].map(|side| side.0.len() as f64), busier.below(axis, f64::MAX));
        let excess = difference.abs() * counts[0] * counts[1] / (counts[0] + counts[1]);
        let longest = busier.total() * LONGEST_STEP / f64::from(1 << halvings.min(MOST_HALVINGS));
        // The borders of all realms step at once.
        let load = (excess.min(longest) * busier.share()).min(movable / 2.0);
        let at = busier.find(axis, if direction > 0 { load } else { movable - load }, range);
        let in_the_way = busier.below(axis, at + FINEST_CUT) - busier.below(axis, at - FINEST_CUT);
        let is_worth_it = difference.abs() > least.max(LEAST_DIFFERENCE) && load > 0.0 && in_the_way < 2.0 * excess;
        if is_worth_it && halvings <= MOST_HALVINGS {
            Self { at, direction, halvings, ..self }
        } else {
            Self { direction: 0, ..self }
        }
    }
}

impl Tree {
    fn balance(&mut self, realm: usize, reports: &BTreeMap<u16, &Report>) {
        for index in 0..self.nodes.len() {
            let Node::Border(border) = self.nodes[index] else { continue };
            let [low, high] =
                self.sides(index).map(|nodes| Side(self.workers_in(nodes).map(|it| reports[&it]).collect(), realm));
            let range = self.bounds().map(|corner| corner[usize::from(border.axis)]);
            self.nodes[index] = Node::Border(border.step([&low, &high], range));
        }
    }
}

impl Plan {
    /// The next version, if any border is to move. It needs a report from each active worker, made under this one.
    pub(crate) fn balanced(&self, reports: &BTreeMap<u16, &Report>) -> Option<Self> {
        let is_current =
            |it: &&Report| it.plan == self.version && it.spreads.len() == self.partitions.len() && it.load.is_finite();
        self.in_state(WorkerState::Active).all(|it| reports.get(&it).is_some_and(is_current)).then_some(())?;
        let mut next = self.next();
        for (index, tree) in next.partitions.iter_mut().enumerate() {
            let here = |worker: &u16| reports[worker].load_in(index);
            for worker in self.in_state(WorkerState::Active) {
                let busiest = tree.workers().max_by(|one, other| here(one).total_cmp(&here(other)));
                if let Some(busiest) = busiest.filter(|_| tree.workers().all(|it| it != worker)) {
                    tree.insert(worker, busiest, reports[&busiest].spreads[index].widest_axis());
                }
            }
            tree.balance(index, reports);
        }
        (next.partitions != self.partitions).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_borders_of_all_realms_together_move_an_eighth_of_the_load_at_most() {
        for realms in [1, 4] {
            let report = |load, from: f32| {
                let along = std::array::from_fn(|index| from + 500.0 * index as f32 / (QUANTILES - 1) as f32);
                Report {
                    plan: 1,
                    load,
                    spreads: vec![Spread { share: 1.0 / realms as f32, quantiles: [along; 2] }; realms],
                }
            };
            let (busy, idle) = (report(0.008, 0.0), report(0.001, 500.0));
            let border = Border { axis: 0, at: 500.0, direction: 0, halvings: 0 };
            let moved = border.step([&Side(vec![&busy], 0), &Side(vec![&idle], 0)], [0.0, 1000.0]);
            assert!((moved.at - 437.5).abs() < 0.1, "{realms} realms: {}", moved.at);
        }
    }
}
