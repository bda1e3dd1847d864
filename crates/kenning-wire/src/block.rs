//! The numbers inside a frame.
#![allow(missing_docs, reason = "docs/reference/protocol.md describes each")]

use crate::codec::with_length;

pub const REALM: u8 = 1;
pub const UPDATES: u8 = 2;
pub const LEAVES: u8 = 3;
pub const ENTERS: u8 = 4;
pub const VIEW: u8 = 5;
pub const OWNER: u8 = 6;
pub const EVENT: u8 = 7;
pub const EVENTS_LOST: u8 = 8;
pub const REFUSAL: u8 = 9;
pub const ANSWER: u8 = 10;
pub const GROUPS: u8 = 11;
pub const AGGREGATE: u8 = 12;
pub const OWNER_STEP: u8 = 13;
pub const MOTIONS: u8 = 14;
pub const OWNER_STATE: u8 = 15;
pub const TEAM: u8 = 16;
pub const FOG: u8 = 17;
pub const PARENTS: u8 = 18;

/// Network ids are below this.
pub const ID_LIMIT: u32 = 1 << 29;

/// The most entities that a session controls.
pub const MAX_OWNED: usize = 64;
/// The most fog tiles along a side of a realm.
pub const MAX_FOG_TILES: u32 = 4096;
/// The side of a chunk of fog, in tiles, which makes a chunk 64 bits.
pub const FOG_CHUNK: u32 = 8;
/// The flag of an Aggregate or a Fog block that starts afresh.
pub const FORGET_ALL: u8 = 1;

/// The flag of a parent record whose step is a teleport.
pub const TELEPORT: u8 = 1;

/// The observer in a View block.
pub mod observer {
    pub const NOTHING: u8 = 0;
    pub const WORLD: u8 = 1;
    pub const SPHERE: u8 = 2;
    pub const REGION: u8 = 3;
}

/// What a Refusal block refuses.
pub mod subject {
    pub const COMMAND: u8 = 0;
    pub const REQUEST: u8 = 1;
    pub const FOOTPRINT: u8 = 2;
    pub const INPUT: u8 = 3;
}

/// The changes in a Groups block.
pub mod group_change {
    pub const COMPLETE: u8 = 0;
    pub const WITHDRAWN: u8 = 1;
    pub const RELEASED: u8 = 2;
    pub const LEFT_OUT: u8 = 3;
}

/// Appends a block whose content is what `write` appends.
#[inline]
pub fn put(out: &mut Vec<u8>, block: u8, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(block);
    with_length(out, write);
}
