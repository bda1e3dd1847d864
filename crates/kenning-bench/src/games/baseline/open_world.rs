//! Views of a large, flat world, each of which holds little of it.
//!
//! Props are sorted into a grid once, and a session looks at them again only when it has walked a few metres. Movers are
//! sorted in each tick, and a session diffs those around it against its last list. Sessions are served in the grid's order,
//! so neighbours find the same movers in the cache. Few sessions share a record, so each is written where it is sent.

use std::ops::Range;

use super::Viewer;
use super::wire::{HEALTH, POSITION, Packet, State, slot};
use crate::games::check::SLOWEST;
use crate::games::world::World;
use crate::games::{LEAVE_RADIUS, WIDE_LEAVE_RADIUS, WIDE_RADIUS};
use crate::scene::{CELL, RADIUS};

/// Props are held within this of an anchor, which trails the eye by less than half the leave margin.
const PROP_RADIUS: f32 = (RADIUS + LEAVE_RADIUS) / 2.0;
const ANCHOR_SLACK: f32 = 0.99 * (PROP_RADIUS - RADIUS);
const NOWHERE: [f32; 2] = [f32::INFINITY; 2];
const WIDE_MATCHES_A_SECOND: u32 = 4;

// A mark says how a session holds a mover. Its low byte is the mover's life.
const HELD: u16 = 1 << 8;
const LISTED: u16 = 1 << 9;
/// The bits from here up count the ticks whose changes the session has not had.
const WAITED_SHIFT: u32 = 10;
/// A list has each mover's id above its mark.
const MARK_BITS: u32 = 12;

#[derive(Clone, Copy, Default)]
struct Placed {
    at: [f32; 2],
    id: u32,
}

struct Grid {
    /// Cells along an axis.
    width: usize,
    cells: Vec<u32>,
    starts: Vec<u32>,
    sorted: Vec<Placed>,
}

impl Grid {
    fn new(world: &World) -> Self {
        let width = (world.scene.side / CELL) as usize + 1;
        Self { width, cells: Vec::new(), starts: vec![0; width * width + 2], sorted: Vec::new() }
    }

    /// A counting sort.
    fn sort(&mut self, entities: &[Placed]) {
        let (width, line) = (self.width as u32, |metres: f32| crate::baseline::whole(metres / CELL) as u32);
        self.cells.clear();
        self.cells.extend(entities.iter().map(|placed| line(placed.at[1]) * width + line(placed.at[0])));
        self.starts.fill(0);
        self.cells.iter().for_each(|&cell| self.starts[cell as usize + 2] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.sorted.resize(entities.len(), Placed::default());
        for (&cell, &placed) in self.cells.iter().zip(entities) {
            let next = &mut self.starts[cell as usize + 1];
            self.sorted[*next as usize] = placed;
            *next += 1;
        }
    }

    /// Each row of the cells that are within `reach` of a point, on both axes.
    #[inline]
    fn rows(&self, middle: [f32; 2], reach: f32) -> impl Iterator<Item = &[Placed]> {
        let line = |metres: f32| ((metres / CELL) as u32 as usize).min(self.width - 1);
        let [columns, rows]: [Range<usize>; 2] = middle.map(|middle| line(middle - reach)..line(middle + reach) + 1);
        rows.map(move |row| {
            let starts = &self.starts[row * self.width..];
            &self.sorted[starts[columns.start] as usize..starts[columns.end] as usize]
        })
    }
}

#[derive(Clone)]
struct View {
    /// Where its list of the movers that it holds is.
    list: Range<usize>,
    wide: Vec<u32>,
    anchor: [f32; 2],
}

pub struct OpenWorld {
    /// The movers, and with them the props that changed in this tick.
    movers: Grid,
    props: Grid,
    unsorted: Vec<Placed>,
    /// By entity, for props: the tick in which it last changed.
    changed_at: Vec<u32>,
    /// For each of this tick's events, the one before it about the same subject, as in `State::last_hit`.
    earlier_hits: Vec<u16>,
    views: Vec<View>,
    /// Every session's list, in the order of serving: the last tick's, and this one's as far as `listed`.
    lists: [Vec<u32>; 2],
    listed: usize,
    // For the session that is being served. Marks are by entity, and 0 between sessions.
    marks: Vec<u16>,
    nearby: Vec<(u32, f32)>,
    nearby_states: Vec<State>,
    heard: Vec<(u32, u8)>,
}

#[inline]
fn placed(world: &World, id: u32) -> Placed {
    let [x, y, _] = world.bodies[id as usize].at;
    Placed { at: [x, y], id }
}

#[inline]
fn distance_squared(from: [f32; 2], to: [f32; 2]) -> f32 {
    (to[0] - from[0]).powi(2) + (to[1] - from[1]).powi(2)
}

#[inline]
fn covers(anchor: [f32; 2], prop: &Placed) -> bool {
    distance_squared(anchor, prop.at) <= PROP_RADIUS * PROP_RADIUS
}

impl OpenWorld {
    pub fn new(world: &World) -> Self {
        let (mut props, movers, entities) = (Grid::new(world), world.scene.movers(), world.bodies.len());
        props.sort(&Vec::from_iter((movers..entities).map(|id| placed(world, id as u32))));
        Self {
            movers: Grid::new(world),
            props,
            unsorted: Vec::new(),
            changed_at: vec![0; entities],
            earlier_hits: Vec::new(),
            views: vec![View { list: 0..0, wide: Vec::new(), anchor: NOWHERE }; world.scene.players],
            lists: Default::default(),
            listed: 0,
            marks: vec![0; movers],
            nearby: vec![(0, 0.0); entities + 1],
            nearby_states: Vec::new(),
            heard: Vec::new(),
        }
    }

