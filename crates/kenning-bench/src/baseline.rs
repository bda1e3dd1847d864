//! The loop that a good studio writes by hand, and the one to beat.
//!
//! Each tick it rebuilds a grid by counting sort with the positions inline, scans each session's rows without
//! branches, diffs against the session's last list through one shared array of stamps, and writes a varint id with
//! 24-bit coordinates for each mover.

use crate::game::Game;
use crate::scene::{CAMERA_REACH, CELL, RADIUS};

const MOVES: u32 = 1 << 31;
const CHANGED: u32 = 1 << 30;
const ID: u32 = CHANGED - 1;
/// More than any record, so that each is written with stores of a fixed size.
const RECORD_ROOM: usize = 24;

#[derive(Clone, Copy)]
struct Placed<const AXES: usize> {
    position: [f32; AXES],
    /// Its id and flags.
    tag: u32,
}

pub(crate) struct Baseline<const AXES: usize> {
    /// Cells along an axis.
    width: usize,
    tags: Vec<u32>,
    cells: Vec<u32>,
    starts: Vec<u32>,
    sorted: Vec<Placed<AXES>>,
    /// The ids that each session holds.
    pub held: Vec<Vec<u32>>,
    stamps: Vec<u32>,
    stamp: u32,
    /// Places in `sorted`: those in view, and of them those that entered, moved and changed.
    lists: [Vec<u32>; 4],
    ids: Vec<u32>,
    pub out: Vec<u8>,
}

impl<const AXES: usize> Baseline<AXES> {
    pub fn new(game: &Game<AXES>) -> Self {
        let (count, width) = (game.scene.entities, (game.scene.side / CELL).ceil() as usize);
        let mut tags: Vec<u32> = (0..count as u32).collect();
        game.movers.iter().for_each(|mover| tags[mover.entity] |= MOVES);
        Self {
            width,
            tags,
            cells: vec![0; count],
            starts: vec![0; width.pow(AXES as u32) + 2],
            sorted: vec![Placed { position: [0.0; AXES], tag: 0 }; count],
            held: vec![Vec::new(); game.scene.sessions],
            stamps: vec![0; count],
            stamp: 0,
            lists: std::array::from_fn(|_| vec![0; count + 1]),
            ids: vec![0; count + 1],
            out: Vec::new(),
        }
    }

    /// Writes every session's packet, and gives their total size.
    pub fn tick(&mut self, game: &Game<AXES>) -> usize {
        game.changed.iter().for_each(|&entity| self.tags[entity] |= CHANGED);
        self.sort(&game.positions);
        game.changed.iter().for_each(|&entity| self.tags[entity] &= !CHANGED);
        let mut end = 0;
        for (session, &eye) in game.viewpoints.iter().enumerate() {
            let offset = move |position: [f32; AXES], axis: usize| position[axis] - eye[axis];
            let in_view = if game.scene.has_cameras {
                self.scan(eye, CAMERA_REACH, |at| {
                    (offset(at, 0).abs() <= CAMERA_REACH[0]) & (offset(at, 1).abs() <= CAMERA_REACH[1])
                })
            } else {
                self.scan(eye, [RADIUS; 2], |at| {
                    (0..AXES).map(|axis| offset(at, axis) * offset(at, axis)).sum::<f32>() <= RADIUS * RADIUS
                })
            };
            end = self.write_packet(session, in_view, game, end);
        }
        std::hint::black_box(&self.out);
        end
    }

