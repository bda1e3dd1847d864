//! The baseline's packets.
//!
//! A packet is its length, its tick, the last input applied, the player's exact position, the length of its events,
//! records, and events. A record is an id with a flag for each field, and then those fields. One with no field is a leave,
//! and one for an entity that is not held is an enter. An event is an id and a byte.

use crate::games::motion::Body;
use crate::games::world::World;
use crate::scene::TOLERANCE;

// What a client sends.
pub const HELLO: u8 = 1;
pub const INPUT: u8 = 2;
pub const GOODBYE: u8 = 3;

// A record's fields.
pub const POSITION: u8 = 1;
pub const YAW: u8 = 2;
pub const PITCH: u8 = 4;
pub const HEALTH: u8 = 8;
pub const ALL: u8 = 15;
pub const FLAG_BITS: u32 = 4;

/// More than any record, so that each is written with stores of a fixed size.
pub const RECORD_ROOM: usize = 16;

/// An entity as it travels.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub place: u64,
    /// The flags of what changed in each of the last four ticks, with the newest lowest.
    pub changes: u16,
    /// One more than the index of the last of this tick's events that is about it, or 0.
    pub last_hit: u16,
    pub yaw: u8,
    pub pitch: u8,
    pub health: u8,
    /// Counts the entities that have had its id.
    pub life: u8,
}

impl State {
    #[inline]
    pub fn age(&mut self) {
        (self.changes, self.last_hit) = (self.changes << FLAG_BITS, 0);
    }

    /// What changed in the last 1 to 4 ticks.
    #[inline]
    pub fn changed_in(&self, ticks: u32) -> u8 {
        let flags = u32::from(self.changes) & ((1 << (FLAG_BITS * ticks)) - 1);
        let flags = flags | flags >> 8;
        (flags | flags >> 4) as u8 & ALL
    }
}

#[derive(Clone, Copy)]
pub struct Format {
    pub axes: usize,
    pub head_bytes: usize,
    pub place_bytes: usize,
    origin: [f32; 3],
    steps_per_metre: f32,
    /// Where each axis begins among the bits of a place, and where the last ends.
    shifts: [u32; 4],
    /// The first id that has no pitch.
    soldiers: u32,
}

impl Format {
    pub fn new(world: &World) -> Self {
        let (axes, [origin, corner]) = (world.axes(), world.bounds);
        // Half a step on every axis is just within the tolerance.
        let steps_per_metre = (axes as f32).sqrt() / (1.9 * TOLERANCE as f32);
        let mut shifts = [0; 4];
        for axis in 0..3 {
            let last = ((corner[axis] - origin[axis]) * steps_per_metre + 0.5) as u32;
            shifts[axis + 1] = shifts[axis] + u32::BITS - last.leading_zeros();
        }
        let head_bits = world.bodies.len().next_power_of_two().ilog2() + FLAG_BITS;
        let [head_bytes, place_bytes] = [head_bits, shifts[3]].map(|bits| bits.div_ceil(8) as usize);
        let soldiers = if world.scene.has_pitch() { world.scene.players as u32 } else { 0 };
        Self { axes, head_bytes, place_bytes, origin, steps_per_metre, shifts, soldiers }
    }

    #[inline]
    pub fn place(&self, at: [f32; 3]) -> u64 {
        /// Adding this rounds to a whole number in the low bits, which is faster than a cast.
        const SHIFTER: f32 = 8_388_608.0;
        let steps = |axis: usize| ((at[axis] - self.origin[axis]) * self.steps_per_metre + SHIFTER).to_bits();
        (0..3).fold(0, |place, axis| place | u64::from(steps(axis) - SHIFTER.to_bits()) << self.shifts[axis])
    }

    pub fn position(&self, place: u64) -> [f64; 3] {
        [0, 1, 2].map(|axis| {
            let steps = (place & ((1 << self.shifts[axis + 1]) - 1)) >> self.shifts[axis];
            f64::from(self.origin[axis]) + steps as f64 / f64::from(self.steps_per_metre)
        })
    }

