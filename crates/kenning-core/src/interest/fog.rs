//! The lit tiles that a session has not been told.

use kenning_wire::block::{self, FORGET_ALL};
use kenning_wire::codec::Put;

use super::View;
use crate::replica::World;

/// Appends a Fog block, if there is anything new. The view has yet to be moved to this tick.
#[inline(never)]
pub(super) fn put(view: &View, starts_afresh: bool, world: &World<'_>, chunks: &mut Vec<u32>, out: &mut Vec<u8>) {
    let Some(grid) = world.realm(view.realm).and_then(|realm| realm.fog) else { return };
    let Some(lights) = view.realm.and_then(|realm| world.source.lookups.lights(realm)) else { return };
    let teams = view.clearance.mask;
    chunks.clear();
    if starts_afresh {
        chunks.extend((0..grid.chunk_count() as u32).filter(|&chunk| lights.chunk(teams, chunk as usize) != 0));
    } else {
        chunks.extend(lights.changed(teams, view.synced));
        if chunks.is_empty() {
            return;
        }
        chunks.sort_unstable();
        chunks.dedup();
    }
    block::put(out, block::FOG, |out| {
        out.u8(if starts_afresh { FORGET_ALL } else { 0 });
        if starts_afresh {
            out.f64(grid.side);
            grid.size.into_iter().for_each(|tiles| out.var(tiles));
        }
        let mut next = 0;
        for &chunk in &*chunks {
            out.var(chunk - std::mem::replace(&mut next, chunk + 1));
            out.raw(&lights.chunk(teams, chunk as usize).to_le_bytes());
        }
    });
}
