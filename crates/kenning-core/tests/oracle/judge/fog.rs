//! The lit tiles that a client has.

use super::Scene;
use crate::fog::Fog;
use crate::verdict::{Checked, Tally, ensure};

pub(super) fn check(scene: &Scene<'_>, truth: Option<&Fog>, tally: &mut Tally) -> Checked {
    let (fog, mask) = (scene.store.fog(), scene.steering.mask);
    let asks = scene.steering.lens.as_ref().is_some_and(|lens| lens.has_fog);
    let Some((space, truth)) = scene.space.zip(truth).filter(|_| asks) else {
        ensure!(fog.size() == [0; 2] && fog.lit().count() == 0, "the client has fog, and should have none");
        return Ok(());
    };
    let (side, mut count) = (space.fog.unwrap(), 0);
    let size = space.fog_size(side).map(|tiles| tiles as u32);
    ensure!((fog.tile_side(), fog.size()) == (side, size), "the fog is {:?} tiles, not {size:?}", fog.size());
    for (tile, _) in truth.history[&scene.tick].iter().filter(|(_, teams)| teams & mask != 0) {
        ensure!(fog.is_lit(tile.map(|it| it as u32)), "tile {tile:?} is dark, and should be lit\n{space:?}");
        count += 1;
    }
    ensure!(fog.lit().count() == count, "{} tiles are lit, not {count}\n{space:?}", fog.lit().count());
    tally.note_if(count > 0, "lit tiles sent");
    tally.note_if(count > 0 && size.iter().all(|tiles| tiles % 8 != 0), "fog of an odd size");
    Ok(())
}