    fn sort(&mut self, positions: &[[f32; AXES]]) {
        let width = self.width as i32;
        for (cell, position) in self.cells.iter_mut().zip(positions) {
            *cell = position.iter().rev().fold(0, |cell, &metres| cell * width + whole(metres / CELL)) as u32;
        }
        self.starts.fill(0);
        self.cells.iter().for_each(|&cell| self.starts[cell as usize + 2] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        for ((&cell, &position), &tag) in self.cells.iter().zip(positions).zip(&self.tags) {
            let next = &mut self.starts[cell as usize + 1];
            self.sorted[*next as usize] = Placed { position, tag };
            *next += 1;
        }
    }

    /// Lists what is in view, and gives how many that is. `reach` is along x, and along the other axes.
    #[inline]
    fn scan(&mut self, eye: [f32; AXES], reach: [f32; 2], sees: impl Fn([f32; AXES]) -> bool) -> usize {
        let span = |axis: usize| {
            let cell = |metres: f32| ((metres / CELL) as usize).min(self.width - 1);
            eye.get(axis)
                .map_or(0..1, |middle| cell(middle - reach[axis.min(1)])..cell(middle + reach[axis.min(1)]) + 1)
        };
        let (columns, in_view, mut count) = (span(0), &mut self.lists[0][..], 0);
        for layer in span(2) {
            for row in span(1) {
                let starts = &self.starts[(layer * self.width + row) * self.width..];
                let (first, end) = (starts[columns.start], starts[columns.end]);
                for (place, placed) in (first..).zip(&self.sorted[first as usize..end as usize]) {
                    in_view[count] = place;
                    count += usize::from(sees(placed.position));
                }
            }
        }
        count
    }

    /// Appends a session's leaves, enters, moves and changes at `end`, and gives the new end.
    #[inline]
    fn write_packet(&mut self, session: usize, count: usize, game: &Game<AXES>, end: usize) -> usize {
        self.stamp += 2;
        let (was, is) = (self.stamp, self.stamp + 1);
        let (held, stamps, ids) = (&mut self.held[session], &mut self.stamps[..], &mut self.ids[..]);
        let [in_view, entered, moved, changed] = self.lists.each_mut().map(|list| &mut list[..=count]);
        held.iter().for_each(|&id| stamps[id as usize] = was);
        let (mut enters, mut moves, mut changes) = (0, 0, 0);
        for (&place, id) in in_view[..count].iter().zip(&mut *ids) {
            let tag = self.sorted[place as usize].tag;
            *id = tag & ID;
            let stayed = std::mem::replace(&mut stamps[*id as usize], is) == was;
            (entered[enters], moved[moves], changed[changes]) = (place, place, place);
            enters += usize::from(!stayed);
            moves += usize::from(stayed & (tag & MOVES != 0));
            changes += usize::from(stayed & (tag & CHANGED != 0));
        }
        let leaves = held.len() + enters - count;
        self.out.resize(self.out.len().max(end + RECORD_ROOM * (1 + leaves + enters + moves + changes)), 0);
        let mut packet = Packet { out: &mut self.out, end, quanta_per_metre: (1 << 24) as f32 / game.scene.side };
        [leaves, enters, moves, changes].into_iter().for_each(|count| packet.varint(count as u32));
        held.iter().filter(|&&id| stamps[id as usize] == was).take(leaves).for_each(|&id| packet.varint(id));
        held.clear();
        held.extend_from_slice(&ids[..count]);
        for (places, has_position, has_byte) in
            [(&entered[..enters], true, true), (&moved[..moves], true, false), (&changed[..changes], false, true)]
        {
            for &place in places {
                let Placed { position, tag } = self.sorted[place as usize];
                packet.varint(tag & ID);
                if has_position {
                    packet.position(position);
                }
                if has_byte {
                    packet.put(game.bytes[(tag & ID) as usize].into(), 1);
                }
            }
        }
        packet.end
    }
}

/// The whole part of a small number that is not negative. Unlike a cast, this vectorizes.
#[inline]
pub(crate) fn whole(value: f32) -> i32 {
    const SHIFTER: f32 = 12_582_912.0;
    let nearest = value + SHIFTER;
    (nearest.to_bits() - SHIFTER.to_bits()) as i32 - i32::from(nearest - SHIFTER > value)
}

struct Packet<'a> {
    out: &'a mut [u8],
    end: usize,
    quanta_per_metre: f32,
}

impl Packet<'_> {
    #[inline]
    fn put(&mut self, bytes: u32, width: usize) {
        self.out[self.end..self.end + 4].copy_from_slice(&bytes.to_le_bytes());
        self.end += width;
    }

    /// For values below 2²¹, with no branches.
    #[inline]
    fn varint(&mut self, value: u32) {
        let (two, three) = (u32::from(value >> 7 != 0), u32::from(value >> 14 != 0));
        self.put(
            value & 0x7f | two << 7 | (value & 0x3f80) << 1 | three << 15 | (value >> 14) << 16,
            (1 + two + three) as usize,
        );
    }

    #[inline]
    fn position<const AXES: usize>(&mut self, position: [f32; AXES]) {
        position.into_iter().for_each(|metres| self.put((metres * self.quanta_per_metre) as i32 as u32, 3));
    }
}
