//! Views where most movers are in sight of most sessions, so that a grid would only cost.
//!
//! Each record is encoded once. A session tests all movers with vector instructions, keeps what it holds as bits, and copies
//! the records that those select.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::Viewer;
use super::wire::{Format, Packet, RECORD_ROOM, State, slot};
use crate::games::LEAVE_RADIUS;
use crate::games::world::World;
use crate::scene::RADIUS;

const WORD: usize = 64;
const LANES: usize = 16;
/// How many ticks' changes each kind of update has.
const SPANS: [u32; 3] = [1, 2, 4];
/// The kinds of record that follow the updates.
const ENTER: usize = 3;
const LEAVE: usize = 4;

/// A record, whose last byte is its length.
type Record = [u8; RECORD_ROOM];

/// As many movers as a word has bits.
#[derive(Clone)]
struct Block {
    at: [[[f32; LANES]; WORD / LANES]; 3],
    /// Those that have an update of each span.
    changed: [u64; SPANS.len()],
    reborn: u64,
}

/// What a session has of one block.
#[derive(Clone, Copy, Default)]
struct Holding {
    held: u64,
    /// Those that were brought up to date in the last tick, and in the one before.
    synced: [u64; 2],
}

pub struct Arena {
    level: Level,
    is_tall: bool,
    blocks: Vec<Block>,
    /// For each kind of record, each block's.
    records: [Vec<[Record; WORD]>; 5],
    /// For each session, each block's.
    holdings: Vec<Holding>,
    /// For each block, which records of each kind a session is to be sent.
    chosen: Vec<[u64; 5]>,
}

impl Arena {
    pub fn new(world: &World) -> Self {
        let count = world.scene.movers().div_ceil(WORD);
        // Lanes with no mover are out of everybody's sight.
        let empty = Block { at: [[[f32::INFINITY; LANES]; WORD / LANES]; 3], changed: [0; 3], reborn: 0 };
        Self {
            level: Level::new(),
            is_tall: world.is_tall(),
            blocks: vec![empty; count],
            records: std::array::from_fn(|_| vec![[[0; RECORD_ROOM]; WORD]; count]),
            holdings: vec![Holding::default(); count * world.scene.players],
            chosen: vec![[0; 5]; count],
        }
    }

    pub fn prepare(&mut self, world: &World, states: &[State], format: &Format) {
        self.blocks.iter_mut().for_each(|block| (block.changed, block.reborn) = ([0; 3], 0));
        for (id, (state, body)) in states.iter().zip(&world.bodies).enumerate() {
            let (block, bit, fields) = (&mut self.blocks[id / WORD], id % WORD, format.fields_of(id as u32));
            (0..3).for_each(|axis| block.at[axis][bit / LANES][bit % LANES] = body.at[axis]);
            let [one, two, four] = SPANS.map(|ticks| state.changed_in(ticks) & fields);
            for (changed, flags) in block.changed.iter_mut().zip([one, two, four]) {
                *changed |= u64::from(flags != 0) << bit;
            }
            for (records, flags) in self.records.iter_mut().zip([one, two, four, fields, 0]) {
                let record = &mut records[id / WORD][bit];
                record[RECORD_ROOM - 1] = format.encode(id as u32, flags, state, record) as u8;
            }
        }
        for player in world.changes.reborn.iter().map(|&player| player as usize) {
            self.blocks[player / WORD].reborn |= 1 << (player % WORD);
        }
    }

    pub fn write(&mut self, viewer: &Viewer, packet: &mut Packet<'_>) {
        dispatch!(self.level, simd => {
            self.choose(simd, viewer);
            self.copy(packet);
        });
    }

    #[inline(always)]
    fn choose<S: Simd>(&mut self, simd: S, viewer: &Viewer) {
        let holdings = &mut self.holdings[viewer.player * self.blocks.len()..][..self.blocks.len()];
        if viewer.synced == 0 {
            holdings.fill(Holding::default());
        }
        for ((block, holding), chosen) in self.blocks.iter().zip(holdings).zip(&mut self.chosen) {
            let (mut near, mut kept, mut due) = (0, 0, 0);
            for part in 0..WORD / LANES {
                let x = f32x16::load_array_ref(simd, &block.at[0][part]) - viewer.eye[0];
                let y = f32x16::load_array_ref(simd, &block.at[1][part]) - viewer.eye[1];
                let mut squared = x * x + y * y;
                if self.is_tall {
                    let z = f32x16::load_array_ref(simd, &block.at[2][part]) - viewer.eye[2];
                    squared += z * z;
                }
                near |= squared.simd_le(RADIUS * RADIUS).to_bitmask() << (part * LANES);
                kept |= squared.simd_le(LEAVE_RADIUS * LEAVE_RADIUS).to_bitmask() << (part * LANES);
                due |= squared.simd_le(viewer.due).to_bitmask() << (part * LANES);
            }
            let stayed = holding.held & kept & !block.reborn;
            let (entered, due, [last, before]) = (near & !stayed, due & stayed, holding.synced);
            *chosen = [
                due & last & block.changed[0],
                due & !last & before & block.changed[1],
                due & !last & !before & block.changed[2],
                entered,
                holding.held & !stayed,
            ];
            *holding = Holding { held: stayed | entered, synced: [due | entered, last] };
        }
    }

    #[inline(always)]
    fn copy(&self, packet: &mut Packet<'_>) {
        let (room, mut end) = (packet.room(2 * WORD * self.blocks.len()), 0);
        for kind in [LEAVE, ENTER, 0, 1, 2] {
            for (chosen, records) in self.chosen.iter().zip(&self.records[kind]) {
                let mut bits = chosen[kind];
                while bits != 0 {
                    let record = &records[bits.trailing_zeros() as usize];
                    *slot(room, end) = *record;
                    end += usize::from(record[RECORD_ROOM - 1]);
                    bits &= bits - 1;
                }
            }
        }
        packet.advance(end);
    }
}