    pub fn state(&self, body: &Body) -> State {
        let (yaw, pitch) = (body.yaw_code(), body.pitch_code());
        State { place: self.place(body.at), yaw, pitch, health: body.health, ..State::default() }
    }

    /// All the fields that a mover has.
    #[inline]
    pub fn fields_of(&self, mover: u32) -> u8 {
        if mover < self.soldiers { ALL } else { ALL & !PITCH }
    }

    /// Writes a record with no branches, and gives its length.
    #[inline]
    pub fn encode(&self, id: u32, flags: u8, state: &State, out: &mut [u8; RECORD_ROOM]) -> usize {
        let has = |flag: u8| usize::from(flags & flag != 0);
        // The remainders change nothing, and spare the bounds checks.
        let mut end = self.head_bytes % 4;
        out[..4].copy_from_slice(&(id << FLAG_BITS | u32::from(flags)).to_le_bytes());
        out[end..end + 8].copy_from_slice(&state.place.to_le_bytes());
        end += has(POSITION) * (self.place_bytes % 8);
        for (flag, byte) in [(YAW, state.yaw), (PITCH, state.pitch), (HEALTH, state.health)] {
            out[end] = byte;
            end += has(flag);
        }
        end
    }
}

pub struct Packet<'a> {
    pub format: Format,
    out: &'a mut Vec<u8>,
    start: usize,
    /// Where the length of its events goes.
    events_at: usize,
    end: usize,
}

impl<'a> Packet<'a> {
    #[inline]
    pub fn open(out: &'a mut Vec<u8>, start: usize, format: &Format, tick: u32, input: u16, eye: [f32; 3]) -> Self {
        let events_at = start + 5 + 4 * format.axes;
        let mut packet = Self { format: *format, out, start, events_at, end: start };
        let header = packet.room(2);
        header[2] = tick as u8;
        header[3..5].copy_from_slice(&input.to_le_bytes());
        header[5..17].copy_from_slice(eye.map(f32::to_le_bytes).as_flattened());
        packet.out[events_at..events_at + 2].fill(0);
        packet.end = events_at + 2;
        packet
    }

    /// Space for this many records. Follow it with [`advance`](Self::advance).
    #[inline]
    pub fn room(&mut self, records: usize) -> &mut [u8] {
        let needed = self.end + RECORD_ROOM * (records + 1);
        if self.out.len() < needed {
            self.out.resize(2 * needed, 0);
        }
        &mut self.out[self.end..needed]
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.end += bytes;
    }

    #[inline]
    pub fn record(&mut self, id: u32, flags: u8, state: &State) {
        let format = self.format;
        let length = format.encode(id, flags, state, slot(self.room(0), 0));
        self.advance(length);
    }

    #[inline]
    pub fn leave(&mut self, id: u32) {
        self.record(id, 0, &State::default());
    }

    /// They come after the last record.
    #[inline]
    pub fn events(&mut self, hits: &[(u32, u8)]) {
        let (head_bytes, start) = (self.format.head_bytes, self.end);
        for &(subject, damage) in hits {
            self.room(0)[..4].copy_from_slice(&(subject | u32::from(damage) << (8 * head_bytes)).to_le_bytes());
            self.advance(head_bytes + 1);
        }
        self.out[self.events_at..self.events_at + 2].copy_from_slice(&((self.end - start) as u16).to_le_bytes());
    }

    /// Gives where it ends.
    #[inline]
    pub fn close(self) -> usize {
        self.out[self.start..self.start + 2].copy_from_slice(&((self.end - self.start) as u16).to_le_bytes());
        self.end
    }
}

#[inline(always)]
pub fn slot(room: &mut [u8], at: usize) -> &mut [u8; RECORD_ROOM] {
    (&mut room[at..at + RECORD_ROOM]).try_into().expect("the slice has that length")
}
