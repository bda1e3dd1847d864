//! A client's counts by tile.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use super::Scene;
use crate::families::{line, root};
use crate::kinds::Field;
use crate::lens::{LARGEST_SLACK, Tiling};
use crate::space::{Point, Space};
use crate::verdict::{Checked, Tally, Verdict, ensure};

#[derive(Default)]
pub struct TileJudge {
    sent_at: Option<u64>,
    wrong_since: Option<u64>,
}

impl TileJudge {
    pub(super) fn check(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        let (aggregate, tiling) =
            (scene.store.aggregate(), scene.steering.lens.as_ref().and_then(|it| it.tiling.as_ref()));
        let (Some(tiling), Some(space)) = (tiling, scene.space) else {
            ensure!(aggregate.tiles().len() == 0, "the client has tiles, and should have no aggregate");
            return Ok(());
        };
        let is_fresh = scene.has_frame && aggregate.changed() && aggregate.axes() > 0;
        if is_fresh {
            let last = self.sent_at.replace(scene.tick);
            ensure!(last.is_none_or(|last| scene.tick - last >= tiling.period), "counts came too soon after {last:?}");
            tally.note("aggregates");
        }
        let compared = compare(scene, tiling, space);
        self.wrong_since = compared.is_err().then(|| self.wrong_since.unwrap_or(scene.tick));
        let is_overdue = self.wrong_since.is_some_and(|since| scene.tick - since >= tiling.period);
        if is_fresh || is_overdue { compared } else { Ok(()) }
    }
}

fn compare(scene: &Scene<'_>, tiling: &Tiling, space: &Space) -> Checked {
    let (aggregate, steering) = (scene.store.aggregate(), scene.steering);
    let axes = if aggregate.axes() == 0 { space.tested_axes } else { aggregate.axes().into() };
    let tile_of = |at: Point, shift: f64| -> [u32; 3] {
        from_fn(|axis| if axis < axes { ((at[axis] + shift - space.min[axis]) / tiling.side) as u32 } else { 0 })
    };
    let is_sent = |tile: [u32; 3]| match (tiling.radius, steering.point) {
        (None, _) => Verdict::Must,
        (Some(_), None) => Verdict::No,
        (Some(radius), Some(point)) => {
            let low: Point = from_fn(|axis| space.min[axis] + f64::from(tile[axis]) * tiling.side);
            Verdict::within(space.distance_to_box(point, low, low.map(|it| it + tiling.side)), radius, LARGEST_SLACK)
        }
    };
    // By tile and archetype: the least and the most that there can be, and what the client has.
    let mut counts = BTreeMap::<_, [u32; 3]>::new();
    let counted = scene.things.values().filter(|it| it.realm == steering.realm && steering.sees_line(scene.things, it));
    for thing in counted.filter(|thing| tiling.kinds.contains(&thing.kind)) {
        let at = root(scene.things, thing).at;
        let (low, high) = (tile_of(at, -LARGEST_SLACK), tile_of(at, LARGEST_SLACK));
        // A count keeps two conditions, each of some bits that a mask must have one of. With more, it may be left out.
        let line = || line(scene.things, thing);
        let tags = line().map(|it| it.get(Field::Mask) as u32).filter(|&tags| tags != 0);
        let all = BTreeSet::from_iter(tags.chain(line().filter_map(|it| Some(it.lit? | it.get(Field::Team) as u32))));
        let needed = all.iter().filter(|&&bits| all.iter().all(|&other| other == bits || other & !bits != 0));
        let is_counted = needed.count() <= 2 || all.iter().fold(steering.mask, |shared, bits| shared & bits) != 0;
        let layer = |z| (low[0]..=high[0]).flat_map(move |x| (low[1]..=high[1]).map(move |y| [x, y, z]));
        for tile in (low[2]..=high[2]).flat_map(layer) {
            let ([least, most, _], verdict) =
                (counts.entry((tile, &scene.plan.kinds[thing.kind].name)).or_default(), is_sent(tile));
            *least += u32::from(is_counted && low == high && verdict == Verdict::Must);
            *most += u32::from(verdict != Verdict::No);
        }
    }
    for tile in aggregate.tiles() {
        counts.entry((tile.tile, &scene.store.catalog().archetypes[tile.archetype].name)).or_default()[2] = tile.count;
    }
    for (tile, [least, most, count]) in counts {
        ensure!(
            (least..=most).contains(&count),
            "{tile:?} counts {count}, not {least} to {most}\n{steering:?}\n{space:?}"
        );
    }
    Ok(())
}
