//! A game of things that carry each other. Its realms have 256 quanta a metre, and a longest side of 256 m.

use crate::assemble::*;
use crate::world::{self, world_section};

pub const CRANE: u8 = 0;
pub const DRONE: u8 = 1;
pub const LAMP: u8 = 2;
pub const NOTE: u8 = 3;
pub const SAILOR: u8 = 4;
pub const SHIP: u8 = 5;

/// A ship's headings.
pub const EAST: u8 = 0;
pub const NORTH: u8 = 64;
pub const WEST: u8 = 128;

pub fn faced(name: &str, position: u8, fields: &[Bytes], facing: u8) -> Bytes {
    tagged(3, b![sized(name), position, 0, counted(fields), 1, facing])
}

pub fn welcome() -> Welcome {
    let walk = [field("x", 0, plain(6)), field("y", 0, plain(6))];
    let catalog = b![
        world_section(),
        faced("Crane", 1, &[field("load", 0, plain(2)), field("aim", 0, tagged(19, plain(14)))], 1),
        faced("Drone", 2, &[field("spin", 128, tagged(27, plain(14)))], 0),
        archetype("Lamp", 1, 0, &[]),
        archetype("Note", 0, 0, &[]),
        archetype("Sailor", 2, 0, &[field("pay", 2, plain(2))]),
        faced("Ship", 2, &[field("heading", 128, tagged(16, b![8]))], 0),
        tagged(5, b![sized("Walk"), f64s([120.0]), counted(&walk), 1]),
    ];
    Welcome { catalog, ..world::welcome() }
}

/// A sailor's step is 4 quanta, and the others' 1.
const STEPS: [u8; 6] = [1, 1, 1, 1, 4, 1];

pub fn sea() -> Bytes {
    b![tagged(1, b![2, 1, 0, 0, 16, f64s([0.0, 0.0, 256.0, 128.0, 64.0]), STEPS]), view(0, 1, [0.0; 2], 0)]
}

/// Its lowest corner is at (-64, 0, 0).
pub fn sky() -> Bytes {
    let bounds = f64s([-64.0, 0.0, 0.0, 64.0, 256.0, 32.0, 64.0]);
    b![tagged(1, b![3, 2, 0, 0, 16, bounds, STEPS]), view(0, 1, [0.0; 2], 0)]
}

/// An offset, as the metres from the lowest corner that have the same steps.
pub fn off<const N: usize>(metres: [i64; N]) -> [i64; N] {
    metres.map(|metres| metres + 128)
}

/// A full motion of any mover but a sailor, in metres and metres a tick.
pub fn sails<const N: usize>(at: [i64; N], pace: [i64; N]) -> Bits {
    motion(16, 256, at, pace)
}

pub fn walks<const N: usize>(at: [i64; N], pace: [i64; N]) -> Bits {
    motion(15, 64, at, pace)
}

pub fn stands<const N: usize>(at: [i64; N]) -> Bits {
    walks(at, [0; N])
}

fn motion<const N: usize>(n: i64, steps: i64, at: [i64; N], pace: [i64; N]) -> Bits {
    let (start, velocity) = (at.map(|metres| metres * steps), pace.map(|metres| metres * steps * 256));
    if pace == [0; N] { point(n, start) } else { segment(n, start, 20, velocity, 0) }
}

/// A static entity's point.
pub fn spot<const N: usize>(at: [i64; N]) -> Bytes {
    u16s(at.map(|metres| metres as u16 * 256))
}

pub fn ship(id: u64, motion: Bits, heading: u8) -> Bytes {
    enters(b![var(id), SHIP, motion, heading])
}

pub fn sailor(id: u64, motion: Bits) -> Bytes {
    enters(b![var(id), SAILOR, motion])
}

pub fn lamp<const N: usize>(id: u64, at: [i64; N]) -> Bytes {
    enters(b![var(id), LAMP, spot(at)])
}

pub fn crane<const N: usize>(id: u64, at: [i64; N], aim: [f64; 4]) -> Bytes {
    enters(b![var(id), CRANE, spot(at), 0, f64s(aim)])
}

/// The parent record of an entity that has entered in the same frame.
pub fn aboard(id: u64, parent: u64) -> Bytes {
    tagged(18, b![var(id), var(parent + 1)])
}

/// That of any other.
pub fn hands(id: u64, parent: Option<u64>, flags: u8, position: impl Piece) -> Bytes {
    tagged(18, b![var(id), var(parent.map_or(0, |parent| parent + 1)), flags, position])
}

/// Lamps with these ids, each a metre east of the one before, and attached to it. The first is at (10, 10).
pub fn chain(ids: std::ops::RangeInclusive<u64>) -> Bytes {
    let rest = ids.clone().skip(1).map(|id| b![lamp(id, off([1, 0])), aboard(id, id - 1)]);
    b![lamp(*ids.start(), [10, 10]), rest.collect::<Vec<_>>()]
}
