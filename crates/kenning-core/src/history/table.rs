//! The past of one archetype's entities, by their field rows.
//!
//! Invariant: a row has a track exactly when it is filed in the index of that track's realm, by its newest position.

use foldhash::HashMap;
use kenning_wire::blend::{Blend, Components};
use kenning_wire::value;

use super::index::{Filing, Index};
use super::legs::{Leg, Log};
use super::{Hit, Moment, Segment};
use crate::base::geometry::Metric;
use crate::base::{Entity, FieldRow, RealmKey, Slot, Tick};
use crate::delta::Fields;
use crate::motion::{LastTick, TeleportTest};
use crate::schema::rules::ArchetypeRules;

#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    pub entity: Entity,
    pub slot: Slot,
    pub realm: RealmKey,
    /// The tick after which another worker has it, and nothing more is known of it.
    pub until: f64,
    /// The tick after which it is a ghost, whose changes are recorded as they come.
    pub ghost_since: f64,
}

/// What a tick's changes are recorded with.
pub(super) struct Recording<'a> {
    pub log: &'a mut Log,
    pub tick: Tick,
    /// The earliest tick that can be asked for.
    pub oldest: f64,
}

/// How an entity came to its position.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub metric: &'a Metric,
    /// `None` if the game called it a teleport.
    pub teleports: Option<TeleportTest>,
}

pub(super) struct Table {
    /// The index of each smooth field, and how it is drawn.
    smooth: Vec<(usize, Blend)>,
    written_every: u32,
    tracks: Vec<Option<Track>>,
    filings: Vec<Filing>,
    /// For each row, the newest leg of its position and then of each smooth field.
    legs: Vec<Leg>,
    indexes: HashMap<RealmKey, Index>,
}

fn point([x, y, z, _]: Components) -> [f64; 3] {
    [x, y, z]
}

fn step_between(from: Components, to: Components) -> [f64; 3] {
    std::array::from_fn(|axis| to[axis] - from[axis])
}

fn components(fields: Fields<'_>, field: usize) -> Components {
    value::decode_components(fields.bytes(field), &fields.archetype.fields[field].field_type).expect("it is smooth")
}

impl Table {
    pub fn new(archetype: &ArchetypeRules) -> Self {
        let smooth = archetype.fields.iter().enumerate().filter(|(_, field)| field.is_smooth);
        let smooth = smooth.filter_map(|(index, field)| Some((index, Blend::of(&field.field_type)?))).collect();
        let (tracks, filings, legs, indexes) = Default::default();
        Self { smooth, written_every: archetype.written_every, tracks, filings, legs, indexes }
    }

    #[inline]
    fn first_leg(&self, row: FieldRow) -> usize {
        row.index() * (1 + self.smooth.len())
    }

    pub fn legs(&self, row: FieldRow) -> &[Leg] {
        &self.legs[self.first_leg(row)..][..1 + self.smooth.len()]
    }

    #[inline]
    pub fn track(&self, row: FieldRow) -> Option<&Track> {
        self.tracks.get(row.index())?.as_ref()
    }

    pub fn track_mut(&mut self, row: FieldRow) -> Option<&mut Track> {
        self.tracks.get_mut(row.index())?.as_mut()
    }

