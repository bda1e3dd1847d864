//! Joining the workers' walls, and keeping a realm dark while any may be missing.

use std::collections::{BTreeMap, BTreeSet};

use kenning_core::Topic;
use kenning_core::mesh::WallChunk;
use kenning_wire::codec::Decoded;

use super::Gateway;
use crate::message::WallPatch;

/// One worker's word on a realm. It stands after the worker has died or closed the realm, until a new one begins.
#[derive(Default)]
struct Share {
    chunks: BTreeMap<u32, WallChunk>,
    /// Whether it is of the realm that the worker now has, with no patch left out.
    is_current: bool,
}

#[derive(Default)]
struct Chart {
    /// By worker.
    shares: BTreeMap<u16, Share>,
    /// The chunks that the mirror has yet to be given.
    changed: BTreeSet<u32>,
    is_whole: bool,
}

/// By space.
#[derive(Default)]
pub(super) struct Walls(BTreeMap<u64, Chart>);

impl Walls {
    pub fn are_whole(&self, space: u64) -> bool {
        self.0.get(&space).is_some_and(|chart| chart.is_whole)
    }

    /// Notes that a worker has opened a realm, or listed it on a new link.
    pub fn expect(&mut self, worker: u16, space: u64) {
        let share = self.0.get_mut(&space).and_then(|chart| chart.shares.get_mut(&worker));
        share.into_iter().for_each(|share| share.is_current = false);
    }

    pub fn begin(&mut self, worker: u16, space: u64) {
        let chart = self.0.entry(space).or_default();
        let old = chart.shares.insert(worker, Share { is_current: true, ..Share::default() });
        chart.changed.extend(old.into_iter().flat_map(|share| share.chunks.into_keys()));
    }

    pub fn take(&mut self, worker: u16, patch: WallPatch) -> Decoded<()> {
        let Some(Chart { shares, changed, .. }) = self.0.get_mut(&patch.space) else { return Ok(()) };
        let Some(share) = shares.get_mut(&worker) else { return Ok(()) };
        patch.check().inspect_err(|_| share.is_current = false)?;
        changed.extend(patch.chunks.iter().map(|&(index, _)| index));
        share.chunks.extend(patch.chunks);
        Ok(())
    }

    pub fn forget(&mut self, space: u64) {
        self.0.remove(&space);
    }
}

impl Gateway {
    /// Brings the mirror's walls up to date, and says in which realms that is all of them.
    pub(super) fn update_walls(&mut self) {
        let mut walls = std::mem::take(&mut self.walls);
        for (&space, chart) in &mut walls.0 {
            let Some(realm) = self.engine.spaces().realm(space) else { continue };
            for index in std::mem::take(&mut chart.changed) {
                let opaque = WallChunk::join(chart.shares.values().filter_map(|share| share.chunks.get(&index)));
                if let Err(cause) = self.engine.mirror().set_walls(realm, index, opaque) {
                    self.post.count_malformed(cause);
                }
            }
            let is_whole = (0..self.feeds.len() as u16).all(|worker| !self.lacks_walls(worker, space, chart));
            if std::mem::replace(&mut chart.is_whole, is_whole) != is_whole {
                self.engine.mirror().set_charted(realm, is_whole);
                self.subscriptions.has_lost_ground = true;
            }
        }
        self.walls = walls;
    }

    /// As of the worker's last tick that has come. A silent one is not waited for unless it has a shard there.
    fn lacks_walls(&self, worker: u16, space: u64, chart: &Chart) -> bool {
        let feed = &self.feeds[usize::from(worker)];
        let (notes, is_current) = (feed.channel.received(), chart.shares.get(&worker).is_some_and(|it| it.is_current));
        // A link's first note lists its realms.
        let is_unheard = notes == 0 || self.realms.is_listed_by(worker, space) && !is_current;
        feed.walls_due.1.get(&space).is_some_and(|&due| due > notes)
            || is_unheard && (!feed.is_silent || self.depends(Topic::Space(space), worker))
    }
}