    /// Sorts the movers, files the events, and puts the players in the `order` of their cells.
    pub fn prepare(&mut self, world: &World, states: &mut [State], order: &mut [u32]) {
        let movers = world.scene.movers();
        self.lists.swap(0, 1);
        self.listed = 0;
        self.unsorted.clear();
        let bodies = (0..).zip(&world.bodies[..movers]);
        self.unsorted.extend(bodies.map(|(id, body)| Placed { at: [body.at[0], body.at[1]], id }));
        for &prop in world.changes.hurt.iter().filter(|&&id| id as usize >= movers) {
            if std::mem::replace(&mut self.changed_at[prop as usize], world.tick) != world.tick {
                self.unsorted.push(placed(world, prop));
            }
        }
        self.movers.sort(&self.unsorted);
        // Players change cell so seldom that an old order is nearly as good.
        if world.tick % 16 == 1 {
            order.sort_unstable_by_key(|&player| self.movers.cells[player as usize]);
        }
        self.earlier_hits.clear();
        for (number, &(subject, _)) in (1..).zip(&world.changes.hits) {
            self.earlier_hits.push(std::mem::replace(&mut states[subject as usize].last_hit, number));
        }
    }

    /// Carries the list of a session that gets no packet over to the next tick.
    pub fn skip(&mut self, player: usize) {
        let ([old, new], list) = (&mut self.lists, &mut self.views[player].list);
        let next = self.listed..self.listed + list.len();
        new.resize(new.len().max(next.end), 0);
        new[next.clone()].copy_from_slice(&old[list.clone()]);
        (self.listed, *list) = (next.end, next);
    }

