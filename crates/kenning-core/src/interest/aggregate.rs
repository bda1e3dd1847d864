//! The tiles whose counts a session has not been told.

use std::ops::Range;

use kenning_wire::block::{self, FORGET_ALL};
use kenning_wire::codec::Put;

use super::View;
use super::judge::sort_and_dedup;
use crate::base::geometry::Metric;
use crate::base::{RealmKey, Tick};
use crate::delta::{Tile, tile_of};
use crate::replica::{Counts, World, Zone};
use crate::schema::rules::AggregateRules;

type Row = ((Tile, u16), u32);

/// When a session was last told its aggregate, where it stood, and with what mask.
#[derive(Debug, Default)]
pub(crate) struct LastAggregate {
    tick: Tick,
    centre: Option<[f64; 3]>,
    mask: u32,
    /// All that it has, if a count can change by something that it may not know of: fog that lifts for another team,
    /// or an entity that is hidden from it. Otherwise the ticks of the changes say what it lacks.
    rows: Option<Box<[Row]>>,
}

/// Appends an Aggregate block, if one is due and there is anything new.
#[inline(never)]
pub(super) fn put(rules: &AggregateRules, zone: &Zone, world: &World<'_>, view: &mut View, out: &mut Vec<u8>) {
    let (Some(realm), tick, metric, mask) = (view.realm, world.tick, zone.metric(), view.clearance.mask) else {
        return;
    };
    let is_ready = || world.is_ready(world.counted_topic(realm));
    if !view.aggregate.as_ref().map_or_else(is_ready, |told| tick >= told.tick + rules.period_ticks) {
        return;
    }
    // The workers count a hidden entity, and a gateway cannot take it off until it has been sent it.
    if !world.counts_tiles(realm) && !view.viewer().hidden.iter().all(|&entity| world.is_entity_ready(entity)) {
        return;
    }
    // A gateway has no layers until it is sent a count.
    let none = Counts::new();
    let tiles = world.tiles(realm, zone).iter().find(|tiles| tiles.tiling.side == rules.tile);
    let (counts, last_change) = tiles.map_or((&none, Tick(0)), |tiles| (&tiles.counts, tiles.last_change));
    let (centre, told) =
        (view.centre.filter(|_| rules.radius.is_some()), view.aggregate.as_deref_mut().map(std::mem::take));
    let keeps_rows = world.source.realms[realm].fog.is_some()
        || !view.viewer().hidden.is_empty()
        || told.as_ref().is_some_and(|told| told.rows.is_some());
    let (has_any, hidden) = (told.is_some(), hidden_in(rules, (realm, zone), world, view));
    let last = told.filter(|told| if keeps_rows { told.rows.is_some() } else { told.mask == mask });
    let now = view.aggregate.get_or_insert_default();
    **now = LastAggregate { tick, centre, mask, rows: None };
    if !keeps_rows && last.as_ref().is_some_and(|last| last.tick >= last_change && last.centre == centre) {
        return;
    }

    let centres = [centre, last.as_ref().and_then(|last| last.centre)];
    let totals = totals(counts, columns(rules, centres, metric), rules, mask);
    let (start, mut rows) = (out.len(), 0);
    block::put(out, block::AGGREGATE, |out| {
        out.u8(if has_any && last.is_none() { FORGET_ALL } else { 0 });
        out.f64(rules.tile);
        out.u8(metric.dimensions() as u8);
        let put_row = |((tile, archetype), count): Row| {
            tile[..metric.dimensions()].iter().for_each(|&coordinate| out.var(coordinate));
            out.var(archetype);
            out.var(count);
            rows += 1;
        };
        let is_in_reach = |centre, (tile, _): (Tile, u16)| reaches(rules, centre, tile, metric);
        if keeps_rows {
            let shown = totals.map(|(row, _)| without(row, &hidden));
            let new = now.rows.insert(shown.filter(|&(key, count)| count != 0 && is_in_reach(centre, key)).collect());
            let old = last.as_ref().and_then(|last| last.rows.as_deref()).unwrap_or_default();
            return difference(old, new).for_each(put_row);
        }
        let news = totals.filter_map(|((key, entities), changed)| {
            let shown = if is_in_reach(centre, key) { entities } else { 0 };
            let is_known = match last.as_ref().filter(|last| is_in_reach(last.centre, key)) {
                Some(last) => changed <= last.tick && shown == entities,
                None => shown == 0,
            };
            (!is_known).then_some((key, shown))
        });
        news.for_each(put_row);
    });
    if rows == 0 && last.is_some() {
        out.truncate(start);
    }
}

