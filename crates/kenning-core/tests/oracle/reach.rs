//! The wide entities and the towns that reach a session. Both have hysteresis, which follows every tick and not only
//! those with a frame.

use std::collections::BTreeMap;

use crate::kinds::{Field, TOWN};
use crate::lens::Observer;
use crate::seat::Steering;
use crate::space::Point;
use crate::verdict::Verdict;
use crate::world::{Thing, Uid, World};

/// Wide entities are matched four times a second.
const WIDE_PERIOD: u64 = 5;
/// The most hysteresis that a wide entity's radius may have.
const WIDE_MARGIN: f64 = 1.25;

#[derive(Clone, Copy, Debug, Default)]
struct WideRange {
    within_since: Option<u64>,
    last_near: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct TownReach {
    /// Whether it is near enough to be selected or to stay so, but for the group limit.
    pub qualifies: Verdict,
    pub is_selected: Verdict,
    pub is_within_margin: Verdict,
}

#[derive(Clone, Debug, Default)]
pub struct Reach {
    tick: u64,
    wide: BTreeMap<Uid, WideRange>,
    pub towns: BTreeMap<u64, TownReach>,
}

impl Reach {
    /// As of the tick that has just run.
    pub fn next(&self, world: &World, steering: &Steering) -> Self {
        let mut wide = self.wide.clone();
        wide.retain(|_, range| world.tick - range.last_near < WIDE_PERIOD);
        wide.values_mut().for_each(|range| range.within_since = None);
        for (&uid, thing) in world.things.iter().filter(|(_, thing)| thing.wide.is_some()) {
            let verdict = in_wide_range(world, steering, thing);
            let since = self.wide.get(&uid).and_then(|range| range.within_since).filter(|&it| it >= thing.arrived);
            let within_since = (verdict == Verdict::Must).then_some(since.unwrap_or(world.tick));
            wide.extend((verdict != Verdict::No).then_some((uid, WideRange { within_since, last_near: world.tick })));
        }
        Self { tick: world.tick, wide, towns: self.next_towns(world, steering) }
    }

    pub fn wide(&self, uid: Uid) -> Verdict {
        let is_matched = |range: &WideRange| range.within_since.is_some_and(|since| self.tick - since >= WIDE_PERIOD);
        self.wide.get(&uid).map_or(Verdict::No, |range| Verdict::exactly(is_matched(range)).max(Verdict::May))
    }

    pub fn town(&self, key: u64) -> Verdict {
        self.towns.get(&key).map_or(Verdict::No, |town| town.is_selected)
    }

    fn next_towns(&self, world: &World, steering: &Steering) -> BTreeMap<u64, TownReach> {
        let mut towns = BTreeMap::new();
        let (Some(lens), Some(realm)) = (&steering.lens, steering.realm) else {
            return towns;
        };
        let (Some(reach), space) = (lens.reach, &world.spaces[realm]) else { return towns };
        let is_here = |it: &&Thing| it.kind == TOWN && it.realm.unwrap_or(0) == realm;
        for town in world.things.values().filter(is_here).filter(|town| steering.sees(town)) {
            let key = town.get(Field::Town);
            let distance_from = |point: Point| {
                let (mut centre, size, axes) = town.extent;
                // A town that has come from a flat realm stands at every height.
                centre[2] = if axes == 2 { point[2] } else { centre[2] };
                if world.plan.has_round_towns {
                    space.distance(point, centre) - size
                } else {
                    space.distance_to_box(point, centre.map(|it| it - size), centre.map(|it| it + size))
                }
            };
            let distance = steering.all_centres().map(distance_from).fold(f64::MAX, f64::min);
            let within = |limit| Verdict::within(distance, limit, lens.slack() + space.rounding());
            let is_within_margin = within(reach + world.plan.town_margin);
            let qualifies = within(reach).max(is_within_margin.min(self.town(key)));
            let town = TownReach { qualifies, is_selected: qualifies, is_within_margin };
            towns.extend((qualifies != Verdict::No).then_some((key, town)));
        }
        if towns.len() > world.plan.group_limit {
            towns.iter_mut().for_each(|(&key, it)| it.is_selected = it.qualifies.min(self.town(key).max(Verdict::May)));
        }
        towns
    }
}

/// `May` includes the hysteresis.
pub fn in_wide_range(world: &World, steering: &Steering, thing: &Thing) -> Verdict {
    let (Some(radius), Some(lens), Some(realm)) = (thing.wide, &steering.lens, steering.realm) else {
        return Verdict::No;
    };
    let space = &world.spaces[realm];
    let [least, most] = match (lens.observer, &steering.hull) {
        _ if thing.realm != Some(realm) || !lens.kinds.contains(&thing.kind) => return Verdict::No,
        (Observer::Sphere { .. }, _) => {
            [steering.all_centres().map(|centre| space.distance(centre, thing.at)).fold(f64::MAX, f64::min); 2]
        }
        (Observer::Region { .. }, Some(hull)) => [hull.excess(thing.at), space.distance(hull.centre, thing.at)],
        _ => return Verdict::No,
    };
    let fuzz = 2.0 * lens.slack() + 0.01;
    Verdict::exactly(most <= radius - fuzz).max(Verdict::perhaps(least <= radius * WIDE_MARGIN + fuzz))
}