    pub fn write(&mut self, viewer: &Viewer, world: &World, states: &[State], packet: &mut Packet<'_>) {
        let (view, eye) = (&mut self.views[viewer.player], [viewer.eye[0], viewer.eye[1]]);
        if viewer.synced == 0 {
            *view = View { list: 0..0, wide: Vec::new(), anchor: NOWHERE };
        }
        let has_skipped = viewer.synced + 1 != world.tick;
        let old_anchor = view.anchor;
        if has_skipped || distance_squared(eye, old_anchor) > ANCHOR_SLACK * ANCHOR_SLACK {
            self.move_anchor(viewer, has_skipped, states, packet);
        }
        let count = self.list_nearby(viewer, world, has_skipped);
        // In a loop of their own, these cache misses overlap.
        self.nearby_states.clear();
        self.nearby_states.extend(self.nearby[..count].iter().map(|&(id, _)| states[id as usize]));

        let (view, marks, format) = (&mut self.views[viewer.player], &mut self.marks[..], packet.format);
        let (room, mut end, mut kept) = (packet.room(2 * count + view.list.len()), 0, 0);
        let [old, new] = &mut self.lists;
        new.resize(new.len().max(self.listed + count), 0);
        let list = &mut new[self.listed..];
        self.heard.clear();
        for (&(id, squared), state) in self.nearby.iter().zip(&self.nearby_states) {
            let Some(mark) = marks.get_mut(id as usize).map(std::mem::take) else {
                let prop = placed(world, id);
                if !has_skipped && covers(old_anchor, &prop) && covers(view.anchor, &prop) {
                    end += format.encode(id, HEALTH, state, slot(room, end));
                }
                continue;
            };
            let mut was_held = mark & HELD != 0;
            if was_held & (mark as u8 != state.life) {
                end += format.encode(id, 0, state, slot(room, end));
                was_held = false;
            }
            let is_held = was_held | (squared <= RADIUS * RADIUS) | (mark & LISTED != 0);
            let needs_all = !was_held | has_skipped;
            let (is_due, ticks) = (needs_all | (squared <= viewer.due), (mark >> WAITED_SHIFT) % SLOWEST as u16 + 1);
            let all_if = |condition: bool| u8::from(condition).wrapping_neg();
            let changed = state.changed_in(ticks.into()) | all_if(needs_all);
            let flags = changed & format.fields_of(id) & all_if(is_held & is_due);
            end += usize::from(flags != 0) * format.encode(id, flags, state, slot(room, end));
            let mark = (u16::from(!is_due) * ticks) << WAITED_SHIFT | HELD | u16::from(state.life);
            list[kept] = id << MARK_BITS | u32::from(mark);
            kept += usize::from(is_held);

            let mut hit = state.last_hit;
            while hit != 0 && is_held {
                self.heard.push(world.changes.hits[usize::from(hit) - 1]);
                hit = self.earlier_hits[usize::from(hit) - 1];
            }
        }
        for id in old[view.list.clone()].iter().map(|entry| entry >> MARK_BITS) {
            if std::mem::take(&mut marks[id as usize]) != 0 {
                end += format.encode(id, 0, &State::default(), slot(room, end));
            }
        }
        view.list = self.listed..self.listed + kept;
        self.listed += kept;
        packet.advance(end);
        packet.events(&self.heard);
    }

    /// Marks what a session holds, lists what it might hold, and gives how many that is.
    #[inline]
    fn list_nearby(&mut self, viewer: &Viewer, world: &World, has_skipped: bool) -> usize {
        let (view, eye) = (&mut self.views[viewer.player], [viewer.eye[0], viewer.eye[1]]);
        let (nearby, marks, mut count) = (&mut self.nearby[..], &mut self.marks[..], 0);
        for &entry in &self.lists[0][view.list.clone()] {
            marks[(entry >> MARK_BITS) as usize] = entry as u16 % (1 << MARK_BITS);
        }
        for row in self.movers.rows(eye, LEAVE_RADIUS) {
            for placed in row {
                let squared = distance_squared(eye, placed.at);
                nearby[count] = (placed.id, squared);
                count += usize::from(squared <= LEAVE_RADIUS * LEAVE_RADIUS);
            }
        }
        let period = world.scene.tick_hz.div_ceil(WIDE_MATCHES_A_SECOND);
        if has_skipped || (world.tick + viewer.player as u32).is_multiple_of(period) {
            view.wide.clear();
            view.wide.extend(world.wide().map(|id| id as u32).filter(|&id| {
                let radius = if marks[id as usize] != 0 { WIDE_LEAVE_RADIUS } else { WIDE_RADIUS };
                distance_squared(eye, placed(world, id).at) <= radius * radius
            }));
        }
        for id in world.pins(viewer.player).map(|id| id as u32).chain(view.wide.iter().copied()) {
            let squared = distance_squared(eye, placed(world, id).at);
            marks[id as usize] |= LISTED;
            nearby[count] = (id, squared);
            count += usize::from(squared > LEAVE_RADIUS * LEAVE_RADIUS);
        }
        count
    }

    /// Moves a session's anchor to its eye, and sends the props that enter or leave, or changed while it was skipped.
    fn move_anchor(&mut self, viewer: &Viewer, has_skipped: bool, states: &[State], packet: &mut Packet<'_>) {
        let new = [viewer.eye[0], viewer.eye[1]];
        let old = std::mem::replace(&mut self.views[viewer.player].anchor, new);
        for prop in self.props.rows(old, PROP_RADIUS).flatten().filter(|prop| covers(old, prop) & !covers(new, prop)) {
            packet.leave(prop.id);
        }
        for prop in self.props.rows(new, PROP_RADIUS).flatten() {
            let is_new = !covers(old, prop);
            if covers(new, prop) & (is_new | (has_skipped && self.changed_at[prop.id as usize] > viewer.synced)) {
                packet.record(prop.id, if is_new { POSITION | HEALTH } else { HEALTH }, &states[prop.id as usize]);
            }
        }
    }
}