/// The columns of tiles that may be in reach of either centre.
fn columns(rules: &AggregateRules, centres: [Option<[f64; 3]>; 2], metric: &Metric) -> Range<u32> {
    let Some(radius) = rules.radius else { return 0..u32::MAX };
    let at = |offset: f64| {
        centres.into_iter().flatten().map(move |centre| ((centre[0] + offset - metric.min[0]) / rules.tile) as u32)
    };
    at(-radius - rules.tile).min().unwrap_or(0)..at(radius + rules.tile).max().unwrap_or(0)
}

/// What a mask counts in some columns, in order, each with the last tick in which it changed.
fn totals(
    counts: &Counts,
    columns: Range<u32>,
    rules: &AggregateRules,
    mask: u32,
) -> impl Iterator<Item = (Row, Tick)> {
    let start_of = |column| ([column, 0, 0], 0, Default::default());
    let counts = counts.range(start_of(columns.start)..start_of(columns.end));
    let mut counts = counts.filter(move |(key, _)| rules.counts[usize::from(key.1)] && key.2.admits(mask)).peekable();
    std::iter::from_fn(move || {
        let (&(tile, archetype, _), count) = counts.next()?;
        let (mut entities, mut changed) = (count.entities, count.changed);
        while let Some((_, more)) = counts.next_if(|(key, _)| (key.0, key.1) == (tile, archetype)) {
            (entities, changed) = (entities.wrapping_add(more.entities), changed.max(more.changed));
        }
        Some((((tile, archetype), entities), changed))
    })
}

/// `hidden` is sorted.
fn without((key, count): Row, hidden: &[(Tile, u16)]) -> Row {
    let unseen = hidden.partition_point(|&it| it <= key) - hidden.partition_point(|&it| it < key);
    (key, count.saturating_sub(unseen as u32))
}

/// The rows that make `new` of `old`. Both are sorted.
fn difference(old: &[Row], new: &[Row]) -> impl Iterator<Item = Row> {
    let gone = old.iter().filter(|(key, _)| new.binary_search_by_key(key, |&(key, _)| key).is_err());
    gone.map(|&(key, _)| (key, 0)).chain(new.iter().filter(|row| old.binary_search(row).is_err()).copied())
}

fn reaches(rules: &AggregateRules, centre: Option<[f64; 3]>, tile: Tile, metric: &Metric) -> bool {
    let Some(radius) = rules.radius else { return true };
    centre.is_some_and(|centre| {
        let low = |axis: usize| metric.min[axis] + f64::from(tile[axis]) * rules.tile;
        let nearest = [0, 1, 2].map(|axis| centre[axis].clamp(low(axis), low(axis) + rules.tile));
        metric.distance_squared(centre, nearest) <= radius * radius
    })
}

/// The tile and archetype of each entity that the session's mask counts, and that is hidden from it or on one that is. They are sorted.
fn hidden_in(
    rules: &AggregateRules,
    (realm, zone): (RealmKey, &Zone),
    world: &World<'_>,
    view: &View,
) -> Vec<(Tile, u16)> {
    let (replicas, metric) = (zone.replicas(), zone.metric());
    let mut ids: Vec<_> = view.clearance.hidden_ids().iter().copied().filter(|id| id.is_positioned()).collect();
    (0..ids.len()).for_each(|index| replicas.add_descendants(ids[index], world.tick, &mut ids));
    sort_and_dedup(&mut ids);
    let hidden =
        ids.iter().filter_map(|&id| replicas.now(id)).map(|it| (it, replicas.root(it, world.tick, world.rules)));
    let counted = hidden.filter(|(_, root)| root.visibility.admits(view.clearance.mask)).map(|(it, root)| {
        let exact = || metric.fine(world.source.lookups.position(replicas.get(root.presence.id).slot));
        (tile_of(if world.counts_tiles(realm) { root.presence.at } else { exact() }, rules.tile, metric), it.archetype)
    });
    let mut counted: Vec<_> = counted.collect();
    counted.sort_unstable();
    counted
}
