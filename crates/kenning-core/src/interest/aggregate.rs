//! The tiles whose counts a session has not been told.

use std::collections::BTreeMap;

use kenning_wire::block;
use kenning_wire::codec::Put;

use super::View;
use crate::base::{Tick, is_visible};
use crate::delta::{Tile, Topic};
use crate::replica::{World, Zone};
use crate::schema::rules::AggregateRules;

/// When a session was last told its aggregate, and where it stood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LastAggregate {
    tick: Tick,
    centre: Option<[f64; 3]>,
}

/// Appends an Aggregate block, if one is due and there is anything new.
#[inline(never)]
pub(super) fn put(rules: &AggregateRules, zone: &Zone, world: &World<'_>, view: &mut View, out: &mut Vec<u8>) {
    let (View { realm: Some(realm), mask, centre, .. }, told) = (&*view, view.aggregate) else { return };
    let (tick, metric, layers, mask) = (world.tick, zone.metric(), world.tiles(*realm, zone), *mask);
    let is_ready = || world.is_ready(Topic::Counts(world.source.realms[*realm].space));
    if !told.map_or_else(is_ready, |told| tick >= told.tick + rules.period_ticks) {
        return;
    }
    // A gateway has no layers until it is sent a count.
    let none = BTreeMap::new();
    let tiles = layers.iter().find(|tiles| tiles.tiling.side == rules.tile);
    let (counts, last_change) = tiles.map_or((&none, Tick(0)), |tiles| (&tiles.counts, tiles.last_change));
    let centre = centre.filter(|_| rules.radius.is_some());
    let last = view.aggregate.replace(LastAggregate { tick, centre });
    if last.is_some_and(|last| last.tick >= last_change && last.centre == centre) {
        return;
    }
    let reaches = |centre: Option<[f64; 3]>, tile: Tile| {
        let Some(radius) = rules.radius else { return true };
        centre.is_some_and(|centre| {
            let low = |axis: usize| metric.min[axis] + f64::from(tile[axis]) * rules.tile;
            let nearest = [0, 1, 2].map(|axis| centre[axis].clamp(low(axis), low(axis) + rules.tile));
            metric.distance_squared(centre, nearest) <= radius * radius
        })
    };
    let centres = || centre.into_iter().chain(last.and_then(|last| last.centre));
    let column = |offset: f64| centres().map(move |centre| ((centre[0] + offset - metric.min[0]) / rules.tile) as u32);
    let first = rules.radius.and_then(|radius| column(-radius - rules.tile).min()).unwrap_or(0);
    let end = rules.radius.map_or(u32::MAX, |radius| column(radius + rules.tile).max().unwrap_or(0));
    let counts = counts.range(([first, 0, 0], 0, 0)..([end, 0, 0], 0, 0));
    let is_shown =
        |archetype: u16, entity_mask: u32| rules.counts[usize::from(archetype)] && is_visible(entity_mask, mask);
    let mut counts = counts.filter(|&(&(_, archetype, entity_mask), _)| is_shown(archetype, entity_mask)).peekable();

    let (start, mut rows) = (out.len(), 0);
    block::put(out, block::AGGREGATE, |out| {
        out.u8(0);
        out.f64(rules.tile);
        out.u8(metric.dimensions() as u8);
        while let Some((&(tile, archetype, _), count)) = counts.next() {
            let (mut entities, mut changed) = (count.entities, count.changed);
            while let Some((_, more)) = counts.next_if(|(key, _)| (key.0, key.1) == (tile, archetype)) {
                (entities, changed) = (entities.wrapping_add(more.entities), changed.max(more.changed));
            }
            let shown = if reaches(centre, tile) { entities } else { 0 };
            let is_known = match last.filter(|last| reaches(last.centre, tile)) {
                Some(last) => changed <= last.tick && shown == entities,
                None => shown == 0,
            };
            if !is_known {
                tile[..metric.dimensions()].iter().for_each(|&coordinate| out.var(coordinate));
                out.var(archetype);
                out.var(shown);
                rows += 1;
            }
        }
    });
    if rows == 0 && last.is_some() {
        out.truncate(start);
    }
}
