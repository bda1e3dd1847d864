//! The fog of war, as a resource.

use bevy_ecs::prelude::*;
use kenning_client::Fog;

use super::remote::Remote;

/// The tiles that the session's teams light, in step with the mirrors. It is marked changed only when fog comes or goes.
///
/// It has no tiles unless the profile asks for fog and the realm has it. Columns run along the realm's x, and rows along y.
#[derive(Resource, Debug, Default)]
pub struct FogOfWar {
    fog: Fog,
    origin: [f64; 2],
}

impl FogOfWar {
    /// How many columns and rows it has.
    pub fn size(&self) -> [u32; 2] {
        self.fog.size()
    }

    /// The side of a tile, or 0 if there are none.
    pub fn tile_side(&self) -> f64 {
        self.fog.tile_side()
    }

    /// The lowest corner of the first tile, which is the realm's.
    pub fn origin(&self) -> [f64; 2] {
        self.origin
    }

    /// Whether the tile at this column and row is lit. One beyond the realm is not.
    pub fn is_lit(&self, tile: impl Into<[u32; 2]>) -> bool {
        self.fog.is_lit(tile.into())
    }

    /// The column and row of each lit tile, in no set order.
    pub fn lit(&self) -> impl Iterator<Item = [u32; 2]> {
        self.fog.lit()
    }

    /// Replaces `texels` with a byte for each tile, row after row: 255 if it is lit, and 0 if not.
    pub fn write_texture(&self, texels: &mut Vec<u8>) {
        let [columns, rows] = self.size();
        texels.clear();
        texels.resize((columns * rows) as usize, 0);
        self.fog.fill(texels, u8::MAX, 0);
    }
}

pub fn refresh(mut remote: Option<ResMut<Remote>>, mut shown: ResMut<FogOfWar>) {
    if remote.as_mut().is_some_and(|remote| !std::mem::take(&mut remote.has_new_fog)) {
        return;
    }
    let store = remote.as_ref().map(|remote| remote.store()).filter(|store| store.fog().size() != [0; 2]);
    if let Some((store, realm)) = store.and_then(|store| Some((store, store.realm()?))) {
        *shown = FogOfWar { fog: store.fog().clone(), origin: [realm.min[0], realm.min[1]] };
    } else if shown.size() != [0; 2] {
        *shown = FogOfWar::default();
    }
}
