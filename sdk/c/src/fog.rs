//! The fog of war.

use crate::boundary::{Growing, call, describe, output, read, zeroed};
use crate::client::KenningClient;
use crate::status::*;

/// The realm's fog tiles, if the session's profile asks for them. They count from the realm's `min`, with columns along
/// x and rows along y.
#[repr(C)]
pub struct KenningFog {
    /// Its sizeof.
    pub size: usize,
    /// The side of a tile, or 0 if no fog has come since the last reset.
    pub tile_side: f64,
    /// Up to 4,096, or 0 likewise.
    pub columns: u32,
    /// Up to 4,096, or 0 likewise.
    pub rows: u32,
    /// Whether the last frame brought fog or was a reset.
    pub changed: bool,
}

impl Growing for KenningFog {}

/// Describes the fog.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_fog(client: Option<&mut KenningClient>, fog: *mut KenningFog) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let fog = client.driver.store(client.reads)?.fog();
        let [columns, rows] = fog.size();
        Ok(KenningFog { size: 0, tile_side: fog.tile_side(), columns, rows, changed: fog.changed() })
    };
    unsafe { describe(client, fog, make) }
}

/// Gives whether a tile is lit for the session. One beyond the realm is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_fog_is_lit(
    client: Option<&mut KenningClient>,
    column: u32,
    row: u32,
    lit: *mut bool,
) -> KenningStatus {
    let lit = unsafe { output(lit) };
    read(client, lit, |store| Ok(store.fog().is_lit([column, row])))
}

/// Writes a byte for each tile, row after row with no padding: 255 if it is lit, and 0 if not. `capacity` must be at
/// least `columns` times `rows`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_fog_fill(
    client: Option<&mut KenningClient>,
    texels: *mut u8,
    capacity: usize,
) -> KenningStatus {
    call(client, |client| {
        let fog = client.driver.store(client.reads)?.fog();
        let [columns, rows] = fog.size();
        let texels = unsafe { zeroed(texels, capacity, (columns * rows) as usize) }?;
        fog.fill(texels, u8::MAX, 0);
        Ok(())
    })
}