    /// Starts a track. `past` has a chain for each leg, oldest first, or none.
    pub fn insert(
        &mut self,
        (row, track): (FieldRow, Track),
        ([x, y, z], fields, metric): ([f64; 3], Fields<'_>, &Metric),
        past: &[Vec<Leg>],
        recording: &mut Recording<'_>,
    ) {
        let rows = self.tracks.len().max(row.index() + 1);
        self.tracks.resize(rows, None);
        self.filings.resize(rows, Filing::default());
        self.legs.resize(rows * (1 + self.smooth.len()), Leg::default());
        // Between ticks, the row can still have the track of an entity that has gone.
        self.remove(row);
        self.tracks[row.index()] = Some(track);
        let values = self.smooth.iter().map(|&(field, blend)| (components(fields, field), blend));
        let first = self.first_leg(row);
        for (place, (value, blend)) in [([x, y, z, 0.0], Blend::Line)].into_iter().chain(values).enumerate() {
            let newest = &mut self.legs[first + place];
            match past.get(place).and_then(|chain| chain.split_first()) {
                None => *newest = Leg::jump(value, recording.tick),
                Some((&oldest, later)) => {
                    *newest = oldest;
                    later.iter().for_each(|&leg| recording.log.push(newest, leg));
                    recording.log.push(newest, newest.then(value, recording.tick, self.written_every, blend));
                }
            }
        }
        let index = self.indexes.entry(track.realm).or_default();
        index.insert(row, metric.cell_of(metric.fine([x, y, z])), &mut self.filings);
        if !past.is_empty() {
            index.note_jump((recording.tick.0 + u64::from(self.written_every)) as f64, row, recording.oldest);
        }
    }

    pub fn remove(&mut self, row: FieldRow) {
        let Some(Track { realm, .. }) = self.tracks[row.index()].take() else { return };
        let index = self.indexes.get_mut(&realm).expect("the row is filed");
        index.remove(row, &mut self.filings);
        if index.is_empty() {
            self.indexes.remove(&realm);
        }
    }

    /// Gives the slots that it had there.
    pub fn remove_realm(&mut self, realm: RealmKey) -> Vec<Slot> {
        let index = self.indexes.remove(&realm).unwrap_or_default();
        index.rows().filter_map(|row| Some(self.tracks[row.index()].take()?.slot)).collect()
    }

    /// Records the positions of some rows of one realm.
    #[inline]
    pub fn go(
        &mut self,
        realm: RealmKey,
        Step { metric, teleports }: Step<'_>,
        positions: impl Iterator<Item = (FieldRow, [f64; 3])>,
        is_coasting: impl Fn(Entity) -> bool,
        recording: &mut Recording<'_>,
    ) {
        let (Some(index), tick) = (self.indexes.get_mut(&realm), recording.tick) else { return };
        let (width, every) = (1 + self.smooth.len(), f64::from(self.written_every));
        for (row, [x, y, z]) in positions {
            let (newest, to) = (&mut self.legs[row.index() * width], [x, y, z, 0.0]);
            if newest.to == to {
                continue;
            }
            let is_coasting = || self.tracks[row.index()].is_some_and(|track| is_coasting(track.entity));
            let in_f32 = |step: [f64; 3]| step.map(|it| it as f32);
            let last = match tick.0 as f64 - newest.start {
                age if newest.ticks == 0 && age <= every => LastTick::Placed,
                age if age <= 2.0 * every => LastTick::Stepped(in_f32(step_between(newest.from, newest.to))),
                _ => LastTick::Stepped([0.0; 3]),
            };
            let step = step_between(newest.to, to);
            let is_teleport = |step: [f64; 3]| teleports.is_none_or(|test| test.is_teleport(in_f32(step), last));
            // A glide takes one tick while its mover coasts, and for as long after that as it moves in each.
            let has_coasted = self.written_every > 1 && newest.ticks == 1 && newest.start + 2.0 == tick.0 as f64;
            let ticks = match is_teleport(step.map(|it| if has_coasted { it * every } else { it })) {
                is_fast if teleports.is_some() && (is_fast || self.written_every > 1) && is_coasting() => 1,
                true => 0,
                false if has_coasted => 1,
                false => self.written_every,
            };
            let next = newest.then(to, tick, ticks, Blend::Line);
            if ticks == 0 {
                index.note_jump(next.start, row, recording.oldest);
            } else {
                let [whole, more] =
                    [step_between(next.from, to), step].map(|it| it.iter().map(|it| it * it).sum::<f64>());
                index.note_stride(next.start, whole.max(more), recording.oldest - every);
            }
            recording.log.push(newest, next);
            let cell = metric.cell_of(metric.fine([x, y, z]));
            if cell != self.filings[row.index()].cell {
                index.remove(row, &mut self.filings);
                index.insert(row, cell, &mut self.filings);
            }
        }
    }

    /// Records the smooth fields that have a bit in `changed`, once the tick's positions are in.
    #[inline]
    pub fn swing(&mut self, row: FieldRow, changed: u64, fields: Fields<'_>, recording: &mut Recording<'_>) {
        let first = self.first_leg(row);
        let has_jumped = self.legs[first].start == recording.tick.0 as f64;
        let ticks = if has_jumped { 0 } else { self.written_every };
        for (newest, &(field, blend)) in self.legs[first + 1..].iter_mut().zip(&self.smooth) {
            if changed >> field & 1 != 0 {
                recording.log.push(newest, newest.then(components(fields, field), recording.tick, ticks, blend));
            }
        }
    }

    /// A row's position, or one of its smooth fields, if its entity was in that realm.
    pub fn at(
        &self,
        row: FieldRow,
        field: Option<usize>,
        realm: RealmKey,
        moment: Moment<'_>,
        log: &Log,
    ) -> Option<Components> {
        let tick =
            moment.for_track(self.track(row).filter(|track| track.realm == realm && moment.tick <= track.until)?);
        let (place, blend) = match field {
            Some(field) => {
                self.smooth.iter().zip(1..).find(|(it, _)| it.0 == field).map(|(it, place)| (place, it.1))?
            }
            None => (0, Blend::Line),
        };
        log.at(&self.legs(row)[place], tick, blend)
    }

    /// Appends those that a segment met. One may come twice.
    pub fn find(
        &self,
        (segment, radius): (&Segment, f64),
        (realm, metric): (RealmKey, &Metric),
        (moment, log): (Moment<'_>, &Log),
        hits: &mut Vec<Hit>,
    ) {
        let Some(index) = self.indexes.get(&realm) else { return };
        let mut test = |row| {
            let position = self.at(row, None, realm, moment, log).map(point)?;
            hits.push(Hit { entity: self.track(row)?.entity, position, distance: segment.meets(position, radius)? });
            Some(())
        };
        let tick = moment.lags.iter().fold(moment.tick, |earliest, lag| earliest.min(moment.tick + lag));
        index.jumpers(tick).for_each(|row| _ = test(row));
        // A little more, so that rounding loses none.
        let margin = (radius + index.reach(tick - f64::from(self.written_every))) * (1.0 + 1e-9);
        index.visit_near(segment, margin, metric, |row| {
            segment.meets(point(self.legs[self.first_leg(row)].to), margin).and_then(|_| test(row));
        });
    }
}
